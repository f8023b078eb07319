"""On real MPI ranks, every stage trains as one rank does."""

import json

import pytest
from safetensors.torch import load_file

from harness.models import EOS_ID, forget_tokens
from harness.trainer import execute, ftc, set_flags
from parity import images
from parity.cases import ADAMW, INPUTS, SGD, Case
from parity.families import FAMILIES
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    assert_updates_match,
    read_gradients,
    read_weights,
)
from parity.preference import make_pair_case
from parity.test_lora import LORA, assert_resumes_exactly, assert_trains_as_peft
from sharding.meshes import (
    GROUP_NORM,
    assert_no_race,
    assert_same_training,
    list_meshes,
    mesh,
)

EVERYDAY = [(2, 0, False), (3, 1, False), (4, 2, False), (3, 3, False)]


@pytest.mark.parametrize("sharding", list_meshes(EVERYDAY, (False, True)))
def test_text(text, sharding):
    compiled = text.fixed | ADAMW.settings | sharding
    assert_no_race(text.compiler.compile(text.recipe, compiled))
    expected = text.run(ADAMW.settings)
    assert_same_training(text.run(ADAMW.settings | sharding), expected, text.model)


@pytest.mark.parametrize("sharding", [mesh(2, 0), mesh(3, 1), mesh(3, 3)], ids=str)
def test_several_passes_on_each_rank(text, sharding):
    """Seven passes: two ranks have none in the last round."""
    settings = {"train.batch": 7, "train.accumulate": 4, "train.steps": 3}
    run = text.run(ADAMW.settings | sharding, settings)
    assert_same_training(run, text.run(ADAMW.settings, settings), text.model)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory, compiler):
    folder = tmp_path_factory.mktemp("pictures")
    case = images.make_unet(folder, compiler, classes=3, norm=GROUP_NORM)
    case.fixed |= {"model.norm": "group", "loss.kind": "cross_entropy"}
    case.fixed |= {"eval.every": 5, "eval.pictures": 2}
    return case


@pytest.mark.parametrize("sharding", list_meshes([(4, 3, False)]))
def test_images(pictures, sharding):
    compiled = pictures.fixed | SGD.settings | sharding
    assert_no_race(pictures.compiler.compile(pictures.recipe, compiled))
    run, expected = (pictures.run(SGD.settings | s) for s in (sharding, {}))
    assert_gradients_match(read_gradients(run), read_gradients(expected))
    assert_same_training(run, expected, pictures.model)
    assert run.column("confusion", "eval")[0] == expected.column("confusion", "eval")[0]
    assert run.column("pixels") == expected.column("pixels")
    assert (run.out / "eval" / "step-10.png").exists()


def test_batch_norm_follows_the_first_rank_and_says_so(tmp_path, compiler):
    case = images.make_unet(tmp_path, compiler)
    one_step = {"train.steps": 1}
    run = case.run(SGD.settings | mesh(3, 3), one_step)
    assert "sharding.ranks splits each batch" in run.stderr
    alone = case.run(SGD.settings, one_step | {"train.batch": 1})
    actual, expected = (read_weights(r.out / "final") for r in (run, alone))
    statistics = [name for name in expected if "running_" in name]
    assert statistics
    for name in statistics:
        assert actual[name] == pytest.approx(expected[name], rel=1e-4, abs=1e-6)

    trainer = compiler.compile(case.recipe, case.fixed | SGD.settings | mesh(3, 3))
    execute(*trainer.command("predict", "--out", run.out, case.root))
    assert len(list((run.out / "predictions").iterdir())) == images.IMAGES

    single = compiler.compile(case.recipe, case.fixed | SGD.settings)
    resumed = single.train(tmp_path / "one", one_step, ["--resume", run.checkpoint(1)])
    assert "was trained on 3 ranks" in resumed.stderr


@pytest.mark.long
def test_an_optimizer_that_sums_over_a_whole_tensor(tmp_path, compiler):
    case = Case(tmp_path, compiler, INPUTS / "extensions.ftc")
    del case.fixed["model.from"]
    case.fixed["optimizer.norm_type"] = "inf"
    base = case.run({}, {"optimizer.lr": 0, "train.steps": 1}).out / "final"
    assert_same_training(case.run(mesh(3, 3)), case.run({}), base)


