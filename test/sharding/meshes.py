"""Ways to shard, and what it means for one to change nothing."""

from functools import partial

import pytest
from torch import nn

from harness import ROOT
from parity.matching import assert_losses_match, assert_runs_match, read_history

MPIRUN = (ROOT / ".deps/toolchain/bin/mpirun", "--allow-run-as-root", "--oversubscribe")
GROUP_NORM = partial(nn.GroupNorm, 8)
OFFSET_FIELDS = {"a", "b", "c", "from", "to"}


def mesh(ranks, zero, offload=False):
    return {"sharding.ranks": ranks, "sharding.zero": zero, "sharding.offload": offload}


def list_meshes(everyday, offloads=(False,)):
    """Parameters for a test, of which only `everyday` run without --long."""
    return [
        pytest.param(
            mesh(*choice),
            id=f"{choice[0]}-zero{choice[1]}" + "-offload" * choice[2],
            marks=() if choice in everyday else pytest.mark.long,
        )
        for choice in [(r, z, o) for r in (2, 3, 4) for z in range(4) for o in offloads]
    ]


def assert_no_race(trainer):
    """No launch is given memory that a running collective has.

    A run would show such a mistake only now and then.
    """
    widths = {"f64": 8, "f32": 4, "bf16": 2, "f16": 2}
    for launches in trainer.read_plan()["functions"].values():
        running = {}
        for launch in launches:
            call = launch.get("collective", {})
            if call.get("kind") == "await":
                del running[call["number"]]
                continue
            tensors = call.get("tensors", [])
            offsets = [tensor["whole"] for tensor in tensors]
            for fields in launch.values():
                offsets += fields.get("buffers", [])
                offsets += [v for k, v in fields.items() if k in OFFSET_FIELDS]
            for spans in running.values():
                assert not any(o in span for span in spans for o in offsets), launch
            if call and call["kind"] != "unreduce":
                running[call["number"]] = [
                    range(t["whole"], t["whole"] + t["elements"] * widths[t["dtype"]])
                    for t in tensors
                ]
        assert not running


def assert_same_training(run, expected, base):
    assert_runs_match(read_history(run, base), read_history(expected, base))
    assert_losses_match(run.column("grad_norm"), expected.column("grad_norm"))
    assert_losses_match(run.column("loss", "eval"), expected.column("loss", "eval"))
