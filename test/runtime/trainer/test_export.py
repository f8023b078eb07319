"""The next tool loads the model that was trained, or else refuses it."""

import pytest
from transformers import AutoConfig

from harness.trainer import ftc

ONE_STEP = {"train.steps": 1}


def with_model(recipe, definitions, kind):
    recipe = recipe.replace("model causal_lm", f"model {kind}")
    return definitions + recipe.replace(", dropout = 0.1", "")


def test_a_wrapper_that_changes_nothing_is_a_stock_model(compiler, recipe, out):
    own = with_model(recipe, "def model same(batch) { return llama(batch) }", "same")
    compiler.compile(own).train(out, ONE_STEP)
    assert AutoConfig.from_pretrained(out / "final").model_type == "llama"


def test_other_mathematics_claim_no_stock_model(compiler, recipe, inputs, out):
    definitions = """
    def sharpen(x) { return 3 * x }
    def model sharp(batch) { return sharpen(causal_lm(batch)) }
    """
    run = compiler.compile(with_model(recipe, definitions, "sharp")).train(
        out, ONE_STEP
    )
    with pytest.raises(ValueError, match="does not recognize this architecture"):
        AutoConfig.from_pretrained(out / "final")

    later = recipe.replace(str(inputs / "model"), str(out / "final"))
    (out / "stock.ftc").write_text(later)
    assert "import its" in ftc("check", out / "stock.ftc", status=2).stderr
    imports = f'import "{out}/final/definitions.ftc"'
    loaded = compiler.compile(with_model(later, imports, "sharp"))
    again = loaded.train(out / "again", ONE_STEP)
    assert again.column("loss", "eval")[0] == run.column("loss", "eval")[-1]
