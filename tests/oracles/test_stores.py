"""Floating stores, on views such as C2's dumps give."""

import pytest

from oracles.flow import Flow
from oracles.graph import SplitSchedule
from oracles.paths import MAX_FULL_WITNESSES
from oracles.schedule_judge import ScheduleJudge
from oracles.view import Effect, FloatingRead, FloatingStore, View
from oracles.violations import (
    Doubled,
    InputAfterUse,
    Lost,
    StaleRead,
    StaleStore,
    StoreMissed,
    StoreRepeated,
    StrayStore,
    Witness,
)
from tests.oracles.random_flow import compare

S, T, R, PHI, BUNDLE = 100, 101, 102, 103, 104
LINE = {0: [10], 10: [20], 20: [30], 30: []}
BRANCH = {0: [10, 20], 10: [], 20: []}
DIAMOND = {0: [10, 20], 10: [30], 20: [30], 30: []}
LOOP = {0: [10], 10: [10, 20], 20: []}
TWO_ENTRIES = {0: [10, 20], 10: [20], 20: [10, 30], 30: []}


class Method:
    """Block B has the fixed nodes B, B + 1 and B + 2. All accesses are to "x", and each names its first input."""

    def __init__(self, successors, stores, reads=None, observers=None, kills=(), older=False, phi=None, **more):
        reads, observers = reads or {}, observers or {}
        self.fixed = {block: [block, block + 1, block + 2] for block in successors}
        inputs = {node: () for listed in self.fixed.values() for node in listed} | stores | reads
        inputs |= {node: [state] for node, state in observers.items()} | {BUNDLE: [0], PHI: phi or ()}
        effects = dict.fromkeys([*stores, *kills], Effect.KILLS) | dict.fromkeys(
            more.pop("unknown", ()), Effect.UNKNOWN
        )
        view = View(
            Flow(0, successors),
            fixed=self.fixed,
            inputs=inputs,
            phis={PHI: (30, [10, 20])} if phi else {},
            proxies={},
            reads={node: FloatingRead("x", its[0], its[1:] if older else ()) for node, its in reads.items()},
            stores={node: FloatingStore("x", its[0], its[1:] if older else ()) for node, its in stores.items()},
            accesses=effects,
            effect=lambda node, location: effects[node] if location == "x" else Effect.SPARES,
            observed=lambda location: observers.items() if location == "x" else (),
            terminators={block + 2 for block in successors},
            optional={BUNDLE},
            **more,
        )
        self.judge = ScheduleJudge(view)

    def schedule(self, after):
        """`after` has the floating nodes that follow each fixed one."""
        return {b: [n for fixed in listed for n in (fixed, *after.get(fixed, ()))] for b, listed in self.fixed.items()}

    def faults(self, after):
        return self.judge.judge(self.schedule(after)).violations


def test_the_oracles_agree_with_all_paths():
    met = compare(range(250))
    wanted = (
        "right, a store in another block",
        "StoreMissed",
        "StaleStore",
        "StoreRepeated",
        "StrayStore",
        "StaleRead",
    )
    assert all(met[shape, what] for shape in ("reducible", "irreducible") for what in wanted)


def test_a_store_may_sink_into_a_branch_only_if_the_other_never_looks():
    assert Method(BRANCH, {S: [0]}, observers={12: S}).faults({10: [S]}) == []
    assert Method(BRANCH, {S: [0]}, observers={12: S, 22: S}).faults({10: [S]}) == [StoreMissed(S, 22)]


def test_a_store_may_not_rise_onto_a_path_that_wants_the_older_state():
    method = Method(BRANCH, {S: [0]}, observers={12: S, 22: 0})
    assert method.faults({11: [S]}) == []
    assert method.faults({1: [S]}) == [StrayStore(S, Witness(22, "x", 0, S, (0, 20)))]


