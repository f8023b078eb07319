"""One run of one row: its clock, its folder, its figures and its processes."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import runs
from declarations import (
    Failure,
    Json,
    Model,
    Settings,
    Trainer,
    format_settings,
    require,
)
from machine import KIT, Machine, find_libraries
from process import Process

TWINS = {"FTC_TWINS": "1"}
TORCH_VARIABLES = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    # Many of these processes share the cores.
    "OMP_NUM_THREADS": "2",
    "TORCHINDUCTOR_COMPILE_THREADS": "3",
}


@dataclass
class Call:
    """A trainer's command. Settings and variables are added to those it always gets."""

    trainer: Trainer
    flags: Sequence[object] = ()
    settings: Settings = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    tool: Sequence[object] = ()
    """A command that runs the trainer."""
    needs_weights: bool = True

    def writing_to(self, out: Path) -> "Call":
        return replace(self, flags=[*self.flags, "--out", out])


def in_parallel[T](*tasks: Callable[[], T]) -> list[T]:
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(task) for task in tasks]]


def find_tool(name: str) -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    path = shutil.which(name) or shutil.which(name, path=toolkit)
    require(path, f"there is no {name} on PATH or in {toolkit}")
    return str(path)


class Trial:
    def __init__(self, machine: Machine, name: str, limit: float) -> None:
        self.machine, self.name = machine, name
        self.folder = machine.scratch / name
        self.folder.mkdir()
        self.figures: Json = {}
        """For results.json."""
        self.notes: dict[str, None] = {}
        """For the table, each once: who did the work, and any edited kernels."""
        self.fallback: str | None = None
        """It fails the row only at the end, since the figures are still of use."""
        self.processes: list[Process] = []
        self.numbers = count(1)
        self.start_clock(limit)

    def start_clock(self, limit: float) -> None:
        self.own_deadline = time.monotonic() + limit * self.machine.patience

    @property
    def deadline(self) -> float:
        return min(self.own_deadline, self.machine.deadline)

    @contextmanager
    def pausing_clock(self) -> Iterator[None]:
        # Waits that overlap count once.
        left = self.own_deadline - time.monotonic()
        yield
        self.own_deadline = max(self.own_deadline, time.monotonic() + left)

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            process.child.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def name_path(self, stem: str) -> Path:
        return self.folder / f"{stem}-{next(self.numbers)}"

    def get_weights(self, model: Model) -> Path:
        with self.pausing_clock():
            return self.machine.weights[model.name].result()

    @contextmanager
    def taking_room(self, gib: float) -> Iterator[None]:
        with self.pausing_clock():
            self.machine.room.enter(gib)
        try:
            yield
        finally:
            self.machine.room.leave(gib)

    def spawn(
        self, title: str, command: Sequence[object], environment: Mapping[str, str]
    ) -> Process:
        require(time.monotonic() < self.deadline, f"no time was left for {title}")
        source = f"{self.name}/{title}.{next(self.numbers)}"
        process = Process(command, environment, self.machine.log, source)
        self.processes.append(process)
        process.set_deadline(self.deadline)
        return process

    def make_environment(self, call: Call) -> dict[str, str]:
        machine = self.machine
        variables = {**os.environ, **find_libraries(), **call.variables}
        variables.setdefault("XDG_CACHE_HOME", str(machine.scratch / "cache"))
        if (
            machine.kernels
            and (text := machine.kernels / f"{call.trainer.name}.cu").exists()
        ):
            variables["FTC_KERNELS"] = str(text)
            self.notes[f"edited {text.name}"] = None
        variables |= machine.variables
        return {name: value for name, value in variables.items() if value}

    def get_setting(self, trainer: Trainer, key: str) -> str:
        return str({**trainer.settings, **self.machine.settings}[key])

    @contextmanager
    def starting(self, call: Call) -> Iterator[Process]:
        trainer, computes = call.trainer, "data" not in call.flags[:1]
        needs_weights = computes and call.needs_weights
        settings: dict[str, object] = {trainer.data_key: KIT / "data" / trainer.data}
        if model := trainer.model:
            shape = KIT / "models" / model.name
            settings["model.from"] = self.get_weights(model) if needs_weights else shape
        flags = format_settings({**settings, **call.settings, **self.machine.settings})
        command = [*call.tool, KIT / "trainers" / trainer.name, *call.flags, *flags]
        planned = self.machine.manifest["plans"][trainer.name]["device_bytes"] / 2**30
        with self.taking_room(planned if computes else 0):
            process = self.spawn(trainer.name, command, self.make_environment(call))
            try:
                yield process
            finally:
                process.kill()
                process.child.wait()

    def execute(self, call: Call) -> str:
        with self.starting(call) as process:
            output = process.read_all()
            process.require_success()
        return output

    def train(self, call: Call, out: Path | None = None) -> Path:
        """Returns the run's folder, once its losses have passed."""
        out = out or self.name_path("run")
        self.execute(call.writing_to(out))
        self.judge(call, out)
        return out

    def judge(self, call: Call, out: Path) -> None:
        record, steps = runs.read_record(out), runs.read_events(out, "step")
        summary = {key: record.get(key) for key in ("device", "arithmetic", "passes")}
        self.figures.setdefault("runs", []).append(summary | {"steps": steps})
        runs.check_losses(call.trainer, steps)
        environment = self.make_environment(call)
        self.notes[runs.describe_workers(record)] = None
        try:
            runs.check_workers(call.trainer, record, environment)
        except Failure as failure:
            self.fallback = str(failure)

    def write_examples(self, trainer: Trainer, limit: int) -> Path:
        """The first examples, exactly as they are trained, for PyTorch to read."""
        path, settings = self.name_path("examples"), {"data.limit": limit}
        if trainer.has_images:
            self.execute(Call(trainer, ["data", "--to", path], settings))
        else:
            path.write_text(self.execute(Call(trainer, ["data", "--json"], settings)))
        return path

    def spawn_torch(self, script: str, request: Json) -> Process:
        text = json.dumps(request | {"device": self.machine.torch_device}, default=str)
        command = [sys.executable, KIT / "pytorch" / f"{script}.py", text]
        return self.spawn(script, command, TORCH_VARIABLES | dict(os.environ))

    def ask_torch(self, script: str, request: Json, gib: float) -> Json:
        with self.taking_room(gib):
            process = self.spawn_torch(script, request)
            answer = read_answer(process)
            process.require_success()
        return answer


def read_answer(process: Process) -> Json:
    """The next that a script in pytorch/ gives. Libraries may print other lines."""
    for line in process.read_lines():
        if line.startswith("ANSWER "):
            return dict(json.loads(line.removeprefix("ANSWER ")))
        process.log.write(process.source, line)
    raise process.explain()
