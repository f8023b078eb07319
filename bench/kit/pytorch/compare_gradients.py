"""Measures the velocity in a checkpoint of ftc's against that of transformers in f32.

The rate was 0, so the velocity is a weighted sum of the steps' gradients.
"""

from itertools import batched
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from exchange import Json, answer, autocast, read_examples, read_request
from scoring import compute_losses, load_model


def take_steps(
    model: Any, request: Json, rounds: bool
) -> tuple[list[float], dict[str, torch.Tensor]]:
    steps = list(batched(read_examples(request["examples"]), request["batch"]))
    losses = []
    model.zero_grad()
    for number, step in enumerate(steps, 1):
        weight = request["momentum"] ** (len(steps) - number)
        trained, total = sum(sum(example["trained"]) for example in step), 0.0
        for example in step:
            with autocast(request["device"], rounds):
                share = compute_losses(model, example).sum() / trained
            (weight * share).backward()
            total += share.item()
        losses.append(total)
    return losses, {name: value.grad for name, value in model.named_parameters()}


def measure(tensor: torch.Tensor) -> float:
    return float(torch.linalg.vector_norm(tensor, dtype=torch.float64))


def main() -> None:
    request = read_request()
    model = load_model(request["model"], request["device"])
    losses, exact = take_steps(model, request, rounds=False)
    state = load_file(Path(request["checkpoint"], "optimizer.safetensors"))
    tensors = {
        name: {
            "norm": measure(value),
            "error": measure(state[f"velocity/{name}"].to(value.device) - value),
        }
        for name, value in exact.items()
    }
    if request["autocast"]:
        for name, value in take_steps(model, request, rounds=True)[1].items():
            tensors[name]["autocast"] = measure(value - exact[name])
    answer({"losses": losses, "tensors": tensors})


if __name__ == "__main__":
    main()
