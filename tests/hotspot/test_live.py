"""The `hotspot` target on real JDKs."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import tree
from harness.language.features import ALL
from harness.language.syntax.parser import parse
from harness.reduce.reduction import reduce
from harness.replay.case import read_case
from harness.replay.expectations import Fails, observe
from harness.targets.hotspot.flags import COUNTS_TRAPS, ENTRIES, NO_TRAPS, C2Setup
from harness.targets.hotspot.target import HotSpot
from harness.targets.jit.driver import Failed, Unit
from harness.targets.jit.workload import Workload, runs_on
from harness.targets.sessions import Sessions
from harness.targets.target import HARNESS, Job, Options
from harness.text import percent
from oracles.errors import InputError
from tests.support import ROOT, cli, fuzz
from tests.vms import jdk_home, started

COUNTING = parse("for (i = 0; i < 50; i += 1) { $s = $s * 3 + i; } return $s + p0;")
CASES = [read_case(path) for path in sorted(ROOT.glob("corpus/hotspot/*.case"))]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it sets the limits of another process")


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
    jobs = [Job(COUNTING, C2Setup(entry, (NO_TRAPS,)).variant(target.name)) for entry in ENTRIES]
    results = dict(zip(ENTRIES, session.run(jobs), strict=True))
    assert {result.status for result in results.values()} == {"passed"}
    assert [entry for entry, result in results.items() if result.counts["osr_calls"]] == ["osr"]
    # JDK 11 counts the trips of a loop as calls, so these have none.
    jobs = [Job(parse("return $s + p0;"), C2Setup(entry, ()).variant(target.name)) for entry in ("cold", "warm")]
    cold, warm = (result.counts["calls"] for result in session.run(jobs))
    assert cold < 20 < warm


OPTIMIZED = {
    "for (i = 0; i < 64; i += 1) { int[]#0[i] = int[]#1[i] + p0; }": "vectorization",
    "for (i = 0; i < p1 + 50; i += 1) { if (p0 < 1) { $s = $s * 3; } else { $t = $t * i; } }": "loop unswitching",
    "r = new object; r.f = p0; synchronized (r) { $s = r.f + $t; } return r.f;": "lock elision",
    "r = new object; r.f = p0; try { $s = 7 / p0; } catch { } return r.f;": "rematerialization",
    "copy(int[]#0, 0, int[]#1, p0 & 3, 4);": "copy intrinsics",
}


@pytest.mark.parametrize("release", [11, 17, 21, 25])
def test_c2_says_which_optimizations_fired_in_each_program(live, release):
    target, session, _ = live(release)
    variant = C2Setup("cold").variant(target.name)
    # The tests make each compilation's log long enough to be flushed.
    tests = "".join(f"if (p0 == {n}) {{ $u = $u * {n + 3}; }}" for n in range(8))
    *results, plain = session.run([Job(parse(f"length: 64; {tests} {text}"), variant) for text in (*OPTIMIZED, "")])
    assert 0 < plain.counts["code_bytes"] < results[0].counts["code_bytes"]
    untold = {"vectorization", "loop unswitching"} if release < 25 else set()
    untold |= {"rematerialization"} if release < 21 else set()
    told = set(OPTIMIZED.values()) - untold
    assert untold.isdisjoint(plain.optimizations)
    assert not any(plain.optimizations.values())
    for name, result in zip(OPTIMIZED.values(), results, strict=True):
        assert {each for each in told if result.optimizations[each]} == {name} - untold


@pytest.mark.parametrize("entry", ["cold", "warm"])
@pytest.mark.parametrize(
    ("text", "fires"),
    [
        ("return hash(int[]#0);", "array and string intrinsics"),
        ("return hash(string(byte[]#0, 0, 8));", "array and string intrinsics"),
        ("for (i = 0; i < 64; i += 1) { put_int(short[]#0, 2 * i, p0); }", "loop unrolling"),
    ],
)
def test_no_call_is_left_between_an_operation_and_its_intrinsic(live, entry, text, fires):
    target, session, _ = live(25)
    (result,) = session.run([Job(parse(f"length: 72; {text}"), C2Setup(entry).variant(target.name))])
    assert result.optimizations[fires]


@on_linux
def test_optimizations_are_told_by_a_restarted_jvm_which_leaves_no_log_behind(live):
    target, session, _ = live(25)
    program = parse(f"length: 64; {next(iter(OPTIMIZED))}")
    job = Job(program, C2Setup("cold").changed({COUNTS_TRAPS: True}).variant(target.name))
    assert [result.optimizations["vectorization"] for result in session.run([job, job])] == [True, True]
    session.result(Job(COUNTING, C2Setup("cold").variant(target.name)))
    assert (jvms := started("Driver"))
    assert [file for pid in jvms for file in Path("/tmp").glob(f"hs_c*_pid{pid}.log")] == []


@pytest.mark.parametrize("release", [11, 25])
def test_code_that_is_left_at_once_proves_nothing(live, release):
    target, session, _ = live(release)
    always_traps = parse("return int[]#0[$s];")
    trapping, handling = (C2Setup("cold", flags).variant(target.name) for flags in ((), (NO_TRAPS,)))
    result = session.result(Job(always_traps, trapping))
    assert (result.status, result.reason) == ("inconclusive", "C2's code was deoptimized in every call")
    passed = session.result(Job(parse("return int[]#0[$s & 7];"), handling))
    assert (passed.status, passed.always_traps, result.always_traps) == ("passed", False, True)


@pytest.mark.parametrize("release", [11, 17, 21, 25])
def test_a_trap_that_prints_nothing_is_seen(live, release):
    """It leaves the code installed, so no line of console text flushes the log."""
    target, session, _ = live(release)
    result = session.result(Job(parse("return 10 / (@a - 970);"), C2Setup("cold").variant(target.name)))
    assert (result.status, result.counts["optimized_calls"]) == ("inconclusive", 0)


def test_cold_code_does_not_trap_at_a_string_constant(live):
    target, session, _ = live(21)
    result = session.result(Job(parse('return length("ab") + p0;'), C2Setup("cold").variant(target.name)))
    assert (result.status, result.counts["deoptimized_calls"]) == ("passed", 0)


def test_a_search_warms_up_a_program_whose_cold_code_always_traps(live):
    _, session, _ = live(21)
    program = parse("return get_int(byte[]#0, 1);")
    number = next(number for number in range(99) if session.driver.draw(number, program).entry == "cold")
    result = session.result(Job(program, number=number))
    assert (result.status, result.counts["entry.cold"], result.counts["entry.warm"]) == ("passed", 1, 1)


@on_linux
def test_a_log_that_has_stopped_proves_nothing(live):
    target, session, _ = live(21)
    traps, fine = (Job(parse(f"return {each};"), C2Setup("cold").variant(target.name)) for each in ("int[]#0[$s]", 1))
    assert session.result(fine).status == "passed"
    for pid in started(re.escape(target.vm.jdk.java) + ".*-Xcomp"):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, 1))
    result = session.result(traps)
    assert (result.status, result.reason) == ("inconclusive", "C2's code was deoptimized in every call")


@on_linux
@pytest.mark.parametrize("writer", ["javac", "schedfuzz"])
def test_a_full_disk_is_no_finding(live, writer):
    target, session, _ = live(21)
    job = Job(COUNTING, number=0)
    assert session.result(job).status == "passed"
    (pid,) = started(re.escape(target.vm.jdk.java) + ".*Javac") if writer == "javac" else [0]
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (10, before[1]))
    try:
        result = session.result(job)
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
    assert (result.status, result.reason.partition(":")[0]) == ("inconclusive", "a fault of the machine")
    assert session.result(job).status == "passed"


def test_a_method_of_over_8000_bytes_is_compiled(live):
    target, session, _ = live(21)
    result = session.result(Job(parse("@a[p0] = @a[p1];" * 600), C2Setup("cold").variant(target.name)))
    assert result.status == "passed"


@on_linux
def test_no_trial_follows_one_that_has_moved_the_counter_of_stress_traps(live):
    target, session, _ = live(25)
    program = parse("for (i = 0; i < 99; i += 1) {" + "if ((@a & 2) == 0) { @b = @b + 1; } @a = @a * 3 + i;" * 12 + "}")
    setups = [C2Setup("warm", (("StressUnstableIfTraps", True), ("StressSeed", seed))) for seed in range(40)]
    jobs = (Job(program, setup.variant(target.name)) for setup in setups)
    job = next(job for job in jobs if session.result(job).counts["deoptimized_calls"])
    assert session.result(job).counts["deoptimized_calls"]
    assert not started(re.escape(target.vm.jdk.java) + ".*-UseOnStackReplacement")


@pytest.mark.parametrize("entry", ["cold", "warm"])
def test_a_library_method_compiles_alike_in_the_standalone_class_and_after_other_programs(live, tmp_path, entry):
    target, session, _ = live(21)
    program, setup = parse("fill(int[]#1, p0, 9, p1); return int[]#1[3];"), C2Setup(entry)
    earlier = parse("fill(int[]#1, p0, 3, p1); fill(int[]#0, 0, p1 * 9, p1);")
    list(session.run(10 * [Job(earlier, setup.variant(target.name))]))
    logged = (log := session.driver.work / f"{entry}.log").stat().st_size
    session.result(Job(program, setup.variant(target.name)))
    reproducer = session.driver.reproducer(Unit(program, session.driver.runs(program), None), setup, Failed("", ""))
    (tmp_path / "THIS_FILE.java").write_text(reproducer.source([]))
    script = " && ".join([f"PATH={jdk_home(21)}/bin:$PATH", *reproducer.commands])
    script = (
        script.removesuffix("Reproducer")
        + "-XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=log Reproducer"
    )
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    logs = log.read_bytes()[logged:], (tmp_path / "log").read_bytes()
    in_the_driver, alone = (re.search(rb"<nmethod [^>]* size='(\d+)'[^>]* run \(", each)[1] for each in logs)
    assert in_the_driver == alone


@pytest.mark.parametrize(
    ("release", "entry", "text"),
    [
        (17, "cold", "put_short(short[]#0, p0, 1);"),
        (25, "warm", "put_short(short[]#0, p0, 1);"),
        (25, "cold", "r: int[]; r = int[]#0; if (p0 < 0) { r = int[]#null; } fill(r, 0, 4, p0);"),
    ],
)
def test_a_trap_in_the_library_does_not_change_the_code_of_later_trials(release, entry, text):
    target, program = target_of(release), parse(text)
    variant = C2Setup(entry).variant(target.name)
    passing, trapping = (Job(program, Workload((), ((1,), (last,))).joined(variant)) for last in (2, -1))
    with closing(target.open()) as session:
        results = session.run([passing, passing, trapping, trapping, passing])
        _, before, _, _, after = (result.counts["code_bytes"] for result in results)
    assert before == after > 0


def test_warm_up_collections_and_collector_are_alike_in_the_driver_and_the_standalone_class(tmp_path):
    target = target_of(21, f"-Xlog:gc,deoptimization=debug:{tmp_path}/%p.log")
    program = parse("r = new object; call(); call(); if (p0 > 9) { call(r); } return r.f;")
    setup, workload = C2Setup("biased", (("UseSerialGC", True),), 1), Workload(((1,), (2,)), ((3,), (2**31 - 1,)))
    with closing(target.open()) as session:
        result = session.result(Job(program, workload.joined(setup.variant(target.name))))
        specification = session.driver.specification(program)
        unit = Unit(program, runs_on(workload.rows, specification), None, runs_on(workload.warm_up, specification))
        assert session.driver.reproducer(unit, setup, Failed("", "")).run(60).code == 0
    assert (result.status, result.counts["deoptimized_calls"]) == ("passed", 1)
    logs = [text for file in tmp_path.glob("*.log") if "System.gc()" in (text := file.read_text())]
    assert len(logs) == 2
    for text in logs:
        assert "Using Serial" in text
        assert text.partition("unstable_if")[0].count("System.gc()") == 2


def test_a_collector_that_the_build_does_not_offer_is_left_out(live):
    """In JDK 11 it is an experiment."""
    _, session, _ = live(11)
    flags = ("UseZGC", True), ("UseTLAB", False)
    assert session.driver.fit(C2Setup("cold", flags)).flags == flags[1:]


def test_tiered_compilation_reaches_c2_even_where_no_path_is_ascii(tmp_path, monkeypatch):
    (folder := tmp_path / "größe").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("LC_ALL", "C")
    target = target_of(21, "-XX:+TieredCompilation")
    target.check()
    with closing(target.open()) as session:
        results = session.run([Job(COUNTING, C2Setup(entry, (NO_TRAPS,)).variant(target.name)) for entry in ENTRIES])
        assert [result.status for result in results] == ["passed"] * len(ENTRIES)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("release", [11, 17, 21, 25])
def test_the_corpus_fails_and_passes_as_recorded(live, release):
    target, _, sessions = live(release)
    expected = [(case, each) for case in CASES for each in case.expectations if each.variant.target == target.name]
    assert expected
    assert release == 11 or any(isinstance(each, Fails) for _, each in expected)
    assert [observe(each, case.program, sessions)[0] for case, each in expected] == [each for _, each in expected]


def test_a_real_crash_has_one_signature_on_two_jdks_and_the_same_optimization_hides_it(live):
    program, signatures = read_case(ROOT / "corpus/hotspot/predicate-halts.case").program, set()
    for release in (17, 21):
        target, session, _ = live(release)
        variant = C2Setup("cold", (NO_TRAPS,)).variant(target.name)
        (seen,) = session.result(Job(program, variant)).observations
        signatures.add(seen.signature)
        off = target.without_optimizations(variant)
        statuses = [session.result(Job(program, off[name])).status for name in ("UseLoopPredicate", "EliminateLocks")]
        assert statuses == ["passed", "failed"]
    assert len(signatures) == 1


def test_a_real_bug_is_reduced_with_its_flags_and_fails_by_the_command_in_its_header(live, tmp_path):
    target, session, _ = live(21)
    program = parse("x = @a; @b = 2; for (i = 0; i < 102; i += 1) { @a = @a + i; } @a = x;")
    setup = C2Setup("cold", (("LoopStripMiningIter", 10), ("OptimizeFill", True)))
    (seen,) = session.result(Job(program, setup.variant(target.name))).observations
    found = reduce(program, seen, target, session.run)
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
    assert evidence["got"] in done.stderr.decode()


def test_crashes_are_of_two_kinds_and_keep_the_jvms_files():
    """The JVM's own switches make it die on a failed compilation, and on one kind of exception."""
    target = target_of(
        25,
        *("-XX:MaxNodeLimit=3000", "-XX:NodeLimitFudgeFactor=200", "-XX:+AbortVMOnCompilationFailure"),
        "-XX:AbortVMOnException=java.lang.NegativeArraySizeException",
    )
    cold = C2Setup("cold").variant(target.name)
    fine, large = parse("return p0;"), parse("if (p0 < @a) { call(); }" * 400)
    jobs = [Job(program, cold, explain=True) for program in (large, fine, parse("a = new int[p0 - 9];"), fine)]
    with closing(target.open()) as session:
        results = list(session.run(jobs))
    kinds = [[seen.what.kind for seen in result.observations] for result in results]
    assert kinds == [["compiler-crash"], [], ["jvm-crash"], []]
    for (seen,) in (results[0].observations, results[2].observations):
        assert seen.evidence["fails_alone"]
        assert b"A fatal error" in seen.files[".hs_err.log"]
        assert seen.signature.frame
        assert not re.search(r"VMError|report_|[.]cpp|0x", f"{seen.signature}")
    assert b"compile Case" in results[0].observations[0].files[".replay.log"]


