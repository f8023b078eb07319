"""Draws the two segmentation samples beside this file. It needs NumPy and Pillow."""

import math
import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 64
PAIRS = 48

# Background, disc, box and triangle.
PALETTE = [(0, 0, 0), (230, 25, 75), (60, 180, 75), (0, 130, 200)]
TINTS = np.array([(110, 110, 110), (170, 95, 95), (95, 165, 95), (90, 100, 180)])


def draw_cells(rng: random.Random) -> tuple[Image.Image, Image.Image]:
    """Bright ovals are foreground. Equally bright streaks are not."""
    image = Image.new("L", (SIDE, SIDE), rng.randint(20, 80))
    mask = Image.new("L", (SIDE, SIDE))
    for _ in range(3):
        ends = [rng.uniform(0, SIDE) for _ in range(4)]
        ImageDraw.Draw(image).line(ends, fill=rng.randint(120, 220))
    for _ in range(rng.randint(3, 7)):
        x, y = rng.uniform(0, SIDE), rng.uniform(0, SIDE)
        wide, tall = rng.uniform(4, 10), rng.uniform(4, 10)
        box = (x - wide, y - tall, x + wide, y + tall)
        ImageDraw.Draw(image).ellipse(box, fill=rng.randint(120, 220))
        ImageDraw.Draw(mask).ellipse(box, fill=255)
    return image.filter(ImageFilter.GaussianBlur(0.8)), mask


def draw_shapes(rng: random.Random) -> tuple[Image.Image, Image.Image]:
    """Each kind of shape has a tint, under light that varies between images."""
    mask = Image.new("P", (SIDE, SIDE))
    mask.putpalette([value for color in PALETTE for value in color])
    for label in rng.sample([1, 2, 3] * 2, 5):
        x, y = rng.uniform(6, SIDE - 6), rng.uniform(6, SIDE - 6)
        radius, turn = rng.uniform(8, 14), rng.uniform(0, math.tau)
        sides = {1: 32, 2: 4, 3: 3}[label]
        angles = [turn + math.tau * corner / sides for corner in range(sides)]
        corners = [(x + radius * math.cos(a), y + radius * math.sin(a)) for a in angles]
        ImageDraw.Draw(mask).polygon(corners, fill=label)
    pixels = TINTS[np.asarray(mask)] * rng.uniform(0.7, 1.3)
    return Image.fromarray(pixels.astype(np.uint8)), mask


def add_noise(image: Image.Image, seed: int) -> Image.Image:
    pixels = np.asarray(image)
    noise = np.random.default_rng(seed).normal(0, 10, pixels.shape)
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


def main() -> None:
    for name, draw in [("cells", draw_cells), ("shapes", draw_shapes)]:
        root = Path(__file__).parent / name
        for folder in ("images", "masks"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for number in range(PAIRS):
            image, mask = draw(random.Random(f"{name}{number}"))
            path = root / "images" / f"{number:02}.jpg"
            add_noise(image, number).save(path, quality=70, optimize=True)
            mask.save(root / "masks" / f"{number:02}.png")


if __name__ == "__main__":
    main()
