"""Which pairs each set has, and what is made of them."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from harness.images import SIDE, Probe, noise, save, stripes

MASK = stripes([0, 255])


@pytest.fixture
def filled(binary):
    for patient in range(5):
        for scan in range(4):
            seed = 4 * patient + scan
            mask = noise((SIDE, SIDE), seed, below=2)
            binary.add(f"p{patient}_{scan}", mask, noise(seed=seed))
    return binary


@pytest.mark.parametrize(
    "text",
    [
        "p0_1\np1.5 é\n".encode(),
        "\ufeffp0_1 \r\n\r\n# more\r\np1.5 e\u0301".encode(),
        'p0_1.png,\n"p1.5 é.png",\n'.encode("utf-16"),
        "./images/p0_1.png\nC:\\set\\images\\p1.5 é.png\n".encode(),
    ],
)
def test_list_files(binary, text):
    for name in ("p0_1", "p1.5 é", "other"):
        binary.add(name, MASK)
    (binary.root / "list.txt").write_bytes(text)
    assert binary.names(train=binary.root / "list.txt") == ["p0_1", "p1.5 é"]
    assert binary.names(eval="list.txt") == ["other"]


def test_a_list_in_another_encoding(filled):
    path = filled.folder / "train.txt"
    path.write_text("# é\np0_0\ncafé\n", encoding="cp1252")
    assert f"{path}:3: is not valid UTF-8" in filled.refusal(train=path)


def test_unknown_name_in_a_list(filled):
    path = filled.folder / "train.txt"
    path.write_text("p0_0\np9_9\n")
    assert f"{path}:2: " in filled.refusal(train=path)
    assert filled.names(train=path, on_error="skip") == ["p0_0"]
    assert (
        "1 also evaluated"
        in filled.run("data", train=path, eval=path, on_error="skip").stderr
    )


@pytest.mark.parametrize("pattern", ["{split}/{part}", "{part}/{split}"])
def test_split_by_folders(binary, pattern):
    for split, names in [("train", "ab"), ("val", "c")]:
        for name in names:
            for part, leaf in [("images", name), ("masks", f"{name}_mask")]:
                folder = binary.root / pattern.format(split=split, part=part)
                save(MASK, folder / f"{leaf}.PNG")
                for junk in (f"._{name}.png", "Thumbs.db"):
                    (folder / junk).write_text("junk")
    assert binary.names() == ["a", "b"]
    assert "eval    1 image" in binary.run("data").stderr
    assert "eval    none" in binary.run("data", eval="none").stderr
    assert binary.names(train="val", eval="train") == ["c"]


def test_fraction_keeps_patients_together(filled):
    names = filled.names(eval=0.2)
    assert len(names) == 16
    assert names == filled.names({"train.seed": 1}, eval=0.2)
    assert names != filled.names(eval=0.2, split_seed=1)
    names = filled.names(eval=0.4, group_by=r"^(p\d+)_")
    assert (len(names), len({name[:2] for name in names})) == (12, 3)
    assert "matches nothing" in filled.refusal(eval=0.4, group_by="^p[0-3]")


def test_a_fraction_goes_by_content_and_keeps_copies_together(filled):
    trained = filled.names(eval=0.2)
    for number, path in enumerate(sorted((filled.root / "images").iterdir())):
        for part in ("images", "masks"):
            old = filled.root / part / path.name
            for copy in "ab":
                shutil.copy(old, old.with_name(f"{copy}{99 - number}-{path.name}"))
            old.unlink()
    after = sorted(name.split("-")[1] for name in filled.names(eval=0.2))
    assert after == sorted(2 * trained)


@pytest.mark.parametrize("seed", range(4))
def test_a_fraction_holds_out_an_object(binary, seed):
    for number in range(20):
        binary.add(number, MASK if number < 2 else 0 * MASK, noise(seed=number))
    trained = binary.names(eval=0.1, split_seed=seed)
    assert (len(trained), len({"0", "1"} & set(trained))) == (18, 1)


def test_an_evaluated_image_leaves_the_training_set(filled):
    held = filled.folder / "held"
    filled.add("a", MASK // 255, noise(seed=99), root=held)
    filled.add("copy", MASK // 255, noise(seed=5), root=held)
    for settings in ({}, {"eval.limit": 1}):
        result = filled.run("data", settings=settings, eval=held)
        assert "p1_1" not in result.stdout
        assert "train   19 images" in result.stderr
        assert "1 left out as also evaluated" in result.stderr
    assert "p1_1" in filled.names(eval=held, split="name")


def test_an_evaluation_set_that_holds_the_training_set(filled):
    (filled.root / "some.txt").write_text("p1_1\n")
    said = filled.run("data", train=filled.root / "some.txt", eval=filled.root).stderr
    assert "eval    19 images" in said
    assert "1 left out as also trained" in said
    said = filled.run("data", train=filled.root, eval=filled.root).stderr
    assert "20 also evaluated" in said


def test_masks_of_one_class_teach_nothing(binary):
    binary.add("a", 0 * MASK)
    run = binary.train(labels="{ cell = 255 }", status=2)
    assert "every pixel of the training masks is 'background'" in run.stderr


def test_a_held_out_image_is_prepared_alike_under_any_crop(binary):
    for number in range(4):
        binary.add(number, stripes([0, 255], (30, 30)), noise((30, 30, 3), number))
    binary.out.mkdir()
    plain, cropped = (
        binary.run("eval", eval=0.5, augment=augment).stdout
        for augment in ("none", "crop")
    )
    assert plain == cropped


def test_every_pair_is_checked_before_the_first_step(filled):
    images, masks = filled.root / "images", filled.root / "masks"
    (masks / "p1_0.png").unlink()
    (images / "p2_0.png").unlink()
    save(noise(), images / "p3_0.jpg")
    save(stripes([0, 1], (SIDE, SIDE + 1)), masks / "p4_0.png")
    (images / "p4_3.png").write_bytes((images / "p4_3.png").read_bytes()[:-40])
    message = filled.train(status=2).stderr
    for problem in (
        "p1_0.png: there is no mask",
        "p2_0.png: there is no image",
        "p3_0.png have the same name",
        "p4_0.png: the mask is 12 x 13",
        "p4_3.png: it is a damaged PNG",
    ):
        assert problem in message
    assert not filled.out.exists()
    assert sum(filled.train(on_error="skip").column("images")) == 15


def test_a_pair_is_decoded_for_checking_only_once(filled, tmp_path, monkeypatch):
    def run(*flags, **data):
        """What it printed, and whether it needed libpng."""
        result = filled.run(*flags, eval=0.2, **data)
        traces = list(tmp_path.glob("loaded.*"))
        decoded = any("libpng" in path.read_text() for path in traces)
        for path in traces:
            path.unlink()
        return result.stdout, decoded

    monkeypatch.setenv("LD_DEBUG", "files")
    monkeypatch.setenv("LD_DEBUG_OUTPUT", str(tmp_path / "loaded"))
    listing, decoded = run("data", "--json")
    assert decoded
    assert run("data", "--json") == (listing, False)
    assert run()[1]
    assert not run()[1]
    assert not run("export", "--to", tmp_path / "model")[1]

    # Other rules, or other contents, are checked anew.
    assert run("data", "--json", mask_threshold=1)[0] != listing
    filled.add("p0_0", stripes([0, 1, 7]), noise(seed=0))
    assert "7: 48 pixels" in filled.refusal()


def test_channels_and_depths(compiler, binary, tmp_path):
    grey, deep = noise((SIDE, SIDE)), noise((SIDE, SIDE), below=65536, dtype=np.uint16)
    rgba = noise((SIDE, SIDE, 4))
    for name, image in [("grey", grey), ("deep", deep), ("rgba", rgba)]:
        binary.add(name, MASK, image)
    images = {name: sample["image"] for name, sample in binary.samples().items()}
    assert np.allclose(images["grey"], grey[..., None] / 255, atol=1e-7)
    assert np.allclose(images["deep"], deep[..., None] / 65535, atol=1e-7)
    assert np.allclose(images["rgba"], rgba[..., :3] / 255, atol=1e-7)

    single = Probe(compiler, tmp_path, 1, {"model.channels": 1}).samples()
    luma = np.asarray(Image.fromarray(rgba).convert("L"))
    assert np.abs(single["rgba"]["image"][..., 0] * 255 - luma).max() < 0.51


def test_normalize(binary):
    binary.add("a", MASK)
    plain = noise() / 255
    for value, mean, std in [
        ("imagenet", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ("image", plain.mean((0, 1)), plain.std((0, 1))),
        ("{ mean = 0.5, std = [1, 2, 4] }", 0.5, [1, 2, 4]),
    ]:
        image = binary.samples(normalize=value)["a"]["image"]
        assert np.allclose(image, (plain - mean) / std, atol=1e-5)


def test_flips_and_quarter_turns(binary):
    mask = noise((SIDE, SIDE), below=2)
    for number in range(48):
        binary.add(number, mask, mask * 255)
    turns = [np.rot90(mask, quarters) for quarters in range(4)]
    for augment, expected in [
        ("{ hflip = 1 }", [mask[:, ::-1]]),
        ("vflip", [mask, mask[::-1]]),
        ("rot90", turns),
        ("[flip, rot90]", turns + [turn.T for turn in turns]),
    ]:
        samples = binary.samples(augment=augment).values()
        assert all(np.array_equal(s["image"][..., 0], s["labels"]) for s in samples)
        seen = {s["labels"].astype(np.uint8).tobytes() for s in samples}
        assert seen == {turn.tobytes() for turn in expected}


@pytest.mark.parametrize("augment", ["{ rotate = 45 }", "{ crop = 0.4 }"])
def test_rotations_and_crops_move_image_and_mask_together(binary, augment):
    # The image is a ramp, so its value tells on which side of the edge it is.
    ramp = np.tile((np.arange(48) + 0.5) / 48 * 65535, (48, 1)).astype(np.uint16)
    for number in range(16):
        binary.add(number, (ramp > 32768).astype(np.uint8), ramp)
    samples = binary.samples(augment=augment).values()
    assert len({sample["image"].tobytes() for sample in samples}) == 16
    for sample in samples:
        values, labels = sample["image"][..., 0], sample["labels"]
        assert (values[labels == 0] < 0.501).all()
        assert (values[labels == 1] > 0.499).all()
        assert (values[labels == -1] == 0).all()
    assert any((s["labels"] == -1).any() for s in samples) == ("rotate" in augment)


def test_rotated_corners_do_not_spoil_normalization(binary):
    mask = stripes([0] * 6 + [1] * 6)
    for number in range(4):
        binary.add(number, mask, 30000 + 100 * mask.astype(np.uint16))
    data = {"augment": "{ rotate = 45 }", "normalize": "image"}
    samples = binary.samples(**data).values()
    assert any((sample["labels"] == -1).any() for sample in samples)
    for sample in samples:
        values, labels = sample["image"][..., 0], sample["labels"]
        assert (values.min(), values.max()) == pytest.approx((-1, 1), abs=1e-4)
        assert (values[labels == -1] == 0).all()
    samples = binary.samples(corners="black", **data).values()
    assert min(sample["image"].min() for sample in samples) < -2


def test_intensity(binary):
    image = noise(below=100) + 60
    for number in range(8):
        binary.add(number, MASK, image)
    samples = binary.samples(augment="{ brightness = 0.3 }").values()
    gains = np.array([sample["image"] * 255 / image for sample in samples]).reshape(
        8, -1
    )
    assert np.allclose(gains, gains[:, :1], atol=1e-5)
    assert 0.7 < gains.min() < 0.95 < 1.05 < gains.max() < 1.3
    for augment in ("contrast", "gamma"):
        for sample in binary.samples(augment=augment).values():
            assert 0 < np.abs(sample["image"] - image / 255).max() < 0.1
            assert np.array_equal(sample["labels"], MASK > 0)


AUGMENTED = {
    "data.augment": "[flip, rot90, rotate, crop, intensity]",
    "data.eval": 0.2,
    "train.epochs": 2,
    "checkpoint.every": 3,
    "checkpoint.keep": "all",
}


def test_only_the_seed_decides_what_is_trained(filled):
    first = filled.train(AUGMENTED)
    for number, data in enumerate(
        [{"cache": "none", "workers": 3}, {"cache": 6000, "workers": 0, "prefetch": 0}]
    ):
        run = filled.train(AUGMENTED, out=filled.folder / str(number), **data)
        assert "beyond data.cache" in run.stderr
        assert run.column("loss") == first.column("loss")
        assert run.events("eval") == first.events("eval")

    moved = shutil.copytree(filled.root, filled.folder / "moved")
    flags, out = ["--resume", first.checkpoint(3)], filled.folder / "resumed"
    assert (
        filled.train(AUGMENTED, flags, out=out, root=moved).column("loss")
        == (first.column("loss")[3:])
    )
    save(noise(seed=99), moved / "images" / f"{filled.names(eval=0.2)[0]}.png")
    assert "data.train" in filled.train(AUGMENTED, root=moved, status=2).stderr


def test_data_command(binary):
    binary.add("a", stripes([0, 0, 255, 9], (6, 8)))
    labels = "{ cell = 255, ignore = 9 }"
    row = json.loads(binary.run("data", "--json", labels=labels).stdout)
    assert row["size"] == [6, 8]
    assert row["pixels"] == {"background": 24, "cell": 12, "ignore": 12}
    assert "cell 25.0%" in binary.run("data", labels=labels).stdout


def test_a_new_evaluation_leaves_out_the_images_that_were_trained(binary):
    held = binary.folder / "held"
    for seed in range(5):
        for root in [binary.root] * (seed < 3) + [held] * (seed > 0):
            binary.add(f"{seed}", MASK, noise(seed=seed), root=root)
    binary.train({"train.steps": 1}, eval="none")
    assert json.loads(binary.run("eval", eval=held).stdout)["images"] == 2


def test_a_picture_that_was_saved_twice_is_not_both_trained_and_scored(binary):
    pictures = [noise(seed=seed) for seed in range(3)]
    for name, picture in zip("abc", pictures, strict=True):
        binary.add(name, MASK, picture)
    held = binary.folder / "held"
    binary.add("z", MASK, pictures[0], root=held)
    Image.fromarray(pictures[0]).save(held / "images" / "z.png", compress_level=0)
    assert binary.names(eval=held) == ["b", "c"]
