"""The recipes that ship with ftc learn what they say they do."""

import math

import pytest

from harness import ROOT


@pytest.mark.parametrize(
    "name",
    [
        "offline",
        pytest.param("sft_chat", marks=pytest.mark.long),
    ],
)
def test_evaluation_loss_falls(compiler, tmp_path, name):
    run = compiler.compile(ROOT / "recipes" / f"{name}.ftc").train(tmp_path / "run")
    assert run.column("step", "eval")[0] == 0
    before, *_, after = run.column("loss", "eval")
    assert after < before / 4


def test_a_custom_decoder_goes_through_sft_to_dpo(compiler, tmp_path):
    recipe = ROOT / "recipes" / "dpo_custom.ftc"
    small = {"model.width": 32, "model.depth": 1, "data.limit": 32, "eval.limit": 8}
    sft = compiler.compile(recipe, small).train(tmp_path / "sft", env={"LR": "5e-3"})
    assert sft.column("loss", "eval")[-1] < sft.column("loss", "eval")[0] - 1
    dpo = compiler.compile(recipe, small | {"loss.kind": "dpo"}).train(
        tmp_path / "dpo", flags=["--init-from", sft.out / "final"], env={"EPOCHS": "2"}
    )
    assert dpo.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)
    assert dpo.column("margin", "eval")[-1] > 0

    given = {"model.from": sft.out / "final", "train.steps": 1}
    again = compiler.compile(recipe, small).train(tmp_path / "again", given)
    assert "set model.init = pretrained" in again.stderr


@pytest.mark.long
@pytest.mark.parametrize("name", ["segmentation", "segmentation_multiclass"])
def test_masks_are_learnt(compiler, tmp_path, name):
    run = compiler.compile(ROOT / "recipes" / f"{name}.ftc").train(tmp_path / "run")
    assert max(run.column("dice", "eval")) > 0.85
