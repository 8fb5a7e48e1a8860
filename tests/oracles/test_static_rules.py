"""What the static rules for a phase prove and suspect by themselves. Elsewhere execution would cover for them."""

import pytest

from oracles.forwarding import forwarded
from oracles.phase_judge import apply_rules
from oracles.uses import Uses
from oracles.violations import CheckLost, GuardInvented, ReadUnguarded
from tests.oracles.samples import dropped, edited, extended, written


def graph(text):
    """With two values, 90 and 91, and two conditions, 92 and 93."""
    return written(f"90 param index=0\n91 const value=5\n92 less inputs=90,91\n93 equal inputs=90,91\n{text.strip()}")


def suspects(before, changes, *gone):
    after = dropped(extended(before, changes), *gone)
    verdict = apply_rules(before, after)
    assert verdict.only_floats is True
    return list(verdict.suspects)


def diamond(top="0 start next=1", left="3 call next=4", right="6 call next=7", rest="9 return inputs=91"):
    branches = "1 if inputs=92 next=2,5\n2 begin next=3\n4 end\n5 begin next=6\n7 end\n8 merge ends=4,7 next=9"
    return graph("\n".join([branches, top, left, right, rest]))


@pytest.mark.parametrize("between", range(3))
def test_a_check_is_known_from_an_equal_one_in_its_block(between):
    calls = "".join(f"{id} call next={id + 1}\n" for id in range(2, 2 + between))
    last = 2 + between
    before = graph(
        f"0 start next=1\n1 check inputs=92 next=2\n{calls}{last} check inputs=92 next=9\n9 return inputs=91"
    )
    assert not apply_rules(before, dropped(edited(before, last - 1, next=(9,)), last)).suspects


def test_a_check_is_known_from_a_branch_or_a_block_above():
    before = diamond(
        "0 start next=20\n20 call next=1", left="3 check inputs=92 next=4", right="6 check inputs=92 next=7"
    )
    assert suspects(before, "2 begin next=4\n5 begin next=7", 3, 6) == [CheckLost(6, 7)]
    before = diamond(
        "0 start next=20\n20 check inputs=93 next=1", rest="9 check inputs=93 next=10\n10 return inputs=91"
    )
    assert suspects(before, "8 merge ends=4,7 next=10", 9) == []
    assert suspects(before, "0 start next=1", 20) == [CheckLost(20, 1)]


@pytest.mark.parametrize(("tested", "escape"), [(3, 6), (6, 3)])
def test_a_guard_that_is_put_off_must_be_tested_in_each_branch(tested, escape):
    before = diamond(
        "0 start next=20\n20 anchor inputs=30 next=21\n21 anchor inputs=30 next=1\n30 guard inputs=93 anchor=0"
    )

    def holding(call):
        return f"{call - 1} begin next={call + 40}\n{call + 40} anchor inputs=30 next={call}"

    assert suspects(before, f"0 start next=1\n{holding(tested)}", 20, 21) == [CheckLost(30, escape)]
    assert suspects(before, f"0 start next=1\n{holding(3)}\n{holding(6)}", 20, 21) == []


GUARD_PHI = diamond(
    rest="""9 read location=final inputs=91 guard=32 next=10
    10 return inputs=9
    30 guard inputs=93 anchor=2
    31 guard inputs=93 anchor=5
    32 phi merge=8 inputs=30,31"""
)
FLOATED = "8 merge ends=4,7 next=10\n9 floating_read location=final inputs=91"


def test_each_guard_of_a_phi_is_due_at_the_end_of_its_branch():
    assert suspects(GUARD_PHI, f"{FLOATED} guard=32") == []
    assert suspects(GUARD_PHI, f"{FLOATED} guard=32\n32 phi merge=8 inputs=30,5") == [CheckLost(31, 10)]
    assert suspects(GUARD_PHI, f"{FLOATED} guard=32\n32 phi merge=8 inputs=2,31") == [CheckLost(30, 10)]
    unused = edited(GUARD_PHI, 9, guard=None)
    assert suspects(unused, FLOATED) == []


def test_a_guard_on_a_back_edge_is_tested_by_its_phi():
    before = graph("""
    0 start next=1
    1 end
    2 loop_begin ends=1,4 next=3
    3 anchor inputs=32 next=4
    4 loop_end
    31 guard inputs=93 anchor=2
    32 phi merge=2 inputs=0,31
    """)
    assert suspects(before, "0 start next=1") == []


def test_a_read_may_leave_its_phi_or_branch_for_a_guard_of_each_condition():
    hoisted = f"{FLOATED} guard=33\n33 guard inputs=93 anchor=0"
    assert suspects(GUARD_PHI, hoisted) == [GuardInvented(33)]
    assert ReadUnguarded(9, 32) in suspects(edited(GUARD_PHI, 32, inputs=(0, 31)), FLOATED)
    before = diamond(left="3 read location=final inputs=91 guard=2 next=4")
    changes = "2 begin next=40\n40 anchor inputs=33 next=4\n3 floating_read location=final inputs=91 guard=33"
    assert suspects(before, f"{changes}\n33 guard inputs=92 anchor=0") == [GuardInvented(33)]


def test_an_operation_is_held_to_its_own_guard_or_to_that_of_its_like():
    before = graph("""
    0 start next=1
    1 check inputs=92 next=2
    2 check inputs=93 next=3
    3 call inputs=30,31 next=4
    4 return inputs=91
    30 div inputs=91,90 guard=1
    31 rem inputs=91,90 guard=2
    33 add inputs=91,90
    34 operation name=double.neg inputs=90 guard=1
    """)
    assert suspects(before, "31 rem inputs=91,90") == [ReadUnguarded(31, 2)]
    assert suspects(before, "3 call inputs=30,32 next=4\n32 rem inputs=91,90", 31) == [ReadUnguarded(32, 1)]
    assert suspects(before, "31 rem inputs=91,90 guard=1") == []
    assert suspects(before, "4 return inputs=34\n34 operation name=double.neg inputs=90") == []


