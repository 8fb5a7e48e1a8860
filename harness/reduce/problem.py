"""The frame of every reduction: a problem that owns the predicate, the order and the best case so far."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Final, Generic, TypeVar

T = TypeVar("T", bound=Hashable)

# Predicate calls for one reduction. A 200-statement case needs a few hundred, so only a runaway meets it.
MAX_STEPS: Final = 5000


class _Spent(Exception):
    pass


class Problem(Generic[T]):
    """Passes only offer candidates, so none of them can lose the failure or make the case larger."""

    def __init__(
        self,
        start: T,
        keeps: Callable[[T], bool],
        sort_key: Callable[[T], Any],
        deadline: float | None = None,
    ) -> None:
        self.best = start
        self.steps = 0
        self._keeps = keeps
        self._sort_key = sort_key
        self._best_key = sort_key(start)
        self._deadline = deadline
        self._tried = {start}

    def offer(self, candidate: T) -> bool:
        """Takes the candidate if it is smaller and still fails in the same way."""
        if candidate in self._tried:
            return False
        self._tried.add(candidate)
        key = self._sort_key(candidate)
        if key >= self._best_key:
            return False
        if self.steps >= MAX_STEPS or (self._deadline is not None and time.time() > self._deadline):
            raise _Spent
        self.steps += 1
        if not self._keeps(candidate):
            return False
        self.best, self._best_key = candidate, key
        return True

    def offer_each(self, candidates: Callable[[T], Iterator[T]]) -> None:
        """Offers what `candidates` makes of the best case. After a success it resumes at the same place."""
        passed = 0
        while True:
            for position, candidate in enumerate(candidates(self.best)):
                if position >= passed and self.offer(candidate):
                    passed = position
                    break
            else:
                return

    def solve(self, passes: Sequence[Callable[["Problem[T]"], None]]) -> T:
        """Ends when no pass gains anything, or the budget is spent. Later passes cost more and run less."""
        try:
            position = 0
            while position < len(passes):
                before = self.best
                passes[position](self)
                position = position + 1 if self.best is before else 0
        except _Spent:
            pass
        return self.best
