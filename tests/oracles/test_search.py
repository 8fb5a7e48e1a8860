"""The search for inputs tries what it has always tried.

A stored case expects a phase to fail, and does not say on which inputs. So a change to the search can stop it
from failing. `searches.json` has what each search here found, and a checksum of its runs. After a change that
`python -m benchmarks phases` shows to be for the better, run this module to record it.
"""

import json
import zlib
from itertools import islice
from math import nan
from pathlib import Path
from unittest.mock import patch

import pytest
from msgspec import to_builtins

from oracles import equivalence
from oracles.inputs import InputSearch, double_failures, input_rows
from tests.oracles.samples import sample, written
from tests.oracles.test_equivalence import ALIKE, DIFFERENT

RECORDED = Path(__file__).with_name("searches.json")
LOOP = "repeat (p0) { s = s + @a guard (p1 < 4); } return s;"
SEARCHES = {
    **ALIKE,
    **DIFFERENT,
    "speculation": (LOOP, "x = @a guard (p1 < 4); repeat (p0) { s = s + x; } return s;"),
    "speculation that always fails": (LOOP, "x = @a guard (p1 < p1); repeat (p0) { s = s + x; } return s;"),
    "loops that may not end": ("while (p0 < 3) { call(p1); } return 1 + 1;", "while (p0 < 3) { call(p1); } return 2;"),
    "a loop that stops ending": ("return p0;", "while (p0 == 3) { } return p0;"),
    "another argument": ("call(1); call(p0); return 0;", "call(1); call(p0 + 1); return 0;"),
    "a call that is lost": ("call(1); call(2); return 0;", "call(1); return 0;"),
    "a call that is made up": ("call(1); return 0;", "call(1); call(2); return 0;"),
    "another frame state": ("@a = 1 state(p0); return 0;", "@a = 1 state(p0 + 1); return 0;"),
    "a write without its state": ("@a = 1 state(p0); @b = 1 state(p0); @b = 980;", "@a = 1 state(p0);"),
    "every sort of input": (
        """p0: int[]?; $d: double; $o: object; .n: object;
        x = $o; repeat (p1) { x = x.n; } if (x == object#null) { return 3; }
        try { y = throwing call(); } catch (e) { if (e < p0.length) { return 1; } }
        if ($d < 2.5D) { return 2; } switch (y + p0[1] - p12) { case 0 { @a = 1; } default { } } return 1 + 1;""",
    )
    * 2,
    "one check": ("return p1 / p0;",) * 2,
    "a static that only the result reads": ("return 0;", "return $s * 0;"),
    "an endless loop that gives way": ("while (0 < 1) { @a = 1; } return 0;", "@a = 2; call(); return 0;"),
    "a quiet endless loop": ("repeat (2) { } while (p0 < 3) { } return p1;",) * 2,
    "a guard ahead of a call": ("call[](); return @a guard (p0 < 1);", "x = @a guard (p0 < 1); call[](); return x;"),
    "a stricter guard ahead of a call": (
        "call[](); return @a guard (p0 < 9);",
        "x = @a guard (p0 < 8); call[](); return x;",
    ),
    "a guard in a state that never was": (
        "call[](); @b = 1; return @a guard (2 < 1);",
        "@b = 1; x = @a guard (2 < 1); call[](); return x;",
    ),
    "two checks in their order": ("return 1 / p0 + 1 / p1 + 1 / p2;",) * 2,
}


def searched(name, effort=1, **limits):
    runs, run = [], equivalence._Comparison._run

    def recording(self, graph, order, inputs, fuel, **options):
        trace = run(self, graph, order, inputs, fuel, **options)
        runs.append((order.__name__, inputs, fuel, str(trace), self._steps))
        return trace

    before, after = map(sample, SEARCHES[name])
    limits = {"MAX_INPUTS": 48, "MAX_STEPS": 20_000, "_FIRST_FUEL": 400, **limits}
    with patch.object(equivalence._Comparison, "_run", recording), patch.multiple(equivalence, **limits):
        found = equivalence.find_counterexample(before.lowered, after.floated, effort)
    return {"found": to_builtins(found), "runs": len(runs), "checksum": zlib.crc32(repr(runs).encode())}


