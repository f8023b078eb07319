"""The ftc command: its statuses, its outputs and the cache."""

import os
import re
from itertools import count

import pytest

from harness import BUILD
from harness.models import write_examples
from harness.trainer import Run, Trainer, execute, ftc

NET = """
def model net(batch, width = 8) {
  dim vocab = 257, embed = width
  use table: embedding(vocab -> embed)
  return dot(tanh(table(batch.ids)), table.weight, over embed)
}
"""

RECIPE = """
import "net.ftc"
model net { tokenizer = bytes, init = random }
data prompt_response { train = "train.jsonl", max_length = 256 }
loss cross_entropy {}
optimizer sgd { lr = 0.5 }
train { steps = 2, batch = 4 }
"""


@pytest.fixture
def recipe(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    write_examples(folder / "train.jsonl", [(4, 250)] * 4)
    (folder / "net.ftc").write_text(NET)
    (folder / "recipe.ftc").write_text(RECIPE)
    return folder / "recipe.ftc"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_help_and_version():
    assert re.fullmatch(r"ftc \d+\.\d+\.\d+\n", ftc("--version").stdout)
    assert {"compile", "run", "check"} <= set(ftc("--help").stdout.split())


def test_every_command_teaches(recipe, tmp_path):
    def assert_teaches(*program):
        overview = execute(*program, "--help").stdout
        commands = re.findall(
            r"^  ([a-z-]+) ", overview.split("SUBCOMMANDS:")[1].split("\n\n")[0], re.M
        )
        assert len(commands) > 3
        lessons = {
            execute(*program, command, "--help").stdout.strip().split("\n\n")[-1]
            for command in commands
            if command != "help"
        }
        # With no lesson of its own, a command's help would end in its flags.
        assert not any("--help  " in lesson for lesson in lessons)
        return overview

    assert "ftc init sft" in assert_teaches(BUILD / "bin" / "ftc")
    ftc("compile", recipe, "-o", tmp_path / "trainer")
    assert (
        assert_teaches(tmp_path / "trainer")
        == execute(tmp_path / "trainer", "help").stdout
    )
    assert execute(tmp_path / "trainer", "--version").stdout.startswith("ftc trainer ")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "subcommand"),
        ("check", "recipe is required"),
        ("check absent.ftc", "absent.ftc"),
        ("check recipe.ftc --fast", "--fast"),
        ("check recipe.ftc --set train.bach=1", "batch"),
        ("compile recipe.ftc", "--output is required"),
        ("compile recipe.ftc -o trainer -O3", "-O"),
        ("compile recipe.ftc -o trainer --target tpu", "tpu"),
        ("compile recipe.ftc -o trainer --arch pentium9", "x86-64-v3"),
        ("compile recipe.ftc -o .", "this is a folder"),
        ("compile recipe.ftc -o new/", "this is a folder"),
        ("compile recipe.ftc -o recipe.ftc", "reads that file"),
        ("compile recipe.ftc -o net.ftc", "would replace"),
    ],
)
def test_bad_command_line_writes_nothing(recipe, command, message):
    def contents():
        return {path.name: path.read_bytes() for path in recipe.parent.iterdir()}

    before = contents()
    result = ftc(*command.split(), cwd=recipe.parent, status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert contents() == before


def test_output_that_is_no_regular_file(recipe, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    result = ftc("compile", recipe, "-o", tmp_path / "pipe", status=2)
    assert "would replace" in result.stderr
    assert (tmp_path / "pipe").is_fifo()


def test_check_is_silent_and_needs_no_data(recipe):
    (recipe.parent / "train.jsonl").unlink()
    result = ftc("check", recipe)
    assert result.stdout == result.stderr == ""


def test_mistake_that_a_pass_finds_keeps_the_old_trainer(recipe, tmp_path):
    trainer = tmp_path / "trainer"
    ftc("compile", recipe, "-o", trainer)
    old = trainer.read_bytes()
    edit(recipe.parent / "net.ftc", "  use", "  param idle: [embed] = ones\n  use")
    for command in ["check"], ["compile", "-o", trainer]:
        error = ftc(*command, recipe, status=2).stderr
        assert re.search(r"net\.ftc:4:\d+: error: .* no gradient for 'idle'", error)
        assert "bug" not in error
    assert trainer.read_bytes() == old


def test_from_another_folder(recipe, tmp_path):
    """A recipe's paths follow its file, and the command line's the current folder."""
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir()
    there.mkdir()
    ftc("compile", "../project/recipe.ftc", "-o", "new/trainer", cwd=here)
    assert [path.name for path in (here / "new").iterdir()] == ["trainer"]

    # The trainer needs the data, but no source.
    recipe.unlink()
    (recipe.parent / "net.ftc").unlink()
    execute(here / "new" / "trainer", cwd=there)
    assert Run(there / "runs" / "recipe").column("step") == [1, 2]


def test_arch_decides_which_cpus_are_refused(recipe, tmp_path):
    def train(arch, **options):
        trainer = Trainer(tmp_path / arch)
        ftc("compile", recipe, "-o", trainer.path, "--arch", arch)
        env = {"FTC_HIDE_CPU_FEATURES": "avx2"}
        return trainer.train(tmp_path / f"{arch}-run", env=env, **options)

    assert "avx2" in train("x86-64-v3", status=2).stderr
    assert train("x86-64-v2").column("step") == [1, 2]


class Runner:
    """Calls `ftc run` with a cache of its own, and a new folder for each run."""

    def __init__(self, recipe, folder):
        self.recipe, self.cache = recipe, folder / "cache"
        self.outs = (folder / f"run-{number}" for number in count())

    def run(self, *flags, **options):
        out, env = next(self.outs), {"XDG_CACHE_HOME": str(self.cache)}
        result = ftc("run", self.recipe, "--out", out, *flags, env=env, **options)
        return Run(out, result.stdout, result.stderr)

    def trainers(self):
        """Changes whenever a trainer is written."""
        found = self.cache.glob("ftc/trainers/*/trainer")
        return {(path, path.stat().st_mtime_ns) for path in found}


@pytest.fixture
def runner(recipe, tmp_path):
    return Runner(recipe, tmp_path)


def test_run_reuses_its_trainer(runner, tmp_path):
    first = runner.run()
    trainers = runner.trainers()
    assert len(trainers) == 1
    again = runner.run("--threads", 1, cwd=tmp_path)
    assert runner.trainers() == trainers
    assert "1 thread," in again.stderr
    assert again.column("loss") == first.column("loss")

    runner.run("--dump-ir", tmp_path / "ir")
    assert (tmp_path / "ir" / "1-import.mlir").exists()


def test_run_never_uses_a_stale_trainer(runner):
    losses = [runner.run().column("loss")[-1]]

    def assert_differs(*flags):
        loss = runner.run(*flags).column("loss")[-1]
        assert loss not in losses
        losses.append(loss)

    edit(runner.recipe, "lr = 0.5", "lr = 0.25")
    assert_differs()
    edit(runner.recipe.parent / "net.ftc", "tanh", "sigmoid")
    assert_differs()
    assert_differs("--set", "model.width=12")
    assert runner.run("--set", "optimizer.lr=0.125").column("lr") == [0.125] * 2
    assert runner.run().column("loss")[-1] == losses[2]


def test_run_exits_as_its_trainer_does(runner):
    assert "--fast" in runner.run("--fast", status=2).stderr
    assert (
        "absent.jsonl"
        in runner.run("--set", "data.train=absent.jsonl", status=2).stderr
    )
    assert "finite" in runner.run("--set", "optimizer.lr=1e300", status=1).stderr
