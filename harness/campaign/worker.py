"""What runs in a worker: a range of cases, a triage, or one reduction. Dask workers run the same functions."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from harness import __version__
from harness.campaign.buckets import Bucket, Buckets, Sample, described
from harness.campaign.excuses import Excuses, witnesses_of
from harness.campaign.identity import traits_of_reduced
from harness.campaign.plan import Plan
from harness.campaign.tally import Tally
from harness.campaign.triage import Triage
from harness.engines.engine import Engine
from harness.engines.table import engine_named
from harness.language.parser import parse
from harness.language.tree import Program
from harness.reduce.reduction import reduce
from harness.reduce.rules import Rule
from harness.replay.accepted import AcceptedBug
from harness.replay.expectations import Clean, NotChecked, observe
from harness.targets.sessions import Sessions
from harness.targets.target import Divergence, Failure, Job, Observation, Source, Traits, Variant

_running: dict[tuple[int, float], tuple[Engine, Excuses]] = {}


class Batch(Struct, frozen=True):
    tally: Tally
    #: The indices for which there was no time.
    left_over: range


def _own(plan: Plan) -> tuple[Engine, Excuses]:
    """Those of this worker thread and run, so that a subject's process lives as long as its worker."""
    key = threading.get_ident(), plan.started
    if key not in _running:
        _running[key] = engine_named(plan.engine)(plan, Sessions(plan.targets)), Excuses(plan)
    return _running[key]


def version() -> str:
    return __version__


def stop_subjects(started: float | None = None) -> None:
    """Those of the run that began at `started`, or else all."""
    for key in [key for key in _running if started in (None, key[1])]:
        for each in _running.pop(key):
            each.close()


def run_batch(plan: Plan, indices: range) -> Batch:
    # The very first batch always starts, so that even the shortest run checks something.
    if time.time() > plan.deadline and indices.start >= plan.shards:
        return Batch(Tally(), indices)
    engine, excuses = _own(plan)
    tried = [excuses.applied(each) for each in engine.explore(indices)]
    return Batch(Tally.of(plan, tried), indices[sum(each.shrunk is None for each in tried) :])


def tell_apart(plan: Plan, buckets: Buckets, deadline: float) -> Buckets:
    engine, excuses = _own(plan)
    return Triage(plan, engine.sessions, excuses, buckets, deadline).result()


def is_fixed(plan: Plan, bug: AcceptedBug) -> bool:
    """Whether all its programs pass."""
    sessions = _own(plan)[0].sessions
    with suppress(NotChecked):
        outcomes = (observe(bug.expected, program, sessions)[0] for program in bug.programs)
        return not sessions.missing(bug.expected.variant) and all(isinstance(each, Clean) for each in outcomes)
    return False


def reduce_sample(plan: Plan, what: Failure | Divergence, bucket: Bucket, deadline: float) -> Sample:
    """The bucket's one sample, reduced without sliding into another bug."""
    (sample,), (engine, excuses) = bucket.samples, _own(plan)
    if time.time() > deadline:
        return sample
    example, target = sample.example, engine.sessions.targets[sample.example.target]
    plain = replace(what, bug="", excuse="") if isinstance(what, Failure) else what
    pure = _matching(sample.witnesses, bucket.rules, bucket.other_rules)

    def own_witnesses(source: Source, seen: Observation) -> list[Traits] | None:
        """None if it is another bug."""
        if not isinstance(what, Failure) or what.excuse == "corpus":
            parts = [seen]
        else:
            wanted = what if what.excuse == "fix" else replace(what, bug="")
            parts = [part for part in excuses.split(source, seen, by_corpus=False) if part.what == wanted]
        witnesses = [traits for part in parts for traits in witnesses_of(part).values()]
        if not parts or not bucket.rules or (isinstance(what, Failure) and what.excuse == "fix"):
            return witnesses if parts else None
        return _matching(witnesses, bucket.rules, bucket.other_rules if pure else ()) or None

    found = reduce(
        parse(example.program), example.observation(plain), target, engine.sessions[target.name], deadline,
        lambda source, seen: own_witnesses(source, seen) is not None,
    )  # fmt: skip
    if found is None:
        note = f"{example.explanation}; it did not happen again on this case alone"
        return replace(sample, example=replace(example, explanation=note))
    program, seen = found.source, found.observation
    assert isinstance(program, Program)
    fields = described(program, seen, target) | {"outline": example.outline}
    if isinstance(what, Failure) and not what.defects:
        witnesses = own_witnesses(program, seen) if bucket.rules else None
        if witnesses or time.time() < deadline:  # A reduction that was cut short does not show what is needed.
            fields["traits"] = tuple(sorted(witnesses[0] if witnesses else traits_of_reduced(program, seen)))
        fields["verdicts"] = _verdicts(engine.sessions, program, seen) if len(plan.targets) > 1 else {}
    return Sample(replace(example, reduced=True, **fields), seen.files)


def _matching(witnesses: Sequence[Traits], rules: Sequence[Rule], others: Sequence[Rule]) -> list[Traits]:
    return [each for each in witnesses if any(r <= each for r in rules) and not any(r <= each for r in others)]


def _verdicts(sessions: Sessions, program: Program, seen: Observation) -> dict[str, str]:
    """How each target fares. One of the same kind gets the same settings."""
    assert isinstance(seen.what, Failure)
    verdicts, kind = {seen.variant.target: seen.what.kind}, sessions.targets[seen.variant.target].kind
    for name, target in sessions.targets.items():
        if name not in verdicts:
            variant = Variant(name, seen.variant.settings) if target.kind == kind else None
            result = sessions[name].result(Job(program, variant, seeking=seen.what if variant else None))
            failures = [each.what for each in result.observations if isinstance(each.what, Failure)]
            verdicts[name] = next(
                (each.kind for each in failures if not each.defects), "passed" if failures else result.status
            )
    return verdicts
