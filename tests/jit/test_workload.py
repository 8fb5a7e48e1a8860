"""The rows that warm a program up and that it runs on, with a compiler that is wrong on some of them."""

from itertools import pairwise

import pytest

from harness.language.runs import Specification, digest_of, expected_runs
from harness.language.syntax.parser import parse
from harness.reduce.reduction import reduce
from harness.replay.header import format_expectation, parse_expectation
from harness.targets.hotspot.flags import C2Setup
from harness.targets.jit.driver import Driver, Passed, wrong_result
from harness.targets.jit.target import JitTarget
from harness.targets.jit.workload import Workload, runs_on
from harness.targets.target import Job, Variant
from oracles.errors import InputError

CHECKS = parse("repeat (p3) { $s = $s + 1; } return int[]#0[p0] + 7 / p1 + p2;")
DRAWN = [Workload.drawn(number, Specification(CHECKS, 100, 6)) for number in range(150)]


class Overflowing(Driver):
    """It is wrong on a huge input, unless its profile has had an odd one."""

    compiler = "it"

    def draw(self, number, program):
        return C2Setup("biased")

    def run(self, unit, setup):
        huge = [run for run in unit.runs if max(run.arguments, default=0) > 2**30]
        is_misled = unit.warm_up and not any(value % 2 for run in unit.warm_up for value in run.arguments)
        return wrong_result(huge[0], 0, {}) if huge and is_misled else Passed({"runs": len(unit.runs)})

    def crashed(self, died):
        raise died

    def close(self):
        pass


class Faulty(JitTarget, frozen=True, kw_only=True):
    setups = C2Setup

    def driver(self, in_process):
        return Overflowing(1)


TARGET = Faulty(name="hotspot-21")


def test_drawn_rows_are_huge_or_fail_two_checks_and_all_end():
    rows = {(*row, 0, 0, 0)[:4] for workload in DRAWN for row in workload.rows}
    assert any(row[2] >= 2**31 - 3 for row in rows)
    assert any(row[3] <= 3 - 2**31 for row in rows)
    assert any(row[0] < 0 and row[1] == 0 for row in rows)
    assert max(row[3] for row in rows) <= 100


def test_rows_that_throw_come_first_and_last_and_warm_ups_differ():
    specification = Specification(CHECKS)
    throwing = [[*map(specification.throws, runs_on(workload.rows, specification))] for workload in DRAWN]
    mixed = [each for each in throwing if len(set(each)) > 1]
    assert len(mixed) / 2 < sum(each == sorted(each) for each in mixed) < len(mixed)
    assert {1, 2, 3} <= {len(set(workload.warm_up)) for workload in DRAWN}
    assert any(a == b for workload in DRAWN for a, b in pairwise(workload.warm_up))
    assert all(set(workload.warm_up) <= set(workload.rows) for workload in DRAWN)


def test_a_warm_up_often_takes_both_arms_of_common_tests_and_the_next_row_a_branch_that_it_left_out():
    program = parse("if (p0 < 1) { x = 1; } if (p1 == 2) { x = x + 2; } if (p2 == 77) { x = x + 4; } return x;")
    trapping = 0
    for number in range(100):
        workload = Workload.drawn(number, Specification(program, 100, 6))
        *warm_up, first = [(*row, 0, 0)[:3] for row in (*workload.warm_up, workload.rows[0])]
        ways = [{p0 < 1 for p0, _, _ in warm_up}, {p1 == 2 for _, p1, _ in warm_up}, {p2 == 77 for *_, p2 in warm_up}]
        trapping += ways == [{False, True}, {False, True}, {False}] and first[2] == 77
    assert trapping > 50


def test_a_workload_is_read_back_from_its_header():
    for workload in DRAWN:
        variant = workload.joined(C2Setup("biased").variant(TARGET.name))
        words = " ".join(f"{key}={value}" for key, value in variant.settings)
        read = parse_expectation(f"target={TARGET.name} {words} outcome=wrong-result")
        assert Workload.split(parse_expectation(format_expectation(read)).variant)[0] == workload


def test_a_row_goes_by_the_numbers_of_the_parameters():
    program, (workload, _) = (
        parse("return p1 * 10 + p4;"),
        Workload.split(Variant("", (("inputs", "9,2/0,0,0,0,3*2"),))),
    )
    expected = [digest_of(program, inputs) for inputs in ({1: 2}, {4: 3}, {4: 3})]
    assert [run.digest for run in runs_on(workload.rows, Specification(program))] == expected


@pytest.mark.parametrize(
    "words", ["inputs=", "inputs=1,,2", "inputs=2147483648", "inputs=1*0", "inputs=1*99/2*99/3*99", "warm-up=1"]
)
def test_bad_rows_are_refused(words):
    with pytest.raises(InputError):
        parse_expectation(f"target=v8-node20 entry=warm {words} outcome=clean")


def test_a_header_without_rows_means_the_standard_ones():
    result = TARGET.open().result(Job(CHECKS, C2Setup("biased").variant(TARGET.name)))
    assert (result.status, result.counts["runs"]) == ("passed", len(expected_runs(CHECKS)))


def test_a_search_finds_the_rows_and_reduction_keeps_only_those_that_are_needed():
    session, program = TARGET.open(), parse("@a = p2; return p0 + p1;")
    results = session.run([Job(program, number=number) for number in range(200)])
    (seen,) = next(result.observations for result in results if result.observations)
    found = reduce(program, seen, TARGET, session.run)
    workload, _ = Workload.split(found.observation.variant)
    assert len(Workload.split(seen.variant)[0].rows) > 2
    assert len(workload.rows) == 1 >= len(workload.warm_up)
    assert len({n for row in workload.rows for n, value in enumerate(row) if value}) == 1


def test_the_fixed_sample_has_drawn_rows_too():
    (seen,) = TARGET.open().compare(parse("return p0;"), ()).result.observations
    assert "inputs" in dict(seen.variant.settings)
