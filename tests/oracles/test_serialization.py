"""Graphs and schedules survive JSON, and what is neither is refused with the place and the cause."""

import json
import pickle

import pytest

from oracles import serialization
from oracles.classes import Class
from oracles.errors import InputError, one_of, unknown_name
from oracles.graph import Graph, Node, version_of
from oracles.serialization import (
    decode_json,
    expect_format,
    graph_from_json,
    graph_to_json,
    schedule_from_json,
    schedule_to_json,
    split_json_list,
)
from tests.oracles.samples import each_batch, samples, written

SMALL = [
    {"id": 0, "op": "start", "next": [1]},
    {"id": 1, "op": "call", "kills": [], "inputs": [], "next": [2]},
    {"id": 2, "op": "return", "inputs": [3]},
    {"id": 3, "op": "floating_read", "location": "a", "inputs": [4], "last_access": 0, "from": [7]},
    {"id": 4, "op": "floating_read", "location": "final", "inputs": [5]},
    {"id": 5, "op": "const", "value": 0},
]


def graph_with(*nodes):
    return {"format": "graph", "version": 1, "nodes": list(nodes)}


def refusal(load, *arguments):
    with pytest.raises(InputError) as raised:
        load(*arguments)
    return str(raised.value)


@each_batch
def test_graphs_and_schedules_come_back_the_same(batch):
    for right in samples(batch):
        for graph in (right.lowered, right.floated):
            assert graph_from_json(decode_json(json.dumps(graph_to_json(graph)))).nodes == graph.nodes
        assert schedule_from_json(decode_json(json.dumps(schedule_to_json(right.schedule)))) == right.schedule


def test_files_have_the_documented_fields_and_no_nulls():
    assert graph_to_json(graph_from_json(graph_with(*SMALL))) == graph_with(*SMALL)
    assert schedule_to_json({4: [4, 2]}) == {"format": "schedule", "version": 1, "blocks": {"4": [4, 2]}}


def test_version_1_ignores_the_keys_that_version_2_took():
    nodes = [{"id": 0, "op": "start", "next": [2]}, {"id": 2, "op": "return", "inputs": [1]}]
    nodes += [{"id": 1, "op": "param", "index": 0, "type": "i32", "nullable": "never"}]
    stored = {"format": "graph", "version": 1, "nodes": nodes}
    assert graph_from_json(stored).nodes[1] == Node(1, "param", index=0)
    with pytest.raises(InputError, match="node 1"):
        graph_from_json(stored | {"version": 2})


def test_unknown_keys_are_ignored_and_absent_lists_are_empty():
    loose = [{**node, "comment": 1, "index": 3} for node in SMALL]
    loose[1] = {"id": 1, "op": "call", "next": [2]}
    assert graph_from_json(graph_with(*loose)).nodes == graph_from_json(graph_with(*SMALL)).nodes


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], 'expected a graph: an object with "format": "graph"'),
        ({"format": "schedule", "version": 1}, 'expected a graph: an object with "format": "graph"'),
        ({"format": "graph"}, "the graph has version None, and this release reads versions 1 to 4"),
        ({"format": "graph", "version": 5}, "the graph has version 5, and this release reads versions 1 to 4"),
        (
            {"format": "graph", "version": 10**50},
            f"the graph has version {10**39}, and this release reads versions 1 to 4",
        ),
        ({"format": "graph", "version": 1, "nodes": {}}, "the graph needs a list `nodes`"),
        (graph_with(), "a graph has one `start`, not 0"),
        (graph_with(SMALL[0], 5), "entry 1 of `nodes` is not an object with an integer `id`"),
        (graph_with({"id": True, "op": "end"}), "entry 0 of `nodes` is not an object with an integer `id`"),
        (graph_with(SMALL[2], SMALL[2]), "node 2: two nodes have this id"),
        (graph_with({"id": 3, "op": "retrun"}), "node 3: unknown op 'retrun'; did you mean 'return'?"),
        (graph_with({"id": 3, "op": ["return"]}), "node 3: unknown op \"['return']\"; did you mean 'return'?"),
        (graph_with({"id": 3, "op": "const", "value": "1"}), "node 3: Expected `int | null`, got `str` - at `$.value`"),
        (graph_with({"id": 3, "op": "const", "value": 1, "inputs": [3]}), "node 3: `const` takes 0 inputs, not 1"),
        (graph_with({"id": 3, "op": "end", "next": [3]}), "node 3: `end` needs 0 nodes in `next`, not 1"),
        (graph_with(*SMALL[:-1]), "node 4: `inputs` names 5, which is no node"),
    ],
)
def test_a_bad_graph_is_refused(value, message):
    assert refusal(graph_from_json, value) == message


def test_a_long_op_is_cut_short():
    assert f"op '{'z' * 40}';" in refusal(graph_from_json, graph_with({"id": 3, "op": "z" * 999}))


