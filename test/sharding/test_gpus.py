"""On simulated GPUs, every stage trains as one CPU does, offloaded or not."""

import pytest

from harness.gpu import Gpu, compile_for_cuda, needs_nccl
from parity import images
from parity.cases import ADAMW, SGD
from parity.matching import assert_gradients_match, read_gradients
from sharding.meshes import GROUP_NORM, assert_same_training, list_meshes, mesh

pytestmark = needs_nccl

# The simulation is slow. These take two rounds of passes, and then one.
SHORT = {"train.batch": 5, "train.accumulate": 2, "train.steps": 3, "eval.limit": 2}


def compile_case(case, compiled):
    settings = case.fixed | {"train.precision": "f32"} | compiled
    return compile_for_cuda(case.compiler, case.recipe, settings)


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
def test_self_test(text, tmp_path):
    trainer = compile_case(text, ADAMW.settings | mesh(3, 3, True))
    gpu = Gpu(devices=3, variables={"FTC_SIM_NETWORK": str(tmp_path)})
    assert not [row for row in trainer.self_test(gpu=gpu) if "FAIL" in row]


def test_too_few_gpus(text, tmp_path):
    trainer = compile_case(text, ADAMW.settings | mesh(3, 3, True))
    run = trainer.train(tmp_path / "run", gpu=Gpu(devices=2), status=2)
    assert run.stderr.count("there is no cuda:2") == 1
