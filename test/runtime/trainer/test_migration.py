"""Runs that release a9cc758 began go on as they would have under it.

For each recipe in Inputs/a9cc758, that release wrote the checkpoint of step 2,
and then the losses in the JSON file of the same name.
"""

import json
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "Inputs" / "a9cc758"


def assert_goes_on(run, name, after):
    expected = json.loads((RELEASED / f"{name}.json").read_text())
    for kind, losses in expected.items():
        later = {int(step): loss for step, loss in losses.items() if int(step) > after}
        found = {event["step"]: event["loss"] for event in run.events(kind)}
        assert found == pytest.approx(later, rel=1e-5)


@pytest.mark.parametrize("name", ["sft", "dpo", "segmentation"])
def test_a_released_checkpoint_resumes_to_the_same_losses(compiler, tmp_path, name):
    trainer = compiler.compile(RELEASED / f"{name}.ftc")
    run = trainer.train(tmp_path / "first", flags=["--resume", RELEASED / name])
    assert_goes_on(run, name, after=2)

    # The checkpoints that today's trainer adds keep the run's defaults too.
    manifest = json.loads((run.checkpoint(4) / "manifest.json").read_text())
    assert manifest["kept_defaults"]["optimizer.lr"] == "1e-3"
    again = trainer.train(tmp_path / "second", flags=["--resume", run.checkpoint(4)])
    assert_goes_on(again, name, after=4)
