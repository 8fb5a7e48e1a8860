"""A reduced program with one of its accidents changed.

Reduction leaves the plainest operand, loop and order that will do, and a bug seldom needs just those. Whatever
attribute a variation lacks, while it still fails, is not needed.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product
from typing import Final

from msgspec.structs import replace

from harness.language import edits, tree
from harness.language.syntax.parser import parse
from harness.language.tree import Binary, Body, Compare, Const, Local, Param, Program, Statement, Term
from harness.language.validity import is_valid
from oracles.operations import operation
from oracles.types import INT, LONG, is_array

_FRESH: Final = "varied"
_INPUT: Final = Param(7)
_LEAVES: Final[tuple[Term, ...]] = (_INPUT, Const(0), Const(3), Const(-3), tree.Read(_FRESH))
_ALWAYS: Final = Compare("less", _INPUT, Const(2**31 - 1))
_EFFECTS: Final = parse(f"call(); @a = 1; @{_FRESH} = 1; $s = 1;").body
_LOADS: Final = (tree.Read, tree.LoadField, tree.LoadElement)
_STORES: Final = (tree.Write, tree.StoreField, tree.StoreElement)


def variations(program: Program) -> list[Program]:
    """With other operands, other statements or another order."""
    changes = edits.each_statement(_other_statements), _other_surroundings
    found = [each for change in changes for each in edits.program_variants(program, change)]
    found += [edits.map_program(program, change) for change in (_as_static, _as_cell)]
    return _valid(program, [*found, *with_other_operands(program)])


def with_other_operands(program: Program) -> list[Program]:
    found = [*edits.program_variants(program, edits.each_statement(_other_operands))]
    for kind, leaf in product((Const, Param), _LEAVES):
        found.append(edits.map_program(program, partial(_replacing, kind, leaf)))
    return _valid(program, found)


def _valid(program: Program, found: list[Program]) -> list[Program]:
    return [each for each in dict.fromkeys(found) if each != program and is_valid(each)]


def _replacing(kind: type, leaf: Term, node: Term) -> Term:
    return leaf if isinstance(node, kind) and _is_int(node) else node


def _as_static(node: Statement | Term) -> Statement | Term:
    if isinstance(node, tree.Read):
        return tree.LoadField(None, tree.Field(node.location))
    return tree.StoreField(None, tree.Field(node.location), node.value) if isinstance(node, tree.Write) else node


def _as_cell(node: Statement | Term) -> Statement | Term:
    if isinstance(node, _LOADS) and _is_int(node):
        return tree.Read("a")
    return tree.Write("a", Const(0), node.value) if isinstance(node, _STORES) and _is_int(node.value) else node


def _is_int(term: Term) -> bool:
    return not isinstance(term, Compare) and tree.type_of(term) == INT


def _other_terms(term: Term) -> Iterator[Term]:
    if isinstance(term, Compare):
        yield from (replace(term, negated=not term.negated), replace(term, swapped=not term.swapped))
        yield replace(term, op="less" if term.op == "equal" else "equal")
    elif isinstance(term, tree.Clone) and is_array(type := tree.type_of(term)):
        yield tree.operation(operation(type, "copy_of"), (term.original, tree.Length(term.original)))
    elif isinstance(term, tree.Op) and tree.row_of(term).name == "copy_of":
        yield tree.Clone(term.operands[0])
    elif _is_int(term):
        yield from () if tree.operands(term) and not isinstance(term, _LOADS) else _LEAVES
        yield Binary("xor", term, _INPUT)
        if isinstance(term, tree.Call):
            yield from (tree.Call(), replace(term, arguments=(_INPUT,)), replace(term, kills=("a",)))
        if isinstance(term, Binary) and term.op == "add":
            yield from (replace(term, op=op) for op in ("sub", "xor"))


def _other_operands(statement: Statement) -> Iterator[Body]:
    return ((variant,) for variant in edits.term_variants(statement, _other_terms))


def _other_statements(statement: Statement) -> Iterator[Body]:
    for term in [each for each in tree.terms(statement) if _is_int(each) and not isinstance(each, Compare)]:
        through_local = edits.term_variants(statement, partial(_as_local, term))
        yield from ((tree.Assign(_FRESH, term), variant) for variant in through_local)
        if not tree.bodies(statement):  # Other ways to make the value count.
            uses = tree.Return(term), tree.Write(_FRESH, Const(0), term), tree.Invoke(tree.Call(arguments=(term,)))
            yield from ((use,) for use in uses)
    if isinstance(statement, (*_STORES, tree.Invoke)):
        yield from ((effect,) for effect in _EFFECTS)
    yield from ((other,) for other in (*_other_constructs(statement), *_other_fills(statement)))
    yield from ((tree.If(_ALWAYS, (statement,)),), (tree.Repeat(Const(1), (statement,)),))
    inner = tree.bodies(statement)
    for arm, body in enumerate(inner):
        emptied = tree.with_bodies(statement, (*inner[:arm], (), *inner[arm + 1 :]))
        yield from ((*body, emptied), (emptied, *body))
    yield (tree.with_bodies(statement, inner[::-1]),)


def _as_local(wanted: Term, term: Term) -> list[Term]:
    return [Local(_FRESH)] if term is wanted else []


def _other_constructs(statement: Statement) -> Iterator[Statement]:
    if isinstance(statement, tree.Loop):
        # A JIT unrolls one of these, peels another, and splits the third in two.
        yield from (tree.Repeat(count, statement.body, statement.label) for count in (Const(8), _INPUT))
        yield tree.For(_FRESH, tree.constant(LONG, 0), tree.constant(LONG, 8), 1, statement.body, statement.label)
    if isinstance(statement, (tree.Repeat, tree.For)):
        count = statement.count if isinstance(statement, tree.Repeat) else statement.stop
        test = Compare("less", Local(_FRESH), count)
        counting = (tree.Assign(_FRESH, Binary("add", Local(_FRESH), Const(1))), *statement.body)
        yield tree.Repeat(count, statement.body, statement.label)
        yield from (loop(test, counting, statement.label) for loop in (tree.While, tree.DoWhile))
    elif isinstance(statement, tree.If):
        yield tree.Switch(_INPUT, (statement.then, statement.otherwise))
    elif isinstance(statement, tree.Switch):
        yield replace(statement, arms=((), *statement.arms))


def _other_fills(statement: Statement) -> Iterator[Statement]:
    """A JIT inlines the library's fill, which is a loop of stores."""
    match statement:
        case tree.StoreElement(array, index, value):
            yield tree.Fill(array, index, Binary("add", index, Const(1)), value)
        case tree.Fill(array, start, stop, value):
            yield tree.For(_FRESH, start, stop, 1, (tree.StoreElement(array, Local(_FRESH), value),))
        case tree.For(counter, start, stop, 1, (tree.StoreElement(array, Local(name), value),)) if name == counter:
            yield tree.Fill(array, start, stop, value)


def _other_surroundings(body: Body) -> Iterator[Body]:
    yield from ((tree.If(_ALWAYS, body),), (tree.Repeat(Const(1), body),))
    if len(body) > 1:  # The last statement may return, and so end the loop.
        yield tree.Repeat(Const(2), body[:-1]), body[-1]
    for position in range(len(body) + 1):
        for filler in (_EFFECTS[2], tree.Assign(_FRESH, _INPUT)):
            yield (*body[:position], filler, *body[position:])
    for position, (first, second) in enumerate(pairwise(body)):
        yield (*body[:position], second, first, *body[position + 2 :])
