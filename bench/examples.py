"""The benchmarks' text, tokenized without the help of ftc."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, cycle, islice
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from protocol import DPO_MAX_LENGTH

type Row = dict[str, Any]


@dataclass(frozen=True)
class Example:
    row: Row
    ids: list[int]
    trained: list[bool]


type Pass = tuple[Example, ...]
type Step = tuple[Pass, ...]


def read_rows(path: Path) -> list[Row]:
    if not path.is_file():
        sys.exit(f"{path} is absent; see ./dev bench --help")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def count_tokens(examples: Pass) -> int:
    return sum(len(example.ids) for example in examples)


def split_evenly(batch: Pass, count: int) -> Step:
    """As ftc does: each example, longest first, joins the pass with fewest tokens."""
    passes: list[Pass] = [()] * count
    for example in sorted(batch, key=lambda example: -len(example.ids)):
        passes.sort(key=count_tokens)
        passes[0] += (example,)
    return tuple(passes)


def form_steps(examples: list[Example], batch: int, passes: int) -> list[Step]:
    return [split_evenly(some, passes) for some in batched(examples, batch)]


class Encoder:
    def __init__(self, model: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
        self.eos: int = json.loads((model / "config.json").read_text())["eos_token_id"]

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text).ids)

    def encode_problem(self, row: Row) -> Example:
        prompt = self.encode(row["question"] + "\n")
        answer = [*self.encode(row["answer"]), self.eos]
        trained = [False] * len(prompt) + [True] * len(answer)
        return Example(row, prompt + answer, trained)

    def encode_chat(self, messages: list[Row]) -> Example:
        """Renders ChatML, which is SmolLM2's template."""
        ids, trained = [], []
        for message in messages:
            for text, counts in (
                (f"<|im_start|>{message['role']}\n", False),
                (f"{message['content']}<|im_end|>", message["role"] == "assistant"),
                ("\n", False),
            ):
                piece = self.encode(text)
                ids += piece
                trained += [counts] * len(piece)
        return Example({"messages": messages}, ids, trained)

    def chain_problems(self, rows: list[Row], length: int) -> Iterator[Example]:
        """Conversations of as many problems and answers as fit in `length` tokens."""
        opening = [{"role": "system", "content": "Solve each problem."}]
        messages, misfits = opening, 0
        for row in cycle(rows):
            turn = [
                {"role": "user", "content": row["question"]},
                {"role": "assistant", "content": row["answer"]},
            ]
            if len(self.encode_chat(messages + turn).ids) <= length:
                messages = messages + turn
            elif (misfits := misfits + 1) >= 20 and messages != opening:
                yield self.encode_chat(messages)
                messages, misfits = opening, 0

    def choose_pairs(self, rows: list[Row], count: int) -> list[Row]:
        """The first pairs that fit, and that both sides turn into the same tokens."""

        def is_usable(row: Row) -> bool:
            return all(
                self.encode(row["prompt"]) + self.encode(row[side])
                == (ids := self.encode(row["prompt"] + row[side]))
                and len(ids) < DPO_MAX_LENGTH
                for side in ("chosen", "rejected")
            )

        ended = (row | {"prompt": row["prompt"] + "\n"} for row in rows)
        pairs = list(islice(filter(is_usable, ended), count))
        if len(pairs) < count:
            sys.exit(f"only {len(pairs)} of the pairs are usable, not {count}")
        return pairs
