"""A mask's values become the right classes, or the run says what is unclear."""

import numpy as np
import pytest
from PIL import Image

from harness.images import SIDE, noise, save, stripes, with_palette

RED, GREEN, BLUE, BLACK = (200, 0, 0), (0, 200, 0), (0, 0, 200), (0, 0, 0)
COLORS = '{ sky = "#000000", a = "#C80000", b = "#00c800", c = "#0000C8" }'
HALF = stripes([0, 1])
QUARTERS = stripes([0, 1, 2, 3])


@pytest.mark.parametrize(
    ("mask", "note"),
    [
        (HALF, "as class indices"),
        (HALF * 255, "255 is foreground"),
        (HALF > 0, "255 is foreground"),
        (HALF.astype(np.uint16) * 65535, "65535 is foreground"),
        (stripes([BLACK, (255, 255, 255)]), "255 is foreground"),
        (stripes([(0, 0, 0, 255), (*RED, 255)]), '"#C80000" is foreground'),
        (with_palette(HALF, [BLACK, (128, 0, 0)]), "as class indices"),
    ],
)
def test_obvious_binary_masks(binary, mask, note):
    binary.add("a", mask)
    assert np.array_equal(binary.labels(), HALF)
    assert note in binary.said


@pytest.mark.parametrize(
    "labels",
    [
        "{ background = 0, cell = 1 }",
        "{ cell = 255, background = 0 }",
        "{ cell = 255, rest = 0 }",
        "{ cell = 255 }",
    ],
)
def test_declared_binary_labels(binary, labels):
    binary.add("a", HALF * 255)
    assert np.array_equal(binary.labels(labels=labels), HALF)
    assert ("255 is 'cell'" in binary.said) == ("= 1" in labels)


def test_background_may_be_white(binary):
    binary.add("a", HALF * 255)
    assert np.array_equal(
        binary.labels(labels="{ ink = 0, background = 255 }"), 1 - HALF
    )


def test_ambiguous_values_are_listed_with_a_mapping_that_works(binary):
    binary.add("a", HALF * 255)
    odd = binary.add("b", stripes([0, 255, 128]))
    message = binary.refusal()
    assert f"128: 48 pixels, first in {odd}" in message
    suggestion = message.split("labels = ")[1].strip()
    assert np.array_equal(
        binary.samples(labels=suggestion)["b"]["labels"][0, :3], [0, 1, -1]
    )
    message = binary.refusal(labels="{ background = 0, cell = 1 }")
    assert f"first in {odd}" in message


def test_ones_and_255s_are_not_mixed(binary):
    binary.add("a", HALF * 255)
    binary.add("b", HALF)
    assert "not evident" in binary.refusal()
    assert "255" in binary.refusal(labels="{ background = 0, cell = 1 }")
    assert np.array_equal(binary.labels(labels="{ cell = [1, 255] }"), HALF)


def test_palette_gives_indices_unless_labels_name_colours(multi):
    multi.add("a", with_palette(QUARTERS, [BLUE, GREEN, RED, BLACK]))
    assert np.array_equal(multi.labels(), QUARTERS)
    assert np.array_equal(
        multi.labels(labels="{ d = 3, b = 1, a = 0, c = 2 }"), QUARTERS
    )
    assert np.array_equal(multi.labels(labels=COLORS), 3 - QUARTERS)


def test_palettes_that_disagree(multi):
    multi.add("a", with_palette(QUARTERS, [BLACK, RED, GREEN, BLUE]))
    multi.add("b", with_palette(QUARTERS, [BLACK, GREEN, RED, BLUE]))
    assert "index 1 is #C80000" in multi.refusal()
    assert multi.samples(labels=COLORS)["b"]["labels"][0, :4].tolist() == [0, 2, 1, 3]


def test_colours_and_strays(multi):
    path = multi.add("a", stripes([BLACK, RED, GREEN, BLUE, (128,) * 3, (190, 9, 0)]))
    assert '"#BE0900": 24 pixels' in multi.refusal()
    labels = COLORS.replace("}", ", ignore = 128 }")
    assert f'"#BE0900": 24 pixels, first in {path}' in multi.refusal(labels=labels)
    for rule, stray in [("ignore", -1), ("nearest", 1)]:
        row = multi.labels(labels=labels, unknown_labels=rule)[0]
        assert row[:6].tolist() == [0, 1, 2, 3, -1, stray]


def test_soft_edges_are_thresholded_only_on_request(binary):
    soft = np.arange(SIDE * SIDE, dtype=np.uint8).reshape(SIDE, SIDE) + 50
    binary.add("a", soft)
    for number in range(3):
        binary.add(f"clean{number}", HALF * 255)
    assert "data.mask_threshold = 127" in binary.refusal()
    assert np.array_equal(binary.labels(mask_threshold=127), soft > 127)


def test_lossy_masks_need_a_rule(binary):
    blocks = stripes([0] * 6 + [255] * 6)
    path = binary.add("a", blocks, suffix=".jpg")
    assert f"{path}: JPEG compression" in binary.refusal(labels="{ cell = 255 }")
    assert np.array_equal(binary.labels(mask_threshold=127), blocks > 0)
    nearest = binary.labels(labels="{ cell = 255 }", unknown_labels="nearest")
    assert np.array_equal(nearest, blocks > 0)


@pytest.mark.parametrize("shape", [(24, 24), (35, 53), (7, 9), (5, 40)])
def test_resizing_keeps_one_grid_and_invents_no_class(multi, shape):
    image, mask = noise((*shape, 3)), noise(shape, below=2) * 3
    multi.add("a", mask, image)
    sample = multi.samples()["a"]
    rows, columns = (((2 * np.arange(SIDE) + 1) * n) // (2 * SIDE) for n in shape)
    assert np.array_equal(sample["labels"], mask[rows][:, columns])
    for channel in range(3):
        plane = Image.fromarray(image[..., channel].astype(np.float32) / 255)
        expected = plane.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        assert np.allclose(sample["image"][..., channel], expected, atol=2e-5)


def test_exif_orientation(binary):
    stored, mask = noise((SIDE, 2 * SIDE, 3)), noise((SIDE, 2 * SIDE), below=2)
    binary.add("a", np.rot90(mask, -1), np.rot90(stored, -1))
    exif = Image.Exif()
    exif[0x112] = 6
    for name, drawn in [("upright", np.rot90(mask, -1)), ("sideways", mask)]:
        binary.add(name, drawn)
        save(stored, binary.root / "images" / f"{name}.png", exif=exif)
    samples = binary.samples()
    for name in ("upright", "sideways"):
        for part in ("image", "labels"):
            assert np.array_equal(samples[name][part], samples["a"][part])
    assert "1 with the mask turned" in binary.said


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"labels": "{ a = 0, b = 1, c = 2 }"}, "names 3 classes"),
        ({"labels": '{ a = 0, b = "#000000" }'}, "to both 'a' and 'b'"),
        ({"labels": '{ a = 0, b = "red" }'}, "a colour such as"),
        ({"labels": "{ ignore = [0, 1] }"}, "every pixel"),
        ({"unknown_labels": "ignore"}, "needs data.labels"),
        ({"augment": "[flips]"}, "did you mean 'flip'"),
        ({"augment.rotate": 360}, "from 0 to 180"),
        ({"normalize": "{ mean = [0, 0], std = 1 }"}, "a list of 3"),
        ({"size": [8, 8]}, "recompile"),
        ({"prompt": "question"}, "unknown key"),
    ],
)
def test_bad_settings(binary, data, message):
    binary.add("a", HALF)
    assert message in binary.refusal(**data)
