"""Dumps of GraalVM 23.0 and Graal 25."""

from collections import Counter

import pytest

from benchmarks.graal.agreement import verdicts
from benchmarks.graal.dumps import check_bytes
from harness.dumps.check import check_dump
from harness.dumps.graal.freshness import is_fresh
from harness.dumps.graal.schedule_check import judge_schedule
from harness.dumps.graal.view import FLOATING_READ
from tests.graal.samples import COLLECTION, graphs_in, sample, sample_bytes

needs_the_collection = pytest.mark.skipif(not COLLECTION.is_dir(), reason="the dumps are not beside the repository")


def assert_all_right(report):
    assert (report.violations, report.skipped, report.damage, report.advice) == ([], [], None, None), report.source
    assert report.schedule_check.unknown == report.phase_check.unknown == 0, report.source


@pytest.mark.parametrize("name", ["swapped-operands", "trusted-final", "volatile", "catch"])
def test_a_sound_compilation_has_every_read_judged_right(name):
    report = check_dump(sample(f"current/{name}"))
    assert_all_right(report)
    assert report.schedule_check.right > 0 < report.phase_check.right


@pytest.mark.parametrize("name", ["fields", "statics", "held"])
def test_fields_of_one_printed_name_raise_no_alarm(name):
    """Each method reads a field of `left.Box` across a write to that of `right.Box`."""
    report = check_dump(sample(f"current/same-name-{name}"))
    assert report.violations == []
    assert any("(Write Box." in read["why"] for read in report.unknown_reads)


def test_fields_of_one_class_still_kill_each_other():
    data = sample_bytes("current/same-name-fields").replace(b"right.Box", b".left.Box").replace(b"# .left", b"#  left")
    assert {found.kind for found in check_bytes(data).violations} == {"stale-read"}


@needs_the_collection
@pytest.mark.parametrize(("folder", "scheduled", "floated"), [("graalvm-23.0", 680, 222), ("graal-25.0.3", 455, 196)])
def test_the_sound_collections_have_every_read_judged_right(folder, scheduled, floated):
    reports = [check_dump(path) for path in (COLLECTION / folder).rglob("*.bgv.gz")]
    for report in reports:
        assert_all_right(report)
    assert sum(report.schedule_check.right for report in reports) == scheduled
    assert sum(report.phase_check.right for report in reports) == floated


@needs_the_collection
def test_each_dump_of_the_faulty_collection_is_convicted():
    reports = {path.name: check_dump(path) for path in (COLLECTION / "graal-25.0.3-faulty").iterdir()}
    assert len(reports) == 6
    for name, report in reports.items():
        in_the_phase = name.startswith(("any-kill-keeps-map", "inner-loop-kills-forgotten"))
        assert {found.kind for found in report.violations} == {"wrong-last-access" if in_the_phase else "stale-read"}
        assert report.schedule_check.unknown == report.phase_check.unknown == 0


def test_a_wrong_read_whose_value_is_stored_is_blamed_on_the_phase():
    report = check_dump(sample("current/faulty/any-kill-keeps-map"))
    assert {(found.kind, found.phase) for found in report.violations} == {
        ("wrong-last-access", "MidTier.FloatingReadPhase")
    }
    assert report.phase_check.unknown == 0


def test_a_read_that_passes_a_volatile_write_is_stale():
    assert {found.kind for found in check_dump(sample("current/faulty/any-kill-no-flush")).violations} == {"stale-read"}


def stale_schedule():
    """A fresh schedule with one stale read, and that read."""
    graph = next(
        graph
        for graph in graphs_in(sample_bytes("current/faulty/any-kill-no-flush"))
        if is_fresh(graph) and judge_schedule(graph).violations
    )
    (violation,) = judge_schedule(graph).violations
    return graph, graph.nodes[violation.node]


def test_a_read_with_no_anti_dependency_may_sink_past_kills():
    graph, read = stale_schedule()
    assert (read.kind, read.properties["noAntiDependency"]) == (FLOATING_READ, False)
    read.properties["noAntiDependency"] = True
    judgement = judge_schedule(graph)
    assert (judgement.violations, judgement.unknown) == ([], {})


def test_a_read_with_no_anti_dependency_still_waits_for_its_last_access():
    graph, read = stale_schedule()
    read.properties["noAntiDependency"] = True
    block = next(block for block in graph.blocks if read.id in block)
    read.inputs["lastLocationAccess"] = (next(id for id in block if graph.nodes[id].kind == "ReturnNode"),)
    user = next(node for node in graph.nodes.values() if node.kind == "ReturnNode")
    user.inputs["result"] = ()
    assert [(found.kind, found.node) for found in judge_schedule(graph).violations] == [("order", read.id)]


@pytest.mark.parametrize(
    ("name", "prefix"), [("swapped-operands", "graal"), ("faulty/any-kill-keeps-map", "jdk.graal")]
)
def test_without_the_graph_before_the_canonicalizer_a_refuted_read_is_unknown(name, prefix):
    report = check_bytes(sample_bytes(f"current/{name}").replace(b"Before subphase", b"Hidden subphase"))
    assert (report.violations, report.phase_check.unknown > 0) == ([], True)
    assert report.advice.endswith(f"canonicalizer: dump with -D{prefix}.Dump=SchedulePhase:3,FloatingReadPhase:4")
    assert f"  {report.advice}" in report.lines()


@pytest.mark.parametrize(
    ("hidden", "lacks"),
    [
        (b"Before phase", "the graphs around FloatingReadPhase"),
        (b"After subphase", "the schedules in which reads float"),
    ],
)
def test_a_dump_that_lets_one_check_run_says_what_the_other_needs(hidden, lacks):
    report = check_bytes(sample_bytes("current/catch").replace(hidden, hidden.upper()))
    assert report.checked
    assert report.to_json()["advice"] == f"it lacks {lacks}: dump with -Dgraal.Dump=SchedulePhase:3,FloatingReadPhase:4"


@needs_the_collection
def test_modern_treats_reads_as_graalvm_does():
    found = sum(map(verdicts, (COLLECTION / "graalvm-23.0").rglob("*.bgv.gz")), Counter())
    assert found["phase", "same"] > 100 < found["scheduler", "same"]
    assert {verdict for _, verdict in found} <= {"same", "implicit null check", "branch probabilities"}


def test_modern_differs_from_a_faulty_graal_and_agrees_with_a_sound_one():
    assert verdicts(sample("current/faulty/any-kill-keeps-map"))["phase", "unexplained"]
    assert verdicts(sample("current/faulty/any-kill-no-flush"))["scheduler", "unexplained"]
    assert set(verdicts(sample("current/volatile"))) == {("phase", "same"), ("scheduler", "same")}
