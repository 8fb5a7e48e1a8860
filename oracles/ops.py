"""The one table of ops. Whatever asks what an op is, yields, reads or kills asks here.

A new op needs its name in `Opcode` and a row in `OPS`. mypy then points at each `match` that must learn of it.
"""

from collections.abc import Collection
from typing import Final, Literal

from msgspec import Struct

Opcode = Literal[
    "start", "begin", "if", "switch", "end", "merge", "loop_begin", "loop_end", "loop_exit",
    "read", "write", "call", "anchor", "return",
    "param", "const", "add", "sub", "mul", "xor", "less", "equal", "guard", "frame_state",
    "phi", "proxy", "floating_read", "memory_phi", "memory_proxy",
    "check", "throw", "invoke", "returned", "caught", "new", "new_array", "clone", "copy", "fill",
    "volatile_read", "volatile_write", "monitor_enter", "monitor_exit",
    "and", "or", "shl", "shr", "ushr", "div", "rem", "below", "nonzero",
    "static_address", "field_address", "element_address", "length_address",
    "typed_const", "operation", "operation_address", "view_address", "new_array_from",
    "construct", "instance_of", "castable",
    "floating_write", "memory_use",
]  # fmt: skip

# The first three are fixed in the control flow. A phi or proxy belongs to the top of a block.
Position = Literal["begins", "within", "ends", "phi", "proxy", "floating"]
# What an edge can carry.
Sort = Literal["value", "condition", "memory", "guard", "state", "address"]
# `kills` is the node's field of that name. So is `location`, together with those in `kills`, which overlap it.
KillSet = Literal["nothing", "any", "location", "kills"]


class OpRow(Struct, frozen=True):
    """`fields` are as files write them, with a `?` if optional. `arity` counts inputs, None for any number."""

    position: Position
    fields: str
    yields: Collection[Sort]
    kills: KillSet
    arity: int | None = 0
    takes: Sort = "value"
    #: Whether it is a plain read of its `location`, which a phase and a scheduler may move.
    reads: bool = False
    #: The ops that its first input may have, where that is an address in the heap.
    addresses: Collection[Opcode] = ()
    #: The version of the graph format that brought it.
    since: int = 1


_FIELD: Final[tuple[Opcode, ...]] = ("static_address", "field_address")
_WRITABLE: Final[tuple[Opcode, ...]] = (*_FIELD, "element_address", "view_address")
_READABLE: Final[tuple[Opcode, ...]] = (*_WRITABLE, "length_address", "operation_address")

