"""However a run is stopped, it ends as if it had been left alone."""

import resource
import shutil
import signal
import subprocess
import time

import pytest

from harness import read_jsonl, write_jsonl
from harness.models import write_model
from harness.trainer import Run, execute, outcome, running


@pytest.fixture
def unfinished(trainer, out):
    """A run that was killed, with checkpoints of steps 3 and 6."""
    with running(trainer, out, 7, {"checkpoint.every": 3}):
        return Run(out)


def test_killed_again_and_again(trainer, reference, out):
    settings = {"checkpoint.every": 2}
    for step, delay in [(1, 0), (2, 0), (4, 0.001), (5, 0.003), (7, 0.01), (13, 0)]:
        with running(trainer, out, step, settings):
            time.sleep(delay)
    with (out / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"event":"step","st')
    run = trainer.train(out, settings)
    assert "resuming after step" in run.stderr
    assert outcome(run) == outcome(reference)
    names = sorted(path.name for path in (out / "checkpoints").iterdir())
    assert names == ["step-14", "step-15"]


@pytest.mark.parametrize("step", [4, 5, 6, 15])
def test_resume_elsewhere_around_the_end_of_an_epoch(trainer, reference, out, step):
    run = trainer.train(out, flags=["--resume", reference.checkpoint(step)])
    events, weights = outcome(reference)
    assert outcome(run) == ([row for row in events if row["step"] > step], weights)


@pytest.mark.parametrize(
    ("number", "step"), [(signal.SIGINT, 3), (signal.SIGTERM, 4), (signal.SIGHUP, 9)]
)
def test_signal_saves(trainer, reference, out, number, step):
    with running(trainer, out, step) as process:
        process.send_signal(number)
        process.stdout.close()
        assert process.wait() == 128 + number
    stopped = Run(out).column("step")[-1]
    assert Run(out).checkpoint(stopped).is_dir()
    run = trainer.train(out)
    assert f"resuming after step {stopped}\n" in run.stderr
    assert outcome(run) == outcome(reference)


def test_one_trainer_at_a_time(trainer, out):
    with running(trainer, out, 1):
        assert "another trainer" in trainer.train(out, status=2).stderr


def test_damaged_checkpoint_is_passed_over(trainer, reference, unfinished):
    path = unfinished.checkpoint(6) / "optimizer.safetensors"
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    run = trainer.train(unfinished.out)
    assert "step-6: optimizer.safetensors has the wrong checksum" in run.stderr
    assert "resuming after step 3" in run.stderr
    assert outcome(run) == outcome(reference)


def test_no_sound_checkpoint_is_not_a_fresh_start(trainer, unfinished):
    for step in (3, 6):
        (unfinished.checkpoint(step) / "manifest.json").unlink()
    assert "every checkpoint" in trainer.train(unfinished.out, status=2).stderr


def test_failed_save_keeps_the_older_checkpoints(trainer, reference, unfinished):
    result = subprocess.run(
        trainer.command("--out", unfinished.out),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000)),
    )
    assert result.returncode == 1
    assert "File too large" in result.stderr
    assert outcome(trainer.train(unfinished.out)) == outcome(reference)


def test_going_back_abandons_later_steps(trainer, reference, unfinished):
    command = ["--resume", unfinished.checkpoint(3)]
    failing = {"optimizer.lr": 1e30}
    flags = [*command, "--allow-change", "optimizer.lr"]
    trainer.train(unfinished.out, failing, flags, status=1)
    run = trainer.train(unfinished.out, flags=["--allow-change", "optimizer.lr"])
    assert "resuming after step 3" in run.stderr
    assert outcome(run) == outcome(reference)


def test_resume_does_not_mix_runs(trainer, reference, unfinished):
    flags = ["--resume", reference.checkpoint(9)]
    run = trainer.train(unfinished.out, flags=flags, status=2)
    assert "already holds a run" in run.stderr


def test_complete_run_is_left_alone_or_extended(trainer, out):
    before = outcome(trainer.train(out, {"train.epochs": 1}))
    run = trainer.train(out, {"train.epochs": 1, "log.every": 2})
    assert "complete" in run.stderr
    assert outcome(run) == before
    assert "train.epochs: was 1, is now 3" in trainer.train(out, status=2).stderr
    run = trainer.train(out, flags=["--allow-change", "train.epochs"])
    assert run.column("step") == list(range(1, 16))


def test_changed_setting(trainer, reference, unfinished):
    out, env = unfinished.out, {"LR": "0.02"}
    run = trainer.train(out, env=env, status=2)
    assert "optimizer.lr: was 0.01, is now 0.02" in run.stderr
    run = trainer.train(out, flags=["--allow-change", "optimizer.rl"], status=2)
    assert "optimizer.lr" in run.stderr
    rates = trainer.train(out, flags=["--allow-change", "optimizer.lr"], env=env)
    expected = reference.column("lr")
    assert rates.column("lr") == expected[:6] + [2 * lr for lr in expected[6:]]


def test_inputs_count_by_their_contents(trainer, reference, inputs, unfinished):
    out, moved = unfinished.out, unfinished.out.parent / "moved"
    shutil.copytree(inputs, moved)
    settings = {"model.from": moved / "model", "data.train": moved / "train.jsonl"}

    rows = read_jsonl(inputs / "train.jsonl")
    write_jsonl(moved / "train.jsonl", rows[::-1])
    write_model(moved / "model", seed=1)
    message = trainer.train(out, settings, status=2).stderr
    assert "--allow-change data.train --allow-change model.from\n" in message

    shutil.copytree(inputs, moved, dirs_exist_ok=True)
    assert outcome(trainer.train(out, settings)) == outcome(reference)


def test_changed_definition(compiler, recipe, out):
    own = recipe.replace("schedule cosine { warmup = 0.1 }", "schedule own {}")
    own += "def schedule own(step) { return 1 / step }\n"
    compiler.compile(own).train(out, {"train.steps": 1})
    edited = compiler.compile(own.replace("1 / step", "2 / step"))
    assert "definitions" in edited.train(out, {"train.steps": 1}, status=2).stderr


@pytest.mark.parametrize("redirect", [">&- 2>&-", ">/dev/full 2>&1", "2>&1 | true"])
def test_closed_output_does_not_stop_training(trainer, reference, out, redirect):
    command = trainer.command("--out", out, settings={"log.every": 1})
    execute("bash", "-c", f'set -o pipefail; "$@" {redirect}', "-", *command)
    assert outcome(Run(out)) == outcome(reference)
