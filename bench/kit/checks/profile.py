"""Where a step's time goes: the trainer's profile, and ncu on its top kernels."""

import csv
import json
import re
import zipfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from declarations import Row, require
from machine import KIT
from trial import Call, Trial, find_tool

COSTLIEST = 10
# So few need hardly any replay, for which ncu would save and restore the arena.
METRICS = {
    "gpu__time_duration.sum": "ns",
    "dram__bytes_read.sum": "read",
    "dram__bytes_write.sum": "written",
    "sm__warps_active.avg.pct_of_peak_sustained_active": "occupancy",
    "launch__registers_per_thread": "registers",
}

type Costs = dict[str, Counter[str]]


def sum_launches(trace: Path, warmup: int) -> Costs:
    """By kernel, without the first steps, in which the libraries plan."""
    costs: Costs = defaultdict(Counter)
    updates, is_steady = 0, False
    for event in json.loads(trace.read_text())["traceEvents"]:
        if event.get("cat") == "function":
            is_steady = updates >= warmup
            updates += event["name"] == "update"
        elif event.get("cat") == "launch" and is_steady:
            work = {name: event["args"][name] for name in ("flops", "bytes")}
            costs[event["name"]].update(work, ns=round(1e3 * event["dur"]), calls=1)
    return dict(sorted(costs.items(), key=lambda item: -item[1]["ns"]))


def format_costs(costs: Costs, steps: int) -> list[str]:
    total = sum(costs.values(), Counter[str]())
    lines = [" ms/step   share  calls/step  TFLOP/s    GB/s  kernel"]
    for name, cost in {**costs, "everything": total}.items():
        ns = max(cost["ns"], 1)
        calls = cost["calls"] / steps
        lines.append(
            f"{ns / steps / 1e6:8.3f} {ns / total['ns']:7.1%} {calls:11.1f}"
            f" {cost['flops'] / ns / 1e3:8.1f} {cost['bytes'] / ns:7.0f}  {name}"
        )
    return lines


def read_ncu(report: str) -> dict[str, dict[str, float]]:
    kernels: dict[str, dict[str, float]] = defaultdict(dict)
    for row in csv.DictReader(line for line in report.splitlines() if line[:1] == '"'):
        value = row["Metric Value"].replace(",", "")
        if row["Metric Name"] in METRICS and re.fullmatch(r"[\d.]+", value):
            kernels[row["Kernel Name"]][METRICS[row["Metric Name"]]] = float(value)
    return {
        name: found for name, found in kernels.items() if len(found) == len(METRICS)
    }


def format_ncu(kernels: dict[str, dict[str, float]]) -> list[str]:
    return ["      us  DRAM GB/s  occupancy  registers  kernel"] + [
        f"{k['ns'] / 1e3:8.1f} {(k['read'] + k['written']) / k['ns']:10.0f}"
        f" {k['occupancy']:9.0f}% {k['registers']:10.0f}  {name}"
        for name, k in kernels.items()
    ]


@dataclass
class Profile(Row):
    steps: tuple[int, int]
    """To warm up, and to sum."""
    batch: int | None = None
    ncu: bool = False

    is_timed = True

    def write_table(self, trial: Trial, title: str, lines: list[str]) -> None:
        with (trial.machine.out / "profile.txt").open("a") as file:
            print(f"== {self.name}: {title}", *lines, "", sep="\n", file=file)

    def run_ncu(self, trial: Trial, call: Call, costs: Costs) -> int:
        text = (KIT / "trainers" / f"{self.trainer.name}.cu").read_text()
        generated = set(re.findall(r"\bftc_\w+", text))
        chosen = [f"ftc_{name}" for name in costs if f"ftc_{name}" in generated]
        # A kernel that a library stands in for is timed under its name, but never runs.
        chosen = [
            name for name in chosen if "attention" not in name or self.trainer.generated
        ]
        chosen = chosen[:COSTLIEST]
        report = trial.name_path("ncu")
        command = [find_tool("ncu"), "--clock-control", "none", "--csv"]
        command += ["--print-units", "base", "--metrics", ",".join(METRICS)]
        command += ["--kernel-id", f"::regex:^({'|'.join(chosen)})$:1"]
        settings = {**call.settings, "train.steps": 1}
        call = replace(
            call,
            flags=[],
            settings=settings,
            variables={"FTC_NO_GRAPHS": "1"},
            tool=command,
        )
        with trial.starting(call.writing_to(report)) as process:
            output = process.read_all()
            process.log.write(process.source, output)
            with (trial.machine.out / "ncu.csv").open("a") as file:
                file.write(output)
            complaints = re.findall(r"==ERROR== .*", output)
            require(not complaints, f"ncu: {' '.join(complaints[:2])}")
            process.require_success()
        kernels = trial.figures["ncu"] = read_ncu(output)
        self.write_table(
            trial, "ncu, on each kernel's first launch", format_ncu(kernels)
        )
        absent = [name for name in chosen if name not in kernels]
        require(not absent, f"ncu measured nothing of {', '.join(absent)}")
        return len(kernels)

    def check(self, trial: Trial) -> str:
        settings = {"train.steps": sum(self.steps)}
        if self.batch:
            settings["train.batch"] = self.batch
        call, out = Call(self.trainer, ["--profile"], settings), trial.name_path("run")
        with trial.starting(call.writing_to(out)) as process:
            process.require_success()
        costs = sum_launches(out / "trace.json", self.steps[0])
        require(costs, "the trace has no launch after the warm-up")
        self.write_table(trial, "after the warm-up", format_costs(costs, self.steps[1]))
        self.write_table(trial, "the trainer's output", process.messages)
        with zipfile.ZipFile(
            trial.machine.out / "traces.zip", "a", zipfile.ZIP_DEFLATED
        ) as traces:
            traces.write(out / "trace.json", f"{self.name}.json")
        trial.judge(call, out)

        total = sum(cost["ns"] for cost in costs.values())
        in_products = sum(
            c["ns"]
            for name, c in costs.items()
            if name.startswith(("product ", "convolution "))
        )
        details = f"{total / self.steps[1] / 1e6:.1f} ms a step, "
        work = "convolutions" if self.trainer.has_images else "products"
        details += f"{in_products / total:.0%} in {work}"
        if self.ncu:
            details += f"; ncu measured {self.run_ncu(trial, call, costs)} kernels"
        return details
