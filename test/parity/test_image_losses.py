"""The losses on masks, parameter groups and the schedules match PyTorch's."""

from functools import partial

import pytest
import torch
import transformers
from torch import nn
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from parity.cases import BATCH, SGD, STEPS
from parity.images import (
    IGNORED,
    ImageCase,
    assert_training_matches,
    cross_entropy,
    on_parameters,
    tversky,
)
from parity.matching import assert_losses_match, read_history


def make_lens(folder, compiler, classes):
    def make():
        return nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1), nn.Tanh(), nn.Conv2d(4, classes, 1)
        )

    return ImageCase(folder, compiler, make, "image_losses.ftc", (9, 11), classes)


def on_valid(loss, **options):
    def apply(logits, labels):
        valid = labels != IGNORED
        return loss(logits[:, 0][valid], labels[valid].float(), **options)

    return apply


def softmax_focal(logits, labels):
    each = functional.cross_entropy(
        logits, labels, ignore_index=IGNORED, reduction="none"
    )[labels != IGNORED]
    return ((1 - (-each).exp()) ** 3 * each).mean()


# Each term's weight, its other keys, and the same in PyTorch.
BINARY = {
    "bce": (
        0.5,
        "pos_weight = 3",
        on_valid(
            functional.binary_cross_entropy_with_logits, pos_weight=torch.tensor(3)
        ),
    ),
    "focal": (2, "alpha = 0.25", on_valid(sigmoid_focal_loss, reduction="mean")),
    "dice": (1, "", partial(tversky, alpha=0.5, beta=0.5, smooth=0.5)),
    "tversky": (3, "smooth = 0", partial(tversky, alpha=0.3, beta=0.7, smooth=0)),
}
MULTICLASS = {
    "cross_entropy": (
        1,
        "class_weights = [0.2, 3, 1]",
        partial(cross_entropy, weight=torch.tensor([0.2, 3, 1])),
    ),
    "focal": (2, "gamma = 3", softmax_focal),
    "each": (
        0.5,
        "kind = dice, per = image, smooth = 4",
        partial(tversky, alpha=0.5, beta=0.5, smooth=2, axes=(2, 3)),
    ),
}


@pytest.mark.parametrize(
    ("classes", "terms", "passes"), [(1, BINARY, 1), (3, MULTICLASS, 2)], ids=["1", "3"]
)
def test_weighted_terms(tmp_path, compiler, classes, terms, passes):
    """Only Dice over a batch minds how the step is split."""
    case = make_lens(tmp_path, compiler, classes)
    entries = [f"{n} = {{ weight = {w}, {keys} }}" for n, (w, keys, _) in terms.items()]
    compiled = {"loss.kind": "sum", "loss.terms": f"{{ {', '.join(entries)} }}"}
    run = case.run(SGD.settings | compiled, {"train.accumulate": passes})

    def total(logits, labels):
        return sum(weight * loss(logits, labels) for weight, _, loss in terms.values())

    expected = case.train_oracle(on_parameters(SGD), total)
    assert_training_matches(read_history(run, case.model), expected)
    images, labels = case.get_batch(list(range(BATCH)))
    for name, (_, _, loss) in terms.items():
        value = loss(case.network(images), labels).item()
        assert_losses_match(run.column(f"{name}_loss")[0], value)


@pytest.fixture(scope="module")
def lens(tmp_path_factory, compiler):
    return make_lens(tmp_path_factory.mktemp("lens"), compiler, 3)


def test_groups_and_the_step_schedule(lens):
    """A group's rate follows the schedule, and changes without recompiling."""
    groups = '{ slow = { match = "0", lr = 1 }, '
    groups += 'last = { match = "2.w*", weight_decay = 0.5 } }'
    compiled = {"optimizer.groups": groups, "schedule.kind": "step"}
    compiled |= {"schedule.every": 4, "schedule.factor": 0.5}
    actual = lens.train(SGD.settings | compiled, {"optimizer.groups.slow.lr": 0.004})

    def make_optimizer(model):
        return SGD.make(
            [
                {"params": [model[2].bias]},
                {"params": [model[2].weight], "weight_decay": 0.5},
                {"params": model[0].parameters(), "lr": 0.004},
            ]
        )

    schedule = partial(torch.optim.lr_scheduler.StepLR, step_size=4, gamma=0.5)
    expected = lens.train_oracle(make_optimizer, cross_entropy, schedule=schedule)
    # The first velocity, which stands for the gradient, holds the decay too.
    expected.gradients["2.weight"] += 0.5 * lens.network[2].weight.detach()
    assert_training_matches(actual, expected)


def test_polynomial_schedule(lens):
    keys = {"kind": "polynomial", "power": 0.9, "warmup": 2, "floor": 0.1}
    actual = lens.train(SGD.settings | {f"schedule.{k}": v for k, v in keys.items()})
    schedule = partial(
        transformers.get_polynomial_decay_schedule_with_warmup,
        num_warmup_steps=2,
        num_training_steps=STEPS,
        lr_end=0.1 * SGD.settings["optimizer.lr"],
        power=0.9,
    )
    expected = lens.train_oracle(on_parameters(SGD), cross_entropy, schedule=schedule)
    assert_training_matches(actual, expected)


def test_plateau_schedule(lens):
    """The loss is to rise, so that it never improves."""
    keys = {"kind": "plateau", "patience": 1, "factor": 0.5, "floor": 0.2}
    settings = {"eval.every": 1, "eval.monitor": "loss", "eval.mode": "max"}
    compiled = SGD.settings | {f"schedule.{k}": v for k, v in keys.items()}
    run = lens.run(compiled, settings)

    optimizer = SGD.make([torch.zeros(1)])
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, "max", 0.5, 1, min_lr=0.2 * SGD.settings["optimizer.lr"]
    )
    rates = []
    for event in run.events("eval")[:-1]:
        schedule.step(event["loss"])
        rates.append(optimizer.param_groups[0]["lr"])
    assert len(set(rates)) == 4
    assert run.column("lr") == pytest.approx(rates)
