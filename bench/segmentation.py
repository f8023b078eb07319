"""Times ftc beside PyTorch on the same U-Net, weights, images and threads."""

import argparse
import json
import math
import os
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from PIL import Image

from compare import (
    BENCH,
    FTC,
    KEEP_MEMORY,
    LOSS_TOLERANCE,
    ROOT,
    WARMUP_STEPS,
    describe_machine,
    execute,
)

NUCLEI = ROOT.parent / "shared" / "data" / "seg_nuclei_dsb2018"
# After these, Adam has made whole updates of rounding errors.
COMPARED_STEPS = 2


@dataclass
class Timing:
    steps: list[dict[str, float]]
    peak_bytes: int

    @property
    def speed(self) -> float:
        timed = self.steps[WARMUP_STEPS:]
        return sum(s["images"] for s in timed) / sum(s["seconds"] for s in timed)


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.data: Path = arguments.data.resolve()
        self.steps: int = WARMUP_STEPS + arguments.steps
        self.threads = str(arguments.threads)
        self.env = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], self.threads)
        self.trainer, self.out = scratch / "trainer", scratch / "run"
        self.model = scratch / "start" / "final"
        self.width, self.height = Image.open(min(self.data.glob("images/*"))).size

    def compile(self, overrides: list[str]) -> float:
        """Returns the seconds that `ftc compile` took."""
        settings = [
            f"data.root={self.data}",
            f"data.train={self.data / 'train.txt'}",
            f"data.size=[{self.height}, {self.width}]",
            f"train.steps={self.steps}",
            *overrides,
        ]
        flags = [word for setting in settings for word in ("--set", setting)]
        start = time.perf_counter()
        execute(FTC, "compile", BENCH / "segmentation.ftc", "-o", self.trainer, *flags)
        return time.perf_counter() - start

    def write_first_weights(self) -> None:
        flags = ["--set", "train.steps=1", "--set", "optimizer.lr=0"]
        execute(self.trainer, "--out", self.model.parent, *flags, env=self.env)

    def run_ftc(self) -> Timing:
        flags = ["--threads", self.threads, "--set", f"model.from={self.model}"]
        _, peak = execute(self.trainer, "--out", self.out, *flags)
        lines = (self.out / "metrics.jsonl").read_text().splitlines()
        shutil.rmtree(self.out)
        return Timing([r for r in map(json.loads, lines) if r["event"] == "step"], peak)

    def run_peer(self, variant: str) -> Timing:
        weights = self.model / "model.safetensors"
        command = [BENCH / "segmentation_peer.py", variant, weights, self.data]
        output, peak = execute(
            sys.executable, *command, self.steps, env=self.env | KEEP_MEMORY
        )
        return Timing(json.loads(output), peak)


def check_same_work(ours: Timing, theirs: Timing) -> None:
    for number, (a, b) in enumerate(zip(ours.steps, theirs.steps, strict=True), 1):
        same_loss = math.isclose(a["loss"], b["loss"], rel_tol=LOSS_TOLERANCE)
        if a["images"] != b["images"] or (number <= COMPARED_STEPS and not same_loss):
            sys.exit(f"step {number} differs:\n  ftc      {a}\n  PyTorch  {b}")


def print_table(results: dict[str, list[Timing]]) -> None:
    speed = {name: median(m.speed for m in runs) for name, runs in results.items()}
    peak = {name: median(m.peak_bytes for m in runs) for name, runs in results.items()}
    print("| Trainer | Images/s (range) | Peak GiB | ftc's speed | ftc's memory |")
    print("|---" * 5 + "|")
    for name, runs in results.items():
        speeds = [run.speed for run in runs]
        cells = [
            name,
            f"{speed[name]:.1f} ({min(speeds):.1f} to {max(speeds):.1f})",
            f"{peak[name] / 2**30:.2f}",
            f"{speed['ftc'] / speed[name]:.2f}×",
            f"{peak['ftc'] / peak[name]:.2f}×",
        ]
        print(f"| {' | '.join(cells)} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench segmentation",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--data", type=Path, default=NUCLEI, help="images/, masks/ and train.txt")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both")
    add("--steps", type=int, default=10, help="timed steps, after one to warm up")
    add("--rounds", type=int, default=3, help="runs of each trainer")
    variants = ["plain", "tuned", "compiled"]
    add("--peers", nargs="+", choices=variants, default=["tuned"], help="PyTorch's")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="for ftc")
    arguments = parser.parse_args()
    if not (arguments.data / "train.txt").is_file():
        parser.error(f"{arguments.data} has no train.txt; name a data set with --data")
    if min(arguments.threads, arguments.steps, arguments.rounds) < 1:
        parser.error("--threads, --steps and --rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    results: dict[str, list[Timing]] = {"ftc": []}
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        compile_seconds = benchmark.compile(arguments.set)
        benchmark.write_first_weights()
        # Taking turns spreads any drift in the machine's speed over all of them.
        for number in range(1, arguments.rounds + 1):
            print(f"round {number} of {arguments.rounds}", file=sys.stderr)
            ours = benchmark.run_ftc()
            results["ftc"].append(ours)
            for variant in arguments.peers:
                theirs = benchmark.run_peer(variant)
                check_same_work(ours, theirs)
                results.setdefault(f"PyTorch, {variant}", []).append(theirs)

    print_table(results)
    print(
        f"\nU-Net 32-64-128-256, f32, batches of 8 at {benchmark.height} × "
        f"{benchmark.width}, {arguments.steps} steps, median of {arguments.rounds} "
        f"rounds. `ftc compile` took {compile_seconds:.1f} s.\n"
        f"{describe_machine()}, {arguments.threads} threads. "
        f"PyTorch {version('torch')}."
    )


if __name__ == "__main__":
    main()
