"""Numbers, references and conditions, and the statements that keep them in locals."""

from typing import Final

from harness.generate.builder import CONDITIONS, INT, NUMBERS, REFERENCES, STATEMENTS, Builder, is_reference
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Type
from oracles.heap import POOL

_EDGES: Final = (0, -1, 127, 128, 255, 256, -129, 32767, 65535, 65536, 2**31 - 1, -(2**31))
_COMPARISONS: Final[dict[str, tuple[bool, bool, bool]]] = {
    "<": (True, False, False), ">": (True, True, False), ">=": (True, False, True), "<=": (True, True, True),
    "==": (False, False, False), "!=": (False, False, True),
}  # fmt: skip


def offset(value: Expression, by: int) -> Expression:
    if isinstance(value, Const):
        return Const(value.value + by)
    return Binary("add" if by > 0 else "sub", value, Const(abs(by))) if by else value


def combined(b: Builder, left: Expression, right: Expression) -> Expression:
    """Some operator on two numbers of one type. It cannot fail."""
    op = b.choose("operator")
    if op not in ("add", "sub", "mul", "xor") and "counted" not in b.features:
        op = "add"
    if op in ("div", "rem"):
        right = Const(b.choose("constant") or -1) if b.chance("constant divisor") else Binary("or", right, Const(1))
    return Binary(op, left, right)


def operand(b: Builder, type: Type = INT) -> Expression:
    with b.operands():
        return b.value(type)


def to_int(b: Builder, value: Expression) -> Expression:
    if is_reference(type := tree.type_of(value)):
        return tree.Length(value) if type != "object" else tree.LoadField(value, tree.Field("id"))
    return value


@NUMBERS.add()
def constant(b: Builder, type: Type) -> Expression:
    return Const(b.choose("constant"))


@NUMBERS.add()
def edge_constant(b: Builder, type: Type) -> Expression:
    return Const(b.one_of(_EDGES))


@NUMBERS.add()
def parameter(b: Builder, type: Type) -> Expression | None:
    return b.one_of(b.parameters[type]) if b.parameters[type] else None


@NUMBERS.add()
def local(b: Builder, type: Type) -> Expression | None:
    return b.one_of(b.live[type]) if b.live[type] else None


@NUMBERS.add("counted")
def counter(b: Builder, type: Type) -> Expression | None:
    return b.one_of(b.counters).local if b.counters else None


@NUMBERS.add("arrays")
def length(b: Builder, type: Type) -> Expression | None:
    return tree.Length(b.reference(b.one_of(b.array_types)))


@NUMBERS.add()
def operation(b: Builder, type: Type) -> Expression | None:
    return combined(b, operand(b, type), operand(b, type)) if b.may_nest else None


@REFERENCES.add()
def pool_member(b: Builder, type: Type) -> Expression:
    return tree.Shared(type, b.below(min(POOL, b.fixed("references of a type"))))


@REFERENCES.add()
def reference_parameter(b: Builder, type: Type) -> Expression | None:
    return parameter(b, type)


@REFERENCES.add()
def reference_local(b: Builder, type: Type) -> Expression | None:
    return local(b, type)


def _compared(b: Builder, left: Expression, right: Expression) -> Compare:
    is_less, swapped, negated = _COMPARISONS[b.choose("comparison")]
    return Compare("less" if is_less else "equal", left, right, swapped, negated)


@CONDITIONS.add()
def parameter_test(b: Builder) -> Compare:
    """It does not change in a loop, which invites peeling and unswitching."""
    return _compared(b, b.input(), Const(b.choose("tested input")))


@CONDITIONS.add()
def value_test(b: Builder) -> Compare:
    other = b.choose("tested value")
    if other != "another":
        return _compared(b, b.value(), Const(other))
    type = b.number_type()
    return _compared(b, b.value(type), b.value(type))


@CONDITIONS.add("counted")
def counter_test(b: Builder) -> Compare | None:
    if not b.counters:
        return None
    tested, trip = b.one_of(b.counters), b.choose("tested trip")
    if trip == "every other":
        return Compare("equal", Binary("and", tested.local, Const(1)), Const(0))
    at = {"first": tested.low, "last": tested.high, "middle": (tested.low + tested.high) // 2}[trip]
    return _compared(b, tested.local, Const(at))


@CONDITIONS.add()
def reference_test(b: Builder) -> Compare | None:
    if not (types := [type for type in b.reference_types if b.may_alias(type)]):
        return None
    type = b.one_of(types)
    return Compare("equal", b.reference(type), b.value(type), negated=b.chance("references differ"))


@STATEMENTS.add()
def compute(b: Builder) -> Body:
    type = b.number_type()
    return (b.assign(combined(b, operand(b, type), b.value(type))),)


@STATEMENTS.add()
def accumulate(b: Builder) -> Body:
    """In a loop this is a reduction, or with a factor a recurrence that has no closed form."""
    type = b.number_type()
    term, total = operand(b, type), b.local(type)
    scaled = Binary("mul", total, constant(b, type)) if b.chance("scaled sum") else total
    return (Assign(total.name, combined(b, scaled, term)),)


@STATEMENTS.add()
def point(b: Builder) -> Body | None:
    return (b.assign(b.value(b.one_of(b.reference_types))),) if b.reference_types else None


@STATEMENTS.add()
def select(b: Builder) -> Body:
    """One of two values, which makes a phi."""
    type = b.one_of([b.number_type(), *b.reference_types])
    condition, one, other = b.condition(), b.value(type), b.value(type)
    name = b.local(type).name
    return (tree.If(condition, (Assign(name, one),), (Assign(name, other),)),)
