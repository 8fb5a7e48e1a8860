"""The part of a variant that every JIT has: the rows of inputs that warm a program up, and those that it then runs on.

A header spells the rows out, as in `warm-up=1,2*7/0,3 inputs=3,-1/2147483647,0`. Each has the values of p0, p1 and so
on, where those that it leaves out are 0. So a case keeps its meaning when the way of drawing rows changes.
"""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final, Self

from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.runs import Arguments, Run, Specification
from harness.targets.target import Variant
from oracles.errors import InputError
from oracles.inputs import FAILING, input_rows
from oracles.values import CELLS, wrap

Row = tuple[int, ...]

_KEYS: Final = ("warm-up", "inputs")
_ROW: Final = re.compile(r"(-?[0-9]{1,10}(?:,-?[0-9]{1,10})*)(?:\*([1-9][0-9]?))?")
_MAX_ROWS: Final = 200

# Generated programs test their inputs against small numbers, and index with them.
_SMALL: Final = (0, 0, 1, 1, 2, 2, 3, 3, 4)
_LIMITS: Final = (2**31 - 1, -(2**31), 2**31 - 1, -(2**31), 2**30, -(2**30))
#: How a row comes about. The last six change some values of an ordinary row.
_KINDS: Final = {
    "small": 4,
    "standard": 3,
    "neighbour": 3,
    "constant": 1,
    "index": 3,
    "huge": 3,
    "any bits": 1,
    "failing": 2,
}
_WARM_UP_ROWS: Final = (1, 1, 1, 2, 2, 3, 6)
# One row is repeated so often that the branches of the others are rare, which is not the same as never taken.
_SKEWED, _REPEATS = 0.35, 7
# If each input takes each of these in the warm-up, most branches go both ways. The others are compiled as traps.
_USUAL: Final = (0, 1, 2)
# It costs further runs, so only a program that could afford so many gets it.
_BALANCED, _CHEAP_RUNS, _TRAPPING_ROWS = 0.7, 5, 2
_THROWERS_LAST, _THROWERS_WARM_UP, _SEARCHES_DOUBLE_FAILURES = 0.6, 0.15, 0.3


class Workload(Struct, frozen=True):
    """Without rows it is the standard one: the rows of `expected_runs`, of which the first warms up."""

    warm_up: tuple[Row, ...] = ()
    rows: tuple[Row, ...] = ()

    @classmethod
    def split(cls, variant: Variant) -> tuple[Self, Variant]:
        """That of a variant, and the rest of the variant. Raises `InputError`."""
        given, rest = dict(variant.settings), tuple([each for each in variant.settings if each[0] not in _KEYS])
        return cls(*[_parsed(key, given[key]) if key in given else () for key in _KEYS]), Variant(variant.target, rest)

    def joined(self, variant: Variant) -> Variant:
        own = [(key, _written(rows)) for key, rows in zip(_KEYS, (self.warm_up, self.rows), strict=True) if rows]
        return Variant(variant.target, (*variant.settings, *own))

    @classmethod
    def drawn(cls, number: int, specification: Specification) -> Self:
        """The one that a case's number stands for. The program ends on all its rows."""
        chance, parameters = random.Random(f"workload {number}"), specification.parameters
        if not parameters or not (runs := _drawn_runs(chance, specification)):
            return cls()
        returning = [run for run in runs if not specification.throws(run)]
        chance.shuffle(runs)
        if chance.random() < _THROWERS_LAST:
            # A failed check discards the compiled code, which the rows after it would then never meet.
            runs.sort(key=specification.throws)
        offered = returning if returning and chance.random() >= _THROWERS_WARM_UP else runs
        warm_up = chance.sample(offered, min(len(offered), chance.choice(_WARM_UP_ROWS)))
        if len(runs) >= _CHEAP_RUNS and chance.random() < _BALANCED and (usual := _balanced(chance, specification)):
            warm_up = usual
            # The trapping rows come first, while the code that has their traps is still installed.
            runs = list(dict.fromkeys([*_trapping(chance, specification, usual), *usual, *runs[_TRAPPING_ROWS:]]))
        elif len(warm_up) > 1 and chance.random() < _SKEWED:
            warm_up[:1] *= _REPEATS
        return cls(*[tuple([_row(parameters, run.arguments) for run in each]) for each in (warm_up, runs)])

    def simpler(self) -> Iterator[Self]:
        """The standard one, and then those with one row fewer, or with 0 for one parameter."""
        if self.warm_up or self.rows:
            yield type(self)()
        if self.warm_up:
            yield replace(self, warm_up=())
        for field, rows in (("rows", self.rows), ("warm_up", self.warm_up)):
            distinct = tuple(dict.fromkeys(rows))
            fewer = [distinct, *(tuple([row for row in rows if row != gone]) for gone in reversed(distinct))]
            yield from (replace(self, **{field: kept}) for kept in fewer if 0 < len(kept) < len(rows))
        for column in sorted({n for row in (*self.warm_up, *self.rows) for n, value in enumerate(row) if value}):
            yield type(self)(*[tuple([_zeroed(row, column) for row in rows]) for rows in (self.warm_up, self.rows)])


