"""A trainer's own checks, of which none may be skipped without a reason."""

from dataclasses import dataclass

from declarations import Row, require
from runs import LIBRARIES, is_on, is_turned_off
from trial import Call, Trial


@dataclass
class SelfTest(Row):
    def may_skip(self, line: str, environment: dict[str, str]) -> bool:
        if "graph" in line:
            return is_on(environment, "FTC_NO_GRAPHS")
        if any(
            name in line and is_turned_off(name, environment)
            for name in LIBRARIES.values()
        ):
            return True
        return "attention" in line and "attention" in self.trainer.generated

    def check(self, trial: Trial) -> str:
        call = Call(self.trainer, ["self-test"], needs_weights=False)
        with trial.starting(call) as process:
            lines = []
            for line in process.read_lines():
                process.log.write(process.source, line)
                lines.append(" ".join(line.split()))
            failed = [line for line in lines if line.startswith("FAILED")]
            require(not failed, f"{len(failed)} failed: {'; '.join(failed[:2])}")
            process.require_success()
        environment = trial.make_environment(call)
        for line in lines:
            require(
                not line.startswith("skip") or self.may_skip(line, environment), line
            )
        takers = {
            name: sum(f"{name} against" in line for line in lines)
            for name in LIBRARIES.values()
        }
        return ", ".join([lines[-1], *(f"{n} of {name}" for name, n in takers.items())])
