"""The chances that a run had to go wrong, each as a set of traits. Bugs are told apart by these (`reduce/rules.py`)."""

from collections.abc import Iterator

from harness.generate.hazards import Hazard, hazards
from harness.generate.traits import traits
from harness.targets.errors import crash_traits
from harness.targets.pipeline.compilation import Run
from harness.targets.target import Traits
from oracles.checks import judge_of
from oracles.graph import Graph
from oracles.loops import Loops
from oracles.quality import best_blocks
from oracles.violations import BrokenChain, Crash, InputAfterUse, StaleRead, Violation, leading


def witnesses(run: Run, log: str) -> dict[int, Traits]:
    """One for each node that is wrong in the run's leading way. None where only a reduced program tells anything."""
    first = leading(run.violations)
    if isinstance(first, Crash):
        return {0: crash_traits(first.error, log)}
    if run.graph is None or first.kind not in ("stale-read", "order", "dominance-chain", "placement"):
        return {}
    alike = [violation for violation in run.violations if violation.kind == first.kind]
    return {violation.node or 0: _traits(run, run.graph, violation) for violation in alike}


def cleared(run: Run) -> Iterator[Traits]:
    """The kills that alone held a read back, and that the scheduler would have passed had it overlooked them."""
    graph, strategy = run.graph, run.setup.strategy
    if graph is None or strategy == "earliest" or any(each.kind != "stale-read" for each in run.violations):
        return
    judge, best, stale = graph.derived(judge_of), best_blocks(graph, strategy), {each.node for each in run.violations}
    for read, hazard in graph.derived(_first_hazards).items():
        # A read that stops short of its best block, or that keeps out of a loop, has not come up against the kill.
        is_pressed = read in run.reads and judge.view.block_at[run.reads[read]] == best.get(read)
        wants_to_pass = strategy == "latest" or not graph.derived(Loops).around[judge.bounds.latest[read]]
        if hazard.alone and read not in stale and is_pressed and wants_to_pass:
            yield _of_kill(run, graph, read, hazard.killer)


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
    if isinstance(violation, BrokenChain):
        is_early = not graph.derived(judge_of).view.flow.dominates(violation.earliest, violation.optimal)
        return Traits(["read is above its earliest block" if is_early else "read is below its latest block"])
    if isinstance(violation, InputAfterUse) and violation.node is not None:
        return Traits([f"node runs before {_relation(graph, violation.node, violation.input)}"])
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
