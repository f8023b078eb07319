"""Whatever happens to the disk or the process, no run is lost or changed."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import long
from harness.faults import Fault
from harness.trainer import Run, outcome, running

FIXTURES = Path(__file__).parent / "Inputs" / "formats"

# With one checkpoint kept, a mistake in the order of saving would lose the run.
SAVING = {"checkpoint.every": 4, "checkpoint.keep": 1}
KINDS = ["fail", "full", "kill"]


def assert_unharmed(out, reference):
    assert outcome(Run(out)) == outcome(reference)
    best = Path("best") / "model.safetensors"
    assert (out / best).read_bytes() == (reference.out / best).read_bytes()
    assert not list(out.rglob(".ftc-*"))


@pytest.fixture(scope="module")
def late_run(trainer, tmp_path_factory):
    """Killed after the checkpoint of step 12, and before the last evaluation."""
    out = tmp_path_factory.mktemp("late")
    with running(trainer, out, 13, SAVING):
        pass
    assert Run(out).checkpoint(12).is_dir()
    return out


def restore(source, out):
    shutil.rmtree(out, ignore_errors=True)
    if source:
        shutil.copytree(source, out)


def list_calls(trainer, source, out, folder, **options):
    """Each is the call's name, and the path that it changes."""
    log = out.with_name("calls")
    restore(source, out)
    trainer.train(out, SAVING, env=Fault(folder, log=log, **options).environment())
    return [tuple(line.split(" ", 1)) for line in log.read_text().splitlines()]


def strike_and_resume(trainer, reference, source, out, fault):
    """Returns the messages of the second run."""
    restore(source, out)
    command = trainer.command("--out", out, settings=SAVING)
    env = os.environ | fault.environment()
    struck = subprocess.run(command, env=env, capture_output=True, text=True)
    if fault.kind == "kill":
        assert struck.returncode in (-signal.SIGKILL, 0), fault
    elif struck.returncode != 0:
        cause = "No space left" if fault.kind == "full" else "Input/output error"
        last = struck.stderr.splitlines()[-1]
        assert struck.returncode in (1, 2), fault
        assert last.startswith("error: "), fault
        assert str(out) in last, fault
        assert cause in last, fault
    resumed = trainer.train(out, SAVING)
    assert "passing over" not in resumed.stderr, fault
    assert_unharmed(out, reference)
    return struck.returncode, resumed.stderr


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("repeats", [False, long(True)], ids=["distinct", "all"])
def test_each_call_of_a_save(trainer, reference, late_run, out, kind, repeats):
    folder = out / "checkpoints"
    calls = list_calls(trainer, late_run, out, folder)
    assert {name for name, _ in calls} == {"mkdir", "write", "sync", "rename"}
    print(f"{len(calls)} calls")
    for index, call in enumerate(calls):
        if repeats or index == 0 or call != calls[index - 1]:
            fault = Fault(folder, kind, index + 1)
            status, said = strike_and_resume(trainer, reference, late_run, out, fault)
            # An old checkpoint that can't be removed is only worth a warning.
            assert status != 0 or ".ftc-old-" in call[1], fault
            assert status == 0 or "resuming after step 1" in said, fault


@pytest.mark.long
@pytest.mark.parametrize(("kind", "exchanges"), [("full", True), ("kill", False)])
def test_each_distinct_call_of_a_run(trainer, reference, out, kind, exchanges):
    """Its records, best model and final model too, from an empty folder on."""
    calls = list_calls(trainer, None, out, out, exchanges=exchanges)
    numbers = [i + 1 for i, call in enumerate(calls) if i == 0 or call != calls[i - 1]]
    print(f"{len(numbers)} calls")
    for number in numbers:
        fault = Fault(out, kind, number, exchanges)
        strike_and_resume(trainer, reference, None, out, fault)


def test_a_best_model_that_was_half_replaced_comes_back(
    trainer, reference, late_run, out
):
    best = out / "best"
    calls = list_calls(trainer, late_run, out, best, exchanges=False)
    assert calls == [("rename", str(best))]
    restore(late_run, out)
    fault = Fault(best, "kill", 1, exchanges=False)
    trainer.train(out, SAVING, env=fault.environment(), status=-signal.SIGKILL)
    assert not best.exists()
    assert "was not kept" not in trainer.train(out, SAVING).stderr
    assert_unharmed(out, reference)


