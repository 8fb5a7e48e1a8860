"""The one table of ops. Whatever asks what an op is, yields, reads or kills asks here.

A new op needs its name in `Op` and a row in `OPS`. mypy then points at each `match` that must learn of it.
"""

from collections.abc import Collection
from typing import Final, Literal

from msgspec import Struct

Op = Literal[
    "start", "begin", "if", "switch", "end", "merge", "loop_begin", "loop_end", "loop_exit",
    "read", "write", "call", "anchor", "return",
    "param", "const", "add", "sub", "mul", "xor", "less", "equal", "guard", "frame_state",
    "phi", "proxy", "floating_read", "memory_phi", "memory_proxy",
    "check", "throw", "invoke", "returned", "caught", "new", "new_array", "clone", "copy", "fill",
    "volatile_read", "volatile_write", "monitor_enter", "monitor_exit",
    "and", "or", "shl", "shr", "ushr", "div", "rem", "below", "nonzero",
    "static_address", "field_address", "element_address", "length_address",
]  # fmt: skip

# The first three are fixed in the control flow. A phi or proxy belongs to the top of a block.
Place = Literal["begins", "within", "ends", "phi", "proxy", "floating"]
# What an edge can carry.
Sort = Literal["value", "condition", "memory", "guard", "state", "address"]
# `kills` is the node's field of that name. So is `location`, together with those in `kills`, which overlap it.
Killed = Literal["nothing", "any", "location", "kills"]


class Row(Struct, frozen=True):
    """`fields` are as files spell them, with a `?` if optional. `arity` counts inputs, None for any number."""

    place: Place
    fields: str
    yields: Collection[Sort]
    kills: Killed
    arity: int | None = 0
    takes: Sort = "value"
    #: Whether it is a plain read of its `location`, which a phase and a scheduler may move.
    reads: bool = False
    #: The ops that its first input may have, where that is an address in the heap.
    addresses: Collection[Op] = ()
    #: The version of the graph format that brought it.
    since: int = 1


_FIELD: Final[tuple[Op, ...]] = ("static_address", "field_address")
_WRITABLE: Final[tuple[Op, ...]] = (*_FIELD, "element_address")
_READABLE: Final[tuple[Op, ...]] = (*_WRITABLE, "length_address")

