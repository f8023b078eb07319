"""Reads a recipe's plan, and measures the memory that its trainer takes."""

import json
import sys

from harness.trainer import Run, execute, ftc, set_flags

MIB = 1 << 20

# A process starts with its parent's peak, and pytest's may include PyTorch.
PRINT_PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def plan(recipe, settings=None, *flags):
    """For the CPU, unless the flags name another target."""
    flags = (*(flags or ("--target", "cpu")), *set_flags(settings))
    return json.loads(ftc("plan", recipe, "--json", *flags).stdout)


def train_measured(trainer, out, settings=None):
    """Returns the run, and its peak resident bytes."""
    command = trainer.command("--out", out, settings=settings)
    result = execute(sys.executable, "-c", PRINT_PEAK_KIB, *command)
    return Run(out, stderr=result.stderr), int(result.stdout) * 1024


def assert_near_plan(peak, report):
    planned = report["device_bytes"] + report["host_bytes"]
    print(f"planned {planned / MIB:.0f} MiB, measured {peak / MIB:.0f} MiB")
    assert abs(peak - planned) <= 0.05 * planned + 100e6
