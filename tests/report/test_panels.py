"""What a picture marks, checked on its boxes and arrows before Graphviz sees them."""

import pytest
from msgspec.structs import replace

from harness.language.syntax.parser import parse
from harness.pictures.diagram import diagram_of
from harness.targets.pipeline.comparison import read_rows
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.panels import panels_of_run, panels_of_schedule
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.errors import InputError
from oracles.graph import Graph

BRANCH = "x = @a; if (p0 < 1) { call(); } return x;"


def compilation(program, functions=None):
    return Compilation(parse(program), Runner(functions=functions))


def diagrams(program, setup, other=None):
    return [diagram_of(panel) for panel in panels_of_run(compilation(program), setup, other)]


def rows(diagram):
    return [row for box in diagram.boxes for row in box.rows]


def marked(diagram, mark):
    return [row.text for row in rows(diagram) if row.mark == mark]


def story(diagram):
    return {row.badge: row.text for row in rows(diagram) if row.badge}


def route(diagram):
    steps = sorted((step, arrow.source, arrow.target) for arrow in diagram.arrows for step in arrow.steps)
    return (steps[0][1], *(target for _, _, target in steps))


def bounds(diagram):
    return {name: box.block for box in diagram.boxes for name in box.bounds}


def test_a_stale_read_is_told_in_three_steps_beside_the_right_schedule():
    wrong, right = diagrams(BRANCH, Setup(scheduler="killset"))
    assert story(wrong) == {"1": "start", "2": "call()", "3": "v2 = @a[0]"}
    assert [arrow.branch for arrow in wrong.arrows if arrow.steps] == ["true", ""]
    assert "With p0=0 the program returns 970 and the schedule returns 1970" in wrong.caption
    assert (wrong.is_wrong, right.is_wrong) == (True, False)
    assert [row.text for row in right.boxes[0].rows] == ["start", "v2 = @a[0]", "if p0 < 1"]
    assert (story(right), marked(right, "kill"), marked(right, "origin")) == ({}, ["call()"], [])


@pytest.mark.parametrize("scheduler", ["killset", "reference"])
def test_the_four_bounds_are_those_that_compare_prints(scheduler):
    case = compilation("@a = 1; i = 0; if (p0 < 1) { i = 2; } x = @a[i]; if (p1 < 1) { @a = 2; } return x;")
    setup = Setup(scheduler=scheduler)
    (row,) = read_rows(case.run(setup))
    expected = {name: getattr(row, name) for name in ("upperbound", "earliest", "optimal", "latest")}
    assert len(set(expected.values())) == 3
    assert bounds(diagram_of(panels_of_run(case, setup)[0])) == expected


def test_the_path_through_a_loop_takes_the_back_edge():
    panel, _ = panels_of_run(
        compilation("x = @a; repeat (p0) { @a = x + 1; }"), Setup(scheduler="killset", strategy="latest")
    )
    wrong = diagram_of(panel)
    assert route(wrong) == panel.witness.path
    assert wrong.path_loops
    assert any(arrow.goes_back and arrow.steps for arrow in wrong.arrows)
    assert "into a loop" in wrong.caption


def test_within_one_block_the_order_of_the_lines_tells_it():
    wrong, _ = diagrams("x = @a; @a = 1; return x;", Setup(scheduler="unaware"))
    assert [row.mark for row in rows(wrong)] == ["access", "origin", "killer", "wrong-read", "plain"]


def test_a_wrong_last_access_lets_the_read_rise_above_the_killer():
    wrong, right = diagrams("if (p0 < 1) { } else { @a = 1; } return @a;", Setup(phase="draft"))
    assert story(wrong) == {"1": "start", "2": "@a[0] = 1", "3": "(the program has the read here)"}
    assert bounds(wrong)["optimal"] == 0 != bounds(right)["optimal"]
    assert marked(right, "access")[0].startswith("memory @a = phi(")


def test_a_malformed_graph_has_both_ends_of_its_bad_edge_marked():
    case, setup = compilation("repeat (p0) { x = @a; @a = 0; x = call(); }"), Setup(phase="blockwise")
    (violation,) = case.run(setup).violations
    wrong = diagram_of(panels_of_run(case, setup)[0])
    assert {row.node for row in rows(wrong) if row.badge == "!"} == {violation.node, violation.input}


