"""Graal's binary graph format (BGV), read one graph at a time."""

import struct
from collections.abc import Iterator, Sequence
from io import BufferedReader
from typing import Any, Final

from msgspec import Struct

from harness.dumps.graal.pool import DEFINE, NULL, ConstantPool, NodeClass, Port
from harness.dumps.packing import MAGIC
from harness.dumps.stream import I32, Stream
from oracles.errors import MAX_NESTING, MAX_NODES

VERSIONS: Final = ((6, 0), (6, 1), (7, 0), (8, 0))
NO_NODE: Final = -1
# Graphs inside properties are read by recursion. Real ones nest once.
_MAX_GRAPH_DEPTH: Final = 16
_WIDE_COUNT: Final = 0xFFFF
_I64, _F64, _F32 = struct.Struct(">q"), struct.Struct(">d"), struct.Struct(">f")
# A key's reference, the tag of the value, and the reference that follows if that tag is 0.
_PROPERTY: Final = struct.Struct(">BHBBH")
_DETAILS: Final = ("location", "locationIdentity", "targetMethod", "descriptorName", "descriptor", "rawvalue")

Edges = dict[str, Sequence[int]]


class DumpNode(Struct, gc=False):
    id: int
    kind: str
    #: Its part in the graph, such as `merge`, `phi` or `floating`. Unlike `kind` it is never obfuscated.
    category: str
    properties: dict[str, Any]
    #: By the name of the edge. An absent single edge is empty; a list may hold `NO_NODE`.
    inputs: Edges
    successors: Edges


class DumpGraph(Struct):
    version: tuple[int, int]
    method: str
    title: str
    properties: dict[str, Any]
    nodes: dict[int, DumpNode]
    #: Each block's nodes, as the most recent schedule listed them.
    blocks: list[Sequence[int]]

    @property
    def phase(self) -> str:
        """The phase that made the graph, after the one that asked for it: `FixReadsPhase.SchedulePhase`."""
        scope = self.properties.get("scope")
        if not isinstance(scope, str):
            return self.title.rpartition(".")[2]
        # What the canonicalizer is about to see is the work of the phase that calls it.
        if self.title.startswith("Before subphase "):
            scope = scope.rpartition(".")[0]
        return ".".join(scope.split(".")[-2:])

    def label(self, id: int) -> str:
        """The node's class, and the one property that says most about it."""
        node = self.nodes[id]
        detail = next((node.properties[key] for key in _DETAILS if node.properties.get(key) is not None), "")
        return f"{node.kind.removesuffix('Node')} {str(detail)[:80]}".rstrip()


class _Array(tuple[Any, ...]):
    def __repr__(self) -> str:
        """Bounded, since a few bytes of references can stand for any amount of text."""
        return f"[{', '.join(map(str, self[:8]))}{', ...' * (len(self) > 8)}]"


