"""What a trainer sends to a stand-in for MLflow's server, and when."""

import base64
import signal
import socket
import time

import pytest

from harness.dashboards import MlflowMock, curve, read_events, read_report, wait_until
from harness.trainer import Run, running


@pytest.fixture
def server():
    with MlflowMock() as mock:
        yield mock
        mock.awake.set()
        mock.shutdown()


@pytest.fixture
def on(server):
    return {"log.mlflow.uri": server.url}


def assert_has_all_of(server, run):
    assert [each["status"] for each in server.runs] == ["FINISHED"]
    assert server.history("train/loss") == curve(run)
    assert server.history("eval/loss") == curve(run, event="eval")


def test_names_parameters_and_metrics(trainer, server, on, out):
    names = {"log.mlflow.experiment": "a & b/ü", "log.mlflow.run": "2025-1-31"}
    sizes = {"train.steps": 150, "data.limit": 1, "eval.every": 100}
    settings = on | names | sizes | {"checkpoint.every": 100}
    run = trainer.train(out, settings)
    assert_has_all_of(server, run)
    assert f"{server.url}/#/experiments/0/runs/0" in run.stderr
    assert server.experiments == ["a & b/ü"]
    (sent,) = server.runs
    assert len(sent["metrics"]) > 1000
    assert sent["run_name"] == "2025-1-31"
    assert sent["params"]["optimizer.lr"] == "0.01"
    assert 0 < sent["end_time"] - sent["start_time"] < 600_000
    assert abs(sent["end_time"] / 1000 - time.time()) < 600


@pytest.mark.parametrize("way", ["token", "password", "address"])
def test_credentials_go_to_the_server_alone(trainer, server, out, way):
    login = "Basic " + base64.b64encode(b"me:hunter22").decode()
    variables, header = {
        "token": ({"TOKEN": "hunter22"}, "Bearer hunter22"),
        "password": ({"USERNAME": "me", "PASSWORD": "hunter22"}, login),
        "address": ({"URI": server.url.replace("//", "//me:hunter22@")}, login),
    }[way]
    variables = {"URI": server.url + "/"} | variables
    env = {f"MLFLOW_TRACKING_{name}": value for name, value in variables.items()}
    server.outage = 401
    refused = trainer.train(out, {"log.mlflow": True}, env=env)
    assert "answered 401; check MLFLOW_TRACKING_TOKEN" in refused.stderr

    server.outage = None
    run = trainer.train(out, {"log.mlflow": True}, env=env)
    assert_has_all_of(server, run)
    assert (server.experiments, server.runs[0]["run_name"]) == (
        [trainer.path.name],
        "out",
    )
    assert {headers["Authorization"] for *_, headers in server.requests} == {header}
    assert "hunter22" not in refused.stderr + run.stderr + str(server.runs)
    files = [path for path in out.rglob("*") if path.is_file()]
    assert not any(b"hunter22" in path.read_bytes() for path in files)


def test_classes_get_names_that_a_file_store_takes(image_trainer, server, on, out):
    text = (image_trainer.train(out).out / "metrics.jsonl").read_text()
    for old, new in {"disc": "猫", "box": "狗", "triangle": "a//b"}.items():
        text = text.replace(old, new)
    (out / "metrics.jsonl").write_text(text)
    run = image_trainer.train(out, on)
    assert server.history("eval/dice") == curve(run, "dice", "eval")
    assert server.history("eval/dice._E7_8C_AB") == curve(run, "dice/猫", "eval")
    assert server.history("eval/dice._E7_8B_97") == curve(run, "dice/狗", "eval")


def test_a_refused_name_blocks_no_other(trainer, server, on, out):
    server.refused_names = {"train/lr"}
    run = trainer.train(out, on)
    assert run.stderr.count("MLflow gets no 'train/lr'") == 1
    assert_has_all_of(server, run)


def test_the_servers_own_words_are_shown(trainer, server, on, out):
    server.answer = lambda request: (403, {}, b"Invalid Host header")
    said = trainer.train(out, on).stderr
    assert "it answered 403: Invalid Host header" in said
    assert "TOKEN" not in said


