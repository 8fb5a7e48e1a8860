"""Terms and stores as primitives, with Java's checks made explicit.

A check that nothing can catch is a `check` node. Under a handler it is a branch, so a term can end a block. Each
fixed node's result therefore goes to a temporary, and what is left of a term is free of effects.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Final, assert_never

from msgspec import Struct

from harness.language import tree
from harness.language.features import Feature, features_of
from harness.language.lowering.blocks import INVOKED, BasicBlock, BlockBuilder, Let, Operand, Primitive
from harness.language.tree import Binary, Compare, Const, Expression, Local, Param, Program, Term
from oracles import heap
from oracles.graph import FINAL
from oracles.locations import byte_range
from oracles.operations import Operation, operation
from oracles.ops import Opcode
from oracles.preconditions import Bytes, Index, NonNegative, NonNull, NonZero, Range
from oracles.types import ELEMENTS, INT, TYPES, TypeRow, is_int, is_reference, to_text
from oracles.values import DIVISION_BY_ZERO, NEGATIVE_LENGTH, NULL_REFERENCE, OUT_OF_BOUNDS, WRONG_CLASS

_Store = tree.Write | tree.StoreField | tree.StoreElement | tree.Copy | tree.Fill
_OF_VERSION_1: Final = ("add", "sub", "mul", "xor")


class Handler(Struct, frozen=True):
    """Where an exception goes, and the local that takes its code."""

    block: BasicBlock
    code: str
    #: False if it only unlocks on the way out, which can be left to the interpreter after a guard fails.
    can_resume: bool


def primitive(op: Opcode, *operands: Operand, **fields: Any) -> Primitive:
    return Primitive(op, operands, fields)


def default(type: tree.Type) -> Operand:
    if is_reference(type):
        return primitive("const", value=1, type=type)
    return Const(0) if is_int(type) else primitive("typed_const", type=type, text=to_text(type, heap.default(type)))


class Expressions:
    def __init__(self, program: Program, blocks: BlockBuilder) -> None:
        self.program, self.blocks = program, blocks
        self.handler: Handler | None = None
        #: Added to the names of the locals of the helper that is being inlined.
        self.suffix = ""
        #: Temporaries live within one statement, so the next may use their names again.
        self.temporaries = 0
        #: The locals that have been given a default other than 0.
        self.initialised: set[str] = set()

    @cached_property
    def features(self) -> frozenset[Feature]:
        return features_of(self.program)

    def root(self, term: Term) -> Operand:
        """For a term that is no operand of another. One of version 1 is left for `ssa` to lower as it stands."""
        return term if self.is_of_version_1(term) else self.value(term)

    def is_of_version_1(self, term: Term) -> bool:
        match term:
            case Const():
                return True
            case Local() | Param():
                return is_int(term.type) and not self.suffix
            case Binary():
                return term.op in _OF_VERSION_1 and self.is_of_version_1(term.left) and self.is_of_version_1(term.right)
            case Compare():
                return self.is_of_version_1(term.left) and self.is_of_version_1(term.right)
            case tree.Read():
                return self.is_of_version_1(term.address) and (
                    not term.guard or (not self.handler and self.is_of_version_1(term.guard))
                )
            case tree.Call():
                return not term.throws and all(map(self.is_of_version_1, (*term.arguments, *(term.state or ()))))
            case _:
                return False

    def value(self, term: Term) -> Operand:
        match term:
            case Const():
                return term
            case Param():
                if is_int(term.type):
                    return term
                return primitive("param", index=term.index, type=term.type, nullable=term.nullable or None)
            case Local():
                return self.local(term)
            case tree.Null():
                return primitive("const", value=0, type=term.type)
            case tree.Shared():
                return primitive("const", value=term.member + 1, type=term.type)
            case Binary():
                left, right = self.values(term)
                if term.op not in ("div", "rem") or not self.check(primitive("nonzero", right), DIVISION_BY_ZERO):
                    return primitive(term.op, left, right)
                return self.run(Primitive(term.op, (left, right), is_checked=True))
            case Compare():
                return primitive(term.op, *self.values(term)[:: -1 if term.swapped else 1])
            case tree.Read():
                return self.cell(term)
            case tree.Call():
                return self.call(term)
            case tree.LoadField():
                address, is_checked = self.field(term, self.values(term))
                if term.field.volatile:
                    return self.run(primitive("volatile_read", address, location=_location(term)))
                is_final = term.object is not None and term.field.name in self.program.hierarchy.finals
                return self.read(FINAL if is_final else _location(term), address, is_checked)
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
                return self.run(primitive("new_array", length, type=term.type))
            case tree.Clone():
                original = self.value(term.original)
                self.check_null(term.original, original)
                return self.run(primitive("clone", original))
            case tree.TypedConst():
                return primitive("typed_const", type=term.type, text=term.text)
            case tree.Op():
                return self.operation(term)
            case tree.Construct():
                return self.run(primitive("construct", *self.values(term), name=term.class_name))
            case tree.InstanceOf():
                return primitive("instance_of", self.value(term.object), name=term.class_name)
            case tree.Cast():
                value = self.value(term.object)
                self.check(primitive("castable", value, name=term.class_name), WRONG_CLASS)
                return value
        assert_never(term)

    def operation(self, term: tree.Op) -> Operand:
        """A row that reads arrays is a read of an address that names the row, so it floats like any other."""
        row, values = tree.row_of(term), self.values(term)
        is_checked = self.check_preconditions(row, term.operands, values)
        if row.effect == "pure":
            made = Primitive("operation", values, {"name": row.key}, is_checked=is_checked)
            return self.run(made) if is_checked else made
        if row.effect == "allocates":
            return self.run(primitive("new_array_from", *values, name=row.key))
        if row.access:
            return self.read(_view_location(term), primitive("view_address", *values, name=row.access), is_checked)
        return self.read(row.parameters[0], primitive("operation_address", *values, name=row.key), is_checked)

    def write_view(self, store: tree.OpStatement) -> None:
        row, (array, offset, value) = tree.row_of(store), self.values(store)
        assert row.access, "only a view has no result"
        self.check_preconditions(row, store.operands, (array, offset, value))
        address, location = primitive("view_address", array, offset, name=row.access), _view_location(store)
        # `with_overlaps_listed` adds what a range overlaps.
        kills = self.overlapping(location, location) if location == row.parameters[0] else ()
        stored = _narrowed(TYPES[row.access], value)
        self.blocks.add(Let(None, primitive("write", address, stored, location=location, kills=kills)))

    def values(self, node: Term | _Store | tree.OpStatement) -> tuple[Operand, ...]:
        return tuple([self.value(operand) for operand in tree.operands(node)])

    def store(self, store: _Store) -> None:
        op: Opcode
        fields: dict[str, Any]
        values, state = self.values(store), None
        match store:
            case tree.Write():
                op, fields = "write", {"location": store.location}
                values, state = values[:2], None if store.state is None else values[2:]
            case tree.StoreField():
                op, fields = "volatile_write" if store.field.volatile else "write", {"location": _location(store)}
                values = self.field(store, values)[0], values[-1]
            case tree.StoreElement():
                type, location = tree.type_of(store.array), self.element_location(store)
                op, fields = "write", {"location": location, "kills": self.overlapping(type, location)}
                values = self.element(store, values), _narrowed(ELEMENTS[type], values[-1])
            case tree.Copy():
                self.check_copy(store, *values)
                type = tree.type_of(store.target)
                op, fields = "copy", {"source": type, "location": type, "kills": self.overlapping(type, type)}
            case tree.Fill():
                if "checks" in self.features:
                    array, start, stop, _ = values
                    self.check_range(start, stop, self.length(store.array, array))
                type = tree.type_of(store.array)
                op, fields = "fill", {"location": type, "kills": self.overlapping(type, type)}
            case _:
                assert_never(store)
        self.blocks.add(Let(None, Primitive(op, values, fields, state)))

    def local(self, local: Local) -> Local:
        if not is_int(local.type) and not self.suffix and local.name not in self.initialised:
            self.initialised.add(local.name)
            self.blocks.all[0].statements.insert(0, Let(local.name, default(local.type)))
        return Local(local.name + self.suffix)

    def run(self, value: Operand) -> Local:
        self.temporaries += 1
        name = f"#t{self.temporaries}"
        self.blocks.add(Let(name, value))
        return Local(name)

    def read(self, location: str, address: Operand, is_checked: bool) -> Local:
        return self.run(Primitive("read", (address,), {"location": location}, is_checked=is_checked))

    def cell(self, read: tree.Read) -> Local:
        address, *guard = self.values(read)
        if guard and self.handler and self.handler.can_resume:
            self.branch(guard[0], OUT_OF_BOUNDS)
            return self.read(read.location, address, is_checked=True)
        return self.run(Primitive("read", (address,), {"location": read.location}, guard=guard[0] if guard else None))

    def call(self, call: tree.Call) -> Local:
        values = self.values(call)
        passed = list(zip(call.arguments, values, strict=False))
        ints = [value for argument, value in passed if not is_reference(tree.type_of(argument))]
        references = [value for argument, value in passed if is_reference(tree.type_of(argument))]
        fields = {"kills": call.kills, "references": len(references) or None}
        state = None if call.state is None else values[len(passed) :]
        made = Primitive("invoke" if call.throws else "call", (*ints, *references), fields, state)
        if not call.throws:
            return self.run(made)
        returned, caught = self.blocks.split(made, 2)
        self.blocks.enter(caught)
        self.throw(Local(INVOKED))
        self.blocks.enter(returned)
        return self.run(Local(INVOKED))

    def field(self, access: tree.LoadField | tree.StoreField, values: tuple[Operand, ...]) -> tuple[Operand, bool]:
        """The address, and whether a check was needed for it."""
        name, type = access.field.name, access.field.type
        if access.object is None:
            return primitive("static_address", name=name, type=type), False
        address = primitive("field_address", values[0], name=name, type=type)
        # A cast without a check of its own is safe only below the test of the class.
        return address, self.check_null(access.object, values[0]) or isinstance(access.object, tree.Cast)

    def element(self, access: tree.LoadElement | tree.StoreElement, values: tuple[Operand, ...]) -> Operand:
        array, index, *_ = values
        if "checks" in self.features:
            self.check(primitive("below", index, self.length(access.array, array)), OUT_OF_BOUNDS)
        return primitive("element_address", array, index)

    def length(self, array: Expression, value: Operand) -> Local:
        return self.read(FINAL, primitive("length_address", value), self.check_null(array, value))

    def element_location(self, access: tree.LoadElement | tree.StoreElement) -> str:
        """With `copy` or `views`, a constant index has a location of its own, which overlaps that of all elements."""
        type = tree.type_of(access.array)
        if isinstance(access.index, Const) and ("copy" in self.features or "views" in self.features):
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

    def check_copy(self, copy: tree.Copy, *values: Operand) -> None:
        if "checks" in self.features:
            source, source_start, target, target_start, count = values
            lengths = self.length(copy.source, source), self.length(copy.target, target)
            self.check_order(Const(0), count)
            for start, length in zip((source_start, target_start), lengths, strict=True):
                self.check_order(Const(0), start)
                self.check_order(start, primitive("sub", length, count))

    def check_preconditions(self, row: Operation, terms: Sequence[Expression], values: Sequence[Operand]) -> bool:
        """Whether the row has checks that can fail here."""
        if "checks" not in self.features:
            return False

        def length(operand: int) -> Operand:
            if is_reference(type := row.parameters[operand]):
                return self.length(terms[operand], values[operand])
            return primitive("operation", values[operand], name=operation(type, "length").key)

        for check in row.checks:
            match check:
                case NonNull(reference):
                    self.check_null(terms[reference], values[reference])
                case NonZero(divisor):
                    self.check(primitive("nonzero", values[divisor]), check.code)
                case NonNegative(operand):
                    self.check_order(Const(0), values[operand], check.code)
                case Index(sequence, index):
                    self.check(primitive("below", values[index], length(sequence)), check.code)
                case Range(sequence, start, stop):
                    self.check_range(values[start], values[stop], length(sequence))
                case Bytes(array, offset, width, element_size):
                    size = primitive("mul", length(array), Const(element_size))
                    self.check_order(Const(0), values[offset])
                    self.check_order(values[offset], primitive("sub", size, Const(width)))
                case _:
                    assert_never(check)
        return bool(row.checks)

    def check_range(self, start: Operand, stop: Operand, length: Operand) -> None:
        self.check_order(stop, length)
        self.check_order(Const(0), start)
        self.check_order(start, stop)

    def check_order(self, low: Operand, high: Operand, code: int = OUT_OF_BOUNDS) -> None:
        """That `low <= high`. The test can wrap only for a `low` that another check refuses."""
        lower = Const(-1) if low == Const(0) else primitive("sub", low, Const(1))
        self.check(primitive("less", lower, high), code)

    def check_null(self, reference: Expression, value: Operand) -> bool:
        if isinstance(reference, (tree.Shared, tree.New, tree.NewArray, tree.Clone, tree.Construct)):
            return False
        if isinstance(reference, Param) and not reference.nullable:
            return False
        return self.check(primitive("nonzero", value), NULL_REFERENCE)

    def check(self, condition: Operand, code: int) -> bool:
        """Whether a check was made. None can fail in a program without the feature."""
        if "checks" not in self.features:
            return False
        if self.handler:
            self.branch(condition, code)
        else:
            self.blocks.add(Let(None, primitive("check", condition, throws=code)))
        return True

    def branch(self, condition: Operand, code: int) -> None:
        holds, fails = self.blocks.split(primitive("if", condition), 2)
        self.blocks.enter(fails)
        self.throw(Const(code))
        self.blocks.enter(holds)

    def throw(self, code: Operand) -> None:
        if self.handler:
            self.blocks.add(Let(self.handler.code, code))
            self.blocks.jump(self.handler.block)
        else:
            self.blocks.leave(primitive("throw", code))


def _location(access: tree.LoadField | tree.StoreField) -> str:
    return f"${access.field.name}" if access.object is None else f".{access.field.name}"


def _view_location(view: tree.Op | tree.OpStatement) -> str:
    row, offset = tree.row_of(view), view.operands[1]
    array = row.parameters[0]
    return byte_range(array, offset.value, TYPES[str(row.access)].size) if isinstance(offset, Const) else array


def _narrowed(stored: TypeRow, value: Operand) -> Operand:
    """What memory will hold, so that a phase may forward a written value as it is."""
    if stored.promoted == stored.name:
        return value
    bits = Const(8 * (TYPES[INT].size - stored.size))
    return primitive("shr" if stored.is_signed else "ushr", primitive("shl", value, bits), bits)
