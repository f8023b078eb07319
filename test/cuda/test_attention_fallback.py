"""The attention kernels match PyTorch in f64, with and without tensor cores."""

import math
from dataclasses import dataclass, replace

import numpy
import pytest
import torch

from harness.fallbacks import DTYPES, build_fallbacks, write_fallbacks
from harness.simt import Count, needs_toolkit

pytestmark = needs_toolkit

# The L2 error of each token's result, against the typical norm of one. In 16
# bits that is a few roundings: of the weights, of `output`, and of the result.
TOLERANCES = {"f64": 1e-13, "f32": 5e-6, "bf16": 4 * 2.0**-8, "f16": 4 * 2.0**-11}
UNTOUCHED = 7.0


@dataclass
class Case:
    dtype: str
    arch: int
    head: int
    lengths: tuple
    heads: int = 1
    kv_heads: int = 1
    window: int = 0
    dropout: float = 0.0
    sanitize: bool = False
    # The spread of the scores, which is negative for a negative scale.
    sharpness: float = 1.0
    blocks: int | None = None
    padding: int = 11

    def __str__(self):
        return f"{self.dtype}-sm{self.arch}-head{self.head}"

    @property
    def live(self):
        return sum(self.lengths)

    @property
    def scale(self):
        return self.sharpness / math.sqrt(self.head)

    def describe(self, tokens):
        shape = {
            "dtype": self.dtype,
            "tokens": tokens,
            "heads": self.heads,
            "kvHeads": self.kv_heads,
            "head": self.head,
            "window": self.window,
            "scale": self.scale,
            "dropout": self.dropout,
        }
        return {
            "forward": shape | {"backward": False},
            "backward": shape | {"backward": True},
        }


