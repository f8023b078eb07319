"""A mask's values become the right classes, or the run says what is unclear."""

import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from harness.images import SIDE, noise, save, stripes, with_palette, write_tiff

RED, GREEN, BLUE, BLACK = (200, 0, 0), (0, 200, 0), (0, 0, 200), (0, 0, 0)
COLORS = '{ sky = "#000000", a = "#C80000", b = "#00c800", c = "#0000C8" }'
HALF = stripes([0, 1])
QUARTERS = stripes([0, 1, 2, 3])
WHITE = (255, 255, 255)
# No turn or mirror image of it is the same.
BLOB = np.pad(np.ones((3, 4), np.uint8), [(1, 8), (2, 6)])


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


@pytest.mark.parametrize("channels", [2, 4])
def test_black_on_a_transparent_white_canvas_is_asked_about(binary, channels):
    colors = [255 * (1 - BLOB)] * (channels - 1)
    binary.add("a", np.stack([*colors, 255 * BLOB], axis=-1))
    shown, transparent = re.findall(r"labels = (.*)  #", binary.refusal())
    assert np.array_equal(binary.labels(labels=shown), BLOB)
    assert np.array_equal(binary.labels(labels=transparent), 1 - BLOB)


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
    assert "{ class0 = 0, class1 = [1, 255] }" in binary.refusal()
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


