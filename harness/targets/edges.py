"""Failures in which a node can run before one that it needs. The edge that is broken says which bug that is."""

from typing import Final

from harness.targets.target import Traits

#: A broken edge is of the first kind if it takes a read out of its bounds, and otherwise of the second.
EDGE_KINDS: Final = ("dominance-chain", "order")


def broken(edge: str) -> Traits:
    return Traits([f"node runs before {edge}"])


#: A scheduler that forgets one sort of edge breaks only that. One that breaks this one may break any.
PLAIN_EDGE: Final = broken("its operand")


def family_of(kind: str) -> str:
    """The same for the kinds that one bug gives by chance."""
    return EDGE_KINDS[0] if kind in EDGE_KINDS else kind
