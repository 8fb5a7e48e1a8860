"""The 2013 scheduler with memory scheduling switched off: a read is bound only by its inputs and uses."""

from harness.subjects.defects import Repairs
from harness.subjects.schedulers.classic import choose_blocks
from harness.subjects.schedulers.classic_order import earliest_order, latest_order
from oracles.graph import Graph, Schedule, Strategy


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs) -> Schedule:
    if strategy == "earliest":
        return graph.derived(earliest_order)
    return latest_order(graph, choose_blocks(graph, strategy))
