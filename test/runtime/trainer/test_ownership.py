"""ftc replaces or removes only what it wrote, and shows only what it should."""

import json
import os
import shutil
import stat
import subprocess

import pytest

from harness import BUILD, write_jsonl
from harness.faults import Fault
from harness.images import PROBE, noise, save, stripes
from harness.trainer import execute, ftc, running

OWN = {"README.md": "A model card", "model.gguf": "GGUF", ".git/HEAD": "ref: main"}


def add_own_files(folder):
    for name, text in OWN.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def read_own_files(folder):
    return {name: (folder / name).read_text() for name in OWN}


def read_tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def extend(trainer, out, settings=None, **options):
    flags = ["--allow-change", "train.epochs"]
    return trainer.train(out, {"train.epochs": 4} | (settings or {}), flags, **options)


def test_compile_replaces_only_a_trainer(recipe, trainer, tmp_path):
    (tmp_path / "recipe.ftc").write_text(recipe)
    (tmp_path / "notes").write_text("mine")
    said = ftc("compile", "recipe.ftc", "-o", "notes", cwd=tmp_path, status=2).stderr
    assert "would replace" in said
    assert (tmp_path / "notes").read_text() == "mine"
    shutil.copy(trainer.path, tmp_path / "old")
    for _ in range(2):
        ftc("compile", "recipe.ftc", "--compile-to=import", "-o", "old", cwd=tmp_path)


def test_a_users_files_outlast_the_folders_that_hold_them(trainer, out):
    trainer.train(out)
    for name in ("final", "best", "checkpoints/step-15"):
        add_own_files(out / name)
    extend(trainer, out, {"checkpoint.every": 1, "checkpoint.keep": 1})
    assert read_own_files(out / "final") == read_own_files(out / "best") == OWN
    assert not (out / "checkpoints/step-15").exists()
    kept = out / "checkpoints/step-15.kept-1"
    assert read_own_files(kept) == OWN
    assert not (kept / "model.safetensors").exists()


def test_a_users_files_are_told_by_their_contents(trainer, out):
    trainer.train(out)
    mine = {"config.json": "{}", "chat_template.jinja": "{{ messages }}"}
    for name, text in mine.items():
        (out / "final" / name).write_text(text)
    assert "final.kept-1" in extend(trainer, out).stderr
    kept = {path.name: path.read_text() for path in (out / "final.kept-1").iterdir()}
    assert kept == mine
    assert "model_type" in (out / "final" / "config.json").read_text()
    assert not (out / "final" / "chat_template.jinja").exists()
    assert [path.name for path in out.glob("*kept*")] == ["final.kept-1"]


def test_a_copied_run_tells_its_weights_from_edited_ones(trainer, out):
    trainer.train(out.with_name("first"))
    shutil.copytree(out.with_name("first"), out, copy_function=shutil.copyfile)
    weights = out / "final" / "model.safetensors"
    edited = bytearray(weights.read_bytes())
    edited[-5000] ^= 1
    weights.write_bytes(edited)
    extend(trainer, out, {"checkpoint.every": 1, "checkpoint.keep": 1})
    assert read_tree(out / "final.kept-1") == {
        out / "final.kept-1" / weights.name: edited
    }
    assert [path.name for path in out.rglob("*kept*")] == ["final.kept-1"]


def test_a_run_with_no_list_of_its_files_still_replaces_them(trainer, out):
    trainer.train(out, {"eval.samples": 1, "eval.max_new_tokens": 2})
    (out / ".written").unlink()
    execute(*trainer.command("eval", "--out", out, "--profile"))
    extend(trainer, out, {"checkpoint.every": 1, "checkpoint.keep": 1})
    assert not list(out.rglob("*kept*"))


def test_files_that_are_named_like_a_runs_outlast_it(trainer, inputs, out):
    (out / "eval").mkdir(parents=True)
    data = shutil.copy(inputs / "eval.jsonl", out / "eval" / "step-1.jsonl")
    for name in ("eval/step-1.csv", "trace.json"):
        (out / name).write_text("mine")
    settings = {"data.eval": data, "train.steps": 1, "eval.samples": 1}
    trainer.train(out, settings | {"eval.max_new_tokens": 2}, ["--profile"])
    assert data.read_bytes() == (inputs / "eval.jsonl").read_bytes()
    for name in ("eval/step-1.csv", "trace.json"):
        assert (out / f"{name}.kept-1").read_text() == "mine"


def test_a_dump_leaves_another_index_alone(recipe, tmp_path):
    (tmp_path / "recipe.ftc").write_text(recipe)
    (tmp_path / "0-index.md").write_text("mine")
    said = ftc(
        "compile", "recipe.ftc", "-o", "t", "--dump-ir", ".", cwd=tmp_path, status=2
    ).stderr
    assert "would replace" in said
    assert (tmp_path / "0-index.md").read_text() == "mine"


def test_a_users_files_outlast_a_crash_while_a_model_is_replaced(trainer, out):
    trainer.train(out)
    add_own_files(out / "final")
    fault = Fault(out / "final" / "README.md", "kill", 1)
    extend(trainer, out, env=fault.environment(), status=-9)
    assert not (out / "final" / "README.md").exists()
    extend(trainer, out)
    assert read_own_files(out / "final") == OWN


def test_exporting_a_checkpoint_leaves_the_final_model(trainer, reference, out):
    trainer.train(out)
    before = read_tree(out)
    flags = ["export", "--out", out, "--resume", reference.checkpoint(2)]
    assert "give --to" in execute(*trainer.command(*flags), status=2).stderr
    assert read_tree(out) == before


