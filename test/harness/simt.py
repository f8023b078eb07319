"""Builds CUDA text for the host, on the shim in test/cuda/simt, and launches it."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy
import pytest

from harness import BUILD
from harness.trainer import execute

SHIM = BUILD / "test" / "cuda" / "simt"
TOOLS = SHIM / "tools.json"
FAULT_STATUS = 70
ORDERS = ("forward", "reverse")

needs_toolkit = pytest.mark.skipif(
    not TOOLS.exists(), reason="ftc was built without a CUDA toolkit"
)

KERNEL = re.compile(
    r'^extern "C" __global__ void\s+__launch_bounds__\((?P<bounds>[^()]*)\)\s+'
    r"(?P<name>\w+)\((?P<parameters>(?://.*|[^{])*?)\{(?P<after>.*)",
    re.MULTILINE,
)


class Fault(AssertionError):
    """What the shim, a double or a sanitizer caught."""


@dataclass
class Count:
    """The argument for a `Count`, whose `total` points to `live`."""

    live: int
    padded: int
    start: int = 0


def _read_elements(kernel):
    """For each parameter, the N of the `// N elements` that ends its line, or -1."""
    elements = []
    for line in (kernel["parameters"] + kernel["after"]).splitlines():
        code, _, comment = re.sub(r"/\*.*?\*/", "", line).partition("//")
        declared = [-1 for part in code.split(")")[0].split(",") if part.strip()]
        if declared and (size := re.match(r" *(\d+) elements?\b", comment)):
            declared[-1] = int(size[1])
        elements += declared
    return elements


def _write_table(text):
    entries = []
    for kernel in KERNEL.finditer(text):
        words = [kernel["name"], kernel["bounds"].split(",")[0]]
        words += map(str, _read_elements(kernel))
        entries.append(f"SIMT_KERNEL({', '.join(words)})")
    assert len(entries) == len(re.findall(r'^extern "C" __global__', text, re.M))
    return "SIMT_MODULE(\n" + ",\n".join(entries) + ")\n"


def build(text, arch=80, sanitize=False):
    """The libraries are kept in the build folder, by a hash of all that made them."""
    flavour = SHIM / ("sanitized" if sanitize else "plain")
    flags, header = flavour.with_suffix(".rsp"), flavour.with_suffix(".pch")
    # These comments name the recipe's file, which differs from test to test.
    text = re.sub(r"^//.*", "", text, flags=re.MULTILINE)
    source = f"#define __CUDA_ARCH__ {arch}0\n#line 1\n{text}\n{_write_table(text)}"
    inputs = f"{source}{flags.read_text()}{header.stat().st_mtime_ns}"
    stem = SHIM / "kernels" / hashlib.sha256(inputs.encode()).hexdigest()[:16]
    library = stem.with_suffix(".so")
    if not library.exists():
        stem.parent.mkdir(exist_ok=True)
        path, partial = stem.with_suffix(".cpp"), stem.with_suffix(f".{os.getpid()}")
        # Another worker may be compiling the same text.
        partial.write_text(source)
        partial.rename(path)
        compiler = json.loads(TOOLS.read_text())["compiler"]
        execute(compiler, path, f"@{flags}", "-o", partial)
        partial.rename(library)
    return Kernels(library, arch, sanitize)


def _as_array(value):
    """A view of an array's or a tensor's memory, or None for anything else."""
    if isinstance(value, numpy.ndarray):
        return value
    if not hasattr(value, "data_ptr"):
        return None
    import torch

    # NumPy has no bf16.
    is_bf16 = value.dtype == torch.bfloat16
    return (value.detach().view(torch.int16) if is_bf16 else value.detach()).numpy()


@dataclass
class Kernels:
    library: Path
    arch: int
    sanitized: bool

    def environment(self):
        """What a process needs in order to load the library."""
        if not self.sanitized:
            return {}
        tools = json.loads(TOOLS.read_text())
        symbolizer = Path(tools["compiler"]).with_name("llvm-symbolizer")
        options = f"exitcode={FAULT_STATUS}:external_symbolizer_path={symbolizer}"
        return {
            "LD_PRELOAD": tools["asan"],
            "ASAN_OPTIONS": f"{options}:detect_leaks=0:malloc_context_size=0",
            "UBSAN_OPTIONS": options,
        }

    def launch(self, name, blocks, threads, arguments, shared_bytes=0, orders=ORDERS):
        """Changes the arrays and tensors among `arguments` in place.

        Each is aligned to 256 bytes, and one that is given twice is one buffer.
        The orders must agree bit for bit.
        """
        memory, words, buffers = bytearray(1), [], {}
        for value in arguments:
            if (array := _as_array(value)) is not None:
                if id(value) not in buffers:
                    memory += bytes(-len(memory) % 256 + 256)
                    buffers[id(value)] = len(memory), array
                    memory += array.tobytes()
                offset = buffers[id(value)][0]
                words.append(f"buffer:{offset},{array.nbytes},{array.itemsize}")
            elif isinstance(value, Count):
                words.append(f"count:{value.live},{value.start},{value.padded}")
            elif isinstance(value, float):
                words.append(f"float:{value!r}")
            else:
                words.append(f"int:{int(value)}")

        shape = [name, self.arch, blocks, threads, shared_bytes]
        results = {self._run([*shape, order, *words], memory) for order in orders}
        if len(results) > 1:
            raise Fault(f"{name} has a race: its results depend on the thread order")
        (result,) = results
        for offset, array in buffers.values():
            values = numpy.frombuffer(result, array.dtype, array.size, offset)
            array[...] = values.reshape(array.shape)

    def _run(self, words, memory):
        command = [BUILD / "bin" / "ftc-simt-launch", self.library, *map(str, words)]
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(memory)
            result = subprocess.run(
                command,
                stdin=file,
                capture_output=True,
                text=True,
                env=os.environ | self.environment(),
            )
            if result.returncode != 0:
                raise Fault(f"status {result.returncode}: {result.stderr[:4000]}")
            file.seek(0)
            return file.read()
