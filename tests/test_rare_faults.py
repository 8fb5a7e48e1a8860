"""Each planted fault is real, and too rare for the plainest programs to expose."""

from functools import cache

import pytest

import schedfuzz
from benchmarks import rare_faults

PLAIN = [
    "@a = 1;",
    "if (p0 < 1) { @a = 1; }",
    "if (p0 < 1) { } else { @a = 1; }",
    "switch (p0) { case 0 { @a = 1; } default { } }",
    "switch (p0) { case 0 { } default { @a = 1; } }",
    "repeat (p0) { @a = 1; }",
    "while (i < p0) { @a = 1; i = i + 1; }",
    "do { @a = 1; i = i + 1; } while (i < p0);",
]


@cache
def graph_of(program, form):
    return schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(program)), form=form)


def violations(scheduler, program, form):
    graph = graph_of(program, form)
    return {
        violation.kind
        for strategy in ("latest", "latest-out-of-loops")
        for violation in schedfuzz.check_schedule(graph, scheduler(graph, strategy))
    }


@pytest.mark.parametrize("name", [name for names in rare_faults.SETS.values() for name in names])
def test_a_fault_is_exposed_by_its_own_program_and_by_no_plain_one(name):
    fault = getattr(rare_faults, name)
    for form in ("open", "closed"):
        assert violations(fault, fault.program, form) == {"stale-read"}
    for kill in PLAIN:
        assert violations(fault, f"x = @a; {kill} return x;", "open") == set()
