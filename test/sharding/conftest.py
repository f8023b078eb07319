"""Fixtures of the tests that train on several ranks."""

import pytest

from parity.cases import Case
from parity.families import GPT2_WITH_DROPOUT


@pytest.fixture(scope="session")
def text(tmp_path_factory, compiler):
    """Seven uneven examples in steps of 3, 3 and 1, so that some ranks get none."""
    case = Case(tmp_path_factory.mktemp("text"), compiler)
    case.fixed |= {"train.micro_tokens": 160, "optimizer.clip_norm": 1.0}
    return case.with_model(GPT2_WITH_DROPOUT)
