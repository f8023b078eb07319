"""U-Nets and the layers on images match PyTorch's over ten steps."""

import json
from functools import partial

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from harness import long
from parity.cases import ADAMW, BATCH, SGD
from parity.images import (
    IGNORED,
    IMAGES,
    WIDTHS,
    ImageCase,
    assert_training_matches,
    cross_entropy,
    dice_bce,
    get_floats,
    make_unet,
    make_zoo,
    on_parameters,
)
from parity.matching import assert_losses_match, read_history, read_weights
from unet import UNet


@pytest.fixture(scope="module")
def unet(tmp_path_factory, compiler):
    return make_unet(tmp_path_factory.mktemp("unet"), compiler)


@pytest.mark.parametrize(
    ("optimizer", "recompute"),
    [(SGD, "none"), (SGD, "all"), long(ADAMW, "none"), long(ADAMW, "all")],
    ids=["sgd-none", "sgd-all", "adamw-none", "adamw-all"],
)
def test_plain_unet(unet, optimizer, recompute):
    actual = unet.train(optimizer.settings | {"train.recompute": recompute})
    expected = unet.train_oracle(on_parameters(optimizer), dice_bce)
    assert_training_matches(actual, expected)


def test_pytorch_loads_the_export_and_evaluates_alike(unet):
    settings = {"eval.every": 10, "eval.limit": BATCH}
    run = unet.run(SGD.settings | {"train.recompute": "none"}, settings)
    model = UNet(widths=WIDTHS).eval()
    model.load_state_dict(read_weights(run.out / "final"))
    images, labels = unet.get_batch(list(range(BATCH)))
    expected = dice_bce(model(images), labels).item()
    assert_losses_match(run.column("loss", "eval")[-1], expected)
    count = sum(parameter.numel() for parameter in model.parameters())
    assert f"{count:,} parameters ({count:,} trainable)" in run.stderr


def test_onednn_alone_matches_too(unet):
    compiled = SGD.settings | {"train.recompute": "none"}
    actual = unet.train(compiled, env={"FTC_NO_WINOGRAD": "1"})
    assert_training_matches(actual, unet.train_oracle(on_parameters(SGD), dice_bce))


@pytest.mark.long
@pytest.mark.parametrize("upsample", ["bilinear", "nearest"])
def test_group_norm_and_several_passes(tmp_path, compiler, upsample):
    norm = partial(nn.GroupNorm, 4)
    case = make_unet(tmp_path, compiler, 5, upsample=upsample, norm=norm)
    compiled = {"model.upsample": upsample, "model.norm": "group"}
    compiled |= {"model.norm_groups": 4, "loss.kind": "cross_entropy"}
    actual = case.train(SGD.settings | compiled | {"train.accumulate": 2})
    assert_training_matches(
        actual, case.train_oracle(on_parameters(SGD), cross_entropy)
    )


@pytest.mark.parametrize(
    ("precision", "flags"), [("f32", ()), ("f64", ("-O0",)), long("f64", ())]
)
def test_every_layer(tmp_path, compiler, precision, flags):
    case = make_zoo(tmp_path, compiler)
    actual = case.train(SGD.settings | {"train.precision": precision}, None, flags)
    assert_training_matches(
        actual, case.train_oracle(on_parameters(SGD), cross_entropy)
    )


FRAGILE = """
def model tiny(batch, classes = 1) {
  use conv: conv2d(classes, 1)
  use norm: batch_norm()
  return norm(conv(batch.images))
}
def loss fragile(model, batch) {
  return bce(model, batch) * batch.pixels / batch.pixels
}
model tiny {}
data images { shuffle = false, normalize = none }
loss fragile {}
optimizer sgd {}
train { on_nonfinite = skip }
checkpoint { every = 1, keep = all }
"""


def test_statistics_move_once_a_pass_and_not_in_a_skipped_step(tmp_path, compiler):
    make = partial(
        nn.ModuleDict, {"conv": nn.Conv2d(3, 1, 1), "norm": nn.BatchNorm2d(1)}
    )
    (tmp_path / "fragile.ftc").write_text(FRAGILE)
    case = ImageCase(tmp_path, compiler, make, tmp_path / "fragile.ftc", (9, 9), 1)
    case.labels[BATCH : 2 * BATCH] = IGNORED
    case.write_images()
    run = case.run({"optimizer.lr": 0, "train.steps": 3}, {"train.accumulate": BATCH})

    conv, norm = case.network["conv"], case.network["norm"]
    for step, indices in {1: range(BATCH), 2: [], 3: [IMAGES - 1]}.items():
        for index in indices:
            norm(conv(case.get_batch([index])[0]))
        actual = read_weights(run.checkpoint(step))
        torch.testing.assert_close(actual, get_floats(case.network))


def make_smp(encoder, channels=3):
    import segmentation_models_pytorch as smp

    return smp.Unet(encoder, encoder_weights=None, in_channels=channels, classes=3)


@pytest.mark.long
@pytest.mark.parametrize("encoder", ["resnet18", "resnet34"])
def test_resnet_unet_matches_smp(tmp_path, compiler, encoder):
    """In f64, since so deep a network always has a ReLU within f32's rounding of 0."""
    make = partial(make_smp, encoder)
    case = ImageCase(tmp_path, compiler, make, "unet.ftc", (33, 38), 3)
    case.network.double()
    compiled = {"model.encoder": encoder, "model.widths": "auto", "train.steps": 1}
    compiled |= {
        "train.precision": "f64",
        "checkpoint.dtype": "f64",
        "data.eval": "none",
    }
    run = case.run(SGD.settings | compiled)
    expected = case.train_oracle(on_parameters(SGD), dice_bce, steps=1)
    assert_training_matches(read_history(run, case.model), expected)
    make().load_state_dict(read_weights(run.out / "final"))


@pytest.mark.long
@pytest.mark.parametrize("source", ["folder", "timm/resnet18.a1_in1k"])
def test_pretrained_encoder(tmp_path, compiler, source):
    """The folder's first filter is fitted to one channel, as timm and smp fit it."""
    import timm

    channels = 1 if source == "folder" else 3
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=source != "folder")
    if source == "folder":
        source = tmp_path / "encoder"
        source.mkdir()
        (source / "config.json").write_text(json.dumps({"architecture": "resnet18"}))
        save_file(theirs.state_dict(), source / "model.safetensors")
    make = partial(make_smp, "resnet18", channels)
    case = ImageCase(tmp_path, compiler, make, "unet.ftc", (40, 35), 3)
    del case.fixed["model.from"]
    compiled = {"model.encoder": source, "model.widths": "auto", "train.steps": 1}
    compiled |= {"model.freeze": "encoder", "model.encoder_norm": "frozen"}
    compiled |= {"model.channels": channels, "eval.every": 1, "eval.limit": BATCH}
    run = case.run(SGD.settings | compiled)

    weights = load_file(run.out / "final" / "model.safetensors")
    expected = get_floats(theirs)
    if channels == 1:
        expected["conv1.weight"] = expected["conv1.weight"].sum(1, keepdim=True)
    for name, tensor in expected.items():
        if not name.startswith("fc."):
            torch.testing.assert_close(weights[f"encoder.{name}"], tensor)
    model = make().eval()
    model.load_state_dict(weights)
    if channels == 3:
        images, labels = case.get_batch(list(range(BATCH)))
        loss = dice_bce(model(images), labels).item()
        assert_losses_match(run.column("loss", "eval")[-1], loss)
