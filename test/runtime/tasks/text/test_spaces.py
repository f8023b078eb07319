"""A tokenizer that puts a space before a text adds none inside an example."""

import json

import pytest

from harness.chat import DataViewer, talk


def write_llama_tokenizer(folder, legacy):
    from tokenizers import Tokenizer, decoders, models, normalizers

    tokens = ["<unk>", *"\u2581\nQB", "\u2581Q", "\u2581B"]
    merges = [("\u2581", "Q"), ("\u2581", "B")]
    tokenizer = Tokenizer(models.BPE({t: i for i, t in enumerate(tokens)}, merges))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("\u2581"), normalizers.Replace(" ", "\u2581")]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "tokenizer_class": "LlamaTokenizer",
        "legacy": legacy,
        "eos_token": "</s>",
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "config.json").write_text('{"model_type": "llama"}')
    return tokenizer


def test_response_gains_no_space(compiler, tmp_path):
    tokenizer = write_llama_tokenizer(tmp_path / "llama", legacy=True)
    plain = DataViewer(compiler, "prompt_response", tmp_path)

    def spell(**keys):
        rows = [{"prompt": "Q", "response": "B B"}]
        [example] = plain.examples(rows, tokenizer=tmp_path / "llama", **keys)
        return "".join(map(tokenizer.id_to_token, example["ids"]))

    assert spell() == "\u2581Q\nB\u2581B</s>"
    assert spell(version=1) == "\u2581Q\n\u2581B\u2581B</s>"


@pytest.mark.parametrize("legacy", [False, True])
def test_chat_has_the_ids_of_transformers(compiler, tmp_path, legacy):
    from transformers import AutoTokenizer

    write_llama_tokenizer(tmp_path / "llama", legacy)
    template = "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}"
    messages = talk(" Q", "B", " Q", "B")
    [example] = DataViewer(compiler, "chat", tmp_path).examples(
        [{"messages": messages}], tokenizer=tmp_path / "llama", template=template
    )
    oracle = AutoTokenizer.from_pretrained(tmp_path / "llama")
    expected = oracle.apply_chat_template(messages, chat_template=template)
    assert example["ids"] == expected["input_ids"]
