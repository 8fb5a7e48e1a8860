import pytest
from msgspec.structs import replace

from harness.analysis.attributes import attributes
from harness.analysis.hazards import contexts, hazards
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.subjects.analysis.cleanup import clean_up, in_form
from harness.subjects.phases.reference import float_reads
from harness.subjects.schedulers.reference import schedule
from oracles.checks import check_schedule
from oracles.graph import Graph
from tests.support import generated


def floated(program, form="open"):
    return in_form(clean_up(float_reads(lower(program))), form)


def only_traits(text):
    graph = floated(parse(text))
    (hazard,) = hazards(graph)
    return attributes(graph, hazard.read, hazard.killer)


def stale_when_overlooked(graph, killer):
    node = graph.nodes[killer]
    harmless = replace(node, location="elsewhere") if node.op == "write" else replace(node, kills=())
    answer = schedule(Graph({**graph.nodes, killer: harmless}), "latest")
    return {fault.node for fault in check_schedule(graph, answer) if fault.kind == "stale-read"}


def test_hazards_are_the_kills_that_a_scheduler_must_not_overlook():
    alone = 0
    for graph in map(floated, generated(250)):
        found = hazards(graph)
        for killer in {hazard.killer for hazard in found}:
            stale = stale_when_overlooked(graph, killer)
            sure = {hazard.read for hazard in found if hazard.killer == killer and hazard.alone}
            assert sure <= stale
            alone += len(sure)
        for killer in [node.id for node in graph.nodes.values() if node.op in ("write", "call")]:
            if all(hazard.killer != killer for hazard in found):
                assert not stale_when_overlooked(graph, killer)
        assert all(attributes(graph, hazard.read, hazard.killer) for hazard in found)
    assert alone > 100


@pytest.mark.parametrize(
    ("text", "alone"),
    [
        ("x = @a; if (p0) { @a = 1; } return x;", [True]),
        ("x = @a; if (p0) { @a = 1; } else { call(); } return x;", [False, False]),
        ("x = @a; if (p0) { @a = 1; } if (p1) { call(); } return x;", [True, False]),
        ("x = @a; if (p0) { @a = 1; return 0; } return x;", []),
        ("x = @a; if (p0) { @b = 1; } @e = x; @a = 1;", []),
        ("x = @final; if (p0) { call(); } return x;", []),
    ],
)
def test_which_kills_hold_a_read_back_alone(text, alone):
    graph = floated(parse(text))
    assert [hazard.alone for hazard in hazards(graph)] == alone
    assert len(contexts(graph)) == sum(alone)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "x = @a; switch (p0) { case 0 { } case 1 { } default { @b = 1; call[b, a]() state(p1); } } return x;",
            "merge edge onto the path is 3 or more; place in the kill's list is 2; kill has a state; "
            "kill's place in its block is 2; kill's arm of construct 1 from the end is 1; "
            "kill is before a merge on the path",
        ),
        (
            "x = @a; repeat (p0) { if (p1) { continue; } @a = 1; } return x;",
            "back edge onto the path is 2; kill is in a loop that the path enters; kill runs on some trips only; "
            "construct 2 around the kill is loop; kill's block ends with loop_end",
        ),
        (
            "x = @a; if (p0) { repeat (p1) { repeat (p2) { call(); } } } call[]() state(x);",
            "number of loops between kill and path is 2; kill is inside loop inside if; kill is of any; "
            "read is used by frame_state; number of constructs around the kill is 3",
        ),
        (
            "call(); x = @a; @a = 1; @e = x;",
            "kill directly follows the last access; kill directly precedes the use; last access is call",
        ),
    ],
)
def test_traits_say_where_the_kill_stands(text, expected):
    assert set(expected.split("; ")) <= only_traits(text)


def test_traits_and_contexts_do_not_depend_on_names_or_ids():
    one = "x = @a; repeat (p0) { if (p1) { @a = 1; } } return x;"
    other = "y = @b[3]; repeat (p2 + 1) { if (p0) { @b[3] = 7; } } return y;"
    assert only_traits(one) == only_traits(other)
    assert contexts(floated(parse(one))) == contexts(floated(parse(other)))


def test_a_read_that_has_not_floated_has_traits_too():
    graph = lower(parse("repeat (p0) { call(); } return @a;"))
    read, killer = (next(id for id, node in graph.nodes.items() if node.op == op) for op in ("read", "call"))
    assert {"kill is by call", "kill's loop depth is 1"} <= attributes(graph, read, killer)


@pytest.mark.parametrize(
    ("attribute", "having", "lacking"),
    [
        ("last access and kill share list", "call[a](); x = @a; call[a]();", "call[a](); x = @a; call[a, b]();"),
        ("read and kill share operand 1", "x = @a[p0]; @a[p0] = 1;", "x = @a[p0]; @a[p1] = 1;"),
        ("kill needs the read", "x = @a; repeat (p0) { @a = x; }", "x = @a; repeat (p0) { @a = 1; }"),
        ("read is used by a fixed node", "x = @a; @a = 1;", "x = @a + 1; @a = 1;"),
        ("call stands before the kill in its block", "x = @a; call[b](); @a = 1;", "x = @a; @a = 1; call[b]();"),
        (
            "construct 1 between read and kill has a use",
            "x = @a; if (p0) { @a = 1; @b = x; return 0; } x = 0;",
            "x = @a; if (p0) { @a = 1; }",
        ),
        (
            "loop of 2 or more exits between read and kill",
            "x = @a; repeat (p0) { if (p1) { break; } @a = 1; }",
            "x = @a; repeat (p0) { if (p1) { @b = 1; } @a = 1; }",
        ),
    ],
)
def test_attributes_relate_the_read_its_last_access_its_uses_and_the_kill(attribute, having, lacking):
    assert attribute in only_traits(f"{having} return x;") - only_traits(f"{lacking} return x;")
