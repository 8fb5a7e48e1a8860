"""Wide values, arrays of references, classes, views and intrinsics in graphs."""

from itertools import product

import pytest
from msgspec.structs import replace

from harness.language import tree
from harness.language.digest import DigestingMachine, visible_cells
from harness.language.lowering import lower
from harness.language.lowering.overlaps import with_overlaps_listed
from harness.language.mentions import layout, parameters
from harness.language.runs import LONG_FUEL, digest_of
from harness.language.syntax.parser import parse
from harness.subjects.phases.reference import float_reads
from harness.subjects.schedulers import reference, unaware
from oracles import typing_rules
from oracles.checks import check_phase, check_schedule, judge_phase
from oracles.classes import Class, Field
from oracles.errors import InputError
from oracles.execution import execute
from oracles.graph import STRATEGIES, Graph, Node
from oracles.operations import OPERATIONS
from oracles.serialization import graph_from_json, graph_to_json
from oracles.shape import shape_fault
from oracles.types import ELEMENTS, TYPES
from oracles.violations import BadShape
from tests.language.samples import SHAPES, TYPED_MEANINGS
from tests.language.test_operations import uses_of
from tests.oracles import samples
from tests.oracles.samples import Sample, edited, sample, with_op


def assert_has_its_digest(program, strategy):
    right = Sample(program, strategy=strategy)
    assert judge_phase(right.lowered, right.floated).tested is None
    assert check_phase(right.lowered, right.floated) == check_schedule(right.graph, right.schedule) == []
    assert graph_from_json(graph_to_json(right.graph)).nodes == right.graph.nodes
    inputs = dict(zip(parameters(program), (3, -1, 0), strict=False))
    machine = DigestingMachine(visible_cells(program), LONG_FUEL, layout(program))
    outcome = execute(right.graph, right.schedule, inputs, machine, right.lowered)
    assert machine.digest(outcome.result, outcome.thrown) == digest_of(program, inputs)


@pytest.mark.parametrize("text", [text for text, _, _ in TYPED_MEANINGS])
def test_a_scheduled_graph_has_the_digest_of_its_program(text):
    for strategy in STRATEGIES[:2]:
        assert_has_its_digest(parse(text), strategy)


def test_every_operation_has_its_digest_in_generated_uses():
    for number, row in enumerate(OPERATIONS.values()):
        assert_has_its_digest(tree.Program(tuple(uses_of(row))[:12]), STRATEGIES[number % 3])


def accesses(array):
    """The text of a read, that of a write, and the bytes that they touch."""
    size = ELEMENTS[array].size
    for index in (0, 1):
        yield f"a[{index}]", f"a[{index}] = 1431655765;", range(index * size, (index + 1) * size)
    for view, offset in product(("byte", "short", "int"), (0, 1, 2, 4)):
        touched = range(offset, offset + TYPES[view].size)
        yield f"get_{view}(a, {offset})", f"put_{view}(a, {offset}, 1431655765);", touched


@pytest.mark.parametrize("array", ["byte[]", "short[]", "int[]"])
def test_a_read_is_stale_exactly_if_the_write_shares_a_byte_with_it(array):
    for (read, _, read_bytes), (_, write, written) in product(accesses(array), repeat=2):
        if read.startswith("a[") and write.startswith("a["):
            continue
        right = sample(f"a = {array}#0; x = {read}; {write} return x;")
        # Without the lists, so that only the oracle's own arithmetic decides.
        unlisted = Graph([replace(node, kills=()) for node in right.graph.nodes.values()])
        sunk = unaware.schedule(right.graph, "latest", frozenset())
        meet = not set(read_bytes).isdisjoint(written)
        assert [each.kind for each in check_schedule(unlisted, sunk)] == ["stale-read"] * meet, (read, write)
        assert right.runs_differently(sunk) == meet, (read, write)
        assert check_schedule(unlisted, right.schedule) == []
        assert check_schedule(unlisted, reference.schedule(with_overlaps_listed(unlisted), "latest")) == []


