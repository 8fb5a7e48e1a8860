from collections import Counter
from itertools import product

import pytest

from harness.analysis.hazards import contexts
from harness.generate import steering
from harness.generate.breeding import offspring
from harness.generate.builder import Builder
from harness.generate.choices import seeded
from harness.generate.placing import Placer, draw_site
from harness.generate.skeleton import Filling, draw_skeleton
from harness.generate.steering import steered, with_hazards, with_reached_reads
from harness.language import tree
from harness.language.evaluator import evaluate
from harness.language.features import ALL, FEATURES, NONE, features_of
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from harness.language.validity import validate
from tests.generate.test_hazards import floated


def test_a_skeleton_knows_which_placements_are_hazards_and_their_counts():
    (last_access, read), (kill,), (use,) = (parse(text).body for text in ("@a = 0; x = @a;", "@a = 1;", "@e = x;"))
    checked = Counter()
    for number in range(12):
        skeleton = draw_skeleton(Builder(seeded(number), ("skeleton", "opening"), NONE))
        triples = [(r, k, u) for r, k, u in product(skeleton.holes, repeat=3) if skeleton.below[r] >> u & 1]
        for r, k, u in triples[:: 1 + len(triples) // 40]:
            filling = Filling()
            for hole, statement in ((r, last_access), (r, read), (k, kill), (u, use)):
                filling.contents[hole].append(statement)
            found = contexts(floated(tree.Program(filling.into(skeleton.body))))
            exposed = skeleton.exposed(r, k) >> u & 1
            assert [context.control for context in found] == [skeleton.control_context(r, k, u)] * exposed
            checked[exposed] += 1
    assert min(checked[0], checked[1]) > 80


def test_any_choices_give_a_valid_program_that_ends():
    picks = [lambda n: 0, lambda n: n - 1, lambda n: n // 2, *map(seeded, range(40))]
    for program in [with_hazards(pick, NONE, {}) for pick in picks]:
        validate(program)
        assert parse(render(program)) == program
        evaluate(program, {0: 2, 1: 0, 2: 1, 3: 3})


def test_steering_favours_the_counts_seen_least():
    def settings(seen):
        programs = (with_hazards(seeded(number), NONE, seen) for number in range(30))
        return Counter(context.control for program in programs for context in contexts(floated(program)))

    by_chance = settings({})
    common = {setting: 100 for setting in by_chance if len(setting.constructs) < 3}
    avoiding = settings(common)
    assert sum(avoiding[setting] for setting in common) < 0.8 * sum(by_chance[setting] for setting in common)


def test_a_steered_case_does_not_depend_on_those_drawn_before_it():
    in_order = [steered(7, number) for number in range(40)]
    for cache in (steering._numbered, steering._counts):
        cache.cache_clear()
    assert [steered(7, number) for number in (39, 5, 20)] == [in_order[number] for number in (39, 5, 20)]


@pytest.mark.parametrize("features", [NONE, ALL])
def test_offspring_are_valid_and_keep_to_the_features(features):
    parent = None
    for number in range(40):
        parent = offspring(parent, seeded(number), features, {})
        validate(parent)
        assert features_of(parent) <= features
        assert parse(render(parent)) == parent


@pytest.mark.parametrize("feature", FEATURES)
def test_only_the_features_asked_for_are_used(feature):
    # A wide location is a field or an element.
    asked, used = frozenset({feature, "objects"} if feature == "wide" else {feature}), set()
    for number in range(14):
        for program in (with_hazards(seeded(number), asked, {}), with_reached_reads(seeded(number), asked)):
            validate(program)
            used |= features_of(program)
    # A check needs an object or an array to fail on.
    assert used == asked - {"checks"}


def test_the_kills_of_the_features_have_contexts():
    def filled(pick, features):
        skeleton = draw_skeleton(Builder(pick, ("skeleton", "opening"), NONE))
        placer = Placer(Builder(pick, ("hazards",), NONE, features), skeleton)
        placer.place_hazards([draw_site(placer.b, skeleton, kill) for kill in skeleton.holes[:4]])
        return placer.program()

    kinds = [frozenset({feature}) for feature in ("copy", "exceptions", "volatile", "monitors")]
    programs = [filled(seeded(number), features) for features in kinds for number in range(40)]
    killers = {context.killer for program in programs for context in contexts(floated(program))}
    wanted = {"write", "call", "copy", "fill", "invoke", "volatile_read", "volatile_write", "monitor_enter"}
    assert wanted <= {killer.removesuffix(" of any") for killer in killers}


def test_views_and_whole_array_reads_meet_each_other_and_elements_in_hazards():
    features = frozenset({"views", "intrinsics"})
    programs = [with_hazards(seeded(number), features, {}, ("opening",)) for number in range(80)]
    met = {(c.read_extent, c.kill_extent) for program in programs for c in contexts(floated(program))}
    assert met == set(product(("", "bytes", "elements"), ("", "bytes")))
