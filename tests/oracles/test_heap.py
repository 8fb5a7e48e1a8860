"""The heap starts as the manual says, checks as Java does, and records what a run does to it."""

import pytest

from oracles import heap
from oracles.classes import Class, Field, Hierarchy
from oracles.graph import Graph, Node
from oracles.heap import FIRST_ALLOCATED, MAX_ALLOCATED, NULL, Heap, Layout, reference_name, shared
from oracles.heap_ops import layout_of
from oracles.machine import CallEffect, Machine, Monitor, StoreEffect, VolatileRead
from oracles.operations import OPERATIONS
from oracles.preconditions import Bytes, Index, NonNegative, Range
from oracles.values import CELLS, Inconclusive, Thrown

F, NEXT, WIDE = Field("f"), Field("n", "object"), Field("w", "long")
CLASSES = Hierarchy(
    (Class("A", None, (Field("a"), Field("k", "object")), ("k",)), Class("B", "A", (Field("b"),)), Class("C"))
)
LAYOUT = Layout(
    ("object", "int[]", "byte[]", "object[]"), (F, NEXT), (Field("s"), WIDE, Field("o", "int[]")), 8, CLASSES
)
PLAIN, AN_A, A_B = (shared("object", member) for member in range(3))
INTS, MORE_INTS, BYTES, OBJECTS = shared("int[]", 0), shared("int[]", 1), shared("byte[]", 0), shared("object[]", 1)


def code_of(action, *arguments):
    with pytest.raises(Thrown) as thrown:
        action(*arguments)
    return thrown.value.code


def test_what_the_heap_starts_with():
    it = Heap(LAYOUT)
    assert it.statics == {"s": 1153, "w": 1193 * (2**32 + 1), "o": INTS}
    assert it.objects == {
        PLAIN: {"f": 1020, "n": AN_A},
        AN_A: {"f": 1021, "n": A_B, "a": 971, "k": PLAIN},
        A_B: {"f": 1022, "n": PLAIN, "a": 972, "k": PLAIN, "b": 982},
    }
    assert it.classes == {PLAIN: None, AN_A: "A", A_B: "B"}
    assert [len(it.arrays[shared("int[]", member)]) for member in range(3)] == [8, 16, 24]
    assert it.arrays[MORE_INTS][:3] == [12446, 24791, 37136]
    assert it.arrays[BYTES][:3] == [57, 114, -85]
    assert it.arrays[OBJECTS][:4] == [AN_A, A_B, PLAIN, AN_A]
    assert Layout(classes=Hierarchy((Class("A"),))).pooled_class(1) == "A"
    assert Layout(classes=Hierarchy((Class("A"),))).pooled_class(2) is None


def test_references_are_named_as_programs_write_them():
    references = NULL, PLAIN, MORE_INTS, FIRST_ALLOCATED, FIRST_ALLOCATED + 2
    assert [*map(reference_name, references)] == ["null", "object#0", "int[]#1", "new#0", "new#2"]


def test_an_input_picks_a_member_or_null():
    assert [heap.argument("int", True, -1), heap.argument("object", False, -1)] == [-1, A_B]
    assert [heap.argument("object", True, input) for input in (-1, 0, 4)] == [NULL, PLAIN, AN_A]


def test_classes():
    it = Heap(LAYOUT)
    assert [[it.is_instance(each, name) for name in "ABC"] for each in (NULL, PLAIN, AN_A, A_B)] == [
        [False, False, False],
        [False, False, False],
        [True, False, False],
        [True, True, False],
    ]
    assert (it.class_of(A_B), it.cast(A_B, "A"), it.cast(NULL, "C")) == ("B", A_B, NULL)
    assert (code_of(it.class_of, NULL), code_of(it.cast, AN_A, "B")) == (-1, -5)
    assert (CLASSES.declares("C"), CLASSES.declares("D"), CLASSES.mutable_fields(None)) == (True, False, ())


