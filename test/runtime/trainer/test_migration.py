"""Runs that release a9cc758 began go on as they would have under it.

For each recipe in Inputs/a9cc758, that release wrote the checkpoint of step 2,
and then the losses in the JSON file of the same name.
"""

import json
import shutil
from pathlib import Path

import pytest

from harness.trainer import Run, ftc

RELEASED = Path(__file__).parent / "Inputs" / "a9cc758"


def assert_goes_on(run, name, after):
    expected = json.loads((RELEASED / f"{name}.json").read_text())
    for kind, losses in expected.items():
        later = {int(step): loss for step, loss in losses.items() if int(step) > after}
        found = {event["step"]: event["loss"] for event in run.events(kind)}
        assert found == pytest.approx(later, rel=1e-5)


@pytest.mark.parametrize("name", ["sft", "dpo", "segmentation", "deepspeed_undecayed"])
def test_a_released_checkpoint_resumes_to_the_same_losses(compiler, tmp_path, name):
    trainer = compiler.compile(RELEASED / f"{name}.ftc")
    run = trainer.train(tmp_path / "first", flags=["--resume", RELEASED / name])
    assert_goes_on(run, name, after=2)

    # The checkpoints that today's trainer adds keep the run's defaults too.
    manifest = json.loads((run.checkpoint(4) / "manifest.json").read_text())
    lr = None if "deepspeed" in name else "1e-3"
    assert manifest["kept_defaults"].get("optimizer.lr") == lr
    again = trainer.train(tmp_path / "second", flags=["--resume", run.checkpoint(4)])
    assert_goes_on(again, name, after=4)


def test_ftc_run_reads_a_deepspeed_file_as_the_run_did(compiler, tmp_path):
    """Today its decay would reach the norms, and its scheduler would be refused."""
    recipe, out = RELEASED / "deepspeed.ftc", tmp_path / "runs" / "deepspeed"
    shutil.copytree(RELEASED / "deepspeed", out / "checkpoints" / "step-2")
    ftc("run", recipe, cwd=tmp_path)
    assert_goes_on(Run(out), "deepspeed", after=2)
    ftc("run", recipe, "--resume", Run(out).checkpoint(4), "--out", tmp_path / "again")
    assert_goes_on(Run(tmp_path / "again"), "deepspeed", after=4)

    # A trainer that was compiled for a new run can't undo its decay.
    trainer = compiler.compile(RELEASED / "deepspeed_undecayed.ftc")
    run = trainer.train(tmp_path, flags=["--resume", RELEASED / "deepspeed"], status=2)
    assert "recompile with --set sharding.deepspeed_version=1" in run.stderr
