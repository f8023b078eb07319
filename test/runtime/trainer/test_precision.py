"""Loss scaling, and what 16-bit runs save."""

import json
from itertools import pairwise

import pytest
import torch
from safetensors.torch import load_file

from harness import read_jsonl, write_jsonl
from harness.trainer import execute, without_costs

EVERY_STEP = {"checkpoint.every": 1, "checkpoint.keep": "all"}
# Starts too high, and then keeps trying the scale that it came down from.
RESTLESS = {"train.loss_scale_initial": 2**21, "train.loss_scale_window": 2}
TOO_HIGH = 2**40


@pytest.fixture(scope="module")
def f16(compiler, recipe):
    return compiler.compile(recipe, {"train.precision": "f16"})


@pytest.fixture(scope="module")
def bf16(compiler, recipe):
    return compiler.compile(recipe, {"train.precision": "bf16"})


@pytest.fixture(scope="module")
def restless(f16, tmp_path_factory):
    return f16.train(tmp_path_factory.mktemp("restless"), EVERY_STEP | RESTLESS)


def skips(run):
    return [event.get("skipped", False) for event in run.events("step")]


def saved_state(run, step):
    names = ("model.safetensors", "optimizer.safetensors")
    return [(run.checkpoint(step) / name).read_bytes() for name in names]


def stored_types(path):
    return {tensor.dtype for tensor in load_file(path).values()}


def test_scale_moves_as_pytorchs_does(restless):
    scaler = torch.amp.GradScaler("cpu", init_scale=2**21, growth_interval=2)
    weight = torch.zeros(1, requires_grad=True)
    optimizer = torch.optim.SGD([weight])
    expected = []
    for skipped in skips(restless):
        expected.append((scaler.get_scale(), scaler.state_dict()["_growth_tracker"]))
        optimizer.zero_grad()
        scaler.scale(weight * (float("inf") if skipped else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
    scales = restless.column("loss_scale")
    streaks = restless.column("loss_scale_streak")
    assert list(zip(scales, streaks, strict=True)) == expected
    assert {b / a for a, b in pairwise(scales)} == {0.5, 1, 2}


def test_overflow_changes_nothing_but_the_scale(restless):
    events = restless.events("step")
    overflows = [event for event in events[1:-1] if event.get("skipped")]
    assert overflows
    for event in overflows:
        step = event["step"]
        assert event["loss"] > 0
        assert event["grad_norm"] is None
        assert saved_state(restless, step) == saved_state(restless, step - 1)
        assert events[step]["lr"] == event["lr"]
    assert f"skipped {sum(skips(restless))} steps to lower" in restless.stderr
    assert "warning" not in restless.stderr
    losses = restless.column("loss", "eval")
    assert losses[-1] < 0.8 * losses[0]


def test_first_update_after_overflows_is_that_of_a_fixed_scale(
    compiler, recipe, inputs, tmp_path
):
    f16 = compiler.compile(recipe, {"train.precision": "f16", "model.dropout": 0})
    row = read_jsonl(inputs / "train.jsonl")[0]
    data = write_jsonl(tmp_path / "same.jsonl", [row] * 5)
    settings = EVERY_STEP | {
        "data.train": data,
        "train.epochs": 30,
        "schedule.warmup": 0,
    }
    run = f16.train(tmp_path / "a", settings | {"train.loss_scale_initial": 2**32})
    first = skips(run).index(False)
    assert first > 11, "overflows don't count as faults in a row"
    settings["train.loss_scale"] = run.column("loss_scale")[first]
    fixed = f16.train(tmp_path / "b", settings | {"train.epochs": 1})
    assert saved_state(run, first + 1) == saved_state(fixed, 1)


def test_resume_from_any_step_is_bit_identical(f16, restless, tmp_path):
    def outcome(run, after):
        events = [without_costs(e) for e in run.events("step") if e["step"] > after]
        return events, saved_state(run, 15)

    for step in range(1, 15, 2):
        flags = ["--resume", restless.checkpoint(step)]
        run = f16.train(tmp_path / str(step), RESTLESS, flags)
        assert outcome(run, step) == outcome(restless, step)


def test_fixed_scale_stays_and_cancels(f16, tmp_path):
    settings = {"train.loss_scale_window": 1, "log.line": "{loss_scale:.0f}"}
    low, high = (
        f16.train(tmp_path / str(scale), settings | {"train.loss_scale": scale})
        for scale in (64, 1024)
    )
    assert set(high.column("loss_scale")) == {1024}
    assert set(high.stdout.split()) == {"1024"}
    assert "train.loss_scale_window has no effect" in high.stderr
    assert high.column("grad_norm")[0] == pytest.approx(
        low.column("grad_norm")[0], 1e-3
    )


LOWEST = {"train.loss_scale_initial": 4 * TOO_HIGH, "train.loss_scale_min": TOO_HIGH}


@pytest.mark.parametrize(
    ("settings", "steps", "message"),
    [
        (LOWEST, 2, "lower train.loss_scale_min"),
        (LOWEST | {"train.on_nonfinite": "skip"}, 12, "learning nothing"),
        ({"train.loss_scale": TOO_HIGH}, 0, "at the fixed loss scale"),
        ({"train.loss_scale_initial": TOO_HIGH}, 14, "no step was applied"),
    ],
)
def test_endless_overflow_is_an_error(f16, out, settings, steps, message):
    run = f16.train(out, settings, status=1)
    assert message in run.stderr.splitlines()[-1]
    assert "in the gradient, though the loss is finite" in run.stderr
    assert "inf in f16" in run.stderr
    assert ("replaying step 1," in run.stderr) == (steps == 0)
    assert skips(run) == [True] * steps
    assert not (out / "final").exists()


def test_scale_is_not_blamed_for_the_loss(f16, inputs, tmp_path):
    row = read_jsonl(inputs / "train.jsonl")[0]
    rows = [row | {"weight": weight} for weight in (1, 3e38, 1)]
    settings = {
        "data.train": write_jsonl(tmp_path / "rows.jsonl", rows),
        "data.shuffle": False,
        "train.batch": 1,
        "train.epochs": 1,
        "train.loss_scale_initial": 256,
    }
    stopped = f16.train(tmp_path / "stop", settings, status=1)
    assert "step 2 is not finite" in stopped.stderr
    run = f16.train(tmp_path / "skip", settings | {"train.on_nonfinite": "skip"})
    assert skips(run) == [False, True, False]
    assert run.column("loss_scale") == [256] * 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train.loss_scale": 1000}, "power of two"),
        ({"train.loss_scale_min": 0}, "power of two"),
        ({"train.loss_scale_initial": 0.5}, "below train.loss_scale_min"),
    ],
)
def test_bad_scale(f16, out, settings, message):
    assert message in f16.train(out, settings, status=2).stderr


