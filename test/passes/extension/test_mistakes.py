"""Each mistake in a pattern file or a plugin is the user's, and is explained."""

import pytest

from harness import BUILD, ROOT
from harness.trainer import ftc

RECIPE = ROOT / "recipes" / "offline.ftc"
PLUGIN = BUILD / "test" / "plugins" / "libTestPlugin.so"
INCLUDE = '#include "ftc/Patterns.pdll"\n'


def sigmoid_to(rewrite, constraint=""):
    return (
        f"{INCLUDE}Pattern Mine {{ let root = op<model.sigmoid>(x: Value);\n"
        f"{constraint} rewrite root with {{ {rewrite}; }}; }}"
    )


def tanh_of_type(result):
    return sigmoid_to(f"replace root with op<model.tanh>(x) -> ({result})")


BAD_PATTERNS = {
    "syntax": ("Pattern {\n  let = 3;\n}", "mine.pdll:2:7: error: expected"),
    "empty": (INCLUDE, "has no `Pattern`"),
    "include": ('#include "absent.pdll"', "absent.pdll"),
    "op": (
        "Pattern => replace op<model.mull>(x: Value) with x;",
        "mine.pdll:1:20: error: there is no op 'model.mull'; did you mean 'model.mul'?",
    ),
    "attribute": (
        "Pattern => replace op<model.slice>(x: Value) {stars = _: Attr} with x;",
        "has no attribute 'stars'; did you mean 'start'?",
    ),
    "literal": (sigmoid_to("erase root", 'IsConstant(x, attr<"[">);'), "not valid"),
    "c++": (
        "Constraint Odd(x: Value) [{ return success(); }];\n"
        "Pattern => replace op<model.neg>(x: Odd) with x;",
        "Odd is not a native function",
    ),
    "redeclared": (
        "Constraint HasShape(x: Value);\n"
        "Pattern => replace op<model.neg>(x: HasShape) with x;",
        "HasShape is not a native function",
    ),
    "untyped": (
        sigmoid_to("replace root with op<model.neg>(op<model.mul>(x, x))"),
        "result types",
    ),
    "argument": (
        sigmoid_to("replace root with x", 'HasAxis(x, attr<"3">);'),
        "HasAxis needs the name of an axis",
    ),
    "place": (tanh_of_type('KeepAxes(x, attr<"[5]">)'), "no axis at place 5"),
    "repeated": (tanh_of_type('KeepAxes(x, attr<"[1, 1]">)'), "two axes called"),
    "axis": (tanh_of_type('DropAxis(x, attr<"\\"z\\"">)'), "finds no axis z"),
    "type": (tanh_of_type('KeepAxes(x, attr<"[0]">)'), "it replaces !model.tensor"),
    "invalid": (
        sigmoid_to("replace root with op<model.add>(x)"),
        "Mine (mine.pdll:2) is wrong here, at before-differentiate: it makes an",
    ),
    "erased": (sigmoid_to("erase root"), "erases an op that is still used"),
    "loop": (sigmoid_to("replace root with op<model.sigmoid>(x)"), "never stops"),
    "growth": (
        sigmoid_to(
            "replace root with op<model.sigmoid>(op<model.sigmoid>(x) -> (TypeOf(x)))"
        ),
        "never stops",
    ),
}


@pytest.mark.parametrize("name", BAD_PATTERNS)
def test_bad_pattern_is_refused(tmp_path, name):
    text, message = BAD_PATTERNS[name]
    (tmp_path / "mine.pdll").write_text(text)
    result = ftc("check", RECIPE, "--patterns", "mine.pdll", cwd=tmp_path, status=2)
    assert message in result.stderr
    assert "bug in ftc" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_pattern_may_come_from_windows(tmp_path, encoding):
    path = tmp_path / 'my "own".pdll'
    path.write_text(tanh_of_type("TypeOf(x)"), encoding=encoding, newline="\r\n")
    twice = ["--patterns", path] * 2
    said = ftc("check", RECIPE, *twice).stderr
    assert f"note: Mine ({path}:2) fired" in said
    assert f"warning: Mine ({path}:2) never fired" in said


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("interface", "for version 2 of the plugin interface, and this ftc has"),
        ("mlir", "built with MLIR 7"),
        ("hook", "idle asks for the hook 'after-fuse', but the hooks are 'before-"),
        ("empty", "adds no pass"),
        ("anchor", "is a pass on model.add"),
        ("fails", "failed or left invalid IR at before-fuse"),
        ("invalid", "failed or left invalid IR at before-fuse"),
    ],
)
def test_bad_plugin_is_refused(fault, message):
    flags = ["--load-pass-plugin", PLUGIN]
    result = ftc("check", RECIPE, *flags, env={"FAULT": fault}, status=2)
    assert message in result.stderr
    assert str(PLUGIN) in result.stderr


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.so").write_text("int main() {}\n")
    (tmp_path / "cut.so").write_bytes(PLUGIN.read_bytes()[:8192])
    (tmp_path / "zlib.so").symlink_to(ROOT / ".deps" / "toolchain" / "lib" / "libz.so")
    renamed = PLUGIN.read_bytes().replace(b"7Builder4take", b"7Builder4gone")
    (tmp_path / "stale.so").write_bytes(renamed)
    for flag, name, message in [
        ("--patterns", "absent.pdll", "absent.pdll"),
        ("--load-pass-plugin", "absent.so", "no such file"),
        ("--load-pass-plugin", ".", "no such file"),
        ("--load-pass-plugin", "text.so", "not a whole shared library"),
        ("--load-pass-plugin", "cut.so", "not a whole shared library"),
        ("--load-pass-plugin", "zlib.so", "not a plugin for ftc"),
        ("--load-pass-plugin", "stale.so", "Build it against this ftc"),
    ]:
        assert (
            message in ftc("check", RECIPE, flag, name, cwd=tmp_path, status=2).stderr
        )
