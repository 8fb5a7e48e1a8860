"""Witnesses where hundreds of reads are wrong."""

from msgspec.structs import replace

import schedfuzz
from oracles.graph import Graph
from oracles.graph_view import view_of
from oracles.paths import MAX_FULL_WITNESSES

READS = "".join(f"s = s + @a[{n}];" for n in range(MAX_FULL_WITNESSES + 5))
DETOUR = "if (p0) { @b = 1; } if (p1) { @a = 1; } if (p2) { @b = 2; }"


def floated(text):
    return schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(text)))


def assert_only_the_first_paths_are_whole(graph, violations):
    view, witnesses = view_of(graph), [violation.witness for violation in violations]
    whole = witnesses[0]
    brief = (view.flow.entry, view.block_at[view.point[whole.killer]], whole.path[-1])
    assert len(whole.path) > len(brief)
    assert [each.path for each in witnesses] == [whole.path] * MAX_FULL_WITNESSES + [brief] * 5
    assert {(each.location, each.last_access, each.killer) for each in witnesses} == {("a", 0, whole.killer)}
    assert {each.read for each in witnesses} == view.reads.keys()


def test_every_stale_read_is_named():
    graph = floated(f"{READS} {DETOUR} return s;")
    assert_only_the_first_paths_are_whole(
        graph, schedfuzz.check_schedule(graph, schedfuzz.schedule(graph, scheduler="unaware"))
    )


def test_every_wrong_last_access_is_named():
    before = schedfuzz.lower(schedfuzz.parse(f"{DETOUR} {READS} return s;"))
    nodes = schedfuzz.float_reads(before).nodes.values()
    after = Graph([replace(node, last_access=0) if node.op == "floating_read" else node for node in nodes])
    assert_only_the_first_paths_are_whole(after, schedfuzz.check_phase(before, after))