def add_oriented(probe, name, orientation, drawn_on, contrast=150):
    """Gives the blob as it is shown."""
    exif = Image.Exif()
    exif[0x112] = orientation
    path = save(BLOB, probe.folder / "blob.png", exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    probe.add(name, BLOB if drawn_on == "stored" else shown)
    image = noise(seed=orientation, below=40) + contrast * BLOB[..., None]
    save(image, probe.root / "images" / f"{name}.png", exif=exif)
    return shown


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_mask_that_fits_either_way_is_judged_by_the_pixels(binary, orientation):
    shown = add_oriented(binary, "a", orientation, "shown")
    assert np.array_equal(binary.labels(), shown)
    add_oriented(binary, "a", orientation, "stored")
    assert "data.mask_orientation = stored" in binary.refusal()
    assert np.array_equal(binary.labels(mask_orientation="stored"), shown)
    assert np.array_equal(binary.labels(mask_orientation="shown"), BLOB)


def test_pixels_that_favour_neither_way_do_not_stop_a_run(binary):
    for orientation in range(2, 9):
        add_oriented(binary, orientation, orientation, "stored", contrast=0)
    assert all(np.array_equal(s["labels"], BLOB) for s in binary.samples().values())


def test_one_mask_that_is_clearly_upside_down_is_found(binary):
    for number in range(6):
        add_oriented(binary, number, 3, "shown")
    add_oriented(binary, "odd", 3, "stored", contrast=215)
    assert "masks/odd.png follow the image as it is stored" in binary.refusal()


def add_white_is_zero(probe, name, stored, bits=8):
    path = probe.add(name, stored, suffix=".tif")
    if bits == 1:
        data = np.packbits(stored, axis=1)
    else:
        data = stored.astype(f"<u{bits // 8}") * (2**bits - 1)
    tags = {"width": SIDE, "height": SIDE, "strip_height": SIDE, "bits": bits}
    return write_tiff(path, [data.tobytes()], photometric=0, **tags)


def read_both_ways(probe, **data):
    """The labels of `a` under each line that the refusal offers."""
    message = probe.refusal(**data)
    lines = re.findall(r"labels = (.*)  # as (\w+)", message)
    return message, {way: probe.labels(labels=text, **data) for text, way in lines}


@pytest.mark.parametrize("bits", [1, 8, 16])
@pytest.mark.parametrize("rule", [{}, {"mask_threshold": 127}])
def test_white_is_zero_is_asked_about(binary, bits, rule):
    path = add_white_is_zero(binary, "a", BLOB, bits)
    message, labels = read_both_ways(binary, **rule)
    assert f"{path} stores 0 where it shows #FFFFFF" in message
    assert "as stored: background 91.7%, foreground 8.3%" in message
    assert "as shown: background 8.3%, foreground 91.7%" in message
    assert np.array_equal(labels["stored"], BLOB)
    assert np.array_equal(labels["shown"], 1 - BLOB)


def test_a_fax_means_what_it_shows(binary):
    path = binary.add("a", BLOB, suffix=".tif")
    save(BLOB > 0, path, compression="group4", tiffinfo={262: 0})
    assert Image.open(path).tag_v2[262] == 0
    assert np.array_equal(binary.labels(), BLOB)
    assert np.array_equal(binary.labels(labels="{ cell = 255 }"), BLOB)


def test_a_palette_with_white_first_is_asked_about(binary):
    binary.add("a", with_palette(1 - BLOB, [WHITE, BLACK]))
    _, labels = read_both_ways(binary)
    assert np.array_equal(labels["stored"], 1 - BLOB)
    assert np.array_equal(labels["shown"], BLOB)


def test_grey_levels_that_an_optimizer_made_a_palette_of(multi):
    multi.add("a", with_palette(QUARTERS, [(level,) * 3 for level in (2, 0, 3, 1)]))
    _, labels = read_both_ways(multi)
    assert np.array_equal(labels["shown"], stripes([2, 0, 3, 1]))


def test_a_palette_of_one_colour_among_grey_masks(binary):
    binary.add("0", BLOB * 255)
    binary.add("a", with_palette(0 * BLOB, [WHITE]))
    assert (read_both_ways(binary)[1]["shown"] == 1).all()


def with_alpha(color, alpha):
    return np.dstack([np.broadcast_to(color, (SIDE, SIDE, 3)), alpha]).astype(np.uint8)


@pytest.mark.parametrize("ink", [BLACK, WHITE, RED])
@pytest.mark.parametrize("cache", ["25%", "none"])
def test_where_only_alpha_varies_it_is_the_mask(binary, ink, cache):
    masks = {"some": BLOB, "empty": 0 * BLOB, "full": 0 * BLOB + 1}
    for name, mask in masks.items():
        binary.add(name, with_alpha(ink, mask * 255))
    binary.add("grey", np.dstack([0 * BLOB, BLOB * 255]))
    binary.add("plain", BLOB * 255)
    for name, sample in binary.samples(cache=cache).items():
        assert np.array_equal(sample["labels"], masks.get(name, BLOB)), name
    assert "4 with the mask in the alpha channel" in binary.said


def test_alpha_in_a_palette(binary):
    path = binary.add("a", BLOB)
    save(with_palette(1 - BLOB, [BLACK, BLACK]), path, transparency=b"\xff\0")
    assert np.array_equal(binary.labels(), BLOB)


def test_erased_strokes_are_background(binary):
    strokes = (BLOB | BLOB[::-1])[..., None] * np.array(RED)
    binary.add("a", with_alpha(strokes, BLOB * 255))
    assert np.array_equal(binary.labels(), BLOB)


@pytest.mark.parametrize("alpha", [BLOB * 255, 0 * BLOB, 0 * BLOB + 255])
def test_alpha_that_hides_no_stroke_changes_nothing(binary, alpha):
    binary.add("a", with_alpha(np.where(BLOB[..., None], RED, WHITE), alpha))
    labels = '{ background = "#FFFFFF", cell = "#C80000" }'
    assert np.array_equal(binary.labels(labels=labels), BLOB)


def test_class_numbers_in_one_channel_of_16_bits(binary):
    def chunk(body):
        return struct.pack(f">I{len(body)}sI", len(body) - 4, body, zlib.crc32(body))

    binary.add("0", np.dstack([BLOB, 0 * BLOB, 0 * BLOB]))
    pixels = np.dstack([BLOB, 0 * BLOB, 0 * BLOB]).astype(">u2")
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    header = b"IHDR" + struct.pack(">IIB4B", SIDE, SIDE, 16, 2, 0, 0, 0)
    chunks = map(chunk, [header, b"IDAT" + rows, b"IEND"])
    binary.add("a", BLOB).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    assert np.array_equal(binary.labels(), BLOB)


def test_plain_reading(binary):
    add_white_is_zero(binary, "a", BLOB)
    binary.add("b", with_alpha(BLACK, BLOB * 255))
    samples = binary.samples(mask_reading="plain")
    assert np.array_equal(samples["a"]["labels"], 1 - BLOB)
    assert not samples["b"]["labels"].any()


def test_the_suggestion_ignores_an_outline_and_not_the_object(binary):
    binary.add("a", stripes([0, 0, 0, 255, 1, 255]))
    assert "{ class0 = 0, class1 = 1, ignore = [255] }" in binary.refusal()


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
