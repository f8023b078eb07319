"""The product kernel matches PyTorch in f64, for any extents and strides."""

import math

import pytest
import torch

from harness.simt import needs_toolkit
from harness.fallbacks import DTYPES, build_fallbacks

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


@pytest.fixture(scope="module")
def fallbacks():
    return build_fallbacks("product", SHAPES, sanitize=True)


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
