"""Sixty schedulers that each overlook kills in one rare context, to measure the search by.

The faults were chosen by a model without sight of the generator. The search has since been tuned with sets A and B in
sight, so they measure recall. Set C is fresh: whoever tunes the search should not read it.

    schedfuzz fuzz --cases 5000 --scheduler benchmarks.rare_faults:a01
"""

from benchmarks.overlooking import Fault

SETS = {name: tuple(f"{name.lower()}{number:02}" for number in range(1, 21)) for name in "ABC"}


# Set A, one construct deep.
a01 = Fault(
    lambda h: h.inside("else") and h.listed_at >= 1 and h.stateful,
    "x = @a; if (p0 < 1) { } else { call[b, a]() state(p1); } return x;",
)
a02 = Fault(
    lambda h: h.inside("default") and h.around[-1].arms >= 3 and h.write and h.effects_before >= 1,
    "x = @a; switch (p0) { case 0 { } case 1 { } default { @b = 1; @a = 1; } } return x;",
)
a03 = Fault(
    lambda h: h.inside("loop") and h.back_edge >= 1 and h.exits_of(h.around[-1]) >= 2 and h.listed_at >= 0,
    "x = @a; repeat (p0) { if (p1 < 1) { break; } call[a](); } return x;",
)
a04 = Fault(
    lambda h: h.inside("exit") and h.around[-1].arm >= 1 and h.write and h.stateful,
    "x = @a; repeat (p0) { if (p1 < 1) { @a = 1 state(p1); break; } } return x;",
)
a05 = Fault(
    lambda h: h.inside("loop") and h.header and h.call and h.effects_after >= 1 and h.used_within(h.around[-1]),
    "x = @a; do { call(); @b = x; i = i + 1; } while (i < p0);",
)

# Set A, two constructs deep.
a06 = Fault(
    lambda h: h.inside("loop", "case") and h.around[-1].arm >= 1 and h.indexed,
    "x = @a; repeat (p0) { switch (p1) { case 0 { } case 1 { @a[p2] = 1; } default { } } } return x;",
)
a07 = Fault(
    lambda h: h.inside("then", "loop") and h.kills_any and h.back_edge >= 1 and h.used_by("phi"),
    "x = @a; if (p0 < 1) { repeat (p1) { call(); } y = x; } return y;",
)
a08 = Fault(
    lambda h: h.inside("loop", "loop") and h.header and h.write and h.effects_before >= 1,
    "x = @a; repeat (p0) { do { @b = 1; @a = 1; i = i + 1; } while (i < p1); } return x;",
)
a09 = Fault(
    lambda h: h.inside("switch", "else") and h.call and h.result_used,
    "x = @a; switch (p0) { case 0 { if (p1 < 1) { } else { y = call(); } } default { } } return x + y;",
)
a10 = Fault(
    lambda h: h.both_inside("loop") and h.inside("then") and h.listed_at >= 0 and h.used_by("loop_phi"),
    "repeat (p0) { x = @a; if (p1 < 1) { call[a](); } } return x;",
)
a11 = Fault(
    lambda h: h.inside("exit") and h.left_two_loops and h.write,
    "x = @a; out: repeat (p0) { repeat (p1) { if (p2 < 1) { @a = 1; break out; } } } return x;",
)
a12 = Fault(
    lambda h: h.inside("else", "then") and h.write and h.read.guarded,
    "x = @a[0] guard (p2 < 9); if (p0 < 1) { } else if (p1 < 1) { @a = 1; } return x;",
)
a13 = Fault(
    lambda h: h.inside("loop", "if") and h.back_edge >= 2 and h.call,
    "x = @a; repeat (p0) { if (p1 < 1) { continue; } call(); } return x;",
)

