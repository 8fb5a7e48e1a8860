"""Programs and library methods through the real compiler."""

import re
import socket
from collections import Counter
from contextlib import closing

import pytest
from msgspec.structs import replace

from benchmarks.graal.faults import patch_option
from benchmarks.graal.library import CLASSES, check_and_move, dump_library
from harness.dumps.graal.bgv import Reader
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.emit.java import java_class
from harness.language.features import ALL
from harness.language.runs import expected_runs
from harness.language.syntax.parser import parse
from harness.replay.case import read_case
from harness.replay.expectations import observe
from harness.targets.graal.setups import GraalSetup
from harness.targets.graal.target import Graal
from harness.targets.graal.vm import version_of
from harness.targets.jvm import driver as jvm_driver
from harness.targets.sessions import Sessions
from harness.targets.target import HARNESS, Failure, Job
from oracles.errors import InputError
from tests.support import ROOT

PLAIN = parse("x = @a; if (p0 > 1) { @a = 3; } return x + @a;")


def compiled(session, program, *setup):
    return session.result(Job(program, GraalSetup(*setup).variant("graal")))


def compiler_with(vm, *options):
    return closing(Graal(name="graal", vm=replace(vm, options=options)).open())


@pytest.fixture(scope="module")
def stock(vm):
    with compiler_with(vm) as compiler:
        yield compiler


def test_programs_of_the_whole_language_agree_with_the_evaluator(stock):
    programs = [generate(seeded(1, index), ALL) for index in range(30)]
    results = list(stock.run([Job(program, number=number) for number, program in enumerate(programs)]))
    counts = sum((Counter(result.counts) for result in results), Counter())
    assert [result for result in results if result.status != "passed"] == []
    assert counts["incomplete_dumps"] == counts["schedule_check.unknown"] == counts["phase_check.unknown"] == 0
    assert counts["runs"] > 0.8 * sum(len(expected_runs(program)) for program in programs)
    assert counts["schedule_check.reads"] > 50 < counts["phase_check.reads"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("corpus/graal/*.case")), ids=lambda path: path.stem)
def test_the_corpus_fails_as_recorded(vm, path):
    case = read_case(path)
    (expected,) = case.expectations
    with closing(Sessions([Graal(name="graal", vm=vm)])) as sessions:
        assert observe(expected, case.program, sessions)[0] == expected


def test_only_the_optimizations_that_are_on_reshape_a_program_and_no_needless_graph_is_dumped(stock):
    program, loops = parse("for (i = 0; i < 3; i += 1) { @a = @a + @b; call[b](); }"), []
    for setup in (["few"], ["default"], ["default", ("LoopPeeling", "FullUnroll")], ["default"]):
        assert compiled(stock, program, *setup).status == "passed"
        with stock.driver.dump.open("rb") as file:
            graphs = list(Reader(file).graphs())
        assert len(graphs) <= 5
        kinds = [node.kind for node in graphs[0].nodes.values()]
        loops.append((kinds.count("LoopBeginNode"), sum(kind.startswith("Invoke") for kind in kinds)))
    assert loops == [(1, 1), (0, 3), (1, 1), (0, 3)]


def test_inputs_after_a_failing_check_meet_new_code(stock):
    program = parse("return 10 / (p0 - 2);")
    runs, result = expected_runs(program), compiled(stock, program)
    assert runs[0].arguments == (2,)
    assert (result.status, result.counts["runs"], result.counts["deoptimized_runs"]) == ("passed", len(runs), 1)


def test_a_program_that_never_ends_is_compiled_but_not_run(stock):
    result = compiled(stock, parse("while (true) { @a = @a + 1; }"))
    assert (result.status, result.counts["runs"]) == ("passed", 0)


def test_java_that_javac_rejects_is_our_fault_and_costs_no_other_program(stock, monkeypatch):
    monkeypatch.setattr(jvm_driver, "java_class", lambda *given: java_class(*given) + "no Java" * (given[0] == PLAIN))
    failing, following = stock.run([Job(PLAIN, number=0), Job(parse("return @a + p0;"), number=0)])
    assert ([seen.what for seen in failing.observations], following.status) == ([Failure(HARNESS, "crash")], "passed")


def test_an_exception_in_the_compiler_is_a_crash_that_fails_by_itself(jdk11, tmp_path):
    with compiler_with(jdk11, patch_option(jdk11, "scheduler-throws", tmp_path)) as session:
        job = Job(parse("repeat (p0) { } return @a;"), GraalSetup().variant("graal"), explain=True)
        (seen,) = session.result(job).observations
    assert (seen.what, "ArrayIndexOutOfBounds" in seen.signature.error) == (Failure("graal", "crash"), True)
    assert seen.evidence["fails_alone"]


def test_the_version_is_graals_own(graalvm, jdk11):
    assert re.fullmatch(rf"2\d\.[\d.]+ on JDK {graalvm.jdk.version}", graalvm.version)
    assert jdk11.version == jdk11.jdk.version
    brought = "jdk.graal.compiler@25.0.3 file:///build/graal.jar\nexports jdk.graal.compiler.hotspot"
    assert version_of(jdk11.jdk, brought) == f"25.0.3 on JDK {jdk11.version}"
    assert version_of(jdk11.jdk, brought.replace("@25.0.3", "")) == f"graal.jar on JDK {jdk11.version}"


def test_the_driver_names_no_type_that_graals_main_line_has_renamed():
    source = (ROOT / "harness/targets/graal/java/Driver.java").read_text()
    assert re.findall(r"\bDebug(?:Dump)?HandlersFactory\b|\bDebugHandler\b", source) == []


def test_no_option_sends_a_dump_to_a_port(jdk11, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as viewer:
        settings = ["PrintGraphFile=false", f"PrintBinaryGraphPort={viewer.getsockname()[1]}", "Dump=:1"]
        options = [f"-Dgraal.{setting}" for setting in (*settings, f"DumpPath={tmp_path}", "MethodFilter=hashCode")]
        # These make the JVM compile with Graal on its own account, outside the driver's requests.
        options += ["-XX:+UseJVMCICompiler", "-XX:-TieredCompilation", "-Xbatch"]
        options.append("-XX:CompileCommand=compileonly,java.lang.String::hashCode")
        monkeypatch.setenv("_JAVA_OPTIONS", "-Dgraal.PrintGraphFile=false")
        with compiler_with(jdk11, *options) as compiler:
            assert compiled(compiler, PLAIN).counts["schedule_check.reads"]
        assert list(tmp_path.glob("*hashCode*.bgv"))
        viewer.setblocking(False)
        with pytest.raises(BlockingIOError):
            viewer.accept()


@pytest.mark.parametrize("option", ["-XX:+NoSuchFlag", "-Dgraal.NoSuchFlag=true"])
def test_a_bad_option_is_reported_in_the_words_of_the_jvm(jdk11, option):
    with pytest.raises(InputError, match="NoSuchFlag"):
        Graal(name="graal", vm=replace(jdk11, options=(option,))).check()


def test_library_methods_raise_no_alarm_and_their_moved_reads_do(jdk11, tmp_path):
    checked = [check_and_move(dump) for dump in dump_library(jdk11, tmp_path, CLASSES[:8], methods_each=4)]
    assert len(checked) == 32
    assert [report.lines() for report, _ in checked if report.violations or report.skipped] == []
    assert {kind for _, verdicts in checked for kind in verdicts} == {"stale-read", "dominance-chain"}
