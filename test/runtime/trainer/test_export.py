"""The next tool loads the model that was trained, or else refuses it."""

import json
import shutil

import pytest
from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from harness import write_jsonl
from harness.chat import talk, write_chat_tokenizer
from harness.models import EOS_ID, TINY_LLAMA, write_model
from harness.trainer import ftc

ONE_STEP = {"train.steps": 1}


def with_model(recipe, definitions, kind):
    recipe = recipe.replace("model causal_lm", f"model {kind}")
    return definitions + recipe.replace(", dropout = 0.1", "")


def test_a_wrapper_that_changes_nothing_is_a_stock_model(compiler, recipe, out):
    own = with_model(recipe, "def model same(batch) { return llama(batch) }", "same")
    compiler.compile(own).train(out, ONE_STEP)
    assert AutoConfig.from_pretrained(out / "final").model_type == "llama"


def test_other_mathematics_claim_no_stock_model(compiler, recipe, inputs, out):
    definitions = """
    def sharpen(x) { return 3 * x }
    def model sharp(batch) { return sharpen(causal_lm(batch)) }
    """
    run = compiler.compile(with_model(recipe, definitions, "sharp")).train(
        out, ONE_STEP
    )
    with pytest.raises(ValueError, match="does not recognize this architecture"):
        AutoConfig.from_pretrained(out / "final")

    later = recipe.replace(str(inputs / "model"), str(out / "final"))
    (out / "stock.ftc").write_text(later)
    assert "import its" in ftc("check", out / "stock.ftc", status=2).stderr
    imports = f'import "{out}/final/definitions.ftc"'
    loaded = compiler.compile(with_model(later, imports, "sharp"))
    again = loaded.train(out / "again", ONE_STEP)
    assert again.column("loss", "eval")[0] == run.column("loss", "eval")[-1]


def test_the_configs_stop_at_the_tokenizers_end(trainer, tmp_path, out):
    model = write_model(tmp_path / "model", TINY_LLAMA | {"eos_token_id": 7})
    trainer.train(out, ONE_STEP | {"model.from": model})
    assert AutoConfig.from_pretrained(out / "final").eos_token_id == EOS_ID
    assert GenerationConfig.from_pretrained(out / "final").eos_token_id == [EOS_ID, 7]


def test_an_adapters_tokenizer_ends_where_its_turns_do(compiler, tmp_path, out):
    ids = {"vocab_size": 277, "bos_token_id": 258, "eos_token_id": 259}
    model = write_chat_tokenizer(write_model(tmp_path / "model", TINY_LLAMA | ids))
    rows = write_jsonl(tmp_path / "rows.jsonl", [{"messages": talk("Q", "B")}])
    recipe = f"""
    model causal_lm {{ from = "{model}" }}
    adapter lora {{ rank = 2 }}
    data chat {{ train = "{rows}", max_length = 64 }}
    loss cross_entropy {{}}
    optimizer adamw {{}}
    """
    compiler.compile(recipe).train(out, ONE_STEP)
    assert AutoTokenizer.from_pretrained(out / "final").eos_token == "<|im_end|>"
    assert not (out / "final" / "config.json").exists()


@pytest.fixture(scope="module")
def adapted(compiler, recipe, tmp_path_factory):
    trainer = compiler.compile(recipe, {"adapter.kind": "lora"})
    return trainer.train(tmp_path_factory.mktemp("adapted"), {"train.steps": 3})


def edit_adapter(adapted, folder, **fields):
    shutil.copytree(adapted.out / "final", folder)
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    return folder


def test_an_adapter_is_refused_on_other_weights(trainer, adapted, tmp_path, out):
    other = str(write_model(tmp_path / "other", seed=1))
    adapter = edit_adapter(adapted, tmp_path / "moved", base_model_name_or_path=other)
    said = trainer.train(out, {"model.from": adapter}, status=2).stderr
    assert "was trained on other weight files" in said


@pytest.mark.parametrize(
    ("beside", "fields"),
    [
        (["config.json"], {"init_lora_weights": "eva"}),
        (["config.json", "model.safetensors"], {"base_model_name_or_path": "/gone"}),
    ],
)
def test_an_adapter_is_found_beside_a_config(
    trainer, adapted, inputs, tmp_path, out, beside, fields
):
    adapter = edit_adapter(adapted, tmp_path / "adapter", **fields)
    for name in beside:
        shutil.copy(inputs / "model" / name, adapter)
    run = trainer.train(out, ONE_STEP | {"model.from": adapter})
    expected = adapted.column("loss", "eval")[-1]
    assert run.column("loss", "eval")[0] == pytest.approx(expected, rel=1e-5)


def test_an_adapter_records_its_bases_commit(compiler, recipe, inputs, tmp_path, out):
    repository, commit = tmp_path / "models--owner--base", "c" * 40
    shutil.copytree(inputs / "model", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    trainer = compiler.compile(recipe, {"adapter.kind": "lora"})
    env = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    trainer.train(out, ONE_STEP | {"model.from": "owner/base"}, env=env)
    config = json.loads((out / "final" / "adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == "owner/base"
    assert config["revision"] == commit
