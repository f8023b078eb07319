"""Images at their full size stay within train.memory, or are named."""

import shutil

import numpy as np
import pytest

from harness.images import Probe, stripes
from harness.memory import MIB, train_measured
from harness.trainer import execute

BUDGET = 256


@pytest.fixture
def bounded(compiler, tmp_path):
    return Probe(compiler, tmp_path, 1, {"train.memory": f"{BUDGET} MiB"})


def add_large(probe, name, side):
    image = np.zeros((side, side, 3), np.uint8)
    return probe.add(name, stripes([0, 255], (side, side)), image)


def test_workers_take_turns(bounded):
    add_large(bounded, "0", 3000)
    for number in range(1, 6):
        for part in (bounded.root / "images", bounded.root / "masks"):
            shutil.copy(part / "0.png", part / f"{number}.png")
    settings = bounded.settings(workers=6, eval=0.5)
    _, peak = train_measured(bounded.trainer, bounded.out, settings)
    assert peak < BUDGET * MIB


def test_an_image_that_is_too_large_is_named(bounded):
    bounded.add("small", stripes([0, 255]))
    bounded.train()
    add_large(bounded, "large", 5000)
    training = bounded.train(on_error="skip", status=1, out=bounded.folder / "next")
    for result in (training, bounded.run("predict", "set", status=1)):
        assert "images/large.png: at 5000 x 5000 pixels it takes" in result.stderr
        assert "raise train.memory" in result.stderr

    command = bounded.trainer.command("data", settings=bounded.settings(workers=0))
    confined = ["sh", "-c", 'ulimit -d 100000 && exec "$@"', "sh", *command]
    assert (
        "large.png: there is not enough memory" in execute(*confined, status=1).stderr
    )
