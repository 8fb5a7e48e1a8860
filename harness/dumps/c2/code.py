"""A compilation's machine nodes in their blocks, and the ideal nodes from which they were matched."""

from collections.abc import Iterator
from functools import cached_property
from typing import Final

from harness.dumps.c2.igv import IgvGraph, IgvNode, Snapshot
from harness.dumps.judgement import UnusableGraph
from harness.pictures.panel import Carried, Input
from oracles.view import View

#: The inputs of a load or a store. A machine node has the first two, and then its operands.
CONTROL, MEMORY, ADDRESS = 0, 1, 2
#: The memory input of a call, a safepoint, a barrier or a return.
STATE: Final = 2
# No instruction covers a deeper tree of ideal nodes.
_MATCHED_DEPTH: Final = 6
_CARRIED: Final[dict[str, Carried]] = {"data": "data", "memory": "memory", "control": "guard"}


def undo_peepholes(graph: IgvGraph) -> None:
    """JDK 17 replaces a store and a load of it by one new store, in the block alone. All edges keep to the old two."""
    nodes, listed = graph.nodes, {id for block in graph.blocks.values() for id in block.nodes}
    lost = {id: node for id, node in nodes.items() if id not in listed}
    for load, node in lost.items():
        store = node.inputs.get(MEMORY, load)
        if node.opcode.startswith("Load") and store != load and store in lost:
            home = lost[store].properties.get("block", "")
            ids = graph.blocks[int(home)].nodes if home.isdecimal() and int(home) in graph.blocks else []
            for position, id in enumerate(ids):
                if _replaces(nodes[id], lost[store]):
                    ids[position : position + 1] = store, load
                    break


def _replaces(new: IgvNode, old: IgvNode) -> bool:
    """The new store comes from no ideal node. It has the old one's operands, and none of its anti-dependences."""
    has_operands = all(old.inputs.get(index) == source for index, source in new.inputs.items() if index != CONTROL)
    return new.name == old.name and "old_node_idx" not in new.properties and has_operands


class FinalCode:
    """Raises `DamagedDump` or `UnusableGraph`."""

    def __init__(self, final: Snapshot, before_matching: Snapshot | None) -> None:
        self.group, self.method, self.phase = final.group, final.group.method, final.title
        self.nodes, self.blocks = final.graph.nodes, final.graph.blocks
        self._before_matching = before_matching
        if not self.blocks:
            raise UnusableGraph("it has no blocks")
        for node in self.nodes.values():
            if node.category == "other" and node.opcode == "ClearArray":  # Its instructions have no type.
                node.category = "memory"
        undo_peepholes(final.graph)

    @cached_property
    def ideal(self) -> dict[int, IgvNode]:
        return self._before_matching.graph.nodes if self._before_matching else {}

    @cached_property
    def old(self) -> dict[int, int]:
        """For each node that the matcher made, the root of the ideal nodes that it covers."""
        named = {id: node.properties.get("old_node_idx", "") for id, node in self.nodes.items()}
        return {id: int(old) for id, old in named.items() if old.isdecimal() and int(old) in self.ideal}

    def label(self, id: int) -> str:
        node, old = self.nodes[id], self.ideal[self.old[id]] if id in self.old else None
        if node.name == "MachProj" and CONTROL in node.inputs and self.nodes[node.inputs[CONTROL]].name != node.name:
            what = "result" if node.category in ("data", "other") else node.category
            return f"{what} of {self.label(node.inputs[CONTROL])}"
        line = node.properties.get("line") or (old and old.properties.get("line"))
        callee = f" {node.spec.partition(' #')[0].removeprefix('Static').strip()[:80]}" if "Call" in node.name else ""
        return node.name + callee + (f", line {line.strip()}" if line else "")

    def edges(self, view: View) -> dict[int, list[Input]]:
        """For pictures. What a safepoint or a call only keeps for the interpreter is left out."""
        return {
            id: [
                Input(source, _CARRIED[category])
                for source in dict.fromkeys(sources)
                if (category := self.nodes[source].category) in _CARRIED
                and (category != "control" or id not in view.point)
                and (category != "data" or self.nodes[id].category != "mixed")
            ]
            for id, sources in view.inputs.items()
        }

    def is_load(self, id: int) -> bool:
        """Also where it is folded into another instruction. One that reads a stack slot has no memory input."""
        node = self.nodes[id]
        if "needs_anti_dependence_check" not in node.properties or node.category == "memory":
            return False
        return MEMORY in node.inputs and self.nodes[node.inputs[MEMORY]].category == "memory"

    def origin(self, id: int) -> int:
        """The value behind the register allocator's copies and phis."""
        passed = set()
        while id not in passed and 1 in (node := self.nodes[id]).inputs:
            if "SpillCopy" not in node.name and (node.name != "Phi" or "old_node_idx" in node.properties):
                break
            passed.add(id)
            id = node.inputs[1]
        return id

    def operands(self, old: int) -> Iterator[list[int]]:
        """The ideal values that an instruction for this ideal node may cover or use, level by level."""
        level, seen = [old], {old}
        for _ in range(_MATCHED_DEPTH):
            yield level
            sources = [source for id in level for index, source in self.ideal[id].inputs.items() if index != CONTROL]
            level = [
                id for id in dict.fromkeys(sources) if id not in seen and self.ideal[id].category in ("data", "other")
            ]
            seen.update(level)

    def ideal_access(self, id: int) -> IgvNode | None:
        """The ideal load or store that a machine node is, or has folded in."""
        if id not in self.old:
            return None
        if not self.is_load(id):
            return self.ideal[self.old[id]]
        if self.ideal[self.old[id]].name.startswith("Load"):
            return self.ideal[self.old[id]]
        memory, shared = self.old.get(self.nodes[id].inputs[MEMORY]), list[int]()
        for level in self.operands(self.old[id]):
            loads = [old for old in level if self.ideal[old].name.startswith("Load")]
            loads = [old for old in loads if self.ideal[old].inputs.get(MEMORY) == memory]
            if folded := [old for old in loads if old not in self._matched]:
                return self.ideal[folded[0]] if len(folded) == 1 else None
            shared = shared or loads
        # A comparison that is cloned can fold a load that has an instruction of its own too.
        return self.ideal[shared[0]] if len(shared) == 1 else None

    @cached_property
    def _matched(self) -> set[int]:
        return set(self.old.values())
