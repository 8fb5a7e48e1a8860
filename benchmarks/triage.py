"""Whether each bug is one finding and stays known, and whether a new one is seen beside it.

A model planted `compiler_faults` and `fresh_scheduler_faults` without sight of `harness.dedup`, which was tuned on
`scheduler_faults`. This module is also the subject: `$FAULTS` names the faults that
its `digests` and its `schedule` have.
"""

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial, reduce
from importlib import import_module
from itertools import permutations, product
from pathlib import Path
from typing import Any

import schedfuzz
from benchmarks import mutants
from benchmarks.overlooking import Fault
from benchmarks.running import SCHEDFUZZ
from harness.engines.engine import Search
from harness.engines.random import Random
from harness.language.runs import expected_runs
from harness.targets.pipeline import protocol
from oracles.serialization import unchecked_graph_from_json


def compilers(pairs: int = 20, first: int = 0, cases: int = 200, faults: str = "benchmarks.compiler_faults") -> None:
    """Accepts a common bug of a `run:` compiler, and then adds a rare one."""
    module, totals = import_module(faults), Counter[tuple[str, bool]]()
    for number, (common, rare) in [*enumerate(zip(module.COMMON, module.RARE, strict=True))][first:pairs]:
        print(common, "and then", rare, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            night = partial(_night, Path(scratch), faults, "--target=run:benchmarks.triage:digests")
            night([common], 100 * number + 1, cases, accept=True)
            results = {"green with the accepted bug alone": night([common], 100 * number + 2, cases)[0] == 0}
            # The last night ends with the first program on which the rare bug shows by itself, and seldom another.
            if showing := _first_showing(module.RARE[rare], module.COMMON[common], 100 * number + 3, cases):
                results["red with the rare bug"] = night([common, rare], showing[0], showing[1] + 1)[0] == 1
        _count(results, totals)
    _show(totals)


def schedulers(
    sets: int = 10, first: int = 0, cases: int = 200, faults: str = "benchmarks.fresh_scheduler_faults"
) -> None:
    """Plants three faults in a scheduler, accepts what a run finds, and then adds a fourth."""
    draw, totals = random.Random(0), Counter[tuple[str, bool]]()
    drawn = [draw.sample(sorted(import_module(faults).FAULTS), 4) for _ in range(sets)]
    for number, (*three, fourth) in [*enumerate(drawn)][first:]:
        print(*three, "and then", fourth, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            night = partial(_night, Path(scratch), faults, "--scheduler=mine=benchmarks.triage:schedule")
            _, found = night(three, 100 * number + 1, cases, accept=True)
            causes = [{name for name in three if _causes(faults, name, finding)} for finding in found]
            results = {
                "no two bugs are one finding": all(causes)
                and any(all(map(set.__contains__, own, three)) for own in permutations(causes, 3)),
                "at most five findings": len(found) <= 5,
                "green once accepted": night(three, 100 * number + 2, cases)[0] == 0,
                "red with a fourth": night([*three, fourth], 100 * number + 3, cases)[0] == 1,
            }
        _count(results, totals)
    _show(totals)


def digests(program: Any, inputs: Sequence[Sequence[int]]) -> list[int]:
    name, *names = os.environ["FAULTS"].split()
    rewrites = import_module(name).COMMON | import_module(name).RARE
    return _digests(reduce(lambda program, each: rewrites[each](program), names, program), inputs)


def schedule(graph: Any, strategy: Any) -> Any:
    return _scheduler(*os.environ["FAULTS"].split())(graph, strategy)


def subject(names: Sequence[str]) -> str:
    """A command that serves `reference` with these of the `mutants`."""
    return "exec:" + shlex.join([sys.executable, "-m", "benchmarks.triage", *names])


@cache
def _scheduler(module: str, *names: str) -> Fault:
    return Fault(lambda hazard: any(import_module(module).FAULTS[name](hazard) for name in names), "")


def _digests(program: Any, inputs: Sequence[Sequence[int]]) -> list[int]:
    """A miscompiled program may run for ever."""
    try:
        return [schedfuzz.digest(program, row) for row in inputs]
    except Exception:
        return [0] * len(inputs)


def _night(
    scratch: Path, module: str, flag: str, names: Sequence[str], seed: int, cases: int, accept: bool = False
) -> tuple[int, list[dict[str, Any]]]:
    out, known = scratch / str(seed), scratch / "known"
    known.mkdir(exist_ok=True)
    words = [flag, "--seed", seed, "--cases", cases, "--jobs", 1, "--out", out, "--known", known]
    environment = {**os.environ, "FAULTS": " ".join([module, *names])}
    done = subprocess.run([*SCHEDFUZZ, "fuzz", *map(str, words)], capture_output=True, text=True, env=environment)
    if done.returncode == 2:
        sys.exit(done.stdout + done.stderr)
    if accept:
        subprocess.run([*SCHEDFUZZ, "corpus", "add", out / "findings", "--to", known], capture_output=True, check=True)
    summary = json.loads((out / "summary.json").read_text())
    new = [finding for finding in summary["findings"] if finding["new"]]
    print(f"  exit {done.returncode}", *summary["doubts"], *summary["parts"][0]["incidents"], flush=True)
    for finding in new:
        print(f"    {finding['count']} {finding['when']} {' '.join(finding['program'].split())}", flush=True)
    return done.returncode, new


def _causes(module: str, name: str, finding: dict[str, Any]) -> bool:
    """Whether that fault alone makes all of the finding's reduced examples fail."""

    def fails(example: dict[str, Any]) -> bool:
        setup = example["setup"]
        graph = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(example["program"])), form=setup["form"])
        return bool(schedfuzz.check_schedule(graph, _scheduler(module, name)(graph, setup["strategy"])))

    return all(fails(example) for example in finding["examples"] if example["reduced"])


class _FromSource(Search, frozen=True, kw_only=True):
    @property
    def from_source(self) -> bool:
        return True


def _first_showing(rare: Any, common: Any, first_seed: int, cases: int) -> tuple[int, int] | None:
    """The first seed and index at which `rare` spoils a program, and `common` does not."""
    for seed, index in product(range(first_seed, first_seed + 20), range(cases)):
        program = Random.job_at(_FromSource(seed=seed), index).source
        if rare(program) != program:
            runs = expected_runs(program)
            inputs, right = [run.arguments for run in runs], [run.digest for run in runs]
            if _digests(common(program), inputs) == right != _digests(rare(common(program)), inputs):
                return seed, index
    return None


def _count(results: dict[str, bool], totals: Counter[tuple[str, bool]]) -> None:
    totals.update(results.items())
    print("  fails:", [claim for claim, holds in results.items() if not holds] or "nothing", flush=True)


def _show(totals: Counter[tuple[str, bool]]) -> None:
    for claim in dict.fromkeys(claim for claim, _ in totals):
        print(f"{totals[claim, True]} of {totals[claim, True] + totals[claim, False]}: {claim}")


if __name__ == "__main__":
    scheduler = partial(mutants.planted(*sys.argv[1:]), repairs=frozenset())
    protocol.serve("scheduler", scheduler, sys.stdin.buffer, sys.stdout.buffer, unchecked_graph_from_json)
