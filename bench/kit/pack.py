"""Packs all that is needed to check and time the CUDA back end on another machine."""

import argparse
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import inputs
from declarations import Json, Row, Trainer, format_settings
from rows import SMALL, choose_rows, declare_rows
from runs import read_events

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("FTC_BUILD", ROOT / "build"))
TOOLCHAIN = (ROOT / ".deps" / "toolchain").resolve()
PUBLIC_DATA = ROOT.parent / "shared" / "data"

# A trainer loads these on first use, so ldd doesn't list them.
CODECS = ("libpng16.so.16", "libturbojpeg.so.0")
# Trainers share most of their bytes, so the window must reach back to the last one.
COMPRESSION = {"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 32 << 20}


def execute(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stderr, end="", file=sys.stderr)
        sys.exit(result.returncode)
    return result.stdout


def copy_stripped(source: Path | str, destination: Path) -> None:
    execute(TOOLCHAIN / "bin" / "llvm-strip", source, "-o", destination)


class Packer:
    def __init__(self, scratch: Path, arch: str, memory_gib: int) -> None:
        self.scratch, self.kit = scratch, scratch / "gpu-kit"
        self.arch, self.memory_gib = arch, memory_gib
        left_out = ("pack.py", "inputs.py", "recipes", "__pycache__")
        shutil.copytree(HERE, self.kit, ignore=shutil.ignore_patterns(*left_out))
        shutil.copy(HERE.parent / "unet.py", self.kit / "pytorch")
        for folder in ("trainers", "lib"):
            (self.kit / folder).mkdir()

    def add_inputs(self, trainers: list[Trainer], public: Path | None) -> None:
        inputs.write_data(self.kit / "data", public)
        for name, model in {t.model.name: t.model for t in trainers if t.model}.items():
            inputs.write_model(self.kit / "models" / name, model, public)

    def call_ftc(self, command: str, trainer: Trainer, *flags: object) -> str:
        settings = {
            **trainer.settings,
            trainer.data_key: self.kit / "data" / trainer.data,
        }
        if trainer.model:
            settings["model.from"] = self.kit / "models" / trainer.model.name
        recipe = HERE / "recipes" / f"{trainer.recipe}.ftc"
        ftc = BUILD / "bin" / "ftc"
        return execute(ftc, command, recipe, *format_settings(settings), *flags)

    def add_trainer(self, trainer: Trainer) -> Json:
        """With its CUDA text. Returns its plan."""
        print(f"compiling {trainer.name} for {self.arch}", file=sys.stderr)
        program, dump = self.scratch / trainer.name, self.scratch / f"{trainer.name}.ir"
        flags = ["--target=cuda", f"--arch={self.arch}"]
        flags.append(f"--set=train.memory={self.memory_gib} GiB")
        self.call_ftc("compile", trainer, *flags, f"--dump-ir={dump}", "-o", program)
        copy_stripped(program, self.kit / "trainers" / trainer.name)
        (text,) = dump.glob("*-kernels.cu")
        shutil.copy(text, self.kit / "trainers" / f"{trainer.name}.cu")
        return dict(json.loads(self.call_ftc("plan", trainer, *flags, "--json")))

    def add_libraries(self) -> None:
        """Those that trainers take from the toolchain."""
        codecs = [
            path for name in CODECS if (path := TOOLCHAIN / "lib" / name).exists()
        ]
        listing = execute("ldd", self.scratch / SMALL.name, *codecs)
        needed = [Path(path) for path in re.findall(r" => (/.*) \(", listing)]
        for path in {path.name: path for path in needed + codecs}.values():
            if path.resolve().is_relative_to(TOOLCHAIN):
                copy_stripped(path, self.kit / "lib" / path.name)

    def train_on_cpu(self, trainer: Trainer) -> list[Json]:
        program = self.scratch / f"{trainer.name}.cpu"
        self.call_ftc("compile", trainer, "--target=cpu", "-o", program)
        out = self.scratch / f"{trainer.name}.run"
        execute(program, "--out", out, "--threads=1")
        return read_events(out, "step")

    def add_rows(self, rows: list[Row], public: Path | None, jobs: int) -> Json:
        wanted = [SMALL, *(trainer for row in rows for trainer in row.list_trainers())]
        trainers = {trainer.name: trainer for trainer in wanted}
        on_cpu = {row.trainer.name: row.trainer for row in rows if row.needs_cpu_run}
        self.add_inputs(wanted, public)
        with ThreadPoolExecutor(jobs) as pool:
            plans = list(pool.map(self.add_trainer, trainers.values()))
            steps = list(pool.map(self.train_on_cpu, on_cpu.values()))
        self.add_libraries()
        return {
            "rows": [row.name for row in rows],
            "memory_gib": self.memory_gib,
            "plans": dict(zip(trainers, plans, strict=True)),
            "cpu_steps": dict(zip(on_cpu, steps, strict=True)),
        }

    def write_archive(self, path: Path) -> None:
        with (
            lzma.open(path, "wb", filters=[COMPRESSION]) as stream,
            tarfile.open(fileobj=stream, mode="w") as archive,
        ):
            archive.add(self.kit, self.kit.name)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev gpu-kit",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("-o", "--output", type=Path, default=BUILD / "gpu-kit.tar.xz", help="the kit")
    add("--arch", default="sm_90", help="the GPUs, as for ftc compile")
    add("--memory", type=int, default=70, metavar="GIB", help="of the GPU, to plan for")
    add("--only", nargs="+", default=[], metavar="ROW", help="names or globs")
    add("--data", type=Path, default=PUBLIC_DATA, help="the public data sets")
    add("--tiny", action="store_true", help="sizes that a simulated GPU can run")
    add("--jobs", type=int, default=2, help="trainers that are compiled at once")
    given = parser.parse_args()
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")
    for folder in {given.output.parent, given.data} - {PUBLIC_DATA}:
        if not folder.is_dir():
            parser.error(f"there is no folder {folder}")
    try:
        rows = choose_rows(declare_rows(given.tiny), given.only)
    except ValueError as error:
        parser.error(str(error))
    public = given.data if given.data.is_dir() and not given.tiny else None
    print(f"taking rows from {public or inputs.SAMPLES}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        packer = Packer(Path(scratch), given.arch, given.memory)
        try:
            manifest = packer.add_rows(rows, public, given.jobs) | {"tiny": given.tiny}
        except FileNotFoundError as error:
            parser.error(f"there is no {error.filename}")
        (packer.kit / "kit.json").write_text(json.dumps(manifest, indent=2))
        packer.write_archive(given.output)
        unpacked = sum(path.stat().st_size for path in packer.kit.rglob("*"))
    print(
        f"{given.output}: {given.output.stat().st_size / 2**20:.1f} MiB, "
        f"{unpacked / 2**20:.1f} MiB unpacked. On the GPU's machine:\n"
        f"  tar xf {given.output.name} && python3 gpu-kit/run.py"
    )


if __name__ == "__main__":
    main()
