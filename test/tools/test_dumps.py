"""--dump-ir, --compile-to, --compile-from and the reproducer of a crash."""

import re

import pytest

from harness import BUILD, ROOT
from harness.gpu import compile_for_cuda
from harness.simt import needs_toolkit
from harness.trainer import Trainer, execute, ftc

PHASES = [
    "import",
    "specialize",
    "differentiate",
    "partition",
    "recompute",
    "fuse",
    "plan",
    "emit",
]
RECIPE = f"""
def layer gate(x: [tokens, embed]) {{
  use proj: linear(embed -> embed)
  bent = tanh(proj(x))
  return x + bent
}}
def model net(batch, depth = 8) {{
  dim vocab = 257, embed = 8
  use table: embedding(vocab -> embed, init = normal(1))
  use gates[depth]: gate()
  x = table(batch.ids)
  for layer in gates {{ x = layer(x) }}
  return dot(x, table.weight, over embed)
}}
model net {{ tokenizer = bytes, init = random }}
data prompt_response {{ train = "{ROOT}/recipes/samples/calendar_eval.jsonl" }}
loss cross_entropy {{}}
optimizer sgd {{ lr = 0.1 }}
train {{ steps = 3, batch = 2 }}
"""


def ftc_opt(*arguments, **options):
    return execute(BUILD / "bin" / "ftc-opt", *arguments, **options)


def list_dumps(trainer):
    dumps = sorted(trainer.path.with_suffix(".dump").glob("*.mlir"))
    assert [dump.stem[2:] for dump in dumps] == PHASES
    return dumps


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "net.ftc"
    path.write_text(RECIPE)
    return path


@pytest.fixture(scope="module")
def trainer(compiler, recipe):
    return compiler.compile(recipe, dump=True)


@pytest.fixture(scope="module")
def dumps(trainer):
    return dict(zip(PHASES, list_dumps(trainer), strict=True))


def assert_every_phase_resumes(compile_with, folder, settings=None):
    """From each dump, and from what ftc-opt makes of it."""
    trainer = compile_with()
    expected = trainer.train(folder / "whole", settings)
    for number, dump in enumerate(list_dumps(trainer)):
        once, twice = folder / dump.name, folder / "twice.mlir"
        ftc_opt(dump, "-o", once)
        ftc_opt(once, "-o", twice)
        assert once.read_text() == twice.read_text()
        resumed = compile_with("--compile-from", once if number % 2 else dump)
        run = resumed.train(folder / dump.stem, settings)
        for column in ("loss", "grad_norm"):
            assert run.column(column) == expected.column(column), dump.name


def test_every_phase_resumes(compiler, recipe, tmp_path):
    assert_every_phase_resumes(
        lambda *flags: compiler.compile(recipe, flags=flags, dump=not flags), tmp_path
    )


@pytest.mark.long
@needs_toolkit
def test_every_phase_resumes_on_a_gpu(compiler, recipe, tmp_path):
    assert_every_phase_resumes(
        lambda *flags: compile_for_cuda(compiler, recipe, flags=flags), tmp_path
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("offline", {"train.precision": "f16", "model.dropout": 0.1}),
        ("offline", {"sharding.ranks": 2, "sharding.zero": 3}),
        ("segmentation", {"model.widths": [4, 8]}),
    ],
)
def test_every_phase_of_a_shipped_recipe(compiler, tmp_path, name, settings):
    path = ROOT / "recipes" / f"{name}.ftc"
    assert_every_phase_resumes(
        lambda *flags: compiler.compile(path, settings, flags, dump=not flags),
        tmp_path,
        {"train.steps": 2, "eval.every": "never"},
    )


def test_a_dump_speaks_of_the_recipe(dumps):
    for phase in ("import", "differentiate", "fuse"):
        text = dumps[phase].read_text()
        assert re.search(r"%bent\w* = model.tanh .*// net.ftc:4$", text, re.M)


def test_depth_does_not_lengthen_a_dump(recipe, tmp_path):
    def count_lines(depth):
        flags = [f"--set=model.depth={depth}", "--dump-ir", tmp_path / str(depth)]
        ftc("compile", recipe, "-o", tmp_path / "trainer", *flags)
        dumps = sorted((tmp_path / str(depth)).glob("*.mlir"))
        return [dump.read_text().count("\n") for dump in dumps]

    for shallow, deep in zip(count_lines(32), count_lines(96), strict=True):
        assert deep < 1.25 * shallow


