"""The `exhaustive` engine: every small program, under every variant."""

import sys
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from harness.engines.engine import Engine, Search, Tried
from harness.generate import enumeration
from harness.targets.target import Job


class Exhaustive(Engine):
    enumerates = True

    @classmethod
    def ranges(cls, search: Search, workers: int, batch_size: int) -> Iterator[range]:
        """Most indices hold no program, so `--cases` has to count those that do as it goes."""
        sizes = range(1, (search.max_statements or 0) + 1)
        end, remaining = sum(map(enumeration.places, sizes)) or sys.maxsize, search.cases
        step = -(-cls.range_size // search.shards) * search.shards
        for start in range(0, end, step):
            stop = min(end, start + step)
            if remaining is not None:
                occupied = [index for index in range(start, stop) if enumeration.program_at(index)]
                stop, remaining = next(iter(occupied[remaining:]), stop), remaining - len(occupied)
            if indices := range(start + search.shard - 1, stop, search.shards):
                yield indices
            if remaining is not None and remaining <= 0:
                return

    @classmethod
    def job_at(cls, search: Search, index: int) -> Job | None:
        program = enumeration.program_at(index)
        return Job(program) if program else None

    def explore(self, indices: range) -> Iterable[Tried]:
        return (replace(tried, stratum=enumeration.size_at(tried.index)[0]) for tried in super().explore(indices))
