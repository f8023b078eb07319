"""A trainer takes the memory that was planned, from its first step to its last."""

import json

import pytest

from harness import ROOT
from harness.memory import MIB, assert_near_plan, plan, train_measured
from harness.models import write_examples

RECIPES = ROOT / "recipes"
ENDLESS = {"train.epochs": "none"}

TINY = {
    "sft": ("offline.ftc", {"model.width": 16, "model.layers": 1, "train.batch": 2}),
    "dpo": (
        "dpo_custom.ftc",
        {"model.width": 16, "model.depth": 1, "train.batch": 1, "loss.kind": "dpo"},
    ),
    "segmentation": (
        "segmentation.ftc",
        {"model.widths": [4], "data.size": [16, 16], "train.batch": 2},
    ),
}


@pytest.mark.parametrize(
    "task", ["sft", pytest.param("dpo", marks=pytest.mark.long), "segmentation"]
)
def test_memory_does_not_grow(compiler, tmp_path, monkeypatch, task):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    name, settings = TINY[task]
    busy = {"train.steps": 500, "eval.every": 25, "eval.limit": 4}
    settings = settings | ENDLESS | busy | {"checkpoint.every": 25}
    run, peak = train_measured(compiler.compile(RECIPES / name, settings), tmp_path)
    assert_near_plan(peak, plan(RECIPES / name, settings))
    peaks = run.column("memory_bytes")
    print(f"grew by {(peaks[499] - peaks[50]) / MIB:.2f} MiB")
    assert peaks[499] - peaks[50] < MIB


FULL_SIZE = {
    "sft": ("quickstart.ftc", {"train.batch": 8}),
    "sft-lora-bf16": (
        "quickstart.ftc",
        {"train.batch": 4, "adapter.kind": "lora", "train.precision": "bf16"},
    ),
    "dpo": ("dpo.ftc", {"train.batch": 2}),
    "segmentation": ("segmentation.ftc", {"data.size": [256, 256]}),
    "segmentation-bf16": (
        "segmentation.ftc",
        {"data.size": [256, 256], "train.precision": "bf16"},
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("task", FULL_SIZE)
def test_peak_is_as_planned(compiler, tmp_path, task):
    name, settings = FULL_SIZE[task]
    settings = settings | {"train.steps": 2, "eval.limit": 2}
    if name == "quickstart.ftc":
        settings["eval.max_new_tokens"] = 4
    _, peak = train_measured(compiler.compile(RECIPES / name, settings), tmp_path)
    assert_near_plan(peak, plan(RECIPES / name, settings))


QWEN_500M = {
    "model_type": "qwen2",
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "vocab_size": 151936,
    "rope_theta": 1e6,
    "tie_word_embeddings": True,
}

QWEN_RECIPE = """
model causal_lm { from = "model", init = random, tokenizer = bytes }
data prompt_response { train = "train.jsonl", max_length = 2048 }
loss cross_entropy {}
optimizer adamw { lr = 1e-5 }
train { steps = 1, batch = 1 }
checkpoint { every = never, dtype = bf16 }
"""


@pytest.mark.long
def test_half_a_billion_parameters_under_three_budgets(compiler, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "config.json").write_text(json.dumps(QWEN_500M))
    write_examples(tmp_path / "train.jsonl", [(1, 2045)])
    recipe = tmp_path / "recipe.ftc"
    recipe.write_text(QWEN_RECIPE)
    state = 16 * 494_032_768

    runs, work = [], []
    for share in 1.08, 1.2, 1.4:
        settings = {"train.memory": int(share * state)}
        report = plan(recipe, settings)
        trainer = compiler.compile(recipe, settings)
        run, peak = train_measured(trainer, tmp_path / str(share))
        print(share, report["chosen"], report["step"], run.events("step"))
        assert_near_plan(peak, report)
        assert state < peak <= share * state
        assert run.column("tokens") == [2048]
        runs.append(run)
        work.append(report["step"]["recomputed_flops"])
    assert work[0] > work[1] > work[2] == 0
    for run in runs[:2]:
        for name in "loss", "grad_norm":
            assert run.column(name) == pytest.approx(runs[2].column(name), rel=1e-4)
