"""The same rows give the same tokens, however they were saved."""

import csv
import gzip
import io
import json
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import write_jsonl
from harness.trainer import execute

ROWS = [
    {"prompt": "a, b; c\td|e", "response": 'say "hi"', "w": 0.1},
    {"prompt": "two\nlines\n\nmore", "response": " caf\u00e9 \U0001f600 ", "w": 2},
    {"prompt": "", "response": "007", "w": 1},
    {"prompt": "back\\slash \x1b", "response": '[{"a": null}]', "w": 0},
    {"prompt": "prompt", "response": "NaN", "w": 1.5},
]


def as_jsonl(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_table(rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(table, **options):
    data = io.BytesIO()
    pq.write_table(table, data, **options)
    return data.getvalue()


def typed(prompt, response):
    columns = {"prompt": prompt, "response": response, "w": pa.float32()}
    return pa.Table.from_pylist(ROWS).cast(pa.schema(columns))


def from_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


UNUSED = {
    "thumbnail": {"bytes": b"\xff\x00"},
    "tags": [["a"], []],
    "score": float("nan"),
}
FILES = {
    "a.jsonl": as_jsonl(),
    "windows.jsonl": from_windows(as_jsonl().replace("\n", "\n\n")),
    "utf16.jsonl": as_jsonl().encode("utf-16"),
    "a.json": json.dumps(ROWS),
    "windows.json": from_windows(json.dumps(ROWS, indent=2)),
    "json.csv": as_jsonl(),
    "a.csv": as_table(),
    "python.csv": as_table(lineterminator="\r\n", quoting=csv.QUOTE_ALL),
    "windows.csv": from_windows(as_table(lineterminator="\n\n") + ",,\n"),
    "semicolons.csv": "sep=;\n" + as_table(delimiter=";"),
    "titles.csv": "[Draft] rows,,\nby me, today,\n\n" + as_table(),
    "joined.csv": as_table(ROWS[:2]) + "\ufeff" + as_table(ROWS[2:]),
    "a.tsv": as_table(delimiter="\t"),
    "excel.txt": from_windows(as_table(delimiter="\t")).encode("utf-16-le"),
    "pipes": as_table(delimiter="|"),
    "a.csv.gz": gzip.compress(as_table().encode()),
    "joined.gz": b"".join(gzip.compress(as_jsonl([row]).encode()) for row in ROWS),
    "a.parquet": as_parquet(pa.Table.from_pylist([row | UNUSED for row in ROWS])),
    "groups.parquet": as_parquet(
        typed(pa.large_string(), pa.dictionary(pa.int32(), pa.string())),
        row_group_size=2,
        compression="zstd",
    ),
    "binary.parquet": as_parquet(typed(pa.binary(), pa.string_view())),
}


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def ids_of(row):
    return [*f"{row['prompt']}\n{row['response']}".encode(), 256]


def read_ids(trainer, files, settings=None):
    examples = trainer.examples({"data.train": files} | (settings or {}))
    return [example["ids"] for example in examples]


def show(trainer, files, settings=None, **options):
    settings = {"data.train": files} | (settings or {})
    return execute(*trainer.command("data", settings=settings), **options)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_tokens(trainer, tmp_path, name):
    path = write(tmp_path / name, FILES[name])
    examples = trainer.examples({"data.train": path, "data.weight": "w"})
    assert [(example["ids"], example["weight"]) for example in examples] == [
        (ids_of(row), row["w"]) for row in ROWS
    ]


@pytest.mark.parametrize(
    ("text", "prompt", "response"),
    [
        ('prompt\tresponse\n"Hi," she said\t5" long\n', '"Hi," she said', '5" long'),
        ('prompt, response\na, "b, c"\n', "a", "b, c"),
        ("prompt,response\na, b\n", "a", " b"),
        ("Prompt,RESPONSE,response\na,b,c\n", "a", "c"),
        ("kind,instruction,output\nprompt,a,b\n", "a", "b"),
        (',prompt,response,\n0,"a\r\nb",c,note\n', "a\r\nb", "c"),
    ],
)
def test_a_cell_is_kept_as_written(trainer, tmp_path, text, prompt, response):
    assert read_ids(trainer, write(tmp_path / "a.csv", text)) == [
        ids_of({"prompt": prompt, "response": response})
    ]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("windows-1252", "\u201ccaf\u00e9\u201d 5\u20ac"), ("cp932", "\u8868\u30dd")],
)
def test_another_encoding_is_named_and_never_guessed(trainer, tmp_path, encoding, text):
    """The second bytes of the Japanese letters are those of a backslash and a bar."""
    rows = [{"prompt": "a" * (n % 7), "response": text * 60} for n in range(200)]
    named = {"data.encoding": encoding}
    old = write(tmp_path / "old.csv", as_table(rows).encode(encoding))
    new = write(tmp_path / "new.csv", as_table(rows))
    assert read_ids(trainer, [str(old), str(new)], named) == [*map(ids_of, rows)] * 2
    assert "data.encoding =" in show(trainer, old, status=2).stderr

    write(old, b"prompt,response\na,\x81\n")
    error = show(trainer, old, named, status=2).stderr
    assert f"old.csv:2: is not text in {encoding}" in error
    error = show(trainer, new, {"data.encoding": "ansi"}, status=2).stderr
    assert "no encoding 'ansi'" in error


