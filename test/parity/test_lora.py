"""LoRA matches PEFT, and the two read each other's adapters."""

import json
import math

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
    return load_file(folder / "adapter_model.safetensors")


def load_with_peft(case, folder, **options):
    return PeftModel.from_pretrained(oracle.load_model(case.model), folder, **options)


def evaluate(case, model):
    return oracle.evaluate(model, oracle.read_examples(case.model, case.eval_file))


def write_peft_adapter(case, folder, **options):
    torch.manual_seed(1)
    config = LoraConfig(
        r=5,
        lora_alpha=12,
        target_modules="all-linear",
        init_lora_weights=False,
        **options,
    )
    get_peft_model(oracle.load_model(case.model), config).save_pretrained(folder)
    return folder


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
    case = family(name)
    compiled = optimizer.settings | LORA | settings
    first = case.run(compiled, {"optimizer.lr": 0, "train.steps": 1}).out / "final"
    run = case.run(compiled)
    model = load_with_peft(case, first, is_trainable=True)
    expected = case.train_oracle(optimizer.make, model)
    assert_losses_match(run.column("loss"), expected.losses)

    model.save_pretrained(tmp_path, save_embedding_layers=False)
    start, ours, theirs = map(read_adapter, (first, run.out / "final", tmp_path))
    assert_updates_match(
        *({n: end[n] - start[n] for n in end} for end in (ours, theirs))
    )
    loss = run.column("loss", "eval")[-1]
    assert_losses_match(loss, evaluate(case, load_with_peft(case, run.out / "final")))
    assert loss < evaluate(case, oracle.load_model(case.model))

    trainer = case.compiler.compile(case.recipe, case.fixed | compiled)
    merged = tmp_path / "merged"
    flags = ["--resume", run.checkpoint(10), "--merge", "--to", merged]
    execute(*trainer.command("export", "--out", run.out, *flags))
    assert_losses_match(loss, case.evaluate_oracle(merged))


def test_checkpoints_hold_only_the_adapter(family):
    run = family("qwen2").run(ADAMW.settings | LORA)
    for file in ("model.safetensors", "optimizer.safetensors"):
        names = load_file(run.checkpoint(3) / file)
        assert names
        assert all(".lora_" in name for name in names)


def test_resumes_exactly(family):
    case = family("qwen2")
    whole = case.run(ADAMW.settings | LORA)
    resumed = case.run(ADAMW.settings | LORA, flags=["--resume", whole.checkpoint(4)])
    ours, theirs = (read_adapter(run.out / "final") for run in (resumed, whole))
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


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