# Set A, three constructs deep.
a14 = Fault(
    lambda h: h.inside("loop", "then", "loop") and h.write and h.back_edge >= 1,
    "x = @a; repeat (p0) { if (p1 < 1) { repeat (p2) { @a = 1; } } } return x;",
)
a15 = Fault(
    lambda h: h.inside("if", "loop", "default") and h.write,
    "x = @a; if (p0 < 1) { repeat (p1) { switch (p2) { case 0 { } default { @a = 1; } } } } return x;",
)
a16 = Fault(
    lambda h: h.inside("loop", "loop", "else") and h.call,
    "x = @a; repeat (p0) { repeat (p1) { if (p2 < 1) { } else { call(); } } } return x;",
)
a17 = Fault(
    lambda h: h.inside("case", "then", "else") and h.effects_after == 0,
    "x = @a; switch (p0) { case 0 { if (p1 < 1) { if (p2 < 1) { } else { @a = 1; } } } default { } } return x;",
)
a18 = Fault(
    lambda h: h.both_inside("loop") and h.inside("switch", "loop") and h.used_within(h.shared[-1]),
    "repeat (p0) { x = @a; switch (p1) { case 0 { repeat (p2) { @a = 1; } } default { } } @b = x; }",
)
a19 = Fault(
    lambda h: h.inside("else", "exit", "if") and h.around[-2].arm >= 1,
    "x = @a; if (p0 < 1) { } else { repeat (p1) { if (p2 < 1) { if (p3 < 1) { @a = 1; } break; } } } return x;",
)
a20 = Fault(
    lambda h: h.inside("then", "if", "loop") and h.write and h.used_within(h.around[-3]),
    "x = @a; if (p0 < 1) { if (p1 < 1) { repeat (p2) { @a = 1; } } @b = x; }",
)

# Set B, one construct deep.
b01 = Fault(
    lambda h: h.inside("then") and h.indexed and h.stateful and h.effects_after >= 1,
    "x = @a; if (p0 < 1) { @a[p1] = 1 state(p1); @b = 1; } return x;",
)
b02 = Fault(
    lambda h: h.inside("case") and h.around[-1].arm >= 1 and h.listed_at >= 1,
    "x = @a; switch (p0) { case 0 { } case 1 { call[b, a](); } default { } } return x;",
)
b03 = Fault(
    lambda h: h.inside("loop") and h.back_edge >= 1 and h.call and h.effects_before >= 1 and h.used_by("state"),
    "x = @a; repeat (p0) { @b = 1; call(); } @b = 2 state(x);",
)
b04 = Fault(
    lambda h: h.inside("exit") and h.around[-1].arms >= 3 and h.call,
    "x = @a; repeat (p0) { if (p1 < 1) { break; } if (p2 < 1) { call(); break; } } return x;",
)
b05 = Fault(
    lambda h: h.inside("loop") and h.header and h.write and h.read.indexed and h.read.follows == "call",
    "call(); x = @a[p1]; do { @a = 1; i = i + 1; } while (i < p0); return x;",
)

# Set B, two constructs deep.
b06 = Fault(
    lambda h: h.inside("default", "loop") and h.call and h.stateful,
    "x = @a; switch (p0) { case 0 { } default { repeat (p1) { call() state(p2); } } } return x;",
)
b07 = Fault(
    lambda h: h.inside("loop", "else") and h.write and h.used_within(h.around[-2]) and h.used_by("if", "switch"),
    "x = @a; repeat (p0) { if (x < p1) { } else { @a = 1; } }",
)
b08 = Fault(
    lambda h: h.inside("loop", "loop") and h.back_edge >= 1 and h.listed_at >= 1,
    "x = @a; repeat (p0) { repeat (p1) { call[b, a](); } } return x;",
)
b09 = Fault(
    lambda h: h.inside("then", "case") and h.write and h.effects_before >= 1,
    "x = @a; if (p0 < 1) { switch (p1) { case 0 { @b = 1; @a = 1; } default { } } } return x;",
)
b10 = Fault(
    lambda h: h.both_inside("if") and h.inside("loop") and h.kills_any and h.read.follows == "write",
    "if (p0 < 1) { @a[p2] = 1; x = @a; repeat (p1) { call(); } @b = x; }",
)
b11 = Fault(
    lambda h: h.inside("loop", "exit") and h.around[-1].arm >= 1 and h.call,
    "x = @a; repeat (p0) { repeat (p1) { if (p2 < 1) { call(); break; } } } return x;",
)
b12 = Fault(
    lambda h: h.inside("switch", "switch") and h.write and h.around[-1].arm != h.around[-2].arm,
    "x = @a; switch (p0) { case 0 { switch (p1) { case 0 { } default { @a = 1; } } } default { } } return x;",
)
b13 = Fault(
    lambda h: h.inside("loop", "if") and h.back_edge == 1 and h.around[-2].arms >= 2 and h.write,
    "x = @a; repeat (p0) { if (p1 < 1) { @a = 1; continue; } } return x;",
)

