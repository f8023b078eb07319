"""The product kernel matches PyTorch in f64, for any extents and strides."""

import math

import pytest
import torch

from harness.fallbacks import DTYPES, build_fallbacks
from harness.simt import needs_toolkit

pytestmark = needs_toolkit

SHAPES = {
    f"product_{source}_{result}": {
        "input": source,
        "output": result,
        "transposeA": transpose_a,
        "transposeB": transpose_b,
    }
    for source, result, transpose_a, transpose_b in [
        ("f32", "f32", False, False),
        ("bf16", "bf16", False, True),
        ("f16", "f32", True, False),
        ("f64", "f64", True, True),
    ]
}


GROUPS = {
    f"groups_along_{axis}": {
        "input": "f32",
        "output": "f32",
        "transposeA": axis == "k",
        "batched": True,
        "grouped": True,
    }
    for axis in "mk"
}


@pytest.fixture(scope="module")
def fallbacks():
    return build_fallbacks("product", SHAPES | GROUPS, sanitize=True)


def store(matrix, gap):
    """The matrix with NaNs between its rows and none after, and its stride."""
    rows, columns = matrix.shape
    memory = matrix.new_full((rows, columns + gap), math.nan)
    memory[:, :columns] = matrix
    return memory.flatten()[: memory.numel() - gap].clone(), columns + gap


@pytest.mark.parametrize("symbol", SHAPES)
@pytest.mark.parametrize(
    ("m", "n", "k", "accumulate"),
    [(67, 70, 21, False), (3, 5, 33, True), (2, 3, 0, False), (0, 4, 4, True)],
)
def test_matches_pytorch(fallbacks, symbol, m, n, k, accumulate):
    shape = SHAPES[symbol]
    source, result = DTYPES[shape["input"]], DTYPES[shape["output"]]
    generator = torch.Generator().manual_seed(0)
    a = torch.randn(m, k, generator=generator).to(source)
    b = torch.randn(k, n, generator=generator).to(source)
    c = torch.randn(m, n, generator=generator).to(result)
    expected = a.double() @ b.double() + c.double() * accumulate

    a, lda = store(a.T if shape["transposeA"] else a, 1)
    b, ldb = store(b.T if shape["transposeB"] else b, 3)
    c, ldc = store(c if accumulate else c * math.nan, 2)
    fallbacks.launch(symbol, [a, b, c, m, n, k, lda, ldb, ldc, accumulate], blocks=3)

    sum_error = k * torch.finfo(torch.promote_types(result, torch.float32)).eps
    torch.testing.assert_close(
        c.double(),
        store(expected, 2)[0],
        rtol=torch.finfo(result).eps,
        atol=sum_error,
        equal_nan=True,
    )


@pytest.mark.parametrize(
    "ends",
    [[0, 67, 67, 80], [90, 90, 90, 90], [-5, 3, 1000, 1000]],
    ids=["empty-and-left-over", "all-in-one", "out-of-range"],
)
def test_groups_match_pytorch(fallbacks, ends):
    rows, inputs, outputs = 90, 21, 70
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(rows, inputs, generator=generator)
    weights = torch.randn(len(ends), inputs, outputs, generator=generator)
    ends = torch.tensor(ends, dtype=torch.int32)
    groups = torch.bucketize(torch.arange(rows), ends, right=True)
    chosen = (groups[:, None] == torch.arange(len(ends))).float()
    strides, size = [inputs, outputs, outputs], inputs * outputs

    y = torch.full((rows, outputs), math.nan)
    numbers = [rows, outputs, inputs, *strides, False, len(ends), 0, size, 0]
    fallbacks.launch("groups_along_m", [x, weights, y, *numbers, ends], blocks=3)
    expected = torch.einsum("rg,ri,gio->ro", chosen, x, weights)
    torch.testing.assert_close(y, expected)

    gradient = torch.full_like(weights, math.nan)
    y = torch.randn(rows, outputs, generator=generator)
    numbers = [inputs, outputs, rows, *strides, False, len(ends), 0, 0, size]
    fallbacks.launch("groups_along_k", [x, y, gradient, *numbers, ends], blocks=3)
    torch.testing.assert_close(gradient, torch.einsum("rg,ri,ro->gio", chosen, x, y))
