"""The hub client, against servers on this machine that the tests start."""

import hashlib
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.server import Server

OLD, NEW = "a" * 40, "b" * 40
WEIGHTS = bytes(range(256)) * 400


class Hub(Server):
    """Serves `owner/model`, whose main branch can move between requests."""

    def __init__(self, store):
        super().__init__()
        self.store, self.heads, self.headers, self.failures = store, [OLD], {}, []

    def answer(self, request):
        if self.failures:
            return *self.failures.pop(0), b""
        revision, name = request.path.split("/owner/model/resolve/")[1].split("/", 1)
        commit = self.heads[0] if revision in ("main", "refs%2Fpr%2F1") else revision
        self.heads = self.heads[1:] or self.heads
        headers = {"X-Repo-Commit": commit}
        if name == "model.safetensors":
            headers["X-Linked-Etag"] = f'"{hashlib.sha256(WEIGHTS).hexdigest()}"'
            headers |= {
                "X-Linked-Size": len(WEIGHTS),
                "Location": self.store.url + "/blob",
            }
            return 302, headers, b""
        if name.startswith("absent"):
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        body = f"{name} at {commit}".encode()
        headers["ETag"] = f'W/"{hashlib.sha1(body).hexdigest()}"'
        return 200, headers | self.headers, body


@pytest.fixture
def hub():
    with Server(WEIGHTS) as store, Hub(store) as hub:
        yield hub
        hub.shutdown()
        store.shutdown()


@pytest.fixture
def dead_url():
    """An address of our own at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def environment(hub, tmp_path):
    return {
        "PATH": os.environ["PATH"],
        "HF_HOME": str(tmp_path),
        "HF_ENDPOINT": hub.url,
    }


@pytest.fixture
def fetch(bin_dir, environment):
    """Returns each file's path, or the error if a status is expected."""

    def fetch(*files, command="find", source="owner/model", status=0, **variables):
        result = subprocess.run(
            [bin_dir / "ftc-tokenize", command, source, *files],
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert result.returncode == status, result.stderr
        assert "secret" not in result.stderr
        paths = [json.loads(line) for line in result.stdout.splitlines()]
        return result.stderr if status else [path and Path(path) for path in paths]

    return fetch


def python_client(environment, statements):
    script = "from huggingface_hub import *\n" + statements
    return subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    )


def test_python_finds_what_ftc_fetched(fetch, environment):
    config, weights, absent = fetch("sub/config.json", "model.safetensors", "absent")
    assert config.read_text() == f"sub/config.json at {OLD}"
    assert weights.read_bytes() == WEIGHTS
    assert weights.resolve().name == hashlib.sha256(WEIGHTS).hexdigest()
    assert absent is None
    printed = python_client(
        environment | {"HF_HUB_OFFLINE": "1"},
        "print(hf_hub_download('owner/model', 'sub/config.json'))\n"
        "print(try_to_load_from_cache('owner/model', 'absent') is not None)\n"
        "print(scan_cache_dir().warnings)",
    )
    assert printed.split() == [str(config), "True", "[]"]


def test_ftc_finds_what_python_fetched(fetch, environment, hub):
    printed = python_client(
        environment, "print(hf_hub_download('owner/model', 'config.json'))"
    )
    hub.requests.clear()
    assert fetch("config.json", HF_HUB_OFFLINE="1") == [Path(printed.strip())]
    assert not hub.requests
    assert fetch("config.json") == [Path(printed.strip())]
    assert [method for method, *_ in hub.requests] == ["HEAD"]


def test_all_files_come_from_one_commit(fetch, hub):
    hub.heads = [OLD, NEW]
    assert [path.read_text() for path in fetch("a", "b")] == [
        f"a at {OLD}",
        f"b at {OLD}",
    ]
    assert fetch("a")[0].read_text() == f"a at {NEW}"
    assert fetch("b", source="owner/model@refs/pr/1")[0].parent.name == NEW
    hub.requests.clear()
    assert fetch("a", source=f"owner/model@{OLD}")[0].read_text() == f"a at {OLD}"
    assert not hub.requests


@pytest.mark.parametrize("in_file", [False, True])
def test_the_token_goes_to_the_hub_alone(fetch, hub, tmp_path, in_file):
    (tmp_path / "token").write_text("secret\n" if in_file else "other")
    fetch("model.safetensors", HF_TOKEN="" if in_file else "secret")
    assert {headers["Authorization"] for *_, headers in hub.requests} == {
        "Bearer secret"
    }
    assert [headers["Authorization"] for *_, headers in hub.store.requests] == [None]


