"""Trains Qwen2 from random weights with PyTorch alone, and prints its steps as JSON.

As in ftc, weights are f32, products are 16-bit, and the gradient is clipped.
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def make_layer(config: dict[str, Any]) -> nn.ModuleDict:
    embed, hidden = config["hidden_size"], config["intermediate_size"]
    keys = embed // config["num_attention_heads"] * config["num_key_value_heads"]
    return nn.ModuleDict(
        {
            "attention_norm": nn.RMSNorm(embed, config["rms_norm_eps"]),
            "query": nn.Linear(embed, embed),
            "key": nn.Linear(embed, keys),
            "value": nn.Linear(embed, keys),
            "output": nn.Linear(embed, embed, bias=False),
            "mlp_norm": nn.RMSNorm(embed, config["rms_norm_eps"]),
            "gate": nn.Linear(embed, hidden, bias=False),
            "up": nn.Linear(embed, hidden, bias=False),
            "down": nn.Linear(hidden, embed, bias=False),
        }
    )


def make_model(config: dict[str, Any]) -> nn.ModuleDict:
    embed, layers = config["hidden_size"], config["num_hidden_layers"]
    model = nn.ModuleDict(
        {
            "table": nn.Embedding(config["vocab_size"], embed),
            "layers": nn.ModuleList(make_layer(config) for _ in range(layers)),
            "norm": nn.RMSNorm(embed, config["rms_norm_eps"]),
        }
    )
    nn.init.normal_(model.table.weight, std=0.02)
    return model


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def run_layer(layer: nn.ModuleDict, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    normed, head = layer.attention_norm(x), 2 * cos.shape[-1]
    q, k, v = (
        layer[name](normed).unflatten(-1, (-1, head)).transpose(1, 2)
        for name in ("query", "key", "value")
    )
    y = functional.scaled_dot_product_attention(
        rotate(q, cos, sin), rotate(k, cos, sin), v, is_causal=True, enable_gqa=True
    )
    x = x + layer.output(y.transpose(1, 2).flatten(2))
    normed = layer.mlp_norm(x)
    return x + layer.down(functional.silu(layer.gate(normed)) * layer.up(normed))


def run_head(model: nn.ModuleDict, x: Tensor, targets: Tensor) -> Tensor:
    logits = functional.linear(model.norm(x), model.table.weight)
    return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def make_loss(
    model: nn.ModuleDict, config: dict[str, Any], length: int, compiled: bool
) -> Callable[[Tensor], Tensor]:
    head = config["hidden_size"] // config["num_attention_heads"]
    frequencies = config["rope_theta"] ** (-torch.arange(0, head, 2) / head)
    angles = torch.outer(torch.arange(length), frequencies)
    cos, sin = angles.cos(), angles.sin()
    apply_layer = torch.compile(run_layer) if compiled else run_layer
    apply_head = torch.compile(run_head) if compiled else run_head

    def loss(ids: Tensor) -> Tensor:
        x = model.table(ids[:, :-1])
        for layer in model.layers:
            x = apply_layer(layer, x, cos, sin)
        return apply_head(model, x, ids[:, 1:])

    return loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("variant", choices=["eager", "compiled"])
    parser.add_argument("device", type=torch.device)
    for name in ("steps", "passes", "examples", "length"):
        parser.add_argument(name, type=int)
    given = parser.parse_args()

    config, kind = json.loads(given.config.read_text()), given.device.type
    with given.device:
        model = make_model(config)
        loss = make_loss(model, config, given.length, given.variant == "compiled")
        batch = torch.randint(32, 127, (given.passes, given.examples, given.length + 1))
    is_old = kind == "cuda" and torch.cuda.get_device_capability(given.device)[0] < 8
    scaler = torch.amp.GradScaler(kind, enabled=is_old)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5, fused=True)

    steps, tokens = [], given.passes * given.examples * given.length
    for _ in range(given.steps):
        start = time.perf_counter()
        for ids in batch:
            with torch.autocast(kind, torch.float16 if is_old else torch.bfloat16):
                mean = loss(ids)
            scaler.scale(mean / given.passes).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        # Reading the loss waits for the device.
        step = {"loss": mean.item(), "tokens": tokens}
        steps.append(step | {"seconds": time.perf_counter() - start})
    print(json.dumps(steps))


if __name__ == "__main__":
    main()
