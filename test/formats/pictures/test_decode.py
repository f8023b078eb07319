"""Every kind of PNG, JPEG and TIFF file gives the pixels that it holds."""

import json
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from torchvision.io import decode_image

from harness import BUILD
from harness.images import noise, save, with_palette, write_tiff
from harness.trainer import execute

ORIENTATION = 0x112
SHAPE = (19, 21)


def decode_all(paths):
    """For each file its [height, width, channels], or why it was refused."""
    results = []
    output = execute(BUILD / "bin" / "ftc-decode-images", *paths).stdout
    for raster in map(json.loads, output.splitlines()):
        if "error" in raster:
            results.append(raster["error"])
            continue
        pixels = np.reshape(raster["values"], raster["shape"])
        if raster["palette"]:
            pixels = np.array(raster["palette"])[pixels] >> [16, 8, 0] & 255
        results.append(pixels)
    return results


def decode(path):
    return decode_all([path])[0]


def pixels_of(image):
    mode = {"P": "RGB", "CMYK": "RGB", "1": "L"}.get(image.mode)
    return np.atleast_3d(image.convert(mode) if mode else image)


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
def test_pngsuite(shared_data):
    paths = sorted((shared_data / "pngsuite").glob("*.png"))
    assert len(paths) == 161
    for path, pixels in zip(paths, decode_all(paths), strict=True):
        # Pillow drops the low byte of colour.
        if path.stem.endswith("16"):
            expected = decode_image(path).permute(1, 2, 0).numpy()
        else:
            expected = pixels_of(ImageOps.exif_transpose(Image.open(path)))
        assert np.array_equal(pixels, expected), path.name


IMAGES = {
    "1": Image.fromarray(noise(SHAPE) > 127),
    "L": Image.fromarray(noise(SHAPE)),
    "LA": Image.fromarray(noise((*SHAPE, 2))),
    "RGB": Image.fromarray(noise((*SHAPE, 3))),
    "RGBA": Image.fromarray(noise((*SHAPE, 4))),
    "P": with_palette(noise(SHAPE, below=5), noise((5, 3)).tolist()),
    "I;16": Image.fromarray(noise(SHAPE, below=65536, dtype=np.uint16)),
    "I;16B": Image.fromarray(noise(SHAPE, below=65536, dtype=">u2")),
    "I": Image.fromarray(noise(SHAPE, below=65536, dtype=np.int32)),
}


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate"])
def test_tiff(tmp_path, compression):
    options = {"compression": compression, "strip_size": 200}
    paths = [save(i, tmp_path / f"{m}.tif", **options) for m, i in IMAGES.items()]
    for image, pixels in zip(IMAGES.values(), decode_all(paths), strict=True):
        assert np.array_equal(pixels, pixels_of(image)), image.mode


@pytest.mark.parametrize("planes", [False, True])
@pytest.mark.parametrize("packed", [False, True])
def test_tiff_in_tiles(tmp_path, planes, packed):
    pixels = noise((*SHAPE, 5), below=65536, dtype="<u2")
    grid = np.pad(pixels, [(0, 13), (0, 11), (0, 0)]).reshape(2, 16, 2, 16, 5)
    order = (4, 0, 2, 1, 3) if planes else (0, 2, 1, 3, 4)
    tiles = grid.transpose(order).reshape(20 if planes else 4, -1)
    blocks = [zlib.compress(t.tobytes()) if packed else t.tobytes() for t in tiles]
    tags = {"height": 19, "width": 21, "bits": 16, "channels": 5}
    tags |= {"tile_height": 16, "tile_width": 16, "planes": 1 + planes}
    path = write_tiff(tmp_path / "a.tif", blocks, packed=packed, **tags)
    assert np.array_equal(decode(path), pixels)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("L", "a.jpg", {}),
        ("RGB", "a.jpg", {}),
        ("RGB", "a.jpg", {"progressive": True, "subsampling": 0}),
        ("CMYK", "a.jpg", {}),
        ("RGB", "misnamed.png", {"format": "JPEG"}),
        ("RGB", "a.tif", {"compression": "jpeg"}),
        ("YCbCr", "a.tif", {"compression": "jpeg"}),
    ],
)
def test_jpeg(tmp_path, mode, name, options):
    path = save(IMAGES["RGB"].convert(mode), tmp_path / name, **options)
    expected = Image.open(path).convert("L" if mode == "L" else "RGB")
    assert np.abs(decode(path) - pixels_of(expected)).max() <= 1


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_orientation(tmp_path, suffix):
    stored = decode(save(IMAGES["L"], tmp_path / f"plain{suffix}"))
    for orientation in range(1, 9):
        upright = Image.fromarray(stored[..., 0].astype(np.uint8))
        exif = upright.getexif()
        exif[ORIENTATION] = orientation
        exif.endian = "<>"[orientation % 2]
        path = save(IMAGES["L"], tmp_path / f"turned{suffix}", exif=exif)
        expected = pixels_of(ImageOps.exif_transpose(upright))
        assert np.array_equal(decode(path), expected), orientation


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_damaged_files_are_refused_and_never_crash(tmp_path, suffix):
    whole = save(noise((40, 40, 3)), tmp_path / f"whole{suffix}").read_bytes()
    cuts = [whole[:end] for end in range(0, len(whole) - 16, 37)]
    flips = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(200)]
    paths = [tmp_path / f"{i}{suffix}" for i in range(len(cuts + flips))]
    for path, contents in zip(paths, cuts + flips, strict=True):
        path.write_bytes(contents)
    for path, result in zip(paths[: len(cuts)], decode_all(paths), strict=False):
        assert str(result).startswith(f"{path}: it is ")


def test_unsupported_files_name_the_cure(tmp_path):
    floats = save(noise(SHAPE, dtype=np.float32), tmp_path / "floats.tif")
    assert "32-bit floats; save it with integers" in decode(floats)
    pages = {"save_all": True, "append_images": [IMAGES["L"]]}
    assert "several pages" in decode(save(IMAGES["L"], tmp_path / "z.tif", **pages))
    assert "PNG, JPEG or TIFF" in decode(save(IMAGES["L"], tmp_path / "a.bmp"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {"compress_level": 1}),
        ("a.jpg", {"quality": 100}),
        ("a.tif", {"compression": "packbits"}),
    ],
)
def test_an_image_so_large_that_it_is_tried_first(tmp_path, name, options):
    side = 8200
    path = save(Image.new("L", (side, side), 7), tmp_path / name, **options)
    output = execute(BUILD / "bin" / "ftc-decode-images", path).stdout
    assert json.loads(output) == {"shape": [side, side, 1], "sum": 7 * side * side}
