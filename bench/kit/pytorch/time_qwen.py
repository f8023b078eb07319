"""Times Qwen2 with f32 weights under autocast, on texts, on pairs, or with LoRA.

Each layer and the head are compiled, and logits are computed for trained rows alone.
"""

import os
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import qwen
from exchange import Json, autocast, read_examples, read_request
from packing import Example, Pass, group, lay_out, measure_longest, read_texts
from timing import Peer, race

BETA = 0.1
PASS_TOKENS = 16384
# More rows of logits would need 64-bit indices, and so slower kernels.
HEAD_ROWS, WARM_UP_ROWS = 8192, 1024


@dataclass(frozen=True)
class Variant:
    name: str
    pads: bool = True
    compiles: bool = True
    prefers_cudnn: bool = False
    tokens: int = PASS_TOKENS // 2
    """Less by default, in case an earlier variant ran out of memory."""


UNIFORM = [
    Variant("compiled, cuDNN attention", prefers_cudnn=True, tokens=PASS_TOKENS),
    Variant("compiled, default attention"),
]
RAGGED = [
    # Examples are dealt out, so a pass may be a little longer than this.
    Variant("compiled, padding-free", pads=False, tokens=2 * PASS_TOKENS),
    Variant("compiled, sorted by length"),
]
EAGER = Variant("eager", compiles=False, tokens=PASS_TOKENS // 4)


def is_uniform(examples: list[Example]) -> bool:
    return len({len(ids) for example in examples for ids, _ in example}) == 1


class QwenPeer(Peer):
    def __init__(
        self, request: Json, examples: list[Example], variant: Variant
    ) -> None:
        super().__init__(request)
        self.name, self.variant, self.examples = variant.name, variant, examples
        self.config, self.has_pairs = request["config"], len(examples[0]) == 2
        self.is_ragged = not is_uniform(examples)
        self.references: list[list[Tensor]] = []

    def prepare(self) -> None:
        config, variant = self.config, self.variant
        longest = max(map(measure_longest, self.examples))
        attend = (
            qwen.attend_padded if variant.pads else qwen.make_packed_attention(longest)
        )
        self.run_layer = qwen.make_layer_function(config, attend)
        self.run_head = qwen.make_head_function(config)
        if variant.compiles:
            self.run_layer = self.compile(self.run_layer)
            self.run_head = self.compile(self.run_head)
        head = config["hidden_size"] // config["num_attention_heads"]
        exponents = torch.arange(0, head, 2, device=self.device) / head
        self.frequencies = config["rope_theta"] ** -exponents
        self.steps = [
            [
                lay_out(some, variant.pads, self.device)
                for some in group(step, variant.tokens, variant.pads)
            ]
            for step in self.form_steps(self.examples)
        ]

    def compute_losses(self, model: qwen.Qwen, one: Pass) -> Tensor:
        angles = one.positions[..., None, None] * self.frequencies
        cos, sin = angles.cos(), angles.sin()
        # Every layer's input then looks the same, so one compiled graph serves all.
        x = functional.embedding(one.ids, model.table).float().requires_grad_()
        backends = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION]
        choice = (
            sdpa_kernel(backends, set_priority=True)
            if self.variant.prefers_cudnn
            else nullcontext()
        )
        with choice, autocast(self.request["device"]):
            for layer in model.layers:
                if self.is_ragged:
                    for tensor in (x, cos, sin):
                        torch._dynamo.maybe_mark_dynamic(tensor, [*range(one.ids.ndim)])
                    torch._dynamo.maybe_mark_dynamic(one.bounds, 0)
                x = self.run_layer(layer, x, cos, sin, one.bounds)
            losses, chunks = [], -(-len(one.rows) // HEAD_ROWS)
            for rows, targets in zip(
                one.rows.tensor_split(chunks),
                one.targets.tensor_split(chunks),
                strict=True,
            ):
                inputs = [x.flatten(0, -2).index_select(0, rows), targets.clone()]
                for tensor in inputs:
                    torch._dynamo.maybe_mark_dynamic(tensor, 0)
                losses.append(self.run_head(model.norm, model.table, *inputs))
        return torch.cat(losses)

    def compute_leads(self, one: Pass) -> Tensor:
        """How much likelier each chosen answer is than its rejected one."""
        losses = self.compute_losses(self.model, one)
        sums = losses.new_zeros(len(one.bounds) - 1).index_add(0, one.owners, losses)
        return sums[1::2] - sums[::2]

    def warm_up(self) -> None:
        self.prepare()
        with self.device:
            config = self.config | {"num_hidden_layers": 1}
            model = qwen.Qwen(config, qwen.make_one_layer(config), self.request["rank"])
        first = self.steps[0][0]
        short = replace(
            first, rows=first.rows[:WARM_UP_ROWS], targets=first.targets[:WARM_UP_ROWS]
        )
        self.rehearse(model, short)

    def rehearse(self, model: qwen.Qwen, one: Pass) -> None:
        self.compute_losses(model, one).sum().backward()

    def build(self, weights: str | None) -> torch.nn.Module:
        assert weights
        tensors = load_file(Path(weights, "model.safetensors"), str(self.device))
        with self.device:
            self.model = qwen.Qwen(self.config, tensors, self.request["rank"])
        del tensors
        if self.has_pairs:
            # Under no_grad the layers would be compiled again.
            self.references = [
                [self.compute_leads(one).detach() for one in step]
                for step in self.steps
            ]
        # The second pass adds to gradients, which takes more memory.
        for _ in range(2):
            self.rehearse(self.model, self.steps[0][0])
        return self.model

    def accumulate(self, number: int) -> Tensor:
        passes, shares = self.steps[number], []
        rows = sum(len(one.rows) for one in passes)
        pairs = sum(len(one.bounds) - 1 for one in passes) // 2
        for place, one in enumerate(passes):
            if self.has_pairs:
                margins = BETA * (
                    self.compute_leads(one) - self.references[number][place]
                )
                share = -functional.logsigmoid(margins).sum() / pairs
            else:
                share = self.compute_losses(self.model, one).sum() / rows
            share.backward()
            shares.append(share.detach())
        return torch.stack(shares).sum()


def main() -> None:
    # Passes of many sizes would otherwise fragment the memory.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    request = read_request()
    examples = [read_texts(example) for example in read_examples(request["examples"])]
    variants = [*(UNIFORM if is_uniform(examples) else RAGGED), EAGER]
    race([partial(QwenPeer, request, examples, variant) for variant in variants])


if __name__ == "__main__":
    main()
