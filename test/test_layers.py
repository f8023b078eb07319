"""The tree's includes keep to its layers. Static libraries would refuse no cycle."""

import re
import shutil
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

import pytest

from harness import ROOT

# What each part may include, besides itself. docs/architecture.md gives the reasons.
LAYERS = {
    "support": [],
    "formats/hub": ["support", "formats/safetensors"],
    "formats/jinja": ["support"],
    "formats/pictures": ["support"],
    "formats/safetensors": ["support"],
    "formats/tables": ["support"],
    "formats/tokenizer": ["support", "formats/hub"],
    "runtime/core": ["support"],
    "runtime/trainer": ["support", "formats", "runtime/core"],
    "runtime/tasks": ["support", "formats", "runtime/core", "runtime/trainer"],
    "dialects": ["support"],
    "include": ["dialects"],
    "passes": ["support", "dialects", "include", "runtime/core/plan"],
    "frontends": ["support", "dialects", "formats/hub"],
    "tools": ["support", "formats", "runtime", "dialects", "passes", "frontends"],
}
# Recipes' keys and syntax are no business of these.
WITHOUT_SETTINGS = ["formats", "runtime/core", "passes", "dialects"]
# A trainer links no LLVM.
WITHOUT_LLVM = ["support", "formats", "runtime"]
# No two folders that match one of these may depend on each other, however indirectly.
ACYCLIC = ["support/*", "runtime/core/*", "runtime/trainer/*", "runtime/tasks/*"]

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def is_under(path, folders):
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def read_includes(root):
    """Pairs of a source file and a header that it includes."""
    for top in {layer.split("/")[0] for layer in LAYERS}:
        for path in sorted((root / top).rglob("*")):
            if path.suffix in (".h", ".cpp"):
                for header in INCLUDE.findall(path.read_text()):
                    yield path.relative_to(root).as_posix(), header


@cache
def find_folder(path):
    for parent in map(str, PurePosixPath(path).parents):
        if any(
            fnmatchcase(parent, pattern) and parent.count("/") == pattern.count("/")
            for pattern in ACYCLIC
        ):
            return parent
    return None


def is_allowed(source, header):
    if is_under(header, ["llvm", "mlir"]):
        return not is_under(source, WITHOUT_LLVM)
    if is_under(header, ["support/settings", "support/syntax"]) and is_under(
        source, WITHOUT_SETTINGS
    ):
        return False
    if not is_under(header, LAYERS):
        return True
    return any(
        is_under(source, [layer]) and is_under(header, [layer, *beneath])
        for layer, beneath in LAYERS.items()
    )


def find_faults(root):
    faults, uses = [], defaultdict(set)
    for source, header in read_includes(root):
        if not is_allowed(source, header):
            faults.append(f"{source} includes {header}")
        user, used = find_folder(source), find_folder(header)
        if user and used and user != used:
            uses[user].add(used)
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        faults.append("a cycle: " + " is used by ".join(error.args[1]))
    return faults


def test_the_table_has_no_cycle():
    uses = {
        layer: {
            other for other in LAYERS for part in beneath if is_under(other, [part])
        }
        for layer, beneath in LAYERS.items()
    }
    assert len(list(TopologicalSorter(uses).static_order())) == len(LAYERS)


def test_the_tree_keeps_to_its_layers():
    assert find_faults(ROOT) == []


@pytest.mark.parametrize(
    ("source", "header", "fault"),
    [
        ("runtime/core/plan", "runtime/core/device/Device.h", "a cycle"),
        ("runtime/tasks/text", "runtime/tasks/pairs/Preference.h", "a cycle"),
        ("runtime/core/cpu", "runtime/trainer/Trainer.h", "Planted.h includes"),
        ("runtime/core/cpu", "formats/tokenizer/Tokenizer.h", "Planted.h includes"),
        ("runtime/core/cpu", "support/settings/Settings.h", "Planted.h includes"),
        ("runtime/trainer", "runtime/tasks/text/Dataset.h", "Planted.h includes"),
        ("formats/jinja", "llvm/ADT/StringRef.h", "Planted.h includes"),
    ],
)
def test_a_planted_include_is_found(tmp_path, source, header, fault):
    shutil.copytree(ROOT / "runtime", tmp_path / "runtime")
    (tmp_path / source).mkdir(parents=True, exist_ok=True)
    (tmp_path / source / "Planted.h").write_text(f'#include "{header}"\n')
    assert any(fault in found for found in find_faults(tmp_path))


def test_the_core_is_thin():
    files = [p for p in (ROOT / "runtime" / "core").rglob("*") if p.is_file()]
    assert sum(len(path.read_text().splitlines()) for path in files) < 13_000
