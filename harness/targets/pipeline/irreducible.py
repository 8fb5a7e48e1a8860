"""The `irreducible` form: each loop nest gets a second entry, into its innermost loop.

On-stack replacement enters a loop so, with values from the interpreter. Here they come from a copy of the path that
leads there from the nest's header, and each branch off that path joins the original. A parameter picks the entry.
Both compute the same, so the program still says what every run must do.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from msgspec.structs import replace

from harness.targets.pipeline.memory_ssa import with_exact_states
from harness.targets.pipeline.ssa import Editor, Variable
from oracles.checks import judge_of
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.ops import ADDRESSES, FIXED, MERE_GUARDS, PHIS, Opcode, yielding

# No phi can join these, so each user gets one of its own.
_PER_USER: Final = yielding("condition") | yielding("state") | ADDRESSES
_UNMARKED: Final[dict[Opcode, Opcode]] = {"loop_begin": "merge", "loop_end": "end", "loop_exit": "begin"}


def with_side_entries(graph: Graph) -> Graph:
    """The graph must be reducible, in the open form, with fixed writes. One without a loop stays as it is."""
    paths = list(_paths_into_loops(graph))
    if not paths:
        return graph
    editor = Editor(graph)
    _unmark(editor, {id for path in paths for id in path if graph.nodes[id].op == "loop_begin"})
    editor.change(graph.derived(view_of).flow.entry, irreducible=True)
    copies = {id: copy for path in paths for id, copy in _copy_path(editor, path).items()}
    _Repair(graph, editor, copies).run()
    return with_exact_states(Graph(editor.nodes))


def _paths_into_loops(graph: Graph) -> Iterator[list[int]]:
    """For each nest, the fixed nodes from its forward `end` to the middle or the first of those that lie deepest.

    After an entry in the middle, the cycle dominates few of its exits. After one at the top it dominates them all.
    """
    judge, around = graph.derived(judge_of), graph.derived(Loops).around
    view = judge.view
    nests: dict[int, list[int]] = {}
    for point, block in enumerate(view.block_at):
        if around[block] and len(graph.nodes[view.node_at[point]].next) == 1:
            nests.setdefault(around[block][0], []).append(point)
    for header, points in nests.items():
        depth = max(len(around[view.block_at[point]]) for point in points)
        deepest = [point for point in points if len(around[view.block_at[point]]) == depth]
        goal = deepest[len(deepest) // 2 if len(deepest) % 2 else 0]
        path = [id for block in judge.paths.route(view.top[header], goal) for id in view.fixed[block]]
        yield [graph.nodes[header].ends[0], *path[: path.index(view.node_at[goal]) + 1]]


def _unmark(editor: Editor, headers: set[int]) -> None:
    """A loop with a second entry has no header, so it is made of plain merges."""
    marks = [id for id, node in editor.nodes.items() if id in headers or node.loop in headers]
    for id in marks + [end for header in headers for end in editor.nodes[header].ends[1:]]:
        editor.change(id, op=_UNMARKED[editor.nodes[id].op], loop=None)


def _copy_path(editor: Editor, path: list[int]) -> dict[int, int]:
    """Returns the copy of each fixed node on the path, and of each that begins a branch off it."""
    nodes, on_path = editor.nodes, set(path)
    lasts = [path[-1], *(to for id in path[:-1] for to in nodes[id].next if to not in on_path)]
    copies = {id: editor.add(nodes[id]) for id in dict.fromkeys(path + lasts)}
    for id, following in pairwise(path):
        editor.change(copies[id], next=tuple(copies[to] for to in nodes[id].next))
        if nodes[following].ends:
            editor.change(copies[following], ends=(copies[id],))
    for id in lasts:
        ends = editor.add(Node(0, "end")), editor.add(Node(0, "end"))
        editor.add(Node(0, "merge", ends=ends, next=nodes[id].next))
        editor.change(id, next=ends[:1])
        editor.change(copies[id], next=ends[1:])

    # The nest's forward `end` becomes the choice between two new ones.
    entry, header = path[:2]
    end = editor.add(Node(0, "end"))
    editor.change(header, ends=(end, *nodes[header].ends[1:]))
    ways = [editor.add(Node(0, "begin", next=(to,))) for to in (copies.pop(entry), end)]
    editor.change(entry, op="if", next=tuple(ways), inputs=(_is_side_entry(editor),))
    return copies


def _is_side_entry(editor: Editor) -> int:
    parameters = [node for node in editor.nodes.values() if node.op == "param"]
    ints = [node.index or 0 for node in parameters if node.type is None]
    index = max(ints) if ints else max((node.index or 0 for node in parameters), default=-1) + 1
    operands = editor.add(Node(0, "param", index=index)), editor.add(Node(0, "const", value=2))
    return editor.add(Node(0, "less", operands))


class _Repair:
    """Copies the phis and floating nodes that become ready on the path, and gives each use the one that reaches it."""

    def __init__(self, graph: Graph, editor: Editor, copies: dict[int, int]) -> None:
        self._old, self._editor, self._copies = graph.nodes, editor, dict(copies)
        # Only its control flow is asked for, which is complete.
        self._new = Graph(dict(editor.nodes))
        self._point = self._new.derived(view_of).point
        bounds = graph.derived(judge_of).bounds
        #: The fixed node at which each node becomes ready.
        self._home = {id: bounds.view.node_at[point] for id, point in bounds.ready.items()}
        self._users = [id for id in self._home if self._old[id].op not in _PER_USER | {"memory_phi"}]
        self._copies |= {
            id: editor.add(self._old[id]) for id in self._users if id not in copies and self._home[id] in copies
        }
        self._variables: dict[tuple[int, bool], Variable] = {}

    def run(self) -> None:
        for id in self._users:
            node, home = self._old[id], self._home[id]
            for user, at in [(id, home), *([(self._copies[id], self._copies[home])] if id in self._copies else ())]:
                if node.op in PHIS:
                    self._editor.change(user, merge=at, inputs=self._phi_inputs(node, at))
                elif node.op != "end":
                    self._editor.change(user, **self._edges(node, self._point[at]))

    def _phi_inputs(self, phi: Node, merge: int) -> tuple[int, ...]:
        """The copy of a merge has only the copy of one end. That of a nest's header has a new end, for the first."""
        assert phi.merge is not None
        by_end = dict(zip(self._new.nodes[phi.merge].ends, phi.inputs, strict=True))
        by_end |= {self._copies[end]: source for end, source in by_end.items() if end in self._copies}
        return tuple(self._use(by_end.get(end, phi.inputs[0]), self._point[end]) for end in self._new.nodes[merge].ends)

    def _edges(self, node: Node, point: int) -> dict[str, object]:
        edges: dict[str, object] = {"inputs": tuple(self._use(id, point, node.op == "anchor") for id in node.inputs)}
        for name in ("state", "guard", "anchor"):
            if (source := getattr(node, name)) is not None:
                edges[name] = self._use(source, point, is_control=name != "state")
        if node.last_access is not None:
            edges["last_access"] = self._use(self._home[node.last_access], point, is_control=True)
        return edges

    def _use(self, id: int, point: int, is_control: bool = False) -> int:
        node = self._old[id]
        if node.op in _PER_USER:
            return self._editor.add(replace(node, **self._edges(node, point)))
        if id not in self._copies:
            return id
        is_place = node.op in FIXED and (is_control or node.op in MERE_GUARDS)
        if (id, is_place) not in self._variables:
            home = self._home[id]
            definitions = {self._point[home]: id, self._point[self._copies[home]]: self._copies[id]}
            phi = None if is_place else Node(0, "phi")
            self._variables[id, is_place] = Variable(self._new, self._editor, definitions, phi)
        return self._variables[id, is_place].at(point)
