"""Counts a CUDA step's launches and bytes from its plan, with and without fusion."""

import argparse
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("FTC_BUILD", ROOT / "build")) / "bin"
STEP = ("accumulate", "measure", "update")
PROGRAM = re.compile(r"exec\.program @(\w+).*?traffic = \{(.*?)\}", re.DOTALL)


def import_recipe(model: str, folder: Path) -> Path:
    """The first dump is the same for any target, and the CPU's is soonest had."""
    command = [BIN / "ftc", "compile", ROOT / "recipes" / "sft_gsm8k.ftc"]
    flags = ["--set", f"model.from={model}", "--set", "train.precision=bf16"]
    outputs = ["--dump-ir", str(folder), "-o", str(folder / "trainer")]
    subprocess.run([*map(str, command), *flags, *outputs], check=True)
    return folder / "1-import.mlir"


def count_step(imported: Path, tokens: int, fuse: bool) -> Counter[str]:
    options = f"target=cuda precision=bf16 tokens={tokens} fuse={int(fuse)}"
    plan = subprocess.check_output(
        [BIN / "ftc-opt", imported, f"--ftc-pipeline={options}"], text=True
    )
    programs = dict(PROGRAM.findall(plan))
    total: Counter[str] = Counter()
    for name in STEP:
        for field, number in re.findall(r"(\w+) = (\d+)", programs[name]):
            total[field] += int(number)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="Qwen/Qwen2.5-0.5B-Instruct", help="a folder or a hub id")
    add("--tokens", type=int, default=16384, help="in the step's one micro-batch")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        imported = import_recipe(arguments.model, Path(scratch))
        on, off = (count_step(imported, arguments.tokens, f) for f in (True, False))
    print("| Fusion | Launches | GB outside library calls | GB in library calls |")
    print("|---|---|---|---|")
    for name, step in (("On", on), ("Off", off)):
        print(
            f"| {name} | {step['launches']:,} | {step['kernel_bytes'] / 1e9:,.1f} "
            f"| {step['library_bytes'] / 1e9:,.1f} |"
        )
    print(f"\nFusion cuts the former {off['kernel_bytes'] / on['kernel_bytes']:.1f}×.")


if __name__ == "__main__":
    main()
