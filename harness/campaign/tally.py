"""Counts and smallest cases that add up the same in any order, so that jobs and shards change no result."""

from typing import Final, TypeVar

from harness.campaign.summary import DivergenceGroup, Example, Finding, Reach, Score, Summary
from harness.targets.pipeline.attribution import Failure

# How many cases of a failure are reduced. A few give distinct shapes; more mostly repeat them.
EXAMPLES: Final = 3
# A new failure also keeps its smallest case of each signature, up to this many.
SIGNATURES: Final = 8

K = TypeVar("K")


def rank(example: Example) -> tuple[bool, int, int, str, int]:
    return example.in_pipeline, example.size, example.index, example.engine, example.seed


def smallest(examples: list[Example], how_many: int) -> list[Example]:
    ordered = sorted({rank(example): example for example in reversed(examples)}.values(), key=rank)
    outlines = list({example.signature: example for example in reversed(ordered)}.values())
    kept = {rank(example) for example in (*ordered[:how_many], *sorted(outlines, key=rank)[:SIGNATURES])}
    return [example for example in ordered if rank(example) in kept]


def examples_wanted(group: Finding | DivergenceGroup) -> int:
    """Divergences and mixtures of known defects are many, and one case says enough about each."""
    return EXAMPLES if isinstance(group, Finding) and len(group.defects) < 2 else 1


class Tally:
    def __init__(self) -> None:
        self.cases = 0
        self.findings: dict[Failure, Finding] = {}
        self.divergences: dict[tuple[str, str, str], DivergenceGroup] = {}
        self.scores: dict[tuple[str, str], Score] = {}
        self.reach = Reach()

    @classmethod
    def of(cls, summary: Summary) -> "Tally":
        tally = cls()
        tally.cases, tally.reach = summary.cases, summary.reach
        tally.findings = {failure_of(finding): finding for finding in summary.findings}
        tally.divergences = {(group.subjects[0], group.subjects[-1], group.cls): group for group in summary.divergences}
        tally.scores = {(score.subject, score.strategy): score for score in summary.scores}
        return tally

    def groups(self) -> list[Finding | DivergenceGroup]:
        return [*self.findings.values(), *self.divergences.values()]

    def add(self, other: "Tally") -> None:
        """Takes over `other`, which must not be used again."""
        self.cases += other.cases
        for failure, finding in other.findings.items():
            if (mine := self.findings.setdefault(failure, finding)) is not finding:
                _add_group(mine, finding)
                mine.first_seen_seconds = min(mine.first_seen_seconds, finding.first_seen_seconds)
                mine.first_seen_case = min(mine.first_seen_case, finding.first_seen_case)
                mine.new = mine.new or finding.new
        for key, group in other.divergences.items():
            if (ours := self.divergences.setdefault(key, group)) is not group:
                _add_group(ours, group)
                add_counts(ours.better, group.better)
                add_counts(ours.defects, group.defects)
        for name, score in other.scores.items():
            if (total := self.scores.setdefault(name, score)) is not score:
                _add_numbers(total, score)
        _add_numbers(self.reach, other.reach)
        add_counts(self.reach.features, other.reach.features)
        add_counts(self.reach.visited, other.reach.visited)
        add_counts(self.reach.enumerated, other.reach.enumerated)
        for subject, size in other.reach.smallest_failures.items():
            self.reach.smallest_failures[subject] = min(size, self.reach.smallest_failures.get(subject, size))
        for feature, met in other.reach.feature_pairs.items():
            self.reach.feature_pairs[feature] = sorted({*self.reach.feature_pairs.get(feature, ()), *met})


def failure_of(finding: Finding) -> Failure:
    return Failure(finding.subject, finding.kind, tuple(finding.defects))


def add_counts(total: dict[K, int], more: dict[K, int]) -> None:
    for key, count in more.items():
        total[key] = total.get(key, 0) + count


def _add_group(total: Finding | DivergenceGroup, more: Finding | DivergenceGroup) -> None:
    total.count += more.count
    total.examples = smallest(total.examples + more.examples, examples_wanted(total))


def _add_numbers(total: Score | Reach, more: Score | Reach) -> None:
    for name in total.__struct_fields__:
        if isinstance(getattr(total, name), int):
            setattr(total, name, getattr(total, name) + getattr(more, name))
