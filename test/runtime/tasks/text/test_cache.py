"""Tokens are kept on disk: between runs, and when they are too many for memory."""

import gzip
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pyarrow.json
import pyarrow.parquet
import pytest

from harness import write_jsonl
from harness.trainer import execute

ROWS = [{"prompt": "a", "response": "b" * n} for n in (1, 5, 9)] + [{"prompt": 1}]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "ftc" / "tokens"


@pytest.fixture
def show(trainer, tmp_path, folder):
    """What the trainer prints of its data, warnings and counts included."""
    path = write_jsonl(tmp_path / "a.jsonl", ROWS)
    usual = {"data.train": path, "data.on_error": "skip", "data.max_length": 8}

    def show(settings=None):
        result = execute(*trainer.command("data", settings=usual | (settings or {})))
        return result.stdout + result.stderr

    return show


def entries(folder):
    return {(path.name, path.stat().st_ino) for path in folder.iterdir()}


def test_the_same_contents_are_found_again(show, folder, tmp_path):
    first, written = show(), entries(folder)
    assert "warning: skipped" in first
    assert show({"data.workers": 3, "train.seed": 1}) == first
    moved = shutil.copy(tmp_path / "a.jsonl", tmp_path / "b.jsonl")
    assert show({"data.train": moved}) == first.replace("a.jsonl", "b.jsonl")
    assert entries(folder) == written


def test_a_change_is_never_hidden(show, tmp_path):
    changes = [{}, {"data.separator": " "}, {"data.limit": 1}, {"data.max_length": 9}]
    seen = {show(change) for change in changes}
    path = tmp_path / "a.jsonl"
    before = path.stat()
    path.write_text(path.read_text().replace("bb", "cc"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    seen.add(show())

    source = tmp_path / "tokenizer"
    source.mkdir()
    for merges in ([], ["c c"]):
        vocabulary = {token: i for i, token in enumerate(["a", "b", "c", "cc", "\n"])}
        model = {"model": {"vocab": vocabulary, "merges": merges}}
        (source / "tokenizer.json").write_text(json.dumps(model))
        seen.add(show({"model.tokenizer": source, "data.append_eos": False}))
    assert len(seen) == 7


def test_a_damaged_or_unwritable_cache_is_harmless(show, folder):
    first = show()
    [entry] = folder.iterdir()
    intact = entry.read_bytes()
    entry.write_bytes(intact.replace(b"b\0\0\0", b"c\0\0\0"))
    assert show() == first
    assert entry.read_bytes() == intact
    shutil.rmtree(folder)
    folder.write_text("a file in the folder's place")
    assert show() == first


def write_large(path, megabytes):
    with path.open("w") as file:
        for i in range(megabytes * 1000):
            file.write(f'{{"prompt": "{i:09}", "response": "{"word " * 192}"}}\n')
    return path


def test_a_set_in_a_file_trains_as_it_does_from_the_cache(trainer, tmp_path, folder):
    path = write_large(tmp_path / "large.jsonl", 3)
    settings = {"data.train": path, "train.steps": 2, "train.batch": 2}
    runs = [trainer.train(tmp_path / out, settings) for out in ("first", "second")]
    assert runs[0].column("tokens") == [2 * (9 + 1 + 960 + 1)] * 2
    assert runs[0].column("loss") == runs[1].column("loss")


def measure_peak(trainer, path, out):
    """Megabytes resident. `VmHWM`, unlike `wait4`, leaves out this process."""
    settings = {"data.train": path, "data.eval": 0.01, "eval.limit": 8}
    settings |= {"train.steps": 20, "train.batch": 8, "data.workers": 8}
    command = trainer.command("--out", out, "--threads", 1, settings=settings)
    peak = 0
    with subprocess.Popen(command) as process:
        status = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", status.read_text()):
                peak = int(found[1]) * 1024 / 1e6
            time.sleep(0.01)
    assert process.returncode == 0
    return peak


@pytest.mark.long
@pytest.mark.parametrize("form", ["jsonl", "gzip", "parquet"])
def test_memory_does_not_grow_with_the_text(trainer, tmp_path, folder, form):
    small = write_large(tmp_path / "small.jsonl", 1)
    baseline = measure_peak(trainer, small, tmp_path / "small")
    path, packed = write_large(tmp_path / "large.jsonl", 1010), tmp_path / "packed"
    assert path.stat().st_size > 1e9
    if form == "gzip":
        with path.open("rb") as plain, gzip.open(packed, "wb", 1) as file:
            shutil.copyfileobj(plain, file)
    elif form == "parquet":
        pyarrow.parquet.write_table(pyarrow.json.read_json(path), packed)
    try:
        for out in ("fresh", "cached"):
            source = path if form == "jsonl" else packed
            extra = measure_peak(trainer, source, tmp_path / out) - baseline
            print(f"{form}, {out}: {extra:.0f} MB more than {baseline:.0f} MB")
            assert extra < 300
    finally:
        shutil.rmtree(tmp_path)
