"""Fixtures of the tests that compare ftc with PyTorch."""

import pytest
import torch
import transformers

from parity.cases import Case
from parity.families import FAMILIES

# Tiny tensors gain nothing from threads.
torch.set_num_threads(1)
transformers.logging.disable_progress_bar()


@pytest.fixture(scope="session")
def family(tmp_path_factory, compiler):
    """Gives the one Case of a family, so that test files share its trainers."""
    cases = {}

    def get(name):
        if name not in cases:
            case = Case(tmp_path_factory.mktemp(name), compiler)
            cases[name] = case.with_model(FAMILIES[name])
        return cases[name]

    return get
