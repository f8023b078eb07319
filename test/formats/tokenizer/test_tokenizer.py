"""Ids and decodings equal those of the `tokenizers` library and transformers."""

import copy
import json
import random
import subprocess

import pytest
import tokenizers
from tokenizers import AddedToken, Regex, decoders, normalizers, processors
from tokenizers import pre_tokenizers as pre

AWKWARD = [
    "",
    " ",
    "  two  spaces   three\n\n\n  indented\r\n\ttab \n",
    "I'M sure they'Ve said it's 1234567, or 3.14e-10; isn't it?!",
    "\u00bd cup, \ufb01ne \u2460 \uff21\uff22 x\u00b2 \u2167 \u0663\u0664",
    "caf\u00e9 cafe\u0301 \u1112\u1161\u11ab \u212b \u0130STANBUL \u03a3\u039f\u03a3",
    "\u4f60\u597d\uff0c\u4e16\u754c\u3002\U0001f468\u200d\U0001f469\u200d\U0001f467",
    "a\u00a0b\u2003c \u180e\u180e d\u0085e\u2028f\u200bg\ufeff \x1c\x1f h",
    "nul\x00 bell\x07 del\x7f \U0010ffff \ufffd",
    "\u2581already \u2581\u2581marked",
    "<|endoftext|> a <|endoftext|>b<|im_start|>user\n<s> </s>  c<|end|>\n <tool_call>",
    "$5+3=<8> ^_^ `a|b` ~(c) [d] {e} \u00ab\u2014\u00bb \u20ac",
]
PIECES = [
    *"ab c1 2.,'\n\t-_A\u00e9\u4f60\u2581\u0301",
    "  ",
    "the",
    "<x>",
    "<x>y",
    "Word",
]


def scrambled(count):
    rng = random.Random(0)
    return ["".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(count)]


@pytest.fixture(scope="module")
def run(bin_dir):
    def run(source, texts=(), command="encode"):
        return subprocess.run(
            [bin_dir / "ftc-tokenize", command, source],
            input="".join(json.dumps(text) + "\n" for text in texts).encode(),
            capture_output=True,
            timeout=300,
            check=False,
        )

    return run


@pytest.fixture(scope="module")
def compare(run):
    """Asserts equal ids and decodings, and returns ftc's description."""

    def compare(source, reference, texts, command="encode"):
        result = run(source, texts, command)
        assert result.returncode == 0, result.stderr
        about, *lines = map(json.loads, result.stdout.splitlines())
        encodings = reference.encode_batch_fast(texts, add_special_tokens=False)
        for text, ours, theirs in zip(texts, lines, encodings, strict=True):
            ids = theirs.ids
            assert ours["ids"] == ids, repr(text[:200])
            assert ours["text"] == reference.decode(ids, skip_special_tokens=False)
        return about

    return compare


# Published tokenizers


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


@pytest.fixture(scope="module")
def corpus(shared_data):
    """Every string of every data set, and every other text file whole."""
    texts = []
    for path in sorted(shared_data.rglob("*")):
        if path.suffix == ".jsonl":
            texts += strings_in([*map(json.loads, path.read_bytes().splitlines())])
        elif path.suffix == ".json" and "hf" not in path.relative_to(shared_data).parts:
            texts += strings_in(json.loads(path.read_bytes()))
        elif (
            path.suffix in (".json", ".jinja", ".md", ".txt") or path.stem == "LICENSE"
        ):
            texts.append(path.read_text(encoding="utf-8", errors="replace"))
    assert len(texts) > 30_000
    return list(dict.fromkeys(texts))


@pytest.fixture(
    scope="module",
    params=[
        "hf/Qwen2.5-0.5B-Instruct",
        "hf/Phi-3-mini",
        "openai-community/gpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
    ],
)
def published(request, run):
    """A source, the `tokenizers` library's tokenizer for it, and transformers'."""
    from transformers import AutoTokenizer  # Slow to import.

    source = request.param
    if source.startswith("hf/"):
        source = request.getfixturevalue("shared_data") / source
    found = subprocess.run(
        [run(source).args[0], "find", source, "tokenizer.json"],
        capture_output=True,
        check=False,
    )
    if b"offline.ftc" in found.stderr:
        pytest.skip("the hub can't be reached")
    wrapper = AutoTokenizer.from_pretrained(source)
    if path := json.loads(found.stdout):
        return source, tokenizers.Tokenizer.from_file(path), wrapper
    return source, wrapper.backend_tokenizer, wrapper


