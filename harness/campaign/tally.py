"""A run's working state: counts and smallest cases that add up the same in any order, whatever the jobs and shards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Final, TypeVar

from msgspec import Struct, field
from msgspec.structs import astuple

from harness.analysis.hazards import mark
from harness.analysis.shapes import FeatureCounter
from harness.campaign.buckets import Buckets, add_buckets, buckets_of
from harness.campaign.neighbourhood import Neighbourhood
from harness.campaign.plan import Plan
from harness.campaign.summary import Enumerated, Reach, TargetTally
from harness.engines.engine import Tried
from harness.language import tree
from harness.language.features import features_of
from harness.targets.target import Failure, Result, Score, Target, gave_no_answer

K = TypeVar("K")
NO_ANSWER: Final = "it crashed or hung"


class Tally(Struct):
    cases: int = 0
    buckets: Buckets = {}
    targets: dict[str, TargetTally] = {}
    scores: dict[tuple[str, str], Score] = {}
    reach: Reach = field(default_factory=Reach)
    #: How many cases had each context, by its mark.
    contexts: dict[bytes, int] = {}
    #: By pair of subjects, the cases that both got.
    compared: dict[tuple[str, str], int] = {}
    #: By subject and built-in defects, the failures that took several.
    mixtures: dict[tuple[str, tuple[str, ...]], int] = {}
    #: By target, subject and reason, the cases in which a subject gave no answer to judge.
    unanswered: dict[tuple[str, str, str], int] = {}
    unexamined: int = 0
    #: How many cases had each combination of optimizations, by its mark.
    combinations: dict[bytes, int] = {}
    around: Neighbourhood | None = None

    @classmethod
    def of(cls, plan: Plan, tried: Sequence[Tried]) -> "Tally":
        tally, shapes, numbers = cls(), FeatureCounter(), Counter[str]()
        contexts = Counter[bytes]()
        scores: dict[tuple[str, str], list[Score]] = {}
        for case in tried:
            size = tree.size(case.program) if case.program else 0
            reached: set[str] = set(features_of(case.program) if plan.features and case.program else ())
            for target, result in zip(plan.targets, case.results, strict=False):
                if not case.shrunk:
                    tally._count(target, result)
                    numbers.update(result.graphs.reach)
                    reached.update(result.shapes)
                    for score in result.graphs.scores:
                        scores.setdefault((score.subject, score.strategy), []).append(score)
            if not case.shrunk:
                tally.cases += case.program is not None
                numbers["statements"] += size
                shapes.count(frozenset(reached))
                contexts.update({mark(context) for result in case.results for context in result.graphs.contexts})
                tally._count_optimizations(case.results)
                _count_stratum(tally.reach.skeletons if plan.max_statements is None else tally.reach, case)
        tally.contexts = contexts
        tally.buckets = buckets_of(plan, tried)
        for what in list(tally.buckets):
            if isinstance(what, Failure) and len(what.defects) > 1:
                _add_counts(tally.mixtures, {(what.subject, what.defects): tally.buckets.pop(what).count})
        tally.scores = {key: _total(each) for key, each in scores.items()}
        tally.reach.features, tally.reach.feature_pairs = shapes.counts(), shapes.pairs()
        _add_numbers(tally.reach, Reach(**numbers))  # type: ignore[arg-type]
        return tally

    def add(self, other: "Tally") -> None:
        """Takes over `other`, which must not be used again."""
        self.cases += other.cases
        self.unexamined += other.unexamined
        add_buckets(self.buckets, other.buckets.items())
        if self.around and other.around:
            self.around.add(other.around)
        self.around = self.around or other.around
        for name, target in other.targets.items():
            if (ours := self.targets.setdefault(name, target)) is not target:
                _add_numbers(ours, target)
                _add_counts(ours.reasons, target.reasons)
                _add_counts(ours.counts, target.counts)
        for key, score in other.scores.items():
            self.scores[key] = _total([score, self.scores.get(key, Score(*key))])
        reach = self.reach
        _add_numbers(reach, other.reach)
        _add_counts(reach.features, other.reach.features)
        _add_counts(reach.optimizations, other.reach.optimizations)
        _add_counts(self.contexts, other.contexts)
        _add_counts(self.combinations, other.combinations)
        _add_counts(self.unanswered, other.unanswered)
        _add_counts(self.compared, other.compared)
        _add_counts(self.mixtures, other.mixtures)
        _add_enumerated(reach, other.reach)
        _add_enumerated(reach.skeletons, other.reach.skeletons)
        for feature, met in other.reach.feature_pairs.items():
            reach.feature_pairs[feature] = sorted({*reach.feature_pairs.get(feature, ()), *met})

    def _count_optimizations(self, results: Sequence[Result]) -> None:
        """One that fired on any target counts once."""
        if told := [each for result in results for each in result.optimizations.items()]:
            fired = tuple(sorted({name for name, did in told if did}))
            self.reach.reported_cases += 1
            _add_counts(self.reach.optimizations, {name: int(name in fired) for name, _ in told})
            _add_counts(self.combinations, {mark(fired): 1})

    def _count(self, target: Target, result: Result) -> None:
        name = target.name
        tally = self.targets.get(name) or self.targets.setdefault(name, TargetTally(name, target.version))
        setattr(tally, result.status, getattr(tally, result.status) + 1)
        _add_counts(tally.counts, result.counts)
        _add_counts(self.compared, dict.fromkeys(result.graphs.compared, 1))
        if result.reason:
            _add_counts(tally.reasons, {result.reason: 1})
        unanswered = dict(result.graphs.unanswered)
        for seen in result.observations:
            if isinstance(seen.what, Failure) and not seen.what.defects and gave_no_answer(seen.what):
                unanswered[seen.what.subject] = NO_ANSWER
        if unanswered and result.status in ("passed", "failed"):
            _add_counts(self.unanswered, {(name, subject, why): 1 for subject, why in unanswered.items()})


def _count_stratum(total: Enumerated, case: Tried) -> None:
    if case.stratum is not None:
        failures = [seen.what for result in case.results for seen in result.observations]
        subjects = {what.subject: case.stratum for what in failures if isinstance(what, Failure)}
        programs = {case.stratum: int(case.program is not None)}
        is_judged = all(result.status in ("passed", "failed") for result in case.results)
        _add_enumerated(total, Enumerated({case.stratum: 1}, programs, subjects, {} if is_judged else programs))


def _add_enumerated(total: Enumerated, more: Enumerated) -> None:
    _add_counts(total.visited, more.visited)
    _add_counts(total.enumerated, more.enumerated)
    _add_counts(total.unjudged, more.unjudged)
    for subject, size in more.smallest_failures.items():
        total.smallest_failures[subject] = min(size, total.smallest_failures.get(subject, size))


def _total(scores: list[Score]) -> Score:
    return Score(scores[0].subject, scores[0].strategy, *map(sum, list(zip(*map(astuple, scores), strict=True))[2:]))


def _add_counts(total: dict[K, int], more: Mapping[K, int]) -> None:
    for key, count in more.items():
        total[key] = total.get(key, 0) + count


def _add_numbers(total: TargetTally | Reach, more: TargetTally | Reach) -> None:
    for name in total.__struct_fields__:
        if isinstance(getattr(total, name), int):
            setattr(total, name, getattr(total, name) + getattr(more, name))
