"""C2's slices of memory, as a dump names them.

Later versions give every node an `alias_index` and an `adr_type`. In 17 only states of memory and ideal loads tell
their slice, in a `dump_spec` that is cut off after 127 characters. That of a constant array always is.
"""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.dumps.c2.igv import IgvNode

#: The alias indexes of all memory, and of what lies outside the Java heap or is not yet an object.
ALL, RAW = 2, 3
_INDEXES: Final = {"Bot": ALL, "Raw": RAW}
_SLICE: Final = re.compile(r"@([^@]*?)(?:, name=([^@,]*))?, idx=(\d{1,9}|Bot|Raw);")
_CLASS: Final = re.compile(r"(?:\w+ptr:)?([\w/$]*)")
_PRIMITIVES: Final = ("byte", "char", "short", "int", "long", "float", "double")
_ELEMENT: Final = re.compile(r"(?:aryptr:)?(?:stable:)?(\w*)(.*)\[int:")
_HEADER: Final = re.compile(r"\+\d+\b(?!.*\[int:)")
_METADATA: Final = re.compile(r"^(precise )?klass |^\w*klassptr:|\[narrowklass\]")
_INSTANCE: Final = re.compile(r",iid=(\d{1,9})")
# An index that no graph has. If a graph has no state of a slice, only what kills all memory can kill it.
_UNUSED: Final = 10**9


class Slice(Struct, frozen=True):
    index: int
    #: The class that declares the field, or the type of the array.
    holder: str = ""
    field: str = ""
    #: Escape analysis gives an object that no call can reach slices of its own, and a number.
    instance: int | None = None
    #: A part of a class or of an object's header, which no compiled code changes.
    is_metadata: bool = False

    def __str__(self) -> str:
        if self.index in (ALL, RAW):
            return "any" if self.index == ALL else "raw"
        if self.holder == "java/lang/Class" and self.field:
            return self.field  # A static field lies in its class's mirror.
        return self.holder.rpartition("/")[2] + (f".{self.field}" if self.field else "")


class Slices:
    """Those of one graph."""

    def __init__(self, nodes: Mapping[int, IgvNode]) -> None:
        self._nodes = nodes

    def of(self, *nodes: IgvNode | None) -> Slice | None:
        """As the first of these nodes that tells it has it."""
        told = [node for node in nodes if node]
        if named := next(filter(None, map(_named, told)), None):
            return named
        array = next(filter(None, [_array(node.spec.partition("@")[2]) for node in told if "<ci" in node.spec]), None)
        return self.of_arrays(array) if array else None

    def by_users(self, id: int) -> Slice | None:
        """That for which other states of memory take this one."""
        for user, index in self._users.get(id, ()):
            found = Slice(index) if user.name == "MergeMem" else self.of(user)
            if found and found.index > RAW:
                return found
        return None

    @cached_property
    def _users(self) -> dict[int, list[tuple[IgvNode, int]]]:
        """The states of memory that use each node, with the index of the edge."""
        users: dict[int, list[tuple[IgvNode, int]]] = {}
        for node in self._nodes.values():
            for index, source in node.inputs.items() if node.category == "memory" else ():
                users.setdefault(source, []).append((node, index))
        return users

    def of_arrays(self, array: str) -> Slice:
        return Slice(self._arrays.setdefault(array, _UNUSED + len(self._arrays)), array)

    def in_object(self, general: Slice, base: IgvNode) -> Slice:
        """An ideal load keeps the slice that it had before escape analysis gave its object others."""
        if general.instance is not None or (instance := _instance(base.spec)) is None:
            return general
        unused = replace(general, index=_UNUSED, instance=instance)
        return self._of_instances.get((instance, general.field or general.holder), unused)

    @cached_property
    def _of_instances(self) -> dict[tuple[int | None, str], Slice]:
        states = (_named(node) for node in self._nodes.values() if node.category == "memory")
        return {(each.instance, each.field or each.holder): each for each in states if each}

    @cached_property
    def _arrays(self) -> dict[str, int]:
        """A state that does not tell its index has it as its position in a `MergeMem`."""
        found = {}
        for node in self._nodes.values():
            if node.name == "MergeMem":
                for index, source in node.inputs.items():
                    if "<ci" in (spec := self._nodes[source].spec) and self._nodes[source].category == "memory":
                        found[_array(spec.partition("@")[2])] = index
            elif (
                node.category == "memory"
                and node.name != "MachProj"
                and (named := _named(node))
                and named.instance is None
            ):
                found[named.holder] = named.index
        return found


def _named(node: IgvNode) -> Slice | None:
    *_, (type, field, index) = [("", "", ""), *_SLICE.findall(node.spec)]
    if (number := node.properties.get("alias_index", "")).isdecimal():
        return _slice(int(number), node.properties.get("adr_type", type), field)
    return _slice(_INDEXES.get(index) or int(index), type, field) if index else None


@lru_cache(maxsize=1024)
def _slice(index: int, type: str, field: str) -> Slice:
    declaring = _CLASS.match(type)
    holder = _array(type) or (declaring[1] if declaring else "")
    return Slice(index, holder, field, _instance(type), bool(_METADATA.search(type)))


def _instance(type: str) -> int | None:
    return int(found[1]) if (found := _INSTANCE.search(type)) else None


def _array(type: str) -> str:
    """The arrays whose elements are at an address of this type. Those of references share a slice."""
    own = type.partition("<ci")[0].partition("(speculative")[0]
    if not (found := _ELEMENT.match(own)) or _HEADER.search(own):
        return ""
    element = "byte" if found[1] == "bool" else found[1]
    return f"{element}[]" if element in _PRIMITIVES and not found[2] else "Object[]"
