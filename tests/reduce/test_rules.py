import random

import pytest

from harness.reduce.rules import Rule, Table, best_rule, likeness

TRAITS = [f"trait {n}" for n in range(40)]


@pytest.mark.parametrize("seed", range(10))
def test_the_rules_of_two_bugs_are_found_among_accidents(seed):
    draw = random.Random(seed)
    chosen = draw.sample(TRAITS, 5)
    bugs = [Rule(chosen[:2]), Rule(chosen[2:])]
    witnesses = [frozenset(trait for trait in TRAITS if draw.random() < 0.4) for _ in range(1500)]
    wrong = Table(each for each in witnesses if any(bug <= each for bug in bugs))
    right = Table(each for each in witnesses if not any(bug <= each for bug in bugs))
    first = best_rule(wrong, right, wrong.matching(Rule()))
    second = best_rule(wrong, right, wrong.matching(Rule()) & ~wrong.matching(first))
    assert [first, second] == bugs


def test_a_subject_that_is_never_right_needs_nothing():
    wrong = Table([frozenset("ab"), frozenset("c")])
    assert best_rule(wrong, Table(), wrong.matching(Rule())) == Rule()


def test_a_witness_that_was_also_treated_rightly_is_its_own_rule():
    wrong, right = Table([frozenset("ab")]), Table([frozenset("abc")])
    assert best_rule(wrong, right, 1) == Rule("ab")


@pytest.mark.parametrize("seed", range(5))
def test_a_bug_that_also_hangs_on_something_unnamed_has_its_named_traits_as_its_likeness(seed):
    draw = random.Random(seed)
    named = Rule(draw.sample(TRAITS, 2))
    witnesses = [frozenset(trait for trait in TRAITS if draw.random() < 0.4) for _ in range(1500)]
    failing = {each for each in witnesses if named <= each and draw.random() < 0.5}
    wrong, right = Table(failing), Table(each for each in witnesses if each not in failing)
    assert likeness(wrong, right, wrong.matching(Rule())) == named
