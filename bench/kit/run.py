"""Checks ftc's trainers on this GPU, and times them beside PyTorch.

It needs NVIDIA's driver, Python 3.12, PyTorch, transformers and PEFT, but no network.
"""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from machine import KIT, Log, Machine, Room
from rows import choose_rows, declare_rows
from schedule import Schedule

# Checkpoints are written and read at once, and memory is faster than any disk.
MEMORY_FOLDER, SCRATCH_BYTES = Path("/dev/shm"), 56 << 30


def choose_scratch() -> Path | None:
    has_room = (
        MEMORY_FOLDER.is_dir()
        and shutil.disk_usage(MEMORY_FOLDER).free >= SCRATCH_BYTES
    )
    return MEMORY_FOLDER if has_room and os.access(MEMORY_FOLDER, os.W_OK) else None


def assignment(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--list", action="store_true", help="name the rows")
    add("--only", nargs="+", default=[], metavar="ROW", help="names or globs")
    add("--out", type=Path, default=Path("gpu-kit-out"), help="for the log and results")
    add("--scratch", type=Path, default=choose_scratch(), help="for weights and runs")
    for flag, what in (("--set", "a setting"), ("--env", "a variable")):
        add(
            flag,
            type=assignment,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help=f"{what} for every trainer",
        )
    add("--kernels", type=Path, metavar="DIR", help="holds edited copies of TRAINER.cu")
    add("--no-peers", action="store_true", help="time ftc alone")
    add("--keep-going", action="store_true", help="even if the first small step fails")
    add("--limit", type=float, default=480, help="the whole run's seconds")
    add("--patience", type=float, default=1, help="multiplies every time limit")
    add("--torch-device", default="cuda", help="where PyTorch runs")
    return parser


def main() -> int:
    parser = make_parser()
    given = parser.parse_args()
    if not (KIT / "kit.json").exists():
        parser.error("run the copy in a kit that ./dev gpu-kit has packed")
    manifest = json.loads((KIT / "kit.json").read_text())
    packed = [r for r in declare_rows(manifest["tiny"]) if r.name in manifest["rows"]]
    try:
        rows = choose_rows(packed, given.only)
    except ValueError as error:
        parser.error(str(error))
    if given.list:
        for row in rows:
            trainers = " ".join(trainer.name for trainer in row.list_trainers())
            print(f"{row.name:18} {row.limit:4.0f} s  {trainers}")
        return 0
    if given.kernels and not any(
        (given.kernels / f"{name}.cu").exists() for name in manifest["plans"]
    ):
        parser.error(f"{given.kernels} holds no TRAINER.cu of this kit")
    if given.scratch and not given.scratch.is_dir():
        parser.error(f"there is no folder {given.scratch}")

    # As an exception, it ends the children and removes the scratch folder.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    given.out.mkdir(parents=True, exist_ok=True)
    for name in ("profile.txt", "traces.zip", "ncu.csv"):
        (given.out / name).unlink(missing_ok=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="gpu-kit-", dir=given.scratch) as scratch:
        machine = Machine(
            manifest=manifest,
            out=given.out.resolve(),
            scratch=Path(scratch).resolve(),
            log=Log(given.out / "log.txt"),
            room=Room(manifest["memory_gib"], 3 * len(os.sched_getaffinity(0))),
            deadline=start + given.limit * given.patience,
            patience=given.patience,
            settings=dict(given.set),
            variables=dict(given.env),
            kernels=given.kernels and given.kernels.resolve(),
            torch_device=given.torch_device,
            has_peers=not given.no_peers,
        )
        failed = Schedule(machine, rows).run(given.keep_going)
    verdict = f"FAILED: {' '.join(failed)}" if failed else "All passed"
    print(f"{verdict}. It took {time.monotonic() - start:.0f} s; see {given.out}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
