"""The one table of ops. Whatever asks what an op is, yields, reads or kills asks here.

A new op needs its name in `Op` and a row in `OPS`. mypy then points at each `match` that must learn of it.
"""

from collections.abc import Collection
from typing import Final, Literal

from msgspec import Struct

Op = Literal[
    "start", "begin", "if", "switch", "end", "merge", "loop_begin", "loop_end", "loop_exit",
    "read", "write", "call", "anchor", "return", "check",
    "param", "const", "add", "sub", "mul", "xor", "less", "equal", "guard", "frame_state",
    "phi", "proxy", "floating_read", "memory_phi", "memory_proxy",
]  # fmt: skip

# The first three are fixed in the control flow. A phi or proxy belongs to the top of a block.
Place = Literal["begins", "within", "ends", "phi", "proxy", "floating"]
# What an edge can carry.
Sort = Literal["value", "condition", "memory", "guard", "state"]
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
    #: Whether it reads its `location`.
    reads: bool = False
    #: The version of the graph format that brought it.
    since: int = 1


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
    "read": Row("within", "location inputs next guard?", {"value"}, "nothing", arity=1, reads=True),
    "write": Row("within", "location inputs next state? last_access? kills?", {"memory"}, "location", arity=2),
    "call": Row("within", "kills inputs next state?", {"value", "memory"}, "kills", arity=None),
    "anchor": Row("within", "inputs next", (), "nothing", arity=None, takes="guard"),
    "return": Row("ends", "inputs", (), "nothing", arity=1),
    "check": Row("within", "throws inputs next", {"guard"}, "nothing", arity=1, takes="condition", since=2),
    "param": Row("floating", "index", {"value"}, "nothing"),
    "const": Row("floating", "value", {"value"}, "nothing"),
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
        "floating", "location inputs last_access? guard? from?", {"value"}, "nothing", arity=1, reads=True
    ),
    "memory_phi": Row("phi", "merge inputs location?", {"memory"}, "nothing", arity=None, takes="memory"),
    "memory_proxy": Row("proxy", "exit inputs location?", {"memory"}, "nothing", arity=1, takes="memory"),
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
# What a run can be seen to do. A guard must not be put off beyond one.
EFFECTS: Final = KILLERS | {"check", "return"}
# The fixed nodes that a phase may take out of the control flow.
REMOVABLE: Final[frozenset[Op]] = frozenset({"read", "anchor", "check"})
