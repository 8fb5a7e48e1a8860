"""Every rule of the graph format, broken once. The fault names the node and the cause."""

import pytest

from oracles import shape
from oracles.checks import check_graph, check_phase, check_schedule
from oracles.errors import MAX_NESTING
from oracles.graph import Graph, Node
from oracles.violations import BadShape
from tests.oracles.samples import dropped, extended, sample, with_op, written
from tests.oracles.worked_example import fixed, floated, schedule

# Nodes in place of those of the worked example, the node that is blamed, and the cause.
BROKEN = [
    ("60 jump", 60, "there is no op 'jump'"),
    ("30 const", 30, "`const` needs the field `value`"),
    ("32 param index=0 value=3", 32, "`param` has no field `value`"),
    ("5 begin ends=7 next=6", 5, "`begin` has no field `ends`"),
    ("30 const value=0 replaces=1", 30, "`const` has no field `from`"),
    ("32 param index=-1", 32, "`index` is negative"),
    ("38 add inputs=37", 38, "`add` takes 2 inputs, not 1"),
    ("3 floating_read location=a inputs=30", 3, "a read of 'a' needs a `last_access`"),
    ("14 write location=final inputs=30,36 next=16", 14, "'final' is never written"),
    ("5 begin", 5, "`begin` needs 1 nodes in `next`, not 0"),
    ("7 end next=12", 7, "`end` needs 0 nodes in `next`, not 1"),
    ("4 if inputs=33 next=5,8,17", 4, "`if` needs 2 nodes in `next`, not 3"),
    ("4 switch inputs=32 next=5", 4, "`switch` needs 2 nodes in `next`, not 1"),
    ("10 merge next=12", 10, "`ends` is too short"),
    ("13 loop_begin ends=12 next=14", 13, "`ends` is too short"),
    ("38 add inputs=37,99", 38, "`inputs` names 99, which is no node"),
    ("38 add inputs=37,33", 38, "`inputs` names 33, whose op is `less`, not a value"),
    ("4 if inputs=32 next=5,8", 4, "`inputs` names 32, whose op is `param`, not a condition"),
    ("4 if inputs=33 next=6,8", 4, "`next` names 6, whose op is `call`, not begin, loop_exit"),
    ("8 begin next=10", 8, "`next` names 10, whose op is `merge`, not one that can follow a fixed node"),
    ("10 merge ends=7,18 next=12", 10, "`ends` names 18, whose op is `loop_end`, not end"),
    ("13 loop_begin ends=12,9 next=14", 13, "`ends` names 9, whose op is `end`, not loop_end"),
    (
        "3 floating_read location=a inputs=30 last_access=5",
        3,
        "`last_access` names 5, whose op is `begin`, not a memory state",
    ),
    ("50 memory_phi merge=10 inputs=6,3", 50, "`inputs` names 3, whose op is `floating_read`, not a memory state"),
    (
        "3 floating_read location=final inputs=30 guard=33",
        3,
        "`guard` names 33, whose op is `less`, not a guard, a check or the beginning of a block",
    ),
    ("6 call state=30 next=7", 6, "`state` names 30, whose op is `const`, not frame_state"),
    (
        "34 guard inputs=33 anchor=2",
        34,
        "`anchor` names 2, whose op is `write`, not a check or the beginning of a block",
    ),
    ("36 phi merge=5 inputs=1,3", 36, "`merge` names 5, whose op is `begin`, not loop_begin, merge"),
    ("39 proxy exit=17 inputs=38", 39, "`exit` names 17, whose op is `begin`, not loop_exit"),
    ("19 loop_exit loop=10 next=21", 19, "`loop` names 10, whose op is `merge`, not loop_begin"),
    ("39 proxy exit=19 inputs=39", 39, "this proxy stands for itself"),
    (
        "60 proxy exit=19 inputs=61\n61 proxy exit=19 inputs=62\n62 proxy exit=19 inputs=61",
        61,
        "this proxy stands for itself",
    ),
    ("60 start next=61\n61 return inputs=30", 60, "a graph has one `start`, not 2"),
    ("5 begin next=7", 6, "it is in 0 `next` lists, and must be in one"),
    ("8 begin next=7", 7, "it is in 2 `next` lists, and must be in one"),
    ("10 merge ends=7 next=12", 9, "it is in 0 `ends` lists, and must be in one"),
    ("13 loop_begin ends=12,18,18 next=14", 18, "it is in 2 `ends` lists, and must be in one"),
    ("60 call next=61\n61 call next=60", 60, "it cannot be reached from `start`"),
    (
        "10 merge ends=7,9,21 next=12\n21 end",
        10,
        "its end 21 closes a cycle, which takes a `loop_end` and a `loop_begin`",
    ),
    ("8 loop_exit loop=13 next=9", 8, "it leaves loop 13, which is not the innermost loop here"),
    ("17 loop_exit loop=13 next=18", 13, "its end in B17 lies in another loop; is a `loop_exit` missing?"),
]


@pytest.mark.parametrize(("nodes", "node", "cause"), BROKEN, ids=[f"{node} {cause[:30]}" for _, node, cause in BROKEN])
def test_a_broken_rule_is_named_and_nothing_else_is_judged(nodes, node, cause):
    graph = extended(floated(), nodes)
    assert check_graph(graph) == check_schedule(graph, schedule()) == [BadShape(node, cause)]
    assert check_phase(fixed(), graph) == check_phase(graph, floated()) == [BadShape(node, cause)]