@pytest.mark.parametrize(
    ("text", "is_killed"),
    [
        ("x = get_int(byte[]#0, 2); byte[]#1[p0 & 7] = 1;", True),
        ("x = get_int(byte[]#0, p0 & 3); put_byte(byte[]#1, 7, 1);", True),
        ("x = get_int(byte[]#0, 2); fill(byte[]#1, 0, 1, 0);", True),
        ("x = get_int(byte[]#0, 0); put_int(int[]#0, 0, 1);", False),
        ("x = hash(int[]#0); put_byte(int[]#0, 9, 1);", True),
        ("x = equals(int[]#0, int[]#1); int[]#1[3] = 1;", True),
        ("x = hash(string(byte[]#0, 0, 4)); call();", True),
        ("x = hash(int[]#0); byte[]#0[0] = 1;", False),
        ("x = to_int(double[]#0[1]); double[]#1[1] = 2D;", True),
        ("x = (object[]#0[1] instanceof A); object[]#1[1] = object#2;", True),
        ("x = new A(1, 2).side; call();", True),
        ("x = new A(1, 2).size; call();", False),
    ],
)
def test_what_kills_each_new_sort_of_read(text, is_killed):
    right = sample(f"class A {{ .side: int; .size: final int; }} {text} return x;")
    sunk = unaware.schedule(right.graph, "latest", frozenset())
    assert [each.kind for each in check_schedule(right.graph, sunk)] == ["stale-read"] * is_killed
    assert check_schedule(right.graph, right.schedule) == []


def test_a_phase_that_overlooks_an_overlap_names_a_wrong_last_access():
    graph = lower(parse("put_long(int[]#0, 2, 5L); return get_short(int[]#1, 9);"))
    unlisted = Graph([replace(node, kills=()) for node in graph.nodes.values()])
    assert [each.kind for each in check_phase(unlisted, float_reads(unlisted))] == ["wrong-last-access"]


@pytest.mark.parametrize(
    "text",
    [
        SHAPES + "p0: object; if (p0 instanceof Square) { return (p0 as Square).side; }",
        SHAPES + "p0: object; return (p0 as Square).side;",
        "return to_int(7L / to_long(p0));",
        'return char_at("abc", p0);',
        "return get_int(byte[]#0, p0);",
    ],
)
def test_a_phase_may_not_free_a_node_from_its_check(text):
    right = sample(text)
    (node,) = [node for node in right.floated.nodes.values() if node.guard is not None]
    assert {each.kind for each in check_phase(right.lowered, edited(right.floated, node.id, guard=None))} == {
        "wrong-check"
    }


@pytest.mark.parametrize(
    ("before", "after", "is_right"),
    [
        ("$d: double; $d = $d * 1D;", "$d: double; $d = $d;", True),
        ("$d: double; $d = $d + 0D;", "$d: double; $d = $d;", False),
        ("$f: float; x = $f; if (x == x) { return 1; }", "return 1;", False),
        ("$l: long; $l = to_long(to_int($l));", "$l: long; $l = $l;", False),
        ("put_int(byte[]#0, 0, p0); return get_int(byte[]#0, 0);", "put_int(byte[]#0, 0, p0); return p0;", True),
        ("put_byte(int[]#0, 0, p0); return get_byte(int[]#0, 0);", "put_byte(int[]#0, 0, p0); return p0;", False),
        ("byte[]#0[0] = 1; byte[]#0[1] = 2;", "put_short(byte[]#0, 0, 513);", True),
        ("byte[]#0[0] = 1; byte[]#0[1] = 2;", "put_short(byte[]#0, 0, 258);", False),
        ("r = new object; object[]#0[1] = r; r.f = 1;", "r = new object; object[]#0[1] = r; r.f = 2;", False),
        (
            "class A { } class B { } $o: object; $o = new A();",
            "class A { } class B { } $o: object; $o = new B();",
            False,
        ),
    ],
)
def test_an_optimisation_of_the_new_values_is_executed(before, after, is_right):
    verdict = judge_phase(sample(before).lowered, sample(after).floated)
    assert bool(verdict.tested) == (not verdict.violations) == is_right


