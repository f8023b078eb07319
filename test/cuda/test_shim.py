"""The SIMT shim computes as CUDA does, and catches what CUDA leaves undefined."""

from pathlib import Path

import numpy
import pytest
import torch

from harness import ROOT
from harness.simt import Count, Fault, build, needs_toolkit

pytestmark = needs_toolkit

SOURCES = [
    ROOT / "passes/emit/cuda/prelude/Base.cuh",
    Path(__file__).parent / "Inputs/shim.cu",
]


def build_kernels(sanitize):
    return build("".join(path.read_text() for path in SOURCES), sanitize=sanitize)


@pytest.fixture(scope="module")
def plain():
    return build_kernels(sanitize=False)


@pytest.fixture(scope="module")
def sanitized():
    return build_kernels(sanitize=True)


@pytest.fixture(params=["plain", "sanitized"])
def kernels(request):
    return request.getfixturevalue(request.param)


def floats(count):
    return numpy.arange(count, dtype=numpy.float32)


def test_collectives(kernels):
    out = numpy.zeros((64, 7), numpy.int32)
    kernels.launch("collectives", 1, 64, [out])
    for thread, row in enumerate(out.tolist()):
        lane = thread % 32
        assert row == [
            thread ^ 5,
            thread // 8 * 8 + 3,
            thread + 2 if thread % 16 < 14 else thread,
            10 if thread < 32 else 15,
            6,
            15 if lane < 16 else 16,
            lane - 31,
        ]


def test_counts_and_16_bit_types(kernels):
    x = torch.linspace(-3, 3, 200).bfloat16()
    y = torch.ones(200, dtype=torch.float16)
    kernels.launch("scale", 2, 128, [Count(live=160, start=10, padded=180), x, y, 0.3])
    assert torch.equal(y[:150], (x[:150].float() * 0.3).half())
    assert y[150:].tolist() == [0] * 30 + [1] * 20


def test_barrier(kernels):
    x = floats(64)
    kernels.launch("mirror", 1, 64, [x, True, 0])
    assert x.tolist() == floats(64)[::-1].tolist()
    with pytest.raises(Fault, match="has a race"):
        kernels.launch("mirror", 1, 64, [x, False, 0])


def test_race_between_blocks(plain):
    with pytest.raises(Fault, match="has a race"):
        plain.launch("lastBlockWins", 2, 1, [numpy.zeros(1, numpy.int32)])


def test_each_block_gets_poisoned_shared_memory(kernels):
    x = floats(6)
    kernels.launch("stale", 3, 1, [x], shared_bytes=4)
    assert numpy.isnan(x).all()


def test_overrun_of_shared_memory(plain, sanitized):
    with pytest.raises(Fault, match="global-buffer-overflow"):
        sanitized.launch("mirror", 1, 64, [floats(64), True, 1])
    with pytest.raises(Fault, match="overrun of the 0 bytes of dynamic shared"):
        plain.launch("stale", 1, 1, [floats(2)])


@pytest.mark.parametrize("index", [-4, 64])
def test_overrun_of_a_buffer(plain, sanitized, index):
    with pytest.raises(Fault, match="overrun of parameter 2"):
        plain.launch("move", 1, 1, [floats(64), 0, floats(64), index])
    with pytest.raises(Fault, match="use-after-poison"):
        sanitized.launch("move", 1, 1, [floats(64), index, floats(64), 0])


def test_one_buffer_given_twice(plain):
    x = floats(8)
    plain.launch("move", 1, 1, [x, 4, x, 0])
    assert x.tolist() == [4, 5, 6, 7] * 2


def test_misaligned_vector(kernels):
    with pytest.raises(Fault, match="misaligned access of 16 bytes"):
        kernels.launch("move", 1, 1, [floats(8), 2, floats(8), 0])


DIVERGENCES = [
    "divergent barrier.*thread 0 has exited",
    "divergent barrier.*waits elsewhere",
    "deadlock: thread 0",
    "divergent warp: only lanes 0xfffffffe",
    "leaves out its own lane",
]


@pytest.mark.parametrize("message", DIVERGENCES)
def test_divergence(plain, message):
    with pytest.raises(Fault, match=message):
        plain.launch("diverge", 1, 64, [DIVERGENCES.index(message)])


@pytest.mark.parametrize(
    ("threads", "arguments", "shared_bytes", "message"),
    [
        (2, [floats(2)], 4, "its launch bound is 1"),
        (1, [floats(2)], 164 << 10, "sm_80 has no 167936 bytes"),
        (1, [], 4, "takes 1 arguments"),
        (1, [numpy.zeros(2)], 4, "doesn't fit its parameter"),
    ],
)
def test_bad_launch(plain, threads, arguments, shared_bytes, message):
    with pytest.raises(Fault, match=message):
        plain.launch("stale", 1, threads, arguments, shared_bytes)
