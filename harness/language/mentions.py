"""What a program mentions: its locals, parameters and locations, and the heap that it needs."""

from harness.language.tree import (
    Apply,
    Assign,
    Body,
    For,
    LoadField,
    Local,
    New,
    NewArray,
    Null,
    Param,
    Program,
    Read,
    Shared,
    Statement,
    StoreField,
    TryCatch,
    Write,
    nodes,
    statements,
    terms,
    type_of,
)
from oracles.heap import REFERENCE_TYPES, Field, Layout


def assigned(statement: Statement) -> Local | None:
    """The local that a statement itself assigns."""
    if isinstance(statement, Assign):
        return Local(statement.name, type_of(statement.value))
    if isinstance(statement, (For, TryCatch, Apply)) and statement.name is not None:
        return Local(statement.name, statement.type if isinstance(statement, Apply) else "int")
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
    return sorted({node.location for node in nodes(program) if isinstance(node, (Read, Write))})


def layout(program: Program) -> Layout:
    """The heap that the program needs: a pool for each type that it mentions, and its fields by name."""
    types = {each.type for helper in program.helpers for each in helper.parameters}
    types.update(helper.type for helper in program.helpers)
    fields: set[Field] = set()
    statics: set[Field] = set()
    for node in nodes(program):
        if isinstance(node, (LoadField, StoreField)):
            (statics if node.object is None else fields).add(node.field)
        if isinstance(node, (Local, Param, Null, Shared, NewArray, New, LoadField)):
            types.add(type_of(node))
    pools = tuple([type for type in REFERENCE_TYPES if type in types])
    return Layout(pools, tuple(sorted(fields)), tuple(sorted(statics)), program.array_length)
