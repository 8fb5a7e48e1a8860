"""Whether a graph's blocks can be trusted.

Graal prints the most recent schedule with every graph, however much has changed since. Only the graph written
straight after a scheduling phase can convict the compiler. Old blocks are never repaired, by dropping deleted
nodes for example, since the result raises false alarms.
"""

import re
from typing import Final

from harness.dumps.graal.bgv import DumpGraph
from harness.dumps.graal.view import chain, is_fixed, sources
from harness.dumps.judgement import UnusableGraph

_AFTER_SCHEDULING: Final = re.compile(r"After (sub)?phase \S*SchedulePhase")
# Even a new schedule may leave these out of its blocks.
_UNLISTED: Final = ("proxy", "state")


def is_fresh(graph: DumpGraph) -> bool:
    return bool(graph.blocks) and _AFTER_SCHEDULING.fullmatch(graph.title) is not None


def why_out_of_date(graph: DumpGraph) -> str | None:
    """A sign that the graph changed after its blocks were made, if there is one."""
    nodes = graph.nodes
    listed = {id for block in graph.blocks for id in block}
    if not listed <= nodes.keys():
        return "a block lists a deleted node"
    for id, node in nodes.items():
        if id not in listed and is_fixed(node):
            return f"the fixed node {id} is in no block"
    for block in graph.blocks:
        fixed = [id for id in block if is_fixed(nodes[id])]
        try:
            if not fixed or nodes[fixed[0]].category not in ("begin", "merge") or chain(nodes, fixed[0]) != fixed:
                return "the fixed nodes of a block are not in control order"
        except UnusableGraph as error:
            return str(error)
    for id in listed:
        for source in sources(nodes[id]):
            if source not in listed and (source not in nodes or nodes[source].category not in _UNLISTED):
                return f"the input {source} of node {id} is in no block"
    return None


def schedule_of(graph: DumpGraph) -> dict[int, list[int]]:
    """Blocks that are not out of date, with phis moved from the end to the top and frame states left out."""
    schedule = {}
    for block in graph.blocks:
        begin = next(id for id in block if is_fixed(graph.nodes[id]))
        phis = [id for id in block if graph.nodes[id].category == "phi"]
        rest = [id for id in block if graph.nodes[id].category not in ("phi", "state")]
        after_begin = rest.index(begin) + 1
        schedule[begin] = [*rest[:after_begin], *phis, *rest[after_begin:]]
    return schedule
