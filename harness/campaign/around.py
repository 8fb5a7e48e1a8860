"""The case of `--around`: its file, and what is found out about its failure before the search."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from harness.campaign.experiments import Experiments
from harness.campaign.known import Examiner
from harness.campaign.plan import Plan
from harness.campaign.reruns import OutOfTime, Reruns
from harness.campaign.survey import failure_of
from harness.dedup.signature import matches, name_of
from harness.engines.around import ANY_FAILURE, Around, neighbours_of
from harness.engines.engine import Tried
from harness.engines.origin import Origin
from harness.language.tree import Program
from harness.replay.accepted import accepted_bugs
from harness.replay.case import read_case
from harness.replay.expectations import Clean, Fails
from harness.targets.sessions import Sessions
from harness.targets.table import DEFAULT
from harness.targets.target import Failure, Job, Observation, Result, Target, Variant
from oracles.errors import InputError

_Failed = tuple[Program, Observation]


def read_origin(path: Path, targets: Sequence[Target]) -> Origin:
    """Raises `InputError`."""
    case, (target, *others) = read_case(path), targets
    if others:
        raise InputError("--around searches on one target; name the other builds with --also or --fixed-by")
    stated = [each for each in case.expectations if isinstance(each, Fails | Clean)]
    stated.sort(key=lambda each: (not isinstance(each, Fails), each.variant.target != target.name))
    is_foreign = stated and all(each.variant.target != DEFAULT for each in stated)
    if is_foreign and not any(subject.named for subject in target.subjects):
        raise InputError(f"{path} is a case of {stated[0].variant.target}; name a build of that with --target")
    variants = [variant for each in stated for variant in _on(target, each.variant)]
    signatures = [signature for bug in accepted_bugs([path]) for signature in bug.signatures]
    return Origin(
        path=str(path), program=case.program, bug=case.bug, target_kind=type(target),
        signatures=tuple(dict.fromkeys(signatures)), expected=tuple(dict.fromkeys(variants)),
    )  # fmt: skip


def _on(target: Target, variant: Variant) -> Iterator[Variant]:
    """A header may name another build, whose settings serve if the target has them."""
    if (variant.target == DEFAULT) == (target.kind == DEFAULT):
        with suppress(InputError):
            if Sessions([target]).selects(own := Variant(target.name, variant.settings)):
                yield target.checked(own, may_be_general=True)


def with_failure(plan: Plan, sessions: Sessions, examiner: Examiner, deadline: float) -> Origin:
    """Runs the case in its header's variants, and then in all. Raises `OutOfTime`."""
    origin, (target,) = plan.around, plan.targets
    assert origin is not None
    jobs = [*(Job(origin.program, each, seeking=ANY_FAILURE) for each in origin.expected), Job(origin.program)]
    seen = next(filter(None, (failure_of(next(sessions.results(target.name, [job]))) for job in jobs)), None)
    like = seen.variant if seen else next(iter(origin.expected), target.subjects[0].variant)
    sample = tuple(target.variants(origin.program, like))
    if seen is None:
        is_whole = not sample or {key for key, _ in sample[0].settings} <= {key for key, _ in like.settings}
        return replace(origin, bug="", variant=like if is_whole else sample[0], sample=sample)
    assert isinstance(seen.what, Failure)
    origin = replace(origin, variant=seen.variant, failure=seen.what, sample=sample, error=seen.signature)
    failing = dict(_failing_changes(replace(plan, around=origin), sessions, deadline))
    origin = replace(origin, kept_by=tuple(failing))
    if seen.what.defects:
        return replace(origin, bug="+".join(seen.what.defects))
    experiments = Experiments(plan, sessions, deadline)
    faults = experiments.faults(origin.program, seen)
    signatures = [bug for bug in origin.signatures if any(matches(bug, fault) for fault in faults)]
    signatures = signatures or [experiments.signature(origin.program, seen, fault, ()) for fault in faults]
    hiding = _without_accidents(faults[0].hidden_by, failing.values(), sessions, deadline)
    signatures = [replace(each, hidden_by=each.hidden_by & hiding or each.hidden_by) for each in signatures]
    name = _accepted_as(origin.program, seen, examiner) or origin.bug or name_of(signatures[0], ())
    return replace(origin, bug=name, signatures=tuple(signatures), hidden_by=hiding)


def _failing_changes(plan: Plan, sessions: Sessions, deadline: float) -> Iterator[tuple[tuple[str, str], _Failed]]:
    """Those with which alone the case still fails."""
    singles = neighbours_of(plan).singles
    jobs = [Around.job_at(plan, index + 1) for index in range(len(singles))]
    for single, job, (result,) in zip(singles, jobs, sessions.run(jobs), strict=True):
        if time.time() > deadline:
            raise OutOfTime
        if isinstance(job.source, Program) and (seen := failure_of(result)):
            yield single, (job.source, seen)


def _without_accidents(
    hiding: frozenset[str], failing: Iterable[_Failed], sessions: Sessions, deadline: float
) -> frozenset[str]:
    """The optimizations that hide each of the nearest failures too. One that most of them leave is another bug."""
    kept = hiding
    for program, seen in failing if len(hiding) > 2 else ():
        on = hiding.intersection(sessions.targets[seen.variant.target].without_optimizations(seen.variant))
        hidden_by = Reruns(sessions, seen, deadline).hiding(program, on)
        kept -= on - hidden_by if 2 * len(hidden_by) > len(on) else frozenset()
    return kept or hiding


def _accepted_as(program: Program, seen: Observation, examiner: Examiner) -> str:
    (result,) = examiner.applied(Tried(0, program, (Result("failed", [seen]),))).results
    parts = [part.what for part in result.observations if isinstance(part.what, Failure)]
    return next((what.bug for what in parts if what.known_by == "corpus"), "")
