"""Terms of any type, put together without a choice."""

from collections.abc import Sequence
from functools import reduce
from typing import Final, assert_never

from harness.language import tree
from harness.language.tree import Const, Expression, Statement, Type
from oracles.operations import OPERATIONS, Operation, operation
from oracles.types import INT, LONG, TYPES, is_int

# A location is written as the expression that loads it. An `Op` is a view of an array.
Lvalue = tree.Read | tree.LoadField | tree.LoadElement | tree.Op
# For each view that reads, the one that writes the same bytes.
_WRITERS: Final[dict[tuple[Type, str | None], Operation]] = {
    (row.parameters[0], row.access): row for row in OPERATIONS.values() if row.access and row.effect == "writes"
}


def number(type: Type, value: int) -> Expression:
    return tree.constant(type, TYPES[type].normalize(value))


def applied(name: str, *operands: Expression) -> Expression:
    """The operation of this name for the type of the first operand."""
    return tree.operation(operation(tree.type_of(operands[0]), name), operands)


def offset(value: Expression, by: int) -> Expression:
    if not by:
        return value
    if isinstance(value, (Const, tree.TypedConst)):
        return number(tree.type_of(value), value.value + by)
    return applied("add" if by > 0 else "sub", value, number(tree.type_of(value), abs(by)))


def converted(value: Expression, type: Type) -> Expression:
    return value if tree.type_of(value) == type else applied(f"to_{type}", value)


def observed(value: Expression) -> Expression:
    """An int that depends on the value, and on every bit of a number."""
    row = TYPES[tree.type_of(value)]
    if is_int(row.name):
        return value
    match row.kind:
        case "integer":
            return converted(applied("xor", value, applied("ushr", value, Const(32))), INT)
        case "float":
            return observed(applied("bits", value))
        case "string":
            return applied("hash", value)
        case "array":
            return tree.Length(value)
    return tree.LoadField(value, tree.Field("id"))


def mixed(values: Sequence[Expression]) -> Expression:
    """An int that depends on each value and on their order, so that two wrong ones do not cancel."""
    terms = [applied("bits", each) if TYPES[tree.type_of(each)].kind == "float" else each for each in values]
    type = LONG if LONG in map(tree.type_of, terms) else INT
    terms = [each if tree.type_of(each) == type else converted(observed(each), type) for each in terms] or [Const(0)]
    return observed(reduce(lambda total, term: applied("add", applied("mul", total, number(type, 31)), term), terms))


def array_of(location: Lvalue) -> Expression | None:
    if isinstance(location, tree.Op):
        return location.operands[0]
    return location.array if isinstance(location, tree.LoadElement) else None


def store_to(location: Lvalue, value: Expression, state: tuple[Expression, ...] | None = None) -> Statement:
    match location:
        case tree.Read():
            return tree.Write(location.location, location.address, value, state)
        case tree.LoadField():
            return tree.StoreField(location.object, location.field, value)
        case tree.LoadElement():
            return tree.StoreElement(location.array, location.index, value)
        case tree.Op():
            row = tree.row_of(location)
            return tree.OpStatement(_WRITERS[row.parameters[0], row.access].key, (*location.operands, value))
    assert_never(location)


def location_of(node: Statement | tree.Term) -> Lvalue | None:
    """The location that a term loads or a statement stores to, if it is one."""
    match node:
        case tree.Read():
            return tree.Read(node.location, node.address)
        case tree.LoadField() | tree.LoadElement():
            return node
        case tree.Op() if tree.row_of(node).access:
            return node
        case tree.Write():
            return tree.Read(node.location, node.address)
        case tree.StoreField():
            return tree.LoadField(node.object, node.field)
        case tree.StoreElement():
            return tree.LoadElement(node.array, node.index)
    return None


def masked(term: Expression, most: int) -> Expression:
    """As many of its low bits as cannot exceed `most`."""
    return tree.Binary("and", term, Const(2 ** ((most + 1).bit_length() - 1) - 1))
