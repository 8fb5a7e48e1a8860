"""The JavaScript of a program means what the program means."""

import json
import subprocess
from itertools import combinations, cycle

import pytest

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.emit.js import script, standalone, with_checks
from harness.language.emit.js_dialect import REPRESENTATIONS
from harness.language.features import ALL
from harness.language.runs import Run, expected_runs
from harness.language.syntax.parser import parse
from oracles.errors import InputError
from tests.language.test_java import CORNERS
from tests.vms import node

STYLES = [
    frozenset(traits) for count in range(len(REPRESENTATIONS) + 1) for traits in combinations(REPRESENTATIONS, count)
]
JS_CORNERS = [
    # Where doubles differ from ints.
    "x = p0 * 2147483647; y = x * x; z = x * 2097151; return y + z + (x >>> 0) + (0 - p0) % 1 + (p0 * 0) / -1;",
    "@a = -2147483648 / (p0 | -1); @b = -2147483648 % (p0 | -1); @c = 0 - -2147483648; return p0 - -1;",
    "for (i = 2147483640; i < 2147483647; i += 5) { $s = $s + 1; if (i < 0) { break; } } return i;",
    "for (i = 0; i < 3; i += 1) { if (i < 0) { break; } i = 2147483647; } return i;",
    "n = -2147483647; for (i = n + 2; i > n; i -= 4) { if (i > 0) { break; } } return i;",
    # Checks that JavaScript does not make.
    "a = new int[p0 & 3]; a[2] = 5; return a[2] + a[p1 & 7];",
    "p0: int[]?; .a: int[]; object#1.a = p0; object#1.a[p1] = call(); return object#1.a[p1 * 9];",
    "p0: object?; o = clone(p0); new object.f = 1; return o.f + new object.f;",
    "a = new byte[9]; a[8] = p0 * 100; b = new char[2]; fill(b, 0, p0, -1); return a[8] + b[1] + b.length;",
    "p0: int[]; p1: int[]?; copy(p0, 1, p0, p2, 6); copy(p0, p2, p1, 0, p3);",
    # Names that JavaScript, node or our runtime has a use for.
    "function below(let) { return let + 1; } function x() { return 2; } x = x(); undefined = below(x); yield = 1;"
    " $arguments = undefined; $__proto__ = 2; object#0.__proto__ = 3; object#0.constructor = 4; object#0.extra = 5;"
    " o = clone(object#0); $statics = o.__proto__; $Int32Array = 1; $foldInts = 2; $module = 1; $check = 1; $RUNS = 1;"
    " a = int[]#1; index = 1; a[p0] = call(index, o); $it = 1; $i = 2; $pool = 3; @console[p0] = 1; $value = 7;",
]
RUNNER = """
for (const [text, rows] of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
    const digest = new Function(text + "; return digest;")();
    console.log(JSON.stringify(rows.map((row) => digest(...row))));
}
"""


def run_node(*arguments, **options):
    return subprocess.run([node(), *arguments], capture_output=True, text=True, check=False, **options)


def test_the_interpreter_gives_the_evaluators_digests_however_memory_is_held():
    cases = [(parse(text), style) for text in (*CORNERS, *JS_CORNERS) for style in STYLES]
    cases += zip([generate(seeded(0, index), ALL) for index in range(128)], cycle(STYLES))
    runs = {program: expected_runs(program) for program in dict(cases)}
    asked = [(script(program, style).text, [run.arguments for run in runs[program]]) for program, style in cases]
    done = run_node("--no-opt", "-e", RUNNER, input=json.dumps(asked))
    answers = done.stdout.splitlines()
    assert len(answers) == len(cases), done.stderr
    for (program, _), (text, _), answer in zip(cases, asked, answers, strict=True):
        assert json.loads(answer) == [run.digest for run in runs[program]], text
    assert all(runs[parse(text)] for text in JS_CORNERS)


def test_a_standalone_script_passes(tmp_path):
    (tmp_path / "case.js").write_text(standalone(parse(JS_CORNERS[-1])))
    done = run_node(tmp_path / "case.js")
    assert (done.returncode, done.stdout) == (0, "All results are right.\n"), done.stderr


def test_a_wrong_result_exits_with_1_and_the_header_stays_a_comment(tmp_path):
    header = ["one\u2028process.exit(7)", "two\rprocess.exit(8)"]
    text = with_checks(script(parse("@a = p0; return 5;")), header, [Run((3,), 77)], ["RUNS.forEach(check);"])
    (tmp_path / "case.js").write_text(text, encoding="utf-8")
    done = run_node(tmp_path / "case.js")
    assert done.returncode == 1
    assert "Error: WRONG: digest(3) must be 77, but is " in done.stderr
    assert ": result = 5; a = 3\n" in done.stderr


def test_run_has_no_check_or_truncation_that_cannot_matter():
    text = script(parse("p0: int[]; for (i = 0; i < 9; i += 1) { p0[i & 7] = p0[i] ^ $s; } return 0;")).text
    stored = "p0[i & 7] = p0[below(i, p0.length)] ^ s;"
    assert f"function run(p0) {{ let i = 0; for (i = 0; i < 9; i++) {{ {stored} }} return 0; }}" in " ".join(
        text.split()
    )


def test_a_program_that_never_ends_is_refused():
    with pytest.raises(InputError, match="ends on none"):
        standalone(parse("while (true) { }"))