def test_the_index_explains_every_file(dumps):
    folder = dumps["import"].parent
    index = (folder / "0-index.md").read_text()
    listed = re.findall(r"^\| \[(.*)\]\(\1\) \| [1-9]\d* \| \w.* \|$", index, re.M)
    assert ["0-index.md", *listed] == sorted(path.name for path in folder.iterdir())
    graph = (folder / "6-layer.dot").read_text()
    assert re.findall(r'^    label="(.*)"', graph, re.M) == [
        "gate.forward",
        "gate.backward",
    ]
    assert "proj at " in graph


def test_an_edit_takes_effect(compiler, recipe, dumps, tmp_path):
    stopped = tmp_path / "stopped.mlir"
    ftc("compile", recipe, "--compile-to", "specialize", "-o", stopped)
    assert stopped.read_text() == dumps["specialize"].read_text()
    # As an editor on Windows might save it.
    edited = stopped.read_text().replace("model.tanh", "model.sin")
    stopped.write_text(edited, encoding="utf-8-sig", newline="\r\n")
    ftc("compile", recipe, "--compile-from", stopped, "-o", tmp_path / "edited")

    sine = compiler.compile(RECIPE.replace("tanh(", "sin("))
    run = Trainer(tmp_path / "edited").train(tmp_path / "edited-run")
    assert run.column("loss") == sine.train(tmp_path / "sine-run").column("loss")
    result = ftc("verify", recipe, "--compile-from", stopped, status=1)
    assert "FAILED" in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "flags", "message"),
    [
        ("model.tanh", "model.tan", [], "edited.mlir:{line}:"),
        ("{0..7}", "{0..8}", [], "edited.mlir:{line}: error: {{0..8}} is not 8"),
        ("ftc.after", "ftc.before", [], "names no phase"),
        ("", "", ["--set=train.precision=bf16"], "is for cpu, f32"),
        ("", "", ["--set=model.depth=9"], "differ in the weight 'gates.8.proj"),
        ("", "", ["--set=loss.normalize=examples"], "with loss.normalize = tokens"),
        ("", "", ["--set=optimizer.kind=adamw"], "with optimizer.kind = sgd"),
        ("", "", ["--compile-to=plan", "--explain-fusion"], "is already fused"),
        ("", "", ["--compile-to=fuse"], "is already past"),
        ("", "", ["--compile-to=fusion"], "'differentiate', 'partition'"),
    ],
)
def test_mistakes(recipe, dumps, tmp_path, old, new, flags, message):
    text, edited = dumps["fuse"].read_text(), tmp_path / "edited.mlir"
    edited.write_text(text.replace(old, new, 1))
    flags = [*flags, "--compile-from", edited, "-o", tmp_path / "out"]
    line = 1 + text.count("\n", 0, text.index(old))
    assert message.format(line=line) in ftc("compile", recipe, *flags, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_the_output_is_never_an_input(recipe, dumps, tmp_path):
    text, edited = dumps["fuse"].read_text(), tmp_path / "edited.mlir"
    edited.write_text(text)
    result = ftc("compile", recipe, "--compile-from", edited, "-o", edited, status=2)
    assert "this command reads that file" in result.stderr
    assert edited.read_text() == text


def test_a_mistyped_command(recipe):
    assert "did you mean 'verify'" in ftc("verfy", recipe, status=2).stderr


def test_a_crash_leaves_a_reproducer(recipe, tmp_path):
    plugin = ["--load-pass-plugin", BUILD / "test" / "plugins" / "libTestPlugin.so"]
    env = {"FAULT": "crashes", "TMPDIR": str(tmp_path)}
    said = ftc("check", recipe, *plugin, env=env, status=1).stderr
    assert "ftc crashed in the phase fuse" in said
    (reproducer,) = tmp_path.iterdir()
    assert said.endswith(f"ftc-opt --run-reproducer {reproducer}\n")
    assert "exec.program" in ftc_opt("--run-reproducer", reproducer, *plugin).stdout
    ftc_opt("--run-reproducer", reproducer, *plugin, env=env, status=-6)
