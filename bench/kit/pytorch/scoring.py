"""Loads a model with transformers, and scores examples one at a time."""

from typing import Any

import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM

from exchange import Json


def load_model(folder: str, device: str) -> Any:
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    if any(report.values()):
        raise ValueError(f"transformers did not load {folder} cleanly: {report}")
    return model.to(device)


def compute_logits(model: Any, ids: list[int]) -> torch.Tensor:
    """Those that predict each token but the first."""
    tokens = torch.tensor([ids[:-1]], device=model.device)
    return model(tokens, use_cache=False).logits[0].float()


def compute_losses(model: Any, example: Json, side: str = "") -> torch.Tensor:
    """Of each trained token."""
    ids = example[side + "ids"]
    targets = torch.tensor(ids[1:], device=model.device)
    trained = torch.tensor(example[side + "trained"][1:], device=model.device)
    logits = compute_logits(model, ids)[trained]
    return functional.cross_entropy(logits, targets[trained], reduction="none")
