import random
from math import log2

import pytest

from harness.dedup.needs import _Trials, needed

ATTRIBUTES = [f"attribute {n}" for n in range(30)]


def sets(*words):
    return [frozenset(word) for word in words]


@pytest.mark.parametrize("seed", range(10))
def test_what_a_bug_needs_is_found_among_accidents_and_beside_another_bug(seed):
    draw = random.Random(seed)
    chosen = draw.sample(ATTRIBUTES, 5)
    bugs = frozenset(chosen[:2]), frozenset(chosen[2:])
    trials = [frozenset(each for each in ATTRIBUTES if draw.random() < 0.4) for _ in range(1500)]
    failing = [trial for trial in trials if any(bug <= trial for bug in bugs)]
    passing = [trial for trial in trials if trial not in failing]
    for bug, other in (bugs, bugs[::-1]):
        case = next(trial for trial in failing if bug <= trial and not other <= trial)
        assert needed(case, failing, passing) == bug


@pytest.mark.parametrize(
    ("why", "case", "failing", "passing", "needs"),
    [
        ("nothing passes", "ab", sets("c"), [], ""),
        ("no attribute tells", "ab", [], sets("abc"), ""),
        ("the case itself fails", "ab", [], sets("a", "b"), "ab"),
        ("other bugs fail more often than anything passes", "a", sets("x", "y", "z"), sets("x"), "a"),
        ("as many fail as pass without b", "ab", sets("a", *["ab"] * 8), sets("a", "b", "b"), "a"),
        ("and too few fail for a to be right", "ab", sets("a", *["ab"] * 7), sets("a", "b", "b"), "ab"),
        ("more pass than fail without b", "ab", sets("a"), sets("a", "a", "b", "b", "b"), "ab"),
        ("of equals, the first", "ba", [], sets(""), "a"),
        ("of those that exclude as many passes, the one that keeps more failures", "ab", sets("b"), sets(""), "b"),
        ("the best replacement wins", "abcd", sets("abd"), sets("d", "abc", "abd"), "cd"),
        ("a replacement makes an earlier choice needless", "abcd", [], sets("abc", "ad", "c", "bd"), "cd"),
        ("two make the first choice needless", "abc", sets("bc"), sets("ab", "ac", "b", "b", "c", "c"), "bc"),
    ],
)
def test_small_tables(why, case, failing, passing, needs):
    assert needed(frozenset(case), failing, passing) == frozenset(needs), why


def test_an_attribute_that_raises_the_rate_of_failure_comes_before_one_that_only_keeps_more_failures():
    trials = _Trials(frozenset("ab"), sets(*["ab"] * 6, *["a"] * 4), sets(*["a"] * 9, ""))
    gains = trials._gains([])
    assert gains == {"a": pytest.approx(10 * log2(20 / 19)), "b": pytest.approx(6)}


def test_of_equals_the_shortest_word_wins():
    assert needed(frozenset({"a in b", "z"}), [], [frozenset()]) == {"z"}


def test_an_exact_set_wins_over_one_that_takes_in_another_bug_and_some_passes():
    failing = sets(*["abc"] * 10, *["a"] * 30)
    assert needed(frozenset("abc"), failing, sets(*["a"] * 8, *["b"] * 20, *["c"] * 20, "ab")) == frozenset("bc")


def test_two_bugs_that_between_them_take_most_of_what_they_share_stay_two():
    failing, passing = sets(*["ab"] * 10, *["ac"] * 60), sets(*["a"] * 20, *["b"] * 10, *["c"] * 10, *[""] * 200)
    assert (needed(frozenset("ab"), failing, passing), needed(frozenset("ac"), failing, passing)) == tuple(
        sets("ab", "ac")
    )
