"""The `random` engine. A case depends on the seed and its index alone, whatever becomes of the cases before it."""

import zlib
from typing import Final, Literal, assert_never

from harness.engines.engine import Engine, Search
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.generate.steering import steered, with_reached_reads
from harness.language.tree import Program
from harness.targets.target import Job

_Kind = Literal["grammar", "hazards", "reached reads"]
# The kinds of case take turns. Those of the grammar are small, so they are many for the time that they take.
_TURNS: Final[tuple[_Kind, ...]] = ("hazards", "reached reads", "grammar", "hazards", "grammar", "hazards", "hazards")
# A run opens with small cases, which meet common faults soonest.
_OPENING_TURNS: Final[tuple[_Kind, ...]] = (*("hazards", "reached reads") * 3, "grammar")
_OPENING: Final = 32 * len(_OPENING_TURNS)
# A whole compiler has far more to get wrong than where a read goes, and only the grammar reaches the rest.
# A case of hazards costs it five times as much, so one in twenty has a fifth of the time.
_TURNS_FROM_SOURCE: Final[tuple[_Kind, ...]] = ("hazards", *("grammar",) * 19)


class Random(Engine):
    @classmethod
    def job_at(cls, search: Search, index: int) -> Job:
        return Job(_program(search, index), number=zlib.crc32(f"{search.seed}/{index}".encode()))


def _program(search: Search, index: int) -> Program:
    usual = _TURNS_FROM_SOURCE if search.from_source else _TURNS
    turns = _OPENING_TURNS if index < _OPENING and not search.from_source else usual
    cycle, turn = divmod(index, len(turns))
    # Each cycle starts elsewhere, or a shard could get one kind alone.
    turn = (turn + zlib.crc32(str(cycle).encode())) % len(turns)
    match kind := turns[turn]:
        case "grammar":
            return generate(seeded(search.seed, index), search.features)
        case "reached reads":
            return with_reached_reads(seeded(search.seed, index), search.features)
        case "hazards":
            return steered(search.seed, cycle * usual.count(kind) + turns[:turn].count(kind), search.features)
        case _:
            assert_never(kind)
