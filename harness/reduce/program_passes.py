"""Reduction on the program tree, so that every candidate is a valid program.

It is deterministic. Unless its budget runs out, the result is 1-minimal: no single statement can be deleted or
unwrapped, and no single term simplified, without losing the failure.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import Final

from msgspec.structs import replace

from harness.language import edits, mentions, tree
from harness.language.tree import Body, Program, Statement, Term
from harness.language.validity import is_valid
from harness.reduce.class_passes import remove_classes
from harness.reduce.feature_passes import (
    erase_types,
    remove_helpers,
    round_constants,
    simplify_everywhere,
    simplify_memory,
)
from harness.reduce.problem import Problem
from harness.reduce.simpler import simpler_statements, simpler_terms
from harness.reduce.simpler import sort_key as sort_key
from oracles.types import TYPES

# Passes that try pairs of changes are quadratic, so they wait until the case is this small.
_SMALL: Final = 14


def reduce_program(program: Program, keeps: Callable[[Program], bool], deadline: float | None = None) -> Program:
    """The smallest program found for which `keeps` still holds. `deadline` is a `time.time()`."""
    passes = [
        *(delete_runs, unwrap, remove_helpers, remove_classes, simplify_memory, simplify_statements, simplify_terms),
        *(unify_names, simplify_everywhere, round_constants, rearrange, unroll, erase_types, delete_pairs),
    ]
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
    _offer_statements(problem, simpler_statements)


def simplify_terms(problem: Problem[Program]) -> None:
    def candidates(statement: Statement) -> Iterator[Body]:
        return ((variant,) for variant in edits.term_variants(statement, simpler_terms))

    _offer_statements(problem, candidates)


def unify_names(problem: Problem[Program]) -> None:
    """Two locations become one, or two locals do."""

    def candidates(program: Program) -> Iterator[Program]:
        assigned = {local.name for local in map(mentions.assigned, tree.all_statements(program)) if local}
        for field, names in (("location", mentions.locations(program)), ("name", sorted(assigned))):
            for kept, dropped in combinations([name for name in names if name != "final"][:6], 2):
                yield edits.map_program(program, partial(_renaming, field, dropped, kept))

    problem.offer_each(candidates)


def _renaming(field: str, old: str, new: str, node: Statement | Term) -> Statement | Term:
    if field == "location" and isinstance(node, tree.Call):
        return replace(node, kills=tuple(dict.fromkeys(new if name == old else name for name in node.kills)))
    return replace(node, **{field: new}) if getattr(node, field, None) == old else node


def rearrange(problem: Problem[Program]) -> None:
    """Substitutes an assigned value for its local, or returns it early, or returns one local of a result."""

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
    return assignment.value if node == mentions.assigned(assignment) else node


def unroll(problem: Problem[Program]) -> None:
    """A loop becomes the end of one trip and the start of the next, which is all that unrolling brings together."""

    def trip(loop: tree.Loop, number: int) -> Body:
        if not isinstance(loop, tree.For):
            return loop.body
        type, first = tree.type_of(loop.start), getattr(loop.start, "value", 0)
        count = tree.constant(type, TYPES[type].normalize(first + number * loop.step))
        return edits.map_program(Program(loop.body), partial(_inlining, tree.Assign(loop.name, count))).body

    def candidates(statement: Statement) -> Iterator[Body]:
        if isinstance(statement, tree.Loop):
            first, second = trip(statement, 0), trip(statement, 1)
            yield from (first[cut:] + second[: cut + 1] for cut in range(len(first)))

    if tree.size(problem.best) <= _SMALL:
        _offer_statements(problem, candidates)


def delete_pairs(problem: Problem[Program]) -> None:
    """Two statements go at once, deleted or unwrapped, where each is needed only because of the other."""

    once = edits.each_statement(lambda statement: ((), *filter(None, tree.bodies(statement))))

    def candidates(program: Program) -> Iterator[Program]:
        return (
            second for first in edits.program_variants(program, once) for second in edits.program_variants(first, once)
        )

    if 5 < tree.size(problem.best) <= _SMALL:
        problem.offer_each(candidates)


def _offer_bodies(problem: Problem[Program], change: Callable[[Body], Iterable[Body]]) -> None:
    problem.offer_each(lambda program: edits.program_variants(program, change))


def _offer_statements(problem: Problem[Program], change: Callable[[Statement], Iterable[Body]]) -> None:
    _offer_bodies(problem, edits.each_statement(change))
