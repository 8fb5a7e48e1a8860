"""The cases of one failure or divergence: a count, and the smallest few, which are the same in any order of arrival."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign.plan import Plan
from harness.campaign.reruns import trial_of
from harness.campaign.summary import Example
from harness.dedup.examination import Trial
from harness.dedup.signature import Signature, to_words
from harness.engines.engine import Tried
from harness.language import tree
from harness.language.syntax.printer import render
from harness.targets.target import Divergence, Failure, Observation, Target

# How many cases of a new bug are reduced. A few give distinct shapes; more mostly repeat them.
EXAMPLES: Final = 3
# How many failures are kept to be sorted into bugs, besides the smallest with each error.
_UNSORTED: Final = 500

S = TypeVar("S")


class Sample(Struct, frozen=True):
    example: Example
    program: tree.Program
    seen: Observation
    #: How far into the search it was seen.
    seconds: float = 0.0

    @classmethod
    def of(cls, plan: Plan, index: int, program: tree.Program, seen: Observation, at: float = 0.0) -> "Sample":
        target = next(target for target in plan.targets if target.name == seen.variant.target)
        example = Example(
            size=tree.size(program), index=index, engine=plan.engine, seed=plan.seed, compound=seen.compound,
            target=target.name, target_kind=target.kind, **described(program, seen, target),
        )  # fmt: skip
        return cls(example, program, seen, round(max(0, at - plan.started), 2))

    @property
    def failure(self) -> Failure:
        assert isinstance(self.seen.what, Failure)
        return self.seen.what

    @property
    def is_searched(self) -> bool:
        """Whether it is a case of the search. Failures that experiments meet are not counted."""
        return self.example.engine != "experiment"

    def rank(self) -> tuple[bool, int, int, str, int, str]:
        example = self.example
        return example.compound, example.size, example.index, example.engine, example.seed, example.target

    def trial(self) -> Trial:
        return trial_of(self.program, self.seen)

    def updated(self, **fields: Any) -> "Sample":
        return replace(self, example=replace(self.example, **fields))

    def unreproduced(self) -> "Sample":
        return self.updated(explanation=f"{self.example.explanation}; it did not happen again on this case alone")

    def with_fault(self, fault: Signature) -> "Sample":
        """The constructs of a program are not stored, since its text has them."""
        return self.updated(fault=tuple(to_words(fault if self.seen.faults else replace(fault, needs=frozenset()))))


class Bucket(Struct):
    count: int = 0
    samples: list[Sample] = []
    first_seen_seconds: float = 0.0
    first_seen_case: int = 0
    better: dict[str, int] = {}
    causes: dict[str, int] = {}
    #: The case of a `--known` corpus that makes it known, or the name of the `--fixed-by` build that does.
    accepted_by: str | None = None
    fixed_by: str = ""
    #: Once it is one bug.
    signatures: tuple[Signature, ...] = ()

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Bucket":
        searched = {sample.rank(): sample for sample in samples if sample.is_searched}
        first = min(searched.values() or samples, key=lambda sample: sample.example.index)
        return cls(len(searched), list(samples), first.seconds, first.example.index)

    def add(self, what: Failure | Divergence, other: "Bucket") -> None:
        self.signatures = tuple(dict.fromkeys(self.signatures + other.signatures))
        samples = sorted(self.samples + other.samples, key=lambda each: (not each.example.reduced, each.rank()))
        distinct = [*{sample.rank(): sample for sample in reversed(samples)}.values()][::-1]
        self.samples = _kept(what, distinct, lambda sample: sample.seen, is_sorted=bool(self.signatures))
        self.count += other.count
        self.first_seen_seconds = min(self.first_seen_seconds, other.first_seen_seconds)
        self.first_seen_case = min(self.first_seen_case, other.first_seen_case)
        self.accepted_by = self.accepted_by or other.accepted_by
        self.better = dict(Counter(self.better) + Counter(other.better))
        self.causes = dict(Counter(self.causes) + Counter(other.causes))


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
    for what in sorted(defects, key=lambda what: (buckets[what].samples[0].rank(), what)):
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
    fields = {name: getattr(seen, name) for name in ("explanation", "witness", "evidence")}
    fields |= {"settings": dict(seen.variant.settings), "flags": tuple(target.flags(seen.variant))}
    fields |= {"error": seen.signature.error, "invariant": tuple(to_words(seen.signature))}
    return fields | {"program": render(program), "statements": tree.size(program)}


def _bucket(plan: Plan, what: Failure | Divergence, cases: list[tuple[Tried, int, Observation]]) -> Bucket:
    counted = [seen for case, _, seen in cases if not case.shrunk]
    bucket = Bucket(len(counted), [], round(cases[0][0].at - plan.started, 2), cases[0][0].index)
    bucket.better = dict(Counter(seen.better for seen in counted if seen.better))
    bucket.causes = dict(Counter(cause for seen in counted for cause in seen.causes))
    ranked = sorted(cases, key=lambda each: (each[2].compound, each[1], each[0].index))
    for case, _, seen in _kept(what, ranked, lambda each: each[2], is_sorted=False):
        assert case.program is not None
        bucket.samples.append(Sample.of(plan, case.index, case.program, seen, case.at))
    return bucket


def _kept(what: Failure | Divergence, ranked: list[S], seen: Callable[[S], Observation], is_sorted: bool) -> list[S]:
    """One case says enough of a divergence, a built-in defect or an accepted bug."""
    if not isinstance(what, Failure) or what.defects or what.known_by == "corpus":
        return ranked[:1]
    if is_sorted:
        return ranked[:EXAMPLES]
    firsts = {seen(ranked[position]).signature: position for position in reversed(range(len(ranked)))}
    return [each for position, each in enumerate(ranked) if position < _UNSORTED or position in firsts.values()]
