"""One tiny recipe, compiled for each back end, whose data can make it fail."""

from itertools import count
from pathlib import Path

import pytest

from harness import write_jsonl
from harness.gpu import compile_for_cuda
from harness.simt import needs_toolkit


@pytest.fixture(scope="session")
def risky():
    return Path(__file__).parent / "Inputs" / "risky.ftc"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_toolkit)])
def trainer(request, compiler, risky):
    if request.param == "cuda":
        return compile_for_cuda(compiler, risky)
    return compiler.compile(risky)


@pytest.fixture
def train(tmp_path):
    """Trains on an example of 13 tokens for each weight, two of them a pass."""
    numbers = count()

    def run(trainer, weights, settings=None, **options):
        rows = [{"prompt": "abcde", "response": "fghijk", "weight": w} for w in weights]
        data = {"data.train": write_jsonl(tmp_path / "train.jsonl", rows)}
        out = tmp_path / f"run-{next(numbers)}"
        return trainer.train(out, data | (settings or {}), **options)

    return run
