"""cumsum matches PyTorch on both back ends, and the tools know it."""

import re

import pytest
import torch
from safetensors.torch import save_file

from harness.gpu import compile_for_cuda
from harness.memory import plan
from harness.models import write_examples
from harness.simt import needs_toolkit
from harness.trainer import ftc
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    read_gradients,
    read_weights,
)

# The axis is the last, one in the middle, a weight's first, and that of logits
# which are cut into chunks.
RECIPE = """
def layer scan(x: [tokens, embed]) {
  dim outer = 3, inner = 12
  param scale: [outer, inner] = normal(0.2)
  y = cumsum(split(x, embed -> [outer, inner]), over inner)
  y = cumsum(tanh(y), over outer, reverse = true) * cumsum(scale, over outer)
  return x + merge(y, [outer, inner] -> embed)
}

def model net(batch) {
  dim vocab = 257, embed = 36
  use table: embedding(vocab -> embed, init = normal(0.3))
  use scans[2]: scan()
  x = table(batch.ids)
  for layer in scans { x = layer(x) }
  return cumsum(0.1 * dot(x, table.weight, over embed), over vocab)
}

model net { tokenizer = bytes, init = random }
data prompt_response { train = "train.jsonl", shuffle = false, max_length = 64 }
loss cross_entropy {}
optimizer sgd { lr = 0, momentum = 0.9 }
train { steps = 1, batch = 3, micro_tokens = 64, loss_chunk = 16, precision = f32 }
"""


def compute_loss(weights, examples):
    terms = []
    for example in examples:
        ids, trained = torch.tensor(example["ids"]), torch.tensor(example["trained"])
        x = weights["table.weight"][ids]
        for layer in range(2):
            y = x.view(-1, 3, 12).cumsum(2).tanh().flip(1).cumsum(1).flip(1)
            x = x + (y * weights[f"scans.{layer}.scale"].cumsum(0)).flatten(1)
        logits = (0.1 * x @ weights["table.weight"].T).cumsum(1)
        each = torch.nn.functional.cross_entropy(logits[:-1], ids[1:], reduction="none")
        terms.append(each[trained[1:].bool()])
    return torch.cat(terms).mean()


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("cumsum") / "scan.ftc"
    path.write_text(RECIPE)
    write_examples(path.with_name("train.jsonl"), [(5, 30), (1, 2), (9, 21)])
    return path


@pytest.fixture(
    scope="module", params=["cpu", pytest.param("cuda", marks=needs_toolkit)]
)
def trainer(request, compiler, recipe):
    if request.param == "cuda":
        return compile_for_cuda(compiler, recipe)
    return compiler.compile(recipe)


def test_loss_and_gradients(trainer, tmp_path):
    run = trainer.train(tmp_path / "run")
    weights = read_weights(run.out / "final")
    weights = {name: x.double().requires_grad_() for name, x in weights.items()}
    loss = compute_loss(weights, trainer.examples())
    loss.backward()
    assert_losses_match(run.column("loss"), [loss.item()])
    expected = {name: weight.grad for name, weight in weights.items()}
    assert_gradients_match(read_gradients(run), expected)


def test_the_search_for_a_nan_names_it(trainer, tmp_path):
    weights = read_weights(trainer.train(tmp_path / "first").out / "final")
    weights["scans.1.scale"][:] = 3e38
    assert weights["scans.1.scale"].cumsum(0).isinf().any()
    save_file(weights, tmp_path / "huge.safetensors")
    flags = ["--init-from", tmp_path / "huge.safetensors"]
    run = trainer.train(tmp_path / "run", flags=flags, status=1)
    found = dict(re.findall(r"^  (\w+) +(.*)$", run.stderr, re.M))
    assert found["op"].startswith("cumsum")
    assert found["line"].startswith("scan.ftc:6")
    assert found["values"] == "scans.1.scale holds 3e+38, and the result is inf in f32"


def test_the_plan_counts_it(recipe, tmp_path):
    """Without the sum over the logits, a step reads and writes them twice less."""
    other = tmp_path / "without.ftc"
    other.write_text(re.sub(r"cumsum\((0.1 .*), over vocab\)", r"\1", RECIPE))
    settings = {"train.batch": 1}
    more, less = (plan(path, settings)["step"] for path in (recipe, other))
    logits = torch.empty(64, 257).cumsum(1).nbytes
    assert more["moved_bytes"] - less["moved_bytes"] >= 4 * logits
    assert more["flops"] == less["flops"]


def test_a_changing_axis_is_refused(tmp_path):
    path = tmp_path / "tokens.ftc"
    path.write_text(RECIPE.replace("over vocab)", "over tokens)"))
    assert "needs an axis of a fixed size" in ftc("check", path, status=2).stderr
