"""Right results of a floating-read phase, spoilt in one named way each."""

import pytest

from harness.subjects.analysis.cleanup import clean_up, in_form, redirected
from harness.subjects.schedulers import reference
from oracles.checks import PhaseVerdict, check_graph, check_phase, check_schedule, judge_phase
from oracles.graph import Graph
from oracles.violations import (
    BadShape,
    CheckLost,
    Cycle,
    GuardInvented,
    InputDoesNotDominate,
    MissingProxy,
    PhiArity,
    ReadUnguarded,
    Witness,
    WrongLastAccess,
)
from tests.oracles.samples import dropped, each_batch, edited, extended, sample, samples, unwitnessed, with_op
from tests.oracles.worked_example import fixed, floated, schedule


def wrong_access(read, location, access, killer, *path):
    return WrongLastAccess(read, Witness(read, location, access, killer, path))


def ending(graph):
    """The worked example fails its guard or loops for ever. Here it takes either arm, and then two trips."""
    return extended(
        graph,
        """
        4 if inputs=71 next=5,8
        70 param index=1
        71 less inputs=70,31
        16 if inputs=74 next=17,19
        72 phi merge=13 inputs=30,73
        73 add inputs=72,31
        74 less inputs=72,31
        """,
    )


def kinds_of(before, after):
    return [violation.kind for violation in check_phase(before, after)]


GUARD_REPLACED = [CheckLost(34, 2), ReadUnguarded(1, 34), GuardInvented(34)]


# Each is some nodes in place of those of the worked example, and all that the oracles have against the result.
CORRUPTIONS = {
    "earlier last access": ("3 floating_read location=a inputs=30 last_access=0", [wrong_access(3, "a", 0, 2, 0)]),
    "last access from above the merge": (
        "11 floating_read location=a inputs=30 last_access=2",
        [wrong_access(11, "a", 2, 6, 0, 5, 10)],
    ),
    "last access from above the write in the loop": (
        "15 floating_read location=b inputs=30 last_access=51",
        [wrong_access(15, "b", 51, 14, 13)],
    ),
    "last access below the read": (
        "1 floating_read location=a inputs=30 guard=34 last_access=2",
        [InputDoesNotDominate(2, 1), InputDoesNotDominate(1, 2)],
    ),
    "last access in one arm": (
        "11 floating_read location=a inputs=30 last_access=6",
        [InputDoesNotDominate(37, 11), InputDoesNotDominate(11, 6)],
    ),
    "phi forgets a kill": ("50 memory_phi merge=10 inputs=2,2", [wrong_access(11, "a", 2, 6, 0, 5, 10)]),
    "phi inputs swapped": (
        "50 memory_phi merge=10 inputs=2,6",
        [InputDoesNotDominate(50, 6), wrong_access(11, "a", 2, 6, 0, 5, 10)],
    ),
    "phi with one input out of reach and one out of date": (
        "50 memory_phi merge=10 inputs=14,0",
        [InputDoesNotDominate(50, 14), wrong_access(11, "a", 0, 2, 0, 8, 10)],
    ),
    "two false last accesses": (
        "3 floating_read location=a inputs=30 last_access=0\n15 floating_read location=b inputs=30 last_access=51",
        [wrong_access(3, "a", 0, 2, 0), wrong_access(15, "b", 51, 14, 13)],
    ),
    "proxy of a stale state": ("52 memory_proxy exit=19 inputs=51", [wrong_access(20, "b", 51, 14, 13, 19)]),
    "phi input missing": ("50 memory_phi merge=10 inputs=6", [PhiArity(50, 1, 2)]),
    "phi input too many": ("36 phi merge=10 inputs=1,3,3", [PhiArity(36, 3, 2)]),
    "memory proxy skipped": (
        "20 floating_read location=b inputs=30 last_access=14",
        [MissingProxy(40, 20, 13), MissingProxy(20, 14, 13)],
    ),
    "value proxy skipped": ("40 add inputs=38,20", [MissingProxy(40, 38, 13)]),
    "dangling edge": ("52 memory_proxy exit=19 inputs=77", [BadShape(52, "`inputs` names 77, which is no node")]),
    "read of its own value": ("3 floating_read location=a inputs=3 last_access=2", [Cycle(3)]),
    "guard dropped": ("1 floating_read location=a inputs=30 last_access=0", [ReadUnguarded(1, 34)]),
    "guard on another condition": ("34 guard inputs=60 anchor=0\n60 equal inputs=32,31", GUARD_REPLACED),
    "other parameter under a guard": ("32 param index=1", GUARD_REPLACED),
    "read out of nowhere": (
        "60 floating_read location=a inputs=30 last_access=0 replaces=2,3",
        [wrong_access(3, "a", 0, 2, 0)],
    ),
    "ends swapped": ("10 merge ends=9,7 next=12", [InputDoesNotDominate(50, 6), wrong_access(11, "a", 2, 6, 0, 5, 10)]),
    "call moved to the other arm": (
        "5 begin next=7\n8 begin next=6\n6 call kills=a inputs=1 next=9",
        [InputDoesNotDominate(50, 6), wrong_access(11, "a", 2, 6, 0, 8, 10)],
    ),
}

