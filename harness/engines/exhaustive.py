"""The `exhaustive` engine: every small program of an enumeration, smallest first, under every variant."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.engines.engine import Engine, Search, Tried
from harness.generate import enumeration, placements
from harness.generate.choices import share
from harness.language.tree import Program
from harness.targets.target import Job


class Enumeration(Struct, frozen=True):
    smallest: int
    #: How many indices the programs of a size take up, and the program of a rank among those, if it holds one.
    indices: Callable[[int], int]
    program_of: Callable[[int, int], Program | None]
    #: What so many programs are, if they are all up to a size.
    extent: Callable[[int, int], str]
    #: The share of its programs that are executed as well as judged.
    executed: float

    def size_at(self, index: int) -> tuple[int, int]:
        """The size of the program at an index, and its rank among those of that size."""
        size = self.smallest
        while index >= self.indices(size):
            index -= self.indices(size)
            size += 1
        return size, index

    def program_at(self, index: int) -> Program | None:
        return self.program_of(*self.size_at(index))


BY_STATEMENTS: Final = Enumeration(1, enumeration.indices, enumeration.program_of, enumeration.extent, 1.0)
BY_CONSTRUCTS: Final = Enumeration(
    0, placements.indices, placements.program_of, placements.extent, share("enumerated skeleton", "executed")
)


def _chosen(search: Search) -> Enumeration:
    return BY_CONSTRUCTS if search.max_statements is None else BY_STATEMENTS


class Exhaustive(Engine):
    enumerates = True

    @classmethod
    def ranges(cls, search: Search, workers: int, batch_size: int) -> Iterator[range]:
        """Many indices hold no program, so `--cases` has to count those that do as it goes."""
        chosen, remaining = _chosen(search), search.cases
        bound = search.max_statements or search.max_constructs
        end = sys.maxsize if bound is None else sum(map(chosen.indices, range(chosen.smallest, bound + 1)))
        step = -(-cls.range_size // search.shards) * search.shards
        for start in range(0, end, step):
            stop = min(end, start + step)
            if remaining is not None:
                occupied = [index for index in range(start, stop) if chosen.program_at(index)]
                stop, remaining = next(iter(occupied[remaining:]), stop), remaining - len(occupied)
            if indices := range(start + search.shard - 1, stop, search.shards):
                yield indices
            if remaining is not None and remaining <= 0:
                return

    @classmethod
    def job_at(cls, search: Search, index: int) -> Job | None:
        chosen = _chosen(search)
        program = chosen.program_at(index)
        return Job(program, is_fast=index % round(1 / chosen.executed) > 0) if program else None

    def explore(self, indices: range) -> Iterable[Tried]:
        size_at = _chosen(self.search).size_at
        return (replace(tried, stratum=size_at(tried.index)[0]) for tried in super().explore(indices))
