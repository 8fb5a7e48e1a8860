import json
import random
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from benchmarks.graal.dumps import check_bytes
from benchmarks.graal.library import check_and_move
from harness.dumps.check import check_dump, panels_of_dump
from harness.dumps.graal.bgv import DumpNode
from harness.dumps.graal.freshness import why_out_of_date
from harness.dumps.graal.phase_check import judge_floating
from harness.dumps.graal.schedule_check import judge_schedule
from harness.dumps.graal.view import FLOATING_READ, fixed_nodes, view_of_dump
from harness.dumps.judgement import UnusableGraph
from harness.dumps.packing import is_dump
from oracles.errors import InputError
from tests.graal.samples import (
    AFTER_FLOATING,
    BEFORE_FLOATING,
    COLLECTION,
    PINNING,
    SAMPLES,
    graphs_in,
    sample,
    sample_bytes,
)

SOUND = sorted(path.name.removesuffix(".bgv.gz") for path in SAMPLES.glob("*.gz"))


def graphs_of(name):
    return graphs_in(sample_bytes(name))


def first(graph, kind):
    return next(node for node in graph.nodes.values() if node.kind == kind)


@pytest.mark.skipif(not COLLECTION.is_dir(), reason="the collection of GraalVM dumps is not beside the repository")
def test_the_collection_gives_its_expected_counts():
    files = json.loads((COLLECTION / "expected.json").read_text())["files"]
    reports = {name: check_dump(COLLECTION / name).to_json() for name in files}
    assert {name: {key: reports[name][key] for key in counts} for name, counts in files.items()} == files
    assert [name for name in files if reports[name]["violations"]] == [name for name in files if "faulty/" in name]
    assert not any(report["damage"] or report["skipped"] for report in reports.values())


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_compilation_raises_no_alarm(name):
    titles = []
    report = check_dump(sample(name), titles.append)
    assert (report.violations, report.skipped, report.damage, report.checked) == ([], [], None, True)
    assert report.schedule_check.reads == report.counts.floating_reads_in_fresh_graphs > 0
    assert report.phase_check.right == report.phase_check.reads > 0
    assert len(titles) == report.counts.graphs == 6


def test_a_stale_read_is_named_in_full():
    report = check_dump(sample("faulty/killInUseBlock"))
    (found,) = json.loads(json.dumps(report.to_json()))["violations"]
    witness = found["witness"]
    assert (found["kind"], found["phase"]) == ("stale-read", "FixReadsPhase.SchedulePhase")
    assert "Samples.killInUseBlock" in found["method"]
    assert found["node"] == witness["read"]
    assert [found["labels"][str(witness[role])] for role in ("read", "last_access", "killer")] == [
        *("FloatingRead Samples.a", "Start", "Write Samples.a")
    ]
    assert witness["path"] == [0, 8]
    assert "on the path B0 > B8" in "\n".join(report.lines())


def test_a_wrong_last_access_shows_only_in_the_phase_check():
    report = check_dump(sample("faulty/innerLoopKill"))
    assert [found.kind for found in report.violations] == ["wrong-last-access"]
    assert (report.schedule_check.wrong, report.phase_check.wrong) == (0, 1)


def test_two_fields_of_one_name_make_a_read_unknown():
    report = check_dump(sample("sameName"))
    assert (report.schedule_check.right, report.schedule_check.unknown) == (1, 1)
    assert "Write Box.f" in report.unknown_reads[0]["why"]


def test_a_node_of_unknown_effect_is_neither_a_kill_nor_harmless():
    for name, tally in (("faulty/killInUseBlock", "schedule_check"), ("faulty/innerLoopKill", "phase_check")):
        report = check_bytes(sample_bytes(name).replace(b".WriteNode", b".NovelNode"))
        assert (report.violations, getattr(report, tally).unknown) == ([], 1)
        assert any("Novel" in read["why"] for read in report.unknown_reads)


def test_only_a_fresh_schedule_convicts():
    report = check_bytes(sample_bytes("faulty/killInUseBlock").replace(b"SchedulePhase", b"AnyOtherPhase"))
    counts = report.counts
    assert (report.violations, counts.fresh_graphs, counts.unknown_origin, counts.out_of_date) == ([], 0, 2, 1)


def test_a_dump_of_other_phases_has_nothing_to_check(tmp_path):
    path = tmp_path / "other.bgv"
    path.write_bytes(sample_bytes("branchKill").replace(b"Phase", b"Stage"))
    assert not check_dump(path).checked
    with pytest.raises(InputError, match=r"-Dgraal\.Dump=SchedulePhase:3"):
        panels_of_dump(path)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda block, graph: [*block, -1_000_000_005], "deleted node"),
        (lambda block, graph: [id for id in block if graph.nodes[id].kind != "IfNode"], "fixed node"),
        (lambda block, graph: block[::-1], "control order"),
        (lambda block, graph: [id for id in block if graph.nodes[id].kind != FLOATING_READ], "the input"),
    ],
)
def test_each_sign_of_an_old_schedule(change, why):
    graph = graphs_of("branchKill")[PINNING]
    assert why_out_of_date(graph) is None
    graph.blocks = [change(block, graph) for block in graph.blocks]
    assert why in why_out_of_date(graph)


