"""The `v8` target on a real node, as it is and with a planted fault."""

import os
import shlex
import subprocess
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from harness.dedup.signature import Signature
from harness.language.emit.js import with_checks
from harness.language.runs import expected_runs
from harness.language.syntax.parser import parse
from harness.reduce.reduction import reduce
from harness.replay.header import parse_expectation
from harness.targets.process import Died
from harness.targets.table import targets_of
from harness.targets.target import Failure, Job, Options
from harness.targets.v8.driver import main_for, read_crash, script_for
from harness.targets.v8.node import NodeJs
from harness.targets.v8.setups import FLAGS, V8Setup
from oracles.errors import InputError
from tests.support import cli, fuzz, write
from tests.vms import node

PLANTED = f"--require={Path(__file__).with_name('planted.js')}"
PRODUCT = parse("@b = 1; repeat (3) { @a = p0 * p1; } return @b;")


@cache
def v8(*options, timeout=None):
    return targets_of(Options(targets=[f"v8:{node()}"], target_options=options, timeout=timeout))[0]


def result_of(target, program, setup=None, **job):
    with closing(target.open()) as session:
        return session.result(Job(program, (setup or V8Setup()).variant(target.name), **job))


def test_generated_programs_are_proven_to_run_optimized(tmp_path):
    (target,) = fuzz(tmp_path / "out", "--target", f"v8:{node()}", "--cases", 50)["targets"]
    assert target["passed"] >= 45
    assert target["failed"] == 0
    assert target["version"].startswith("node ")
    assert all(target["counts"][f"entry.{entry}"] for entry in ("warm", "biased", "osr"))


def test_a_run_without_the_optimizer_is_not_to_be_trusted(tmp_path):
    summary = fuzz(tmp_path / "out", "--target", f"v8:{node()}", "--target-option=--no-opt", "--cases", 10, code=3)
    assert summary["targets"][0]["passed"] == 0


def test_a_call_that_deoptimizes_proves_nothing(monkeypatch):
    monkeypatch.setenv("PLANTED", "deoptimization")
    result = result_of(v8(PLANTED), PRODUCT)
    assert (result.status, result.counts["optimized_calls"]) == ("inconclusive", 0)


def test_a_biased_entry_deoptimizes_and_is_compiled_again():
    result = result_of(v8(), parse("if (p0 < 2) { @a = @a + p0; }"), V8Setup("biased"))
    assert result.status == "passed"
    assert result.counts["deoptimized_calls"] > 0


@pytest.mark.parametrize(("entry", "is_replaced"), [("osr", True), ("warm", False)])
def test_on_stack_replacement_happens(entry, is_replaced):
    vm, code = v8().node, script_for(PRODUCT, V8Setup(entry))
    text = with_checks(code, (), expected_runs(PRODUCT), main_for(code, V8Setup(entry), vm))
    done = subprocess.run(
        [vm.path, *vm.arguments(), "--trace-osr", "-"], input=text, capture_output=True, text=True, check=True
    )
    assert ("[OSR - entry" in done.stdout) == is_replaced


def test_only_the_optimization_at_fault_hides_a_wrong_result_and_flags_last_for_one_program(monkeypatch):
    monkeypatch.setenv("PLANTED", "wrong")
    target = v8(PLANTED)
    variants = target.without_optimizations(V8Setup().variant(target.name))
    with closing(target.open()) as session:
        results = dict(zip(variants, session.run([Job(PRODUCT, each) for each in variants.values()]), strict=True))
        assert session.result(Job(PRODUCT, V8Setup().variant(target.name))).status == "failed"
    assert [name for name, result in results.items() if result.status != "failed"] == ["turbo-inlining"]


def test_a_flag_that_changes_nothing_in_this_node_is_left_out():
    defaults = {"turbo-cf-optimization": "--turbo-cf-optimization", "turbo-escape": "--no-turbo-escape"}
    flags = "--no-turbo-cf-optimization", "--no-turbo-escape"
    assert [list(filter(NodeJs("node", major, "", defaults).may_set, flags)) for major in (20, 22)] == [[flags[0]], []]


def test_a_wrong_result_is_reduced_with_its_flags_and_fails_by_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "wrong")
    target = v8(PLANTED)
    setup = V8Setup("osr", frozenset(["properties"]), ("--no-turbo-escape", "--turbo-verify"))
    with closing(target.open()) as session:
        (seen,) = session.result(Job(PRODUCT, setup.variant(target.name))).observations
        reduced = reduce(PRODUCT, seen, target, session.run)
    seen = reduced.observation
    assert seen.what == Failure(target.name, "wrong-result")
    assert len(reduced.source.body) == 1
    assert seen.variant == V8Setup().variant(target.name)
    assert seen.evidence["fails_alone"]
    assert seen.evidence["passes_in_the_interpreter"]
    assert int(seen.evidence["expected"].split()[-1]) ^ 1 == int(seen.evidence["got"].split()[-1])
    (tmp_path / "THIS_FILE.js").write_bytes(seen.files[".js"])
    done = subprocess.run(shlex.split(seen.evidence["command"]), cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 1
    assert target.version in seen.files[".js"].decode()


def test_a_finding_replays_until_its_fault_is_gone(tmp_path):
    case = write(tmp_path / "product.case", "return p0 * p1;")
    subject, planted = (
        ["--target", f"v8:{node()}", f"--target-option={PLANTED}"],
        {"env": os.environ | {"PLANTED": "wrong"}},
    )
    cli("reduce", case, *subject, "--out", case, **planted)
    assert "entry=warm memory=none flags=none outcome=wrong-result" in case.read_text()
    cli("replay", case, *subject, **planted)
    cli("replay", case, *subject[:2], code=1)


def test_setups_are_read_back_and_a_file_names_no_flag_of_its_own():
    setups = [V8Setup.drawn(number) for number in range(200)]
    assert all(V8Setup.all_of(setup.variant("v8")) == [setup] for setup in setups)
    assert {flag for setup in setups for flag in setup.flags} == set(FLAGS)
    with pytest.raises(InputError, match="unknown flag"):
        parse_expectation("target=v8-node20 flags=--require=mine.js outcome=clean")


def test_a_crash_is_known_by_its_check_and_its_frames():
    output = (
        "\n#\n# Fatal error in , line 0\n# Check failed: 12 < size() (0x1f).\n#\n"
        " 1: 0xd4c6b1  [node]\n 2: 0x2168081 V8_Fatal(char const*, ...) [node]\n"
        " 3: 0x1d6 v8::internal::compiler::Scheduler::ScheduleLate() [node]\n"
        " 4: 0x1d7 void v8::internal::compiler::PipelineImpl::Run<int>() [node]\n"
    )
    signature = Signature("Check failed: _ < size() (_)", "compiler::Scheduler::ScheduleLate")
    assert read_crash(Died("it died of SIGTRAP without answering", output)).signature == signature


@pytest.mark.parametrize(
    ("argument", "options", "cause"),
    [
        ("/no/such/node", [], "is no node program"),
        ("true", [], "does not tell its version"),
        (None, ["--no-such-flag"], "does not start with these options"),
        (None, ["-Xint"], "two dashes"),
    ],
)
def test_what_is_no_node_is_refused(argument, options, cause):
    with pytest.raises(InputError, match=cause):
        targets_of(Options(targets=[f"v8:{argument or node()}"], target_options=options))
