"""Records paraphrased from public bug reports get their right verdicts, and so do wrong variants of them."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness.replay.records import only_record
from oracles.checks import check_phase
from oracles.serialization import graph_to_json
from tests.oracles.samples import dropped, edited, extended, inserted, sample, with_op, without
from tests.oracles.test_guards import merged

FOLDER = Path(__file__).with_name("reports")


def record(number):
    (path,) = FOLDER.glob(f"{number}-*.right.json")
    return only_record(path)


def kinds(record):
    return {violation.kind for violation in record.violations()}


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_each_record_gets_its_verdict(path):
    kind = "wrong-result" if path.name[:2] in ("59", "61", "66", "71") else "wrong-check"
    wanted = {"accept": set(), "convict": {kind}}[json.loads(path.read_text())["right_verdict"]]
    verdict = only_record(path).verdict()
    assert {violation.kind for violation in verdict.violations} == wanted
    assert verdict.violations or verdict.tested != 0


def test_a_read_that_is_tied_to_neither_of_two_merged_guards():
    right = record(45)
    assert kinds(replace(right, graph=edited(right.graph, 17, guard=None))) == {"wrong-check"}
    assert kinds(replace(right, before=edited(right.before, 16, inputs=(8,)))) == {"wrong-check"}


@pytest.mark.parametrize(("number", "read"), [(46, 20), (56, 6)])
def test_a_read_that_rises_above_its_phi_of_guards_or_its_branch(number, read):
    right = record(number)
    assert graph_to_json(right.graph)["version"] == 2
    assert kinds(replace(right, schedule=inserted(without(right.schedule, read), read, 0, -1))) == {"dominance-chain"}


def test_a_phase_that_cuts_a_read_loose_from_its_phi_of_guards():
    right = record(46)
    before = extended(right.graph, "18 merge ends=16,17 next=20\n20 read location=b inputs=6 guard=74 next=22")
    assert kinds(replace(right, before=before)) == set()
    assert check_phase(before, edited(right.graph, 20, guard=18)) == []
    assert kinds(replace(right, before=before, graph=edited(right.graph, 20, guard=None))) == {"wrong-check"}
    assert kinds(replace(right, before=before, graph=dropped(edited(right.graph, 20, guard=0), 74))) == {"wrong-check"}


def test_a_value_that_is_forwarded_past_a_write_that_may_meet_it():
    right = record(54)
    before, after = (edited(edited(graph, 3, inputs=(4, 5)), 6, inputs=(1, 2)) for graph in (right.before, right.graph))
    assert [violation.kind for violation in check_phase(before, after)] == ["wrong-result"]
    assert kinds(replace(right, graph=edited(right.graph, 8, inputs=(2,)))) == {"wrong-result"}


@pytest.mark.parametrize(
    ("text", "is_right"),
    [
        ("@a[p0] = 5; @b = 1; call[b](); return @a[p0];", True),
        ("@a[p0] = 5; repeat (p1) { @b = 1; } return @a[p0];", True),
        ("if (p1) { @a = 5; } else { @a = 5; } return @a;", True),
        ("p0, p1: object; p0.f = 5; p1.g = 1; return p0.f;", True),
        ("p0: int[]; p0[1] = 5; p0[2] = 6; x = p0[1]; fill(p0, 0, 1, 0); return x;", True),
        ("@a[p0] = 5; call[a](); return @a[p0];", False),
        ("@a[p0] = 5; repeat (p1) { @a[p1] = 5; } return @a[p0];", True),
        ("@a[p0] = 5; repeat (p1) { @a[p1] = 6; } return @a[p0];", False),
        ("if (p1) { @a = 5; } return @a;", False),
        ("p0, p1: object; p0.f = 5; p1.f = 1; return p0.f;", False),
        ("p0: int[]; p0[1] = 5; fill(p0, 0, 2, 0); return p0[1];", False),
        ("p0: byte[]; p0[1] = 5 + p1; return p0[1];", False),
        ("$v: volatile int; $f = 5; x = $v; return $f;", False),
    ],
)
def test_a_read_may_give_way_to_the_value_that_was_last_written_there(text, is_right):
    right = sample(text)
    (read,) = with_op(right.floated, "floating_read")
    (five,) = with_op(right.floated, "add") or [node for node in with_op(right.floated, "const") if node.value == 5]
    faults = check_phase(right.lowered, merged(right.floated, read.id, five.id))
    assert {fault.kind for fault in faults} == (set() if is_right else {"wrong-result"})


def test_a_phi_of_written_values_must_have_each_on_its_own_edge():
    right = sample("if (p0) { @a = 1; } else { @a = 2; } return @a;")
    (read,), (merge,), writes = (with_op(right.floated, op) for op in ("floating_read", "merge", "write"))
    one, two = (write.inputs[1] for write in writes)
    for inputs, faults in ((f"{one},{two}", 0), (f"{two},{one}", 1)):
        after = merged(extended(right.floated, f"99 phi merge={merge.id} inputs={inputs}"), read.id, 99)
        assert len(check_phase(right.lowered, after)) == faults
