"""A whole job: it trains, is killed, resumes bit for bit, and exports a model."""

import filecmp
import json
import shutil
import time
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from declarations import Json, Row, Settings, require
from machine import KIT
from process import PIPE_BYTES
from runs import read_events, read_record
from trial import Call, Trial, in_parallel

STEPS, SAVED_STEP = 7, 4
# The rows come round again within those steps, so even pairs can be learnt.
STEPS_PER_EPOCH = 3
SCORING_GIB = 5
ROUNDING = 2**-8
COSTS = ("seconds", "data_seconds", "memory_bytes", "timestamp")


def read_outcome(out: Path) -> list[Json]:
    events = read_events(out, "step") + read_events(out, "eval")
    return [event | dict.fromkeys(COSTS) for event in events]


def list_products(out: Path) -> list[Path]:
    paths = [*out.glob("final/*.safetensors"), *out.glob(f"eval/step-{STEPS}.*")]
    return [path.relative_to(out) for path in paths]


@dataclass
class Job(Row):
    def choose_settings(self, trial: Trial) -> Settings:
        """It is evaluated on its first batch, which PyTorch then scores too."""
        batch = int(trial.get_setting(self.trainer, "train.batch"))
        return {
            "train.steps": STEPS,
            "data.limit": STEPS_PER_EPOCH * batch,
            "data.train": KIT / "data" / self.trainer.data,
            "data.eval": KIT / "data" / self.trainer.data,
            "eval.limit": batch,
            "eval.every": STEPS,
            "checkpoint.dtype": "f32",
        }

    def kill_and_resume(self, trial: Trial, call: Call) -> Path:
        out = trial.name_path("killed")
        # Each log line overfills the pipe, so the trainer can't outrun its reader.
        line = {"log.every": 1, "log.line": "{step}" + " " * (PIPE_BYTES + 1)}
        settings = {**call.settings, **line, "checkpoint.every": SAVED_STEP}
        with trial.starting(
            replace(call, settings=settings).writing_to(out)
        ) as process:
            if str(SAVED_STEP + 1) not in process.read_lines():
                raise process.explain()
            while not (out / "checkpoints" / f"step-{SAVED_STEP}").exists():
                if process.child.poll() is not None:
                    raise process.explain()
                time.sleep(0.05)
        require(not read_record(out)["complete"], "it ended before it could be killed")
        with trial.starting(call.writing_to(out)) as process:
            process.require_success()
        resumed = f"resuming after step {SAVED_STEP}"
        require(resumed in process.messages, "it started afresh instead of resuming")
        trial.judge(call, out)
        shutil.rmtree(out / "checkpoints")
        return out

    def ask_about_export(self, trial: Trial, out: Path, others: Json) -> Json:
        trainer, settings = self.trainer, read_record(out)["settings"]
        request = {
            "export": out / "final",
            "base": trainer.model and trial.get_weights(trainer.model),
            "examples": trial.write_examples(trainer, settings["eval.limit"]),
            "widths": trainer.settings.get("model.widths"),
            "beta": settings.get("loss.beta"),
        }
        answer = trial.ask_torch("score_export", request | others, SCORING_GIB)
        trial.figures["export"] = answer
        # Each side is within one rounding of the exact value.
        metric, scale = (
            ("margin", answer["noise"])
            if trainer.has_pairs
            else ("loss", answer["loss"])
        )
        ours, theirs = read_events(out, "eval")[-1][metric], answer[metric]
        details = f"{metric} {ours:.4f}, in {answer['loader']} {theirs:.4f}"
        require(
            abs(ours - theirs) <= 2 * ROUNDING * scale,
            f"the export scores otherwise: {details}",
        )
        return answer | {"details": details}

    def check_export(self, trial: Trial, call: Call, out: Path) -> str:
        return str(self.ask_about_export(trial, out, {})["details"])

    def check(self, trial: Trial) -> str:
        call = Call(self.trainer, settings=self.choose_settings(trial))
        calm = trial.name_path("calm")

        def train_and_export() -> str:
            steps = read_events(trial.train(call, calm), "step")
            # The last step has the examples of the first.
            losses = f"{steps[0]['loss']:.3f} to {steps[-1]['loss']:.3f}"
            require(
                steps[-1]["loss"] < steps[0]["loss"], f"the loss went from {losses}"
            )
            return f"{losses}; resumed exactly; {self.check_export(trial, call, calm)}"

        details, killed = in_parallel(
            train_and_export, lambda: str(self.kill_and_resume(trial, call))
        )
        for ours, theirs in zip(
            read_outcome(Path(killed)), read_outcome(calm), strict=True
        ):
            where = f"{ours['event']} {ours['step']}"
            losses = f"loss {ours['loss']}, not {theirs['loss']}"
            require(
                ours == theirs,
                f"the killed run differs at {where}: {losses}",
            )
        for path in list_products(calm):
            is_same = filecmp.cmp(calm / path, killed / path, shallow=False)
            require(is_same, f"the killed run wrote another {path}")
        return details


@dataclass
class Generation(Job):
    """It answers prompts during its evaluations, and from its last weights."""

    prompts: int = 4
    tokens: int = 16

    def choose_settings(self, trial: Trial) -> Settings:
        answering = {"eval.samples": 2, "eval.max_new_tokens": self.tokens}
        return {**super().choose_settings(trial), **answering}

    def check_export(self, trial: Trial, call: Call, out: Path) -> str:
        with (KIT / "data" / self.trainer.data).open() as rows:
            prompts = [json.loads(row)["prompt"] for row in islice(rows, self.prompts)]
        flags = ["generate", "--json", "--init-from", out / "final", *prompts]
        output = trial.execute(replace(call, flags=flags).writing_to(out))
        answers = trial.name_path("answers")
        answers.write_text(output)
        require(output.count("\n") == self.prompts, "a prompt has no answer")
        answer = self.ask_about_export(trial, out, {"answers": answers})
        # A near tie may fall either way: two logits are rounded on each side, twice.
        require(
            answer["shortfall"] <= 8 * ROUNDING,
            f"a greedy token is {answer['shortfall']:.1%} below transformers' best",
        )
        return (
            f"{answer['agreed']} of {answer['tokens']} greedy tokens are transformers'"
        )