# The static rules cannot decide these, and each changes what the example does.
REWRITES = {
    "other location": "3 floating_read location=b inputs=30 last_access=2",
    "other constant address": "3 floating_read location=a inputs=31 last_access=2",
    "user given another read": "36 phi merge=10 inputs=1,1",
    "user given a constant": "40 add inputs=39,30",
    "user behind a proxy given another read": "38 add inputs=37,11",
    "state given another read": "35 frame_state inputs=60,2\n60 const value=5",
    "phi dropped": "14 write location=b inputs=30,1 next=16",
    "state dropped": "2 write location=a inputs=30,31 next=4",
    "argument dropped": "6 call kills=a next=7",
    "write to another location": "14 write location=c inputs=30,36 next=16",
    "call kills less": "6 call inputs=1 next=7",
    "arms swapped": "4 if inputs=33 next=8,5",
    "call added": "8 begin next=60\n60 call next=9",
    "read left fixed on another location": "10 merge ends=7,9 next=11\n11 read location=b inputs=30 next=12",
    "read turned into a call": "10 merge ends=7,9 next=11\n11 call kills=a next=12",
}

HARMLESS = {
    "nothing": "30 const value=0",
    "a proxy without a location": "20 floating_read location=b inputs=30 last_access=60\n"
    "60 memory_proxy exit=19 inputs=14",
    "no `from`, but the same id": "3 floating_read location=a inputs=30 last_access=2",
    "a read left fixed": "10 merge ends=7,9 next=11\n11 read location=a inputs=30 next=12",
    "an anchor with the id of the read": "10 merge ends=7,9 next=11\n11 anchor next=61\n61 anchor next=12\n"
    "60 floating_read location=a inputs=30 last_access=50 replaces=11\n37 phi merge=13 inputs=60,38",
    "a dead phi with too few inputs": "60 memory_phi merge=10 inputs=6",
    "a guard that has run already": "3 floating_read location=a inputs=30 last_access=2 guard=34",
    "a copy of a constant": "60 const value=0\n3 floating_read location=a inputs=60 last_access=2",
}


