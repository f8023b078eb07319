"""Scores equal torchmetrics', and predictions come back in the masks' own form."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file
from torch.nn.functional import interpolate
from torchmetrics import functional as scores

from harness.images import PROBE, SIDE, Probe, noise, save, stripes, with_palette
from harness.trainer import execute

SCORES = {
    "dice": scores.f1_score,
    "iou": scores.jaccard_index,
    "precision": scores.precision,
    "recall": scores.recall,
    "accuracy": scores.accuracy,
}
COLORS = [(0, 0, 0), (200, 0, 0), (0, 200, 0), (0, 0, 200)]
NAMED = '{ sky = "#000000", red = "#C80000", green = "#00C800", blue = "#0000C8" }'

# Brighter than half is foreground; a channel brighter than that is its class.
BINARY = np.full((1, 3), 2.0), [-3.001]
MULTI = np.vstack([np.zeros(3), np.diag([4.0, 4.001, 4.002])]), [2.01, 0, 0, 0]


def start_from(probe, model):
    weight, bias = (np.array(part, np.float32) for part in model)
    path = probe.folder / "weights.safetensors"
    save_file({"head.weight": weight[..., None, None], "head.bias": bias}, path)
    return ["--init-from", path]


def logits_of(model, images):
    return torch.tensor(np.array(images) / 255 @ model[0].T + model[1])


def fill(probe, masks, images=None):
    """Every pair is in both sets."""
    images = images or [noise(seed=seed) for seed in range(len(masks))]
    for number, (mask, image) in enumerate(zip(masks, images, strict=True)):
        probe.add(number, mask, image)
    return images


def evaluate(probe, model, settings=None, **data):
    flags = ["eval", *start_from(probe, model)]
    result = probe.run(
        *flags, settings=settings, train=probe.root, eval=probe.root, **data
    )
    return json.loads(result.stdout)


def random_masks(classes):
    """Seven, with ignored pixels as 9. The last has nothing else."""
    masks = [noise((SIDE, SIDE), 50 + seed, below=classes + 1) for seed in range(6)]
    masks.append(np.full_like(masks[0], classes))
    return [np.where(mask == classes, 9, mask).astype(np.uint8) for mask in masks]


@pytest.mark.parametrize("threshold", [0.5, 0.7])
def test_binary_scores(binary, threshold):
    masks = random_masks(2)
    logits = logits_of(BINARY, fill(binary, masks))[..., 0]
    event = evaluate(
        binary, BINARY, {"eval.threshold": threshold}, labels="{ ignore = 9 }"
    )
    truth = torch.tensor(np.array(masks)).long()
    for name, score in SCORES.items():
        expected = score(logits.sigmoid(), truth, "binary", threshold, ignore_index=9)
        assert event[name] == pytest.approx(expected.item(), abs=1e-6), name
    kept = truth != 9
    loss = torch.nn.BCEWithLogitsLoss()(logits[kept], truth[kept].double())
    assert event["loss"] == pytest.approx(loss.item(), rel=1e-5)
    assert event["pixels"] == kept.sum()


def test_multiclass_scores_at_any_batch_size(compiler, multi, tmp_path):
    masks = random_masks(4)
    prediction = logits_of(MULTI, fill(multi, masks)).argmax(-1)
    event = evaluate(multi, MULTI, labels="{ ignore = 9 }")
    given = prediction, torch.tensor(np.array(masks)).long(), "multiclass"
    options = {"num_classes": 4, "ignore_index": 9}
    for name, score in SCORES.items():
        each = score(*given, average="none", **options).tolist()
        overall = score(*given, average="micro", **options).item()
        expected = overall if name == "accuracy" else np.mean(each[1:])
        assert event[name] == pytest.approx(expected, abs=1e-6), name
        assert [event[f"{name}/class{i}"] for i in range(4)] == pytest.approx(
            each, abs=1e-6
        )
    assert event["confusion"] == scores.confusion_matrix(*given, **options).tolist()

    alone = Probe(compiler, tmp_path, 4, {"train.batch": 1})
    loss = pytest.approx(event["loss"], rel=1e-6)
    assert evaluate(alone, MULTI, labels="{ ignore = 9 }") == event | {"loss": loss}


def test_empty_images_do_not_inflate_dice(binary):
    dark = np.zeros((SIDE, SIDE, 3), np.uint8)
    fill(binary, [stripes([0])] * 30 + [stripes([0, 255])], [dark] * 31)
    event = evaluate(binary, BINARY)
    assert (event["dice"], event["support/foreground"]) == (0, 72)
    assert event["accuracy"] > 0.98


def test_classes_without_ground_truth_are_undefined(multi):
    # One of the absent classes is predicted, and the other is not.
    truth, seen = stripes([0, 1, 1, 1]), stripes([COLORS[i] for i in (0, 1, 1, 2)])
    fill(multi, [truth], [seen])
    event = evaluate(multi, MULTI)
    assert [event[f"dice/class{i}"] for i in range(4)] == [1, 0.8, None, None]
    assert event["dice"] == pytest.approx(0.8)
    assert event["support/class2"] == 0
    event = evaluate(multi, MULTI, {"eval.include_background": True})
    assert event["dice"] == pytest.approx(0.9)


def test_finding_nothing_scores_0_under_a_softmax(compiler, tmp_path):
    probe = Probe(compiler, tmp_path, 2)
    fill(probe, [stripes([0, 0, 0, 255])])
    event = evaluate(probe, (np.zeros((2, 3)), [1, 0]))
    assert (event["dice"], event["iou"], event["accuracy"]) == (0, 0, 0.75)


@pytest.mark.parametrize(
    ("labels", "scored"),
    [
        ("{ a = 5, b = 0, c = 7, background = 8, ignore = 6 }", "abc"),
        ("{ a = 5, b = [6, 0], c = 7, d = 8 }", "acd"),
        ("{ a = 5, b = 6, c = 7, d = 8, ignore = 0 }", "abcd"),
    ],
)
def test_which_class_is_the_background(multi, labels, scored):
    fill(multi, [np.uint8([0, 5, 6, 7, 8])[noise((SIDE, SIDE), 9, below=5)]])
    event = evaluate(multi, MULTI, labels=labels)
    each = [event[f"dice/{name}"] for name in scored]
    assert event["dice"] == pytest.approx(np.mean(each))


def test_scores_are_those_of_the_predicted_masks(binary, tmp_path):
    shapes = [(300, 40), (SIDE, SIDE), (7, 9), (31, 50), (50, 31)]
    masks = [np.tri(*shape, k=2, dtype=np.uint8) for shape in shapes]
    fill(binary, masks, [mask * 200 + 30 for mask in masks])
    # The last mask is drawn on its image as that is stored.
    exif = Image.Exif()
    exif[0x112] = 6
    save(masks[4] * 200 + 30, binary.root / "images" / "4.png", exif=exif)
    masks[4] = np.rot90(masks[4], -1)

    binary.train({"optimizer.lr": 0}, start_from(binary, BINARY))
    binary.run("predict", "set", "--to", "found")
    found = [np.array(Image.open(tmp_path / f"found/{n}.png")) > 0 for n in range(5)]
    hits = sum((mask * own).sum() for mask, own in zip(masks, found, strict=True))
    event = evaluate(binary, BINARY)
    assert event["dice"] == pytest.approx(2 * hits / sum(map(np.sum, masks + found)))
    assert event["support/foreground"] == sum(map(np.sum, masks))
    resized = evaluate(binary, BINARY, {"eval.resolution": "resized"})
    assert np.sum(resized["confusion"]) == 5 * SIDE * SIDE
    assert resized["loss"] == event["loss"]


def test_an_undefined_score_is_no_plateau(compiler, tmp_path):
    schedule = {"schedule.kind": "plateau", "schedule.patience": 0}
    probe = Probe(compiler, tmp_path, 1, schedule)
    fill(probe, [stripes([0, 255])])
    probe.add("empty", stripes([0]), noise(seed=9), root=tmp_path / "held")
    settings = {"train.steps": 4, "eval.patience": 1, "data.eval": tmp_path / "held"}
    run = probe.train(settings | {"eval.monitor": "dice"})
    assert run.column("dice", "eval") == [None] * 5
    assert run.column("lr") == [0.5] * 4
    run = probe.train(settings, out=tmp_path / "by-default")
    assert "the lowest loss" in run.stderr


def test_a_step_of_ignored_pixels_changes_nothing(binary):
    fill(binary, [stripes([9]), stripes([0, 1])])
    run = binary.train({"train.batch": 1}, shuffle=False, labels="{ ignore = 9 }")
    assert run.column("pixels") == [0, SIDE * SIDE]
    assert (run.column("loss")[0], run.column("grad_norm")[0]) == (0, 0)


def test_metrics_monitor_and_picture(multi):
    truth = stripes([0, 1, 2, 3])
    fill(multi, [stripes(COLORS)] * 5, [stripes(COLORS[:3] * 2 + COLORS[:2])] * 5)
    settings = {"eval.metrics": '["iou"]', "eval.monitor": "iou/red", "optimizer.lr": 0}
    run = multi.train(settings, start_from(multi, MULTI), labels=NAMED, eval=0.4)
    event = run.events("eval")[-1]
    assert "dice" not in event
    assert run.column("best", "epoch") == [event["iou/red"]]
    assert "the highest iou/red" in run.stderr

    picture = np.asarray(Image.open(multi.out / "eval" / "step-1.png"))
    assert picture.shape == (2 * 196 - 4, 3 * 196 - 4, 3)
    image, wanted, predicted = (picture[0, x : x + 192 : 16] for x in (0, 196, 392))
    assert np.array_equal(wanted, np.array(COLORS)[truth[0]])
    assert np.array_equal(predicted > 0, image > 0)


@pytest.mark.parametrize("form", ["indices", "palette", "colours", "binary"])
def test_predict(binary, multi, tmp_path, form):
    probe, model = (binary, BINARY) if form == "binary" else (multi, MULTI)
    draw = {
        "indices": Image.fromarray,
        "palette": lambda classes: with_palette(classes, COLORS),
        "colours": lambda classes: Image.fromarray(np.uint8(COLORS)[classes]),
        "binary": lambda classes: Image.fromarray(np.minimum(classes, 1) * 255),
    }[form]
    fill(probe, [draw(stripes([0, 1, 2, 3]))])
    labels = NAMED if form == "colours" else "auto"
    scale = "{ mean = 0.25, std = 0.5 }"
    probe.train(
        {"optimizer.lr": 0}, start_from(probe, model), labels=labels, normalize=scale
    )
    shutil.rmtree(probe.root)

    small = {f"sub/{seed}": noise(seed=seed) for seed in range(5)}
    for name, image in small.items():
        save(image, tmp_path / "new" / f"{name}.tif")
    save(stripes([(0, 0, 0)], (300, 7)), tmp_path / "tall.png")
    probe.run("predict", "new", "tall.png")
    assert Image.open(probe.out / "predictions" / "tall.png").size == (7, 300)
    for name, image in small.items():
        logits = logits_of(model, 2 * (image - 63.75))
        classes = logits[..., 0] > 0 if form == "binary" else logits.argmax(-1)
        expected = draw(classes.numpy().astype(np.uint8))
        mask = Image.open(probe.out / "predictions" / f"{name}.png")
        assert mask.mode == expected.mode
        assert np.array_equal(mask.convert("RGB"), expected.convert("RGB"))


def test_predict_resizes_logits_and_overwrites_only_its_own(binary, tmp_path):
    fill(binary, [stripes([0, 255])])
    binary.train({"optimizer.lr": 0}, start_from(binary, BINARY))
    image = noise((301, 40, 3), below=4) * 85
    path = save(image, tmp_path / "new" / "a.png")
    (tmp_path / "new" / "broken.png").write_text("")
    for _ in range(2):
        assert (
            "broken.png"
            in binary.run("predict", "new", "--to", "new/masks", status=2).stderr
        )

    logits = logits_of(BINARY, [image]).permute(0, 3, 1, 2)
    for size in [(SIDE, SIDE), (301, 40)]:
        logits = interpolate(logits, size, mode="bilinear", antialias=True)
    mask, logits = (
        np.asarray(Image.open(tmp_path / "new/masks/a.png")),
        logits[0, 0].numpy(),
    )
    clear = np.abs(logits) > 1e-5
    assert np.array_equal(mask[clear], 255 * (logits[clear] > 0))
    assert (
        "no earlier prediction"
        in binary.run("predict", path, "--to", "new", status=2).stderr
    )


def test_exported_model_carries_its_normalization_and_labels(binary, tmp_path):
    fill(binary, [noise((SIDE, SIDE), seed, below=2) * 255 for seed in range(4)])
    run = binary.train(normalize="imagenet", eval=0.5)
    model = shutil.move(binary.out / "final", tmp_path / "model")
    last = run.events("eval")[-1]
    shutil.rmtree(binary.out)
    assert "no trained model" in binary.run("predict", "set", status=2).stderr

    settings = {"model.from": model}
    binary.out.mkdir()
    event = json.loads(binary.run("eval", settings=settings, eval=0.5).stdout)
    assert event == last | {"step": 0}
    binary.run("predict", "set", "--to", "masks", settings=settings)
    assert set(np.unique(Image.open(tmp_path / "masks" / "0.png"))) <= {0, 255}
    other = {"normalize": "none", "labels": "{ ink = 0, background = 255 }"}
    changed = binary.run("eval", settings=settings, eval=0.5, **other)
    assert "trained with other data.labels" in changed.stderr
    assert "not what these weights were trained with" in changed.stderr


def test_plateaus_are_counted_as_in_pytorch(compiler, tmp_path):
    schedule = {
        "schedule.kind": "plateau",
        "schedule.patience": 1,
        "schedule.factor": 0.5,
    }
    probe = Probe(compiler, tmp_path, 1, schedule)
    fill(probe, [noise((SIDE, SIDE), 9 + seed, below=2) for seed in range(6)])
    assert "no data.eval" in probe.train(status=2).stderr
    settings = {"train.steps": 12, "checkpoint.every": 5, "checkpoint.keep": "all"}
    run = probe.train(settings, eval=0.34)

    optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", 0.5, 1)
    expected = []
    for dice in run.column("dice", "eval")[:-1]:
        scheduler.step(dice)
        expected.append(optimizer.param_groups[0]["lr"])
    assert run.column("lr") == pytest.approx(expected)
    assert expected[-1] < 0.2
    flags = ["--resume", run.checkpoint(5)]
    resumed = probe.train(settings, flags, out=tmp_path / "resumed", eval=0.34)
    assert resumed.column("lr") == run.column("lr")[5:]


def test_batch_norm_is_checked_before_training(compiler, binary):
    fill(binary, [stripes([0, 1])] * 9)
    recipe = PROBE.replace(
        "return head(batch.images)",
        "use norm: batch_norm()\n  return norm(head(batch.images))",
    )
    binary.trainer = compiler.compile(recipe, {"data.size": [1, 1]})
    assert "last batch would give a BatchNorm one" in binary.train(status=2).stderr
    assert "recompile" in binary.train({"train.batch": 9}, status=2).stderr
    run = binary.train({"train.batch": 9, "train.accumulate": 3})
    assert "changes the result" in run.stderr


def test_export_needs_no_training_data(binary, tmp_path):
    binary.add("a", stripes([0, 255]))
    final = binary.train().out / "final"
    binary.run("export", "--to", tmp_path / "again", root=tmp_path / "gone")
    for name in ("segmentation.json", "model.safetensors"):
        assert (tmp_path / "again" / name).read_bytes() == (final / name).read_bytes()


def test_predict_never_falls_back_on_the_default_size(binary, compiler):
    binary.add("a", stripes([0, 255]))
    binary.train()
    sizeless = compiler.compile(PROBE.replace("size = [12, 12]", ""))
    command = sizeless.command("predict", binary.root, "--out", binary.out)
    assert "data.size = [12,12]" in execute(*command, status=2).stderr
