"""A run of generated programs against a real Graal: search, then reduce one case for each kind of failure."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Final

from msgspec import Struct

from harness.campaign.folder import claim
from harness.files import write_atomically
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import tree
from harness.language.printer import render
from harness.language.tree import Program
from harness.reduce.program_passes import reduce_program
from harness.replay.case import Case
from harness.targets.graal.compiler import Compiler, Trial
from harness.targets.graal.java_class import reproducer
from harness.targets.graal.summary import SUBJECT, Finding, Summary

# Enough programs to make javac's share of the time small.
_BATCH: Final = 50
# Every step of a reduction is a compilation. Most reductions take a tenth of this.
REDUCTION_SECONDS: Final = 180

Progress = Callable[[str], None]
_Cause = tuple[str, str | None]


class _Group(Struct):
    first_seen_seconds: float
    best: Trial
    index: int
    count: int = 0


def fuzz_graal(
    java: Path,
    jvm_options: Sequence[str],
    *,
    seed: int,
    cases: int | None,
    seconds: float | None,
    out: Path | None,
    progress: Progress,
) -> Summary:
    """Searches until `cases` or `seconds` is reached, and reduces after that. Ctrl-C keeps what was found."""
    with Compiler(java, jvm_options) as compiler:
        # The JVM comes first, so that a mistyped option leaves no folder behind.
        version = compiler.start().version
        folder, started = claim(out), time.monotonic()
        summary = Summary(folder=str(folder), seed=seed, java_version=version, jvm_options=list(jvm_options))
        groups: dict[_Cause, _Group] = {}
        findings: dict[_Cause, Finding] = {}
        try:
            for index, trial in enumerate(_trials(compiler, seed, cases)):
                elapsed = time.monotonic() - started
                summary.count(trial)
                if cause := _cause(trial):
                    group = groups.setdefault(cause, _Group(round(elapsed, 2), trial, index))
                    group.count += 1
                    if _preference(trial) < _preference(group.best):
                        group.best, group.index = trial, index
                if summary.cases % _BATCH == 0:
                    progress(f"{summary.cases} programs, {sum(g.count for g in groups.values())} failing")
                if seconds is not None and elapsed >= seconds:
                    break
            for cause, group in groups.items():
                progress(f"reducing a {cause[0]} of {tree.size(group.best.program)} statements")
                dump = _reduce(compiler, group)
                findings[cause] = _save(folder, seed, group, dump)
        except KeyboardInterrupt:
            summary.interrupted = True
    summary.findings = [findings.get(cause) or _save(folder, seed, groups[cause], None) for cause in groups]
    summary.seconds = round(time.monotonic() - started, 2)
    write_atomically(folder / "summary.json", summary.to_json())
    return summary


def _trials(compiler: Compiler, seed: int, cases: int | None) -> Iterator[Trial]:
    done = 0
    while cases is None or done < cases:
        size = _BATCH if cases is None else min(_BATCH, cases - done)
        yield from compiler.trials([generate(seeded(seed, done + offset)) for offset in range(size)])
        done += size


def _cause(trial: Trial) -> _Cause | None:
    return (trial.violation.kind, trial.phase) if trial.violation else None


def _preference(trial: Trial) -> tuple[bool, int]:
    """A case that runs wrong makes the better reproducer, since it needs no dump to convince anyone."""
    return not trial.ran_wrong, tree.size(trial.program)


def _reduce(compiler: Compiler, group: _Group) -> bytes | None:
    """Keeps the smallest failing trial so far in `group.best`, and returns its dump if the failure recurs."""
    original = group.best
    dump = None

    def keeps(program: Program) -> bool:
        nonlocal dump
        trial = compiler.trial(program)
        if _cause(trial) != _cause(original) or (original.ran_wrong and not trial.ran_wrong):
            return False
        # The reducer takes every candidate that is kept, so the last one is its result.
        group.best, dump = trial, trial.dump.read_bytes() if trial.dump else None
        return True

    if keeps(original.program):
        reduce_program(original.program, keeps, time.time() + REDUCTION_SECONDS)
    return dump


def _save(folder: Path, seed: int, group: _Group, dump: bytes | None) -> Finding:
    trial = group.best
    assert trial.violation is not None
    stem = f"findings/{SUBJECT}-{trial.violation.kind}-{group.index}"
    finding = Finding(
        kind=trial.violation.kind,
        phase=trial.phase,
        count=group.count,
        case=f"{stem}.case",
        reproducer=f"{stem}.java",
        dump=f"{stem}.bgv" if dump else None,
        statements=tree.size(trial.program),
        first_seen_seconds=group.first_seen_seconds,
        ran_wrong=trial.ran_wrong,
        violation=trial.violation.to_json(),
        program=render(trial.program),
    )
    origin = f"schedfuzz graal fuzz --seed {seed}, case {group.index}"
    note = f"{finding.kind} in Graal: {trial.violation.message}"
    write_atomically(folder / finding.case, Case(trial.program, origin=origin, notes=(note,)).render())
    write_atomically(folder / finding.reproducer, reproducer(trial.program))
    if finding.dump and dump:
        write_atomically(folder / finding.dump, dump)
    return finding
