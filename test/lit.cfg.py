"""Runs the *.mlir, *.ftc and *.test files against the tools in $FTC_BUILD/bin."""

import os
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parents[1]
build = Path(os.environ.get("FTC_BUILD", root / "build")).resolve()
toolchain = root / ".deps" / "toolchain"

config.name = "ftc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ftc", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(root / "test")
config.test_exec_root = str(build / "lit")
config.substitutions.append(("%{root}", str(root)))
config.substitutions.append(("%{plugins}", str(build / "test" / "plugins")))
config.substitutions.append(("%{python}", str(toolchain / "bin" / "python")))
config.environment["FTC_BUILD"] = str(build)
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), str(toolchain / "libexec" / "llvm"), os.environ["PATH"]]
)
config.environment["HF_HUB_OFFLINE"] = "1"
config.environment["XDG_CACHE_HOME"] = str(build / "lit" / "cache")
