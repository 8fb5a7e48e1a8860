"""The frame of every reduction: a problem that owns the predicate, the order and the best case so far."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, Final, Generic, TypeVar

T = TypeVar("T", bound=Hashable)

# Predicate calls for one reduction. A 200-statement case needs a few hundred, so only a runaway meets it.
MAX_STEPS: Final = 5000


class _Spent(Exception):
    pass


class InBatches(Generic[T]):
    """A predicate that costs less on up to `size` candidates at once. `each` streams its verdicts."""

    def __init__(self, each: Callable[[Sequence[T]], Iterable[bool]], size: int) -> None:
        self.each, self.size = each, size

    def __call__(self, candidate: T) -> bool:
        return any(self.each([candidate]))


class Problem(Generic[T]):
    """Passes only offer candidates, so none of them can lose the failure or make the case larger."""

    def __init__(
        self,
        start: T,
        keeps: Callable[[T], bool],
        sort_key: Callable[[T], Any],
        deadline: float | None = None,
        is_valid: Callable[[T], bool] = lambda candidate: True,
    ) -> None:
        self.best = start
        self.steps = 0
        self._keeps = keeps if isinstance(keeps, InBatches) else InBatches(partial(map, keeps), 1)
        self._is_valid = is_valid
        self._sort_key = sort_key
        self._best_key = sort_key(start)
        self._deadline = deadline
        self._tried = {start}

    def offer(self, candidate: T) -> bool:
        """Takes the candidate if it is smaller and still fails in the same way."""
        return self._take_first(iter([(0, candidate)])) is not None

    def offer_each(self, candidates: Callable[[T], Iterator[T]]) -> None:
        """Offers what `candidates` makes of the best case. After a success it resumes at the same place."""
        position: int | None = 0
        while position is not None:
            position = self._take_first(islice(enumerate(candidates(self.best)), position, None))

    def _take_first(self, numbered: Iterator[tuple[int, T]]) -> int | None:
        """The same candidate wins whatever the size of a batch. Batches grow while none does."""
        promising = (entry for entry in numbered if self._is_promising(entry[1]))
        size = min(4, self._keeps.size)
        while batch := list(islice(promising, size)):
            verdicts = iter(self._keeps.each([candidate for _, candidate in batch]))
            for position, candidate in batch:
                if self.steps >= MAX_STEPS or (self._deadline is not None and time.time() > self._deadline):
                    raise _Spent
                self.steps += 1
                self._tried.add(candidate)
                if next(verdicts):
                    self.best, self._best_key = candidate, self._sort_key(candidate)
                    return position
            size = min(2 * size, self._keeps.size)
        return None

    def _is_promising(self, candidate: T) -> bool:
        if candidate in self._tried:
            return False
        if self._is_valid(candidate) and self._sort_key(candidate) < self._best_key:
            return True
        self._tried.add(candidate)
        return False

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
