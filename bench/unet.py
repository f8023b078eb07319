"""The plain `unet` and `dice_bce` in PyTorch. ftc's exports load into the model."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

type Norm = Callable[[int], nn.Module]


def conv_norm_relu(inputs: int, outputs: int, norm: Norm) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(conv, norm(outputs), nn.ReLU(inplace=True))


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, norm: Norm) -> None:
        super().__init__()
        self.conv1 = conv_norm_relu(inputs, outputs, norm)
        self.conv2 = conv_norm_relu(outputs, outputs, norm)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv2(self.conv1(x))


class Up(Block):
    def __init__(self, inputs: int, outputs: int, norm: Norm, mode: str) -> None:
        transposed = mode == "transposed"
        super().__init__(outputs + (outputs if transposed else inputs), outputs, norm)
        self.mode = mode
        if transposed:
            self.upsample = nn.ConvTranspose2d(inputs, outputs, 2, stride=2)

    def join(self, x: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        height, width = skip.shape[2:]
        if self.mode != "transposed":
            x = functional.interpolate(x, (height, width), mode=self.mode)
        elif (x := self.upsample(x)).shape != skip.shape:
            x = functional.pad(x, (0, width - x.shape[3], 0, height - x.shape[2]))
        return self(torch.cat([x, skip], dim=1))


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(
        self,
        classes: int = 1,
        channels: int = 3,
        widths: Sequence[int] = (32, 64, 128, 256),
        upsample: str = "transposed",
        norm: Norm = nn.BatchNorm2d,
    ) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            Block(a, b, norm) for a, b in pairwise([channels, *widths])
        )
        self.up = nn.ModuleList(
            Up(a, b, norm, upsample) for a, b in pairwise(widths[::-1])
        )
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for block in self.down:
            skips.append(block(functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for block in self.up:
            x = block.join(x, skips.pop())
        return self.head(x)


def dice_bce(model: UNet, images: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    logits = model(images).float()
    predicted = logits.sigmoid()
    dice = (2 * (predicted * masks).sum() + 1) / (predicted.sum() + masks.sum() + 1)
    return 1 - dice + functional.binary_cross_entropy_with_logits(logits, masks)
