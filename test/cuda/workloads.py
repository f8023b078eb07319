"""Recipes with their inputs, to be trained on the CPU and on the simulated GPU."""

from dataclasses import dataclass, field

import pytest

from harness import read_jsonl
from harness.gpu import Gpu, compile_for_cuda
from harness.models import TINY_LLAMA
from harness.trainer import without_costs
from parity.cases import INPUTS, SGD, Case
from parity.families import FAMILIES, GPT2_WITH_DROPOUT
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    assert_runs_match,
    global_norm,
    read_history,
)

STEPS = 5

# The largest relative error of one rounding.
ROUNDING = {"bf16": 2**-8, "f16": 2**-11}

# As in a real model, a block shares each row in 16-byte vectors, and cuDNN takes
# the heads. The second layer has a window.
ALIGNED = TINY_LLAMA | {
    "model_type": "qwen2",
    "vocab_size": 264,
    "hidden_size": 96,
    "intermediate_size": 112,
    "use_sliding_window": True,
    "sliding_window": 70,
    "max_window_layers": 1,
}

# A model is a config.json, or a recipe that defines its own.
MODELS = FAMILIES | {
    "aligned": ALIGNED,
    "dropout": GPT2_WITH_DROPOUT,
    "extensions": INPUTS / "extensions.ftc",
    "primitives": INPUTS / "primitives.ftc",
    "products": INPUTS / "products.ftc",
}


@dataclass
class Build:
    """What is compiled."""

    model: str
    precision: str = "f32"
    arch: int = 80
    settings: dict = field(default_factory=dict)
    flags: tuple = ()
    optimizer: dict = field(default_factory=SGD.settings.copy)

    def __str__(self):
        words = [self.model, self.precision, f"sm_{self.arch}", *self.flags]
        words += [
            f"{key.split('.')[1]}={value}" for key, value in self.settings.items()
        ]
        return "-".join([*words, self.optimizer.get("optimizer.kind", "own")])


# The builds that several files share.
QWEN3 = Build("qwen3")
ALIGNED_BF16 = Build("aligned", "bf16")
LEAN = {"train.recompute": "all", "train.loss_chunk": 96}
DROPOUT_F16 = Build("dropout", "f16", 75, LEAN | {"optimizer.clip_norm": 0.5})


def make_case(model, folder, compiler):
    source = MODELS[model]
    if isinstance(source, dict):
        case = Case(folder, compiler).with_model(source)
    else:
        # A run that learns nothing writes the first weights.
        case = Case(folder, compiler, source)
        settings = {"data.train": case.train_file, "optimizer.lr": 0, "train.steps": 1}
        settings["train.precision"] = "f32"
        first = compiler.compile(source, settings).train(folder / "first")
        (first.out / "final").rename(case.model)
        case.fixed["model.init"] = "pretrained"
    case.fixed |= {"train.steps": STEPS, "checkpoint.dtype": "f32"}
    # Room for any step. The simulation pays for each block, even an idle one.
    case.fixed["train.micro_tokens"] = 256
    case.fixed |= {"checkpoint.every": 1, "checkpoint.keep": "all"}
    return case


class Workload:
    """One build, for both targets. Each distinct run happens once."""

    def __init__(self, case, build):
        self.case, self.build = case, build
        self.runs = {}

    def compiled(self, precision):
        settings = self.case.fixed | self.build.optimizer | self.build.settings
        if precision == "f16":
            # The default would overflow in these models, and skip every step.
            settings["train.loss_scale_initial"] = 1024
        return settings | {"train.precision": precision}

    def cpu_trainer(self, precision=None):
        settings = self.compiled(precision or self.build.precision)
        return self.case.compiler.compile(self.case.recipe, settings)

    def cuda_trainer(self):
        case, build = self.case, self.build
        settings = self.compiled(build.precision)
        return compile_for_cuda(
            case.compiler, case.recipe, settings, build.flags, (build.arch,)
        )

    def on_cpu(self, settings=None, flags=(), precision=None):
        return self._train(self.cpu_trainer(precision), settings, flags)

    def on_gpu(self, settings=None, flags=(), **switches):
        gpu = Gpu(**{"arch": self.build.arch} | switches)
        return self._train(self.cuda_trainer(), settings, flags, gpu=gpu)

    def history(self, run):
        return read_history(run, self.case.model)

    def _train(self, trainer, settings, flags, **options):
        key = repr((trainer.path, settings or {}, flags, options))
        if key not in self.runs:
            out = next(self.case.outs)
            self.runs[key] = trainer.train(out, settings, flags, **options)
        return self.runs[key]


def read_outcome(run):
    """All that a run computed, for comparisons bit for bit."""
    events = read_jsonl(run.out / "metrics.jsonl")
    timeless = [without_costs(event) for event in events]
    return timeless, (run.out / "final" / "model.safetensors").read_bytes()


def assert_matches_cpu(work, run):
    expected_run = work.on_cpu()
    actual, expected = work.history(run), work.history(expected_run)
    assert len(actual.losses) == STEPS
    actual_eval, expected_eval = (r.column("loss", "eval") for r in (run, expected_run))
    if work.build.precision not in ROUNDING:
        if expected.gradients:
            assert_gradients_match(actual.gradients, expected.gradients)
        assert_runs_match(actual, expected)
        assert_losses_match(actual_eval, expected_eval)
        return

    unit = ROUNDING[work.build.precision]
    assert actual.losses == pytest.approx(expected.losses, rel=unit)
    assert actual_eval == pytest.approx(expected_eval, rel=unit)
    exact = work.history(work.on_cpu(precision="f32"))
    _assert_rounded_alike(actual.gradients, expected.gradients, exact.gradients, unit)
    _assert_rounded_alike(actual.updates, expected.updates, exact.updates, unit)


def _assert_rounded_alike(actual, expected, exact, unit):
    """No tensor is much further from the f32 run than the CPU's 16-bit one is."""
    assert actual.keys() == expected.keys()
    overall = global_norm(exact.values())
    for name, tensor in exact.items():
        ours, theirs = (global_norm([run[name] - tensor]) for run in (actual, expected))
        floor = unit * (global_norm([tensor]) + 0.01 * overall)
        assert ours <= 2 * theirs + floor, name
