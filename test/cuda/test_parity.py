"""The unchanged CUDA trainer, on the simulated GPU, matches the CPU trainer."""

import pytest

from cuda.workloads import (
    ALIGNED_BF16,
    DROPOUT,
    MODELS,
    QWEN3,
    Build,
    assert_matches_cpu,
    read_outcome,
)
from harness.simt import needs_toolkit
from parity.cases import ADAMW, BATCH, TRAIN_LENGTHS

pytestmark = needs_toolkit

# With the separator and the end token.
LONGEST = max(prompt + response + 2 for prompt, response in TRAIN_LENGTHS)

EVERYDAY = [
    QWEN3,
    DROPOUT,
    ALIGNED_BF16,
    Build("mistral", "f16", 75, {"optimizer.clip_norm": 0.5}, optimizer=ADAMW.settings),
    Build("primitives", settings={"optimizer.lr": 0.003}),
]

FULL_MATRIX = [
    *(
        Build(model, precision)
        for model in MODELS
        for precision in ("f32", "bf16", "f16")
        if model != "primitives"
    ),
    *(Build(model, optimizer=ADAMW.settings) for model in ("llama2", "gpt2")),
    *(Build("aligned", "bf16", arch) for arch in (90, 120)),
    *(Build(model, flags=("-O0",)) for model in ("mistral", "dropout")),
    Build("primitives", "f64", settings={"optimizer.lr": 0.003}),
    Build("qwen2", settings={"train.micro_tokens": LONGEST}),
    Build("qwen2", "bf16", settings={"train.recompute": "all", "train.loss_chunk": 16}),
    Build("extensions", settings={"loss.kind": "sequence", "train.loss_chunk": 48}),
    Build("extensions", optimizer={}),
]


def choose(everyday, others):
    """Parameters for a test, of which only `everyday` run without --long."""
    others = [build for build in others if build not in everyday]
    return [pytest.param(build, id=str(build)) for build in everyday] + [
        pytest.param(build, id=str(build), marks=pytest.mark.long) for build in others
    ]


@pytest.mark.parametrize("build", choose(EVERYDAY, FULL_MATRIX))
def test_matches_the_cpu(workload, build):
    work = workload(build)
    run = work.on_gpu()
    assert run.count("captured product") > 0
    assert_matches_cpu(work, run)


@pytest.mark.parametrize(
    "build", choose([DROPOUT, ALIGNED_BF16], EVERYDAY + FULL_MATRIX)
)
def test_sanitized_in_both_orders(workload, build):
    """One step runs every kernel. Without races, the order changes no bit."""
    work = workload(build)
    runs = [
        work.on_gpu({"train.steps": 1}, sanitize=True, order=order)
        for order in ("forward", "reverse")
    ]
    assert read_outcome(runs[0]) == read_outcome(runs[1])
    assert runs[0].column("loss") == work.on_gpu().column("loss")[:1]


@pytest.mark.parametrize("build", choose([QWEN3], [DROPOUT, ALIGNED_BF16]))
@pytest.mark.parametrize("passes", [2, BATCH])
def test_several_passes(workload, build, passes):
    work = workload(build)
    assert_matches_cpu(work, work.on_gpu({"train.accumulate": passes}))


DECLINES = {
    "no-algorithm": {"decline": "empty"},
    "unsupported": {"decline": "error"},
    "forced": {"variables": {"FTC_TWINS": "1"}},
}


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (QWEN3, "no-algorithm"),
        (ALIGNED_BF16, "forced"),
        pytest.param(DROPOUT, "unsupported", marks=pytest.mark.long),
    ],
    ids=str,
)
def test_twins(workload, build, reason):
    work = workload(build)
    run = work.on_gpu(**DECLINES[reason])
    assert run.count("product") == run.count("captured product") == 0
    assert_matches_cpu(work, run)
