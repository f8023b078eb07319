"""What the pytest files share."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FTC_BUILD", ROOT / "build")).resolve()


def long(*values):
    """Parameters that a test takes only under --long."""
    return pytest.param(*values, marks=pytest.mark.long)


def read_jsonl(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
