"""Bundles train in a root with only glibc, and the package without the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, read_jsonl
from harness.gpu import CudaTrainer
from harness.simt import needs_toolkit
from harness.trainer import Run, Trainer, execute, ftc, set_flags

UNSHARE = ("unshare", "--map-root-user", "--mount")
needs_namespaces = pytest.mark.skipif(
    subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0,
    reason="this user may not make a mount namespace",
)
GLIBC = "libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libresolv.so.2"
LOADER = Path("/lib64/ld-linux-x86-64.so.2")
SAMPLES = ROOT / "recipes" / "samples"
SHORT = {"train.steps": 2, "eval.every": "never"}
RECIPE = """
def model net(batch) {
  dim vocab = 257, embed = 8
  use table: embedding(vocab -> embed, init = normal(1))
  return dot(tanh(table(batch.ids)), table.weight, over embed)
}
model net { tokenizer = bytes, init = random }
data prompt_response { train = "parts/*.jsonl", eval = env("HELD_OUT", "held.jsonl") }
loss cross_entropy {}
optimizer sgd { lr = 0.1 }
train { steps = 2, batch = 2 }
"""


@pytest.fixture
def recipe(tmp_path):
    folder = tmp_path / "my é project"
    (folder / "parts").mkdir(parents=True)
    for name in ("parts/a.jsonl", "parts/b.jsonl", "held.jsonl"):
        shutil.copy(SAMPLES / "calendar_eval.jsonl", folder / name)
    (folder / "net.ftc").write_text(RECIPE)
    return folder / "net.ftc"


def train_in_bare_root(bundle, root):
    """Moves the bundle into a root that holds glibc and nothing else."""
    for folder in ("lib64", "glibc", "proc", "tmp"):
        (root / folder).mkdir(parents=True)
    shutil.copy(LOADER, root / "lib64")
    for name in GLIBC.split():
        shutil.copy(LOADER.resolve().with_name(name), root / "glibc")
    bundle.rename(root / "moved here")
    script = """mount --rbind /proc "$0/proc"
        exec env -i LD_LIBRARY_PATH=/glibc "$1" --root "$0" "/moved here/trainer" \
          --out /run"""
    execute(*UNSHARE, "sh", "-ec", script, root, shutil.which("unshare"))
    assert (root / "run" / "final" / "model.safetensors").exists()
    return Run(root / "run")


def assert_bundle_trains(recipe, folder, settings=None):
    flags = set_flags(settings)
    ftc("compile", recipe, *flags, "--arch=x86-64-v3", "-o", folder / "plain")
    expected = Trainer(folder / "plain").train(folder / "plain-run")
    ftc("compile", recipe, *flags, "--bundle", "-o", folder / "bundle")
    run = train_in_bare_root(folder / "bundle", folder / "root")
    for event in ("step", "eval"):
        assert run.column("loss", event) == expected.column("loss", event)
    return folder / "root" / "moved here"


@needs_namespaces
def test_a_bundle_needs_only_glibc(recipe, tmp_path):
    bundle = assert_bundle_trains(recipe, tmp_path)
    names = {str(path.relative_to(bundle)) for path in bundle.rglob("*.jsonl")}
    assert names == {"data/parts/a.jsonl", "data/parts/b.jsonl", "data/held.jsonl"}
    env = {"HELD_OUT": "/absent.jsonl"}
    result = execute(bundle / "trainer", "data", env=env, status=2, cwd=tmp_path)
    assert "/absent.jsonl" in result.stderr


def test_a_bundle_that_cannot_be_made_leaves_nothing(recipe):
    before = sorted(recipe.parent.rglob("*"))
    for flags, message in [
        (["-o", recipe.parent / "parts"], "name a new or empty folder"),
        (
            ["-o", recipe.parent / "new", "--set=data.eval=absent"],
            "absent: can't be read",
        ),
    ]:
        assert message in ftc("compile", recipe, "--bundle", *flags, status=2).stderr
    assert sorted(recipe.parent.rglob("*")) == before


@pytest.mark.long
@needs_namespaces
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("segmentation", {"model.widths": [4, 8], "train.steps": 2}),
        # Downloads SmolLM2-135M-Instruct.
        ("quickstart", SHORT | {"train.batch": 1, "checkpoint.every": "never"}),
    ],
)
def test_a_bundle_of_a_shipped_recipe(tmp_path, name, settings):
    assert_bundle_trains(ROOT / "recipes" / f"{name}.ftc", tmp_path, settings)


@pytest.mark.long
@needs_namespaces
def test_a_bundle_reads_parquet(recipe, tmp_path):
    from pyarrow import Table, parquet

    table = Table.from_pylist(read_jsonl(SAMPLES / "calendar_eval.jsonl"))
    parquet.write_table(table, tmp_path / "rows.parquet")
    assert_bundle_trains(recipe, tmp_path, {"data.train": tmp_path / "rows.parquet"})


@pytest.mark.long
@needs_toolkit
def test_a_bundle_for_a_gpu(recipe, tmp_path):
    flags = ["--arch=sm_80", "--set=train.precision=f32", "--dump-ir", tmp_path / "ir"]
    ftc("compile", recipe, *flags, "--bundle", "-o", tmp_path / "bundle")
    ftc("run", recipe, "--target=cpu", "--out", tmp_path / "cpu")
    shutil.rmtree(recipe.parent)
    text = (tmp_path / "ir" / "9-kernels.cu").read_text()
    trainer = CudaTrainer(tmp_path / "bundle" / "trainer", text, (80,))
    expected = pytest.approx(Run(tmp_path / "cpu").column("loss"), rel=1e-4)
    assert trainer.train(tmp_path / "gpu").column("loss") == expected


@pytest.mark.long
@needs_namespaces
@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is absent")
def test_the_package_works_without_the_checkout(tmp_path):
    execute(ROOT / "dev", "package")
    prefix, channels = tmp_path / "env", (BUILD / "channel", "conda-forge")
    create = ["micromamba", "create", "--yes", "--prefix", prefix, "ftc"]
    execute(*create, "--override-channels", *(f"--channel={c}" for c in channels))
    (record,) = prefix.glob("conda-meta/ftc-*.json")
    version = json.loads(record.read_text())["version"]
    assert ftc("--version").stdout == f"ftc {version}\n"

    hidden = {ROOT, BUILD, (ROOT / ".deps" / "toolchain").resolve()}
    script = f"""
        for folder; do [ ! -d "$folder" ] || mount -t tmpfs none "$folder"; done
        export PATH="$PWD/env/bin:/usr/bin:/bin"
        cp -r env/share/ftc/recipes/* env/share/ftc/examples/* .
        ftc run offline.ftc --target cpu --out text {" ".join(set_flags(SHORT))}
        ftc run segmentation.ftc --target cpu --set 'model.widths=[4, 8]' --smoke
        ftc plan dpo_custom.ftc --target cpu --patterns fuse_linears.pdll
        ftc compile offline.ftc --bundle -o bundle {" ".join(set_flags(SHORT))}
    """
    env = {"HOME": os.fspath(tmp_path)}
    said = execute(*UNSHARE, "sh", "-ec", script, "sh", *hidden, cwd=tmp_path, env=env)
    assert "FuseLinears (fuse_linears.pdll:8) fired" in said.stderr
    offline = ROOT / "recipes" / "offline.ftc"
    ftc("run", offline, "--target=cpu", "--out", tmp_path / "own", *set_flags(SHORT))
    losses = Run(tmp_path / "own").column("loss")
    assert Run(tmp_path / "text").column("loss") == pytest.approx(losses, rel=1e-4)
    bundled = train_in_bare_root(tmp_path / "bundle", tmp_path / "root")
    assert bundled.column("loss") == pytest.approx(losses, rel=1e-4)
