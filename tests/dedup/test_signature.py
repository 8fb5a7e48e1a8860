import pytest
from msgspec.structs import replace

from harness.dedup.signature import Signature, from_words, hiding_any, matches, name_of, to_words

FULL = Signature("KeyError: no", "lower of a.py: raise", frozenset({"Unroll", "Peel"}), frozenset({"Loop", "mul"}))


def test_a_failure_matches_if_it_has_the_same_error_and_all_else_of_the_bug():
    assert matches(FULL, FULL)
    assert matches(Signature(FULL.error, FULL.frame, frozenset({"Peel"}), frozenset({"mul"})), FULL)


@pytest.mark.parametrize(
    "bug",
    [
        Signature("", FULL.frame),
        Signature(FULL.error, ""),
        Signature(FULL.error, FULL.frame, hidden_by=frozenset({"Peel", "Inline"})),
        Signature(FULL.error, FULL.frame, needs=frozenset({"mul", "Switch"})),
    ],
)
def test_any_part_that_differs_makes_it_another_bug(bug):
    assert not matches(bug, FULL)


def test_a_failure_that_needs_an_optimization_which_the_bug_survives_is_another_bug():
    bug = Signature(FULL.error, FULL.frame, frozenset({"Peel"}), survives=frozenset({"Inline"}))
    assert (matches(bug, FULL), matches(replace(bug, survives=frozenset({"Unroll"})), FULL)) == (True, False)
    assert from_words(to_words(bug)) == replace(bug, survives=frozenset())


def test_the_stored_words():
    words = [
        "Loop",
        "error: KeyError: no",
        "frame: lower of a.py: raise",
        "hidden by: Peel",
        "hidden by: Unroll",
        "mul",
    ]
    assert (to_words(FULL), from_words(words)) == (words, FULL)
    assert (to_words(Signature()), from_words([])) == ([], Signature())
    assert from_words(["error: b", "error: a", "frame: d", "frame: c"]) == Signature("ab", "cd")


@pytest.mark.parametrize(
    ("signature", "name"),
    [
        (FULL, "keyerror-in-lower"),
        (Signature("E: a: b", "f"), "e-in-f"),
        (Signature("SIGSEGV", "f"), "sigsegv-in-f"),
        (Signature(), "always"),
        (Signature("node runs before its guard"), "node-runs-before-its-guard"),
        (Signature(hidden_by=frozenset({"Peel"}), needs=frozenset({"Loop", "mul"})), "peel-loop-mul"),
        (Signature(needs=frozenset({"the kill's arm is 2", "number of a"})), "kill-arm-2"),
        (Signature(needs=frozenset({"a" * 19, "b" * 20})), f"{'b' * 20}-{'a' * 19}"),
        (Signature(needs=frozenset({"a" * 19, "b" * 21, "c"})), "b" * 21),
        (Signature(f"x {'a' * 38} b"), f"x-{'a' * 38}"),
        (Signature(f"x y {'a' * 37} b"), "x-y"),
        (Signature("a" * 50), "a" * 40),
    ],
)
def test_a_name_is_a_few_words(signature, name):
    assert name_of(signature, ()) == name


def test_a_name_that_is_taken_gets_a_number():
    assert name_of(Signature("x"), ["x"]) == "x-2"
    assert name_of(Signature("x"), ["x", "x-2"]) == "x-3"


def test_the_optimizations_of_all_forms_are_pooled():
    assert hiding_any([FULL, Signature(), Signature(hidden_by=frozenset({"Sink"}))]) == {"Unroll", "Peel", "Sink"}
