"""The order within blocks, for all schedulers before `iterative`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from harness.subjects.analysis.cfg import Cfg, CfgBlock
from harness.subjects.analysis.dataflow import Dataflow
from harness.subjects.analysis.kills import is_mutable_read
from harness.subjects.defects import Tripped
from oracles.graph import ANY, Graph, Node, Schedule, killed_by
from oracles.ops import KILLERS, PROXIES


class ExtraInputs(Protocol):
    def __call__(self, killer: Node, pending: Sequence[Node]) -> Iterable[int]:
        """Which of its block's reads that are not out yet must go ahead of a killer."""


def flushing(graph: Graph, *, checks_calls: bool) -> ExtraInputs:
    """A killer flushes the reads that it kills, except those still held by a last access further on."""
    cfg = graph.derived(Cfg)

    def flushed(killer: Node, pending: Sequence[Node]) -> Iterable[int]:
        block_of, position = cfg.block_of, cfg.position
        block, here = block_of[killer.id], position[killer.id]
        free = [
            read
            for read in pending
            if (last := read.last_access) is None or position.get(last, 0) <= here or block_of[last] is not block
        ]
        for location in killed_by(killer):
            for read in filter(is_mutable_read, free):
                hit = location in (ANY, read.location)
                if read.last_access == killer.id:
                    if not hit and (checks_calls or killer.op != "call"):
                        raise Tripped(f"location-mismatch: location doesn't match: {read.location}, {location}")
                elif hit:
                    yield read.id

    return flushed


def latest_order(
    graph: Graph, chosen: Mapping[int, CfgBlock], extra: ExtraInputs | None = None, *, constants: bool = False
) -> Schedule:
    """Each floating node goes just ahead of the first fixed node that needs it."""
    nodes, cfg, flow = graph.nodes, graph.derived(Cfg), graph.derived(Dataflow)
    placed: dict[CfgBlock, list[int]] = {}
    for id in flow.floating:
        if constants or nodes[id].op != "const":
            placed.setdefault(chosen[id], []).append(id)

    schedule = {}
    for block in cfg.blocks:
        fixed, floating = cfg.fixed[block], placed.get(block, [])
        if not floating and (block.op != "loop_exit" or block not in cfg.joins):
            schedule[block.id] = [node.id for node in fixed]
            continue
        waiting = set(floating)
        if block.op == "loop_exit":
            waiting.update([proxy.id for proxy in cfg.joins.get(block, ())])
        pending = [nodes[id] for id in floating if nodes[id].op == "floating_read"]
        listed: list[int] = []
        for node in fixed:
            if flow.inputs[node.id]:
                _emit(flow.inputs[node.id], flow, waiting, listed)
            if extra and pending and node.op in KILLERS:
                pending = [read for read in pending if read.id in waiting]
                _emit(list(extra(node, pending)), flow, waiting, listed)
            if node.state is not None:
                _emit(flow.kept[node.id], flow, waiting, listed)
            listed.append(node.id)

        leftovers: list[int] = []
        _emit(floating, flow, waiting, leftovers)
        last = fixed[-1].id
        if leftovers and any(
            last in flow.inputs[id] or (nodes[id].op in PROXIES and last == block.id) for id in leftovers
        ):
            listed += leftovers
        else:
            listed[-1:-1] = leftovers
        schedule[block.id] = listed
    return schedule


def _emit(wanted: Sequence[int], flow: Dataflow, waiting: set[int], listed: list[int]) -> None:
    """Lists those of `wanted` that are `waiting`, each after its own inputs."""
    for root in wanted:
        if root not in waiting:
            continue
        waiting.remove(root)
        stack = [root]
        while stack:
            for source in flow.inputs[stack[-1]]:
                if source in waiting:
                    waiting.remove(source)
                    stack.append(source)
                    break
            else:
                listed.append(stack.pop())


def earliest_order(graph: Graph, *, constants: bool = False) -> Schedule:
    """Each floating node goes directly after the last fixed node of its earliest block that it depends on."""
    cfg, flow = graph.derived(Cfg), graph.derived(Dataflow)
    position = dict(cfg.position)
    followers: dict[int, list[int]] = {}
    for id in flow.floating:
        block = flow.earliest[id]
        local = [position.get(source, 0) for source in flow.inputs[id] if flow.earliest[source] is block]
        position[id] = max(local, default=0)
        if constants or graph.nodes[id].op != "const":
            followers.setdefault(cfg.fixed[block][position[id]].id, []).append(id)
    return {
        block.id: [id for node in cfg.fixed[block] for id in (node.id, *followers.get(node.id, ()))]
        for block in cfg.blocks
    }
