"""The whole program inside another construct."""

from collections.abc import Iterator
from typing import Any, Final

from msgspec.structs import replace

from harness.generate.neighbours.way import AS_IT_IS, Aspect, Way, new_parameter
from harness.language import edits, mentions, tree
from harness.language.tree import Body, Compare, Const, Local, Program
from oracles.types import OBJECT

_CONSTRUCTS: Final = ("in a loop", "in a branch", "under a handler", "under a lock", "in a helper")


def nesting(program: Program) -> Iterator[Way[Program]]:
    yield Way("the program", (Aspect("nesting", AS_IT_IS, _CONSTRUCTS),), _nested)


def inside(construct: str, body: Body, program: Program) -> Body:
    """The loop is short and the branch nearly always taken, which a compiler cannot know."""
    input = new_parameter(program)
    constructs: dict[str, tree.Statement] = {
        "in a loop": tree.Repeat(input, body),
        "in a branch": tree.If(Compare("less", input, Const(1000)), body),
        "under a handler": tree.TryCatch(body, ()),
        "under a lock": tree.Synchronized(tree.Shared(OBJECT, 2), body),
    }
    return (constructs[construct],)


def _nested(program: Program, nesting: str) -> Program:
    if nesting == "in a helper":
        return _as_helper(program)
    # A `return` would leave the loop on its first trip.
    end = len(program.body) - (bool(program.body) and isinstance(program.body[-1], tree.Return))
    return replace(program, body=inside(nesting, program.body[:end], program) + program.body[end:])


def _as_helper(program: Program) -> Program:
    def as_local(node: Any) -> Any:
        return Local(f"given{node.index}", node.type) if isinstance(node, tree.Param) else node

    arguments = tuple(mentions.signature(program))
    body = edits.map_program(Program(program.body), as_local).body
    helpers = (*program.helpers, tree.Helper("outlined", tuple(map(as_local, arguments)), body))
    return replace(program, helpers=helpers, body=(tree.Apply("outlined", arguments, "x"), tree.Return(Local("x"))))
