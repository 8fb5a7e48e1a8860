"""The pytest plugin in someone else's repository."""

from tests.replay.test_corpus import case
from tests.support import ANY_KILL_MISSED, cli, write


def test_cases_are_collected_in_sorted_order_and_run_under_xdist(pytester):
    for name in "bca":
        write(pytester.path / f"{name}.case", ANY_KILL_MISSED)
    collected = pytester.runpytest_subprocess("--collect-only", "-q").outlines
    assert [line.partition("::")[0] for line in collected[:3]] == ["a.case", "b.case", "c.case"]
    pytester.runpytest_subprocess("-n", "2").assert_outcomes(passed=3)


def test_the_configuration_may_name_an_outside_subject(pytester):
    pytester.makepyfile(mine="from schedfuzz import schedule")
    write(pytester.path / "a.case", case("scheduler=mine:schedule outcome=clean"))
    pytester.runpytest_subprocess().assert_outcomes(passed=1, skipped=1)
    pytester.makeini("[pytest]\nschedfuzz_schedulers = mine:schedule")
    pytester.runpytest_subprocess().assert_outcomes(passed=2)


def test_an_unrelated_suite_does_not_pay_for_the_harness(pytester):
    pytester.makepyfile("import sys\ndef test(): assert not {'harness', 'oracles', 'lark'} & sys.modules.keys()")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_suite_may_have_its_own_harness_and_oracles(pytester):
    write(pytester.path / "harness/__init__.py", "MINE = 1")
    pytester.makepyfile(
        oracles="MINE = 2", test_it="import harness, oracles\ndef test(): assert harness.MINE < oracles.MINE"
    )
    write(pytester.path / "a.case", ANY_KILL_MISSED)
    pytester.runpytest_subprocess().assert_outcomes(passed=1, skipped=1)
    assert "1 passed" in cli("replay", "a.case", cwd=pytester.path).stdout
