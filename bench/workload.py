"""The work that both trainers are given."""

import json
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path

from tokenizers import Tokenizer

BATCH = 8
PASSES_PER_STEP = 2
LEARNING_RATE = 2e-5
WEIGHT_DECAY = 0.01
CLIP_NORM = 1.0

DPO_BATCH = 4
DPO_LEARNING_RATE = 1e-6
DPO_MAX_LENGTH = 512


@dataclass(frozen=True)
class Example:
    ids: list[int]
    prompt_length: int


type Pass = tuple[Example, ...]
type Step = tuple[Pass, ...]


def read_steps(model: Path, data: Path, count: int) -> list[Step]:
    """Encodes the first rows of a GSM8K file, in order, without the help of ftc."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    eos = json.loads((model / "config.json").read_text())["eos_token_id"]

    def encode(line: str) -> Example:
        row = json.loads(line)
        prompt = tokenizer.encode(row["question"] + "\n").ids
        response = tokenizer.encode(row["answer"], add_special_tokens=False).ids
        return Example([*prompt, *response, eos], len(prompt))

    with data.open(encoding="utf-8") as lines:
        examples = [encode(line) for line in islice(lines, count * BATCH)]
    if len(examples) < count * BATCH:
        raise SystemExit(f"{data} has too few rows for {count} steps of {BATCH}")
    return [split_evenly(batch) for batch in batched(examples, BATCH)]


def split_evenly(batch: Pass) -> Step:
    """As ftc does: each example, longest first, joins the pass with fewest tokens."""
    passes: list[Pass] = [()] * PASSES_PER_STEP
    for example in sorted(batch, key=lambda example: -len(example.ids)):
        passes.sort(key=count_tokens)
        passes[0] += (example,)
    return tuple(passes)


def count_tokens(examples: Pass) -> int:
    return sum(len(example.ids) for example in examples)


def count_trained(examples: Pass) -> int:
    return sum(len(example.ids) - example.prompt_length for example in examples)
