"""What completes any program: a result that depends on what it computed, and its declarations."""

from functools import reduce
from typing import Final

from msgspec.structs import replace

from harness.generate.builder import Builder
from harness.generate.generators.classes import hierarchy
from harness.generate.terms import applied, mixed, observed
from harness.language import tree
from harness.language.features import Feature, features_of
from harness.language.tree import Assign, Binary, Body, Const, Expression, Local, Program
from oracles.types import INT, OBJECT, is_reference

_INTS: Final = tree.Shared(f"{INT}[]")
# Without `objects` or `arrays`, a program may have plain fields or elements only if it uses one of these features.
_EXAMPLES: Final[dict[Feature, Expression]] = {
    "allocation": tree.New(),
    "copy": tree.Clone(_INTS),
    "references": tree.Shared(f"{OBJECT}[]"),
    "views": applied("get_int", _INTS, Const(0)),
    "intrinsics": applied("hash", _INTS),
}


def escapes(b: Builder) -> Body:
    """Stores of some references to statics."""
    live = [local for type in b.types.of_fields if is_reference(type) for local in b.live[type]]
    escaping = [*b.escaping, *(local for local in live if b.chance("local escapes at the end"))]
    return tuple([tree.StoreField(None, tree.Field(b.name("s"), local.type), local) for local in escaping])


def result(b: Builder) -> Expression:
    """It folds in the live values, and the locations behind locals, since no digest sees what does not escape."""
    values: list[Expression] = []
    for type in b.types.all:
        if not is_reference(type):
            values += [local for local in b.live[type] if b.chance("local in result")]
            values += [each for each in b.in_play["location", type] if _is_behind_local(each)]
    values = list(dict.fromkeys(values))[: b.fixed("terms of the result")]
    if b.chance("result is mixed"):
        return mixed(values)
    terms = [observed(value) for value in values] or [Const(0)]
    return reduce(lambda total, term: Binary(b.choose("result operator"), total, term), terms)


def _is_behind_local(location: Expression) -> bool:
    return any(isinstance(term, Local) and is_reference(term.type) for term in tree.terms(location))


def finished(b: Builder, body: Body) -> Program:
    classes = hierarchy(b).declared if "classes" in b.features else ()
    program = Program(body, tuple(b.helpers), b.array_length, classes)
    if not b.features or b.allowed >= {"objects", "arrays"} or features_of(program) <= b.allowed:
        return program
    examples = [Assign(b.name("x"), value) for feature, value in _EXAMPLES.items() if feature in b.features]
    return replace(program, body=(*examples, *body))
