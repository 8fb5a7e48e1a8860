"""A failure is known only on evidence, and a known bug keeps a night green."""

import json
import time
from itertools import count, islice

import pytest
from msgspec.structs import replace

from harness.campaign import buckets, worker
from harness.campaign.plan import Plan
from harness.campaign.tally import Tally
from harness.engines.random import Random
from harness.language import tree
from harness.replay.accepted import accepted_bugs
from harness.targets.table import targets_of
from harness.targets.target import Failure, Observation, Options
from tests import faulty_compiler
from tests.faulty_compiler import MISCOMPILES
from tests.support import cli, fuzz, write

LOOP = """// schedfuzz-case: 2
// bug: call-in-loop
// expect: target=run outcome=wrong-result
// when: ["Invoke in Loop"]
repeat (p0) { call(); }
"""


def compiler(bugs, name=""):
    return f"{name and f'{name}='}run:{faulty_compiler.__name__}:{bugs}"


def night(out, bugs, *flags, cases=30, code):
    return fuzz(out, "--target", compiler(bugs), "--cases", cases, *flags, code=code)


def plan_of(bugs, **fields):
    return Plan(targets=targets_of(Options(targets=[compiler(bugs)])), seed=1, started=time.time(), **fields)


def cases_until(condition, least=1):
    """How many cases a run needs for so many programs of that sort, whatever the generator makes."""
    plan = plan_of("right")
    found = (index for index in count() if condition(Random.job_at(plan, index).source))
    return next(islice(found, least - 1, None)) + 1


def having(bug, cases):
    plan = plan_of("right")
    return sum(MISCOMPILES[bug](Random.job_at(plan, index).source) for index in range(cases))


@pytest.fixture
def accepted(tmp_path):
    return "--known", write(tmp_path / "known/loop.case", LOOP).parent


@pytest.mark.parametrize("other", ["rare", "after"])
def test_an_accepted_bug_hides_no_other(tmp_path, accepted, other):
    cases = cases_until(lambda program: MISCOMPILES[other](program) and MISCOMPILES["loop"](program))
    new, old = night(tmp_path / "out", f"loop_{other}", *accepted, cases=cases, code=1)["findings"]
    assert (old["bug"], old["new"], new["new"]) == ("call-in-loop", False, True)
    assert "call" not in new["program"] if other == "rare" else "\ncall" in f"\n{new['program']}"


def test_each_bug_has_its_own_cases_whatever_the_shards(tmp_path):
    cases = cases_until(MISCOMPILES["switch"], 6)
    whole = night(tmp_path / "whole", "loop_switch", cases=cases, code=1)["findings"]
    # A program that ends on none of its inputs is not run.
    for finding, bug in zip(whole, ("loop", "switch"), strict=True):
        assert having(bug, cases) - 3 <= finding["count"] <= having(bug, cases)
    for shard in (1, 2):
        night(tmp_path / f"s{shard}", "loop_switch", "--shard", f"{shard}/2", cases=cases, code=1)
    cli("merge", tmp_path / "s1", tmp_path / "s2", "--out", tmp_path / "merged", code=1)
    merged = json.loads((tmp_path / "merged/summary.json").read_text())["findings"]
    assert [(each["bug"], each["count"]) for each in merged] == [(each["bug"], each["count"]) for each in whole]

    cli("corpus", "add", tmp_path / "whole/findings", "--to", tmp_path / "known", "--name", "both")
    flags = "--known", tmp_path / "known", "--previous", tmp_path / "whole", "--seed", 2
    later = night(tmp_path / "later", "loop_switch", *flags, code=0)
    assert (later["gone"], later["unexamined"], later["bugs"][0]["seen"]) == ([], 0, True)
    assert all(finding["since"] for finding in later["findings"])


@pytest.mark.parametrize(("first", "second"), [("asserta", "assertb"), ("segv", "abort")])
def test_an_accepted_crash_accepts_no_other(accepted, first, second):
    cases = cases_until(lambda program: MISCOMPILES["switch"](program) and not MISCOMPILES["loop"](program))
    cases = max(cases, cases_until(MISCOMPILES["loop"]))
    (bucket,) = searched(plan_of(first), cases).buckets.values()
    (bug,) = accepted_bugs(accepted[1:])
    bug = replace(bug, expected=replace(bug.expected, kind="crash"), signatures=(bucket.samples[0].seen.signature,))
    both = searched(plan_of(f"{first}_{second}", accepted=(bug,)), cases).buckets
    assert {what.known_by: MISCOMPILES["loop"](each.samples[0].program) for what, each in both.items()} == {
        "corpus": True,
        "": False,
    }


def test_a_baseline_that_does_not_work_is_no_evidence(tmp_path):
    summary = night(tmp_path / "out", "zero", "--baseline", compiler("zero"), cases=3, code=1)
    assert "--baseline is no evidence, since that build does not pass most small programs" in summary["doubts"]


def test_a_baseline_must_fail_in_the_same_way(tmp_path):
    cases = cases_until(lambda program: MISCOMPILES["switch"](program) and MISCOMPILES["loop"](program))
    findings = night(tmp_path / "out", "loop_switch", "--baseline", compiler("loop"), cases=cases, code=1)["findings"]
    assert [("switch" in each["program"], each["excuse"]) for each in findings][:1] == [(True, "")]
    assert all(each["excuse"] == "baseline" for each in findings[1:])


