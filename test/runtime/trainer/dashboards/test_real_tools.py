"""The dashboards' own programs read what a trainer writes and sends."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness import ROOT
from harness.dashboards import MARKUP, Page, curve, wait_until
from harness.manual import DOCS, read_blocks
from harness.trainer import Run, execute, running

pytestmark = pytest.mark.long

TOOLS = Path(os.environ.get("FTC_DASHBOARDS") or ROOT / ".deps" / "dashboards") / "bin"
TENSORBOARD = {"log.tensorboard": True}

READ_MLFLOW = """
import json, sys, mlflow
client = mlflow.MlflowClient(sys.argv[1])
(run,) = client.search_runs([client.get_experiment_by_name("maths").experiment_id])
history = {}
for key in run.data.metrics:
    points = client.get_metric_history(run.info.run_id, key)
    history[key] = sorted((point.step, point.value) for point in points)
print(json.dumps([run.info.run_name, run.info.status, run.data.params, history]))
"""

READ_EVENTS = """
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1]).Reload()
tags = {}
for tag in events.Tags()["scalars"]:
    tags[tag] = [(each.step, each.value) for each in events.Scalars(tag)]
for tag in events.Tags()["images"]:
    tags[tag] = [(each.step, each.width, each.height) for each in events.Images(tag)]
print(json.dumps(tags))
"""


@pytest.fixture(autouse=True)
def nothing_leaves_the_machine(monkeypatch, tmp_path):
    """No telemetry, no checks for updates, and none of the user's logins."""
    for name, value in {
        "HOME": str(tmp_path),
        "DO_NOT_TRACK": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "SWANLAB_MODE": "offline",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def offline():
    """Goes before a command, to give it no network at all."""
    prefix = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this system has no network namespaces for a user")
    return prefix


def ask(script, argument):
    output = execute(TOOLS / "python", "-c", script, argument).stdout
    return json.loads(output.splitlines()[-1])


def as_pairs(points):
    return [tuple(point) for point in points]


@contextlib.contextmanager
def mlflow_server(port, log):
    command = [TOOLS / "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db"]
    with (
        log.open("w") as file,
        subprocess.Popen(
            command, stdout=file, stderr=file, start_new_session=True
        ) as server,
    ):
        try:
            wait_until(
                lambda: "Uvicorn running" in log.read_text() or server.poll(), 300
            )
            assert server.poll() is None, log.read_text()
            yield
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_mlflow_through_an_outage_and_a_resume(trainer, out, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    uri, log = f"http://127.0.0.1:{port}", tmp_path / "server.log"
    settings = {"log.mlflow": f'{{ uri = "{uri}", experiment = maths, run = first }}'}

    def wait_for_metrics():
        # The state follows the first metrics of each connection.
        wait_until(lambda: 'runs/update HTTP/1.1" 200' in log.read_text(), 120)

    with contextlib.ExitStack() as training:
        with mlflow_server(port, log):
            process = training.enter_context(running(trainer, out, 2, settings))
            wait_for_metrics()
        while int(process.stdout.readline()) < 10:
            pass
        with mlflow_server(port, log):
            wait_for_metrics()
            _, status, _, history = ask(READ_MLFLOW, uri)
            assert status == "RUNNING"
            assert as_pairs(history["train/loss"])[:10] == curve(Run(out))[:10]

            training.close()
            run = trainer.train(out, settings)
            assert "resuming after step 8" in run.stderr
            name, status, parameters, history = ask(READ_MLFLOW, uri)
    assert (name, status, parameters["optimizer.lr"]) == ("first", "FINISHED", "0.01")
    assert as_pairs(history["train/loss"]) == curve(run)
    assert as_pairs(history["eval/loss"]) == curve(run, event="eval")


def test_tensorboard_after_a_resume(image_trainer, out):
    settings = TENSORBOARD | {"checkpoint.every": 2}
    image_trainer.train(out, settings)
    run = image_trainer.train(out, settings, ["--resume", Run(out).checkpoint(2)])
    tags = ask(READ_EVENTS, out / "tensorboard")
    for tag, points in {
        "train/loss": curve(run),
        "eval/dice": curve(run, "dice", "eval"),
    }.items():
        assert tags[tag] == [[step, np.float32(value)] for step, value in points]
    size = Image.open(out / "eval" / "step-0.png").size
    assert tags["eval/masks"] == [[step, *size] for step in (0, 2, 4)]


def assert_took_the_run(board, folder):
    """Each tool keeps an offline run as a journal, with the pictures beside it."""
    (journal,) = folder.glob(f"*/*run-*/*.{board}")
    for name in (b"train/loss", b"eval/dice/disc", b"eval/masks"):
        assert name in journal.read_bytes()
    assert len(list(journal.parent.rglob("*.png"))) == 3


def test_swanlab_converter(image_trainer, out, offline, tmp_path):
    image_trainer.train(out, TENSORBOARD)
    flags = [
        "-t",
        "tensorboard",
        "--mode",
        "offline",
        "--tb_logdir",
        out / "tensorboard",
    ]
    execute(*offline, TOOLS / "swanlab", "convert", *flags)
    assert_took_the_run("swanlab", tmp_path)


@pytest.mark.parametrize("board", ["swanlab", "wandb"])
def test_the_manuals_script_follows_a_run(image_trainer, out, offline, tmp_path, board):
    script = dict(read_blocks(DOCS / "dashboards.md"))["python"]
    command = [*offline, TOOLS / "python", "-c", script, board, out]
    with running(image_trainer, out, 2, TENSORBOARD) as process:
        wait_until(lambda: any(out.glob("tensorboard/*")))
        with subprocess.Popen(command) as follower:
            try:
                wait_until(lambda: any(tmp_path.glob("*/*run-*/**/*.png")), 300)
                process.communicate()
                assert follower.wait(300) == 0
            finally:
                follower.kill()
    assert_took_the_run(board, tmp_path)


def test_the_report_in_chromium(trainer, out, offline, tmp_path):
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    browser = next(filter(shutil.which, names), None)
    if not browser:
        pytest.skip("Chromium is not installed")
    trainer.train(out)
    alone = shutil.copy(out / "report.html", tmp_path / "alone.html")
    command = [*offline, browser, "--headless", "--no-sandbox", "--disable-gpu"]
    command += ["--disable-background-networking", "--window-size=1200,1800"]

    # Had the prompt's script run, there would be no body.
    page = Page(execute(*command, "--dump-dom", alone.as_uri()).stdout)
    assert MARKUP + "\n" in page.values("dd")
    assert not page.values("script")
    assert not page.values("img")

    execute(*command, f"--screenshot={tmp_path}/report.png", alone.as_uri())
    pixels = np.asarray(Image.open(tmp_path / "report.png").convert("RGB"))
    loss_chart = pixels[320:560]
    for color in (0x2F, 0x6F, 0xDF), (0xE0, 0x70, 0x1A):
        assert (loss_chart == color).all(axis=-1).sum() > 200
