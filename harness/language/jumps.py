"""Where `break` and `continue` go."""

from collections.abc import Iterator, Sequence

from harness.language.tree import Block, Body, Break, Continue, Loop, bodies

Scope = Loop | Block


def target(jump: Break | Continue, scopes: Sequence[Scope]) -> int | None:
    """The position in `scopes`, outermost first, of the statement that the jump leaves or repeats."""
    for position in reversed(range(len(scopes))):
        scope = scopes[position]
        if isinstance(scope, Block):
            if jump.label == scope.label:
                return position if isinstance(jump, Break) else None
        elif jump.label in (None, scope.label):
            return position
    return None


def stray_jumps(body: Body, scopes: tuple[Scope, ...] = ()) -> Iterator[Break | Continue]:
    """The jumps without a target. A tree is a valid program exactly if it has none."""
    for statement in body:
        if isinstance(statement, (Break, Continue)) and target(statement, scopes) is None:
            yield statement
        for inner in bodies(statement):
            yield from stray_jumps(inner, (*scopes, statement) if isinstance(statement, Scope) else scopes)
