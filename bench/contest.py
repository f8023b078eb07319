"""Times ftc and its peer on a job, turn by turn."""

import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contender import Contender, execute
from jobs import BUILD, FTC, WARMUP_STEPS, Job

# PyTorch allocates in every step, and is faster if glibc keeps what is freed.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
LOSS_TOLERANCE = 1e-3


@dataclass
class Side:
    seconds: list[float]
    """Of each round."""
    peak_bytes: int


@dataclass
class Result:
    job: Job
    variant: str
    ours: Side
    theirs: Side
    fma_peaks: list[float]
    sgemm_rates: list[float]

    @property
    def flops(self) -> list[int]:
        return count_rounds(self.job, len(self.ours.seconds))


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def check_same_losses(job: Job, ours: Contender, theirs: Contender) -> None:
    pairs = list(zip(ours.steps, theirs.steps, strict=True))[: job.compared_steps]
    for number, (a, b) in enumerate(pairs, 1):
        if not math.isclose(a.loss, b.loss, rel_tol=LOSS_TOLERANCE):
            sys.exit(f"step {number}'s loss is {a.loss}, and the peer's is {b.loss}")


def charge_reference(job: Job, trainer: Contender, seconds: list[float]) -> Side:
    """Adds to each round its share of DPO's reference pass."""
    reference = trainer.read_reference_seconds()
    if (reference > 0) != (job.recipe == "dpo.ftc"):
        sys.exit(f"{trainer.words[0]} gave {reference} s for its reference pass")
    shares = (flops / sum(job.flops) for flops in count_rounds(job, len(seconds)))
    charged = [s + reference * share for s, share in zip(seconds, shares, strict=True)]
    return Side(charged, trainer.read_peak_bytes())


def count_rounds(job: Job, rounds: int) -> list[int]:
    size, timed = job.steps_per_round, job.flops[WARMUP_STEPS:]
    return [sum(timed[size * i : size * (i + 1)]) for i in range(rounds)]


class Contest:
    def __init__(self, scratch: Path, threads: int, rounds: int) -> None:
        self.trainer = scratch / "trainer"
        self.threads, self.rounds = threads, rounds

    def compile(self, job: Job) -> None:
        execute(FTC, "compile", *job.list_flags(), "-o", self.trainer)

    def start_ftc(self, threads: int | None = None) -> Contender:
        flags = ["--out", "run", "--threads", threads or self.threads]
        return Contender([self.trainer, *flags], {})

    def start_peer(
        self, job: Job, variant: str, steps: int, cache: Path = BUILD / "bench"
    ) -> Contender:
        env = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(self.threads))
        env |= KEEP_MEMORY | {"TORCHINDUCTOR_CACHE_DIR": str(cache / "inductor")}
        return Contender([*job.peer, variant, steps], env)

    def measure_rates(self) -> list[float]:
        rates = execute(BUILD / "bin" / "ftc-rates", self.threads)
        return [float(rate) for rate in rates.split()]

    def choose_peer(self, job: Job) -> str:
        """Each does one round, and is stopped once another has been faster."""
        trials: dict[str, float] = {}
        for variant in job.variants:
            size = job.steps_per_round
            with self.start_peer(job, variant, WARMUP_STEPS + size) as peer:
                peer.advance(WARMUP_STEPS)
                try:
                    limit = min(trials.values(), default=24 * 3600)
                    trials[variant] = peer.advance(size, limit)
                except TimeoutError:
                    trials[variant] = math.inf
            note(f"  trial of {variant}: {trials[variant]:.2f} s")
        return min(trials, key=trials.__getitem__)

    def run(self, job: Job, variant: str | None) -> Result:
        self.compile(job)
        variant = variant or self.choose_peer(job)
        rounds = []
        with (
            self.start_ftc() as ours,
            self.start_peer(job, variant, len(job.flops)) as theirs,
        ):
            ours.advance(WARMUP_STEPS)
            theirs.advance(WARMUP_STEPS)
            for number in range(1, self.rounds + 1):
                check_same_losses(job, ours, theirs)
                a = ours.advance(job.steps_per_round)
                fma, sgemm = self.measure_rates()
                b = theirs.advance(job.steps_per_round)
                rounds.append((a, b, fma, sgemm))
                note(f"  round {number}: {a:.2f} s, peer {b:.2f} s, sgemm {sgemm}")
            check_same_losses(job, ours, theirs)
            first, second, peaks, rates = map(list, zip(*rounds, strict=True))
            return Result(
                job,
                variant,
                charge_reference(job, ours, first),
                charge_reference(job, theirs, second),
                peaks,
                rates,
            )

    def time_cold_starts(self, job: Job) -> list[tuple[float, float]]:
        """Each side's seconds from its command to its first step, with no cache."""
        rounds = []
        for number in range(1, self.rounds + 1):
            flags = ["--out", "run", "--threads", self.threads]
            with Contender([FTC, "run", *job.list_flags(), *flags], {}) as ours:
                a = ours.advance() - ours.steps[0].own_seconds
            with (
                tempfile.TemporaryDirectory() as cache,
                self.start_peer(job, "compiled", WARMUP_STEPS, Path(cache)) as theirs,
            ):
                # It compiles during its first step. The second shows the rest of that.
                b = theirs.advance() - theirs.advance()
            rounds.append((a, b))
            note(f"  round {number}: {a:.2f} s, peer {b:.2f} s")
        return rounds
