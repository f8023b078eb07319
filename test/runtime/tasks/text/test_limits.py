"""Past each limit of docs/limits.md, the refusal is quick and fits in 1 GB."""

import gzip
import json
import os
import struct
import subprocess
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import BUILD, ROOT, write_jsonl
from harness.images import noise, save, write_tiff
from harness.memory import MIB
from harness.trainer import execute, set_flags

CONFINED = ["sh", "-c", 'ulimit -d 976562 && ulimit -t 10 && exec "$@"', "sh"]
RECIPE = ROOT / "test" / "frontends" / "Inputs" / "recipe.ftc"
HUGE = {"vocab_size": 1 << 30, "hidden_size": 3 << 20}
CONFIG = json.loads((RECIPE.parent / "llama" / "config.json").read_text())


def refusal(*command):
    return execute(*CONFINED, *command, status=2).stderr


def write_sparse(path, start, size):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def refuse_data(trainer, path):
    return refusal(*trainer.command("data", settings={"data.train": path}))


def refuse_model(folder, command="check"):
    flags = set_flags({"model.from": folder})
    return refusal(BUILD / "bin" / "ftc", command, RECIPE, *flags)


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.jsonl", b'\n{"a": "'), ("a.json", b'[\n{"a": "'), ("a.csv", b"prompt,b\nc")],
)
def test_a_row_without_end(trainer, tmp_path, name, start):
    path = write_sparse(tmp_path / name, start, 40 * MIB)
    error = refuse_data(trainer, path)
    assert f"{name}:2: this row is longer than 32 MiB" in error


def test_a_row_of_commas(trainer, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("prompt,response\n" + "," * 31 * MIB)
    error = refuse_data(trainer, path)
    assert "a.csv:2: this row has more than 20000 cells" in error


@pytest.mark.parametrize(
    ("size", "error"), [(5 * MIB, "than 4 MiB"), (1 << 40, "than 128 MiB")]
)
def test_a_large_recipe(tmp_path, size, error):
    path = write_sparse(tmp_path / "a.ftc", b"# ", size)
    assert f"a.ftc: is larger {error}" in refusal(BUILD / "bin" / "ftc", "check", path)


@pytest.mark.parametrize(
    ("pattern", "item", "error"),
    [
        ("%s", "def f{}() {{ return 1 }}\n", "at most 10000 definitions"),
        ("def f(%s) { return 1 }", "a{},", "at most 1000 arguments"),
        ("train { %s k0 = 2 }", "k{} = 1\n", "'k0' is already set on line 1"),
    ],
    ids=["definitions", "arguments", "keys"],
)
def test_a_recipe_of_many_parts(tmp_path, pattern, item, error):
    path = tmp_path / "a.ftc"
    path.write_text(pattern % "".join(map(item.format, range(100_000))))
    assert error in refusal(BUILD / "bin" / "ftc", "check", path)


def test_an_endless_recipe():
    assert "larger than 128 MiB" in refusal(BUILD / "bin" / "ftc", "check", "/dev/zero")


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: "[" * 201, "nested more than 200 deep"),
        (lambda: "[" + "{}," * 4_000_001, "more than 8000000 values"),
        (lambda: json.dumps(dict.fromkeys(range(100_001))), "more than 100000 keys"),
        (lambda: json.dumps(CONFIG | {"num_hidden_layers": 10**9}), "10000"),
        (lambda: json.dumps(CONFIG | {"vocab_size": 10**12}), "below 2^31"),
        (lambda: json.dumps(CONFIG | HUGE), "too large to store"),
    ],
    ids=["depth", "values", "keys", "layers", "axis", "tensor"],
)
def test_a_config(tmp_path, make, error):
    (tmp_path / "config.json").write_text(make())
    assert error in refuse_model(tmp_path)