def test_an_input_after_its_use_is_an_order_fault():
    graph = graphs_of("branchKill")[PINNING]
    user = first(graph, "ReturnNode").inputs["result"][0]
    block = next(list(block) for block in graph.blocks if user in block)
    graph.blocks.remove(tuple(block))
    block.remove(user)
    graph.blocks.append([block[0], user, *block[1:]])
    assert [(found.kind, found.node) for found in judge_schedule(graph).violations] == [("order", user)]


def test_a_read_moved_past_a_kill_is_flagged():
    verdicts = sum((check_and_move(sample(name))[1] for name in SOUND if name != "sameName"), Counter())
    assert verdicts.total() >= 5
    assert verdicts.keys() <= {"stale-read", "dominance-chain"}


def test_a_memory_phi_that_skips_a_write_is_flagged():
    before, after = graphs_of("branchKill")[:2]
    phi = first(after, "MemoryPhiNode")
    phi.inputs["values"] = (0,) * len(phi.inputs["values"])
    assert [found.kind for found in judge_floating(before, after).violations] == ["wrong-last-access"]


def test_a_last_access_below_the_read_is_flagged():
    before, after = graphs_of("faulty/killInUseBlock")[:2]
    first(after, FLOATING_READ).inputs["lastLocationAccess"] = (first(after, "WriteNode").id,)
    assert [found.kind for found in judge_floating(before, after).violations] == ["malformed"]


def test_graphs_that_differ_in_more_than_reads_are_not_compared():
    graphs = graphs_of("faulty/innerLoopKill")
    first(graphs[BEFORE_FLOATING], "WriteNode").kind = "ValueAnchorNode"
    judgement = judge_floating(graphs[BEFORE_FLOATING], graphs[AFTER_FLOATING])
    assert (judgement.violations, len(judgement.unknown)) == ([], 1)


@pytest.mark.parametrize(("skips_the_loop", "kinds"), [(False, []), (True, ["wrong-last-access"])])
def test_a_memory_proxy_stands_for_its_input(skips_the_loop, kinds):
    before, after = graphs_of("loopKill")[:2]
    exit, view = first(after, "LoopExitNode").id, view_of_dump(after)
    read, access = max((id, read.last_access) for id, read in view.reads.items() if read.last_access)
    edges = {"loopExit": (exit,), "value": (0 if skips_the_loop else access,)}
    after.nodes[999] = DumpNode(999, "MemoryProxyNode", "proxy", {}, edges, {})
    # Both reads of the loop's phi are one node, so the one after the loop needs a node of its own.
    inputs = {**after.nodes[read].inputs, "lastLocationAccess": (999,)}
    after.nodes[998] = replace(after.nodes[read], id=998, inputs=inputs)
    (last_read,) = (id for id in fixed_nodes(before.nodes)[exit] if before.nodes[id].kind == "ReadNode")
    for user in before.nodes.values():
        for name, edge in user.inputs.items():
            if edge == (last_read,):
                after.nodes[user.id].inputs[name] = (998,)
    assert [found.kind for found in judge_floating(before, after).violations] == kinds


def test_scrambled_edges_are_judged_or_refused():
    choices, outcomes = random.Random(0), set()
    graphs = graphs_of("nestedBreak")
    for _ in range(1500):
        graph = graphs[choices.choice([BEFORE_FLOATING, AFTER_FLOATING, 2, PINNING])]
        node = choices.choice(list(graph.nodes.values()))
        edges = choices.choice([node.inputs, node.inputs, node.successors]) or {"absent": ()}
        name = choices.choice(list(edges))
        original = edges[name]
        edges[name] = tuple(choices.choices([-1, 9999, *graph.nodes], k=choices.choice([0, len(original), 1])))
        try:
            if graph is graphs[BEFORE_FLOATING] or graph is graphs[AFTER_FLOATING]:
                outcomes.add(bool(judge_floating(*graphs[:2]).violations))
            elif why_out_of_date(graph) is None:
                outcomes.add(bool(judge_schedule(graph).violations))
        except UnusableGraph:
            outcomes.add("refused")
        edges[name] = original
    assert outcomes == {True, False, "refused"}


@pytest.mark.parametrize("name", ["faulty/killInUseBlock", "faulty/innerLoopKill"])
def test_the_picture_of_a_violation_holds_its_witness(name):
    (panel,) = panels_of_dump(sample(name))
    shown = {node for block in panel.schedule.values() for node in block}
    assert {panel.read, panel.witness.last_access, panel.witness.killer} <= shown <= panel.labels.keys()
    assert set(panel.witness.path) <= panel.schedule.keys()
    assert panel.read in panel.view.reads


def test_without_a_violation_the_picture_is_of_a_fresh_schedule():
    (panel,) = panels_of_dump(sample("branchKill"))
    assert (panel.witness, panel.labels[panel.read].split()[0]) == (None, "FloatingRead")
    assert panel.title.endswith("SchedulePhase")


def test_names_in_a_dump_cannot_steer_a_terminal():
    report = check_bytes(sample_bytes("faulty/killInUseBlock").replace(b"Samples.a", b"\x1b[2J\nes.a"))
    assert r"FloatingRead \x1b[2J\nes.a" in report.lines()[-3]


def test_dumps_are_known_by_name_and_must_exist(tmp_path):
    assert [is_dump(Path(name)) for name in ("a.bgv", "a.bgv.gz", "a.gz", "bgv")] == [True, True, False, False]
    with pytest.raises(InputError, match=r"missing\.bgv: No such file"):
        check_dump(tmp_path / "missing.bgv")
