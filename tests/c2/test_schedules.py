"""C2's own schedules pass, and each corruption of one is convicted."""

import re
from collections import Counter
from contextlib import contextmanager
from functools import cache

import pytest

from harness.dumps.c2.check import judge
from harness.dumps.c2.code import undo_peepholes
from harness.dumps.c2.contexts import contexts
from harness.dumps.c2.igv import IgvBlock, IgvGraph, IgvNode
from harness.dumps.c2.slices import Slices
from harness.dumps.c2.view import Scheduled
from oracles.violations import InputAfterUse, StaleRead
from tests.c2.samples import RIGHT, checked, sample_bytes


@cache
def judged(name):
    return checked(sample_bytes(name))


def codes():
    return [judgement.graph for name in RIGHT for judgement in judged(name)[1]]


@contextmanager
def moved(code, node, after):
    """The judgement with the node straight after another."""
    before = {number: list(block.nodes) for number, block in code.blocks.items()}
    for block in code.blocks.values():
        block.nodes[:] = [id for id in block.nodes if id != node]
        if after in block.nodes:
            block.nodes.insert(block.nodes.index(after) + 1, node)
    yield judge(code, lambda holder, field: True)
    for number, block in code.blocks.items():
        block.nodes[:] = before[number]


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_dump_raises_no_alarm_and_leaves_no_load_unknown(name):
    report, _ = judged(name)
    assert (report.violations, report.unknown_reads, report.skipped, report.damage) == ([], [], [], None)
    assert min(report.schedule_check.right, report.counts.stores) > 0


def test_a_load_that_passes_what_c2_made_wait_for_it_is_convicted():
    """The view drops these edges, so C2's analysis and ours are independent."""
    kinds = Counter()
    for code in codes():
        scheduled = Scheduled(code)
        for load in scheduled.held_back:
            for killer in scheduled.memory.stores:
                if load in code.nodes[killer].inputs.values() and load not in scheduled.view.inputs[killer]:
                    with moved(code, load, killer) as judgement:
                        assert judgement.violations, (code.method, load, killer)
                        kinds.update(type(violation) for violation in judgement.violations)
    assert kinds[StaleRead] >= 3


def test_a_store_above_its_control_or_below_a_user_is_convicted():
    kinds = Counter()
    for code in codes():
        scheduled = Scheduled(code)
        view, block_of = scheduled.view, {id: block for block, ids in scheduled.schedule.items() for id in ids}
        checks = {node.inputs[1] for node in code.nodes.values() if node.name == "NullCheck"}
        for store in sorted(view.stores.keys() - checks)[::3]:
            home = block_of[code.nodes[store].inputs[0]]
            users = [id for id, sources in view.inputs.items() if store in sources and id not in view.phis]
            above = code.blocks[view.flow.dominator[home]].nodes[:1] if home != view.flow.entry else []
            for after in (*above, *users[:1]):
                with moved(code, store, after) as judgement:
                    assert {violation.node for violation in judgement.violations} & {store, after}
                    kinds.update(violation.kind for violation in judgement.violations)
    assert min(kinds["order"], kinds["wrong-store"]) >= 5


def test_a_store_that_is_a_null_check_has_not_happened_where_the_check_fails():
    (judgement,) = judged("osr-null-check")[1]
    code, view = judgement.graph, judgement.view
    (check,) = [id for id, node in code.nodes.items() if node.name == "NullCheck" and node.inputs[1] in view.stores]
    store, block = code.nodes[check].inputs[1], view.block_at[view.point[check]]
    assert store in code.blocks[block].nodes
    assert view.block_at[view.point[store]] == code.blocks[block].successors[1]


def test_an_instruction_ahead_of_its_operand_is_convicted():
    (judgement,) = checked(sample_bytes("load-below-release"))[1]
    with moved(judgement.graph, 16, 14) as corrupted:
        assert InputAfterUse(14, 16) in corrupted.violations


def test_a_load_whose_location_is_not_told_is_unknown():
    data = sample_bytes("load-below-store").replace(b"Before matching", b"Another phase")
    report, _ = checked(data)
    assert report.schedule_check.to_json() == {"reads": 1, "right": 0, "wrong": 0, "unknown": 1}


@pytest.mark.parametrize(
    ("index", "is_rewritable", "wrong"), [(4, True, 1), (4, False, 0), (5, True, 0)], ids=["same", "final", "other"]
)
def test_the_alias_properties_of_later_versions_are_used(index, is_rewritable, wrong):
    told = f"<p name='alias_index'>\n{index}</p>\n<p name='adr_type'>\ninstptr:java/lang/Class:exact+112,iid=bot</p>\n"
    told += "<p name='alias_is_rewritable'>\ntrue</p>\n" * is_rewritable
    data = sample_bytes("load-below-store").replace(b"Before matching", b"Another phase")
    report, _ = checked(data.replace(b"loadI</p>\n", b"loadI</p>\n" + told.encode()))
    assert report.schedule_check.to_json() == {"reads": 1, "right": 1 - wrong, "wrong": wrong, "unknown": 0}


