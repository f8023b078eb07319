"""Times ftc beside TRL's DPOTrainer on the same pairs, reference pass included."""

import argparse
import json
import math
import os
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from statistics import median

from tokenizers import Tokenizer

from compare import BENCH, FTC, KEEP_MEMORY, ROOT, describe_machine, execute, find_model
from workload import DPO_BATCH as BATCH
from workload import DPO_LEARNING_RATE as LEARNING_RATE
from workload import DPO_MAX_LENGTH as MAX_LENGTH

PAIRS = ROOT.parent / "shared" / "data" / "preference_dpo_mix" / "single_turn.jsonl"


@dataclass
class Timing:
    seconds: float
    losses: list[float]
    peak_bytes: int


def choose_pairs(model: Path, data: Path, count: int) -> list[dict[str, str]]:
    """The first pairs that fit, and that both trainers turn into the same tokens."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))

    def is_usable(row: dict[str, str]) -> bool:
        prompt = tokenizer.encode(row["prompt"]).ids
        return all(
            prompt + tokenizer.encode(row[side]).ids
            == (ids := tokenizer.encode(row["prompt"] + row[side]).ids)
            and len(ids) < MAX_LENGTH
            for side in ("chosen", "rejected")
        )

    with data.open(encoding="utf-8") as lines:
        rows = (
            row | {"prompt": row["prompt"] + "\n"} for row in map(json.loads, lines)
        )
        pairs = list(islice(filter(is_usable, rows), count))
    if len(pairs) < count:
        sys.exit(f"{data} has only {len(pairs)} usable pairs, not {count}")
    return pairs


def run_ftc(trainer: Path, threads: int) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        _, peak = execute(
            trainer, "--out", out, "--threads", threads, env={"XDG_CACHE_HOME": scratch}
        )
        events = [
            json.loads(line)
            for line in (out / "metrics.jsonl").read_text().splitlines()
        ]
    timed = [event for event in events if event["event"] in ("reference", "step")]
    return Timing(
        sum(event["seconds"] for event in timed),
        [event["loss"] for event in timed[1:]],
        peak,
    )


def run_trl(model: Path, pairs: Path, variant: str, threads: int) -> Timing:
    env = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(threads))
    with tempfile.TemporaryDirectory() as scratch:
        env |= KEEP_MEMORY | {"HF_DATASETS_CACHE": scratch}
        output, peak = execute(
            sys.executable, BENCH / "dpo_peer.py", model, pairs, variant, env=env
        )
    return Timing(**json.loads(output), peak_bytes=peak)


def print_table(results: dict[str, list[Timing]], pairs: int) -> None:
    speed = {
        name: median(pairs / run.seconds for run in runs)
        for name, runs in results.items()
    }
    peak = {
        name: median(run.peak_bytes for run in runs) for name, runs in results.items()
    }
    print("| Trainer | Pairs/s (range) | Peak GiB | ftc's speed | ftc's memory |")
    print("|---" * 5 + "|")
    for name, runs in results.items():
        speeds = [pairs / run.seconds for run in runs]
        print(
            f"| {name} | {speed[name]:.3f} ({min(speeds):.3f} to {max(speeds):.3f}) "
            f"| {peak[name] / 2**30:.2f} | {speed['ftc'] / speed[name]:.2f}× "
            f"| {peak['ftc'] / peak[name]:.2f}× |"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench dpo",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="for both")
    add("--data", type=Path, default=PAIRS, help="prompt, chosen and rejected")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both")
    add("--steps", type=int, default=4, help=f"of {BATCH} pairs")
    add("--rounds", type=int, default=3, help="runs of each trainer")
    variants = [f"{n}-{when}" for n in (1, 2, 4) for when in ("cached", "live")]
    add(
        "--peers",
        nargs="+",
        choices=variants,
        default=["1-cached"],
        help="TRL's pairs per pass, and when it runs the reference",
    )
    arguments = parser.parse_args()
    if not arguments.data.is_file():
        parser.error(f"{arguments.data} is absent; give --data")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    model, count = find_model(arguments.model), arguments.steps * BATCH
    results: dict[str, list[Timing]] = {"ftc": []}
    with tempfile.TemporaryDirectory() as scratch:
        pairs, trainer = Path(scratch) / "pairs.jsonl", Path(scratch) / "trainer"
        rows = choose_pairs(model, arguments.data, count)
        pairs.write_text("".join(json.dumps(row) + "\n" for row in rows))
        settings = [
            f"model.from={model}",
            f"data.train={pairs}",
            f"data.max_length={MAX_LENGTH}",
            f"optimizer.lr={LEARNING_RATE}",
            "optimizer.clip_norm=1.0",
            f"train.batch={BATCH}",
        ]
        flags = [word for setting in settings for word in ("--set", setting)]
        execute(FTC, "compile", BENCH / "dpo.ftc", "-o", trainer, *flags)
        for number in range(1, arguments.rounds + 1):
            print(f"round {number} of {arguments.rounds}", file=sys.stderr)
            ours = run_ftc(trainer, arguments.threads)
            results["ftc"].append(ours)
            for variant in arguments.peers:
                theirs = run_trl(model, pairs, variant, arguments.threads)
                losses = zip(ours.losses, theirs.losses, strict=True)
                if not all(math.isclose(a, b, rel_tol=1e-3) for a, b in losses):
                    sys.exit(f"the losses differ:\n  ftc  {ours}\n  TRL  {theirs}")
                results.setdefault(f"TRL, {variant}", []).append(theirs)

    print_table(results, count)
    print(
        f"\n{arguments.model}, f32, {count} pairs, "
        f"median of {arguments.rounds} rounds.\n"
        f"{describe_machine()}, {arguments.threads} threads. "
        f"PyTorch {version('torch')}, TRL {version('trl')}."
    )


if __name__ == "__main__":
    main()