def aimed_and_mutated():
    """Of a search on its own, which is told that `x - y` and `z` are compared with 0."""
    search = InputSearch([{"x": 1, "y": 90, "z": 2**40}, {"x": 7, "y": 7, "z": 0}], [50], wide={"z"})
    for inputs in islice(search.candidates(), 300):
        search.observe(
            inputs, {1: (["x", "y"], inputs["x"] - inputs["y"]), 2: (["z"], inputs["z"]), 3: ([], inputs["y"])}
        )
        search.favour(inputs, [inputs["x"] % 3])
        yield inputs


def everything_else():
    return {
        "with more effort": searched("loops that may not end", effort=2, MAX_STEPS=6000),
        "with wasted steps": searched("a quiet endless loop", effort=2, MAX_STEPS=30_000),
        "with more inputs": searched("two checks in their order", effort=2, MAX_INPUTS=20),
        "alone": zlib.crc32(repr([*aimed_and_mutated()]).encode()),
    }


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_runs_as_it_was_recorded(name):
    assert searched(name) == json.loads(RECORDED.read_text())[name]


def test_effort_and_mutations_are_as_they_were_recorded():
    assert everything_else().items() <= json.loads(RECORDED.read_text()).items()


def test_the_standard_rows_are_as_they_were_recorded():
    assert input_rows([0, 1, 5]) == [
        (2, 2, 2), (1, 2, 3), (0, 1, 0), (1, -1, -1), (-1, 1, 1), (17, 2, 24), (5, 3, 1), (2, 5, 2), (1, 0, 4),
        (3, 0, 7), (2, 5, 3), (5, 2, 3), (1, 2, 7), (2, 1, 5), (3, 2, 1), (7, 7, 0),
    ]  # fmt: skip


def test_each_pair_of_inputs_fails_in_each_way():
    assert [*double_failures((5, 6, 7))][:5] == [(0, 0, 7), (0, -1, 7), (-1, 0, 7), (-1, -1, 7), (0, 6, 0)]


def test_a_search_without_inputs_ends():
    assert [*InputSearch([{}], [], ()).candidates()] == [{}]


def test_a_search_ends_at_its_limit_of_inputs(monkeypatch):
    monkeypatch.setattr(equivalence, "MAX_INPUTS", 5)
    graph = sample("return p0 + p1;").lowered
    assert equivalence.find_counterexample(graph, graph) == 5


def test_the_inputs_of_a_comparison_are_those_near_it():
    chain = "\n".join(f"{id} add inputs={id + 1}" for id in range(100, 199))
    graph = written(
        f"{chain}\n199 param index=0\n99 add inputs=100\n200 returned\n201 caught\n202 read location=pool[1]",
    )
    comparison = equivalence._Comparison(sample("call(); return p0;").lowered, sample("return 0;").lowered)
    found = [comparison._inputs_of(graph, root) for root in (100, 99, 200, 201, 202)]
    assert found == [["p0"], [], ["calls"], ["calls"], []]


def test_only_what_is_compared_with_0_may_be_null():
    graph = written("""
    0 const value=0
    1 const value=1
    2 read location=object[1]
    3 proxy inputs=2
    4 phi inputs=3,4
    5 equal inputs=4,0
    6 read location=.f
    7 equal inputs=6,1
    8 less inputs=6,0
    """)
    assert equivalence._tested_for_null(graph) == {"object[]"}


def test_nan_is_one_value_and_has_no_distance():
    assert [equivalence._differ(*pair) for pair in ((nan, nan), (nan, 1.0), (1, 1))] == [False, True, False]
    assert [*map(equivalence._as_int, (nan, "a", 2.5))] == [0, 0, 2]


if __name__ == "__main__":
    found = {name: searched(name) for name in SEARCHES} | everything_else()
    RECORDED.write_text("{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in found.items()) + "\n}\n")
