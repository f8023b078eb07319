"""Inputs/products.ftc in PyTorch, and its IR with products over groups."""

import re
from types import SimpleNamespace

import torch
from torch import nn

from harness.models import VOCABULARY
from harness.trainer import ftc, set_flags
from parity.cases import BATCH

# With one example at a time, the rows are sorted by expert.
SORTED_ROWS = {"train.accumulate": BATCH}


class Products(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table = nn.Embedding(VOCABULARY, 128)
        self.mixer = nn.ParameterDict(
            {
                "per_head": 0.2 * torch.randn(8, 16, 70),
                "heads_last": 0.2 * torch.randn(16, 16, 8),
            }
        )
        self.experts = nn.ParameterDict({"weight": 0.1 * torch.randn(4, 128, 66)})
        self.head = nn.Linear(66, VOCABULARY, bias=False)

    def forward(self, ids):
        x = self.table(ids[0])
        split = x.unflatten(1, (8, 16))
        y = torch.einsum("thl,hlw->thw", split, self.mixer["per_head"]).tanh()
        mixed = (y @ y.mT / 70) @ split
        x = x + torch.einsum("thl,lmh->thm", mixed, self.mixer["heads_last"]).flatten(1)
        *groups, rest = x.tensor_split([0, 15, 60, 135])
        outs = [
            rows @ w for rows, w in zip(groups, self.experts["weight"], strict=True)
        ]
        y = torch.cat([*outs, rest.new_zeros(len(rest), 66)])
        return SimpleNamespace(logits=self.head(y.tanh())[None])


# What replaces each of the experts' dense products, by the type of its result.
# The first also counts the rows below each expert's limit, and has an epilogue
# that undoes its decoding.
GROUPED = {
    "!rows_out": """
        %ones = model.cast {below} : (!rows_expert_bool) -> !rows_expert
        %counts = model.sum %ones : (!rows_expert) -> !model.tensor<[expert=4], f32>
        %ends = model.cast %counts : (!model.tensor<[expert=4], f32>) -> !expert_int
        %sorted = model.sum {lhs} : (!rows_expert_embed) -> !rows_embed
        {result} = exec.product %sorted, {rhs}, %ends
            : (!rows_embed, !expert_embed_out, !expert_int) -> !rows_out
          decode_rhs {{
          ^bb0(%stored: !expert_embed_out):
            %negated = model.neg %stored : !expert_embed_out
            model.yield %negated : !expert_embed_out
          }} epilogue {{
          ^bb0(%product: !rows_out):
            %negated = model.neg %product : !rows_out
            model.yield %negated : !rows_out
          }}""",
    "!rows_expert_embed": """
        %own = exec.product {lhs}, {rhs}, %ends
            : (!rows_out, !expert_embed_out, !expert_int) -> !rows_embed
        {result} = model.broadcast %own : (!rows_embed) -> !rows_expert_embed""",
    "!expert_embed_out": """
        {result} = exec.product {lhs}, %sorted, %ends
            : (!rows_out, !rows_embed, !expert_int) -> !expert_embed_out""",
}


def write_grouped(recipe, settings, path, flags=()):
    """Writes IR for --compile-from, since no recipe can ask for groups."""
    stop = ("--compile-to", "recompute", "-o", path)
    ftc("compile", recipe, *set_flags(settings), *flags, *stop)
    before, heading, text = path.read_text().partition("func.func @accumulate")
    below = re.search(r"(%\S+) = model.compare lt .* -> !rows_expert_bool", text)[1]
    for result, grouped in GROUPED.items():
        dense = re.search(
            r"(?P<result>%\S+) = model.dot (?P<lhs>%\S+), (?P<rhs>%\S+) : "
            rf"\(.*expert.*\) -> {result}\s.*",
            text,
        )
        new = grouped.format(below=below, **dense.groupdict())
        text = text.replace(dense[0], new, 1)
    path.write_text(before + heading + text)
    return path
