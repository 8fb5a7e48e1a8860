"""`modern` and `splitting`: each rule of their descriptions, on the smallest program that shows it."""

import pytest

from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.subjects.analysis.cfg import Cfg
from harness.subjects.analysis.frequencies import frequencies
from harness.subjects.phases import modern
from harness.subjects.schedulers import splitting
from harness.targets.pipeline.matrix import Selection, matrix
from oracles.graph import SplitSchedule
from schedfuzz import check_phase, check_schedule, float_reads, schedule
from tests.support import generated


def places(text, scheduler, strategy="latest-out-of-loops", form="open"):
    """For each copy of the read of @a, the location of the next write, or else the op that ends its block."""
    graph = float_reads(lower(parse(text)), "modern", form=form)
    blocks = schedule(graph, strategy, scheduler)
    assert check_schedule(graph, blocks) == []
    nodes, found = graph.nodes, []
    for listed in blocks.values():
        for position, id in enumerate(listed):
            if (nodes[id].op, nodes[id].location) == ("floating_read", "a"):
                writes = [nodes[other].location for other in listed[position:] if nodes[other].op == "write"]
                found.append(writes[0] if writes else nodes[listed[-1]].op)
    return sorted(found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if (p0) { if (p1) { @a = 1; } }", [1, 0.5, 0.25, 0.25, 0.5, 0.5, 1]),
        ("while (i < p0) { i = i + 1; }", [1, 2, 1, 1]),
        ("while (i < p0) { if (p1) { break; } i = i + 1; }", [1, 4 / 3, 2 / 3, 1 / 3, 1 / 3, 2 / 3, 1]),
        ("while (i < p0) { while (j < p1) { j = j + 1; } i = i + 1; }", [1, 2, 1, 2, 1, 1, 1]),
        ("while (true) { @a = 1; }", [1, 2.0**500]),
    ],
)
def test_frequencies(text, expected):
    graph = lower(parse(text))
    assert sorted(frequencies(graph)[block] for block in graph.derived(Cfg).blocks) == pytest.approx(sorted(expected))


RARE_USE = "x = @a; @above = 1; repeat (p0) { if (p1) { @use = x; } y = y + 1; } return y;"


@pytest.mark.parametrize(
    ("text", "strategy", "form", "place"),
    [
        ("x = @a; @b = 1; return x;", "earliest", "open", "b"),
        ("x = @a; @b = 1; @a = 2; @c = 3; if (p0) { @use = x; }", "latest", "open", "a"),
        ("x = @a; if (p0) { @b = 1; @a = 2; @use = x; }", "latest", "open", "a"),
        ("x = @a; repeat (p0) { @use = x; }", "latest", "open", "use"),
        ("x = @a; repeat (p0) { @use = x; }", "latest-out-of-loops", "open", "end"),
        (RARE_USE, "latest-out-of-loops", "open", "use"),
        (RARE_USE, "latest-out-of-loops", "closed", "end"),
        ("x = @a; repeat (p0) { @use = x; @a = 1; }", "latest", "open", "end"),
        # `iterative` gets each of these wrong, or leaves the read too early.
        ("do { x = @a; @a = 1; } while (p0 < 1); @use = x;", "latest", "open", "a"),
        ("x = @a; if (p0) { repeat (p1) { @a = 1; } } @use = x;", "latest", "open", "if"),
        ("repeat (p0) { @a = 1; } @use = @a;", "latest", "open", "use"),
    ],
)
def test_where_modern_puts_a_read(text, strategy, form, place):
    assert places(text, "modern", strategy, form) == [place]


