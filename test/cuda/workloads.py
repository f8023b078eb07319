"""Recipes with their inputs, to be trained on the CPU and on the simulated GPU."""

from dataclasses import dataclass, field

from harness.gpu import Gpu, compile_for_cuda
from harness.models import TINY_LLAMA
from parity.cases import INPUTS, SGD, Case
from parity.families import FAMILIES, GPT2_WITH_DROPOUT
from parity.matching import read_history

STEPS = 5

# Every row is a whole number of 16-byte vectors, in each precision.
ALIGNED = TINY_LLAMA | {
    "model_type": "qwen2",
    "vocab_size": 264,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
}

# A model is a config.json, or a recipe that defines its own.
MODELS = FAMILIES | {
    "aligned": ALIGNED,
    "dropout": GPT2_WITH_DROPOUT,
    "extensions": INPUTS / "extensions.ftc",
    "primitives": INPUTS / "primitives.ftc",
}


@dataclass
class Build:
    """What is compiled."""

    model: str
    precision: str = "f32"
    arch: int = 80
    settings: dict = field(default_factory=dict)
    flags: tuple = ()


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
    case.fixed |= {"checkpoint.every": 1, "checkpoint.keep": "all"}
    return case


class Workload:
    """One build, for both targets. Each distinct run happens once."""

    def __init__(self, case, build):
        self.case, self.build = case, build
        self.runs = {}

    def compiled(self, precision):
        settings = self.case.fixed | SGD.settings | self.build.settings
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
