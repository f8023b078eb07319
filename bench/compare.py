"""Times ftc beside PyTorch on the same model, examples, passes and threads."""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from huggingface_hub import snapshot_download

import workload

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
FTC = Path(os.environ.get("FTC_BUILD", ROOT / "build")) / "bin" / "ftc"
ONEDNN = ROOT / ".deps" / "toolchain" / "lib" / "libdnnl.so"
GSM8K = Path(os.environ.get("GSM8K", ROOT.parent / "shared" / "data" / "gsm8k"))

# PyTorch allocates in every step, and is faster if glibc keeps what is freed.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
WARMUP_STEPS = 1
LOSS_TOLERANCE = 1e-3


@dataclass
class Measurement:
    steps: list[dict[str, float]]
    peak_bytes: int
    sgemm: float

    def total(self, field: str) -> float:
        return sum(step[field] for step in self.steps[WARMUP_STEPS:])

    @property
    def speed(self) -> float:
        return self.total("tokens") / self.total("seconds")


def execute(*command: object, env: dict[str, str] | None = None) -> tuple[str, int]:
    """Returns a command's output and its peak resident bytes."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            words, stdout=output, stderr=errors, env=os.environ | (env or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read()}")
        return output.read(), usage.ru_maxrss * 1024


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.model = find_model(arguments.model)
        self.data: Path = arguments.data.resolve()
        self.steps: int = WARMUP_STEPS + arguments.steps
        self.threads = str(arguments.threads)
        self.env = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], self.threads)
        self.trainer, self.out = scratch / "trainer", scratch / "run"

    def compile(self, overrides: list[str]) -> float:
        """Returns the seconds that `ftc compile` took."""
        steps = workload.read_steps(self.model, self.data, self.steps)
        largest_pass = max(workload.count_tokens(p) for step in steps for p in step)
        settings = [
            f"model.from={self.model}",
            f"data.train={self.data}",
            f"data.limit={self.steps * workload.BATCH}",
            f"optimizer.lr={workload.LEARNING_RATE}",
            f"optimizer.weight_decay={workload.WEIGHT_DECAY}",
            f"optimizer.clip_norm={workload.CLIP_NORM}",
            f"train.batch={workload.BATCH}",
            f"train.accumulate={workload.PASSES_PER_STEP}",
            f"train.micro_tokens={largest_pass}",
            *overrides,
        ]
        flags = [word for setting in settings for word in ("--set", setting)]
        start = time.perf_counter()
        execute(FTC, "compile", BENCH / "sft.ftc", "-o", self.trainer, *flags)
        return time.perf_counter() - start

    def run_ftc(self) -> Measurement:
        _, peak = execute(self.trainer, "--out", self.out, "--threads", self.threads)
        lines = (self.out / "metrics.jsonl").read_text().splitlines()
        shutil.rmtree(self.out)
        steps = [row for row in map(json.loads, lines) if row["event"] == "step"]
        rate, _ = execute(sys.executable, BENCH / "sgemm.py", ONEDNN, env=self.env)
        return Measurement(steps, peak, float(rate))

    def run_peer(self, variant: str) -> Measurement:
        command = [BENCH / "peer.py", variant, self.model, self.data, self.steps]
        output, peak = execute(sys.executable, *command, env=self.env | KEEP_MEMORY)
        report = json.loads(output)
        return Measurement(report["steps"], peak, report["sgemm"])


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name).resolve()
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))


def check_same_work(ours: Measurement, theirs: Measurement) -> None:
    for number, (a, b) in enumerate(zip(ours.steps, theirs.steps, strict=True), 1):
        same_loss = math.isclose(a["loss"], b["loss"], rel_tol=LOSS_TOLERANCE)
        if a["tokens"] != b["tokens"] or not same_loss:
            sys.exit(f"step {number} differs:\n  ftc      {a}\n  PyTorch  {b}")


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":")[1].strip() for line in lines if "model name" in line)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return f"{next(names, 'Unknown CPU')}, {memory / 2**30:.0f} GiB"


def print_table(results: dict[str, list[Measurement]], flops: float) -> None:
    speed = {name: median(m.speed for m in runs) for name, runs in results.items()}
    peak = {name: median(m.peak_bytes for m in runs) for name, runs in results.items()}
    print("| Trainer | Tokens/s (range) | Useful GFLOP/s | Its sgemm ", end="")
    print("| Peak GiB | ftc's speed | ftc's memory |")
    print("|---" * 7 + "|")
    for name, runs in results.items():
        speeds = [run.speed for run in runs]
        cells = [
            name,
            f"{speed[name]:.1f} ({min(speeds):.1f} to {max(speeds):.1f})",
            f"{median(flops / run.total('seconds') for run in runs) / 1e9:.1f}",
            f"{median(run.sgemm for run in runs):.1f}",
            f"{peak[name] / 2**30:.2f}",
            f"{speed['ftc'] / speed[name]:.2f}×",
            f"{peak['ftc'] / peak[name]:.2f}×",
        ]
        print(f"| {' | '.join(cells)} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="Llama-like")
    add("--data", type=Path, default=GSM8K / "train.jsonl", help="a GSM8K file")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both")
    add("--steps", type=int, default=4, help="timed steps, after one to warm up")
    add("--rounds", type=int, default=3, help="runs of each trainer")
    variants = ["plain", "tuned", "compiled"]
    add("--peers", nargs="+", choices=variants, default=["tuned"], help="PyTorch's")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="for ftc")
    arguments = parser.parse_args()
    if not arguments.data.is_file():
        parser.error(f"{arguments.data} is absent; see recipes/sft_gsm8k.ftc")
    if min(arguments.threads, arguments.steps, arguments.rounds) < 1:
        parser.error("--threads, --steps and --rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    results: dict[str, list[Measurement]] = {"ftc": []}
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        compile_seconds = benchmark.compile(arguments.set)
        # Taking turns spreads any drift in the machine's speed over all of them.
        for number in range(1, arguments.rounds + 1):
            print(f"round {number} of {arguments.rounds}", file=sys.stderr)
            ours = benchmark.run_ftc()
            results["ftc"].append(ours)
            for variant in arguments.peers:
                theirs = benchmark.run_peer(variant)
                check_same_work(ours, theirs)
                results.setdefault(f"PyTorch, {variant}", []).append(theirs)

    print_table(results, theirs.total("flops"))
    print(
        f"\n{arguments.model}, f32, {theirs.total('tokens'):.0f} tokens in "
        f"{arguments.steps} steps, median of {arguments.rounds} rounds. "
        f"`ftc compile` took {compile_seconds:.1f} s.\n"
        f"{describe_machine()}, {arguments.threads} threads. "
        f"PyTorch {version('torch')}, transformers {version('transformers')}."
    )


if __name__ == "__main__":
    main()
