"""Every primitive's gradient agrees with finite differences of the loss."""

import shutil

import pytest
import torch
from safetensors.torch import save_file

from harness.models import write_examples
from parity.cases import INPUTS
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    read_gradients,
    read_weights,
)

RECIPE = INPUTS / "primitives.ftc"
STRIDE = 1e-5


class Step:
    """One training step, from weights that the test can change."""

    def __init__(self, folder, compiler):
        self.folder, self.compiler = folder, compiler
        data = write_examples(folder / "train.jsonl", [(20, 70), (1, 2), (5, 30)])
        self.settings = {"data.train": data}
        first = compiler.compile(RECIPE, self.settings).train(folder / "first")
        self.model = first.out / "final"
        self.weights = read_weights(self.model)
        self.settings |= {"model.from": self.model, "model.init": "pretrained"}

    def run(self, changed=None, precision="f64", flags=("-O0",)):
        """Returns the loss and the gradients."""
        save_file(self.weights | (changed or {}), self.model / "model.safetensors")
        settings = self.settings | {"train.precision": precision}
        trainer = self.compiler.compile(RECIPE, settings, flags)
        run = trainer.train(self.folder / "run", flags=("--threads", 1))
        result = run.column("loss")[0], read_gradients(run)
        shutil.rmtree(run.out)
        return result

    def slope(self, name, direction):
        above, _ = self.run({name: self.weights[name] + STRIDE * direction})
        below, _ = self.run({name: self.weights[name] - STRIDE * direction})
        return (above - below) / (2 * STRIDE)


@pytest.fixture(scope="module")
def step(tmp_path_factory, compiler):
    return Step(tmp_path_factory.mktemp("primitives"), compiler)


def test_finite_differences(step):
    """An error in any entry of a gradient shows along a random direction."""
    _, gradients = step.run()
    assert gradients.keys() == step.weights.keys()
    torch.manual_seed(0)
    claimed, measured = {}, {}
    for name, gradient in gradients.items():
        assert gradient.dtype == torch.float64
        assert gradient.norm() > 1e-4, f"{name} has too little effect to be checked"
        direction = torch.randn_like(gradient)
        claimed[name] = (gradient * direction).sum().item()
        measured[name] = step.slope(name, direction)
    assert claimed == pytest.approx(measured, rel=1e-6, abs=1e-9)


def test_optimized_f64(step):
    expected_loss, expected = step.run()
    loss, gradients = step.run(flags=())
    assert loss == pytest.approx(expected_loss, rel=1e-12)
    torch.testing.assert_close(gradients, expected, rtol=1e-9, atol=1e-13)


def test_optimized_f32(step):
    """f32 approximates exp and its kin with polynomials, which f64 does not."""
    expected_loss, expected = step.run()
    loss, gradients = step.run(precision="f32", flags=())
    assert_losses_match(loss, expected_loss)
    assert_gradients_match(gradients, expected)
