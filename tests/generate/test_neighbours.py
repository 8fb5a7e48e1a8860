"""Each way of varying a case makes the change that it names, and no other."""

import pytest

from harness.engines.settings import settings
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.generate.neighbours.locations import locations, references
from harness.generate.neighbours.loops import loops
from harness.generate.neighbours.nesting import nesting
from harness.language.features import ALL
from harness.language.runs import digest_of
from harness.language.syntax.parser import parse
from harness.language.validity import is_valid
from harness.targets.target import Variant

UPDATE = "x = @a; repeat (5) { @a = @a + p0; } @a = x;"
SUM = "for (i = 2; i < 9; i += 1) { x = x + i; } return x;"


def edited(text, ways, **changes):
    return next(ways(parse(text))).edit(parse(text), **changes)


@pytest.mark.parametrize(
    ("text", "ways", "changes", "expected"),
    [
        ("x = @a; call[a](); @a = x;", locations, {"kind": "static"}, "x = $moved0; call(); $moved0 = x;"),
        ("return @a[9];", locations, {"kind": "element of a parameter"}, "p0: int[]; return p0[1];"),
        ("int[]#0[3] = 1;", locations, {"kind": "view", "type": "short"}, "put_short(int[]#0, 6, 1);"),
        ("put_short(int[]#0, 6, 1);", locations, {"kind": "element"}, "short[]#1[3] = 1;"),
        ("put_short(int[]#0, 6, 1);", locations, {"type": "long"}, "put_long(int[]#0, 6, 1L);"),
        ("return @a[1];", locations, {"kind": "view of bytes"}, "return get_int(byte[]#1, 4);"),
        ("p0: object; p0.f = 1;", locations, {"kind": "volatile field"},
         "p0: object; .moved0: volatile int; p0.moved0 = 1;"),
        (UPDATE, locations, {"kind": "static", "type": "long"},
         "$moved0: long; x = $moved0; repeat (5) { $moved0 = $moved0 + to_long(p0); } $moved0 = x;"),
        ("int[]#0[0] = 2; return hash(int[]#0);", locations, {"type": "long"},
         "long[]#0[0] = 2L; return hash(long[]#0);"),
        ("return object#1.f;", references, {"source": "allocation"}, "held1 = new object; return held1.f;"),
        (SUM, loops, {"trips": "4", "step": "2"}, "for (i = 2; i < 10; i += 2) { x = x + i; } return x;"),
        ("for (i = 0; i < 8; i += 1) { int[]#0[i] = 1; }", loops, {"trips": "100 + an input"},
         "length: 132; for (i = 0; i < p0 + 100; i += 1) { int[]#0[i] = 1; }"),
        ("x = @a; return x;", nesting, {"nesting": "in a loop"}, "repeat (p0) { x = @a; } return x;"),
    ],
)  # fmt: skip
def test_an_edit(text, ways, changes, expected):
    assert edited(text, ways, **changes) == parse(expected)


@pytest.mark.parametrize("form", ["for", "while", "do-while", "break at the top", "break at the bottom"])
@pytest.mark.parametrize("more", [{}, {"step": "-1"}, {"counter": "long"}, {"nesting": "body in a branch"}])
def test_a_loop_in_another_form_has_the_same_trips(form, more):
    assert digest_of(edited(SUM, loops, form=form, **more), {0: 0}) == digest_of(parse(SUM), {})


def test_changes_that_do_not_fit_give_nothing():
    assert edited(SUM, loops, form="repeat") is None
    assert edited("repeat (3) { continue; }", loops, form="while") is None
    assert edited(UPDATE, locations, kind="static", type="byte") is None


def test_any_program_can_be_varied():
    made = []
    for number in range(12):
        program = generate(pick := seeded(7, number), ALL)
        for way in (way for ways in (locations, references, loops, nesting) for way in ways(program)):
            changes = {each.key: each.others[pick(len(each.others))] for each in way.aspects if each.others}
            made += [way.edit(program, **{key: value}) for key, value in changes.items()]
    assert sum(each is not None and is_valid(each) for each in made) > len(made) / 3


def test_settings_are_varied_by_what_a_sample_shows():
    def variant(**given):
        return Variant("vm", tuple(given.items()))

    own = variant(entry="cold", flags="+Stress,Unroll=2,Seed=1")
    sample = [variant(entry="osr", flags=f"Unroll=4,Seed={n},-Inline", rows="1,2/3") for n in range(9)]
    way = settings(own, sample, seeded(0))
    assert {each.key: each.others for each in way.aspects} == {
        "entry": ["osr"],
        "Stress": ["default"],
        "Unroll": ["Unroll=4", "default"],
        "further flags": ["drawn at random"],
        "rows": ["drawn at random"],
    }
    assert way.edit(own, Stress="default", entry="osr") == variant(entry="osr", flags="Unroll=2,Seed=1")
    drawn = dict(way.edit(own, **dict.fromkeys(["further flags", "rows"], "drawn at random")).settings)
    assert (set(drawn["flags"].split(",")), drawn["rows"]) == ({"+Stress", "Unroll=2", "Seed=1", "-Inline"}, "1,2/3")
