"""The `random` engine: a case depends on the seed and its index alone."""

import zlib

from harness.engines.engine import Engine, Search
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.targets.target import Job


class Random(Engine):
    @classmethod
    def job_at(cls, search: Search, index: int) -> Job:
        return Job(
            generate(seeded(search.seed, index), search.features), number=zlib.crc32(f"{search.seed}/{index}".encode())
        )
