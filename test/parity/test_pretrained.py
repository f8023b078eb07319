"""A published model, trained on real data, follows PyTorch."""

import os
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download

from harness import ROOT, read_jsonl, write_jsonl
from parity import oracle
from parity.matching import assert_losses_match

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS, BATCH, WARMUP, EVAL_EXAMPLES = 20, 2, 2, 4


def train_oracle(folder, examples):
    def make_optimizer(parameters):
        groups = oracle.decay_matrices(parameters)
        return torch.optim.AdamW(groups, lr=2e-5, weight_decay=0.01)

    def make_schedule(optimizer):
        return transformers.get_cosine_schedule_with_warmup(optimizer, WARMUP, STEPS)

    batches = oracle.take_batches(examples, BATCH, STEPS)
    model = oracle.load_model(folder)
    return oracle.train(model, batches, make_optimizer, make_schedule, clip_norm=1.0)


@pytest.fixture
def every_core():
    before = torch.get_num_threads()
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    yield
    torch.set_num_threads(before)


@pytest.mark.long
@pytest.mark.usefixtures("every_core")
def test_gsm8k(compiler, shared_data, tmp_path):
    for name, count in [("train.jsonl", STEPS * BATCH), ("test.jsonl", EVAL_EXAMPLES)]:
        write_jsonl(tmp_path / name, read_jsonl(shared_data / "gsm8k" / name)[:count])
    settings = {
        "model.from": MODEL,
        "data.shuffle": False,
        "train.batch": BATCH,
        "schedule.warmup": WARMUP,
    }
    trainer = compiler.compile(ROOT / "recipes" / "sft_gsm8k.ftc", settings)
    run = trainer.train(tmp_path / "run", env={"GSM8K": str(tmp_path)})

    def read(folder, name):
        return oracle.read_examples(folder, tmp_path / name, "question", "answer")

    # The trainer has put the other files beside it.
    base = Path(hf_hub_download(MODEL, "config.json")).parent
    expected = train_oracle(base, read(base, "train.jsonl"))
    assert run.column("loss") == pytest.approx(expected.losses, abs=1e-3, rel=0)

    final = run.out / "final"
    exported = oracle.evaluate(oracle.load_model(final), read(final, "test.jsonl"))
    assert_losses_match(run.column("loss", "eval")[-1], exported)
