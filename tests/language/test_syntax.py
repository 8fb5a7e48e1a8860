import os
import shutil
import subprocess
import sys

import pytest

from harness.language import edits, tree
from harness.language.emit.json import program_from_json
from harness.language.emit.table import SOURCE_LANGUAGES
from harness.language.limits import MAX_CLASSES
from harness.language.lowering import lower
from harness.language.runs import expected_runs
from harness.language.syntax import parser
from harness.language.syntax.parser import MAX_PROGRAM_BYTES, parse
from harness.language.syntax.printer import render, render_inline
from oracles.errors import MAX_NESTING, InputError
from tests.support import ROOT, generated

TWO_VIRTUAL_CALLS = "function f{0}(r: object) {{ }} function A.f{0}(r: object) {{ r.f{1}(); r.f{1}(); }}"


def test_printing_and_parsing_are_inverse():
    for program in generated(300):
        assert parse(render(program)) == parse(render_inline(program)) == program


@pytest.mark.parametrize(
    "text",
    [
        "@a = (call()) state(x);",
        "@a = call() state(x);",
        "@a = (1 + call()) state();",
        "x = 1 - (2 - 3) * -4 ^ 5;",
        "x = @a[@b guard (p0 > 1)] guard (x == 0);",
        "l: { break l; }",
        "return -2147483648;",
        "x = (((1 + 2) & (y >>> 3)) | 4) ^ 5 / 6 % (7 << -1); if ((x >> 1) < 2) { }",
        "length: 64; p1: object?; p2: byte[]; $v: volatile int; $v = p1.f + p2[p2.length - 1];",
        ".next: volatile object; r: object; r = clone(new object); r.next.next = object#null;",
        "a: char[]; a = new char[8]; copy(a, 0, char[]#2, 1, 2); fill(a, 0, 8, new int[9][0]);",
        "l: for (i = 9; i > -3; i -= 2) { for (j = i; j < p0; j += 1) { continue l; } }",
        "try { try { throwing call[a](1); } catch (e) { throw(e); } } finally { try { } catch { } }",
        "function f(x, r: object): object { a: int[]; x = a[0]; return r; } a: object; a = f(1, a); f(2, a);",
        "synchronized (object#1) { $s = 1; }",
    ],
)
def test_text_that_could_be_misread_keeps_its_meaning(text):
    assert render_inline(parse(text)) == text


@pytest.mark.parametrize(
    "word",
    [
        "for",
        "try",
        "catch",
        "finally",
        "throw",
        "throwing",
        "synchronized",
        "new",
        "null",
        "clone",
        "copy",
        "fill",
        "function",
        "volatile",
        "object",
        "int",
        "byte",
        "length",
    ],
)
def test_the_words_of_the_features_are_legal_names(word):
    text = "N: repeat (N) { N = N - 1; @N[N] = N state(N); x = @N guard (N < N); call[N](N); break N; } return N;"
    program = parse(text.replace("N", word))
    assert edits.renamed(program) == edits.renamed(parse(text))
    assert parse(render(program)) == program


@pytest.mark.parametrize(
    "word", ["as", "class", "extends", "final", "function", "instanceof", "new", "throwing", "volatile", "long", "A"]
)
def test_any_name_can_be_cast_and_tested(word):
    program = parse("class A { } N = new A(); N = (N as A); return (N instanceof A);".replace("N", word))
    assert parse(render(program)) == program


def test_a_tree_whose_text_is_no_unicode_is_refused():
    with pytest.raises(InputError, match="not a valid program"):
        program_from_json({"format": "program", "version": 1, "body": [{"kind": "\ud800"}]})


def test_shorthands():
    assert parse("try { } catch { } finally { }") == parse("try { try { } catch { } } finally { }")
    assert parse("r = new object; return r.f;") == parse("r: object; r = new object; return r.f;")
    assert parse("if (x) { return; } else if (y) { }") == parse("if (x != 0) { return 0; } else { if (y != 0) { } }")
    assert parse("x = @a; call();") == parse("x = @a[0]; call[any]();")


