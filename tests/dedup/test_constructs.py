import pytest

from harness.dedup.constructs import coarse, constructs_of, without
from harness.dedup.variations import variations, with_other_operands
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render_inline


def test_the_words_of_a_small_program():
    """Accepted bugs are stored in them."""
    calls = [f"{what} {where}" for what in ("Call", "Effect", "Invoke") for where in ("in Loop", "in Repeat")]
    assert constructs_of(parse("repeat (p0) { call(); }")) == {
        *("Loop", "Repeat", "Loop at the top level", "Repeat at the top level"),
        *("Param", "Param in Loop", "Param in Repeat", "Call", "Effect", "Invoke", *calls),
        *(f"Param as operand {n}of {loop}" for n in ("", "1 ") for loop in ("Loop", "Repeat")),
        *(f"Call as operand {n}of {what}" for n in ("", "1 ") for what in ("Effect", "Invoke")),
        *("Call in Effect", "Call in Invoke", "Call with empty arguments"),
        *("Effect directly in Loop", "Invoke directly in Loop"),
    }


@pytest.mark.parametrize(
    ("attribute", "having", "lacking"),
    [
        ("Invoke in Loop", "do { if (p0 < 1) { call(); } } while (p0 < 1);", "repeat (p0) { } call();"),
        (
            "Invoke directly in Branch",
            "repeat (p0) { if (p0 < 1) { call(); } }",
            "if (p0 < 1) { repeat (p0) { call(); } }",
        ),
        (
            "Invoke in Branch in Loop",
            "repeat (p0) { if (p0 < 1) { call(); } }",
            "if (p0 < 1) { repeat (p0) { call(); } }",
        ),
        ("Store in arm 2 of If", "if (p0 < 1) { } else { @a = 1; }", "if (p0 < 1) { @a = 1; }"),
        ("Store in arm 1 of If", "if (p0 < 1) { @a = 1; }", "if (p0 < 1) { } else { @a = 1; }"),
        ("Write after Invoke", "if (p0 < 1) { call(); } x = 1; @a = 1;", "@a = 1; call();"),
        ("Write right after Invoke", "call(); @a = 1;", "call(); x = 1; @a = 1;"),
        ("Read after Write of its name", "@a = 1; return @a;", "@a = 1; return @b;"),
        ("Local after Assign of its name", "x = 1; return x;", "x = 1; return y;"),
        ("2 times Write", "@a = 1; @a = 1;", "@a = 1;"),
        ("5 times Invoke", "call();" * 5, "call();" * 4),
        ("2 names in Assign", "x = 1; y = 1;", "x = 1; x = 1;"),
        ("negative as operand 2 of mul", "return p0 * -1;", "return -1 * p0;"),
        ("2 or more", "return 2;", "return 1;"),
        ("1", "return 1;", "return 0;"),
        ("0", "return 0;", "return @a;"),
        ("0", "return @a[p0 + 0];", "return 1;"),
        ("Write with state", "@a = 1 state();", "@a = 1;"),
        ("Read with address", "return @a[1];", "return @a;"),
        ("Call with 2 arguments", "call(1, 1);", "call(1);"),
        ("Call with 5 arguments", "call(1, 1, 1, 1, 1, 1);", "call(1, 1, 1, 1);"),
        ("Repeat with empty body", "repeat (p0) { }", "repeat (p0) { call(); }"),
        ("object", "x = object#0.f;", "x = p0;"),
        ("Load", "return $s;", "return p0;"),
        ("Call in Helper", "function f() { call(); } f();", "call();"),
        ("Invoke directly in Helper", "function f() { call(); } f();", "call();"),
        ("Invoke in Loop in Loop", "repeat (p0) { repeat (p0) { call(); } }", "repeat (p0) { call(); }"),
        ("Jump", "repeat (p0) { continue; }", "repeat (p0) { }"),
    ],
)
def test_attributes(attribute, having, lacking):
    assert attribute in constructs_of(parse(having)) - constructs_of(parse(lacking))


def test_the_coarse_attributes():
    found = coarse(constructs_of(parse("repeat (p0) { if (p0 < 1) { x = 1; @a = p0 * 2; } }")))
    assert found == {"Loop", "Branch", "Store", "Branch in Loop", "Store in Loop", "Store in Branch"}


def test_numbers_are_told_apart_only_up_to_five():
    arms = " ".join(f"case {n} {{ }}" for n in range(6))
    many = parse(
        f"switch (p0) {{ {arms} default {{ {' '.join(f'x{n} = 1;' for n in range(7))} call({'1, ' * 6}1); }} }}"
    )
    assert not [each for each in constructs_of(many) if {"6", "7"} & set(each.split()) and "operand" not in each]
    assert {"Assign in arm 5 of Switch", "5 names in Assign"} <= constructs_of(many)
    assert not [each for each in constructs_of(parse("repeat (p0) { x = 1; }")) if "arm" in each or "times" in each]