def test_named_encoding_is_obeyed_though_the_bytes_are_utf8(trainer, tmp_path):
    row = {"prompt": "a", "response": "\u8c22\u8c22"}
    assert row["response"].encode("gbk").decode() == "\u043b\u043b"
    path = write(tmp_path / "a.csv", as_table([row]).encode("gbk"))
    assert read_ids(trainer, path, {"data.encoding": "gbk"}) == [ids_of(row)]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_quotes_that_join_rows_are_refused(trainer, tmp_path, separator):
    text = 'prompt|response\na|"b\nc|d\ne|5"\nf|g\n'.replace("|", separator)
    error = show(trainer, write(tmp_path / "a.csv", text), status=2).stderr
    assert "a.csv:2: a quoted cell runs over 3 lines" in error
    prose = 'prompt|response\na|"b\nc, d\ne, f"\n'.replace("|", separator)
    assert read_ids(trainer, write(tmp_path / "a.csv", prose)) == [
        ids_of({"prompt": "a", "response": "b\nc, d\ne, f"})
    ]


def test_tabs_that_indent_are_no_rows_and_short_rows_are(trainer, tmp_path):
    code = "def f():\n\treturn 1"
    path = write(tmp_path / "a.tsv", f'prompt\tresponse\nWrite f\t"{code}"\n')
    assert read_ids(trainer, path) == [ids_of({"prompt": "Write f", "response": code})]
    write(path, 'prompt\tresponse\tnote\na\t"b\nc\td\tn\ne\tsize 5"\n')
    assert "runs over 3 lines" in show(trainer, path, status=2).stderr


GOOD = {"prompt": "a", "response": "b"}
TABLE = b'prompt,response\n"a",b\n\n%s\n"a",b\n'


