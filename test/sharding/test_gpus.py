"""On simulated GPUs, every stage trains as one CPU does, offloaded or not."""

import re

import pytest

from harness.faults import Fault
from harness.gpu import Gpu, compile_for_cuda, needs_nccl
from harness.trainer import execute
from parity import images
from parity.cases import ADAMW, SGD
from parity.matching import assert_gradients_match, read_gradients
from sharding.meshes import GROUP_NORM, MPIRUN, assert_same_training, list_meshes, mesh

pytestmark = needs_nccl

# The simulation is slow. These take two rounds of passes, and then one.
SHORT = {"train.batch": 5, "train.accumulate": 2, "train.steps": 3, "eval.limit": 2}


def compile_case(case, compiled):
    settings = case.fixed | {"train.precision": "f32"} | compiled
    return compile_for_cuda(case.compiler, case.recipe, settings)


@pytest.fixture
def trainer(text):
    return compile_case(text, ADAMW.settings | mesh(3, 3, True))


def train(case, compiled, settings):
    gpu = Gpu(devices=compiled["sharding.ranks"])
    return compile_case(case, compiled).train(next(case.outs), settings, gpu=gpu)


@pytest.mark.parametrize(
    "sharding",
    [
        *list_meshes([(3, 3, True)], (False, True)),
        pytest.param(mesh(1, 0, True), id="1-offload", marks=pytest.mark.long),
    ],
)
def test_text(text, sharding):
    run = train(text, ADAMW.settings | sharding, SHORT)
    assert_same_training(run, text.run(ADAMW.settings, SHORT), text.model)
    ranks = sharding["sharding.ranks"]
    assert {f"context {gpu}" for gpu in range(ranks)} <= set(run.log)
    assert (run.count("collective") > 0) == (ranks > 1)
    assert run.count("disband") == (ranks if ranks > 1 else 0)
    assert ("update: on the host" in run.stderr) == sharding["sharding.offload"]


@pytest.mark.long
@pytest.mark.parametrize("sharding", [mesh(2, 1, True), mesh(3, 3, True)], ids=str)
def test_f16(text, sharding):
    """One GPU rounds the same values, as each pass has one example."""
    compiled = SGD.settings | {"train.precision": "f16", "checkpoint.dtype": "f32"}
    settings = SHORT | {"train.accumulate": 5, "train.loss_scale_initial": 1024}
    run, expected = (
        train(text, compiled | s, settings) for s in (sharding, mesh(1, 0))
    )
    assert_gradients_match(read_gradients(run), read_gradients(expected))
    assert run.column("loss") == pytest.approx(expected.column("loss"), rel=2**-11)


@pytest.mark.long
@pytest.mark.parametrize("sharding", [mesh(2, 0), mesh(4, 3, True)], ids=str)
def test_images(tmp_path, compiler, sharding):
    case = images.make_unet(tmp_path, compiler, classes=3, norm=GROUP_NORM)
    case.fixed |= {"model.norm": "group", "loss.kind": "cross_entropy"}
    settings = {"train.steps": 3}
    run = train(case, SGD.settings | sharding, settings)
    assert_same_training(run, case.run(SGD.settings, settings), case.model)


@pytest.mark.long
def test_self_test(trainer, tmp_path):
    gpu = Gpu(devices=3, variables={"FTC_SIM_NETWORK": str(tmp_path)})
    assert not [row for row in trainer.self_test(gpu=gpu) if "FAIL" in row]


def test_too_few_gpus(trainer, tmp_path):
    run = trainer.train(tmp_path / "run", gpu=Gpu(devices=2), status=2)
    assert run.stderr.count("there is no cuda:2") == 1


def launch(trainer, tmp_path, words, variables, gpu, **options):
    """Starts a rank with each of `variables`, which are NAME=VALUE."""
    ranks = [(":", "-n", 1, "env", each, *words) for each in variables]
    env = trainer.environment(gpu) | {"FTC_SIM_NETWORK": str(tmp_path)}
    flat = [word for rank in ranks for word in rank]
    return execute(*MPIRUN, *flat[1:], env=env, **options)


def test_gpus_that_a_scheduler_deals_out(trainer, tmp_path):
    """Two ranks see the same two GPUs, and the third two others."""
    words = trainer.command("eval", "--out", tmp_path, settings={"eval.limit": 1})
    gpu = Gpu(devices=2, variables={"FTC_SIM_LOG": str(tmp_path / "log")})
    firsts = [f"FTC_SIM_FIRST_DEVICE={first}" for first in (0, 2, 0)]
    launch(trainer, tmp_path, words, firsts, gpu)
    log = (tmp_path / "log").read_text().splitlines()
    assert [log.count(f"context {number}") for number in (0, 1)] == [2, 1]


def test_a_lost_network_ends_the_job(trainer, tmp_path):
    gpu = Gpu(devices=3, plant="lost-network")
    run = trainer.train(tmp_path / "run", gpu=gpu, status=1)
    assert "NCCL failed in a collective" in run.stderr


def beside_nccl(memory_mib, nccl_mib, **variables):
    variables["FTC_SIM_NCCL_MIB"] = str(nccl_mib)
    return Gpu(devices=3, memory_mib=memory_mib, variables=variables)


def test_free_memory_is_measured_once_nccl_has_its_own(trainer, tmp_path):
    run = trainer.train(tmp_path / "run", gpu=beside_nccl(700, 600), status=2)
    assert re.search(r"of GPU memory.* has (99|100)\S* MiB free of 700", run.stderr)
    trainer.train(tmp_path / "run", SHORT | {"train.steps": 1}, gpu=beside_nccl(200, 8))


def test_a_failure_of_nccl_under_slurm_names_the_cure(trainer, tmp_path):
    gpu = beside_nccl(200, 300, SLURM_GPUS_PER_TASK="1")
    run = trainer.train(tmp_path / "run", gpu=gpu, status=1)
    assert "give Slurm --gpus-per-node instead" in run.stderr


@pytest.mark.long
def test_an_error_of_all_ranks_waits_for_the_checkpoint(trainer, tmp_path):
    """The disk is slower than the other ranks' patience."""
    out = tmp_path / "run"
    slow = Fault(out / "checkpoints", "stall", 1).environment()
    settings = SHORT | {"optimizer.lr": 1e30, "checkpoint.every": 1}
    run = trainer.train(out, settings, gpu=Gpu(devices=3, variables=slow), status=1)
    assert "step 2 is not finite" in run.stderr
    assert run.checkpoint(1).is_dir()


@pytest.mark.long
def test_self_test_shows_the_failures_of_every_rank(trainer, tmp_path):
    plants = ["FTC_SIM_PLANT=", "FTC_SIM_PLANT=", "FTC_SIM_PLANT=early-read"]
    words = trainer.command("self-test")
    result = launch(trainer, tmp_path, words, plants, Gpu(devices=3), status=1)
    assert re.search(r"^FAILED .* on rank 2: ", result.stdout, re.MULTILINE)
