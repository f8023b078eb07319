"""--profile: its table, its trace, and what it counts."""

import json
from itertools import pairwise

from harness.trainer import execute


def test_profile(trainer, train):
    run = train(trainer, [1] * 8, flags=["--profile"])
    assert run.column("loss") == train(trainer, [1] * 8).column("loss")
    table = run.stderr[run.stderr.index("  seconds   share") :].splitlines()
    assert table[0].split()[3:5] == ["GFLOP/s", "GB/s"]
    # Two steps of two passes, through two layers.
    (row,) = [row for row in table if "product NT m <=32 n 16 k 16" in row]
    assert row.split()[2] == "8"
    assert row.split()[-4] == "proj"
    assert row.endswith("from risky.ftc:5")

    events = json.loads((run.out / "trace.json").read_text())["traceEvents"]
    functions = [event for event in events if event.get("cat") == "function"]
    step = ["accumulate", "accumulate", "measure", "update"]
    assert [event["name"] for event in functions] == 2 * step
    launches = [event for event in events if event.get("cat") == "launch"]
    for level in (functions, launches):
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(level))

    def count(kernel, name):
        return {
            (event["args"]["flops"], event["args"]["bytes"])
            for event in launches
            if event["name"].startswith(kernel) and event["args"]["name"] == name
        }

    live = 26 * 16
    assert count("product", "proj") == {(2 * live * 16, 4 * (2 * live + 16 * 16))}
    assert count("tanh_add", "bent") == {(2 * live, 4 * 3 * live)}


def test_a_command_that_computes_nothing_refuses_it(compiler, risky):
    result = execute(compiler.compile(risky).path, "data", "--profile", status=2)
    assert "takes no --profile" in result.stderr