def test_a_guard_needs_an_equal_one_at_or_above_its_anchor():
    before = diamond(left="3 anchor inputs=30 next=4\n30 guard inputs=93 anchor=0")
    assert suspects(before, "3 anchor inputs=31 next=4\n31 guard inputs=93 anchor=2", 30) == []
    more = "3 anchor inputs=30,31,32 next=4\n31 guard inputs=92 anchor=2\n32 guard inputs=92 anchor=0"
    assert suspects(before, more) == [GuardInvented(31), GuardInvented(32)]


def test_a_guard_may_follow_its_anchor_to_an_equal_check():
    before = graph("""
    0 start next=1
    1 check inputs=92 next=2
    2 check inputs=92 next=3
    3 anchor inputs=30 next=4
    4 return inputs=91
    30 guard inputs=93 anchor=2
    """)
    assert suspects(before, "1 check inputs=92 next=3\n30 guard inputs=93 anchor=1", 2) == []


GUARDED = graph("""
0 start next=1
1 read location=a inputs=91 last_access=0 guard=30 next=2
2 call kills=a next=3
3 return inputs=1
30 guard inputs=93 anchor=0
""")


def test_a_read_that_stays_fixed_must_keep_its_guard():
    assert suspects(GUARDED, "1 read location=a inputs=91 next=2") == [CheckLost(30, 2), ReadUnguarded(1, 30)]


@pytest.mark.parametrize(
    ("guard", "held", "is_convicted"), [(31, "31", False), (31, "30,31", True), (0, "31", True), (None, "31", True)]
)
def test_a_read_of_a_cell_may_only_trade_a_lost_guard_for_another(guard, held, is_convicted):
    changes = f"0 start next=4\n4 anchor inputs={held} next=2\n31 guard inputs=92 anchor=0"
    after = edited(extended(GUARDED, changes), 1, op="floating_read", next=(), guard=guard)
    assert apply_rules(GUARDED, after).violations == [ReadUnguarded(1, 30)] * is_convicted


def test_checks_are_judged_beside_a_wrong_last_access_but_not_in_a_malformed_or_changed_graph():
    def verdict(before, last_access):
        changes = (
            f"0 start next=2\n2 call kills=a next=3\n1 floating_read location=a inputs=91 last_access={last_access}"
        )
        return apply_rules(before, extended(before, changes))

    after_the_call = extended(
        GUARDED, "0 start next=2\n2 call kills=a next=1\n1 read location=a inputs=91 guard=30 next=3"
    )
    assert CheckLost(30, 3) in verdict(after_the_call, 0).suspects
    assert ([fault.kind for fault in verdict(GUARDED, 2).violations], verdict(GUARDED, 2).suspects) == (
        ["malformed"],
        [],
    )
    changed = extended(GUARDED, "2 call kills=b next=3\n30 guard inputs=92 anchor=0")
    assert apply_rules(GUARDED, changed).suspects == []


def test_a_read_that_stands_for_none_or_floated_earlier_is_judged_where_it_becomes_ready():
    before = graph(
        "0 start next=1\n1 call kills=a next=2\n2 return inputs=3\n3 floating_read location=a inputs=1 last_access=1"
    )
    after = extended(before, "1 call kills=a,b next=2\n3 floating_read location=a inputs=1 last_access=0")
    assert [fault.kind for fault in apply_rules(before, after).violations] == ["wrong-last-access"]
    made_up = extended(before, "4 floating_read location=final inputs=91")
    assert apply_rules(before, made_up).only_floats is False


def test_a_frame_state_may_get_another_id():
    before = graph("0 start next=1\n1 call state=30 next=2\n2 return inputs=91\n30 frame_state")
    assert suspects(before, "1 call state=31 next=2\n31 frame_state", 30) == []


def test_the_result_of_a_fixed_node_is_itself_whatever_its_inputs():
    before = graph("0 start next=1\n1 call inputs=90 next=2\n2 return inputs=30\n30 add inputs=1,91")
    uses = Uses(before, edited(before, 1, inputs=(91,)))
    assert (uses.same(30, 30), uses.same(91, 91), uses.are_kept()) == (True, True, False)


def test_what_a_read_is_forwarded_from():
    writes = "3 write location=a inputs=91,90 next=4", "6 write location=a inputs=91,91 next=7"
    rest = "9 begin next=10\n10 read location=a inputs=91 next=11\n11 return inputs=10"
    before = diamond("0 start next=1", *writes, rest)
    after = extended(
        before, "40 phi merge=8 inputs=50,51\n41 proxy inputs=40 exit=9\n50 const value=0\n51 const value=1"
    )
    read = before.nodes[10]
    assert sorted(forwarded(before, after, read, 41)) == [(90, 50), (91, 51)]
    assert sorted(forwarded(before, after, read, 50)) == [(90, 50), (91, 50)]
    assert forwarded(edited(before, 6, inputs=(90, 91)), after, read, 40) is None
    written_again = extended(before, "8 merge ends=4,7 next=20\n20 write location=a inputs=91,90 next=9")
    assert forwarded(written_again, after, read, 40) == [(90, 40)]


def test_a_read_is_proven_to_give_way_to_the_written_value():
    before = graph("""
    0 start next=1
    1 write location=a inputs=91,90 next=2
    2 read location=a inputs=91 next=3
    3 return inputs=2
    """)
    assert Uses(before, dropped(edited(edited(before, 1, next=(3,)), 3, inputs=(90,)), 2)).are_kept()
