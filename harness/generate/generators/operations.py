"""The rows of the table of operations. Nothing here names one, so a new row is generated as it is.

A row's signature says what its operands are, and its checks say how to keep them in range.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

from harness.generate.builder import KILLS, NUMBERS, STATEMENTS, Builder
from harness.generate.generators.indexes import byte_offset
from harness.generate.terms import Lvalue, applied, array_of, number
from harness.language import tree
from harness.language.features import cannot_fail
from harness.language.tree import Body, Const, Expression, Type
from oracles.operations import OPERATIONS, Operation
from oracles.preconditions import Bytes, Index, NonNegative, NonZero, Range
from oracles.types import ELEMENTS, is_reference
from oracles.values import CELLS

_BY_KIND: Final = defaultdict[str, list[Operation]](list)
for _row in OPERATIONS.values():
    _BY_KIND["operator" if _row.sign else _row.effect].append(_row)


def rows(b: Builder, kind: str) -> list[Operation]:
    """The operators, or the other rows with this effect, that the program's features and types allow."""
    if kind not in b.operations:
        types = {None, *b.types.all}
        allowed = [row for row in _BY_KIND[kind] if row.features <= b.features]
        b.operations[kind] = [row for row in allowed if row.result in types and types.issuperset(row.parameters)]
    return b.operations[kind]


def views_of(b: Builder, array: Type) -> list[Operation]:
    """The rows that load from some bytes of such an array."""
    return [row for row in rows(b, "reads") if row.access and row.parameters[0] == array]


def _operands(
    b: Builder, row: Operation, given: Sequence[Expression] = (), near: int | None = None
) -> tuple[Expression, ...] | None:
    """The `given` ones and the rest. None if a check may fail, and the program is not to risk it here."""
    operands = dict(enumerate(given))
    for check in row.checks:
        match check:
            case NonZero(at):
                type = row.parameters[at]
                operands[at] = number(type, b.choose("constant") or -1)
                if not b.chance("constant divisor"):
                    operands[at] = applied("or", b.operand(type), number(type, 1))
            case NonNegative(at):
                operands[at] = array_length(b)
            case Bytes(_, at):
                operands[at] = byte_offset(b, check, near)
            case Range(sequence, start, stop):
                operands[start] = Const(first := b.below(CELLS))
                operands[stop] = Const(some_stop(b, operands.get(sequence), first))
            case Index(_, at):
                operands[at] = b.input()
    with b.operands():
        for at, type in enumerate(row.parameters):
            if at not in operands:
                operands[at] = b.reference(type) if is_reference(type) else b.value(type)
    made = tuple([operands[at] for at in range(len(row.parameters))])
    if cannot_fail(row, made) or ("checks" in b.features and (b.tries or row.access or b.chance("risky operation"))):
        return made
    return None


def some_operation(
    b: Builder, among: Sequence[Operation], given: Sequence[Expression] = (), near: int | None = None
) -> Expression | None:
    if not among:
        return None
    row = b.one_of(among)
    operands = _operands(b, row, given, near)
    return tree.operation(row, operands) if operands else None


def is_long(b: Builder, array: Expression) -> bool:
    """Whether a range may reach past `CELLS`. The arrays that are allocated shorter are not live."""
    is_short = isinstance(array, tree.Local) and array not in (*b.live[array.type], *b.escaping)
    return "checks" in b.features and not is_short


def some_stop(b: Builder, array: Expression | None, start: int) -> int:
    """The end of a range in an array."""
    length = b.array_length if array and is_long(b, array) and b.chance("long range") else CELLS
    return length - b.below(length - start + 1)


def array_length(b: Builder) -> Expression:
    """That of a new array."""
    match b.choose("new array length"):
        case "as the pool":
            return Const(b.array_length)
        case "longer" if "checks" in b.features:
            return applied("add", b.input(), Const(b.array_length))
        case "input" if "checks" in b.features:
            return applied("add", b.input(), Const(b.below(CELLS + 1)))
    return Const(CELLS)


def combined(b: Builder, left: Expression, right: Expression | None = None) -> Expression:
    """An operator on a number and another of its type. It cannot fail."""
    type = tree.type_of(left)
    if b.chance("addition"):
        return applied("add", left, right or b.operand(type))
    operators = [row for row in rows(b, "operator") if row.result == type]
    if right:
        operators = [row for row in operators if not row.checks and row.parameters == (type, type)]
    return some_operation(b, operators, (left, right) if right else (left,)) or left


def first_byte(location: Lvalue) -> int | None:
    """Its offset in its array, if that is a constant."""
    at = tree.operands(location)[-1]
    if not isinstance(at, Const):
        return None
    return (
        at.value * ELEMENTS[tree.type_of(location.array)].size if isinstance(location, tree.LoadElement) else at.value
    )


def reading_operation(b: Builder, location: Lvalue) -> Expression | None:
    """A value of any type that depends on the location, if that is in an array."""
    if not (array := array_of(location)):
        return None
    reading = [row for row in rows(b, "reads") if row.parameters[0] == tree.type_of(array)]
    return some_operation(b, reading, [array], first_byte(location))


@KILLS.add()
def writing_operation(b: Builder, location: Lvalue) -> Body | None:
    array = array_of(location)
    writing = [row for row in rows(b, "writes") if array and row.parameters[0] == tree.type_of(array)]
    if not array or not writing:
        return None
    row = b.one_of(writing)
    operands = _operands(b, row, [array], first_byte(location))
    return (tree.OpStatement(row.key, operands),) if operands else None


@NUMBERS.add()
def arithmetic(b: Builder, type: Type) -> Expression | None:
    return combined(b, b.operand(type)) if b.may_nest and type in b.types.numbers else None


@NUMBERS.add()
def operation(b: Builder, type: Type) -> Expression | None:
    if not b.may_nest:
        return None
    return some_operation(b, [row for row in rows(b, b.choose("effect")) if row.result == type])


@NUMBERS.add()
def made_from_array(b: Builder, type: Type) -> Expression | None:
    """A value that no location holds, such as a string. It needs no operand of its own type."""
    if type in b.types.numbers:
        return None
    return some_operation(b, [row for row in rows(b, "reads") if row.result == type and type not in row.parameters])


@STATEMENTS.add()
def keep_operation(b: Builder) -> Body | None:
    """Of any type, so this also makes strings and new arrays."""
    value = some_operation(b, rows(b, b.choose("effect")))
    return (b.assign(value),) if value else None
