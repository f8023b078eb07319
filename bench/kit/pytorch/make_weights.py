"""Adds random weights to a model's folder."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM

from exchange import answer, read_request

FULL_STOP = 13


def main() -> None:
    request = read_request()
    folder = Path(request["model"])
    torch.manual_seed(0)
    with torch.device(request["device"]):
        config = AutoConfig.from_pretrained(folder)
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    # This leaves out the head, which is tied to the embedding.
    weights = {name: value.detach() for name, value in model.named_parameters()}
    for name, value in weights.items():
        # Ones in the norms and zeros in the biases would hide mistakes.
        if value.ndim == 1:
            value.normal_(mean=float(name.endswith("weight")), std=0.1)
    # The full stop passes for a token that was never learnt, so LoRA trains its row.
    embedding = weights["model.embed_tokens.weight"]
    embedding[-1] = embedding[FULL_STOP]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    answer({})


if __name__ == "__main__":
    main()
