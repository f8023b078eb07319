"""A run ends when it should, and says so only if it has."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from harness import read_jsonl, write_jsonl
from harness.trainer import outcome, running

UNET = Path(__file__).parent / "Inputs" / "a9cc758" / "segmentation.ftc"


def test_a_signal_ends_a_run_whose_output_is_not_read(trainer, out):
    with running(trainer, out, 2) as process:
        # By now its next line has filled the pipe.
        time.sleep(1)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 128 + signal.SIGTERM
    assert any(out.glob("checkpoints/step-*"))


def test_a_complete_run_exports_lost_weights_again(trainer, out):
    before = outcome(trainer.train(out))
    (out / "final" / "model.safetensors").unlink()
    assert outcome(trainer.train(out)) == before


def test_new_data_needs_steps(trainer, inputs, tmp_path, out):
    trainer.train(out)
    rows = write_jsonl(tmp_path / "new.jsonl", read_jsonl(inputs / "train.jsonl")[:7])
    flags = ["--allow-change", "data.train"]
    said = trainer.train(out, {"data.train": rows}, flags, status=2).stderr
    assert "would not train on the new data. Raise train.epochs" in said
    flags += ["--allow-change", "train.epochs"]
    run = trainer.train(out, {"data.train": rows, "train.epochs": 4}, flags)
    assert run.column("step")[-1] == 17


def test_a_manifest_holds_no_matrix_of_classes(compiler, out):
    run = compiler.compile(UNET).train(out)
    assert "confusion" in run.events("eval")[-1]
    manifest = json.loads((run.checkpoint(6) / "manifest.json").read_text())
    assert "confusion" not in manifest["progress"]["last_eval"]


def test_a_row_that_outgrows_the_budget_is_named(compiler, recipe, tmp_path, out):
    trainer = compiler.compile(recipe, {"train.memory": "256 MiB"})
    rows = [{"prompt": "Q", "response": "a b " * n, "weight": 1} for n in (1, 2 << 20)]
    settings = {"data.train": write_jsonl(tmp_path / "rows.jsonl", rows)}
    said = trainer.train(out, settings, status=1).stderr
    assert "rows.jsonl:2: as a row of 8" in said
    assert "raise train.memory" in said


def test_a_signal_ends_the_wait_for_a_pipe_of_data(trainer, tmp_path, out):
    os.mkfifo(pipe := tmp_path / "rows.jsonl")
    command = trainer.command("--out", out, settings={"data.train": pipe})
    with subprocess.Popen(command) as process, pipe.open("w"):
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 128 + signal.SIGTERM
