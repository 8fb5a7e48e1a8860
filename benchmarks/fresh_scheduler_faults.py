"""Twenty reasons for which a scheduler overlooks a kill, as predicates for `benchmarks.overlooking.Fault`."""

from collections.abc import Callable

from benchmarks.overlooking import Hazard


def stores_constant(hazard: Hazard) -> bool:
    return hazard.write and hazard.layout.nodes[hazard.kill.inputs[1]].op == "const"


FAULTS: dict[str, Callable[[Hazard], bool]] = {
    # A loop's summary takes only the first location in a call's list.
    "later-in-list-in-loop": lambda h: h.listed_at > 0 and h.inside("loop"),
    # In an else arm, a call without arguments whose result is used passes for a pure value.
    "call-as-value": lambda h: h.result_used and not h.kill.inputs and h.inside("else"),
    # In a switch, a write with a frame state is filed as a deoptimization point.
    "write-with-state-in-switch": lambda h: h.write and h.stateful and h.inside("switch"),
    # Across a branch, two computed addresses are taken to differ unless they are one node.
    "different-indexes": lambda h: (
        h.indexed and h.read.indexed and h.inside("if") and h.kill.inputs[0] != h.read.node.inputs[0]
    ),
    # A guarded read is checked against kills of any only at its own depth.
    "guarded-read-past-any": lambda h: h.read.guarded and h.kills_any and bool(h.around),
    # The search for writes in a switch of more than three arms stops before the default.
    "default-of-wide-switch": lambda h: h.write and h.inside("default") and h.around[-1].arms > 3,
    # The summary of an else arm omits the branches within it.
    "else-if": lambda h: h.inside("else", "if"),
    # A loop's kills do not reach the loop around it.
    "inner-loop": lambda h: sum(construct.kind == "loop" for construct in h.around) > 1,
    # The summary of an arm omits its loops.
    "loop-in-arm": lambda h: h.inside("if", "loop"),
    # A loop's summary omits the writes in its header.
    "loop-header": lambda h: h.write and h.header and h.inside("loop"),
    # Only the first back edge is followed.
    "later-back-edge": lambda h: h.back_edge > 1,
    # The walk back from a join of a loop's exits takes only the first two.
    "later-exit": lambda h: h.inside("exit") and h.around[-1].arm > 1,
    # A block's summary omits the calls after its fourth effect.
    "late-in-block": lambda h: h.effects_before >= 4 and h.call and bool(h.around),
    # A read that a frame state keeps is checked against named kills alone.
    "state-read-past-any": lambda h: h.used_by("state") and h.kills_any,
    # A read that feeds a loop phi sinks to the edge past the kills at its own depth.
    "read-in-loop-phi": lambda h: h.used_by("loop_phi") and not h.around,
    # A read that decides a switch is checked against writes alone.
    "read-in-switch": lambda h: h.used_by("switch") and h.call,
    # A write of a constant that opens a block of a then arm passes for an initialisation.
    "constant-store": lambda h: stores_constant(h) and h.inside("then") and h.effects_before == 0,
    # A call with the same list as the read's last access is taken for that access.
    "repeated-call": lambda h: h.call and h.layout.nodes[h.read.node.last_access].kills == h.kill.kills,
    # The summary of a case stops at its first merge.
    "after-merge-in-case": lambda h: h.block[0].op == "merge" and h.inside("case"),
    # For a read within a loop, else arms are not searched.
    "else-in-shared-loop": lambda h: h.both_inside("loop") and h.inside("else"),
}
