"""A recipe and a config give the same plan, however they were saved."""

import pytest

from harness import ROOT
from harness.trainer import ftc

INPUTS = ROOT / "test" / "frontends" / "Inputs"


def plan(folder, name, encoding, newline):
    (folder / "llama").mkdir(parents=True)
    for source, copy in ("recipe.ftc", name), ("llama/config.json",) * 2:
        text = "\n" + (INPUTS / source).read_text() + "\n\n"
        (folder / copy).write_text(text, encoding=encoding, newline=newline)
    return ftc("plan", folder / name, "--json", "--target", "cpu").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_saved_on_windows(tmp_path, encoding):
    saved = plan(tmp_path / "mes donn\u00e9es", "Recipe 1.FTC", encoding, "\r\n")
    assert saved == plan(tmp_path / "clean", "recipe.ftc", "utf-8", "\n")
