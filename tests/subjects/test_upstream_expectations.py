"""What Graal's own tests expected of `killmap` and `killset` (2013) and of `iterative` (2015)."""

import pytest

from harness.targets.pipeline.setups import Setup
from tests.support import compilation_of

LOOP = "while (i < p0) {{ i = i + 1; {} }}".format
IN_2013, IN_2015 = ("killmap", "killset"), ("iterative",)
BOTH = IN_2013 + IN_2015

# The schedulers, the program, and: blocks, a read in the start block, in every return block, with the first write.
EXPECTATIONS = {
    "Simple": (BOTH, "x = @a; @a = 1; return x;", 1, True, True, True),
    "Simple with states": (BOTH, "x = @a; @a = 1 state(x); return x;", 1, True, True, True),
    "Split1": (BOTH, "x = @a; if (p0) { @a = 1; } else { @b = 1; } return x;", None, True, False, None),
    "Split2": (IN_2013, "x = @a; if (p0) { @c = 1; } else { @b = 1; } return x;", None, False, True, None),
    "Split2 2015": (IN_2015, "x = @a; if (p0) { @c = 1; } else { @b = 1; } @d = 1; return x;", None, False, True, None),
    "Loop1": (BOTH, f"x = @a; {LOOP('if (p1) { @b = 1; continue; } else { @a = 1; continue; }')} return x;", 6, True, False, None),
    "Loop2": (BOTH, f"x = @a; {LOOP('if (p1) { @b = 1; continue; } else { @c = 1; continue; }')} return x;", 6, False, True, None),
    "Loop3": (IN_2013, f"{LOOP('if (i - @a == 0) { break; } j = j + 1;')} return j;", 7, True, False, None),
    "Loop3 2015": (IN_2015, f"{LOOP('if (i - @a == 0) { return j; } j = j + 1;')} return j;", 6, True, False, None),
    "IfRead1": (IN_2013, "x = @a; if (p0) { @a = 1; } return x;", 4, True, None, False),
    "IfRead1 2015": (IN_2015, "x = @a; if (p0) { @a = 1; return x; } return x;", 3, True, None, False),
    "IfRead2": (IN_2013, "if (p0) { @a = 1; } else { x = @a; } return x;", 4, False, False, False),
    "IfRead2 2015": (IN_2015, "if (p0) { @a = 1; return 0; } return @a;", 3, False, False, False),
    "IfRead3": (BOTH, "if (p0) { @a = 1; } x = @a; @a = 2; return x;", 4, False, True, None),
    "IfRead4": (IN_2013, "if (p0) { x = @a; @a = 1; } else { x = 16; } return x;", 4, False, False, True),
    "IfRead4 2015": (IN_2015, "if (p0) { x = @a; @a = 1; return x; } return 16;", 3, False, False, True),
    "IfRead5": (BOTH, "if (p0) { @a = 1; } return @a;", 4, False, True, False),
    "Proxy1": (IN_2013, "while (@a < @b) { @b = @b - 1; } @b = @b + 1;", None, True, True, None),
    "AntiDependency": (IN_2015, "x = @a; @a = 1; if (p0) { @b = 1; } @c = 1; return x;", 4, True, None, True),
    "Loop7": (IN_2015, f"x = @a; {LOOP('if (p1) { @b = 1; break; } repeat (p2) { @a = 1; }')} return x;", 10, True, False, None),
}  # fmt: skip


def scheduled(text, scheduler, strategy="latest-out-of-loops"):
    """Each block as a list of ops, the start block first."""
    run = compilation_of(text).run(Setup(scheduler=scheduler, strategy=strategy, form="memory-proxies"))
    assert run.violations == []
    return [[run.graph.nodes[id].op for id in listed] for _, listed in sorted(run.schedule.items())]


@pytest.mark.parametrize(
    ("name", "scheduler"), [(name, scheduler) for name, row in EXPECTATIONS.items() for scheduler in row[0]]
)
def test_memory_schedule(name, scheduler):
    _, text, *expected = EXPECTATIONS[name]
    blocks = scheduled(text, scheduler)
    found = (
        len(blocks),
        "floating_read" in blocks[0],
        all("floating_read" in block for block in blocks if "return" in block),
        next(("floating_read" in block for block in blocks if "write" in block), None),
    )
    assert [value if wanted is not None else None for value, wanted in zip(found, expected, strict=True)] == expected


@pytest.mark.parametrize("scheduler", BOTH)
def test_a_read_stays_between_its_writes(scheduler):
    (block,) = scheduled("@a = 1;" * 5 + "x = @a;" + "@a = 2;" * 3 + "return x;", scheduler)
    assert [op for op in block if op in ("write", "floating_read")] == ["write"] * 5 + ["floating_read"] + ["write"] * 3


def test_without_hoisting_a_read_sinks_to_its_return():
    text = "@a = 1; while (i < 100) { if (i == 10) { return @a; } s = s + i; i = i + 1; } return s;"
    (block,) = [block for block in scheduled(text, "iterative", "latest") if "floating_read" in block]
    assert "return" in block


@pytest.mark.parametrize(
    ("scheduler", "strategy"),
    [("killset", "latest-out-of-loops"), ("conservative", "latest-out-of-loops"), ("iterative", "latest")],
)
def test_a_read_comes_before_the_release_of_a_lock(scheduler, strategy):
    (block,) = scheduled("call() state(p0); x = @a; call() state(p0); return x;", scheduler, strategy)
    assert [op for op in block if op in ("call", "floating_read")] == ["call", "floating_read", "call"]
