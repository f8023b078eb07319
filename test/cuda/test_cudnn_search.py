"""A trainer searches on past an old cuDNN, and uses one for what it can do."""

import pytest

from cuda.test_images import compile_case
from cuda.workloads import ALIGNED_BF16, read_outcome
from harness.gpu import (
    CUDNN,
    DOUBLES,
    WITH_CUDNN,
    Gpu,
    list_toolkit_libraries,
    needs_cudnn,
)
from parity.images import make_zoo

pytestmark = needs_cudnn

OLD = CUDNN / "old"
ONE_STEP = {"train.steps": 1}
TOO_OLD = "cuDNN 9.13.0 is older than 9.18.1"


@pytest.fixture
def train(workload):
    def run(*libraries, **variables):
        return workload(ALIGNED_BF16).on_gpu(
            ONE_STEP, arch=90, libraries=(DOUBLES, *libraries), variables=variables
        )

    return run


def test_an_old_cudnn_is_passed_over(train):
    run = train(OLD, CUDNN)
    assert run.count("cudnn-backward") > 0
    assert read_outcome(run) == read_outcome(train(CUDNN))


def test_the_newest_of_the_old_ones_is_named(train):
    assert TOO_OLD in train(OLD).stderr
    assert TOO_OLD in train(CUDNN, OLD, FTC_SIM_CUDNN_VERSION="90100").stderr


def test_the_real_cudnn_gets_its_own_parts(train, tmp_path):
    """The loader would give it the old one's. It can't start without a GPU."""
    for path in list_toolkit_libraries("libcudnn*.so.9"):
        (tmp_path / path.name).symlink_to(path)
    if not (tmp_path / "libcudnn.so.9").exists():
        pytest.skip("cuDNN is not in the toolkit's folder")
    assert "cuDNN did not start" in train(OLD, tmp_path).stderr


def test_an_old_cudnn_still_convolves(compiler, tmp_path):
    trainer = compile_case(make_zoo(tmp_path, compiler), "f32")
    gpu = Gpu(libraries=WITH_CUDNN, variables={"FTC_SIM_CUDNN_VERSION": "90100"})
    run = trainer.train(tmp_path / "out", ONE_STEP, gpu=gpu)
    assert run.count("cudnn-convolution") > 0
    assert not any("ftc_convolution" in line for line in run.log)
