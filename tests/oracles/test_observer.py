"""What the world outside a method sees of a run, and the inputs that stand for its memory."""

import pytest

from oracles.classes import Class, Field, Hierarchy
from oracles.heap import NULL, Layout, shared
from oracles.machine import Monitor
from oracles.observer import Observer, default_inputs, memory_difference, wide_inputs

F, NEXT, HELD = Field("f"), Field("n", "object"), Field("o", "object")
CLASSES = Hierarchy((Class("A", None, (Field("d", "double"), Field("k", "object")), ("k",)),))
LAYOUT = Layout(("object", "byte[]", "object[]"), (F, NEXT), (Field("w", "long"), HELD), classes=CLASSES)
SMALL = Layout(("object",), (NEXT,), (HELD,))
PLAIN, AN_A, THIRD = (shared("object", member) for member in range(3))
BYTES, OBJECTS = shared("byte[]", 1), shared("object[]", 1)


def observer(layout=LAYOUT, **changed):
    return Observer(["a"], 7, layout, changed)


def test_the_inputs_are_the_first_values_of_memory():
    assert default_inputs(["a"], LAYOUT, {".n"}) == {
        "@a": 970,
        "length": 8,
        "$w": 1193,
        "edges": 0,
        ".f": 1020,
        ".n": 0,
        ".d": 1000,
        "byte[]": 57,
    }
    assert default_inputs([], Layout(("object",), (F,)), ()) == {".f": 1020}
    assert wide_inputs(LAYOUT) == {"$w"}


def test_an_input_sets_a_first_value_and_the_others_count_up():
    it = observer(**{"@a": 5, "$w": 2**40, ".f": 9, "byte[]": 126, "calls": 3, ".n": 0})
    assert it.memory["a"] == list(range(5, 13))
    assert (it.heap.statics["w"], [it.heap.objects[each]["f"] for each in (PLAIN, AN_A, THIRD)]) == (2**40, [9, 10, 11])
    assert it.heap.arrays[BYTES][:2] == [127, -128]
    assert (it.heap.objects[PLAIN]["n"], it.heap.objects[AN_A]["d"], it.heap.statics["o"]) == (AN_A, 500.5, PLAIN)
    assert (it.call((), (), ()), it.fuel, observer().call((), (), ())) == (4, 7, 1)


def test_edges_fill_only_wide_memory():
    it, usual = (
        observer(Layout(("object", "int[]", "long[]"), (F,), LAYOUT.statics, 8, CLASSES), edges=n) for n in (2, 0)
    )
    assert (it.heap.statics, it.heap.objects[AN_A]) == ({"w": -1, "o": PLAIN}, {"f": 1021, "d": -1.5, "k": PLAIN})
    assert it.heap.arrays[shared("long[]", 1)][:6] == [-(2**63), 2**63 - 1, 2**32 - 1, 2**32, 0, 1]
    assert it.heap.arrays[shared("int[]", 1)] == usual.heap.arrays[shared("int[]", 1)]


@pytest.mark.parametrize(("length", "shortest"), [(-1, 8), (20, 20), (10**9, 4096)])
def test_the_length_of_arrays_is_bounded(length, shortest):
    assert len(observer(Layout(("byte[]",)), length=length).heap.arrays[shared("byte[]", 0)]) == shortest


def test_a_mask_says_which_references_are_null_and_moves_on_with_each_event():
    it = observer(**{"$o": 0b001_000, ".n": 0b100_010, ".k": 0b010_000, "object[]": 0b010_100, ".f": -1})

    def nulls():
        heap, members = it.heap, enumerate((PLAIN, AN_A, THIRD))
        fields = [f"{n}.{name}" for n, each in members for name in "nk" if heap.objects[each].get(name) == NULL]
        return heap.statics["o"] == NULL, fields, [n for n, each in enumerate(heap.arrays[OBJECTS]) if each == NULL]

    assert nulls() == (False, ["1.n"], [2, 4])
    assert it.heap.objects[PLAIN]["f"] == -1
    it.call(("any",), (), ())
    assert nulls() == (True, ["2.n"], [1])
    assert observer(**{".k": 0b010}).heap.objects[AN_A]["k"] == NULL
    long = observer(Layout(("object", "object[]")), length=40, **{"object[]": 1})
    assert [n for n, each in enumerate(long.heap.arrays[OBJECTS]) if each == NULL] == [0, 32]


