"""Terms and simple statements as primitives, with Java's checks spelt out.

A check that nothing can catch is a `check` node. Under a handler it is a branch, so a term can end a piece. Each
fixed node's result therefore goes to a temporary, and what is left of a term is free of effects.
"""

from functools import cached_property
from typing import Final, assert_never

from msgspec import Struct

from harness.language import tree
from harness.language.features import Feature, features_of
from harness.language.pieces import INVOKED, Let, Piece, Pieces, Primitive, Value
from harness.language.tree import Binary, Compare, Const, Expression, Local, Param, Program, Term
from oracles.graph import FINAL, Node
from oracles.ops import Op
from oracles.values import DIVISION_BY_ZERO, NEGATIVE_LENGTH, NULL_REFERENCE, OUT_OF_BOUNDS

Store = tree.Write | tree.StoreField | tree.StoreElement | tree.Copy | tree.Fill
_OF_VERSION_1: Final = ("add", "sub", "mul", "xor")
_SPARE_BITS: Final = {"byte[]": 24, "short[]": 16, "char[]": 16}


class Handler(Struct, frozen=True):
    """Where an exception goes, and the local that takes its code."""

    piece: Piece
    code: str
    #: False if it only unlocks on the way out, which can be left to the interpreter after a guard fails.
    can_resume: bool


def primitive(op: Op, *operands: Value) -> Primitive:
    return Primitive(Node(-1, op), operands)


def default(type: tree.Type) -> Value:
    return Const(0) if type == "int" else Primitive(Node(-1, "const", value=1, type=type))