@pytest.mark.long
def test_all_shared_text(published, corpus, compare):
    source, reference, _ = published
    compare(source, reference, corpus)


def test_a_sample_of_shared_text(published, corpus, compare):
    source, reference, _ = published
    compare(source, reference, [text[:5000] for text in corpus[::25]])


def test_awkward_text_and_special_tokens(published, compare):
    source, reference, wrapper = published
    long_runs = [piece * 43_000 for piece in ("a", " ", "\n", "7", "\u4f60", "ab ")]
    about = compare(source, reference, AWKWARD + scrambled(500) + long_runs)
    assert about["leading"] == wrapper("")["input_ids"]
    assert about["eos"] == wrapper.eos_token_id
    assert about["size"] == len(wrapper)
    assert "tokenizer_config.json" in about["files"]


# Each component, in a small tokenizer


@pytest.fixture(scope="module")
def base():
    """A tokenizer.json that knows most of the test's characters, and every byte."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<unk>", "<s>", "</s>"],
        initial_alphabet=pre.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [*scrambled(300), *AWKWARD[:5]]
    tokenizer.train_from_iterator(
        texts + [t.replace(" ", "\u2581") for t in texts], trainer
    )
    document = json.loads(tokenizer.to_str())
    vocab = document["model"]["vocab"]
    for token in ["Word", *(f"<0x{byte:02X}>" for byte in range(256))]:
        vocab.setdefault(token, len(vocab))
    return document


def build(folder, base, model=(), added=(), **stages):
    document = copy.deepcopy(base)
    document["model"].update(model)
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(document))
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


BEHAVIORS = [
    "removed",
    "isolated",
    "merged_with_previous",
    "merged_with_next",
    "contiguous",
]
SENTENCEPIECE = normalizers.Sequence(
    [normalizers.Prepend("\u2581"), normalizers.Replace(" ", "\u2581")]
)
CASES = {
    "unknown": {},
    "fused unknown": {"model": {"fuse_unk": True}},
    "no unknown": {"model": {"unk_token": None}},
    "ignore merges": {
        "model": {"ignore_merges": True},
        "pre_tokenizer": pre.Split(" ", "removed"),
    },
    "byte fallback": {
        "model": {"byte_fallback": True},
        "normalizer": SENTENCEPIECE,
        "decoder": decoders.Sequence(
            [
                decoders.Replace("\u2581", " "),
                decoders.ByteFallback(),
                decoders.Fuse(),
                decoders.Strip(" ", 1, 0),
            ]
        ),
    },
    **{
        form: {
            "normalizer": getattr(normalizers, form)(),
            "model": {"byte_fallback": True},
        }
        for form in ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Strip"]
    },
    "replace a pattern": {"normalizer": normalizers.Replace(Regex(r"\s{2,}|^a"), "_")},
    "strip, then metaspace": {
        "normalizer": normalizers.Strip(right=False),
        "pre_tokenizer": pre.Metaspace(prepend_scheme="first"),
    },
    **{
        f"split {behavior} {invert}": {
            "pre_tokenizer": pre.Split(Regex(r"[ ,.]|\d+"), behavior, invert)
        }
        for behavior in BEHAVIORS
        for invert in (False, True)
    },
    "split at empty matches": {
        "pre_tokenizer": pre.Split(Regex(r"(?=[a-c])|1*"), "isolated")
    },
    **{
        f"metaspace {scheme} {split}": {
            "pre_tokenizer": pre.Metaspace(prepend_scheme=scheme, split=split),
            "decoder": decoders.Metaspace(prepend_scheme=scheme),
            "added": ["<x>"],
        }
        for scheme in ("always", "first", "never")
        for split in (False, True)
    },
    "single digits": {"pre_tokenizer": pre.Digits(individual_digits=True)},
    "punctuation, bytes, digits": {
        "pre_tokenizer": pre.Sequence(
            [
                pre.Punctuation("contiguous"),
                pre.ByteLevel(add_prefix_space=True),
                pre.Digits(),
                pre.Split(Regex("[0-9][0-9][0-9]"), "isolated"),
            ]
        ),
        "decoder": decoders.ByteLevel(),
    },
    **{
        f"added {option}": {
            "normalizer": normalizers.Lowercase(),
            "added": [
                AddedToken(text, **{"normalized": False, option: True})
                for text in ("<x>", "<x>y", "Word", "ab")
            ],
        }
        for option in ("lstrip", "rstrip", "single_word", "normalized", "special")
    },
    "added after prepending": {"normalizer": SENTENCEPIECE, "added": ["<x>"]},
}


@pytest.mark.parametrize("case", CASES)
def test_component(case, base, compare, tmp_path):
    reference = build(tmp_path, base, **CASES[case])
    compare(tmp_path, reference, AWKWARD + scrambled(1500))


def test_special_tokens_can_stay_text(base, compare, tmp_path):
    reference = build(tmp_path, base, added=[AddedToken("<x>y", special=True), "Word"])
    reference.encode_special_tokens = True
    compare(tmp_path, reference, AWKWARD + scrambled(500), "encode-plain")


def test_leading_tokens_come_from_the_post_processor(base, compare, tmp_path):
    template = processors.TemplateProcessing(
        single="<s> <unk> $A </s>",
        special_tokens=[("<unk>", 0), ("<s>", 1), ("</s>", 2)],
    )
    chain = processors.Sequence([processors.ByteLevel(), template])
    reference = build(tmp_path, base, post_processor=chain)
    (tmp_path / "config.json").write_text('{"eos_token_id": [2, 0]}')
    about = compare(tmp_path, reference, ["ab"])
    assert (about["leading"], about["eos"]) == ([1, 0], 2)

    (tmp_path / "special_tokens_map.json").write_text(
        '{"eos_token": {"content": "<s>"}}'
    )
    assert compare(tmp_path, reference, ["ab"])["eos"] == 1


@pytest.mark.parametrize(
    "options", [{}, {"add_bos_token": True, "add_prefix_space": True}]
)
def test_gpt2_vocabulary_and_merges(options, compare, tmp_path):
    from transformers import AutoTokenizer  # Slow to import.

    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(
        scrambled(300), 400, show_progress=False, special_tokens=["<|endoftext|>"]
    )
    trained.save_model(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(options))
    (tmp_path / "added_tokens.json").write_text(
        json.dumps({"<x>": trained.get_vocab_size()})
    )
    wrapper = AutoTokenizer.from_pretrained(tmp_path)
    merges = tmp_path / "merges.txt"
    merges.write_bytes(merges.read_bytes().replace(b"\n", b"\r\n"))
    about = compare(tmp_path, wrapper.backend_tokenizer, AWKWARD + scrambled(500))
    assert about["leading"] == wrapper("")["input_ids"]
    assert about["eos"] == wrapper.eos_token_id


def split_at(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        (
            "normalizer",
            {"type": "Precompiled"},
            "normalizer: the type 'Precompiled' isn't",
        ),
        (
            "pre_tokenizer",
            {"type": "Sequence", "pretokenizers": [{"type": "Whitespace"}]},
            "pre_tokenizer.pretokenizers[0]: the type 'Whitespace' isn't",
        ),
        ("pre_tokenizer", split_at("("), "not a valid regular expression"),
        ("pre_tokenizer", split_at("[a[bc]]"), "syntax that isn't implemented"),
        ("post_processor", {"type": "BertProcessing"}, "'BertProcessing' isn't"),
        ("decoder", {"type": "WordPiece"}, "'WordPiece' isn't"),
        ("added_tokens", [{"id": 1}], "added_tokens[0].content: expected a string"),
        ("type", "Unigram", "'Unigram' isn't"),
        ("dropout", 0.1, "dropout isn't implemented"),
        ("end_of_word_suffix", "</w>", "end_of_word_suffix: isn't implemented"),
        ("merges", [["a", "b", "c"]], "is not two tokens"),
        ("merges", ["a nowhere"], "is not two tokens"),
        ("vocab", {"a": -1}, "model.vocab.a: expected a whole number"),
    ],
)
def test_refusal(field, value, message, base, run, tmp_path):
    document = copy.deepcopy(base)
    (document if field in document else document["model"])[field] = value
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    result = run(tmp_path)
    assert result.returncode == 2
    assert "tokenizer.json: " in result.stderr.decode()
    assert message in result.stderr.decode()


def test_refuses_a_folder_without_a_known_tokenizer(run, tmp_path):
    assert b"Set model.tokenizer" in run(tmp_path).stderr
    (tmp_path / "vocab.json").write_text('{"a": 0}')
    (tmp_path / "merges.txt").write_text("")
    (tmp_path / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "CLIPTokenizer"}'
    )
    result = run(tmp_path)
    assert result.returncode == 2
    assert b"'CLIPTokenizer'" in result.stderr