def test_a_power_cut_finds_each_step_on_the_disk_before_the_next(
    trainer, late_run, out
):
    folder = out / "checkpoints"
    calls = list_calls(trainer, late_run, out, out)
    staging = folder / ".ftc-partial-step-15"
    commit = calls.index(("rename", str(folder / "step-15")))
    before = calls[:commit]
    for file in (folder / "step-15").iterdir():
        names = [name for name, path in before if path == str(staging / file.name)]
        assert names[-2:] == ["write", "sync"]
    assert [name for name, path in before if "metrics" in path][-1] == "sync"
    assert ("sync", str(staging)) in before
    pruning = calls.index(("rename", str(folder / ".ftc-old-step-12")))
    assert ("sync", str(folder)) in calls[commit:pruning]


@pytest.mark.parametrize("kills", [10, long(200)])
def test_killed_at_random_moments(trainer, reference, out, kills):
    settings = {"checkpoint.every": 1, "checkpoint.keep": 1}
    start = time.monotonic()
    trainer.train(out, settings)
    duration, generator, runs = time.monotonic() - start, random.Random(0), 0
    command = trainer.command("--out", out, settings=settings)
    while kills > 0:
        shutil.rmtree(out)
        runs += 1
        while True:
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
                if kills > 0:
                    time.sleep(generator.uniform(0, duration / 2))
                    job.kill()
                said = job.communicate()[1]
            assert "passing over" not in said
            if job.returncode != -signal.SIGKILL:
                break
            kills -= 1
        assert job.returncode == 0, said
        assert_unharmed(out, reference)
    print(f"{runs} runs")


def truncate(data, generator):
    return data[: generator.randrange(len(data) - 1)]


def flip_bit(data, generator):
    index = generator.randrange(len(data))
    byte = data[index] ^ (1 << generator.randrange(8))
    return data[:index] + bytes([byte]) + data[index + 1 :]


@pytest.mark.parametrize("trials", [1, long(10)])
@pytest.mark.parametrize("spoil", [truncate, flip_bit])
@pytest.mark.parametrize(
    "name", ["manifest.json", "model.safetensors", "optimizer.safetensors"]
)
def test_a_damaged_checkpoint(trainer, reference, late_run, out, name, spoil, trials):
    for seed in range(trials):
        restore(late_run, out)
        shutil.copytree(reference.checkpoint(1), Run(out).checkpoint(1))
        path = Run(out).checkpoint(12) / name
        path.write_bytes(spoil(path.read_bytes(), random.Random(seed)))
        said = trainer.train(out, SAVING).stderr
        assert f"passing over {path.parent}: {name}" in said
        assert "resuming after step" in said
        assert (out / "checkpoints" / "step-12.damaged").is_dir()
        assert_unharmed(out, reference)


def test_a_flipped_version_is_damage_and_no_newer_format(trainer, late_run, out):
    restore(late_run, out)
    path = Run(out).checkpoint(12) / "manifest.json"
    path.write_text(path.read_text().replace('_version": 1', '_version": 3'))
    assert "manifest.json is missing or damaged" in trainer.train(out, status=2).stderr


def test_a_folder_of_another_run_is_left_as_it_is(trainer, inputs, late_run, out):
    def read_all():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    restore(late_run, out)
    before = read_all()
    other = {"train.seed": 7, "data.train": inputs / "eval.jsonl"}
    said = trainer.train(out, other, status=2).stderr
    assert "this is not the run that wrote" in said
    assert "--allow-change data.train --allow-change train.seed" in said
    assert read_all() == before


def test_every_format_version_still_resumes(compiler, reference, tmp_path):
    """Each fixture is of step 2, with the losses that its own trainer went on to."""
    manifest = json.loads((reference.checkpoint(1) / "manifest.json").read_text())
    trainer = compiler.compile(FIXTURES / "recipe.ftc")
    for version in range(1, manifest["format_version"] + 1):
        folder = FIXTURES / f"version-{version}"
        flags = ["--resume", folder, "--allow-change", "definitions"]
        run = trainer.train(tmp_path / folder.name, flags=flags)
        expected = json.loads(folder.with_suffix(".json").read_text())
        assert run.column("loss") == pytest.approx(expected, rel=1e-5)