# Set B, three constructs deep.
b14 = Fault(
    lambda h: h.inside("else", "loop", "loop") and h.write,
    "x = @a; if (p0 < 1) { } else { repeat (p1) { repeat (p2) { @a = 1; } } } return x;",
)
b15 = Fault(
    lambda h: h.inside("loop", "case", "if") and h.call,
    "x = @a; repeat (p0) { switch (p1) { case 0 { if (p2 < 1) { call(); } } default { } } } return x;",
)
b16 = Fault(
    lambda h: h.inside("loop", "else", "then") and h.write and h.effects_before == 0,
    "x = @a; repeat (p0) { if (p1 < 1) { } else if (p2 < 1) { @a = 1; } } return x;",
)
b17 = Fault(
    lambda h: h.inside("switch", "if", "loop") and h.back_edge >= 1,
    "x = @a; switch (p0) { case 0 { if (p1 < 1) { repeat (p2) { @a = 1; } } } default { } } return x;",
)
b18 = Fault(
    lambda h: h.both_inside("loop") and h.inside("if", "default") and h.used_within(h.shared[-1]),
    "repeat (p0) { x = @a; if (p1 < 1) { switch (p2) { case 0 { } default { @a = 1; } } } @b = x; }",
)
b19 = Fault(
    lambda h: h.inside("if", "exit", "loop") and h.around[-2].arm >= 1,
    "x = @a; if (p0 < 1) { repeat (p1) { if (p2 < 1) { repeat (p3) { @a = 1; } break; } } } return x;",
)
b20 = Fault(
    lambda h: h.inside("then", "loop", "then") and h.call and h.used_within(h.around[-3]),
    "x = @a; if (p0 < 1) { repeat (p1) { if (p2 < 1) { call(); } } @b = x; }",
)

# Set C, one construct deep.
c01 = Fault(
    lambda h: h.inside("then") and h.listed_at >= 0 and h.result_used and h.read.indexed,
    "x = @a[p1]; if (p0 < 1) { y = call[a](); } return x + y;",
)
c02 = Fault(
    lambda h: h.inside("case") and h.kills_any and h.effects_after >= 1 and h.used_by("call"),
    "x = @a; switch (p0) { case 0 { call(); @b = 1; } default { } } call(x);",
)
c03 = Fault(
    lambda h: h.inside("loop") and h.back_edge >= 1 and h.indexed and h.read.guarded,
    "x = @a[0] guard (p2 < 9); repeat (p0) { @a[p1] = 1; } return x;",
)
c04 = Fault(
    lambda h: h.inside("exit") and h.around[-1].arm == 0 and h.write and h.effects_after >= 1,
    "x = @a; do { if (p1 < 1) { @a = 1; @b = 1; break; } i = i + 1; } while (i < p0); return x;",
)
c05 = Fault(
    lambda h: h.inside("else") and h.write and h.effects_before >= 1 and h.read.follows == "memory_phi",
    "if (p1 < 1) { @a = 2; } x = @a; if (p0 < 1) { } else { @b = 1; @a = 1; } return x;",
)

