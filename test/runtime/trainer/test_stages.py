"""What one run writes means the same to the command or the run that reads it."""

import json
import math
import shutil

import pytest

from harness import ROOT, write_jsonl
from harness.chat import CHATML, talk, write_chat_tokenizer
from harness.models import TINY_LLAMA, write_model
from harness.trainer import execute

CONFIG = TINY_LLAMA | {"vocab_size": 280, "num_hidden_layers": 1}
LORA = {"adapter.kind": "lora", "adapter.rank": 2, "adapter.alpha": 4}
STRONGER = LORA | {"adapter.alpha": 16}
DPO = {"data.kind": "preference", "loss.kind": "dpo"}


class Project:
    """A base model without a template, and rows for both chat and DPO."""

    def __init__(self, folder, compiler):
        self.compiler = compiler
        self.base = write_model(folder / "base", CONFIG)
        write_chat_tokenizer(self.base, template=None)
        self.template = folder / "chat.jinja"
        self.template.write_text(CHATML)
        rows = [
            {"prompt": talk(word), "response": word, "chosen": word, "rejected": "no"}
            for word in ["a", "bc", "def"]
        ]
        path = write_jsonl(folder / "rows.jsonl", rows)
        self.recipe = f"""
            model causal_lm {{ from = "{self.base}" }}
            data chat {{ train = "{path}", eval = "{path}", max_length = 64 }}
            loss cross_entropy {{}}
            optimizer adamw {{ lr = 0.01 }}
            train {{ epochs = 3 }}
            eval {{ max_new_tokens = 2 }}
            checkpoint {{ every = 1, keep = all }}
        """
        self.framing = {"data.chat_template": self.template}
        self.sft = self.compile(LORA).train(folder / "sft", self.framing)
        self.adapter = self.sft.out / "final"

    def compile(self, settings):
        return self.compiler.compile(self.recipe, settings)

    def run(self, compiled, *flags, settings=None, status=0):
        settings = self.framing if settings is None else settings
        command = self.compile(compiled).command(*flags, settings=settings)
        return execute(*command, status=status)


@pytest.fixture(scope="module")
def project(tmp_path_factory, compiler):
    return Project(tmp_path_factory.mktemp("project"), compiler)


def read_stop_ids(model):
    return json.loads((model / "generation_config.json").read_text())["eos_token_id"]


def test_a_second_adapter_keeps_the_template_and_its_end(project, tmp_path):
    given = {"model.from": project.adapter}
    final = project.compile(LORA | DPO).train(tmp_path, given).out / "final"
    assert len(read_stop_ids(project.adapter)) > 1
    assert read_stop_ids(final) == read_stop_ids(project.adapter)
    assert (final / "chat_template.jinja").read_text() == CHATML


def test_a_bare_adapter_takes_the_rest_from_its_base(project, tmp_path):
    base = shutil.copytree(project.base, tmp_path / "base")
    shutil.copy(project.template, base / "chat_template.jinja")
    bare = tmp_path / "bare"
    bare.mkdir()
    shutil.copy(project.adapter / "adapter_model.safetensors", bare)
    config = (project.adapter / "adapter_config.json").read_text()
    config = config.replace(str(project.base), str(base))
    (bare / "adapter_config.json").write_text(config)
    run = project.compile(LORA).train(tmp_path / "run", {"model.from": bare})
    assert run.column("loss", "eval")[0] == project.sft.column("loss", "eval")[-1]
    assert (run.out / "final" / "chat_template.jinja").read_text() == CHATML
    assert read_stop_ids(run.out / "final") == read_stop_ids(project.adapter)


def test_a_prompt_is_framed_as_the_rows_were(project, compiler, tmp_path):
    def frame(compiled):
        result = project.run(compiled, "generate", "--json", "--out", tmp_path, "Q")
        return json.loads(result.stdout)["prompt_ids"]

    assert frame(LORA | DPO) == frame(LORA)
    trainer = compiler.compile(ROOT / "recipes" / "offline.ftc")
    for template, text in [("<{prompt}>", b"<Q>\n"), ("{prompt}{response}", b"Q\n")]:
        settings = {"data.prompt_template": template, "eval.max_new_tokens": 1}
        flags = ["generate", "--json", "--out", tmp_path, "Q"]
        result = execute(*trainer.command(*flags, settings=settings))
        assert bytes(json.loads(result.stdout)["prompt_ids"]) == text


