"""Cases a second against a Hypothesis baseline, and start-up time."""

import statistics
import subprocess
import time
from typing import Any

from hypothesis import HealthCheck, Phase, given, settings

from benchmarks import baseline
from benchmarks.running import SCHEDFUZZ, fuzz

_OLD_AND_NEW = "--scheduler", "killmap", "--scheduler", "killset", "--strategy", "latest-out-of-loops"
_RUNS = {
    "old against new, one core": ("--jobs", 1, *_OLD_AND_NEW),
    "default run, one core": ("--jobs", 1),
    "default run, two cores": ("--jobs", 2),
}


def throughput(seconds: int = 10, rounds: int = 3) -> None:
    """Cases a second, as ratios to `@given` with an empty body on programs of the same mean size.

    The runs take turns, and each one's best round counts, since a shared machine's speed drifts.
    """
    best: dict[str, dict[str, Any]] = {}
    base = 0.0
    for _ in range(rounds):
        for name, flags in _RUNS.items():
            run = fuzz("--time", seconds, "--seed", 1, *flags)
            best[name] = max(best.get(name, run), run, key=lambda summary: summary["cases"] / summary["seconds"])
        size = round(run["reach"]["statements"] / run["cases"])
        base = max(base, _baseline_rate(size))
    print(f"baseline, {size} statements: {base:.0f} cases/s")
    for name, run in best.items():
        rate, reach, cases = run["cases"] / run["seconds"], run["reach"], run["cases"]
        shape = f"{reach['nodes'] / cases:.0f} nodes, {reach['movable_reads'] / cases:.1f} movable reads"
        print(f"{name}: {rate:.0f} cases/s, {rate / base:.2f} times the baseline ({shape})")


def _baseline_rate(size: int) -> float:
    calls = []
    configured = settings(
        max_examples=1000,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    began = time.perf_counter()
    configured(given(baseline.programs(size))(lambda program: calls.append(None)))()
    return len(calls) / (time.perf_counter() - began)


def startup(repeats: int = 11) -> None:
    """Median wall time of `--help`, and of `compare` with all subjects on a small case."""
    for arguments in (["--help"], ["compare", "corpus/killset.any-kill-missed.case"]):
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            subprocess.run([*SCHEDFUZZ, *arguments], capture_output=True, check=True)
            times.append(time.perf_counter() - began)
        print(f"{arguments[0]}: {statistics.median(times):.2f} s")
