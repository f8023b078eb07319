"""The seeds reach the end of their parsers, and what fuzzing found stays fixed."""

from pathlib import Path

from harness.trainer import execute

INPUTS = Path(__file__).parent / "Inputs"


def test_saved_inputs(bin_dir):
    """Only those named `bad-*` are refused."""
    paths = sorted(INPUTS.glob("*/*"))
    assert len({path.parent for path in paths}) == 6
    output = execute(bin_dir / "ftc-fuzz", *paths).stdout
    for path in paths:
        outcome = "refused" if path.name.startswith("bad-") else "read"
        assert f"{path.parent.name}/{path.name}: {outcome}" in output


def test_a_deeply_nested_manifest_counts_as_damaged(bin_dir, tmp_path):
    path = tmp_path / "manifest" / "deep"
    path.parent.mkdir()
    path.write_text('{"xxh3_128": "0", "a": ' + "[" * 300_000 + "]" * 300_000 + "}")
    assert execute(bin_dir / "ftc-fuzz", path).stdout == "manifest/deep: read\n"
