"""Starting, stopping and resuming a job of several ranks."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import ROOT, write_jsonl
from harness.models import TINY_LLAMA, write_model
from harness.trainer import Run, execute, ftc, set_flags
from parity.cases import ADAMW
from parity.matching import assert_losses_match, read_history, read_weights
from parity.matching import assert_updates_match as assert_same_updates
from sharding.meshes import MPIRUN, assert_same_training, mesh


@pytest.fixture(scope="module")
def trainers(text):
    def get(ranks, zero):
        sharding = mesh(ranks, zero) if ranks > 1 else {}
        return text.compiler.compile(
            text.recipe, text.fixed | ADAMW.settings | sharding
        )

    return get


def read_model(out):
    return (out / "final" / "model.safetensors").read_bytes()


def wait_until(condition, job):
    deadline = time.monotonic() + 120
    while not condition():
        assert job.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.001)


def find_rank(out, rank):
    """The process of a rank that writes to `out`."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            variables = (process / "environ").read_bytes().split(b"\0")
        except OSError:
            continue
        if bytes(out) in words and b"OMPI_COMM_WORLD_RANK=%d" % rank in variables:
            return int(process.name)
    return None


@pytest.mark.parametrize(("ranks", "zero"), [(1, 0), (3, 1)])
def test_resumes_on_other_ranks(text, trainers, tmp_path, ranks, zero):
    whole = trainers(4, 3).train(tmp_path / "whole")
    flags = ["--resume", whole.checkpoint(4)]
    resumed = trainers(ranks, zero).train(tmp_path / "resumed", flags=flags)
    assert_losses_match(resumed.column("loss"), whole.column("loss")[4:])
    assert_same_updates(
        *(read_history(r, text.model).updates for r in (resumed, whole))
    )


def test_a_rank_that_dies_during_a_save(trainers, tmp_path):
    trainer, out, long = trainers(4, 3), tmp_path / "run", {"train.steps": 40}
    job = subprocess.Popen(
        trainer.command("--out", out, settings=long), stderr=subprocess.PIPE, text=True
    )
    wait_until((out / "checkpoints" / "step-2").exists, job)
    victim = find_rank(out, 2)
    # A stopped rank holds the save open, so the test can see that it is in one.
    while True:
        wait_until(lambda: any(out.glob("checkpoints/.ftc-partial-*")), job)
        os.kill(victim, signal.SIGSTOP)
        time.sleep(0.2)
        if any(out.glob("checkpoints/.ftc-partial-*")):
            break
        os.kill(victim, signal.SIGCONT)
    os.kill(victim, signal.SIGKILL)
    assert "a rank died" in job.communicate(timeout=20)[1]
    assert job.returncode == 1
    assert not any(find_rank(out, rank) for rank in range(4))

    resumed = trainer.train(out, long)
    assert "resuming after step" in resumed.stderr
    assert "passing over" not in resumed.stderr
    assert read_model(out) == read_model(trainer.train(tmp_path / "calm", long).out)