@pytest.mark.parametrize(
    ("program", "attribute", "edits"),
    [
        ("call(); repeat (p0) { @a = 1; call(); }", "Invoke in Loop", ["call(); repeat (p0) { @a = 1; }"] * 2),
        ("x = 1; if (p0 < 1) { @a = 1; } else { @b = 1; }", "If", ["x = 1; @a = 1; @b = 1;", "x = 1;"]),
        ("repeat (p0) { @a = 1; break; }", "Loop", [""]),
        ("@b = 1; return (@a * 3) * p1 + 1;", "mul", ["@b = 1; return @a + 1;", "@b = 1;"]),
        ("if (p0 < 1) { @b = 1; @a = @c; }", "Read", ["if (p0 < 1) { @b = 1; @a = 0; }", "if (p0 < 1) { @b = 1; }"]),
        ("@a = p3;", "Param", ["@a = 1;", ""]),
        ("if (p1 == 2) { @a = 1; }", "equal", ["if (p0 < 1) { @a = 1; }", ""]),
        ("@a = @b guard (p1 < 2);", "Read with guard", ["@a = 0;", ""]),
        ("@a = 1; @a = 2; @a = 3;", "2 times Write", ["@a = 1;"] * 2),
        ("function f() { call(); } f();", "Call in Helper", ["function f() { } f();"]),
        ("@a = 7;", "2 or more", ["@a = p0;", ""]),
        ("return $s;", "mul", ["return $s;"] * 2),
    ],
)
def test_taking_an_attribute_away(program, attribute, edits):
    assert list(without(parse(program), attribute)) == list(map(parse, edits))


@pytest.mark.parametrize(
    ("program", "others"),
    [
        (
            "repeat (p0) { call(); }",
            [
                "call(); repeat (p0) { }",
                "repeat (p0) { } call();",
                "repeat (p0) { @a = 1; }",
                "repeat (p0) { $s = 1; }",
                "repeat (p0) { @varied = 1; call(); }",
                "repeat (p0) { call(); varied = p7; }",
                "repeat (p0) { if (p7 < 2147483647) { call(); } }",
                "repeat (p0) { repeat (1) { call(); } }",
                "while (varied < p0) { varied = varied + 1; call(); }",
                "do { varied = varied + 1; call(); } while (varied < p0);",
                "varied = p0; repeat (varied) { call(); }",
                "repeat (p0) { call(p7); }",
                "repeat (p0) { call[a](); }",
                "repeat (8) { call(); }",
                "repeat (p7) { call(); }",
            ],
        ),
        (
            "l: for (i = 0; i < p1; i += 1) { break l; }",
            ["l: repeat (p1) { break l; }", "l: while (varied < p1) { varied = varied + 1; break l; }"],
        ),
        (
            "@a = 1; return @b;",
            [
                "return @b; @a = 1;",
                "if (p7 < 2147483647) { @a = 1; return @b; }",
                "repeat (1) { @a = 1; return @b; }",
                "if (p7 < 2147483647) { @a = 1; } return @b;",
                "repeat (1) { @a = 1; } return @b;",
                "repeat (2) { @a = 1; } return @b;",
                "$a = 1; return $b;",
                "@a = 1; @varied = @b;",
                "@a = 1; call(@b);",
                "@a = 1; return 3;",
                "return 1; return @b;",
                "call(); return @b;",
            ],
        ),
        ("@a = 1; @b = 2; @c = 3;", ["@b = 2; @a = 1; @c = 3;"]),
        ("if (p0 < 1) { call(); } else { @a = 1; }", ["call(); if (p0 < 1) { } else { @a = 1; }"]),
        (
            "switch (p0) { case 0 { call(); } case 1 { @a = 1; } default { } }",
            ["call(); switch (p0) { case 0 { } case 1 { @a = 1; } default { } }"],
        ),
        ("@a = 1; @b = 2; @c = 3; return 0;", ["repeat (2) { @a = 1; @b = 2; @c = 3; } return 0;"]),
        (
            "l: while (p0 < 1) { break l; }",
            ["l: repeat (8) { break l; }", "varied: long; l: for (varied = 0L; varied < 8L; varied += 1) { break l; }"],
        ),
        ("$s = 2; return $t;", ["@a = 2; return @a;"]),
        (
            "if (p0 < 1) { call(); }",
            [
                "if (p0 < 1) { } else { call(); }",
                "if (p0 >= 1) { call(); }",
                "if (p0 > 1) { call(); }",
                "if (p0 == 1) { call(); }",
                "switch (p7) { case 0 { call(); } default { } }",
            ],
        ),
        ("if (p0 == 1) { }", ["if (p0 < 1) { }"]),
        (
            "switch (p0) { case 0 { call(); } default { } }",
            ["switch (p0) { case 0 { } case 1 { call(); } default { } }"],
        ),
        ("return p0 + p1;", ["return p0 - p1;", "return p0 ^ p1;", "return (p0 + p1) ^ p7;", "return 3 + 3;"]),
        ("call[b](1);", ["call();", "call[b](-3);"]),
    ],
)
def test_variations(program, others):
    found = variations(parse(program))
    assert [other for other in others if parse(other) not in found] == []
    assert parse(program) not in found
    assert len(set(found)) == len(found)


