"""The loops that programs for a VM invite optimizations with."""

import pytest

from harness.generate.builder import OPTIMIZATIONS, Builder
from harness.generate.choices import seeded
from harness.generate.ending import finished, result
from harness.generate.generators import loop_optimizations
from harness.language import tree
from harness.language.features import FEATURES, NONE, features_of
from harness.language.runs import Specification
from harness.language.validity import validate

LOOPS = ("vm", "with optimizations", "few loops")


def program_of(number, name, features, *policy):
    b = Builder(seeded(number), (*LOOPS, *policy), NONE, features)
    return finished(b, (*OPTIMIZATIONS.generators[name](b, 0), tree.Return(result(b))))


@pytest.mark.parametrize("feature", FEATURES)
def test_the_parts_of_a_loop_keep_to_the_features(feature):
    for number in range(25):
        validate(program := program_of(number, "unswitching", features := frozenset({"counted", feature})))
        assert features_of(program) <= features


@pytest.mark.parametrize("name", ["vectorization", "array_fill"])
def test_streams_and_the_accesses_beside_their_loop_stay_within_the_arrays(name, monkeypatch):
    off = "-index overruns", "-part in a construct", "-kill beside a loop", "-nullable parameter"
    off += ("-stream of another width",)
    monkeypatch.setattr(loop_optimizations, "PARTS", lambda b, streams: ())
    needs = OPTIMIZATIONS.needs[name] | {"wide", "views", "copy"}
    for number in range(100):
        validate(program := program_of(number, name, needs, "vectors", *off))
        specification = Specification(program)
        for value in (0, 3):
            assert not specification.throws(specification.run((value,) * len(specification.parameters)))
