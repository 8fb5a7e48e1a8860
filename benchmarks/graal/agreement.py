"""`modern` on the very graphs that a real Graal scheduled, or floated reads in, and whether the two agree."""

from collections import Counter
from pathlib import Path

from harness.dumps.graal.bgv import NO_NODE, DumpGraph, DumpNode, Reader
from harness.dumps.graal.freshness import is_fresh, schedule_of
from harness.dumps.graal.kills import ANY as ANY_LOCATION
from harness.dumps.graal.kills import DumpLocation, killed_by
from harness.dumps.graal.pairing import Pairing
from harness.dumps.graal.phase_check import replacements_of
from harness.dumps.graal.view import FLOATING_READ, ends_of_merges, is_fixed
from harness.subjects.phases.modern import float_reads
from harness.subjects.schedulers.modern import Modern
from oracles.graph import ANY, FINAL, Graph, Node, Schedule

_CONTROL_INPUTS = ("ends", "loopBegin", "loopExit", "merge")
_PLAIN_OPS = {"controlSink": "return", "state": "frame_state", "floating": "add", "fixed": "call"}


def verdicts(dump: Path) -> Counter[tuple[str, str]]:
    """For `phase` and for `scheduler`, how many reads are treated the `same`, or differ for each reason."""
    found, pairing = Counter[tuple[str, str]](), Pairing()
    with dump.open("rb") as file:
        for graph in Reader(file).graphs():
            if pair := pairing.completed_by(graph):
                found.update(("phase", verdict) for verdict in _on_last_accesses(pair.before, graph))
            elif is_fresh(graph) and "FixReadsPhase" in graph.properties["scope"]:
                found.update(("scheduler", verdict) for verdict in _on_places(graph))
    return found


def _on_last_accesses(before: DumpGraph, after: DumpGraph) -> list[str]:
    replacements = replacements_of(before, after)
    ours = float_reads(_translated(before, set(replacements))).nodes
    owners = {}
    for node in ours.values():
        if node.op == "floating_read" and node.last_access is not None:
            access = ours[node.last_access]
            owners |= dict.fromkeys(node.replaces, access.merge or access.exit or access.id)
    found = []
    for old, new in replacements.items():
        if old in owners and new is not None:
            access = after.nodes[after.nodes[new].inputs["lastLocationAccess"][0]]
            (owner,) = access.inputs.get("merge") or access.inputs.get("loopExit") or (access.id,)
            found.append("same" if owner == owners[old] else "unexplained")
    return found


def _on_places(dump: DumpGraph) -> list[str]:
    graph, theirs = _translated(dump, set()), _places(dump, schedule_of(dump))
    blind, informed = Modern(graph, "latest-out-of-loops"), Modern(graph, "latest-out-of-loops")
    informed.frequency = {block: dump.nodes[block.id].properties["relativeFrequency"] for block in informed.cfg.blocks}
    ours, with_frequencies = _places(dump, blind.run()), _places(dump, informed.run())
    null_checked = {
        node.successors["falseSuccessor"][0]
        for node in dump.nodes.values()
        if node.kind == "IfNode" and dump.nodes[node.inputs["condition"][0]].kind == "IsNullNode"
    }
    # Graal keeps a read in the block behind a null check, so that the read's own trap can do the checking.
    behind = {id for id, block in blind.cfg.block_of.items() if block.id in null_checked}
    earliest = _places(dump, Modern(graph, "earliest").run())
    needed = [read for read, place in theirs.items() if place in behind and place == earliest[read]]
    for id in needed:
        needed += {source for source in graph.nodes[id].inputs if source not in blind.cfg.block_of} - {*needed}

    def verdict(read: int) -> str:
        if ours[read] == theirs[read]:
            return "same"
        if with_frequencies[read] == theirs[read]:
            return "branch probabilities"
        return "implicit null check" if read in needed else "unexplained"

    return list(map(verdict, theirs))


def _places(dump: DumpGraph, schedule: Schedule) -> dict[int, int]:
    """For each read, the fixed node that it follows."""
    places = {}
    for last, listed in schedule.items():
        for id in listed:
            if is_fixed(dump.nodes[id]):
                last = id
            elif dump.nodes[id].kind == FLOATING_READ:
                places[id] = last
    return places


def _translated(dump: DumpGraph, to_float: set[int]) -> Graph:
    """With all that the subjects look at: control flow, inputs, locations and kills. It cannot be executed."""
    ends, arms = ends_of_merges(dump.nodes), {}
    for node in dump.nodes.values():
        if "exceptionEdge" in node.successors:
            arms |= {node.successors["next"][0]: "returned", node.successors["exceptionEdge"][0]: "caught"}
    nodes = []
    for id, node in dump.nodes.items():
        op = "read" if id in to_float else arms.get(id) or _op_of(node)
        edges = {name: edge for name, edge in node.inputs.items() if name not in _CONTROL_INPUTS}
        inputs = [source for edge in edges.values() for source in edge if source != NO_NODE]
        if op == "phi":
            inputs = [max(source, 0) for source in edges["values"]]
        nodes.append(
            Node(
                id,
                op,
                () if op == "start" else tuple(inputs),
                tuple(target for edge in node.successors.values() for target in edge if target != NO_NODE),
                ends=tuple(ends.get(id, ())),
                location=_location_read(node) if op in ("read", "floating_read") else None,
                kills=tuple({*map(_location, killed_by(node, self_describing=True) or ())} - {FINAL}),
                merge=node.inputs["merge"][0] if op == "phi" else None,
                exit=node.inputs["loopExit"][0] if op == "proxy" else None,
            )
        )
    return Graph(nodes)


def _op_of(node: DumpNode) -> str:
    match node.category:
        case "begin" if node.kind.endswith("StartNode"):
            return "start"
        case "begin":
            return "loop_exit" if node.kind == "LoopExitNode" else "begin"
        case "merge":
            return "loop_begin" if node.kind == "LoopBeginNode" else "merge"
        case "end":
            return "loop_end" if node.kind == "LoopEndNode" else "end"
        case "controlSplit":
            return "invoke" if "exceptionEdge" in node.successors else "switch"
    return "floating_read" if node.kind == FLOATING_READ else _PLAIN_OPS.get(node.category, node.category)


def _location_read(read: DumpNode) -> str:
    return FINAL if read.properties.get("noAntiDependency") else _location(read.properties["location"])


def _location(text: str) -> str:
    return ANY if text == ANY_LOCATION else text if DumpLocation(text).is_mutable else FINAL
