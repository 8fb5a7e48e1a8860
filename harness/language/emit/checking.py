"""What the standalone programs of all languages print and check."""

from collections.abc import Iterator
from typing import Final

from harness.language.instrument import Instrumented
from harness.language.runs import Run
from harness.language.tree import Const, LoadField
from oracles.heap import POOL
from oracles.types import OBJECT, element_of, is_array, is_number

#: What a standalone program prints before the state of a run that went wrong.
WRONG: Final = "WRONG: "
#: And before the state of a run that it is asked to show.
SHOWN: Final = "shown: "


def call_of(run: Run) -> str:
    return f"digest({', '.join(map(str, run.arguments))})"


def variables(parts: Instrumented) -> list[LoadField]:
    """The statics of the program's own that it can assign."""
    statics = parts.statics
    cells = [statics.cell(location, Const(cell)) for location, cells in statics.cells.items() for cell in cells]
    return [cell for cell in cells if isinstance(cell, LoadField)] + [*map(statics.static, statics.layout.statics)]


def shown(parts: Instrumented) -> Iterator[LoadField]:
    """The numbers, and arrays of numbers, that show a person what a run left in memory."""
    statics, layout = parts.statics, parts.statics.layout
    yield from (each for each in variables(parts) if is_number(each.field.type))
    for member in range(POOL if OBJECT in layout.types else 0):
        fields = layout.fields_of(layout.pooled_class(member))
        yield from (statics.field(statics.pooled(OBJECT, member), field) for field in fields if is_number(field.type))
    yield from map(statics.array, statics.arrays)
    yield from (
        each for each in statics.pools() if is_array(each.field.type) and is_number(element_of(each.field.type))
    )