def list_family(process):
    """A process and all its descendants."""
    lists = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(word) for path in lists for word in path.read_text().split()]
    return [process] + [each for child in children for each in list_family(child)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_run_goes_on_exactly(trainers, tmp_path, number):
    trainer, out = trainers(3, 1), tmp_path / "run"
    settings = {"train.steps": 100, "checkpoint.every": "never", "log.every": 1}
    job = subprocess.Popen(
        trainer.command("--out", out, settings=settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    job.stdout.readline()
    if number == signal.SIGINT:
        job.send_signal(number)
    else:
        # As a scheduler sends it. One rank takes longer than mpirun would wait.
        slow = find_rank(out, 1)
        os.kill(slow, signal.SIGSTOP)
        for process in list_family(job.pid):
            os.kill(process, number)
        time.sleep(1.5)
        os.kill(slow, signal.SIGCONT)
    assert job.communicate(timeout=60)[1].count("run again to continue") == 1
    assert job.returncode == 128 + number
    assert trainer.train(out, settings).column("step") == list(range(1, 101))
    assert read_model(out) == read_model(trainer.train(tmp_path / "calm", settings).out)


def test_under_mpirun_one_rank_prints(trainers, tmp_path):
    command = trainers(3, 1).command("--out", tmp_path, settings={"log.line": "{step}"})
    result = execute(*MPIRUN, "-n", 3, *command)
    assert result.stdout.split() == ["0", "10"]
    assert result.stderr.count("3 ranks, the first on cpu") == 1
    assert "btl_tcp" not in result.stderr


@pytest.mark.parametrize(("ranks", "zero"), [(1, 0), (3, 1)])
def test_another_number_of_ranks_is_refused(trainers, tmp_path, ranks, zero):
    command = trainers(ranks, zero).command("--out", tmp_path)
    result = execute(*MPIRUN, "-n", 2, *command, status=2)
    assert "recompile it with --set sharding.ranks=2" in result.stderr


def test_bad_input_is_reported_once(trainers, tmp_path):
    run = trainers(3, 1).train(tmp_path, {"data.train": "absent.jsonl"}, status=2)
    assert re.fullmatch(r"error: .*absent\.jsonl.*\n", run.stderr)


def test_own_ranks_use_the_trainers_streams(trainers, tmp_path):
    def run(command, redirect, status):
        words = trainers(3, 1).command(*command, "--out", tmp_path)
        script = f'set -o pipefail; "$@" {redirect}'
        return execute("bash", "-c", script, "-", *words, status=status)

    run(["--set", "log.every=1"], "2>&1 | true", 0)
    assert Run(tmp_path).column("step")[-1] == 10
    assert "cannot write to standard" in run(["eval"], ">/dev/full", 1).stderr


def test_own_ranks_on_a_terminal(trainers, tmp_path):
    def run(*words):
        terminal, other_end = pty.openpty()
        command = trainers(3, 1).command(*words, "--out", tmp_path)
        options = {"stdin": other_end, "stderr": other_end, "timeout": 120}
        subprocess.run(command, env=os.environ | {"TERM": "xterm"}, **options)
        shown = os.read(terminal, 1 << 16)
        os.close(terminal)
        os.close(other_end)
        return shown

    assert b"\r[#" in run()
    assert b"give prompts as arguments" in run("generate")


def test_own_ranks_take_any_argument_and_environment(trainers, tmp_path, monkeypatch):
    monkeypatch.delenv("HOME", raising=False)
    prompts = [":", "a", "::"]
    command = trainers(3, 1).command("generate", "--json", "--out", tmp_path, *prompts)
    command += ["--max-new-tokens", "2"]
    script = 'echo unread | { "$@"; cat; }'
    result = execute("bash", "-c", script, "-", *command, env={"TMPDIR": "/dev/null"})
    *answers, rest = result.stdout.splitlines()
    assert [json.loads(line)["prompt"] for line in answers] == prompts
    assert rest == "unread"


def test_a_launcher_that_fails_is_quoted(trainers, tmp_path):
    run = trainers(3, 1).train(tmp_path, env={"OMPI_MCA_pml": "absent"}, status=1)
    assert "cannot start the ranks" in run.stderr


def test_ranks_that_disagree_are_refused(trainers, tmp_path):
    command = trainers(3, 1).command("--out", tmp_path)
    other = (":", "-n", 1, *command, "--set", "optimizer.lr=0.5")
    result = execute(*MPIRUN, "-n", 2, *command, *other, status=2)
    assert "optimizer.lr is 0.002 on rank 0, but 0.5 on rank 2" in result.stderr


def test_ranks_with_other_commands_are_refused(trainers, tmp_path):
    command = trainers(3, 1).command("--out", tmp_path)
    other = (":", "-n", 1, *command, "eval")
    result = execute(*MPIRUN, "-n", 2, *command, *other, status=2)
    assert "the command differs between rank 0 and rank 2" in result.stderr


def test_ranks_never_mix_checkpoints(trainers, tmp_path):
    """Each folder stands for a machine's own disk."""
    for seed in (1, 2):
        trainers(1, 0).train(tmp_path / f"disk-{seed}" / "run", {"train.seed": seed})
    checkpoint = "/proc/self/cwd/run/checkpoints/step-10"
    command = trainers(3, 1).command("eval", "--resume", checkpoint)
    first = ("-n", 2, "--wdir", tmp_path / "disk-1", *command)
    for disk, problem in [("disk-2", "sees another"), (".", "cannot read")]:
        other = ("-n", 1, "--wdir", tmp_path / disk, *command)
        result = execute(*MPIRUN, *first, ":", *other, status=2)
        assert re.search(f"rank 2 {problem} .*step-10/model", result.stderr)


def test_the_sites_transports_stand(trainers, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi" / "mca-params.conf").write_text("btl = self,sites_own\n")
    # Open MPI 5's launcher reads that file for its ranks, so this does without.
    env = {f"OMPI_COMM_WORLD_{name}": "3" for name in ("SIZE", "LOCAL_SIZE")}
    env |= os.environ | {"HOME": str(tmp_path)}
    command = trainers(3, 1).command("--out", tmp_path / "run")
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    # No such transport exists, so only a rank that dropped it would start.
    assert "MPI_Init" in result.stderr


def test_a_trainer_keeps_to_its_deepspeed_file(text, tmp_path):
    config = tmp_path / "deepspeed.json"
    config.write_text('{"gradient_clipping": 1, "train_batch_size": "auto"}')
    settings = text.fixed | ADAMW.settings | {"sharding.deepspeed": config}
    trainer = text.compiler.compile(text.recipe, settings)
    run = trainer.train(tmp_path / "run", {"optimizer.clip_norm": 2}, status=2)
    assert f"gradient_clipping of {config} makes it 1" in run.stderr
    trainer.train(tmp_path / "run", {"optimizer.clip_norm": 1.0, "train.batch": 2})


def test_one_rank_needs_no_mpi(trainers, tmp_path):
    run = trainers(1, 0).train(tmp_path, env={"LD_DEBUG": "files"})
    assert "libdnnl" in run.stderr
    assert "libmpi" not in run.stderr


def test_separate_networks_over_tcp(text, trainers, tmp_path):
    script = Path(__file__).parent / "Inputs" / "cluster.sh"
    private = ("unshare", "--map-root-user", "--net", "--mount")
    if not shutil.which("ip") or subprocess.run([*private, script, "0"]).returncode:
        pytest.skip("this machine makes no network namespaces")
    command = trainers(3, 1).command("--out", tmp_path / "run")
    result = execute(*private, script, 3, *MPIRUN, "--", *command)
    sent = [int(n) for n in re.findall(r"node\d sent (\d+) bytes", result.stdout)]
    weights = sum(tensor.nbytes for tensor in read_weights(text.model).values())
    assert len(sent) == 3
    assert min(sent) > 10 * weights
    expected = trainers(1, 0).train(tmp_path / "alone")
    assert_same_training(Run(tmp_path / "run"), expected, text.model)


def test_the_7b_recipe_runs_with_a_tiny_model(tmp_path):
    model = write_model(tmp_path / "model", TINY_LLAMA | {"model_type": "qwen2"})
    template = "{% for m in messages %}{{ m.role }}:{{ m.content }}<|end|>{% endfor %}"
    template += "{% if add_generation_prompt %}assistant:{% endif %}"
    (model / "chat_template.jinja").write_text(template)
    rows = [
        {
            "messages": [
                {"role": "user", "content": f"{i}+1"},
                {"role": "assistant", "content": str(i + 1)},
            ]
        }
        for i in range(24 * 32)
    ]
    env = {
        "MODEL": str(model),
        "TRAIN_DATA": str(write_jsonl(tmp_path / "t.jsonl", rows)),
    }
    recipe, out = ROOT / "recipes" / "sft_chat_7b.ftc", tmp_path / "run"
    flags = set_flags({"train.loss_scale_initial": 1024})
    result = ftc("run", recipe, "--target", "cpu", "--out", out, *flags, env=env)
    lines = result.stdout.splitlines()
    assert len(lines) == 1 + 120 // 5
    mean = sum(Run(out).column("loss")[:5]) / 5
    start = f"ZY_PROGRESS step=5 total=120 loss={mean:.4f} lr=1.00e-05 epoch=0.21"
    assert re.fullmatch(re.escape(start) + r" total_epochs=5 thr=\d+\.\d\d", lines[1])
    assert {p.name for p in (out / "checkpoints").iterdir()} == {"step-100", "step-120"}
    assert read_weights(out / "final").keys() == read_weights(model).keys()
