"""A pair is encoded as two supervised examples that share their prompt."""

import json

import pytest

from harness import read_jsonl
from harness.chat import DataViewer, talk

SIDES = ["", "rejected_"]


@pytest.fixture
def pairs(compiler, tmp_path):
    return DataViewer(compiler, "preference", tmp_path)


def pair(prompt, chosen, rejected):
    return {"prompt": prompt, "chosen": chosen, "rejected": rejected}


def sequences(example):
    return [(example[side + "ids"], example[side + "trained"]) for side in SIDES]


def test_plain_answers_are_encoded_as_responses(pairs, compiler, tmp_path, shared_data):
    rows = read_jsonl(shared_data / "preference_dpo_mix" / "single_turn.jsonl")[::10]
    examples = pairs.examples(rows, as_chat=False)
    plain = DataViewer(compiler, "prompt_response", tmp_path)
    alone = [plain.examples(rows, response=side) for side in ["chosen", "rejected"]]
    assert len(examples) > 30
    for example in examples:
        sides = [side[example["line"] - 1] for side in alone]
        assert sequences(example) == [(side["ids"], side["trained"]) for side in sides]
        assert example["shared"] == example["trained"].index(True)


def test_sharing_changes_no_sequence(pairs):
    rows = [pair("Q", "Same B", "Same C")]
    [shared] = pairs.examples(rows, as_chat=False)
    [repeated] = pairs.examples(rows, as_chat=False, share_prompt=False)
    assert (shared["shared"], repeated["shared"]) == (3, 0)
    assert sequences(shared) == sequences(repeated)
    assert pairs.run(rows, as_chat=False).endswith(
        "--- chosen\n<s>Q\n⟦Same B</s>⟧\n--- rejected\n<s>Q\n⟦Same C</s>⟧\n"
    )


def test_end_token_comes_once(pairs):
    rows = [pair("Q", "B</s>", "C"), pair(talk("Q"), "B", "C")]
    plain, chat = pairs.examples(rows, as_chat=False)
    assert [pairs.text(plain, side) for side in SIDES] == ["<s>Q\nB</s>", "<s>Q\nC</s>"]
    assert pairs.text(chat).endswith("assistant\nB<|im_end|>\n")
    assert pairs.spans(chat, "rejected_") == ["C<|im_end|>"]


def test_layouts_agree_and_train_only_the_answers(pairs):
    context = talk("Q", "X", "R")
    chosen, rejected = talk("Q", "X", "R", "B"), talk("Q", "X", "R", "C")
    roles = {"user": "human", "assistant": "gpt"}

    def shared(message):
        return {"from": roles[message["role"]], "value": message["content"]}

    rows = [
        pair(context, chosen[3:], rejected[3:]),
        pair(context, "B", "C"),
        pair("Q", chosen, rejected) | {"messages": chosen},
        {"chosen": chosen, "rejected": rejected},
        {
            "conversations": [shared(message) for message in context],
            "chosen": shared(chosen[3]),
            "rejected": shared(rejected[3]),
        },
    ]
    first, *others = pairs.examples(rows)
    alpaca = {
        "instruction": "R",
        "history": [["Q", "X"]],
        "chosen": "B",
        "rejected": "C",
    }
    others += pairs.examples([alpaca], as_chat=True)
    assert [sequences(other) for other in others] == [sequences(first)] * 5
    assert [pairs.spans(first, s) for s in SIDES] == [["B<|im_end|>"], ["C<|im_end|>"]]


def test_both_answers_are_scored_from_the_same_token(pairs):
    [example] = pairs.examples([pair(talk("Q"), "\nB", "C")])
    spans = [pairs.spans(example, side) for side in SIDES]
    assert spans == [["\n\nB<|im_end|>"], ["\nC<|im_end|>"]]


def test_empty_and_identical_pairs_are_dropped_and_counted(pairs):
    texts = [("Q", "", "C"), ("Q", "B", " \n"), ("", "B", "C"), ("Q", "B", "B")]
    rows = [pair(*three) for three in texts]
    rows += [pair(talk(prompt), *answers) for prompt, *answers in texts]
    assert "nothing to learn" in pairs.refusal(rows)
    assert len(pairs.examples([*rows, pair("Q", "B", "C")])) == 1
    assert "6 dropped as empty" in pairs.messages
    assert "2 dropped as identical" in pairs.messages


@pytest.mark.parametrize("shares", [True, False])
def test_limit_holds_for_each_sequence(pairs, shares):
    rows = [
        pair("QQQQ", "B", "C" * 99),
        pair("QQQQ", "B" * 99, "C"),
        pair("QQQQ", "BBB", "CCC"),
        pair("Q" * 8, "B", "C"),
        pair("QQQQ", "SameB", "SameC"),
    ]
    examples = pairs.examples(rows, as_chat=False, max_length=10, share_prompt=shares)
    assert [[pairs.spans(e, side)[0] for side in SIDES] for e in examples] == [
        ["B</s>", "CCCC"],
        ["BBBB", "C</s>"],
        ["BBB</s>", "CCC</s>"],
    ]
    for count in ["2 truncated", "1 dropped with no trained", "1 dropped as identical"]:
        assert count in pairs.messages
    assert len(pairs.examples(rows, as_chat=False, max_length=10, overflow="drop")) == 1