OPS: Final[dict[Op, Row]] = {
    "start": Row("begins", "next", {"memory", "guard"}, "any"),
    "begin": Row("begins", "next", {"guard"}, "nothing"),
    "if": Row("ends", "inputs next", (), "nothing", arity=1, takes="condition"),
    "switch": Row("ends", "inputs next", (), "nothing", arity=1),
    "end": Row("ends", "", (), "nothing"),
    "merge": Row("begins", "ends next", {"guard"}, "nothing"),
    "loop_begin": Row("begins", "ends next", {"guard"}, "nothing"),
    "loop_end": Row("ends", "", (), "nothing"),
    "loop_exit": Row("begins", "loop next", {"guard"}, "nothing"),
    "read": Row(
        "within", "location inputs next guard?", {"value"}, "nothing", arity=1, reads=True, addresses=_READABLE
    ),
    "write": Row(
        "within",
        "location inputs next state? last_access? kills?",
        {"memory"},
        "location",
        arity=2,
        addresses=_WRITABLE,
    ),
    "call": Row("within", "kills inputs next state? references?", {"value", "memory"}, "kills", arity=None),
    "anchor": Row("within", "inputs next", (), "nothing", arity=None, takes="guard"),
    "return": Row("ends", "inputs", (), "nothing", arity=1),
    "param": Row("floating", "index type? nullable?", {"value"}, "nothing"),
    "const": Row("floating", "value type?", {"value"}, "nothing"),
    "add": Row("floating", "inputs", {"value"}, "nothing", arity=2),
    "sub": Row("floating", "inputs", {"value"}, "nothing", arity=2),
    "mul": Row("floating", "inputs", {"value"}, "nothing", arity=2),
    "xor": Row("floating", "inputs", {"value"}, "nothing", arity=2),
    "less": Row("floating", "inputs", {"condition"}, "nothing", arity=2),
    "equal": Row("floating", "inputs", {"condition"}, "nothing", arity=2),
    "guard": Row("floating", "inputs anchor", {"guard"}, "nothing", arity=1, takes="condition"),
    "frame_state": Row("floating", "inputs", {"state"}, "nothing", arity=None),
    "phi": Row("phi", "merge inputs", {"value"}, "nothing", arity=None),
    "proxy": Row("proxy", "exit inputs", {"value"}, "nothing", arity=1),
    "floating_read": Row(
        "floating",
        "location inputs last_access? guard? from?",
        {"value"},
        "nothing",
        arity=1,
        reads=True,
        addresses=_READABLE,
    ),
    "memory_phi": Row("phi", "merge inputs location?", {"memory"}, "nothing", arity=None, takes="memory"),
    "memory_proxy": Row("proxy", "exit inputs location?", {"memory"}, "nothing", arity=1, takes="memory"),
    "check": Row("within", "throws inputs next", {"guard"}, "nothing", arity=1, takes="condition", since=2),
    "throw": Row("ends", "inputs", (), "nothing", arity=1, since=2),
    # Nothing can follow it in its block, so its successors carry its result and its memory state.
    "invoke": Row("ends", "kills inputs next state? references?", (), "kills", arity=None, since=2),
    "returned": Row("begins", "kills next", {"value", "memory", "guard"}, "kills", since=2),
    "caught": Row("begins", "kills next", {"value", "memory", "guard"}, "kills", since=2),
    # What these initialise can be read only through their result, so they need kill nothing.
    "new": Row("within", "next", {"value"}, "nothing", since=2),
    "new_array": Row("within", "type inputs next", {"value"}, "nothing", arity=1, since=2),
    "clone": Row("within", "inputs next", {"value"}, "nothing", arity=1, since=2),
    "copy": Row("within", "source location inputs next kills?", {"memory"}, "location", arity=5, since=2),
    "fill": Row("within", "location inputs next kills?", {"memory"}, "location", arity=4, since=2),
    "volatile_read": Row(
        "within", "location inputs next", {"value", "memory"}, "any", arity=1, addresses=_FIELD, since=2
    ),
    "volatile_write": Row("within", "location inputs next", {"memory"}, "any", arity=2, addresses=_FIELD, since=2),
    "monitor_enter": Row("within", "inputs next", {"memory"}, "any", arity=1, since=2),
    "monitor_exit": Row("within", "inputs next", {"memory"}, "any", arity=1, since=2),
    "and": Row("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "or": Row("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "shl": Row("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "shr": Row("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "ushr": Row("floating", "inputs", {"value"}, "nothing", arity=2, since=2),
    "div": Row("floating", "inputs guard?", {"value"}, "nothing", arity=2, since=2),
    "rem": Row("floating", "inputs guard?", {"value"}, "nothing", arity=2, since=2),
    "below": Row("floating", "inputs", {"condition"}, "nothing", arity=2, since=2),
    "nonzero": Row("floating", "inputs", {"condition"}, "nothing", arity=1, since=2),
    "static_address": Row("floating", "name type", {"address"}, "nothing", since=2),
    "field_address": Row("floating", "name type inputs", {"address"}, "nothing", arity=1, since=2),
    "element_address": Row("floating", "inputs", {"address"}, "nothing", arity=2, since=2),
    "length_address": Row("floating", "inputs", {"address"}, "nothing", arity=1, since=2),
}


def _placed(*places: Place) -> frozenset[Op]:
    return frozenset(op for op, row in OPS.items() if row.place in places)


def yielding(sort: Sort) -> frozenset[Op]:
    return frozenset(op for op, row in OPS.items() if sort in row.yields)


FIELDS: Final = {op: tuple(row.fields.replace("?", "").split()) for op, row in OPS.items()}
REQUIRED: Final = {op: tuple(name for name in row.fields.split() if name[-1] != "?") for op, row in OPS.items()}
BEGINS: Final = _placed("begins")
TERMINATORS: Final = _placed("ends")
FIXED: Final = _placed("begins", "within", "ends")
PHIS: Final = _placed("phi")
PROXIES: Final = _placed("proxy")
KILLERS: Final = frozenset(op for op, row in OPS.items() if row.kills != "nothing")
READERS: Final = frozenset(op for op, row in OPS.items() if row.reads)
MERE_GUARDS: Final = yielding("guard") - yielding("value")
ADDRESSES: Final = yielding("address")
# What a run can be seen to do. A guard must not be put off beyond one.
EFFECTS: Final = KILLERS | {"check", "return", "throw"}
# The fixed nodes that a phase may take out of the control flow.
REMOVABLE: Final[frozenset[Op]] = frozenset({"read", "anchor", "check"})