@pytest.mark.long
def test_an_optimizer_that_mixes_rows_keeps_them_whole(text, tmp_path):
    recipe = tmp_path / "mixing.ftc"
    recipe.write_text(
        text.recipe.read_text().replace("optimizer sgd", "optimizer mixing")
        + """
        def optimizer mixing(weight, gradient, lr = 0.01) {
          if len(axes(weight)) == 1 { return weight - lr * gradient }
          return weight - lr * flip(gradient, over axes(weight)[0])
        }"""
    )
    settings = set_flags(text.fixed | mesh(2, 2))
    compiled = ftc("compile", recipe, "-o", tmp_path / "trainer", *settings)
    assert "sharding.zero has no effect on" in compiled.stderr
    execute(tmp_path / "trainer", "--out", tmp_path / "run")
    alone = text.compiler.compile(recipe, text.fixed).train(tmp_path / "alone")
    actual = type(alone)(tmp_path / "run")
    assert_same_training(actual, alone, text.model)


@pytest.mark.parametrize("zero", [pytest.param(1, marks=pytest.mark.long), 3])
def test_trained_rows_and_whole_layers(tmp_path, compiler, zero):
    case = Case(tmp_path, compiler).with_model(FAMILIES["mistral"])
    # With the end, these fill slots of both ranks.
    forget_tokens(case.model, [64, 65, EOS_ID])
    settings = {"adapter.train_whole": ["norm"], "adapter.token_rows": 4}
    settings |= mesh(2, zero)
    run = assert_trains_as_peft(case, ADAMW, settings, tmp_path / "peft")
    assert "for the tokens [64,65,256]" in run.stderr
    assert_resumes_exactly(case, ADAMW.settings | LORA | settings, run)


def test_dpo_with_lora_and_generation_under_stage_3(tmp_path, compiler):
    case = make_pair_case(tmp_path, compiler, FAMILIES["qwen3"])
    compiled = ADAMW.settings | {"adapter.kind": "lora", "adapter.rank": 5}
    compiled |= {"eval.samples": 3, "eval.max_new_tokens": 6, "train.micro_tokens": 256}
    run, expected = (case.run(compiled | s) for s in (mesh(4, 3), {}))
    assert_losses_match(run.column("loss"), expected.column("loss"))
    assert_losses_match(run.column("loss", "eval"), expected.column("loss", "eval"))
    actual, wanted = (
        load_file(r.out / "final" / "adapter_model.safetensors")
        for r in (run, expected)
    )
    assert_updates_match(actual, wanted)
    answers = [(r.out / "eval" / "step-10.csv").read_bytes() for r in (run, expected)]
    assert answers[0] == answers[1]

    trainer = compiler.compile(case.recipe, case.fixed | compiled | mesh(4, 3))
    assert_no_race(trainer)
    lines = execute(*trainer.command("generate", "--out", run.out, "--json", "a", "b"))
    assert [json.loads(x)["prompt"] for x in lines.stdout.splitlines()] == ["a", "b"]
    merged = tmp_path / "merged"
    execute(*trainer.command("export", "--out", run.out, "--merge", "--to", merged))
    assert read_weights(merged).keys() == read_weights(case.model).keys()


@pytest.mark.parametrize(
    ("precision", "zero"),
    [
        pytest.param(p, z, marks=() if (p, z) == ("f16", 1) else pytest.mark.long)
        for p in ("bf16", "f16")
        for z in range(4)
    ],
)
def test_16_bits(text, precision, zero):
    """With an example to a pass on both sides, the same values are rounded."""
    compiled = SGD.settings | {"train.precision": precision, "checkpoint.dtype": "f32"}
    settings = {"train.accumulate": 3, "train.steps": 3}
    if precision == "f16":
        settings["train.loss_scale_initial"] = 1024
    run, expected = (text.run(compiled | s, settings) for s in (mesh(2, zero), {}))
    assert_gradients_match(read_gradients(run), read_gradients(expected))
    assert run.column("loss") == pytest.approx(expected.column("loss"), rel=2**-11)


def test_self_test_and_smoke(text, tmp_path):
    compiled = text.fixed | ADAMW.settings | mesh(3, 3)
    trainer = text.compiler.compile(text.recipe, compiled)
    assert "FAIL" not in execute(*trainer.command("self-test")).stdout
    run = trainer.train(tmp_path / "run", flags=["--smoke"])
    assert run.stderr.count("the smoke test passed") == 1
