"""The features of the language beyond version 1. A program's features follow from its tree."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final, Literal, assert_never, get_args

from harness.language import tree
from harness.language.tree import Binary, Const, Expression, Program, Statement, Term
from oracles.errors import one_of
from oracles.values import CELLS

Feature = Literal[
    "objects", "allocation", "arrays", "copy", "volatile", "monitors", "exceptions", "checks", "counted", "helpers"
]
FEATURES: Final[tuple[Feature, ...]] = get_args(Feature)
ALL: Final[frozenset[Feature]] = frozenset(FEATURES)
NONE: Final[frozenset[Feature]] = frozenset()

# Some features are of no use without a little of another, so that little counts as theirs where they are present.
_Need = Literal["plain objects", "plain arrays", "masks"]
_MET_BY: Final[dict[_Need, tuple[Feature, ...]]] = {
    "plain objects": ("objects", "allocation"),
    "plain arrays": ("arrays", "copy"),
    "masks": ("counted", "arrays", "copy", "checks"),
}


# These have no marks, nor has an assignment of one. Passing them over saves most of the time.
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
    """Empty for a program of version 1. Without `checks`, no null, bounds, length or zero check can fail."""
    marks: set[Feature | _Need] = set()
    for node in tree.nodes(program):
        if type(node.value if isinstance(node, tree.Assign) else node) not in _COMMONEST:
            marks.update(_marks(node))
    if program.helpers:
        marks.add("helpers")
    if program.array_length != CELLS:
        marks.add("arrays")
    found = {feature for feature in FEATURES if feature in marks}
    for need, features in reversed(_MET_BY.items()):
        if need in marks and marks.isdisjoint(features):
            found.add(features[0])
    return frozenset(found)


def _marks(node: Statement | Term) -> Iterable[Feature | _Need]:
    match node:
        case Const() | tree.Read() | tree.Write() | tree.Return() | tree.If() | tree.Invoke() | tree.Switch():
            return ()
        case tree.Repeat() | tree.While() | tree.DoWhile() | tree.Block() | tree.Break() | tree.Continue():
            return ()
        case tree.Local():
            return _plain(node.type)
        case tree.Assign():
            return _plain(tree.type_of(node.value))
        case tree.Param():
            return (*_full(node.type), "checks") if node.nullable else _full(node.type)
        case tree.Compare():
            return _full(tree.type_of(node.left))
        case Binary():
            if node.op in ("add", "sub", "mul", "xor"):
                return ()
            if node.op in ("div", "rem") and not is_nonzero(node.right):
                return ("checks",)
            return ("masks",) if node.op == "and" else ("counted",)
        case tree.Call():
            passed = [mark for argument in node.arguments for mark in _plain(tree.type_of(argument))]
            return (*passed, "exceptions") if node.throws else passed
        case tree.LoadField() | tree.StoreField():
            if not node.field.volatile:
                return ("plain objects", *_full(node.field.type))
            return ("volatile", *_full(node.field.type), *(_plain("object") if node.object else ()))
        case tree.LoadElement() | tree.StoreElement():
            if not is_in_bounds(node.array, node.index):
                return "arrays", "checks"
            return ("plain arrays",) if isinstance(node.index, Const) else ("arrays",)
        case tree.Length():
            return ("arrays",)
        case tree.Shared():
            return () if node.type == "object" else _plain(node.type)
        case tree.Null():
            return "checks", *_full(node.type)
        case tree.New():
            return ("allocation",)
        case tree.NewArray():
            is_long = isinstance(node.length, Const) and node.length.value >= CELLS
            return ("allocation", "arrays") if is_long else ("allocation", "arrays", "checks")
        case tree.Clone():
            return "copy", *_plain(tree.type_of(node.original))
        case tree.Copy():
            fits = max(_most(node.source_start), _most(node.target_start)) + _most(node.count) <= CELLS
            return ("copy",) if fits else ("copy", "checks")
        case tree.Fill():
            fits = isinstance(node.stop, Const) and _most(node.start) <= node.stop.value <= CELLS
            return ("copy",) if fits else ("copy", "checks")
        case tree.Synchronized():
            return ("monitors",)
        case tree.Throw() | tree.TryCatch() | tree.TryFinally():
            return ("exceptions",)
        case tree.For():
            return ("counted",)
        case tree.Apply():
            return ("helpers",)
    assert_never(node)


def _plain(type: tree.Type) -> tuple[_Need, ...]:
    return () if type == "int" else ("plain objects",) if type == "object" else ("plain arrays",)


def _full(type: tree.Type) -> tuple[Feature, ...]:
    return () if type == "int" else ("objects",) if type == "object" else ("arrays",)


def is_nonzero(divisor: Expression) -> bool:
    """Whether it is a constant other than 0, or has one or-ed in."""
    if isinstance(divisor, Binary) and divisor.op == "or":
        divisor = divisor.right
    return isinstance(divisor, Const) and divisor.value != 0


def masked(array: Expression, index: Expression) -> Expression:
    """`index & (array.length - 1)`, which is in bounds unless the array is empty."""
    return Binary("and", index, Binary("sub", tree.Length(array), Const(1)))


def is_in_bounds(array: Expression, index: Expression) -> bool:
    """Whether the index fits any array of at least `CELLS` elements. Only `checks` can make a shorter one."""
    if _most(index) < CELLS:
        return True
    is_steady = isinstance(array, (tree.Local, tree.Param, tree.Shared))
    return is_steady and isinstance(index, Binary) and index == masked(array, index.left)


def _most(value: Expression) -> float:
    """An upper bound on a value that cannot be negative, or else infinity."""
    if isinstance(value, Binary) and value.op == "and":
        value = value.right
    return value.value if isinstance(value, Const) and value.value >= 0 else float("inf")
