"""Products with batch axes or groups match PyTorch, with their gradients."""

import pytest
from safetensors.torch import save_file

from harness.models import write_tokenizer
from parity.cases import INPUTS, SGD, Case
from parity.matching import assert_gradients_match, assert_runs_match
from parity.products import SORTED_ROWS, Products, write_grouped


@pytest.fixture(scope="module")
def case(tmp_path_factory, compiler):
    case = Case(tmp_path_factory.mktemp("products"), compiler, INPUTS / "products.ftc")
    write_tokenizer(case.model)
    save_file(Products().state_dict(), case.model / "model.safetensors")
    case.fixed |= {"model.tokenizer": case.model, "model.init": "pretrained"}
    return case


def train_like_pytorch(case, flags, settings):
    """Gives the products of the plan."""
    actual = case.train({}, settings, flags)
    expected = case.train_oracle(SGD.make, model=Products())
    assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)
    plan = case.compiler.compile(case.recipe, case.fixed, flags).read_plan()
    return [
        each["product"] for each in plan["functions"]["accumulate"] if "product" in each
    ]


def test_batches(case):
    products = train_like_pytorch(case, (), {})
    # Three of the mixer's, each with two gradients. The fourth's entries are too small.
    assert sum(product["batch"] != 1 for product in products) == 9


def test_groups(case, tmp_path):
    grouped = write_grouped(case.recipe, case.fixed, tmp_path / "grouped.mlir")
    products = train_like_pytorch(case, ("--compile-from", grouped), SORTED_ROWS)
    assert sum("groupEnds" in product for product in products) == 3
