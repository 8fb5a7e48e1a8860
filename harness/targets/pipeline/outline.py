"""A rough outline of a new failure. It keeps different bugs of one kind apart, and never makes one known."""

import re

from harness.targets.pipeline.compilation import Compilation, Run
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.violations import Crash, StaleRead, Violation, WrongLastAccess, leading


def error_outline(crash: Violation) -> str:
    """An error without its numbers and quoted parts, which vary with the case. Empty for other violations."""
    if not isinstance(crash, Crash):
        return ""
    general = re.sub(r"'[^']*'|\"[^\"]*\"|[{[].*[]}]|\w*\d\w*", "_", crash.error)
    return " ".join("".join(c if c.isprintable() else " " for c in general[:100]).split())


def signature(compilation: Compilation, run: Run) -> str:
    violation = leading(run.violations)
    if isinstance(violation, Crash):
        return error_outline(violation)
    graph = run.graph or compilation.floated(run.setup.phase).graph
    if graph is None or violation.node is None or violation.node not in (run.graph or compilation.graph).nodes:
        return type(violation).__name__
    if not isinstance(violation, (StaleRead, WrongLastAccess)):
        return f"{type(violation).__name__} at {(run.graph or compilation.graph).nodes[violation.node].op}"
    view, witness = graph.derived(view_of), violation.witness
    block = view.block_at[view.point[witness.killer]]
    place = "in the read's block" if block == witness.path[-1] else "on the way"
    looped = " in a loop" * bool(graph.derived(Loops).around[block])
    return f"{graph.nodes[witness.killer].op} {place}{looped}"
