"""A layer, losses and an optimizer defined in a recipe match PyTorch's."""

from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from harness.models import VOCABULARY, write_tokenizer
from parity import oracle
from parity.cases import BATCH, INPUTS, SGD, Case
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    assert_runs_match,
)

WIDTH = 19


class Gate(nn.Linear):
    def forward(self, x):
        centered = x - x.mean(-1, keepdim=True)
        scaled = centered / (centered.abs().mean(-1, keepdim=True) + 1e-5)
        return x * super().forward(scaled).sigmoid()


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table = nn.Embedding(VOCABULARY, WIDTH)
        self.gates = nn.ModuleList(Gate(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids):
        x = self.table(ids)
        for gate in self.gates:
            x = x + gate(x)
        return SimpleNamespace(logits=self.head(x))


class Lars(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {"lr": 0.01})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight in group["params"]:
                state = self.state[weight]
                trust = weight.norm() / (weight.grad.norm() + 1e-8)
                state["direction"] = (
                    0.8 * state.get("direction", 0) + trust * weight.grad
                )
                weight -= group["lr"] * state["direction"]


def smoothed(model, example, batch):
    logits = oracle.trained_logits(model, example)
    total = functional.cross_entropy(
        logits, example.targets, label_smoothing=0.1, reduction="sum"
    )
    penalty = 0.01 * logits.logsumexp(-1).square().sum()
    return (total + penalty) / oracle.count_trained(batch)


def sequence(model, example, batch):
    logits = oracle.trained_logits(model, example)
    likelihood = -functional.cross_entropy(logits, example.targets, reduction="sum")
    return -functional.logsigmoid(2 + 0.01 * likelihood) / len(batch)


@pytest.fixture(scope="module")
def case(tmp_path_factory, compiler):
    case = Case(tmp_path_factory.mktemp("gated"), compiler, INPUTS / "extensions.ftc")
    write_tokenizer(case.model)
    save_file(Gated().state_dict(), case.model / "model.safetensors")
    case.fixed |= {"model.tokenizer": case.model, "model.init": "pretrained"}
    return case


@pytest.mark.parametrize("passes", [1, 2])
@pytest.mark.parametrize("loss", [smoothed, sequence])
def test_layer_and_loss(case, loss, passes):
    compiled = SGD.settings | {"loss.kind": loss.__name__, "train.loss_chunk": 48}
    actual = case.train(compiled, {"train.accumulate": passes})
    expected = case.train_oracle(SGD.make, model=Gated(), loss=loss)
    assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)


def test_optimizer(case):
    expected = case.train_oracle(Lars, model=Gated(), loss=smoothed)
    assert_runs_match(case.train({}), expected)


def test_reported_metric(case):
    run = case.run({}, {"train.accumulate": 2})
    batch = oracle.read_examples(case.model, case.train_file)[:BATCH]
    assert_losses_match(run.column("nll")[0], oracle.evaluate(Gated(), batch))