class Expansion:
    def __init__(self, program: Program, pieces: Pieces) -> None:
        self.program, self.pieces = program, pieces
        self.handler: Handler | None = None
        #: What sets the locals of the helper that is being inlined apart.
        self.suffix = ""
        #: Temporaries live within one statement, so the next may use their names again.
        self.temporaries = 0
        self.references: set[str] = set()

    @cached_property
    def features(self) -> frozenset[Feature]:
        return features_of(self.program)

    def whole(self, term: Term) -> Value:
        """For a term whose value is taken before anything else runs."""
        return term if self.is_plain(term) else self.value(term)

    def is_plain(self, term: Term) -> bool:
        match term:
            case Const():
                return True
            case Local() | Param():
                return term.type == "int" and not self.suffix
            case Binary():
                return term.op in _OF_VERSION_1 and self.is_plain(term.left) and self.is_plain(term.right)
            case Compare():
                return self.is_plain(term.left) and self.is_plain(term.right)
            case tree.Read():
                return self.is_plain(term.address) and (
                    not term.guard or (not self.handler and self.is_plain(term.guard))
                )
            case tree.Call():
                return not term.throws and all(map(self.is_plain, (*term.arguments, *(term.state or ()))))
            case _:
                return False

    def value(self, term: Term) -> Value:
        match term:
            case Const():
                return term
            case Param():
                if term.type == "int":
                    return term
                return Primitive(Node(-1, "param", index=term.index, type=term.type, nullable=term.nullable or None))
            case Local():
                return self.local(term)
            case tree.Null():
                return Primitive(Node(-1, "const", value=0, type=term.type))
            case tree.Shared():
                return Primitive(Node(-1, "const", value=term.member + 1, type=term.type))
            case Binary():
                left, right = self.values(term)
                if term.op not in ("div", "rem") or not self.check(primitive("nonzero", right), DIVISION_BY_ZERO):
                    return primitive(term.op, left, right)
                return self.run(Primitive(Node(-1, term.op), (left, right), is_checked=True))
            case Compare():
                return primitive(term.op, *self.values(term)[:: -1 if term.swapped else 1])
            case tree.Read():
                return self.cell(term)
            case tree.Call():
                return self.call(term)
            case tree.LoadField():
                address, is_checked = self.field(term, self.values(term))
                if term.field.volatile:
                    return self.run(Primitive(Node(-1, "volatile_read", location=_location(term)), (address,)))
                return self.read(_location(term), address, is_checked)
            case tree.LoadElement():
                address = self.element(term, self.values(term))
                return self.read(self.element_location(term), address, "checks" in self.features)
            case tree.Length():
                return self.length(term.array, self.value(term.array))
            case tree.New():
                return self.run(primitive("new"))
            case tree.NewArray():
                length = self.value(term.length)
                self.check_order(Const(0), length, NEGATIVE_LENGTH)
                return self.run(Primitive(Node(-1, "new_array", type=term.type), (length,)))
            case tree.Clone():
                original = self.value(term.original)
                self.check_null(term.original, original)
                return self.run(primitive("clone", original))
            case _:
                raise NotImplementedError(f"{type(term).__name__} is not lowered yet")

    def values(self, node: Term | Store) -> tuple[Value, ...]:
        return tuple([self.value(operand) for operand in tree.operands(node)])

    def store(self, store: Store) -> None:
        values, state = self.values(store), None
        match store:
            case tree.Write():
                node = Node(-1, "write", location=store.location)
                values, state = values[:2], None if store.state is None else values[2:]
            case tree.StoreField():
                node = Node(-1, "volatile_write" if store.field.volatile else "write", location=_location(store))
                values = self.field(store, values)[0], values[-1]
            case tree.StoreElement():
                type, location = tree.type_of(store.array), self.element_location(store)
                node = Node(-1, "write", location=location, kills=self.overlapping(type, location))
                values = self.element(store, values), _narrowed(type, values[-1])
            case tree.Copy():
                self.check_copy(store, *values)
                type = tree.type_of(store.target)
                node = Node(-1, "copy", source=type, location=type, kills=self.overlapping(type, type))
            case tree.Fill():
                if "checks" in self.features:
                    array, start, stop, _ = values
                    self.check_order(stop, self.length(store.array, array))
                    self.check_order(Const(0), start)
                    self.check_order(start, stop)
                type = tree.type_of(store.array)
                node = Node(-1, "fill", location=type, kills=self.overlapping(type, type))
            case _:
                assert_never(store)
        self.pieces.add(Let(None, Primitive(node, values, state)))

    def local(self, local: Local) -> Local:
        if local.type != "int" and not self.suffix and local.name not in self.references:
            self.references.add(local.name)
            self.pieces.all[0].statements.insert(0, Let(local.name, default(local.type)))
        return Local(local.name + self.suffix)

    def run(self, value: Value) -> Local:
        self.temporaries += 1
        name = f"#t{self.temporaries}"
        self.pieces.add(Let(name, value))
        return Local(name)

    def read(self, location: str, address: Value, is_checked: bool) -> Local:
        return self.run(Primitive(Node(-1, "read", location=location), (address,), is_checked=is_checked))

    def cell(self, read: tree.Read) -> Local:
        address, *guard = self.values(read)
        if guard and self.handler and self.handler.can_resume:
            self.branch(guard[0], OUT_OF_BOUNDS)
            return self.read(read.location, address, is_checked=True)
        return self.run(
            Primitive(Node(-1, "read", location=read.location), (address,), guard=guard[0] if guard else None)
        )

    def call(self, call: tree.Call) -> Local:
        values = self.values(call)
        passed = list(zip(call.arguments, values, strict=False))
        ints = [value for argument, value in passed if tree.type_of(argument) == "int"]
        references = [value for argument, value in passed if tree.type_of(argument) != "int"]
        node = Node(-1, "invoke" if call.throws else "call", kills=call.kills, references=len(references) or None)
        made = Primitive(node, (*ints, *references), None if call.state is None else values[len(passed) :])
        if not call.throws:
            return self.run(made)
        returned, caught = self.pieces.split(made, 2)
        self.pieces.enter(caught)
        self.throw(Local(INVOKED))
        self.pieces.enter(returned)
        return self.run(Local(INVOKED))

    def field(self, access: tree.LoadField | tree.StoreField, values: tuple[Value, ...]) -> tuple[Value, bool]:
        """The address, and whether a check was needed for it."""
        name, type = access.field.name, access.field.type
        if access.object is None:
            return Primitive(Node(-1, "static_address", name=name, type=type)), False
        address = Primitive(Node(-1, "field_address", name=name, type=type), values[:1])
        return address, self.check_null(access.object, values[0])

    def element(self, access: tree.LoadElement | tree.StoreElement, values: tuple[Value, ...]) -> Value:
        array, index, *_ = values
        if "checks" in self.features:
            self.check(primitive("below", index, self.length(access.array, array)), OUT_OF_BOUNDS)
        return primitive("element_address", array, index)

    def length(self, array: Expression, value: Value) -> Local:
        return self.read(FINAL, primitive("length_address", value), self.check_null(array, value))

    def element_location(self, access: tree.LoadElement | tree.StoreElement) -> str:
        """With `copy`, a constant index has a location of its own, which overlaps that of all the elements."""
        type = tree.type_of(access.array)
        if isinstance(access.index, Const) and "copy" in self.features:
            return f"{type[:-1]}{access.index.value}]"
        return type

    def overlapping(self, type: tree.Type, location: str) -> tuple[str, ...]:
        return self.single_elements.get(type, ()) if location == type else (type,)

    @cached_property
    def single_elements(self) -> dict[str, tuple[str, ...]]:
        """For each type of array, the locations of constant indexes that the program reads."""
        found: dict[str, set[str]] = {}
        for node in tree.nodes(self.program):
            if isinstance(node, tree.LoadElement):
                found.setdefault(tree.type_of(node.array), set()).add(self.element_location(node))
        return {type: tuple(sorted(locations - {type})) for type, locations in found.items()}

    def check_copy(self, copy: tree.Copy, *values: Value) -> None:
        if "checks" in self.features:
            source, source_start, target, target_start, count = values
            lengths = self.length(copy.source, source), self.length(copy.target, target)
            self.check_order(Const(0), count)
            for start, length in zip((source_start, target_start), lengths, strict=True):
                self.check_order(Const(0), start)
                self.check_order(start, primitive("sub", length, count))

    def check_order(self, low: Value, high: Value, code: int = OUT_OF_BOUNDS) -> None:
        """That `low <= high`. The test can wrap only for a `low` that another check refuses."""
        lower = Const(-1) if low == Const(0) else primitive("sub", low, Const(1))
        self.check(primitive("less", lower, high), code)

    def check_null(self, reference: Expression, value: Value) -> bool:
        if isinstance(reference, (tree.Shared, tree.New, tree.NewArray, tree.Clone)):
            return False
        if isinstance(reference, Param) and not reference.nullable:
            return False
        return self.check(primitive("nonzero", value), NULL_REFERENCE)

    def check(self, condition: Value, code: int) -> bool:
        """Whether a check was made. None can fail in a program without the feature."""
        if "checks" not in self.features:
            return False
        if self.handler:
            self.branch(condition, code)
        else:
            self.pieces.add(Let(None, Primitive(Node(-1, "check", throws=code), (condition,))))
        return True

    def branch(self, condition: Value, code: int) -> None:
        holds, fails = self.pieces.split(primitive("if", condition), 2)
        self.pieces.enter(fails)
        self.throw(Const(code))
        self.pieces.enter(holds)

    def throw(self, code: Value) -> None:
        if self.handler:
            self.pieces.add(Let(self.handler.code, code))
            self.pieces.jump(self.handler.piece)
        else:
            self.pieces.leave(primitive("throw", code))


def _location(access: tree.LoadField | tree.StoreField) -> str:
    return f"${access.field.name}" if access.object is None else f".{access.field.name}"


def _narrowed(type: tree.Type, value: Value) -> Value:
    """What the element will hold, so that a phase may forward a written value as it is."""
    if type not in _SPARE_BITS:
        return value
    bits = Const(_SPARE_BITS[type])
    return primitive("ushr" if type == "char[]" else "shr", primitive("shl", value, bits), bits)
