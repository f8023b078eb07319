"""Every model family matches transformers."""

import pytest

from parity.cases import ADAMW, SGD
from parity.families import FAMILIES
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    assert_runs_match,
)

pytestmark = pytest.mark.parametrize("name", FAMILIES)


def test_sgd(family, name):
    case = family(name)
    actual, expected = case.train(SGD.settings), case.train_oracle(SGD.make)
    assert_losses_match(actual.losses[0], expected.losses[0])
    assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)


def test_adamw(family, name):
    case = family(name)
    assert_runs_match(case.train(ADAMW.settings), case.train_oracle(ADAMW.make))


def test_transformers_loads_the_export(family, name):
    case = family(name)
    run = case.run(SGD.settings)
    loss = run.column("loss", "eval")[-1]
    assert_losses_match(loss, case.evaluate_oracle(run.out / "final"))
    assert loss < 0.99 * case.evaluate_oracle(case.model)
