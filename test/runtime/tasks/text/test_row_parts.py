"""Every part of a row reaches the tokens or steers training, or the run stops."""

import json
import random
import re

import pytest

from harness import write_jsonl
from harness.chat import CHATML, DataViewer, talk, write_chat_tokenizer
from harness.models import TINY_LLAMA, write_model

THOUGHT = "<think>\nHm\n</think>\n\n"
# It shows reasoning in the last turn alone, and under a name of its own.
THINKS_LAST = CHATML.replace(
    "m.content",
    "('(' + m.thinking + ')' if m.thinking and loop.last else '') + m.content",
)
# It cuts reasoning from every turn, and prompts for it.
CUTS_THOUGHTS = CHATML.replace("m.content", "m.content.split('</think>')[-1]").replace(
    "assistant\\n", "assistant\\n<think>\\n"
)
CALL = {"name": "f", "arguments": '{"a": 1}'}


def writing_calls(call, condition="m.tool_calls"):
    """A template in which `call` is an expression of the function `f`."""
    return CHATML.replace(
        "{{ '<|im_start|>' + m.role",
        "{% set f = m.tool_calls[0].function if m.tool_calls %}"
        "{{ '<|im_start|>' + m.role",
    ).replace("m.content", f"({call} if {condition} else m.content)")


def reply(**fields):
    return {"messages": [*talk("Q"), {"role": "assistant", "content": "B"} | fields]}


@pytest.fixture
def chat(compiler, tmp_path):
    return DataViewer(compiler, "chat", tmp_path)


def test_reply_that_a_later_turn_would_cut_ends_an_example(chat):
    messages = talk("Q", "B", "R", "C", "S", "D")
    messages[1]["reasoning_content"] = "one"
    messages[5]["reasoning"] = "two"
    first, rest = chat.examples([{"messages": messages}], template=THINKS_LAST)
    assert chat.spans(first) == ["(one)B<|im_end|>"]
    assert chat.spans(rest) == ["C<|im_end|>", "(two)D<|im_end|>"]
    assert "one" not in chat.text(rest)


def test_thought_that_the_template_always_cuts_follows_its_prompt(chat):
    rows = [reply(content=THOUGHT + "B"), reply(reasoning_content="Hm")]
    for example in chat.examples(rows, template=CUTS_THOUGHTS):
        assert chat.text(example).endswith(f"assistant\n{THOUGHT}B<|im_end|>\n")
        assert chat.spans(example) == ["Hm\n</think>\n\nB<|im_end|>"]


@pytest.mark.parametrize("field", ["reasoning_content", "name", "citations"])
def test_field_that_the_template_never_reads_stops_the_run(chat, field):
    rows = [reply(id="7", created_at=5, audio=None), reply(**{field: "X"})]
    message = chat.refusal(rows)
    assert "rows.jsonl:2: " in message
    assert f'"{field}" of message 2' in message
    assert "data.allow_unused" in message
    assert len(chat.examples(rows, allow_unused=[field])) == 2


def test_second_call_that_the_template_skips_stops_the_run(chat):
    rows = [reply(content="", tool_calls=[{"function": CALL}] * 2)]
    assert '"tool_calls"' in chat.refusal(rows, template=writing_calls("f.name"))


def test_turns_that_are_context(chat):
    marks = [{"loss": False}, {"train": False}, {"loss_weight": 0.0}, {"masked": True}]
    marks += [{"weight": False}, {"content": " "}]
    rows = [{"messages": reply(**mark)["messages"] + talk("R", "C")} for mark in marks]
    examples = chat.examples([*rows, reply(content="")])
    assert [chat.spans(example) for example in examples] == [["C<|im_end|>"]] * 6
    assert "1 dropped as empty" in chat.messages
    [released] = chat.examples(rows[:1], version=1)
    assert chat.spans(released) == ["B<|im_end|>", "C<|im_end|>"]


