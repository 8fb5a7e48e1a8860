"""The cases of one failure or divergence: a count, and a sample that is the same in whatever order they come."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final, TypeVar

from msgspec import Struct

from harness.campaign.plan import Plan
from harness.campaign.summary import Example
from harness.engines.engine import Tried
from harness.language import tree
from harness.language.printer import render
from harness.reduce.rules import Rule
from harness.targets.target import Divergence, Failure, Observation, Target, Traits

# How many cases of a failure are reduced. A few give distinct shapes; more mostly repeat them.
EXAMPLES: Final = 3
# A new failure also keeps its smallest case of each outline, up to this many.
_OUTLINES: Final = 8
# Of failures that are yet to be told apart by their witnesses, this many are kept, and the smallest with each trait.
_WITNESSED: Final = 400

S = TypeVar("S")


class Sample(Struct, frozen=True):
    example: Example
    #: To be written beside its case, by suffix.
    files: Mapping[str, bytes] = {}
    witnesses: tuple[Traits, ...] = ()
    #: How far into the search it was seen.
    seconds: float = 0.0

    @property
    def rank(self) -> tuple[bool, int, int, str, int]:
        example = self.example
        return example.compound, example.size, example.index, example.engine, example.seed


class Bucket(Struct):
    count: int = 0
    samples: list[Sample] = []
    first_seen_seconds: float = 0.0
    first_seen_case: int = 0
    better: dict[str, int] = {}
    causes: dict[str, int] = {}
    #: The case of a `--known` corpus that makes it known.
    accepted_by: str | None = None
    #: Once it is one bug: what its witnesses have, and what those of the subject's other bugs have.
    rules: tuple[Rule, ...] = ()
    other_rules: tuple[Rule, ...] = ()

    def add(self, what: Failure | Divergence, other: "Bucket") -> None:
        samples = [(each.rank, each.example.outline, each.witnesses, each) for each in self.samples + other.samples]
        self.samples = _kept(what, samples)
        self.count += other.count
        self.first_seen_seconds = min(self.first_seen_seconds, other.first_seen_seconds)
        self.first_seen_case = min(self.first_seen_case, other.first_seen_case)
        self.accepted_by = self.accepted_by or other.accepted_by
        self.better = dict(Counter(self.better) + Counter(other.better))
        self.causes = dict(Counter(self.causes) + Counter(other.causes))
        self.rules = tuple(dict.fromkeys(self.rules + other.rules))


Buckets = dict[Failure | Divergence, Bucket]


def add_buckets(total: Buckets, more: Iterable[tuple[Failure | Divergence, Bucket]]) -> None:
    """Takes over the buckets, which must not be used again."""
    for what, bucket in more:
        if (mine := total.setdefault(what, bucket)) is not bucket:
            mine.add(what, bucket)


def join_kinds_of_defects(buckets: Buckets) -> None:
    """A subject's built-in defect is one finding, of the kind that its smallest case has."""
    defects = [what for what in buckets if isinstance(what, Failure) and what.defects]
    kept: dict[object, Failure] = {}
    for what in sorted(defects, key=lambda what: (buckets[what].samples[0].rank, what)):
        if (first := kept.setdefault((what.subject, what.defects), what)) != what:
            buckets[first].add(first, buckets.pop(what))


def buckets_of(plan: Plan, tried: Iterable[Tried]) -> Buckets:
    sightings: dict[Failure | Divergence, list[tuple[Tried, int, Observation]]] = {}
    for case in tried:
        found = [seen for result in case.results for seen in result.observations]
        size = tree.size(case.program) if found and case.program else 0
        for seen in found:
            if case.shrunk is None or (isinstance(seen.what, Failure) and seen.what.kind == case.shrunk.kind):
                sightings.setdefault(seen.what, []).append((case, size, seen))
    return {what: _bucket(plan, what, cases) for what, cases in sightings.items()}


def described(program: tree.Program, seen: Observation, target: Target) -> dict[str, Any]:
    """The fields of an `Example` that reduction changes."""
    fields = {name: getattr(seen, name) for name in ("outline", "explanation", "witness", "evidence")}
    fields |= {"settings": dict(seen.variant.settings), "flags": tuple(target.flags(seen.variant))}
    return fields | {"program": render(program), "statements": tree.size(program), "essence": (*sorted(seen.essence),)}


def _bucket(plan: Plan, what: Failure | Divergence, cases: list[tuple[Tried, int, Observation]]) -> Bucket:
    counted = [seen for case, _, seen in cases if not case.shrunk]
    bucket = Bucket(len(counted), [], round(cases[0][0].at - plan.started, 2), cases[0][0].index)
    bucket.better = dict(Counter(seen.better for seen in counted if seen.better))
    bucket.causes = dict(Counter(cause for seen in counted for cause in seen.causes))
    ranked = [
        ((seen.compound, size, case.index), seen.outline, [*seen.witnesses.values()], (case, size, seen))
        for case, size, seen in cases
    ]
    for case, size, seen in _kept(what, ranked):
        assert case.program is not None
        target = next(target for target in plan.targets if target.name == seen.variant.target)
        example = Example(
            size=size, index=case.index, engine=plan.engine, seed=plan.seed, compound=seen.compound,
            target=target.name, target_kind=target.kind, **described(case.program, seen, target),
        )  # fmt: skip
        bucket.samples.append(
            Sample(example, seen.files, tuple(seen.witnesses.values()), round(case.at - plan.started, 2))
        )
    return bucket


def _kept(what: Failure | Divergence, ranked: Sequence[tuple[Any, str, Sequence[Traits], S]]) -> list[S]:
    """Each has its rank, outline and witnesses. One case says enough of a divergence, or of a built-in defect."""
    by_rank = {each[0]: each for each in reversed(ranked)}
    ranks = sorted(by_rank)
    kept = set(ranks[: EXAMPLES if isinstance(what, Failure) and not what.defects else 1])
    kept.update(sorted({by_rank[rank][1]: rank for rank in reversed(ranks)}.values())[:_OUTLINES])
    if isinstance(what, Failure) and what.excuse != "corpus":
        met: set[str] = set()
        for place, rank in enumerate([rank for rank in ranks if by_rank[rank][2]]):
            before = len(met)
            met.update(*by_rank[rank][2])
            if place < _WITNESSED or len(met) > before:
                kept.add(rank)
    return [by_rank[rank][3] for rank in sorted(kept)]
