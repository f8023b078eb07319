"""A step that is not finite is replayed, to name its first op, line and example."""

import re

import numpy
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

USUAL = [1] * 4


def read_finding(run):
    return dict(re.findall(r"^  (\w+) +(.*)$", run.stderr, re.MULTILINE))


def find_line(recipe, text):
    lines = recipe.read_text().splitlines()
    return f"risky.ftc:{1 + [text in line for line in lines].index(True)}"


@pytest.mark.parametrize("line", [5, 8])
def test_forward(trainer, train, risky, line):
    weights = [5 if number == line else 1 for number in range(1, 9)]
    run = train(trainer, weights, status=1)
    found = read_finding(run)
    assert found["fault"] == "in the forward pass"
    assert found["op"].startswith("log, in the kernel ")
    assert found["line"] == find_line(risky, "shift =")
    assert found["name"] == "shift"
    assert found["values"] == "log(-1) = nan in f32"
    assert found["example"].endswith(f"train.jsonl:{line}, token 6 of 13")
    assert "step 2 is not finite" in run.stderr.splitlines()[-1]


def test_gradient(trainer, train, risky):
    found = read_finding(train(trainer, [1, 1, 2, 1], status=1))
    assert found["fault"] == "in the gradient, though the loss is finite"
    assert found["line"] == find_line(risky, "root =")
    assert found["name"] == "root.backward"
    assert re.fullmatch(r"div\(.*, 0\) = inf in f32", found["values"])
    assert "train.jsonl:3," in found["example"]


def test_a_harmless_infinity_is_not_blamed(compiler, train, risky):
    plain = compiler.compile(risky, flags=["-O0"])
    found = read_finding(train(plain, [1, 5, 1, 1], status=1))
    assert found["line"] == find_line(risky, "shift =")


def test_a_replay_leaves_no_trace(trainer, train):
    skip = {"train.on_nonfinite": "skip"}
    replayed = train(trainer, [1, 2, 1, 1, *USUAL], skip)
    assert "replaying step 1" in replayed.stderr
    first = train(trainer, USUAL, skip)
    for metric in ("loss", "grad_norm"):
        assert replayed.column(metric)[1] == first.column(metric)[0]


def test_a_product_is_named_with_its_layer(trainer, train, tmp_path):
    weights = load_file(train(trainer, USUAL).out / "final" / "model.safetensors")
    weights["table.weight"][:] = 1
    weights["gates.0.proj.weight"][:] = 0
    # The tanh after this hides an infinity, but not a NaN.
    weights["gates.1.proj.weight"][:] = numpy.tile([3e38, -3e38], 8)
    weights["table.weight"][ord("c")] = 1e4
    save_file(weights, tmp_path / "huge.safetensors")
    flags = ["--init-from", tmp_path / "huge.safetensors"]
    found = read_finding(train(trainer, USUAL, flags=flags, status=1))
    assert found["op"].startswith("product ")
    assert found["near"] == "gates.1.proj.weight"


def test_an_activation_too_large_for_f16_is_named(compiler, train, risky, tmp_path):
    f32 = compiler.compile(risky)
    weights = load_file(train(f32, USUAL).out / "final" / "model.safetensors")
    # Each operand fits in f16, but the logits don't.
    weights["table.weight"][:] = 100
    save_file(weights, tmp_path / "large.safetensors")
    flags = ["--init-from", tmp_path / "large.safetensors"]
    train(f32, USUAL, flags=flags)
    f16 = compiler.compile(risky, {"train.precision": "f16"})
    found = read_finding(train(f16, USUAL, flags=flags, status=1))
    assert found["fault"] == "in the forward pass"
    assert found["op"].startswith("product ")
    assert found["line"] == find_line(risky, "return dot(")


MOVED = """
  dim three = 3, six = 6, two = 2
  x = pad(batch.weights * (1 + index(three)), three -> six, start = 2)
  x = pick(split(flip(x, over six), six -> [three, two]), 1, over two)
  x = resample(x, 5, divisor = 2, over three)
  x = take(x, index(two) + 1, over axes(x)[1])
  shift = sum(log(where(random([rows]) < 2, 4 - x, 1)), over two)
"""


def test_moved_elements_are_followed(compiler, train, risky):
    """A weight of 5 becomes [0, 15, 10, 5, 0, 0], [15, 5, 0] and then [15, 5]."""
    text = risky.read_text().replace("  shift = log(4 - batch.weights)\n", MOVED)
    found = read_finding(train(compiler.compile(text), [1, 5, 1, 1], status=1))
    assert found["values"] == "log(-11) = nan in f32"
    assert "train.jsonl:2," in found["example"]


PIXELS = """
def model pixels(batch, classes = 1, channels = 1) {{
  dim class = 1
  param scale: [class] = ones
  return sum(log(batch.images), over axes(batch.images)[3]) * scale
}}
model pixels {{ }}
data images {{ root = "{root}", size = [8, 8], normalize = none, shuffle = false }}
loss dice_bce {{}}
optimizer sgd {{ lr = 0.1 }}
train {{ epochs = 1, batch = 4 }}
"""


def test_an_image_is_named(compiler, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for name in "abcd":
        image = numpy.full((8, 8), 200, numpy.uint8)
        image[5, 2] = 0 if name == "c" else 100
        Image.fromarray(image).save(tmp_path / "images" / f"{name}.png")
        mask = numpy.eye(8, dtype=numpy.uint8)
        Image.fromarray(mask).save(tmp_path / "masks" / f"{name}.png")
    trainer = compiler.compile(PIXELS.format(root=tmp_path))
    found = read_finding(trainer.train(tmp_path / "run", status=1))
    assert found["values"] == "log(0) = -inf in f32"
    assert found["example"].endswith("images/c.png")
