"""The machine makes a stale value show: cells start out different, and whatever kills a cell changes it."""

import pytest

from oracles.locations import is_killed
from oracles.machine import CELLS, FUEL, CallEffect, Inconclusive, Machine, Outcome, WriteEffect, initial_cells, wrap
from oracles.operations import ARITHMETIC

LOCATIONS = ("a", "b", "final", "Point.x", "größe")
INT_MAX = 2**31 - 1


def changed(machine):
    return {name for name, cells in machine.memory.items() if set(cells).isdisjoint(initial_cells(name))}


def test_arithmetic_wraps_at_32_bits():
    assert [wrap(value) for value in (0, -1, INT_MAX, INT_MAX + 1, 2**32 + 5)] == [0, -1, INT_MAX, -INT_MAX - 1, 5]
    results = {op: apply(INT_MAX, -2) for op, apply in ARITHMETIC.items()}
    assert results == {
        "add": INT_MAX - 2, "sub": -INT_MAX, "mul": 2, "xor": -INT_MAX, "less": False, "equal": False,
        "and": INT_MAX - 1, "or": -1, "shl": -2**30, "shr": 1, "ushr": 1, "div": -(INT_MAX // 2), "rem": 1,
    }  # fmt: skip
    assert ARITHMETIC["add"](INT_MAX, 1) == -INT_MAX - 1
    assert [ARITHMETIC[op](x, 2) for op in ("less", "equal") for x in (1, 2)] == [True, False, False, True]


def test_all_cells_start_out_different():
    cells = [cell for location in (*LOCATIONS, "\ud800") for cell in initial_cells(location)]
    assert len(set(cells)) == (len(LOCATIONS) + 1) * CELLS


def test_initial_values_stay_what_saved_witnesses_say():
    assert initial_cells("a") == list(range(970, 978))
    assert initial_cells("final")[0] == 0x66696E616C % 99_991 * 10


def test_a_write_changes_one_cell_and_addresses_go_round():
    machine = Machine(["a"])
    machine.write("a", CELLS + 2, 5, (7,))
    assert [machine.read("a", address) for address in (1, 2, 2 - CELLS)] == [971, 5, 5]
    assert machine.reads == 3
    assert machine.finish(9) == Outcome(
        9, [WriteEffect("a", 2, 5, (7,))], {"a": [970, 971, 5, 973, 974, 975, 976, 977]}
    )


@pytest.mark.parametrize("kills", [(), ("a",), ("b", "a"), ("any",), ("final",), ("final", "b"), ("unread",)])
def test_a_call_changes_just_what_the_static_oracles_say_that_it_kills(kills):
    machine = Machine(LOCATIONS)
    machine.call(kills, (), ())
    assert changed(machine) == {location for location in LOCATIONS if is_killed(location, kills)}


def test_a_read_of_any_is_killed_by_all_but_final():
    assert [is_killed("any", kills) for kills in ((), ("final",), ("final", "a"), ("any",))] == [
        False,
        False,
        True,
        True,
    ]


def test_each_write_to_any_changes_everything_else_anew():
    machine = Machine(["any", "a", "final"])
    machine.write("any", 0, 5, ())
    assert (machine.read("any", 0), machine.read("a", 0)) == (5, 2970)
    machine.write("any", 0, 5, ())
    assert machine.read("a", 0) == 5970
    assert changed(machine) == {"any", "a"}


def test_calls_are_counted_so_that_no_two_are_alike():
    machine = Machine(["a"])
    assert [machine.call(("a",), (10, 20), (3,)) for _ in range(2)] == [31, 32]
    assert machine.read("a", 0) == 970 + 1000 + 2000
    assert machine.effects == [CallEffect((10, 20), (3,))] * 2


def test_fuel_counts_back_edges():
    machine = Machine([])
    for _ in range(FUEL):
        machine.back_edge()
    with pytest.raises(Inconclusive, match=r"^fuel ran out$"):
        machine.back_edge()
