"""bf16 and f16 stay near f32: as near as PyTorch's autocast does."""

import random
from functools import partial
from statistics import fmean

import pytest
import torch

from harness import ROOT, read_jsonl, write_jsonl
from harness.models import TINY_LLAMA, write_model
from parity import oracle
from parity.cases import INPUTS, SGD
from parity.families import FAMILIES
from parity.matching import global_norm, read_gradients

DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16}

# Relative errors. The two types round to 2^-8 and 2^-11.
LOSS_TOLERANCE = {"bf16": 4e-3, "f16": 5e-4}
GRADIENT_TOLERANCE = {"bf16": 4e-2, "f16": 5e-3}


@pytest.mark.parametrize("precision", DTYPES)
@pytest.mark.parametrize("name", FAMILIES)
def test_family_stays_near_f32(family, name, precision):
    case = family(name)
    exact = case.run(SGD.settings)
    run = case.run(SGD.settings | {"train.precision": precision})
    for event in ("step", "eval"):
        actual, expected = (each.column("loss", event) for each in (run, exact))
        assert actual != expected
        assert actual == pytest.approx(expected, rel=LOSS_TOLERANCE[precision])

    actual, expected = read_gradients(run), read_gradients(exact)
    overall = global_norm(expected.values())
    for key, gradient in expected.items():
        # A gradient that is truly zero holds only the rounding of others.
        size = global_norm([gradient]) + 0.01 * overall
        error = global_norm([actual[key] - gradient])
        assert error <= GRADIENT_TOLERANCE[precision] * size, key


STEPS, BATCH, RATE, SEEDS = 50, 4, 1e-3, 3
SMALL_LLAMA = TINY_LLAMA | {
    "hidden_size": 64,
    "intermediate_size": 176,
    "num_attention_heads": 4,
}


class Curves:
    """Each seed's loss curve, in each trainer and precision."""

    def __init__(self, folder, compiler):
        self.folder, self.compiler = folder, compiler
        rows = read_jsonl(ROOT / "recipes" / "samples" / "calendar_train.jsonl")
        self.inputs = [
            {
                "model.from": write_model(folder / f"model-{seed}", SMALL_LLAMA, seed),
                "data.train": write_jsonl(
                    folder / f"train-{seed}.jsonl",
                    random.Random(seed).sample(rows, STEPS * BATCH),
                ),
            }
            for seed in range(SEEDS)
        ]

    def train_ftc(self, seed, precision):
        settings = self.inputs[0] | {
            "optimizer.kind": "adamw",
            "optimizer.lr": RATE,
            "optimizer.clip_norm": 1.0,
            "train.batch": BATCH,
            "train.precision": precision,
            "checkpoint.every": "never",
        }
        trainer = self.compiler.compile(INPUTS / "causal_lm.ftc", settings)
        run = trainer.train(self.folder / f"{precision}-{seed}", self.inputs[seed])
        return run.column("loss")

    def train_pytorch(self, seed, precision):
        model, data = self.inputs[seed].values()
        return oracle.train(
            oracle.load_model(model),
            oracle.take_batches(oracle.read_examples(model, data), BATCH, STEPS),
            partial(torch.optim.AdamW, lr=RATE, weight_decay=0),
            clip_norm=1.0,
            autocast=DTYPES.get(precision),
        ).losses


def measure_straying(train):
    """For each type, the mean distance from the f32 curve over steps and seeds."""
    distances = {precision: [] for precision in DTYPES}
    for seed in range(SEEDS):
        exact = train(seed, "f32")
        assert len(exact) == STEPS
        assert exact[-1] < 0.6 * exact[0]
        for precision, found in distances.items():
            pairs = zip(train(seed, precision), exact, strict=True)
            found += [abs(a - b) for a, b in pairs]
    return {precision: fmean(found) for precision, found in distances.items()}


@pytest.mark.long
def test_curves_stray_at_most_twice_as_far_as_autocast(compiler, tmp_path):
    curves = Curves(tmp_path, compiler)
    ours = measure_straying(curves.train_ftc)
    theirs = measure_straying(curves.train_pytorch)
    for precision in DTYPES:
        print(
            f"{precision}: ftc {ours[precision]:.2e}, PyTorch {theirs[precision]:.2e}"
        )
        assert 0 < ours[precision] <= 2 * theirs[precision]
