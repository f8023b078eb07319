"""Pairs, adapters and generation on the simulated GPU match the CPU."""

import pytest

from harness.gpu import Gpu, compile_for_cuda
from harness.models import EOS_ID, forget_tokens
from harness.simt import needs_toolkit
from parity.families import FAMILIES
from parity.matching import assert_losses_match, assert_updates_match
from parity.preference import make_pair_case
from parity.test_generation import PROMPTS, generate
from parity.test_lora import LORA, read_adapter
from parity.test_preference import SGD

pytestmark = needs_toolkit

UNMOVED = {"optimizer.lr": 0, "train.steps": 1}


@pytest.mark.parametrize(
    ("name", "precision", "sanitize"),
    [
        ("mistral", "f32", False),
        pytest.param("qwen3", "f32", True, marks=pytest.mark.long),
        pytest.param("qwen3", "bf16", False, marks=pytest.mark.long),
    ],
)
def test_lora_dpo_and_generation(tmp_path, compiler, name, precision, sanitize):
    case = make_pair_case(tmp_path, compiler, FAMILIES[name])
    forget_tokens(case.model, [64, EOS_ID])
    settings = case.fixed | SGD.settings | LORA | {"train.precision": precision}
    settings |= {"train.steps": 3, "optimizer.lr": 0.01, "checkpoint.dtype": "f32"}
    settings |= {"data.eval": "none", "train.micro_tokens": 512}
    settings |= {"adapter.train_whole": ["norm"]}
    on_cpu = compiler.compile(case.recipe, settings)
    on_gpu = compile_for_cuda(compiler, case.recipe, settings)
    gpu = Gpu(sanitize=sanitize, order="reverse")
    expected, actual = (
        on_cpu.train(tmp_path / "cpu"),
        on_gpu.train(tmp_path / "gpu", gpu=gpu),
    )
    assert_losses_match(actual.column("loss")[0], expected.column("loss")[0])
    if precision == "bf16":
        assert actual.column("grad_norm")[0] == pytest.approx(
            expected.column("grad_norm")[0], rel=2**-5
        )
        return
    assert_losses_match(actual.column("loss"), expected.column("loss"))
    first = read_adapter(on_cpu.train(tmp_path / "first", UNMOVED).out / "final")
    ours, theirs = (
        {n: t - first[n] for n, t in read_adapter(run.out / "final").items()}
        for run in (actual, expected)
    )
    for part in ("lora_B", "token_adapter", "norm"):
        assert_updates_match(
            *({n: t for n, t in each.items() if part in n} for each in (ours, theirs))
        )

    request = (expected.out, PROMPTS, "--max-new-tokens", 4)
    assert generate(on_gpu, *request, env=on_gpu.environment(gpu)) == generate(
        on_cpu, *request
    )