OPS: Final[dict[Opcode, OpRow]] = {
    "start": OpRow("begins", "next classes? irreducible?", {"memory", "guard"}, "any"),
    "begin": OpRow("begins", "next", {"guard"}, "nothing"),
    "if": OpRow("ends", "inputs next", (), "nothing", arity=1, takes="condition"),
    "switch": OpRow("ends", "inputs next", (), "nothing", arity=1),
    "end": OpRow("ends", "", (), "nothing"),
    "merge": OpRow("begins", "ends next", {"guard"}, "nothing"),
    "loop_begin": OpRow("begins", "ends next", {"guard"}, "nothing"),
    "loop_end": OpRow("ends", "", (), "nothing"),
    "loop_exit": OpRow("begins", "loop next", {"guard"}, "nothing"),
    "read": OpRow(
        "within", "location inputs next guard?", {"value"}, "nothing", arity=1, reads=True, addresses=_READABLE
    ),
    "write": OpRow(
        "within",
        "location inputs next state? last_access? kills?",
        {"memory"},
        "location",
        arity=2,
        addresses=_WRITABLE,
    ),
    "call": OpRow("within", "kills inputs next state? references?", {"value", "memory"}, "kills", arity=None),
    "anchor": OpRow("within", "inputs next", (), "nothing", arity=None, takes="guard"),
    "return": OpRow("ends", "inputs", (), "nothing", arity=1),
    "param": OpRow("floating", "index type? nullable?", {"value"}, "nothing"),
    "const": OpRow("floating", "value type?", {"value"}, "nothing"),
    "add": OpRow("floating", "inputs", {"value"}, "nothing", arity=2),
    "sub": OpRow("floating", "inputs", {"value"}, "nothing", arity=2),
    "mul": OpRow("floating", "inputs", {"value"}, "nothing", arity=2),
    "xor": OpRow("floating", "inputs", {"value"}, "nothing", arity=2),
    "less": OpRow("floating", "inputs", {"condition"}, "nothing", arity=2),
    "equal": OpRow("floating", "inputs", {"condition"}, "nothing", arity=2),
    "guard": OpRow("floating", "inputs anchor", {"guard"}, "nothing", arity=1, takes="condition"),
    "frame_state": OpRow("floating", "inputs", {"state"}, "nothing", arity=None),
    "phi": OpRow("phi", "merge inputs", {"value"}, "nothing", arity=None),
    "proxy": OpRow("proxy", "exit inputs", {"value"}, "nothing", arity=1),
    "floating_read": OpRow(
        "floating",
        "location inputs last_access? guard? from?",
        {"value"},
        "nothing",
        arity=1,
        reads=True,
        addresses=_READABLE,
    ),
    "memory_phi": OpRow("phi", "merge inputs location?", {"memory"}, "nothing", arity=None, takes="memory"),
    "memory_proxy": OpRow("proxy", "exit inputs location?", {"memory"}, "nothing", arity=1, takes="memory"),
    "check": OpRow("within", "throws inputs next", {"guard"}, "nothing", arity=1, takes="condition", since=2),
    "throw": OpRow("ends", "inputs", (), "nothing", arity=1, since=2),
    # Nothing can follow it in its block, so its successors carry its result and its memory state.
    "invoke": OpRow("ends", "kills inputs next state? references?", (), "kills", arity=None, since=2),
    "returned": OpRow("begins", "kills next", {"value", "memory", "guard"}, "kills", since=2),
    "caught": OpRow("begins", "kills next", {"value", "memory", "guard"}, "kills", since=2),
    # What these initialise can be read only through their result, so they need kill nothing.
    "new": OpRow("within", "next", {"value"}, "nothing", since=2),
    "new_array": OpRow("within", "type inputs next", {"value"}, "nothing", arity=1, since=2),
    "clone": OpRow("within", "inputs next", {"value"}, "nothing", arity=1, since=2),
    "copy": OpRow("within", "source location inputs next kills?", {"memory"}, "location", arity=5, since=2),
    "fill": OpRow("within", "location inputs next kills?", {"memory"}, "location", arity=4, since=2),
    "volatile_read": OpRow(
        "within", "location inputs next", {"value", "memory"}, "any", arity=1, addresses=_FIELD, since=2
    ),
    "volatile_write": OpRow("within", "location inputs next", {"memory"}, "any", arity=2, addresses=_FIELD, since=2),
    "monitor_enter": OpRow("within", "inputs next", {"memory"}, "any", arity=1, since=2),
    "monitor_exit": OpRow("within", "inputs next", {"memory"}, "any", arity=1, since=2),
    "and": OpRow("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "or": OpRow("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "shl": OpRow("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "shr": OpRow("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "ushr": OpRow("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "div": OpRow("floating", "inputs guard?", {"value"}, "nothing", arity=2, since=2),
    "rem": OpRow("floating", "inputs guard?", {"value"}, "nothing", arity=2, since=2),
    "below": OpRow("floating", "inputs", {"condition"}, "nothing", arity=2, since=2),
    "nonzero": OpRow("floating", "inputs", {"condition"}, "nothing", arity=1, since=2),
    "static_address": OpRow("floating", "name type", {"address"}, "nothing", since=2),
    "field_address": OpRow("floating", "name type inputs", {"address"}, "nothing", arity=1, since=2),
    "element_address": OpRow("floating", "inputs", {"address"}, "nothing", arity=2, since=2),
    "length_address": OpRow("floating", "inputs", {"address"}, "nothing", arity=1, since=2),
    "typed_const": OpRow("floating", "type text", {"value"}, "nothing", since=3),
    # The `name` of these three is a key of `OPERATIONS`, so a new operation needs no op.
    "operation": OpRow("floating", "name inputs guard?", {"value"}, "nothing", arity=None, since=3),
    "operation_address": OpRow("floating", "name inputs", {"address"}, "nothing", arity=None, since=3),
    "new_array_from": OpRow("within", "name inputs next", {"value"}, "nothing", arity=None, since=3),
    "view_address": OpRow("floating", "name inputs", {"address"}, "nothing", arity=2, since=3),
    "construct": OpRow("within", "name inputs next", {"value"}, "nothing", arity=None, since=3),
    "instance_of": OpRow("floating", "name inputs", {"value"}, "nothing", arity=1, since=3),
    "castable": OpRow("floating", "name inputs", {"condition"}, "nothing", arity=1, since=3),
    "floating_write": OpRow(
        "floating", "location inputs last_access anchor", {"memory"}, "location", arity=2, addresses=_WRITABLE, since=4
    ),
    "memory_use": OpRow("within", "location inputs next", (), "nothing", arity=1, takes="memory", since=4),
}


def _at(*positions: Position) -> frozenset[Opcode]:
    return frozenset(op for op, row in OPS.items() if row.position in positions)


def yielding(sort: Sort) -> frozenset[Opcode]:
    return frozenset(op for op, row in OPS.items() if sort in row.yields)


FIELDS: Final = {op: tuple(row.fields.replace("?", "").split()) for op, row in OPS.items()}
REQUIRED: Final = {op: tuple(name for name in row.fields.split() if name[-1] != "?") for op, row in OPS.items()}
BEGINS: Final = _at("begins")
TERMINATORS: Final = _at("ends")
FIXED: Final = _at("begins", "within", "ends")
PHIS: Final = _at("phi")
PROXIES: Final = _at("proxy")
KILLERS: Final = frozenset(op for op, row in OPS.items() if row.kills != "nothing")
READERS: Final = frozenset(op for op, row in OPS.items() if row.reads)
MERE_GUARDS: Final = yielding("guard") - yielding("value")
ADDRESSES: Final = yielding("address")
# What a run can be seen to do. A guard must not be put off beyond one.
EFFECTS: Final = KILLERS | {"check", "return", "throw"}
# The fixed nodes that a phase may take out of the control flow.
REMOVABLE: Final[frozenset[Opcode]] = frozenset({"read", "anchor", "check"})
