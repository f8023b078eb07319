"""Random recipes train as at -O0 in f64, on the CPU and on the simulated GPU.

FTC_RECIPE_SEEDS chooses them: `2000` is the first so many, and `17:18` one.
"""

import os
from dataclasses import dataclass

import pytest

from harness.gpu import compile_for_cuda
from harness.models import write_examples
from harness.simt import needs_toolkit
from harness.trainer import Compiler, Run
from parity.matching import (
    assert_gradients_match,
    assert_losses_match,
    global_norm,
    read_gradients,
)
from parity.random_recipes import make_recipe

SEEDS = range(*map(int, os.environ.get("FTC_RECIPE_SEEDS", "2").split(":")))


@dataclass
class Case:
    compiler: Compiler
    recipe: str
    settings: dict
    expected: Run

    def check(self, trainer, out):
        print(self.recipe, self.settings)
        run = trainer.train(out)
        assert_losses_match(run.column("loss"), self.expected.column("loss"))
        for step in 1, 2:
            actual = read_gradients(run, step)
            expected = read_gradients(self.expected, step)
            if global_norm(expected.values()) == 0:
                # A block can cancel itself, as `x - mean(x)` does along an axis of 1.
                assert expected
                assert actual.keys() == expected.keys()
                assert global_norm(actual.values()) == 0
            else:
                assert_gradients_match(actual, expected)


@pytest.fixture(scope="module", params=SEEDS)
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    recipe, execution = make_recipe(request.param)
    rows = write_examples(folder / "train.jsonl", [(5, 30), (1, 1), (9, 21)])
    data, compiler = {"data.train": rows}, Compiler(folder)
    plain = compiler.compile(recipe, data | {"train.precision": "f64"}, ["-O0"])
    settings = data | execution | {"train.precision": "f32"}
    yield Case(compiler, recipe, settings, plain.train(folder / "plain"))
    # A long run would fill the disk.
    for trainer in compiler.trainers.values():
        trainer.path.unlink()


def test_cpu(case, tmp_path):
    case.check(case.compiler.compile(case.recipe, case.settings), tmp_path)


@needs_toolkit
def test_gpu(case, tmp_path):
    case.check(compile_for_cuda(case.compiler, case.recipe, case.settings), tmp_path)
