"""Trains the U-Net of segmentation.ftc with PyTorch, and prints a JSON report.

plain     As PyTorch ships: channels first.
tuned     Channels last, and fused AdamW.
compiled  The same, with the model and the loss under torch.compile.

The images are decoded beforehand, outside the timed steps.
"""

import argparse
import json
import time
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

from unet import UNet

BATCH = 8
LEARNING_RATE = 1e-3
MASK_THRESHOLD = 127

type Batch = tuple[torch.Tensor, torch.Tensor]


def read_batches(root: Path, steps: int) -> list[Batch]:
    def read(folder: str, name: str, mode: str) -> torch.Tensor:
        (path,) = (root / folder).glob(f"{name}.*")
        return torch.from_numpy(np.array(Image.open(path).convert(mode)))

    batches = []
    names = (root / "train.txt").read_text().split()[: steps * BATCH]
    for batch in batched(names, BATCH):
        images = torch.stack([read("images", name, "RGB") for name in batch])
        masks = torch.stack([read("masks", name, "L") for name in batch])
        batches.append(
            (
                images.permute(0, 3, 1, 2) / 255,
                (masks[:, None] > MASK_THRESHOLD).float(),
            )
        )
    return batches


def dice_bce(model: UNet, images: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    logits = model(images)
    predicted = logits.sigmoid()
    dice = (2 * (predicted * masks).sum() + 1) / (predicted.sum() + masks.sum() + 1)
    return 1 - dice + functional.binary_cross_entropy_with_logits(logits, masks)


def train(weights: Path, batches: list[Batch], variant: str) -> list[dict[str, float]]:
    plain = variant == "plain"
    layout = torch.contiguous_format if plain else torch.channels_last
    model = UNet()
    model.load_state_dict(load_file(weights))
    model.to(memory_format=layout)
    loss = torch.compile(dice_bce) if variant == "compiled" else dice_bce
    optimizer = torch.optim.AdamW(
        model.parameters(), lr=LEARNING_RATE, weight_decay=0, fused=not plain
    )
    records = []
    for images, masks in batches:
        start = time.perf_counter()
        value = loss(model, images.contiguous(memory_format=layout), masks)
        value.backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds = time.perf_counter() - start
        records.append(
            {"seconds": seconds, "loss": value.item(), "images": len(images)}
        )
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variant", choices=["plain", "tuned", "compiled"])
    parser.add_argument("weights", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    batches = read_batches(arguments.data, arguments.steps)
    print(json.dumps(train(arguments.weights, batches, arguments.variant)))


if __name__ == "__main__":
    main()
