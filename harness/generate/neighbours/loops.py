"""Each loop in another form, with other trips, another step or type of counter, or nested otherwise."""

from collections.abc import Iterator
from functools import partial
from typing import Final

from msgspec.structs import replace

from harness.generate.neighbours.nesting import inside
from harness.generate.neighbours.way import AS_IT_IS, Aspect, Way, new_parameter
from harness.generate.terms import applied, converted, number, offset
from harness.language import edits, tree
from harness.language.tree import Assign, Body, Compare, Const, Expression, For, Local, Loop, Program, Term
from oracles.types import INT, LONG

_FORMS: Final = {For: "for", tree.Repeat: "repeat", tree.While: "while", tree.DoWhile: "do-while"}
_TESTED: Final = ("while", "do-while", "break at the top", "break at the bottom")
_INPUT: Final = "an input"
# They span peeling, full unrolling, unrolling and strip mining.
_TRIPS: Final = ("1", "2", "4", "10", "30", "100", "500", "2000", _INPUT, f"100 + {_INPUT}", f"2000 + {_INPUT}")
_NESTINGS: Final = ("in a loop", "in a branch", "body in a loop", "body in a branch")
_STEPS: Final = ("1", "2", "3", "-1")
# Arrays grow this far beyond a loop's range, for indexes such as `i + 2`.
_MARGIN: Final = 32


def loops(program: Program) -> Iterator[Way[Program]]:
    for position, loop in enumerate(_loops_of(program)):
        form = _FORMS[type(loop)]
        if isinstance(loop, For | tree.Repeat):
            counted = _as_for(loop, position)
            aspects = [
                Aspect("form", form, ("for", "repeat", *_TESTED)),
                Aspect("trips", _trips_of(counted), _TRIPS),
                Aspect("step", str(counted.step), _STEPS),
                Aspect("counter", tree.type_of(counted.start), (INT, LONG)),
            ]
        elif loop.condition is None:
            continue
        else:
            aspects = [Aspect("form", form, _TESTED)]
            if loop.condition.op == "less" and isinstance(loop.condition.left, Local):
                aspects.append(Aspect("trips", _named(loop.condition.right), _TRIPS))
        yield Way(
            f"loop {position + 1}", (*aspects, Aspect("nesting", AS_IT_IS, _NESTINGS)), partial(_with_loop, position)
        )


def with_longer_loop(program: Program, trips: int) -> Iterator[Program]:
    """Each loop that has fewer trips in turn. A bound that is no constant stays none."""
    for way in loops(program):
        for own in (aspect.own for aspect in way.aspects if aspect.key == "trips"):
            longer = str(trips) if own.isdecimal() else f"{trips} + {_INPUT}"
            if _constant_of(own) < trips and (edited := way.edit(program, trips=longer)):
                yield edited


def _loops_of(program: Program) -> list[Loop]:
    return [statement for statement in tree.all_statements(program) if isinstance(statement, Loop)]