def runs_on(rows: Sequence[Row], specification: Specification) -> list[Run]:
    """Of those rows on which the program ends."""
    indexes = specification.parameters
    runs = [specification.run(tuple([row[n] if n < len(row) else 0 for n in indexes])) for row in rows]
    return [run for run in runs if run]


def _drawn_runs(chance: random.Random, specification: Specification) -> list[Run]:
    runs = specification.affordable(_candidates(chance, specification))
    if chance.random() < _SEARCHES_DOUBLE_FAILURES:
        runs += specification.double_failures(runs)
    return list(dict.fromkeys(runs))


def _balanced(chance: random.Random, specification: Specification) -> list[Run]:
    """Of rows in which each input takes each usual value, the runs that return."""
    columns = [chance.sample(_USUAL, len(_USUAL)) for _ in specification.parameters]
    runs = [specification.run(row) for row in zip(*columns, strict=True)]
    return [run for run in runs if run and not specification.throws(run)]


def _trapping(chance: random.Random, specification: Specification, usual: Sequence[Run]) -> list[Run]:
    """Neighbours of these runs, with one input at a constant that the program compares it with or takes from it."""
    parameters, edits = specification.parameters, []
    for node in tree.nodes(specification.program):
        if isinstance(node, tree.Compare) or (isinstance(node, tree.Binary) and node.op == "sub"):
            match node.left, node.right:
                case tree.Param(index), tree.Const(value):
                    edits.append((parameters.index(index), value + (isinstance(node, tree.Compare) and node.swapped)))
                case tree.Const(value), tree.Param(index):
                    edits.append((parameters.index(index), value + 1))
    edits = [(column, wrap(value)) for column, value in dict.fromkeys(edits) if value not in _USUAL]
    runs = []
    for column, value in chance.choices(edits, k=_TRAPPING_ROWS) if edits else ():
        row = chance.choice(usual).arguments
        runs.append(specification.run((*row[:column], value, *row[column + 1 :])))
    return [run for run in runs if run]


def _candidates(chance: random.Random, specification: Specification) -> Iterator[Arguments]:
    """Endless. The first is an ordinary one."""
    program, count = specification.program, len(specification.parameters)
    standard = input_rows(specification.parameters)
    constants = [program.array_length, *(node.value for node in tree.nodes(program) if isinstance(node, tree.Const))]

    def changed(columns: int, values: Sequence[int], offsets: Sequence[int] = (0,)) -> Arguments:
        row = list(ordinary)
        for column in chance.sample(range(count), min(count, columns)):
            row[column] = wrap(chance.choice(values) + chance.choice(offsets))
        return tuple(row)

    yield (ordinary := tuple(chance.choices(_SMALL, k=count)))
    while True:
        match chance.choices(list(_KINDS), list(_KINDS.values()))[0]:
            case "small":
                yield (ordinary := tuple(chance.choices(_SMALL, k=count)))
            case "standard":
                yield chance.choice(standard)
            case "neighbour":
                yield changed(chance.choice((1, 2)), _SMALL)
            case "constant":
                yield changed(1, constants, (-1, 0, 0, 1))
            case "index":
                # Near the end of an array, of some adjacent accesses only the later ones fail.
                length = program.array_length
                yield changed(chance.choice((1, 2)), chance.choice((range(length), range(length - CELLS, length + 1))))
            case "huge":
                distance = chance.choice((0, 0, 1, 2, 3, chance.randrange(2 * program.array_length)))
                yield changed(chance.randint(1, count), [n - distance if n > 0 else n + distance for n in _LIMITS])
            case "any bits":
                yield changed(chance.choice((1, 2)), range(2**32))
            case "failing":
                yield changed(chance.randint(2, 2 + count // 2), (*FAILING, *FAILING, program.array_length))


def _row(parameters: Sequence[int], arguments: Arguments) -> Row:
    values = dict(zip(parameters, arguments, strict=True))
    return _trimmed([values.get(index, 0) for index in range(max(parameters) + 1)])


def _zeroed(row: Row, column: int) -> Row:
    return _trimmed([0 if index == column else value for index, value in enumerate(row)])


def _trimmed(values: list[int]) -> Row:
    while len(values) > 1 and not values[-1]:
        values.pop()
    return tuple(values)


def _written(rows: Sequence[Row]) -> str:
    counted = [(",".join(map(str, row)), len(list(same))) for row, same in groupby(rows)]
    return "/".join([f"{text}*{count}" if count > 1 else text for text, count in counted])


def _parsed(key: str, text: str) -> tuple[Row, ...]:
    rows: list[Row] = []
    for word in text.split("/"):
        if not (match := _ROW.fullmatch(word)):
            raise InputError(f"a row of `{key}=` is spelt like 3,0,-1, or 3,0,-1*7 to repeat it, not {word[:60]!r}")
        if beyond := [value for value in map(int, match[1].split(",")) if wrap(value) != value]:
            raise InputError(f"an input is an int, and {beyond[0]} is not")
        rows += [_trimmed([*map(int, match[1].split(","))])] * int(match[2] or 1)
        if len(rows) > _MAX_ROWS:
            raise InputError(f"`{key}=` has more than {_MAX_ROWS} rows, the limit")
    return tuple(rows)
