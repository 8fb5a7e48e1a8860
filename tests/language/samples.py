"""Programs with the types, classes and operations of the tables, and results worked out by hand."""

from tests.support import ROOT

#: Public bugs of C2 as cases. They show what the language can say, and are no patterns for the generator.
C2_BUGS = [path.read_text() for path in sorted(ROOT.glob("tests/language/c2_bugs/*.case"))]
SHAPES = """
class Shape { .owner: final object; }
class Square extends Shape { .side: int; .area: final long; }
class Circle extends Shape { }
function size(shape: object, n) { return n; }
function Shape.size(shape: object, n) { return n + 10; }
function Square.size(shape: object, n) { if (shape instanceof Square) { return n + (shape as Square).side; } }
"""
CATCH = "try {{ {} }} catch (e) {{ return e; }}".format
# A text, its result where p0, p1 and p2 are 3, -1 and 0, and its features.
TYPED_MEANINGS = [
    ("x = 4611686018427387904L * 2L; if (x < 0L) { return to_int(x >>> 61) + to_int(x >> 63); }", 3, "wide"),
    ("return to_int(-9223372036854775808L / -1L >> 62) * 10 + to_int(-7L % 4L) + to_int(1L << 65);", -21, "wide"),
    ("for (i = 4294967295L; i < 4294967299L; i += 2) { x = x + 1; } return x + to_int(i);", 5, "wide,counted"),
    ("for (i = 5L; i < 9L - (i & 0L); i += 1) { x = x + to_int(i); } return x;", 26, "wide,counted"),
    ("return to_int(neg(to_double(-7)));", 7, "wide"),
    # As a double these digits lie halfway between two floats, so Java would read them as the other one.
    ("return bits(7.038531e-26F);", 0x15AE43FE, "wide"),
    ("for (i = 5L; i > to_long(call()); i -= 1) { continue; } return to_int(i);", 3, "wide,counted"),
    ("return to_int((16777216F + 1F) - 16777216F) * 10 + to_int((16777216D + 1D) - 16777216D);", 1, "wide"),
    ("n = 0F / 0F; if (n == n) { return 1; } if (!(n < 1F)) { return to_int(n) + 2; }", 2, "wide"),
    ("z = neg(0D); if (z == 0D) { return to_int(1D / z); }", -(2**31), "wide"),
    ("return bits(float#Infinity - float#Infinity) ^ bits(-0.0F);", 0x7FC00000 - 2**31, "wide"),
    # Through a double, this would round to even, which is down.
    ("return to_int(to_long(to_float(1152921573326323713L)) >> 37);", 2**23 + 1, "wide"),
    ("return to_byte(384) + to_char(-1) + to_int(to_long(1e30D) >> 62) + to_int(-7.5D % 2D * 2D);", 65405, "wide"),
    ("$s: long; x = $s; call(); return to_int($s - x >> 32) + to_int($s - x);", 2000, "objects,wide"),
    (".d: double; r = new object; call(r); return to_int(r.d);", 500, "allocation,wide"),
    ("p0: float[]; fill(p0, 1, 3, 2.5F); b = clone(p0); return to_int(b[1] * b[2]);", 6, "arrays,copy,wide"),
    ("function f(x: long): double { } y = f(1L); return to_int(y) + 4;", 4, "helpers,wide"),
    (CATCH("x = 1L % to_long(p2);"), -3, "exceptions,checks,wide"),
    ("a = object[]#1; if (a[1] == object#2) { a[0].f = 5; return object#1.f; }", 5, "objects,references"),
    (
        "a = new object[3]; a[0] = new object; copy(a, 0, a, 2, 1); a[2].f = 7; call(a);"
        " if (a[1] == object#null) { return a[0].f; }",
        7,
        "objects,allocation,arrays,copy,checks,references",
    ),
    (
        f"{SHAPES} a = object#0.size(1); b = object#1.size(1); s = new Square(object#1, 5, 2L); c = s.size(1);"
        " d = new Circle(s).size(2); return a + b * 10 + c * 1000 + d * 10000;",
        126111,
        "objects,helpers,wide,classes",
    ),
    (
        f"{SHAPES} .next: object; s = clone(new Square(object#2, 1, 2L)); call(s); (s as Square).side = call[]()"
        " + (s as Square).side; if ((s as Shape).owner == object#2) { return (s as Square).side"
        " + to_int(new Square(s, 0, 9L).area + (s as Square).area) + (s instanceof Circle); }",
        1014,
        "objects,copy,checks,helpers,wide,classes",
    ),
    (SHAPES + CATCH("x = (object#null as Circle); x = (new Circle(x) as Square);"), -5, "objects,exceptions,checks,helpers,wide,classes"),
    (SHAPES + CATCH("object#null.size(1 / p2);"), -3, "objects,exceptions,checks,helpers,wide,classes"),
    (SHAPES + CATCH("object#null.size(1);"), -1, "objects,exceptions,checks,helpers,wide,classes"),
    ("class A { } class B { } if ((new A() as A) == new B()) { return 1; } return (new A() instanceof B);", 0, "objects,classes"),
    ("a = byte[]#0; put_int(a, 1, 67305985); return a[2] * 1000 + get_short(a, 3);", 2000 + 0x403, "views"),
    ("a = int[]#0; a[0] = 0; a[1] = 0; put_short(a, 3, -1); return a[0] + a[1];", 255 - 2**24, "views"),
    ("a = long[]#0; put_float(a, 0, neg(0F / 0F)); return to_int(a[0]);", 0x7FC00000, "wide,views"),
    (CATCH("x = get_int(short[]#0, 12); x = get_int(short[]#0, 13);"), -2, "exceptions,checks,views"),
    (CATCH("put_byte(int[]#null, -1, 1 / p2);"), -3, "arrays,exceptions,checks,views"),
    ("a = int[]#0; fill(a, 0, 8, 0); return hash(copy_of(a, 8)) - hash(a) + equals(a, clone(a));", 1, "copy,intrinsics"),
    ("a = copy_of(char[]#0, 2); a[0] = 1; a[1] = 2; return hash(a) + hash(char[]#null);", 994, "arrays,checks,intrinsics"),
    (CATCH("a = copy_of(int[]#null, p1);"), -1, "arrays,exceptions,checks,intrinsics"),
    (
        'a = byte[]#0; a[1] = 97; a[2] = -1; s = string(a, 1, 3); a[1] = 0; b = chars(s); t: string;'
        ' return char_at(s, 1) + b[0] + equals(substring(s, 0, 1), "a") + index_of(s, 255) + length(t);',
        354,
        "checks,intrinsics",
    ),
    ("return min(p1, 2) + abs(-2147483648) + to_int(1F / max(-0.0F, 0F)) + to_int(sqrt(9D));", 1, "wide,intrinsics"),
    # The names of operations and the words of classes are still free for programs.
    ("function hash(as) { return as; } class = hash(2); final = 3; new = class + final; return new + @final * 0;", 5, "helpers"),
]  # fmt: skip
