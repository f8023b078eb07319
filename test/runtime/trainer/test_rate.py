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


def test_plateaus_count_from_the_end_of_the_warm_up(compiler, recipe, out):
    trainer = compiler.compile(recipe, {"schedule.kind": "plateau"})
    # At this rate, no evaluation is a gain.
    settings = {"optimizer.lr": 1e-9, "eval.every": 1, "schedule.patience": 1}
    rates = trainer.train(out, settings | {"schedule.warmup": 8}).column("lr")
    assert [rate * 1e9 for rate in rates[7:11]] == pytest.approx([7 / 8, 1, 1, 0.1])


@pytest.mark.parametrize("batch", [2, 9])
def test_another_batch_goes_on_from_the_share_done(trainer, reference, out, batch):
    flags = ["--resume", reference.checkpoint(7), "--allow-change", "train.batch"]
    rates = trainer.train(out, {"train.batch": batch}, flags).column("lr")
    assert rates[0] == pytest.approx(reference.column("lr")[7])
    assert rates == sorted(set(rates), reverse=True)
    assert rates[-1] < rates[0] / 10


def test_a_warm_up_must_end(trainer, out):
    settings = {"schedule.warmup": 16}
    said = trainer.train(out, settings, status=2).stderr
    assert "the warm-up takes 16 steps and the run only 15" in said
    trainer.train(out, settings, ["--smoke"])
    trainer.train(out, settings | {"train.steps": 2})
