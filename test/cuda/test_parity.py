"""The unchanged CUDA trainer, on the simulated GPU, matches the CPU trainer."""

import pytest

from cuda.workloads import (
    ALIGNED_BF16,
    DROPOUT_F16,
    LEAN,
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

EVERYDAY = [QWEN3, ALIGNED_BF16, DROPOUT_F16]

# One model for each model_type. The other families differ in their constants.
FAMILIES = [
    Build(model, precision)
    for model in ("llama3-v5-biases", "mistral", "qwen2", "qwen3", "gpt2")
    for precision in ("f32", "bf16", "f16")
]

UNUSUAL = [
    Build("primitives", settings={"optimizer.lr": 0.003}),
    Build("dropout", settings=LEAN, optimizer=ADAMW.settings),
    Build("mistral", "f16", 75, {"optimizer.clip_norm": 0.5}, optimizer=ADAMW.settings),
    Build("llama2", flags=("-O0",), settings={"train.micro_tokens": LONGEST}),
    Build("extensions", settings={"loss.kind": "sequence"} | LEAN, optimizer={}),
]


def choose(everyday, others):
    """Parameters for a test, of which only `everyday` run without --long."""
    others = [build for build in others if build not in everyday]
    return [pytest.param(build, id=str(build)) for build in everyday] + [
        pytest.param(build, id=str(build), marks=pytest.mark.long) for build in others
    ]


@pytest.mark.parametrize("build", choose(EVERYDAY, FAMILIES + UNUSUAL))
def test_matches_the_cpu(workload, build):
    work = workload(build)
    run = work.on_gpu()
    assert run.count("captured product") > 0
    assert_matches_cpu(work, run)


@pytest.mark.parametrize("build", choose([ALIGNED_BF16], EVERYDAY + UNUSUAL[:1]))
def test_sanitized_in_both_orders(workload, build):
    """One step runs every kernel. Without races, the order changes no bit."""
    work = workload(build)
    runs = [
        work.on_gpu({"train.steps": 1}, sanitize=True, order=order)
        for order in ("forward", "reverse")
    ]
    assert read_outcome(runs[0]) == read_outcome(runs[1])
    assert runs[0].column("loss") == work.on_gpu().column("loss")[:1]


@pytest.mark.parametrize("build", choose([QWEN3], EVERYDAY))
def test_several_passes(workload, build):
    work = workload(build)
    assert_matches_cpu(work, work.on_gpu({"train.accumulate": BATCH}))


DECLINES = {
    "no-algorithm": {"decline": "empty"},
    "unsupported": {"decline": "error"},
    "forced": {"variables": {"FTC_TWINS": "1"}},
}


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (QWEN3, "no-algorithm"),
        pytest.param(ALIGNED_BF16, "forced", marks=pytest.mark.long),
        pytest.param(DROPOUT_F16, "unsupported", marks=pytest.mark.long),
    ],
    ids=str,
)
def test_fallbacks(workload, build, reason):
    work = workload(build)
    run = work.on_gpu(**DECLINES[reason])
    assert run.count("product") == run.count("captured product") == 0
    assert_matches_cpu(work, run)
