"""Planted scheduler bugs, each a reason to overlook a kill. `benchmarks.overlooking.Fault` makes a scheduler of one.

Each gives a stale read in 2-15% of generated cases, and none is a special case of another.
"""

from collections.abc import Callable

from benchmarks.overlooking import Hazard


def loops_between(hazard: Hazard) -> int:
    return sum(construct.is_a("loop") for construct in hazard.around)


def any_kill_in_else_arm(h: Hazard) -> bool:
    """In a branch's second arm, a call's list is read but `any` is not expanded."""
    return h.kills_any and h.inside("else")


def default_arm(h: Hazard) -> bool:
    """The walk over a switch's successors stops before the default."""
    return any(construct.is_a("default") for construct in h.around)


def later_case(h: Hazard) -> bool:
    """A switch is treated as if it had only its first case and its default."""
    return any(construct.is_a("case") and construct.arm > 0 for construct in h.around)


def inner_loop(h: Hazard) -> bool:
    """A loop's summary leaves out the loops within it."""
    return loops_between(h) > 1


def loop_header(h: Hazard) -> bool:
    """A loop's summary leaves out the writes of its header block."""
    return h.header and h.write


def loop_with_several_exits(h: Hazard) -> bool:
    """A loop is summarised only if it has one exit."""
    return any(construct.is_a("loop") and h.exits_of(construct) > 1 for construct in h.around)


def exit_path(h: Hazard) -> bool:
    """The blocks between a loop's exits and their join belong to no region."""
    return any(construct.is_a("exit") for construct in h.around)


def branch_in_loop(h: Hazard) -> bool:
    """A loop's summary has only the blocks that run on every trip."""
    return h.inside("loop", "if") or h.inside("loop", "switch")


def loop_in_branch(h: Hazard) -> bool:
    """The walk through an arm steps over a loop as over one empty block."""
    return h.inside("if", "loop") or h.inside("switch", "loop")


def nested_branches(h: Hazard) -> bool:
    """The walk through an arm jumps from a merge straight to its dominator."""
    return h.inside("if", "if")


def second_of_two_kills(h: Hazard) -> bool:
    """A list of exactly two locations is stored as a pair, of which only the first is compared."""
    return h.listed_at == 1 and len(h.kill.kills) == 2


def any_kill_with_arguments(h: Hazard) -> bool:
    """A call that kills everything is taken to touch only what it is passed, if it is passed anything."""
    return h.kills_any and bool(h.kill.inputs)


def different_variable_indexes(h: Hazard) -> bool:
    """Two different variable indexes are taken never to meet."""
    return h.indexed and h.read.indexed and h.kill.inputs[0] != h.read.node.inputs[0]


def write_with_state(h: Hazard) -> bool:
    """A write with a frame state that ends its block's effects is classed as a deoptimization point."""
    return h.write and h.stateful and h.effects_after == 0


def guarded_read_and_call(h: Hazard) -> bool:
    """A guarded read is taken to be safe from calls that have a frame state."""
    return h.read.guarded and h.call and h.stateful


def read_after_memory_phi(h: Hazard) -> bool:
    """The search from a merge's memory phi skips the block that the merge begins."""
    access = h.layout.nodes[h.read.node.last_access]
    return h.block[0].op == "merge" and access.merge == h.block[0].id


def read_after_call(h: Hazard) -> bool:
    """A read whose last access is a call looks for later kills among calls alone."""
    return h.read.follows == "call" and h.write


def read_feeds_phi(h: Hazard) -> bool:
    """A read that a merge's phi uses is put at the end of the predecessor without a check."""
    return h.used_by("phi")


def read_feeds_state(h: Hazard) -> bool:
    """A read that a frame state keeps is checked against calls alone."""
    return h.write and h.used_by("state")


def read_feeds_loop_phi(h: Hazard) -> bool:
    """A read that a loop's phi uses is put at the end of the predecessor without a check."""
    return h.used_by("loop_phi")


def returning_block(h: Hazard) -> bool:
    """A block that returns has no successors, so its calls are never recorded."""
    return h.call and h.block[-1].op == "return"


def before_switch(h: Hazard) -> bool:
    """The scan of a block is skipped if the block ends in a switch."""
    return h.block[-1].op == "switch"


def later_back_edge(h: Hazard) -> bool:
    """The walk round a loop takes only its first back edge."""
    return h.back_edge > 1


def late_in_long_block(h: Hazard) -> bool:
    """The scan of a block gives up after six effects."""
    return h.effects_before >= 6


FAULTS: dict[str, Callable[[Hazard], bool]] = {
    "any_kill_in_else_arm": any_kill_in_else_arm,
    "default_arm": default_arm,
    "later_case": later_case,
    "inner_loop": inner_loop,
    "loop_header": loop_header,
    "loop_with_several_exits": loop_with_several_exits,
    "exit_path": exit_path,
    "branch_in_loop": branch_in_loop,
    "loop_in_branch": loop_in_branch,
    "nested_branches": nested_branches,
    "second_of_two_kills": second_of_two_kills,
    "any_kill_with_arguments": any_kill_with_arguments,
    "different_variable_indexes": different_variable_indexes,
    "write_with_state": write_with_state,
    "guarded_read_and_call": guarded_read_and_call,
    "read_after_memory_phi": read_after_memory_phi,
    "read_after_call": read_after_call,
    "read_feeds_phi": read_feeds_phi,
    "read_feeds_state": read_feeds_state,
    "read_feeds_loop_phi": read_feeds_loop_phi,
    "returning_block": returning_block,
    "before_switch": before_switch,
    "later_back_edge": later_back_edge,
    "late_in_long_block": late_in_long_block,
}
