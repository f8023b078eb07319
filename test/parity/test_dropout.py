"""Dropout keeps the right share, scales it, and draws afresh for everything."""

import math

import pytest
import torch

from harness.models import write_examples
from parity.cases import INPUTS
from parity.matching import read_gradients

TOKENS, VOCABULARY, HEADS = 150, 257, 2
RATES = {"plain": 0.3, "attended": 0.2}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, compiler):
    """One for each of two seeds."""
    folder = tmp_path_factory.mktemp("masks")
    data = write_examples(folder / "train.jsonl", [(8, TOKENS - 10)])
    settings = {"data.train": data, "data.eval": data}
    trainer = compiler.compile(INPUTS / "dropout.ftc", settings)
    return [trainer.train(folder / f"{s}", {"train.seed": s}) for s in (0, 1)]


def read_factors(run, name, step=1):
    """[token, channel] for plain dropout, and [query, head, key] for attention."""
    factors = read_gradients(run, step)[name]
    if step == 2:
        factors = factors - 0.5 * read_gradients(run)[name]
    return factors


def read_kept(run, name, step=1):
    """1 where kept, 0 where dropped, and NaN for a key after its query."""
    kept = (read_factors(run, name, step) > 0.5).float()
    if name == "attended":
        later = torch.ones(TOKENS, VOCABULARY).triu(1).bool()
        kept.masked_fill_(later[:, None], math.nan)
    return kept


def assert_mean(trials, chance):
    """To four standard deviations."""
    trials = trials[~trials.isnan()]
    spread = math.sqrt(chance * (1 - chance) / len(trials))
    assert trials.mean().item() == pytest.approx(chance, abs=4 * spread)


@pytest.mark.parametrize("name", RATES)
def test_rate_and_scale(runs, name):
    kept = read_kept(runs[0], name)
    assert_mean(kept, 1 - RATES[name])
    expected = kept.nan_to_num() / (1 - RATES[name])
    torch.testing.assert_close(read_factors(runs[0], name), expected)


@pytest.mark.parametrize("name", RATES)
def test_draws_are_independent(runs, name):
    kept = read_kept(runs[0], name)
    pairs = [(kept, read_kept(runs[1], name)), (kept, read_kept(runs[0], name, step=2))]
    for axis in range(kept.ndim):
        neighbours = kept.movedim(axis, 0)
        pairs.append((neighbours[:-1:2], neighbours[1::2]))
    for first, second in pairs:
        assert_mean(first * second, (1 - RATES[name]) ** 2)


def test_off_in_evaluation(runs):
    entries = TOKENS * VOCABULARY + HEADS * TOKENS * (TOKENS + 1) / 2
    assert runs[0].column("loss", "eval")[-1] == pytest.approx(entries, rel=1e-5)
