"""What a run writes and prints, and what it refuses."""

import json
import math
import os
import pty
import subprocess
from statistics import fmean

import pytest

from harness import read_jsonl, write_jsonl
from harness.trainer import execute


def test_metrics(trainer, reference):
    examples = trainer.examples()
    assert reference.column("step") == list(range(1, 16))
    assert reference.column("examples") == [5, 5, 5, 5, 3] * 3
    assert sum(reference.column("tokens")[5:10]) == sum(len(e["ids"]) for e in examples)
    trained = sum(sum(example["trained"]) for example in examples)
    assert sum(reference.column("trained_tokens")[:5]) == trained
    assert reference.column("tokens")[:5] != reference.column("tokens")[5:10]
    # A tenth of 15 steps is rounded up to 2.
    assert reference.column("lr")[:3] == [0, 0.005, 0.01]

    losses, evaluations = reference.column("loss"), reference.column("loss", "eval")
    assert reference.column("step", "eval") == [0, 5, 10, 15]
    means = [fmean(losses[i : i + 5]) for i in (0, 5, 10)]
    assert reference.column("loss", "epoch") == pytest.approx(means)
    assert reference.column("best", "epoch")[-1] == min(evaluations)
    assert f"{evaluations[0]:.4f} before, {evaluations[-1]:.4f}" in reference.stderr

    record = json.loads((reference.out / "run.json").read_text())
    assert record["complete"]
    assert record["settings"]["train.batch"] == 5
    assert {"model.from", "data.train", "data.eval"} <= record["inputs"].keys()


def test_intervals(trainer, out):
    settings = {
        "train.steps": 7,
        "eval.every": "[3, 1 epoch]",
        "checkpoint.every": "1 epoch",
    }
    run = trainer.train(out, settings)
    assert run.column("step", "eval") == [0, 3, 5, 6, 7]
    assert {path.name for path in (out / "checkpoints").iterdir()} == {
        "step-5",
        "step-7",
    }


def test_never(trainer, out):
    run = trainer.train(out, {"eval.every": "never", "checkpoint.every": "never"})
    assert not run.events("eval")
    assert not (out / "checkpoints").exists()
    assert "step 15/15" in run.stderr


def test_log_line(trainer, out):
    line = "{step:>3}/{total} e{epoch_number}/{total_epochs} {epoch:.2f}"
    line += " {loss:.5f} {mean_loss:.3e} {lr}"
    run = trainer.train(out, {"log.line": line, "log.every": 5, "train.steps": 12})
    losses, rates = run.column("loss"), run.column("lr")
    expected = [
        line.format(
            step=step,
            total=12,
            epoch=step / 5,
            epoch_number=epoch,
            total_epochs=3,
            loss=losses[last - 1],
            mean_loss=fmean(losses[first:last]),
            lr=rates[last - 1],
        )
        for step, epoch, first, last in [
            (0, 1, 0, 1),
            (5, 1, 0, 5),
            (10, 2, 5, 10),
            (12, 3, 10, 12),
        ]
    ]
    assert run.stdout.splitlines() == expected


def test_bar_on_a_terminal(trainer, out):
    reader, writer = pty.openpty()
    command = trainer.command("--out", out, settings={"train.steps": 2})
    subprocess.run(
        command, stderr=writer, check=True, env=os.environ | {"TERM": "xterm"}
    )
    shown = b""
    while b"after" not in shown:
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert b"####] step 2/2" in shown
    assert b"tokens/s  0:00 left" in shown


def test_accumulate_that_cannot_hold_a_step(trainer, out):
    run = trainer.train(out, {"train.accumulate": 1, "train.steps": 3})
    assert run.stderr.count("note: train.accumulate") == 1


@pytest.fixture
def rows_run(trainer, inputs, tmp_path):
    """Trains on one example again and again, with these weights."""
    row = read_jsonl(inputs / "train.jsonl")[0]

    def train(name, weights, on_nonfinite, status=0):
        rows = [row | {"weight": weight} for weight in weights]
        settings = {
            "data.train": write_jsonl(tmp_path / f"{name}.jsonl", rows),
            "data.shuffle": False,
            "train.batch": 1,
            "train.epochs": 1,
            "train.on_nonfinite": on_nonfinite,
            "schedule.warmup": 0,
            "checkpoint.every": 1,
            "checkpoint.keep": "all",
        }
        return trainer.train(tmp_path / name, settings, status=status)

    return train


OVERFLOWS = 3e38


def test_nonfinite_loss_stops(rows_run):
    run = rows_run("stop", [1, OVERFLOWS, 1], "stop", status=1)
    assert "step 2 is not finite" in run.stderr
    assert run.column("step") == [1]
    assert not (run.out / "final").exists()


def test_nonfinite_loss_is_skipped_without_a_trace(rows_run):
    run = rows_run("skip", [1, OVERFLOWS, 1], "skip")
    assert [row.get("skipped") for row in run.events("step")] == [None, True, None]
    assert run.column("loss")[1] is None
    assert math.isfinite(run.column("grad_norm")[2])
    assert run.column("lr")[2] == run.column("lr")[1]
    for name in ("model.safetensors", "optimizer.safetensors"):
        before, after = (run.checkpoint(step) / name for step in (1, 2))
        assert before.read_bytes() == after.read_bytes()


@pytest.mark.parametrize("weights", [[OVERFLOWS] * 2, [1] + [OVERFLOWS] * 11 + [1]])
def test_endless_skipping_is_an_error(rows_run, weights):
    assert "learning nothing" in rows_run("all", weights, "skip", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--device", "cuda:0"], "compiled for 'cpu'"),
        (["--threads", "0"], "--threads"),
        (["--fast"], "--fast"),
        (["--resume", ""], "empty"),
        (["--resume", "nowhere"], "no such folder"),
        (["--set", "log.line={los}"], "did you mean 'loss'"),
        (["--set", "data.max_length=65"], "recompile"),
        (["--set", "train.precision=f64"], "recompile"),
        (["export"], "no checkpoint"),
    ],
)
def test_bad_command_line(trainer, out, flags, message):
    assert message in trainer.train(out, flags=flags, status=2).stderr
    assert not (out / "metrics.jsonl").exists()


def test_cpu_without_the_instructions(trainer, out):
    env = {"FTC_HIDE_CPU_FEATURES": "avx2,fma,avx512f"}
    assert "this CPU lacks" in trainer.train(out, env=env, status=2).stderr


def test_files_of_others_are_not_overwritten(trainer, out):
    (out / "final").mkdir(parents=True)
    assert "not part of a run" in trainer.train(out, status=2).stderr


def test_defaults(trainer, tmp_path):
    command = trainer.command(settings={"train.steps": 1})
    result = execute(*command, cwd=tmp_path, env={"OMP_NUM_THREADS": "3"})
    assert "3 threads" in result.stderr
    assert (tmp_path / "runs" / trainer.path.name / "final").is_dir()
    assert "--allow-change" in execute(trainer.path, "--help").stdout
