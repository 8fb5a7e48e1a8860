"""A sample's reduction, and how the other targets fare on the result."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from harness.campaign.buckets import Sample, described
from harness.campaign.reruns import trial_of
from harness.dedup.signature import Signature, matches
from harness.language.tree import Program
from harness.reduce.reduction import reduce
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Observation, Variant


def reduced(
    sessions: Sessions, sample: Sample, deadline: float, is_same_bug: Callable[[Program, Observation], bool]
) -> Sample | None:
    """None if it does not happen again."""
    what, target = sample.seen.what, sessions.targets[sample.seen.variant.target]
    found = reduce(
        sample.program, replace(sample.seen, what=what.unlabelled if isinstance(what, Failure) else what),
        target, partial(sessions.results, target.name), deadline,
        lambda source, seen: isinstance(source, Program) and is_same_bug(source, seen),
    )  # fmt: skip
    if found is None or not isinstance(found.source, Program):
        return None
    seen = replace(found.observation, what=what)
    return replace(sample, program=found.source, seen=seen).updated(
        reduced=True, **described(found.source, seen, target)
    )


def reduced_within(
    sessions: Sessions, sample: Sample, signatures: Sequence[Signature], others: Sequence[Signature], deadline: float
) -> Sample:
    """A further example keeps to its bug's signatures and out of the `others`, as far as that needs no further run."""
    bugs = [replace(each, hidden_by=frozenset()) for each in signatures]
    avoided = [bug for bug in others if signatures and not any(matches(bug, fault) for fault in sample.trial().faults)]

    def own_faults(program: Program, seen: Observation) -> list[Signature]:
        faults = [fault for fault in trial_of(program, seen).faults if any(matches(bug, fault) for bug in bugs)]
        return [fault for fault in faults if not any(matches(bug, fault) for bug in avoided)]

    if time.time() > deadline:
        return sample
    found = reduced(sessions, sample, deadline, lambda program, seen: not signatures or bool(own_faults(program, seen)))
    if found is None:
        return sample.unreproduced()
    faults = own_faults(found.program, found.seen) if signatures else []
    return found.with_fault(faults[0]) if faults else found


def with_verdicts(sessions: Sessions, sample: Sample) -> Sample:
    """Another build of the same kind of target gets the same settings."""
    seen = sample.seen
    if len(sessions.targets) == 1 or not isinstance(seen.what, Failure):
        return sample
    verdicts = {seen.variant.target: seen.what.kind} | sample.example.verdicts
    builds = list(sample.example.builds or [seen.variant.target])
    for name, target in sessions.targets.items():
        if name not in verdicts:
            job = Job(sample.program)
            if target.kind == sample.example.target_kind:
                job = Job(sample.program, Variant(name, seen.variant.settings), seeking=seen.what.unlabelled)
                builds.append(name)
            result = next(sessions.results(name, [job]))
            failures = [each.what for each in result.observations if isinstance(each.what, Failure)]
            kinds = [each.kind for each in failures if not each.defects]
            verdicts[name] = kinds[0] if kinds else "passed" if failures else result.status
    return sample.updated(verdicts=verdicts, builds=tuple(builds) if len(builds) > 1 else ())
