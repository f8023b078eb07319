"""U-Nets learn from folders of images, and their masks come back."""

import numpy as np
import pytest
from PIL import Image

from harness import ROOT
from harness.trainer import execute

RECIPES = ROOT / "recipes"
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


@pytest.mark.long
@pytest.mark.parametrize("name", ["segmentation", "segmentation_multiclass"])
def test_recipes_as_shipped(compiler, tmp_path, name):
    run = compiler.compile(RECIPES / f"{name}.ftc").train(tmp_path)
    assert max(run.column("dice", "eval")) > 0.9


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
