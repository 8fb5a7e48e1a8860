"""Children are derived from fields, and what is keyed by the kind of node knows every kind."""

from typing import get_args, get_type_hints

from harness.language import tree
from harness.reduce import simpler
from tests.support import ROOT

KINDS = set(get_args(tree.Statement | tree.Term))


def holds_nodes(hint):
    return hint in KINDS or any(map(holds_nodes, get_args(hint)))


def test_every_field_that_holds_nodes_gives_children():
    for kind in KINDS:
        derived = {name for name, _ in tree._OPERANDS[kind] + tree._BODIES[kind]}
        assert derived == {name for name, hint in get_type_hints(kind).items() if holds_nodes(hint)}, kind


def test_the_reducer_weighs_every_kind_of_node():
    assert set(simpler._EFFORT) == KINDS


def test_the_manual_lists_every_kind_of_node_with_its_fields():
    page = (ROOT / "docs/language.md").read_text()
    assert [kind for kind in KINDS if f"`{kind.__name__}({', '.join(kind.__struct_fields__)})`" not in page] == []
