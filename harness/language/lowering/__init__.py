"""A program as a graph: `statements` and `expressions` make basic `blocks`, and `ssa` makes nodes of those."""

from harness.language.lowering.overlaps import with_overlaps_listed
from harness.language.lowering.ssa import build_graph
from harness.language.lowering.statements import basic_blocks
from harness.language.tree import Program
from oracles.graph import Graph


def lower(program: Program) -> Graph:
    """The program's graph in the `closed` form, before any read has floated."""
    return with_overlaps_listed(build_graph(basic_blocks(program), program.classes))
