"""The features' meaning against values worked out by hand, and the three ways to a digest against each other."""

import json

import pytest

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import edits, mentions, tree
from harness.language.digest import DigestingMachine, visible_cells
from harness.language.emit.json import program_from_json, program_to_json
from harness.language.emit.python_dialect import compiled
from harness.language.evaluator import evaluate
from harness.language.features import ALL, NONE, features_of, parse_features
from harness.language.instrument import spelt_out
from harness.language.runs import LONG_FUEL, digest_of, expected_runs
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from harness.language.validity import validate
from oracles.errors import InputError
from oracles.heap import POOL
from oracles.inputs import input_rows
from oracles.machine import Inconclusive, Machine
from tests.language.samples import TYPED_MEANINGS

PROGRAMS = [generate(seeded(0, index), ALL) for index in range(80)]
INPUTS = {0: 3, 1: -1, 2: 0}
# A text, its result on `INPUTS`, and its features.
MEANINGS = [
    ("p0, p2: object; p0.f = 1; p2.f = 2; return p0.f;", 2, "objects"),
    ("p0, p1: object; p0.f = 1; p1.f = 2; return p0.f;", 1, "objects"),
    (".next: object; if (object#2.next == object#0) { return 1; }", 1, "objects"),
    ("x = $s; call[a](); y = $s; call(); return (y - x) * 7 + $s - x;", 2000, "objects"),
    ("r = new object; q = new object; r.f = 4; return r.f * 10 + q.f;", 40, "allocation"),
    ("r = new object; call(); x = r.f; call(r); return x + r.f;", 2000, "allocation"),
    (".next: object; r = new object; if (r.next == object#0) { return 1; }", 1, "objects,allocation"),
    ("length: 20; return int[]#0.length * 100 + byte[]#2.length;", 2036, "arrays"),
    ("a = byte[]#0; a[1] = 384; return a[1];", -128, "arrays"),
    ("a = char[]#0; b = short[]#0; a[0] = -1; b[0] = 65535; return a[0] + b[0];", 65534, "arrays"),
    ("a = int[]#0; a[0] = 1; a[1] = 2; copy(a, 0, a, 1, 2); return a[1] * 10 + a[2];", 12, "copy"),
    ("a = int[]#0; fill(a, 1, 3, 7); b = clone(a); a[2] = 0; return b[2] + b[3];", 7 + 4 * 12345, "copy"),
    ("$v: volatile int; $v = 3; return $v;", 3, "volatile"),
    ("repeat (2) { synchronized (object#0) { x = x + 1; continue; } } return x;", 2, "monitors"),
    ("try { throw(5); x = 1; } catch (e) { return e + x; }", 5, "exceptions"),
    ("x = @a; try { throwing call(3); } catch (e) { return @a - x + e; }", 1004, "exceptions"),
    ("try { x = 1; return x; } finally { x = 2; }", 1, "exceptions"),
    ("try { try { throw(1); } finally { throw(2); } } catch (e) { return e; }", 2, "exceptions"),
    ("o: repeat (2) { repeat (2) { try { break o; } finally { x = x + 1; } } } return x;", 1, "exceptions"),
    ("try { x = 1 / p2; } catch (e) { return e; }", -3, "exceptions,checks"),
    ("p1: object?; x = @a; try { p1.f = call(); } catch (e) { return @a - x + e; }", 999, "objects,exceptions,checks"),
    ("try { x = int[]#0[p1]; } catch (e) { return e; }", -2, "arrays,exceptions,checks"),
    ("try { a = new int[p1]; } catch (e) { return e; }", -4, "allocation,arrays,exceptions,checks"),
    ("try { copy(int[]#0, 9, int[]#null, 0, 1); } catch (e) { return e; }", -1, "arrays,copy,exceptions,checks"),
    ("for (i = 9; i > 0; i -= 4) { x = x * 10 + i; continue; } return x * 10 + i;", 9507, "counted"),
    ("n = 5; for (i = 0; i < n; i += 1) { n = n - 1; } return i;", 3, "counted"),
    ("return -7 / 2 * 100 + -7 % 2 + (-2147483648 / -1 >>> 31) * 10 + (1 << 33) + (-8 >> 1);", -293, "counted"),
    ("function f(n) { x = x + n; return x; } x = 1; y = f(2); z = f(3); return x + y * 10 + z * 100;", 321, "helpers"),
    ("function f() { return @a guard (1 < 0); } if (p2) { x = f(); } return 6;", 6, "helpers"),
    # Calls in each place from which desugaring must move them.
    ("while (call() < 3) { x = x + 1; continue; } do { continue; } while (call() < 6); return x + call();", 9, "none"),
    ("for (i = call(); i < 9 - call(); i += 1) { continue; } return i;", 4, "counted"),
    ("@a[@b] = @a - call() * 0 - @a state(call()); return @a[@b];", -1000, "none"),
    ("hash = 1; run = 2; $calls = 3; $digest = 4; $p0 = 5; call[](); return hash + run + $calls + $p0;", 11, "objects"),
]