def test_too_many_nodes_are_refused(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_NODES", len(SMALL))
    assert len(graph_from_json(graph_with(*SMALL)).nodes) == len(SMALL)
    assert refusal(graph_from_json, graph_with(*SMALL, {})) == "the graph has 7 nodes, and the limit is 6"


@pytest.mark.parametrize("blocks", [None, [], {"entry": []}, {"0": 0}, {"0": ["1"]}, {"0": [1.5]}, {"0": [True]}])
def test_a_bad_schedule_is_refused(blocks):
    message = refusal(schedule_from_json, {"format": "schedule", "version": 1, "blocks": blocks})
    assert message.startswith("the schedule's `blocks` must map block ids to lists of node ids: Expected")


@pytest.mark.parametrize("text", ["", "{", b'"\xff"', "[" * 100_000], ids=["empty", "cut", "bytes", "deep"])
def test_what_is_not_json_is_refused(text):
    assert refusal(decode_json, text).startswith("not JSON: ")


def test_other_formats_have_their_own_versions():
    summary = {"format": "summary", "version": 3}
    assert expect_format(summary, "summary", 3) == summary


def test_an_unknown_name_gets_the_closest_or_else_all():
    assert str(unknown_name("op", "ad", ["sub", "add", "and"])) == "unknown op 'ad'; did you mean 'and'?"
    assert str(unknown_name("op", "jump", iter(["sub", "add"]))) == "unknown op 'jump'; choose from: sub, add"
    assert str(unknown_name("op", "jump", [])) == "unknown op 'jump'; choose from: none"


def test_one_of_gives_the_name_or_refuses_it():
    assert one_of("op", "add", iter(["sub", "add"])) == "add"
    assert refusal(one_of, "op", "jump", iter(["sub", "add"])) == "unknown op 'jump'; choose from: sub, add"


def test_a_graph_derives_each_fact_once_and_pickles_without_it():
    def fresh(_):
        return object()

    graph = written("0 const value=1")
    assert graph.derived(fresh) is graph.derived(fresh)
    assert pickle.loads(pickle.dumps(graph)).nodes == graph.nodes
    assert eval(repr(graph), {"Graph": Graph, "Node": Node}).nodes == graph.nodes


@pytest.mark.parametrize(
    ("nodes", "version"),
    [
        ("1 write location=a\n2 call kills=a\n3 guard\n4 anchor inputs=3,99\n5 read guard=3", 1),
        *[(node, 2) for node in ("1 new", "1 param type=object", "1 param nullable=1", "1 call references=1")],
        *[(node, 2) for node in ("1 write kills=b", "1 begin\n2 anchor inputs=1", "1 begin\n2 read guard=1")],
        ("1 jump", 1),
    ],
)
def test_what_takes_version_2(nodes, version):
    assert version_of(written(nodes)) == version


def test_the_form_and_the_classes_are_kept_as_plain_values():
    graph = Graph(
        [Node(0, "start", next=(1,), classes=(Class("A"),)), Node(1, "return", (2,)), Node(2, "const", value=0)], "open"
    )
    stored = graph_to_json(graph)
    assert stored == json.loads(json.dumps(stored))
    assert stored["form"] == graph_from_json(stored).form == "open"


def test_a_format_has_only_the_versions_from_1_up():
    for version in (0, 2):
        with pytest.raises(InputError, match=f"^the tree has version {version}, and this release reads version 1$"):
            expect_format({"format": "tree", "version": version}, "tree")


def test_a_node_needs_an_op():
    with pytest.raises(InputError, match=r"^node 0: it has no `op`$"):
        graph_from_json({"format": "graph", "version": 1, "nodes": [{"id": 0}]})


def test_text_with_half_a_surrogate_pair_is_no_json():
    with pytest.raises(InputError, match=r"^not JSON"):
        decode_json('"\ud800"')


def test_values_are_counted_by_the_signs_before_them(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_JSON_VALUES", 4)
    assert decode_json('[{"X": 1}, 2]') == [{"X": 1}, 2]
    with pytest.raises(InputError, match=r"^the JSON has more keys and values than the limit of 4$"):
        decode_json('[{"a": 1}, 2, 3]')


def test_a_list_is_split_within_its_limits(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_JSON_VALUES", 2)
    monkeypatch.setattr(serialization, "MAX_JSON_BYTES", 16)
    assert [bytes(entry) for entry in split_json_list(b"[[1,2,3],4]")] == [b"[1,2,3]", b"4"]
    with pytest.raises(InputError, match=r"^the JSON has more values than the limit of 3$"):
        split_json_list(b"[[1,2,3,4],5]")
    with pytest.raises(InputError, match=r"^the list has more entries than the limit of 2$"):
        split_json_list(b"[1,2,3]")
