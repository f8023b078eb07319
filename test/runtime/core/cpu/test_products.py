"""The products' unit tests again, on the paths that older CPUs take."""

import pytest

from harness.trainer import execute


@pytest.mark.parametrize(
    "env",
    [
        {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE"},
        {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        {"ONEDNN_MAX_CPU_ISA": "SSE41", "FTC_HIDE_CPU_FEATURES": "avx2,f16c"},
    ],
    ids=lambda env: env["ONEDNN_MAX_CPU_ISA"],
)
def test_without_16_bit_arithmetic(bin_dir, env):
    result = execute(bin_dir / "ftc-unit-tests", "--gtest_filter=Product.*", env=env)
    assert "[       OK ] Product." in result.stdout
