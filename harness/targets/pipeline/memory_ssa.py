"""The memory graph made anew, in any control flow, and the `floating-writes` form.

In that form a write leaves the control flow. It names the state before it, and is anchored where it stood. Whatever
can see a location has a `memory_use` ahead of it, unless that state is sure to be there. A call sees what it kills.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Final

from harness.subjects.analysis.cleanup import clean_up
from harness.targets.pipeline.ssa import Editor, Variable
from oracles.graph import ANY, Graph, Node, killed_by
from oracles.graph_view import view_of
from oracles.locations import is_killed
from oracles.ops import OPS
from oracles.view import Effect

# These read memory, or may leave the method. An `anchor` stands where it may deoptimize, as does a frame state.
_SEE_ALL: Final = frozenset({"read", "copy", "clone", "new_array_from", "return", "throw", "check", "invoke", "anchor"})


def with_exact_states(graph: Graph) -> Graph:
    """A last access may be any node with a place. It becomes the state that its location has there."""
    return clean_up(Graph(_rebuilt(graph)[0].nodes))


def with_floating_writes(graph: Graph) -> Graph:
    """The graph must be open. A write stays fixed if it keeps a frame state, or overlaps another location."""
    view, nodes = graph.derived(view_of), graph.nodes
    editor, memory = _rebuilt(graph)
    apart = _locations_apart(graph)
    floating = {
        id for id, node in nodes.items() if node.op == "write" and node.state is None and node.location in apart
    }
    locations = sorted({str(nodes[id].location) for id in floating})
    used_at: dict[int, int] = {}
    for block in view.flow.order:
        last = block
        for id in view.fixed[block][1:]:
            node, point = nodes[id], view.point[id]
            if id in floating:
                state = memory(str(node.location)).at(point - 1)
                editor.change(id, op="floating_write", next=(), last_access=state, anchor=last)
                editor.change(last, next=node.next)
                continue
            sees_all = node.op in _SEE_ALL or node.state is not None
            for location in [each for each in locations if sees_all or is_killed(each, killed_by(node))]:
                state = memory(location).at(point - 1)
                is_fixed = state in view.point and state not in floating
                if not is_fixed and not (state in used_at and view.precedes(used_at[state], point)):
                    used_at[state] = point
                    use = editor.add(Node(0, "memory_use", (state,), (id,), location=location))
                    editor.change(last, next=(use,))
                    last = use
            last = id
    return clean_up(Graph(editor.nodes))


def _rebuilt(graph: Graph) -> tuple[Editor, Callable[[str], Variable]]:
    """The old memory phis are left with no user."""
    view, editor = graph.derived(view_of), Editor(graph)

    @cache
    def memory(location: str) -> Variable:
        kills = {view.point[id]: id for id in view.candidates(location) if view.effect(id, location) is Effect.KILLS}
        return Variable(graph, editor, kills, Node(0, "memory_phi", location=location))

    for id, node in graph.nodes.items():
        if node.last_access is not None:
            access = view.reads[id].last_access if id in view.reads else None
            editor.change(id, last_access=None if access is None else memory(str(node.location)).at(view.point[access]))
    return editor, memory


def _locations_apart(graph: Graph) -> set[str]:
    """Those that overlap no other. All the locations of a type of array may."""
    accesses = [node for node in graph.nodes.values() if OPS[node.op].takes != "memory" and node.location]
    names = {name for node in accesses for name in (node.location, node.source) if name}
    listed = {name for node in accesses if node.kills for name in (node.location, *node.kills)}
    stems = Counter(name.partition("[")[0] for name in names)
    return set() if ANY in names else {name for name in names - listed if stems[name.partition("[")[0]] == 1}
