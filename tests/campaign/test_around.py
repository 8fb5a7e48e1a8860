"""The search around a case, on a compiler with a planted bug and planted fixes, and on the pipeline."""

import json
import time

import pytest
from msgspec.structs import replace

from harness.campaign import worker
from harness.campaign.around import read_origin
from harness.campaign.finalizing import finalize
from harness.campaign.history import History
from harness.campaign.plan import Build, Plan
from harness.campaign.tally import Tally
from harness.language.syntax.parser import parse
from harness.replay.accepted import accepted_bugs
from harness.report import around as wording
from harness.targets.table import targets_of
from harness.targets.target import Options
from oracles.errors import InputError
from tests.campaign.planted import Vm, is_static, updated_in_loops
from tests.support import ROOT, cli

PROGRAM = "repeat (p0) { $s = $s + 1; }"
HEADER = """// schedfuzz-case: 2
// bug: hoisted
// expect: target=vm entry=cold flags=+Hoist outcome=wrong-result
// when: ["Store in Loop", "hidden by: Hoist"]
"""


@pytest.fixture
def case(tmp_path):
    (tmp_path / "bug.case").write_text(HEADER + PROGRAM)
    return tmp_path / "bug.case"


def searched(case, *ranges, target=None, fix=None, **fields):
    target, builds = target or Vm(name="vm"), (Build("fix", "hoisted", fix),) if fix else ()
    plan = Plan(
        engine="around", targets=(target,), builds=builds, features=target.features, started=time.time(), **fields
    )
    plan, total = worker.prepare(replace(plan, around=read_origin(case, [target])), float("inf")), Tally()
    for indices in ranges or [range(200)]:
        while indices:
            batch = worker.run_batch(plan, indices)
            total.add(batch.tally)
            indices = batch.left_over
    worker.stop_subjects()
    return finalize(total, [], case.parent, History([], ""), False)


def failing(summary, aspect):
    return {value for value, outcomes in summary.around.aspects[aspect].items() if outcomes.failed}


def test_it_says_what_the_bug_needs_and_what_it_does_not(case):
    summary = searched(case)
    near, (finding,) = summary.around, summary.findings
    assert (finding.bug, finding.count, summary.exit_code) == ("hoisted", near.total.failed, 1)
    assert (near.total.judged, min(near.total.failed, near.total.passed) > 25) == (200, True)
    assert set(near.aspects["kind of $s"]) - failing(summary, "kind of $s") >= {"volatile static", "volatile field"}
    assert failing(summary, "kind of $s") >= {"static", "cell", "field", "element"}
    assert (failing(summary, "entry"), near.needs()) == ({"cold", "warm"}, {"Hoist": "+Hoist"})
    assert {"form of loop 1", "type of $s"} <= set(near.indifferent())


def test_a_type_is_not_called_needed_if_another_takes_a_kind_that_passes(case):
    case.write_text(HEADER + PROGRAM.replace("$s", "@a"))
    near = searched(case, range(60), target=Vm(name="vm", bug="cells")).around
    assert near.needs() == {"kind of @a": "cell", "Hoist": "+Hoist"}


def test_ranges_add_up_in_any_order(case):
    fix = Vm(name="vm", bug="statics mended")
    assert searched(case, range(1, 90, 2), range(0, 90, 2), fix=fix).around == searched(case, range(90), fix=fix).around


def test_a_neighbour_that_fails_for_another_reason_is_another_finding(case):
    summary = searched(case, target=Vm(name="vm", breaks_locks=True))
    counts = {finding.bug: finding.count for finding in summary.findings}
    assert counts == {"hoisted": summary.around.total.failed, "": summary.around.total.failed_otherwise}
    assert counts[""] > 0
    assert "under a lock" not in failing(summary, "nesting of the program")


def test_an_optimization_that_only_the_case_needs_splits_no_bug(case):
    case.write_text(HEADER.replace("+Hoist", "+Hoist,+Peel,+Split") + PROGRAM)
    summary = searched(case, range(60), target=Vm(name="vm", needs=("+Peel", "+Split")))
    assert ([finding.bug for finding in summary.findings], "for" in failing(summary, "form of loop 1")) == (
        ["hoisted"],
        True,
    )


