"""After each kind of training, the export scores as the run did, and it stops."""

from statistics import mean

import pytest
import torch
from peft import PeftModel
from torch.nn import functional
from transformers import AutoModelForCausalLM, GenerationConfig

from harness import ROOT, write_jsonl
from harness.chat import talk, write_chat_tokenizer
from harness.models import TINY_LLAMA, forget_tokens, write_model

JOBS = {
    "sft": ("prompt_response", "cross_entropy", ""),
    "chat": ("chat", "cross_entropy", ""),
    "lora": ("chat", "cross_entropy", "adapter lora {}"),
    "dpo": ("preference", "dpo", ""),
}
BETA = 0.1
# Of a loss: the usual bound in f32, and two roundings in bf16.
TOLERANCES = {"f32": 1e-4, "bf16": 2**-7}


def train(compiler, job, base, files, settings, out):
    """Returns the run, and the examples that it was evaluated on."""
    data, loss, adapter = JOBS[job]
    recipe = f"""
    model causal_lm {{ from = "{base}" }}
    {adapter}
    data {data} {{ train = "{files[0]}", eval = "{files[1]}", max_length = 256 }}
    loss {loss} {{}}
    optimizer adamw {{}}
    """
    trainer = compiler.compile(recipe, settings)
    examples = trainer.examples({"data.train": files[1], "data.eval": "none"})
    return trainer.train(out), examples[: settings.get("eval.limit")]


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def compute_losses(model, example, side=""):
    ids, trained = (torch.tensor(example[side + key]) for key in ("ids", "trained"))
    logits = model(ids[None]).logits[0, :-1].float()
    losses = functional.cross_entropy(logits, ids[1:], reduction="none")
    return losses[trained[1:].bool()]


def score(job, model, base, examples):
    """The loss, and the size that its rounding errors go with."""
    if job != "dpo":
        loss = torch.cat([compute_losses(model, e) for e in examples]).mean().item()
        return loss, loss
    reference, losses, sizes = load(base), [], []
    for pair in examples:
        chosen, rejected, chosen_before, rejected_before = (
            compute_losses(each, pair, side)
            for each in (model, reference)
            for side in ("", "rejected_")
        )
        margin = (chosen_before - chosen).sum() - (rejected_before - rejected).sum()
        losses.append(-functional.logsigmoid(BETA * margin).item())
        sizes.append(BETA * torch.cat([chosen, rejected]).norm().item())
    return mean(losses), mean(sizes)


@torch.no_grad()
def check_export(job, precision, base, run, examples, most_tokens):
    export = run.out / "final"
    if job == "lora":
        model = PeftModel.from_pretrained(load(base), export)
    else:
        model = load(export)
    before, *_, ours = run.column("loss", "eval")
    wide, size = score(job, model, base, examples)
    # Weights in bf16 miss the smallest updates, which the export keeps. An adapter
    # holds its own apart, but under autocast PEFT would round them off in its sum.
    is_rounded = precision == "bf16" and job != "lora"
    with torch.autocast("cpu", torch.bfloat16):
        theirs = score(job, model, base, examples)[0] if is_rounded else wide
    print(f"{job}, {precision}: {before:.6f} to {ours:.6f}; {theirs:.6f}, {wide:.6f}")
    allowed = TOLERANCES[precision] * size
    assert theirs == pytest.approx(ours, abs=allowed)
    assert abs(wide - before) > allowed, "the export is still the base"

    # PEFT itself would take the base's.
    config = GenerationConfig.from_pretrained(export)
    config.update(do_sample=False, max_new_tokens=most_tokens)
    for example in examples[:2]:
        prompt = torch.tensor([example["ids"][: example["trained"].index(1)]])
        answer = model.generate(prompt, generation_config=config)[0, prompt.shape[1] :]
        print(f"  it stops after {len(answer)} tokens")
        assert 1 < len(answer) < most_tokens


@pytest.fixture(scope="module")
def tiny_base(tmp_path_factory):
    """A base model: it has the tokens of a chat, but has never seen them."""
    ids = {"vocab_size": 281, "bos_token_id": 258, "eos_token_id": 259}
    config = TINY_LLAMA | ids | {"tie_word_embeddings": False}
    folder = write_model(tmp_path_factory.mktemp("base"), config)
    return forget_tokens(write_chat_tokenizer(folder), [260, 261])


def write_tiny_files(job, folder):
    """The evaluation's answers are partly new, so that its loss stays large."""

    def make_row(prompt, answer):
        if job == "sft":
            return {"prompt": prompt, "response": answer}
        if job == "dpo":
            return {"prompt": prompt, "chosen": answer, "rejected": "no!"}
        return {"messages": talk(prompt, answer)}

    rows = [make_row(f"{n}?", "yes.") for n in range(10, 26)]
    held_out = [make_row(f"{n}?", "yes, so.") for n in (31, 42)]
    return [
        write_jsonl(folder / f"{job}-{name}.jsonl", part)
        for name, part in (("train", rows), ("eval", held_out))
    ]


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("job", JOBS)
def test_a_tiny_model(compiler, tiny_base, tmp_path, job, precision):
    # The default rates are for models that know a language already.
    settings = {"train.precision": precision, "train.steps": 60, "optimizer.lr": 1e-2}
    base = tiny_base
    if job == "dpo":
        files = write_tiny_files("chat", tiny_base)
        first, _ = train(compiler, "chat", base, files, settings, tmp_path / "first")
        base = first.out / "final"
        settings |= {"train.steps": 10, "optimizer.lr": 1e-3}
    files = write_tiny_files(job, tiny_base)
    run, examples = train(compiler, job, base, files, settings, tmp_path / "run")
    check_export(job, precision, base, run, examples, most_tokens=16)


@pytest.mark.long
@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("job", JOBS)
def test_a_published_model(compiler, tmp_path, job, precision):
    base = "HuggingFaceTB/SmolLM2-135M-Instruct"
    name = {"sft": "calendar", "dpo": "preference"}.get(job, "chat")
    files = [
        ROOT / f"recipes/samples/{name}_{part}.jsonl" for part in ("train", "eval")
    ]
    settings = {"train.precision": precision, "train.steps": 8, "train.batch": 2}
    settings |= {"eval.limit": 4, "checkpoint.every": "never"}
    run, examples = train(compiler, job, base, files, settings, tmp_path)
    check_export(job, precision, base, run, examples, most_tokens=200)
