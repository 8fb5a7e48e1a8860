"""How the `--also` builds fare on a finding, whether it shows under default flags, and the priority that follows."""

import shlex
import subprocess

import pytest
from msgspec.structs import replace

from harness.campaign.assessment import assessed
from harness.campaign.buckets import Bucket, Sample
from harness.campaign.finalizing import finalize
from harness.campaign.history import History
from harness.campaign.plan import Plan
from harness.campaign.tally import Tally
from harness.language.syntax.parser import parse
from harness.targets.jit import default_flags
from harness.targets.jit.default_flags import Launcher, under_default_flags
from harness.targets.jit.workload import Workload
from harness.targets.process import Child
from harness.targets.sessions import Sessions
from harness.targets.table import further_targets, targets_of
from harness.targets.target import DefaultFlags, Failure, Observation, Options, Variant
from oracles.errors import InputError
from tests.campaign.planted import Vm
from tests.vms import node

LOOP = parse("x = @a; repeat (3) { @a = @a * p0; } return x;")


@pytest.fixture(autouse=True)
def _shorter_loops(monkeypatch):
    monkeypatch.setattr(default_flags, "_LONGER", (1000, 100))


def shell(fails):
    """A VM whose files are scripts. `fails` gets the trips of the program's loop, and the rounds."""

    def source(program, header, phases):
        return f"exit {int(fails(program.body[1].count.value, phases[0][0]))}"

    return Launcher("sh", ".sh", "-e", source, lambda arguments, folder: Child(["/bin/sh", *arguments]))


@pytest.mark.parametrize(("least", "most", "trips"), [(0, 9999, 3), (500, 9999, 1000), (50, 500, 100)])
def test_loops_get_longer_only_if_need_be(least, most, trips):
    found, files = under_default_flags(
        shell(lambda n, rounds: least < n < most and rounds > 1), LOOP, Workload(), False
    )
    assert (found.fails, found.command, files) == (True, "sh THIS_FILE.sh", {".default.sh": b"exit 1"})
    assert parse(found.program) == parse(f"x = @a; repeat ({trips}) {{ @a = @a * p0; }} return x;")


@pytest.mark.parametrize("always", [False, True])
def test_what_passes_or_fails_without_the_optimizer_too_does_not_show(always):
    found = under_default_flags(shell(lambda n, rounds: always), LOOP, Workload(), False)
    assert found == (DefaultFlags(False, "sh THIS_FILE.sh"), {})


def test_the_rows_of_the_finding_warm_the_program_up_and_follow():
    asked = []
    launcher = replace(shell(None), source=lambda program, header, phases: asked.append(phases) or "")
    under_default_flags(launcher, parse("return p0;"), Workload(((7,),), ((1,), (2,))), True)
    calls = [(rounds, [run.arguments for run in runs]) for rounds, runs in asked[0]]
    assert calls == [(2_500_000, [(7,)]), (1_250_000, [(1,), (2,)])]


def test_plain_node_shows_a_fault_of_its_own_and_none_that_an_option_brings(tmp_path, monkeypatch):
    monkeypatch.setattr(default_flags, "_CALLS", {5000: 100})
    fault = tmp_path / "fault.js"
    fault.write_text("if (!process.execArgv.includes('--no-opt')) Math.imul = () => 7;")
    (wrapper := tmp_path / "node").write_text(f'#!/bin/sh\nexec {shlex.join([node(), "-r", str(fault)])} "$@"\n')
    wrapper.chmod(0o755)
    program = parse("@a = @a * p0;")

    def tried(path, *options):
        (target,) = targets_of(Options(targets=[f"v8:{path}"], target_options=options))
        seen = Observation(what=Failure(target.name, "wrong-result"), variant=Variant(target.name))
        return target.under_default_flags(program, seen)

    assert tried(node(), f"--require={fault}") == (DefaultFlags(False, "node THIS_FILE.js"), {})
    found, files = tried(wrapper)
    assert (found.fails, parse(found.program)) == (True, program)
    (file := tmp_path / "finding.js").write_bytes(files[".default.js"])
    assert [subprocess.run([vm, file], capture_output=True).returncode for vm in (wrapper, node())] == [1, 0]


def test_findings_stand_in_the_order_of_their_priority(tmp_path):
    plan, plain = Plan(targets=(Vm(name="vm"),)), DefaultFlags(False, "")
    facts = {
        "a-no-vm": {},
        "b-driver": {"evidence": {"fails_alone": False}, "default_flags": plain},
        "c-flags": {"evidence": {"fails_alone": True}, "default_flags": plain},
        "d-two-builds": {"evidence": {"fails_alone": True}, "builds": ("old",), "verdicts": {"old": "wrong-result"}},
        "e-default": {"evidence": {"fails_alone": False}, "default_flags": replace(plain, fails=True)},
    }
    buckets = {}
    for name, fields in facts.items():
        seen = Observation(what=Failure("vm", "wrong-result", bug=name), variant=Variant("vm"))
        buckets[seen.what] = Bucket.of([Sample.of(plan, 0, LOOP, seen).updated(**fields)])
    findings = finalize(Tally(buckets=buckets), [], tmp_path, History([], ""), False).findings
    assert [(each.bug[0], each.priority) for each in findings] == [
        *(("e", "high"), ("d", "medium"), ("c", "medium"), ("b", "low"), ("a", None))
    ]


def test_a_finding_is_tried_on_each_further_build_in_its_own_variant():
    tested, same, mended = Vm(name="vm"), Vm(name="same"), Vm(name="mended", bug="none")
    seen = Observation(what=Failure("vm", "wrong-result"), variant=Variant("vm", (("flags", "+Hoist"),)))
    sample = Sample.of(Plan(targets=(tested,)), 0, LOOP, seen)
    with Sessions([tested]) as sessions:
        example = assessed(sessions.beside([same, mended]), sample, float("inf")).example
    assert example.verdicts == {"vm": "wrong-result", "same": "wrong-result", "mended": "passed"}
    assert (example.builds, example.hidden_by, example.default_flags) == (("vm", "same", "mended"), ("Hoist",), None)


def test_a_build_needs_a_name_of_its_own():
    with pytest.raises(InputError, match="as in --also other=pipeline:"):
        further_targets(targets_of(Options()), ["pipeline"], Options())


def test_a_vm_that_is_killed_from_outside_has_not_failed():
    launcher = shell(lambda n, rounds: True)
    assert [launcher.fails(text) for text in ("kill -KILL $$", "kill -SEGV $$", "exit 1")] == [None, True, True]
