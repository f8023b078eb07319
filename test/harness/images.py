"""Writes small segmentation sets, and runs a per-pixel model on them."""

import itertools
import json
import shutil
import struct

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from harness.trainer import execute

SIDE = 12

PROBE = """
def model probe(batch, classes: count = 1, channels: count = 3) {
  use head: conv2d(classes, 1)
  return head(batch.images)
}
model probe {}
data images { size = [12, 12] }
loss cross_entropy {}
optimizer sgd { lr = 0.5 }
train { batch = 4 }
"""


def noise(shape=(SIDE, SIDE, 3), seed=0, below=256, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, below, shape).astype(dtype)


def stripes(values, shape=(SIDE, SIDE)):
    """A mask whose columns take these numbers or colours in turn."""
    row = np.array(values, np.uint8)[np.arange(shape[1]) % len(values)]
    return np.repeat(row[None], shape[0], 0)


def with_palette(indices, colors):
    image = Image.fromarray(indices)
    image.putpalette([value for color in colors for value in color])
    return image


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(path, **options)
    return path


class Probe:
    """A trainer and a data set to fill. `data` keys are given as keywords."""

    def __init__(self, compiler, folder, classes, settings=None):
        settings = {"model.classes": classes} | (settings or {})
        self.trainer = compiler.compile(PROBE, settings)
        self.folder, self.root, self.out = folder, folder / "set", folder / "out"

    def add(self, name, mask, image=None, root=None, suffix=".png"):
        root = root or self.root
        if image is None:
            image = noise((*np.asarray(mask).shape[:2], 3))
        save(image, root / "images" / f"{name}.png")
        return save(mask, root / "masks" / f"{name}{suffix}")

    def settings(self, settings=None, **data):
        keys = {f"data.{key}": value for key, value in data.items()}
        return {"data.root": self.root} | keys | (settings or {})

    def run(self, *flags, settings=None, status=0, **data):
        flags = (*flags, "--out", self.out, "--threads", 1)
        command = self.trainer.command(*flags, settings=self.settings(settings, **data))
        return execute(*command, status=status, cwd=self.folder)

    def train(self, settings=None, flags=(), status=0, out=None, **data):
        settings, flags = self.settings(settings, **data), [*flags, "--threads", 1]
        return self.trainer.train(out or self.out, settings, flags, status=status)

    def refusal(self, **data):
        return self.run("data", status=2, **data).stderr

    def names(self, settings=None, **data):
        result = self.run("data", "--json", settings=settings, **data)
        return [json.loads(line)["name"] for line in result.stdout.splitlines()]

    def samples(self, settings=None, **data):
        """The `image` and `labels` that are trained on, by name."""
        folder = self.folder / "samples"
        shutil.rmtree(folder, ignore_errors=True)
        self.said = self.run("data", "--to", folder, settings=settings, **data).stderr
        return {path.stem: load_file(path) for path in folder.glob("*.safetensors")}

    def labels(self, **data):
        """Those of the pair named `a`."""
        return self.samples(**data)["a"]["labels"]


TIFF_TAGS = {"width": 256, "height": 257, "bits": 258, "channels": 277, "planes": 284}
TIFF_TAGS |= {"strip_height": 278, "tile_width": 322, "tile_height": 323}


def write_tiff(path, blocks, packed=False, photometric=1, **tags):
    """A TIFF file of the given strips or tiles, which Pillow can't write."""
    sizes = [len(block) for block in blocks]
    starts = list(itertools.accumulate(sizes, initial=8))
    body = b"".join(blocks)
    fields = {TIFF_TAGS[name]: (1, value) for name, value in tags.items()}
    fields |= {259: (1, 8 if packed else 1), 262: (1, photometric)}
    table_tags = (324, 325) if "tile_width" in tags else (273, 279)
    for tag, table in zip(table_tags, (starts[:-1], sizes), strict=True):
        fields[tag] = (len(table), table[0] if len(table) == 1 else 8 + len(body))
        body += struct.pack(f"<{len(table)}I", *table)
    directory = struct.pack("<H", len(fields))
    for tag in sorted(fields):
        directory += struct.pack("<HHII", tag, 4, *fields[tag])
    header = b"II*\0" + struct.pack("<I", 8 + len(body))
    path.write_bytes(header + body + directory + bytes(4))
    return path
