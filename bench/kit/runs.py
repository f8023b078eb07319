"""Reads a run's folder, and judges its losses and who did its work."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

from declarations import Json, Trainer, require

LIBRARIES = {
    "products": "cuBLASLt",
    "attention": "cuDNN",
    "attention_gradient": "cuDNN",
    "convolutions": "cuDNN",
}
SWITCHES = {"cuBLASLt": "FTC_NO_CUBLASLT", "cuDNN": "FTC_NO_CUDNN"}
BYTE_VOCABULARY = 257


def read_events(out: Path, kind: str) -> list[Json]:
    events = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    return [event for event in events if event["event"] == kind]


def read_record(out: Path) -> Json:
    return dict(json.loads((out / "run.json").read_text()))


def is_on(environment: Mapping[str, str], switch: str) -> bool:
    return environment.get(switch, "") not in ("", "0")


def is_turned_off(library: str, environment: Mapping[str, str]) -> bool:
    return is_on(environment, "FTC_TWINS") or is_on(environment, SWITCHES[library])


def bound_first_loss(trainer: Trainer) -> tuple[float, float]:
    """Random weights know nothing, so their loss is that of a guess."""
    if trainer.has_pairs:
        return math.log(2) - 0.02, math.log(2) + 0.02
    if trainer.has_images:
        return 0.5, 3
    words = trainer.model.config["vocab_size"] if trainer.model else BYTE_VOCABULARY
    return math.log(words) - 0.5, math.log(words) + 1.5


def check_losses(trainer: Trainer, steps: list[Json]) -> None:
    require(steps, "it took no step")
    for step in steps:
        # A number that is not finite is logged as null.
        is_finite = None not in (step["loss"], step["grad_norm"])
        require(
            is_finite and not step.get("skipped"), f"step {step['step']} is not finite"
        )
    (low, high), first = bound_first_loss(trainer), steps[0]
    require(
        low <= first["loss"] <= high,
        f"the first loss is absurd: {first['loss']:.4g}, not {low:.2f} to {high:.2f}",
    )
    require(first["grad_norm"] > 0, "the first gradient is zero")


def list_work(record: Json) -> list[Json]:
    return [entry for entry in record.get("arithmetic", []) if entry["share"] > 0]


def describe_workers(record: Json) -> str:
    takers: dict[str, dict[str, None]] = {}
    for entry in list_work(record):
        work = entry["work"].replace("attention_gradient", "attention's gradient")
        takers.setdefault(entry["by"], {})[work] = None
    return "; ".join(f"{by}: {', '.join(works)}" for by, works in takers.items())


def check_workers(
    trainer: Trainer, record: Json, environment: Mapping[str, str]
) -> None:
    expected = (
        {"convolutions"} if trainer.has_images else {*LIBRARIES} - {"convolutions"}
    )
    absent = expected - {entry["work"] for entry in list_work(record)}
    require(not absent, f"run.json doesn't say who did the {', '.join(sorted(absent))}")
    for entry in list_work(record):
        work, by = entry["work"], entry["by"]
        if is_turned_off(LIBRARIES[work], environment):
            require(by == "generated", f"{by} is turned off, but took the {work}")
        elif by == "generated":
            require(
                work in trainer.generated,
                f"generated kernels took {work} from {LIBRARIES[work]}, "
                f"{entry['share']:.1%} of the arithmetic: {entry['reason']}",
            )
