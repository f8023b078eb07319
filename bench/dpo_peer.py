"""Trains on pairs with TRL's DPOTrainer, and prints a JSON report."""

import argparse
import json
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from sys import stderr

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DPOConfig, DPOTrainer

from workload import DPO_BATCH, DPO_LEARNING_RATE, DPO_MAX_LENGTH


def train(
    folder: Path, data: Path, per_pass: int, precompute: bool
) -> dict[str, object]:
    def load() -> torch.nn.Module:
        return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    rows = [json.loads(line) for line in data.read_text().splitlines()]
    model, reference = load(), None if precompute else load()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    with tempfile.TemporaryDirectory() as scratch:
        settings = DPOConfig(
            output_dir=scratch,
            num_train_epochs=1,
            per_device_train_batch_size=per_pass,
            gradient_accumulation_steps=DPO_BATCH // per_pass,
            train_sampling_strategy="sequential",
            precompute_ref_log_probs=precompute,
            max_length=DPO_MAX_LENGTH,
            learning_rate=DPO_LEARNING_RATE,
            lr_scheduler_type="constant",
            optim="adamw_torch_fused",
            gradient_checkpointing=False,
            bf16=False,
            use_cpu=True,
            logging_steps=1,
            save_strategy="no",
            disable_tqdm=True,
        )
        # A precomputed reference is worked out in the constructor.
        start = time.perf_counter()
        trainer = DPOTrainer(
            model,
            reference,
            settings,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
        )
        trainer.train()
        seconds = time.perf_counter() - start
    losses = [log["loss"] for log in trainer.state.log_history if "loss" in log]
    return {"seconds": seconds, "losses": losses}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("variant", help="pairs per pass, a dash, and live or cached")
    arguments = parser.parse_args()
    per_pass, reference = arguments.variant.split("-")
    with redirect_stdout(stderr):
        report = train(
            arguments.model, arguments.data, int(per_pass), reference == "cached"
        )
    print(json.dumps(report))


if __name__ == "__main__":
    main()
