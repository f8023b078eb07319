"""The doubles of the driver and cuBLASLt compute, and enforce NVIDIA's rules."""

import signal

import numpy
import pytest

from harness import BUILD
from harness.gpu import Gpu
from harness.simt import FAULT_STATUS, needs_toolkit
from harness.trainer import execute

pytestmark = needs_toolkit


def run(name, status=0, **switches):
    env = Gpu(**switches).environment()
    return execute(BUILD / "bin" / "ftc-misuse", name, status=status, env=env)


def read_floats(name):
    return [float(word) for word in run(name).stdout.split()]


def test_copies_and_replays():
    assert read_floats("round-trip") == [0, 1, 2, 3]
    assert read_floats("replay") == [8, 9, 10, 11]


def test_product_is_column_major():
    a = numpy.arange(64, 76).reshape(3, 4).T[:2]
    b = numpy.arange(128, 134).reshape(2, 3).T
    c = numpy.arange(4).reshape(2, 2).T
    assert read_floats("product") == (a @ b + 2 * c).T.ravel().tolist()


@pytest.mark.parametrize("name", ["fresh-memory", "early-read"])
def test_poison(name):
    assert numpy.isnan(read_floats(name)).tolist() == [True] * 4


def test_the_host_cannot_read_device_memory():
    run("host-read", status=-signal.SIGSEGV)


MISUSES = {
    "early-reuse": "reused before its upload",
    "overrun": "overrun of an allocation by 1 bytes",
    "other-thread": "no current context",
    "default-stream": "is the default stream",
    "wait-in-capture": "cuStreamSynchronize waits for a stream during a capture",
    "pageable-in-capture": "cuMemcpyDtoHAsync_v2 waits for a stream during a capture",
    "product:leading": "has the leading dimension 1",
    "product:shape": "3 x 2 times 3 x 2 is not 2 x 2",
    "product:alignment": "B is not aligned to 256 bytes",
    "product:workspace": "the workspace is smaller",
    "product:tf32": "sums and scalars must be f32",
    "product:split-sums": "split sums in 16 bits",
    "product:host-matrix": "is not device memory",
}


@pytest.mark.parametrize("name", MISUSES)
def test_misuse(name):
    assert MISUSES[name] in run(name, FAULT_STATUS).stderr


@pytest.mark.parametrize("decline", ["empty", "error"])
def test_using_a_declined_algorithm(decline):
    result = run("product", FAULT_STATUS, decline=decline)
    assert "the heuristic didn't give this algorithm" in result.stderr
