"""What C2's nodes read and kill.

C2 divides memory into *slices*, each with an alias index. A store, a call or a barrier kills one slice or all of them.
Its optimizer also tells accesses apart within a slice, by constant offsets and by allocation, and so may this.
"""

import re
from collections.abc import Container
from typing import Final

from msgspec import Struct

from harness.dumps.c2.code import ADDRESS, CONTROL, MEMORY, STATE, FinalCode
from harness.dumps.c2.igv import IgvNode
from harness.dumps.c2.slices import ALL, RAW, Slice, Slices
from oracles.view import Effect

_CONSTANT: Final = re.compile(r"#(?:long|int):(-?\d{1,19})$")
_BYTES: Final = {"B": 1, "UB": 1, "C": 2, "S": 2, "US": 2, "I": 4, "F": 4, "N": 4, "L": 8, "D": 8, "P": 8}
_ADDP_BASE, _ADDP_ADDRESS, _ADDP_OFFSET = 1, 2, 3
# These read whole arrays of bytes, but for the instruction that compares arrays of chars.
_ARRAY_READERS: Final = ("StrComp", "StrEquals", "StrIndexOf", "AryEq", "HasNegatives", "CountPositives")


class Place(Struct, frozen=True):
    """The location of one load or store."""

    slice: Slice
    #: The ideal node of the object, and whether this compilation allocates it.
    base: int | None = None
    is_new: bool = False
    #: The bytes within the object, if they are constant.
    extent: range | None = None

    def __str__(self) -> str:
        return str(self.slice)


class Memory:
    def __init__(self, code: FinalCode, listed: Container[int]) -> None:
        self._code, nodes = code, code.nodes
        self._slices = Slices(nodes)
        #: What each load and store accesses. None if the dump does not tell.
        self.loads: dict[int, Place | None] = {}
        self.stores: dict[int, Place | None] = {}
        #: The same for calls, barriers and atomic operations, which kill through a projection.
        self.effects: dict[int, Place | None] = {}
        for id, node in nodes.items():
            if id not in listed or node.name in ("Phi", "MergeMem"):
                continue
            if node.category != "memory":
                if code.is_load(id):
                    self.loads[id] = self._place(id)
                elif node.opcode in ("CallStaticJava", "CallDynamicJava") and "wrapper for" not in node.spec:
                    self.effects[id] = Place(Slice(ALL))
            elif not node.name.endswith("Proj"):
                self.stores[id] = self._place(id)
            elif (owner := node.inputs.get(CONTROL, id)) != id and owner in listed:
                self.effects[owner] = self._killed(nodes[owner], id)
        for id in self.effects:
            self.loads.pop(id, None)
        self.killers = self.stores | self.effects

    def state(self, id: int, index: int) -> int:
        """The state of one slice in a state of memory."""
        nodes, passed = self._code.nodes, set()
        while nodes[id].name == "MergeMem" and id not in passed:
            passed.add(id)
            own = nodes[id].inputs.get(index)
            id = own if own is not None and nodes[own].category == "memory" else nodes[id].inputs.get(ALL, id)
        return id

    def effect(self, killer: int, place: Place) -> Effect:
        if (killed := self.killers[killer]) is None:
            return Effect.UNKNOWN
        if killed.slice.index == ALL:
            return Effect.KILLS if place.slice.instance is None else Effect.SPARES
        if killed.slice.index != place.slice.index:
            return Effect.SPARES
        these, those = place.extent, killed.extent
        if these and those and (these.stop <= those.start or those.stop <= these.start):
            return Effect.SPARES
        # It zeroes a new array, and the dump does not say which.
        if self._code.nodes[killer].opcode == "ClearArray" and place.base is not None and not place.is_new:
            return Effect.UNKNOWN
        if place.base is None or killed.base is None or place.base == killed.base:
            return Effect.KILLS
        if place.is_new and killed.is_new:
            return Effect.SPARES
        # The optimizer knows which references are older than an allocation, and the dump does not say.
        return Effect.UNKNOWN if place.is_new or killed.is_new else Effect.KILLS

    def _killed(self, owner: IgvNode, projection: int) -> Place | None:
        nodes, slices = self._code.nodes, self._slices
        # The runtime allocates, locks and deoptimizes without writing a Java field. Only its copies do.
        if "wrapper for" in owner.spec and "arraycopy" not in owner.spec:
            return Place(Slice(RAW))
        # The barrier that ends an allocation claims all memory, but is given only the new object's.
        if owner.opcode == "MemBarStoreStore" and STATE in owner.inputs:
            given = slices.of(nodes[owner.inputs[STATE]])
            if given and given.index == RAW:
                return Place(given)
        killed = slices.of(nodes[projection])
        # C2's anti-dependences go by the slice that a call claims, so that claim is not taken on trust.
        if not killed or killed.index > RAW or (killed.index == ALL and owner.category != "mixed"):
            killed = slices.by_users(projection) or killed
        return Place(killed) if killed else None

    def _place(self, id: int) -> Place | None:
        code, node = self._code, self._code.nodes[id]
        access = code.ideal_access(id)
        if node.opcode.startswith(_ARRAY_READERS):
            # Its memory input knows better whether the array has a slice of its own.
            state = self._slices.of(code.nodes[node.inputs[MEMORY]])
            array = "char[]" if node.name.startswith("array_equalsC") else "byte[]"
            return Place(state if state and state.holder == array else self._slices.of_arrays(array))
        # An ideal load names its field, but an ideal store does not always know that it writes raw memory.
        slice = self._slices.of(node, access) if node.category == "memory" else self._slices.of(access, node)
        if not slice or slice.index < RAW:
            # A string intrinsic claims to write all memory, and writes one array.
            slice = self._slices.by_users(id) if node.category == "memory" else None
            return Place(slice) if slice else None
        if slice.index == RAW or not access or not access.name.startswith(("Load", "Store")):
            return Place(slice)
        if ADDRESS not in access.inputs or (address := code.ideal[access.inputs[ADDRESS]]).name != "AddP":
            return Place(slice)
        base, inner, offset = (address.inputs.get(edge) for edge in (_ADDP_BASE, _ADDP_ADDRESS, _ADDP_OFFSET))
        if base is None or offset is None:
            return Place(slice)
        constant = _CONSTANT.match(code.ideal[offset].spec) if base == inner else None
        size = _BYTES.get(access.name.removeprefix("Load").removeprefix("Store"))
        extent = range(int(constant[1]), int(constant[1]) + size) if constant and size else None
        if node.category != "memory" and "alias_index" not in node.properties:
            state = self._slices.of(code.nodes[node.inputs[MEMORY]])
            slice = state if state and state.instance else self._slices.in_object(slice, code.ideal[base])
        return Place(slice, *self._object(base), extent)

    def _object(self, base: int) -> tuple[int, bool]:
        """The reference behind its casts. An allocation is a cast of a raw pointer."""
        ideal, passed = self._code.ideal, set()
        while ideal[base].name in ("CastPP", "CheckCastPP") and 1 in ideal[base].inputs and base not in passed:
            passed.add(base)
            if ideal[ideal[base].inputs[1]].spec.startswith("#rawptr"):
                return base, True
            base = ideal[base].inputs[1]
        return base, False
