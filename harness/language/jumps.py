"""Where `break` and `continue` go."""

from collections.abc import Sequence

from harness.language.tree import Block, Break, Continue, Loop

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
