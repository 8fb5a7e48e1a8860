"""Cases as jtreg tests: what they check, and that they fail where the bug is and nowhere else."""

import re
import shutil
import signal
import subprocess

import pytest
from msgspec.structs import replace

from harness.language.emit.jtreg import JavaTest, JtregClass, Rounds
from harness.language.runs import expected_runs
from harness.language.syntax.parser import parse
from harness.replay.case import Case, read_case
from harness.replay.expectations import Clean, Fails
from harness.targets.hotspot.vm import C2Vm
from harness.targets.jit.driver import WrongValue
from harness.targets.jvm.jdk import find_jdk
from harness.targets.jvm.regression import jtreg_source, options_of, renamed, trimmed, with_options, wrong_value
from schedfuzz._jtreg import class_for, exported
from tests.language.test_java import CORNERS, run_java
from tests.support import ROOT, cli, write
from tests.vms import JDKS, jdk_home

CASES = {class_for(path.stem): read_case(path) for path in sorted(ROOT.glob("corpus/hotspot/*.case"))}
LOST = ROOT / "corpus/hotspot/write-after-loop-lost.case"


def of_text(text, **fields):
    program = parse(text)
    return JavaTest(program, (Rounds(1, tuple(run.arguments for run in expected_runs(program, rows=3))),), **fields)


def first_run(source):
    """The words of its first `@run`, after `main/othervm`."""
    return re.search(r"@run main/othervm (.*?)\n \*(?:/| @)", source, re.DOTALL)[1].replace("\n *", "").split()


def releases(case, outcome):
    """Those that tests may use, in order."""
    recorded = [int(each.variant.target[-2:]) for each in case.expectations if isinstance(each, outcome)]
    return sorted(JDKS.keys() & recorded)


def test_each_case_of_the_corpus_fails_on_an_affected_jdk_and_passes_on_another(tmp_path):
    sources = {name: exported(case, name, None).source for name, case in CASES.items()}
    run_java(tmp_path, sources, "-version")
    for name, case in CASES.items():
        # A JVM that cannot write its report is ended by the signal.
        failed = -signal.SIGSEGV if name == "TestVectorSumOfProductsCrashes" else 1
        failing = [(each, failed) for each in releases(case, Fails)[-1:]]
        passing = [(each, 0) for each in releases(case, Clean)[-1:]]
        assert any(isinstance(each, Fails) for each in case.expectations)
        assert failing or passing
        for release, code in failing + passing:
            command = [jdk_home(release) / "bin/java", "-XX:-CreateCoredumpOnCrash", *first_run(sources[name])]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
            assert done.returncode == code, (name, release, done.stderr)
            # A check fails, the code under test throws, or the JVM dies.
            symptom = rf"Exception: run\(|\bat {name}\.run\(|A fatal error"
            assert bool(re.search(symptom, done.stdout + done.stderr)) == (code == 1)


@pytest.mark.skipif(not shutil.which("jtreg"), reason="jtreg is not installed")
def test_jtreg_takes_the_tags_and_gives_both_verdicts(tmp_path):
    write(tmp_path / "TEST.ROOT", "")
    for name in ("TestWriteAfterLoopLost", "TestReadSeesLaterFill"):
        case = replace(CASES[name], link="https://bugs.openjdk.org/browse/JDK-8364757")
        write(tmp_path / f"{name}.java", exported(case, name, None).source)
    quick = "-J-XX:TieredStopAtLevel=1", "-noreport"
    command = ["jtreg", *quick, f"-jdk:{jdk_home(25)}", "-verbose:summary", "-bug:8364757", "."]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert "FAILED: TestWriteAfterLoopLost.java" in output
    assert "Passed: TestReadSeesLaterFill.java" in output
    assert "run(2): a = 2604, expected 970" in (tmp_path / "JTwork/TestWriteAfterLoopLost.jtr").read_text()


