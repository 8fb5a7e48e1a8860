"""Which attributes a bug needs, from trials that failed and trials that passed.

An attribute is needed if, among the trials that have the other needed ones, those that lack it mostly pass. Of the
sets of such attributes, the best is the one that takes in many failing trials and few passing ones.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import log2
from operator import and_
from typing import Final

Attributes = frozenset[str]

# A pass refutes a set of attributes, while a failure may be another bug's. Weights from 5 to 20 do equally well.
_PASS_WEIGHT: Final = 5
# The first choice is made on the least evidence, so this many are tried.
_FIRST_CHOICES: Final = 16


def needed(candidates: Attributes, failing: Sequence[Attributes], passing: Sequence[Attributes]) -> Attributes:
    """`candidates` are the attributes of the reduced case. Some of the `failing` trials may be those of other bugs."""
    trials = _Trials(candidates, [candidates, *failing], passing)
    return Attributes(max(map(trials.completed, trials.telling([])[:_FIRST_CHOICES]), key=trials.worth, default=()))


class _Trials:
    """A set of trials is an integer, with a bit for each."""

    def __init__(self, candidates: Attributes, failing: Sequence[Attributes], passing: Sequence[Attributes]) -> None:
        self._failing = (1 << len(failing)) - 1
        self._all = (1 << len(failing) + len(passing)) - 1
        self._having = dict.fromkeys(candidates, 0)
        for position, trial in enumerate([*failing, *passing]):
            for attribute in trial & candidates:
                self._having[attribute] |= 1 << position

    def counts(self, attributes: Iterable[str]) -> tuple[int, int]:
        """How many of the trials with all of these failed, and how many passed."""
        having = reduce(and_, map(self._having.__getitem__, attributes), self._all)
        return (having & self._failing).bit_count(), (having & ~self._failing).bit_count()

    def worth(self, attributes: Iterable[str]) -> int:
        failed, passed = self.counts(attributes)
        return failed - _PASS_WEIGHT * passed

    def completed(self, first: str) -> list[str]:
        """With each further attribute that is needed, and without those that this makes needless."""
        chosen = [first]
        while telling := self.telling(chosen):
            chosen.append(telling[0])
        for attribute in tuple(chosen):
            others = [each for each in chosen if each != attribute]
            chosen = chosen if attribute in self.telling(others) else others
        return chosen

    def telling(self, chosen: list[str]) -> list[str]:
        """Those that are needed beside the chosen ones, by FOIL's gain. Of equals, the shortest is the most general."""
        (failed, passed), gains = self.counts(chosen), {}
        for attribute in self._having:
            still_failed, still_passed = self.counts([*chosen, attribute])
            # If anything passes the bug needs something, however often other bugs fail without it.
            if passed - still_passed > (failed - still_failed if chosen else 0):
                rate = still_failed / (still_failed + still_passed)
                gains[attribute] = still_failed * log2(rate * (failed + passed) / failed)
        return sorted(gains, key=lambda each: (-gains[each], len(each), each))
