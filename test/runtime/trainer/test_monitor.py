"""The best model, early stopping, starting from weights, and the smoke test."""

import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from harness import read_jsonl
from harness.trainer import execute, without_costs

WEIGHTS = "model.safetensors"

# Memorizing 23 random examples first helps on others, and then harms.
OVERFIT = {
    "train.epochs": 12,
    "optimizer.lr": 0.03,
    "eval.every": 2,
    "checkpoint.every": 2,
}
PATIENT = OVERFIT | {"eval.patience": 3}


def best_of(run):
    return min(run.events("eval"), key=lambda event: event["loss"])


def events_of(run):
    return [without_costs(event) for event in read_jsonl(run.out / "metrics.jsonl")]


@pytest.fixture(scope="module")
def stopped(trainer, tmp_path_factory):
    settings = PATIENT | {"checkpoint.keep": "all"}
    return trainer.train(tmp_path_factory.mktemp("stopped"), settings)


def test_early_stopping(trainer, stopped):
    best, last = best_of(stopped)["step"], stopped.column("step")[-1]
    assert 0 < best == last - 3 * 2
    assert f"stopping early at step {last}" in stopped.stderr
    assert json.loads((stopped.out / "run.json").read_text())["stopped_early"]
    for name, step in [("best", best), ("final", last)]:
        saved = stopped.checkpoint(step) / WEIGHTS
        assert (stopped.out / name / WEIGHTS).read_bytes() == saved.read_bytes()
    assert "is complete" in trainer.train(stopped.out, PATIENT).stderr


def test_commands_use_the_best_model(trainer, stopped, out):
    result = execute(*trainer.command("eval", "--out", stopped.out))
    assert json.loads(result.stdout) == best_of(stopped)
    assert "best" in result.stderr
    result = execute(*trainer.command("export", "--out", stopped.out, "--to", out))
    assert "the best model" in result.stderr
    assert (out / WEIGHTS).read_bytes() == (stopped.out / "best" / WEIGHTS).read_bytes()
    final = ["--init-from", stopped.out / "final"]
    result = execute(*trainer.command("eval", "--out", stopped.out, *final))
    assert json.loads(result.stdout)["loss"] == stopped.column("loss", "eval")[-1]


def test_best_and_newest_checkpoints_are_kept(trainer, stopped, out):
    settings = PATIENT | {"checkpoint.keep": 1, "log.line": "{step}", "log.every": 99}
    run = trainer.train(out, settings)
    last = run.column("step")[-1]
    kept = {run.checkpoint(best_of(stopped)["step"]), run.checkpoint(last)}
    assert set((out / "checkpoints").iterdir()) == kept
    assert run.stdout.split() == ["0", str(last)]


def test_resume_restores_patience_and_the_best_model(trainer, stopped, out):
    step = best_of(stopped)["step"] + 4
    run = trainer.train(out, PATIENT, ["--resume", stopped.checkpoint(step)])
    assert events_of(run) == [e for e in events_of(stopped) if e["step"] > step]
    for name in (WEIGHTS, "evaluation.json"):
        expected = stopped.out / "best" / name
        assert (out / "best" / name).read_bytes() == expected.read_bytes()


def test_more_patience_continues(trainer, stopped, out):
    shutil.copytree(stopped.out, out)
    for key, value in [("eval.every", 1), ("eval.patience", 4)]:
        assert key in trainer.train(out, PATIENT | {key: value}, status=2).stderr
    flags = ["--allow-change", "eval.patience"]
    run = trainer.train(out, PATIENT | {"eval.patience": 4}, flags)
    assert run.column("step")[-1] == stopped.column("step")[-1] + 2


def test_small_gains_are_best_but_use_up_patience(trainer, stopped, out):
    run = trainer.train(out, OVERFIT | {"eval.patience": 1, "eval.min_delta": 100})
    assert run.column("step", "eval") == [0, 2]
    assert json.loads((out / "best" / "evaluation.json").read_text())["step"] == 2


def test_mode(trainer, out):
    run = trainer.train(out, OVERFIT | {"eval.patience": 1, "eval.mode": "max"})
    assert run.column("step", "eval") == [0, 2]
    assert "training did not help" in run.stderr


