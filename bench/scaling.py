"""How ftc's time and memory grow with the job, and its speed with the threads."""

import json
import shutil
import time
from dataclasses import astuple, dataclass
from itertools import cycle, islice
from statistics import median

from contest import Contest
from examples import write_rows
from jobs import WARMUP_STEPS, Jobs

STEPS, LAYERS, LENGTH = 4, 3, 204
# The data set is read whole before the first step, but only its start is trained.
ROWS_PER_STEP = 500


@dataclass
class Cost:
    flops: float
    training_seconds: float
    start_seconds: float
    peak_bytes: float


def measure(jobs: Jobs, contest: Contest, steps: int, layers: int, length: int) -> Cost:
    """SmolLM2-135M's shape with other layers, on one conversation a step."""
    model = jobs.scratch / f"layers-{layers}"
    model.mkdir(exist_ok=True)
    for path in jobs.smol.glob("*.json"):
        shutil.copyfile(path, model / path.name)
    config = json.loads((model / "config.json").read_text())
    config["num_hidden_layers"] = layers
    (model / "config.json").write_text(json.dumps(config))

    chats = jobs.list_chats(length, steps + 2)
    job = jobs.train_on("", "chat.ftc", model, chats, batch=1)
    job.settings["model.init"] = "random"
    job.settings |= dict.fromkeys(["data.max_length", "train.micro_tokens"], length)
    rows = islice(cycle(chat.row for chat in chats), steps * ROWS_PER_STEP)
    job.settings["data.train"] = write_rows(jobs.scratch / "many.jsonl", rows)
    start = time.monotonic()
    contest.compile(job)
    with contest.start_ftc() as trainer:
        trainer.advance()
        start_seconds = time.monotonic() - start - trainer.steps[0].own_seconds
        seconds = trainer.advance(steps)
        peak = trainer.read_peak_bytes()
    return Cost(sum(job.flops[1:-1]), seconds, start_seconds, peak)


def compare_threads(jobs: Jobs, contest: Contest) -> float:
    job = jobs.solve("", jobs.smol, batch=4)
    contest.compile(job)
    with contest.start_ftc() as many, contest.start_ftc(threads=1) as one:
        many.advance(WARMUP_STEPS)
        one.advance(WARMUP_STEPS)
        return median(one.advance() / many.advance() for _ in range(contest.rounds))


def report_scaling(jobs: Jobs, contest: Contest) -> list[str]:
    # It is over so soon that one sample would be mostly noise.
    bases = (measure(jobs, contest, STEPS, LAYERS, LENGTH) for _ in range(3))
    base = [median(column) for column in zip(*map(astuple, bases), strict=True)]
    lines = [
        "| Ten times the | Useful FLOPs | Training time | Time to start | Memory |",
        "|---" * 5 + "|",
    ]
    for name, sizes in {
        "Examples": (10 * STEPS, LAYERS, LENGTH),
        "Layers": (STEPS, 10 * LAYERS, LENGTH),
        "Length": (STEPS, LAYERS, 10 * LENGTH),
    }.items():
        pairs = zip(astuple(measure(jobs, contest, *sizes)), base, strict=True)
        lines.append(f"| {name} | {' | '.join(f'{a / b:.2f}×' for a, b in pairs)} |")
    gain = compare_threads(jobs, contest)
    return [*lines, "", f"{contest.threads} threads are {gain:.2f}× as fast as one."]
