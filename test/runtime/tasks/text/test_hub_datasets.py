"""Data sets on the hub, against a server on this machine."""

import hashlib
import json
import re
import sys
from urllib.parse import unquote

import pytest

from harness.chat import write_chat_tokenizer
from harness.server import Server
from harness.trainer import execute

COMMITS = {"main": "a" * 40, "v1": "b" * 40, "refs/convert/parquet": "c" * 40}
ROOT = "hf://datasets/owner/set"


class Hub(Server):
    """Each file is one row: its name, and its commit's letter."""

    def __init__(self):
        super().__init__()
        self.files = ["README.md", "data/test.jsonl"]
        self.files += ["data/train 1.jsonl", "data/train 0.jsonl", "data/x/train.jsonl"]

    def answer(self, request):
        pattern = r"(/api)?/datasets/owner/set/(?:revision|resolve)/([^/]+)/?(.*)"
        if not (match := re.fullmatch(pattern, request.path)):
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        revision, name = unquote(match[2]), unquote(match[3])
        commit = COMMITS.get(revision, revision)
        if commit not in COMMITS.values():
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if match[1]:
            siblings = [{"rfilename": name} for name in self.files]
            return 200, {}, json.dumps({"sha": commit, "siblings": siblings}).encode()
        headers = {"X-Repo-Commit": commit}
        if name not in self.files:
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        body = json.dumps({"prompt": name, "response": commit[0]}).encode()
        return 200, headers | {"ETag": f'"{hashlib.sha1(body).hexdigest()}"'}, body


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for variable in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"):
            monkeypatch.setenv(variable, str(tmp_path / variable))
        yield hub
        hub.shutdown()


@pytest.fixture
def read(trainer, hub):
    """Returns each example's text, or the error if a status is expected."""

    def read(address, status=0, **env):
        settings = {"data.train": address, "data.separator": "@"}
        command = trainer.command("data", "--json", settings=settings)
        result = execute(*command, status=status, env=env)
        rows = map(json.loads, result.stdout.splitlines())
        texts = [bytes(row["ids"][:-1]).decode() for row in rows]
        return result.stderr if status else texts

    return read


def test_files_patterns_and_revisions(read):
    shards = ["data/train 0.jsonl@a", "data/train 1.jsonl@a"]
    assert read(f"{ROOT}/data/train*") == shards
    assert read(f"{ROOT}/**/train*.jsonl") == [*shards, "data/x/train.jsonl@a"]
    assert read(f"{ROOT}@v1/data/test.jsonl") == ["data/test.jsonl@b"]
    for revision in ("~parquet", "refs/convert/parquet", "refs%2Fconvert%2Fparquet"):
        assert read(f"{ROOT}@{revision}/*/test*") == ["data/test.jsonl@c"]


def test_the_cache_is_shared_with_python(read, hub):
    read(f"{ROOT}/data/train 0.jsonl")
    call = "hf_hub_download('owner/set', 'data/{}', repo_type='dataset', {})"
    script = [
        "from huggingface_hub import hf_hub_download",
        call.format("train 0.jsonl", "local_files_only=True"),
        call.format("test.jsonl", ""),
    ]
    execute(sys.executable, "-c", "\n".join(script))
    hub.requests.clear()
    assert read(f"{ROOT}/data/test.jsonl", HF_HUB_OFFLINE="1") == ["data/test.jsonl@a"]
    assert not hub.requests


def test_offline_a_pattern_never_matches_fewer_files(read):
    pattern = f"{ROOT}/data/train*"
    read(f"{ROOT}/data/train 0.jsonl")
    assert "list of files is not in the cache" in read(pattern, 2, HF_HUB_OFFLINE="1")
    read(f"{ROOT}/data/test*")
    assert "train 1.jsonl is not in the cache" in read(pattern, 2, HF_HUB_OFFLINE="1")
    assert read(pattern) == read(pattern, HF_HUB_OFFLINE="1")


@pytest.mark.parametrize(
    ("address", "error"),
    [
        (ROOT, "the data set has 'data/test.jsonl', "),
        (f"{ROOT}/train.jsonl", "names no file"),
        (f"{ROOT}/*.csv", "names no file"),
        (f"{ROOT}/../set/data/test.jsonl", "names no file"),
        (f"{ROOT}@v2/*", "no branch, tag or commit 'v2'"),
        ("hf://datasets/owner/other/a.csv", "'owner/other' is not a data set"),
        ("hf://owner/set/a.csv", "expected hf://datasets/OWNER/NAME"),
    ],
)
def test_a_wrong_address(read, address, error):
    assert error in read(address, status=2)


def test_a_listing_cannot_name_a_path(read, hub):
    hub.files.append("../outside.jsonl")
    assert "invalid commit or file name" in read(f"{ROOT}/**", status=1)


def test_a_listing_is_bounded(read, hub):
    body = bytes(129 << 20)
    hub.answer = lambda _: (200, {}, body)
    assert "reply is larger than 128 MiB" in read(f"{ROOT}/**", status=1)


def test_offline_an_uncached_tokenizer_config_is_not_taken_for_absent(
    trainer, tmp_path
):
    repository, commit = tmp_path / "models--owner--model", "0" * 40
    folder = write_chat_tokenizer(repository / "snapshots" / commit)
    (folder / "tokenizer_config.json").unlink()
    (folder / "config.json").write_text('{"eos_token_id": 0}')
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    rows = tmp_path / "rows.csv"
    rows.write_text("prompt,response\na,b\n")
    settings = {"data.train": rows, "model.tokenizer": "owner/model"}
    env = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    result = execute(*trainer.command("data", settings=settings), env=env, status=2)
    assert "tokenizer_config.json is not in the cache" in result.stderr
