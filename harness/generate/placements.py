"""Every skeleton, smallest first, with every placement of read, kill and use. Each program has a fixed index.

    construct:  if (P < 1) { ... } else { ... }        one of its arms may end in a jump
                switch (P) { ... }                     with three arms
                repeat (P) { ... }   do { ... } while (++i < P);
    jump:       return;   and for each loop around it   break;   continue;

A skeleton's size is its number of constructs, and P is a fresh parameter. A program has one kill, in one hole:
`@a = 1`, `call[a]()` or `call()`. The *positions* are the other holes, and the two sides of the kill. For each
position and each that it dominates, the program has a read of `a` in the first whose value is used in the second.

Reads do not kill, and the reads for different uses have different addresses, so all the pairs can share one program.
An index holds no program if its skeleton has too few holes.
"""

from collections.abc import Iterator
from functools import cache, lru_cache, reduce
from itertools import count
from typing import Final, Literal, assert_never

from msgspec import Struct

from harness.generate.builder import UNREAD, hole
from harness.generate.skeleton import Filling, Skeleton
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Local, Param, Program, Statement
from harness.text import counted

_KILLS: Final[Body] = (tree.Write("a", Const(0), Const(1)), tree.Invoke(tree.Call(("a",))), tree.Invoke(tree.Call()))
_RETURN: Final = tree.Return(Const(0))


class _Form(Struct, frozen=True):
    kind: Literal["if", "switch", "repeat", "do"]
    #: What each of its bodies ends in.
    endings: tuple[Body, ...]
    #: How many loops are around those bodies.
    loops: int


def skeletons(size: int) -> int:
    """How many have exactly this size."""
    return _bodies(size, 0)


def indices(size: int) -> int:
    """How many indices the programs of exactly this size take up."""
    return skeletons(size) * _most_holes(size) * len(_KILLS)


def extent(programs: int, size: int) -> str:
    all_up_to = sum(map(skeletons, range(size + 1)))
    where = f"{counted(all_up_to, 'skeleton')} of up to {counted(size, 'construct')}"
    return f"all {programs:,} programs with every placement of read, kill and use in the {where}"


def program_of(size: int, rank: int) -> Program | None:
    rank, kind = divmod(rank, len(_KILLS))
    rank, kill = divmod(rank, _most_holes(size))
    skeleton = skeleton_of(size, rank)
    return _placed(skeleton, kill, _KILLS[kind]) if kill in skeleton.block else None


@lru_cache(maxsize=1)
def skeleton_of(size: int, rank: int) -> Skeleton:
    return Skeleton((*_Unranker().body(size, 0, rank), _RETURN))


def _most_holes(size: int) -> int:
    return 1 + 4 * size


def _placed(skeleton: Skeleton, killing: int, kill: Statement) -> Program:
    holes = [*skeleton.holes]
    after_kill = holes.index(killing) + 1
    holes.insert(after_kill, killing)
    reads: list[list[Statement]] = [[] for _ in holes]
    filling = Filling()
    uses = []
    for use, below in enumerate(holes):
        values: list[Expression] = []
        for read, above in enumerate(holes[: use + 1]):
            if skeleton.below[above] >> below & 1:
                values.append(local := Local(f"x{read}_{use}"))
                reads[read].append(Assign(local.name, tree.Read("a", Const(use))))
        uses.append(_use(values, kill))
    for position, number in enumerate(holes):
        contents = filling.contents[number]
        if position == after_kill:
            contents.append(kill)
        contents += (*reads[position], uses[position])
    return Program(filling.into(skeleton.body))


def _use(values: list[Expression], kill: Statement) -> Statement:
    """It is of the kill's own sort, since to some subjects every call kills everything."""
    if isinstance(kill, tree.Write):
        return tree.Write(UNREAD, Const(0), reduce(lambda total, value: Binary("add", total, value), values))
    return tree.Invoke(tree.Call((), tuple(values)))


@cache
def _forms(loops: int) -> list[_Form]:
    labels = [f"l{depth}" for depth in range(loops)]
    jumps: list[Statement] = [_RETURN, *map(tree.Break, labels), *map(tree.Continue, labels)]
    return [
        _Form("if", ((), ()), loops),
        _Form("repeat", ((),), loops + 1),
        _Form("do", ((),), loops + 1),
        _Form("switch", ((), (), ()), loops),
        *[_Form("if", endings, loops) for jump in jumps for endings in (((jump,), ()), ((), (jump,)))],
    ]


@cache
def _bodies(size: int, loops: int) -> int:
    if size == 0:
        return 1
    return sum(_constructs(first, loops) * _bodies(size - first, loops) for first in range(1, size + 1))


@cache
def _constructs(size: int, loops: int) -> int:
    return sum(_arms(len(form.endings), size - 1, form.loops) for form in _forms(loops))


@cache
def _arms(arms: int, size: int, loops: int) -> int:
    """How many ways there are to make so many bodies, of this size together."""
    if arms == 0:
        return int(size == 0)
    return sum(_bodies(first, loops) * _arms(arms - 1, size - first, loops) for first in range(size + 1))


class _Unranker:
    """Each method makes the thing of a given rank among those that the function of its name counts."""

    def __init__(self) -> None:
        self.holes = map(hole, count())
        self.parameters: Iterator[Param] = map(Param, count())

    def body(self, size: int, loops: int, rank: int) -> Body:
        gap = next(self.holes)
        for first in range(1, size + 1):
            rests = _bodies(size - first, loops)
            if rank < _constructs(first, loops) * rests:
                return (
                    *gap,
                    self.construct(first, loops, rank // rests),
                    *self.body(size - first, loops, rank % rests),
                )
            rank -= _constructs(first, loops) * rests
        return gap

    def construct(self, size: int, loops: int, rank: int) -> Statement:
        for form in _forms(loops):
            if rank < (ways := _arms(len(form.endings), size - 1, form.loops)):
                break
            rank -= ways
        parameter = next(self.parameters)
        arms = self.arms(len(form.endings), size - 1, form.loops, rank)
        bodies = tuple([arm + ending for arm, ending in zip(arms, form.endings, strict=True)])
        match form.kind:
            case "if":
                return tree.If(Compare("less", parameter, Const(1)), *bodies)
            case "switch":
                return tree.Switch(parameter, bodies)
            case "repeat":
                return tree.Repeat(parameter, bodies[0], f"l{loops}")
            case "do":
                counter = Local(f"i{loops}")
                step = Assign(counter.name, Binary("add", counter, Const(1)))
                return tree.DoWhile(Compare("less", counter, parameter), (step, *bodies[0]), f"l{loops}")
            case _:
                assert_never(form.kind)

    def arms(self, arms: int, size: int, loops: int, rank: int) -> tuple[Body, ...]:
        for first in range(size + 1 if arms else 0):
            rests = _arms(arms - 1, size - first, loops)
            if rank < _bodies(first, loops) * rests:
                return (self.body(first, loops, rank // rests), *self.arms(arms - 1, size - first, loops, rank % rests))
            rank -= _bodies(first, loops) * rests
        return ()
