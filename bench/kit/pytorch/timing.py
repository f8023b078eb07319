"""What the timed peers share: they compile at once, and then wait for the GPU."""

import gc
import json
import sys
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import batched, cycle, islice
from typing import Any

import torch
from torch._dynamo.utils import counters

from exchange import Json, answer

CLIP_NORM = 1.0


class Peer(ABC):
    """One way to train. It is made anew for each attempt."""

    name: str

    def __init__(self, request: Json) -> None:
        self.request, self.device = request, torch.device(request["device"])
        self.is_on_gpu = self.device.type == "cuda"

    def compile(self, function: Callable[..., Any]) -> Any:
        # On a CPU, which is for testing the kit, tracing is enough.
        backend = "inductor" if self.is_on_gpu else "aot_eager"
        return torch.compile(function, backend=backend, fullgraph=True)

    def form_steps[T](self, examples: list[T]) -> list[tuple[T, ...]]:
        """In the file's order, and an epoch's last step may be shorter, as in ftc."""
        epoch = batched(examples, self.request["batch"])
        return list(islice(cycle(epoch), self.request["steps"]))

    @abstractmethod
    def warm_up(self) -> None:
        """Compiles, in little memory, while others use the GPU."""

    @abstractmethod
    def build(self, weights: str | None) -> torch.nn.Module:
        """Returns the model, after a pass that leaves it with gradients."""

    @abstractmethod
    def accumulate(self, number: int) -> torch.Tensor:
        """Adds up a step's gradients, and returns its loss."""

    def time_steps(self, weights: str | None) -> Json:
        trained = [p for p in self.build(weights).parameters() if p.requires_grad]
        lr = self.request["lr"]
        optimizer = torch.optim.AdamW(trained, lr=lr, weight_decay=0, fused=True)
        # A step on zeros makes the optimizer's state, and moves nothing.
        optimizer.zero_grad(set_to_none=False)
        torch.nn.utils.clip_grad_norm_(trained, CLIP_NORM)
        optimizer.step()
        for state in optimizer.state.values():
            state["step"].zero_()
        optimizer.zero_grad()
        gc.collect()
        gc.freeze()
        if self.is_on_gpu:
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()

        steps = []
        for number in range(self.request["steps"]):
            start, graphs = time.perf_counter(), counters["stats"]["unique_graphs"]
            loss = self.accumulate(number)
            norm = torch.nn.utils.clip_grad_norm_(trained, CLIP_NORM)
            optimizer.step()
            optimizer.zero_grad()
            # Reading the loss waits for the device.
            step = {"loss": loss.item(), "grad_norm": norm.item()}
            step["seconds"] = time.perf_counter() - start
            step["compiled"] = counters["stats"]["unique_graphs"] != graphs
            steps.append(step)
        peak = torch.cuda.max_memory_allocated() if self.is_on_gpu else 0
        return {"steps": steps, "peak_bytes": peak}


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def race(makers: list[Callable[[], Peer]]) -> None:
    """Times the first peer that works, once run.py names the weights on a line."""
    go_ahead, failures = "", list[str]()
    for make in makers:
        peer = make()
        try:
            peer.warm_up()
            release_memory()
            if not go_ahead:
                answer({})
                go_ahead = sys.stdin.readline() or sys.exit(1)
            result = peer.time_steps(json.loads(go_ahead))
        except Exception as error:
            traceback.print_exc()
            failures.append(f"{peer.name} threw {type(error).__name__}")
        else:
            answer(result | {"variant": ", since ".join([peer.name, *failures])})
            return
        del peer
        torch.compiler.reset()
        gc.unfreeze()
        release_memory()
    sys.exit(f"error: every variant failed: {'; '.join(failures)}")
