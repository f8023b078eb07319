"""Builds the fallbacks as the compiler writes them, for the SIMT shim."""

import json
import re
from dataclasses import dataclass

import torch

from harness import BUILD, ROOT
from harness.simt import Kernels, build
from harness.trainer import execute

PRELUDE = ROOT / "passes" / "emit" / "cuda" / "prelude"
DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
}


def write_fallbacks(kind, shapes):
    """The whole text, and the launch of each symbol in `shapes`."""
    launches = {}
    for symbol, shape in shapes.items():
        tool = BUILD / "bin" / "ftc-write-fallback"
        result = execute(tool, kind, symbol, json.dumps(shape))
        launches[symbol] = json.loads(result.stdout)
    names = [name for launch in launches.values() for name in launch["preludes"]]
    parts = [
        (PRELUDE / name).read_text() for name in dict.fromkeys(["Base.cuh", *names])
    ]
    parts += [launch["text"] for launch in launches.values()]
    return re.sub(r'^#include ".*', "", "\n".join(parts), flags=re.M), launches


@dataclass
class Fallbacks:
    kernels: Kernels
    launches: dict

    def launch(self, symbol, arguments, blocks=None):
        launch = self.launches[symbol]
        self.kernels.launch(
            symbol,
            blocks or launch["blocks"],
            launch["threads"],
            arguments,
            launch["sharedBytes"],
        )


def build_fallbacks(kind, shapes, arch=80, sanitize=False):
    text, launches = write_fallbacks(kind, shapes)
    return Fallbacks(build(text, arch, sanitize), launches)
