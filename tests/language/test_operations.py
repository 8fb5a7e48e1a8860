"""Every row of the table of operations means the same in the evaluator, in Java and in JavaScript."""

import json
import random
from itertools import product

import pytest
from msgspec.structs import replace

from harness.language import tree
from harness.language.emit.java import java_class, standalone
from harness.language.emit.js import script
from harness.language.emit.writer import Unsupported
from harness.language.runs import expected_runs
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from oracles.operations import OPERATIONS
from oracles.types import INT, STRING, TYPES, is_array
from tests.language.test_features import assert_digests_agree
from tests.language.test_java import run_java
from tests.language.test_js import RUNNER, run_node

USES = 14


def operands_of(type, row):
    if is_array(type):
        return [tree.Shared(type, 0), tree.Shared(type, 0), tree.Shared(type, 1), tree.Null(type)]
    values = TYPES[type].edge_values
    if type == INT and not row.sign and len(row.parameters) > 1:
        values = (0, 1, 2, 3, 5, 7, 8, 29, 97, -1, *(() if row.effect == "allocates" else (2**31 - 1, -(2**31))))
    return [tree.constant(type, value) for value in values]


def uses_of(row):
    """A call after each use folds its result, and all that it wrote, into the digest."""
    choices = list(product(*(operands_of(type, row) for type in row.parameters)))
    for operands in random.Random(row.key).sample(choices, min(USES * (1 + (row.effect == "pure")), len(choices))):
        names = [tree.Local(f"x{n}_{type.replace('[]', 's')}", type) for n, type in enumerate(row.parameters)]
        code = [tree.Assign(local.name, value) for local, value in zip(names, operands, strict=True)]
        if row.result is None:
            code.append(tree.OpStatement(row.key, tuple(names)))
        else:
            value = tree.operation(row, names)
            value = tree.Op("string.hash", (value,)) if row.result == STRING else value
            code.append(
                tree.StoreField(None, tree.Field(tree.type_of(value).replace("[]", "s"), tree.type_of(value)), value)
            )
        yield tree.TryCatch(tuple(code), (tree.Write("a", tree.Const(0), tree.Local("e")),), "e")
        yield tree.Invoke(tree.Call(()))


@pytest.fixture(scope="module")
def programs():
    rows = list(OPERATIONS.values())
    groups = [rows[start : start + 6] for start in range(0, len(rows), 6)]
    return [tree.Program(tuple([each for row in group for each in uses_of(row)])) for group in groups]


def test_in_the_text_and_in_the_runtime(programs):
    for program in programs:
        assert parse(render(program)) == program
        assert_digests_agree(program, [{}])


def test_in_java(programs, tmp_path):
    sources = {f"Case{n}": standalone(program, f"Case{n}", rounds=1) for n, program in enumerate(programs)}
    calls = "".join(f'System.out.print("{name}: "); {name}.main(none);\n' for name in sources)
    sources["All"] = f"class All {{ public static void main(String[] none) {{\n{calls}}} }}"
    done = run_java(tmp_path, sources, "All", "-Xint")
    assert done.stdout.count("All results are right.") == len(programs), done.stdout[-500:] + done.stderr


@pytest.mark.parametrize("style", [frozenset(), frozenset({"plain-arrays"})])
def test_in_javascript(programs, style):
    done = run_node("-e", RUNNER, input=json.dumps([(script(program, style).text, [[]]) for program in programs]))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert answers == [[expected_runs(program)[0].digest] for program in programs], done.stderr


def test_a_row_without_source_is_unsupported(monkeypatch):
    row = OPERATIONS["int.abs"]
    monkeypatch.setitem(OPERATIONS, row.key, replace(row, source={"js": row.source["js"]}))
    assert "Math.abs(p0)" in script(parse("return abs(p0);")).text
    with pytest.raises(Unsupported, match=r"java has no int\.abs"):
        java_class(parse("return abs(p0);"), "Case")
