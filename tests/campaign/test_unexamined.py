"""An experiment that gave no verdict, or that there was no time for, is no evidence."""

from threading import Event

import pytest

from harness.campaign import worker
from harness.campaign.around import read_origin
from harness.campaign.plan import Plan
from harness.campaign.reruns import OutOfTime, Reruns
from harness.campaign.run import run
from harness.dedup.examination import NotReproduced
from harness.language.syntax.parser import parse
from harness.replay.accepted import accepted_bugs
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Observation, Result, Session, Variant
from tests.campaign.planted import Vm
from tests.campaign.test_around import HEADER, PROGRAM, searched
from tests.support import write


class _Mute(Session):
    def run(self, jobs):
        return (Result("inconclusive", reason="it was not compiled") for _ in jobs)


class MuteVm(Vm, frozen=True, kw_only=True):
    def open(self, in_process=False):
        return _Mute()


@pytest.fixture
def case(tmp_path):
    write(tmp_path / "bug.case", HEADER + PROGRAM)
    return tmp_path / "bug.case"


def test_a_fix_on_which_we_crash_has_mended_nothing(case, monkeypatch):
    def miscompiles(bug, program):
        if bug == "none" and program == parse(PROGRAM):
            raise RuntimeError("its answer cannot be read")
        return bug == "hoists" and program == parse(PROGRAM)

    monkeypatch.setattr("tests.campaign.planted.miscompiles", miscompiles)
    summary = searched(case, range(1), fix=Vm(name="vm", bug="none"), accepted=tuple(accepted_bugs([case])))
    assert (summary.around.total.unproven, summary.exit_code) == (1, 3)


def out_of_time(*arguments):
    raise OutOfTime


def test_an_accepted_case_that_there_was_no_time_to_try_is_a_problem(case, monkeypatch):
    monkeypatch.setattr(worker, "with_signatures", out_of_time)
    plan = worker.prepare(Plan(targets=(Vm(name="vm"),), accepted=tuple(accepted_bugs([case]))), 0)
    worker.stop_subjects()
    assert plan.problems == ("there was no time to try the accepted cases",)


def test_no_neighbour_is_searched_if_the_case_could_not_be_tried(case, monkeypatch):
    monkeypatch.setattr(Plan, "step_seconds", -1)
    plan = Plan(engine="around", targets=(Vm(name="vm"),), cases=3, around=read_origin(case, [Vm(name="vm")]))
    summary, _ = run(plan, case.parent / "out", lambda progress: None, Event())
    assert (summary.findings, summary.exit_code) == ([], 3)


def test_only_a_pass_shows_that_optimizations_hide_a_failure():
    seen = Observation(what=Failure("vm", "wrong-result"), variant=Variant("vm", (("flags", "+Hoist"),)))
    with Sessions([Vm(name="vm")]) as sessions:
        assert Reruns(sessions, seen, float("inf")).failure_without(parse(PROGRAM), ["Hoist"]) is None
    with Sessions([MuteVm(name="vm")]) as sessions, pytest.raises(NotReproduced):
        Reruns(sessions, seen, float("inf")).failure_without(parse(PROGRAM), ["Hoist"])
