"""A corpus is a folder of case files. Here one grows, shrinks, is updated, and makes findings known."""

import sys
from collections.abc import Iterator, Sequence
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
from harness.replay.expectations import Clean, Expectation, Fails, expectations_of_failure, observe, setups_of
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.comparison import Judged, compare
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.matrix import Lineup
from harness.targets.pipeline.outline import error_outline
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup


def bundled() -> Path:
    """The corpus that ships with schedfuzz: inside the wheel, or at the top of a checkout."""
    packaged = Path(__file__).with_name("bundled")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "corpus"


def read_corpus(paths: Sequence[Path]) -> dict[Path, Case]:
    return {path: read_case(path) for path in files_under(paths, (".case",))}


def is_runnable(expectation: Expectation, lineup: Lineup) -> bool:
    return all(map(lineup.allows, setups_of(expectation)))


class Accepted:
    """The failures that a corpus expects.

    A finding is accepted only if *each* of its reduced examples is, up to renaming, the program or a listed shape
    of a case that expects this subject to fail with this kind, and for a crash with this error.
    Anything else may be another bug, and stays new.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._cases: dict[tuple[str, str, Program, str], Path] = {}
        for path, case in read_corpus(paths).items():
            for expected in case.expectations:
                if isinstance(expected, Fails) and not expected.defects:
                    programs, errors = map(edits.renamed, (case.program, *case.shapes)), ("", *case.errors)
                    for key in product(_suspects(expected.setup), [expected.kind], programs, errors):
                        self._cases.setdefault(key, path)

    def case_for(self, subject: str, kind: str, program: Program, error: str = "") -> Path | None:
        return self._cases.get((subject, kind, edits.renamed(program), error))


def _suspects(setup: Setup) -> set[str]:
    return {setup.name, *({setup.phase, setup.scheduler} - {REFERENCE})}


def add(folder: Path, source: Path, case: Case, lineup: Lineup, runner: Runner) -> Path | None:
    """Copies a case into the corpus and gives its path, or None if it is there already.

    A bare program gets a header that records what the lineup does with it now.
    """
    if not case.expectations:
        runs = compare(Compilation(case.program, runner), lineup).runs
        errors = {error_outline(violation) for judged in runs for violation in judged.violations} - {""}
        case = replace(case, expectations=_current_behaviour(runs, lineup), errors=tuple(sorted(errors)))
    folder.mkdir(parents=True, exist_ok=True)
    for other in read_corpus([folder]).values():
        same = edits.renamed(other.program) == edits.renamed(case.program) and {*case.shapes} <= {*other.shapes}
        if same and {*case.errors} <= {*other.errors} and {*case.expectations} <= {*other.expectations}:
            return None
    names = (f"{source.stem}{f'-{n}' * (n > 1)}.case" for n in range(1, sys.maxsize))
    path = next(folder / name for name in names if not (folder / name).exists())
    write_atomically(path, case.render())
    return path


def _current_behaviour(runs: list[Judged], lineup: Lineup) -> tuple[Expectation, ...]:
    failures = {judged.failure: judged.run.setup for judged in runs if judged.failure}
    failing = {(judged.run.setup.phase, judged.run.setup.scheduler) for judged in runs if judged.failure}
    expected = [each for failure, setup in failures.items() for each in expectations_of_failure(setup, failure)]
    for setup in (Setup(judged.run.setup.phase, judged.run.setup.scheduler) for judged in runs):
        if (setup.phase, setup.scheduler) not in failing and (not lineup.is_default or setup == Setup()):
            expected.append(Clean(setup))
    return tuple(dict.fromkeys(expected))


def updated(case: Case, lineup: Lineup, runner: Runner) -> Case:
    """The case expecting what happens now. What it says of outside subjects that were not named stays."""
    compilation = Compilation(case.program, runner)
    now = (observe(each, compilation)[0] if is_runnable(each, lineup) else each for each in case.expectations)
    expectations = tuple(dict.fromkeys(now))
    if expectations == case.expectations:
        return case
    # Notes and shapes describe a failure, and go with it.
    lost_failure = any(isinstance(each, Fails) and each not in expectations for each in case.expectations)
    return replace(
        case, expectations=expectations, **({"notes": (), "shapes": (), "errors": ()} if lost_failure else {})
    )


def redundant(cases: dict[Path, Case]) -> Iterator[Path]:
    """The cases that add nothing to smaller ones: no expected failure, and no branch of the built-in subjects.

    Coverage of an outside subject cannot be seen, so a case that names one is redundant only beside its own twin.
    """
    covered: set[object] = set()
    for path, case in sorted(cases.items(), key=lambda item: (tree.size(item[1].program), item[0])):
        contribution: set[object] = set(_branches_taken(case.program))
        for expected in case.expectations:
            if any(setup.outsiders for setup in setups_of(expected)):
                contribution.update(
                    (expected, case.errors, edits.renamed(program)) for program in (case.program, *case.shapes)
                )
            elif isinstance(expected, Fails):
                contribution.add((expected.setup.name, expected.kind, expected.defects))
            elif not isinstance(expected, Clean):
                contribution.add(expected)
        if contribution <= covered:
            yield path
        covered |= contribution


def _branches_taken(program: Program) -> set[tuple[str, int, int]]:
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
        compare(Compilation(program, Runner()), Lineup())
    finally:
        sys.settrace(before)
    return steps