# Set C, two constructs deep.
c06 = Fault(
    lambda h: h.inside("loop", "default") and h.call and h.effects_before >= 1,
    "x = @a; repeat (p0) { switch (p1) { case 0 { } default { @b = 1; call(); } } } return x;",
)
c07 = Fault(
    lambda h: h.inside("else", "loop") and h.header and h.listed_at >= 0,
    "x = @a; if (p0 < 1) { } else { do { call[a](); i = i + 1; } while (i < p1); } return x;",
)
c08 = Fault(
    lambda h: h.inside("then", "else") and h.write and h.stateful,
    "x = @a; if (p0 < 1) { if (p1 < 1) { } else { @a = 1 state(p2); } } return x;",
)
c09 = Fault(
    lambda h: h.inside("case", "loop") and h.exits_of(h.around[-1]) >= 2 and h.write,
    "x = @a; switch (p0) { case 0 { repeat (p1) { if (p2 < 1) { break; } @a = 1; } } default { } } return x;",
)
c10 = Fault(
    lambda h: h.inside("exit", "switch") and h.call,
    "x = @a; repeat (p0) { if (p1 < 1) { switch (p2) { case 0 { call(); } default { } } break; } } return x;",
)
c11 = Fault(
    lambda h: h.both_inside("switch") and h.inside("if") and h.write and h.used_by("phi"),
    "switch (p0) { case 0 { call(); x = @a; if (p1 < 1) { @a = 1; } } default { } } return x;",
)
c12 = Fault(
    lambda h: h.inside("default", "then") and h.kills_any and h.read.follows == "write",
    "@a[p2] = 1; x = @a; switch (p0) { case 0 { } default { if (p1 < 1) { call(); } } } return x;",
)
c13 = Fault(
    lambda h: h.inside("loop", "loop") and h.call and h.used_within(h.around[-2]) and not h.used_within(h.around[-1]),
    "x = @a; repeat (p0) { repeat (p1) { call(); } @b = x; }",
)

# Set C, three constructs deep.
c14 = Fault(
    lambda h: h.inside("loop", "loop", "loop") and h.write,
    "x = @a; repeat (p0) { repeat (p1) { repeat (p2) { @a = 1; } } } return x;",
)
c15 = Fault(
    lambda h: h.inside("if", "else", "case") and h.call,
    "x = @a; if (p0 < 1) { if (p1 < 1) { } else { switch (p2) { case 0 { call(); } default { } } } } return x;",
)
c16 = Fault(
    lambda h: h.inside("switch", "loop", "then") and h.write,
    "x = @a; switch (p0) { case 0 { repeat (p1) { if (p2 < 1) { @a = 1; } } } default { } } return x;",
)
c17 = Fault(
    lambda h: h.inside("loop", "if", "exit") and h.around[-1].arm >= 1,
    "x = @a; repeat (p0) { if (p1 < 1) { repeat (p2) { if (p3 < 1) { @a = 1; break; } } } } return x;",
)
c18 = Fault(
    lambda h: h.both_inside("loop") and h.inside("loop", "else") and h.used_within(h.shared[-1]),
    "repeat (p0) { x = @a; repeat (p1) { if (p2 < 1) { } else { @a = 1; } } @b = x; }",
)
c19 = Fault(
    lambda h: h.inside("then", "switch", "if") and h.write and h.used_within(h.around[-3]),
    "x = @a; if (p0 < 1) { switch (p1) { case 0 { if (p2 < 1) { @a = 1; } } default { } } @b = x; }",
)
c20 = Fault(
    lambda h: h.inside("loop", "then", "then") and h.call and h.effects_after == 0,
    "x = @a; repeat (p0) { if (p1 < 1) { if (p2 < 1) { call(); } } } return x;",
)