def test_nan_is_never_best(trainer, inputs, tmp_path, out):
    rows = (inputs / "eval.jsonl").read_text().splitlines()
    path = tmp_path / "eval.jsonl"
    path.write_text(json.dumps(json.loads(rows[0]) | {"weight": 3e38}))
    run = trainer.train(out, {"data.eval": path, "train.steps": 1})
    assert run.column("loss", "eval") == [None, None]
    assert not (out / "best").exists()
    assert "no best model" in run.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "eval.mode=maximum"], "one of 'auto', 'min', 'max'"),
        (["--set", "eval.monitor=los"], "did you mean 'loss'"),
        (["--set", "eval.metrics=dice"], "has only 'loss'"),
        (["--partial"], "--init-from"),
        (["--init-from", ""], "empty"),
        (["--init-from", "nowhere"], "no such file"),
        (["eval", "--smoke"], "trains nothing"),
    ],
)
def test_refusals(trainer, out, flags, message):
    assert message in trainer.train(out, flags=flags, status=2).stderr


def test_init_from_takes_the_weights_alone(trainer, reference, out, tmp_path):
    flags = ["--init-from", reference.checkpoint(5)]
    run = trainer.train(out, {"train.steps": 2}, flags)
    assert run.column("loss", "eval")[0] == reference.column("loss", "eval")[1]
    assert run.column("step") == [1, 2]
    assert "is complete" in trainer.train(out, {"train.steps": 2}, flags).stderr
    other = ["--init-from", reference.checkpoint(6)]
    assert "already holds" in trainer.train(out, flags=other, status=2).stderr

    settings = {"train.steps": 2, "model.from": out / "best"}
    flags = ["--init-from", out / "best", "--keep-optimizer"]
    run = trainer.train(tmp_path / "other", settings, flags, status=2)
    assert "needs a checkpoint" in run.stderr


def test_keep_optimizer_goes_on_as_if_unbroken(compiler, recipe, tmp_path):
    plain = {"model.dropout": 0, "schedule.kind": "constant", "schedule.warmup": 0}
    trainer = compiler.compile(recipe, plain | {"data.shuffle": False})
    settings = {"train.epochs": 2, "checkpoint.every": 5}
    whole = trainer.train(tmp_path / "whole", settings)
    flags = ["--init-from", whole.checkpoint(5)]
    once = {"train.epochs": 1}
    kept = trainer.train(tmp_path / "kept", once, [*flags, "--keep-optimizer"])
    fresh = trainer.train(tmp_path / "fresh", once, flags)
    assert kept.column("loss") == whole.column("loss")[5:] != fresh.column("loss")


def test_partial(trainer, reference, inputs, out, tmp_path):
    tensors = load_file(reference.out / "final" / WEIGHTS)
    changed = dict(tensors)
    changed["extra"] = changed.pop("model.norm.weight")
    misshapen = "model.layers.0.input_layernorm.weight"
    changed[misshapen] = changed[misshapen][:3].clone()
    save_file(changed, tmp_path / WEIGHTS)

    flags, still = ["--init-from", tmp_path / WEIGHTS], {"optimizer.lr": 0}
    assert "add --partial" in trainer.train(out, still, flags, status=2).stderr
    run = trainer.train(out, still | {"train.steps": 1}, [*flags, "--partial"])
    for problem in ("missing: model.norm", "unexpected: extra", "wrong shape: model"):
        assert problem in run.stderr
    base = load_file(inputs / "model" / WEIGHTS)
    expected = tensors | {name: base[name] for name in ("model.norm.weight", misshapen)}
    loaded = load_file(out / "final" / WEIGHTS)
    assert all(loaded[name].equal(tensor) for name, tensor in expected.items())


def test_smoke_test_is_in_no_runs_way(trainer, reference, out):
    run = trainer.train(out, flags=["--smoke"])
    assert "smoke test passed" in run.stderr
    assert run.column("step") == [1, 2]
    assert run.checkpoint(2).is_dir()

    run = trainer.train(out)
    assert events_of(run) == events_of(reference)
    trainer.train(out, flags=["--smoke"])
    assert (out / "smoke" / "final" / WEIGHTS).exists()
    assert events_of(run) == events_of(reference)


def test_summary_and_costs(trainer, reference, out):
    count = sum(
        t.numel() for t in load_file(reference.out / "final" / WEIGHTS).values()
    )
    assert f"{count:,} parameters ({count:,} trainable)" in reference.stderr
    assert ", f32, " in reference.stderr
    for event in reference.events("step"):
        assert 0 < event["data_seconds"] < event["seconds"]
        assert 2**20 < event["memory_bytes"] < 2**28
    run = trainer.train(out, {"log.summary": False, "train.steps": 1})
    assert "parameters" not in run.stderr
