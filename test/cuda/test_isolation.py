"""FTC_ISOLATE_TENSORS gives each tensor an allocation of its own size."""

import re
from dataclasses import replace

import pytest

from cuda.workloads import ALIGNED_BF16, read_outcome
from harness.gpu import Gpu
from harness.simt import FAULT_STATUS, needs_toolkit

pytestmark = needs_toolkit

ONE_STEP = {"train.steps": 1}
ISOLATED = {"FTC_ISOLATE_TENSORS": "1"}


@pytest.mark.parametrize(
    "fallbacks", [{}, {"FTC_TWINS": "1"}], ids=["libraries", "fallbacks"]
)
def test_isolation_changes_no_bit(workload, fallbacks):
    work = workload(ALIGNED_BF16)
    run = work.on_gpu(ONE_STEP, variables=fallbacks | ISOLATED)
    assert "since FTC_ISOLATE_TENSORS=1" in run.stderr
    assert run.count("capture") == 0
    assert read_outcome(run) == read_outcome(work.on_gpu(ONE_STEP, variables=fallbacks))


def test_an_overrun_leaves_the_allocation(workload, tmp_path):
    """With no true sizes in the text, the simulator knows only allocations."""
    trainer = workload(ALIGNED_BF16).cuda_trainer()
    start = trainer.text.index(" ftc_sum_rsqrt")
    end = trainer.text.index("\n}\n", start)
    kernel = trainer.text[start:end]
    elements = re.search(r"\*out0\W+// (\d+) elements", kernel)[1]
    kernel = re.sub(r"// \d+ elements", "// 999999999 elements", kernel)
    kernel += f"\n  *(char *)&out0[{elements}] = 0;"
    planted = replace(trainer, text=trainer.text[:start] + kernel + trainer.text[end:])
    planted.train(tmp_path / "arena", ONE_STEP)
    gpu = Gpu(variables=ISOLATED)
    run = planted.train(tmp_path / "apart", ONE_STEP, gpu=gpu, status=FAULT_STATUS)
    assert re.search(r"ftc_sum_rsqrt.*overrun of parameter", run.stderr)
