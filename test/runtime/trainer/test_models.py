"""Models going into a trainer and coming out of it."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from harness.trainer import execute

WEIGHTS = "model.safetensors"


@pytest.fixture
def model(inputs, tmp_path):
    """A copy of the base model to change."""
    return shutil.copytree(inputs / "model", tmp_path / "model")


def evaluate(trainer, out, *flags, settings=None):
    out.mkdir(exist_ok=True)
    command = trainer.command("eval", "--out", out, *flags, settings=settings)
    return json.loads(execute(*command).stdout)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_sharded_weights_load_exactly(trainer, model, out, dtype):
    tensors = {name: t.to(dtype) for name, t in load_file(model / WEIGHTS).items()}
    shards = {name: f"part-{i % 3}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file(
            {n: t for n, t in tensors.items() if shards[n] == shard}, model / shard
        )
    (model / f"{WEIGHTS}.index.json").write_text(json.dumps({"weight_map": shards}))
    (model / WEIGHTS).unlink()

    trainer.train(out, {"model.from": model, "optimizer.lr": 0, "train.steps": 1})
    exported = load_file(out / "final" / WEIGHTS)
    assert exported.keys() == tensors.keys()
    assert all(exported[name].equal(t.float()) for name, t in tensors.items())


def test_missing_weights_are_never_made_up(trainer, model, out):
    tensors = load_file(model / WEIGHTS)
    del tensors["model.norm.weight"]
    save_file(tensors, model / WEIGHTS)
    run = trainer.train(out, {"model.from": model}, status=2)
    assert "missing: model.norm.weight" in run.stderr

    (model / WEIGHTS).rename(model / "pytorch_model.bin")
    assert ".bin" in trainer.train(out, {"model.from": model}, status=2).stderr
    trainer.train(out, {"model.from": ""}, status=2)


def test_uncached_weights_are_not_called_absent(trainer, model, out, tmp_path):
    commit = "a" * 40
    (model / WEIGHTS).unlink()
    shutil.copytree(model, tmp_path / "models--owner--model" / "snapshots" / commit)
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    settings = {"model.from": f"owner/model@{commit}"}
    run = trainer.train(out, settings, status=2, env=offline)
    assert "model.safetensors is not in the cache" in run.stderr


@pytest.mark.parametrize("key", ["data.train", "data.eval"])
def test_data_is_missed_before_weights_are_sought(trainer, model, out, key):
    (model / WEIGHTS).unlink()
    run = trainer.train(out, {"model.from": model, key: model / "a.jsonl"}, status=2)
    assert "a.jsonl: can't be read" in run.stderr


def test_random_weights_follow_the_seed(trainer, model, out):
    (model / WEIGHTS).unlink()
    settings = {"model.from": model, "model.init": "random"}
    losses = [
        evaluate(trainer, out, settings=settings | {"train.seed": seed})["loss"]
        for seed in (1, 1, 2)
    ]
    assert losses[0] == losses[1] != losses[2]


@pytest.mark.parametrize(
    "change",
    [
        {"rms_norm_eps": 1e-3},
        {"rope_theta": 5e5},
        {"rope_parameters": {"rope_theta": 5e5}},
    ],
)
def test_other_config_needs_a_new_compile(trainer, model, out, change):
    path = model / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    message = trainer.train(out, {"model.from": model}, status=2).stderr
    assert "recompile" in message
    assert next(iter(change)) in message


def test_eval_uses_the_trained_weights(trainer, reference, out):
    events = reference.events("eval")
    assert evaluate(trainer, reference.out) == events[-1]
    assert evaluate(trainer, out, "--resume", reference.checkpoint(5)) == events[1]
    assert evaluate(trainer, out) == events[0]
    final = {"model.from": reference.out / "final"}
    assert evaluate(trainer, out, settings=final)["loss"] == events[-1]["loss"]
    assert not any(out.iterdir())


def test_eval_without_checkpoints_uses_the_final_model(trainer, reference, out):
    trainer.train(out, {"checkpoint.every": "never"})
    assert evaluate(trainer, out) == reference.events("eval")[-1]


@pytest.mark.parametrize(
    ("name", "dtype"), [("bf16", torch.bfloat16), ("f16", torch.float16)]
)
def test_export(trainer, reference, inputs, out, name, dtype):
    flags = ["export", "--resume", reference.checkpoint(7), "--to", out]
    result = execute(*trainer.command(*flags, settings={"checkpoint.dtype": name}))
    assert f"to {name} took the evaluation loss from" in result.stderr
    saved = load_file(reference.checkpoint(7) / WEIGHTS)
    loaded = AutoModelForCausalLM.from_pretrained(out)
    assert loaded.dtype == dtype
    assert "lm_head.weight" not in load_file(out / WEIGHTS)
    for key, rounded in loaded.named_parameters():
        nearest = saved[key].to(dtype)
        away = torch.where(saved[key] > nearest, torch.inf, -torch.inf).to(dtype)
        assert ((rounded == nearest) | (rounded == nearest.nextafter(away))).all()
    assert AutoTokenizer.from_pretrained(out).eos_token == "<|end|>"
    assert {p.name for p in out.iterdir()} == {
        p.name for p in (inputs / "model").iterdir()
    }
    assert "it exists" in execute(*trainer.command(*flags), status=2).stderr


def test_an_export_in_16_bits_keeps_small_updates(trainer, inputs, tmp_path):
    name = "model.embed_tokens.weight"
    weights = load_file(inputs / "model" / WEIGHTS)
    # This is a tenth of the way from 1 to the next number of bf16.
    weights[name] = torch.full_like(weights[name], 1 + 2**-7 / 10)
    save_file(weights, tmp_path / WEIGHTS)
    for out in ("first", "second"):
        flags = ["export", "--init-from", tmp_path / WEIGHTS, "--to", tmp_path / out]
        execute(*trainer.command(*flags, settings={"checkpoint.dtype": "bf16"}))
    rounded = load_file(tmp_path / "first" / WEIGHTS)[name]
    assert (rounded > 1).float().mean() == pytest.approx(0.1, abs=0.015)
    assert rounded.equal(load_file(tmp_path / "second" / WEIGHTS)[name])


def test_model_with_no_config_is_valid_as_a_source(compiler, recipe, out, tmp_path):
    _, rest = recipe.strip().split("\n", 1)
    first = "model decoder { width = 16, layers = 1, heads = 2, tokenizer = bytes }"
    trainer = compiler.compile(f"{first}\n{rest}")
    run = trainer.train(out, {"train.steps": 3})
    again = evaluate(trainer, tmp_path / "none", settings={"model.from": out / "final"})
    assert again["loss"] == run.column("loss", "eval")[-1]
