"""How these scripts hear from run.py, and answer it."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

type Json = dict[str, Any]


def read_request() -> Json:
    return dict(json.loads(sys.argv[1]))


def answer(fields: Json) -> None:
    print("\nANSWER", json.dumps(fields), flush=True)


def read_examples(path: str) -> list[Json]:
    """As `TRAINER data --json` or `TRAINER generate --json` printed them."""
    with Path(path).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_images(folder: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The images and masks that `TRAINER data --to` wrote, channels last."""
    pairs = [load_file(path) for path in sorted(Path(folder).glob("*.safetensors"))]
    images = torch.stack([pair["image"] for pair in pairs]).permute(0, 3, 1, 2)
    return images, torch.stack([pair["labels"] for pair in pairs])[:, None].float()


def autocast(device: str, enabled: bool = True) -> Any:
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled)
