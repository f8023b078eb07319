"""What all rows share: the GPU's memory, the log, the folders and the environment."""

import importlib.util
import os
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from declarations import Json

KIT = Path(__file__).resolve().parent


class Log:
    """Lines of many processes, each on the disk as soon as it is printed."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("w", buffering=1, encoding="utf-8")
        self.start = time.monotonic()
        self.lock = threading.Lock()

    def write(self, source: str, text: str) -> None:
        prefix = f"{time.monotonic() - self.start:6.1f} {source}| "
        with self.lock:
            self.file.write("".join(f"{prefix}{line}\n" for line in text.splitlines()))


class Room:
    """Admits processes in the order of their asking, as memory and cores allow."""

    def __init__(self, gib: float, processes: int) -> None:
        self.gib, self.processes = gib, processes
        self.taken: list[float] = []
        self.queue: deque[object] = deque()
        self.changed = threading.Condition()

    def fits(self, gib: float) -> bool:
        has_memory = not self.taken or sum(self.taken) + gib <= self.gib
        return has_memory and len(self.taken) < self.processes

    def enter(self, gib: float) -> None:
        ticket = object()
        with self.changed:
            self.queue.append(ticket)
            self.changed.wait_for(lambda: self.queue[0] is ticket and self.fits(gib))
            self.queue.popleft()
            self.taken.append(gib)
            self.changed.notify_all()

    def leave(self, gib: float) -> None:
        with self.changed:
            self.taken.remove(gib)
            self.changed.notify_all()


def prepend(variable: str, folder: Path) -> dict[str, str]:
    folders = filter(None, [str(folder), os.environ.get(variable)])
    return {variable: os.pathsep.join(folders)}


def find_libraries() -> dict[str, str]:
    """A trainer finds the CUDA libraries in PyTorch's wheels through PYTHONPATH."""
    variables = prepend("LD_LIBRARY_PATH", KIT / "lib")
    torch = importlib.util.find_spec("torch")
    if torch and torch.origin:
        variables |= prepend("PYTHONPATH", Path(torch.origin).parents[1])
    return variables


@dataclass
class Machine:
    manifest: Json
    out: Path
    scratch: Path
    log: Log
    room: Room
    deadline: float
    """Of the whole run, on the monotonic clock."""
    patience: float
    settings: dict[str, str]
    """The user's, for every trainer. They beat a row's own, as do the variables."""
    variables: dict[str, str]
    kernels: Path | None
    torch_device: str
    has_peers: bool
    weights: dict[str, Future[Path]] = field(default_factory=dict)
