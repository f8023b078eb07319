"""The ops that docs/extension-interface.md promises keep their signatures."""

import json
import re
from pathlib import Path

from harness import ROOT
from harness.trainer import execute

TOOLCHAIN = ROOT / ".deps" / "toolchain"
FROZEN = Path(__file__).with_name("Inputs") / "interface-1.txt"


def read_signatures():
    """Each op's operands, attributes and results, from TableGen."""
    signatures = {}
    for dialect in ("model", "loss"):
        source = ROOT / "dialects" / dialect / f"{dialect.title()}Ops.td"
        command = [TOOLCHAIN / "bin" / "llvm-tblgen", "--dump-json", source]
        output = execute(*command, f"-I{ROOT}", f"-I{TOOLCHAIN}/include").stdout
        records = json.loads(output)
        for name in records["!instanceof"]["Op"]:
            op = records[name]
            ins, outs = (
                ", ".join(describe(records, *entry) for entry in op[side]["args"])
                for side in ("arguments", "results")
            )
            signatures[f"{dialect}.{op['opName']}"] = f"({ins}) -> ({outs})"
    return signatures


def describe(records, constraint, name):
    record = records[constraint["def"]]
    if "enumerants" in record:
        cases = (records[case["def"]] for case in record["enumerants"])
        return f"{name}: " + "|".join(f"{c['str']}={c['value']}" for c in cases)
    if "Attr" in record["!superclasses"]:
        return f"{name}: {record['storageType'].strip().split('::')[-1]}"
    return name + "?" * ("Optional" in record["!superclasses"])


def test_documented_ops_are_frozen():
    manual = (ROOT / "docs" / "extension-interface.md").read_text()
    section = manual.split("\n## Ops\n")[1].split("\n## ")[0]
    documented = [
        f"{dialect}.{name}"
        for dialect, names in re.findall(r"^\| `(model|loss)` \|(.*)", section, re.M)
        for name in re.findall(r"`(\w+)`", names)
    ]
    signatures = read_signatures()
    lines = [name + signatures[name] for name in sorted(documented)]
    assert lines == FROZEN.read_text().splitlines()