class Reader:
    """Raises `DamagedDump` where it cannot go on, which is after the graphs before that place."""

    def __init__(self, file: BufferedReader) -> None:
        self._stream = Stream(file)
        self._pool = ConstantPool(self._stream)
        self._depth = 0
        self.version: tuple[int, int] | None = None

    def graphs(self) -> Iterator[DumpGraph]:
        stream, pool = self._stream, self._pool
        if not stream.next_record():
            raise stream.damage("the file is empty")
        version = self._header(stream.byte())
        groups: list[str] = []
        while stream.next_record():
            record = stream.byte()
            if record == 0:
                if len(groups) == MAX_NESTING:
                    raise stream.damage(f"groups nest more than {MAX_NESTING} deep, the limit", back=1)
                name, _, method, _ = pool.name(), pool.reference(), pool.reference(), stream.i32()
                self._properties()
                groups.append(name if method is None else _without_result(str(method)))
            elif record == 1:
                stream.i32()
                yield DumpGraph(version, groups[-1] if groups else "", self._title(), *self._body())
            elif record == 2:
                if not groups:
                    raise stream.damage("a group is closed that is not open", back=1)
                groups.pop()
            elif record == 3 and version >= (7, 0):
                self._properties()
            elif record == MAGIC[0]:  # Dumps can be joined end to end.
                version = self._header(record)
                groups.clear()
            else:
                raise stream.damage(f"{record} is no kind of record", back=1)

    def _header(self, first: int) -> tuple[int, int]:
        stream = self._stream
        if first != MAGIC[0]:
            raise stream.damage("this is no BGV dump: it does not start with BIGV", back=1)
        if stream.take(3) != MAGIC[1:]:
            raise stream.damage("this is no BGV dump: it does not start with BIGV", back=4)
        version = (stream.byte(), stream.byte())
        if version not in VERSIONS:
            known = ", ".join(f"{major}.{minor}" for major, minor in VERSIONS)
            raise stream.damage(f"BGV {version[0]}.{version[1]} is not supported, only {known}", back=2)
        self._pool.slots.clear()
        self.version = version
        return version

    def _title(self) -> str:
        pieces = self._pool.text().split("%s")
        for hole in range(self._stream.count("title arguments", _WIDE_COUNT)):
            argument = self._value()
            if hole < len(pieces) - 1:
                pieces[hole] += str(argument)[:1000]
        return "".join(pieces)

    def _body(self) -> tuple[dict[str, Any], dict[int, DumpNode], list[Sequence[int]]]:
        stream = self._stream
        properties = self._properties()
        nodes = {}
        for _ in range(stream.count("nodes", MAX_NODES)):
            id, kind = stream.i32(), self._pool.reference()
            if not isinstance(kind, NodeClass):
                raise stream.damage(f"node {id} has no node class")
            stream.byte()
            own, inputs, successors = self._properties(), self._edges(kind.inputs), self._edges(kind.successors)
            nodes[id] = DumpNode(id, kind.name, str(own.get("category")), own, inputs, successors)
        blocks = []
        for _ in range(stream.count("blocks", MAX_NODES)):
            stream.i32()
            blocks.append(self._integers(stream.count("nodes in a block", MAX_NODES)))
            self._integers(stream.count("successors of a block", MAX_NODES))
        return properties, nodes, blocks

    def _integers(self, count: int) -> Sequence[int]:
        return struct.unpack(f">{count}i", self._stream.take(4 * count)) if count else ()

    def _edges(self, ports: tuple[Port, ...]) -> Edges:
        edges: Edges = {}
        for port in ports:
            if port.is_list:
                edges[port.name] = self._integers(self._stream.u16())
            else:
                single = self._stream.unpack(I32)
                edges[port.name] = () if single[0] == NO_NODE else single
        return edges

    def _properties(self) -> dict[str, Any]:
        """Most of a dump is properties, so the commonest forms are decoded straight from the window."""
        stream, slots, unpack = self._stream, self._pool.slots, _PROPERTY.unpack_from
        count = stream.u16()
        if count == _WIDE_COUNT and self.version == (8, 0):
            count = stream.count("properties", MAX_NODES)
        found: dict[str, Any] = {}
        data, position = stream.data, stream.position
        for _ in range(count):
            try:
                key_tag, key, tag, value_tag, value = unpack(data, position)
                if key_tag == 1:
                    if tag == 0:
                        if value_tag == NULL:
                            found[slots[key]] = None
                            position += 5
                            continue
                        if value_tag != DEFINE:
                            found[slots[key]] = slots[value]
                            position += 7
                            continue
                    elif tag == 5 or tag == 6:
                        found[slots[key]] = tag == 5
                        position += 4
                        continue
                    elif tag == 1:
                        found[slots[key]] = I32.unpack_from(data, position + 4)[0]
                        position += 8
                        continue
            except (struct.error, KeyError):
                pass  # The window ends here or the slot is empty. The general way fetches, or says so.
            stream.position = position
            name = self._pool.name()
            found[name] = self._value()
            data, position = stream.data, stream.position
        stream.position = position
        return found

    def _value(self) -> Any:
        stream = self._stream
        match tag := stream.byte():
            case 0:
                return self._pool.reference()
            case 1:
                return stream.i32()
            case 2:
                return stream.unpack(_I64)[0]
            case 3:
                return stream.unpack(_F64)[0]
            case 4:
                return stream.unpack(_F32)[0]
            case 5 | 6:
                return tag == 5
            case 7:
                return _Array(self._array())
            case 8:
                self._depth += 1
                if self._depth > _MAX_GRAPH_DEPTH:
                    raise stream.damage(f"graphs nest more than {_MAX_GRAPH_DEPTH} deep, the limit", back=1)
                self._body()
                self._depth -= 1
                return None
        raise stream.damage(f"{tag} is no kind of value", back=1)

    def _array(self) -> Sequence[Any]:
        stream = self._stream
        element, count = stream.byte(), stream.count("array elements", MAX_NODES)
        if element == 0:
            return [self._pool.reference() for _ in range(count)]
        if element == 1:
            return self._integers(count)
        if element == 3:
            return struct.unpack(f">{count}d", stream.take(8 * count))
        raise stream.damage(f"{element} is no kind of array element", back=5)


def _without_result(method: str) -> str:
    return method[: method.rfind(")") + 1] or method
