"""Sorts each failure, as it is met, into accepted bugs, bugs that other builds account for, and the rest."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from msgspec.structs import replace

from harness.campaign.plan import Build, Plan
from harness.campaign.reruns import OutOfTime, Reruns, failure_in, trial_of
from harness.dedup.examination import NotReproduced, examine
from harness.dedup.signature import Signature, matches
from harness.engines.engine import Tried
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.tree import Program
from harness.replay.accepted import AcceptedBug
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Observation, Result, gave_no_answer, is_our_fault
from oracles.violations import KINDS

# Another build is evidence only if it passes most of this many small programs.
_HEALTH_PROGRAMS: Final = 21


def is_unexplained(seen: Observation) -> bool:
    return isinstance(seen.what, Failure) and not seen.what.defects and not is_our_fault(seen.what)


def signatures_for(bugs: Sequence[AcceptedBug], seen: Observation) -> dict[Signature, AcceptedBug]:
    return {signature: bug for bug in reversed(bugs) if bug.concerns(seen) for signature in bug.signatures}


def why_unusable(build: Build, sessions: Sessions) -> str | None:
    jobs = [Job(generate(seeded(0, number), frozenset()), number=number) for number in range(_HEALTH_PROGRAMS)]
    verdicts = Counter[bool]()
    for (result,) in sessions.run(jobs):
        verdicts[result.status in ("passed", "failed") and not any(map(is_unexplained, result.observations))] += 1
        if 2 * max(verdicts.values()) > _HEALTH_PROGRAMS:
            break
    is_usable = verdicts[True] > verdicts[False]
    return None if is_usable else f"{build.flag} is no evidence, since that build does not pass most small programs"


class Examiner:
    """Each failure comes back in parts, one for each bug that it shows, with `bug` and `known_by` filled in."""

    def __init__(self, plan: Plan, sessions: Sessions, builds: Mapping[Build, Sessions]) -> None:
        self._plan, self._sessions = plan, sessions
        # What fits an accepted bug is known anyway, and its fix must not vouch for anything else.
        accepted = {bug.name for bug in plan.accepted}
        self._builds = [(build, builds[build]) for build in plan.builds if build.name not in accepted]
        self._deadline = time.time() + plan.hang_seconds / 2
        #: The failures that fit an accepted bug, and could not be put to the test.
        self.unexamined = 0

    def applied(self, tried: Tried) -> Tried:
        if (program := tried.program) is None or not (self._plan.accepted or self._builds):
            return tried
        results = [
            replace(result, observations=[part for seen in result.observations for part in self._parts(program, seen)])
            for result in tried.results
        ]
        return replace(tried, results=tuple(results))

    def _parts(self, program: Program, seen: Observation) -> Iterator[Observation]:
        bugs = signatures_for(self._plan.accepted, seen) if is_unexplained(seen) else {}
        if not bugs:
            yield from self.by_builds(program, seen)
            return
        assert isinstance(seen.what, Failure)
        try:
            examined = examine(trial_of(program, seen), [*bugs], Reruns(self._sessions, seen, self._deadline))
        except (OutOfTime, NotReproduced):
            self.unexamined += 1
            return
        names = [{bug.name for each, bug in bugs.items() if matches(each, fault)} for fault in examined.faults]
        for name in sorted(set().union(*names)):
            what = replace(seen.what, bug=name, known_by="corpus")
            yield replace(seen, what=what, compound=seen.compound or {name} not in names)
        if rest := examined.rest:
            yield from self.by_builds(rest.program, replace(seen, faults=rest.faults) if seen.faults else seen)

    def by_builds(self, program: Program, seen: Observation) -> Iterator[Observation]:
        """A failure that does not happen again here says nothing when it is absent, or present, elsewhere."""
        what, again = seen.what, None
        if isinstance(what, Failure) and self._builds and is_unexplained(seen):
            job = Job(program, seen.variant, seeking=what)
            again = failure_in(next(self._sessions.results(seen.variant.target, [job])), what)
        if not isinstance(what, Failure) or again is None or again.signature != seen.signature:
            yield seen
            return
        left = list(seen.faults or [seen.signature])
        for build, sessions in self._builds:
            if left and not sessions.missing(seen.variant):
                result = _result_of(sessions, Job(program, again.variant), what)
                test = _is_fixed if build.evidence == "fix" else _is_in_baseline
                if faults := tuple([fault for fault in left if test(fault, again, result)]):
                    left = [fault for fault in left if fault not in faults]
                    known = replace(what, bug=build.name, known_by=build.evidence)
                    yield replace(seen, what=known, faults=faults if seen.faults else ())
        if left:
            yield replace(seen, faults=tuple(left) if seen.faults else ())


def _result_of(sessions: Sessions, job: Job, what: Failure) -> Result:
    """A build that passes is asked again, to try harder."""
    (result,) = next(sessions.run([job]))
    return next(sessions.run([replace(job, seeking=what)]))[0] if result.status == "passed" else result


def _is_in_baseline(fault: Signature, seen: Observation, baseline: Result) -> bool:
    """It must show in the same way: as the same fault, or with the same wrong value."""
    assert isinstance(seen.what, Failure)
    if (theirs := failure_in(baseline, seen.what)) is None:
        return False
    return fault in (theirs.faults or [theirs.signature]) and (
        fault != Signature() or theirs.explanation == seen.explanation
    )


def _is_fixed(fault: Signature, seen: Observation, fixed: Result) -> bool:
    """A build that dies, or fails at an earlier stage, proves nothing."""
    assert isinstance(seen.what, Failure)
    earlier = KINDS[: KINDS.index(seen.what.family)] if seen.what.family in KINDS else ()
    others = [each.what for each in fixed.observations if isinstance(each.what, Failure)]
    if fixed.status not in ("passed", "failed") or any(gave_no_answer(each) or each.kind in earlier for each in others):
        return False
    theirs = failure_in(fixed, seen.what)
    return theirs is None or (bool(theirs.faults) and fault not in theirs.faults)