def test_a_store_may_not_rise_above_its_control():
    assert Method(BRANCH, {S: [0, 10]}, observers={12: S}).faults({1: [S]}) == [InputAfterUse(S, 10)]


def test_a_state_may_split_at_a_branch():
    method = Method(DIAMOND, {S: [0], T: [0]}, observers={32: PHI}, phi=[S, T])
    assert method.faults({10: [S], 21: [T]}) == []
    assert method.faults({0: [S], 21: [T]}) == [StaleStore(T, Witness(T, "x", 0, S, (0, 20)))]


@pytest.mark.parametrize(
    ("stores", "reads", "observers", "user"),
    [({}, {}, {32: PHI}, 32), ({}, {R: [PHI]}, {}, R), ({T: [PHI]}, {}, {32: T}, T)],
)
def test_whoever_names_a_phi_holds_its_inputs_to_their_paths(stores, reads, observers, user):
    def state_of(state, location):
        return 0 if (state, location) == (BUNDLE, "x") else state

    method = Method(DIAMOND, {S: [0]} | stores, reads, observers, phi=[S, BUNDLE], state_of=state_of)
    assert method.faults({10: [S], 30: [*stores, *reads]}) == []
    assert method.faults({0: [S], 30: [*stores, *reads]}) == [StrayStore(S, Witness(user, "x", 0, S, (0, 20, 30)))]


def test_a_phi_of_older_states_binds_no_store():
    method = Method(DIAMOND, {S: [0, 0]}, {R: [PHI, 30]}, {32: S}, older=True, phi=[0, 0])
    assert method.faults({0: [S], 30: [R]}) == []


def test_no_fixed_kill_refutes_an_observer():
    assert Method(LINE, {S: [0]}, observers={32: S}, kills=[21]).faults({0: [S]}) == []


def test_a_store_may_sink_past_a_loop_but_not_into_it():
    method = Method(LOOP, {S: [0]}, observers={22: S})
    assert method.faults({20: [S]}) == []
    assert method.faults({10: [S]}) == [StoreRepeated(S, Witness(S, "x", 0, S, (0, 10, 10)))]


def test_a_store_may_not_sink_into_a_cycle_with_two_entries():
    method = Method(TWO_ENTRIES, {S: [0]}, observers={32: S})
    assert method.faults({30: [S]}) == []
    assert method.faults({20: [S]}) == [StoreRepeated(S, Witness(S, "x", 0, S, (0, 20, 10, 20)))]


def test_a_store_may_not_sink_past_a_kill():
    method = Method(LINE, {S: [0]}, observers={32: S}, kills=[11])
    assert method.faults({11: [S]}) == [StaleStore(S, Witness(S, "x", 0, 11, (0, 10)))]


def test_a_read_is_held_against_a_store_wherever_that_stands():
    method = Method(LINE, {S: [0]}, {R: [0]}, {32: S})
    assert method.faults({20: [R, S]}) == []
    assert method.faults({20: [S, R]}) == [StaleRead(R, Witness(R, "x", 0, S, (0, 10, 20)))]
    assert Method(LINE, {S: [0]}, {R: [S]}, {32: S}).faults({20: [R, S]}) == [StoreMissed(S, R)]


def test_a_store_is_listed_once_and_its_fault_is_not_its_users():
    method = Method(BRANCH, {S: [0], T: [S]}, {R: [S]}, {12: T, 22: S})
    assert method.faults({10: [R, T]}) == [Lost(S)]
    split = SplitSchedule(method.schedule({10: [S, R, T], 20: [S]}))
    assert method.judge.judge(split).violations == [Doubled(S)]


@pytest.mark.parametrize(("kill", "is_stale"), [(11, False), (20, False), (21, True)])
def test_an_older_state_is_trusted_down_to_the_control_of_the_access(kill, is_stale):
    witnesses = [Witness(node, "x", 0, kill, (0, 10, 20, 30)) for node in (S, R)]
    method = Method(LINE, {S: [0, 10, 20]}, {R: [0, 20, 10]}, {32: S}, [kill], older=True)
    assert method.faults({30: [R, S]}) == (
        [StaleStore(S, witnesses[0]), StaleRead(R, witnesses[1])] if is_stale else []
    )