def walked_digest(program, inputs):
    machine = DigestingMachine(visible_cells(program), LONG_FUEL, mentions.layout(program))
    outcome = evaluate(program, inputs, machine)
    return machine.digest(outcome.result, outcome.thrown)


def assert_digests_agree(program, rows):
    spelt = spelt_out(program)
    validate(spelt, any_size=True)
    kinds = {type(node) for node in tree.nodes(spelt)}
    assert kinds.isdisjoint((tree.Read, tree.Write, tree.Call, tree.Invoke, tree.Shared))
    assert kinds.isdisjoint((tree.Throw, tree.TryCatch)) or features_of(program) & {"exceptions", "checks"}
    run = compiled(spelt)
    for inputs in rows:
        digest = walked_digest(program, inputs)
        assert digest_of(program, inputs) == digest, render(program)
        assert run(inputs, Machine((), 10**6, mentions.layout(spelt))) == (digest, False), render(program)


@pytest.mark.parametrize(("text", "result", "features"), MEANINGS + TYPED_MEANINGS)
def test_programs_mean_what_they_say(text, result, features):
    program = parse(text)
    outcome = evaluate(program, INPUTS)
    assert (outcome.result, outcome.thrown) == (result, False)
    assert features_of(program) == parse_features(features, NONE)
    assert_digests_agree(program, [INPUTS, {0: 1, 1: 1, 2: 1}])


def test_the_digests_of_generated_programs_agree():
    checked = 0
    for program in PROGRAMS:
        rows = [
            dict(zip(mentions.parameters(program), run.arguments, strict=True)) for run in expected_runs(program)[1:4:2]
        ]
        assert_digests_agree(program, rows)
        checked += len(rows)
    assert checked > 1.5 * len(PROGRAMS)


def test_the_digest_of_a_small_program():
    folded = [5, 970, 1, 0, 1, 1970]  # The call's argument and memory; then result, thrown, calls and memory.
    expected = sum(value * 31**power for power, value in enumerate(reversed(folded)))
    assert digest_of(parse("x = @a; call(5); return 1;"), {}) % 2**32 == expected % 2**32


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("@a = 1; call[](); @a = 2;", "call[](); @a = 2;"),
        ("call[]();", ""),
        ("throw(0);", "return 0;"),
        ("length: 64; int[]#2[70] = 1;", "length: 64; int[]#2[70] = 2;"),
        ("$r: object; $r = new object; $r.f = 1;", "$r: object; $r = new object; $r.f = 2;"),
        (".next: object; object#1.next = object#0;", ".next: object; object#1.next = object#1;"),
        ("r = new object; r.f = 1; call(r);", "r = new object; r.f = 2; call(r);"),
    ],
)
def test_the_digest_shows_what_can_be_observed(one, other):
    assert digest_of(parse(one), {}) != digest_of(parse(other), {})


def test_a_nest_too_deep_for_python_still_has_its_digest():
    program = parse("repeat (1) { " * 60 + "@a = 5;" + "}" * 60)
    assert digest_of(program, {}) == digest_of(parse("@a = 5;"), {})


@pytest.mark.parametrize("text", ["while (true) { }", "a = new int[2000000];"])
def test_no_cleanup_or_handler_hides_that_a_run_is_inconclusive(text):
    program = parse(f"try {{ try {{ {text} }} finally {{ throw(1); }} }} catch {{ }}")
    for run in (evaluate, digest_of):
        with pytest.raises(Inconclusive):
            run(program, {})
    assert expected_runs(program) == []


def test_the_first_rows_take_both_sides_of_each_aliasing():
    rows = input_rows(range(9))
    for one in range(9):
        assert any(row[one] < 0 for row in rows[:5])
        for other in range(one):
            assert {row[one] % POOL == row[other] % POOL for row in rows[:3]} == {True, False}


def test_programs_survive_text_json_and_renaming():
    for program in PROGRAMS + [parse(text) for text, _, _ in TYPED_MEANINGS]:
        assert parse(render(program)) == program == program_from_json(json.loads(json.dumps(program_to_json(program))))
        tidy = edits.renamed(program)
        validate(tidy)
        assert (edits.renamed(tidy), features_of(tidy)) == (tidy, features_of(program))


def test_the_json_of_a_program():
    value = {"kind": "Param", "index": 0, "type": "int", "nullable": False}
    body = [{"kind": "Return", "value": value}]
    whole = {"format": "program", "version": 1, "body": body, "helpers": [], "array_length": 8}
    assert program_to_json(parse("return p0;")) == whole
    for wrong in ({"version": 3}, {"body": [{"kind": "Goto"}]}, {"body": [{"kind": "Break"}]}, {"body": [value]}):
        with pytest.raises(InputError):
            program_from_json(whole | wrong)


def test_lists_of_features():
    assert parse_features("all,-copy", NONE) == parse_features("-copy", ALL) == ALL - {"copy"}
    assert parse_features("arrays, copy", ALL) == {"arrays", "copy"}
    with pytest.raises(InputError, match="did you mean 'arrays'"):
        parse_features("array", NONE)
