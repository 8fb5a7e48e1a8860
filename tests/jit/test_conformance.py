"""What every compiler on the loop must do, shown with faults that are planted in each."""

import os
import signal
import sys
from collections import Counter
from contextlib import closing, contextmanager

import pytest
from msgspec.structs import replace

import schedfuzz
from harness.language.features import VERSION_2
from harness.language.runs import Run
from harness.language.syntax.parser import parse
from harness.targets.jvm import driver as jvm_driver
from harness.targets.table import targets_of
from harness.targets.target import HARNESS, Failure, Job, Options, Variant
from tests.language.samples import TYPED_MEANINGS
from tests.support import ROOT
from tests.vms import jdk_home, node, started

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")

FAULTY, FINE = parse("@b = 1; @a = p0 * p1; return @b;"), parse("return @a + p0;")
OPTIMIZING = (
    '!System.getProperty("java.vm.info").contains("interpreted")'
    ' && !java.util.Arrays.toString(new Error().getStackTrace()).contains("Driver.interpret")'
)
IN_JAVA = {
    "wrong": f"if ({OPTIMIZING}) return 77;",
    "throws": f'if ({OPTIMIZING}) throw new Error("planted");',
    "crash": f"if ({OPTIMIZING}) Runtime.getRuntime().halt(3);",
    "hang": f"while ({OPTIMIZING}) Thread.yield();",
}


def digests(program, inputs, source):
    fault = os.environ.get("PLANTED") if program == FAULTY else None
    if fault in ("crash", "hang"):
        signal.raise_signal(signal.SIGSEGV) if fault == "crash" else signal.pause()
    return [schedfuzz.digest(program, row) ^ (fault == "wrong") for row in inputs]


class Compiler:
    """A JVM is slow to start, so its one session gets each fault in the source. The others get it from PLANTED."""

    def __init__(self, kind):
        self.kind, self.is_jvm, self.suffix = kind, kind in ("hotspot", "graal"), ".java"
        if self.is_jvm:
            options = Options(targets=[f"{kind}:{jdk_home(11 if kind == 'graal' else 21)}"])
        elif kind == "v8":
            planted = f"--require={ROOT / 'tests/targets/planted.js'}"
            options, self.suffix = Options(targets=[f"v8:{node()}"], target_options=[planted]), ".js"
        else:
            options = Options(targets=[f"run:{__name__}:digests"], language="java")
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(ROOT)
            (self.target,) = targets_of(options)
        self.variant = self.target.setups.all_of(Variant(self.target.name))[0].variant(self.target.name)
        self.session = self.target.open()

    @contextmanager
    def planted(self, fault, timeout=60):
        def altered(write):
            opening = "static int run(int p0, int p1) {"
            return lambda *given, **more: write(*given, **more).replace(opening, opening + IN_JAVA.get(fault, ""))

        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(ROOT)
            patch.setenv("PLANTED", fault)
            if self.is_jvm:
                for name in ("java_class", "jtreg_source"):
                    patch.setattr(jvm_driver, name, altered(getattr(jvm_driver, name)))
                self.session.result(Job(FINE, self.variant))  # The first compilation is the slowest.
                patch.setattr(self.session.driver, "timeout", timeout)
                yield self.session
            else:
                with closing(replace(self.target, timeout=timeout).open()) as session:
                    yield session

    def failure(self, fault, timeout=60, explain=True):
        with self.planted(fault, timeout) as session:
            bad, good = session.run([Job(FAULTY, self.variant, explain=explain), Job(FINE, self.variant)])
        assert (bad.status, good.status) == ("failed", "passed")
        (seen,) = bad.observations
        assert (seen.what.subject, seen.variant) == (self.target.name, self.variant)
        assert b"run(" in seen.files[self.suffix]
        if self.kind != "run":
            assert (seen.evidence["fails_alone"], seen.evidence["passes_in_the_interpreter"]) == (True, True)
        return seen


@pytest.fixture(scope="module", params=["hotspot", "graal", "v8", "run"])
def compiler(request):
    opened = Compiler(request.param)
    with closing(opened.session):
        yield opened