@pytest.mark.parametrize(("control", "is_stale"), [(11, False), (20, True), (21, True)])
def test_a_bypassed_store_may_sink_below_the_control_of_the_read(control, is_stale):
    method = Method(LINE, {S: [0, control]}, {R: [0, 21]}, {32: S}, older=True)
    stale = StaleRead(R, Witness(R, "x", 0, S, (0, 10, 20, 30)))
    assert method.faults({30: [S, R]}) == ([stale] if is_stale else [])


def test_a_bypassed_store_hides_no_kill_behind_it():
    method = Method(LINE, {S: [0, 10], T: [0, 20]}, {R: [0, 20]}, older=True)
    assert StaleRead(R, Witness(R, "x", 0, T, (0, 10, 20, 30))) in method.faults({30: [T, S, R]})


def test_a_read_that_sinks_with_its_last_access_has_bypassed_nothing():
    method = Method(LINE, {S: [0, 10], T: [S, 10]}, {R: [S, 0]}, {32: T}, older=True)
    assert method.faults({30: [S, R, T]}) == []
    assert method.faults({30: [S, T, R]}) == [StaleRead(R, Witness(R, "x", S, T, (30,)))]


def test_an_unknown_effect_counts_from_where_the_store_stands():
    method = Method(LINE, {S: [0]}, {R: [S]}, {32: S}, unknown=[11])
    for after, unknown in [({0: [S], 11: [R]}, {R: 11}), ({0: [S], 10: [R]}, {}), ({11: [S, R]}, {})]:
        assert method.judge.unknown_reads(method.judge.judge(method.schedule(after))) == unknown


def test_only_the_first_stale_stores_get_whole_paths():
    stores = range(200, 205 + MAX_FULL_WITNESSES)
    faults = Method(LINE, {store: [0] for store in stores}, kills=[1]).faults({30: stores})
    assert [fault.witness.path for fault in faults] == [(0, 10, 20, 30)] * MAX_FULL_WITNESSES + [(0, 30)] * 5


def test_a_store_may_be_listed_ahead_of_the_beginning_of_its_block():
    method = Method(LINE, {S: [0]}, {R: [0]}, {32: S})
    schedule = method.fixed | {10: [S, 10, 11, 12], 20: [20, R, 21, 22]}
    assert method.judge.judge(schedule).pinning.view.fixed[10] == [10, S, 11, 12]


def test_a_bypassed_store_of_unknown_effect_hides_no_other():
    method = Method(LINE, {S: [0, 10]}, {R: [0, 20]}, {32: S}, older=True, unknown=[S, 21])
    assert method.judge.unknown_reads(method.judge.judge(method.schedule({30: [S, R]}))) == {R: 21}


def test_a_fault_of_one_read_hides_none_of_the_next():
    method = Method(BRANCH, {}, {R: [0], T: [0]}, {11: R, 12: T})
    schedule = method.fixed | {10: [10, 11, 12, R], 20: [20, T, 21, 22]}
    assert [fault.kind for fault in method.judge.judge(schedule).violations] == ["placement", "dominance-chain"]


def test_the_second_point_need_not_dominate_all_others():
    view = View(
        Flow(0, {0: [1, 2], 1: [], 2: []}),
        fixed={0: [0], 1: [1], 2: [2, 3]},
        inputs={0: (), 1: (), 2: (), 3: [1]},
        **{name: {} for name in ("phis", "proxies", "reads", "accesses", "terminators", "optional")},
        effect=None,
    )
    assert ScheduleJudge(view).judge(view.fixed).violations == [InputAfterUse(3, 1)]
