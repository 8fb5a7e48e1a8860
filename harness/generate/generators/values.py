"""Numbers, references and conditions, and the statements that keep them in locals."""

from typing import Final

from harness.generate.builder import CONDITIONS, NUMBERS, REFERENCES, STATEMENTS, Builder
from harness.generate.generators.operations import combined
from harness.generate.terms import applied, converted, number, offset
from harness.language import tree
from harness.language.tree import Assign, Body, Compare, Const, Expression, Type
from oracles.heap import POOL
from oracles.types import INT, LONG, TYPES, is_int, is_number

# An int is also what the narrow types are loaded as, so it has their edges too.
_EDGES: Final = {
    type: list(dict.fromkeys(edge for row in TYPES.values() if row.promoted == type for edge in row.edge_values))
    for type in TYPES
}
# An int that is near a limit of its type, times this, is near a limit of long.
_TO_LIMITS: Final = 2**32 + 2
# Its bytes all differ, and both of its halves are negative.
_SCRAMBLER: Final = 0x9E3779B1_85EBCA6B
# Whether each is `less`, swapped and negated.
_COMPARISONS: Final[dict[str, tuple[bool, bool, bool]]] = {
    "<": (True, False, False), ">": (True, True, False), ">=": (True, False, True), "<=": (True, True, True),
    "==": (False, False, False), "!=": (False, False, True),
}  # fmt: skip


@NUMBERS.add()
def constant(b: Builder, type: Type) -> Expression:
    if not is_number(type):
        return edge_constant(b, type)
    return number(type, b.choose("pattern of bits" if b.chance("constant is a pattern") else "constant"))


@NUMBERS.add()
def edge_constant(b: Builder, type: Type) -> Expression:
    return tree.constant(type, b.one_of(_EDGES[type]))


@NUMBERS.add()
@REFERENCES.add()
def parameter(b: Builder, type: Type) -> Expression | None:
    if is_number(type) and b.chance("input is scrambled"):
        return scrambled_input(b, type)
    if b.parameters[type]:
        return b.one_of(b.parameters[type])
    return some_input(b, type) if is_number(type) else None


def scrambled_input(b: Builder, type: Type) -> Expression:
    """Inputs are mostly small, and in those a wrong byte or a wrong sign would not show."""
    integer = LONG if type == LONG else INT
    return converted(applied("mul", converted(offset(b.input(), 1), integer), number(integer, _SCRAMBLER)), type)


def some_input(b: Builder, type: Type) -> Expression:
    value = converted(b.input(), type)
    return applied("mul", value, number(LONG, _TO_LIMITS)) if type == LONG and b.chance("input is scaled up") else value


@NUMBERS.add()
@REFERENCES.add()
def local(b: Builder, type: Type) -> Expression | None:
    return b.one_of(b.live[type]) if b.live[type] else None


@NUMBERS.add("counted")
def counter(b: Builder, type: Type) -> Expression | None:
    return converted(b.one_of(b.counters).value, type) if b.counters and is_number(type) else None


@NUMBERS.add("arrays")
def length(b: Builder, type: Type) -> Expression | None:
    return tree.Length(b.base(b.one_of(b.types.arrays))) if is_int(type) else None


@REFERENCES.add()
def pool_member(b: Builder, type: Type) -> Expression:
    return tree.Shared(type, b.below(POOL if "classes" in b.features else b.fixed("references of a type")))


def compared(b: Builder, left: Expression, right: Expression) -> Compare:
    is_less, swapped, negated = _COMPARISONS[b.choose("comparison")]
    return Compare("less" if is_less else "equal", left, right, swapped, negated)


@CONDITIONS.add()
def parameter_test(b: Builder) -> Compare:
    """It does not change in a loop, which invites peeling and unswitching."""
    return compared(b, b.input(), Const(b.choose("tested input")))


@CONDITIONS.add()
def two_parameter_test(b: Builder) -> Compare:
    type = b.number_type()
    return compared(b, some_input(b, type), some_input(b, type))


@CONDITIONS.add()
def value_test(b: Builder) -> Compare:
    other = b.choose("tested value")
    if other != "another":
        return compared(b, b.value(), Const(other))
    type = b.number_type()
    return compared(b, b.value(type), b.value(type))


@CONDITIONS.add("counted")
def counter_test(b: Builder) -> Compare | None:
    if not b.counters:
        return None
    tested, trip = b.one_of(b.counters), b.choose("tested trip")
    type = tested.local.type
    if trip == "every other":
        return Compare("equal", applied("and", tested.value, number(type, 1)), number(type, 0))
    at = {"first": tested.low, "last": tested.high, "middle": (tested.low + tested.high) // 2}[trip]
    return compared(b, tested.value, number(type, at))


@CONDITIONS.add()
def reference_test(b: Builder) -> Compare | None:
    if not b.types.aliased:
        return None
    type = b.one_of(b.types.aliased)
    return Compare("equal", b.reference(type), b.value(type), negated=b.chance("references differ"))


@STATEMENTS.add()
def compute(b: Builder) -> Body:
    type = b.number_type()
    return (b.assign(combined(b, b.value(type))),)


@STATEMENTS.add()
def accumulate(b: Builder) -> Body:
    """In a loop this is a reduction, or with a factor a recurrence that has no closed form."""
    type = b.number_type()
    term, total = b.operand(type), b.local(type)
    scaled = applied("mul", total, constant(b, type)) if b.chance("scaled sum") else total
    return (Assign(total.name, combined(b, scaled, term)),)


@STATEMENTS.add()
def point(b: Builder) -> Body | None:
    return (b.assign(b.value(b.one_of(b.types.references))),) if b.types.references else None


@STATEMENTS.add()
def select(b: Builder) -> Body:
    """One of two values, which makes a phi. Further phis may share its merge."""
    type = b.one_of(b.types.all)
    condition, one, other = b.condition(), b.value(type), b.value(type)
    if is_number(type) and b.chance("selects what it compares"):
        condition = compared(b, one, other)
    further = [b.one_of(b.types.all) for _ in range(b.choose("further selections"))]
    pairs = [(one, other), *[(b.value(each), b.value(each)) for each in further]]
    names = [b.local(each).name for each in (type, *further)]
    return (tree.If(condition, *[tuple(map(Assign, names, arm)) for arm in zip(*pairs, strict=True)]),)
