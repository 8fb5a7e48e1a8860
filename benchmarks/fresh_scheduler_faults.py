"""Reasons to overlook a kill, as predicates for `benchmarks.overlooking.Fault`.

A model chose them without sight of the generator or of `harness.dedup`. Each gives a stale read in about 3-10% of
generated programs, and none is a special case of another.
"""

from collections.abc import Callable

from benchmarks.overlooking import EFFECTS, Hazard
from schedfuzz import Node


def last_access(h: Hazard) -> Node:
    assert h.read.node.last_access is not None
    return h.layout.nodes[h.read.node.last_access]


def users_of_read(h: Hazard) -> list[Node]:
    return h.layout.users[h.read.node.id]


def earlier_effects(h: Hazard) -> list[Node]:
    return [node for node in h.block[: h.block.index(h.kill)] if node.op in EFFECTS]


def constant_write_indexed_read(h: Hazard) -> bool:
    """Writes to constant addresses are kept in a table of their own, which a computed address never consults."""
    return h.write and not h.indexed and h.read.indexed


def indexed_write_constant_read(h: Hazard) -> bool:
    """A read of a constant address is compared only with writes to constant addresses."""
    return h.indexed and not h.read.indexed


def same_address_as_last_write(h: Hazard) -> bool:
    """Writes are numbered by address, so one that repeats the last access's address is taken for it."""
    access = last_access(h)
    return h.write and access.op == "write" and access.id != h.kill.id and access.inputs[0] == h.kill.inputs[0]


def last_of_list(h: Hazard) -> bool:
    """The scan of a call's list of several locations stops one short."""
    return len(h.kill.kills) > 1 and h.listed_at == len(h.kill.kills) - 1


def list_of_one(h: Hazard) -> bool:
    """A call that names one location is taken for a single kill, whose `location` is empty."""
    return h.listed_at == 0 and len(h.kill.kills) == 1


def any_after_effect(h: Hazard) -> bool:
    """Once a block's summary names a location, it cannot be widened to `any`."""
    return h.kills_any and any("any" not in node.kills for node in earlier_effects(h))


def write_after_call(h: Hazard) -> bool:
    """The scan of a block stops at its first call, as if every call killed everything."""
    return h.write and any(node.op == "call" for node in earlier_effects(h))


def call_with_two_arguments(h: Hazard) -> bool:
    """A call with two inputs is decoded as a write of an address and a value, and its kills are lost."""
    return h.call and len(h.kill.inputs) == 2


def lone_effect_in_arm(h: Hazard) -> bool:
    """A then arm's block of three nodes passes for an empty one."""
    return h.inside("then") and len(h.block) == 3 and h.block[-1].op == "end"


def entry_of_loop(h: Hazard) -> bool:
    """The block that enters a loop is taken for an empty preheader."""
    return h.block[-1].op == "end" and h.layout.joins[h.block[-1].id].op == "loop_begin"


def first_latch(h: Hazard) -> bool:
    """The walk round a loop starts from the predecessors of its first latch, and leaves out the latch."""
    return h.back_edge == 1 and not h.header


def after_loop_exit(h: Hazard) -> bool:
    """The block after a loop's only exit is counted with the loop, whose summary does not have it."""
    first = h.block[0]
    return first.op == "loop_exit" and len(h.layout.exits[first.loop]) == 1


def exiting_block(h: Hazard) -> bool:
    """The calls of a block that can leave its loop are counted as outside the loop."""
    leaves = any(h.layout.nodes[id].op == "loop_exit" for id in h.block[-1].next)
    return leaves and h.call


def wide_merge(h: Hazard) -> bool:
    """Of a merge of more than two predecessors, only the first is scanned."""
    last = h.block[-1]
    if last.op != "end":
        return False
    join = h.layout.joins[last.id]
    return join.op == "merge" and len(join.ends) > 2 and join.ends[0] != last.id


def use_in_same_arm(h: Hazard) -> bool:
    """A read that is used within an arm is not checked against that arm's own kills."""
    return h.inside("if") and h.used_within(h.around[-1])


def read_of_initial_memory(h: Hazard) -> bool:
    """A read of the memory at entry is taken for a parameter, which no call in a branch can change."""
    return h.read.follows == "start" and h.call and h.inside("if")


def read_is_compared(h: Hazard) -> bool:
    """A read that a comparison uses is folded into the comparison, and moves with it unchecked."""
    return any(user.op in ("less", "equal") for user in users_of_read(h))


def read_is_returned(h: Hazard) -> bool:
    """A read that is returned as it is goes straight into the result register, at the return."""
    return any(user.op == "return" for user in users_of_read(h))


def read_is_argument(h: Hazard) -> bool:
    """A read that only a call uses is loaded with that call's arguments, without a check."""
    return [user.op for user in users_of_read(h)] == ["call"]


def read_is_copied(h: Hazard) -> bool:
    """A read that only a write uses is fused with it into one move from memory to memory."""
    return [user.op for user in users_of_read(h)] == ["write"]


def read_with_many_users(h: Hazard) -> bool:
    """A read with more than two users is taken to be placed early anyway, and is not checked."""
    return len(users_of_read(h)) > 2


def guard_as_last_access(h: Hazard) -> bool:
    """The search for a guarded read's kills starts after the block of the guard's anchor."""
    guard = h.read.node.guard
    return guard is not None and h.layout.nodes[guard].anchor == h.block[0].id


def kill_next_to_last_access(h: Hazard) -> bool:
    """The scan of the last access's block starts one node too late."""
    return h.kill.id in last_access(h).next and h.read.follows in EFFECTS


FAULTS: dict[str, Callable[[Hazard], bool]] = {
    "constant_write_indexed_read": constant_write_indexed_read,
    "indexed_write_constant_read": indexed_write_constant_read,
    "same_address_as_last_write": same_address_as_last_write,
    "last_of_list": last_of_list,
    "list_of_one": list_of_one,
    "any_after_effect": any_after_effect,
    "write_after_call": write_after_call,
    "call_with_two_arguments": call_with_two_arguments,
    "lone_effect_in_arm": lone_effect_in_arm,
    "entry_of_loop": entry_of_loop,
    "first_latch": first_latch,
    "after_loop_exit": after_loop_exit,
    "exiting_block": exiting_block,
    "wide_merge": wide_merge,
    "use_in_same_arm": use_in_same_arm,
    "read_of_initial_memory": read_of_initial_memory,
    "read_is_compared": read_is_compared,
    "read_is_returned": read_is_returned,
    "read_is_argument": read_is_argument,
    "read_is_copied": read_is_copied,
    "read_with_many_users": read_with_many_users,
    "guard_as_last_access": guard_as_last_access,
    "kill_next_to_last_access": kill_next_to_last_access,
}
