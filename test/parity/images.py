"""A folder of images, and the ways to train on it in ftc and in PyTorch."""

import copy
from functools import partial
from itertools import count

import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from parity.cases import BATCH, INPUTS, STEPS
from parity.matching import (
    assert_gradients_match,
    assert_runs_match,
    assert_updates_match,
    read_history,
)
from parity.oracle import History, take_batches
from unet import UNet

# Each epoch ends with a batch of one.
IMAGES = 2 * BATCH + 1
IGNORED = 99
# As in Inputs/unet.ftc.
WIDTHS = (16, 16, 32)


def save_model(model, folder):
    folder.mkdir(exist_ok=True)
    save_file(get_floats(model), folder / "model.safetensors")


def get_floats(model):
    """Its parameters and running statistics."""
    tensors = model.state_dict().items()
    return {n: t.clone() for n, t in tensors if t.is_floating_point()}


def unsettle(model):
    """Ones and zeros in the norms would hide a missing factor."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d | nn.GroupNorm):
            for tensor in module.state_dict().values():
                if tensor.is_floating_point():
                    tensor += 0.2 * torch.rand_like(tensor) - 0.1
    return model


class ImageCase:
    def __init__(self, folder, compiler, make_model, recipe, size, classes):
        torch.manual_seed(0)
        self.compiler, self.recipe = compiler, INPUTS / recipe
        self.network = unsettle(make_model())
        self.model, self.root = folder / "model", folder / "data"
        self.outs = (folder / f"run-{number}" for number in count())
        save_model(self.network, self.model)

        self.pixels = torch.randint(256, (IMAGES, *size, 3), dtype=torch.uint8)
        # Something to learn, with a corner of each image to ignore.
        self.labels = self.pixels[..., 0].long() * max(classes, 2) // 256
        for index in range(IMAGES):
            self.labels[index, : 1 + index, : 2 + index] = IGNORED
        self.write_images()
        names = [f"c{index} = {index}" for index in range(max(classes, 2))]
        self.fixed = {
            "model.from": self.model,
            "model.classes": classes,
            "data.root": self.root,
            "data.train": self.root / "all.txt",
            "data.eval": self.root / "all.txt",
            "data.size": list(size),
            "data.labels": f"{{ {', '.join(names)}, ignore = {IGNORED} }}",
            "eval.every": "never",
            "eval.pictures": 0,
            "train.steps": STEPS,
            "train.batch": BATCH,
        }

    def write_images(self):
        for name, tensors in {"images": self.pixels, "masks": self.labels}.items():
            (self.root / name).mkdir(parents=True, exist_ok=True)
            for index, tensor in enumerate(tensors):
                path = self.root / name / f"{index}.png"
                Image.fromarray(tensor.byte().numpy()).save(path)
        (self.root / "all.txt").write_text("".join(f"{i}\n" for i in range(IMAGES)))

    def run(self, compiled, settings=None, compile_flags=(), **options):
        """`compiled` is given to the compiler, and `settings` to the trainer."""
        compiled = self.fixed | compiled
        trainer = self.compiler.compile(self.recipe, compiled, compile_flags)
        return trainer.train(next(self.outs), settings, ("--threads", 1), **options)

    def train(self, *arguments, **options):
        return read_history(self.run(*arguments, **options), self.model)

    def get_batch(self, indices):
        images = self.pixels[indices].permute(0, 3, 1, 2) / 255
        return images.contiguous(), self.labels[indices]

    def train_oracle(self, make_optimizer, loss, steps=STEPS, schedule=None):
        """`make_optimizer` takes the model, and `loss` its logits and labels."""
        model = copy.deepcopy(self.network).train()
        initial, optimizer = get_floats(model), make_optimizer(model)
        schedule = schedule and schedule(optimizer)
        history = History()
        for indices in take_batches(list(range(IMAGES)), BATCH, steps):
            images, labels = self.get_batch(indices)
            value = loss(model(images.to(next(model.parameters()).dtype)), labels)
            value.backward()
            gradients = {n: p.grad.clone() for n, p in model.named_parameters()}
            history.gradients = history.gradients or gradients
            history.losses.append(value.item())
            history.norms.append(nn.utils.get_total_norm(gradients.values()).item())
            history.rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            optimizer.zero_grad()
            if schedule:
                schedule.step()
        history.updates = {n: t - initial[n] for n, t in get_floats(model).items()}
        return history


def on_parameters(optimizer):
    return lambda model: optimizer.make(model.parameters())


def assert_training_matches(actual, expected):
    """The statistics move far more than the weights, so each is held by itself."""
    if actual.gradients:
        assert_gradients_match(actual.gradients, expected.gradients)
    assert_runs_match(actual, expected)
    weights = [name for name in expected.updates if ".running_" not in name]
    statistics = [[name] for name in expected.updates.keys() - weights]
    for names in [weights, *statistics]:
        ours, theirs = ({n: h.updates[n] for n in names} for h in (actual, expected))
        if any(update.any() for update in theirs.values()):
            assert_updates_match(ours, theirs)
        else:
            assert not any(update.any() for update in ours.values())


def cross_entropy(logits, labels, weight=None):
    if logits.shape[1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
    return functional.cross_entropy(logits, labels, weight, ignore_index=IGNORED)


def tversky(logits, labels, alpha, beta, smooth, axes=(0, 2, 3)):
    classes = logits.shape[1]
    predicted = logits.sigmoid() if classes == 1 else logits.softmax(1)
    predicted = predicted * (labels != IGNORED)[:, None]
    indices = torch.arange(classes) if classes > 1 else torch.tensor([1])
    true = (labels[:, None] == indices[:, None, None]).float()
    hits = (predicted * true).sum(axes)
    misses = alpha * predicted * (1 - true) + beta * (1 - predicted) * true
    return 1 - ((hits + smooth) / (hits + misses.sum(axes) + smooth)).mean()


def dice_bce(logits, labels):
    return tversky(logits, labels, 0.5, 0.5, 0.5) + cross_entropy(logits, labels)


class Zoo(nn.Module):
    """The model of Inputs/image_layers.ftc."""

    def __init__(self):
        super().__init__()
        self.wide = nn.Conv2d(3, 8, (3, 2), (2, 1), (2, 0), (2, 1))
        self.grouped = nn.Conv2d(8, 12, 3, padding=1, groups=2, bias=False)
        self.depthwise = nn.Conv2d(12, 12, 5, padding=2, groups=12)
        self.shared = nn.BatchNorm2d(12, momentum=0.3)
        self.still = nn.BatchNorm2d(12)
        self.groups = nn.GroupNorm(3, 12)
        self.up = nn.ConvTranspose2d(12, 6, 3, (2, 3), 1, (1, 2), groups=2)
        self.head = nn.Conv2d(15, 3, 3, padding=1)

    def forward(self, images):
        self.still.eval()
        x = self.shared(self.grouped(self.wide(images).tanh())).tanh()
        x = self.groups(self.depthwise(functional.max_pool2d(x, 3, 2, 1))).tanh()
        x = self.up(self.still(self.shared(functional.avg_pool2d(x, 2, 1) ** 2)))
        smooth = x
        for size in ((7, 5), images.shape[2:]):
            smooth = functional.interpolate(smooth, size, mode="bilinear")
        coarse = functional.interpolate(x, images.shape[2:])
        return self.head(torch.cat([smooth, images, coarse], dim=1))


def make_zoo(folder, compiler):
    return ImageCase(folder, compiler, Zoo, "image_layers.ftc", (17, 13), 3)


def make_unet(folder, compiler, classes=1, **options):
    """One side or the other is odd before each halving."""
    make = partial(UNet, classes, widths=WIDTHS, **options)
    return ImageCase(folder, compiler, make, "unet.ftc", (19, 14), classes)