def test_what_is_seen_of_memory():
    it = observer(Layout(("object",), (F,), (HELD, Field("r", "double[]"), Field("s", "object[]")), classes=CLASSES))
    hidden, second, first = it.heap.new(), it.heap.new_array("double[]", 1), it.heap.new("A", -0.0, NULL)
    third = it.heap.new_array("object[]", 2)
    it.heap.arrays[third][0] = first
    it.heap.statics |= {"o": first, "r": second, "s": third}
    seen = it.visible_memory()
    assert {name: value for name, value in seen.items() if "object#" not in name} == {
        "@a": list(range(970, 978)),
        "$o": "new#0",
        "$r": "new#1",
        "$s": "new#2",
        "new#1": ["0.0"],
        "new#2": ["new#0", "null"],
        "the class of new#0": "A",
        "new#0.f": 0,
        "new#0.d": "-0.0",
        "new#0.k": "null",
    }
    assert (seen["the class of object#0"], seen["object#2.f"]) == ("object", 1022)
    it.lock(hidden)
    it.heap.statics["o"] = NULL
    it.heap.arrays[third][0] = NULL
    assert "new#0.f" not in it.visible_memory()
    assert it.events == []


def test_events_name_objects_in_the_order_in_which_they_escape():
    it = observer(SMALL)
    hidden, stored, passed = (it.heap.new() for _ in range(3))
    it.write("a", 0, 1, (4,))
    it.store_field(hidden, Field("n", "object", volatile=True), NULL)
    it.call((), (1,), (), (passed, PLAIN))
    it.store_field(None, HELD, stored)
    it.store_field(stored, Field("n", "object", volatile=True), passed)
    it.lock(passed)
    it.lock(THIRD)
    it.load_field(None, Field("o", "object", volatile=True))
    assert [event.action for event in it.events] == [
        "calls with (1, new#0, object#0)",
        "writes the volatile new#1.n",
        "locks new#0",
        "locks object#2",
        "reads the volatile $o",
    ]
    assert (it.events[0].memory["new#0.n"], it.events[1].memory["new#1.n"]) == ("object#0", "new#0")
    assert [event.memory["@a"][0] for event in it.events] == [1, 1, 2001, 5001, 9001]
    assert (it.states, len(it.effects), it.effects[3]) == ({"a": {(4,)}}, 5, Monitor("locks", THIRD))


def test_the_first_allocated_object_is_hidden_like_any_other():
    it = observer(SMALL)
    it.lock(it.heap.new())
    assert it.events == []


def test_a_write_to_any_is_an_event():
    it = Observer(["any", "a"], 0, SMALL, {})
    it.write("any", 0, 5, ())
    assert ([event.action for event in it.events], it.memory["a"][0]) == (["writes 5 to @any[0]"], 2970)


def test_a_kill_of_any_changes_every_value_that_has_escaped():
    it = observer()
    escaped, hidden = it.heap.new(), it.heap.new()
    it.heap.objects[THIRD]["n"] = escaped
    before = it.visible_memory()
    it.call(("a",), (), ())
    assert [name for name, value in it.visible_memory().items() if value != before[name]] == ["@a"]
    it.call(("any",), (), ())
    heap = it.heap
    assert heap.statics == {"w": 1193 * (2**32 + 1) + 2001, "o": AN_A}
    assert heap.objects[AN_A] == {"f": 3022, "n": PLAIN, "d": 2501.5, "k": PLAIN}
    assert (heap.objects[escaped]["f"], heap.objects[hidden]["f"]) == (2001, 0)
    assert (heap.arrays[BYTES][0], heap.arrays[OBJECTS][:3]) == (111, [THIRD, PLAIN, AN_A])


def test_where_an_escaped_reference_leads_after_a_kill_does_not_depend_on_hidden_objects():
    found = set()
    for hidden in range(3):
        it = observer(SMALL)
        *_, it.heap.statics["o"] = (it.heap.new() for _ in range(hidden + 1))
        it.call(("any",), (), ())
        found.add(it.heap.statics["o"])
    assert len(found) == 1


def test_the_history_has_each_state_that_a_run_passes_through():
    it = observer(SMALL)
    it.write("a", 0, 1, ())
    assert it.history == []
    it.keep_history()
    it.write("a", 0, 2, ())
    it.call(("a",), (), ())
    assert [(events, memory["@a"][0]) for events, memory in it.history] == [(0, 1), (0, 2), (1, 2), (1, 1002)]


def test_the_values_that_are_copied_are_counted():
    it = observer(Layout(("byte[]",)))
    assert it.copied == 48 // 2
    it.visible_memory()
    assert it.copied == 24 + 48 // 8 + 4
    it.call(("any",), (), ())
    assert it.copied == 34 + 10 + 48


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"x": [1], "y": 1}, {"x": [1], "y": 1}, None),
        ({"x": [1, 2, 3]}, {"x": [1, 4, 5]}, "x[1] is 2 before the phase, and 4 after it"),
        ({"x": [1]}, {"x": [1, 2]}, "the length of x is 1 before the phase, and 2 after it"),
        ({"x": [1]}, {}, "x is an array before the phase, and out of reach after it"),
        ({}, {"x": [1]}, "x is out of reach before the phase, and an array after it"),
        ({"x": 1}, {"x": 2}, "x is 1 before the phase, and 2 after it"),
    ],
)
def test_a_difference_in_words(before, after, words):
    assert memory_difference(before, after) == words
