"""Our own floating-read phase: correct, precise and loop-closed.

Blocks are taken in order, each with a map from locations to their last accesses. A location without an entry
was last killed by the entry of `any`. A header gets a phi for what its loop kills, a merge for whatever
differs between its ends, and an exit a proxy for whatever the header has a phi for.
"""

from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from harness.subjects.analysis.kills import Kills
from harness.subjects.analysis.rewrite import Rewrite, any_first
from harness.subjects.defects import Repairs
from oracles.graph import ANY, FINAL, Graph, killed_by

_Accesses = dict[str, int]


def float_reads(graph: Graph, repairs: Repairs = frozenset()) -> Graph:
    cfg, kills, rewrite = graph.derived(Cfg), graph.derived(Kills), Rewrite(graph)
    at_end: dict[CfgBlock, _Accesses] = {}
    loop_phis: dict[CfgLoop, _Accesses] = {}
    for block in cfg.blocks:
        accesses = dict(at_end[block.preds[0]]) if block.preds else {}
        if block.op == "merge":
            accesses = _merged(rewrite, block, [at_end[source] for source in block.preds])
        elif block.op == "loop_begin" and block.loop:
            killed = kills.of_loop[block.loop]
            loop_phis[block.loop] = {
                location: rewrite.phi(block.id, [_last(accesses, location)], location)
                for location in any_first(killed | accesses.keys() if ANY in killed else killed)
            }
            accesses.update(loop_phis[block.loop])
        elif block.op == "loop_exit" and (left := block.preds[0].loop):
            proxies = {name: rewrite.proxy(block.id, _last(accesses, name), name) for name in loop_phis[left]}
            accesses.update(proxies)

        for node in cfg.fixed[block]:
            if node.op == "read" and node.location is not None:
                rewrite.float_read(node, None if node.location == FINAL else _last(accesses, node.location))
            elif node.op == "write" and node.location is not None:
                rewrite.set_last_access(node, _last(accesses, node.location))
            for location in killed_by(node):
                if location == ANY:
                    accesses.clear()
                accesses[location] = node.id
        at_end[block] = accesses

    for loop, phis in loop_phis.items():
        for location, phi in phis.items():
            rewrite.inputs[phi] += [_last(at_end[end], location) for end in loop.header.preds[1:]]
    return rewrite.finish()


def _last(accesses: _Accesses, location: str) -> int:
    return accesses[location] if location in accesses else accesses[ANY]


def _merged(rewrite: Rewrite, block: CfgBlock, arms: list[_Accesses]) -> _Accesses:
    merged = {}
    for location in any_first({location for arm in arms for location in arm}):
        inputs = [_last(arm, location) for arm in arms]
        merged[location] = rewrite.phi(block.id, inputs, location) if len(set(inputs)) > 1 else inputs[0]
    return merged
