"""Tiny Hugging Face folders and data sets, made from a seed."""

import json
import random

from harness import write_jsonl

EOS = "<|end|>"
EOS_ID = 256
VOCABULARY = 263  # A prime, with rows that no token uses.

TINY_LLAMA = {
    "model_type": "llama",
    "hidden_size": 36,
    "intermediate_size": 53,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
}


def write_tokenizer(folder):
    """A byte-level BPE without merges: a token for each byte, and an end token."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([EOS])
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": EOS}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def write_model(folder, config=TINY_LLAMA, seed=0):
    """A causal language model whose config.json keeps the layout of `config`.

    Norm weights and biases are random too, since ones and zeros hide mistakes.
    """
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    write_tokenizer(folder)
    common = {"vocab_size": VOCABULARY, "bos_token_id": EOS_ID, "eos_token_id": EOS_ID}
    text = json.dumps(common | config, indent=2)
    (folder / "config.json").write_text(text)

    torch.manual_seed(seed)
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            is_scale = parameter.ndim == 1 and name.endswith("weight")
            parameter.normal_(mean=float(is_scale), std=0.15)
    model.save_pretrained(folder)
    (folder / "config.json").write_text(text)
    return folder


def forget_tokens(folder, tokens, noise=0.0):
    """Gives them, and the last rows, the one row of tokens that were never seen."""
    import torch
    from safetensors.torch import load_file, save_file

    path = folder / "model.safetensors"
    weights, generator = load_file(path), torch.Generator().manual_seed(0)
    for name, table in weights.items():
        if name.split(".")[-2] in ("embed_tokens", "wte", "lm_head"):
            rows = [*tokens, -3, -2, -1]
            jitter = torch.randn(table[rows].shape, generator=generator)
            table[rows] = table[-1] * (1 + noise * jitter)
    save_file(weights, path, {"format": "pt"})
    return folder


def write_examples(path, lengths, seed=0):
    """Rows of `prompt`, `response` and `weight`; `lengths` has the two byte counts."""
    generator = random.Random(seed)

    def text(length):
        return "".join(generator.choices("abcdefghij0123+.", k=length))

    rows = [
        {
            "prompt": text(prompt),
            "response": text(response),
            "weight": generator.choice([0.25, 0.5, 1.5, 3.0]),
        }
        for prompt, response in lengths
    ]
    return write_jsonl(path, rows)
