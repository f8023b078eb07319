"""What a rank holds, as planned and as measured."""

import pytest

from harness import ROOT
from harness.memory import assert_near_plan, plan
from harness.models import TINY_LLAMA, write_examples, write_model
from harness.simt import needs_toolkit
from harness.trainer import ftc, set_flags
from parity.cases import INPUTS
from sharding.meshes import mesh

RECIPE_7B = ROOT / "recipes" / "sft_chat_7b.ftc"
FOR_GPUS = ("--target", "cuda", "--arch", "sm_80")
PARAMETERS_7B = 7_615_616_512


def count_state(memory):
    return memory["weights"] + memory["gradients"] + memory["optimizer_state"]


@pytest.fixture
def qwen_7b(shared_data):
    return {"model.from": shared_data / "hf" / "Qwen2.5-7B-Instruct"}


def test_the_7b_recipe_fits(qwen_7b):
    report = plan(RECIPE_7B, qwen_7b, *FOR_GPUS)
    assert report["device_bytes"] <= 32 << 30
    # A GPU has a quarter of the gradients, and of the weights in 16 bits but for
    # the embedding.
    assert count_state(report["device"]) < 6.2 * PARAMETERS_7B / 4
    assert report["host"]["optimizer_state"] == 8 * PARAMETERS_7B / 4


@pytest.mark.long
@needs_toolkit
def test_the_7b_recipe_compiles(qwen_7b, tmp_path):
    ftc(
        "compile", RECIPE_7B, "-o", tmp_path / "trainer", *FOR_GPUS, *set_flags(qwen_7b)
    )
    assert (tmp_path / "trainer").exists()


def test_ranks_on_a_cpu_divide_a_share_of_its_memory(text):
    settings = text.fixed | {"train.memory": "75%"}
    alone, shared = (plan(text.recipe, settings | s) for s in ({}, mesh(3, 0)))
    assert shared["budget_bytes"] == pytest.approx(alone["budget_bytes"] / 3)


def test_stage_3_on_4_ranks_holds_a_quarter(tmp_path, compiler):
    sizes = {"hidden_size": 510, "intermediate_size": 1531, "num_attention_heads": 5}
    sizes |= {"num_key_value_heads": 1, "num_hidden_layers": 12}
    settings = {
        "model.from": write_model(tmp_path / "model", TINY_LLAMA | sizes),
        "data.train": write_examples(tmp_path / "train.jsonl", [(5, 9)] * 8),
        "optimizer.kind": "adamw",
        "checkpoint.every": "never",
        "train.micro_tokens": 32,
        "train.batch": 4,
    }
    recipe = INPUTS / "causal_lm.ftc"
    alone, shared = (plan(recipe, settings | s) for s in ({}, mesh(4, 3)))
    assert count_state(shared["device"]) <= 0.3 * count_state(alone["device"])

    run = compiler.compile(recipe, settings | mesh(4, 3)).train(tmp_path / "run")
    peak = run.column("memory_bytes")[-1]
    assert_near_plan(peak, shared)
    assert peak < 0.5 * count_state(alone["device"])
