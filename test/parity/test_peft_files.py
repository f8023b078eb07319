"""Whatever PEFT and transformers saved is loaded as they load it."""

import json
import shutil

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file, save_file

from parity import oracle
from parity.cases import ADAMW, Case
from parity.families import FAMILIES
from parity.matching import assert_losses_match
from parity.test_lora import LORA, evaluate, export, load_with_peft, write_peft_adapter

TABLES = ["embed_tokens", "lm_head"]
TIED, UNTIED = "qwen2", "llama2"
ADAPTED = ADAMW.settings | LORA
SHORT = {"train.steps": 2}

ADAPTERS = {
    "whole": (UNTIED, {"modules_to_save": ["lm_head", "norm"]}),
    "whole-kept-tied": (TIED, {"modules_to_save": TABLES, "ensure_weight_tying": True}),
    "whole-trained-apart": (TIED, {"modules_to_save": TABLES}),
    "whole-head-alone": (TIED, {"modules_to_save": ["lm_head"]}),
    "tokens": (TIED, {"trainable_token_indices": [70, 64], "saves_embeddings": True}),
    "tokens-by-table": (
        UNTIED,
        {"trainable_token_indices": {"embed_tokens": [65], "lm_head": [256, 64]}},
    ),
}


def assert_goes_on_from(case, compiled, expected, folder, load=load_with_peft):
    """The run starts at that loss, and its exports have the loss that it ends at."""
    run = case.run(compiled, SHORT)
    first, last = (run.column("loss", "eval")[i] for i in (0, -1))
    assert_losses_match(first, expected)
    whole = run.out / "final"
    if "adapter.kind" in compiled:
        assert_losses_match(last, evaluate(case, load(case, whole)))
        whole = folder / "merged"
        export(case, compiled, run, whole, "--merge")
    model = oracle.load_model(whole)
    assert_losses_match(last, evaluate(case, model))
    # Tools that go by the config would otherwise drop the head.
    is_tied = model.lm_head.weight is model.get_input_embeddings().weight
    assert model.config.tie_word_embeddings == is_tied


@pytest.mark.parametrize("compiled", [ADAPTED, ADAMW.settings], ids=["kept", "merged"])
@pytest.mark.parametrize("kind", ADAPTERS)
def test_an_adapter_as_the_model(family, tmp_path, kind, compiled):
    name, options = ADAPTERS[kind]
    case = family(name)
    adapter = write_peft_adapter(case, tmp_path / "adapter", **options)
    expected = evaluate(case, load_with_peft(case, adapter))
    assert_goes_on_from(case, compiled | {"model.from": adapter}, expected, tmp_path)


@pytest.mark.parametrize(
    ("kind", "whole"), [("whole", ["lm_head", "norm"]), ("tokens", [])]
)
def test_an_adapter_as_the_first_weights(family, tmp_path, kind, whole):
    name, options = ADAPTERS[kind]
    case = family(name)
    adapter = write_peft_adapter(case, tmp_path / "adapter", **options)
    compiled = ADAPTED | {"adapter.train_whole": whole}
    run = case.run(compiled, SHORT, flags=["--init-from", adapter])
    expected = evaluate(case, load_with_peft(case, adapter))
    assert_losses_match(run.column("loss", "eval")[0], expected)


@pytest.mark.parametrize("targets", [["lm_head"], TABLES], ids=["head", "both"])
def test_low_rank_terms_on_a_tied_table_are_merged_apart(family, tmp_path, targets):
    case = family(TIED)
    adapter = write_peft_adapter(case, tmp_path / "adapter", target_modules=targets)
    expected = evaluate(case, load_with_peft(case, adapter))
    compiled = ADAMW.settings | {"model.from": adapter}
    assert_goes_on_from(case, compiled, expected, tmp_path)


@pytest.mark.parametrize("name", [TIED, UNTIED])
def test_an_adapter_brings_the_tables_that_it_grew(family, tmp_path, name):
    def grow():
        model = oracle.load_model(case.model)
        model.resize_token_embeddings(270, mean_resizing=False)
        return model

    def load(case, folder):
        return PeftModel.from_pretrained(grow(), folder)

    case = family(name)
    model = grow()
    with torch.no_grad():
        model.get_input_embeddings().weight *= 1.5
    adapter = write_peft_adapter(case, tmp_path / "adapter", model)
    compiled = ADAPTED | {"model.from": adapter}
    expected = evaluate(case, load(case, adapter))
    assert_goes_on_from(case, compiled, expected, tmp_path, load)


def test_weights_that_would_be_lost_are_refused(family, tmp_path):
    case = family(TIED)
    trainer = case.compiler.compile(case.recipe, case.fixed | ADAPTED)

    def refuse(settings=None, flags=()):
        return trainer.train(tmp_path / "run", settings, flags, status=2).stderr

    adapter = write_peft_adapter(case, tmp_path / "norm", modules_to_save=["norm"])
    assert "another model.norm.weight" in refuse(flags=["--init-from", adapter])
    adapter = write_peft_adapter(case, tmp_path / "head", modules_to_save=["lm_head"])
    assert "tie_word_embeddings: compiled for true" in refuse({"model.from": adapter})

    adapter = write_peft_adapter(case, tmp_path / "rows", trainable_token_indices=[7])
    path = adapter / "adapter_config.json"
    config = json.loads(path.read_text())
    for tokens in ([9999], [7, 8], None):
        path.write_text(json.dumps(config | {"trainable_token_indices": tokens}))
        assert "needs a token of the model" in refuse({"model.from": adapter})


def test_first_weights_must_be_for_this_base(family, tmp_path):
    case = family(TIED)
    adapter = case.run(ADAPTED, SHORT).out / "final"
    other = shutil.copytree(case.model, tmp_path / "other")
    weights = load_file(other / "model.safetensors")
    save_file({n: 2 * t for n, t in weights.items()}, other / "model.safetensors")
    trainer = case.compiler.compile(case.recipe, case.fixed | ADAPTED)
    run = trainer.train(
        tmp_path / "run", {"model.from": other}, ["--init-from", adapter], status=2
    )
    assert "trained on other weight files" in run.stderr


def test_a_base_is_named_so_that_it_is_found_from_anywhere(family, tmp_path):
    case = family(TIED)
    trainer = case.compiler.compile(case.recipe, case.fixed | ADAPTED)
    path = write_peft_adapter(case, tmp_path / "adapter") / "adapter_config.json"
    relative = {"base_model_name_or_path": "./model"}
    path.write_text(json.dumps(json.loads(path.read_text()) | relative))
    settings = SHORT | {"model.from": path.parent}
    run = trainer.train(tmp_path / "run", settings, cwd=case.model.parent)
    config = json.loads((run.out / "final" / "adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == str(case.model)


@pytest.mark.parametrize("compiled", [ADAPTED, ADAMW.settings], ids=["lora", "whole"])
def test_a_tied_config_whose_matrices_differ(tmp_path, compiler, compiled):
    case = Case(tmp_path, compiler).with_model(FAMILIES[TIED])
    weights = load_file(case.model / "model.safetensors")
    weights["lm_head.weight"] = weights["model.embed_tokens.weight"].flip(0)
    save_file(weights, case.model / "model.safetensors", {"format": "pt"})
    assert_goes_on_from(case, compiled, case.evaluate_oracle(case.model), tmp_path)