@pytest.mark.parametrize(
    ("op", "fields", "words"),
    [
        ("typed_const", {"text": "x"}, "no constant"),
        ("typed_const", {"type": "object"}, "no constant"),
        ("operation", {"name": "nothing"}, "no operation"),
        ("operation", {"name": "int[].hash"}, "no operation"),
        ("operation", {"name": "long.add"}, "takes 2 inputs"),
        ("operation", {"name": "int.to_long"}, "is a string"),
        ("view_address", {"name": "object"}, "not the type of a view"),
        ("construct", {"name": "C"}, "not among"),
        ("construct", {"name": "B"}, "has 0 fields"),
        ("start", {"classes": [{"name": "A", "parent": "B"}]}, "after its parent"),
    ],
)
def test_a_bad_node_is_refused(op, fields, words):
    text = "class A { .n: long; } class B { } r = new A(5L); return hash(string(byte[]#0, 0, 1)) + get_int(int[]#0, 0);"
    value = graph_to_json(lower(parse(text)))
    next(node for node in value["nodes"] if node["op"] == op).update(fields)
    with pytest.raises(InputError, match=words):
        graph_from_json(value)


def test_an_operand_of_the_wrong_type_is_a_fault_of_the_phase():
    right = sample("$d: double; $d = 1.5D; return int[]#0[p0 & 7];")
    (mask,), (half,) = with_op(right.floated, "and"), with_op(right.floated, "typed_const")
    (violation,) = check_phase(right.lowered, edited(right.floated, mask.id, inputs=(half.id, half.id)))
    assert f"faults at node {mask.id}" in violation.message


def test_a_graph_is_written_in_the_oldest_version_that_holds_it():
    texts = "return @a;", "return $a;", "$a: long; x = $a;", "class A { }", "return hash(int[]#0);"
    assert [graph_to_json(lower(parse(text)))["version"] for text in texts] == [1, 2, 3, 3, 3]


SMALL = samples.written("0 start next=1\n1 return inputs=2\n2 const value=0")


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (Node(3, "new_array", (2,), (1,), type="int"), "`type` is not that of an array"),
        (Node(3, "const", value=0, type="long"), "`type` and `nullable` are for references"),
        (Node(3, "static_address", name="s", type="string"), "no field holds a string"),
        (Node(3, "field_address", (2,), name="f", type="string"), "no field holds a string"),
        (Node(3, "view_address", (2, 2), name="object"), "`name` is not the type of a view"),
        (Node(3, "instance_of", (2,), name="A"), "`name` is not among the `classes` of `start`"),
        (Node(3, "castable", (2,), name="A"), "`name` is not among the `classes` of `start`"),
    ],
)
def test_a_wrong_type_or_name_is_named(node, cause):
    assert shape_fault(Graph({**SMALL.nodes, 3: node})) == BadShape(3, cause)


def test_classes_nest_up_to_the_limit_and_share_no_field(monkeypatch):
    monkeypatch.setattr(typing_rules, "MAX_NESTING", 2)
    chain = [Class("A", None, (Field("f"),)), Class("B", "A"), Class("C", "B")]
    assert [*typing_rules.class_faults(chain[:2])] == []
    assert [*typing_rules.class_faults(chain)] == ["classes nest more than 2 deep, which is the limit"]
    for field in (Field("f"), Field("g", "string")):
        assert [*typing_rules.class_faults([chain[0], Class("D", None, (field,))])] == [
            f"the field {field.name!r} must be declared once, and be no string"
        ]


def test_a_string_stays_one_through_phis_and_proxies():
    nodes = samples.written(
        "1 typed_const type=string\n2 typed_const type=string\n3 phi inputs=2\n4 proxy inputs=3\n5 add inputs=4"
    )
    assert [*typing_rules.string_faults(nodes.nodes)] == [BadShape(5, "its input 4 is a string")]