def test_size_counts_nested_statements():
    assert tree.size(parse("x = @a; repeat (p0) { if (x < 1) { break; } else { call(); } } return x;")) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ny = 2;", "2:1: expected `;`, found `y`"),
        ("x = ;", "1:5: expected a value, found `;`"),
        ("if (p0) {\n x = 1;", "2:7: expected a statement or `}`, found the end of the file"),
        ("x = 1 $ 2;", "1:7: unexpected character '$'"),
        ("\n  break;", "2:3: `break` is not inside a loop"),
        ("l: { continue l; }", "1:6: `continue` is not inside a loop labelled `l`"),
        ("@final = 1;", "1:2: `final` is never killed"),
        ("call[a, final]();", "1:9: `final` is never killed"),
        ("x = @any;", "1:6: `any` names no one location"),
        ("p0 = 1;", "1:1: `p0` is a parameter"),
        ("x = 2147483648;", "1:5: `2147483648` is outside the range"),
        ("x = " + "9" * 5000 + ";", "1:5: `9999"),
        ("switch (p0) { case 1 { } default { } }", "1:20: cases count up from 0"),
        ("x = @a guard (p0 != 1);", "1:8: a guard's condition"),
        ("x = 1;\n  y = x.f;", "2:3: expected object, found int"),
        ("x = 1; x = new object;", "1:8: `x` is used both as int and as object"),
        ("x = $s; $s: volatile int;", "1:9: `$s` is used or declared as something else"),
        ("x: volatile int;", "1:1: only a field or a static"),
        ("x: object?;", "1:1: only a parameter"),
        ("$s, = 1;", "1:5: expected a field or a name or a static, found `=`"),
        ("object#0;", "1:9: expected `[` or a field, found `;`"),
        ("x = -;", "1:6: expected a number, found `;`"),
        ("(x y", "1:4: expected `as`, found `y`"),
        pytest.param("x = int[]#0" + "[0]" * 2000 + ";", "1:5: expected an array, found int", id="subscripts"),
        ("x: boolean;", "1:4: `boolean` is no type"),
        ("x = object#3;", "1:5: `#` stands between"),
        ("int[]#0.length = 1;", "1:1: an array's length cannot be assigned"),
        ("length: 7;", "1:9: `7` is outside the range 8"),
        ("for (i = 0; i > 9; i += 1) { }", "1:13: a `for` tests and steps"),
        ("try { } x = 1;", "1:9: expected `catch` or `finally`"),
        ("try { } finally { return 1; }", "1:19: `return` may not leave a `finally`"),
        ("function f() { f(); }", "1:16: no helper `f` is defined above"),
        ("function f() { return p0; }", "1:16: a helper cannot see `p0`"),
        ("function f(x) { } f();", "1:19: `f` takes (int)"),
        ("fill(int[]#0, 1);", "1:1: `fill` takes (array, start, stop, value)"),
        ("copy(int[]#0, 0, byte[]#0, 0, 1);", "1:1: expected int[], found byte[]"),
    ],
)
def test_errors_name_the_place_and_the_cause(text, message):
    with pytest.raises(InputError) as error:
        parse(text, "f.case")
    assert str(error.value).startswith(f"f.case:{message}")


