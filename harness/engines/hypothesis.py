"""The `hypothesis` engine. Each range is one Hypothesis test, seeded from the run's seed and its first index.

Known failures are only counted. A worker's first meeting with a new one fails the test, so that Hypothesis
shrinks it and keeps it in its database, from which the next run tries it first.
"""

import time
import zlib
from contextlib import suppress
from typing import Final

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky

from harness.engines.engine import Engine, Search, Tried
from harness.engines.hypothesis_database import SavedFailures
from harness.generate.strategy import programs
from harness.language.printer import render
from harness.language.tree import Program
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job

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
        self._shrunk: set[Failure] = set()
        set_hypothesis_home_dir(search.engine_cache)
        subjects = [subject.name for target in sessions.targets.values() for subject in target.subjects]
        self._database = SavedFailures(search.engine_cache, [*subjects, *search.features])
        # Every setting is given, since under CI=true the default profile repeats its cases and keeps no database.
        self._settings = hypothesis.settings(
            max_examples=self.range_size,
            derandomize=False,
            database=self._database,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
            report_multiple_bugs=False,
        )

    def explore(self, indices: range) -> list[Tried]:
        search, until = self.search, min(self.search.deadline, time.time() + _TEST_SECONDS)
        cases, smaller = list[Tried](), list[Tried]()
        shrinking: Failure | None = None
        self._database.is_closed = False

        def test(program: Program) -> None:
            nonlocal shrinking, until
            if (cases and time.time() > until) or (shrinking is None and len(cases) == len(indices)):
                self._database.is_closed = True
                raise _Enough
            (results,) = self.sessions.run([Job(program, number=zlib.crc32(render(program).encode()))])
            seen = [each.what for result in results for each in result.observations]
            if shrinking is None:
                cases.append(Tried(indices[len(cases)], program, results))
                new = {what for what in seen if isinstance(what, Failure) and not what.defects}
                if (shrinking := min(new - self._shrunk, default=None)) is None:
                    return
                self._shrunk.add(shrinking)
                until = min(until, time.time() + _SHRINK_SECONDS)
            elif shrinking in seen:
                smaller.append(Tried(cases[-1].index, program, results, shrunk=shrinking))
            else:
                return
            raise _NewFailure

        # A shrunk failure ends the test early, so it runs again until the range is used up.
        with suppress(_Enough):
            while len(cases) < len(indices):
                shrinking, first = None, indices[len(cases)]
                seeded = hypothesis.seed(f"{search.seed}/{first}")(hypothesis.given(programs(search.features))(test))
                # Only a run's first test tries the database: later, a failure already met would pass, and be dropped.
                reuse = [Phase.reuse] if first < search.shards else []
                with suppress(_NewFailure, Flaky):
                    hypothesis.settings(self._settings, phases=[*reuse, Phase.generate, Phase.shrink])(seeded)()
        return cases + smaller