@pytest.mark.parametrize(("nodes", "expected"), CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_a_corruption_is_named(nodes, expected):
    assert unwitnessed(check_phase(fixed(), extended(floated(), nodes))) == expected


@pytest.mark.parametrize("nodes", REWRITES.values(), ids=REWRITES)
def test_a_wrong_rewrite_is_convicted_by_execution(nodes):
    after = extended(ending(floated()), nodes.replace("inputs=33", "inputs=71"))
    assert kinds_of(ending(fixed()), after) == ["wrong-result"]


@pytest.mark.parametrize("nodes", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_change_is_not_flagged(nodes):
    assert judge_phase(fixed(), extended(floated(), nodes)) == PhaseVerdict([], tested=None)


def test_changed_arithmetic_is_convicted_by_execution():
    right = sample("return @a + 1;")
    wrong = edited(right.graph, with_op(right.graph, "add")[0].id, op="sub")
    assert kinds_of(right.lowered, wrong) == ["wrong-result"]
    assert right.runs_differently(right.schedule, wrong)


def test_a_read_may_move_to_the_arm_that_uses_it():
    after = extended(ending(floated()), "8 begin next=3\n3 read location=a inputs=30 next=9")
    assert judge_phase(ending(fixed()), after).note


def test_a_phase_may_not_drop_a_write_that_is_read():
    after = dropped(extended(ending(fixed()), "13 loop_begin ends=12,18 next=15"), 14)
    assert kinds_of(ending(fixed()), after) == ["wrong-result"]


def test_an_anchor_may_go_only_if_something_else_holds_its_guard():
    anchored = extended(fixed(), "8 begin next=60\n60 anchor inputs=34 next=9")
    assert check_phase(anchored, anchored) == []
    assert check_phase(anchored, fixed()) == []
    alone = extended(ending(anchored), "60 anchor inputs=61 next=9\n61 guard inputs=62 anchor=8\n62 equal inputs=32,31")
    assert unwitnessed(check_phase(alone, ending(fixed()))) == [CheckLost(61, 14)]


def test_a_phase_may_not_raise_the_anchor_of_a_guard():
    right = sample("if (p0 < 2) { return @a guard (p0 < 2); } return 0;")
    (guard,) = with_op(right.floated, "guard")
    assert unwitnessed(check_phase(right.lowered, edited(right.floated, guard.id, anchor=0))) == [
        GuardInvented(guard.id)
    ]


def test_reads_that_had_floated_already_are_judged_too():
    half = extended(floated(), "10 merge ends=7,9 next=11\n11 read location=a inputs=30 next=12")
    assert check_phase(half, floated()) == []
    assert kinds_of(ending(half), edited(ending(floated()), 3, last_access=0)) == ["wrong-result"]
    assert kinds_of(ending(half), edited(ending(floated()), 3, location="b")) == ["wrong-result"]
    merged = edited(edited(dropped(floated(), 11), 37, inputs=(3, 38)), 3, replaces=(3, 11))
    assert check_phase(half, merged) == [wrong_access(11, "a", 2, 6, 0, 5, 10)]


def test_a_read_that_nothing_uses_is_judged():
    before = edited(fixed(), 36, inputs=(1, 1))
    after = edited(edited(floated(), 36, inputs=(1, 1)), 3, last_access=0)
    assert check_phase(before, after) == [wrong_access(3, "a", 0, 2, 0)]
    assert check_phase(before, dropped(after, 3)) == []
    behind_a_dead_phi = extended(edited(after, 3, last_access=60), "60 memory_phi merge=10 inputs=6")
    assert check_phase(before, behind_a_dead_phi) == [PhiArity(60, 1, 2)]


def test_a_malformed_input_is_reported_rather_than_judged():
    assert check_phase(edited(fixed(), 37, inputs=(11, 38, 38)), floated()) == [PhiArity(37, 3, 2)]


def test_an_open_graph_need_not_become_closed():
    assert check_phase(in_form(fixed(), "open"), in_form(floated(), "open")) == []


def test_a_phi_input_from_the_same_merge_does_not_hide_a_kill():
    after = extended(floated(), "60 memory_phi merge=10 inputs=2,2\n50 memory_phi merge=10 inputs=60,2")
    assert check_phase(fixed(), after) == [InputDoesNotDominate(50, 60), wrong_access(11, "a", 2, 6, 0, 5, 10)]


def test_a_graph_alone_shows_a_false_phi_and_its_schedule_is_still_judged():
    graph = edited(floated(), 50, inputs=(2, 2))
    assert check_graph(graph) == check_schedule(graph, schedule()) == [wrong_access(11, "a", 2, 6, 0, 5, 10)]
    assert [violation.kind for violation in check_schedule(graph, {**schedule(), 8: [8]})] == [
        "wrong-last-access",
        "placement",
    ]


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("6 call kills=a inputs=6 next=7", InputDoesNotDominate(6, 6)),
        ("6 call kills=a inputs=11 next=7", InputDoesNotDominate(6, 11)),
        ("39 proxy exit=19 inputs=20", InputDoesNotDominate(39, 20)),
        ("40 add inputs=39,6", InputDoesNotDominate(40, 6)),
        ("37 phi merge=13 inputs=38,38", InputDoesNotDominate(37, 38)),
    ],
)
def test_an_input_that_is_not_ready_makes_a_graph_malformed(nodes, expected):
    assert check_graph(extended(floated(), nodes)) == [expected]


@each_batch
def test_the_reference_phase_is_clean_before_and_after_clean_up(batch):
    for right in samples(batch):
        for after in (right.lowered, right.floated, clean_up(right.floated)):
            assert check_phase(right.lowered, after) == []


def bypassed(graph, node, other):
    return Graph([redirected(user, {node: other}) for user in graph.nodes.values() if user.id != node])


@each_batch
def test_skipping_a_proxy_of_something_made_in_the_loop_is_flagged(batch):
    skipped = 0
    for right in samples(batch):
        after = clean_up(right.floated)
        for proxy in with_op(after, "proxy", "memory_proxy"):
            source = after.nodes[proxy.inputs[0]]
            if source.op in ("phi", "memory_phi") and source.merge == after.nodes[proxy.exit].loop:
                violations = check_phase(right.lowered, bypassed(after, proxy.id, source.id))
                assert {violation.kind for violation in violations} == {"not-loop-closed"}
                skipped += 1
    assert skipped


@each_batch
def test_mixing_up_reads_is_flagged_whenever_it_changes_a_run(batch):
    shown = 0
    for right in samples(batch):
        reads = [read.id for read in with_op(right.floated, "floating_read")]
        for after in (bypassed(right.floated, read, other) for read in reads for other in reads if other != read):
            if not check_graph(after) and right.runs_differently(
                reference.schedule(after, "latest"), after, counts_writes=False
            ):
                assert check_phase(right.lowered, after)
                shown += 1
    assert shown > 5
