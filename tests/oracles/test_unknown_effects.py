"""A view that is not one of our graphs: an irreducible loop, and nodes whose effect nobody knows."""

import pytest

from oracles.flow import Flow
from oracles.schedule_judge import ScheduleJudge
from oracles.view import Effect, FloatingRead, View
from oracles.violations import InputAfterUse, StaleRead, Witness

KILLS, SPARES, UNKNOWN = Effect.KILLS, Effect.SPARES, Effect.UNKNOWN
# B10 and B20 form a loop that can be entered at either. Node 31 uses the reads, and B30 begins with a state.
FIXED = {0: [0, 1, 2], 10: [10, 11, 12], 20: [20, 21, 22], 30: [30, 31]}
IMMUTABLE, EARLY, LATE, KEPT = 40, 41, 42, 43


def judge_with(effects):
    view = View(
        Flow(0, {0: [10, 20], 10: [20], 20: [10, 30], 30: []}),
        fixed=FIXED,
        inputs={node: () for nodes in FIXED.values() for node in nodes}
        | {30: [KEPT], 31: [IMMUTABLE, EARLY, LATE], IMMUTABLE: (), EARLY: [0], LATE: [1], KEPT: ()},
        phis={},
        proxies={},
        reads={IMMUTABLE: FloatingRead("length", None), EARLY: FloatingRead("x", 0), LATE: FloatingRead("x", 1)},
        accesses=effects,
        effect=lambda node, location: effects[node] if location == "x" else SPARES,
        terminators={2, 12, 22, 31},
        optional=(),
    )
    return ScheduleJudge(view)


SUNK = {**FIXED, 30: [30, KEPT, IMMUTABLE, EARLY, LATE, 31]}


@pytest.mark.parametrize(
    ("effects", "stale", "unknown"),
    [
        ({1: SPARES, 11: SPARES}, [], {}),
        ({11: UNKNOWN}, [], {EARLY: 11, LATE: 11}),
        ({1: UNKNOWN}, [], {EARLY: 1}),
        ({11: KILLS, 21: UNKNOWN}, [EARLY, LATE], {}),
        ({1: KILLS, 21: UNKNOWN}, [EARLY], {LATE: 21}),
    ],
)
def test_an_unknown_effect_is_neither_a_kill_nor_harmless(effects, stale, unknown):
    judge = judge_with(effects)
    verdict = judge.judge(SUNK)
    assert [(violation.kind, violation.node) for violation in verdict.violations] == [
        ("stale-read", read) for read in stale
    ]
    assert judge.unknown_reads(verdict) == unknown


def test_reads_above_an_unknown_effect_are_certain():
    judge = judge_with({11: UNKNOWN})
    verdict = judge.judge({**FIXED, 0: [0, KEPT, IMMUTABLE, EARLY, 1, LATE, 2]})
    assert (verdict.violations, judge.unknown_reads(verdict)) == ([], {})
    assert {read: judge.view.node_at[point] for read, point in verdict.reads.items()} == {
        IMMUTABLE: 0,
        EARLY: 0,
        LATE: 1,
    }


def test_a_kill_is_found_round_an_irreducible_loop():
    schedule = {**FIXED, 0: [0, EARLY, 1, 2], 20: [20, LATE, 21, 22], 30: [30, KEPT, IMMUTABLE, 31]}
    witness = Witness(LATE, "x", 1, 21, (0, 20, 10, 20))
    assert judge_with({21: KILLS}).judge(schedule).violations == [StaleRead(LATE, witness)]


def test_what_a_beginning_node_keeps_must_be_ready_at_the_top_of_its_block():
    schedule = {**SUNK, 10: [10, KEPT, 11, 12], 30: [30, IMMUTABLE, EARLY, LATE, 31]}
    assert judge_with({}).judge(schedule).violations == [InputAfterUse(30, KEPT)]
