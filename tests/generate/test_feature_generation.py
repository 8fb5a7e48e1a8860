"""The generator and mutation with features."""

from contextlib import suppress
from itertools import combinations
from typing import get_args

from harness.generate.builder import Builder
from harness.generate.choices import seeded
from harness.generate.ending import finished
from harness.generate.generators.operations import keep_operation, writing_operation
from harness.generate.generators.values import compute
from harness.generate.grammar import generate
from harness.generate.mutate import mutate
from harness.generate.types import ProgramTypes
from harness.language import mentions, tree
from harness.language.evaluator import evaluate, machine_for
from harness.language.features import ALL, FEATURES, NONE, features_of
from harness.language.runs import LONG_FUEL, input_rows
from harness.language.validity import validate
from oracles.machine import Inconclusive
from oracles.operations import OPERATIONS
from oracles.types import ARRAY_TYPES, INT, REFERENCE_TYPES, VALUE_TYPES

PROGRAMS = [generate(seeded(0, index), ALL) for index in range(900)]
SUBSETS = [frozenset(chosen) for count in (1, 2, len(FEATURES) - 1) for chosen in combinations(FEATURES, count)]


def test_every_construct_and_every_pair_of_features_is_reached():
    nodes = [node for program in PROGRAMS for node in tree.nodes(program)]
    assert set(map(type, nodes)) == set(get_args(tree.Statement | tree.Term))
    assert {node.op for node in nodes if isinstance(node, tree.Binary)} == set(get_args(tree.Operator))
    assert {tree.type_of(node) for node in nodes if isinstance(node, tree.Param)} == {INT, *REFERENCE_TYPES}
    met = {pair for program in PROGRAMS for pair in combinations(sorted(features_of(program)), 2)}
    assert met == set(combinations(sorted(FEATURES), 2))


def test_every_row_of_the_table_of_operations_is_generated():
    found = set()
    for number in range(60):
        b = Builder(seeded(number), (), NONE, ALL)
        b.types = ProgramTypes(set(VALUE_TYPES), ALL)
        made = [keep_operation(b) for _ in range(60)] + [compute(b) for _ in range(10)]
        made += [writing_operation(b, tree.LoadElement(tree.Shared(array), tree.Const(1))) for array in ARRAY_TYPES]
        program = finished(b, sum(filter(None, made), ()))
        found |= {
            tree.row_of(n).key for n in tree.nodes(program) if isinstance(n, tree.Binary | tree.Op | tree.OpStatement)
        }
        if number < 3:
            validate(program)
    assert found == set(OPERATIONS)


def test_programs_for_vms_are_conclusive_and_many_have_long_loops():
    trips = []
    for number in range(150):
        program = generate(seeded(number), ALL, ("vm",))
        parameters, machine = mentions.parameters(program), machine_for(program, 2500)
        with suppress(Inconclusive):
            evaluate(program, dict(zip(parameters, input_rows(parameters)[0], strict=True)), machine)
            trips.append(2500 - machine.fuel)
    assert len(trips) > 0.95 * 150
    assert sum(count >= 100 for count in trips) > 0.2 * 150


def test_any_choices_give_a_valid_program_within_the_features_asked_for():
    for number, features in enumerate(SUBSETS):
        reached, seeds = set(), 14 if len(features) == 1 else 3
        for pick in (
            lambda n: 0,
            lambda n: n // 2,
            lambda n: max(0, n - 2),
            *(seeded(number, n) for n in range(seeds)),
        ):
            program = generate(pick, features)
            validate(program)
            reached |= features_of(program)
        assert reached == features if len(features) == 1 else reached <= features


def test_most_runs_end_by_returning():
    returned = 0
    for program in PROGRAMS[:150]:
        parameters = mentions.parameters(program)
        try:
            inputs = dict(zip(parameters, input_rows(parameters)[0], strict=True))
            returned += not evaluate(program, inputs, machine_for(program, LONG_FUEL)).thrown
        except Inconclusive:
            continue
    assert returned > 0.85 * 150


def test_mutants_are_valid_neighbours_within_the_features():
    neighbours, gained = 0, set()
    for number, features in enumerate(SUBSETS):
        program = generate(seeded(number), features)
        for step in range(3):
            mutant = mutate(program, seeded(number, step + 1), PROGRAMS[number] if step == 2 else None, features)
            validate(mutant)
            assert features_of(mutant) <= features
            assert mutant != program
            neighbours += not set(mutant.body).isdisjoint(program.body)
            gained |= features_of(mutant) - features_of(program)
            program = mutant
    assert neighbours > 0.8 * 3 * len(SUBSETS)
    assert len(gained) > len(FEATURES) / 2
