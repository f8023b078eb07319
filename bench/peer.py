"""Trains the workload with PyTorch and transformers, and prints a JSON report.

plain     Padded batches and logits for every position, as transformers ships.
tuned     No padding, attention one example at a time, logits for trained rows
          only, and fused AdamW.
compiled  The same, with each block and the loss under torch.compile.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional
from transformers import AttentionInterface, AutoModelForCausalLM

import sgemm
import workload
from workload import Pass, Step

IGNORED = -100

type SummedLoss = Callable[[Pass], torch.Tensor]


def attend_per_example(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    lengths: torch.Tensor,
    scaling: float | None = None,
    **unused: object,
) -> tuple[torch.Tensor, None]:
    """Unlike a block mask, this computes no score between two examples."""
    pieces = (tensor.split(lengths.tolist(), dim=2) for tensor in (query, key, value))
    outputs = [
        functional.scaled_dot_product_attention(
            q, k, v, is_causal=True, scale=scaling, enable_gqa=True
        ).transpose(1, 2)
        for q, k, v in zip(*pieces, strict=True)
    ]
    return torch.cat(outputs, dim=1), None


def padded_loss(model: Any) -> SummedLoss:
    def loss(examples: Pass) -> torch.Tensor:
        shape = (len(examples), max(len(example.ids) for example in examples))
        ids, mask = torch.zeros((2, *shape), dtype=torch.long)
        labels = torch.full(shape, IGNORED)
        for row, example in enumerate(examples):
            start, end = example.prompt_length, len(example.ids)
            ids[row, :end] = torch.tensor(example.ids)
            mask[row, :end] = 1
            labels[row, start:end] = ids[row, start:end]
        return model(ids, attention_mask=mask, labels=labels, num_items_in_batch=1).loss

    return loss


def packed_loss(model: Any, compiled: bool) -> SummedLoss:
    def head(hidden: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(model.lm_head(hidden), targets, reduction="sum")

    attend = attend_per_example
    if compiled:
        attend = torch.compiler.disable(attend)
        head = torch.compile(head, dynamic=True)
        for block in model.base_model.layers:
            block.compile(dynamic=True)
    AttentionInterface.register("per_example", attend)
    model.set_attn_implementation("per_example")

    def loss(examples: Pass) -> torch.Tensor:
        # Nothing is predicted from an example's last token.
        ids = torch.tensor([id for e in examples for id in e.ids[:-1]])
        targets = torch.tensor(
            [id for e in examples for id in e.ids[e.prompt_length :]]
        )
        positions = [torch.arange(len(e.ids) - 1) for e in examples]
        trained = [
            p >= e.prompt_length - 1 for p, e in zip(positions, examples, strict=True)
        ]
        hidden = model.base_model(
            ids[None],
            position_ids=torch.cat(positions)[None],
            lengths=torch.tensor([len(p) for p in positions]),
        ).last_hidden_state
        return head(hidden[0][torch.cat(trained)], targets)

    return loss


def count_flops(model: Any, step: Step) -> int:
    """Forward and backward products, with no padding and no untrained logits."""
    blocks = model.base_model.layers
    weights = sum(p.numel() for p in blocks.parameters() if p.ndim == 2)
    attention_width = sum(block.self_attn.q_proj.out_features for block in blocks)
    examples = sum(step, ())
    return 6 * int(
        weights * workload.count_tokens(examples)
        + model.lm_head.weight.numel() * workload.count_trained(examples)
        + attention_width * sum(len(example.ids) ** 2 for example in examples)
    )


def train(folder: Path, steps: list[Step], variant: str) -> list[dict[str, float]]:
    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, use_cache=False
    ).train()
    plain = variant == "plain"
    loss = padded_loss(model) if plain else packed_loss(model, variant == "compiled")
    parameters = list(model.parameters())
    groups = [
        {"params": [p for p in parameters if p.ndim >= 2]},
        {"params": [p for p in parameters if p.ndim < 2], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(
        groups,
        lr=workload.LEARNING_RATE,
        weight_decay=workload.WEIGHT_DECAY,
        fused=not plain,
    )

    records = []
    for step in steps:
        start, total = time.perf_counter(), 0.0
        for examples in step:
            share = loss(examples) / workload.count_trained(sum(step, ()))
            share.backward()
            total += share.item()
        torch.nn.utils.clip_grad_norm_(parameters, workload.CLIP_NORM)
        optimizer.step()
        optimizer.zero_grad()
        records.append(
            {
                "seconds": time.perf_counter() - start,
                "loss": total,
                "tokens": workload.count_tokens(sum(step, ())),
                "flops": count_flops(model, step),
            }
        )
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variant", choices=["plain", "tuned", "compiled"])
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()

    steps = workload.read_steps(arguments.model, arguments.data, arguments.steps)
    records = train(arguments.model, steps, arguments.variant)
    a, b = torch.rand(sgemm.M, sgemm.K), torch.rand(sgemm.N, sgemm.K)
    rate = sgemm.measure(lambda: functional.linear(a, b))
    print(json.dumps({"steps": records, "sgemm": rate}))


if __name__ == "__main__":
    main()
