"""The picture of the sea of nodes."""

import pygraphviz
import pytest

from harness.dumps.check import panels_of_dump
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.features import ALL
from harness.pictures.picture import draw
from harness.pictures.sea import seas_of
from harness.replay.case import read_case
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.panels import panels_of_run
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from tests.report.test_picture import texts
from tests.support import ANY_KILL_MISSED, ROOT, cli, compilation_of, write


def panels_of(text, **setup):
    return panels_of_run(compilation_of(text), Setup(**setup), seek_inputs=False)


def edges(sea, sort):
    labels = {bubble.row.node: bubble.row.text for bubble in sea.bubbles}
    return {(labels[link.source], labels[link.target]) for link in sea.links if link.sort == sort}


def marked(sea):
    return {bubble.row.badge: bubble.row.text for bubble in sea.bubbles if bubble.row.badge}


def test_each_edge_has_its_sort_and_the_fault_is_marked():
    (sea,) = seas_of(panels_of(ANY_KILL_MISSED, scheduler="killset"))
    read = "v2 = @a[0]"
    assert marked(sea) == {"1": "start", "2": "call()", "3": read}
    assert edges(sea, "memory") == {("start", read)}
    assert edges(sea, "data") == {("p0", "p0 < 1"), ("p0 < 1", "if p0 < 1"), (read, "return v2")}
    assert edges(sea, "missing") == {(read, "call()")}
    assert sum(link.sort == "control" for link in sea.links) == 9
    assert {bubble.row.text for bubble in sea.bubbles if not bubble.is_fixed} == {"p0", "p0 < 1", read}


def test_memory_goes_round_a_loop_and_out_through_a_proxy():
    text = "while (i < p0) { @a = i; i = i + 1; } return @a guard (p1 < 3);"
    (sea,) = seas_of(panels_of(text, form="closed"))
    graph = compilation_of(text).run(Setup(form="closed")).graph

    def ops(sort):
        links = [link for link in sea.links if link.sort == sort]
        return {(graph.nodes[link.source].op, graph.nodes[link.target].op, link.goes_back) for link in links}

    assert ops("memory") >= {
        ("start", "memory_phi", False),
        ("write", "memory_phi", True),
        ("memory_phi", "memory_proxy", False),
        ("memory_proxy", "floating_read", False),
    }
    assert ops("guard") >= {("loop_exit", "guard", False), ("guard", "floating_read", False)}
    assert ops("owner") >= {("loop_begin", "memory_phi", False), ("loop_exit", "memory_proxy", False)}
    assert ("loop_end", "loop_begin", True) in ops("control")


def test_sorts_differ_in_more_than_colour():
    panels = panels_of("if (p1 < 1) { @a = 1; } x = @a guard (p0 < 3); call(); return x;", scheduler="unaware")
    drawn = pygraphviz.AGraph().from_string(draw(panels, "dot", ["nodes"]))
    looks = {
        edge.attr["class"]: [edge.attr[key] for key in ("style", "penwidth", "arrowhead")] for edge in drawn.edges()
    }
    assert looks.keys() == {"control", "data", "memory", "guard", "owner", "missing"}
    assert len(set(map(tuple, looks.values()))) == len(looks)


def test_two_phases_get_a_sea_each():
    program = read_case(ROOT / "corpus/draft.call-hidden-in-loop.case").program
    wrong, right = seas_of(panels_of_run(Compilation(program, Runner()), Setup(phase="draft"), seek_inputs=False))
    assert edges(wrong, "missing") == {(marked(wrong)["2"], marked(wrong)["3"])}
    assert (wrong.is_wrong, right.is_wrong, marked(right), edges(right, "missing")) == (True, False, {}, set())


def test_a_large_graph_shows_the_read_with_its_killer_and_its_use():
    filler = "if (p1 < 2) { @b = 1; @a = 7; } @c = @c + 1;" * 60
    (sea,) = seas_of(panels_of(f"{filler} x = @a; if (p0 < 1) {{ call(); }} @z = x + 1; {filler}", scheduler="unaware"))
    shown = [bubble.row.text for bubble in sea.bubbles]
    assert len(shown) <= 28
    assert sea.nodes_left_out > 1000
    assert (marked(sea)["1"], marked(sea)["3"]) in edges(sea, "memory")
    assert {"call()", "if p0 < 1"} <= set(shown)
    assert any(text.startswith("@z") for text in shown)
    assert any(link.words == "…" for link in sea.links)


@pytest.mark.parametrize("index", range(10))
def test_every_edge_of_a_program_with_features_joins_two_drawn_nodes(index):
    compilation = Compilation(generate(seeded(2, index), ALL), Runner())
    panels = panels_of_run(compilation, Setup(scheduler="unaware", form="closed"), seek_inputs=False)
    (sea,) = seas_of(panels)
    nodes = {bubble.row.node for bubble in sea.bubbles}
    assert {end for link in sea.links for end in (link.source, link.target)} <= nodes
    assert {f"#{node}" for node in nodes} <= set(texts(draw(panels, "svg", ["nodes"])))


def test_a_check_guards_the_read_of_an_element():
    (sea,) = seas_of(panels_of("p2: int[]; return p2[p0];"))
    assert [source.split()[0] for source, target in edges(sea, "guard") if "p2[p0]" in target] == ["check"]


def test_a_dump_has_memory_edges_too():
    (sea,) = seas_of(panels_of_dump(ROOT / "tests/graal/dumps/faulty/innerLoopKill.bgv.gz"))
    assert edges(sea, "memory") >= {("Start", "FloatingRead Samples.a"), ("Write Samples.a", "MemoryPhi Samples.a")}
    assert edges(sea, "missing") == {("Write Samples.a", "FloatingRead Samples.a")}
    assert ("OffsetAddress", "FloatingRead Samples.a") in edges(sea, "data")


def test_draw_takes_a_view(tmp_path):
    case = write(tmp_path / "a.case", ANY_KILL_MISSED)
    shown = texts(cli("draw", case, "--scheduler", "killset", "--view", "nodes").stdout)
    assert "The sea of nodes" in shown
    assert "bounds" not in shown
