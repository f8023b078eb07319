"""LoRA matches PEFT, and the two read each other's adapters."""

import json
import math
import re

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file

from harness.trainer import execute, ftc, set_flags
from parity import oracle
from parity.cases import ADAMW, SGD, Case
from parity.families import FAMILIES
from parity.matching import assert_losses_match, assert_updates_match
from parity.preference import make_pair_case

LORA = {"adapter.kind": "lora", "adapter.rank": 5, "adapter.alpha": 12}


def read_adapter(folder):
    """The tensors that PEFT reads."""
    tensors = load_file(folder / "adapter_model.safetensors")
    return {n: t for n, t in tensors.items() if n.startswith("base_model.")}


def load_with_peft(case, folder, **options):
    return PeftModel.from_pretrained(oracle.load_model(case.model), folder, **options)


def evaluate(case, model):
    return oracle.evaluate(model, oracle.read_examples(case.model, case.eval_file))


def write_peft_adapter(case, folder, model=None, saves_embeddings="auto", **options):
    """Every weight that it trains has moved."""
    torch.manual_seed(1)
    options = {"r": 5, "lora_alpha": 12, "target_modules": "all-linear"} | options
    model = get_peft_model(
        model or oracle.load_model(case.model), LoraConfig(**options)
    )
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder, save_embedding_layers=saves_embeddings)
    return folder


def export(case, compiled, run, folder, *flags, settings=None):
    """Exports the last step, and returns what the trainer said."""
    trainer = case.compiler.compile(case.recipe, case.fixed | compiled)
    last = run.checkpoint(run.column("step")[-1])
    flags = ["--out", run.out, "--resume", last, "--to", folder, *flags]
    return execute(*trainer.command("export", *flags, settings=settings)).stderr


def assert_trains_as_peft(case, optimizer, settings, folder):
    """Compares losses, updates and both exports, and returns the run."""
    compiled = optimizer.settings | LORA | settings
    first = case.run(compiled, {"optimizer.lr": 0, "train.steps": 1}).out / "final"
    run = case.run(compiled)
    model = load_with_peft(case, first, is_trainable=True)
    expected = case.train_oracle(optimizer.make, model)
    assert_losses_match(run.column("loss"), expected.losses)

    model.save_pretrained(folder, save_embedding_layers=False)
    start, ours, theirs = map(read_adapter, (first, run.out / "final", folder))
    assert_updates_match(
        *({n: end[n] - start[n] for n in end} for end in (ours, theirs))
    )
    loss = run.column("loss", "eval")[-1]
    assert_losses_match(loss, evaluate(case, load_with_peft(case, run.out / "final")))
    untouched = evaluate(case, oracle.load_model(case.model))
    assert_losses_match(run.column("loss", "eval")[0], untouched)
    assert loss < untouched

    export(case, compiled, run, folder / "merged", "--merge")
    assert_losses_match(loss, case.evaluate_oracle(folder / "merged"))
    return run


def assert_resumes_exactly(case, compiled, whole):
    resumed = case.run(compiled, flags=["--resume", whole.checkpoint(4)])
    ours, theirs = (read_adapter(run.out / "final") for run in (resumed, whole))
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


@pytest.mark.filterwarnings("error:.*missing adapter keys")
@pytest.mark.parametrize(
    ("name", "optimizer", "settings"),
    [
        ("qwen2", ADAMW, {}),
        ("gpt2", SGD, {"train.recompute": "all"}),
        ("llama2", SGD, {"adapter.targets": ["q_proj", "layers.1.mlp.*", "lm_head"]}),
    ],
    ids=["qwen2", "gpt2", "targets"],
)
def test_matches_peft(family, tmp_path, name, optimizer, settings):
    assert_trains_as_peft(family(name), optimizer, settings, tmp_path)


@pytest.mark.filterwarnings("error:.*missing adapter keys")
@pytest.mark.parametrize(
    ("name", "optimizer", "whole"),
    [
        ("llama2", ADAMW, ["embed_tokens", "lm_head", "norm", "layers.1.mlp"]),
        ("qwen2", SGD, ["embed_tokens", "*_layernorm"]),
        ("gpt2", SGD, ["lm_head", "h.0.attn.c_proj"]),
    ],
    ids=["untied", "tied", "tied-by-its-head"],
)
def test_layers_are_trained_whole(family, tmp_path, name, optimizer, whole):
    case, settings = family(name), {"adapter.train_whole": whole}
    run = assert_trains_as_peft(case, optimizer, settings, tmp_path)
    before = oracle.load_model(case.model)
    after = load_with_peft(case, run.out / "final").merge_and_unload()
    for table in ("get_input_embeddings", "get_output_embeddings"):
        assert not getattr(after, table)().weight.equal(getattr(before, table)().weight)
    assert_resumes_exactly(case, optimizer.settings | LORA | settings, run)


