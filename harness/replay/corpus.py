"""Adding to, updating and pruning a corpus, which is a folder of case files."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from msgspec.structs import replace

import harness.subjects
from harness.files import files_under, write_atomically
from harness.language import edits, tree
from harness.language.tree import Program
from harness.replay.case import ADDED, Case, read_case
from harness.replay.expectations import Clean, Expectation, Fails, NotChecked, expectations_of, implied_by, observe
from harness.replay.header import ALWAYS
from harness.targets.sessions import Sessions
from harness.targets.table import DEFAULT, targets_of
from harness.targets.target import Failure, Job, Options, Subject, gave_no_answer
from oracles.errors import InputError

_TRIVIAL: Final = Program((tree.Return(tree.Const(0)),))


def bundled() -> Path:
    """The corpus that ships with schedfuzz: inside the wheel, or at the top of a checkout."""
    packaged = Path(__file__).with_name("bundled")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "corpus"


def read_corpus(paths: Sequence[Path]) -> dict[Path, Case]:
    return {path: read_case(path) for path in files_under(paths, (".case",))}


def add(folder: Path, stem: str, case: Case) -> Path | None:
    """Copies a case into the corpus and returns its path, or None if another case already has all of its content."""
    folder.mkdir(parents=True, exist_ok=True)
    for other in read_corpus([folder]).values():
        parts = ("expectations", "shapes", "errors", "rules", "notes")
        is_contained = all({*getattr(case, name)} <= {*getattr(other, name)} for name in parts)
        is_named = case.bug in ("", other.bug) and case.link in ("", other.link)
        if is_contained and is_named and edits.renamed(other.program) == edits.renamed(case.program):
            return None
    names = (f"{stem}{f'-{n}' if n > 1 else ''}.case" for n in range(1, sys.maxsize))
    path = next(folder / name for name in names if not os.path.lexists(folder / name))
    write_atomically(path, case.render())
    return path


def startup_failure(subject: Subject, sessions: Sessions) -> str | None:
    """Why the subject gives no answer even for `return 0`, or None if it answers."""
    result = sessions[subject.variant.target].result(Job(_TRIVIAL, subject.variant))
    crashes = (seen for seen in result.observations if isinstance(seen.what, Failure) and gave_no_answer(seen.what))
    return result.reason if result.status == "inconclusive" else next((seen.explanation for seen in crashes), None)


def require_running(sessions: Sessions) -> None:
    """Raises `InputError` if a named subject does not run, since its crashes must not be recorded as expectations."""
    for subject in sessions.named:
        if (why := startup_failure(subject, sessions)) is not None:
            raise InputError(f"{subject.name} does not run, so nothing was written: {why}")


def with_observed_expectations(case: Case, sessions: Sessions) -> Case:
    """A bare program, with a header that records what the targets do with it now."""
    expected: list[Expectation] = []
    errors: set[str] = set()
    for name, target in sessions.targets.items():
        result = sessions[name].compare(case.program, ()).result
        failures = {seen.what: seen for seen in reversed(result.observations) if isinstance(seen.what, Failure)}
        expected += [each for seen in failures.values() for each in expectations_of(type(target), seen)]
        errors |= {seen.signature.error for what, seen in failures.items() if what.kind == "crash"} - {""}
        failing = {what.subject for what in failures}
        if result.status in ("passed", "failed"):
            named = [subject for subject in target.subjects if subject.named]
            expected += [Clean(subject.variant) for subject in named if subject.name not in failing]
    if DEFAULT in sessions.targets and not any(isinstance(each, Clean) for each in expected):
        expected += [ALWAYS] if observe(ALWAYS, case.program, sessions)[0] == ALWAYS else []
    case = replace(case, origin=case.origin or ADDED)
    return replace(case, expectations=tuple(dict.fromkeys(expected)), errors=tuple(sorted(errors)))


def updated(case: Case, sessions: Sessions) -> tuple[Case, Case | None]:
    """The case expecting what happens now, and a new one if its program is fixed but some of its shapes are not.

    Expectations of subjects that were not named, or not checked, stay. So do the author's notes.
    """

    def now(expected: Expectation, program: Program = case.program) -> Expectation:
        with suppress(NotChecked):
            return expected if sessions.missing(expected.variant) else observe(expected, program, sessions)[0]
        return expected

    unmentioned = [each for each in map(now, implied_by(case.expectations, sessions)) if isinstance(each, Fails)]
    expectations = tuple(dict.fromkeys([*map(now, case.expectations), *unmentioned]))
    lost = [each for each in case.expectations if isinstance(each, Fails) and each not in expectations]
    if not lost:
        return replace(case, expectations=expectations), None
    failing = tuple([shape for shape in case.shapes if any(now(each, shape) == each for each in lost)])
    rest = None
    if failing:
        still = tuple([each for each in lost if now(each, failing[0]) == each])
        rest = replace(case, program=failing[0], shapes=failing[1:], expectations=still, text=None)
    # The `when`, `shape` and `error` lines describe the failures that were expected. They stay while one of those does,
    # and go with the last, so that they cannot come to accept a different failure.
    kinds = [each.kind for each in case.expectations if isinstance(each, Fails) and each not in lost]
    if not kinds:
        case = replace(case, shapes=failing, rules=())
    return replace(case, expectations=expectations, errors=case.errors if "crash" in kinds else ()), rest


def redundant(cases: dict[Path, Case]) -> Iterator[Path]:
    """The cases that add nothing to smaller ones: no expected failure, and no branch of the built-in subjects.

    Coverage of an outside subject cannot be seen, so a case that names one is redundant only beside an equal case.
    A case that someone wrote or annotated is never redundant.
    """
    covered: set[object] = set()
    built_in = Sessions(targets_of(Options()))
    for path, case in sorted(cases.items(), key=lambda item: (tree.size(item[1].program), item[0])):
        contribution: set[object] = set(_branches_taken(case.program, built_in))
        for expected in case.expectations:
            if built_in.missing(expected.variant):
                programs = map(edits.renamed, (case.program, *case.shapes))
                contribution.update((expected, case.errors, case.rules, program) for program in programs)
            elif isinstance(expected, Fails):
                contribution.add(replace(expected, variant=built_in.general(expected.variant)[0]))
            elif not isinstance(expected, Clean):
                contribution.add(expected)
        if contribution <= covered and case.may_be_deleted:
            yield path
        covered |= contribution


def _branches_taken(program: Program, built_in: Sessions) -> set[tuple[str, int, int]]:
    """The arcs from line to line that the built-in subjects take on the program."""
    from coverage import Coverage

    root = Path(harness.subjects.__file__).parent
    folders = [str(root / "phases"), str(root / "schedulers")]
    tracer = Coverage(data_file=None, config_file=False, branch=True, source=folders)
    tracer.set_option("run:disable_warnings", ["no-data-collected"])
    with tracer.collect():
        built_in[DEFAULT].compare(program, ())
    data = tracer.get_data()
    return {(file, *arc) for file in data.measured_files() for arc in data.arcs(file) or ()}
