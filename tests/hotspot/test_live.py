"""The `hotspot` target on real JDKs."""

import os
import subprocess
from collections import Counter
from contextlib import closing

import pytest
from msgspec.structs import replace

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import tree
from harness.language.features import ALL
from harness.language.parser import parse
from harness.language.runs import Run
from harness.reduce.reduction import reduce
from harness.replay.case import read_case
from harness.replay.expectations import Fails, observe
from harness.targets.hotspot import session as session_module
from harness.targets.hotspot.flags import ENTRIES, NO_TRAPS, Setup
from harness.targets.hotspot.target import HotSpot
from harness.targets.sessions import Sessions
from harness.targets.target import HARNESS, Failure, Job, Options
from tests.support import ROOT, cli, fuzz
from tests.vms import jdk_home

COUNTING = parse("for (i = 0; i < 50; i += 1) { $s = $s * 3 + i; } return $s + p0;")
CASES = [read_case(path) for path in sorted(ROOT.glob("corpus/hotspot/*.case"))]


def target_of(release, *options):
    return HotSpot.from_options(str(jdk_home(release)), Options(target_options=options))


@pytest.fixture(scope="module")
def live():
    """For a release, its target and a session. Starting javac costs more than all that a test does."""
    opened = {}

    def of(release):
        if release not in opened:
            target = target_of(release)
            opened[release] = target, Sessions([target])
        target, sessions = opened[release]
        return target, sessions[target.name], sessions

    yield of
    for _, sessions in opened.values():
        sessions.close()


@pytest.mark.parametrize("release", [11, 17, 21, 25])
def test_generated_programs_are_proven_to_run_optimized(live, release):
    _, session, _ = live(release)
    results = list(session.run([Job(generate(seeded(0, n), ALL), number=n) for n in range(40)]))
    assert Counter(result.status for result in results)["passed"] >= 36
    assert [seen for result in results for seen in result.observations if seen.what.subject == HARNESS] == []


@pytest.mark.parametrize("release", [11, 17, 21, 25])
def test_each_entry_reaches_c2s_code_in_its_own_way(live, release):
    target, session, _ = live(release)
    jobs = [Job(COUNTING, Setup(entry, (NO_TRAPS,)).variant(target.name)) for entry in ENTRIES]
    results = dict(zip(ENTRIES, session.run(jobs), strict=True))
    assert {result.status for result in results.values()} == {"passed"}
    assert [entry for entry, result in results.items() if result.counts["osr_calls"]] == ["osr"]
    # JDK 11 counts the trips of a loop as calls, so these have none.
    jobs = [Job(parse("return $s + p0;"), Setup(entry, ()).variant(target.name)) for entry in ("cold", "warm")]
    cold, warm = (result.counts["calls"] for result in session.run(jobs))
    assert cold < 20 < warm


@pytest.mark.parametrize("release", [11, 25])
def test_code_that_is_left_at_once_proves_nothing(live, release):
    target, session, _ = live(release)
    always_traps = parse("return int[]#0[$s];")
    trapping, handling = (Setup("cold", flags).variant(target.name) for flags in ((), (NO_TRAPS,)))
    result = session.result(Job(always_traps, trapping))
    assert (result.status, result.reason) == ("inconclusive", "C2's code was deoptimized in every call")
    assert session.result(Job(parse("return int[]#0[$s & 7];"), handling)).status == "passed"


@pytest.mark.parametrize("release", [11, 17, 21, 25])
def test_the_corpus_fails_and_passes_as_recorded(live, release):
    target, _, sessions = live(release)
    expected = [(case, each) for case in CASES for each in case.expectations if each.variant.target == target.name]
    assert expected
    assert release == 11 or any(isinstance(each, Fails) for _, each in expected)
    assert [observe(each, case.program, sessions)[0] for case, each in expected] == [each for _, each in expected]