def test_a_trainer_whose_folder_was_removed_leaves_the_next_run_alone(trainer, out):
    with running(trainer, out, 2, {"checkpoint.every": 1}) as old:
        out.rename(out.with_name("trash"))
        trainer.train(out, {"train.seed": 1})
        before = read_tree(out)
        old.stdout.read()
        assert old.wait() == 1
    assert read_tree(out) == before


def test_a_new_evaluation_scores_the_old_best_again(trainer, out):
    trainer.train(out)
    old = json.loads((out / "best" / "evaluation.json").read_text())
    weights = (out / "best" / "model.safetensors").read_bytes()
    settings = {"eval.limit": 4}
    flags = ["eval", "--out", out, "--init-from", out / "best"]
    rescored = json.loads(execute(*trainer.command(*flags, settings=settings)).stdout)

    # This rate ruins the model, so none of the further steps is better.
    flags = ["--allow-change", "train.epochs", "--allow-change", "optimizer.lr"]
    trainer.train(out, settings | {"train.epochs": 4, "optimizer.lr": 9}, flags)
    best = json.loads((out / "best" / "evaluation.json").read_text())
    assert (out / "best" / "model.safetensors").read_bytes() == weights
    assert best["step"] == old["step"]
    assert best["loss"] == pytest.approx(rescored["loss"])


def test_only_the_owner_can_read_cached_tokens(trainer, tmp_path):
    execute(*trainer.command("data"), env={"XDG_CACHE_HOME": str(tmp_path)})
    tokens = tmp_path / "ftc" / "tokens"
    assert list(tokens.iterdir())
    assert stat.S_IMODE(tokens.stat().st_mode) == 0o700


def test_a_bundle_holds_only_the_files_that_are_trained_on(tmp_path):
    for name in "abc":
        save(noise(), tmp_path / "set" / "images" / f"{name}.png")
        save(stripes([0, 255]), tmp_path / "set" / "masks" / f"{name}.png")
    (tmp_path / "set" / "owners.csv").write_text("private")
    (tmp_path / "set" / "used.txt").write_text("a\nb\n")
    (tmp_path / "recipe.ftc").write_text(PROBE)
    flags = ["--set", "data.root=set", "--set", "data.train=set/used.txt"]
    ftc("compile", "recipe.ftc", *flags, "--bundle", "-o", "bundle", cwd=tmp_path)
    names = sorted(path.name for path in read_tree(tmp_path / "bundle" / "data"))
    assert names == ["a.png", "a.png", "b.png", "b.png", "used.txt"]


@pytest.mark.parametrize("named", ["rows", "rows/**/*.csv"])
def test_a_bundle_holds_only_the_text_that_is_read(recipe, trainer, tmp_path, named):
    rows = tmp_path / "rows"
    (trainer.train(rows / "run").out / "held-out.csv").write_text("prompt,response\n")
    (rows / "a.csv").write_text("prompt,response,weight\nQ,B,1\n")
    (rows / "owners.txt").write_text("private")
    (tmp_path / "recipe.ftc").write_text(recipe)
    flags = ["--set", f"data.train={named}", "--set", "data.eval=none", "--bundle"]
    ftc("compile", "recipe.ftc", *flags, "-o", "bundle", cwd=tmp_path)
    shutil.rmtree(rows)
    assert [path.name for path in read_tree(tmp_path / "bundle" / "data")] == ["a.csv"]
    assert "1 example" in execute(tmp_path / "bundle" / "trainer", "data").stderr


def test_escapes_in_the_data_stay_text(trainer, tmp_path):
    named = write_jsonl(tmp_path / "a\x1b[2J.jsonl", [{"b\x1b[2J": "x"}])
    said = execute(*trainer.command("data", settings={"data.train": named}), status=2)
    assert "a\\x1b[2J" in said.stderr
    assert "\x1b" not in said.stderr
    row = {"prompt": "a\x9b2J", "response": "b", "weight": 1}
    cell = write_jsonl(tmp_path / "cell.jsonl", [row])
    shown = execute(*trainer.command("data", settings={"data.train": cell})).stdout
    assert "a\\u009b2J" in shown


def test_ftc_run_needs_no_home(recipe, tmp_path):
    (tmp_path / "recipe.ftc").write_text(recipe)
    env = {"XDG_CACHE_HOME": "/dev/null/.cache", "TMPDIR": str(tmp_path)}
    ftc("run", "recipe.ftc", "data", cwd=tmp_path, env=env)

    # It runs nothing from a folder that others can fill.
    (cache,) = tmp_path.glob("ftc-trainers-*")
    cache.chmod(0o777)
    said = ftc("run", "recipe.ftc", "data", cwd=tmp_path, env=env, status=2).stderr
    assert "XDG_CACHE_HOME" in said


def test_a_folders_name_need_not_be_utf8(recipe, inputs, tmp_path):
    folder = shutil.copytree(inputs, tmp_path / os.fsdecode(b"caf\xe9"))
    (folder / "recipe.ftc").write_text(recipe.replace(f"{inputs}/", ""))

    def run(*flags):
        command = [BUILD / "bin" / "ftc", "run", "recipe.ftc", *flags]
        return subprocess.run(command, cwd=folder, capture_output=True, check=True)

    run("--set", "log.tensorboard=true")
    flags = ["--set", "train.epochs=4", "--allow-change", "train.epochs"]
    assert b"resuming after step 15" in run(*flags).stderr
    assert (folder / "runs" / "recipe" / "report.html").exists()
