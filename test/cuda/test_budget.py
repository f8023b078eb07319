"""A trainer that recomputes some of its values gives the results of one that saves."""

import pytest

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