def test_a_crash_that_does_not_happen_again_is_not_called_fixed(tmp_path):
    findings = night(tmp_path / "out", "flaky", f"--fixed-by=x={compiler('flaky')}", cases=15, code=1)["findings"]
    assert [(each["kind"], each["excuse"]) for each in findings] == [("crash", "")]


def test_a_fix_lists_each_bug_that_it_hides_and_vouches_for_no_other_than_an_accepted_one(tmp_path, accepted):
    cases = max(cases_until(MISCOMPILES["switch"], 3), cases_until(MISCOMPILES["loop"]))
    fix = f"--fixed-by=call-in-loop={compiler('right')}"
    listed = night(tmp_path / "listed", "loop_switch", fix, cases=cases, code=0)["findings"]
    assert [(each["excuse"], each["fixed_by"]) for each in listed] == [("fix", "call-in-loop")] * 2
    assert "call-in-loop" not in [each["bug"] for each in listed]
    new = night(tmp_path / "accepted", "loop_switch", fix, *accepted, cases=cases, code=1)["findings"][0]
    assert "switch" in new["program"]


def test_one_bug_of_two_builds_is_one_finding_whose_case_replays_on_both(tmp_path):
    targets = [f"--target={compiler(bugs, name)}" for name, bugs in (("a", "loop"), ("b", "loop"), ("c", "right"))]
    cases = cases_until(MISCOMPILES["loop"], 2)
    (finding,) = fuzz(tmp_path / "out", *targets, "--cases", cases, code=1)["findings"]
    assert finding["builds"] == {"a": "wrong-result", "b": "wrong-result", "c": "passed"}
    assert len(finding["bug"]) <= 20
    cli("replay", tmp_path / "out/findings", *targets, "--jobs", 1)
    fuzz(tmp_path / "later", *targets, "--cases", cases, "--known", tmp_path / "out/findings")


def test_an_update_records_the_failure_of_a_target_that_the_case_does_not_mention(tmp_path, accepted):
    targets = "--target", compiler("loop"), "--target", compiler("loop", "other")
    cli("replay", accepted[1], *targets, "--jobs", 1, code=1)
    cli("corpus", "update", accepted[1], *targets)
    cli("replay", accepted[1], *targets, "--jobs", 1)


def test_failures_for_which_there_is_no_time_are_counted_and_the_run_is_not_green(tmp_path, accepted, monkeypatch):
    plan = plan_of("loop", accepted=tuple(accepted_bugs(accepted[1:])))
    monkeypatch.setattr(Plan, "hang_seconds", -1)
    cases = cases_until(MISCOMPILES["loop"], 3)
    tally = searched(plan, cases)
    assert (tally.unexamined, tally.buckets) == (tally.targets["run"].failed, {})
    assert tally.unexamined > 0
    summary = night(tmp_path / "out", "right", cases=1, code=0) | {"unexamined": tally.unexamined}
    write(tmp_path / "out/summary.json", json.dumps(summary))
    assert "could not be examined" in cli("merge", "out", cwd=tmp_path, code=3).stdout


def test_failures_that_a_bucket_has_no_room_for_are_counted_as_unexamined(monkeypatch):
    monkeypatch.setattr(buckets, "_UNSORTED", 2)
    plan = plan_of("asserta")
    tally = searched(plan, cases_until(MISCOMPILES["loop"], 6))
    triaged = worker.triage(plan, tally.buckets, float("inf"))
    worker.stop_subjects()
    ((_, bucket),) = triaged.buckets.items()
    assert (bucket.count, triaged.unexamined) == (2, tally.targets["run"].failed - 2)


def searched(plan, cases):
    tally, indices = Tally(), range(cases)
    while indices:
        batch = worker.run_batch(plan, indices)
        tally.add(batch.tally)
        indices = batch.left_over
    worker.stop_subjects()
    return tally


def test_a_subject_that_raises_on_every_program_is_not_sent_all_of_them(here):
    summary = fuzz(here / "out", "--scheduler", "mine:loud", "--cases", 100_000, cwd=here, code=1)
    assert (summary["parts"][0]["ended"], summary["cases"] < 10_000) == ("no-answers", True)


def test_progress_counts_accepted_bugs_and_names_each_later_step(tmp_path, accepted):
    flags = "--target", compiler("loop"), "--cases", cases_until(MISCOMPILES["loop"], 2), "--jobs", 1
    shown = cli("fuzz", *flags, *accepted, "--seed", 1, "--out", tmp_path / "out").stderr
    assert "1 known, 0 new  reducing" in shown


def test_each_bug_was_first_seen_when_its_own_case_ran():
    def sample(index):
        seen = Observation(what=Failure("run", "crash"), variant=plan.targets[0].subjects[0].variant)
        return buckets.Sample.of(plan, index, tree.Program(()), seen, at=index)

    plan = replace(plan_of("right"), started=0.0)
    firsts = [buckets.Bucket.of([sample(1745), *map(sample, more)]) for more in ([], [461])]
    assert [(each.first_seen_case, each.first_seen_seconds) for each in firsts] == [(1745, 1745), (461, 461)]