def test_a_graph_needs_a_start():
    assert check_graph(written("1 const value=0")) == [BadShape(None, "a graph has one `start`, not 0")]


def test_a_node_is_filed_under_its_own_id():
    graph = Graph({**floated().nodes, 30: Node(31, "const", value=0)})
    assert check_graph(graph) == [BadShape(30, "the node under this key has the id 31")]


@pytest.mark.parametrize(
    "nodes",
    [
        "4 switch inputs=32 next=5,8",
        "4 switch inputs=32 next=5,8,60\n60 begin next=61\n61 return inputs=30",
        "8 begin next=60\n60 end\n61 merge ends=60 next=9",
        "8 begin next=60\n60 begin next=9",
        "3 floating_read location=final inputs=30",
        "60 proxy exit=19 inputs=39\n61 proxy exit=19 inputs=39",
    ],
)
def test_an_unusual_shape_is_allowed(nodes):
    assert check_graph(extended(floated(), nodes)) == []


def test_a_cycle_with_two_ways_in_is_called_irreducible():
    """The arms of an `if` enter two merges that lead to each other."""
    nodes = [Node(0, "start", next=(3,)), Node(1, "const", value=0), Node(2, "less", (1, 1))]
    nodes += [Node(3, "if", (2,), (10, 20))]
    for n, other in ((10, 20), (20, 10)):
        nodes += [Node(n, "begin", next=(n + 1,)), Node(n + 1, "end")]
        nodes += [Node(n + 2, "merge", next=(n + 3,), ends=(n + 1, other + 3)), Node(n + 3, "end")]
    (fault,) = check_graph(Graph(nodes))
    assert fault.node in (12, 22)
    assert "irreducible" in fault.message


def test_an_end_that_is_gone_is_named():
    assert check_graph(dropped(floated(), 18)) == [BadShape(13, "`ends` names 18, which is no node")]


def nest(depth):
    """Loops within each other, each left by the back edge of the next one out."""
    nodes = [Node(0, "start", next=(10,)), Node(1, "const", value=0), Node(2, "less", (1, 1)), Node(3, "return", (1,))]
    for n in range(10, 10 + 10 * depth, 10):
        nodes += [
            Node(n, "end"),
            Node(n + 1, "loop_begin", next=(n + 2,), ends=(n, n + 5)),
            Node(n + 2, "if", (2,), (n + 3, n + 4)),
            Node(n + 3, "begin", next=(n + 10 if n < 10 * depth else n + 5,)),
            Node(n + 4, "loop_exit", next=(n - 5 if n > 10 else 3,), loop=n + 1),
            Node(n + 5, "loop_end"),
        ]
    return Graph(nodes)


def test_loops_nest_up_to_the_limit():
    assert check_graph(nest(MAX_NESTING)) == []
    cause = f"loops nest more than {MAX_NESTING} deep, which is the limit"
    assert check_graph(nest(MAX_NESTING + 1)) == [BadShape(10 * MAX_NESTING + 11, cause)]


def test_loops_are_left_inner_first():
    graph = extended(nest(2), "24 loop_exit loop=11 next=15")
    assert check_graph(graph) == [BadShape(24, "it leaves loop 11, which is not the innermost loop here")]


def test_the_depth_of_loops_is_counted_ahead_of_all_else_and_exits_count_too(monkeypatch):
    monkeypatch.setattr(shape, "MAX_NESTING", 1)
    assert "nest more than 1 deep" in check_graph(written("0 start next=1\n1 loop_begin next=2\n2 loop_begin"))[0].cause
    assert check_graph(sample("repeat (p0) { } repeat (p0) { }").lowered) == []


PLAIN = written("0 start next=1\n1 return inputs=2\n2 const value=0")
INVOKE = (
    "0 start next=3\n3 invoke kills=a next=4,5\n4 returned kills=a next=1\n5 caught kills=b next=6\n6 throw inputs=2"
)


@pytest.mark.parametrize(
    ("nodes", "node", "cause"),
    [
        (INVOKE, 3, "`next` must be a `returned` and then a `caught`, each with the `kills` of this node"),
        ("3 param index=0 nullable=1", 3, "`type` and `nullable` are for references"),
        ("0 start next=3\n3 call references=1 next=1", 3, "`references` is not a number of its inputs"),
        (
            "0 start next=3\n3 volatile_read location=a inputs=2 next=1",
            3,
            "`inputs` names 2, whose op is `const`, not field_address, static_address",
        ),
        (
            "0 start next=3\n3 end\n4 merge ends=3,5 next=5\n5 end\n1 const value=0",
            4,
            "its end 5 closes a cycle, which takes a `loop_end` and a `loop_begin`",
        ),
    ],
)
def test_a_broken_rule_of_a_small_graph_is_named(nodes, node, cause):
    assert check_graph(extended(PLAIN, nodes)) == [BadShape(node, cause)]


def test_a_guard_passes_through_any_number_of_phis_and_proxies():
    graph = sample("repeat (p0) { }").lowered
    (loop,), (exit,) = with_op(graph, "loop_begin"), with_op(graph, "loop_exit")
    joins = f"""
    90 proxy exit={exit.id} inputs=0
    91 phi merge={loop.id} inputs=90,90
    92 phi merge={loop.id} inputs=91,91
    93 param index=0
    94 div inputs=93,93 guard=92
    """
    assert shape.shape_fault(extended(graph, joins)) is None
