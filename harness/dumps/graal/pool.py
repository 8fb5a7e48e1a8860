"""A dump's constant pool. Slots are overwritten as the dump goes on, so a reference is resolved at once."""

from typing import Any, Final

from msgspec import Struct

from harness.dumps.stream import Stream

DEFINE: Final = 0
NULL: Final = 5
MAX_TEXT_BYTES: Final = 16 * 2**20
# No name that matters is longer, and keeping whole texts would let the pool outgrow any graph.
_KEPT_TEXT_BYTES: Final = 4096
# The class file format allows a method no more bytes of code, and an enum fewer constants.
_MAX_MEMBERS: Final = 2**16
# Real definitions nest four deep: a node, its class, the type of an input, and that type's enum.
_MAX_DEPTH: Final = 32


class JavaClass(Struct, frozen=True):
    name: str
    constants: tuple[Any, ...]

    def __str__(self) -> str:
        return self.name


class Port(Struct, frozen=True):
    name: str
    is_list: bool


class NodeClass(Struct, frozen=True):
    #: Without its package, which differs between releases.
    name: str
    inputs: tuple[Port, ...]
    successors: tuple[Port, ...]

    def __str__(self) -> str:
        return self.name


class ConstantPool:
    """Entries other than classes are kept as text. Each text is an object of its own, even if equal."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._depth = 0
        self.slots: dict[int, Any] = {}

    def text(self) -> str:
        encoded = self._stream.take(self._stream.count("bytes of text", MAX_TEXT_BYTES))
        return encoded[:_KEPT_TEXT_BYTES].decode(errors="replace")

    def name(self) -> str:
        return str(self.reference())[:_KEPT_TEXT_BYTES]

    def reference(self) -> Any:
        return self._resolve(self._stream.byte())

    def _resolve(self, tag: int) -> Any:
        stream = self._stream
        if tag == NULL:
            return None
        slot = stream.u16()
        if tag == DEFINE:
            return self._define(slot, stream.byte())
        if slot not in self.slots:
            raise stream.damage(f"pool entry {slot} is used before it is defined", back=3)
        return self.slots[slot]

    def _define(self, slot: int, kind: int) -> Any:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self._stream.damage(f"pool entries nest more than {_MAX_DEPTH} deep, the limit")
        self.slots[slot] = entry = self._payload(kind)
        self._depth -= 1
        return entry

    def _payload(self, kind: int) -> Any:
        stream = self._stream
        match kind:
            case 1:
                return self.text()
            case 2:
                enum, ordinal = self.reference(), stream.i32()
                if not isinstance(enum, JavaClass) or not 0 <= ordinal < len(enum.constants):
                    raise stream.damage(f"there is no enum constant {ordinal}", back=4)
                return enum.constants[ordinal]
            case 3:
                name = self.text()
                count = stream.count("enum constants", _MAX_MEMBERS) if stream.byte() else 0
                return JavaClass(name, tuple([self.name() for _ in range(count)]))
            case 4:
                holder, name, signature, _ = self.name(), self.name(), self.name(), stream.i32()
                stream.take(max(0, stream.count("bytes of code", _MAX_MEMBERS, least=-1)))
                return f"{holder}.{name}{signature}"
            case 6:
                name, _ = self.name(), self.text()
                return NodeClass(name.rpartition(".")[2], self._ports(typed=True), self._ports(typed=False))
            case 7:
                holder, name, _, _ = self.name(), self.name(), self.name(), stream.i32()
                return f"{holder}.{name}"
            case 8:
                parameters = [self.name() for _ in range(stream.u16())]
                return f"({', '.join(parameters[:255])}){self.name()}"[:_KEPT_TEXT_BYTES]
            case 9:
                return self._source_position()
            case 10:
                return f"{stream.i32()}|{self.name()}"
        raise stream.damage(f"{kind} is no kind of pool entry", back=1)

    def _ports(self, typed: bool) -> tuple[Port, ...]:
        ports = []
        for _ in range(self._stream.u16()):
            is_list = self._stream.byte() != 0
            ports.append(Port(self.name(), is_list))
            if typed:
                self.reference()
        return tuple(ports)

    def _source_position(self) -> str:
        """Each position ends with its caller's. That chain is as long as inlining is deep, hence the loop."""
        stream = self._stream
        innermost = self._frame()
        while (tag := stream.byte()) == DEFINE:
            slot, kind = stream.u16(), stream.byte()
            if kind != 9:
                raise stream.damage("the caller of a source position is no source position", back=1)
            self.slots[slot] = self._frame()
        self._resolve(tag)
        return innermost

    def _frame(self) -> str:
        method, bci = self.name(), self._stream.i32()
        while self.reference() is not None:
            self.text()
            self._stream.take(12)
        return f"{method}@{bci}"
