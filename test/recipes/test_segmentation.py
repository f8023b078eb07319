"""U-Nets learn from folders of images, and their masks come back."""

import numpy as np
import pytest
from PIL import Image

from harness import ROOT
from harness.images import PROBE
from harness.trainer import execute

RECIPES = ROOT / "recipes"
CELL = RECIPES / "samples" / "cells" / "images" / "00.jpg"
DUBAI = """{
  building = "#3C1098", land = "#8429F6", road = "#6EC1E4", vegetation = "#FEDD3A"
  water = "#E2A929", ignore = ["#9B9B9B", "#000000"]
}"""


def predict_and_compare(trainer, run, root):
    """The share of the set's pixels whose predicted colour is the mask's."""
    execute(*trainer.command("predict", root, "--out", run.out))
    right = []
    for path in (root / "masks").iterdir():
        truth, predicted = (
            np.asarray(Image.open(folder / path.name).convert("RGB"))
            for folder in (path.parent, run.out / "predictions")
        )
        assert predicted.shape == truth.shape
        right.append((predicted == truth).all(-1).mean())
    return np.mean(right)


def test_small_unet_at_an_odd_size(compiler, tmp_path):
    small = {"model.widths": [8, 16, 16], "data.size": [35, 27]}
    trainer = compiler.compile(RECIPES / "segmentation_multiclass.ftc", small)
    flags = ["--threads", 1]
    smoke = trainer.train(tmp_path, flags=[*flags, "--smoke"])
    assert "smoke test passed" in smoke.stderr
    run = trainer.train(tmp_path, {"train.epochs": 12, "optimizer.lr": 0.01}, flags)
    assert max(run.column("dice", "eval")) > 0.8
    assert predict_and_compare(trainer, run, RECIPES / "samples" / "shapes") > 0.9


def compile_tiny(compiler, size=16):
    tiny = {"model.widths": [4, 8], "data.size": [size, size], "train.epochs": 1}
    return compiler.compile(RECIPES / "segmentation.ftc", tiny)


def test_batch_norm_resumes_only_with_the_same_split(compiler, tmp_path):
    trainer = compile_tiny(compiler)
    trainer.train(tmp_path)
    assert "complete" in trainer.train(tmp_path, {"train.accumulate": 1}).stderr
    run = trainer.train(tmp_path, {"train.accumulate": 2}, status=2)
    assert 'train.accumulate: was "auto", is now 2' in run.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [("THREAD_LIMIT", "1"), ("DYNAMIC", "true"), ("MAX_ACTIVE_LEVELS", "0")],
)
def test_openmp_may_give_fewer_threads(compiler, tmp_path, name, value):
    flags, env = ["--out", tmp_path, "--threads", 8], {f"OMP_{name}": value}
    command = compile_tiny(compiler).command(*flags, settings={"train.steps": 1})
    execute("timeout", "--signal=KILL", 60, *command, env=env)
    assert (tmp_path / "final").exists()


def test_missing_data_is_found_before_a_model_is_fetched(compiler, tmp_path):
    absent = {"model.from": "nobody/unet", "data.root": tmp_path / "typo"}
    trainer = compiler.compile(PROBE, {"model.from": "nobody/unet"})
    run = trainer.train(tmp_path, absent, status=2, env={"HF_HUB_OFFLINE": "1"})
    assert f"there is no folder {tmp_path / 'typo'}" in run.stderr


def test_keys_for_text_get_a_note(compiler, tmp_path):
    run = compile_tiny(compiler).train(tmp_path, {"eval.answer": "x"})
    assert "eval.answer has no effect" in run.stderr


def test_weights_of_another_size_get_a_warning(compiler, tmp_path):
    compile_tiny(compiler).train(tmp_path)
    for size in (16, 8):
        command = compile_tiny(compiler, size).command(
            "predict", CELL, "--out", tmp_path
        )
        assert ("data.size is not what" in execute(*command).stderr) == (size != 16)


def test_an_export_predicts_without_its_first_encoder(compiler, tmp_path):
    encoder = compile_tiny(compiler).train(tmp_path / "first").out / "final"
    recipe = f"""
    def layer backbone(x) {{
      use head: conv2d(1, 1)
      return head(x)
    }}
    def model net(batch, classes = 1, channels = 3) {{
      use encoder: backbone()
      use stem: conv2d(4)
      load encoder = "{encoder}"
      ignore "encoder.down.*"
      ignore "encoder.up.*"
      return encoder(stem(batch.images))
    }}
    model net {{}}
    data images {{ root = "{CELL.parents[1]}", size = [8, 8], limit = 2 }}
    loss bce {{}}
    optimizer sgd {{ lr = 0.1 }}
    """
    trainer = compiler.compile(recipe)
    model = trainer.train(tmp_path / "second").out / "final"
    (encoder / "model.safetensors").unlink()
    execute(*trainer.command("predict", CELL, "--init-from", model, "--to", tmp_path))
    assert (tmp_path / "00.png").exists()


@pytest.mark.long
def test_dubai_from_its_colour_masks(compiler, shared_data, tmp_path):
    root = shared_data / "seg_dubai_aerial"
    recipe = f"""
    model unet {{ classes = 5, widths = [16, 32, 64] }}
    data images {{
      root = "{root}", train = "{root}/train.txt", eval = "{root}/val.txt"
      size = [64, 64], labels = {DUBAI}, augment = [flip, rot90]
    }}
    loss dice_bce {{}}
    optimizer adamw {{ lr = 3e-3 }}
    schedule cosine {{}}
    train {{ epochs = 30, batch = 4 }}
    eval {{ every = 5 epochs }}
    """
    trainer = compiler.compile(recipe)
    run = trainer.train(tmp_path)
    assert max(run.column("dice", "eval")) > 0.45
    assert predict_and_compare(trainer, run, root) > 0.7
