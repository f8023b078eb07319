"""What rows.py declares its rows with."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from trial import Trial

type Settings = Mapping[str, object]
type Json = dict[str, Any]


class Failure(Exception):
    """Why a row fails, in words for the table."""


def require(holds: object, reason: str) -> None:
    if not holds:
        raise Failure(reason)


def format_settings(settings: Settings) -> list[str]:
    return [
        f"--set={key}={json.dumps(value) if isinstance(value, bool | list) else value}"
        for key, value in settings.items()
    ]


@dataclass(frozen=True)
class Model:
    """A shape of Qwen2. Its weights are made on the GPU's machine."""

    name: str
    config: Json


@dataclass(frozen=True)
class Trainer:
    name: str
    recipe: str
    data: str
    """A file or folder that inputs.py writes."""
    model: Model | None = None
    settings: Settings = field(default_factory=dict)
    generated: tuple[str, ...] = ()
    """The work that no library is expected to take, as run.json names it."""

    def vary(self, name: str, settings: Settings, **others: Any) -> Trainer:
        return replace(
            self, name=name, settings={**self.settings, **settings}, **others
        )

    @property
    def has_images(self) -> bool:
        return self.recipe == "unet"

    @property
    def data_key(self) -> str:
        return "data.root" if self.has_images else "data.train"

    @property
    def has_pairs(self) -> bool:
        return self.recipe in ("dpo", "small_pairs")


@dataclass
class Row(ABC):
    name: str
    trainer: Trainer
    _: KW_ONLY
    limit: float = 120
    """In seconds, without those spent waiting for room or for weights."""

    is_timed: ClassVar[bool] = False
    """Whether it needs the GPU to itself."""
    needs_cpu_run: ClassVar[bool] = False

    def list_trainers(self) -> list[Trainer]:
        return [self.trainer]

    def prepare(self, trial: Trial) -> None:
        """Runs beside the untimed rows, and ends before any timed row begins."""
        return

    @abstractmethod
    def check(self, trial: Trial) -> str:
        """Returns the details for the table, or raises Failure."""
