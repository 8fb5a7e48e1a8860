"""The values that programs and graphs are run on: a standard table, and a search that follows a graph's conditions."""

import random
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, product
from typing import Final

from oracles.heap import POOL
from oracles.values import wrap

ROWS: Final = 16
# Small enough for loops to end, and on both sides of what generated conditions test. -1 is null or out of bounds.
_SMALL: Final = (0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, -1)
# Enough trips to reach the unrolled part of a loop.
_LARGER: Final = (1, 2, 9, 17, 24, 37)
#: The values that fail a check: a divisor of zero, and null, a negative length or an index out of bounds.
FAILING: Final = (0, -1)
# Where narrowing, sign extension and overflow show.
_EXTREME: Final = (0x7F, 0x80, 0xFF, 0x8000, 0xFFFF, 0x12345678, -0x12345679, 2**31 - 1, -(2**31))


@cache
def _column(index: int) -> tuple[int, ...]:
    """A parameter's values depend on its index alone, so they stay the same while a case is reduced.

    The first row makes all references and indexes equal. The next two hold the digits of the index, so that any two
    of nine parameters in a row differ in one of them, even modulo the size of a pool.
    """
    source = random.Random(index)
    designed = (2, 1 + index % POOL, (index + index // POOL) % POOL, -1 if index % 2 else 1, 1 if index % 2 else -1)
    return (*designed, source.choice(_LARGER), *source.choices(_SMALL, k=ROWS - len(designed) - 1))


def input_rows(parameters: Sequence[int]) -> list[tuple[int, ...]]:
    """Distinct rows of values for the parameters with these indexes, the most telling first."""
    return list(dict.fromkeys(tuple([_column(index)[row] for index in parameters]) for row in range(ROWS)))


def double_failures(row: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The row with failing values in each pair of its columns."""
    for columns in combinations(range(len(row)), 2):
        for values in product(FAILING, repeat=2):
            failing = dict(zip(columns, values, strict=True))
            yield tuple([failing.get(column, value) for column, value in enumerate(row)])


#: A value for each named input of a graph: its parameters, and what memory holds at the start.
Assignment = Mapping[str, int]
#: For each comparison that a run made, the inputs that it depends on, and its left operand less its right.
Distances = Mapping[object, tuple[Sequence[str], int]]


class InputSearch:
    """Mutates the inputs that brought some comparison to a new side of its boundary, as a fuzzer does.

    Half of the mutations move an input by the distance of a comparison that depends on it, which solves `x + c < y`.
    The rest give inputs constants of the graphs and their neighbours, failing or extreme values, or each other's.
    """

    def __init__(self, seeds: Sequence[Assignment], constants: Sequence[int], wide: Container[str]) -> None:
        """The `wide` inputs are not cut to 32 bits."""
        self._seeds, self._wide, self._random = seeds, wide, random.Random(0)
        self._near = sorted({constant + step for constant in (0, *constants) for step in (-1, 0, 1)})
        self._corpus: list[Assignment] = []
        self._favoured: list[Assignment] = []
        self._marks: set[int] = set()
        self._seen: dict[object, set[int]] = {}
        #: For each comparison, the runs that came to it in a new way.
        self._reaching: dict[object, list[tuple[Assignment, Sequence[str], int]]] = {}

    def candidates(self) -> Iterator[Assignment]:
        """Endless, and not free of repeats. Call `observe` with each one that gave a run."""
        yield from self._seeds
        while self._seeds[0]:
            yield self._aimed() if self._reaching and self._random.random() < 0.5 else self._mutated()

    def observe(self, inputs: Assignment, distances: Distances) -> None:
        is_new = not self._corpus
        for comparison, (names, distance) in distances.items():
            side = max(-2, min(distance, 2))
            if side not in (seen := self._seen.setdefault(comparison, set())):
                seen.add(side)
                is_new = True
                if names:
                    self._reaching.setdefault(comparison, []).append((inputs, names, distance))
        if is_new:
            self._corpus.append(inputs)

    def favour(self, inputs: Assignment, marks: Sequence[int]) -> None:
        """Inputs that bring a new mark are mutated as often as all the others together."""
        if not self._marks.issuperset(marks):
            self._marks.update(marks)
            self._favoured.append(inputs)

    def _aimed(self) -> Assignment:
        choose = self._random.choice
        least_seen = min(self._random.choices(list(self._reaching), k=2), key=lambda each: len(self._seen[each]))
        inputs, names, distance = choose(self._reaching[least_seen])
        name = choose(names)
        return self._fitted({**inputs, name: inputs[name] + choose((distance, -distance)) + choose((-1, 0, 0, 1))})

    def _mutated(self) -> Assignment:
        choose = self._random.choice
        inputs = dict(choose(choose((self._favoured, self._corpus)) or self._corpus or self._seeds))
        names = list(inputs)
        for _ in range(choose((1, 2, 2, 3, len(names)))):
            pool = choose((self._near, self._near, _SMALL, _SMALL, FAILING, _LARGER, _EXTREME, list(inputs.values())))
            inputs[choose(names)] = choose(pool)
        return self._fitted(inputs)

    def _fitted(self, inputs: Assignment) -> Assignment:
        return {name: value if name in self._wide else wrap(value) for name, value in inputs.items()}
