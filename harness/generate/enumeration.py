"""Every program over a small alphabet, smallest first, each at a fixed index.

    statement:  x = @L;   @L = 1;   @L = x;   call();   call[L]();   call[a, b]();      L is a or b
                if (P < 1) { ... } else { ... }   repeat (P) { ... }                    P is a fresh parameter
    last only:  return x;   and in a loop   break;   continue;

An index holds no program if that program mentions `b` before `a`, since renaming gives an earlier one, or if it
has no read or no use of `x`, since there is then nothing to schedule.
"""

from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Final

from harness.language import tree
from harness.language.tree import Body, Const, Local, Param, Program, Statement

_X: Final = Local("x")
_SIMPLE: Final[tuple[Statement, ...]] = (
    *(tree.Assign("x", tree.Read(name)) for name in "ab"),
    *(tree.Write(name, Const(0), value) for value in (Const(1), _X) for name in "ab"),
    *(tree.Invoke(tree.Call(kills)) for kills in (("any",), ("a",), ("b",), ("a", "b"))),
)
_LAST: Final[tuple[Statement, ...]] = (tree.Return(_X), tree.Break(), tree.Continue())


def indices(size: int) -> int:
    """How many indices the programs of exactly this size take up."""
    return _bodies(size, False)


def extent(programs: int, size: int) -> str:
    return f"all {programs:,} programs of up to {size} statements"


def program_of(size: int, rank: int) -> Program | None:
    body = _body(size, False, rank, map(Param, count()))
    reads = uses = False
    first_location = None
    for statement in tree.statements(body):
        if isinstance(statement, tree.Assign) and isinstance(statement.value, tree.Read):
            reads, first_location = True, first_location or statement.value.location
        elif isinstance(statement, tree.Write):
            uses, first_location = uses or statement.value == _X, first_location or statement.location
        elif isinstance(statement, tree.Invoke) and statement.call.kills in (("a",), ("b",)):
            first_location = first_location or statement.call.kills[0]
        uses = uses or isinstance(statement, tree.Return)
    return Program(body) if reads and uses and first_location == "a" else None


def _last(in_loop: bool) -> tuple[Statement, ...]:
    return _LAST if in_loop else _LAST[:1]


@cache
def _bodies(size: int, in_loop: bool) -> int:
    if size == 0:
        return 1
    continued = sum(_statements(first, in_loop) * _bodies(size - first, in_loop) for first in range(1, size + 1))
    return continued + (len(_last(in_loop)) if size == 1 else 0)


@cache
def _statements(size: int, in_loop: bool) -> int:
    branches = sum(_bodies(then, in_loop) * _bodies(size - 1 - then, in_loop) for then in range(size))
    return (len(_SIMPLE) if size == 1 else 0) + branches + _bodies(size - 1, True)


def _body(size: int, in_loop: bool, rank: int, fresh: Iterator[Param]) -> Body:
    for first in range(1, size + 1):
        rests = _bodies(size - first, in_loop)
        if rank < _statements(first, in_loop) * rests:
            head = _statement(first, in_loop, rank // rests, fresh)
            return (head, *_body(size - first, in_loop, rank % rests, fresh))
        rank -= _statements(first, in_loop) * rests
    return (_last(in_loop)[rank],) if size else ()


def _statement(size: int, in_loop: bool, rank: int, fresh: Iterator[Param]) -> Statement:
    if size == 1 and rank < len(_SIMPLE):
        return _SIMPLE[rank]
    rank -= len(_SIMPLE) if size == 1 else 0
    parameter = next(fresh)
    for then in range(size):
        otherwises = _bodies(size - 1 - then, in_loop)
        if rank < _bodies(then, in_loop) * otherwises:
            first = _body(then, in_loop, rank // otherwises, fresh)
            second = _body(size - 1 - then, in_loop, rank % otherwises, fresh)
            return tree.If(tree.Compare("less", parameter, Const(1)), first, second)
        rank -= _bodies(then, in_loop) * otherwises
    return tree.Repeat(parameter, _body(size - 1, True, rank, fresh))
