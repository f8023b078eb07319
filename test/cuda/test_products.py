"""Batches go to cuBLASLt, and groups to a kernel that reads their ends itself."""

from dataclasses import replace

import pytest

from cuda.workloads import Build, assert_matches_cpu
from harness.simt import needs_toolkit
from parity.products import SORTED_ROWS, write_grouped

pytestmark = needs_toolkit

DENSE = Build("products", settings=SORTED_ROWS)


@pytest.fixture(scope="module")
def work(workload, tmp_path_factory):
    """Its GPU has groups, and its CPU the dense products that they replace."""
    dense = workload(DENSE)
    path = tmp_path_factory.mktemp("grouped") / "grouped.mlir"
    target = ("--target", "cuda", "--arch", "sm_80")
    write_grouped(dense.case.recipe, dense.compiled("f32"), path, target)
    return workload(replace(DENSE, flags=("--compile-from", str(path))))


def test_matches_the_cpu(work):
    run = work.on_gpu()
    assert_matches_cpu(work, run)
    assert "only the GPU knows the sizes of their groups" in run.stderr
    # A graph that is replayed can't have waited for the host to read the ends.
    captured = [line for line in run.log if line.startswith("captured launch")]
    assert any(line.endswith("_grouped") for line in captured)
    assert not any(line.endswith("_batched") for line in captured)
    assert run.count("replay") > 0


@pytest.mark.long
def test_fallbacks_stay_within_their_tensors(work):
    switches = {"FTC_TWINS": "1", "FTC_ISOLATE_TENSORS": "1"}
    assert_matches_cpu(work, work.on_gpu(variables=switches))


@pytest.mark.long
def test_self_test(work):
    rows = [row for row in work.cuda_trainer().self_test() if row.startswith("ok")]
    assert any("entries" in row and "cuBLASLt against" in row for row in rows)
    assert any("groups" in row and "against host" in row for row in rows)


@pytest.mark.long
def test_batches_in_bf16(workload):
    work = workload(Build("products", "bf16"))
    assert_matches_cpu(work, work.on_gpu())
