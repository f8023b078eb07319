"""Tiny runs on text and on images, for the dashboards to show."""

import pytest

from harness import ROOT, write_jsonl
from harness.dashboards import MARKUP

TEXT = """
model decoder {{ width = 16, layers = 1, heads = 2, tokenizer = bytes, init = random }}
data prompt_response {{
  train = "{samples}/calendar_train.jsonl", eval = "{eval}"
  limit = 32, max_length = 160
}}
loss cross_entropy {{}}
optimizer adamw {{ lr = 1e-2, clip_norm = 1.0 }}
schedule cosine {{ warmup = 0.1 }}
train {{ steps = 12, batch = 4, micro_tokens = 256 }}
eval {{ every = 4, samples = 2, max_new_tokens = 8 }}
checkpoint {{ every = 4, keep = all }}
"""

IMAGES = f"""
def model probe(batch, classes: count = 4, channels: count = 3) {{
  use head: conv2d(classes, 1)
  return head(batch.images)
}}
model probe {{}}
data images {{
  root = "{ROOT}/recipes/samples/shapes", eval = 0.25, size = [16, 16]
  labels = {{ background = 0, disc = 1, box = 2, triangle = 3 }}
}}
loss cross_entropy {{}}
optimizer sgd {{ lr = 0.5 }}
train {{ steps = 4, batch = 4 }}
eval {{ every = 2 }}
"""


@pytest.fixture(autouse=True)
def no_mlflow_of_the_user(monkeypatch):
    for name in ("URI", "TOKEN", "USERNAME", "PASSWORD"):
        monkeypatch.delenv(f"MLFLOW_TRACKING_{name}", raising=False)
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def trainer(compiler, tmp_path_factory):
    rows = [
        {"prompt": MARKUP, "response": '=1+1, "b"\n</dd>'},
        {"prompt": "Grüße, 世界", "response": "4"},
    ]
    path = write_jsonl(tmp_path_factory.mktemp("data") / "eval.jsonl", rows)
    return compiler.compile(TEXT.format(samples=ROOT / "recipes/samples", eval=path))


@pytest.fixture(scope="session")
def image_trainer(compiler):
    return compiler.compile(IMAGES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