@pytest.mark.parametrize(
    "text",
    [
        "if (p0) {" * 100_000 + "}" * 100_000,
        "return " + "(" * 10**6 + "1" + ")" * 10**6 + ";",
        "return " + "(" * (MAX_NESTING + 1) + "1" + ")" * (MAX_NESTING + 1) + ";",
        " " * (MAX_PROGRAM_BYTES + 1),
    ],
    ids=["statements", "parentheses", "one parenthesis too many", "length"],
)
def test_input_far_past_a_limit_is_refused_before_it_is_parsed(text, monkeypatch):
    monkeypatch.delattr(parser, "_parser")
    with pytest.raises(InputError, match="limit"):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "repeat (p0) {" * (MAX_NESTING + 1) + "}" * (MAX_NESTING + 1),
        "x = " + "1 + " * 1000 + "1;",
        "if (p0) { } else " * 300 + "{ }",
        "function f0() { }" + "".join(f"function f{n + 1}() {{ f{n}(); f{n}(); }}" for n in range(40)),
        "try { } finally { " * 40 + "x = 1;" + "}" * 40,
        "class C0 { }" + "".join(f"class C{n + 1} extends C{n} {{ }}" for n in range(MAX_CLASSES)),
        "class A { } function f0(r: object) { }" + "".join(TWO_VIRTUAL_CALLS.format(n + 1, n) for n in range(40)),
    ],
    ids=["statements", "operators", "else if", "helpers", "cleanups", "classes", "overrides"],
)
def test_a_short_text_that_would_cost_much_is_refused(text):
    with pytest.raises(InputError, match="limit"):
        parse(text)


@pytest.mark.parametrize(
    ("line", "count"), [("if (p0 < 3) { @a = @a + 1; }\n", 1200), ("@a = @a + 1;\n", 6500)], ids=["branches", "updates"]
)
def test_long_programs_that_the_first_release_took_are_taken(line, count):
    assert len(parse(line * count).body) == count


def test_comments_count_towards_no_limit_but_that_on_length():
    assert parse("// ((( a b c\n" * 20_000 + "return " + "(" * MAX_NESTING + "1" + ")" * MAX_NESTING + ";") == parse(
        "return 1;"
    )


@pytest.mark.parametrize("is_writable", [True, False])
def test_the_parsers_tables_are_kept_in_the_users_cache_if_at_all(tmp_path, is_writable):
    package, cache = tmp_path / "installed", tmp_path / "cache"
    shutil.copytree(ROOT / "harness", package / "harness", ignore=shutil.ignore_patterns("__pycache__"))
    installed = set(package.rglob("*"))
    if not is_writable:
        cache.write_text("A file is in the way.")
    environment = {
        **os.environ,
        "XDG_CACHE_HOME": str(cache),
        "HOME": str(cache),
        "PYTHONPATH": f"{package}{os.pathsep}{ROOT}",
    }
    code = "from harness.language.syntax.parser import parse; parse('return 1;')"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=package, env=environment, check=True)
    assert set(package.rglob("*")) == installed
    assert len(list(cache.rglob("*.lark"))) == is_writable


def test_renaming_is_canonical():
    one = parse("m = @q; out: repeat (p3) { repeat (p7) { call[r, q](m); break out; } } return m;")
    assert render_inline(edits.renamed(one)) == (
        "x = @a; l0: repeat (p0) { repeat (p1) { call[b, a](x); break l0; } } return x;"
    )
    assert render_inline(edits.renamed(parse("l: repeat (p0) { continue l; }"))) == "repeat (p0) { continue; }"


@pytest.mark.parametrize(
    ("template", "opening", "inmost", "closing"),
    [
        ("{}", "repeat (1) {", "", "}"),
        ("{}", "switch (p0) { case 0 { } default {", "", "} }"),
        ("return {};", "p0 + ", "1", ""),
        ("return {};", "", "1", " / p0"),
        ("x = {};", "", "1L", " * 3L"),
        ("x = {};", "min(1F, ", "1F", ")"),
        ("x = {};", "int[]#0[", "0", "]"),
        ("x = {};", "call(", "0", ")"),
        (".f: object; x = {};", "", "object#0", ".f"),
        ("class A {{ }} x = {};", "(", "object#1", " as A)"),
        ("class A {{ .f: object; }} x = {};", "new A(", "object#1", ")"),
    ],
)
def test_the_deepest_programs_allowed_fit_the_stack(template, opening, inmost, closing):
    program = parse(template.format(opening * MAX_NESTING + inmost + closing * MAX_NESTING))
    assert parse(render(program)) == program
    assert expected_runs(program, rows=1)
    assert lower(edits.renamed(program)).nodes
    assert all(language.definitions(program) for language in SOURCE_LANGUAGES.values())
