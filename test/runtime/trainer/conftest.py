"""One tiny trainer, with dropout, that the tests of the loop share."""

import pytest

from harness.models import write_examples, write_model

RECIPE = """
model causal_lm {{ from = "{folder}/model", dropout = 0.1 }}
data prompt_response {{
  train = "{folder}/train.jsonl", eval = "{folder}/eval.jsonl"
  weight = "weight", max_length = 48
}}
loss cross_entropy {{}}
optimizer adamw {{ lr = env("LR", 1e-2), weight_decay = 0.1, clip_norm = 1.0 }}
schedule cosine {{ warmup = 0.1 }}
train {{ epochs = 3, batch = 5, micro_tokens = 64 }}
"""


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A model and 23 examples: five steps an epoch, the last of them short."""
    folder = tmp_path_factory.mktemp("inputs")
    write_model(folder / "model")
    lengths = [(3 + i % 7, 2 + i * 5 % 17) for i in range(23)]
    write_examples(folder / "train.jsonl", lengths)
    write_examples(folder / "eval.jsonl", lengths[:9], seed=1)
    return folder


@pytest.fixture(scope="session")
def recipe(inputs):
    return RECIPE.format(folder=inputs)


@pytest.fixture(scope="session")
def trainer(compiler, recipe):
    return compiler.compile(recipe)


@pytest.fixture(scope="session")
def reference(trainer, tmp_path_factory):
    """An undisturbed run that kept every checkpoint. Tests don't change it."""
    settings = {"checkpoint.every": 1, "checkpoint.keep": "all"}
    return trainer.train(tmp_path_factory.mktemp("reference"), settings)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
