"""A corpus is a folder of case files. Here one grows, shrinks, is updated, and makes findings known."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, Final

from msgspec.structs import replace

import harness.subjects
from harness.files import files_under, write_atomically
from harness.language import edits, tree
from harness.language.tree import Program
from harness.replay.case import ADDED, Case, read_case
from harness.replay.expectations import Clean, Expectation, Fails, NotChecked, expectations_of, observe
from harness.replay.header import ALWAYS
from harness.targets.sessions import Sessions
from harness.targets.table import DEFAULT, targets_of
from harness.targets.target import Failure, Job, Options, Subject, is_silence
from oracles.errors import InputError

_PLAINEST: Final = Program((tree.Return(tree.Const(0)),))


def bundled() -> Path:
    """The corpus that ships with schedfuzz: inside the wheel, or at the top of a checkout."""
    packaged = Path(__file__).with_name("bundled")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "corpus"


def read_corpus(paths: Sequence[Path]) -> dict[Path, Case]:
    return {path: read_case(path) for path in files_under(paths, (".case",))}


def add(folder: Path, stem: str, case: Case) -> Path | None:
    """Copies a case into the corpus and gives its path, or None if all that it says is there already."""
    folder.mkdir(parents=True, exist_ok=True)
    for other in read_corpus([folder]).values():
        said = ("expectations", "shapes", "errors", "rules", "notes")
        is_said = all({*getattr(case, name)} <= {*getattr(other, name)} for name in said)
        is_named = case.bug in ("", other.bug) and case.link in ("", other.link)
        if is_said and is_named and edits.renamed(other.program) == edits.renamed(case.program):
            return None
    names = (f"{stem}{f'-{n}' if n > 1 else ''}.case" for n in range(1, sys.maxsize))
    path = next(folder / name for name in names if not os.path.lexists(folder / name))
    write_atomically(path, case.render())
    return path


def why_dead(subject: Subject, sessions: Sessions) -> str | None:
    """Why it gives no answer even to the plainest program, if it gives none."""
    result = sessions[subject.variant.target].result(Job(_PLAINEST, subject.variant))
    silences = (seen for seen in result.observations if isinstance(seen.what, Failure) and is_silence(seen.what))
    return result.reason if result.status == "inconclusive" else next((seen.explanation for seen in silences), None)


def check_alive(sessions: Sessions) -> None:
    """Raises `InputError` if a named subject is dead: what it says then is not to be kept."""
    for subject in sessions.named:
        if (why := why_dead(subject, sessions)) is not None:
            raise InputError(f"{subject.name} does not run, so nothing was written: {why}")


def as_it_behaves(case: Case, sessions: Sessions) -> Case:
    """A bare program, with a header that records what the targets do with it now."""
    expected: list[Expectation] = []
    errors: set[str] = set()
    for name, target in sessions.targets.items():
        result = sessions[name].compare(case.program, ()).result
        failures = {seen.what: seen for seen in reversed(result.observations) if isinstance(seen.what, Failure)}
        expected += [each for seen in failures.values() for each in expectations_of(type(target), seen)]
        errors |= {seen.outline for what, seen in failures.items() if what.kind == "crash"} - {""}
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

    What it says of subjects that were not named, or not checked, stays. So do the author's notes.
    """

    def now(expected: Expectation, program: Program = case.program) -> Expectation:
        with suppress(NotChecked):
            return expected if sessions.missing(expected.variant) else observe(expected, program, sessions)[0]
        return expected

    expectations = tuple(dict.fromkeys(map(now, case.expectations)))
    lost = [each for each in case.expectations if isinstance(each, Fails) and each not in expectations]
    if not lost:
        return replace(case, expectations=expectations), None
    failing = tuple([shape for shape in case.shapes if any(now(each, shape) == each for each in lost)])
    rest = replace(case, program=failing[0], shapes=failing[1:], text=None) if failing else None
    # What it accepted went with the failure, and must not come to excuse another.
    case = replace(case, expectations=expectations, shapes=failing, errors=(), rules=())
    return case, rest and replace(rest, expectations=tuple([e for e in lost if now(e, rest.program) == e]))


def redundant(cases: dict[Path, Case]) -> Iterator[Path]:
    """The cases that add nothing to smaller ones: no expected failure, and no branch of the built-in subjects.

    Coverage of an outside subject cannot be seen, so a case that names one is redundant only beside its own twin.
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
                contribution.add(replace(expected, variant=built_in.targets[DEFAULT].general(expected.variant)[0]))
            elif not isinstance(expected, Clean):
                contribution.add(expected)
        if contribution <= covered and case.is_all_ours:
            yield path
        covered |= contribution


def _branches_taken(program: Program, built_in: Sessions) -> set[tuple[str, int, int]]:
    """The steps from line to line that the built-in subjects take on the program."""
    root = str(Path(harness.subjects.__file__).parent)
    steps = set()

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        file, previous = frame.f_code.co_filename, frame.f_lineno
        if not file.startswith((f"{root}/phases", f"{root}/schedulers")):
            return None

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal previous
            steps.add((file, previous, frame.f_lineno))
            previous = frame.f_lineno
            return on_line

        return on_line

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        built_in[DEFAULT].compare(program, ())
    finally:
        sys.settrace(before)
    return steps