@pytest.mark.parametrize("is_accepted", [False, True])
def test_a_fix_of_statics_alone_is_red_and_what_is_left_is_named(case, is_accepted):
    accepted = tuple(accepted_bugs([case])) if is_accepted else ()
    summary = searched(case, fix=Vm(name="vm", bug="statics mended"), accepted=accepted)
    assert "other edit" not in summary.around.left_by_fix()
    (name, (left, mended)), *_ = summary.around.left_by_fix().items()
    assert (summary.exit_code, name, set(mended)) == (1, "kind of $s", {"static", "cell"})
    assert {"field", "element"} <= set(left)
    assert not any(all(map(is_static, updated_in_loops(parse(each.program)))) for each in summary.around.unfixed)


def test_a_whole_fix_is_green(case):
    summary = searched(case, range(60), fix=Vm(name="vm", bug="none"))
    assert (summary.exit_code, [finding.known_by for finding in summary.findings]) == (0, ["fix"])


def test_a_fix_that_breaks_another_neighbour_is_red(case):
    summary = searched(case, range(60), fix=Vm(name="vm", bug="breaks volatiles"))
    assert (summary.exit_code, summary.around.total.still_failing) == (1, 0)
    assert wording.changes(summary.around.unfixed[0]) == "kind of $s: volatile static (passes without the fix)"


def test_a_case_that_passes_tests_no_fix(case):
    summary = searched(case, range(9), target=Vm(name="vm", bug="none"), fix=Vm(name="vm", bug="none"))
    assert (summary.exit_code, "does not fail on vm" in summary.verdict) == (3, True)


def test_a_run_on_the_patched_build_alone_finds_what_is_left(case):
    summary = searched(case, range(60), target=Vm(name="vm", bug="statics mended"))
    assert (summary.exit_code, summary.around.bug) == (1, "")
    assert {"field", "static"} & failing(summary, "kind of $s") == {"field"}


def test_a_scheduler_is_searched_under_each_strategy(tmp_path):
    (case := tmp_path / "bug.case").write_text("x = @a; if (p0 < 1) { call(); } return x;")
    (target,) = targets_of(Options(schedulers=["killset"]))
    summary = searched(case, range(40), target=target, fix=target.other_build("killset+all", Options()))
    assert (summary.around.bug, summary.around.fixed_by, summary.exit_code) == ("any-kill-missed", "hoisted", 0)
    assert failing(summary, "strategy") == {"latest", "latest-out-of-loops"}


def test_what_cannot_be_searched_is_refused(case):
    with pytest.raises(InputError, match="one target"):
        read_origin(case, [Vm(name="one"), Vm(name="two")])
    with pytest.raises(InputError, match="a case of hotspot-"):
        read_origin(ROOT / "corpus/hotspot/predicate-halts.case", targets_of(Options()))


def test_the_command_reports_and_keeps_what_a_fix_leaves(tmp_path):
    (case := tmp_path / "bug.case").write_text(PROGRAM)
    subject, out = "run:tests.campaign.planted", tmp_path / "out"
    builds = [f"--target={subject}:wrong", f"--fixed-by=patch={subject}:statics_mended", "--features=objects"]
    done = cli("fuzz", "--around", case, *builds, "--cases=60", "--seed=1", "--jobs=1", "--out", out, code=1)
    summary = json.loads((out / "summary.json").read_text())
    left, mended = summary["findings"]
    assert (left["new"], mended["fixed_by"], left["bug"]) == (True, "patch", mended["bug"])
    assert not all(map(is_static, updated_in_loops(parse(left["program"]))))
    assert len(list(out.glob("neighbours/*.case"))) == summary["around"]["total"]["still_failing"] == left["count"]
    for text in (done.stdout, (out / "summary.md").read_text(), (out / "report.html").read_text()):
        assert "What is left, by kind of $s" in text
