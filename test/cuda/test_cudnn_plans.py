"""The real cuDNN, with no device, builds the plans that real models ask for."""

import json

import pytest

from harness.gpu import CUDNN, DOUBLES, Gpu, needs_cudnn
from harness.trainer import execute

pytestmark = needs_cudnn

SMALL = {"heads": 14, "kv_heads": 2, "head": 64}  # Qwen2.5-0.5B
LARGE = {"heads": 28, "kv_heads": 4, "head": 128}  # Qwen2.5-7B
ARCHES = (80, 86, 89, 90, 100, 120)
AMPERE_KERNELS = (80, 86, 89, 120)
NOT_DETERMINISTIC = "cuDNN's is not deterministic on this GPU"


def get_workspace_bytes(shape, tokens):
    """As docs/abi.md has the compiler work it out."""
    return max(32 << 20, tokens * shape["heads"] * (8192 + 16 * shape["head"]))


@pytest.fixture
def ask(bin_dir, tmp_path):
    """For forward and backward: why it is declined, or why each pass is refused."""

    def ask(arch, shape, passes=(), tokens=4096, deterministic=True, **options):
        attention = {"dtype": "bf16", "scale": 0.125, "window": 0, "dropout": 0} | shape
        plan = {
            "arena_bytes": 0,
            "workspace_bytes": options.pop("room", get_workspace_bytes(shape, tokens)),
            "bounds": dict.fromkeys(["tokens", "rows", "examples"], tokens),
            "recompute": "none",
            "optimized": True,
            "variables": [],
            "functions": {},
            "kernels": [
                {"name": "", "location": "", "attention": attention | {"backward": b}}
                for b in (False, True)
            ],
        }
        request, log = tmp_path / "request.json", tmp_path / "log"
        request.write_text(
            json.dumps({"plan": plan, "deterministic": deterministic, "passes": passes})
        )
        log.write_text("")
        libraries = options.pop("libraries", (DOUBLES, CUDNN))
        switches = {f"FTC_SIM_CUDNN_{k.upper()}": str(v) for k, v in options.items()}
        gpu = Gpu(arch, libraries=libraries, variables=switches | {"FTC_SIM_LOG": log})
        result = execute(bin_dir / "ftc-cudnn-plans", request, env=gpu.environment())
        ask.log = log.read_text().splitlines()
        return json.loads(result.stdout)

    return ask


def list_passes(tokens, most_examples):
    """One pass for each bucket, with one long example and as many more as fit."""
    passes = []
    for longest in (128 << n for n in range((tokens // 128).bit_length())):
        first = longest // 2 + 1
        for count in (1, *((1 << n) + 1 for n in range(most_examples.bit_length()))):
            if count >= tokens // longest and first + count - 1 <= tokens:
                passes.append([first] + [1] * (count - 1))
    return passes


def estimate_backward_bytes(arch, shape, lengths, tokens, deterministic):
    """The workspace that docs/cuda.md says backward wants, to within a tenth."""
    heads, head = shape["heads"], shape["head"]
    sequences, longest = len(lengths), 2 * (lengths[0] - 1)
    if arch in AMPERE_KERNELS:
        return 12 * heads * head * sequences * longest
    squares = 2 * heads * sequences * longest**2 if arch == 90 and deterministic else 0
    return (8 if deterministic else 12) * heads * head * tokens + squares


def check_passes(ask, arch, shape, passes, tokens, deterministic, **options):
    forward, backward = ask(arch, shape, passes, tokens, deterministic, **options)
    assert forward == [None] * len(passes)
    if deterministic and arch in AMPERE_KERNELS:
        assert backward == NOT_DETERMINISTIC
        return
    room = get_workspace_bytes(shape, tokens)
    for lengths, refusal in zip(passes, backward, strict=True):
        wanted = estimate_backward_bytes(arch, shape, lengths, tokens, deterministic)
        if refusal is None:
            assert wanted <= room
        else:
            assert "of workspace" in refusal
            assert wanted > 0.9 * room


@pytest.mark.parametrize(
    ("arch", "shape", "deterministic"),
    [(80, SMALL, False), (90, SMALL, True), (100, LARGE, True), (120, LARGE, True)],
)
def test_cudnn_compiles_a_plan_for_each_direction(ask, arch, shape, deterministic):
    check_passes(ask, arch, shape, [[65] * 33], 4096, deterministic, compile=1)
    assert "cudnn-plan 33 128" in ask.log


def test_cudnn_has_an_engine_for_every_bucket(ask):
    check_passes(ask, 90, SMALL, list_passes(4096, 64), 4096, True)


@pytest.mark.long
@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("shape", [SMALL, LARGE], ids=["0.5B", "7B"])
@pytest.mark.parametrize("arch", ARCHES)
def test_cudnn_builds_every_plan(ask, arch, shape, deterministic):
    """Every bucket gets an engine, and every length of sequence is compiled."""
    check_passes(ask, arch, shape, list_passes(4096, 2048), 4096, deterministic)
    check_passes(ask, arch, shape, list_passes(32768, 256), 32768, deterministic)
    windowed = shape | {"dtype": "f16", "window": 100}
    check_passes(ask, arch, windowed, list_passes(4096, 16), 4096, deterministic)
    one_each = {lengths[0]: lengths for lengths in reversed(list_passes(4096, 32))}
    passes = list(one_each.values())
    check_passes(ask, arch, shape, passes, 4096, deterministic, compile=1)


def test_similar_passes_share_a_plan(ask):
    passes = [[300] * 9, [500, 400, 30], [257], [512] * 8]
    assert ask(90, SMALL, passes) == [[None] * 4] * 2
    assert ask.log.count("cudnn-plan 9 512") == 2
    assert sum(line.startswith("cudnn-plan") for line in ask.log) == 4


@pytest.mark.parametrize(
    ("arch", "change", "reason"),
    [
        (75, {"dtype": "f16"}, "cuDNN needs sm_80 or newer"),
        (90, {"dtype": "f32"}, "cuDNN needs bf16 or f16"),
        (90, {"dropout": 0.1}, "cuDNN would drop other weights than the seed decides"),
        (90, {"scale": -1}, "cuDNN needs a positive scale"),
        (
            90,
            {"head": 20},
            "cuDNN needs a head size that is a multiple of 8, up to 256",
        ),
    ],
)
def test_cudnn_is_not_loaded_for_what_it_cannot_do(ask, arch, change, reason):
    assert ask(arch, SMALL | change) == [reason] * 2
    assert "cudnn-handle" not in ask.log


def test_only_hopper_takes_wide_heads_backward(ask):
    wide = {"heads": 4, "kv_heads": 1, "head": 256}
    assert ask(90, wide) == [[], []]
    assert ask(100, wide)[1].endswith("up to 128")


def test_a_missing_or_old_cudnn_is_declined(ask):
    assert ask(90, SMALL, libraries=(DOUBLES,)) == ["libcudnn.so.9 was not found"] * 2
    old = "cuDNN 9.13.0 is older than 9.18.1"
    assert ask(90, SMALL, version=91300) == [old] * 2


def test_backward_is_declined_if_no_pass_could_fit(ask):
    forward, backward = ask(90, SMALL, room=1 << 20)
    assert forward == []
    assert "of workspace, not 1.0 MiB" in backward


def test_a_pass_of_too_many_examples_is_refused(ask):
    refusal = ["a pass has too many examples for cuDNN"]
    assert ask(100, SMALL, [[1] * 5000], tokens=8192) == [refusal] * 2
