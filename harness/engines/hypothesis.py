"""The `hypothesis` engine. Each range is one Hypothesis test, seeded from the run's seed and its first index.

Known failures are only counted. A worker's first meeting with a new one fails the test, so that Hypothesis shrinks it.
The result is kept as a case file, which the next run with the same subjects tries first. Hypothesis's own database is
not used: it holds choices, which mean another program once the generator changes.
"""

import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky

from harness.engines.engine import Engine, Search, Tried
from harness.generate.strategy import programs
from harness.language.features import features_of
from harness.language.syntax.printer import render
from harness.language.tree import Program
from harness.replay.case import Case, parse_case
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job
from oracles.errors import InputError

# Hypothesis can shrink for minutes. Our own reducer finishes the job.
_SHRINK_SECONDS: Final = 3.0
_TEST_SECONDS: Final = 10.0


class _NewFailure(Exception):
    pass


class _Enough(BaseException):
    """Not an `Exception`, so that Hypothesis stops at once."""


class Hypothesis(Engine):
    # Hypothesis explores from what it has seen in a test, so all tests have one length.
    range_size = 100
    is_guided = True

    def __init__(self, search: Search, sessions: Sessions) -> None:
        super().__init__(search, sessions)
        self._met: set[Failure] = set()
        set_hypothesis_home_dir(search.engine_cache)
        subjects = sorted(subject.name for target in sessions.targets.values() for subject in target.subjects)
        self._folder = search.engine_cache / "cases" / f"{zlib.crc32(repr(subjects).encode()):08x}"
        # Every setting is given, since under CI=true the default profile repeats its cases.
        self._settings = hypothesis.settings(
            max_examples=self.range_size,
            derandomize=False,
            database=None,
            deadline=None,
            phases=[Phase.generate, Phase.shrink],
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
            report_multiple_bugs=False,
        )

    def explore(self, indices: range) -> list[Tried]:
        search, until = self.search, min(self.search.deadline, time.time() + _TEST_SECONDS)
        cases, smaller = list[Tried](), list[Tried]()
        shrinking: Failure | None = None

        def test(program: Program) -> None:
            nonlocal shrinking, until
            if (cases and time.time() > until) or (shrinking is None and len(cases) == len(indices)):
                raise _Enough
            if shrinking is None:
                cases.append(tried := self._tried(indices[len(cases)], program))
                if (shrinking := min(_new_failures(tried) - self._met, default=None)) is None:
                    return
                self._met.add(shrinking)
                until = min(until, time.time() + _SHRINK_SECONDS)
            elif shrinking in _new_failures(tried := self._tried(cases[-1].index, program)):
                smaller.append(Tried(tried.index, program, tried.results, shrunk=shrinking))
            else:
                return
            self._save(shrinking, program)
            raise _NewFailure

        if indices[0] < search.shards:
            for index, program in zip(indices, self._saved(), strict=False):
                cases.append(self._tried(index, program))
                self._met |= _new_failures(cases[-1])
                if time.time() > until:
                    break
        # A shrunk failure ends the test early, so it runs again until the range is used up.
        with suppress(_Enough):
            while len(cases) < len(indices):
                shrinking, first = None, indices[len(cases)]
                strategy = programs(search.features, search.policy)
                with suppress(_NewFailure, Flaky):
                    self._settings(hypothesis.seed(f"{search.seed}/{first}")(hypothesis.given(strategy)(test)))()
        return cases + smaller

    def _tried(self, index: int, program: Program) -> Tried:
        (results,) = self.sessions.run([Job(program, number=zlib.crc32(render(program).encode()))])
        return Tried(index, program, results)

    def _save(self, failure: Failure, program: Program) -> None:
        """One file for each failure, so the folder stays small. A cache that cannot be written loses no finding."""
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            file = self._folder / f"{zlib.crc32(repr(failure).encode()):08x}.case"
            file.write_text(Case(program).render(), encoding="utf-8")

    def _saved(self) -> Iterator[Program]:
        for file in sorted(self._folder.glob("*.case")):
            with suppress(InputError, OSError, UnicodeDecodeError):
                program = parse_case(file.read_text(encoding="utf-8"), str(file)).program
                if features_of(program) <= self.search.features:
                    yield program


def _new_failures(tried: Tried) -> set[Failure]:
    seen = [each.what for result in tried.results for each in result.observations]
    return {what for what in seen if isinstance(what, Failure) and not what.defects}
