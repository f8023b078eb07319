"""Training in PyTorch, in the plainest way: one example at a time."""

import json
from dataclasses import dataclass, field

import torch
import transformers
from tokenizers import Tokenizer
from torch.nn import functional

from harness import read_jsonl


@dataclass
class Example:
    ids: torch.Tensor
    prompt_length: int
    weight: float

    @property
    def targets(self):
        return self.ids[self.prompt_length :]


@dataclass
class History:
    """What a run did, in either trainer. Tensors are keyed by parameter name."""

    losses: list = field(default_factory=list)
    norms: list = field(default_factory=list)
    rates: list = field(default_factory=list)
    gradients: dict = field(default_factory=dict)  # Of the first step.
    updates: dict = field(default_factory=dict)  # The last weights less the first.


def read_examples(folder, path, prompt="prompt", response="response", weight=None):
    """Encodes a file as `prompt_response` is defined to, without the help of ftc."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    eos = tokenizer.token_to_id(settings["eos_token"])

    def encode(row):
        start = tokenizer.encode(row[prompt] + "\n").ids
        rest = tokenizer.encode(row[response], add_special_tokens=False).ids
        ids = torch.tensor([*start, *rest, eos])
        return Example(ids, len(start), row[weight] if weight else 1.0)

    return [encode(row) for row in read_jsonl(path)]


def load_model(folder, dtype=torch.float32):
    """Loads a folder that has no tensor too many or too few, with dropout off."""
    model, problems = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, attn_implementation="eager", output_loading_info=True
    )
    assert not any(problems.values()), problems
    model.config.use_cache = False
    return model.eval()


def trained_logits(model, example):
    return model(example.ids[None]).logits[0, example.prompt_length - 1 : -1]


def count_trained(batch):
    return sum(len(example.targets) for example in batch)


def cross_entropy(model, example, batch, normalize="tokens"):
    """One example's share of its step's loss."""
    logits = trained_logits(model, example)
    total = functional.cross_entropy(logits, example.targets, reduction="sum")
    count = count_trained(batch) if normalize == "tokens" else len(batch)
    return example.weight * total / count


@torch.no_grad()
def evaluate(model, examples, loss=cross_entropy):
    return sum(loss(model, example, examples).item() for example in examples)


def take_batches(examples, size, steps):
    """In file order, with the shorter last batch of each epoch."""
    epoch = [examples[start : start + size] for start in range(0, len(examples), size)]
    return [epoch[step % len(epoch)] for step in range(steps)]


def decay_matrices(parameters):
    """Parameter groups that exempt vectors from weight decay."""
    return [
        {"params": [p for p in parameters if p.ndim >= 2]},
        {"params": [p for p in parameters if p.ndim < 2], "weight_decay": 0},
    ]


def train(
    model,
    batches,
    make_optimizer,
    make_schedule=transformers.get_constant_schedule,
    loss=cross_entropy,
    clip_norm=float("inf"),
    norm_type=2,
    autocast=None,
):
    """`autocast` is a 16-bit type. With float16, the loss is scaled too."""
    trainable = {n: p for n, p in model.named_parameters() if p.requires_grad}
    parameters = list(trainable.values())
    initial = {name: p.detach().clone() for name, p in model.named_parameters()}
    optimizer = make_optimizer(parameters)
    schedule = make_schedule(optimizer)

    scaler = torch.amp.GradScaler("cpu", enabled=autocast == torch.float16)

    history = History()
    for batch in batches:
        history.losses.append(0.0)
        for example in batch:
            with torch.autocast("cpu", autocast, enabled=autocast is not None):
                share = loss(model, example, batch)
            scaler.scale(share).backward()
            history.losses[-1] += share.item()
        scaler.unscale_(optimizer)
        if not history.gradients:
            history.gradients = {n: p.grad.clone() for n, p in trainable.items()}
        norm = torch.nn.utils.clip_grad_norm_(parameters, clip_norm, norm_type)
        history.norms.append(norm.item())
        history.rates.append(optimizer.param_groups[0]["lr"])
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        schedule.step()

    for name, parameter in model.named_parameters():
        history.updates[name] = parameter.detach() - initial[name]
    return history
