"""One tiny trainer that shows how any file is read."""

import pytest

RECIPE = """
model decoder { width = 16, layers = 1, heads = 2, tokenizer = bytes, init = random }
data prompt_response { train = "/absent", max_length = 1024 }
loss cross_entropy {}
optimizer sgd { lr = 0.01 }
train { batch = 16, micro_tokens = 1024 }
"""


@pytest.fixture(scope="session")
def trainer(compiler):
    return compiler.compile(RECIPE)
