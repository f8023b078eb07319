"""A run ends when it should, and says so only if it has."""

import signal
from pathlib import Path

import pytest

from harness.trainer import running

UNET = Path(__file__).parent / "Inputs" / "a9cc758" / "segmentation.ftc"


def test_a_signal_ends_a_run_whose_output_is_not_read(trainer, out):
    with running(trainer, out, 2) as process:
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 128 + signal.SIGTERM
    assert any(out.glob("checkpoints/step-*"))
