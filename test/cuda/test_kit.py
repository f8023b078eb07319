"""The kit of `./dev gpu-kit` runs on the simulated GPU, and can fail."""

import json
import os
import shlex
import sys
import tarfile

import pytest

from harness import ROOT, simt
from harness.gpu import CUDNN, DOUBLES, Gpu
from harness.trainer import execute

pytestmark = [simt.needs_toolkit, pytest.mark.long]


def point_at_its_kernels(trainer):
    """The doubles need each trainer's own build on the shim."""
    kernels = simt.build(trainer.with_suffix(".cu").read_text())
    program = trainer.rename(trainer.with_suffix(".real"))
    words = shlex.join([f"FTC_SIM_KERNELS={kernels.library}", str(program)])
    trainer.write_text(f'#!/bin/sh\nexec env {words} "$@"\n')
    trainer.chmod(0o755)


def test_kit(tmp_path):
    archive, kit = tmp_path / "kit.tar.gz", tmp_path / "gpu-kit"
    flags = ["--tiny", "--examples", 2, "--arch", "sm_80", "-o", archive]
    execute(sys.executable, ROOT / "bench" / "kit" / "pack.py", *flags)
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")

    found = execute(
        "ldd", kit / "trainers" / "f32", env={"LD_LIBRARY_PATH": kit / "lib"}
    )
    assert os.fspath((ROOT / ".deps").resolve()) not in found.stdout
    for text in kit.glob("trainers/*.cu"):
        point_at_its_kernels(text.with_suffix(""))

    manifest = json.loads((kit / "kit.json").read_text())
    manifest["parity"]["f16"][-1]["loss"] *= 1.01
    (kit / "kit.json").write_text(json.dumps(manifest))
    flags = ["--steps", 1, "--peers", "eager", "--peer-device", "cpu"]
    env = Gpu(libraries=(DOUBLES, CUDNN)).environment()
    result = execute(
        sys.executable, kit / "run.py", *flags, env=env, cwd=tmp_path, status=1
    )
    print(result.stdout)
    rows = result.stdout.splitlines()
    failed = [row.split(" | ")[0] for row in rows if "| FAILED |" in row]
    assert failed == [f"| against the CPU, f16, {p}" for p in ("libraries", "twins")]
    assert sum("| ok |" in row for row in rows) == 11