def test_a_system_prompt_that_plain_text_leaves_out_stops_the_run(pairs):
    rows = [pair("Q", "B", "C") | {"system": text} for text in ["Be brief.", ""]]
    assert "rows.jsonl:1: the column 'system'" in pairs.refusal(rows, as_chat=False)
    assert "Be brief." in pairs.run(rows, as_chat=True)


def test_strings_go_through_the_models_template(pairs):
    rows = [pair("Q", "B", "C"), pair(talk("Q"), "B", "C")]
    strings, messages = pairs.examples(rows)
    assert sequences(strings) == sequences(messages)
    assert pairs.text(pairs.examples(rows, separator=":")[0]) == "<s>Q:B</s>"
    assert pairs.text(pairs.examples(rows, version=1)[0]) == "<s>Q\nB</s>"


def test_context_in_another_column_is_used_or_stops_the_run(pairs):
    system = [{"role": "system", "content": "S"}]
    context = system + talk("Q", "X", "R")
    rows = [
        pair(context, "B", "C"),
        pair(context[:3], talk("R", "B"), talk("R", "C")),
        pair("R", "B", "C") | {"messages": context},
        pair("R", "B", "C") | {"messages": system + talk("Q", "X", "R", "B")},
    ]
    first, *others = map(sequences, pairs.examples(rows))
    assert others == [first] * 3
    for row in (pair("Z", talk("R", "B"), talk("R", "C")), rows[2] | {"prompt": "Z"}):
        assert "the column 'prompt' holds text" in pairs.refusal([row])
    assert "the column 'messages'" in pairs.refusal(rows[2:], as_chat=False)


def test_strings_that_are_framed_get_no_second_frame(pairs):
    start = "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n"
    [templated] = pairs.examples([pair(start, "B<|im_end|>\n", "C<|im_end|>\n")])
    assert pairs.text(templated).count("<|im_start|>") == 2
    assert pairs.spans(templated, "rejected_")[0].startswith("C<|im_end|>")
    rows = [pair("\n\nHuman: Q\n\nAssistant:", " B", " C"), pair("Q", "B", "C")]
    transcript, bare = pairs.examples(rows)
    assert sequences(transcript) == sequences(bare)


@pytest.mark.parametrize("length", [10**6, 40])
def test_an_answers_turn_that_is_context_is_not_trained(pairs, length):
    chosen = talk("Q", "X", "R", "B" * 20)[1:]
    chosen[0]["weight"] = 0
    [example] = pairs.examples([pair(talk("Q"), chosen, "C")], max_length=length + 10)
    (span,) = pairs.spans(example)
    assert span.startswith("B")


def test_whole_transcripts(pairs):
    start = "\n\nHuman: Q\n\nAssistant: X\n\nHuman: R\n\nAssistant:"
    row = {"chosen": start + " So B", "rejected": start + " So C"}
    read, meant = pairs.examples([row, pair(talk("Q", "X", "R"), "So B", "So C")])
    assert sequences(read) == sequences(meant)
    [plain] = pairs.examples([row], as_chat=False)
    assert pairs.text(plain) == f"<s>{start} So B</s>"
    assert pairs.spans(plain, "rejected_") == [" So C</s>"]
    assert "no column 'prompt'" in pairs.refusal([{"chosen": "B", "rejected": "C"}])


def test_only_messages_need_a_template(pairs):
    assert pairs.examples([pair("Q", "B", "C")], tokenizer="bytes")
    message = pairs.refusal([pair(talk("Q"), "B", "C")], tokenizer="bytes")
    assert "rows.jsonl:1: the row holds messages, but" in message


def test_conversations_must_share_their_prompt(pairs):
    rows = [{"chosen": talk("Q", "B"), "rejected": talk("R", "C")}]
    assert "they differ in message 1" in pairs.refusal(rows)


def test_sharegpt_pairs_match_transformers(pairs, shared_data):
    from transformers import PreTrainedTokenizerFast

    oracle = PreTrainedTokenizerFast.from_pretrained(pairs.source)
    path = shared_data / "preference_dpo_mix" / "dpo_en_demo.json"
    rows = json.loads(path.read_text())[:30]
    roles = {"human": "user", "gpt": "assistant", "system": "system"}
    for example, row in zip(pairs.examples(rows), rows, strict=True):
        for side, column in zip(SIDES, ["chosen", "rejected"], strict=True):
            turns = [*row["conversations"], row[column]]
            messages = [
                {"role": roles[t["from"]], "content": t["value"]} for t in turns
            ]
            expected = oracle.apply_chat_template(messages)["input_ids"]
            assert example[side + "ids"] == expected
            [span] = pairs.spans(example, side)
            assert span.lstrip() == row[column]["value"].lstrip() + "<|im_end|>"
