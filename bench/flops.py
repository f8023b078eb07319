"""Useful work: the products that the result needs, done once and directly."""

import json
from itertools import pairwise
from pathlib import Path

from examples import Example


class Decoder:
    """The shape of a Llama-like model with a tied head."""

    def __init__(self, model: Path) -> None:
        config = json.loads((model / "config.json").read_text())
        width: int = config["hidden_size"]
        hidden: int = config["intermediate_size"]
        keys: int = (
            width * config["num_key_value_heads"] // config["num_attention_heads"]
        )
        self.width = width
        self.layers: int = config["num_hidden_layers"]
        self.head: int = width * config["vocab_size"]
        self.matrices = [(width, width), (width, keys)] * 2 + [(width, hidden)] * 3
        self.weights: int = self.layers * sum(a * b for a, b in self.matrices)

    def count_forward(self, tokens: int, trained: int) -> int:
        return 2 * (self.weights * tokens + self.head * trained)

    def count_attention(self, tokens: int) -> int:
        """Forward, and under the causal mask."""
        return 2 * self.layers * self.width * tokens**2

    def count_sft(self, example: Example, rank: int = 0) -> int:
        """With the `rank` of an adapter, the base's weights get no gradient."""
        tokens = len(example.ids)
        adapter = self.layers * sum(rank * (a + b) for a, b in self.matrices)
        return (
            (2 if rank else 3) * self.count_forward(tokens, sum(example.trained))
            + 3 * self.count_attention(tokens)
            + 6 * adapter * tokens
        )

    def count_dpo(self, prompt: int, answers: list[int]) -> int:
        """The prompt counts once, and the reference adds a fourth pass to three."""
        attention = sum(self.count_attention(prompt + answer) for answer in answers)
        return 4 * (
            self.count_forward(prompt + sum(answers), sum(answers))
            + attention
            - self.count_attention(prompt)
        )


def count_unet(size: int, widths: tuple[int, ...] = (32, 64, 128, 256)) -> int:
    """For one square image, as if no convolution used Winograd's algorithm."""
    per_pixel: float = 9 * (3 * widths[0] + widths[0] ** 2) + widths[0]
    for depth, (narrow, wide) in enumerate(pairwise(widths)):
        down = 9 * (narrow * wide + wide * wide) / 4
        up = wide * narrow + 9 * (2 * narrow * narrow + narrow * narrow)
        per_pixel += (down + up) / 4**depth
    return int(6 * per_pixel * size**2)
