"""Steps on local objects combine in any order."""

from harness.generate.builder import Builder, LocalObject
from harness.generate.choices import seeded
from harness.generate.ending import finished
from harness.generate.generators.local_objects import existing, observations
from harness.generate.generators.object_steps import STEPS
from harness.language import mentions, tree
from harness.language.features import ALL, NONE
from harness.language.runs import Specification
from harness.language.validity import validate
from oracles.types import INT, OBJECT

# Then a check seldom fails, unless a step is wrong about an object's class, length or being null.
POLICY = ("vm", "small", "escape analysis", "-range may not fit", "-risky operation")


def program_of(number, *steps):
    b = Builder(seeded(number), POLICY, NONE, ALL)
    body = tuple([statement for step in steps for statement in step(b) or ()]) + observations(b, b.objects)
    return finished(b, (*body, tree.Return(b.value(INT))))


def test_any_step_may_follow_any_other():
    makers = [STEPS.generators[name] for name in ("allocate", "clone", "merge", "copy", "library_call", "helper")]
    for number, step in enumerate(STEPS.generators.values()):
        for maker in makers:
            validate(program_of(number, makers[0], maker, step, STEPS))


def test_a_local_object_gets_only_a_value_for_which_all_holds_that_is_known_of_it():
    b = Builder(seeded(0), (*POLICY, "-object is behind a link"), NONE, ALL)
    b.classes = [tree.Class("Base"), tree.Class("Derived", "Base")]
    short, long = (LocalObject(b.new_local("int[]"), length=length) for length in (2, 9))
    plain, base, derived = (LocalObject(b.new_local(OBJECT), name) for name in (None, "Base", "Derived"))
    nullable = LocalObject(b.new_local(OBJECT), "Derived", may_be_null=True)
    b.objects = [short, long, plain, base, derived, nullable]
    fitting = {
        short: [short, long], long: [long], plain: [plain, base, derived], base: [base, derived],
        nullable: [derived, nullable],
    }  # fmt: skip
    for wanted, objects in fitting.items():
        assert {existing(b, wanted, "local") for _ in range(60)} == {each.term for each in objects}
        assert bool(existing(b, wanted, "null")) == wanted.may_be_null


def test_steps_seldom_fail_a_check():
    throwing = 0
    for number in range(80):
        specification = Specification(program := program_of(number, *[STEPS] * 10))
        run = specification.run(tuple([(number + index) % 3 for index in mentions.parameters(program)]))
        throwing += specification.throws(run)
    assert throwing < 12
