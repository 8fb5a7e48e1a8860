"""The main job's answer: for each pair of subjects, how often they diverge, which is wrong, and a smallest program."""

from collections.abc import Iterator

from msgspec import Struct

from harness.campaign.summary import DivergenceGroup, Summary
from harness.targets.target import CLASSES
from harness.text import counted, percent


class ClassRow(Struct, frozen=True):
    cls: str
    cases: int
    share: str
    #: Which side is wrong, or better, and how often.
    outcome: str


class PairReport(Struct, frozen=True):
    subjects: tuple[str, str]
    cases: int
    #: The gravest class first.
    groups: list[DivergenceGroup]

    @property
    def headline(self) -> str:
        diverging = sum(group.count for group in self.groups)
        return f"they diverge in {diverging:,} of {counted(self.cases, 'case')}"

    @property
    def rows(self) -> list[ClassRow]:
        found = {group.cls: group for group in self.groups}
        return [
            ClassRow(cls, group.count, percent(group.count, self.cases), ", ".join(_outcomes(group)))
            if (group := found.get(cls))
            else ClassRow(cls, 0, percent(0, self.cases), "")
            for cls in CLASSES
        ]

    @property
    def smallest(self) -> DivergenceGroup | None:
        """Of the gravest class."""
        return self.groups[0] if self.groups else None


def pair_reports(summary: Summary) -> list[PairReport]:
    return [
        PairReport(pair.subjects, pair.cases, [each for each in summary.divergences if each.subjects == pair.subjects])
        for pair in summary.compared
    ]


def _outcomes(group: DivergenceGroup) -> Iterator[str]:
    old, new = group.subjects
    for side, other in ((old, new), (new, old)):
        if group.cls == "quality" and side in group.better:
            yield f"{side} is better in {group.better[side]:,}"
        elif group.cls != "quality" and other in group.better:
            yield f"only {side} is wrong in {group.better[other]:,}"
    if group.cls == "neutral":
        yield "both are right, and neither is better"
    elif both := group.count - sum(group.better.values()):
        yield f"both are wrong in {both:,}"
