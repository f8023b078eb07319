"""Fixtures for every pytest file. What they return is defined in harness/."""

import os
from pathlib import Path

import pytest

from harness import BUILD, ROOT
from harness.trainer import Compiler

pytest.register_assert_rewrite("parity.matching", "cuda.workloads")


# Tests run side by side, and a thread that spins would hold up its partner.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="add the full-size runs")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    long = [item for item in items if item.get_closest_marker("long")]
    config.hook.pytest_deselected(items=long)
    items[:] = [item for item in items if item not in long]


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keeps ftc out of the user's cache, but leaves the hub's models in reach.

    NVRTC's output is found by content, so all workers and runs share it.
    """
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    scratch, shared = tmp_path_factory.mktemp("cache"), BUILD / "test" / "nvrtc"
    shared.mkdir(parents=True, exist_ok=True)
    (scratch / "ftc").mkdir()
    (scratch / "ftc" / "nvrtc").symlink_to(shared)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(usual / "huggingface"))
        patch.setenv("XDG_CACHE_HOME", str(scratch))
        yield


@pytest.fixture(scope="session")
def bin_dir():
    """The folder of the programs under test."""
    return BUILD / "bin"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def compiler(tmp_path_factory):
    """Turns recipes into trainers, each once in a session."""
    return Compiler(tmp_path_factory.mktemp("trainers"))