def arms(*bodies):
    cases = "".join(f"case {number} {{ {body} }}" for number, body in enumerate(bodies))
    return f"x = @a; switch (p0) {{ {cases} default {{ }} }}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (arms("@one = x;", "@two = x;"), ["one", "two"]),
        (arms("@one = x + 1;", "@two = x + 1;"), ["one", "two"]),
        ("x = @a; if (p0) { @one = x; } else { @two = x; }", ["if"]),
        (arms(*["@one = x;"] * 4), ["switch"]),
        (arms("@a = 1; @one = x;", "@two = x;"), ["a", "two"]),
        (arms("if (p1) { @a = 1; } @one = x;", "@two = x;"), ["if", "two"]),
        (arms("repeat (p1) { repeat (p2) { do { @one = x; } while (p3); } }", "@two = x;"), ["end", "two"]),
        ("x = @a; if (p0) { if (p1) { @one = x; } } if (p2) { if (p3) { @two = x; } }", ["if"]),
        (arms(*["if (p1) { @one = x; }"] * 32), ["one"] * 32),
        (arms(*["if (p1) { @one = x; }"] * 33), ["switch"]),
        ("if (p1) {" * 6 + "call();" + arms("@one = x;", "@two = x;") + "}" * 6, ["switch"]),
    ],
    ids=[
        *("copied", "with its user", "no gain", "too little gain", "before a kill", "short of a kill"),
        *("before a loop", "never twice on a path", "most copies", "too many copies", "too rare"),
    ],
)
def test_where_splitting_puts_the_copies_of_a_read(text, expected):
    assert places(text, "splitting") == expected


def test_arithmetic_may_be_repeated_on_a_path():
    graph = float_reads(lower(parse("x = p4 * p5; if (p0) { if (p1) { @b = x; } } if (p2) { if (p3) { @c = x; } }")))
    listed = [graph.nodes[id].op for ids in schedule(graph, scheduler="splitting").values() for id in ids]
    assert listed.count("mul") == 2


@pytest.fixture(scope="module")
def split():
    """Generated graphs in which a read is copied, each with its schedule and that read."""
    found = []
    for program in generated(500, seed=6):
        graph = float_reads(lower(program), "modern")
        blocks = schedule(graph, "latest", "splitting")
        listed = [id for ids in blocks.values() for id in ids]
        reads = {id for id in listed if graph.nodes[id].op == "floating_read" and listed.count(id) > 1}
        found += [(graph, blocks, read) for read in sorted(reads)]
    assert len(found) >= 5
    return found


def changed(blocks, block, listed):
    return SplitSchedule({**blocks, block: listed})


def test_a_schedule_that_lacks_a_copy_is_convicted(split):
    for graph, blocks, read in split:
        assert check_schedule(graph, blocks) == []
        for block in [block for block, listed in blocks.items() if read in listed]:
            assert check_schedule(graph, changed(blocks, block, [id for id in blocks[block] if id != read]))


def test_a_schedule_with_one_more_copy_above_the_others_is_convicted(split):
    for graph, blocks, read in split:
        home = next(block for block, listed in schedule(graph, "earliest", "modern").items() if read in listed)
        wrong = changed(blocks, home, [*blocks[home][:-1], read, blocks[home][-1]])
        assert read in {violation.node for violation in check_schedule(graph, wrong)}


@pytest.mark.parametrize(
    ("rule", "text", "violation"),
    [
        ("prune_by_kills", arms("if (p1) { @a = 1; } @one = x;", "@two = x;"), "StaleRead"),
        ("one_reaches_another", "x = @a; if (p0) { if (p1) { @b = x; } } if (p2) { @c = x; }", "ReadRepeated"),
    ],
)
def test_splitting_without_one_of_its_rules_is_convicted(monkeypatch, rule, text, violation):
    monkeypatch.setattr(splitting._Splitting, rule, lambda *arguments: False)
    graph = float_reads(lower(parse(text)))
    assert [type(found).__name__ for found in check_schedule(graph, schedule(graph, scheduler="splitting"))] == [
        violation
    ]


def test_the_phase_leaves_nothing_that_nobody_needs():
    before = lower(parse("x = @b; repeat (p0) { call[b](); @a = 1; } if (p1) { call[c](); } return @a;"))
    after = modern.float_reads(before)
    assert check_phase(before, after) == []
    assert {node.location for node in after.nodes.values() if node.location} == {"a"}


def test_a_default_run_compares_each_with_its_ancestor_and_with_reference():
    pairs = matrix(Selection(), "latest", "open").pairs
    assert {(left.row_name, right.row_name) for left, right in pairs} >= {
        *(("nodewise", "modern/reference"), ("iterative", "modern"), ("modern", "splitting")),
        *((name, "reference") for name in ("modern/reference", "modern", "splitting")),
    }
