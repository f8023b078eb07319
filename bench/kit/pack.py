"""Packs all that is needed to check and time the CUDA back end on another machine."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from run import PRECISIONS, read_steps

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("FTC_BUILD", ROOT / "build"))
TOOLCHAIN = (ROOT / ".deps" / "toolchain").resolve()

QWEN = {
    "model_type": "qwen2",
    "vocab_size": 151936,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "rope_theta": 1e6,
    "rms_norm_eps": 1e-6,
    "tie_word_embeddings": True,
}
TINY_QWEN = QWEN | {
    "vocab_size": 264,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def execute(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stderr, end="", file=sys.stderr)
        sys.exit(result.returncode)
    return result.stdout


def compile_recipe(name: str, trainer: Path, *flags: object) -> None:
    execute(BUILD / "bin" / "ftc", "compile", HERE / name, "-o", trainer, *flags)


def copy_stripped(source: Path | str, destination: Path) -> None:
    execute(TOOLCHAIN / "bin" / "llvm-strip", source, "-o", destination)


class Packer:
    def __init__(self, scratch: Path, arch: str) -> None:
        self.scratch, self.kit, self.arch = scratch, scratch / "gpu-kit", arch
        for folder in ("trainers", "lib", "model"):
            (self.kit / folder).mkdir(parents=True)
        for name in ("run.py", "torch_qwen.py"):
            shutil.copy(HERE / name, self.kit)
        samples = ROOT / "recipes" / "samples"
        shutil.copy(samples / "calendar_train.jsonl", self.kit / "train.jsonl")

    def add_trainer(self, name: str, recipe: str, *settings: str) -> None:
        """With its CUDA text, and the libraries that it takes from the toolchain."""
        print(f"compiling {name} for {self.arch}", file=sys.stderr)
        trainer, dump = self.scratch / name, self.scratch / f"{name}.dump"
        flags = [f"--set={setting}" for setting in settings]
        flags += ["--target=cuda", f"--arch={self.arch}", f"--dump-ir={dump}"]
        compile_recipe(recipe, trainer, *flags)
        copy_stripped(trainer, self.kit / "trainers" / name)
        (text,) = dump.glob("*-kernels.cu")
        shutil.copy(text, self.kit / "trainers" / f"{name}.cu")
        for library, path in re.findall(r"(\S+) => (/.*) \(", execute("ldd", trainer)):
            if Path(path).resolve().is_relative_to(TOOLCHAIN):
                copy_stripped(path, self.kit / "lib" / library)

    def add_parity(self, precision: str) -> list[dict[str, float]]:
        """Returns the steps of the CPU's run."""
        setting = f"train.precision={precision}"
        self.add_trainer(precision, "parity.ftc", setting)
        trainer, out = self.scratch / "cpu", self.scratch / f"{precision}.run"
        compile_recipe("parity.ftc", trainer, f"--set={setting}")
        execute(trainer, "--out", out, f"--set=data.train={self.kit / 'train.jsonl'}")
        return read_steps(out)

    def add_benchmark(self, tiny: bool, examples: int) -> dict[str, int]:
        config, length = (TINY_QWEN, 32) if tiny else (QWEN, 1024)
        (self.kit / "model" / "config.json").write_text(json.dumps(config, indent=2))
        self.add_trainer(
            "bench",
            "bench.ftc",
            f"model.from={self.kit / 'model'}",
            f"data.max_length={length}",
            f"train.micro_tokens={examples * length}",
        )
        return {"length": length, "examples": examples}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev gpu-kit",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("-o", "--output", type=Path, default=BUILD / "gpu-kit.tar.gz", help="the kit")
    add("--arch", default="sm_80,sm_90", help="the GPUs, as for ftc compile")
    add("--examples", type=int, default=8, help="in a pass of the benchmark")
    add("--tiny", action="store_true", help="a benchmark that a simulated GPU can run")
    arguments = parser.parse_args()
    if arguments.examples < 1:
        parser.error("--examples must be at least 1")
    if not arguments.output.parent.is_dir():
        parser.error(f"there is no folder {arguments.output.parent}")

    with tempfile.TemporaryDirectory() as scratch:
        packer = Packer(Path(scratch), arguments.arch)
        manifest = {
            "parity": {name: packer.add_parity(name) for name in PRECISIONS},
            "benchmark": packer.add_benchmark(arguments.tiny, arguments.examples),
        }
        (packer.kit / "kit.json").write_text(json.dumps(manifest, indent=2))
        with tarfile.open(arguments.output, "w:gz", compresslevel=6) as archive:
            archive.add(packer.kit, packer.kit.name)
        unpacked = sum(path.stat().st_size for path in packer.kit.rglob("*"))
    print(
        f"{arguments.output}: {arguments.output.stat().st_size / 2**20:.1f} MiB, "
        f"{unpacked / 2**20:.1f} MiB unpacked. On the GPU's machine:\n"
        f"  tar xf {arguments.output.name} && python3 gpu-kit/run.py"
    )


if __name__ == "__main__":
    main()
