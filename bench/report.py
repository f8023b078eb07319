"""The benchmark's tables, in Markdown."""

import os
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from contest import Result


def format_table(header: str, rows: Iterable[Sequence[str]]) -> list[str]:
    names = header.split(" | ")
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return [f"| {header} |", "|---" * len(names) + "|", *lines] if lines else []


def divide(above: Iterable[float], below: Iterable[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def format_spread(ratios: list[float], digits: int = 2) -> str:
    low, middle, high = (f"{pick(ratios):.{digits}f}" for pick in (min, median, max))
    return f"{middle}× ({low} to {high})"


def list_speeds(result: Result) -> list[str]:
    gflop = [flops / 1e9 for flops in result.flops]
    ours = divide(gflop, result.ours.seconds)
    return [
        result.job.title,
        result.variant,
        format_spread(divide(result.theirs.seconds, result.ours.seconds)),
        f"{median(ours):.0f}",
        f"{median(divide(gflop, result.theirs.seconds)):.0f}",
        *(
            f"{median(rates):.0f} ({median(divide(ours, rates)):.0%})"
            for rates in (result.sgemm_rates, result.fma_peaks)
        ),
    ]


def list_memory(result: Result) -> list[str]:
    ours, theirs = result.ours.peak_bytes, result.theirs.peak_bytes
    state = result.job.state_bytes
    return [
        result.job.title,
        f"{ours / 2**30:.2f}",
        f"{theirs / 2**30:.2f}",
        f"{ours / theirs:.2f}×",
        f"{(ours - state) / (theirs - state):.2f}×" if state else "",
    ]


def report_speeds(results: list[Result]) -> list[str]:
    header = "Work | Fastest peer | Speed (range) | ftc, GFLOP/s | Peer, GFLOP/s"
    header += " | `sgemm` (ftc's share) | FMA peak (ftc's share)"
    return format_table(header, map(list_speeds, results))


def report_memory(results: list[Result]) -> list[str]:
    header = "Work | ftc, GiB | Peer, GiB | Memory | Beyond weights, gradients, state"
    return format_table(header, map(list_memory, results))


def report_cold_starts(rounds: list[tuple[float, float]]) -> list[str]:
    ours, theirs = zip(*rounds, strict=True)
    return [
        f"From a cold cache, `ftc run` reaches its first step in {median(ours):.1f} s "
        f"and `torch.compile` in {median(theirs):.0f} s: "
        f"{format_spread(divide(theirs, ours), digits=0)}."
    ]


def describe_machine(threads: int, rounds: int) -> list[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":")[1].strip() for line in lines if "model name" in line)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    peers = (f"{p} {version(p)}" for p in ("torch", "transformers", "trl", "peft"))
    return [
        f"{next(names, 'Unknown CPU')}, {memory / 2**30:.0f} GiB, {threads} threads, "
        f"f32, medians of {rounds} rounds; {', '.join(peers)}."
    ]
