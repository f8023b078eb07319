"""The learning rate that a run starts with, and how its schedule goes on."""

import re
from pathlib import Path

import pytest

from harness.trainer import ftc, set_flags

RECIPES = Path(__file__).parent / "Inputs" / "a9cc758"


@pytest.mark.parametrize(
    ("name", "settings", "rate"),
    [
        ("sft", {}, 2e-5),
        ("sft", {"model.init": "random"}, 1e-3),
        ("sft", {"adapter.kind": "lora"}, 2e-4),
        ("dpo", {}, 5e-5),
        ("dpo", {"adapter.kind": "none"}, 5e-6),
        ("segmentation", {}, 1e-3),
    ],
)
def test_the_default_suits_the_job(name, settings, rate):
    keys = ftc("check", RECIPES / f"{name}.ftc", "--keys", *set_flags(settings)).stdout
    assert float(re.findall(r"optimizer.lr = (\S+)", keys)[0]) == rate


def test_a_run_from_given_weights_keeps_its_default(compiler, out):
    trainer = compiler.compile(RECIPES / "sft.ftc")
    settings = {"model.init": "random", "train.steps": 2}
    run = trainer.train(out, settings, ["--init-from", RECIPES / "model"])
    assert "rate    2e-05 by default" in run.stderr
    flags = ["--allow-change", "train.steps"]
    run = trainer.train(out, settings | {"train.steps": 3}, flags)
    assert "rate    2e-05 by default" in run.stderr
