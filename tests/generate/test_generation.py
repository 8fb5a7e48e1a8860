from itertools import combinations, product

from harness.analysis.shapes import SHAPES, features_of
from harness.engines.exhaustive import BY_STATEMENTS
from harness.generate import enumeration
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.generate.mutate import mutate
from harness.language import edits, tree
from harness.language.evaluator import evaluate
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from harness.language.validity import is_valid
from harness.targets.pipeline.comparison import read_rows
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.checks import check_graph
from oracles.machine import Inconclusive
from tests.support import generated

PROGRAMS = generated(1500)


def test_a_case_depends_on_its_seed_and_index_alone():
    assert generate(seeded(0, 700)) == PROGRAMS[700] != generate(seeded(1, 700))


def test_any_choices_give_a_valid_program():
    for pick in (lambda n: 0, lambda n: n - 1, lambda n: n // 2):
        assert check_graph(lower(parse(render(generate(pick))))) == []


def test_the_whole_language_is_reached():
    statements = [statement for program in PROGRAMS for statement in tree.statements(program.body)]
    terms = [term for statement in statements for term in tree.terms(statement)]
    assert {type(node) for node in statements + terms} == {
        tree.Assign,
        tree.Write,
        tree.Invoke,
        tree.Return,
        tree.Break,
        tree.Continue,
        tree.If,
        tree.Switch,
        tree.Repeat,
        tree.While,
        tree.DoWhile,
        tree.Block,
        tree.Const,
        tree.Param,
        tree.Local,
        tree.Binary,
        tree.Read,
        tree.Call,
        tree.Compare,
    }
    assert {term.op for term in terms if isinstance(term, tree.Binary)} == {"add", "sub", "mul", "xor"}
    assert any(isinstance(statement, tree.Continue) and statement.label for statement in statements)


def test_every_pair_of_features_meets():
    met = {pair for program in PROGRAMS for pair in combinations(sorted(features_of(lower(program))), 2)}
    assert met == set(combinations(sorted(SHAPES), 2))


def test_few_cases_are_idle():
    rows = [read_rows(Compilation(program, Runner()).run(Setup())) for program in PROGRAMS]
    assert sum(all(row.earliest == row.latest for row in reads) for reads in rows) < 0.1 * len(PROGRAMS)


def test_few_runs_are_inconclusive():
    inconclusive = 0
    for program in PROGRAMS:
        try:
            evaluate(program, {0: 2, 1: 0, 2: 1, 3: 3})
        except Inconclusive:
            inconclusive += 1
    assert inconclusive < 0.03 * len(PROGRAMS)


def test_mutations_stay_valid_and_change_something():
    program = PROGRAMS[0]
    for step in range(400):
        mutant = mutate(program, seeded(step), donor=PROGRAMS[step] if step % 5 == 0 else None)
        assert mutant != program
        assert is_valid(mutant)
        assert parse(render(mutant)) == mutant
        program = mutant


def bodies_of(size, in_loop):
    """The alphabet again, as text and by brute force."""
    simple = ["x = @a;", "x = @b;", "@a = 1;", "@b = 1;", "@a = x;", "@b = x;"]
    simple += ["call();", "call[a]();", "call[b]();", "call[a, b]();"]
    if size == 0:
        return [""]
    found = ["return x;", *["break;", "continue;"] * in_loop] if size == 1 else []
    for first in range(1, size + 1):
        heads = [*simple * (first == 1), *(f"repeat (p0) {{{body}}}" for body in bodies_of(first - 1, True))]
        for then in range(first):
            arms = product(bodies_of(then, in_loop), bodies_of(first - 1 - then, in_loop))
            heads += [f"if (p0 < 1) {{{one}}} else {{{other}}}" for one, other in arms]
        found += map("".join, product(heads, bodies_of(size - first, in_loop)))
    return found


def test_the_enumeration_has_each_program_once_up_to_renaming_and_smallest_first():
    def canonical(text):
        swapped = text.replace("@a", "@c").replace("@b", "@a").replace("@c", "@b")
        swapped = swapped.replace("[a]", "[c]").replace("[b]", "[a]").replace("[c]", "[b]")
        return min(render(parse(text)), render(parse(swapped)))

    texts = [text for size in (1, 2, 3) for text in bodies_of(size, False)]
    assert len(texts) == sum(map(enumeration.indices, (1, 2, 3)))
    programs = list(filter(None, map(BY_STATEMENTS.program_at, range(len(texts)))))
    assert [tree.size(program) for program in programs] == sorted(map(tree.size, programs))
    on_p0 = [edits.map_program(p, lambda n: tree.Param(0) if isinstance(n, tree.Param) else n) for p in programs]
    expected = {canonical(text) for text in texts if "x = @" in text and " x;" in text}
    assert sorted(canonical(render(program)) for program in on_p0) == sorted(expected)
