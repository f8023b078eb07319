"""Runs the untimed rows side by side, and then each timed row alone."""

import json
import shutil
import threading
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import runs
from declarations import Failure, Json, Model, Row
from machine import KIT, Machine
from rows import SMALL
from trial import TWINS, Call, Trial

FIRST_LIMIT, WEIGHTS_LIMIT = 40, 120
WEIGHTS_GIB = 2
# The end of a long run's output may be all that its reader sees.
MOST_DETAILS = 280


class Schedule:
    def __init__(self, machine: Machine, rows: list[Row]) -> None:
        self.machine, self.rows = machine, rows
        self.trials: list[Trial] = []
        self.results: dict[str, Json] = {}
        self.lock = threading.Lock()

    def begin(self, name: str, limit: float) -> Trial:
        self.trials.append(trial := Trial(self.machine, name, limit))
        return trial

    def report(self, trial: Trial, passed: bool, details: str, seconds: float) -> None:
        notes = " ".join(f"[{note}]" for note in trial.notes if note)
        start = f"{trial.name:18} {'ok' if passed else 'FAILED':6} {seconds:4.0f} s"
        result = {"passed": passed, "details": details, "seconds": seconds}
        with self.lock:
            print(f"{start}  {details[:MOST_DETAILS]} {notes}".rstrip(), flush=True)
            self.machine.log.write(trial.name, f"{start}  {details} {notes}")
            self.results[trial.name] = (
                result | {"notes": [*trial.notes]} | trial.figures
            )
            text = json.dumps(self.results, indent=1)
            (self.machine.out / "results.json").write_text(text)

    def try_gpu(self) -> bool:
        """Whether a small step computes, on the fallbacks or else the libraries."""
        trial, start, reasons = self.begin("gpu", FIRST_LIMIT), time.monotonic(), []
        for variables in (TWINS, {}):
            out, call = (
                trial.name_path("run"),
                Call(SMALL, [], {"train.steps": 1}, variables),
            )
            try:
                trial.execute(call.writing_to(out))
                runs.check_losses(SMALL, runs.read_events(out, "step"))
            except Failure as failure:
                reasons.append(str(failure))
            else:
                device = runs.read_record(out)["device"]
                self.report(trial, True, device, time.monotonic() - start)
                return True
        self.report(trial, False, reasons[0], time.monotonic() - start)
        return False

    def make_weights(self, model: Model) -> Path:
        trial = self.begin(f"weights-{model.name}", WEIGHTS_LIMIT)
        folder = trial.folder / "model"
        shutil.copytree(KIT / "models" / model.name, folder)
        trial.ask_torch("make_weights", {"model": folder}, WEIGHTS_GIB)
        return folder

    def check(self, row: Row, trial: Trial, preparation: Future[None]) -> None:
        wait([preparation])
        start = time.monotonic()
        trial.start_clock(row.limit)
        try:
            preparation.result()
            passed, details = True, row.check(trial)
        except Failure as failure:
            passed, details = False, str(failure)
        except Exception as error:
            # A mistake in one row must not cost the others their time on the GPU.
            self.machine.log.write(row.name, traceback.format_exc())
            passed, details = False, f"the kit itself failed: {error!r}"
        if trial.fallback:
            passed, details = False, f"{details}; {trial.fallback}"
        self.report(trial, passed, details, time.monotonic() - start)
        trial.close()

    def run_rows(self, pool: ThreadPoolExecutor) -> None:
        trainers = [trainer for row in self.rows for trainer in row.list_trainers()]
        for name, model in {t.model.name: t.model for t in trainers if t.model}.items():
            self.machine.weights[name] = pool.submit(self.make_weights, model)
        work = []
        for row in self.rows:
            trial = self.begin(row.name, row.limit)
            work.append((row, trial, pool.submit(row.prepare, trial)))
        wait([pool.submit(self.check, *each) for each in work if not each[0].is_timed])
        wait(self.machine.weights.values())
        wait([preparation for _, _, preparation in work])
        for row, trial, preparation in work:
            if row.is_timed:
                self.check(row, trial, preparation)

    def run(self, keeps_going: bool) -> list[str]:
        """Returns the rows that failed."""
        # A thread for each preparation, each check and each model's weights.
        pool = ThreadPoolExecutor(4 * len(self.rows))
        try:
            if self.try_gpu() or keeps_going:
                self.run_rows(pool)
            else:
                print("No row was run, since nothing computes. --keep-going runs them.")
        finally:
            self.machine.deadline = 0
            for trial in self.trials:
                trial.close()
            pool.shutdown()
        return [name for name, result in self.results.items() if not result["passed"]]
