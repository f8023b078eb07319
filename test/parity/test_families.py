"""Every model family matches transformers."""

import json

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


def test_the_export_keeps_the_layout_of_rope(family, name):
    """transformers 4 takes its default for a base that only version 5 can find."""
    case = family(name)
    exported, source = (
        json.loads((folder / "config.json").read_text())
        for folder in (case.run(SGD.settings).out / "final", case.model)
    )
    for key in ("rope_theta", "rope_scaling", "rope_parameters"):
        assert exported.get(key) == source.get(key)
