"""DPO and its relatives match TRL."""

import math
import shutil
from functools import partial

import pytest
import torch
from torch.nn.functional import logsigmoid

from harness import read_jsonl
from harness.models import EOS_ID, write_model
from parity import oracle
from parity.cases import BATCH, Optimizer
from parity.families import FAMILIES, GPT2_WITH_DROPOUT
from parity.matching import (
    assert_gradients_match,
    assert_runs_match,
    read_history,
    read_weights,
)
from parity.preference import make_pair_case, train_with_trl

# Gentle, since a pair that is learnt has a loss too near zero to compare.
SGD = Optimizer(
    {"optimizer.kind": "sgd", "optimizer.lr": 2e-4, "optimizer.momentum": 0.9},
    partial(torch.optim.SGD, lr=2e-4, momentum=0.9),
)
ADAMW = Optimizer(
    {"optimizer.kind": "adamw", "optimizer.lr": 1e-4, "optimizer.eps": 1e-4},
    partial(torch.optim.AdamW, lr=1e-4, eps=1e-4, weight_decay=0),
)
REWARDS = {
    "chosen_reward": "rewards/chosen",
    "rejected_reward": "rewards/rejected",
    "margin": "rewards/margins",
}


@pytest.fixture(scope="module")
def case(tmp_path_factory, compiler):
    return make_pair_case(tmp_path_factory.mktemp("pairs"), compiler, FAMILIES["qwen3"])


@pytest.mark.parametrize(
    ("optimizer", "settings", "options"),
    [
        (SGD, {}, {}),
        (ADAMW, {"loss.beta": 0.05}, {"beta": 0.05}),
        (SGD, {"loss.kind": "hinge"}, {"loss_type": ["hinge"]}),
        (SGD, {"loss.kind": "ipo"}, {"loss_type": ["ipo"]}),
        (
            SGD,
            {"loss.sft": 0.5},
            {"loss_type": ["sigmoid", "sft"], "loss_weights": [1, 0.5]},
        ),
    ],
    ids=["sgd", "adamw", "hinge", "ipo", "sft"],
)
def test_matches_trl(case, optimizer, settings, options):
    run = case.run(optimizer.settings | settings)
    expected, logs = train_with_trl(case, optimizer.make, **options)
    assert_runs_match(read_history(run, case.model), expected)
    for ours, theirs in REWARDS.items():
        assert run.column(ours) == pytest.approx(
            [log[theirs] for log in logs], abs=1e-3
        )
    # At first the margin is zero, so rounding decides which answer wins.
    accuracies = [log["rewards/accuracies"] for log in logs]
    assert run.column("accuracy")[1:] == pytest.approx(accuracies[1:])


def test_starts_at_ln_2_and_the_margin_rises(case):
    run = case.run(SGD.settings)
    assert run.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)
    assert run.column("loss", "eval")[0] == pytest.approx(math.log(2), abs=1e-4)
    assert run.column("margin")[-1] > 0.1


def test_rewards_start_at_zero_in_16_bits_and_despite_dropout(tmp_path, compiler):
    case = make_pair_case(tmp_path, compiler, GPT2_WITH_DROPOUT)
    run = case.run({"train.precision": "bf16"}, {"train.steps": 1})
    for reward in REWARDS:
        assert run.column(reward) == pytest.approx([0], abs=1e-4)
    assert run.column("loss") == pytest.approx([math.log(2)], abs=1e-4)


def score_answers(model, row, tokenizer):
    prompt = tokenizer.encode(row["prompt"])
    for side in ("chosen", "rejected"):
        answer = torch.tensor([*tokenizer.encode(row[side]), EOS_ID])
        logits = model(torch.tensor([prompt + answer.tolist()])).logits[0]
        yield logits[len(prompt) - 1 : -1].log_softmax(-1).gather(1, answer[:, None])


