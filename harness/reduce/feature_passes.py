"""The reduction passes for programs with features. They remove features, so that one bug's cases end alike."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import permutations
from typing import Any, Final

from msgspec.structs import replace

from harness.language import edits, mentions, tree
from harness.language.features import features_of
from harness.language.tree import Body, Const, Field, Helper, Local, Param, Program, Statement, Term
from harness.reduce.problem import Problem
from harness.reduce.simpler import simpler_terms
from oracles.operations import OPERATIONS
from oracles.types import INT, NUMBER_TYPES, is_array, is_int, is_reference
from oracles.values import CELLS

# Constants are reduced to these. The smallest that still fails would differ from case to case, and be fragile.
_ROUND: Final = (1, 2, 3, 4, 8, 16, 32, 50, 100, 200, 500, 1000, 2000)
_Node = Statement | Term
_FIELD_ACCESSES: Final = (tree.LoadField, tree.StoreField)


def remove_helpers(problem: Problem[Program]) -> None:
    """Deletes a helper with its calls, inlines it, makes it the program's body, or drops one of its parameters."""

    def candidates(program: Program) -> Iterator[Program]:
        for helper in reversed(program.helpers):
            others = replace(program, helpers=tuple([each for each in program.helpers if each is not helper]))
            yield edits.splice(others, partial(_inlined, replace(helper, body=())))
            yield edits.splice(others, partial(_inlined, helper))
            yield replace(others, body=helper.body)
            for position in range(len(helper.parameters)):
                fewer = replace(helper, parameters=helper.parameters[:position] + helper.parameters[position + 1 :])
                changed = replace(program, helpers=tuple([fewer if h is helper else h for h in program.helpers]))
                yield edits.map_program(changed, partial(_without_argument, helper.name, position))

    problem.offer_each(candidates)


def _inlined(helper: Helper, statement: Statement) -> Body:
    """Arguments stand in for parameters. That may change the meaning, which a candidate is free to do."""
    if not isinstance(statement, (tree.Apply, tree.Dispatch)) or statement.helper != helper.name:
        return (statement,)
    arguments = dict(zip(helper.parameters, statement.arguments, strict=True))

    def moved(node: _Node) -> _Node:
        if isinstance(node, Local) and node in arguments:
            return arguments[node]
        return edits.with_local(node, lambda name: f"{helper.name}_{name}")

    body = edits.map_program(Program(helper.body), moved).body
    if body and isinstance(body[-1], tree.Return):
        return (*body[:-1], tree.Assign(statement.name or f"{helper.name}_result", body[-1].value))
    return body


def _without_argument(helper: str, position: int, node: _Node) -> _Node:
    if isinstance(node, (tree.Apply, tree.Dispatch)) and node.helper == helper:
        return replace(node, arguments=node.arguments[:position] + node.arguments[position + 1 :])
    return node


