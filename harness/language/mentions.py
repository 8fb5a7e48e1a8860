"""What a program mentions: its locals, parameters and locations, and the heap that it needs."""

from functools import lru_cache
from typing import Final

from harness.language import tree
from harness.language.tree import Body, Field, Local, Param, Program, Statement, nodes, statements, terms, type_of
from oracles.heap import Layout
from oracles.types import ELEMENTS, OBJECT, REFERENCE_TYPES

# A reference of any other kind of term comes from one of these.
_SOURCES: Final = (Local, Param, tree.Null, tree.Shared, tree.New, tree.NewArray, tree.LoadField, tree.Op)


def assigned(statement: Statement) -> Local | None:
    """The local that a statement itself assigns."""
    if isinstance(statement, tree.Assign):
        return Local(statement.name, type_of(statement.value))
    if isinstance(statement, tree.For):
        return Local(statement.name, type_of(statement.start))
    if isinstance(statement, (tree.TryCatch, tree.Apply, tree.Dispatch)) and statement.name is not None:
        return Local(statement.name) if isinstance(statement, tree.TryCatch) else Local(statement.name, statement.type)
    return None


def locals_of(body: Body) -> list[Local]:
    """The locals that a body reads or assigns, in order of appearance."""
    mentioned = (node for statement in statements(body) for node in (assigned(statement), *terms(statement)))
    return list(dict.fromkeys(node for node in mentioned if isinstance(node, Local)))


def signature(program: Program) -> list[Param]:
    """The parameters that the program uses, by index."""
    return sorted({node for node in nodes(program) if isinstance(node, Param)}, key=lambda param: param.index)


def parameters(program: Program) -> list[int]:
    return [param.index for param in signature(program)]


def locations(program: Program) -> list[str]:
    """The locations that the program reads or writes."""
    return sorted({node.location for node in nodes(program) if isinstance(node, (tree.Read, tree.Write))})


# The evaluator asks for each program of a batch, and then a writer asks for each again.
@lru_cache(maxsize=256)
def layout(program: Program) -> Layout:
    """The heap that the program needs: a pool for each type that it mentions, and its fields by name."""
    types = {each.type for helper in program.helpers for each in helper.parameters}
    types.update(helper.type for helper in program.helpers)
    fields: set[Field] = set()
    statics: set[Field] = set()
    for node in nodes(program):
        if isinstance(node, (tree.LoadField, tree.StoreField)):
            (statics if node.object is None else fields).add(node.field)
        if isinstance(node, _SOURCES):
            types.add(type_of(node))
    of_classes = {field for each in program.classes for field in each.fields}
    types.update([field.type for field in of_classes], [OBJECT] if program.classes else [])
    types.update([ELEMENTS[type].name for type in types if type in ELEMENTS])
    pools = tuple([type for type in REFERENCE_TYPES if type in types])
    shared = tuple(sorted(fields - of_classes))
    return Layout(pools, shared, tuple(sorted(statics)), program.array_length, program.hierarchy)