def test_scale_without_f16_gets_a_note(bf16, out):
    run = bf16.train(out, {"train.steps": 1, "train.loss_scale_initial": TOO_HIGH})
    assert "train.loss_scale_initial has no effect" in run.stderr
    assert "loss_scale" not in run.events("step")[0]


def test_checkpoints_and_exports_are_f32(restless, bf16, out):
    for run in (restless, bf16.train(out)):
        last = run.checkpoint(15)
        assert stored_types(last / "model.safetensors") == {torch.float32}
        assert stored_types(last / "optimizer.safetensors") == {torch.float32}
        masters = load_file(last / "model.safetensors")
        exported = load_file(run.out / "final" / "model.safetensors")
        assert exported.keys() == masters.keys()
        for key, master in masters.items():
            assert exported[key].dtype == torch.float32
            assert torch.equal(exported[key], master)
        config = json.loads((run.out / "final" / "config.json").read_text())
        assert config["torch_dtype"] == "float32"


def test_eval_derives_the_16_bit_weights(f16, restless):
    command = f16.command("eval", "--out", restless.out)
    assert json.loads(execute(*command).stdout) == restless.events("eval")[-1]


def test_changing_precision_on_a_resume(f16, bf16, reference, tmp_path):
    expected = reference.column("loss")
    start, settings = reference, EVERY_STEP | {"train.loss_scale_initial": 256}
    allow = ["--allow-change", "train.loss_scale_initial"]
    for step, trainer, scale in [(4, f16, 256), (8, bf16, None), (12, f16, 256)]:
        out, flags = tmp_path / str(step), ["--resume", start.checkpoint(step), *allow]
        refusal = trainer.train(out, settings, flags, status=2).stderr
        assert refusal.endswith("with --allow-change train.precision\n")
        flags += ["--allow-change", "train.precision"]
        start = trainer.train(out, settings, flags)
        assert start.events("step")[0].get("loss_scale") == scale
        assert start.column("loss") == pytest.approx(expected[step:], rel=0.01)
