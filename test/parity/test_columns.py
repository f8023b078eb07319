"""A loss reads columns of the data through `data.columns`."""

from functools import partial

import pytest
import torch
from torch.nn import functional

from harness import read_jsonl, write_jsonl
from harness.gpu import Gpu, compile_for_cuda
from harness.simt import needs_toolkit
from harness.trainer import ftc, outcome, set_flags
from parity import oracle
from parity.cases import BATCH, INPUTS, STEPS, Case
from parity.families import FAMILIES
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    assert_runs_match,
    read_history,
)

ADVANTAGES = [-1.5, 2, 0.25, -0.75, 0, 1, -2]


@pytest.fixture(scope="module")
def case(tmp_path_factory, compiler):
    case = Case(tmp_path_factory.mktemp("columns"), compiler, INPUTS / "columns.ftc")
    for path in (case.train_file, case.eval_file):
        rows = read_jsonl(path)
        for number, row in enumerate(rows):
            row |= {"advantage": ADVANTAGES[number], "flagged": number % 3 == 0}
        write_jsonl(path, rows)
    return case.with_model(FAMILIES["qwen2"])


def read_examples(case, path):
    examples = oracle.read_examples(case.model, path)
    for example, row in zip(examples, read_jsonl(path), strict=True):
        example.row = row
    return examples


def scored(model, example, batch):
    logits = oracle.trained_logits(model, example)
    scores = -functional.cross_entropy(logits, example.targets, reduction="none")
    terms = (
        -example.row["advantage"] * scores + 0.1 * example.row["flagged"] * scores**2
    )
    return terms.sum() / oracle.count_trained(batch)


@pytest.fixture(scope="module")
def expected(case):
    batches = oracle.take_batches(read_examples(case, case.train_file), BATCH, STEPS)
    make = partial(torch.optim.SGD, lr=0.003, momentum=0.9)
    history = oracle.train(oracle.load_model(case.model), batches, make, loss=scored)
    assert min(history.losses) < 0 < max(history.losses)
    return history


@pytest.mark.parametrize(
    ("ranks", "micro_batches"),
    [(1, 1), (1, 3), (2, 2)],
    ids=["whole", "split", "ranks"],
)
def test_a_signed_column_matches_pytorch(case, expected, ranks, micro_batches):
    run = case.run({"sharding.ranks": ranks}, {"train.accumulate": micro_batches})
    actual = read_history(run, case.model)
    assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)
    model = oracle.load_model(run.out / "final")
    loss = oracle.evaluate(model, read_examples(case, case.eval_file), scored)
    assert_losses_match(run.column("loss", "eval")[-1], loss)
    assert "advantage" not in run.stdout + run.stderr, "it is listed as unused"


@needs_toolkit
def test_on_a_gpu(case, expected, tmp_path):
    settings = {"train.precision": "f32", "train.steps": 2, "data.eval": "none"}
    trainer = compile_for_cuda(case.compiler, case.recipe, case.fixed | settings)
    run = trainer.train(tmp_path / "run", gpu=Gpu())
    assert_losses_match(run.column("loss"), expected.losses[:2])


@pytest.fixture
def trainer(case):
    return case.compiler.compile(case.recipe, case.fixed | {"sharding.ranks": 1})


def test_a_run_resumes_only_with_the_same_values(case, trainer, tmp_path):
    rows = read_jsonl(case.train_file)
    data = {"data.train": write_jsonl(tmp_path / "rows.jsonl", rows)}
    whole = trainer.train(tmp_path / "whole", data)
    resume = ("--resume", whole.checkpoint(4))
    assert (
        outcome(trainer.train(tmp_path / "again", data, resume))[1] == outcome(whole)[1]
    )

    rows[2]["advantage"] = 7
    write_jsonl(tmp_path / "rows.jsonl", rows)
    assert (
        "data.train" in trainer.train(tmp_path / "other", data, resume, status=2).stderr
    )


def test_a_table_spells_them_as_it_likes(trainer, tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text(
        "prompt,response,advantage,flagged\na,b,+1,TRUE\nc,d, -.5 ,false\ne,f,-2E-1,1\n"
    )
    examples = trainer.examples({"data.train": table, "data.eval": "none"})
    assert [list(example["columns"].values()) for example in examples] == [
        [1, 1],
        [-0.5, 0],
        [-0.2, 1],
    ]


@pytest.mark.parametrize("value", ["high", "1,5", "nan", "", None, 1e39, [1]], ids=str)
def test_what_is_no_number_names_its_row(case, trainer, tmp_path, value):
    rows = read_jsonl(case.train_file)
    rows[1]["advantage"] = value
    data = {"data.train": write_jsonl(tmp_path / "rows.jsonl", rows)}
    error = trainer.train(tmp_path / "run", data, status=2).stderr
    assert "rows.jsonl:2" in error
    assert "'advantage'" in error


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["advantage"], "no 'flagged'; it has"),
        (["advantage", "flagged", "level"], "never reads batch.level"),
        (["advantage", "flagged", "weights"], "already has 'weights'"),
        (["advantage", "flagged", "my score"], "is no name"),
    ],
)
def test_mistakes_in_the_list(case, columns, message):
    flags = set_flags(case.fixed | {"data.columns": columns})
    assert message in ftc("check", case.recipe, *flags, status=2).stderr
