"""Trainers on images match PyTorch on the simulated GPU, and cuDNN plans them."""

import json
import re

import pytest

from cuda.workloads import ROUNDING, read_outcome
from harness import ROOT, long
from harness.gpu import DOUBLES, WITH_CUDNN, Gpu, compile_for_cuda, needs_cudnn
from harness.simt import needs_toolkit
from harness.trainer import execute
from parity.cases import SGD
from parity.images import (
    assert_training_matches,
    cross_entropy,
    dice_bce,
    make_unet,
    make_zoo,
    on_parameters,
)
from parity.matching import global_norm, read_history

pytestmark = needs_toolkit

# The last of these has a batch of one.
STEPS = 3


@pytest.fixture(scope="module")
def cases(tmp_path_factory, compiler):
    return {
        "unet": (make_unet(tmp_path_factory.mktemp("unet"), compiler), dice_bce),
        "zoo": (make_zoo(tmp_path_factory.mktemp("zoo"), compiler), cross_entropy),
    }


def compile_case(case, precision, settings=None, flags=()):
    compiled = case.fixed | SGD.settings | (settings or {})
    compiled |= {"train.precision": precision, "train.steps": STEPS}
    if precision == "f16":
        compiled["train.loss_scale"] = 256
    return compile_for_cuda(case.compiler, case.recipe, compiled, flags)


@needs_cudnn
@pytest.mark.parametrize(
    ("name", "settings", "steps"),
    [
        ("zoo", {}, STEPS),
        long("unet", {"train.recompute": "none"}, 10),
        long("unet", {"train.recompute": "all"}, 10),
    ],
)
@pytest.mark.parametrize(
    "libraries", [WITH_CUDNN, (DOUBLES,)], ids=["cudnn", "fallbacks"]
)
def test_matches_pytorch(cases, name, settings, steps, libraries):
    case, loss = cases[name]
    run = compile_case(case, "f32", settings).train(
        next(case.outs), {"train.steps": steps}, gpu=Gpu(libraries=libraries)
    )
    uses_cudnn = libraries == WITH_CUDNN
    assert ("convolutions: cuDNN" in run.stderr) == uses_cudnn
    assert (run.count("captured cudnn-convolution") > 0) == uses_cudnn
    assert run.count("replay") > 0
    expected = case.train_oracle(on_parameters(SGD), loss, steps)
    assert_training_matches(read_history(run, case.model), expected)


@pytest.mark.long
def test_unoptimized_matches_pytorch(cases):
    case, loss = cases["zoo"]
    run = compile_case(case, "f32", flags=("-O0",)).train(next(case.outs))
    expected = case.train_oracle(on_parameters(SGD), loss, STEPS)
    assert_training_matches(read_history(run, case.model), expected)


@pytest.mark.long
@needs_cudnn
@pytest.mark.parametrize("precision", ["bf16", "f16"])
def test_16_bits_round_as_the_cpu_does(cases, precision):
    case, loss = cases["unet"]
    run = compile_case(case, precision).train(
        next(case.outs), gpu=Gpu(libraries=WITH_CUDNN)
    )
    compiled = SGD.settings | {"train.precision": precision, "train.steps": STEPS}
    cpu = case.train(
        compiled | ({"train.loss_scale": 256} if precision == "f16" else {})
    )
    gpu = read_history(run, case.model)
    exact = case.train_oracle(on_parameters(SGD), loss, STEPS)
    for history in (cpu, gpu):
        assert history.losses == pytest.approx(exact.losses, rel=ROUNDING[precision])
    ours, theirs = (
        global_norm(h.gradients[n] - g for n, g in exact.gradients.items())
        for h in (gpu, cpu)
    )
    assert ours < 2 * theirs


@pytest.mark.long
@pytest.mark.parametrize(("name", "precision"), [("zoo", "f32"), ("unet", "bf16")])
def test_sanitized_in_both_orders(cases, name, precision):
    case, _ = cases[name]
    trainer = compile_case(case, precision)
    first, second = (
        read_outcome(
            trainer.train(next(case.outs), gpu=Gpu(order=order, sanitize=True))
        )
        for order in ("forward", "reverse")
    )
    assert first == second


@needs_cudnn
@pytest.mark.parametrize(("name", "precision"), [("zoo", "f32"), long("unet", "bf16")])
def test_self_test(cases, name, precision):
    trainer = compile_case(cases[name][0], precision)
    environment = trainer.environment(Gpu(libraries=WITH_CUDNN))
    report = execute(*trainer.command("self-test"), env=environment).stdout
    for part in ("input", "filter", "output"):
        assert re.search(rf"convolution .*, {part}.*cuDNN against fallback", report)
    assert "cuDNN is not used" not in report


@pytest.mark.long
@needs_cudnn
@pytest.mark.parametrize("precision", ["f32", "bf16", "f16"])
@pytest.mark.parametrize("encoder", ["none", "resnet18"])
def test_cudnn_builds_every_plan(compiler, bin_dir, tmp_path, encoder, precision):
    """The real cuDNN, for each card, with deterministic engines alone."""
    settings = {
        "model.encoder": encoder,
        "model.widths": "auto",
        "data.size": [250, 250],
    }
    settings["train.precision"] = precision
    trainer = compile_for_cuda(
        compiler, ROOT / "recipes" / "segmentation.ftc", settings
    )
    request = tmp_path / "request.json"
    request.write_text(
        json.dumps(
            {"plan": trainer.read_plan(), "deterministic": True, "examples": [1, 8]}
        )
    )
    for arch in (75, 80, 86, 89, 90, 100, 120)[precision == "bf16" :]:
        gpu = Gpu(arch, libraries=WITH_CUDNN, variables={"FTC_SIM_CUDNN_COMPILE": "1"})
        result = execute(bin_dir / "ftc-cudnn-plans", request, env=gpu.environment())
        assert json.loads(result.stdout) == [], f"sm_{arch}"
