"""A small model's steps against those that the CPU took when the kit was packed."""

from dataclasses import dataclass

from declarations import Row, require
from runs import read_events
from trial import TWINS, Call, Trial

# The relative error allowed in each step's loss, and in its gradient's norm.
LIMITS = {"f32": (1e-4, 1e-3), "bf16": (4e-3, 4e-2), "f16": (5e-4, 5e-3)}


@dataclass
class AgainstCpu(Row):
    fallbacks: bool = False

    needs_cpu_run = True

    def check(self, trial: Trial) -> str:
        out = trial.train(Call(self.trainer, variables=TWINS if self.fallbacks else {}))
        actual = read_events(out, "step")
        expected = trial.machine.manifest["cpu_steps"][self.trainer.name]
        require(
            len(actual) == len(expected), f"{len(actual)} steps, not {len(expected)}"
        )
        limits = LIMITS[trial.get_setting(self.trainer, "train.precision")]
        parts, matches = [], True
        for field, limit in zip(("loss", "grad_norm"), limits, strict=True):
            pairs = zip(actual, expected, strict=True)
            error = max(abs(ours[field] / theirs[field] - 1) for ours, theirs in pairs)
            parts.append(f"{field} {error:.0e} of {limit:.0e}")
            matches &= error <= limit
        require(matches, f"it differs from the CPU: {', '.join(parts)}")
        return ", ".join(parts)
