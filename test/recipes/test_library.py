"""The library's functions behave as PyTorch's where they have a corner."""

import math

import pytest
import torch
from safetensors.torch import load_file

from harness.models import write_examples

RECIPE = """
def model corners(batch) {
  dim point = 5
  param clamped, rectified, saturated: [point] = zeros
  x = index(point) - 2
  tails = log_sigmoid(saturated + 100 * x)
  return clamp(clamped + x, -1, 1) + relu(rectified + x) + tails
}
def loss total(model, batch, shift = 1) {
  return sum(model(batch)) + relu(sqrt(shift))
}

model corners { tokenizer = bytes, init = random }
data prompt_response { train = "train.jsonl" }
loss total {}
optimizer sgd { lr = 1 }
"""


def test_slopes_at_corners(compiler, tmp_path):
    data = write_examples(tmp_path / "train.jsonl", [(2, 2)])
    run = compiler.compile(RECIPE).train(tmp_path / "run", {"data.train": data})
    weights = load_file(run.out / "final" / "model.safetensors")
    x = torch.arange(-2.0, 3.0, requires_grad=True)
    for name, y in {"clamped": x.clamp(-1, 1), "rectified": x.relu()}.items():
        assert torch.equal(-weights[name], torch.autograd.grad(y.sum(), x)[0])


def test_log_sigmoid_does_not_saturate(compiler, tmp_path):
    """Else DPO would stop learning from the pairs that it has most wrong."""
    data = write_examples(tmp_path / "train.jsonl", [(2, 2)])
    run = compiler.compile(RECIPE).train(tmp_path / "run", {"data.train": data})
    slopes = -load_file(run.out / "final" / "model.safetensors")["saturated"]
    assert slopes.tolist() == pytest.approx([1, 1, 0.5, 0, 0], abs=1e-6)
    # relu's values add up to 3, and the shift gives 1.
    assert run.column("loss") == pytest.approx([4 - 300 - math.log(2)])


def test_relu_hides_no_nan(compiler, tmp_path):
    data = write_examples(tmp_path / "train.jsonl", [(2, 2)])
    settings = {"data.train": data, "loss.shift": -1}
    run = compiler.compile(RECIPE).train(tmp_path / "run", settings, status=1)
    assert "step 1 is not finite" in run.stderr
