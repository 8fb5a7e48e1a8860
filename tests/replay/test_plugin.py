"""The pytest plugin in someone else's repository."""

from tests.replay.test_corpus import case
from tests.support import ANY_KILL_MISSED, write


def test_cases_are_collected_in_sorted_order_and_run_under_xdist(pytester):
    for name in "bca":
        write(pytester.path / f"{name}.case", case("outcome=clean"))
    collected = pytester.runpytest_subprocess("--collect-only", "-q").outlines
    assert [line.partition("::")[0] for line in collected[:3]] == ["a.case", "b.case", "c.case"]
    pytester.runpytest_subprocess("-n", "2").assert_outcomes(passed=3)


def test_the_configuration_may_name_an_outside_subject(pytester):
    pytester.makepyfile(mine="from schedfuzz import schedule")
    write(pytester.path / "a.case", case("scheduler=mine:schedule outcome=clean"))
    pytester.runpytest().assert_outcomes(passed=1, skipped=1)
    pytester.makeini("[pytest]\nschedfuzz_schedulers = mine:schedule")
    pytester.runpytest().assert_outcomes(passed=2)


def test_an_unrelated_suite_does_not_pay_for_the_harness(pytester):
    write(pytester.path / "query.case", "SELECT 1;")
    pytester.makepyfile("import sys\ndef test(): assert not {'harness', 'oracles', 'lark'} & sys.modules.keys()")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def collected(pytester, *arguments):
    items, _ = pytester.inline_genitems(*arguments)
    return sorted({item.path.name for item in items})


def test_only_files_with_our_header_are_claimed(pytester):
    ours = case("outcome=clean")
    write(pytester.path / "query.case", "SELECT 1;\n// schedfuzz-case: 1\n")
    write(pytester.path / "bare.case", ANY_KILL_MISSED)
    write(pytester.path / "empty.case", "")
    (pytester.path / "binary.case").write_bytes(bytes(range(256)))
    write(pytester.path / "licensed.case", f"// A licence.\n\n{ours}")
    (pytester.path / "windows.case").write_text(ours, encoding="utf-8-sig", newline="\r\n")
    assert collected(pytester) == ["licensed.case", "windows.case"]
    pytester.runpytest().assert_outcomes(passed=2)
    assert collected(pytester, "bare.case") == ["bare.case"]
    assert collected(pytester, "query.case") == collected(pytester, "empty.case") == []


def test_a_case_in_another_encoding_is_refused_and_not_passed_over(pytester):
    (pytester.path / "a.case").write_text(case("outcome=clean"), encoding="utf-16")
    result = pytester.runpytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*save it as UTF-8*"])


def test_bare_programs_are_collected_on_request(pytester):
    write(pytester.path / "programs/a.case", ANY_KILL_MISSED)
    write(pytester.path / "b.case", ANY_KILL_MISSED)
    assert collected(pytester, "--schedfuzz-pattern=programs/*.case") == ["a.case"]
    assert collected(pytester, "--schedfuzz-scheduler=killmap") == ["a.case", "b.case"]
    pytester.makeini("[pytest]\nschedfuzz_schedulers = killmap")
    assert collected(pytester) == ["a.case", "b.case"]
    pytester.makeini("[pytest]\nschedfuzz_schedulers = killmap\nschedfuzz_patterns = b.case")
    assert collected(pytester) == ["b.case"]
