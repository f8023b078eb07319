"""One run's model goes on to DPO, and the reward margin rises."""

import math

import pytest

from harness import ROOT

RECIPES = ROOT / "recipes"


def assert_learns_to_prefer(run):
    assert run.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)
    first, *_, last = run.events("eval")
    assert first["margin"] == pytest.approx(0, abs=1e-3)
    assert last["margin"] > 0.1
    assert last["loss"] < first["loss"]


@pytest.mark.parametrize(
    "shape",
    [{"model.width": 64, "model.depth": 2}, pytest.param({}, marks=pytest.mark.long)],
    ids=["narrow", "whole"],
)
def test_custom_decoder(compiler, tmp_path, shape):
    recipe = RECIPES / "dpo_custom.ftc"
    sft = compiler.compile(recipe, shape).train(tmp_path / "sft")
    before, *_, after = sft.column("loss", "eval")
    assert after < 0.7 * before
    assert sft.column("lr")[-1] == pytest.approx(max(sft.column("lr")) / 10, rel=0.05)

    dpo = compiler.compile(recipe, shape | {"loss.kind": "dpo"}).train(
        tmp_path / "dpo",
        flags=["--init-from", sft.out / "final"],
        env={"LR": "1e-4" if shape else "1e-5", "EPOCHS": "2"},
    )
    assert_learns_to_prefer(dpo)


@pytest.mark.long
def test_a_real_model_goes_through_sft_and_dpo(compiler, tmp_path):
    sft = compiler.compile(RECIPES / "quickstart.ftc").train(tmp_path / "sft")
    before, after = sft.column("loss", "eval")
    assert after < before / 4
    assert sft.stderr.count("\nanswer  ") == 2
    env = {"MODEL": str(sft.out / "final")}
    trainer = compiler.compile(RECIPES / "dpo.ftc")
    assert_learns_to_prefer(trainer.train(tmp_path / "dpo", env=env))