def test_a_link_leaves_a_model_folder_only_for_the_hub_cache(tmp_path):
    snapshot, other = tmp_path / "snapshots" / "commit", tmp_path / "model"
    for folder in snapshot, other, tmp_path / "blobs":
        folder.mkdir(parents=True)
    (tmp_path / "blobs" / "hash").write_text(json.dumps(CONFIG))
    for folder in snapshot, other:
        (folder / "config.json").symlink_to(tmp_path / "blobs" / "hash")
    (tmp_path / "alias").symlink_to(snapshot)
    flags = set_flags({"model.from": tmp_path / "alias"})
    execute(BUILD / "bin" / "ftc", "check", RECIPE, *flags)
    assert "outside the model's folder" in refuse_model(other)

    (other / "config.json").unlink()
    os.mkfifo(other / "config.json")
    assert "config.json: is not a regular file" in refuse_model(other)


DOUBLE = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
BYTE_LEVEL = {"type": "ByteLevel", "use_regex": False}
BACKTRACK = {"type": "Split", "pattern": {"Regex": "(*LIMIT_MATCH=99)(a|a)+$"}}


def chain(key, stage, count):
    return {"type": "Sequence", key: [stage] * count}


@pytest.mark.parametrize(
    ("parts", "error"),
    [
        ({"model": {"vocab": {"a": 1 << 22}, "merges": []}}, "from 0 to 4194303"),
        ({"normalizer": chain("normalizers", DOUBLE, 101)}, "at most 100 stages"),
        ({"normalizer": DOUBLE | {"content": "a" * 65}}, "at most 64 bytes"),
        ({"normalizer": chain("normalizers", DOUBLE, 99)}, "16 times as long"),
        ({"pre_tokenizer": chain("pretokenizers", BYTE_LEVEL, 99)}, "16 times as long"),
        ({"pre_tokenizer": BACKTRACK}, "match limit exceeded"),
    ],
    ids=["id", "stages", "insertion", "normalizers", "pre-tokenizers", "pattern"],
)
def test_a_tokenizer(trainer, tmp_path, parts, error):
    usual = {"model": {"vocab": {"a": 0}, "merges": []}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(usual | parts))
    rows = write_jsonl(
        tmp_path / "a.jsonl", [{"prompt": "a" * 30 + "!", "response": "a"}]
    )
    settings = {
        "data.train": rows,
        "model.tokenizer": tmp_path,
        "data.append_eos": False,
    }
    message = refusal(*trainer.command("data", settings=settings))
    assert "tokenizer.json" in message
    assert error in message


def test_many_added_tokens_load_quickly(tmp_path):
    added = [{"content": f"<|s_{n}|>"} for n in range(100_000)]
    tokenizer = {"model": {"vocab": {"a": 0}, "merges": []}, "added_tokens": added}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    result = subprocess.run(
        [*CONFINED, BUILD / "bin" / "ftc-tokenize", "encode", tmp_path],
        input='"<|s_99999|>a<|s_9|>"\n',
        capture_output=True,
        text=True,
        check=True,
    )
    assert "[100000,0,10]" in result.stdout


def test_an_export_copies_no_file_from_outside(trainer, tmp_path):
    model = tmp_path / "model"
    model.mkdir()
    (model / "tokenizer.json").write_text(
        '{"model": {"vocab": {"a": 0}, "merges": []}}'
    )
    rows = write_jsonl(tmp_path / "a.jsonl", [{"prompt": "a", "response": "a"}])
    (model / "tokenizer.model").symlink_to("../a.jsonl")
    settings = {"data.train": rows, "model.tokenizer": model, "data.append_eos": False}
    run = trainer.train(tmp_path / "out", settings, status=2)
    assert f"tokenizer.model: is a link to {rows}, outside" in run.stderr


@pytest.mark.parametrize(
    ("template", "error"),
    [
        ("a" * (MIB + 1), "larger than 1 MiB"),
        ("{{ range(100000) | unique | list }}", "too many steps"),
        ("{{ ('a' * 1000 * 9000 + 'b') in 'a' * 1000 * 20000 }}", "too many steps"),
        ("{{ (['a'] * 999) | map('replace', 'a', 'b' * 999 * 9999) }}", "512 MiB"),
    ],
    ids=["size", "comparisons", "search", "memory"],
)
def test_a_template(tmp_path, template, error):
    path = tmp_path / "request.jsonl"
    write_jsonl(path, [{"template": template, "variables": {}}])
    command = ["sh", "-c", 'exec "$0" < "$1"', BUILD / "bin" / "ftc-render", path]
    assert error in json.loads(execute(*CONFINED, *command).stdout)["error"]


