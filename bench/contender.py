"""A trainer that runs only when it is asked for a step."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from protocol import METRICS

type Command = Sequence[object]


@dataclass
class Step:
    loss: float
    seconds: float
    """On the benchmark's clock. The first step's include starting the process."""
    own_seconds: float


def execute(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return result.stdout


class Contender:
    """Between steps it is suspended, so two can take turns on the same cores."""

    def __init__(self, command: Command, env: dict[str, str]) -> None:
        self.words = [str(word) for word in command]
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.steps: list[Step] = []
        with (self.folder / "errors").open("w") as errors:
            self.process = subprocess.Popen(
                self.words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
                cwd=self.folder,
                env={**os.environ, "XDG_CACHE_HOME": self.scratch.name, **env},
                process_group=0,
            )
        self.send(signal.SIGSTOP)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *unused: object) -> None:
        self.send(signal.SIGKILL)
        self.process.communicate()
        self.scratch.cleanup()

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def read_line(self, deadline: float) -> str:
        output = self.process.stdout
        assert output
        if not select.select([output], [], [], max(deadline - time.monotonic(), 0))[0]:
            raise TimeoutError
        if not (line := output.readline()):
            errors = (self.folder / "errors").read_text()
            sys.exit(f"{' '.join(self.words)} ended early:\n{errors}")
        return line.decode()

    def advance(self, count: int = 1, limit: float = 24 * 3600) -> float:
        """Returns the seconds that some steps took, or raises TimeoutError."""
        wanted = len(self.steps) + count
        start = last = time.monotonic()
        self.send(signal.SIGCONT)
        while len(self.steps) < wanted:
            match self.read_line(start + limit).split():
                case ["STEP", number, loss, seconds] if number != "0":
                    now = time.monotonic()
                    self.steps.append(Step(float(loss), now - last, float(seconds)))
                    last = now
        self.send(signal.SIGSTOP)
        return last - start

    def read_peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])

    def read_reference_seconds(self) -> float:
        """How long DPO's pass through the reference model took, before any step."""
        path = self.folder / METRICS
        lines = path.read_text().splitlines()[:1] if path.exists() else []
        events = map(json.loads, lines)
        return float(sum(e["seconds"] for e in events if e["event"] == "reference"))
