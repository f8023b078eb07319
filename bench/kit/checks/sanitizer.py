"""compute-sanitizer on the generated kernels, the libraries' fallbacks among them."""

import re
from dataclasses import dataclass, field
from functools import partial

from declarations import Failure, Row, Trainer, require
from machine import KIT
from trial import TWINS, Call, Trial, find_tool, in_parallel

TOOLS = {
    "synccheck": [],
    # The trainer checks its own calls, and some fail on purpose.
    "memcheck": ["--padding", 256, "--report-api-errors", "no"],
    "racecheck": [],
}
CLEAN = re.compile(r"ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards")


@dataclass
class Sanitizer(Row):
    others: list[Trainer] = field(default_factory=list)

    def list_trainers(self) -> list[Trainer]:
        return [self.trainer, *self.others]

    def make_call(self, trainer: Trainer, tool: str) -> Call:
        settings: dict[str, object] = {"train.steps": 1}
        if not trainer.has_images:
            settings["train.batch"] = 1
        if trainer is self.trainer:
            # This reaches the kernels of evaluation and generation.
            settings |= {"data.eval": KIT / "data" / trainer.data, "eval.limit": 1}
            settings |= {"eval.samples": 1, "eval.max_new_tokens": 2}
        # Compiled at the start, the kernels have line numbers.
        variables = {**TWINS, "FTC_NO_GRAPHS": "1"}
        variables["FTC_KERNELS"] = str(KIT / "trainers" / f"{trainer.name}.cu")
        if tool == "memcheck":
            variables["FTC_ISOLATE_TENSORS"] = "1"
        command = [find_tool("compute-sanitizer"), "--tool", tool, *TOOLS[tool]]
        command += ["--kernel-name", "kns=ftc_", "--print-limit", 20]
        return Call(trainer, [], settings, variables, command)

    def sanitize(self, trial: Trial, trainer: Trainer, tool: str) -> str | None:
        """Returns what is wrong."""
        call, out = self.make_call(trainer, tool), trial.name_path("run")
        try:
            with trial.starting(call.writing_to(out)) as process:
                report = process.read_all()
                process.log.write(process.source, report)
                lines = re.findall(
                    r"^=========(?! COMPUTE-SANITIZER) +(\S.*)", report, re.M
                )
                require(not lines or CLEAN.search(report), " ".join(lines[:2]))
                process.require_success()
            require(lines, "it gave no summary")
            trial.judge(call, out)
        except Failure as failure:
            return f"{tool} on {trainer.name}: {failure}"
        return None

    def try_all_tools(self, trial: Trial, trainer: Trainer) -> list[str | None]:
        # The quickest goes first, and leaves the compiled kernels in the cache.
        first, *rest = (partial(self.sanitize, trial, trainer, tool) for tool in TOOLS)
        return [first(), *in_parallel(*rest)]

    def check(self, trial: Trial) -> str:
        trainers = self.list_trainers()
        tasks = [partial(self.try_all_tools, trial, trainer) for trainer in trainers]
        outcomes = [outcome for some in in_parallel(*tasks) for outcome in some]
        problems = [problem for problem in outcomes if problem]
        count = f"{len(problems)} of {len(outcomes)}"
        require(not problems, f"{count}: {'; '.join(problems)}")
        return f"{', '.join(TOOLS)} find nothing in {len(trainers)} trainers"
