"""ftc verify passes right steps, and names the parameter of a wrong one."""

import json

import pytest

from harness import ROOT, write_jsonl
from harness.gpu import WITH_NVRTC, compile_for_cuda
from harness.simt import needs_toolkit
from harness.trainer import ftc, set_flags

RECIPE = """
def model net(batch) {{
  dim vocab = 257, embed = 8
  use table: embedding(vocab -> embed, init = normal(1))
  param gain, shift: [embed] = ones
  return dot(tanh(table(batch.ids) * {gain}) + shift, table.weight, over embed)
}}
model net {{ tokenizer = bytes, init = random }}
data prompt_response {{ train = "absent.jsonl", max_length = 64 }}
loss cross_entropy {{}}
optimizer adamw {{ lr = 2e-5 }}
"""


@pytest.fixture
def write_recipe(tmp_path):
    def write(gain):
        (tmp_path / "recipe.ftc").write_text(RECIPE.format(gain=gain))
        return tmp_path / "recipe.ftc"

    return write


def list_failures(result):
    return [row for row in result.stdout.splitlines() if row.startswith("FAILED")]


def test_a_right_step_passes_and_leaves_no_file(write_recipe, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    recipe = write_recipe("(gain + stop_gradient(gain))")
    result = ftc("verify", recipe, env={"TMPDIR": str(scratch)})
    for check in ("loss", "the gradient of", "the update of", "finite differences"):
        assert check in result.stdout
    assert "without stop_gradient" in result.stderr
    assert not list(scratch.iterdir())


def test_a_gradient_that_misses_the_slope(write_recipe):
    recipe = write_recipe("(gain + floor(gain * 1e12) / 1e14)")
    (failure,) = list_failures(ftc("verify", recipe, status=1))
    assert "gradient of gain against finite differences" in failure


def test_a_sharded_recipe_takes_one_rank(write_recipe, tmp_path):
    config = tmp_path / "deepspeed.json"
    config.write_text(
        """{"zero_optimization": {"stage": 3}, "bf16": {"enabled": true},
        "gradient_accumulation_steps": 2, "gradient_clipping": 0}"""
    )
    mesh = set_flags({"sharding.ranks": 4, "sharding.deepspeed": config})
    result = ftc("verify", write_recipe("gain"), *mesh)
    assert "on one rank" in result.stderr
    assert "comparing bf16 on cpu" in result.stderr


@needs_toolkit
def test_on_a_gpu(compiler, write_recipe):
    recipe = write_recipe("gain")
    env = compile_for_cuda(compiler, recipe).environment(WITH_NVRTC)
    result = ftc("verify", recipe, "--arch", "sm_80", env=env)
    assert "comparing bf16 on cuda:0" in result.stderr


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("offline", {}),
        ("offline", {"train.precision": "bf16", "model.dropout": 0.1}),
        ("offline", {"train.precision": "f16", "adapter.kind": "lora"}),
        ("dpo_custom", {"loss.kind": "dpo"}),
        ("segmentation", {}),
        ("segmentation_multiclass", {}),
    ],
)
def test_shipped_recipes(name, settings):
    ftc("verify", ROOT / "recipes" / f"{name}.ftc", *set_flags(settings))


def test_a_rewrite_that_forgets_earlier_passes(write_recipe, tmp_path):
    patterns = tmp_path / "forget.pdll"
    patterns.write_text(
        """#include "ftc/Patterns.pdll"
        Pattern ForgetTheSum {
          let term = op<model.sum>;
          let total = op<model.add>(op<model.read>, term);
          AfterDifferentiate(total);
          replace total with term;
        }"""
    )
    result = ftc("verify", write_recipe("gain"), "--patterns", patterns, status=1)
    assert any("the gradient of shift" in row for row in list_failures(result))


# Each token also gets the one before it, unless `condition` is false there.
EARLIER = "take(table(batch.ids), maximum(index(tokens) - 1, 0), over tokens)"
MIXING = f"gain + where({{condition}}, {EARLIER}, 0)"


def test_an_example_that_sees_its_neighbour(write_recipe):
    ftc("verify", write_recipe(MIXING.format(condition="batch.positions > 0")))
    leaky = write_recipe(MIXING.format(condition="batch.positions >= 0"))
    (failure,) = list_failures(ftc("verify", leaky, status=1))
    assert "each example alone" in failure


def test_a_pair_shares_its_prompt_only_through_attention(write_recipe, tmp_path):
    row = {"prompt": "Q", "chosen": "B", "rejected": "C"}
    rows = write_jsonl(tmp_path / "pairs.jsonl", [row])
    pairs = {"data.kind": "preference", "loss.kind": "dpo", "data.train": rows}

    def count_shared(gain):
        flags = ["data", "--json", *set_flags(pairs)]
        return json.loads(ftc("run", write_recipe(gain), *flags).stdout)["shared"]

    mixing = MIXING.format(condition="batch.positions > 0")
    assert (count_shared("gain"), count_shared(mixing)) == (2, 0)
    flags = set_flags(pairs | {"data.share_prompt": True})
    assert (
        "attention alone" in ftc("check", write_recipe(mixing), *flags, status=2).stderr
    )
