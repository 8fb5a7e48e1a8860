"""The `random` engine. A case depends on the seed and its index alone, whatever becomes of the cases before it."""

import zlib
from typing import Final

from harness.engines.engine import Engine, Search
from harness.generate.choices import Swarm, seeded
from harness.generate.grammar import generate
from harness.generate.steering import steered, with_reached_reads
from harness.language.tree import Program
from harness.targets.target import Job

# So many cases follow the `opening` policy.
_OPENING: Final = 224


class Random(Engine):
    @classmethod
    def job_at(cls, search: Search, index: int) -> Job:
        return Job(_program(search, index), None, zlib.crc32(f"{search.seed}/{index}".encode()), search.series(index))


def _program(search: Search, index: int) -> Program:
    """The kinds of case take turns, so that those with hazards are numbered without a gap."""
    pick = seeded(search.seed, index)
    policy = search.policy
    usual = Swarm(pick, policy).outcomes("case")
    turns = Swarm(pick, ("opening",)).outcomes("case") if index < _OPENING and not search.from_source else usual
    cycle, turn = divmod(index, len(turns))
    # Each cycle starts elsewhere, or a shard could get one kind alone.
    turn = (turn + zlib.crc32(str(cycle).encode())) % len(turns)
    kind = turns[turn]
    number = cycle * usual.count(kind) + turns[:turn].count(kind)
    match kind:
        case "hazards":
            return steered(search.seed, number, search.features, policy)
        case "cold uses":
            return steered(search.seed, number, search.features, policy, (kind,))
        case "reached reads":
            return with_reached_reads(pick, search.features)
    return generate(pick, search.features, policy)