def test_a_divergence_marks_the_read_that_differs():
    program = "call[](@b); @a = 1; if (p0 < 1) { } return @a;"
    worse, better = diagrams(program, Setup(scheduler="killset"), Setup())
    assert marked(worse, "read") == marked(better, "read")
    assert "@a" in marked(worse, "read")[0]
    assert bounds(worse)["optimal"] != bounds(better)["optimal"]
    assert ("worse" in worse.caption, "better" in better.caption) == (True, True)


def test_phases_that_differ_only_in_a_proxy_are_shown_with_it():
    worse, better = diagrams("repeat (p0) { } return @a;", Setup(phase="nodewise", form="memory-proxies"))
    assert (marked(worse, "access"), marked(better, "access")) == (["memory @a = proxy(#0)"], ["start"])


def test_reference_is_not_shown_beside_itself():
    assert len(diagrams(BRANCH, Setup())) == 1


def test_labels_read_like_the_program():
    (diagram,) = diagrams("y = call[a, b](p0, 2); @a[p1] = y * 3; switch (y) { case 0 { } default { } }", Setup())
    call, product = (next(row.node for row in rows(diagram) if word in row.text) for word in ("call", "*"))
    assert [row.text for row in diagram.boxes[0].rows[1:]] == [
        f"v{call} = call[a, b](p0, 2)",
        f"v{product} = v{call} * 3",
        f"@a[p1] = v{product}",
        f"switch v{call}",
    ]
    assert [arrow.branch for arrow in diagram.arrows if arrow.source == 0] == ["case 0", "default"]


@pytest.mark.parametrize(
    ("role", "subject", "words"),
    [
        ("scheduler", lambda graph, strategy: 1 / 0, "ZeroDivisionError"),
        ("phase", lambda graph: 1 / 0, "ZeroDivisionError"),
        ("phase", lambda graph: Graph([graph.nodes[0]]), "malformed"),
    ],
)
def test_a_subject_without_a_usable_answer_still_gets_a_panel(role, subject, words):
    panels = panels_of_run(compilation(BRANCH, {(role, "my:own"): subject}), Setup(**{role: "my:own"}))
    wrong, right = map(diagram_of, panels)
    assert words in wrong.caption
    assert (wrong.is_wrong, right.is_wrong) == (True, False)
    assert [box.block for box in wrong.boxes] == [box.block for box in right.boxes]


def test_a_lost_read_and_an_invented_block_get_boxes_of_their_own():
    run = compilation(BRANCH).run(Setup())
    (read,) = run.reads
    schedule = {block: [node for node in nodes if node != read] for block, nodes in run.schedule.items()}
    (panel,) = panels_of_schedule(run.graph, schedule | {99: [77]}, "mine")
    *_, invented, nowhere = diagram_of(panel).boxes
    assert (invented.block, invented.invented) == (99, True)
    assert [(row.node, row.note) for row in nowhere.rows] == [(read, "needed, but in no block")]


def test_a_graph_without_blocks_is_bad_input():
    run = compilation(BRANCH).run(Setup())
    dangling = Graph({**run.graph.nodes, 0: replace(run.graph.nodes[0], next=(999,))})
    with pytest.raises(InputError, match="mine: the graph cannot be drawn"):
        panels_of_schedule(dangling, run.schedule, "mine")


def test_a_large_graph_is_cut_down_to_the_story():
    filler = "if (p1 < 2) { @b = 1; }" * 50
    program = f"x = @a; {filler} if (p0 < 1) {{ {'@c = 1;' * 30} call(); {'@c = 1;' * 30} }} {filler} return x;"
    panel, _ = panels_of_run(compilation(program), Setup(scheduler="unaware"))
    wrong = diagram_of(panel)
    assert len(wrong.boxes) + wrong.blocks_left_out == len(panel.view.flow.order) > 300
    assert len(rows(wrong)) < 40
    assert (story(wrong)["2"], len(story(wrong)), len(bounds(wrong))) == ("call()", 3, 4)
    assert route(wrong) == tuple(block for block in panel.witness.path if block in {b.block for b in wrong.boxes})
    assert any(arrow.skips for arrow in wrong.arrows)
