"""What the static oracles are told about one of our graphs."""

from oracles.graph_view import view_of
from oracles.ops import FIXED
from oracles.view import FloatingRead
from tests.oracles.samples import edited
from tests.oracles.worked_example import floated, schedule


def test_blocks_hold_their_fixed_nodes_in_control_order():
    graph = floated()
    expected = {block: [id for id in listed if graph.nodes[id].op in FIXED] for block, listed in schedule().items()}
    assert view_of(graph).fixed == expected


def test_the_owner_of_a_state_needs_its_other_inputs_and_the_state_itself_nothing():
    inputs = view_of(floated()).inputs
    assert (list(inputs[2]), list(inputs[35])) == ([30, 31, 0, 1], [])


def test_a_final_read_has_no_last_access_even_if_it_names_one():
    assert view_of(edited(floated(), 3, location="final")).reads[3] == FloatingRead("final", None)
