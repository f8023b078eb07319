"""Checks ftc's trainers on this GPU, and times one beside PyTorch.

It needs Python 3.9, PyTorch 2.5, NVIDIA's driver, and no network.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

KIT = Path(__file__).resolve().parent

# The relative error allowed in each step's loss, and in its gradient's norm.
PRECISIONS = {"f32": (1e-4, 1e-3), "bf16": (4e-3, 4e-2), "f16": (5e-4, 5e-3)}
PASSES_PER_STEP = 4
WARMUP_STEPS = 2


class CheckFailed(Exception):
    pass


def read_steps(out: Path) -> list[dict[str, float]]:
    events = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    return [event for event in events if event["event"] == "step"]


def make_trainer_environment() -> dict[str, str]:
    """A trainer finds the CUDA libraries in PyTorch's wheels through PYTHONPATH."""
    folders = {"LD_LIBRARY_PATH": KIT / "lib"}
    torch = importlib.util.find_spec("torch")
    if torch and torch.origin:
        folders["PYTHONPATH"] = Path(torch.origin).parents[1]
    return {
        name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
        for name, folder in folders.items()
    }


def describe_speed(steps: list[dict[str, float]]) -> str:
    if not all(math.isfinite(step["loss"]) for step in steps):
        raise CheckFailed("the loss is not finite")
    speed = median(step["tokens"] / step["seconds"] for step in steps[WARMUP_STEPS:])
    return f"{speed:,.0f} tokens/s"


class Kit:
    def __init__(self, log: Path, timed_steps: int) -> None:
        self.log, self.steps = log, WARMUP_STEPS + timed_steps
        self.manifest = json.loads((KIT / "kit.json").read_text())
        self.length: int = self.manifest["benchmark"]["length"]
        self.examples: int = self.manifest["benchmark"]["examples"]

    def execute(self, command: list[object], variables: dict[str, str]) -> str:
        """Returns the last line of the output."""
        words = [str(word) for word in command]
        result = subprocess.run(
            words, capture_output=True, text=True, env={**os.environ, **variables}
        )
        with self.log.open("a") as log:
            log.write(f"$ {' '.join(words)}\n{result.stderr}{result.stdout}\n")
        printed = result.stdout.strip() or result.stderr.strip()
        last_line = printed.rpartition("\n")[2]
        if result.returncode != 0:
            raise CheckFailed(f"status {result.returncode}: {last_line}")
        return last_line

    def run_trainer(self, name: str, *flags: object, twins: bool = False) -> str:
        variables = make_trainer_environment() | ({"FTC_TWINS": "1"} if twins else {})
        if name == "bench":
            flags += (f"--set=model.from={KIT / 'model'}",)
        return self.execute([KIT / "trainers" / name, *flags], variables)

    def train(
        self, name: str, *settings: str, twins: bool = False
    ) -> list[dict[str, float]]:
        with tempfile.TemporaryDirectory() as scratch:
            flags = [f"--set={setting}" for setting in settings]
            self.run_trainer(name, "--out", scratch, *flags, twins=twins)
            return read_steps(Path(scratch))

    def compare_with_cpu(self, precision: str, twins: bool) -> str:
        actual = self.train(precision, f"data.train={KIT / 'train.jsonl'}", twins=twins)
        expected = self.manifest["parity"][precision]
        if len(actual) != len(expected):
            raise CheckFailed(f"{len(actual)} steps, not {len(expected)}")
        parts, matches = [], True
        for field, limit in zip(("loss", "grad_norm"), PRECISIONS[precision]):
            # A skipped step has no norm.
            pairs = zip(actual, expected)
            error = max(abs((a[field] or math.inf) / b[field] - 1) for a, b in pairs)
            parts.append(f"{field} {error:.0e} (limit {limit:.0e})")
            matches &= error <= limit
        if not matches:
            raise CheckFailed(", ".join(parts))
        return ", ".join(parts)

    def time_ftc(self, deterministic: bool) -> str:
        batch = PASSES_PER_STEP * self.examples
        letters = [chr(code) for code in range(32, 127)]
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as data:
            for _ in range(batch):
                # The prompt, the separator and the end token make up the length.
                response = "".join(random.choices(letters, k=self.length - 3))
                print(json.dumps({"prompt": "?", "response": response}), file=data)
            data.flush()
            steps = self.train(
                "bench",
                f"data.train={data.name}",
                f"train.batch={batch}",
                f"train.steps={self.steps}",
                f"train.deterministic={json.dumps(deterministic)}",
            )
        return describe_speed(steps)

    def time_pytorch(self, variant: str, device: str) -> str:
        script = [sys.executable, KIT / "torch_qwen.py", KIT / "model" / "config.json"]
        sizes = [self.steps, PASSES_PER_STEP, self.examples, self.length]
        report = self.execute([*script, variant, device, *sizes], {})
        return describe_speed(json.loads(report))


def list_checks(
    kit: Kit, peers: list[str], device: str
) -> dict[str, Callable[[], str]]:
    checks: dict[str, Callable[[], str]] = {}
    for name in (*PRECISIONS, "bench"):
        checks[f"self-test, {name}"] = partial(kit.run_trainer, name, "self-test")
    for name in PRECISIONS:
        for path, twins in (("libraries", False), ("twins", True)):
            compare = partial(kit.compare_with_cpu, name, twins)
            checks[f"against the CPU, {name}, {path}"] = compare
    checks["speed, ftc"] = partial(kit.time_ftc, True)
    checks["speed, ftc, deterministic = false"] = partial(kit.time_ftc, False)
    for variant in peers:
        checks[f"speed, PyTorch, {variant}"] = partial(
            kit.time_pytorch, variant, device
        )
    return checks


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add, variants = parser.add_argument, ["eager", "compiled"]
    add("--steps", type=int, default=8, help="timed steps, after two to warm up")
    add("--peers", nargs="*", choices=variants, default=variants, help="PyTorch's")
    add("--peer-device", default="cuda", help="where PyTorch runs")
    add("--log", type=Path, default=Path("gpu-kit.log"), help="gets all output")
    arguments = parser.parse_args()
    if arguments.steps < 1:
        parser.error("--steps must be at least 1")

    kit, status = Kit(arguments.log, arguments.steps), 0
    print("| Check | Result | Details |\n|---|---|---|")
    for name, check in list_checks(kit, arguments.peers, arguments.peer_device).items():
        try:
            result = f"ok | {check()}"
        except CheckFailed as failure:
            result, status = f"FAILED | {failure}", 1
        print(f"| {name} | {result} |", flush=True)
    print(f"\n{arguments.log} names the GPU and the libraries, and has all output.")
    return status


if __name__ == "__main__":
    sys.exit(main())
