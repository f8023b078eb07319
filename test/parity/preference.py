"""Pairs of answers, trained by ftc and by TRL's DPOTrainer."""

import random

from harness import read_jsonl, write_jsonl
from parity import oracle
from parity.cases import BATCH, STEPS, Case

# Bytes of the prompt and of each answer. They fork on, before and after the edge
# of an attention tile.
PAIR_LENGTHS = [
    (40, 70, 9),
    (1, 1, 2),
    (64, 30, 50),
    (31, 2, 66),
    (90, 12, 12),
    (5, 27, 3),
]

PAIRS = {
    "data.kind": "preference",
    "data.separator": "",
    "data.max_length": 128,
    "loss.kind": "dpo",
}


def write_pairs(path, lengths=PAIR_LENGTHS, seed=0):
    generator = random.Random(seed)
    rows = [
        {
            column: "".join(generator.choices("abcdefghij0123+.", k=length))
            for column, length in zip(
                ["prompt", "chosen", "rejected"], row, strict=True
            )
        }
        for row in lengths
    ]
    return write_jsonl(path, rows)


def make_pair_case(folder, compiler, config):
    case = Case(folder, compiler).with_model(config)
    write_pairs(case.train_file)
    write_pairs(case.eval_file, PAIR_LENGTHS[:3], seed=1)
    case.fixed |= PAIRS
    return case


def train_with_trl(case, make_optimizer, model=None, reference=None, **options):
    """Returns the history, and what TRL logged at each step."""
    from datasets import Dataset
    from torch.optim.lr_scheduler import LambdaLR
    from transformers import AutoTokenizer
    from trl import DPOConfig, DPOTrainer

    model = model or oracle.load_model(case.model)
    trained = {n: p for n, p in model.named_parameters() if p.requires_grad}
    first = {name: parameter.detach().clone() for name, parameter in trained.items()}
    optimizer = make_optimizer(trained.values())
    arguments = DPOConfig(
        output_dir=next(case.outs),
        max_steps=STEPS,
        per_device_train_batch_size=BATCH,
        train_sampling_strategy="sequential",
        max_grad_norm=float("inf"),
        logging_steps=1,
        save_strategy="no",
        gradient_checkpointing=False,
        bf16=False,
        use_cpu=True,
        disable_tqdm=True,
        **options,
    )
    trainer = DPOTrainer(
        model,
        reference or oracle.load_model(case.model),
        arguments,
        train_dataset=Dataset.from_list(read_jsonl(case.train_file)),
        processing_class=AutoTokenizer.from_pretrained(case.model),
        optimizers=(optimizer, LambdaLR(optimizer, lambda step: 1)),
    )
    trainer.train()
    logs = trainer.state.log_history[:STEPS]
    history = oracle.History(
        losses=[log["loss"] for log in logs],
        norms=[log["grad_norm"] for log in logs],
        rates=[log["learning_rate"] for log in logs],
        updates={name: p.detach() - first[name] for name, p in trained.items()},
    )
    return history, logs