def test_the_interpreter_passes_every_corner_and_each_kind_of_check_can_fail(tmp_path):
    faults = {
        # The program, the edit that stands for a miscompilation, and what must be said of it.
        "@a = p0; return 5;": ("return 5", "return 6", "result = 5", "result = 6"),
        "$d: double; $d = 0.0D;": ("d = 0.0D;\n        return", "d = -0.0D; return", "d = 0.0", "d = -0.0"),
        "char[]#1[3] = 7;": ("(char) 7", "(char) 44", "chars1[3] = 7", "chars1[3] = 44"),
        "$s: float[]; $s = new float[99]; $s[70] = 0.5F;": (
            "= 0.5F",
            "= 1e10F",
            "s[70] = 0.5",
            "s[70] = 10000000000.0",
        ),
        "$s: long[]; $s = new long[40];": ("long[40]", "long[41]", "s = 40 elements", "s = 41 elements"),
        "$s: object; $s = object#1;": ("s = object1", "s = object0", "s = object1", "s = another object"),
        "$s: object; $s = new object; $s.f = 3;": ("s.f = 3", "s.f = 4", "s.f = 3", "s.f = 4"),
        "@a = 1; call(); @a = 2;": ("a = 1;", "a = 0;", "trace = 1", "trace = 0"),
        "return 1 / (p0 - p0);": ("(p0 - p0)", "1", "result = an exception", "result = 1"),
        "throw(4);": ("Thrown(4)", "Thrown(5)", "thrown = 4", "thrown = 5"),
    }
    tests = [of_text(text, is_verbatim=False) for text in (*faults, *CORNERS) if expected_runs(parse(text), rows=3)]
    sources = {f"T{n}": JtregClass(test).jtreg_source(f"T{n}") for n, test in enumerate(tests)}
    for number, (right, wrong, *_) in enumerate(faults.values()):
        sources[f"W{number}"] = sources[f"T{number}"].replace(f"T{number}", f"W{number}").replace(right, wrong, 1)
    call = 'try {{ {0}.main(none); }} catch (Throwable e) {{ System.out.println("{0} " + e); }}\n'.format
    sources["All"] = f"class All {{ public static void main(String[] none) {{\n{''.join(map(call, sources))}}} }}"
    thrown = dict(line.split(" ", 1) for line in run_java(tmp_path, sources, "All", "-Xint").stdout.splitlines())
    assert list(thrown) == [f"W{number}" for number in range(len(faults))]
    for test, output, (*_, expected, got) in zip(tests, thrown.values(), faults.values(), strict=False):
        found = wrong_value(test, output)
        assert (found.expected, found.got) == (expected, got)


def test_a_test_that_uses_unsafe_starts_on_an_older_jdk():
    options = C2Vm(find_jdk(str(jdk_home(25)))).options_for("cold", "Reproducer*", [])
    kept = options_of(with_options(of_text("return get_int(long[]#0, 0);"), options))
    assert any("unsafe" in option for option in kept)
    assert find_jdk(str(jdk_home(11))).ask(*kept, "-version").code == 0


def test_a_test_has_only_what_its_failure_needs():
    options = "-Xbatch", "-XX:CompileThreshold=48", "-Xmx256m", "-XX:+UseG1GC", "-XX:-TieredCompilation"
    test = of_text("x = int[]#1[p0 & 7]; call(); int[]#1[2] = x; @b = 1;", options=options)
    output = "RuntimeException: run(1): ints1 = " + str([0 if n == 2 else x for n, x in enumerate(_after(test))])
    small = trimmed(test, output, lambda each: "-XX:-TieredCompilation" in each.options)
    assert small.options == ("-Xbatch", "-XX:-TieredCompilation")
    assert wrong_value(small, "RuntimeException: run(1): ints1[2] = 0, expected 24791") == WrongValue(
        "run(1)", "ints1[2] = 24791", "ints1[2] = 0"
    )
    source = jtreg_source(small, [])
    assert re.findall(r"check\(\".*", source) == ['check("run(1): ints1[2]", ints1[2], 24791);']
    assert not re.search(r"ints0|ints2|trace|fold|LOADED|int x = 0", source)
    # Where the serial collector hides the failure, a small machine must not be left to pick it.
    assert "-XX:+UseG1GC" in trimmed(test, output, lambda each: "-XX:+UseSerialGC" not in each.options).options


def _after(test):
    return JtregClass(test).memory((1,))["ints1"][1]


@pytest.mark.parametrize(
    ("option", "ahead"),
    [
        ("-XX:-TieredCompilation", ""),
        ("-XX:LoopMaxUnroll=8", "IgnoreUnrecognizedVMOptions"),
        ("-XX:+StressGCM", "IgnoreUnrecognizedVMOptions UnlockDiagnosticVMOptions"),
    ],
)
def test_a_flag_that_a_build_lacks_or_has_locked_does_not_break_it(option, ahead):
    test = of_text("return 1;", options=("-XX:+UnlockDiagnosticVMOptions", option))
    assert options_of(test) == [*(f"-XX:+{flag}" for flag in ahead.split()), option]


def test_users_text_stays_text():
    source = jtreg_source(of_text('return hash("Reproducer");'), ["a */ b @run c \\u000a", "", "d"])
    named = renamed(source, "TestIt")
    assert (named.count("*/"), named.count("@run"), named.count("Reproducer")) == (1, 1, 1)
    assert '"Reproducer"' in named
    assert "class TestBare " in exported(Case(parse("return p0;")), "TestBare", None).source


def test_export_names_the_class_after_the_file_and_keeps_a_test_that_is_someones_own(tmp_path):
    out = tmp_path / "TestLost.java"
    cli("export", LOST, "--language", "jtreg", "-o", out)
    done = cli("export", LOST, "--language", "jtreg", "-o", out)
    assert re.search(r"Fails on: +hotspot-21, hotspot-25\n", done.stdout)
    assert [word for word in first_run(out.read_text()) if "CompileCommand" in word or "-" not in word] == [
        "-XX:CompileCommand=compileonly,TestLost::run",
        "TestLost",
    ]
    write(out, f"/* Copyright */\n{out.read_text()}")
    assert "did not write" in cli("export", LOST, "--language", "jtreg", "-o", out, code=2).stderr
    assert (
        "TestMyTest.java" in cli("export", LOST, "--language", "jtreg", "-o", tmp_path / "my-test.java", code=2).stderr
    )
