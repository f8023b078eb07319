"""Losses and gradients against those of transformers, from the same weights."""

from dataclasses import dataclass

from declarations import Row, require
from runs import read_events, read_record
from trial import Call, Trial

REFERENCE_GIB = 9
ROUNDING = 2**-8


@dataclass
class AgainstPyTorch(Row):
    """The limits are those of the parity tests, and of the simulated GPU's in bf16."""

    def check(self, trial: Trial) -> str:
        assert self.trainer.model
        out = trial.train(Call(self.trainer))
        steps, settings = read_events(out, "step"), read_record(out)["settings"]
        is_rounded = settings["train.precision"] == "bf16"
        batch = steps[0]["examples"]
        request = {
            "model": trial.get_weights(self.trainer.model),
            "examples": trial.write_examples(self.trainer, batch * len(steps)),
            "batch": batch,
            "momentum": settings["optimizer.momentum"],
            "checkpoint": out / "checkpoints" / f"step-{len(steps)}",
            "autocast": is_rounded,
        }
        answer = trial.ask_torch("compare_gradients", request, REFERENCE_GIB)
        trial.figures["pytorch"] = answer

        pairs = zip(steps, answer["losses"], strict=True)
        loss_error = max(abs(step["loss"] / loss - 1) for step, loss in pairs)
        loss_limit = ROUNDING if is_rounded else 1e-4

        def sum_up(field: str) -> float:
            return float(sum(t[field] ** 2 for t in answer["tensors"].values()) ** 0.5)

        overall, shares = sum_up("norm"), {}
        for name, tensor in answer["tensors"].items():
            scale = tensor["norm"] + 0.01 * overall
            limit = (
                2 * tensor["autocast"] + ROUNDING * scale
                if is_rounded
                else 1e-4 * scale
            )
            shares[name] = tensor["error"] / limit
        wrong = [name for name, share in shares.items() if not share <= 1]
        worst = max(wrong or shares, key=shares.__getitem__)
        details = f"loss {loss_error:.0e} of {loss_limit:.0e}, "
        details += f"gradient {sum_up('error') / overall:.1e}"
        if is_rounded:
            details += f" (autocast's {sum_up('autocast') / overall:.1e})"
        details += f", worst {worst} at {shares[worst]:.2f} of its limit"
        require(not wrong, f"{len(wrong)} of {len(shares)} gradients differ: {details}")
        require(loss_error <= loss_limit, f"the losses differ: {details}")
        return details