def mix_bits(seed, x):
    bits = seed ^ ((x + 1) * numpy.uint32(0x9E3779B9))
    bits = (bits ^ (bits >> 16)) * numpy.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * numpy.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def compute_expected(case, query, key, value, output_grad, positions, seeds):
    query, key, value = (x.double().requires_grad_() for x in (query, key, value))
    keys, values = (
        x.repeat_interleave(case.heads // case.kv_heads, 1) for x in (key, value)
    )
    example = (positions == 0).cumsum(0)
    distance = positions[:, None] - positions
    visible = (example[:, None] == example) & (distance >= 0)
    if case.window:
        visible &= distance < case.window
    scores = torch.einsum("qhd,khd->hqk", query, keys) * case.scale
    scores = scores.masked_fill(~visible, -math.inf)

    heads = numpy.arange(case.heads, dtype=numpy.uint32)[:, None, None]
    row_seeds = mix_bits(seeds.numpy().view(numpy.uint32)[:, None], heads)
    bits = mix_bits(row_seeds, positions.numpy().view(numpy.uint32))
    kept = torch.from_numpy((bits >> 8) * 2.0**-24 >= case.dropout)
    weights = scores.softmax(-1) * kept / (1 - case.dropout)
    output = torch.einsum("hqk,khd->qhd", weights, values)
    output.backward(output_grad.double())
    return {
        "output": output.detach(),
        "log_sum": scores.logsumexp(-1).T.detach(),
        "query_grad": query.grad,
        "key_grad": key.grad,
        "value_grad": value.grad,
    }


def run_kernels(case, tokens, inputs):
    """Whatever lies past the live count is NaN, or a huge integer."""
    fallbacks = build_fallbacks(
        "attention", case.describe(tokens), case.arch, case.sanitize
    )
    count = Count(case.live, case.live + case.padding)

    def extend(x):
        garbage = math.nan if x.is_floating_point() else 2**30
        rest = x.new_full((tokens - case.live, *x.shape[1:]), garbage)
        return torch.cat([x[: case.live], rest])

    query, key, value, output_grad, positions, seeds = map(extend, inputs)
    seeds = [seeds] if case.dropout else []
    real = torch.promote_types(query.dtype, torch.float32)
    results = {
        "output": torch.full_like(query, UNTOUCHED),
        "log_sum": torch.full((tokens, case.heads), UNTOUCHED, dtype=real),
        "query_grad": torch.full_like(query, UNTOUCHED),
        "key_grad": torch.full_like(key, UNTOUCHED),
        "value_grad": torch.full_like(key, UNTOUCHED),
    }
    output, log_sum, *grads = results.values()
    common = [count, query, key, value, positions]
    fallbacks.launch("forward", [*common, *seeds, output, log_sum], case.blocks)
    saved = [extend(output), extend(log_sum), output_grad]
    fallbacks.launch("backward", [*common, *saved, *seeds, *grads], case.blocks)
    return results


def check(case, spare=3):
    generator = torch.Generator().manual_seed(case.head)
    inputs = [
        torch.randn(case.live, heads, case.head, generator=generator).to(
            DTYPES[case.dtype]
        )
        for heads in (case.heads, case.kv_heads, case.kv_heads, case.heads)
    ]
    positions = [i for length in case.lengths for i in range(length)]
    inputs.append(torch.tensor(positions, dtype=torch.int32))
    inputs.append(
        torch.randint(-(2**31), 2**31, (case.live,), generator=generator).int()
    )

    padded = case.live + case.padding
    results = run_kernels(case, padded + spare, inputs)
    for name, result in results.items():
        assert (result[case.live : padded] == 0).all(), name
        assert (result[padded:] == UNTOUCHED).all(), name
    if not case.live:
        return
    for name, expected in compute_expected(case, *inputs).items():
        errors = (results[name][: case.live] - expected).flatten(1).norm(dim=1)
        norms = expected.flatten(1).norm(dim=1)
        typical = norms.square().mean().sqrt()
        dtype = "f32" if results[name].dtype == torch.float32 else case.dtype
        assert (errors / norms.clamp(min=typical)).max() < TOLERANCES[dtype], name


CASES = [
    # Tensor cores. Above 64 elements dK and dV have their own blocks.
    Case("bf16", 80, 64, (3, 100, 1, 30), heads=2),
    Case("f16", 90, 80, (70, 9), dropout=0.3, blocks=1),
    Case("f16", 75, 24, (5, 90), heads=4, kv_heads=2, window=37),
    Case("bf16", 80, 7, (66, 2), heads=3, window=5, dropout=0.5, sanitize=True),
    # FMAs, which in 16 bits have fewer rows a block than the grid assumes.
    Case("f32", 80, 16, (1, 1, 130, 17), heads=4, kv_heads=2, sharpness=-3),
    Case("f32", 75, 33, (20, 61), heads=2, window=19, dropout=0.25),
    Case("f32", 80, 12, (40, 30), dropout=0.1, sanitize=True),
    Case("bf16", 75, 10, (64, 8), window=1000),
    Case("f16", 70, 128, (37, 4)),
    # The only tiling with a single stage.
    Case("f64", 80, 256, (19, 3), dropout=0.2),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_matches_pytorch(case):
    check(case)


@pytest.mark.parametrize("lengths", [(), (64, 64), (1, 2) * 23], ids=len)
def test_counts(lengths):
    """No live token, no padding or spare row, and tiles of padding alone."""
    case = Case("bf16", 80, 16, lengths, padding=128 - sum(lengths), sanitize=True)
    check(case, spare=0)


def test_keys_that_more_tiles_see_than_a_warp_counts_at_once():
    check(Case("bf16", 80, 8, (1060, 5)))


def test_refuses_a_wide_head():
    with pytest.raises(AssertionError, match="at most 256 elements, not 257"):
        write_fallbacks("attention", Case("f32", 80, 257, ()).describe(8))


@pytest.mark.long
@pytest.mark.parametrize("head", [1, 48, 64, 96, 128, 130, 192, 255, 256])
@pytest.mark.parametrize(
    ("dtype", "arch"),
    [("bf16", 80), ("f16", 75), ("f16", 70), ("f32", 80), ("f64", 75)],
)
def test_every_tiling(dtype, arch, head):
    case = Case(dtype, arch, head, (9, 75), heads=2)
    check(replace(case, window=40, dropout=0.1) if head % 3 else case)