def test_spellings_of_a_message_agree(chat):
    spellings = [
        talk("Q", "B"),
        talk(*([{"type": "text", "value": text}] for text in "QB")),
        [{"role": "user", "parts": [{"text": "Q"}]}, {"role": "model", "parts": ["B"]}],
        [{"speaker": "Human", "text": "Q"}, {"speaker": "Assistant", "text": "B"}],
        reply(content=None, refusal="B")["messages"],
    ]
    first, *others = chat.examples([{"messages": m} for m in spellings])
    assert [other["ids"] for other in others] == [first["ids"]] * 4


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (writing_calls("f.name + f.arguments", "m.content is none"), 'f{"a": 1}'),
        (writing_calls("f.name ~ f.arguments"), 'f{"a": 1}'),
        (
            writing_calls(
                "f.name + '{' + (f.arguments if f.arguments is string"
                " else 'a=' ~ f.arguments.a) + '}'"
            ),
            "f{a=1}",
        ),
    ],
)
def test_calls_take_the_form_that_the_template_needs(chat, template, expected):
    block = {"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}}
    rows = [
        reply(content=None, tool_calls=[{"function": CALL}]),
        reply(content="", function_call=CALL),
        reply(content=[block]),
    ]
    examples = chat.examples(rows, template=template)
    assert [chat.spans(e) for e in examples] == [[expected + "<|im_end|>"]] * 3


def test_reply_follows_a_turn_that_ends_differently_when_last(chat):
    template = CHATML.replace(
        "m.content", "m.content + ('.' if m.role == 'tool' and not loop.last else '')"
    )
    messages = talk("Q", "B", "7", "C")
    messages[2]["role"] = "tool"
    [example] = chat.examples([{"messages": messages}], template=template)
    assert chat.spans(example) == ["B<|im_end|>", "C<|im_end|>"]


def test_reply_starts_before_a_tag_that_resembles_the_prompts(chat):
    template = writing_calls("'<tool>' + f.name").replace(
        "assistant\\n", "assistant\\n<think>"
    )
    [example] = chat.examples(
        [reply(content="", function_call=CALL)], template=template
    )
    assert chat.spans(example) == ["<tool>f<|im_end|>"]


def test_special_token_in_a_reply_is_learned(chat):
    [example] = chat.examples([{"messages": talk("[TOOL_CALLS]", "[TOOL_CALLS]B")}])
    token = chat.tokenizer.token_to_id("[TOOL_CALLS]")
    assert example["ids"].count(token) == 1
    assert example["trained"][example["ids"].index(token)]


def test_parquet_values_that_are_json(chat):
    import pyarrow as pa
    import pyarrow.parquet as pq

    row = reply()
    texts = pa.array([json.dumps(message) for message in row["messages"]], pa.json_())
    path = chat.folder / "rows.parquet"
    pq.write_table(
        pa.table({"messages": pa.ListArray.from_arrays([0, 2], texts)}), path
    )
    assert chat.examples(path) == chat.examples([row])


def test_named_templates_and_counts_reach_the_runs_files(compiler, tmp_path):
    from transformers import AutoTokenizer

    model = write_model(tmp_path / "model", TINY_LLAMA | {"vocab_size": 300})
    write_chat_tokenizer(model, template=None)
    templates = {"default": CHATML, "tool_use": "{{ tools | tojson }}" + CHATML}
    (model / "chat_template.jinja").write_text(CHATML)
    (model / "additional_chat_templates").mkdir()
    (model / "additional_chat_templates/tool_use.jinja").write_text(
        templates["tool_use"]
    )
    rows = [reply() | {"tools": [{"name": "f"}], "source": "x"}, reply(content="")]
    run = compiler.compile(
        f'model causal_lm {{ from = "{model}" }}\n'
        f'data chat {{ train = "{write_jsonl(tmp_path / "rows.jsonl", rows)}" }}\n'
        "loss cross_entropy {}\noptimizer sgd {}\ntrain { batch = 1, steps = 1 }\n"
    ).train(tmp_path / "run")
    assert AutoTokenizer.from_pretrained(run.out / "final").chat_template == templates
    assert json.loads((run.out / "run.json").read_text())["task"]["train"] == {
        "examples": 1,
        "counts": {"dropped as empty": 1},
        "unused_columns": ["source"],
    }
    assert "1 dropped as empty" in (run.out / "report.html").read_text()


@pytest.mark.parametrize("column", ["system_prompt", "persona"])
def test_system_prompt_under_another_name(chat, column):
    keys = {"system": column} if column == "persona" else {}
    [example] = chat.examples([reply() | {column: "S"}], **keys)
    assert chat.text(example).startswith("<|im_start|>system\nS<|im_end|>")
    messages = [{"role": "system", "content": "T"}, *talk("Q", "B")]
    rows = [{"messages": messages, column: "S"}]
    assert f"the column '{column}' is part of the example" in chat.refusal(rows, **keys)


def test_zero_marks_a_completion_as_undesirable(chat):
    row = {"prompt": "Q", "label": 0}
    assert "undesirable" in chat.refusal([row | {"completion": "B"}])
    assert chat.examples([row | {"response": "B"}])


def test_rows_of_gemini_and_anthropic_agree_with_openais(chat):
    schema = {"name": "f", "parameters": {"type": "object"}}
    call = {"type": "function", "function": {"name": "f", "arguments": {"a": 1}}}
    openai = {
        "system": "S",
        "tools": [{"type": "function", "function": schema}],
        "messages": [
            *reply(content="", reasoning_content="Hm", tool_calls=[call])["messages"],
            {"role": "tool", "content": '{"b":2}'},
            {"role": "assistant", "content": "B"},
        ],
    }

    def in_turns(field, *turns):
        roles = ["user", "model"] * 2
        return [{"role": r, field: t} for r, t in zip(roles, turns, strict=True)]

    gemini = {
        "systemInstruction": {"parts": [{"text": "S"}]},
        "tools": [{"functionDeclarations": [schema]}],
        "contents": in_turns(
            "parts",
            [{"text": "Q"}],
            [
                {"text": "Hm", "thought": True},
                {"functionCall": {"name": "f", "args": {"a": 1}}},
            ],
            [{"functionResponse": {"name": "f", "response": {"b": 2}}}],
            [{"text": "B"}],
        ),
    }
    use = {"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}}
    anthropic = {
        "system": [{"type": "text", "text": "S"}],
        "tools": [{"name": "f", "input_schema": {"type": "object"}}],
        "messages": in_turns(
            "content",
            "Q",
            [{"type": "thinking", "thinking": "Hm"}, use],
            [{"type": "tool_result", "tool_use_id": "1", "content": '{"b":2}'}],
            "B",
        ),
    }
    template = "{{ tools | tojson }}" + writing_calls(
        "'(' + m.reasoning_content + ')' + f.name + f.arguments | tojson"
    )
    examples = chat.examples([openai, gemini, anthropic], template=template)
    assert [chat.text(e) for e in examples] == [chat.text(examples[0])] * 3
    for example in examples:
        assert chat.spans(example) == ['(Hm)f{"a": 1}<|im_end|>', "B<|im_end|>"]


def test_a_response_beside_messages_is_trained_or_repeats_them(chat):
    [example] = chat.examples([{"messages": talk("Q", "B", "R"), "completion": "C"}])
    assert chat.spans(example) == ["C<|im_end|>"]
    assert "R<|im_end|>" in chat.text(example)
    assert chat.examples([reply() | {"prompt": "Q", "response": "B"}])
    for column in ("prompt", "response"):
        rows = [reply() | {column: "X"}]
        assert f"the column '{column}' holds text" in chat.refusal(rows)
        assert chat.examples(rows, allow_unused=[column])


def test_fields_of_a_part_are_accounted_for(chat):
    def part(**fields):
        return {"type": "text", "text": "X"} | fields

    marks = [{"train": False}, {"weight": 0}, {"loss_weight": 0.0}]
    rows = [{"messages": talk("Q", [part(**mark)], "R", "C")} for mark in marks]
    assert [chat.spans(e) for e in chat.examples(rows)] == [["C<|im_end|>"]] * 3
    assert "only some of its parts" in chat.refusal(
        [reply(content=[part(), part(weight=0)])]
    )
    pictured = [{"messages": talk([part(image="cat.png")], "B")}]
    assert '"image" of message 1' in chat.refusal(pictured)
    assert "the column 'image'" in chat.refusal([reply() | {"image": "cat.png"}])


def test_arguments_of_a_call_are_accounted_for(chat):
    function = {"name": "f", "arguments": {}, "parameters": {"city": "Oslo"}}
    rows = [reply(content="", tool_calls=[{"function": function}])]
    [example] = chat.examples(
        rows, template=writing_calls("f.arguments | tojson + f.name")
    )
    assert chat.spans(example) == ['{"city": "Oslo"}f<|im_end|>']
    assert '"tool_calls"' in chat.refusal(rows, template=writing_calls("f.name"))


def test_a_role_is_known_or_stops_the_run(chat):
    def row(role):
        return {"messages": reply(role=role)["messages"] + talk("R", "C")}

    examples = chat.examples([row("Bot"), row("ChatGPT"), row("agent")])
    assert [chat.spans(e) for e in examples] == [["B<|im_end|>", "C<|im_end|>"]] * 3
    assert 'message 2 has the role "tutor"' in chat.refusal([row("tutor")])
    [example] = chat.examples([row("tutor")], allow_unused=["tutor"])
    assert chat.spans(example) == ["C<|im_end|>"]


def test_a_null_content_is_named(chat):
    assert (
        "message 2 of 'messages' must have text in its field 'content'"
        in chat.refusal([reply(content=None)])
    )


class RandomRow:
    """A conversation with a distinct marker in each piece of its content."""

    def __init__(self, rng):
        self.rng = rng
        # Reasoning in a turn that is context may be cut, as it is from a prompt.
        self.trained, self.context, self.optional = set(), set(), set()
        self.row = {"messages": []}
        if rng.random() < 0.15:
            self.row["system"] = self.mark(self.context)
        elif rng.random() < 0.2:
            self.add("system", content=self.mark(self.context))
        self.has_tools = rng.random() < 0.3
        if self.has_tools:
            parameters = {"type": "object", "properties": {}}
            name = self.mark(self.context)
            tool = {"name": name, "description": "d", "parameters": parameters}
            self.row["tools"] = [{"type": "function", "function": tool}]
        for is_last in [*[False] * rng.randrange(3), True]:
            self.add(rng.choice(["user", "human"]), content=self.mark(self.context))
            if self.has_tools and rng.random() < 0.6:
                self.add_call()
            self.add_reply(is_last or rng.random() < 0.8)

    def mark(self, kind):
        marker = f"mark{len(self.trained | self.context | self.optional)}x"
        kind.add(marker)
        return marker

    def add(self, role, **fields):
        if self.rng.random() < 0.02:
            fields["note"] = self.mark(self.context)
        self.row["messages"].append({"role": role, "id": "7"} | fields)

    def add_call(self):
        arguments = {"a": self.mark(self.trained)}
        function = {
            "name": self.mark(self.trained),
            "arguments": self.rng.choice([arguments, json.dumps(arguments)]),
        }
        call = {"id": "123456789", "type": "function", "function": function}
        content = self.mark(self.trained) if self.rng.random() < 0.2 else ""
        self.add("assistant", content=content, tool_calls=[call])
        self.add("tool", content=self.mark(self.context), tool_call_id="123456789")

    def add_reply(self, is_trained):
        fields = {"content": self.mark(self.trained if is_trained else self.context)}
        if not is_trained:
            fields |= self.rng.choice(
                [{"weight": 0}, {"loss": False}, {"masked": True}]
            )
        if self.rng.random() < 0.25:
            thought = self.mark(self.trained if is_trained else self.optional)
            name = self.rng.choice(["reasoning_content", "thinking", "content"])
            inline = f"<think>\n{thought}\n</think>\n\n{fields['content']}"
            fields[name] = inline if name == "content" else thought
        self.add(self.rng.choice(["assistant", "gpt", "model"]), **fields)


def test_each_marker_is_trained_if_and_only_if_it_should_be(chat, shared_data):
    paths = sorted((shared_data / "hf").glob("*/*.jinja"))
    assert len(paths) > 10
    for seed, path in enumerate(paths):
        rng = random.Random(seed)
        rows = [RandomRow(rng) for _ in range(40)]
        template = path.read_text()
        examples = chat.examples(
            [row.row for row in rows], template=template, on_error="skip"
        )
        kept = {example["line"] for example in examples}
        skipped = sorted(set(range(1, 41)) - kept)
        assert len(kept) >= 5, path
        assert (f"; {len(skipped)} skipped as bad" in chat.messages) == bool(skipped)
        named = re.findall(r"skipped \S+rows.jsonl:(\d+): ", chat.messages)
        assert [int(line) for line in named] == skipped[:5]
        for line in kept:
            row, own = rows[line - 1], [e for e in examples if e["line"] == line]
            texts = " ".join(chat.text(example) for example in own)
            spans = " ".join(span for example in own for span in chat.spans(example))
            place = f"{path}: {row.row}"
            assert set(re.findall(r"mark\d+x", spans)) == row.trained, place
            assert set(re.findall(r"mark\d+x", texts)) >= row.context, place
