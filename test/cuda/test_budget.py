"""What a trainer saves or recomputes to suit its budget changes no result."""

from dataclasses import replace

import pytest

from cuda.workloads import ALIGNED_BF16, read_outcome
from harness import ROOT
from harness.gpu import compile_for_cuda
from harness.memory import MIB, plan
from harness.simt import needs_toolkit

pytestmark = needs_toolkit

STEPS = {"train.steps": 2, "train.batch": 2, "data.eval": "none"}
TEXT = {"model.width": 32, "data.max_length": 256}
CASES = {
    "sft-bf16": (
        "offline.ftc",
        TEXT | {"train.micro_tokens": 256, "train.precision": "bf16"},
    ),
    "dpo": (
        "dpo_custom.ftc",
        TEXT | {"train.micro_tokens": 512, "loss.kind": "dpo", "model.depth": 2},
    ),
    "unet": ("segmentation.ftc", {"model.widths": [4, 8], "data.size": [16, 16]}),
}


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_some_recomputation_changes_no_result(compiler, tmp_path, case):
    name, settings = CASES[case]
    recipe = ROOT / "recipes" / name
    settings = {"train.precision": "f32"} | STEPS | settings
    flags = "--target", "cuda", "--arch", "sm_80"
    ends = [
        plan(recipe, settings | {"train.recompute": choice}, *flags)["device_bytes"]
        for choice in ("none", "all")
    ]
    tight = settings | {"train.memory": (ends[0] + 3 * ends[1]) // 4}
    report = plan(recipe, tight, *flags)
    assert report["chosen"]["recompute"] == "some"

    saving = compile_for_cuda(compiler, recipe, settings).train(tmp_path / "saving")
    run = compile_for_cuda(compiler, recipe, tight).train(tmp_path / "tight")
    assert f"{report['device_bytes'] / (1024 * MIB):.1f} GiB planned" in run.stderr
    for column in "loss", "grad_norm":
        assert run.column(column) == pytest.approx(saving.column(column), rel=1e-4)


ROOMY = {"train.memory": 4096 * MIB}


def test_spare_memory_buys_less_traffic_and_the_same_bits(workload):
    usual = workload(ALIGNED_BF16)
    roomy = workload(replace(ALIGNED_BF16, settings=ROOMY))
    reports = [
        plan(work.case.recipe, work.compiled("bf16"), "--arch", "sm_80")
        for work in (usual, roomy)
    ]
    assert reports[1]["step"]["moved_bytes"] < reports[0]["step"]["moved_bytes"]
    assert read_outcome(roomy.on_gpu()) == read_outcome(usual.on_gpu())


@pytest.mark.parametrize(("gib", "rows"), [(None, 3520), (6, 3520), (20, 16384)])
def test_logits_stay_whole_only_within_a_known_budget(gib, rows):
    settings = {"model.vocab": 151936, "data.max_length": 1024, "train.batch": 16}
    settings |= {"train.memory": gib * 1024 * MIB} if gib else {}
    report = plan(ROOT / "recipes" / "offline.ftc", settings, "--arch", "sm_90")
    assert report["chosen"]["loss_chunk"] == rows


def test_a_long_example_needs_no_long_workspace():
    settings = {"model.width": 4096, "model.heads": 32, "data.max_length": 65536}
    report = plan(ROOT / "recipes" / "offline.ftc", settings, "--arch", "sm_90")
    assert report["device"]["workspaces"] == 1280 * MIB
