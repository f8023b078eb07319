"""A model folder with data, and the ways to train it in ftc and in PyTorch."""

from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import torch

from harness.models import write_examples, write_model
from parity import oracle
from parity.matching import read_history

INPUTS = Path(__file__).parent / "Inputs"
STEPS = 10
BATCH = 3

# Prompt and response bytes. The examples span one to three attention tiles, end
# on and beside a tile's edge, and leave each epoch a shorter last step.
TRAIN_LENGTHS = [(40, 109), (1, 1), (7, 56), (30, 32), (70, 9), (3, 17), (12, 85)]
EVAL_LENGTHS = [(9, 70), (66, 5), (2, 23)]


@dataclass
class Optimizer:
    """The same optimizer as recipe settings and as a PyTorch factory."""

    settings: dict
    make: object


SGD = Optimizer(
    {"optimizer.kind": "sgd", "optimizer.lr": 0.03, "optimizer.momentum": 0.9},
    partial(torch.optim.SGD, lr=0.03, momentum=0.9),
)
ADAMW = Optimizer(
    {"optimizer.kind": "adamw", "optimizer.lr": 2e-3, "optimizer.eps": 1e-4},
    partial(torch.optim.AdamW, lr=2e-3, eps=1e-4, weight_decay=0),
)


class Case:
    def __init__(self, folder, compiler, recipe=INPUTS / "causal_lm.ftc"):
        self.compiler, self.recipe = compiler, recipe
        self.model = folder / "model"
        self.train_file = write_examples(folder / "train.jsonl", TRAIN_LENGTHS)
        self.eval_file = write_examples(folder / "eval.jsonl", EVAL_LENGTHS, seed=1)
        self.outs = (folder / f"run-{number}" for number in count())
        self.fixed = {
            "model.from": self.model,
            "data.train": self.train_file,
            "data.eval": self.eval_file,
            "train.steps": STEPS,
            "train.batch": BATCH,
        }

    def with_model(self, config):
        write_model(self.model, config)
        return self

    def run(self, compiled, settings=None, compile_flags=(), flags=()):
        """`compiled` is given to the compiler, and `settings` to the trainer."""
        compiled = self.fixed | compiled
        trainer = self.compiler.compile(self.recipe, compiled, compile_flags)
        return trainer.train(next(self.outs), settings, flags)

    def train(self, *arguments, **options):
        return read_history(self.run(*arguments, **options), self.model)

    def train_oracle(self, make_optimizer, model=None, weight=None, **options):
        examples = oracle.read_examples(self.model, self.train_file, weight=weight)
        batches = oracle.take_batches(examples, BATCH, STEPS)
        model = model or oracle.load_model(self.model)
        return oracle.train(model, batches, make_optimizer, **options)

    def evaluate_oracle(self, folder):
        examples = oracle.read_examples(folder, self.eval_file)
        return oracle.evaluate(oracle.load_model(folder), examples)
