"""The recipes that ship with ftc learn what they say they do."""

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