def test_allocation_numbers_on_and_clones_share_nothing():
    it = Heap(LAYOUT)
    made = [it.new(), it.new("B", 1, A_B, 2), it.new_array("double[]", 2), it.clone(A_B), it.clone(BYTES)]
    assert made == list(range(FIRST_ALLOCATED, FIRST_ALLOCATED + 5))
    assert [it.types[each] for each in made] == ["object", "object", "double[]", "object", "byte[]"]
    assert it.objects[made[1]] == {"f": 0, "n": PLAIN, "a": 1, "k": A_B, "b": 2}
    assert (it.classes[made[1]], it.classes[made[3]], repr(it.arrays[made[2]])) == ("B", "B", "[0.0, 0.0]")
    for contents, original, clone in ((it.objects, A_B, made[3]), (it.arrays, BYTES, made[4])):
        assert contents[clone] == contents[original]
        assert contents[clone] is not contents[original]
    assert it.elements(it.new_array("int[]", 0)) == []
    assert (code_of(it.new_array, "int[]", -1), code_of(it.clone, NULL)) == (-4, -1)


@pytest.mark.parametrize(
    "allocate",
    [
        lambda it: it.new(),
        lambda it: it.clone(PLAIN),
        lambda it: it.clone(INTS),
        lambda it: it.computed_array(OPERATIONS["int[].copy_of"], [[1], CELLS]),
    ],
)
def test_all_allocations_count_towards_one_limit(allocate, monkeypatch):
    monkeypatch.setattr(heap, "MAX_ALLOCATED", 2 * CELLS)
    it = Heap(LAYOUT)
    it.new_array("int[]", CELLS)
    allocate(it)
    with pytest.raises(Inconclusive, match=r"^memory ran out$"):
        it.new_array("int[]", 1)


def test_a_wild_length_is_refused_before_the_array_is_made(monkeypatch):
    with pytest.raises(Inconclusive, match=r"^memory ran out$"):
        Heap(LAYOUT).computed_array(OPERATIONS["int[].copy_of"], [[1], MAX_ALLOCATED**3])
    monkeypatch.setattr(heap, "MAX_ALLOCATED", 3)
    it = Heap(LAYOUT)
    made = it.computed_array(OPERATIONS["int[].copy_of"], [[1], 3])
    assert (it.types[made], it.arrays[made]) == ("int[]", [1, 0, 0])


def test_bounds():
    it = Heap(LAYOUT)
    assert it.elements(INTS, 0, 8) is it.elements(INTS, 8, 0) is it.elements_or_none(INTS)
    assert [code_of(it.elements, INTS, *span) for span in ((-1, 1), (1, -1), (1, 8))] == [-2] * 3
    assert (code_of(it.elements, NULL, -1), code_of(it.fields, NULL), it.elements_or_none(NULL)) == (-1, -1, None)
    assert code_of(it.copy, INTS, -1, NULL, 0, 1) == -1
    assert (code_of(it.copy, INTS, 6, MORE_INTS, 0, 3), code_of(it.copy, MORE_INTS, 0, INTS, 6, 3)) == (-2, -2)
    assert (code_of(it.fill, INTS, 6, 9, 0), code_of(it.fill, INTS, 2, 1, 0), code_of(it.fill, INTS, -1, 1, 0)) == (
        -2,
    ) * 3
    assert it.arrays == Heap(LAYOUT).arrays


def test_the_checks_of_operations_hold_up_to_the_last_element():
    assert [NonNegative(0).holds([n]) for n in (-1, 0)] == [False, True]
    assert [Index(0, 1).holds(["ab", n]) for n in (-1, 0, 1, 2)] == [False, True, True, False]
    spans = (-1, 0), (0, 0), (0, 2), (2, 1), (0, 3)
    assert [Range(0, 1, 2).holds(["ab", *span]) for span in spans] == [False, True, True, False, False]
    assert [Bytes(0, 1, 2, 4).holds([[0, 0], n]) for n in (-1, 0, 6, 7)] == [False, True, True, False]


def test_a_call_adds_to_the_numbers_that_it_can_reach():
    machine, before = Machine([], layout=LAYOUT), Heap(LAYOUT)
    it = machine.heap
    passed, kept = it.new(), it.new()
    machine.call(("a",), (), (), (passed,))
    assert it.statics == before.statics
    machine.call(("any",), (), (), (NULL, passed))
    assert it.statics == {"s": 3153, "w": 3193 * (2**32 + 1), "o": INTS}
    assert it.objects[A_B] == {"f": 3022, "n": PLAIN, "a": 2972, "k": PLAIN, "b": 2982}
    assert (it.objects[passed]["f"], it.objects[kept]["f"]) == (2000, 0)
    assert [new - old for new, old in zip(it.arrays[MORE_INTS], before.arrays[MORE_INTS], strict=True)] == [
        2000
    ] * 8 + [0] * 8
    assert (it.arrays[BYTES][0], it.arrays[OBJECTS]) == (9, before.arrays[OBJECTS])
    assert machine.effects[1] == CallEffect((), (), (NULL, passed))