def test_a_wrong_result_has_its_reproducer_and_costs_no_other_program(compiler):
    seen = compiler.failure("wrong")
    assert seen.what.kind == "wrong-result"
    assert seen.evidence["expected"] != seen.evidence["got"]


def test_an_uncaught_exception_is_a_wrong_result_that_fails_by_itself(compiler):
    if compiler.kind == "run":
        pytest.skip("its protocol has no way to tell of one")
    assert compiler.failure("throws").what.kind == "wrong-result"


def test_a_crash_has_its_reproducer_and_a_signature(compiler):
    seen = compiler.failure("crash")
    assert seen.what.kind.endswith("crash")
    assert seen.signature.error == ("exited with code 3" if compiler.is_jvm else "SIGSEGV")


def test_a_timeout_has_its_reproducer_unasked(compiler):
    assert compiler.failure("hang", timeout=3, explain=False).what.kind == "timeout"


def test_what_is_wrong_without_the_optimizer_too_is_our_fault(compiler, monkeypatch):
    with compiler.planted("none") as session:
        monkeypatch.setattr(session.driver, "runs", lambda program: [Run((1,), 0)])
        (seen,) = session.result(Job(FINE, compiler.variant)).observations
    assert seen.what == Failure(compiler.target.name if compiler.kind == "run" else HARNESS, "wrong-result")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_processes_that_are_killed_from_outside_are_no_finding(compiler, sent):
    if sent == signal.SIGTERM and compiler.kind == "graal":
        pytest.skip("it is slow to start, and a JVM all the same")
    with compiler.planted("none") as session:
        assert session.result(Job(FINE, compiler.variant)).status == "passed"
        running = started("bin/java|driver.js|source.protocol")
        assert running
        for pid in running:
            os.kill(pid, sent)
        assert session.result(Job(FINE, compiler.variant)).status == "passed"


def test_each_optimization_can_be_switched_off_and_named_in_a_header(compiler):
    variants = compiler.target.without_optimizations(compiler.variant)
    assert len(set(variants.values()) - {compiler.variant}) == len(variants)
    assert len(variants) >= (0 if compiler.kind == "run" else 6)
    assert [compiler.target.checked(each, may_be_general=False) for each in variants.values()] == [*variants.values()]
    with compiler.planted("none") as session:
        results = session.run([Job(FINE, each) for each in variants.values()])
        assert {name: result.status for name, result in zip(variants, results, strict=True)} == dict.fromkeys(
            variants, "passed"
        )


def test_the_whole_language_is_taken_and_its_shapes_are_counted(compiler):
    """`run` has declared no features, and so gets none of the newest."""
    programs = [parse(text) for text, _, features in TYPED_MEANINGS if set(features.split(",")) - VERSION_2 - {""}]
    with compiler.planted("none") as session:
        results = list(session.run([Job(program, number=number) for number, program in enumerate(programs)]))
        looping = session.result(Job(parse("repeat (3) { if (p0 < @a) { call(); } }"), number=0))
    statuses = Counter(result.status for result in results)
    assert [result.observations for result in results if result.observations] == []
    assert statuses["unsupported"] == (len(programs) if compiler.kind == "run" else 0)
    assert compiler.kind == "run" or statuses["passed"] > 0.8 * len(programs)
    assert looping.shapes == {"loop", "branch", "read in loop", "kill in loop", "call of any"}


def test_a_graph_is_unsupported(compiler):
    assert compiler.session.result(Job(schedfuzz.lower(FINE))).status == "unsupported"


def test_an_error_of_our_java_writer_is_blamed_on_its_own_program(compiler, monkeypatch):
    if not compiler.is_jvm:
        pytest.skip("it writes one program at a time")
    write = jvm_driver.java_class
    monkeypatch.setattr(jvm_driver, "java_class", lambda each, name: write(None if each == FAULTY else each, name))
    good, bad = compiler.session.run([Job(FINE, compiler.variant), Job(FAULTY, compiler.variant)])
    assert (good.status, bad.observations[0].what) == ("passed", Failure(HARNESS, "crash"))
