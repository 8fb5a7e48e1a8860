"""Locates each fault of a run, and describes the kills that a scheduler has rightly stopped at."""

from collections.abc import Iterator

from harness.analysis.attributes import attributes
from harness.analysis.hazards import Hazard, Hazards, hazards
from harness.dedup.signature import Signature
from harness.targets.pipeline.compilation import PipelineRun
from harness.targets.target import family_of
from oracles.bounds import Bounds
from oracles.checks import judge_of
from oracles.graph import Graph, forms_needed
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.order import order_faults
from oracles.placement import Placement
from oracles.quality import best_blocks
from oracles.violations import InputAfterUse, StaleRead, StoreMissed, Violation, leading


def located_faults(run: PipelineRun) -> tuple[Signature, ...]:
    """One for each way in which a schedule is wrong in its leading kind. Other failures have none."""
    kind = leading(run.violations).kind
    if (
        run.graph is None
        or run.schedule is None
        or family_of(kind) not in ("stale-read", "wrong-store", "placement", "dominance-chain")
    ):
        return ()
    alike = [violation for violation in run.violations if violation.kind == kind]
    if family_of(kind) == "dominance-chain":
        # A read is also out of its bounds if some other node is misplaced. The edges themselves say which.
        bounds = run.graph.derived(judge_of).bounds
        alike = _root_causes(bounds, Placement(bounds, run.schedule)) or alike
    return tuple(dict.fromkeys(_signature(run, run.graph, violation) for violation in alike))


def controls(run: PipelineRun) -> Iterator[frozenset[str]]:
    """The attributes of each kill that alone has stopped a read. A read that stays higher, or that its strategy would
    hoist back had it sunk past the kill, says nothing about whether the scheduler has seen the kill."""
    graph, strategy = run.graph, run.setup.strategy
    if graph is None or graph.derived(forms_needed):
        return
    if strategy == "earliest" or any(each.kind != "stale-read" for each in run.violations):
        return
    view, best = graph.derived(view_of), best_blocks(graph, strategy)
    stale = {each.node for each in run.violations}
    for read, hazard in graph.derived(_first_hazards).items():
        is_stopped = hazard.alone and read not in stale and view.block_at[run.reads[read]] == best.get(read)
        if is_stopped and (strategy == "latest" or not _is_hoisted_back(graph, hazard, best[read])):
            yield _of_kill(run, graph, read, hazard.killer)


def _is_hoisted_back(graph: Graph, hazard: Hazard, best: int) -> bool:
    """Whether a read that passes the kill may come to rest in a deeper loop.

    It sinks to its use, or to the kill's own block if that dominates the use: a kill that is overlooked on the back
    edge is met again there.
    """
    view, loops = graph.derived(view_of), graph.derived(Loops).around
    use, kill = view.block_at[graph.derived(Hazards).limit[hazard.read]], view.block_at[view.point[hazard.killer]]
    return any(len(loops[block]) > len(loops[best]) for block in (use, kill) if view.flow.dominates(block, use))


def _root_causes(bounds: Bounds, placement: Placement) -> list[Violation]:
    """If a node does not dominate its user, ignores its inputs' edges: they were misplaced with it."""
    faults, floating, misplaced = [*order_faults(bounds, placement, ())], placement.rank, set[int]()
    more = faults
    # The oracle names one fault of each user, and the next once that one is set aside.
    while pending := [fault.input for fault in more if isinstance(fault, InputAfterUse) and fault.input in floating]:
        for node in pending:
            if node in floating and node not in misplaced:
                misplaced.add(node)
                pending += bounds.view.inputs[node]
        more = [*order_faults(bounds, placement, misplaced)]
    return [fault for fault in faults if fault.node not in misplaced]


def _first_hazards(graph: Graph) -> dict[int, Hazard]:
    return {hazard.read: hazard for hazard in reversed(hazards(graph))}


def _of_kill(run: PipelineRun, graph: Graph, read: int, killer: int) -> frozenset[str]:
    return attributes(graph, read, killer) | {f"strategy is {run.setup.strategy}", f"form is {run.setup.form}"}


def _signature(run: PipelineRun, graph: Graph, violation: Violation) -> Signature:
    if isinstance(violation, StaleRead) and graph.derived(forms_needed):
        # The attributes of a kill speak of marked loops and fixed writes.
        is_floating = graph.nodes[violation.witness.killer].op == "floating_write"
        return Signature(f"read passes a {'floating write' if is_floating else 'fixed kill'}")
    if isinstance(violation, StaleRead):
        # A read may pass several kills, and it has overlooked the first for certain.
        read = violation.witness.read
        hazard = graph.derived(_first_hazards).get(read)
        return Signature(needs=_of_kill(run, graph, read, hazard.killer if hazard else violation.witness.killer))
    if violation.kind == "wrong-store":
        # Whether a write in a cycle first meets itself or the next write is a matter of chance.
        return Signature("write is missed" if isinstance(violation, StoreMissed) else "write is out of turn")
    if isinstance(violation, InputAfterUse) and violation.node is not None:
        return Signature(f"node runs before {_relation(graph, violation.node, violation.input)}")
    return Signature(f"node is {type(violation).__name__}")


def _relation(graph: Graph, user: int, source: int) -> str:
    node = graph.nodes[user]
    if source in node.inputs:
        return "the input of a phi" if node.op == "phi" else "its operand"
    named = {node.guard: "its guard", node.anchor: "its anchor", node.last_access: "its last access"}
    if source in named:
        return named[source]
    is_kept = node.state is not None and source in graph.nodes[node.state].inputs
    return "a value of its frame state" if is_kept else "the value behind a proxy"
