"""Whether each neighbour of a case fails for the same reason, and whether the fix mends it.

A neighbour has the case's bug if it fails in the same way, and then:

- for a built-in defect, if that is among its causes;
- for a JIT's bug, if each optimization that hides the bug hides it too. The constructs that the bug needs are what the
  search is to find, so they are no evidence here;
- otherwise, if `dedup` finds that the case's signatures explain it.

Any other failure goes to triage. No neighbour becomes known by this: that takes an accepted bug or another build.
"""

import time
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from harness.campaign.buckets import Sample
from harness.campaign.known import Examiner, is_unexplained
from harness.campaign.neighbourhood import Neighbourhood, Outcome, Outcomes, Unfixed
from harness.campaign.plan import Build, Plan
from harness.campaign.reduced import reduced
from harness.campaign.reruns import OutOfTime, Reruns, trial_of
from harness.dedup.examination import NotReproduced, examine
from harness.engines.around import Around, neighbours_of
from harness.engines.engine import Tried
from harness.language.syntax.printer import render
from harness.language.tree import Program
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Observation, Result, is_our_fault


def failure_of(result: Result) -> Observation | None:
    """One that no built-in defect explains comes first."""
    failures = [s for s in result.observations if isinstance(s.what, Failure) and not is_our_fault(s.what)]
    return min(failures, key=lambda seen: not is_unexplained(seen), default=None)


def fix_of(plan: Plan) -> Build | None:
    """The `--fixed-by` build that is named after the case's bug, or else the first."""
    fixes = [build for build in plan.builds if build.evidence == "fix"]
    return min(fixes, key=lambda build: plan.around is None or build.name != plan.around.bug, default=None)


def is_of_origin(plan: Plan, what: object) -> bool:
    """Whether the search has put these failures down to the case's bug, so that they need no triage."""
    name = plan.around.bug if plan.around else ""
    return bool(name) and isinstance(what, Failure) and what.bug == name and what.known_by != "corpus"


class Survey:
    """Sorts the neighbours of one batch, after the `Examiner`, and tries them on the fix."""

    def __init__(self, plan: Plan, sessions: Sessions, builds: Mapping[Build, Sessions]) -> None:
        assert plan.around is not None
        self._plan, self._origin, self._sessions, self._builds = plan, plan.around, sessions, builds
        self._neighbours, self._fix = neighbours_of(plan), fix_of(plan)
        self.neighbourhood = Neighbourhood(
            case=plan.around.path,
            program=render(plan.around.program),
            target=plan.targets[0].name,
            settings=dict(plan.around.variant.settings),
            bug=plan.around.bug,
            fixed_by=self._fix.name if self._fix else "",
            aspects={name: {each: Outcomes() for each in values} for name, values in self._neighbours.aspects.items()},
        )

    def applied(self, batch: Sequence[Tried]) -> list[Tried]:
        """With the bug's name on the failures that are its."""
        labelled = [self._labelled(tried) for tried in batch]
        for (tried, outcome), result in zip(labelled, self._with_fix(batch), strict=True):
            neighbour, counts = self._neighbours.at(tried.index), {str(outcome): 1}
            if result and outcome == "failed" and result.status != "passed" and not failure_of(result):
                counts["unproven"] = 1
            if result and outcome in ("passed", "failed") and (with_fix := failure_of(result)):
                counts["still_failing" if outcome == "failed" else "newly_failing"] = 1
                self.neighbourhood.keep([self._unfixed(tried.index, with_fix, outcome == "passed")])
            self.neighbourhood.count(neighbour.values, Outcomes(**counts))
        return [tried for tried, _ in labelled]

    def reduced(self, sample: Sample, examiner: Examiner, deadline: float) -> Sample:
        """It keeps the bug, and what the other builds say of it, so that one which a fix leaves is still left."""

        def is_alike(program: Program, seen: Observation) -> bool:
            labels = {
                part.what.known_by for part in examiner.by_builds(program, seen) if isinstance(part.what, Failure)
            }
            return sample.failure.known_by in labels and self._has_the_bug(program, seen)

        return reduced(self._sessions, sample, deadline, is_alike) or sample.unreproduced()

    def _labelled(self, tried: Tried) -> tuple[Tried, Outcome]:
        (result,), program, parts, has_bug = tried.results, tried.program, [], False
        assert program is not None
        if result.status != "failed":
            return tried, "passed" if result.status == "passed" else "inconclusive"
        for seen in result.observations:
            is_its = self._has_the_bug(program, seen)
            has_bug |= is_its
            if is_its and self._origin.failure and isinstance(seen.what, Failure) and not seen.what.defects:
                parts.append(replace(seen, what=replace(seen.what, bug=self._origin.bug)))
            else:
                parts.append(seen)
        tried = replace(tried, results=(replace(result, observations=parts),))
        return tried, "failed" if has_bug else "failed_otherwise"

    def _has_the_bug(self, program: Program, seen: Observation) -> bool:
        """If the case itself passes, any new failure may be what is left of its bug."""
        origin, what = self._origin, seen.what
        if not isinstance(what, Failure) or origin.failure is None:
            return is_unexplained(seen) and isinstance(what, Failure) and not what.known_by
        if (what.subject, what.family) != (origin.failure.subject, origin.failure.family):
            return False
        if what.defects or origin.failure.defects:
            return bool(origin.failure.defects) and set(origin.failure.defects) <= set(what.defects)
        if what.known_by == "corpus":
            return what.bug == origin.bug
        reruns = Reruns(self._sessions, seen, time.time() + self._plan.hang_seconds / 2)
        try:
            if origin.hidden_by:
                on = origin.hidden_by & self._plan.targets[0].without_optimizations(seen.variant).keys()
                return seen.signature == origin.error and reruns.hiding(program, on) == on
            return examine(trial_of(program, seen), origin.signatures, reruns).rest is None
        except (OutOfTime, NotReproduced):
            return False

    def _with_fix(self, batch: Sequence[Tried]) -> Sequence[Result | None]:
        if self._fix is None:
            return [None] * len(batch)
        jobs = [Around.job_at(self._plan, tried.index) for tried in batch]
        return [result for (result,) in self._builds[self._fix].run(jobs)]

    def _unfixed(self, index: int, seen: Observation, is_new: bool) -> Unfixed:
        neighbour, seed = self._neighbours.at(index), self._plan.seed
        assert isinstance(seen.what, Failure)
        return Unfixed(
            changes=dict(neighbour.changes), seed=seed, index=index, program=render(neighbour.program),
            settings=dict(seen.variant.settings), kind=seen.what.kind, explanation=seen.explanation,
            newly_failing=is_new,
        )  # fmt: skip
