"""An adapter also trains the rows of tokens that its base never learnt."""

import json
import math

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from harness.models import EOS_ID, forget_tokens, write_examples
from harness.trainer import ftc, set_flags
from parity import oracle
from parity.cases import ADAMW, SGD, Case
from parity.families import FAMILIES
from parity.matching import assert_losses_match
from parity.preference import make_pair_case
from parity.test_lora import (
    LORA,
    assert_resumes_exactly,
    assert_trains_as_peft,
    evaluate,
    load_with_peft,
)

# The examples hold "a" and "b", and no "Z".
A, B, Z = 64, 65, 57
COMPILED = ADAMW.settings | LORA


def make_case(folder, compiler, name, tokens=(A, Z, EOS_ID), noise=0.0):
    case = Case(folder, compiler).with_model(FAMILIES[name])
    forget_tokens(case.model, tokens, noise)
    return case


def read_tokens(run):
    config = json.loads((run.out / "final" / "adapter_config.json").read_text())
    return config.get("trainable_token_indices")


@pytest.fixture(scope="module")
def untied(tmp_path_factory, compiler):
    return make_case(tmp_path_factory.mktemp("untied"), compiler, "llama2")


@pytest.mark.filterwarnings("error:.*missing adapter keys")
def test_rows_of_both_tables_match_peft(untied, tmp_path):
    run = assert_trains_as_peft(untied, ADAMW, {}, tmp_path)
    tokens = [A, EOS_ID]
    assert read_tokens(run) == {"lm_head": tokens, "model.embed_tokens": tokens}
    assert_resumes_exactly(untied, COMPILED, run)


@pytest.mark.parametrize("name", ["qwen2", "gpt2"])
def test_rows_of_a_tied_table_match_peft(tmp_path, compiler, name):
    """In published models such rows are close, and seldom equal."""
    case = make_case(tmp_path, compiler, name, noise=0.01)
    run = assert_trains_as_peft(case, SGD, {}, tmp_path / "peft")
    assert list(read_tokens(run).values()) == [[A, EOS_ID]]


def test_only_such_rows_let_it_learn_to_stop(untied, tmp_path):
    rows = write_examples(tmp_path / "rows.jsonl", [(3, 3)])
    (example,) = oracle.read_examples(untied.model, rows)
    learning = {"optimizer.lr": 0.01, "train.steps": 100, "checkpoint.every": 100}
    learning |= {"data.train": rows, "data.eval": "none"}

    def find_chance_of_stopping(settings):
        run = untied.run(COMPILED | settings, learning)
        model = load_with_peft(untied, run.out / "final")
        return oracle.trained_logits(model, example)[-1].softmax(0)[EOS_ID].item()

    assert find_chance_of_stopping({}) > 0.9
    # It shares its row with five other tokens.
    assert find_chance_of_stopping({"adapter.token_rows": 0}) <= 1 / 6


def test_transformers_loads_the_rows_without_peft_model(untied):
    run = untied.run(COMPILED)
    assert read_tokens(run)
    model = AutoModelForCausalLM.from_pretrained(run.out / "final")
    assert_losses_match(evaluate(untied, model), run.column("loss", "eval")[-1])


def test_a_row_of_zeros_is_untrained(untied, tmp_path):
    """Llama 3's embedding has those, with a head that differs from row to row."""
    model = Case(tmp_path, None).with_model(FAMILIES["llama2"]).model
    weights = load_file(model / "model.safetensors")
    weights["model.embed_tokens.weight"][B] *= 1e-20
    save_file(weights, model / "model.safetensors")
    run = untied.run(COMPILED, {"model.from": model, "train.steps": 1})
    assert read_tokens(run)["model.embed_tokens"] == [B]


def test_too_many_tokens_stop_the_run(untied, tmp_path):
    settings = untied.fixed | COMPILED | {"adapter.token_rows": 1}
    run = untied.compiler.compile(untied.recipe, settings).train(tmp_path, status=2)
    assert "adapter.token_rows = 2" in run.stderr


def test_the_plan_counts_only_the_slots(untied):
    def count_bytes(slots):
        settings = untied.fixed | COMPILED | {"adapter.token_rows": slots}
        plan = json.loads(
            ftc("plan", untied.recipe, "--json", *set_flags(settings)).stdout
        )
        return plan["device"]["optimizer_state"]

    # Two tables, with two moments of 36 floats for each slot.
    assert count_bytes(32) - count_bytes(0) == 2 * 2 * 32 * 36 * 4


def test_a_later_run_keeps_the_rows(untied):
    first = untied.run(COMPILED)
    for settings, flags in [
        ({"model.from": first.out / "final"}, []),
        ({}, ["--init-from", first.out / "final"]),
        ({}, ["--init-from", first.checkpoint(10)]),
    ]:
        later = untied.run(COMPILED, settings | {"train.steps": 1}, flags=flags)
        assert later.column("loss", "eval")[0] == first.column("loss", "eval")[-1]
        assert read_tokens(later) == read_tokens(first)


def test_a_run_that_began_without_rows_goes_on_without(untied):
    before = untied.run(COMPILED | {"adapter.token_rows": 0})
    flags = ["--resume", before.checkpoint(4), "--allow-change", "adapter.token_rows"]
    after = untied.run(COMPILED, flags=flags)
    assert after.column("loss") == before.column("loss")[4:]
    assert read_tokens(after) is None


def test_the_reference_has_the_bases_weights(tmp_path, compiler):
    case = make_pair_case(tmp_path, compiler, FAMILIES["qwen2"])
    forget_tokens(case.model, [A, EOS_ID])
    compiled = COMPILED | {"adapter.train_whole": ["norm"]}
    whole = case.run(compiled)
    assert whole.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)
    # With an empty cache, the reference scores the data after the rows have moved.
    resumed = compiler.compile(case.recipe, case.fixed | compiled).train(
        tmp_path / "resumed",
        flags=["--resume", whole.checkpoint(4)],
        env={"XDG_CACHE_HOME": str(tmp_path / "empty")},
    )
    assert "scored the data" in resumed.stderr
    assert resumed.column("loss") == whole.column("loss")[4:]
    rows = "model.embed_tokens.token_adapter.trainable_tokens_delta"
    start, end = (
        load_file(whole.checkpoint(step) / "model.safetensors")[rows] for step in (1, 4)
    )
    assert not torch.equal(start, end)
