"""What the search exposes and what it costs, in CPU time. `release` is the `schedfuzz` program of another version."""

import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.running import SCHEDFUZZ
from harness.campaign.plan import Plan
from harness.collector import collect_rarely
from harness.engines.random import Random
from harness.language.features import VERSION_2
from harness.subjects.defects import STORIES
from harness.targets.pipeline import protocol
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.matrix import Selection, matrices
from harness.targets.pipeline.runner import Runner

_FAULTS = 20


def rare(faults: str = "a", graphs: int = 5000, seeds: int = 3) -> None:
    """The case of a default search that first exposes each planted fault of a set. Seeds count from 1.

    The cases and variants are those of `fuzz --scheduler benchmarks.rare_faults:NAME`. One process serves all faults.
    """
    collect_rarely()
    names = [f"benchmarks.rare_faults:{faults}{number:02}" for number in range(1, _FAULTS + 1)]
    runner = Runner(functions={("scheduler", name): protocol.load("scheduler", name) for name in names})
    for seed in range(1, seeds + 1):
        hidden, first = list(names), {}
        for index in range(graphs):
            job = Random.job_at(Plan(targets=(), seed=seed), index)
            compilation = Compilation(job.source, runner, trusts_reference=True)
            for name in list(hidden):
                (matrix,) = matrices(Selection(schedulers=(name,)), job.number)
                if compilation.run(matrix.setups[0]).blamed == "scheduler":
                    hidden.remove(name)
                    first[name] = index + 1
            if not hidden:
                break
        cells = ", ".join(f"{name[-3:]} {first.get(name, '-')}" for name in names)
        print(f"seed {seed}: {len(first)} of {len(names)} exposed: {cells}", flush=True)


def reads(
    release: Path, cases: int = 2000, release_cases: int = 5000, features: str = ",".join(sorted(VERSION_2))
) -> None:
    """Movable reads judged in a CPU second by `fuzz --scheduler reference --jobs 1`, start-up included.

    Reads that test nothing new are cheap, so the contexts reached stand beside them. They compare if the times do.
    """
    flags = ["--scheduler", "reference", "--features", features, "--seed", "1", "--cases"]
    runs = {
        "release": ([str(release)], [*flags, str(release_cases)]),
        "this version": (SCHEDFUZZ, [*flags, str(cases)]),
    }
    rates = {}
    for name, (summary, seconds, _) in zip(runs, _side_by_side(list(runs.values())), strict=True):
        reach, count = summary["reach"], summary["cases"]
        rates[name] = reach["movable_reads"] / seconds
        shape = f"{reach['nodes'] / count:.0f} nodes and {reach['movable_reads'] / count:.1f} movable reads a case"
        print(f"{name}: {rates[name]:,.0f} a CPU second, {rates[name] / rates['release']:.2f} times ({shape})")
        print(f"    {reach['contexts']['reached']:,} contexts in {seconds:.1f} CPU seconds")


def defects(release: Path, seeds: int = 9, cases: int = 200, release_cases: int = 1000) -> None:
    """The CPU time at which a default run on one core has met every known defect, start-up included."""
    wanted = [defect for defect, story in STORIES.items() if story.breaks_correctness]
    times: list[list[float]] = [[], []]
    for seed in range(1, seeds + 1):
        versions = ([str(release)], release_cases), (SCHEDFUZZ, cases)
        runs = [(program, ["--seed", str(seed), "--cases", str(count)]) for program, count in versions]
        for column, (summary, cpu, wall) in zip(times, _side_by_side(runs), strict=True):
            findings = summary["findings"]
            firsts = {
                defect: min((f["first_seen_seconds"] for f in findings if defect in f["defects"]), default=math.inf)
                for defect in wanted
            }
            slowest = max(firsts, key=firsts.__getitem__)
            # A run on one core gets a steady share of it.
            column.append(firsts[slowest] * cpu / wall)
            print(f"seed {seed}: {column[-1]:.2f} s, {slowest}", flush=True)
    old, new = map(statistics.median, times)
    print(f"medians: release {old:.2f} s, this version {new:.2f} s, ratio {new / old:.2f}")


def contexts(cases: int = 2000) -> None:
    """The contexts that each engine reaches in so many cases, from an empty cache."""
    engines = "random", "atheris", "hypothesis"
    flags = ["--scheduler", "reference", "--features", "none", "--seed", "1", "--cases", str(cases), "--engine"]
    done = _side_by_side([(SCHEDFUZZ, [*flags, engine]) for engine in engines])
    for engine, (summary, _, _) in zip(engines, done, strict=True):
        print(f"{engine}: {summary['reach']['contexts']['reached']:,} contexts")


def skeletons(constructs: int = 3, shards: int = 1) -> None:
    """The CPU time of `exhaustive` for one subject. With several shards, only the first runs."""
    flags = ["--engine", "exhaustive", "--max-constructs", str(constructs), "--scheduler", "reference"]
    summary, seconds, _ = _timed(SCHEDFUZZ, [*flags, "--shard", f"1/{shards}"])
    print(f"{summary['cases']:,} programs in {seconds:.0f} CPU seconds; {'; '.join(summary['claims'])}")


def _side_by_side(runs: list[tuple[Sequence[str], list[str]]]) -> list[tuple[dict[str, Any], float, float]]:
    """At the same time, since a shared machine's speed drifts."""
    with ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(lambda run: _timed(*run), runs))


def _timed(program: Sequence[str], flags: list[str]) -> tuple[dict[str, Any], float, float]:
    """The summary of a run with a cold cache, its CPU time with that of its workers, and its wall time."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*program, "fuzz", "--jobs", "1", "--out", f"{scratch}/out", "--cache", f"{scratch}/cache", *flags]
        # Another version must not import this checkout.
        elsewhere = program is not SCHEDFUZZ
        environment = {name: value for name, value in os.environ.items() if not elsewhere or name != "PYTHONPATH"}
        began = time.perf_counter()
        folder, void = scratch if elsewhere else None, subprocess.DEVNULL
        process = subprocess.Popen(command, stdout=void, stderr=void, env=environment, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        summary = json.loads(Path(scratch, "out/summary.json").read_text())
        return summary, usage.ru_utime + usage.ru_stime, time.perf_counter() - began
