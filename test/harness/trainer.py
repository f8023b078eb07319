"""Compiles recipes, runs trainers and reads what they write."""

import contextlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, read_jsonl

PIPE_BYTES = 4096


def execute(*command, status=0, env=None, cwd=None):
    """Runs a command to its end and checks its exit status."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words, capture_output=True, text=True, env=os.environ | (env or {}), cwd=cwd
    )
    assert result.returncode == status, (
        f"{' '.join(words)} exited {result.returncode}:\n{result.stderr[-4000:]}"
    )
    return result


def ftc(*arguments, **options):
    return execute(BUILD / "bin" / "ftc", *arguments, **options)


def set_flags(settings):
    """{"train.steps": 2} becomes --set train.steps=2."""
    flags = []
    for key, value in (settings or {}).items():
        text = json.dumps(value) if isinstance(value, bool | list) else value
        flags += ["--set", f"{key}={text}"]
    return flags


def without_costs(event):
    """An event, less the fields that differ between two equal runs."""
    costs = ["seconds", "data_seconds", "memory_bytes", "timestamp"]
    return event | dict.fromkeys(costs)


@dataclass
class Run:
    """The output folder of a trainer that has ended."""

    out: Path
    stdout: str = ""
    stderr: str = ""

    def events(self, kind):
        """Without their timestamps, so that those of two runs compare."""
        rows = read_jsonl(self.out / "metrics.jsonl")
        for row in rows:
            del row["timestamp"]
        return [row for row in rows if row["event"] == kind]

    def column(self, name, event="step"):
        return [row[name] for row in self.events(event)]

    def checkpoint(self, step):
        return self.out / "checkpoints" / f"step-{step}"


def outcome(run):
    """What a run that was disturbed must share, bit for bit, with a calm one."""
    events = read_jsonl(run.out / "metrics.jsonl")
    timeless = [without_costs(event) for event in events]
    return timeless, (run.out / "final" / "model.safetensors").read_bytes()


@dataclass
class Trainer:
    path: Path

    def command(self, *flags, settings=None):
        return [str(word) for word in (self.path, *flags, *set_flags(settings))]

    def train(self, out, settings=None, flags=(), **options):
        command = self.command("--out", out, *flags, settings=settings)
        result = execute(*command, **options)
        return Run(out, result.stdout, result.stderr)

    def read_plan(self):
        """The plan document, which lies in the program as text."""
        program = self.path.read_bytes()
        start = program.index(b'{"arenaBytes"')
        return json.loads(program[start : program.index(b"\0", start)])

    def examples(self, settings=None):
        """The `ids` and `trained` of each training example."""
        result = execute(*self.command("data", "--json", settings=settings))
        return [json.loads(line) for line in result.stdout.splitlines()]


@contextlib.contextmanager
def running(trainer, out, step, settings=None):
    """A trainer that has taken `step`, and that can't get two steps further.

    Each of its log lines overfills the pipe, so it waits for them to be read.
    """
    line = {"log.every": 1, "log.line": "{step}" + " " * (PIPE_BYTES + 1)}
    command = trainer.command("--out", out, settings=line | (settings or {}))
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        pipesize=PIPE_BYTES,
    ) as process:
        try:
            while int(process.stdout.readline()) < step:
                pass
            yield process
        finally:
            process.kill()


class Compiler:
    """Compiles each combination of recipe, settings and flags once."""

    def __init__(self, folder):
        self.folder = folder
        self.trainers = {}

    def compile(self, recipe, settings=None, flags=(), dump=False):
        """`recipe` is a Path, or the text of a recipe whose paths are absolute.

        `dump` writes each phase's IR to the folder TRAINER.dump.
        """
        flags = (*flags, *set_flags(settings))
        key = (recipe, flags, dump)
        if key not in self.trainers:
            path = self.folder / f"trainer-{len(self.trainers)}"
            if isinstance(recipe, str):
                path.with_suffix(".ftc").write_text(recipe)
                recipe = path.with_suffix(".ftc")
            if dump:
                flags += ("--dump-ir", path.with_suffix(".dump"))
            ftc("compile", recipe, "-o", path, *flags)
            self.trainers[key] = Trainer(path)
        return self.trainers[key]
