"""Times the U-Net: channels last, under autocast, with cuDNN's timed choices."""

from functools import partial

import torch

from exchange import Json, autocast, read_images, read_request
from timing import Peer, race
from unet import UNet, dice_bce


class UNetPeer(Peer):
    def __init__(self, request: Json, compiles: bool) -> None:
        super().__init__(request)
        self.name = "compiled" if compiles else "eager"
        self.loss = self.compile(dice_bce) if compiles else dice_bce
        model = UNet(widths=request["widths"])
        self.model = model.to(self.device, memory_format=torch.channels_last)
        # A loader with workers would leave each batch like this.
        images, masks = read_images(request["examples"])
        self.batches = [
            [
                self.pin(
                    tensor[list(step)].contiguous(memory_format=torch.channels_last)
                )
                for tensor in (images, masks)
            ]
            for step in self.form_steps(list(range(len(images))))
        ]

    def pin(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.pin_memory() if self.is_on_gpu else tensor

    def warm_up(self) -> None:
        # cuDNN's choices are kept by this flag, so none made on a busy GPU is timed.
        torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
        self.accumulate(0)
        self.model.zero_grad()

    def build(self, weights: str | None) -> torch.nn.Module:
        torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = False, True
        self.accumulate(0)
        return self.model

    def accumulate(self, number: int) -> torch.Tensor:
        batch = [
            part.to(self.device, non_blocking=True) for part in self.batches[number]
        ]
        with autocast(self.request["device"]):
            loss = self.loss(self.model, *batch)
        loss.backward()
        return loss.detach()


if __name__ == "__main__":
    race([partial(UNetPeer, read_request(), compiles) for compiles in (True, False)])
