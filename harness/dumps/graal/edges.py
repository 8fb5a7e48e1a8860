"""What the edges of a dumped graph carry, for pictures."""

from typing import Final

from harness.dumps.graal.bgv import DumpGraph, DumpNode
from harness.pictures.panel import Carried, Input
from oracles.view import View

_BY_NAME: Final[dict[str, Carried]] = {"lastLocationAccess": "memory", "guard": "guard", "anchor": "guard"}
# These say how control flows, which the view knows.
_STRUCTURAL: Final = ("loopBegin", "merge", "loopExit")


def inputs_of(graph: DumpGraph, view: View) -> dict[int, list[Input]]:
    """What only a frame state keeps is left out: nearly every value is kept by several."""
    inputs = {}
    for id, node in graph.nodes.items():
        edges = [(source, name) for name, edge in node.inputs.items() if name not in _STRUCTURAL for source in edge]
        known = set(view.inputs[id])
        inputs[id] = [Input(source, _carried(node, name)) for source, name in edges if source in known]
    return inputs


def _carried(node: DumpNode, edge: str) -> Carried:
    if node.category in ("phi", "proxy"):
        return "memory" if node.kind.startswith("Memory") else "guard" if node.kind.startswith("Guard") else "data"
    return _BY_NAME.get(edge, "data")