def test_a_real_bug_is_reduced_with_its_flags_and_fails_by_the_command_in_its_header(live, tmp_path):
    target, session, _ = live(21)
    program = parse("x = @a; @b = 2; for (i = 0; i < 102; i += 1) { @a = @a + i; } @a = x;")
    setup = Setup("cold", (("LoopStripMiningIter", 10), ("OptimizeFill", True)))
    (seen,) = session.result(Job(program, setup.variant(target.name))).observations
    found = reduce(program, seen, target, session)
    assert tree.size(found.source) <= 4
    assert dict(found.observation.variant.settings) == {"entry": "cold", "flags": "LoopStripMiningIter=10"}
    evidence = found.observation.evidence
    assert evidence["fails_alone"]
    assert evidence["passes_in_the_interpreter"]
    assert evidence["expected"] != evidence["got"]

    source = found.observation.files[".java"].decode()
    (tmp_path / "THIS_FILE.java").write_text(source)
    script = "\n".join(line[2:] for line in source.splitlines() if line.startswith("//    "))
    environment = {**os.environ, "PATH": f"{jdk_home(21)}/bin{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(script, shell=True, cwd=tmp_path, env=environment, capture_output=True, check=False)
    assert done.returncode == 1
    assert evidence["got"] in done.stdout.decode()


def test_a_result_that_is_wrong_in_the_interpreter_too_is_our_fault(live, monkeypatch):
    _, session, _ = live(21)
    monkeypatch.setattr(session_module, "expected_runs", lambda *_, **__: [Run((1,), 0)])
    (seen,) = session.result(Job(COUNTING, number=0)).observations
    assert seen.what == Failure(HARNESS, "wrong-result")


def test_crashes_and_hangs_are_their_own_kinds_and_cost_no_other_program(monkeypatch):
    """The JVM's own switches make it die on a failed compilation, and on one kind of exception."""
    target = target_of(
        25,
        *("-XX:MaxNodeLimit=3000", "-XX:NodeLimitFudgeFactor=200", "-XX:+AbortVMOnCompilationFailure"),
        "-XX:AbortVMOnException=java.lang.NegativeArraySizeException",
    )
    cold = Setup("cold").variant(target.name)
    fine, large = parse("return p0;"), parse("if (p0 < @a) { call(); }" * 400)
    jobs = [Job(program, cold, explain=True) for program in (large, fine, parse("a = new int[p0 - 9];"), fine)]
    with closing(target.open()) as session:
        results = list(session.run(jobs))
        monkeypatch.setattr(session, "_timeout", 0.0)
        results.append(session.result(Job(fine, Setup("warm").variant(target.name))))
    kinds = [[seen.what.kind for seen in result.observations] for result in results]
    assert kinds == [["compiler-crash"], [], ["jvm-crash"], [], ["timeout"]]
    for (seen,) in (results[0].observations, results[2].observations):
        assert seen.evidence["fails_alone"]
        assert b"A fatal error" in seen.files[".hs_err.log"]


@pytest.mark.parametrize(
    ("bailout", "status"), [("late schedule failed: incorrect graph", "failed"), ("out of nodes", "inconclusive")]
)
def test_only_a_bailout_for_a_failed_schedule_is_a_failure(live, monkeypatch, bailout, status):
    """No flag of a product build makes scheduling fail, so the JVM's answer is altered."""
    _, session, _ = live(21)
    trial = session._trial
    monkeypatch.setattr(
        session, "_trial", lambda *given: replace(trial(*given), entered=0, replaced=0, bailout=bailout)
    )
    result = session.result(Job(COUNTING, number=0))
    assert result.status == status
    assert [seen.what.kind for seen in result.observations] == ["schedule-bailout"] * (status == "failed")


def test_a_bailout_is_read_from_the_jvm():
    target = target_of(11, "-XX:MaxNodeLimit=3000", "-XX:NodeLimitFudgeFactor=200")
    with closing(target.open()) as session:
        result = session.result(Job(parse("if (p0 < @a) { call(); }" * 400), Setup("cold").variant(target.name)))
    assert result.status == "inconclusive"
    assert result.reason.startswith("C2 gave up: out of nodes")


def test_a_run_that_optimizes_nothing_exits_3(tmp_path):
    arguments = "--target", f"hotspot:{jdk_home(21)}", "--target-option=-Xint", "--cases", 10
    (totals,) = fuzz(tmp_path / "out", *arguments, code=3)["targets"]
    assert (totals["name"], totals["passed"], totals["failed"], totals["inconclusive"]) == ("hotspot-21", 0, 0, 10)


def test_an_option_that_the_jvm_refuses_is_bad_input():
    done = cli("fuzz", "--target", f"hotspot:{jdk_home(21)}", "--target-option=-XX:+NoSuchFlag", code=2)
    assert "NoSuchFlag" in done.stderr