def test_a_bailout_is_read_from_the_jvm():
    target = target_of(11, "-XX:MaxNodeLimit=3000", "-XX:NodeLimitFudgeFactor=200")
    with closing(target.open()) as session:
        result = session.result(Job(parse("if (p0 < @a) { call(); }" * 400), C2Setup("cold").variant(target.name)))
    assert result.status == "inconclusive"
    assert result.reason.startswith("C2 gave up: out of nodes")


def test_a_run_that_optimizes_nothing_exits_3(tmp_path):
    arguments = "--target", f"hotspot:{jdk_home(21)}", "--target-option=-Xint", "--cases", 10
    (totals,) = fuzz(tmp_path / "out", *arguments, code=3)["targets"]
    assert (totals["name"], totals["passed"], totals["failed"], totals["inconclusive"]) == ("hotspot-21", 0, 0, 10)


def test_the_optimizations_of_shards_add_up_and_are_reported(tmp_path):
    arguments = "--target", f"hotspot:{jdk_home(25)}", "--cases", 24
    one, two = (fuzz(tmp_path / f"s{n}", *arguments, "--shard", f"{n}/2")["reach"] for n in (1, 2))
    shown = cli("merge", "s1", "s2", "--out", "both", "--verbose", cwd=tmp_path).stdout
    both = json.loads((tmp_path / "both/summary.json").read_text())["reach"]
    assert both["optimizations"] == {name: n + two["optimizations"][name] for name, n in one["optimizations"].items()}
    assert 0 < both["optimizations"]["loop unrolling"] < both["reported_cases"] <= 24
    reached = [reach["combinations"]["reached"] for reach in (one, two, both)]
    assert max(reached[:2]) < reached[2] <= sum(reached[:2])
    share = percent(both["optimizations"]["loop unrolling"], both["reported_cases"])
    for text in (shown, *((tmp_path / "both" / name).read_text() for name in ("report.html", "summary.md"))):
        assert re.search(rf"loop\s+unrolling.{{0,200}}?{share}", text, re.DOTALL)
        assert f"reached {reached[2]} combinations" in " ".join(text.split())


def test_an_option_that_the_jvm_refuses_is_bad_input():
    done = cli("fuzz", "--target", f"hotspot:{jdk_home(21)}", "--target-option=-XX:+NoSuchFlag", code=2)
    assert "NoSuchFlag" in done.stderr


def test_an_option_that_clashes_with_the_drivers_own_is_bad_input():
    with pytest.raises(InputError, match="does not start with these options"):
        target_of(21, "-XX:+UseZGC", "-XX:ParallelGCThreads=0").check()