def test_gzip_data_that_would_fill_the_disk(trainer, tmp_path):
    path = tmp_path / "a.jsonl.gz"
    path.write_bytes(gzip.compress(b"\n" * 8 * MIB) * 2000)
    assert "unpacks to more than 200 times its size" in refuse_data(trainer, path)


def repeat_text(size, count):
    """A column that stores one text, however many rows have it."""
    return pa.DictionaryArray.from_arrays(pa.array([0] * count), ["a" * size])


def write_parquet(path, **columns):
    pq.write_table(pa.table(columns), path, compression="zstd", store_schema=False)
    return path


@pytest.mark.parametrize(
    ("count", "error"),
    [(40, "this row is longer than 32 MiB"), (4000, "decoding this row and its pages")],
)
def test_a_parquet_row_that_repeats_a_text(trainer, tmp_path, count, error):
    lists = pa.ListArray.from_arrays([0, count], repeat_text(MIB - 100, count))
    path = write_parquet(tmp_path / "a.parquet", prompt=lists)
    assert f"a.parquet:1: {error}" in refuse_data(trainer, path)


def test_parquet_rows_that_fit_only_one_at_a_time(trainer, tmp_path):
    large = pa.ListArray.from_arrays(
        [0] * 256 + list(range(0, 900, 3)), repeat_text(MIB - 100, 900)
    )
    prompts = [str(row) for row in range(len(large))]
    columns = {"prompt": prompts, "response": prompts, "unused": large}
    path = write_parquet(tmp_path / "a.parquet", **columns)
    settings = {"data.train": path, "data.separator": "=", "data.limit": 260}
    texts = [bytes(row["ids"][:-1]).decode() for row in trainer.examples(settings)]
    assert texts == [f"{row}={row}" for row in range(260)]


def refuse_image(path):
    output = execute(*CONFINED, BUILD / "bin" / "ftc-decode-images", path).stdout
    return json.loads(output)["error"]


def start_png(width, height, pixels=b""):
    chunks = [b"IHDR" + struct.pack(">IIB4x", width, height, 8), b"IDAT" + pixels]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
        for body in chunks
    )


def test_an_image(tmp_path):
    path = write_sparse(tmp_path / "a.png", start_png(32768, 32769), 1 << 32)
    assert "at 32769 x 32768 pixels it is too large" in refuse_image(path)


def test_a_png_file_that_claims_more_than_it_holds(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(start_png(32768, 32768, zlib.compress(bytes(MIB))))
    assert "damaged PNG" in refuse_image(path)


@pytest.mark.parametrize(
    ("progressive", "error"), [(False, "damaged JPEG"), (True, "more than 640 MiB")]
)
def test_a_jpeg_file_that_claims_more_than_it_holds(tmp_path, progressive, error):
    path = save(noise((24, 40)), tmp_path / "a.jpg", progressive=progressive)
    true, claimed = struct.pack(">BHH", 8, 24, 40), struct.pack(">BHH", 8, 32768, 32768)
    path.write_bytes(path.read_bytes().replace(true, claimed, 1))
    assert error in refuse_image(path)


@pytest.mark.parametrize(
    ("count", "layout", "error"),
    [
        (1, {"strip_height": 32768}, "can't be read"),
        (64, {"tile_height": 4096, "tile_width": 4096}, "can't be read"),
        (1, {"tile_height": 32768, "tile_width": 32768}, "larger than 256 MiB"),
    ],
    ids=["strip", "tiles", "one tile"],
)
def test_a_tiff_file_that_claims_more_than_it_holds(tmp_path, count, layout, error):
    tags = {"height": 32768, "width": 32768, "bits": 8} | layout
    blocks = [zlib.compress(bytes(MIB))] * count
    assert error in refuse_image(write_tiff(tmp_path / "a.tif", blocks, True, **tags))
