"""Programs and library methods through the real compiler."""

import socket
from contextlib import closing

import pytest

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.parser import parse
from harness.targets.graal import compiler as compiler_module
from harness.targets.graal.compiler import Compiler
from harness.targets.graal.java_class import java_class
from harness.targets.graal.java_memory import expected_runs
from oracles.errors import InputError
from tests.graal.faults import patch_option
from tests.graal.library import CLASSES, check_and_move, dump_library

PLAIN = parse("x = @a; if (p0 > 1) { @a = 3; } return x + @a;")
AWKWARD_IN_JAVA = [
    "",
    "return 1; @a = 2; return 3;",
    "while (true) { return @a; } @a = 1;",
    "while (2 < 1) { @a = 1; } while (1 < 2) { break; @b = 1; } do { return 4; } while (1 == 1); return 5;",
    "repeat (3) { switch (p0) { case 0 { break; } case 1 { continue; } default { @a = @a + 1; } } @b = @b + 1; }",
    "int: repeat (p0) { int: { class = class + 1; break int; } repeat (p1) { continue int; } } return class;",
    "@calls = 1; @trace[3] = 2; @a_0 = 3; @a[8] = 4; left0 = 5; operand0 = call(); return left0 + operand0;",
    "@a[-1] = -2147483648 - -1; return @a[p0 - 9] * 2147483647 ^ p9999 - (1 - p0);",
    "@a[call(1)] = call[a](2) state(3) + 1 state(call[](@a[1])); @b = 1 state(call[b, e]()); return @final;",
    "return @a[call()] guard (call[a]() > 1) + @b guard (p0 < 4);",
    "do { i = i + 1; if (i == 2) { continue; } @a = @a + i; } while (i < p0);",
]


def compiled(compiler, program):
    return next(compiler.compile_all([program]))


@pytest.fixture(scope="module")
def stock(java):
    with closing(Compiler(java, [])) as compiler:
        yield compiler


def test_generated_programs_agree_with_the_evaluator(stock):
    results = list(stock.compile_all([generate(seeded(1, index)) for index in range(100)]))
    assert [one for one in results if one.violation or one.bailout or one.report.skipped] == []
    assert [one.runs for one in results] == [len(expected_runs(one.program)) for one in results]
    assert sum(one.report.schedule_check.right for one in results) > 200
    assert sum(one.report.phase_check.right for one in results) > 200


@pytest.mark.parametrize("text", AWKWARD_IN_JAVA)
def test_java_keeps_the_meaning_of_awkward_programs(stock, text):
    one = compiled(stock, parse(text))
    assert (one.violation, one.bailout) == (None, None)
    assert one.runs > 0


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
    ("statement", "kind", "message"),
    [
        ("if (p0 == 2) field0_a = 9;", "wrong-result", "Graal's code gives result 12"),
        ("if (p0 == 2) throw new IllegalStateException();", "wrong-result", "IllegalStateException"),
        ("Runtime.getRuntime().halt(1);", "crash", "the JVM died"),
    ],
)
def test_the_batch_goes_on_after_code_that_misbehaves(stock, sabotage, statement, kind, message):
    sabotage(statement)
    failing, following = stock.compile_all([PLAIN, PLAIN])
    assert failing.violation.kind == kind
    assert message in failing.violation.message
    assert (following.violation, following.runs > 0) == (None, True)


def test_code_that_hangs_is_a_timeout(java, sabotage):
    sabotage("while (calls == 0) Thread.yield();")
    with closing(Compiler(java, [], patience=2)) as compiler:
        assert compiled(compiler, PLAIN).violation.kind == "timeout"


def test_an_exception_in_the_compiler_is_a_crash(java, tmp_path):
    with closing(Compiler(java, [patch_option(java, "scheduler-throws", tmp_path)])) as compiler:
        violation = compiled(compiler, parse("repeat (p0) { } return @a;")).violation
    assert (violation.kind, "ArrayIndexOutOfBounds" in violation.message) == ("crash", True)


def test_no_option_sends_a_dump_to_a_port(java, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as viewer:
        settings = ["PrintGraphFile=false", f"PrintBinaryGraphPort={viewer.getsockname()[1]}", "Dump=:1"]
        options = [f"-Dgraal.{setting}" for setting in (*settings, f"DumpPath={tmp_path}", "MethodFilter=hashCode")]
        # These make the JVM compile with Graal on its own account, outside the driver's requests.
        options += ["-XX:+UseJVMCICompiler", "-XX:-TieredCompilation", "-Xbatch"]
        options.append("-XX:CompileCommand=compileonly,java.lang.String::hashCode")
        monkeypatch.setenv("_JAVA_OPTIONS", "-Dgraal.PrintGraphFile=false")
        with closing(Compiler(java, options)) as compiler:
            assert compiled(compiler, PLAIN).report.checked
        assert list(tmp_path.glob("*hashCode*.bgv"))
        viewer.setblocking(False)
        with pytest.raises(BlockingIOError):
            viewer.accept()


@pytest.mark.parametrize("option", ["-XX:+NoSuchFlag", "-Dgraal.NoSuchFlag=true"])
def test_a_bad_option_is_reported_in_the_words_of_the_jvm(java, option):
    with closing(Compiler(java, [option])) as compiler, pytest.raises(InputError, match="NoSuchFlag"):
        compiler.start()


def test_library_methods_raise_no_alarm_and_their_moved_reads_do(java, tmp_path):
    checked = [check_and_move(dump) for dump in dump_library(java, tmp_path, CLASSES[:8], methods_each=4)]
    assert len(checked) == 32
    assert [report.lines() for report, _ in checked if report.violations or report.skipped] == []
    assert {kind for _, verdicts in checked for kind in verdicts} == {"stale-read", "dominance-chain"}