def test_a_volatile_read_names_its_object():
    machine = Machine([], layout=LAYOUT)
    machine.load_field(AN_A, Field("f", volatile=True))
    assert machine.effects == [VolatileRead(AN_A, "f")]


@pytest.mark.parametrize(
    ("node", "types"),
    [
        (Node(1, "new"), ("object",)),
        (Node(1, "start", classes=(Class("A"),)), ("object",)),
        (Node(1, "new_array_from", name="string.chars"), ("char[]",)),
    ],
)
def test_a_graph_has_a_pool_of_each_type_that_it_can_make(node, types):
    assert layout_of(Graph([node, Node(2, "const", value=0)])).types == types


def test_the_fields_of_a_graph_are_plain():
    assert layout_of(Graph([Node(1, "static_address", name="s", type="long")])).statics == (Field("s", "long"),)


def test_a_call_that_may_throw_does_so_in_place_of_a_multiple_of_4():
    machine = Machine([])
    assert [machine.call((), (3,), ()), machine.call((), (3,), (), throws=True)] == [4, 5]
    machine.call_offset = 2
    assert code_of(machine.call, (), (3,), (), (), True) == 8


def test_each_access_is_counted_or_recorded():
    machine, volatile = Machine([], layout=LAYOUT), Field("s", volatile=True)
    machine.store_field(AN_A, F, 5)
    machine.store_field(None, volatile, 6)
    machine.store_element(BYTES, 7, 200)
    machine.fill(BYTES, 1, 3, 300)
    machine.copy(BYTES, 6, BYTES, 3, 2)
    assert machine.operate(OPERATIONS["byte[].put_short"], BYTES, 5, 0x0102) is None
    machine.lock(PLAIN)
    machine.unlock(PLAIN)
    assert machine.heap.arrays[BYTES] == [57, 44, 44, -113, -56, 2, 1, -56]
    loaded = machine.load_field(AN_A, F), machine.load_field(None, volatile), machine.load_element(BYTES, 7)
    assert (*loaded, machine.length(BYTES), machine.operate(OPERATIONS["byte[].get_short"], BYTES, 5)) == (
        5,
        6,
        -56,
        8,
        258,
    )
    assert machine.operate(OPERATIONS["int.min"], 3, 2) == 2
    assert machine.heap.arrays[machine.operate(OPERATIONS["byte[].copy_of"], BYTES, 2)] == [57, 44]
    assert machine.reads == 5
    assert machine.effects == [
        StoreEffect(AN_A, "f", (5,)),
        StoreEffect(None, "s", (6,), volatile=True),
        StoreEffect(BYTES, 7, (-56,)),
        StoreEffect(BYTES, 1, (44, 44)),
        StoreEffect(BYTES, 3, (-113, -56)),
        StoreEffect(BYTES, 5, (2, 1)),
        Monitor("locks", PLAIN),
        Monitor("unlocks", PLAIN),
        VolatileRead(None, "s"),
    ]
    assert (code_of(machine.load_element, BYTES, 8), code_of(machine.store_element, BYTES, 8, 0)) == (-2, -2)
    assert (code_of(machine.load_element, BYTES, -1), code_of(machine.store_element, BYTES, -1, 0)) == (-2, -2)
    assert code_of(machine.lock, NULL) == -1


@pytest.mark.parametrize(
    ("effect", "words"),
    [
        (CallEffect((1, 2), (3, 4), (NULL,)), "calls with (1, 2, null) in state (3, 4)"),
        (StoreEffect(INTS, 2, (5, 6)), "writes 5, 6 to int[]#0[2]"),
        (StoreEffect(INTS, 2, ()), "writes nothing to int[]#0[2]"),
        (StoreEffect(None, "s", (1,), volatile=True), "writes 1 to $s"),
        (StoreEffect(PLAIN, "f", (), volatile=True), "writes the volatile object#0.f"),
        (VolatileRead(PLAIN, "f"), "reads the volatile object#0.f"),
        (Monitor("locks", AN_A), "locks object#1"),
    ],
)
def test_an_effect_in_words(effect, words):
    assert str(effect) == words
