"""The reference's scores outlast a signal, and stay within the plan."""

import re
import signal
import subprocess

import pytest

from harness import write_jsonl
from harness.memory import MIB, assert_near_plan, plan, train_measured
from harness.trainer import outcome

RECIPE = """
model decoder { width = 16, layers = 1, heads = 1, tokenizer = bytes, init = random }
data preference { train = "/pairs.jsonl", max_length = 128 }
loss dpo {}
optimizer sgd {}
train { batch = 1000, micro_tokens = 256 }
"""


def write_pairs(path, count):
    answers = {"chosen": "a" * 100, "rejected": "b" * 100}
    return write_jsonl(path, [{"prompt": str(n)} | answers for n in range(count)])


def count_unscored(text):
    return int(
        re.search(r"the reference has ([\d,]+) example", text)[1].replace(",", "")
    )


def start(trainer, out, settings):
    """Gives a trainer that has begun to score, and how much it has before it."""
    command = trainer.command("--out", out, settings=settings)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    line = next(line for line in process.stderr if "the reference has" in line)
    return process, count_unscored(line)


@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.long)])
def test_a_signal_loses_no_score(compiler, tmp_path, ranks):
    trainer = compiler.compile(RECIPE, {"sharding.ranks": ranks})
    settings = {"data.train": write_pairs(tmp_path / "pairs.jsonl", 2000)}
    process, unscored = start(trainer, tmp_path / "run", settings)
    process.send_signal(signal.SIGTERM)
    assert "run again to continue" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM

    resumed = trainer.train(tmp_path / "run", settings)
    assert 0 < count_unscored(resumed.stderr) < unscored
    calm = trainer.train(tmp_path / "calm", settings, env={"FTC_CACHE_GB": "0"})
    assert outcome(resumed) == outcome(calm)


@pytest.mark.long
def test_scores_stay_within_the_plan(compiler, tmp_path, monkeypatch):
    """Those of 24 million tokens take 92 MiB."""
    recipe = tmp_path / "recipe.ftc"
    recipe.write_text(RECIPE.replace("width = 16", "width = 4"))
    rows = {"data.train": write_pairs(tmp_path / "pairs.jsonl", 120_000)}
    _, peak = train_measured(compiler.compile(recipe), tmp_path / "run", rows)
    assert_near_plan(peak, plan(recipe))
    # It too must tokenize the rows.
    monkeypatch.setenv("FTC_CACHE_GB", "0")
    simpo = compiler.compile(recipe, {"loss.kind": "simpo"})
    _, unscored = train_measured(simpo, tmp_path / "simpo", rows | {"train.steps": 3})
    print(f"without a reference {unscored / MIB:.0f} MiB")
    assert peak < unscored + 92 * MIB / 2
