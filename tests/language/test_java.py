"""The Java of a program means what the program means."""

import subprocess

import pytest

from harness.language.emit.java import MAX_TERMS, java_class, standalone
from harness.language.runs import Run, expected_runs
from harness.language.syntax.parser import parse
from oracles.errors import InputError
from tests.language.samples import C2_BUGS, TYPED_MEANINGS
from tests.support import generated
from tests.vms import jdk_home

CORNERS = [
    # What Java would reject as unreachable, or take for another jump.
    "return 1; @a = 2;",
    "while (true) { if (p0 < 9) { return 3; } } @a = 1;",
    "while (1 < 0) { @a = 1; } do { @a = @a + 1; if (@a > 980) { break; } } while (0 < 1); return @a;",
    "do { return 4; } while (p0 < 1); @a = 1;",
    "do { i = i + 1; continue; } while (i < p0); return i;",
    "repeat (p0) { switch (p1) { case 0 { break; } case 1 { continue; } default { @a = @a + 1; } } @b = @b + 2; }",
    "out: { repeat (3) { in: { if (p0 < 1) { break; } if (p0 < 2) { break in; } break out; } x = x + 1; } x = x * 7; }"
    " return x;",
    "switch (p0) { case 0 { return 1; } default { return 2; } } @a = 1;",
    "while (true) { try { break; } finally { throw(p0); } } @a = 5;",
    # Names that Java or the class has a use for.
    "function run(int) { return int + 1; } function call0() { return 2; } class = run(p0); System = call0();"
    " trace = 3; limit = 4; @cell[p0] = class; @trace = System; $trace = limit; $v0 = trace; @a1 = 1; @a[1] = 2;"
    " $a1 = 3; call(@a1); object#1.OBJECTS_0 = 1; left0 = 2; repeat (left0) { $java = $java + left0; }",
    # The order of operands and checks.
    "p0: object?; try { p0.f = call(); } catch (e) { @a = e; } return p0.f;",
    "p0: byte[]?; p0[p1] = call(p1) * 100; return p0[p1] + p0.length;",
    "x = @a[call()] guard (p0 < 2); @b[call(1)] = call(2) state(call(3)); return x;",
    "try { x = 7 / p0; y = -2147483648 % p1; a = new short[p1]; } catch (e) { return e; } return x + y + a.length;",
    "p0, p1: char[]?; copy(p0, p2, p1, 1, 5); fill(p1, p2, 3, -7); b = clone(p0); b[0] = b[1] >>> 33; call(b);",
    ".next, $s: object; .a: int[]; .v: volatile int; o = new object; o.next.v = 4; $s = clone(o); $s.f = 2;"
    " object#2.next = o; object#1.a = new int[9]; o.a[1] = o.next.v; call(o, o, 1); call[a](); return @a + o.f;",
    "p0: object?; try { synchronized (p0) { x = throwing call(p1 + 1); p0.f = x; } } finally { $s = $s + 1; }",
    "for (i = 9; i > p0; i -= 2) { for (j = 0; j < i; j += 1) { if (j == 3) { continue; } $s = $s ^ j << i; } }"
    " return i + j;",
    *(text for text, _, _ in TYPED_MEANINGS),
    *C2_BUGS,
]


def run_java(folder, sources, main, *options):
    home = jdk_home(11, 21, 25, 17)
    for name, source in sources.items():
        (folder / f"{name}.java").write_text(source)
    javac = [home / "bin/javac", "-J-XX:TieredStopAtLevel=1", *(f"{name}.java" for name in sources)]
    compiled = subprocess.run(javac, cwd=folder, capture_output=True, text=True, check=False)
    assert compiled.returncode == 0, compiled.stderr
    return subprocess.run([home / "bin/java", *options, main], cwd=folder, capture_output=True, text=True, check=False)


def test_the_interpreter_gives_the_evaluators_digests(tmp_path):
    programs = [*map(parse, CORNERS), *filter(expected_runs, generated(60))]
    sources = {f"Case{n}": standalone(program, f"Case{n}", rounds=2) for n, program in enumerate(programs)}
    calls = "".join(f'System.out.print("{name}: "); {name}.main(none);\n' for name in sources)
    sources["All"] = f"class All {{ public static void main(String[] none) {{\n{calls}}} }}"
    done = run_java(tmp_path, sources, "All", "-Xint")
    assert done.stdout.count("All results are right.") == len(programs) > 70, done.stdout[-500:] + done.stderr


def test_a_wrong_result_exits_with_1_and_the_header_stays_a_comment(tmp_path):
    header = ["C:\\users \\\\u000a int", "two\nlines, é"]
    source = standalone(parse("@a = p0; return 5;"), header=header, runs=[Run((3,), 77)])
    done = run_java(tmp_path, {"Reproducer": source}, "Reproducer")
    assert done.returncode == 1
    assert done.stdout.startswith("WRONG: digest(3) must be 77, but is ")
    assert done.stdout.endswith(": result = 5; a = 3\n")


def test_run_is_the_program_and_nothing_else():
    source = java_class(parse("x = @a; for (i = 0; i < 9; i += 1) { $s = $s + x; } return x;"), "Plain")
    body = "int x = 0; int i = 0; x = a; for (i = 0; i < 9; i++) { s = s + x; } return x;"
    assert f"static int run() {{ {body} }}" in " ".join(source.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@a = 1;" * MAX_TERMS, "statements and terms"),
        (f"call({', '.join(['1'] * 256)});", "parameters"),
        (f's = "{"a" * 65_535}";', "characters in one string"),
        ("while (true) { }", "ends on none"),
    ],
    ids=["long", "wide", "string", "endless"],
)
def test_what_cannot_be_exported_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        standalone(parse(text))
