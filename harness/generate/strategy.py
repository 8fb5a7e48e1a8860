"""The grammar as a Hypothesis strategy. Choices shrink towards 0, which is always the simplest alternative."""

from functools import cache

from hypothesis import strategies as st

from harness.generate.grammar import generate
from harness.language.features import NONE, Feature
from harness.language.tree import Program


def programs(features: frozenset[Feature] = NONE) -> st.SearchStrategy[Program]:
    """A Hypothesis strategy for valid programs, from the grammar that `schedfuzz fuzz` uses."""
    return _programs(features)


@st.composite
def _programs(draw: st.DrawFn, features: frozenset[Feature]) -> Program:
    return generate(lambda n: draw(_below(n)), features)


@cache
def _below(n: int) -> st.SearchStrategy[int]:
    return st.integers(0, n - 1)
