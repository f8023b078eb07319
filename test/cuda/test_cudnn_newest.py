"""The newest cuDNN, under its true version, plans what the toolkit's does."""

import json
import os
from pathlib import Path

import pytest

from cuda.test_cudnn_plans import LARGE, SMALL, ask, check_passes  # noqa: F401
from cuda.workloads import ALIGNED_BF16, assert_matches_cpu
from harness import ROOT
from harness.gpu import WITH_CUDNN, Gpu, compile_for_cuda, needs_cudnn
from harness.trainer import execute

# `./dev test --long` installs it.
PREFIX = Path(os.environ.get("FTC_NEWEST_CUDNN", ROOT / ".deps" / "newest-cudnn"))
FOLDER = PREFIX / "nvidia" / "cudnn" / "lib"
ARCHES = (80, 89, 90, 100, 120)

pytestmark = [
    needs_cudnn,
    pytest.mark.long,
    pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent"),
]


@pytest.fixture(autouse=True)
def newest_cudnn(monkeypatch):
    monkeypatch.setenv("FTC_SIM_CUDNN_FOLDER", str(FOLDER))


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(
    "shape",
    [SMALL, LARGE, SMALL | {"dtype": "f16", "window": 100}],
    ids=["0.5B", "7B", "window"],
)
@pytest.mark.parametrize("arch", ARCHES)
def test_attention_is_planned(ask, arch, shape, deterministic):  # noqa: F811
    passes = [[65] * 32, [300, 1, 511], [1025] + [7] * 16, [2049]]
    check_passes(ask, arch, shape, passes, 4096, deterministic)
    check_passes(ask, arch, shape, passes[:2], 4096, deterministic, compile=1)


@pytest.mark.parametrize("arch", [80, 90])
def test_a_trainer_matches_the_cpu(workload, arch):
    work = workload(ALIGNED_BF16)
    # Named again, so that the run is not taken for one with the toolkit's.
    variables = {"FTC_SIM_CUDNN_FOLDER": str(FOLDER)}
    run = work.on_gpu(
        {"train.deterministic": False},
        arch=arch,
        libraries=WITH_CUDNN,
        variables=variables,
    )
    assert run.count("cudnn-forward") > 0
    assert run.count("cudnn-atomic-backward") > 0
    assert_matches_cpu(work, run)


@pytest.mark.parametrize("arch", ARCHES)
def test_convolutions_are_planned(compiler, bin_dir, tmp_path, arch):
    settings = {"model.widths": "auto", "data.size": [250, 250]}
    settings["train.precision"] = "bf16"
    recipe = ROOT / "recipes" / "segmentation.ftc"
    plan = compile_for_cuda(compiler, recipe, settings).read_plan()
    request = tmp_path / "request.json"
    request.write_text(
        json.dumps({"plan": plan, "deterministic": True, "examples": [1, 8]})
    )
    gpu = Gpu(arch, libraries=WITH_CUDNN, variables={"FTC_SIM_CUDNN_COMPILE": "1"})
    result = execute(bin_dir / "ftc-cudnn-plans", request, env=gpu.environment())
    assert json.loads(result.stdout) == []
