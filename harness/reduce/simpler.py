"""What "smaller" means for programs, and the simpler things that a statement or a term can become."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Final, TypeVar, assert_never

from msgspec.structs import replace

from harness.language import tree
from harness.language.features import features_of
from harness.language.syntax.printer import render_inline
from harness.language.tree import Body, Compare, Const, Expression, Param, Program, Statement, Term
from oracles.heap import default
from oracles.operations import OPERATIONS
from oracles.types import INT, OBJECT, element_of, is_array, is_int, is_number, is_reference
from oracles.values import CELLS

T = TypeVar("T")

# How much each construct adds to the effort of reading a case. `repeat` is the plainest loop, and always ends.
_EFFORT: Final[dict[type, int]] = {
    tree.Assign: 1, tree.Return: 0, tree.Write: 1, tree.Invoke: 0, tree.Break: 1, tree.Continue: 2,
    tree.If: 1, tree.Block: 2, tree.Repeat: 5, tree.Switch: 7, tree.While: 9, tree.DoWhile: 10,
    Const: 1, Param: 2, tree.Local: 2, tree.Read: 4, tree.Call: 6, tree.Binary: 2, Compare: 1,
    tree.StoreField: 3, tree.StoreElement: 4, tree.Fill: 6, tree.Copy: 7, tree.Throw: 2, tree.Apply: 8,
    tree.For: 8, tree.Synchronized: 6, tree.TryCatch: 7, tree.TryFinally: 9,
    tree.Null: 2, tree.Shared: 1, tree.LoadField: 6, tree.LoadElement: 7, tree.Length: 4,
    tree.New: 5, tree.NewArray: 5, tree.Clone: 7,
    tree.TypedConst: 2, tree.Op: 5, tree.OpStatement: 8, tree.Construct: 7, tree.Cast: 4, tree.InstanceOf: 5,
    tree.Dispatch: 12,
}  # fmt: skip
# A case shows what its bug needs only if it has shed every feature that it can.
_FEATURE_EFFORT: Final = 12
_BRANCHES: Final = (tree.If, tree.Switch, tree.Repeat, tree.While, tree.DoWhile)
_LOADS: Final = (tree.LoadField, tree.LoadElement, tree.Length, tree.Clone)
_PLAIN_TEST: Final = Compare("less", Param(0), Const(1))
_PLAIN_CALL: Final = tree.Invoke(tree.Call())
_PLAIN_WRITE: Final = tree.Write("a", Const(0), Const(1))


def sort_key(program: Program) -> tuple[int, int, int, str]:
    """What "smaller" means.

    Fewer statements come first, since that is a case's size. Then less effort to read, in which a branch on
    anything but a parameter counts against a case, because no input could steer it. Shorter text and then the
    alphabet break ties, so that equal failures tend to end as the same text.
    """
    effort = sum(map(_effort, tree.nodes(program))) + _FEATURE_EFFORT * len(features_of(program))
    text = render_inline(program)
    return tree.size(program), effort, len(text), text


def _effort(node: Statement | Term) -> int:
    effort = _EFFORT[type(node)]
    if (isinstance(node, tree.Call) and node.kills != ("any",)) or (
        isinstance(node, (Param, tree.Local, tree.Shared, tree.NewArray)) and node.type not in (INT, OBJECT, f"{INT}[]")
    ):
        effort += 1
    elif isinstance(node, _BRANCHES) and (tests := tree.operands(node)):
        tested = tests[0].left if isinstance(tests[0], Compare) else tests[0]
        effort += 0 if isinstance(tested, Param) else 3
        effort += isinstance(tests[0], Compare) and replace(tests[0], left=Param(0)) != _PLAIN_TEST
    return effort


def simpler_statements(statement: Statement) -> Iterator[Body]:
    for simpler in _replacements(statement):
        yield simpler if isinstance(simpler, tuple) else (simpler,)
    if isinstance(statement, (tree.Break, tree.Continue)):
        yield (replace(statement, label=None),)
    elif isinstance(statement, tree.Invoke):
        yield from ((tree.Return(value),) for value in statement.call.arguments)
    else:
        for term in tree.terms(statement):
            if isinstance(term, tree.Call):
                yield (tree.Invoke(term),)
            elif isinstance(term, (tree.Local, tree.Read, tree.LoadField, tree.LoadElement)):
                yield (tree.Return(term),)
            if isinstance(term, (*_LOADS, tree.Op, tree.Cast)):
                yield from ((tree.Assign("unused", term),), (_PLAIN_CALL,))


def _replacements(statement: Statement) -> Iterator[Statement | Body]:
    match statement:
        case tree.While() | tree.DoWhile():
            yield tree.Repeat(Param(0), statement.body, statement.label)
            yield tree.If(_PLAIN_TEST, statement.body)
        case tree.Repeat():
            yield tree.If(_PLAIN_TEST, statement.body)
        case tree.For(_, start, stop, step, body, label):
            yield from (tree.If(_PLAIN_TEST, body), tree.Repeat(Param(0), body, label))
            if isinstance(start, Const) and isinstance(stop, Const):
                trips = Const(len(range(start.value, stop.value, step)))
                yield from (tree.Repeat(trips, body, label), replace(statement, start=Const(0), stop=trips, step=1))
            yield replace(statement, step=1 if step > 0 else -1)
            yield replace(statement, step=step // 2 or 1)
        case tree.Switch(value, arms):
            for first, second in combinations(arms[:6], 2):
                yield tree.If(_PLAIN_TEST, first, second)
            for dropped in range(len(arms) if len(arms) > 2 else 0):
                yield tree.Switch(value, arms[:dropped] + arms[dropped + 1 :])
        case tree.If(condition, then, otherwise):
            yield tree.If(condition, otherwise, then)
        case tree.Continue(label):
            yield tree.Break(label)
        case tree.Write(state=state):
            yield from (replace(statement, state=fewer) for fewer in (None, *_one_fewer(state or ())))
        case tree.Invoke(call):
            yield from (replace(_PLAIN_WRITE, location=name) for name in ("a", *call.kills) if name != "any")
        case tree.StoreField() | tree.StoreElement():
            yield from (_PLAIN_CALL, _PLAIN_WRITE, replace(_PLAIN_WRITE, value=statement.value))
        case tree.Copy(target=array) | tree.Fill(array=array):
            yield from (_PLAIN_CALL, _plain_store(array))
            yield tree.Fill(array, Const(0), Const(1), plainest(element_of(tree.type_of(array))))
        case tree.OpStatement(_, operands):
            yield from (_PLAIN_CALL, *(_plain_store(each) for each in operands if is_array(tree.type_of(each))))
        case tree.Apply(helper, arguments, name, type) | tree.Dispatch(helper, arguments, name, type):
            yield from (_PLAIN_CALL, replace(statement, name=None), tree.Apply(helper, arguments, name, type))
            if name is not None:
                yield tree.Assign(name, plainest(type))
        case tree.Throw(code):
            yield tree.Return(code)
        case tree.Synchronized(_, body):
            yield from ((_PLAIN_CALL, *body), (*body, _PLAIN_CALL))
        case tree.TryCatch(body, handler):
            yield from (replace(statement, name=None), body + handler, tree.If(_PLAIN_TEST, body, handler))
            yield (*body, tree.If(_PLAIN_TEST, handler))
        case tree.TryFinally(body, cleanup):
            yield from (body + cleanup, tree.TryCatch(body, cleanup))
        case tree.Assign() | tree.Return() | tree.Break() | tree.Block():
            pass
        case _:
            assert_never(statement)


def plainest(type: tree.Type) -> Expression:
    return tree.Shared(type) if is_reference(type) else tree.constant(type, default(type))


def _plain_store(array: Expression) -> Statement:
    element = element_of(tree.type_of(array))
    return tree.StoreElement(array, Const(0), tree.constant(element, 1) if is_number(element) else plainest(element))


def simpler_terms(term: Term) -> Iterator[Term]:
    """Each has the term's type. A comparison stays a comparison, since a condition must be one."""
    if isinstance(term, Compare):
        yield _PLAIN_TEST
        yield from (replace(_PLAIN_TEST, left=term.left), Compare("less", term.left, term.right))
        yield replace(term, negated=False) if is_reference(tree.type_of(term.left)) else term
        return
    if isinstance(term, tree.Call):
        yield from (tree.Call(), replace(term, kills=("any",)), replace(term, state=None), replace(term, throws=False))
        yield from (replace(term, kills=fewer) for fewer in _one_fewer(term.kills))
        yield from (replace(term, arguments=fewer) for fewer in _one_fewer(term.arguments))
        yield from (replace(term, state=fewer) for fewer in _one_fewer(term.state or ()))
    elif isinstance(term, tree.Read):
        yield replace(term, guard=None)
    type = tree.type_of(term)
    yield from (Const(0), Param(0)) if is_int(type) else (plainest(type),)
    if isinstance(term, tree.Binary):
        yield from (term.left, term.right, replace(term, op="add"))
    elif isinstance(term, (*_LOADS, tree.Op, tree.Construct, tree.Cast, tree.InstanceOf)):
        # A conversion may stand between a term and the nearest one of its type.
        yield from (inner for inner in islice(tree.terms(term), 8) if tree.type_of(inner) == type)
        yield from _plainer_sources(term, type)


def _plainer_sources(term: Expression, type: tree.Type) -> Iterator[Term]:
    if is_int(type):
        yield from (Const(1), Const(CELLS), tree.Read("a"))
    elif is_number(type):
        yield from (tree.constant(type, 1), tree.operation(OPERATIONS[f"{INT}.to_{type}"], [Param(0)]))
    elif is_reference(type):
        yield tree.NewArray(type, Const(CELLS)) if is_array(type) else tree.New()
    if isinstance(term, tree.LoadField) and term.field.volatile:
        yield tree.Call()
    if isinstance(term, tree.Op):
        if tree.row_of(term).sign:
            yield replace(term, op=f"{type}.add")
        yield from (tree.LoadElement(each, Const(0)) for each in term.operands if is_array(tree.type_of(each)))


def _one_fewer(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    return (items[:position] + items[position + 1 :] for position in range(len(items)))