@pytest.mark.parametrize(
    ("holder", "bytecode", "is_known", "wrong"),
    [
        ("Box", "getfield", False, 0),
        ("Box", "getfield", True, 1),
        ("Box", "putfield", False, 1),
        ("java/util/Box", "putfield", False, 0),
    ],
)
def test_a_load_of_a_field_that_may_be_final_is_unknown_and_not_wrong(holder, bytecode, is_known, wrong):
    data = sample_bytes("load-below-store").replace(b"@java/lang/Class:exact", f"@{holder}".encode())
    data = re.sub(rb"[gp][eu]tstatic (\d+) <Case96", rf"{bytecode} \1 <{holder}".encode(), data)
    report, _ = checked(data, is_mutable=lambda *field: is_known and field == (holder, "a"))
    assert (report.schedule_check.wrong, report.schedule_check.unknown) == (wrong, 1 - wrong)


@pytest.mark.parametrize(
    ("spec", "name", "is_private", "is_metadata"),
    [
        ("@Case1$Obj:exact+12 * [narrow], name=next, idx=5; #narrowoop: int[int:>=0]", "Case1$Obj.next", False, False),
        ("@byte[int:64]:NotNull:exact[0] *,iid=111, idx=13;", "byte[]", True, False),
        ("@narrowoop: int[int:>=0]:exact *[int:>=0]+any * [narrow], idx=6;", "Object[]", False, False),
        ("@bool[int:8]<ciTypeArray length=8 type=<ciTypeArrayKlass name=[Z loaded=true ide", "byte[]", False, False),
        ("@java/lang/Object+8 * [narrowklass], idx=7;", "Object", False, True),
        ("@a/Sklass+12 *, name=f, idx=4;  Memory: @rawptr:BotPTR, idx=Raw;", "raw", False, False),
    ],
)
def test_slices_are_read_from_their_types(spec, name, is_private, is_metadata):
    slice = Slices({}).of(IgvNode("LoadI", "data", spec, {}, {}))
    assert (str(slice), slice.instance is not None, slice.is_metadata) == (name, is_private, is_metadata)


def test_hazards_are_counted_in_the_graph_whatever_c2_has_made_of_them():
    found = [context for name in RIGHT for judgement in judged(name)[1] for context in contexts(judgement)]
    assert {"store", "membar_acquire"} <= {context.killer for context in found}
    (judgement,) = checked(sample_bytes("load-below-release"))[1]
    assert contexts(judgement) == []  # Two barriers hold the load back, so neither does alone.


def test_a_load_from_an_object_that_does_not_escape_is_in_the_slice_of_its_stores():
    (judgement,) = judged("bypassed-store")[1]
    view = judgement.view
    own = [read for read in view.reads.values() if str(read.location) == "byte[]"]
    assert {(read.location.slice.index, read.location.slice.instance) for read in own} == {(13, 111)}


def test_a_call_kills_the_slice_for_which_its_users_take_it_and_not_the_one_that_it_claims():
    (found,) = checked(sample_bytes("load-below-fill"))[0].violations
    assert (found.violation.witness.location, found.labels[8]) == ("short[]", "CallLeafNoFPDirect jshort_fill")


def test_a_store_at_home_is_not_blamed_for_a_memory_graph_that_leaves_it_out():
    (judgement,) = checked(sample_bytes("load-below-store"))[1]
    code = judgement.graph
    code.nodes[6].inputs[4] = 7  # The return now takes the state from before the store.
    assert [type(violation) for violation in judge(code, lambda *_: False).violations] == [StaleRead]


@pytest.mark.parametrize(
    ("value", "properties", "listed"),
    [(4, {}, [1, 2, 3, 4, 5, 6]), (3, {}, [1, 2, 3, 4, 7]), (4, {"old_node_idx": "9"}, [1, 2, 3, 4, 7])],
    ids=["the peephole's", "of another value", "matched"],
)
def test_a_store_and_its_load_take_back_their_place_from_the_peepholes_store(value, properties, listed):
    def node(name, inputs, **more):
        return IgvNode(name, "", "", {"idealOpcode": name.title(), **more}, inputs)

    nodes = {id: node("operand", {}) for id in (1, 2, 3, 4)}
    nodes |= {5: node("storeL", {0: 1, 1: 2, 2: 3, 3: 4, 4: 1}, block="1"), 6: node("loadL", {1: 5, 2: 3})}
    nodes |= {7: node("storeL", {1: 2, 2: 3, 3: value}, **properties), 8: node("storeL", {1: 2, 2: 3, 3: 4})}
    undo_peepholes(graph := IgvGraph(nodes, {1: IgvBlock([], [1, 2, 3, 4, 7]), 2: IgvBlock([], [8])}))
    assert [block.nodes for block in graph.blocks.values()] == [listed, [8]]


@pytest.mark.parametrize(("opcode", "wrong"), [(b"StrIndexOfChar", 0), (b"AryEq", 1)])
def test_only_an_intrinsic_of_strings_may_pass_a_kill_of_its_bytes(opcode, wrong):
    report, _ = checked(sample_bytes("index-of-below-barrier").replace(b"StrIndexOfChar", opcode))
    assert (report.schedule_check.wrong, report.schedule_check.unknown) == (wrong, 1 - wrong)


def test_a_load_from_an_old_array_that_passes_the_zeroing_of_a_new_one_is_not_wrong():
    report, _ = checked(sample_bytes("source-below-zeroing"))
    assert report.schedule_check.to_json() == {"reads": 3, "right": 2, "wrong": 0, "unknown": 1}
