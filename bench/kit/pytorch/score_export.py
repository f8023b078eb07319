"""Loads an export as its user would, and scores examples with it under autocast."""

from pathlib import Path
from statistics import mean
from typing import Any

import torch
from safetensors.torch import load_file

from exchange import Json, answer, autocast, read_examples, read_images, read_request
from scoring import compute_logits, compute_losses, load_model
from unet import UNet, dice_bce


def score_images(request: Json) -> Json:
    model, device = UNet(widths=request["widths"]), request["device"]
    model.load_state_dict(load_file(Path(request["export"], "model.safetensors")))
    images, masks = (tensor.to(device) for tensor in read_images(request["examples"]))
    loss = dice_bce(model.to(device).eval(), images, masks)
    return {"loader": "PyTorch", "loss": loss.item()}


def score_pairs(model: Any, request: Json) -> Json:
    """`noise` is the margin's error if every token's loss is off by its own size."""
    reference, margins, noises = load_model(request["base"], request["device"]), [], []
    for pair in read_examples(request["examples"]):
        chosen, rejected = (compute_losses(model, pair, s) for s in ("", "rejected_"))
        before = [compute_losses(reference, pair, s).sum() for s in ("", "rejected_")]
        margins.append(float(before[0] - chosen.sum() - before[1] + rejected.sum()))
        noises.append(float(torch.cat([chosen, rejected]).norm()))
    return {
        "margin": request["beta"] * mean(margins),
        "noise": request["beta"] * mean(noises),
    }


def score_answers(model: Any, path: str) -> Json:
    """How far a generated token is from the best, as a share of the largest logit."""
    shortfalls = []
    for generated in read_examples(path):
        ids = generated["ids"]
        if ids:
            logits = compute_logits(model, generated["prompt_ids"] + ids)[-len(ids) :]
            gaps = logits.amax(1) - logits[range(len(ids)), ids]
            shortfalls += (gaps / logits.abs().amax(1)).tolist()
    return {
        "tokens": len(shortfalls),
        "agreed": shortfalls.count(0),
        "shortfall": max(shortfalls),
    }


def score_text(request: Json) -> Json:
    export, device = request["export"], request["device"]
    if Path(export, "adapter_config.json").exists():
        # Imported here, since it takes seconds.
        from peft import PeftModel

        base = load_model(request["base"], device)
        model, loader = PeftModel.from_pretrained(base, export), "PEFT"
    else:
        model, loader = load_model(export, device), "transformers"
    losses = [compute_losses(model, e) for e in read_examples(request["examples"])]
    scores = {"loader": loader, "loss": torch.cat(losses).mean().item()}
    if request["beta"]:
        scores |= score_pairs(model, request)
    if request.get("answers"):
        scores |= score_answers(model, request["answers"])
    return scores


def main() -> None:
    request = read_request()
    with torch.no_grad(), autocast(request["device"]):
        answer(score_text(request) if request["base"] else score_images(request))


if __name__ == "__main__":
    main()
