"""Programs and library methods through the real compiler."""

import socket
from contextlib import closing

import pytest
from msgspec.structs import replace

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.emit.java import java_class
from harness.language.features import ALL, features_of
from harness.language.parser import parse
from harness.language.runs import expected_runs
from harness.targets.graal import compiler as compiler_module
from harness.targets.graal.compiler import Compiler
from harness.targets.graal.dumps.bgv import Reader
from harness.targets.graal.vm import OPTIMIZATIONS
from oracles.errors import InputError
from tests.graal.faults import patch_option
from tests.graal.library import CLASSES, check_and_move, dump_library

PLAIN = parse("x = @a; if (p0 > 1) { @a = 3; } return x + @a;")


def compiled(compiler, program, optimizations="few"):
    with compiler.bytecode([program]) as bytecode:
        return compiler.compile(bytecode[program], optimizations)


def compiler_with(vm, *options, seconds=60):
    return closing(Compiler(replace(vm, options=options), seconds))


@pytest.fixture(scope="module")
def stock(vm):
    with compiler_with(vm) as compiler:
        yield compiler


def test_programs_of_the_whole_language_agree_with_the_evaluator(stock):
    programs = [generate(seeded(1, index), ALL) for index in range(30)]
    assert set().union(*map(features_of, programs)) == ALL
    with stock.bytecode(programs) as bytecode:
        results = [stock.compile(bytecode[program], OPTIMIZATIONS[n % 2]) for n, program in enumerate(programs)]
    reports = [one.report for one in results]
    assert [one for one in results if one.violation or one.bailout] == []
    assert [report.lines() for report in reports if report.skipped or report.advice or report.unknown_reads] == []
    assert sum(one.runs for one in results) > 0.8 * sum(len(expected_runs(program)) for program in programs)
    assert sum(report.schedule_check.right for report in reports) > 50
    assert sum(report.phase_check.right for report in reports) > 50


def test_only_the_default_optimizations_reshape_a_program_and_no_needless_graph_is_dumped(stock):
    program, loops = parse("for (i = 0; i < 3; i += 1) { @a = @a + @b; call[b](); }"), {}
    for optimizations in OPTIMIZATIONS:
        with compiled(stock, program, optimizations).dump.open("rb") as file:
            graphs = list(Reader(file).graphs())
        assert len(graphs) <= 5
        kinds = [node.kind for node in graphs[0].nodes.values()]
        loops[optimizations] = kinds.count("LoopBeginNode"), sum(kind.startswith("Invoke") for kind in kinds)
    assert loops == {"few": (1, 1), "default": (0, 3)}


def test_inputs_after_a_failing_check_meet_new_code(stock):
    program = parse("return 10 / (p0 - 2);")
    runs, one = expected_runs(program), compiled(stock, program)
    assert runs[0].arguments == (2,)
    assert (one.violation, one.runs, one.deoptimized) == (None, len(runs), 1)


def test_a_program_that_never_ends_is_compiled_but_not_run(stock):
    one = compiled(stock, parse("while (true) { @a = @a + 1; }"))
    assert (one.violation, one.runs) == (None, 0)
    assert one.report.checked


@pytest.fixture
def sabotage(monkeypatch):
    """Puts a Java statement at the top of the first program's method, where no dump can object to it."""

    def insert(statement):
        def altered(program, name):
            header = "static int run(int p0) {"
            return java_class(program, name).replace(header, header + statement * (name == "Case0"))

        monkeypatch.setattr(compiler_module, "java_class", altered)

    return insert


@pytest.mark.parametrize(
    ("statement", "kind", "message", "is_our_fault"),
    [
        ('if (System.setProperty("once", "") == null) a = 9;', "wrong-result", "Graal's code gives", False),
        ('if (System.setProperty("throws", "") == null) throw new Error();', "wrong-result", "java.lang.Error", False),
        ("a = 9;", "wrong-result", "the interpreter gives", True),
        ("no Java;", "crash", "javac rejects", True),
        ("Runtime.getRuntime().halt(1);", "crash", "the JVM died", False),
    ],
)
def test_the_batch_goes_on_after_code_that_misbehaves(stock, sabotage, statement, kind, message, is_our_fault):
    sabotage(statement)
    with stock.bytecode([PLAIN, parse("return @a + p0;")]) as bytecode:
        failing, following = [stock.compile(each, "few") for each in bytecode.values()]
    assert (failing.violation.kind, failing.is_our_fault) == (kind, is_our_fault)
    assert message in failing.violation.message
    assert (following.violation, following.runs > 0) == (None, True)


def test_code_that_hangs_is_a_timeout(jdk11, sabotage):
    sabotage("while (calls == 0) Thread.yield();")
    with compiler_with(jdk11, seconds=2) as compiler:
        assert compiled(compiler, PLAIN).violation.kind == "timeout"


def test_an_exception_in_the_compiler_is_a_crash(jdk11, tmp_path):
    with compiler_with(jdk11, patch_option(jdk11, "scheduler-throws", tmp_path)) as compiler:
        violation = compiled(compiler, parse("repeat (p0) { } return @a;")).violation
    assert (violation.kind, "ArrayIndexOutOfBounds" in violation.message) == ("crash", True)


def test_no_option_sends_a_dump_to_a_port(jdk11, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as viewer:
        settings = ["PrintGraphFile=false", f"PrintBinaryGraphPort={viewer.getsockname()[1]}", "Dump=:1"]
        options = [f"-Dgraal.{setting}" for setting in (*settings, f"DumpPath={tmp_path}", "MethodFilter=hashCode")]
        # These make the JVM compile with Graal on its own account, outside the driver's requests.
        options += ["-XX:+UseJVMCICompiler", "-XX:-TieredCompilation", "-Xbatch"]
        options.append("-XX:CompileCommand=compileonly,java.lang.String::hashCode")
        monkeypatch.setenv("_JAVA_OPTIONS", "-Dgraal.PrintGraphFile=false")
        with compiler_with(jdk11, *options) as compiler:
            assert compiled(compiler, PLAIN).report.checked
        assert list(tmp_path.glob("*hashCode*.bgv"))
        viewer.setblocking(False)
        with pytest.raises(BlockingIOError):
            viewer.accept()


@pytest.mark.parametrize("option", ["-XX:+NoSuchFlag", "-Dgraal.NoSuchFlag=true"])
def test_a_bad_option_is_reported_in_the_words_of_the_jvm(jdk11, option):
    with compiler_with(jdk11, option) as compiler, pytest.raises(InputError, match="NoSuchFlag"):
        compiler.jvms["few"].start()


def test_library_methods_raise_no_alarm_and_their_moved_reads_do(jdk11, tmp_path):
    checked = [check_and_move(dump) for dump in dump_library(jdk11, tmp_path, CLASSES[:8], methods_each=4)]
    assert len(checked) == 32
    assert [report.lines() for report, _ in checked if report.violations or report.skipped] == []
    assert {kind for _, verdicts in checked for kind in verdicts} == {"stale-read", "dominance-chain"}
