"""The `hypothesis` engine. Each batch is one Hypothesis test, seeded from the run's seed and its first index.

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
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.errors import Flaky

from harness.campaign.examiner import Examiner
from harness.campaign.plan import Plan
from harness.generate.strategy import programs
from harness.language.printer import render
from harness.language.tree import Program
from harness.targets.pipeline.attribution import Failure

# Hypothesis can shrink for minutes. Our own reducer finishes the job.
_SHRINK_SECONDS: Final = 3.0
_BATCH_SECONDS: Final = 10.0

_shrunk: set[tuple[float, Failure]] = set()


class _NewFailure(Exception):
    pass


class _Enough(BaseException):
    """Not an `Exception`, so that Hypothesis stops at once and does not take it for a failure."""


def explore(plan: Plan, examiner: Examiner, indices: range) -> int:
    """Gives the number of indices that it used."""
    set_hypothesis_home_dir(plan.engine_cache)
    until = min(plan.deadline, time.time() + _BATCH_SECONDS)
    unused = iter(indices)
    index, examined = indices.start, 0
    target: Failure | None = None

    def test(program: Program) -> None:
        nonlocal index, examined, target, until
        if examined and time.time() > until:
            raise _Enough
        number = zlib.crc32(render(program).encode())
        if target is None:
            if (index := next(unused, -1)) < 0:
                raise _Enough
            examined += 1
            fresh = [f for f in sorted(examiner.examine(program, index, number)) if not f.defects]
            target = next((failure for failure in fresh if (plan.started, failure) not in _shrunk), None)
            if target is None:
                return
            _shrunk.add((plan.started, target))
            until = min(until, time.time() + _SHRINK_SECONDS)
        elif not examiner.offer_smaller(target, program, index, number):
            return
        raise _NewFailure

    # Every setting is given, since under CI=true the default profile repeats its cases and keeps no database.
    settings = hypothesis.settings(
        max_examples=len(indices),
        derandomize=False,
        database=DirectoryBasedExampleDatabase(plan.engine_cache / "examples"),
        deadline=None,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
    )
    # A shrunk failure ends the test early, so it runs again until the batch is used up.
    with suppress(_Enough):
        while examined < len(indices):
            target = None
            seeded = hypothesis.seed(f"{plan.seed}/{indices[examined]}")(hypothesis.given(programs())(test))
            # Only a run's first test tries the database: later, a failure already met would pass, and be dropped.
            reuse = [Phase.reuse] if indices[examined] < plan.shards else []
            with suppress(_NewFailure, Flaky):
                hypothesis.settings(settings, phases=[*reuse, Phase.generate, Phase.shrink])(seeded)()
    return examined
