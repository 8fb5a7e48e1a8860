import random
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest
from msgspec.structs import replace

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.syntax.parser import parse
from harness.pictures.picture import draw
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.panels import panels_of_run, panels_of_schedule
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.errors import InputError

BRANCH = "x = @a; if (p0 < 1) { call(); } return x;"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def panels():
    return panels_of_run(Compilation(parse(BRANCH), Runner()), Setup(scheduler="killset"))


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_the_story_is_in_words_and_not_only_in_colour(panels):
    shown = texts(draw(panels, "svg"))
    assert {"1", "2", "3", "killer: may overwrite @a", "the read: runs after the killer"} <= set(shown)
    assert {"upperbound · earliest", "optimal · latest"} <= set(shown)
    assert {"last access", "killer", "path", "bounds"} <= set(shown)


def test_panels_stand_from_left_to_right(panels):
    for ordered in (panels, panels[::-1]):
        root = ElementTree.fromstring(draw(ordered, "svg"))
        left = {element.text: float(element.get("x")) for element in root.iter(f"{SVG}text")}
        assert left[ordered[0].title] < left[ordered[1].title]


def test_formats(panels):
    assert draw(panels, "png").startswith(b"\x89PNG\r\n")
    assert len(pygraphviz.AGraph(string=draw(panels, "dot").decode()).subgraphs()) == 3
    with pytest.raises(InputError, match="picture format"):
        draw(panels, "pdf")


@pytest.mark.parametrize(("name", "view"), [("stale-read", "blocks"), ("sea-of-nodes", "nodes")])
def test_the_pictures_in_the_manual_are_what_the_product_draws(panels, name, view):
    kept = Path(__file__).parents[2] / f"docs/images/{name}.svg"
    assert sorted(texts(kept.read_bytes())) == sorted(texts(draw(panels, "svg", [view])))


def test_text_from_users_stays_text(panels, hostile):
    text, shown = hostile
    tame = panels[0]
    panel = replace(
        tame,
        title=text,
        caption=text,
        labels=dict.fromkeys(tame.labels, text),
        branches=dict.fromkeys(tame.branches, text),
        witness=replace(tame.witness, location=text),
    )
    svg = draw([panel], "svg")
    assert texts(svg).count(shown) >= 2
    assert {node.tag for node in ElementTree.fromstring(svg).iter()} <= {
        f"{SVG}{tag}" for tag in ("svg", "g", "title", "polygon", "path", "text")
    }
    graph, expected = (pygraphviz.AGraph().from_string(draw([each], "dot")) for each in (panel, tame))
    assert (graph.nodes(), graph.edges()) == (expected.nodes(), expected.edges())


@pytest.mark.parametrize("text", ["", " ", "x" * 100_000], ids=["empty", "blank", "endless"])
def test_text_of_any_length_fits(panels, text):
    svg = draw([replace(panels[0], title=text, caption=text, labels=dict.fromkeys(panels[0].labels, text))], "svg")
    assert "killer: may overwrite @a" in texts(svg)
    assert max(map(len, texts(svg))) < 120


@pytest.mark.parametrize("index", range(12))
def test_a_scrambled_schedule_is_drawn_with_its_fault_marked(index):
    run, chance = Compilation(generate(seeded(1, index)), Runner()).run(Setup(form="closed")), random.Random(index)
    nodes = [*run.graph.nodes, -5, 10**6]
    schedule = {block: listed for block, listed in run.schedule.items() if chance.random() < 0.8}
    for block in chance.choices([*run.schedule, 10**6], k=3):
        schedule[block] = chance.choices(nodes, k=6)
    shown = texts(draw(panels_of_schedule(run.graph, schedule, "scrambled"), "svg"))
    assert "!" in shown or "not a block of the graph " in shown


def test_the_first_picture_of_a_process_says_nothing_on_standard_error(tmp_path):
    (tmp_path / "branch.case").write_text(BRANCH)
    command = [sys.executable, "-c", "from schedfuzz._cli import main; main()", "draw", "branch.case"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert {"call()", "The sea of nodes"} <= set(texts(done.stdout))
    assert done.stderr == b""
