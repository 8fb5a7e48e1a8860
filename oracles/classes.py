"""Fields and classes. Every instance has the type `object`; its class adds fields to those that all objects have."""

from functools import cached_property
from typing import Final

from msgspec import Struct

from oracles.types import INT, Type


class Field(Struct, frozen=True, order=True):
    """A field of objects, or a static."""

    name: str
    type: Type = INT
    volatile: bool = False


class Class(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    parent: str | None = None
    fields: tuple[Field, ...] = ()
    #: The names of those of its fields that only the constructor sets.
    finals: tuple[str, ...] = ()


class Hierarchy(Struct, frozen=True, dict=True):
    """The classes of a program, each after its parent. None stands for the class of a plain object."""

    declared: tuple[Class, ...] = ()

    @cached_property
    def _lineages(self) -> dict[str | None, dict[str, Class]]:
        found: dict[str | None, dict[str, Class]] = {None: {}}
        for each in self.declared:
            found[each.name] = {**found[each.parent], each.name: each}
        return found

    @cached_property
    def owners(self) -> dict[str, str]:
        """The class that declares each field, by name."""
        return {field.name: each.name for each in self.declared for field in each.fields}

    @cached_property
    def finals(self) -> frozenset[str]:
        return frozenset(name for each in self.declared for name in each.finals)

    def declares(self, name: str) -> bool:
        return name in self._lineages

    def lineage(self, name: str | None) -> dict[str, Class]:
        """The class and its superclasses by name, from the top down."""
        return self._lineages[name]

    def fields(self, name: str | None) -> tuple[Field, ...]:
        """Inherited ones come first."""
        return tuple([field for each in self._lineages[name].values() for field in each.fields])

    def mutable_fields(self, name: str | None) -> tuple[Field, ...]:
        return tuple([field for field in self.fields(name) if field.name not in self.finals])


NO_CLASSES: Final = Hierarchy()
