"""A run's working state: counts and smallest cases that add up the same in any order, whatever the jobs and shards."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Final, TypeVar

from msgspec import Struct, field
from msgspec.structs import astuple

from harness.campaign.contexts import mark
from harness.campaign.plan import Plan
from harness.campaign.summary import Enumerated, Example, Reach, TargetTally
from harness.engines.engine import Tried
from harness.generate.shapes import FeatureCounter
from harness.language import tree
from harness.language.features import features_of
from harness.language.printer import render
from harness.targets.target import Divergence, Failure, Observation, Result, Score, Target

# How many cases of a failure are reduced. A few give distinct shapes; more mostly repeat them.
EXAMPLES: Final = 3
# A new failure also keeps its smallest case of each outline, up to this many.
OUTLINES: Final = 8

K = TypeVar("K")
S = TypeVar("S")


class Sample(Struct, frozen=True):
    example: Example
    #: To be written beside its case, by suffix.
    files: Mapping[str, bytes] = {}

    @property
    def rank(self) -> tuple[bool, int, int, str, int]:
        example = self.example
        return example.compound, example.size, example.index, example.engine, example.seed


class Bucket(Struct):
    """All the cases of one failure or divergence."""

    count: int = 0
    samples: list[Sample] = []
    first_seen_seconds: float = 0.0
    first_seen_case: int = 0
    better: dict[str, int] = {}
    causes: dict[str, int] = {}
    #: The case of a `--known` corpus that makes it known.
    accepted_by: str | None = None


class Tally(Struct):
    cases: int = 0
    buckets: dict[Failure | Divergence, Bucket] = {}
    targets: dict[str, TargetTally] = {}
    scores: dict[tuple[str, str], Score] = {}
    reach: Reach = field(default_factory=Reach)
    #: How many cases had each context, by its mark.
    contexts: dict[bytes, int] = {}

    @classmethod
    def of(cls, plan: Plan, tried: Iterable[Tried]) -> "Tally":
        tally, shapes, numbers = cls(), FeatureCounter(), Counter[str]()
        contexts = Counter[bytes]()
        sightings: dict[Failure | Divergence, list[tuple[Tried, int, Observation, Target]]] = {}
        scores: dict[tuple[str, str], list[Score]] = {}
        for case in tried:
            size = tree.size(case.program) if case.program else 0
            reached: set[str] = set(features_of(case.program) if plan.features and case.program else ())
            for target, result in zip(plan.targets, case.results, strict=False):
                for seen in result.observations:
                    if case.shrunk in (None, seen.what):
                        sightings.setdefault(seen.what, []).append((case, size, seen, target))
                if not case.shrunk:
                    tally._count(target, result)
                    numbers.update(result.reach)
                    reached.update(result.shapes)
                    for score in result.scores:
                        scores.setdefault((score.subject, score.strategy), []).append(score)
            if not case.shrunk:
                tally.cases += case.program is not None
                numbers["statements"] += size
                shapes.count(frozenset(reached))
                contexts.update({mark(context) for result in case.results for context in result.contexts})
                _count_stratum(tally.reach.skeletons if plan.max_statements is None else tally.reach, case)
        tally.contexts = contexts
        tally.buckets = {what: _bucket(plan, what, cases) for what, cases in sightings.items()}
        tally.scores = {key: _total(each) for key, each in scores.items()}
        tally.reach.features, tally.reach.feature_pairs = shapes.counts(), shapes.pairs()
        _add_numbers(tally.reach, Reach(**numbers))  # type: ignore[arg-type]
        return tally

    def add(self, other: "Tally") -> None:
        """Takes over `other`, which must not be used again."""
        self.cases += other.cases
        for what, bucket in other.buckets.items():
            if (mine := self.buckets.setdefault(what, bucket)) is not bucket:
                mine.samples = _smallest(what, [(s.rank, s.example.outline, s) for s in mine.samples + bucket.samples])
                mine.count += bucket.count
                mine.first_seen_seconds = min(mine.first_seen_seconds, bucket.first_seen_seconds)
                mine.first_seen_case = min(mine.first_seen_case, bucket.first_seen_case)
                mine.accepted_by = bucket.accepted_by and mine.accepted_by
                _add_counts(mine.better, bucket.better)
                _add_counts(mine.causes, bucket.causes)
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
        _add_counts(self.contexts, other.contexts)
        _add_enumerated(reach, other.reach)
        _add_enumerated(reach.skeletons, other.reach.skeletons)
        for feature, met in other.reach.feature_pairs.items():
            reach.feature_pairs[feature] = sorted({*reach.feature_pairs.get(feature, ()), *met})

    def _count(self, target: Target, result: Result) -> None:
        name = target.name
        tally = self.targets.get(name) or self.targets.setdefault(name, TargetTally(name, target.version))
        setattr(tally, result.status, getattr(tally, result.status) + 1)
        _add_counts(tally.counts, result.counts)
        if result.reason:
            _add_counts(tally.reasons, {result.reason: 1})


def _count_stratum(total: Enumerated, case: Tried) -> None:
    if case.stratum is not None:
        failures = [seen.what for result in case.results for seen in result.observations]
        subjects = {what.subject: case.stratum for what in failures if isinstance(what, Failure)}
        _add_enumerated(total, Enumerated({case.stratum: 1}, {case.stratum: int(case.program is not None)}, subjects))


def _add_enumerated(total: Enumerated, more: Enumerated) -> None:
    _add_counts(total.visited, more.visited)
    _add_counts(total.enumerated, more.enumerated)
    for subject, size in more.smallest_failures.items():
        total.smallest_failures[subject] = min(size, total.smallest_failures.get(subject, size))


def described(program: tree.Program, seen: Observation, target: Target) -> dict[str, Any]:
    """The fields of an `Example` that reduction changes."""
    fields = {name: getattr(seen, name) for name in ("outline", "explanation", "witness", "evidence")}
    fields |= {"settings": dict(seen.variant.settings), "flags": tuple(target.flags(seen.variant))}
    return fields | {"program": render(program), "statements": tree.size(program), "essence": (*sorted(seen.essence),)}


def _bucket(plan: Plan, what: Failure | Divergence, cases: list[tuple[Tried, int, Observation, Target]]) -> Bucket:
    counted = [seen for case, _, seen, _ in cases if not case.shrunk]
    bucket = Bucket(len(counted), [], round(cases[0][0].at - plan.started, 2), cases[0][0].index)
    bucket.better = dict(Counter(seen.better for seen in counted if seen.better))
    bucket.causes = dict(Counter(cause for seen in counted for cause in seen.causes))
    ranked = [((each[2].compound, each[1], each[0].index), each[2].outline, each) for each in cases]
    for case, size, seen, target in _smallest(what, ranked):
        assert case.program is not None
        example = Example(
            size=size, index=case.index, engine=plan.engine, seed=plan.seed, compound=seen.compound,
            target=target.name, target_kind=target.kind, **described(case.program, seen, target),
        )  # fmt: skip
        bucket.samples.append(Sample(example, seen.files))
    return bucket


def _smallest(what: Failure | Divergence, ranked: list[tuple[Any, str, S]]) -> list[S]:
    """Each comes with its rank and its outline. One case says enough of a divergence, or of a mixture of defects."""
    wanted = EXAMPLES if isinstance(what, Failure) and len(what.defects) < 2 else 1
    by_rank = {rank: each for rank, _, each in reversed(ranked)}
    by_outline = {outline: rank for rank, outline in sorted((each[:2] for each in ranked), reverse=True)}
    return [by_rank[rank] for rank in sorted({*sorted(by_rank)[:wanted], *sorted(by_outline.values())[:OUTLINES]})]


def _total(scores: list[Score]) -> Score:
    return Score(scores[0].subject, scores[0].strategy, *map(sum, list(zip(*map(astuple, scores), strict=True))[2:]))


def _add_counts(total: dict[K, int], more: Mapping[K, int]) -> None:
    for key, count in more.items():
        total[key] = total.get(key, 0) + count


def _add_numbers(total: TargetTally | Reach, more: TargetTally | Reach) -> None:
    for name in total.__struct_fields__:
        if isinstance(getattr(total, name), int):
            setattr(total, name, getattr(total, name) + getattr(more, name))