def test_a_merge_into_16_bits_says_what_it_cost(tmp_path, compiler):
    case = Case(tmp_path, compiler).with_model(FAMILIES["smollm2"])
    oracle.load_model(case.model, torch.bfloat16).save_pretrained(case.model)
    # These updates are far below half of a step of bf16.
    compiled = SGD.settings | LORA | {"optimizer.lr": 1e-4}
    run = case.run(compiled)
    export(case, compiled, run, tmp_path / "exact", "--merge")
    exact = load_file(tmp_path / "exact" / "model.safetensors")
    assert {tensor.dtype for tensor in exact.values()} == {torch.float32}

    narrow = tmp_path / "narrow"
    said = export(
        case, compiled, run, narrow, "--merge", settings={"checkpoint.dtype": "bf16"}
    )
    before, after = map(float, re.search(r"loss from (\S+) to (\S+)", said).groups())
    assert before == pytest.approx(run.column("loss", "eval")[-1], abs=1e-4)
    assert after == pytest.approx(case.evaluate_oracle(narrow), abs=1e-4)
    base, rounded = (load_file(f / "model.safetensors") for f in (case.model, narrow))
    wanted, kept = (
        torch.cat([(end[n].float() - base[n].float()).flatten() for n in base])
        for end in (exact, rounded)
    )
    assert (kept @ wanted / (wanted @ wanted)).item() == pytest.approx(1, abs=0.15)


def test_checkpoints_hold_only_the_adapter(family):
    run = family("qwen2").run(ADAMW.settings | LORA)
    for file in ("model.safetensors", "optimizer.safetensors"):
        names = load_file(run.checkpoint(3) / file)
        assert names
        assert all(".lora_" in name for name in names)


def test_resumes_exactly(family):
    case = family("qwen2")
    assert_resumes_exactly(case, ADAMW.settings | LORA, case.run(ADAMW.settings | LORA))


@pytest.mark.parametrize("name", ["qwen2", "gpt2"])
@pytest.mark.parametrize("settings", [LORA, {}], ids=["continued", "merged"])
def test_starts_from_a_peft_adapter(family, tmp_path, name, settings):
    case = family(name)
    adapter = write_peft_adapter(case, tmp_path / "adapter")
    given = {"model.from": adapter, "train.steps": 1}
    run = case.run(ADAMW.settings | settings, given)
    expected = evaluate(case, load_with_peft(case, adapter))
    assert_losses_match(run.column("loss", "eval")[0], expected)


def test_the_reference_includes_the_starting_adapter(tmp_path, compiler):
    case = make_pair_case(tmp_path, compiler, FAMILIES["qwen2"])
    first = case.run(ADAMW.settings | LORA)
    second = case.run(ADAMW.settings | LORA, {"model.from": first.out / "final"})
    for run in (first, second):
        assert run.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)
        assert run.column("margin")[-1] > 0.1
    base = {"model.from": first.out / "final", "loss.reference": case.model}
    assert case.run(ADAMW.settings | LORA, base).column("margin")[0] > 0.1


def test_a_16_bit_base_stays_in_16_bits(tmp_path, compiler):
    case = Case(tmp_path, compiler).with_model(FAMILIES["smollm2"])
    oracle.load_model(case.model, torch.bfloat16).save_pretrained(case.model)
    narrow = case.run(SGD.settings | LORA)
    wide = case.run(SGD.settings | LORA | {"adapter.base_dtype": "f32"})
    assert "base in bfloat16" in narrow.stderr
    assert "base in float32" in wide.stderr
    assert_losses_match(narrow.column("loss"), wide.column("loss"))


def test_refusals(family, tmp_path):
    case = family("qwen2")

    def check(settings):
        flags = set_flags(case.fixed | settings)
        return ftc("check", case.recipe, *flags, status=2).stderr

    assert "'q_prj' matches no linear layer" in check(
        LORA | {"adapter.targets": ["q_prj"]}
    )
    assert 'train_whole = ["embed_tokens"]' in check(
        LORA | {"adapter.targets": ["embed_tokens"]}
    )
    assert "did you mean 'mlp.*'" in check(LORA | {"adapter.targets": ["mlp"]})
    assert "did you mean 'lm_head'" in check(LORA | {"adapter.train_whole": ["lmhead"]})
    adapter = write_peft_adapter(case, tmp_path / "adapter")
    trainer = case.compiler.compile(case.recipe, case.fixed | ADAMW.settings | LORA)
    config = json.loads((adapter / "adapter_config.json").read_text())
    for change, message in [
        ({"use_dora": True}, "use_dora"),
        ({"lora_alpha": 3}, "alpha = 3"),
    ]:
        (adapter / "adapter_config.json").write_text(json.dumps(config | change))
        run = trainer.train(tmp_path / "run", {"model.from": adapter}, status=2)
        assert message in run.stderr