def test_a_variation_changes_one_thing():
    found = variations(parse("@a = p1 * p2; @b = 1;"))
    assert parse("varied = p1; @a = p1 * varied; @b = 1;") not in found
    assert all(len(each.body) <= 3 for each in found)
    assert parse("return 0;") not in with_other_operands(parse("return 0;"))
    assert parse("p1: object; p1.f = 3 + 3;") in with_other_operands(parse("p1: object; p1.f = p0 + p2;"))


def test_variations_are_valid_and_keep_an_operator_that_reduction_could_not_change():
    assert "break" not in [render_inline(each).split(";")[0] for each in variations(parse("repeat (p0) { break; }"))]
    assert all("*" in render_inline(each) for each in with_other_operands(parse("return 1 * p0;")))
    assert parse("return 3 * 3;") in with_other_operands(parse("return 1 * 2;"))


@pytest.mark.parametrize(
    ("text", "families"),
    [
        ("return hash(int[]#0);", {"Hash"}),
        ('return char_at("a", p0);', {"CharAt"}),
        ("r: int[]; r = copy_of(int[]#0, p0);", {"Allocation", "Copying"}),
        ("r: int[]; r = clone(int[]#0);", {"Allocation", "Copying"}),
        ("r: int[]; r = new int[int[]#0.length];", {"Allocation"}),
        ("r: object; r = new object;", {"Allocation"}),
        ("class A { } r: object; r = new A();", {"Allocation"}),
        ("copy(int[]#0, 0, int[]#1, 0, 1);", {"Copying"}),
        ("fill(int[]#0, 0, 1, 1);", {"Fill"}),
        ("return get_short(int[]#0, p0);", {"View", "Load"}),
        ("put_short(int[]#0, p0, 1);", {"View", "Store"}),
        ("return max(p0, p1);", {"Arithmetic"}),
    ],
)
def test_a_jit_tells_operations_apart_by_family(text, families):
    assert coarse(constructs_of(parse(text))) == families


@pytest.mark.parametrize(
    ("program", "other", "is_varied"),
    [
        ("r = clone(int[]#1);", "r = copy_of(int[]#1, int[]#1.length);", True),
        ("r = copy_of(int[]#1, 8);", "r = clone(int[]#1);", True),
        ("fill(int[]#1, 2, 5, 7);", "for (varied = 2; varied < 5; varied += 1) { int[]#1[varied] = 7; }", True),
        ("for (i = 2; i < 5; i += 1) { int[]#1[i] = 7; }", "fill(int[]#1, 2, 5, 7);", True),
        ("int[]#1[p0] = 7;", "fill(int[]#1, p0, p0 + 1, 7);", True),
        ("for (i = 2; i < 5; i += 2) { int[]#1[i] = 7; }", "fill(int[]#1, 2, 5, 7);", False),
        ("for (i = 2; i < 5; i += 1) { int[]#1[x] = 7; }", "fill(int[]#1, 2, 5, 7);", False),
        ("r = clone(object#1);", "r = object#1;", False),
    ],
)
def test_a_variation_spells_a_copy_or_a_fill_in_the_other_way(program, other, is_varied):
    assert (parse(other) in variations(parse(program))) == is_varied


def test_an_operation_has_its_own_labels_beside_those_of_its_family():
    assert {"Op", "CopyOf", "Copying"} <= constructs_of(parse("r: int[]; r = copy_of(int[]#0, p0);"))


def test_all_but_the_last_statement_are_repeated_if_there_are_any():
    assert parse("repeat (2) { @a = 1; } return @a;") in variations(parse("@a = 1; return @a;"))
    assert parse("repeat (2) { } return @a;") not in variations(parse("return @a;"))
