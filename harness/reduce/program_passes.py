"""Reduction on the program tree, so that every candidate is a valid program.

It is deterministic. Unless its budget runs out, the result is 1-minimal: no single statement can be deleted or
unwrapped, and no single term simplified, without losing the failure.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import Final, TypeVar

from msgspec.structs import replace

from harness.language import edits, tree
from harness.language.jumps import stray_jumps
from harness.language.printer import render_inline
from harness.language.tree import Body, Compare, Const, Param, Program, Statement, Term
from harness.reduce.problem import Problem

T = TypeVar("T")

# How much each construct adds to the effort of reading a case. `repeat` is the plainest loop, and always ends.
_EFFORT: Final[dict[type, int]] = {
    tree.Assign: 1, tree.Return: 0, tree.Write: 1, tree.Invoke: 0, tree.Break: 1, tree.Continue: 2,
    tree.If: 1, tree.Block: 2, tree.Repeat: 5, tree.Switch: 7, tree.While: 9, tree.DoWhile: 10,
    Const: 1, Param: 2, tree.Local: 2, tree.Read: 4, tree.Call: 6, tree.Binary: 2, Compare: 1,
    tree.StoreField: 3, tree.StoreElement: 4, tree.Fill: 6, tree.Copy: 7, tree.Throw: 2, tree.Apply: 8,
    tree.For: 6, tree.Synchronized: 6, tree.TryCatch: 7, tree.TryFinally: 9,
    tree.Null: 2, tree.Shared: 1, tree.LoadField: 5, tree.LoadElement: 6, tree.Length: 4,
    tree.New: 5, tree.NewArray: 5, tree.Clone: 7,
}  # fmt: skip
_PLAIN_TEST: Final = Compare("less", Param(0), Const(1))
# Passes that try pairs of changes are quadratic, so they wait until the case is this small.
_SMALL: Final = 14


def sort_key(program: Program) -> tuple[int, int, int, str]:
    """What "smaller" means.

    Fewer statements come first, since that is a case's size. Then less effort to read, in which a branch on
    anything but a parameter counts against a case, because no input could steer it. Shorter text and then the
    alphabet break ties, so that equal failures tend to end as the same text.
    """
    count = effort = 0
    for statement in tree.statements(program.body):
        count += 1
        effort += _EFFORT[type(statement)]
        for term in tree.terms(statement):
            effort += _EFFORT[type(term)]
            if isinstance(term, tree.Call) and term.kills != ("any",):
                effort += 1
        if tree.bodies(statement) and (steering := tree.operands(statement)):
            tested = steering[0].left if isinstance(steering[0], Compare) else steering[0]
            effort += 0 if isinstance(tested, Param) else 3
            effort += isinstance(steering[0], Compare) and replace(steering[0], left=Param(0)) != _PLAIN_TEST
    text = render_inline(program)
    return count, effort, len(text), text


def reduce_program(program: Program, keeps: Callable[[Program], bool], deadline: float | None = None) -> Program:
    """The smallest program found for which `keeps` still holds. `deadline` is a `time.time()`."""

    def is_valid(candidate: Program) -> bool:
        return next(stray_jumps(candidate.body), None) is None

    passes = (delete_runs, unwrap, simplify_statements, simplify_terms, unify_names, rearrange, delete_pairs)
    reduced = Problem(program, keeps, sort_key, deadline, is_valid).solve(passes)
    tidy = edits.renamed(reduced)
    return tidy if tidy != reduced and keeps(tidy) else reduced


def delete_runs(problem: Problem[Program]) -> None:
    """Long runs of statements first, so that a large case collapses in few steps."""

    def without_run(length: int, body: Body) -> Iterator[Body]:
        for start in reversed(range(0, len(body) if len(body) >= length else 0, length)):
            yield body[:start] + body[start + length :]

    length = 1 << max(0, tree.size(problem.best).bit_length() - 2)
    while length:
        _offer_bodies(problem, partial(without_run, length))
        length //= 2


def unwrap(problem: Problem[Program]) -> None:
    """A compound statement becomes one of its bodies."""
    _offer_statements(problem, tree.bodies)


def simplify_statements(problem: Problem[Program]) -> None:
    _offer_statements(problem, lambda statement: [(simpler,) for simpler in _simpler_statements(statement)])


def simplify_terms(problem: Problem[Program]) -> None:
    def candidates(statement: Statement) -> Iterator[Body]:
        for variant in edits.term_variants(statement, _simpler_terms):
            if not isinstance(variant, tree.Invoke) or isinstance(variant.call, tree.Call):
                yield (variant,)

    _offer_statements(problem, candidates)


def unify_names(problem: Problem[Program]) -> None:
    """Two locations become one, or two locals do."""

    def candidates(program: Program) -> Iterator[Program]:
        assigned = {s.name for s in tree.statements(program.body) if isinstance(s, tree.Assign)}
        for field, names in (("location", tree.locations(program)), ("name", sorted(assigned))):
            for kept, dropped in combinations([name for name in names if name != "final"][:6], 2):
                yield edits.map_program(program, partial(_renaming, field, dropped, kept))

    problem.offer_each(candidates)


def _renaming(field: str, old: str, new: str, node: Statement | Term) -> Statement | Term:
    if field == "location" and isinstance(node, tree.Call):
        return replace(node, kills=tuple(dict.fromkeys(new if name == old else name for name in node.kills)))
    return replace(node, **{field: new}) if getattr(node, field, None) == old else node


def rearrange(problem: Problem[Program]) -> None:
    """A value goes straight to where its local is used, or is returned in place of being assigned."""

    def candidates(body: Body) -> Iterator[Body]:
        for position, statement in enumerate(body):
            if isinstance(statement, tree.Assign):
                before, after = body[:position], body[position + 1 :]
                yield before + edits.map_program(Program(after), partial(_inlining, statement)).body
                yield (*before, tree.Return(statement.value))
            elif isinstance(statement, tree.Return):
                for used in tree.terms(statement):
                    if isinstance(used, tree.Local):
                        yield (*body[:position], tree.Return(used))

    if tree.size(problem.best) <= 2 * _SMALL:
        _offer_bodies(problem, candidates)


def _inlining(assignment: tree.Assign, node: Statement | Term) -> Statement | Term:
    return assignment.value if node == tree.Local(assignment.name) else node


def delete_pairs(problem: Problem[Program]) -> None:
    """Two statements go at once, deleted or unwrapped, where each is needed only because of the other."""

    def once(body: Body) -> Iterator[Body]:
        return edits.statement_variants(body, lambda statement: ((), *filter(None, tree.bodies(statement))))

    def candidates(program: Program) -> Iterator[Program]:
        return (Program(second) for first in once(program.body) for second in once(first))

    if 5 < tree.size(problem.best) <= _SMALL:
        problem.offer_each(candidates)


def _simpler_statements(statement: Statement) -> Iterator[Statement]:
    match statement:
        case tree.While() | tree.DoWhile():
            yield tree.Repeat(Param(0), statement.body, statement.label)
            yield tree.If(_PLAIN_TEST, statement.body)
        case tree.Repeat():
            yield tree.If(_PLAIN_TEST, statement.body)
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
            for location in ("a", *call.kills):
                if location != "any":
                    yield tree.Write(location, Const(0), Const(1))
    if isinstance(statement, (tree.Break, tree.Continue)):
        yield replace(statement, label=None)
    elif not isinstance(statement, tree.Invoke):
        for term in tree.terms(statement):
            if isinstance(term, tree.Call):
                yield tree.Invoke(term)
            elif isinstance(term, (tree.Local, tree.Read)):
                yield tree.Return(term)


def _simpler_terms(term: Term) -> Iterator[Term]:
    """A comparison stays a comparison, since its place allows nothing else."""
    if isinstance(term, Compare):
        yield _PLAIN_TEST
        yield from (replace(_PLAIN_TEST, left=term.left), Compare("less", term.left, term.right))
        return
    if isinstance(term, tree.Call):
        yield from (tree.Call(), replace(term, kills=("any",)), replace(term, state=None))
        yield from (replace(term, kills=fewer) for fewer in _one_fewer(term.kills))
        yield from (replace(term, arguments=fewer) for fewer in _one_fewer(term.arguments))
        yield from (replace(term, state=fewer) for fewer in _one_fewer(term.state or ()))
    elif isinstance(term, tree.Read):
        yield replace(term, guard=None)
    yield from (Const(0), Param(0))
    if isinstance(term, tree.Binary):
        yield from (term.left, term.right, replace(term, op="add"))


def _one_fewer(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    return (items[:position] + items[position + 1 :] for position in range(len(items)))


def _offer_bodies(problem: Problem[Program], change: Callable[[Body], Iterable[Body]]) -> None:
    problem.offer_each(lambda program: map(Program, edits.body_variants(program.body, change)))


def _offer_statements(problem: Problem[Program], change: Callable[[Statement], Iterable[Body]]) -> None:
    problem.offer_each(lambda program: map(Program, edits.statement_variants(program.body, change)))