def simplify_memory(problem: Problem[Program]) -> None:
    """All accesses to a field, a static or a type of array move to plainer memory, or to another's, together."""

    def candidates(program: Program) -> Iterator[Program]:
        layout = mentions.layout(program)
        spare = next(name for name in (*"abcd", "spare") if name not in mentions.locations(program) or name == "spare")
        for length in (CELLS, program.array_length // 2):
            yield replace(program, array_length=length)
        fields = sorted({*layout.fields, *layout.statics})
        for field in fields:
            yield edits.map_program(program, partial(_field_as_location, field, spare))
            yield edits.map_program(program, partial(_with_access, field, object=None))
            yield edits.map_program(program, partial(_with_access, field, field=replace(field, volatile=False)))
        for dropped, kept in permutations(fields[:5], 2):
            yield edits.map_program(program, partial(_with_access, dropped, field=kept))
        for type in layout.types:
            if is_array(type):
                yield edits.map_program(program, partial(_elements_as_location, type, spare))
                yield edits.retyped(program, {type: f"{INT}[]"})
        for type in NUMBER_TYPES:
            if "wide" in features_of(program) and not is_int(type):
                yield edits.retyped(program, {type: INT, f"{type}[]": f"{INT}[]"})

    problem.offer_each(candidates)


def _field_as_location(field: Field, location: str, node: _Node) -> _Node:
    if not isinstance(node, _FIELD_ACCESSES) or node.field != field:
        return node
    return tree.Read(location) if isinstance(node, tree.LoadField) else tree.Write(location, Const(0), node.value)


def _with_access(old: Field, node: _Node, **changes: Any) -> _Node:
    return replace(node, **changes) if isinstance(node, _FIELD_ACCESSES) and node.field == old else node


def _elements_as_location(type: tree.Type, location: str, node: _Node) -> _Node:
    if isinstance(node, tree.LoadElement) and tree.type_of(node.array) == type:
        return tree.Read(location, node.index)
    if isinstance(node, tree.StoreElement) and tree.type_of(node.array) == type:
        return tree.Write(location, node.index, node.value)
    return node


def erase_types(problem: Problem[Program]) -> None:
    """All at once, every value becomes an int, every access one of `@a`, and every other kill a call.

    A reference and its uses can change only together, which no other pass does.
    """

    def candidates(program: Program) -> Iterator[Program]:
        if features_of(program) and not program.helpers:
            yield Program(edits.splice(edits.map_program(program, _erased), _unlocked).body)

    problem.offer_each(candidates)


def _erased(node: _Node) -> _Node:
    operands = [each for each in tree.operands(node) if not isinstance(each, (Const, tree.Compare))]
    joined = reduce(partial(tree.Binary, "add"), operands) if operands else Const(0)
    match node:
        case Local(name):
            return Local(name)
        case Param(index):
            return Param(index)
        case tree.LoadField(field=Field(volatile=True)):
            return tree.Call(arguments=tuple(operands))
        case tree.LoadField() | tree.LoadElement():
            return tree.Read("a", joined)
        case tree.Op(op) if OPERATIONS[op].effect == "reads":
            return tree.Read("a", joined)
        case tree.StoreField() | tree.StoreElement() | tree.Copy() | tree.Fill() | tree.OpStatement():
            return tree.Write("a", Const(0), joined)
        case tree.Null() | tree.Shared() | tree.TypedConst() | tree.New() | tree.NewArray() | tree.Clone():
            return joined
        case tree.Op() | tree.Length() | tree.Construct() | tree.Cast() | tree.InstanceOf():
            return joined
    return node


def _unlocked(statement: Statement) -> Body:
    if not isinstance(statement, tree.Synchronized):
        return (statement,)
    return tree.Invoke(tree.Call(arguments=(statement.lock,))), *statement.body


def simplify_everywhere(problem: Problem[Program]) -> None:
    """Replaces all occurrences of a term at once. Changed one by one, two accesses would cease to alias."""

    def candidates(program: Program) -> Iterator[Program]:
        terms = list(dict.fromkeys(term for each in tree.all_statements(program) for term in tree.terms(each)))
        named = [term for term in terms if isinstance(term, (Param, Local, tree.Shared))]
        for term in terms:
            replacements = [*simpler_terms(term), *_rounder(term)]
            if isinstance(term, Param):
                replacements.append(replace(term, nullable=False))
            if is_reference(tree.type_of(term)) or isinstance(term, Param):
                replacements += [other for other in named[:12] if other.type == tree.type_of(term)]
            for new in replacements:
                yield edits.map_program(program, partial(_substituted, term, new))

    problem.offer_each(candidates)


def _substituted(old: Term, new: Term, node: _Node) -> _Node:
    return new if node == old else node


def round_constants(problem: Problem[Program]) -> None:
    def candidates(statement: Statement) -> Iterator[Body]:
        return ((variant,) for variant in edits.term_variants(statement, _rounder))

    problem.offer_each(lambda program: edits.program_variants(program, edits.each_statement(candidates)))


def _rounder(term: Term) -> list[Term]:
    type = tree.type_of(term)
    if isinstance(term, tree.Compare) or type not in NUMBER_TYPES:
        return []
    if isinstance(term, (Const, tree.TypedConst)):
        return [tree.constant(type, value) for value in _ROUND if value < abs(term.value) or value == -term.value]
    return [tree.constant(type, 1)]
