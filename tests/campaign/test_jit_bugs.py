"""Real bugs of C2 are told apart, recognised and accepted. These need JDK 21."""

import shutil
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace

from harness.campaign import worker
from harness.campaign.buckets import buckets_of
from harness.campaign.bundled import bundled_bug
from harness.campaign.known import Examiner
from harness.campaign.plan import Plan
from harness.campaign.reruns import Reruns
from harness.engines.engine import Tried
from harness.language.syntax.parser import parse
from harness.replay.accepted import accepted_bugs
from harness.replay.corpus import bundled
from harness.targets.sessions import Sessions
from harness.targets.table import targets_of
from harness.targets.target import Failure, Job, Options, Variant
from tests import vms
from tests.support import ROOT, cli

LOST, SUNK, STALE = "write-after-loop-lost", "read-sinks-into-strip-mined-loop", "read-misses-write-before-loop"


def bugs_in(path):
    return tuple([bug for bug in accepted_bugs([path]) if bug.expected.variant.target == "hotspot-21"])


def plan_of(*options, **fields):
    named = Options(targets=[f"hotspot:{vms.jdk_home(21)}"], target_options=options)
    return Plan(targets=targets_of(named), started=time.time(), **fields)


def failures(sessions, *names):
    bugs = [bug for name in names for bug in bugs_in(bundled() / f"hotspot/{name}.case")]
    jobs = [Job(bug.programs[0], bug.expected.variant, seeking=Failure("", "wrong-result")) for bug in bugs]
    return [Tried(n, job.source, next(sessions.run([job]))) for n, job in enumerate(jobs)]


def known_as(plan, *names):
    with Sessions(plan.targets) as sessions:
        examined = map(Examiner(plan, sessions, {}).applied, failures(sessions, *names))
        return [[seen.what.bug for seen in tried.results[0].observations] for tried in examined]


@pytest.mark.parametrize("options", [(), ("-XX:+UnlockDiagnosticVMOptions", "-XX:+StressGCM", "-XX:StressSeed=1")])
def test_the_lost_write_does_not_accept_the_sunk_read(options):
    plan = plan_of(*options, accepted=bugs_in(bundled() / f"hotspot/{LOST}.case"))
    assert known_as(plan, LOST, SUNK) == [[LOST], [""]]


def test_a_case_of_1_1_0_accepts_its_bug_and_no_other():
    plan = plan_of(accepted=bugs_in(ROOT / "tests/released/1.1.0/known"))
    plan = worker.prepare(plan, float("inf"))
    worker.stop_subjects()
    assert known_as(plan, LOST, SUNK) == [[""], ["needs-loop-read-write-stress"]]


def test_bundled_bugs_are_new_and_have_their_names():
    plan = replace(plan_of(), cases=2)
    with Sessions(plan.targets) as sessions:
        buckets = buckets_of(plan, failures(sessions, LOST, SUNK))
    triaged = worker.triage(plan, buckets, float("inf"))
    worker.stop_subjects()
    found = {what.bug: bucket.samples[0].example.hidden_by for what, bucket in triaged.buckets.items()}
    assert {name: "StressGCM" in hidden_by for name, hidden_by in found.items()} == {LOST: False, SUNK: True}
    assert not any(what.known_by for what in triaged.buckets)


def test_a_bundled_bug_is_recognised_only_in_time_on_a_build_that_has_it_and_by_its_own_optimizations():
    with Sessions(plan_of().targets) as sessions:
        (bucket,) = buckets_of(plan_of(), failures(sessions, LOST)).values()
    signature, _ = bugs_in(bundled() / f"hotspot/{LOST}.case")[0].signatures
    further = replace(signature, hidden_by=signature.hidden_by | {"DoEscapeAnalysis"})
    with Sessions(plan_of().targets) as sessions:
        assert bundled_bug(sessions, bucket.samples[0], signature, float("inf")).name == LOST
        assert bundled_bug(sessions, bucket.samples[0], signature, 0) is None
        assert bundled_bug(sessions, bucket.samples[0], further, float("inf")) is None
    with Sessions(plan_of("-XX:+UseSerialGC").targets) as sessions:
        assert bundled_bug(sessions, bucket.samples[0], signature, float("inf")) is None


def test_the_finding_of_a_bundled_bug_accepts_its_other_forms():
    plan = replace(plan_of(), cases=1)
    with Sessions(plan.targets) as sessions:
        buckets = buckets_of(plan, failures(sessions, STALE))
    ((what, bucket),) = worker.triage(plan, buckets, float("inf")).buckets.items()
    worker.stop_subjects()
    (accepted,) = bugs_in(bundled() / f"hotspot/{STALE}.case")
    plan = worker.prepare(plan_of(accepted=(replace(accepted, signatures=bucket.signatures),)), float("inf"))
    worker.stop_subjects()
    assert what.bug == STALE
    assert known_as(plan, "write-in-loop-with-handler-lost", LOST, "copy-sees-later-call") == [[STALE], [""], [""]]


def test_a_bug_in_deoptimization_has_its_optimizations_though_its_code_always_traps():
    program = parse("r: int[]; r = copy_of(int[]#0, 16); call(); try { return 0 / 0; } catch { } return r[0];")
    variant = Variant("hotspot-21", (("entry", "cold"), ("flags", "ArrayCopyLoadStoreMaxElem=0")))
    with Sessions(plan_of().targets) as sessions:
        (seen,) = next(sessions.results(variant.target, [Job(program, variant)])).observations
        hidden_by = Reruns(sessions, seen, float("inf")).hiding(program, ["DoEscapeAnalysis", "UseSuperWord"])
    assert hidden_by == {"DoEscapeAnalysis"}


def test_a_jdk_that_lacks_a_bundled_bug_fails_no_replay_unless_the_case_is_named(tmp_path):
    shutil.copy(bundled() / f"hotspot/{LOST}.case", tmp_path)
    flags = [f"--target=hotspot:{vms.jdk_home(21)}", "--target-option=-XX:+UseSerialGC", "--jobs=1"]
    cli("replay", tmp_path, *flags, code=1)
    only_that_case = f"from harness.replay import corpus; corpus.bundled = lambda: corpus.Path({str(tmp_path)!r})"
    command = [sys.executable, "-c", f"{only_that_case}; from schedfuzz._cli import main; main()", "replay", *flags]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (" deselected" in done.stdout, " failed" in done.stdout) == (True, False), done.stdout + done.stderr