def test_a_run_is_not_read_with_another_alpha_or_template(project, tmp_path):
    out = ["--out", project.sft.out]
    result = project.run(STRONGER, "eval", *out, status=2)
    assert "adapter.alpha: was 4, is now 16" in result.stderr
    other = tmp_path / "other.jinja"
    other.write_text("x" + CHATML)
    flags = ["export", *out, "--to", tmp_path / "model"]
    result = project.run(LORA, *flags, settings={"data.chat_template": other}, status=2)
    assert "--allow-change data.chat_template" in result.stderr


def test_init_from_must_be_the_same_adapter(project, tmp_path):
    for compiled, path, message in [
        (STRONGER, project.adapter, "rank = 2 and alpha = 4"),
        (STRONGER, project.sft.checkpoint(3), "rank = 2 and alpha = 4"),
        (LORA, project.base, "this is no adapter"),
        (DPO, project.adapter, "the recipe has none"),
    ]:
        flags = ["--out", tmp_path, "--init-from", path]
        assert message in project.run(compiled, *flags, status=2).stderr


def test_eval_finds_the_reference_of_a_checkpoint(project, tmp_path):
    start = shutil.copytree(project.adapter, tmp_path / "start")
    trainer = project.compile(LORA | DPO)
    run = trainer.train(tmp_path / "run", project.framing, ["--init-from", start])
    flags = ["eval", "--out", tmp_path / "none", "--resume", run.checkpoint(3)]
    result = project.run(LORA | DPO, *flags)
    assert json.loads(result.stdout) == run.events("eval")[-1]

    moved = start.rename(tmp_path / "moved")
    flags = ["eval", "--out", run.out, "--init-from", moved]
    best = json.loads((run.out / "best" / "evaluation.json").read_text())
    assert (
        json.loads(project.run(LORA | DPO, *flags).stdout)["margin"] == best["margin"]
    )
    assert best["margin"] > 0

    shutil.rmtree(run.out / "final")
    env = {"XDG_CACHE_HOME": str(tmp_path / "empty")}
    again = trainer.train(run.out, project.framing, ["--init-from", moved], env=env)
    assert "scored the data" in again.stderr


def test_cached_scores_are_of_one_alpha(project, tmp_path):
    bare = shutil.copy(project.adapter / "adapter_model.safetensors", tmp_path)
    for name, adapter in [("weak", LORA), ("strong", STRONGER)]:
        trainer = project.compile(adapter | DPO)
        run = trainer.train(tmp_path / name, project.framing, ["--init-from", bare])
        assert run.column("loss")[0] == pytest.approx(math.log(2), abs=1e-4)


def test_a_run_goes_on_after_its_adapters_base_has_moved(project, tmp_path):
    adapter = shutil.copytree(project.adapter, tmp_path / "adapter")
    trainer = project.compile(LORA)
    first = trainer.train(tmp_path / "first", {"model.from": adapter})
    path = adapter / "adapter_config.json"
    moved = shutil.copytree(project.base, tmp_path / "moved")
    path.write_text(path.read_text().replace(str(project.base), str(moved)))
    flags = ["--resume", first.checkpoint(2)]
    second = trainer.train(tmp_path / "second", {"model.from": adapter}, flags)
    assert second.column("loss")[-1] == first.column("loss")[-1]


def test_a_reference_must_have_the_same_tokenizer(project, tmp_path):
    other = shutil.copytree(project.base, tmp_path / "other")
    path = other / "tokenizer.json"
    document = json.loads(path.read_text())
    ids = document["model"]["vocab"]
    ids["a"], ids["b"] = ids["b"], ids["a"]
    path.write_text(json.dumps(document))
    settings = project.framing | {"loss.reference": other}
    run = project.compile(DPO).train(tmp_path / "run", settings, status=2)
    assert "the reference has another tokenizer" in run.stderr