def test_the_token_can_be_withheld(fetch, hub):
    fetch("config.json", HF_TOKEN="secret", HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    assert hub.requests
    assert "secret" not in str([list(map(str, request)) for request in hub.requests])


def test_a_broken_download_resumes(fetch, hub):
    hub.failures = [(503, {})]
    hub.store.cut_after = 60_000
    assert fetch("model.safetensors")[0].read_bytes() == WEIGHTS
    assert [headers["Range"] for *_, headers in hub.store.requests] == [
        None,
        "bytes=60000-",
    ]


@pytest.mark.parametrize("body", [WEIGHTS[:-1], WEIGHTS + b"!"], ids=["short", "long"])
def test_a_file_of_the_wrong_size_is_not_kept(fetch, hub, tmp_path, body):
    hub.store.body, hub.store.takes_ranges = body, False
    assert "can't get model.safetensors" in fetch("model.safetensors", status=1)
    assert not list(tmp_path.rglob("model.safetensors"))
    hub.store.body = WEIGHTS
    assert fetch("model.safetensors")[0].read_bytes() == WEIGHTS


def test_a_file_with_the_wrong_checksum_is_not_kept(fetch, hub, tmp_path):
    hub.store.body = b"!" + WEIGHTS[1:]
    assert "wrong checksum" in fetch("model.safetensors", status=1)
    assert not list(tmp_path.glob("hub/*/blobs/*"))


def test_a_spoilt_part_of_an_earlier_download_is_fetched_again(fetch, hub, tmp_path):
    blobs = tmp_path / "hub" / "models--owner--model" / "blobs"
    blobs.mkdir(parents=True)
    partial = blobs / f"{hashlib.sha256(WEIGHTS).hexdigest()}.incomplete"
    partial.write_bytes(bytes(5000))
    assert fetch("model.safetensors")[0].read_bytes() == WEIGHTS


@pytest.mark.parametrize("source", ["owner/model", f"owner/model@{OLD}"])
def test_a_download_that_broke_off_is_not_taken_for_absent(fetch, hub, source):
    hub.store.cut_after = 0
    error = fetch("config.json", "model.safetensors", source=source, status=1)
    assert "stopped at 0 of" in error
    error = fetch("model.safetensors", source=source, status=2, HF_HUB_OFFLINE="1")
    assert "not in the cache" in error
    hub.store.cut_after = None
    assert fetch("model.safetensors", source=source)[0].read_bytes() == WEIGHTS


@pytest.mark.parametrize("header", ["ETag", "X-Repo-Commit"])
def test_a_reply_cannot_name_a_path(fetch, hub, tmp_path, header):
    hub.headers = {header: "../../../outside"}
    assert "no valid commit, ETag or size" in fetch("config.json", status=1)
    assert not list(tmp_path.iterdir())


def test_a_name_cannot_leave_the_model(fetch, hub):
    assert "leads outside" in fetch("../token", status=2)
    assert "neither a folder nor a hub id" in fetch(
        "a", source="owner/model@../x", status=2
    )
    assert not hub.requests


def test_an_unreachable_hub(fetch, dead_url):
    assert "recipes/offline.ftc" in fetch("config.json", status=1, HF_ENDPOINT=dead_url)
    assert "HF_HUB_OFFLINE" in fetch("config.json", status=2, HF_HUB_OFFLINE="true")
    [cached] = fetch("config.json")
    assert fetch("config.json", "other", HF_ENDPOINT=dead_url) == [cached, None]
    error = fetch("other", command="require", status=1, HF_ENDPOINT=dead_url)
    assert "recipes/offline.ftc" in error


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_a_proxy(fetch, hub, dead_url, variable):
    fetch("config.json", HF_ENDPOINT=dead_url, **{variable: hub.url})
    assert hub.requests[0][1].startswith(dead_url)


def test_the_cache_can_be_moved(fetch, tmp_path):
    [path] = fetch("a", HF_HUB_CACHE=str(tmp_path / "elsewhere"))
    assert path == tmp_path / "elsewhere/models--owner--model/snapshots" / OLD / "a"


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (403, "GatedRepo", "is gated; accept its terms"),
        (401, "RepoNotFound", "neither a folder nor a model"),
        (404, "RevisionNotFound", "no branch, tag or commit 'main'"),
        (404, "", "that has a config.json"),
    ],
)
def test_a_refusal_has_its_own_message(fetch, hub, status, code, message):
    hub.failures = [(status, {"X-Error-Code": code})]
    assert message in fetch(
        "config.json", command="require", status=2, HF_TOKEN="secret"
    )


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_cached_gated_model_needs_no_token(fetch, hub):
    cached = fetch("config.json", HF_TOKEN="secret")
    hub.failures = [(401, {"X-Error-Code": "GatedRepo"})] * 9
    assert fetch("config.json") == cached


@pytest.mark.parametrize("header", [{"Retry-After": 1}, {"RateLimit": '"api";r=0;t=1'}])
def test_a_pause_that_the_hub_asks_for(fetch, hub, header):
    hub.failures, start = [(429, header)], time.monotonic()
    assert fetch("a")[0].read_text() == f"a at {OLD}"
    assert time.monotonic() - start >= 1


def test_a_snapshot_may_link_to_the_shared_blobs(fetch, tmp_path):
    (path,) = fetch("a")
    own, shared = path.resolve(), tmp_path / "hub" / "blobs" / "ab" / "abcd"
    shared.parent.mkdir(parents=True)
    own.rename(shared)
    own.symlink_to(shared)
    assert fetch("a", source=str(path.parent)) == [path]


def test_certificates(fetch, hub, tmp_path):
    pem = str(tmp_path / "certificate.pem")
    key = str(tmp_path / "key.pem")
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test"
    options += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", "req", *options.split(), "-keyout", key, "-out", pem], check=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, key)
    hub.socket = context.wrap_socket(hub.socket, server_side=True)
    secure = {"HF_ENDPOINT": hub.url.replace("http", "https")}
    assert "certificate" in fetch("a", status=1, **secure)
    for variable in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"):
        assert fetch(variable, **secure, **{variable: pem})[0].is_file()
    error = fetch("model.safetensors", status=1, SSL_CERT_FILE=pem, **secure)
    assert "not https" in error
