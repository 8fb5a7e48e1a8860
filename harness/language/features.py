"""The features of the language beyond version 1. A program's features follow from its tree."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Final, Literal, assert_never, get_args

from harness.language import mentions, tree
from harness.language.methods import is_class_test
from harness.language.tree import Binary, Const, Expression, Program, Statement, Term
from oracles.errors import one_of
from oracles.operations import Operation
from oracles.preconditions import Bytes, NonNegative, NonNull, NonZero, Precondition, Range
from oracles.types import ELEMENTS, OBJECT, TYPES, is_array, is_reference
from oracles.types import Feature as Feature
from oracles.values import CELLS

FEATURES: Final[tuple[Feature, ...]] = get_args(Feature)
ALL: Final[frozenset[Feature]] = frozenset(FEATURES)
NONE: Final[frozenset[Feature]] = frozenset()
#: What version 2 of a case or a graph can hold, and version 1 of the tree's JSON.
VERSION_2: Final = ALL - {"wide", "references", "classes", "views", "intrinsics"}

# Some features are of no use without a part of another. That part then counts as theirs.
_Need = Literal["plain objects", "plain arrays", "masks"]
_MET_BY: Final[dict[_Need, tuple[Feature, ...]]] = {
    "plain objects": ("objects", "allocation", "references", "classes"),
    "plain arrays": ("arrays", "copy", "references", "views", "intrinsics"),
    "masks": ("counted", "arrays", "copy", "checks", "references", "views", "intrinsics"),
}

_CONSTANTS: Final = (Const, tree.TypedConst)
# Terms that give the same each time within one statement.
_INVARIANT: Final = (tree.Local, tree.Param, tree.Shared)
# These have no needs, nor has an assignment of one. Passing them over saves most of the time.
_COMMONEST: Final = frozenset({Const, tree.Read, tree.Write, tree.If, tree.Invoke})


def parse_features(text: str, default: frozenset[Feature]) -> frozenset[Feature]:
    """Names joined by commas, `all`, `none` or `-name`. A list that starts with `-name` takes from `default`."""
    words = [word.strip() for word in text.split(",")]
    chosen = default if words[0].startswith("-") else NONE
    for word in words:
        name = one_of("feature", word.removeprefix("-"), (*FEATURES, "all", "none"))
        named = frozenset(feature for feature in FEATURES if name in (feature, "all"))
        chosen = chosen - named if word.startswith("-") else chosen | named
    return chosen


# A search asks again when it tallies a batch.
@lru_cache(maxsize=512)
def features_of(program: Program) -> frozenset[Feature]:
    """Empty for a program of version 1. Without `checks`, no check can fail."""
    needs: set[Feature | _Need] = set()
    for node in tree.nodes(program):
        if type(node.value if isinstance(node, tree.Assign) else node) not in _COMMONEST:
            needs.update(_needs(node))
    if program.helpers:
        needs.add("helpers")
        for helper in program.helpers:
            needs.update(_of_types([helper.type, *(each.type for each in helper.parameters)]))
    if program.classes:
        needs.update(_of_classes(program))
    if program.array_length != CELLS:
        needs.add("arrays")
    found = {feature for feature in FEATURES if feature in needs}
    for need, features in reversed(_MET_BY.items()):
        if need in needs and needs.isdisjoint(features):
            found.add(features[0])
    return frozenset(found)


def _needs(node: Statement | Term) -> Iterable[Feature | _Need]:
    """What the node itself needs, without its operands and bodies."""
    match node:
        case Const() | tree.Read() | tree.Write() | tree.Return() | tree.If() | tree.Invoke() | tree.Switch():
            return ()
        case tree.Repeat() | tree.While() | tree.DoWhile() | tree.Block() | tree.Break() | tree.Continue():
            return ()
        case tree.Local():
            return _to_hold(node.type)
        case tree.Assign():
            return _to_hold(tree.type_of(node.value))
        case tree.TypedConst():
            return _of_types([node.type])
        case tree.Op() | tree.OpStatement():
            row = tree.row_of(node)
            return row.features if cannot_fail(row, node.operands) else (*row.features, "checks")
        case tree.Construct() | tree.Cast() | tree.InstanceOf() | tree.Dispatch():
            return ("classes",)
        case tree.Param():
            return (*_to_use(node.type), "checks") if node.nullable else _to_use(node.type)
        case tree.Compare():
            return _to_use(tree.type_of(node.left))
        case Binary():
            if node.op in ("add", "sub", "mul", "xor"):
                return ()
            if node.op in ("div", "rem") and not is_nonzero(node.right):
                return ("checks",)
            return ("masks",) if node.op == "and" else ("counted",)
        case tree.Call():
            passed = [need for argument in node.arguments for need in _to_hold(tree.type_of(argument))]
            return (*passed, "exceptions") if node.throws else passed
        case tree.LoadField() | tree.StoreField():
            if not node.field.volatile:
                return ("plain objects", *_to_use(node.field.type))
            return ("volatile", *_to_use(node.field.type), *(_to_hold(OBJECT) if node.object else ()))
        case tree.LoadElement() | tree.StoreElement():
            if not is_in_bounds(node.array, node.index):
                return "arrays", "checks"
            return ("plain arrays",) if isinstance(node.index, Const) else ("arrays",)
        case tree.Length():
            return ("arrays",)
        case tree.Shared():
            return () if node.type == OBJECT else _to_hold(node.type)
        case tree.Null():
            return "checks", *_to_use(node.type)
        case tree.New():
            return ("allocation",)
        case tree.NewArray():
            is_safe = _is_at_least_cells(node.length) and not _holds_null(node.type)
            return "allocation", *_to_use(node.type), *(() if is_safe else ("checks",))
        case tree.Clone():
            return "copy", *_to_hold(tree.type_of(node.original))
        case tree.Copy():
            start = max(_upper_bound(node.source_start), _upper_bound(node.target_start))
            return ("copy",) if start + _upper_bound(node.count) <= CELLS else ("copy", "checks")
        case tree.Fill():
            return ("copy",) if _is_within_cells(node.start, node.stop) else ("copy", "checks")
        case tree.Synchronized():
            return ("monitors",)
        case tree.Throw() | tree.TryCatch() | tree.TryFinally():
            return ("exceptions",)
        case tree.For():
            return ("counted",)
        case tree.Apply():
            return ("helpers",)
    assert_never(node)


def _of_types(types: Iterable[tree.Type]) -> list[Feature]:
    return [feature for type in types if (feature := TYPES[type].feature)]


def _to_hold(type: tree.Type) -> tuple[Feature | _Need, ...]:
    """What it takes to keep a value of this type in a local, or to pass it on."""
    if not is_reference(type):
        return tuple(_of_types([type]))
    return "plain arrays" if is_array(type) else "plain objects", *_of_types([type])


def _to_use(type: tree.Type) -> tuple[Feature, ...]:
    """What it takes to have this type for a parameter or a field, or to compare values of it."""
    if not is_reference(type):
        return tuple(_of_types([type]))
    return "arrays" if is_array(type) else "objects", *_of_types([type])


def _of_classes(program: Program) -> Iterator[Feature]:
    yield "classes"
    for each in program.classes:
        for field in each.fields:
            yield from _to_use(field.type)
            if field.volatile:
                yield "volatile"
    casts = sum(isinstance(node, tree.Cast) for node in tree.nodes(program))
    if casts > len(_safe_casts(program)):
        yield "checks"


def _safe_casts(program: Program) -> list[tree.Cast]:
    """Each occurrence of a cast of a new instance, or of what an enclosing `if` has tested with `instanceof`."""
    found: list[tree.Cast] = []

    def visit(body: tree.Body, known: frozenset[tuple[Expression, str]]) -> None:
        for statement in body:
            for term in tree.terms(statement):
                if isinstance(term, tree.Cast):
                    made = [term.object.class_name] if isinstance(term.object, tree.Construct) else []
                    classes = made + [name for tested, name in known if tested == term.object]
                    if any(term.class_name in program.hierarchy.lineage(name) for name in classes):
                        found.append(term)
            for arm, inner in enumerate(tree.bodies(statement)):
                visit(inner, known if arm else known | _tested(statement))

    for body in (program.body, *(helper.body for helper in program.helpers)):
        visit(body, frozenset())
    return found


def _tested(statement: Statement) -> set[tuple[Expression, str]]:
    """The object and the class that it has throughout the first arm."""
    if not isinstance(statement, tree.If) or not is_class_test(statement.condition):
        return set()
    test = statement.condition.left
    assert isinstance(test, tree.InstanceOf)
    assigned = [mentions.assigned(each) for each in tree.statements(statement.then)]
    if not isinstance(test.object, _INVARIANT) or test.object in assigned:
        return set()
    return {(test.object, test.class_name)}


def cannot_fail(row: Operation, operands: Sequence[Term]) -> bool:
    """Whether the operation needs no `checks`: its own plainly hold, and it gives no null and no short array."""
    if row.effect == "allocates" and (not row.checks or _holds_null(str(row.result))):
        return False
    return all(_plainly_holds(check, row, operands) for check in row.checks)


def _plainly_holds(check: Precondition, row: Operation, operands: Sequence[Term]) -> bool:
    match check:
        case NonNull():
            return True
        case NonZero(divisor):
            return is_nonzero(operands[divisor])
        case NonNegative(length):
            return _is_at_least_cells(operands[length])
        case Bytes(_, offset, width, element_size):
            return _upper_bound(operands[offset]) + width <= CELLS * element_size
        case Range(sequence, start, stop) if is_array(row.parameters[sequence]):
            return _is_within_cells(operands[start], operands[stop])
    return False


def _is_at_least_cells(length: Term) -> bool:
    return isinstance(length, Const) and length.value >= CELLS


def _holds_null(array: tree.Type) -> bool:
    """Whether a new array of this type does."""
    return is_reference(ELEMENTS[array].name)


def _is_within_cells(start: Term, stop: Term) -> bool:
    return isinstance(stop, Const) and _upper_bound(start) <= stop.value <= CELLS


def is_nonzero(divisor: Term) -> bool:
    """Whether it is a constant other than 0, or has one or-ed in."""
    if isinstance(divisor, (Binary, tree.Op)) and tree.row_of(divisor).name == "or":
        return any(is_nonzero(each) for each in tree.operands(divisor)[1:] if isinstance(each, _CONSTANTS))
    return isinstance(divisor, _CONSTANTS) and divisor.value != 0


def masked(array: Expression, index: Expression) -> Expression:
    """`index & (array.length - 1)`, which is in bounds unless the array is empty."""
    return Binary("and", index, Binary("sub", tree.Length(array), Const(1)))


def is_in_bounds(array: Expression, index: Expression) -> bool:
    """Whether the index fits any array of at least `CELLS` elements. Only `checks` can make a shorter one."""
    if _upper_bound(index) < CELLS:
        return True
    return isinstance(array, _INVARIANT) and isinstance(index, Binary) and index == masked(array, index.left)


def _upper_bound(value: Term) -> float:
    """Infinity unless the value plainly cannot be negative."""
    if isinstance(value, Binary) and value.op == "and":
        value = value.right
    return value.value if isinstance(value, Const) and value.value >= 0 else float("inf")
