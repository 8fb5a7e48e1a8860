"""The chances that a run had to go wrong, each as a set of traits. Bugs are told apart by these (`reduce/rules.py`)."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from harness.analysis.hazards import Hazard, hazards
from harness.analysis.traits import traits
from harness.targets.edges import EDGE_KINDS, broken
from harness.targets.errors import crash_traits
from harness.targets.pipeline.compilation import Compilation, Run
from harness.targets.target import Traits
from oracles.bounds import Bounds
from oracles.checks import judge_of
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.ops import ADDRESSES, OPS
from oracles.order import order_faults
from oracles.placement import Placement
from oracles.view import View
from oracles.violations import Crash, InputAfterUse, StaleRead, Violation, leading


def witnesses(run: Run, log: str) -> dict[int, Traits]:
    """One for each node that is wrong in the run's leading way. None where only a reduced program tells anything."""
    first = leading(run.violations)
    if isinstance(first, Crash):
        return {0: crash_traits(first.error, log)}
    if run.graph is None or run.schedule is None or first.kind not in ("stale-read", "placement", *EDGE_KINDS):
        return {}
    alike = [violation for violation in run.violations if violation.kind == first.kind]
    if first.kind in EDGE_KINDS:
        # A read is also out of its bounds if some other node is misplaced. The edges themselves say which.
        bounds = run.graph.derived(judge_of).bounds
        alike = _first_causes(bounds, Placement(bounds, run.schedule)) or alike
    return {violation.node or 0: _traits(run, run.graph, violation) for violation in alike}


def _first_causes(bounds: Bounds, placement: Placement) -> list[Violation]:
    """A node that its user cannot see is astray, and takes its inputs along. What they cannot see is an accident."""
    faults, floating, astray = [*order_faults(bounds, placement, excused=())], placement.rank, set[int]()
    more = faults
    # The oracle names one fault of each user, and the next once that is excused.
    while pending := [fault.input for fault in more if isinstance(fault, InputAfterUse) and fault.input in floating]:
        for node in pending:
            if node in floating and node not in astray:
                astray.add(node)
                pending += bounds.view.inputs[node]
        more = [*order_faults(bounds, placement, excused=astray)]
    return [fault for fault in faults if fault.node not in astray]


def cleared(compilation: Compilation, run: Run) -> Iterator[Traits]:
    """The kills that alone held a read back, and that the scheduler would have passed had it overlooked them.

    A scheduler may have other reasons to leave a read where it is. So it also gets a twin of the graph in which those
    kills are disarmed, and only a read that passes there has come up against its kill.
    """
    graph = run.graph
    if graph is None or run.setup.strategy == "earliest" or any(each.kind != "stale-read" for each in run.violations):
        return
    stale = {each.node for each in run.violations}
    held = [each for each in graph.derived(_first_hazards).values() if each.alone and each.read not in stale]
    killers = {hazard.killer for hazard in held}
    nodes = [
        _disarmed(compilation.graph, node) if node.id in killers else node for node in compilation.graph.nodes.values()
    ]
    twin = Compilation(Graph(nodes), compilation.runner, trusts_reference=True).run(run.setup) if held else run
    if twin.graph is None:
        return
    view = twin.graph.derived(view_of)
    points = {twin.graph.nodes[read].replaces: point for read, point in twin.reads.items()}
    # A read that has lost a second kill may pass for that reason.
    lost = Counter(hazard.read for hazard in hazards(graph) if hazard.killer in killers)
    for hazard in held:
        point = points.get(graph.nodes[hazard.read].replaces)
        if point is not None and lost[hazard.read] == 1 and _has_passed(view, hazard, point):
            yield _of_kill(run, graph, hazard.read, hazard.killer)


def _disarmed(graph: Graph, killer: Node) -> Node:
    if OPS[killer.op].kills == "kills":
        return replace(killer, kills=())
    values = tuple([source for source in killer.inputs if graph.nodes[source].op not in ADDRESSES])
    return Node(killer.id, "call", inputs=values, next=killer.next, state=killer.state)


def _has_passed(view: View, hazard: Hazard, point: int) -> bool:
    block, killer = view.block_at[point], view.point[hazard.killer]
    is_below_gate = hazard.gate is not None and view.flow.dominates(hazard.gate, block)
    return is_below_gate or (block == view.block_at[killer] and point >= killer)


def _first_hazards(graph: Graph) -> dict[int, Hazard]:
    return {hazard.read: hazard for hazard in reversed(hazards(graph))}


def _of_kill(run: Run, graph: Graph, read: int, killer: int) -> Traits:
    return traits(graph, read, killer) | {f"strategy is {run.setup.strategy}", f"form is {run.setup.form}"}


def _traits(run: Run, graph: Graph, violation: Violation) -> Traits:
    if isinstance(violation, StaleRead):
        # A read may pass several kills, and it has overlooked the first for certain.
        read = violation.witness.read
        hazard = graph.derived(_first_hazards).get(read)
        return _of_kill(run, graph, read, hazard.killer if hazard else violation.witness.killer)
    if isinstance(violation, InputAfterUse) and violation.node is not None:
        return broken(_relation(graph, violation.node, violation.input))
    return Traits([f"node is {type(violation).__name__}"])


def _relation(graph: Graph, user: int, source: int) -> str:
    node = graph.nodes[user]
    if source in node.inputs:
        return "the input of a phi" if node.op == "phi" else "its operand"
    named = {node.guard: "its guard", node.anchor: "its anchor", node.last_access: "its last access"}
    if source in named:
        return named[source]
    is_kept = node.state is not None and source in graph.nodes[node.state].inputs
    return "a value of its frame state" if is_kept else "the value behind a proxy"
