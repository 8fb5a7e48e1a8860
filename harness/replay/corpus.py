"""A corpus is a folder of case files. Here one grows, shrinks, is updated, and makes findings known."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from types import FrameType
from typing import Any

from msgspec.structs import replace

import harness.subjects
from harness.files import files_under, write_atomically
from harness.language import edits, tree
from harness.language.tree import Program
from harness.replay.case import Case, read_case
from harness.replay.expectations import Clean, Expectation, Fails, NotChecked, expectations_of, observe
from harness.replay.header import ALWAYS
from harness.targets.sessions import Sessions
from harness.targets.table import DEFAULT, targets_of
from harness.targets.target import HARNESS, Failure, Options, Variant


def bundled() -> Path:
    """The corpus that ships with schedfuzz: inside the wheel, or at the top of a checkout."""
    packaged = Path(__file__).with_name("bundled")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "corpus"


def read_corpus(paths: Sequence[Path]) -> dict[Path, Case]:
    return {path: read_case(path) for path in files_under(paths, (".case",))}


class Accepted:
    """The failures that a corpus expects.

    A finding is accepted only if *each* of its reduced examples is, up to renaming, the program or a listed shape
    of a case that expects this subject to fail with this kind, and for a crash with this error.
    Anything else may be another bug, and stays new.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._cases: dict[tuple[object, str, Program, str], Path] = {}
        for path, case in read_corpus(paths).items():
            for expected in case.expectations:
                if isinstance(expected, Fails) and not expected.defects:
                    variant, programs = expected.variant, map(edits.renamed, (case.program, *case.shapes))
                    suspects = [variant, variant.target, *dict(variant.settings).values()]
                    for key in product(suspects, [expected.kind], programs, ("", *case.errors)):
                        self._cases.setdefault(key, path)

    def case_for(self, failure: Failure, variant: Variant, program: Program, outline: str) -> Path | None:
        suspect, error = variant if failure.subject == HARNESS else failure.subject, failure.kind == "crash"
        return self._cases.get((suspect, failure.kind, edits.renamed(program), outline if error else ""))


def add(folder: Path, source: Path, case: Case, sessions: Sessions) -> Path | None:
    """Copies a case into the corpus and gives its path, or None if it is there already."""
    case = case if case.expectations else _as_it_behaves(case, sessions)
    folder.mkdir(parents=True, exist_ok=True)
    for other in read_corpus([folder]).values():
        same = edits.renamed(other.program) == edits.renamed(case.program) and {*case.shapes} <= {*other.shapes}
        if same and {*case.errors} <= {*other.errors} and {*case.expectations} <= {*other.expectations}:
            return None
    names = (f"{source.stem}{f'-{n}' if n > 1 else ''}.case" for n in range(1, sys.maxsize))
    path = next(folder / name for name in names if not (folder / name).exists())
    write_atomically(path, case.render())
    return path


def _as_it_behaves(case: Case, sessions: Sessions) -> Case:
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
    return replace(case, expectations=tuple(dict.fromkeys(expected)), errors=tuple(sorted(errors)))


def updated(case: Case, sessions: Sessions) -> Case:
    """The case expecting what happens now. What it says of subjects that were not named, or not checked, stays."""

    def now(expected: Expectation) -> Expectation:
        with suppress(NotChecked):
            return expected if sessions.missing(expected.variant) else observe(expected, case.program, sessions)[0]
        return expected

    expectations = tuple(dict.fromkeys(map(now, case.expectations)))
    if expectations == case.expectations:
        return case
    # Notes and shapes describe a failure, and go with it.
    if any(isinstance(each, Fails) and each not in expectations for each in case.expectations):
        case = replace(case, notes=(), shapes=(), errors=())
    return replace(case, expectations=expectations)


def redundant(cases: dict[Path, Case]) -> Iterator[Path]:
    """The cases that add nothing to smaller ones: no expected failure, and no branch of the built-in subjects.

    Coverage of an outside subject cannot be seen, so a case that names one is redundant only beside its own twin.
    """
    covered: set[object] = set()
    built_in = Sessions(targets_of(Options()))
    for path, case in sorted(cases.items(), key=lambda item: (tree.size(item[1].program), item[0])):
        contribution: set[object] = set(_branches_taken(case.program, built_in))
        for expected in case.expectations:
            if built_in.missing(expected.variant):
                programs = map(edits.renamed, (case.program, *case.shapes))
                contribution.update((expected, case.errors, program) for program in programs)
            elif isinstance(expected, Fails):
                contribution.add(replace(expected, variant=built_in.targets[DEFAULT].general(expected.variant)[0]))
            elif not isinstance(expected, Clean):
                contribution.add(expected)
        if contribution <= covered:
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
