"""The graphs before and after FloatingReadPhase, before the memory-graph oracle.

The schedule check trusts each read's last access; this one tests it. Ids survive the phase, so the edge that
led from a user to a fixed read now leads to its replacement. The replacement's last access is then a claim
about the point at which the fixed read stood. No blocks are needed.

From GraalVM 22.3 on, the phase ends by canonicalizing, which forwards stored values and swaps operands. An edge
may then lead to some other read. So the later graph is the one from just before the canonicalizer (`pairing`).
If the dump lacks it, a claim that fails need not be the phase's own, and the read counts as unknown.
"""

from collections.abc import Iterator, Mapping, Sequence

from harness.dumps.graal.bgv import DumpGraph
from harness.dumps.graal.kills import DumpLocation
from harness.dumps.graal.view import FLOATING_READ, fixed_nodes, view_of_dump
from harness.dumps.judgement import Judgement
from oracles.memory_graph import Claim, refuted
from oracles.paths import Paths
from oracles.view import Effect, View
from oracles.violations import InputDoesNotDominate, Violation, WrongLastAccess

_MAY_COME_AND_GO = ("ReadNode", "MemoryAnchorNode", "ValueAnchorNode")


def judge_floating(before: DumpGraph, after: DumpGraph, canonicalized: bool = False) -> Judgement[DumpGraph]:
    """Raises `UnusableGraph`."""
    view, old_blocks = view_of_dump(after), fixed_nodes(before.nodes)
    replacements = replacements_of(before, after)
    # A read that nothing uses is simply deleted.
    floated = [id for block in old_blocks.values() for id in block if id in replacements]
    schedule = {block: list(nodes) for block, nodes in view.fixed.items()}
    if _skeleton(before, old_blocks) != _skeleton(after, view.fixed):
        unknown = dict.fromkeys(floated, "other control flow changed between the two graphs")
        return Judgement(after, view, schedule, len(floated), 0, [], unknown)

    stood_at = dict(_points(old_blocks, view))
    kills, unsure = Paths(view), Paths(view, Effect.UNKNOWN)
    violations: list[Violation] = []
    unknown = {}
    for old in floated:
        new = replacements[old]
        if new is None or str(view.reads[new].location) != str(before.nodes[old].properties.get("location")):
            unknown[old] = "no user leads to its replacement"
            continue
        location, access = view.reads[new].location, view.reads[new].last_access
        assert isinstance(location, DumpLocation)
        if access is None:
            if location.is_mutable:
                unknown[old] = "it has no last access, though its location is mutable"
            continue
        claim = Claim(new, location, access, stood_at[old])
        if fault := _fault(view, kills, claim):
            if canonicalized:
                unknown[old] = f"read {new} is wrong in its place, but the canonicalizer may have put it there"
                continue
            if not violations:
                _show_at(schedule, view, new, claim.point)
            violations.append(fault)
        elif witness := next(refuted(view, unsure, [claim]), None):
            node = after.nodes[witness.killer]
            unknown[old] = f"the dump does not tell what node {node.id} ({after.label(node.id)}) does to it"
    for phi, (block, _) in view.phis.items():
        if after.nodes[phi].kind == "MemoryPhiNode":
            schedule[block].insert(1, phi)
    distinct = list(dict.fromkeys(violations))
    return Judgement(after, view, schedule, len(floated), len(violations), distinct, unknown)


def _fault(view: View, kills: Paths, claim: Claim) -> Violation | None:
    if not view.precedes(view.point[claim.access], claim.point):
        return InputDoesNotDominate(claim.read, claim.access)
    witness = next(refuted(view, kills, [claim]), None)
    return WrongLastAccess(claim.read, witness) if witness else None


def replacements_of(before: DumpGraph, after: DumpGraph) -> dict[int, int | None]:
    """For each read that has floated and had a user, the floating read in its place, if some user still shows it."""
    floated = {id for id, node in before.nodes.items() if node.kind == "ReadNode" and id not in after.nodes}
    floating = {id for id, node in after.nodes.items() if node.kind == FLOATING_READ}
    found: dict[int, int | None] = {}
    for id, old in before.nodes.items():
        new = after.nodes.get(id)
        for name, edge in old.inputs.items():
            now = new.inputs.get(name, ()) if new and new.kind == old.kind else ()
            for position, source in enumerate(edge):
                if source in floated and found.get(source) is None:
                    leads_to_read = len(now) == len(edge) and now[position] in floating
                    found[source] = now[position] if leads_to_read else None
    return found


def _skeleton(graph: DumpGraph, blocks: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    return {
        block: [id for id in nodes if graph.nodes[id].kind not in _MAY_COME_AND_GO] for block, nodes in blocks.items()
    }


def _points(old_blocks: Mapping[int, Sequence[int]], view: View) -> Iterator[tuple[int, int]]:
    """For each fixed node of the earlier graph, the point of the later graph at which it stood."""
    for block, nodes in old_blocks.items():
        here = view.top[block]
        for id in nodes:
            here = view.point.get(id, here)
            yield id, here


def _show_at(schedule: dict[int, list[int]], view: View, read: int, point: int) -> None:
    block = view.block_at[point]
    schedule[block].insert(point - view.top[block] + 1, read)