def test_the_clients_other_settings(trainer, server, on, out, tmp_path):
    (tmp_path / ".mlflow").mkdir()
    (tmp_path / ".mlflow" / "credentials").write_text(
        "[mlflow]\nmlflow_tracking_username = me\nmlflow_tracking_password = a=b\n"
    )
    env = {"MLFLOW_EXPERIMENT_ID": "7", "MLFLOW_WORKSPACE": "team"}
    trainer.train(out, on, env=env | {"HOME": str(tmp_path)})
    assert server.runs[0]["experiment_id"] == "7"
    for *_, headers in server.requests:
        assert headers["Authorization"] == "Basic bWU6YT1i"
        assert headers["X-MLFLOW-WORKSPACE"] == "team"


def test_the_variable_alone_sends_nothing(trainer, server, out):
    run = trainer.train(out, env={"MLFLOW_TRACKING_URI": server.url})
    assert "set log.mlflow = true" in run.stderr
    assert not server.requests


def test_bad_settings(trainer, server, out):
    for key, value, message in [
        ("", True, "names no server"),
        (".uri", "sqlite:///runs.db", "start `mlflow server`"),
        (".uri", server.url.replace("//", "//me:hunter22@"), "holds a login"),
        (".name", "a", "has no entry 'name'"),
    ]:
        run = trainer.train(out, {f"log.mlflow{key}": value}, status=2)
        assert message in run.stderr
        assert "hunter22" not in run.stderr
    assert not (out / "run.json").exists()
    assert not server.requests


def test_a_resume_continues_the_run(trainer, server, on, out):
    with running(trainer, out, 6, on):
        wait_until(lambda: len(server.history("train/loss")) >= 6)
    with running(trainer, out, 9, on) as process:
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert server.runs[0]["status"] == "KILLED"
    assert_has_all_of(server, trainer.train(out, on))


def test_a_changed_key_sends_the_steps_that_it_changes(trainer, server, on, out):
    first = curve(trainer.train(out, on))
    flags = ["--resume", Run(out).checkpoint(8), "--allow-change", "optimizer.lr"]
    second = curve(trainer.train(out, on | {"optimizer.lr": 0.1}, flags))
    assert server.history("train/loss") == first + second[8:]
    assert server.runs[0]["tags"]["ftc.changed.optimizer.lr"] == "0.1"


def test_a_fresh_start_is_a_new_run(trainer, server, on, out):
    trainer.train(out, on, ["--smoke"])
    trainer.train(out, on | {"optimizer.lr": 1e30}, status=1)
    assert [(each["run_name"], each["status"]) for each in server.runs] == [
        ("out (smoke test)", "FINISHED"),
        ("out", "FAILED"),
    ]


def test_lost_replies_repeat_nothing(trainer, server, on, out):
    server.lost_replies = {"experiments/create", "runs/create", "runs/log-batch"}
    for _ in range(4):
        run = trainer.train(out, on)
    assert not server.lost_replies
    assert_has_all_of(server, run)


def test_metrics_wait_out_an_outage(trainer, server, on, out):
    with running(trainer, out, 2, on) as process:
        wait_until(lambda: server.history("train/loss"))
        server.outage, asked = 503, len(server.requests)
        while int(process.stdout.readline()) < 8:
            pass
        wait_until(lambda: len(server.requests) > asked + 1)
        server.outage = None
        wait_until(lambda: len(server.history("train/loss")) >= 8)
        process.communicate()
    assert_has_all_of(server, Run(out))


def test_one_rank_speaks_for_all(compiler, trainer, server, on, out):
    sharding = {"sharding.ranks": 2, "sharding.zero": 3}
    sharded = compiler.compile(trainer.path.with_suffix(".ftc"), sharding)
    run = sharded.train(out, on | {"log.tensorboard": True})
    assert_has_all_of(server, run)
    assert len(read_events(out)["train/loss"]) == 12
    assert read_report(out).values("i") == ["complete"]


def test_a_dead_server(trainer, out):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run = trainer.train(out, {"log.mlflow.uri": uri})
    assert "Running the same command again sends the rest" in run.stderr
    assert (out / "final").is_dir()


def test_a_silent_server_holds_up_no_step(trainer, server, on, out):
    server.awake.clear()
    with running(trainer, out, 9, on) as process:
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=20)
    assert process.returncode == 128 + signal.SIGTERM
    assert len(server.requests) == 1


@pytest.mark.long
def test_the_end_waits_only_so_long(trainer, server, on, out):
    server.awake.clear()
    start = time.monotonic()
    assert "it is too slow" in trainer.train(out, on).stderr
    assert 10 < time.monotonic() - start < 25
