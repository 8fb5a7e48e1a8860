"""What the static oracles are told about one of our graphs."""

from oracles.graph_view import view_of
from oracles.locations import share_bytes
from oracles.ops import FIXED
from oracles.view import FloatingRead
from tests.oracles.samples import edited, written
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


def test_only_the_nodes_that_name_a_location_are_asked_about_it():
    graph = written("""
    0 start next=1
    1 write location=int[] inputs=9,9 next=2
    2 write location=b inputs=9,9 next=3
    3 return inputs=9
    9 const value=0
    """)
    view = view_of(graph)
    assert [sorted(view.candidates(each)) for each in ("int[]", "c", "any")] == [[0, 1], [0], [0, 1, 2]]
    assert view.terminators == {3}
    with_range = view_of(edited(graph, 2, location="int[0:4]"))
    assert [sorted(with_range.candidates(each)) for each in ("int[]", "c")] == [[0, 1, 2], [0]]


def test_locations_share_bytes_only_if_both_are_of_arrays_and_one_is_a_range():
    pairs = ("int[0:4]", "int[]"), ("a", "int[0:4]"), ("int[0:4]", "a"), ("int[0]", "int[]")
    assert [share_bytes(*pair) for pair in pairs] == [True, False, False, False]
