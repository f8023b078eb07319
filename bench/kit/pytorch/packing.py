"""Cuts a step's examples into passes, with no padding or with as little as can be."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from exchange import Json

type Text = tuple[list[int], list[bool]]
type Example = list[Text]
"""One text, or the two of a pair."""


@dataclass
class Pass:
    ids: Tensor
    positions: Tensor
    bounds: Tensor
    """Where each text starts, and the last one ends."""
    rows: Tensor
    """The places whose next token is trained."""
    targets: Tensor
    owners: Tensor
    """The text of each row."""


def read_texts(example: Json) -> Example:
    sides = ["", "rejected_"] if "rejected_ids" in example else [""]
    return [(example[side + "ids"], example[side + "trained"]) for side in sides]


def measure_longest(example: Example) -> int:
    return max(len(ids) for ids, _ in example)


def group(step: Sequence[Example], tokens: int, pads: bool) -> list[list[Example]]:
    ordered = sorted(step, key=measure_longest, reverse=True)
    if not pads:
        count = -(-sum(len(ids) for example in step for ids, _ in example) // tokens)
        return [ordered[first::count] for first in range(min(count, len(ordered)))]
    groups = []
    while ordered:
        count = max(tokens // (measure_longest(ordered[0]) * len(ordered[0])), 1)
        groups.append(ordered[:count])
        ordered = ordered[count:]
    return groups


def lay_out(examples: list[Example], pads: bool, device: torch.device) -> Pass:
    texts = [text for example in examples for text in example]
    longest = max(len(ids) for ids, _ in texts)
    bounds = [0, *accumulate(longest if pads else len(ids) for ids, _ in texts)]
    tokens, positions, owners = np.zeros((3, bounds[-1]), np.int64)
    is_row = np.zeros(bounds[-1], bool)
    for number, (ids, trained) in enumerate(texts):
        start, end = bounds[number], bounds[number] + len(ids)
        tokens[start:end], owners[start:end] = ids, number
        positions[start:end] = np.arange(len(ids))
        is_row[start : end - 1] = trained[1:]
    rows, shape = is_row.nonzero()[0], (-1, longest) if pads else (-1,)
    arrays = [tokens.reshape(shape), positions.reshape(shape)]
    arrays += [np.array(bounds, np.int32), rows, tokens[rows + 1], owners[rows]]
    return Pass(*(torch.from_numpy(array).to(device) for array in arrays))