@pytest.mark.parametrize("kind", ["dpo", "simpo"])
def test_smoothed_losses_follow_their_formulas(case, kind):
    from transformers import AutoTokenizer

    model = oracle.load_model(case.model)
    tokenizer = AutoTokenizer.from_pretrained(case.model)
    loss = 0
    for row in read_jsonl(case.train_file)[:BATCH]:
        chosen, rejected = score_answers(model, row, tokenizer)
        if kind == "simpo":
            margin = 2.0 * (chosen.mean() - rejected.mean()) - 0.5
        else:
            margin = 0.1 * (chosen.sum() - rejected.sum())
            margin = margin - margin.detach()
        loss -= (0.8 * logsigmoid(margin) + 0.2 * logsigmoid(-margin)) / BATCH
    loss.backward()

    actual = case.train(
        SGD.settings | {"loss.kind": kind}, {"loss.label_smoothing": 0.2}
    )
    assert actual.losses[0] == pytest.approx(loss.item(), rel=1e-4)
    assert_gradients_match(
        actual.gradients, {n: p.grad for n, p in model.named_parameters()}
    )


@pytest.mark.parametrize(
    ("compiled", "settings", "flags"),
    [
        ({}, {"data.share_prompt": False}, ()),
        ({}, {"train.accumulate": BATCH}, ()),
        ({"train.recompute": "all", "train.loss_chunk": 40}, {}, ()),
        ({"train.micro_tokens": 256}, {}, ("-O0",)),
    ],
    ids=["unshared", "passes", "recompute-chunks", "O0"],
)
def test_changes_results_by_rounding_alone(case, compiled, settings, flags):
    expected = case.train(SGD.settings)
    actual = case.train(SGD.settings | compiled, settings, flags)
    assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)


def test_sharing_saves_a_prompt_a_pair(case):
    shared = case.run(SGD.settings).column("tokens")[0]
    unshared = case.run(SGD.settings, {"data.share_prompt": False}).column("tokens")[0]
    assert unshared - shared == 40 + 1 + 64


def test_sliding_window(tmp_path, compiler):
    case = make_pair_case(tmp_path, compiler, FAMILIES["mistral"])
    assert_runs_match(case.train(SGD.settings), train_with_trl(case, SGD.make)[0])


def test_another_reference(case, tmp_path):
    other = write_model(tmp_path / "other", FAMILIES["qwen3"], seed=1)
    actual = case.train(SGD.settings, {"loss.reference": other})
    expected, _ = train_with_trl(case, SGD.make, reference=oracle.load_model(other))
    assert_runs_match(actual, expected)


def test_a_resume_refuses_a_reference_that_has_changed(case, tmp_path):
    trainer = case.compiler.compile(case.recipe, case.fixed | SGD.settings)
    other = write_model(tmp_path / "other", FAMILIES["qwen3"], seed=1)
    settings = {"loss.reference": other}
    first = trainer.train(tmp_path / "first", settings)
    write_model(other, FAMILIES["qwen3"], seed=2)
    flags = ["--resume", first.checkpoint(4)]
    refused = trainer.train(tmp_path / "again", settings, flags, status=2)
    assert "--allow-change loss.reference" in refused.stderr


def test_reference_is_cached_by_content(case, tmp_path):
    trainer = case.compiler.compile(case.recipe, case.fixed | SGD.settings)
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    first = trainer.train(tmp_path / "first", env=env)
    copy = shutil.copytree(case.model, tmp_path / "copy")
    second = trainer.train(tmp_path / "second", {"model.from": copy}, env=env)
    third = trainer.train(
        tmp_path / "third", {"model.from": first.out / "final"}, env=env
    )
    assert [len(run.events("reference")) for run in (first, second, third)] == [1, 0, 1]
    assert second.column("loss") == first.column("loss")
    assert third.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)


def test_resume_without_the_cache_keeps_the_first_reference(case, tmp_path):
    trainer = case.compiler.compile(case.recipe, case.fixed | SGD.settings)
    start = case.run(SGD.settings).out / "final"
    whole = trainer.train(tmp_path / "whole", flags=["--init-from", start])
    assert whole.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)
    resumed = trainer.train(
        tmp_path / "resumed",
        flags=["--resume", whole.checkpoint(4)],
        env={"XDG_CACHE_HOME": str(tmp_path / "empty")},
    )
    ours, theirs = (read_weights(run.out / "final") for run in (resumed, whole))
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)
