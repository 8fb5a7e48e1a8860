"""What the Java and the JavaScript of a program have in common."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct

from harness.language.emit.names import Names, pool_member
from harness.language.runs import Run
from harness.language.tree import Field, Type
from oracles import heap
from oracles.heap import POOL

INDENT: Final = "    "
#: What a standalone program prints before the state of a run that went wrong.
WRONG: Final = "WRONG: "
Lines = list[str]


def block(opening: str, lines: Iterable[str]) -> Lines:
    return [f"{opening} {{", *[INDENT + line if line else "" for line in lines], "}"]


def call_of(run: Run) -> str:
    return f"digest({', '.join(map(str, run.arguments))})"


def initial_value(field: Field, value: int) -> str:
    return str(value) if field.type == "int" else pool_member(field.type, value - heap.shared(field.type, 0))


class Callee(Struct, frozen=True):
    """The calls that share one function."""

    kills: tuple[str, ...]
    arguments: tuple[Type, ...]
    state: int
    throws: bool


class Memory:
    """The places that a runtime resets, disturbs and folds, by name and in the order of the digest."""

    def __init__(self, names: Names) -> None:
        self.names, self._heap = names, names.heap
        self._members = [(type, member) for type in self._heap.types for member in range(POOL)]
        self._objects = [pool_member(type, member) for type, member in self._members if type == "object"]
        self._int_fields = [names.fields.name(field.name) for field in self._heap.fields if field.type == "int"]
        self._int_statics = [names.static(field) for field in self._heap.statics if field.type == "int"]
        #: The statics, and the fields of pooled objects, that hold references.
        self._references = [(field.type, names.static(field)) for field in self._heap.statics if field.type != "int"]
        self._references += [
            (field.type, f"{holder}.{names.fields.name(field.name)}")
            for holder in self._objects
            for field in self._heap.fields
            if field.type != "int"
        ]
