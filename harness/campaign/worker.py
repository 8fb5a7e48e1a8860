"""What runs in a worker: a range of cases, a triage, or one reduction. Dask workers run the same functions."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from harness import __version__
from harness.campaign.around import with_failure
from harness.campaign.assessment import assessed
from harness.campaign.buckets import Buckets, Sample
from harness.campaign.experiments import with_signatures
from harness.campaign.known import Examiner, why_unusable
from harness.campaign.plan import Build, Plan
from harness.campaign.reduced import reduced_within
from harness.campaign.reruns import OutOfTime
from harness.campaign.survey import Survey, is_of_origin
from harness.campaign.tally import Tally
from harness.campaign.triage import Triage, Triaged
from harness.dedup.signature import Signature
from harness.engines.engine import Engine
from harness.engines.table import engine_named
from harness.replay.accepted import AcceptedBug
from harness.replay.expectations import Clean, NotChecked, observe
from harness.targets.sessions import Sessions

_running: dict[tuple[int, float], tuple[Engine, dict[Build, Sessions]]] = {}


class Batch(Struct, frozen=True):
    tally: Tally
    #: The indices for which there was no time.
    left_over: range


def _own(plan: Plan) -> tuple[Engine, dict[Build, Sessions]]:
    """Those of this worker thread and run, so that a subject's process lives as long as its worker."""
    key = threading.get_ident(), plan.started
    if key not in _running:
        builds = {build: Sessions([build.target]) for build in plan.builds}
        _running[key] = engine_named(plan.engine)(plan, Sessions(plan.targets)), builds
    return _running[key]


def version() -> str:
    return __version__


def stop_subjects(started: float | None = None) -> None:
    """Those of the run that began at `started`, or else all."""
    for key in [key for key in _running if started in (None, key[1])]:
        engine, builds = _running.pop(key)
        engine.close()
        for sessions in builds.values():
            sessions.close()


def prepare(plan: Plan, deadline: float) -> Plan:
    """Leaves out the builds that do not work, and finds the signatures of accepted cases and of the `--around` case."""
    (engine, builds), accepted = _own(plan), list(plan.accepted)
    problems = {build: why for build in plan.builds if (why := why_unusable(build, builds[build]))}
    untried: tuple[str, ...] = ()
    try:
        for position, bug in enumerate(plan.accepted):
            accepted[position] = with_signatures(bug, plan, engine.sessions, deadline)
    except OutOfTime:  # Without what its bug survives, a case would accept other bugs too.
        untried = ("there was no time to try the accepted cases",)
    usable = tuple([build for build in plan.builds if build not in problems])
    plan = replace(plan, accepted=tuple(accepted), builds=usable, problems=(*problems.values(), *untried))
    if plan.around:
        examiner = Examiner(plan, engine.sessions, builds)
        plan = replace(plan, around=with_failure(plan, engine.sessions, examiner, deadline))
    engine.search = plan  # The other workers' engines start with it.
    return plan


def run_batch(plan: Plan, indices: range) -> Batch:
    # The very first batch always starts, so that even the shortest run checks something.
    if time.time() > plan.deadline and indices.start >= plan.shards:
        return Batch(Tally(), indices)
    engine, builds = _own(plan)
    # A session streams its results, so it can take no experiment until the engine has paused.
    explored, examiner = list(engine.explore(indices)), Examiner(plan, engine.sessions, builds)
    examined = [examiner.applied(each) for each in explored]
    survey = Survey(plan, engine.sessions, builds) if plan.around else None
    tally = Tally.of(plan, survey.applied(examined) if survey else examined)
    tally.unexamined, tally.around = examiner.unexamined, survey.neighbourhood if survey else None
    return Batch(tally, indices[sum(each.shrunk is None for each in explored) :])


def triage(plan: Plan, buckets: Buckets, deadline: float) -> Triaged:
    engine, builds = _own(plan)
    return Triage(plan, engine.sessions, Examiner(plan, engine.sessions, builds), buckets, deadline).result()


def reduce_sample(
    plan: Plan, sample: Sample, signatures: Sequence[Signature], others: Sequence[Signature], deadline: float
) -> Sample:
    engine, builds = _own(plan)
    if is_of_origin(plan, sample.seen.what):
        return Survey(plan, engine.sessions, builds).reduced(sample, Examiner(plan, engine.sessions, builds), deadline)
    return reduced_within(engine.sessions, sample, signatures, others, deadline)


def assess(plan: Plan, sample: Sample, deadline: float) -> Sample:
    return assessed(_own(plan)[0].sessions.beside(plan.also), sample, deadline)


def is_fixed(plan: Plan, bug: AcceptedBug, deadline: float) -> bool:
    """Whether all its programs pass."""
    sessions = _own(plan)[0].sessions
    if time.time() > deadline or sessions.missing(bug.expected.variant):
        return False
    with suppress(NotChecked):
        return all(isinstance(observe(bug.expected, program, sessions)[0], Clean) for program in bug.programs)
    return False
