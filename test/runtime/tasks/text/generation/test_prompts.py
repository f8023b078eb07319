"""Prompts are framed for `generate`, and for the next stage, as they were trained."""

import json
import subprocess

import pytest

from harness import write_jsonl
from harness.chat import DataViewer, talk, write_chat_tokenizer
from harness.models import TINY_LLAMA, write_model
from harness.trainer import execute, ftc, set_flags

SYSTEM = [{"role": "system", "content": "S"}]


class Model:
    """A tiny model with a template, and rows that mostly share a system prompt."""

    def __init__(self, compiler, folder):
        from transformers import AutoTokenizer

        model = write_model(folder / "model", TINY_LLAMA | {"vocab_size": 300})
        self.oracle = AutoTokenizer.from_pretrained(write_chat_tokenizer(model))
        rows = [
            {"instruction": "Q", "output": "B", "system": system}
            for system in ["", "S", "S"]
        ]
        self.compiler = compiler
        self.recipe = (
            f'model causal_lm {{ from = "{model}" }}\n'
            f'data chat {{ train = "{write_jsonl(folder / "rows.jsonl", rows)}" }}\n'
            "loss cross_entropy {}\noptimizer sgd {}\ntrain { steps = 1 }\n"
            "eval { max_new_tokens = 2 }\n"
        )
        self.trainer = compiler.compile(self.recipe)
        self.out = self.trainer.train(folder / "run").out

    def generate(self, *flags, **options):
        command = self.trainer.command("generate", "--out", self.out, *flags)
        return execute(*command, **options)

    def frames(self, flags, messages):
        expected = self.oracle.apply_chat_template(messages, add_generation_prompt=True)
        answer = json.loads(self.generate("--json", *flags).stdout)
        return answer["prompt_ids"] == expected["input_ids"]


@pytest.fixture(scope="module")
def model(compiler, tmp_path_factory):
    return Model(compiler, tmp_path_factory.mktemp("prompts"))


def test_system_prompt_is_that_of_most_rows(model):
    assert model.frames(["Q"], SYSTEM + talk("Q"))
    assert 'system  "S"' in model.generate("Q").stderr
    assert model.frames(["--system", "", "Q"], talk("Q"))
    assert model.frames(
        ["--system", "T", "Q"], [SYSTEM[0] | {"content": "T"}, *talk("Q")]
    )


def test_given_weights_take_no_prompt_from_another_run(model, tmp_path):
    rows = [{"instruction": "Q", "output": "B"}]
    data = {"data.train": write_jsonl(tmp_path / "plain.jsonl", rows)}
    final = model.trainer.train(tmp_path / "plain", data).out / "final"
    assert model.frames(["--init-from", final, *set_flags(data), "Q"], talk("Q"))


def test_messages(model):
    line = json.dumps({"messages": talk("Q", "B", "R")})
    assert model.frames(["--messages", line], talk("Q", "B", "R"))
    assert "give --messages" in model.generate(line, status=2).stderr


def test_answers_line_up_with_their_prompts(model):
    command = model.trainer.command("generate", "--json", "--out", model.out)
    lines = subprocess.check_output(command, input=b"Q\n\nR\n").splitlines()
    assert [json.loads(line)["prompt"] for line in lines] == ["Q", "", "R"]


def test_another_template_and_a_mistyped_folder_are_refused(model):
    flags = ["--set", "data.prompt_template=<{instruction}>", "Q"]
    assert "data.prompt_template: was" in model.generate(*flags, status=2).stderr
    flags = ["eval", "--out", model.out.with_name("rnu"), "--set", "data.eval=0.3"]
    result = execute(*model.trainer.command(*flags), status=2)
    assert "there is no such folder" in result.stderr


def test_pairs_are_framed_as_the_stage_before_was(model, compiler, tmp_path):
    plain = compiler.compile(model.recipe, {"data.kind": "prompt_response"})
    pairs = DataViewer(compiler, "preference", tmp_path)
    rows = [{"prompt": "Q", "chosen": "B", "rejected": "C"}]
    [after_chat] = pairs.examples(rows, tokenizer=model.out / "final")
    assert pairs.text(after_chat).startswith("<|im_start|>user")
    [after_plain] = pairs.examples(
        rows, tokenizer=plain.train(tmp_path / "run").out / "final"
    )
    assert pairs.text(after_plain) == "<s>Q\nB</s>"


def test_generate_and_export_need_no_training_data(model, tmp_path):
    absent = ["--set", f"data.train={tmp_path / 'gone.jsonl'}"]
    assert model.frames([*absent, "Q"], SYSTEM + talk("Q"))
    flags = ["export", "--out", model.out, "--to", tmp_path / "model", *absent]
    execute(*model.trainer.command(*flags))
    exported, final = (
        {path.name: path.read_bytes() for path in folder.iterdir()}
        for folder in (tmp_path / "model", model.out / "final")
    )
    assert exported == final

    # The export alone knows the system prompt, and a base model has none.
    flags = ["generate", "--out", tmp_path, *absent, "Q"]
    alone = execute(*model.trainer.command(*flags, "--init-from", tmp_path / "model"))
    assert 'system  "S"' in alone.stderr
    assert "without the data" in execute(*model.trainer.command(*flags)).stderr


def test_the_starter_for_pairs_goes_through_the_template(model, tmp_path):
    ftc("init", "dpo", cwd=tmp_path)
    rows = [{"prompt": word, "chosen": "B", "rejected": "C"} for word in "QR"]
    write_jsonl(tmp_path / "train.jsonl", rows)
    flags = ["dpo.ftc", "--set", f"model.from={model.out.with_name('model')}"]
    flags += ["--set", "data.max_length=48"]
    shown = ftc("run", *flags, "data", "--json", cwd=tmp_path).stdout
    pair = json.loads(shown)
    for side, answer in [("ids", "B"), ("rejected_ids", "C")]:
        messages = talk(rows[pair["line"] - 1]["prompt"], answer)
        assert pair[side] == model.oracle.apply_chat_template(messages)["input_ids"]
