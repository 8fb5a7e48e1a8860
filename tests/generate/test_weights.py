"""The table of weights holds every odd, and a policy changes what is generated."""

import ast
from collections import Counter

import pytest

from harness.generate import builder, mutate
from harness.generate.builder import OPTIMIZATIONS, Menu
from harness.generate.choices import Swarm, seeded
from harness.generate.generators import indexes, loop_optimizations, loops, object_steps
from harness.generate.grammar import generate
from harness.generate.policies import POLICIES
from harness.generate.steering import with_hazards
from harness.generate.weights import BUILT_BY, WEIGHTS
from harness.language import tree
from harness.language.features import ALL, FEATURES, features_of
from harness.language.validity import validate
from tests.support import ROOT

FILES = [file for folder in ("generate", "engines") for file in sorted((ROOT / "harness" / folder).rglob("*.py"))]
SOURCES = {
    str(file): file.read_text() for file in FILES if file.name not in ("weights.py", "policies.py", "choices.py")
}
NAMED = {"chance", "choose", "fixed", "outcomes", "share", "Menu"}


def calls(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            callee = node.func.value if isinstance(node.func, ast.Subscript) else node.func
            yield getattr(callee, "attr", None) or getattr(callee, "id", None), node


def odds_in(source):
    """Random choices other than a named row, or a uniform one among what the program offers."""
    for name, call in calls(source):
        if name in ("pick", "_pick", "random", "Random", "randrange", "randint", "choice", "choices", "shuffle"):
            yield ast.unparse(call)
        elif name in ("below", "one_of", "sample"):
            numbers = [n for n in ast.walk(call) if isinstance(n, ast.Constant) and type(n.value) in (int, float)]
            listed = getattr(call.args[0], "elts", [])
            if any(n.value > 1 for n in numbers) or (listed and not any(isinstance(n, ast.Starred) for n in listed)):
                yield ast.unparse(call)


@pytest.mark.parametrize("odds", ["pick(n) == 0", "b.below(3)", "b.one_of((x, x, y))", "random.random() < p"])
def test_odds_in_code_are_noticed(odds):
    assert list(odds_in(odds))


def test_no_odds_stand_outside_the_table():
    assert {name: found for name, source in SOURCES.items() if (found := list(odds_in(source)))} == {}


def test_each_row_is_used_and_each_name_has_a_row():
    asked = set()
    for name, call in (each for source in SOURCES.values() for each in calls(source)):
        if name in NAMED:
            options = [call.args[0].body, call.args[0].orelse] if isinstance(call.args[0], ast.IfExp) else call.args[:1]
            asked.update(option.value for option in options if isinstance(option, ast.Constant))
        elif name == "reused":
            asked.add(f"reuse {call.args[0].value}")
    assert asked == set(WEIGHTS)
    for rows in POLICIES.values():
        assert all(type(row) is type(WEIGHTS[name]) for name, row in rows.items())
    assert set(BUILT_BY) <= {*WEIGHTS["statement"], *WEIGHTS["construct"], *WEIGHTS["kill"]}
    assert set().union(*BUILT_BY.values()) <= set(OPTIMIZATIONS.generators)
    assert set(WEIGHTS["feature"]) == set(FEATURES)


def test_each_generator_has_a_weight():
    modules = builder, mutate, indexes, loop_optimizations, loops, object_steps
    menus = {menu for module in modules for menu in vars(module).values() if type(menu) is Menu}
    assert len(menus) > 10
    for menu in menus:
        assert set(menu.generators) | {menu.default} == set(WEIGHTS[menu.name]) | {menu.default}
        assert all(set(rows.get(menu.name, ())) <= set(menu.generators) for rows in POLICIES.values())


def statements(programs):
    for program in programs:
        validate(program)
    return Counter(type(statement) for program in programs for statement in tree.all_statements(program))


def test_a_policy_shifts_the_weights_and_can_switch_a_generator_off():
    usual, with_loops, without = (
        statements([generate(seeded(0, index), ALL, policy) for index in range(150)])
        for policy in ((), ("loops", "-one hazard"), ("-switch",))
    )
    assert with_loops[tree.For] > 2 * usual[tree.For] > 0
    assert usual[tree.Switch] > without[tree.Switch] == 0


def test_a_policy_can_hold_within_one_scope():
    swarm = Swarm(seeded(0))
    assert not swarm.chance("loop within the arrays")
    with swarm.under("filling"):
        assert swarm.chance("loop within the arrays")
        assert swarm.outcomes("step") == [1]
        drawn = swarm.outcomes("statement")
    assert not swarm.chance("loop within the arrays")
    assert -1 in swarm.outcomes("step")
    assert swarm.outcomes("statement") == drawn


def test_only_programs_for_vms_invite_optimizations(monkeypatch):
    invited = Counter()

    def counting(name, generator):
        return lambda b, size: invited.update([name]) or generator(b, size)

    for name, generator in OPTIMIZATIONS.generators.items():
        monkeypatch.setitem(OPTIMIZATIONS.generators, name, counting(name, generator))
    statements([generate(seeded(0, index), ALL) for index in range(50)])
    assert not invited
    statements([generate(seeded(0, index), ALL, ("vm", "-vectorization")) for index in range(250)])
    assert set(invited) == set(OPTIMIZATIONS.generators) - {"vectorization"}


@pytest.mark.parametrize("name", OPTIMIZATIONS.generators)
def test_an_optimization_makes_do_with_the_features_that_it_names(name):
    others = [f"-{other}" for other in OPTIMIZATIONS.generators if other != name]
    for index in range(15):
        validate(program := generate(seeded(1, index), OPTIMIZATIONS.needs[name], ("vm", *others)))
        assert features_of(program) <= OPTIMIZATIONS.needs[name]


def test_anything_can_be_switched_off():
    names = {
        outcome for row in WEIGHTS.values() if isinstance(row, dict) for outcome in row if isinstance(outcome, str)
    }
    for number, name in enumerate(sorted(names)):
        validate(with_hazards(seeded(number), ALL, {}, ("one hazard", f"-{name}")))
        validate(generate(seeded(number), ALL, (f"-{name}",)))
