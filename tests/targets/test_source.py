"""The `run` target, and `export`."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import schedfuzz
from examples.simple import printer
from harness.language.features import VERSION_2
from harness.language.runs import expected_runs
from harness.language.syntax.parser import parse
from harness.targets.pipeline.runner import Runner
from harness.targets.source.protocol import request_for
from harness.targets.table import features_for, targets_of
from harness.targets.target import Job, Options
from oracles.errors import InputError
from tests.support import ROOT, cli, fuzz, write
from tests.vms import jdk_home, node, started

SEVEN, OTHER = parse("return 7;"), parse("return -8;")


def mock(behaviour):
    return "run:" + shlex.join([sys.executable, "-S", str(Path(__file__).with_name("mock_compiler.py")), behaviour])


def results(spec, *programs, in_process=False, **options):
    (target,) = targets_of(Options(targets=[spec], **options))
    with closing(target.open(in_process)) as session:
        return list(session.run([Job(program, explain=True) for program in programs]))


@pytest.mark.parametrize(
    ("behaviour", "kind", "words"),
    [
        ("wrong", "wrong-result", "the digest must be 6727, but is 1"),
        ("error", "crash", "no register for v12"),
        ("exit", "crash", "exited with code 9 without answering: compiling a seven"),
        ("hang", "timeout", "no answer within 2 s"),
        *((each, "crash", "it answered nonsense") for each in ("rubbish", "empty", "list", "short", "null", "twice")),
    ],
)
def test_each_way_to_fail_is_a_finding_and_costs_no_other_program(behaviour, kind, words):
    before, bad, after = results(mock(behaviour), OTHER, SEVEN, OTHER, timeout=2)
    assert (before.status, bad.status, after.status) == ("passed", "failed", "passed")
    (seen,) = bad.observations
    assert seen.what.kind == kind
    assert words in seen.explanation
    assert seen.files[".log"].startswith(b"compiling a seven\n")
    assert json.loads(seen.files[".request"]) == {"program": schedfuzz.program_to_json(SEVEN), "inputs": [[]]}


def test_what_it_declines_is_unsupported():
    (result,) = results(mock("unsupported"), SEVEN)
    assert (result.status, result.reason) == ("unsupported", "sevens")


def test_a_slow_start_is_no_hang():
    assert results(mock("slow-start"), SEVEN, timeout=1)[0].status == "passed"


def test_a_banner_on_standard_output_is_named():
    (result,) = results(mock("banner"), SEVEN)
    assert result.status == "inconclusive"
    assert "Welcome!" in result.reason


def test_a_run_on_a_dead_subject_is_not_to_be_trusted(tmp_path):
    summary = fuzz(tmp_path / "out", "--target", mock("dead"), "--cases", 3, code=3)
    assert "no licence" in summary["doubts"][0]
    assert summary["findings"] == []


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("run", {}, "say what to run"),
        ("run:no-such-program x", {}, "names no program"),
        ("run:sh 'x", {}, "cannot be split"),
        ("run:no_such_module:f", {}, "No module named"),
        ("run:math:pi", {}, "not a function"),
        ("run:math:sin", {"target_options": ["-O"]}, "takes no --target-option"),
        ("run:cat", {"language": "cobol"}, "unknown language"),
    ],
)
def test_what_cannot_be_run_is_refused(spec, options, cause):
    with pytest.raises(InputError, match=cause):
        targets_of(Options(targets=[spec], **options))


def test_a_row_has_a_place_for_each_parameter_by_its_number():
    program = parse("p7: int[]; return p7[p3] - p5;")
    runs = expected_runs(program)
    request = request_for(program, runs, "js")
    sent = schedfuzz.program_from_json(request["program"])
    assert [schedfuzz.digest(sent, row) for row in request["inputs"]] == [run.digest for run in runs]
    assert "function digest(p0, p1, p2)" in request["source"]


def moody(program, inputs, source=None):
    print("not an answer")
    if program == SEVEN:
        raise NotImplementedError("sevens")
    if program == OTHER:
        return [1 // 0]
    assert "static int digest(int p0)" in source or not inputs[0]
    return (schedfuzz.digest(program, row) for row in inputs)


@pytest.mark.parametrize("in_process", [False, True])
def test_a_function_may_print_decline_and_raise(monkeypatch, in_process):
    monkeypatch.chdir(ROOT)
    programs = SEVEN, OTHER, parse("@a = p4;")
    declined, raised, right = results(f"run:{__name__}:moody", *programs, language="java", in_process=in_process)
    assert (declined.status, right.status) == ("unsupported", "passed")
    assert raised.observations[0].explanation.startswith("ZeroDivisionError")
    assert b"static void main" in raised.observations[0].files[".java"]


def declaring(program, inputs):
    return [schedfuzz.digest(program, row) for row in inputs]


declaring.supports = {"features": ["wide"]}


def test_a_new_feature_goes_only_to_a_compiler_that_declares_it(monkeypatch):
    monkeypatch.chdir(ROOT)
    programs = parse("return to_int(5L);"), parse("return object#0.f;")
    old, new = f"run:{__name__}:asserting", f"run:{__name__}:declaring"
    assert [result.status for result in results(old, *programs, features="all")] == ["unsupported", "passed"]
    assert [result.status for result in results(new, *programs)] == ["passed", "unsupported"]
    assert features_for(targets_of(Options(targets=[new])), "wide") == {"wide"}


@pytest.mark.parametrize("outside", [{"targets": [mock("wrong")]}, {"schedulers": ["tests.mock_subject:right"]}])
def test_all_features_are_for_an_outside_subject_those_that_it_could_have_known(monkeypatch, outside):
    monkeypatch.chdir(ROOT)
    targets = targets_of(Options(features="all", **outside))
    assert features_for(targets, "all") == VERSION_2
    with pytest.raises(InputError, match="must list it under `supports`"):
        features_for(targets, "objects,wide")
    with closing(targets[0].open()) as session:
        assert session.result(Job(parse("return to_int(5L);"), number=0)).status == "unsupported"


def asserting(program, inputs):
    assert program != SEVEN
    assert program != OTHER
    return [schedfuzz.digest(program, row) for row in inputs]


def test_two_assertions_are_two_signatures(monkeypatch):
    monkeypatch.chdir(ROOT)
    first, second = (each.observations[0].signature for each in results(f"run:{__name__}:asserting", SEVEN, OTHER))
    assert (first.error, first.frame) == ("AssertionError", "asserting of test_source.py: assert program != SEVEN")
    assert first != second


def reading(graph, strategy):
    assert sys.stdin.read() == ""
    return schedfuzz.schedule(graph, strategy=strategy)


def test_a_scheduler_that_reads_standard_input_does_not_hang(monkeypatch):
    monkeypatch.chdir(ROOT)
    with Runner(timeout=30) as runner:
        assert runner.schedule(f"{__name__}:reading", schedfuzz.float_reads(schedfuzz.lower(SEVEN)), "latest")


def test_a_scheduler_that_is_killed_from_outside_is_asked_again(monkeypatch):
    monkeypatch.chdir(ROOT)
    graph = schedfuzz.float_reads(schedfuzz.lower(SEVEN))
    with Runner(timeout=30) as runner:
        before = runner.schedule(f"{__name__}:reading", graph, "latest")
        (pid,) = started("pipeline.protocol")
        os.kill(pid, signal.SIGKILL)
        assert runner.schedule(f"{__name__}:reading", graph, "latest") == before


def test_the_example_for_javascript_runs_optimized_code(tmp_path):
    request = json.dumps(request_for(program := parse("return @a + p0;"), expected_runs(program), "js"))
    command = [node(), "--trace-opt", "--no-concurrent-recompilation", "--no-turbo-inlining", "examples/run_js.js"]
    output = subprocess.check_output(command, input=request + "\n", cwd=ROOT, text=True)
    assert re.search(r"completed (compiling|optimizing) .*<JSFunction run .*TURBOFAN", output)


def test_the_example_for_javascript_takes_every_feature(monkeypatch):
    monkeypatch.chdir(ROOT)
    programs = filter(expected_runs, [schedfuzz.generate(3, index, "all") for index in range(15)])
    spec = "run:" + shlex.join([node(), "examples/run_js.js"])
    assert {result.status for result in results(spec, *programs, language="js")} == {"passed"}


def test_the_printer_for_simple_keeps_up_with_the_tree():
    text = printer.source(schedfuzz.spelt_out(parse("x = @a[p0]; do { call(); } while (x < 1); return x;")))
    assert re.search(r"_x = s\.\w+\[\(\(\w+ & 7\) << 32 >> 32\)\];", text)
    assert "for (int again = 1; again; again = (_x < 1)) {\n_call0(s);\n}" in text
    assert printer.packed([-1, 2]) == -(1 << 56) + (2 << 48)


def test_export_writes_each_language(tmp_path):
    text = "p1: int[]; x = p1[p0]; call(); return x;"
    case = write(tmp_path / "my.case", f"\ufeff{text}\r\n")
    assert schedfuzz.program_from_json(json.loads(cli("export", case, "--language", "json").stdout)) == parse(text)
    cli("export", case, "-o", tmp_path / "case.js")
    cli("export", case, "--language", "java", "-o", tmp_path / "Case.java")
    for command in ([node(), "case.js"], [jdk_home(11, 21, 25, 17) / "bin/java", "Case.java"]):
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == "All results are right.\n"


def test_a_language_needs_a_target_that_takes_one():
    assert "--language needs" in cli("fuzz", "--language", "js", code=2).stderr


def test_export_refuses_what_it_cannot_write_and_loses_nothing(tmp_path):
    case = write(tmp_path / "my.case", "while (true) { }")
    assert "--language" in cli("export", case, code=2).stderr
    assert "ends on none" in cli("export", case, "--language", "js", code=2).stderr
    assert "the case itself" in cli("export", case, "--language", "json", "-o", case, code=2).stderr
    assert case.read_text() == "while (true) { }"
