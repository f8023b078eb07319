"""The profile and the replay, where several ranks share a step."""

import json

import pytest

from harness.gpu import Gpu, compile_for_cuda, needs_nccl

LONG = pytest.mark.long


@pytest.mark.parametrize(
    ("target", "zero"),
    [
        ("cpu", 1),
        pytest.param("cpu", 0, marks=LONG),
        pytest.param("cpu", 2, marks=LONG),
        pytest.param("cpu", 3, marks=LONG),
        pytest.param("cuda", 3, marks=[LONG, needs_nccl]),
    ],
)
def test_two_ranks(compiler, risky, train, target, zero):
    mesh = {"sharding.ranks": 2, "sharding.zero": zero}
    if target == "cuda":
        trainer = compile_for_cuda(compiler, risky, mesh | {"sharding.offload": True})
        options = {"gpu": Gpu(devices=2)}
    else:
        trainer, options = compiler.compile(risky, mesh), {}
    # Three steps of four passes: two that fail, and one that must not notice.
    usual = [1] * 8
    weights = [1, 1, 1, 1, 1, 1, 1, 5, 2, 1, 1, 1, 1, 1, 1, 1, *usual]
    settings = {"train.batch": 8, "train.on_nonfinite": "skip"}
    run = train(trainer, weights, settings, flags=["--profile"], **options)

    forward, backward = run.stderr.split("replaying step ")[1:]
    for row in ("log(-1) = nan", "rank     1", "train.jsonl:8, token 6 of 13"):
        assert row in forward
    for row in ("root.backward", "rank     0", "train.jsonl:9,"):
        assert row in backward
    undisturbed = train(trainer, usual, settings, **options)
    assert run.column("grad_norm")[2] == undisturbed.column("grad_norm")[0]

    assert run.stderr.count("all collectives") == 1
    events = json.loads((run.out / "trace.json").read_text())["traceEvents"]
    assert "accumulate.early" in {event["name"] for event in events}
    squares = [e for e in events if e["name"].startswith("product NT m <=32 n 16 k 16")]
    assert {event["args"]["name"] for event in squares} == {"proj"}
