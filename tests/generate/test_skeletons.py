from collections import Counter
from itertools import product

import pytest

from harness.generate.choices import seeded
from harness.generate.control import draw_skeleton
from harness.generate.grammar import generate
from harness.generate.hazards import contexts
from harness.generate.skeleton import Filling
from harness.generate.steering import steered, with_hazards, with_reached_reads
from harness.language import tree
from harness.language.evaluator import evaluate
from harness.language.features import ALL, FEATURES, NONE, features_of
from harness.language.parser import parse
from harness.language.printer import render
from harness.language.validity import validate
from tests.generate.test_hazards import floated


def test_a_skeleton_knows_which_placements_are_hazards_and_their_settings():
    (last_access, read), (kill,), (use,) = (parse(text).body for text in ("@a = 0; x = @a;", "@a = 1;", "@e = x;"))
    checked = Counter()
    for number in range(12):
        skeleton = draw_skeleton(seeded(number), 3)
        triples = [(r, k, u) for r, k, u in product(skeleton.slots, repeat=3) if skeleton.below[r] >> u & 1]
        for r, k, u in triples[:: 1 + len(triples) // 40]:
            filling = Filling()
            for slot, statement in ((r, last_access), (r, read), (k, kill), (u, use)):
                filling.contents.setdefault(slot, []).append(statement)
            found = contexts(floated(tree.Program(filling.into(skeleton.body))))
            exposed = skeleton.exposed(r, k) >> u & 1
            assert [context.setting for context in found] == [skeleton.setting(r, k, u)] * exposed
            checked[exposed] += 1
    assert min(checked[0], checked[1]) > 80


def test_any_choices_give_a_valid_program_that_ends():
    picks = [lambda n: 0, lambda n: n - 1, lambda n: n // 2, *map(seeded, range(40))]
    for program in [with_hazards(pick, NONE, {}) for pick in picks]:
        validate(program)
        assert parse(render(program)) == program
        evaluate(program, {0: 2, 1: 0, 2: 1, 3: 3})


def test_steering_reaches_more_contexts_than_chance():
    def reached(programs):
        return len({context.setting for program in programs for context in contexts(floated(program))})

    numbers = range(800, 900)
    by_chance = reached(with_hazards(seeded(1, number), NONE, {}) for number in numbers)
    assert reached(steered(1, number) for number in numbers) > by_chance
    assert by_chance > 5 * reached(generate(seeded(1, number)) for number in numbers)


@pytest.mark.parametrize("feature", FEATURES)
def test_only_the_features_asked_for_are_used(feature):
    asked, used = frozenset({feature}), set()
    for number in range(6):
        for program in (with_hazards(seeded(number), asked, {}), with_reached_reads(seeded(number), asked)):
            validate(program)
            used |= features_of(program)
    # A check needs an object or an array to fail on, and an inlined helper makes no new context.
    assert used == asked - {"checks", "helpers"}


def test_the_kills_of_the_features_have_contexts():
    killers = {context.killer for number in range(50) for context in contexts(floated(steered(1, number, ALL)))}
    wanted = {"write", "call", "copy", "fill", "invoke", "volatile_read", "volatile_write", "monitor_enter"}
    assert wanted <= {killer.removesuffix(" of any") for killer in killers}
