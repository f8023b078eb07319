"""Writes the kit's data and tokenizer, from public data sets or from the samples."""

import json
import random
import shutil
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

from declarations import Json, Model

SAMPLES = Path(__file__).resolve().parents[2] / "recipes" / "samples"
PROBLEMS, IMAGES = 1000, 96
LONG_ROWS, DISTINCT_LONG_ROWS = 512, 32
# No text in these sets has so many characters to each of 1,024 tokens.
LONG_CHARACTERS = 6 * 1024

CHATML = (
    "{% for m in messages %}"
    "{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def read_rows(path: Path) -> list[Json]:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        return list(json.loads(text))
    return [json.loads(line) for line in text.split("\n") if line]


def write_rows(path: Path, rows: Iterable[Json]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def join_problems(problems: list[Json]) -> list[Json]:
    """Rows that data.max_length cuts to one length, with nearly all tokens trained."""
    texts = cycle(f"{row['prompt']}\n{row['response']}\n\n" for row in problems)
    rows = []
    for _ in range(DISTINCT_LONG_ROWS):
        text = ""
        while len(text) < LONG_CHARACTERS:
            text += next(texts)
        rows.append({"prompt": "Problems", "response": text})
    return list(islice(cycle(rows), LONG_ROWS))


def shuffle_twice(rows: list[Json]) -> list[Json]:
    """Two epochs. A timed batch that repeated an earlier one would flatter ftc."""
    generator = random.Random(0)
    return [row for _ in range(2) for row in generator.sample(rows, len(rows))]


def copy_images(source: Path, destination: Path) -> None:
    for folder in ("images", "masks"):
        (destination / folder).mkdir(parents=True)
        for path in sorted((source / folder).iterdir())[:IMAGES]:
            shutil.copyfile(path, destination / folder / path.name)


def write_data(folder: Path, public: Path | None) -> None:
    folder.mkdir()
    problems = read_rows(SAMPLES / "calendar_train.jsonl")
    pairs = read_rows(SAMPLES / "preference_train.jsonl")
    chats = read_rows(SAMPLES / "chat_train.jsonl")
    write_rows(folder / "calendar.jsonl", problems)
    scored = [
        row | {"advantage": (3, 2, -0.5)[i % 3]} for i, row in enumerate(problems)
    ]
    write_rows(folder / "calendar_scored.jsonl", scored)
    write_rows(folder / "calendar_pairs.jsonl", pairs)
    if public:
        problems = [
            {"prompt": row["question"], "response": row["answer"]}
            for row in read_rows(public / "gsm8k" / "train.jsonl")[:PROBLEMS]
        ]
        pairs = read_rows(public / "preference_dpo_mix" / "single_turn.jsonl")
        files = (f"glaive_toolcall_{language}_demo.json" for language in ("en", "zh"))
        chats = [r for f in files for r in read_rows(public / "sharegpt_glaive" / f)]
    write_rows(folder / "problems.jsonl", problems)
    write_rows(folder / "long.jsonl", join_problems(problems))
    write_rows(folder / "pairs.jsonl", shuffle_twice(pairs))
    write_rows(folder / "chats.jsonl", shuffle_twice(chats))
    images = public / "seg_nuclei_dsb2018" if public else SAMPLES / "cells"
    copy_images(images, folder / "cells")


def write_byte_tokenizer(folder: Path) -> None:
    """In Qwen2's layout: a token for each byte, and ChatML's two."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [*map(chr, printable), *map(chr, range(256, 512 - len(printable)))]
    special = {
        str(len(letters) + place): {"content": text, "special": True}
        for place, text in enumerate(["<|im_start|>", "<|im_end|>"])
    }
    config = {
        "tokenizer_class": "Qwen2Tokenizer",
        "added_tokens_decoder": special,
        "eos_token": "<|im_end|>",
        "chat_template": CHATML,
    }
    folder.mkdir(parents=True)
    vocabulary = {letter: place for place, letter in enumerate(letters)}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def write_model(folder: Path, model: Model, public: Path | None) -> None:
    """All but the weights."""
    if public:
        folder.mkdir(parents=True)
        for name in ("vocab.json", "merges.txt", "tokenizer_config.json"):
            source = public / "hf" / "Qwen2.5-0.5B-Instruct" / name
            shutil.copyfile(source, folder / name)
    else:
        write_byte_tokenizer(folder)
    (folder / "config.json").write_text(json.dumps(model.config, indent=2))
