"""What completes any program: a result that depends on what it computed, and its place among the features."""

from functools import reduce
from typing import Final

from harness.generate.builder import INT, Builder, is_reference
from harness.generate.generators.values import to_int
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Const, Expression, Local, Program
from oracles.values import CELLS

_MAX_TERMS: Final = 12


def result(b: Builder) -> Expression:
    """It folds in the live numbers, and the locations behind locals, since no digest sees what does not escape."""
    values: list[Expression] = []
    for type in sorted({INT, *b.live, *b.alias_classes}):
        if not is_reference(type):
            values += [local for local in b.live[type] if b.chance("local in result")]
            behind = [each for each in b.in_play["location", type] if isinstance(next(tree.terms(each), None), Local)]
            values += [each for each in behind if not isinstance(each, tree.Read)]
    terms = [to_int(b, value) for value in list(dict.fromkeys(values))[:_MAX_TERMS]] or [Const(0)]
    return reduce(lambda total, term: Binary(b.choose("result operator"), total, term), terms)


def finished(b: Builder, body: Body) -> Program:
    """Without `objects` a program may have fields only if it allocates. Likewise for `arrays` and a copy."""
    if "allocation" in b.features and "objects" not in b.features:
        body = (Assign(b.new_local("object").name, tree.New()), *body)
    if "copy" in b.features and "arrays" not in b.features:
        array = tree.Shared(b.array_types[0])
        body = (tree.Fill(array, Const(1), Const(CELLS), b.input()), *body)
    return Program(body, tuple(b.helpers), b.array_length)
