"""Whether each bug is one finding, night after night. As a program, it serves `reference` with the named mutants."""

import json
import random
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.mutants import MUTANTS, planted
from benchmarks.running import SCHEDFUZZ
from harness.targets.pipeline import protocol
from oracles.serialization import unchecked_graph_from_json


def subject(mutants: Sequence[str]) -> str:
    return "exec:" + shlex.join([sys.executable, "-m", "benchmarks.triage", *mutants])


def triage(sets: int = 10, cases: int = 400, seed: int = 0, jobs: int = 2, first: int = 0) -> None:
    """Plants sets of three mutants, and then a fourth, and counts the nights that end as they should."""
    totals = Counter[str]()
    for number, mutants in zip(range(first + sets), _drawn_sets(seed), strict=False):
        if number >= first:
            with tempfile.TemporaryDirectory() as scratch:
                print(*mutants[:3], "and then", mutants[3], flush=True)
                results = _nights(
                    mutants, Path(scratch), 100 * (seed + 1) * (number + 1), ("--cases", cases, "--jobs", jobs)
                )
            totals.update({claim: int(holds) for claim, holds in results.items()})
            print("  fails:", [claim for claim, holds in results.items() if not holds] or "nothing", flush=True)
    for claim, count in totals.items():
        print(f"{count} of {sets}: {claim}")


def _nights(mutants: Sequence[str], scratch: Path, seed: int, flags: Sequence[object]) -> dict[str, bool]:
    def night(number: int, planted: Sequence[str], *more: object) -> list[dict[str, Any]]:
        out = scratch / str(number)
        words = ["--scheduler", f"mine={subject(planted)}", "--seed", seed + number, "--out", out, *flags, *more]
        done = subprocess.run([*SCHEDFUZZ, "fuzz", *map(str, words)], capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(done.stdout + done.stderr)
        findings: list[dict[str, Any]] = json.loads((out / "summary.json").read_text())["findings"]
        print(f"  {number}:", *(f"{f['excuse'] or 'NEW'}/{f['kind']}/{f['bug']}" for f in findings), flush=True)
        return findings

    three, fourth, known = mutants[:3], mutants[3], ("--known", scratch / "known")
    found = night(1, three)
    subprocess.run(
        [*SCHEDFUZZ, "corpus", "add", scratch / "1/findings", "--to", known[1]], capture_output=True, check=True
    )
    fixes = [f"--fixed-by={name}={subject([other for other in three if other != name])}" for name in three]
    fixed, fresh = (
        night(4, three, *fixes),
        [each for each in night(5, mutants, "--baseline", subject(three)) if each["new"]],
    )
    return {
        "three to five findings, with every bug among them": 3 <= len(found) <= 5
        and all(any(_faults(each, [name]) for each in found) for name in three),
        "green with --known": not any(each["new"] for each in night(2, three, *known)),
        "red with a fourth": any(each["new"] for each in night(3, mutants, *known)),
        "exact with --fixed-by": {each["bug"] for each in fixed} == set(three)
        and all(_faults(each, three) - _faults(each, {*three} - {each["bug"]}) for each in fixed),
        "only the fourth is new with --baseline": bool(fresh)
        and all(_is_due_to(fourth, each, three) for each in fresh),
    }


def _is_due_to(mutant: str, finding: dict[str, Any], others: Sequence[str]) -> bool:
    if finding["kind"] != "placed-worse":
        return bool(_faults(finding, [*others, mutant]) - _faults(finding, others))
    import schedfuzz

    setup = finding["examples"][0]["setup"]
    graph = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(finding["program"])), form=setup["form"])
    one, other = (planted(*names)(graph, setup["strategy"], frozenset()) for names in (others, [*others, mutant]))
    return bool(one != other)


def _faults(finding: dict[str, Any], mutants: Any) -> set[tuple[str, int | None]]:
    from harness.language.parser import parse

    setup = finding["examples"][0]["setup"]
    return _faults_on(parse(finding["program"]), planted(*mutants), setup["strategy"], setup["form"])


def _faults_on(program: Any, scheduler: Any, strategy: Any, form: Any) -> set[tuple[str, int | None]]:
    import schedfuzz

    graph = schedfuzz.float_reads(schedfuzz.lower(program), form=form)
    try:
        return {(v.kind, v.node) for v in schedfuzz.check_schedule(graph, scheduler(graph, strategy, frozenset()))}
    except Exception:
        return {("crash", None)}


def _drawn_sets(seed: int) -> Iterator[list[str]]:
    """Drawn at random, but for those that edit one line twice, or in which one mutant adds no failure to the rest."""
    from harness.engines.engine import Search
    from harness.engines.random import Random

    programs, draw = [Random.job_at(Search(seed=seed), index).source for index in range(200)], random.Random(seed)

    def adds_a_failure(name: str, others: Sequence[str]) -> bool:
        schedulers = planted(name, *others), planted(*others)
        for program, strategy in zip(programs, ("latest", "latest-out-of-loops") * len(programs), strict=False):
            if (faults := _faults_on(program, schedulers[0], strategy, "closed")) and faults - _faults_on(
                program, schedulers[1], strategy, "closed"
            ):
                return True
        return False

    while True:
        *three, fourth = mutants = draw.sample(sorted(MUTANTS), 4)
        if len({MUTANTS[name][:2] for name in mutants}) < 4:
            continue
        try:
            others = {name: [other for other in three if other != name] for name in three}
            if all(adds_a_failure(name, rest) for name, rest in (others | {fourth: three}).items()):
                yield mutants
        except AssertionError:
            continue


if __name__ == "__main__":
    scheduler = partial(planted(*sys.argv[1:]), repairs=frozenset())
    protocol.serve("scheduler", scheduler, sys.stdin.buffer, sys.stdout.buffer, unchecked_graph_from_json)
