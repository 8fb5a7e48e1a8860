"""Tells bugs apart by what their witnesses need.

A *witness* is one chance for a subject to go wrong, such as a kill that it might overlook, and is described by a set
of *traits*. A *rule* is a few traits such that the subject went wrong on every witness that had them all. So each
trait of a rule is needed: without it, the rule would take in a witness that the subject treated rightly. And a rule
hides little: a second bug shows on witnesses that were treated rightly before, and the rule has none of those.

The rule that explains most comes first, which makes it the same from night to night. A bug that no single rule
describes leaves a remainder, whose rule then lies mostly within the first. The two are joined.

A bug may also hang on something that the traits have no word for. Then its rules are accidents, and a wrong witness
may have every trait of a right one. Its pieces are known by a *likeness*: traits that nearly all of them have, and few
right witnesses do.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import log2
from typing import Final

from harness.targets.target import Traits

Rule = frozenset[str]

# How many unfinished rules are extended side by side.
_BEAM: Final = 12
# Rules that explain nearly as much as the best are as good, and of those the shortest is the likeliest to be true.
_WORTH_OF_A_TRAIT: Final = 0.97
# A likeness holds for this share of its witnesses, and each of its traits leaves at most that share of the right ones.
_NEARLY_ALL: Final = 0.9
_TELLING: Final = 0.8


class Table:
    """Witnesses by trait. A set of witnesses is an integer, with a bit for each."""

    def __init__(self, witnesses: Iterable[Traits] = ()) -> None:
        self.witnesses: list[Traits] = []
        self._having: defaultdict[str, int] = defaultdict(int)
        self._bits: dict[Traits, int] = {}
        self.add(witnesses)

    def add(self, witnesses: Iterable[Traits]) -> None:
        for traits in witnesses:
            if traits not in self._bits:
                bit = self._bits[traits] = 1 << len(self.witnesses)
                self.witnesses.append(traits)
                for trait in traits:
                    self._having[trait] |= bit

    def holding(self, witnesses: Iterable[Traits]) -> int:
        return sum({self._bits[traits] for traits in witnesses})

    @property
    def traits(self) -> frozenset[str]:
        return frozenset(self._having)

    def having(self, trait: str) -> int:
        return self._having.get(trait, 0)

    def matching(self, rule: Rule) -> int:
        found = (1 << len(self.witnesses)) - 1
        for trait in rule:
            found &= self.having(trait)
        return found

    def matching_any(self, rules: Iterable[Rule]) -> int:
        found = 0
        for rule in rules:
            found |= self.matching(rule)
        return found

    def members(self, chosen: int) -> Iterator[Traits]:
        return (traits for place, traits in enumerate(self.witnesses) if chosen >> place & 1)


def best_rule(wrong: Table, right: Table, wanted: int, among: Iterable[str] | None = None) -> Rule:
    """The rule that takes in most of the `wanted` wrong witnesses, made of the traits `among` if those are given.

    If even all of a witness's traits do not set it apart from the right ones, they are its rule.
    """
    usable = wrong.traits if among is None else among
    traits = sorted([trait for trait in usable if wrong.having(trait) & wanted], key=_plainness)
    beam = [(Rule(), wanted, right.matching(Rule()))]
    best, best_worth = (Rule(), float("inf")) if not right.witnesses else (next(wrong.members(wanted)), 0.0)
    while beam:
        extended: dict[tuple[int, int], tuple[float, Rule]] = {}
        for rule, taken, refuting in beam:
            for trait in traits:
                still, against = taken & wrong.having(trait), refuting & right.having(trait)
                worth = still.bit_count() * _WORTH_OF_A_TRAIT ** (len(rule) + 1)
                if worth <= best_worth or against == refuting:
                    continue
                if against:
                    extended.setdefault((still, against), (_promise(still, against, right), rule | {trait}))
                else:
                    best, best_worth = rule | {trait}, worth
        ranked = sorted(extended.items(), key=lambda item: -item[1][0])
        beam = [(rule, still, against) for (still, against), (_, rule) in ranked[:_BEAM]]
    return _pruned(best, right)


def likeness(wrong: Table, right: Table, wanted: int) -> Rule:
    """What nearly all the `wanted` wrong witnesses have in common, as far as that sets them apart from right ones."""
    found, least = Rule(), _NEARLY_ALL * wanted.bit_count()
    traits = sorted(wrong.traits, key=_plainness)
    while True:
        wider = [found | {trait} for trait in traits if (wrong.matching(found | {trait}) & wanted).bit_count() >= least]
        rarest = min(wider, key=lambda rule: right.matching(rule).bit_count(), default=found)
        if right.matching(rarest).bit_count() >= _TELLING * right.matching(found).bit_count():
            return found
        found = rarest


def _plainness(trait: str) -> tuple[bool, int, str]:
    """Of traits that do equally well, an upper bound is the likeliest to be an accident of the programs tried."""
    return trait.endswith("or less"), len(trait), trait


def _promise(taken: int, refuting: int, right: Table) -> float:
    """FOIL's gain: how many it takes in, times the bits by which it has narrowed the right witnesses down."""
    return taken.bit_count() * log2((len(right.witnesses) + 1) / refuting.bit_count())


def _pruned(rule: Rule, right: Table) -> Rule:
    for trait in sorted(rule):
        if not right.matching(rule - {trait}):
            rule -= {trait}
    return rule
