"""Losses, optimizers, clipping, schedules and freezing match PyTorch's."""

from functools import partial

import pytest
import torch
import transformers
from transformers.optimization import get_cosine_with_min_lr_schedule_with_warmup

from parity import oracle
from parity.cases import ADAMW, SGD, STEPS
from parity.matching import assert_gradients_match, assert_runs_match


@pytest.fixture
def case(family):
    return family("qwen2")


@pytest.mark.parametrize("normalize", ["tokens", "examples"])
def test_weighted_examples(case, normalize):
    compiled = SGD.settings | {"loss.normalize": normalize}
    # Summing an example's tokens makes the gradient some fifty times larger.
    settings = {"data.weight": "weight", "train.accumulate": 2, "optimizer.lr": 5e-4}
    actual = case.train(compiled, settings)
    expected = case.train_oracle(
        partial(SGD.make, lr=5e-4),
        weight="weight",
        loss=partial(oracle.cross_entropy, normalize=normalize),
    )
    assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)


@pytest.mark.parametrize(
    ("optimizer", "norm_type", "limit"),
    [(SGD, 2, 1.5), (ADAMW, 2, 0.01), (SGD, 1, 20), (SGD, float("inf"), 0.05)],
    ids=["sgd", "adamw", "sum", "largest"],
)
def test_clipping(case, optimizer, norm_type, limit):
    compiled = optimizer.settings
    if norm_type != 2:
        compiled = compiled | {"optimizer.norm_type": norm_type}
    actual = case.train(compiled, {"optimizer.clip_norm": limit})
    expected = case.train_oracle(optimizer.make, clip_norm=limit, norm_type=norm_type)
    assert max(expected.norms) > limit
    assert_runs_match(actual, expected)


@pytest.mark.parametrize("optimizer", [SGD, ADAMW], ids=["sgd", "adamw"])
@pytest.mark.parametrize("decay", ["matrices", "all"])
def test_weight_decay(case, optimizer, decay):
    def make(parameters):
        groups = parameters if decay == "all" else oracle.decay_matrices(parameters)
        return optimizer.make(groups, weight_decay=0.3)

    compiled = optimizer.settings | (
        {"optimizer.decay": "all"} if decay == "all" else {}
    )
    actual = case.train(compiled, {"optimizer.weight_decay": 0.3})
    assert_runs_match(actual, case.train_oracle(make))


def test_adamw_betas(case):
    actual = case.train(
        ADAMW.settings, {"optimizer.beta1": 0.6, "optimizer.beta2": 0.8}
    )
    assert_runs_match(actual, case.train_oracle(partial(ADAMW.make, betas=(0.6, 0.8))))


@pytest.mark.parametrize(
    "options", [{"momentum": 0}, {"nesterov": True}, {"dampening": 0.4}], ids=str
)
def test_sgd_variants(case, options):
    settings = {f"optimizer.{key}": value for key, value in options.items()}
    expected = case.train_oracle(partial(SGD.make, **options))
    assert_runs_match(case.train(SGD.settings | settings), expected)


def constant(optimizer, warmup, floor):
    return transformers.get_constant_schedule_with_warmup(optimizer, warmup)


def linear(optimizer, warmup, floor):
    return transformers.get_polynomial_decay_schedule_with_warmup(
        optimizer, warmup, STEPS, lr_end=floor * optimizer.defaults["lr"], power=1
    )


def cosine(optimizer, warmup, floor):
    return get_cosine_with_min_lr_schedule_with_warmup(
        optimizer, warmup, STEPS, min_lr_rate=floor
    )


@pytest.mark.parametrize(
    ("schedule", "warmup", "warmup_steps", "floor"),
    [
        (constant, 3, 3, 0),
        (linear, 0, 0, 0),
        (linear, 0.21, 3, 0.2),
        (cosine, 2, 2, 0),
        (cosine, 0.1, 1, 0.3),
    ],
)
def test_schedule(case, schedule, warmup, warmup_steps, floor):
    compiled = SGD.settings | {"schedule.kind": schedule.__name__}
    settings = {"schedule.warmup": warmup} | (
        {"schedule.floor": floor} if floor else {}
    )
    make = partial(schedule, warmup=warmup_steps, floor=floor)
    expected = case.train_oracle(SGD.make, make_schedule=make)
    assert_runs_match(case.train(compiled, settings), expected)


def test_frozen_parameters(case):
    """They get no gradient, no decay and no part in the norm."""
    patterns = ["model.embed_tokens.*", "model.layers.0.mlp.*", "*.k_proj.bias"]
    model = oracle.load_model(case.model)
    model.model.embed_tokens.requires_grad_(False)
    model.model.layers[0].mlp.requires_grad_(False)
    for layer in model.model.layers:
        layer.self_attn.k_proj.bias.requires_grad_(False)

    def make(parameters):
        return SGD.make(oracle.decay_matrices(parameters), weight_decay=0.1)

    compiled = SGD.settings | {"model.freeze": patterns}
    actual = case.train(compiled, {"optimizer.weight_decay": 0.1})
    expected = case.train_oracle(make, model=model)
    assert_runs_match(actual, expected)
    assert actual.gradients.keys() == expected.gradients.keys()
    unchanged = {n for n, u in actual.updates.items() if not torch.count_nonzero(u)}
    assert unchanged == {n for n, p in model.named_parameters() if not p.requires_grad}
