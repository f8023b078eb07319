"""Tokenizers with chat templates, and a view of what a trainer makes of rows."""

import json
from itertools import groupby

from harness import write_jsonl
from harness.trainer import execute

CHATML = (
    "{% for m in messages %}"
    "{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)

SPECIAL = """<s> </s> <|im_start|> <|im_end|> <|start_header_id|> <|end_header_id|>
<|eot_id|> <start_of_turn> <end_of_turn> <|system|> <|user|> <|assistant|> <|end|>
[INST] [/INST] [TOOL_CALLS]"""


def write_chat_tokenizer(folder, template=CHATML):
    """Bytes, the merges "\\n\\n" and " A", and every family's special tokens.

    As Llama's does, it puts a start token before raw text.
    """
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

    merges = [("Ċ", "Ċ"), ("Ġ", "A")]
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet()) + [a + b for a, b in merges]
    tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(tokens)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL.split())
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", tokenizer.token_to_id("<s>"))]
    )
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": "<s>",
        "eos_token": "</s>",
        "pad_token": "</s>",
        "chat_template": template,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def talk(*texts):
    """Messages from the user and the assistant in turn."""
    roles = ["user", "assistant"]
    return [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]


def trained_spans(tokenizer, example, side=""):
    """The text of each run of trained tokens."""
    pairs = zip(example[side + "ids"], example[side + "trained"], strict=True)
    return [
        tokenizer.decode([token for token, _ in run], skip_special_tokens=False)
        for is_trained, run in groupby(pairs, key=lambda pair: pair[1])
        if is_trained
    ]


class DataViewer:
    """Runs `TRAINER data` for one kind of data, with any tokenizer."""

    def __init__(self, compiler, kind, folder):
        from tokenizers import Tokenizer

        self.folder = folder
        self.source = write_chat_tokenizer(folder / "tokenizer")
        self.tokenizer = Tokenizer.from_file(str(self.source / "tokenizer.json"))
        self.trainer = compiler.compile(
            "model decoder { width = 8, layers = 1, heads = 1, vocab = 152000 }\n"
            f'data {kind} {{ train = "/rows.jsonl" }}\n'
            f"loss {'dpo' if kind == 'preference' else 'cross_entropy'} {{}}\n"
            "optimizer sgd {}\n"
        )

    def run(self, rows, *flags, status=0, tokenizer=None, template=None, **keys):
        """`rows` is a list or a file, and `keys` are those of the data section."""
        if isinstance(rows, list):
            rows = write_jsonl(self.folder / "rows.jsonl", rows)
        if template is not None:
            keys["chat_template"] = self.folder / "template.jinja"
            keys["chat_template"].write_text(template)
        keys = {"train": rows, "max_length": 10**6} | keys
        settings = {f"data.{key}": value for key, value in keys.items()}
        settings["model.tokenizer"] = tokenizer or self.source
        command = self.trainer.command("data", *flags, settings=settings)
        result = execute(*command, status=status)
        self.messages = result.stderr
        return result.stdout

    def examples(self, rows, **options):
        lines = self.run(rows, "--json", **options).splitlines()
        return [json.loads(line) for line in lines]

    def refusal(self, rows, **options):
        self.run(rows, status=2, **options)
        return self.messages

    def text(self, example, side=""):
        return self.tokenizer.decode(example[side + "ids"], skip_special_tokens=False)

    def spans(self, example, side=""):
        return trained_spans(self.tokenizer, example, side)
