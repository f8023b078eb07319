"""A stand-in for MLflow's server, and readers of event files and reports."""

import html.parser
import json
import struct
import sys
import threading
import time
from urllib.parse import parse_qs, urlsplit

from harness.server import Server

MARKUP = '<script>document.body.remove()</script><img src="x.png"> &amp;'


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def curve(run, name="loss", event="step"):
    return list(zip(run.column("step", event), run.column(name, event), strict=True))


class MlflowMock(Server):
    """Stricter than the real one: it keeps a point that is sent twice."""

    def __init__(self):
        self.experiments, self.runs = [], []
        self.outage = None  # A status to answer everything with.
        self.lost_replies = set()  # Calls that work once, but answer 504.
        self.refused_names = set()
        self.awake = threading.Event()
        self.awake.set()
        super().__init__()

    def handle_error(self, request, address):
        # A trainer may have stopped waiting for the answer.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def history(self, key, run=0):
        metrics = self.runs[run]["metrics"] if self.runs else []
        return [(each["step"], each["value"]) for each in metrics if each["key"] == key]

    def answer(self, request):
        address = urlsplit(request.path)
        call = address.path.removeprefix("/api/2.0/mlflow/")
        body = request.rfile.read(int(request.headers["Content-Length"] or 0))
        self.awake.wait(60)
        if self.outage:
            return self.outage, {}, b"<html>Try later</html>"
        method = getattr(self, call.replace("/", "_").replace("-", "_"))
        status, reply = method(**json.loads(body) if body else parse_qs(address.query))
        if call in self.lost_replies:
            self.lost_replies.remove(call)
            return 504, {}, b""
        return status, {}, json.dumps(reply).encode()

    def experiments_get_by_name(self, experiment_name):
        if experiment_name[0] not in self.experiments:
            return 404, {"error_code": "RESOURCE_DOES_NOT_EXIST"}
        number = self.experiments.index(experiment_name[0])
        return 200, {"experiment": {"experiment_id": str(number)}}

    def experiments_create(self, name):
        self.experiments.append(name)
        return 200, {"experiment_id": str(len(self.experiments) - 1)}

    def describe(self, number):
        run = self.runs[number]
        latest = {m["key"]: m for m in sorted(run["metrics"], key=lambda m: m["step"])}
        data = {
            field: [{"key": key, "value": value} for key, value in run[field].items()]
            for field in ("params", "tags")
        }
        data["metrics"] = list(latest.values())
        return {"info": {"run_id": str(number)}, "data": data}

    def runs_create(self, tags, **fields):
        self.runs.append(fields | {"metrics": [], "params": {}, "tags": {}})
        self.runs_log_batch(len(self.runs) - 1, tags=tags)
        return 200, {"run": self.describe(len(self.runs) - 1)}

    def runs_search(self, experiment_ids, filter, max_results):
        for number, run in enumerate(self.runs):
            is_tagged = filter == f"tags.`ftc.id` = '{run['tags']['ftc.id']}'"
            if is_tagged and run["experiment_id"] in experiment_ids:
                return 200, {"runs": [self.describe(number)]}
        return 200, {}

    def runs_update(self, run_id, **fields):
        self.runs[int(run_id)].update(fields)
        return 200, {}

    def runs_log_batch(self, run_id, metrics=(), params=(), tags=()):
        run = self.runs[int(run_id)]
        if len(metrics) > 1000 or len(params) > 100:
            return 400, {"message": "The batch is too large."}
        if any(pair["key"] in run["params"] for pair in params):
            return 400, {"message": "A parameter can't change."}
        names = {metric["key"] for metric in [*run["metrics"], *metrics]}
        if names & self.refused_names:
            return 400, {"message": "The name is invalid."}
        # The file store keeps each metric at the path that it names.
        if any(name.rpartition("/")[0] in names or "//" in name for name in names):
            return 500, {"message": "Not a directory."}
        run["metrics"] += metrics
        run["params"] |= {pair["key"]: pair["value"] for pair in params}
        run["tags"] |= {pair["key"]: pair["value"] for pair in tags}
        return 200, {}


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def parse_message(data):
    """The (number, value) of each field of a protocol buffer."""
    stream = iter(data)

    def varint(byte):
        return byte if byte < 128 else byte - 128 + (varint(next(stream)) << 7)

    for first in stream:
        number, wire = divmod(varint(first), 8)
        size = {1: 8, 5: 4}.get(wire) or varint(next(stream))
        value = bytes(next(stream) for _ in range(size)) if wire else size
        yield number, value


def read_events(out):
    """From each tag of a run's full event file to its steps and numbers or images."""
    (path,) = [each for each in out.glob("tensorboard/*.ftc") if each.stat().st_size]
    data, tags = path.read_bytes(), {}
    while data:
        end = 12 + int.from_bytes(data[:8], "little")
        assert data[8:12] == masked_crc(data[:8])
        assert data[end : end + 4] == masked_crc(data[12:end])
        event, data = dict(parse_message(data[12:end])), data[end + 4 :]
        for _, entry in parse_message(event.get(5, b"")):
            value = dict(parse_message(entry))
            if 2 in value:
                (content,) = struct.unpack("<f", value[2])
            else:
                content = dict(parse_message(value[4]))
            tags.setdefault(value[1].decode(), []).append((event[2], content))
    return tags


class Page(html.parser.HTMLParser):
    """The elements of a page, each as a dict of its attributes, `tag` and `text`."""

    def __init__(self, text):
        super().__init__()
        self.elements, self.is_inside = [], False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append(dict(attributes) | {"tag": tag, "text": ""})
        self.is_inside = True

    def handle_endtag(self, tag):
        self.is_inside = False

    def handle_data(self, data):
        if self.is_inside:
            self.elements[-1]["text"] += data

    def values(self, tag, name="text"):
        found = [each for each in self.elements if each["tag"] == tag]
        return [each[name] for each in found if name in each]


def read_report(out):
    return Page((out / "report.html").read_text(encoding="utf-8"))
