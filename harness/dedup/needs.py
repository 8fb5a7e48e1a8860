"""Which attributes a bug needs, from trials that failed and trials that passed.

An attribute is needed if, among the trials that have the other needed ones, those that lack it mostly pass. But they
may also fail of another bug. So a set of attributes must above all be right: nearly all trials that have it must fail.
"""

from collections.abc import Sequence
from functools import reduce
from math import log2
from operator import and_
from typing import Final

Attributes = frozenset[str]

# A set is right if so many trials with it fail for each that passes. A subject may avoid its bug by luck.
_FAILURES_PER_PASS: Final = 10


def needed(candidates: Attributes, failing: Sequence[Attributes], passing: Sequence[Attributes]) -> Attributes:
    """`candidates` are the attributes of the reduced case. Some of the `failing` trials may be those of other bugs."""
    trials = _Trials(candidates, [candidates, *failing], passing)
    best = trials.completed([])
    # An early choice is made on little evidence. So each attribute is given up in turn, and replaced.
    while best:
        rivals = [trials.completed(trials.completed(_but(best, each), barred=each)) for each in best]
        rival = min(rivals, key=trials.rank)
        if trials.rank(rival) >= trials.rank(best):
            break
        best = rival
    return Attributes(best)


class _Trials:
    """A set of trials is an integer, with a bit for each."""

    def __init__(self, candidates: Attributes, failing: Sequence[Attributes], passing: Sequence[Attributes]) -> None:
        self._passing = (1 << len(passing)) - 1
        self._all = (1 << len(failing) + len(passing)) - 1
        # Of attributes that the trials cannot tell apart, the shortest is the most general, and stands for all.
        names = sorted(candidates, key=lambda name: (len(name), name))
        table = b"".join([bytes(map(trial.__contains__, names)) for trial in (*failing, *passing)])
        digits, columns = table.translate(bytes.maketrans(b"\0\1", b"01")), dict[int, str]()
        for position, name in enumerate(names):
            columns.setdefault(int(digits[position :: len(names)], 2), name)
        self._having = {name: column for column, name in columns.items()}

    def rank(self, attributes: list[str]) -> tuple[int, int, int]:
        """Less is better."""
        failed, passed = self._counts(self._with(attributes))
        return max(0, _FAILURES_PER_PASS * passed - failed), passed - failed, len(attributes)

    def completed(self, chosen: list[str], barred: str | None = None) -> list[str]:
        """With each further attribute that is needed, and without those that this makes needless."""
        while gains := {name: gain for name, gain in self._gains(chosen).items() if name != barred}:
            chosen = [*chosen, max(gains, key=gains.__getitem__)]
        for name in tuple(chosen):
            chosen = min(chosen, _but(chosen, name), key=self.rank)
        return chosen

    def _gains(self, chosen: list[str]) -> dict[str, float]:
        """FOIL's information gain of each attribute that is needed beside the chosen ones."""
        left, gains = self._with(chosen), {}
        failed, passed = self._counts(left)
        for name, having in self._having.items():
            still_failed, still_passed = self._counts(left & having)
            # If anything passes the bug needs something, however often other bugs fail without it.
            if passed - still_passed > (failed - still_failed if chosen else 0):
                rate = still_failed / (still_failed + still_passed)
                gains[name] = still_failed * log2(rate * (failed + passed) / failed)
        return gains

    def _with(self, attributes: list[str]) -> int:
        return reduce(and_, map(self._having.__getitem__, attributes), self._all)

    def _counts(self, trials: int) -> tuple[int, int]:
        """How many failed, and how many passed."""
        passed = (trials & self._passing).bit_count()
        return trials.bit_count() - passed, passed


def _but(attributes: list[str], name: str) -> list[str]:
    return [each for each in attributes if each != name]
