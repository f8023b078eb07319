"""What report.html shows, read as a browser's parser would."""

import base64
import io
import json
import re
import signal

import numpy as np
from PIL import Image

from harness.dashboards import MARKUP, read_report, wait_until
from harness.images import Probe, noise, stripes
from harness.trainer import running


def embedded_picture(page):
    (source,) = page.values("img", "src")
    return base64.b64decode(source.removeprefix("data:image/png;base64,"))


def test_a_run_on_text(trainer, tmp_path):
    run = trainer.train(tmp_path / "<u>out", {"log.line": "<u>{step}"})
    page = read_report(run.out)
    assert page.values("i") == ["complete"]
    titles = {"Loss", "Learning rate", "Gradient norm", "Throughput, tokens/s"}
    assert titles <= set(page.values("b"))
    assert f"{run.column('loss')[-1]:.4g}" in page.values("b")

    # The picture's y grows downwards.
    points = page.values("polyline", "points")[0].split()
    heights = [-float(point.split(",")[1]) for point in points]
    assert np.corrcoef(heights, run.column("loss"))[0, 1] > 0.9999
    assert {
        f"step {event['step']}: {event['loss']:.4g}" for event in run.events("eval")
    } <= set(page.values("title"))

    parts = [int(title.split()[0]) for title in page.values("td", "title")]
    parameters = int(re.search(r"([\d,]+) parameters", run.stderr)[1].replace(",", ""))
    assert parts[:3] == [4 * parameters, 4 * parameters, 8 * parameters]
    assert f"{sum(parts) / 2**20:.1f} MiB planned" in run.stderr

    cells = page.values("dd")
    assert {MARKUP + "\n", '=1+1, "b"\n</dd>', "Grüße, 世界\n"} <= set(cells)
    assert "<u>{step}" in page.values("td")
    for element in page.elements:
        assert element["tag"] not in ("script", "img", "link", "u")
        assert not {"src", "href"} & element.keys()


def test_a_run_on_images(image_trainer, out):
    run = image_trainer.train(out)
    page = read_report(out)
    assert embedded_picture(page) == (out / "eval" / "step-4.png").read_bytes()
    assert {"dice", "iou", "Throughput, images/s"} <= set(page.values("b"))
    cells = page.values("td")
    dice = cells[cells.index("background") + 2]
    assert dice == f"{run.column('dice/background', 'eval')[-1]:.4f}"


def test_a_large_picture_is_made_small(compiler, tmp_path):
    probe = Probe(compiler, tmp_path, 2, {"data.size": [700, 700]})
    for seed in range(2):
        probe.add(f"{seed}", stripes([0, 1], (700, 700)), noise((700, 700, 3), seed))
    probe.train(eval=0.5)
    assert (probe.out / "eval" / "step-1.png").stat().st_size > 2**20
    picture = embedded_picture(read_report(probe.out))
    assert len(picture) < 2**20
    assert Image.open(io.BytesIO(picture)).convert("RGB").size == (703, 234)


def test_it_follows_a_run_through_a_signal(trainer, out):
    with running(trainer, out, 5) as process:
        wait_until(lambda: (out / "report.html").exists())
        wait_until(lambda: "Learning rate" in read_report(out).values("b"))
        assert read_report(out).values("i") == ["running"]
        assert "refresh" in read_report(out).values("meta", "http-equiv")
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert read_report(out).values("i") == ["interrupted"]

    trainer.train(out)
    page = read_report(out)
    assert len(page.values("polyline", "points")[0].split()) == 12
    assert "refresh" not in page.values("meta", "http-equiv")


def test_a_failed_run(trainer, out):
    trainer.train(out, {"optimizer.lr": 1e30}, status=1)
    assert read_report(out).values("i") == ["failed"]


def test_its_size_is_bounded_and_a_spike_still_shows(trainer, out):
    step = trainer.train(out).events("step")[0]
    with (out / "metrics.jsonl").open("w") as metrics:
        for number in range(1, 30_001):
            loss = 20.0 if number == 12_345 else 1.0
            print(json.dumps(step | {"step": number, "loss": loss}), file=metrics)
    (out / "report.html").unlink()
    trainer.train(out)
    assert (out / "report.html").stat().st_size < 100_000
    page = read_report(out)
    assert "30,000" in page.values("b")
    assert "20" in page.values("text")


def test_it_never_stops_training(trainer, out):
    with running(trainer, out, 5):
        pass
    (out / "report.html").unlink(missing_ok=True)
    (out / "report.html").mkdir()
    run = trainer.train(out)
    assert re.search("warning: .*report.html: can't be written", run.stderr)
    assert run.column("step")[-1] == 12


def test_a_page_of_the_user_is_kept(trainer, out):
    out.mkdir()
    (out / "report.html").write_text("mine")
    assert "not part of a run" in trainer.train(out, status=2).stderr
    assert (out / "report.html").read_text() == "mine"
