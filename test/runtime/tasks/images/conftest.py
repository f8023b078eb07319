"""Trainers whose one layer looks at one pixel, so that tests can predict them."""

import pytest

from harness.images import Probe


@pytest.fixture
def binary(compiler, tmp_path):
    return Probe(compiler, tmp_path, classes=1)


@pytest.fixture
def multi(compiler, tmp_path):
    return Probe(compiler, tmp_path, classes=4)
