"""A child process whose output is logged, and which ends by its deadline."""

import os
import re
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from declarations import Failure
from machine import Log

PIPE_BYTES = 4096
# The line that best says why a program failed has one of these.
COMPLAINT = re.compile(r"\berror:|Error\b|Exception\b|simulated GPU:|==ERROR==")


class Process:
    def __init__(
        self,
        command: Sequence[object],
        environment: Mapping[str, str],
        log: Log,
        source: str,
    ) -> None:
        self.log, self.source = log, source
        self.messages: list[str] = []
        self.is_late = False
        self.timer: threading.Timer | None = None
        words = [str(word) for word in command]
        added = [f"{k}={v}" for k, v in environment.items() if k.startswith("FTC_")]
        log.write(source, re.sub(" {80,}", " ", "$ " + shlex.join(added + words)))
        self.child = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pipesize=PIPE_BYTES,
            env=environment,
            process_group=0,
        )
        self.listener = threading.Thread(target=self.listen, daemon=True)
        self.listener.start()

    def listen(self) -> None:
        assert self.child.stderr
        with open(self.child.stderr.fileno(), errors="replace", closefd=False) as lines:
            for line in lines:
                self.messages.append(line.rstrip())
                self.log.write(self.source, line)

    def set_deadline(self, deadline: float | None) -> None:
        def expire() -> None:
            self.is_late = True
            self.kill()

        if self.timer:
            self.timer.cancel()
        if deadline is not None:
            self.timer = threading.Timer(deadline - time.monotonic(), expire)
            self.timer.daemon = True
            self.timer.start()

    def kill(self) -> None:
        """Its own children go too. Once it has been awaited, its id is not ours."""
        if self.child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)

    def tell(self, line: str) -> None:
        assert self.child.stdin
        with suppress(BrokenPipeError):
            self.child.stdin.write(f"{line}\n".encode())

    def read_lines(self) -> Iterator[str]:
        """Never reads ahead, so a full pipe holds the process up."""
        assert self.child.stdout
        for line in self.child.stdout:
            yield line.decode(errors="replace").rstrip()

    def read_all(self) -> str:
        assert self.child.stdout
        return self.child.stdout.read().decode(errors="replace")

    def wait(self) -> int:
        status = self.child.wait()
        self.set_deadline(None)
        self.listener.join(timeout=2)
        self.log.write(self.source, f"status {status}")
        return status

    def explain(self) -> Failure:
        """Why it ended badly, or too soon."""
        status = self.wait()
        lines = [line.strip() for line in self.messages if line.strip()]
        lines = lines or ["it said nothing"]
        if self.is_late:
            return Failure(f"{self.source} ran out of time, after: {lines[-1]}")
        places = [place for place, line in enumerate(lines) if COMPLAINT.search(line)]
        # A complaint may go on in the next line.
        said = " ".join(lines[places[-1] if places else -1 :][:2])
        return Failure(f"{self.source} exited {status}: {said}")

    def require_success(self) -> None:
        if self.wait() != 0:
            raise self.explain()
