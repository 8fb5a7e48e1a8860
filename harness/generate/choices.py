"""Where the generator's choices come from. An engine is little more than such a source."""

import random
from collections.abc import Callable

# `pick(n)` gives an integer from 0 to n - 1. The grammar puts its simplest alternative at 0.
Pick = Callable[[int], int]


def seeded(seed: int, index: int | str = 0) -> Pick:
    """The choices of case `index` of a run. They depend on nothing else, on any platform."""
    uniform = random.Random(f"{seed}/{index}").random
    return lambda n: int(uniform() * n)
