"""The generator as a Hypothesis strategy. Choices shrink towards 0, which is always the simplest alternative."""

from functools import cache

from hypothesis import strategies as st

from harness.generate.choices import Policy
from harness.generate.grammar import generate
from harness.language.features import NONE, Feature
from harness.language.tree import Program


def programs(features: frozenset[Feature] = NONE, policy: Policy = ()) -> st.SearchStrategy[Program]:
    """A Hypothesis strategy for valid programs, from the generator that `schedfuzz fuzz` uses."""
    return _programs(features, policy)


@st.composite
def _programs(draw: st.DrawFn, features: frozenset[Feature], policy: Policy) -> Program:
    return generate(lambda n: draw(_below(n)), features, policy)


@cache
def _below(n: int) -> st.SearchStrategy[int]:
    return st.integers(0, n - 1)