def _trips_of(loop: For) -> str:
    if isinstance(loop.start, Const | tree.TypedConst) and isinstance(loop.stop, Const | tree.TypedConst):
        return str(max(0, -((loop.start.value - loop.stop.value) // loop.step)))
    return _named(loop.start if isinstance(loop.stop, Const | tree.TypedConst) else loop.stop)


def _named(bound: Expression) -> str:
    return str(bound.value) if isinstance(bound, Const) else _INPUT if isinstance(bound, tree.Param) else "computed"


def _as_for(loop: For | tree.Repeat, position: int) -> For:
    return loop if isinstance(loop, For) else For(f"trip{position}", Const(0), loop.count, 1, loop.body, loop.label)


def _with_loop(
    position: int,
    program: Program,
    form: str = "",
    trips: str = "",
    step: str = "",
    counter: str = "",
    nesting: str = "",
) -> Program | None:
    old = loop = _loops_of(program)[position]
    if nesting.startswith("body "):
        loop = replace(loop, body=inside(nesting.removeprefix("body "), loop.body, program))
    form = form or _FORMS[type(loop)]
    if isinstance(loop, For | tree.Repeat):
        counted = _as_for(loop, position)
        counted = _with_step(counted, int(step)) if step else counted
        counted = _with_counter(counted, counter) if counter else counted
        counted = _with_span(counted, _span(program, trips, abs(counted.step))) if trips else counted
        new, stride = _counted_in_form(counted, form), abs(counted.step)
    else:
        assert loop.condition is not None
        test, stride = loop.condition, 1
        test = replace(test, right=converted(_span(program, trips, 1), tree.type_of(test.left))) if trips else test
        new = (_tested_in_form(test, loop.body, loop.label, form),)
    if new is None:
        return None
    new = inside(nesting, new, program) if nesting.startswith("in ") else new
    if trips and any(map(_has_variable_index, tree.statements(loop.body))):
        program = replace(program, array_length=max(program.array_length, _constant_of(trips) * stride + _MARGIN))
    return next(edits.program_variants(program, edits.each_statement(lambda each: [new] if each is old else [])))


def _has_variable_index(statement: tree.Statement) -> bool:
    nodes = statement, *tree.terms(statement)
    indexes = [node.index for node in nodes if isinstance(node, tree.LoadElement | tree.StoreElement)]
    indexes += [n.operands[1] for n in nodes if isinstance(n, tree.Op | tree.OpStatement) and tree.row_of(n).access]
    return not all(isinstance(index, Const) for index in indexes)


def _constant_of(trips: str) -> int:
    return int(first) if (first := trips.split()[0]).isdecimal() else 0


def _span(program: Program, trips: str, stride: int) -> Expression:
    constant = _constant_of(trips) * stride
    return offset(new_parameter(program), constant) if trips.endswith(_INPUT) else Const(constant)


def _plus(value: Expression, amount: Expression) -> Expression:
    type = tree.type_of(value)
    if isinstance(value, Const | tree.TypedConst) and isinstance(amount, Const):
        return number(type, value.value + amount.value)
    return converted(amount, type) if value == number(type, 0) else applied("add", value, converted(amount, type))


def _with_span(loop: For, span: Expression) -> For:
    """The lower end of the range stays."""
    return replace(loop, stop=_plus(loop.start, span)) if loop.step > 0 else replace(loop, start=_plus(loop.stop, span))


def _with_step(loop: For, step: int) -> For:
    """Over the same range."""
    if (step > 0) == (loop.step > 0):
        return replace(loop, step=step)
    back = Const(1 if step > 0 else -1)
    return replace(loop, start=_plus(loop.stop, back), stop=_plus(loop.start, back), step=step)


def _with_counter(loop: For, type: tree.Type) -> For:
    old, new = Local(loop.name, tree.type_of(loop.start)), Local(f"{loop.name}_{type}", type)

    def in_body(node: Term) -> Term:
        return converted(new, old.type) if node == old else node

    start, stop = (
        number(type, each.value) if isinstance(each, Const | tree.TypedConst) else converted(each, type)
        for each in (loop.start, loop.stop)
    )
    return For(new.name, start, stop, loop.step, edits.map_program(Program(loop.body), in_body).body, loop.label)


def _counted_in_form(loop: For, form: str) -> Body | None:
    counter, statements = Local(loop.name, tree.type_of(loop.start)), list(tree.statements(loop.body))
    if form == "for":
        return (loop,)
    if form == "repeat":
        is_plain = (loop.start, loop.step) == (Const(0), 1) and all(counter not in tree.terms(s) for s in statements)
        return (tree.Repeat(loop.stop, loop.body, loop.label),) if is_plain else None
    if any(isinstance(each, tree.Continue) for each in statements):  # It would skip the step.
        return None
    test = Compare("less", counter, loop.stop, swapped=loop.step < 0)
    body = (*loop.body, Assign(loop.name, offset(counter, loop.step)))
    return Assign(loop.name, loop.start), _tested_in_form(test, body, loop.label, form)


def _tested_in_form(test: Compare, body: Body, label: str | None, form: str) -> Loop:
    leave = tree.If(replace(test, negated=not test.negated), (tree.Break(),))
    forms: dict[str, Loop] = {
        "while": tree.While(test, body, label),
        "do-while": tree.DoWhile(test, body, label),
        "break at the top": tree.While(None, (leave, *body), label),
        "break at the bottom": tree.While(None, (*body, leave), label),
    }
    return forms[form]