@pytest.mark.parametrize(
    ("name", "contents", "error"),
    [
        ("a.jsonl", as_jsonl([GOOD, {"prompt": "a"}, GOOD]), ":2: there is no column"),
        ("a.json", json.dumps([GOOD, 7, GOOD], indent=0), ":6: a row must be"),
        ("a.csv", TABLE % b"a,b, and c", ":4: the row has 3 cells"),
        ("a.csv", TABLE % b"a", ":4: there is no column 'response'"),
        ("a.csv", TABLE % b'a,"never closed', ":4: a cell starts with a quote"),
        ("a.csv", TABLE % rb'a,"say \"hi\""', ":4: a cell starts with a quote"),
        ("a.csv.gz", gzip.compress(TABLE % b"a,caf\xe9"), ":4: the byte 0xE9"),
        (
            "a.parquet",
            as_parquet(pa.Table.from_pylist([GOOD, {"prompt": "a"}, GOOD])),
            ":2: the column 'response' must be text, but is null",
        ),
    ],
    ids=lambda value: value if str(value).startswith(("a.", ":")) else "",
)
def test_a_bad_row_is_named_or_counted(trainer, tmp_path, name, contents, error):
    path = write(tmp_path / name, contents)
    assert f"{path}{error}" in show(trainer, path, status=2).stderr
    settings = {"data.train": path, "data.on_error": "skip", "train.steps": 1}
    run = trainer.train(tmp_path / "out", settings)
    assert f"skipped {path}{error}" in run.stderr
    assert "2 examples, 8 tokens (4 trained); 1 skipped" in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("contents", "error"),
    [
        (FILES["a.csv.gz"][:-9], "gzip data is cut short"),
        (FILES["a.csv.gz"][:-8] + bytes(8), "gzip data is damaged"),
        (FILES["a.parquet"][:-9], "Parquet file is damaged"),
        (b"prompt,response,prompt\na,b,c\n", ":1: two columns are named 'prompt'"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
    ids=["short", "damaged", "parquet", "columns", "zip"],
)
def test_a_bad_file_is_never_skipped(trainer, tmp_path, contents, error):
    path = write(tmp_path / "rows", contents)
    assert error in show(trainer, path, {"data.on_error": "skip"}, status=2).stderr


def test_nested_parquet_values_become_json(trainer, tmp_path):
    rows = [{"prompt": [{"role": "a", "n": None}, {"n": 2.0}], "response": "b"}]
    path = write(tmp_path / "a.parquet", as_parquet(pa.Table.from_pylist(rows)))
    assert 'is [{"role":"a"},{"n":2.0}]' in show(trainer, path, status=2).stderr


def test_arrow_is_loaded_for_parquet_alone(trainer, tmp_path):
    for name in ("a.csv", "a.parquet"):
        path = write(tmp_path / name, FILES[name])
        loaded = show(trainer, path, env={"LD_DEBUG": "files"}).stderr
        assert ("libarrow" in loaded) == (name == "a.parquet")


def test_a_column_that_no_key_names_may_be_capitalized(trainer, tmp_path):
    table = "instruction,context,response\na,b,c\n"
    plain = write(tmp_path / "plain.csv", table)
    titled = write(tmp_path / "titled.csv", table.replace("context", "Context"))
    [example] = trainer.examples({"data.train": titled})
    assert [example] == trainer.examples({"data.train": plain})
    assert ord("b") in example["ids"]


def test_a_pipe(trainer):
    command = trainer.command("data", "--json", settings={"data.train": "/dev/stdin"})
    lines = subprocess.check_output(command, input=FILES["a.csv.gz"]).splitlines()
    assert [json.loads(line)["ids"] for line in lines] == list(map(ids_of, ROWS))


def test_patterns_and_lists(trainer, tmp_path):
    folder = tmp_path / "set [1]"
    write(folder / "b.jsonl", as_jsonl(ROWS[1:2]))
    write(folder / "a.jsonl", as_jsonl(ROWS[:1]))
    write(folder / "deep/er/c.jsonl", as_jsonl(ROWS[2:3]))
    write(folder / "._a.jsonl", "hidden")
    table = write(folder / "d.csv", as_table(ROWS[3:]))
    expected = list(map(ids_of, ROWS))
    assert read_ids(trainer, folder / "*.jsonl") == expected[:2]
    assert read_ids(trainer, [f"{folder}/**/*.jsonl", str(table)]) == expected
    shown = show(trainer, ["d.csv", "[a].jsonl"], cwd=folder).stdout
    assert shown.index("--- d.csv:3:") < shown.index("--- a.jsonl:1:")
    assert "no file has or matches" in show(trainer, folder / "*.gz", status=2).stderr


def test_a_folder_of_shards(trainer, tmp_path):
    write(tmp_path / "set/train-0.jsonl", as_jsonl(ROWS[:1]))
    write(tmp_path / "set/train-1.csv", as_table(ROWS[1:]))
    write(tmp_path / "set/README.md", "Rows")
    write(tmp_path / "set/dataset_info.json", "{}")
    write(tmp_path / "set/stats.json", '{"rows": 2}')
    assert read_ids(trainer, tmp_path / "set") == list(map(ids_of, ROWS))
    write(tmp_path / "set/test-0.jsonl", as_jsonl(ROWS[:1]))
    assert "more than one split" in show(trainer, tmp_path / "set", status=2).stderr


def test_patterns_skip_what_a_run_wrote(trainer, tmp_path):
    path = write(tmp_path / "rows.csv", as_table())
    settings = {"data.train": path, "data.eval": path, "train.steps": 1}
    settings |= {"eval.samples": 1, "eval.max_new_tokens": 1}
    run = trainer.train(tmp_path / "runs" / "first", settings)
    assert read_ids(trainer, tmp_path / "**/*.csv") == list(map(ids_of, ROWS))
    assert len(read_ids(trainer, run.out / "eval/*1.csv")) == 1


def test_workers_change_nothing(trainer, tmp_path):
    rows = [{"prompt": str(i), "response": "word " * (1 + i % 90)} for i in range(3000)]
    good = write_jsonl(tmp_path / "good.jsonl", rows)
    bad = write_jsonl(tmp_path / "bad.jsonl", rows[:1500] + [{"prompt": "a"}] * 9000)
    uncached = {"env": {"FTC_CACHE_GB": "0"}}
    outputs = set()
    for workers in (0, 2, 7):
        settings = {"data.workers": workers, "data.eval": 0.9}
        outputs.add(show(trainer, good, settings, **uncached).stdout)
        assert "bad.jsonl:1501:" in show(trainer, bad, settings, status=2).stderr
        show(trainer, bad, settings | {"data.limit": 1500}, **uncached)
    assert [text.count("--- ") for text in outputs] == [300]


def test_prefetch_says_that_it_has_no_effect(trainer, tmp_path):
    path = write(tmp_path / "a.csv", as_table())
    assert "prefetch has no effect" in show(trainer, path, {"data.prefetch": 2}).stderr
    assert "prefetch" not in show(trainer, path).stderr
