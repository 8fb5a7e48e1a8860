"""Where the generator's choices come from, and how the table of weights turns them into decisions."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from harness.generate.policies import POLICIES
from harness.generate.weights import BUILT_BY, WEIGHTS, Row

T = TypeVar("T")
# `pick(n)` gives an integer from 0 to n - 1. The simplest alternative is at 0, which is where Hypothesis shrinks to.
Pick = Callable[[int], int]
# Names of `POLICIES`, of which the later prevail. `-name` switches off the chance or the generator of that name.
Policy = tuple[str, ...]


def seeded(seed: int, index: int | str = 0) -> Pick:
    """The choices of case `index` of a run. They depend on nothing else, on any platform."""
    uniform = random.Random(f"{seed}/{index}").random
    return lambda n: int(uniform() * n)


@lru_cache(maxsize=1024)
def weights_of(policy: Policy) -> Mapping[str, Row]:
    rows = dict(WEIGHTS)
    for name in policy:
        if not name.startswith("-"):
            rows |= POLICIES[name]
    for off in [off for name in policy if name.startswith("-") for off in (name[1:], *BUILT_BY.get(name[1:], ()))]:
        for name, row in rows.items():
            if isinstance(row, dict) and off in row:
                rows[name] = row | {off: 0}
            elif isinstance(row, tuple) and name == off:
                rows[name] = (0,)
    return rows


def share(name: str, outcome: str) -> float:
    """The probability of an outcome, in a row that is the same for all programs."""
    outcomes = Swarm(seeded(0)).outcomes(name)
    return outcomes.count(outcome) / len(outcomes)


class Swarm:
    """One draw of the weights, as in swarm testing: a program has only some constructs, so those meet often.

    A row is drawn when it is first needed. No other code calls a `Pick`.
    """

    def __init__(self, pick: Pick, policy: Policy = ()) -> None:
        self._pick, self._policy, self._rows = pick, policy, weights_of(policy)
        self._percents: dict[str, int] = {}
        self._outcomes: dict[str, list[Any]] = {}
        self._fixed: dict[str, Any] = {}

    @contextmanager
    def under(self, *policy: str) -> Iterator[None]:
        """Within this scope the rows of these policies prevail, and are drawn anew."""
        outer = self._policy, self._rows, self._percents, self._outcomes
        replaced = {name for each in policy for name in POLICIES[each]}
        self._policy += policy
        self._rows = weights_of(self._policy)
        self._percents = {name: drawn for name, drawn in outer[2].items() if name not in replaced}
        self._outcomes = {name: drawn for name, drawn in outer[3].items() if name not in replaced}
        yield
        outer[2].update({name: drawn for name, drawn in self._percents.items() if name not in replaced})
        outer[3].update({name: drawn for name, drawn in self._outcomes.items() if name not in replaced})
        self._policy, self._rows, self._percents, self._outcomes = outer

    def chance(self, name: str) -> bool:
        percent = self._percents.get(name)
        if percent is None:
            row = self._rows[name]
            assert isinstance(row, tuple)
            percent = self._percents[name] = self.one_of(row)
        return percent == 100 or (percent > 0 and self._pick(100) >= 100 - percent)

    def outcomes(self, name: str) -> list[Any]:
        """Those of a distribution, each as often as its weight."""
        outcomes = self._outcomes.get(name)
        if outcomes is None:
            row, outcomes = self._rows[name], []
            assert isinstance(row, dict)
            for outcome, weight in row.items():
                outcomes += [outcome] * (weight if isinstance(weight, int) else self.one_of(weight))
            self._outcomes[name] = outcomes
        return outcomes

    def choose(self, name: str) -> Any:
        """If a policy has switched every outcome off, they are all equally likely."""
        return self.one_of(self.outcomes(name) or list(self._rows[name]))

    def fixed(self, name: str) -> Any:
        """An outcome that is chosen once for the whole program."""
        if name not in self._fixed:
            self._fixed[name] = self.choose(name)
        return self._fixed[name]

    def below(self, bound: int) -> int:
        return self._pick(bound) if bound > 1 else 0

    def one_of(self, options: Sequence[T]) -> T:
        return options[self._pick(len(options))] if len(options) > 1 else options[0]

    def shuffled(self, things: Sequence[T]) -> list[T]:
        return [things[position] for position in self.sample(range(len(things)), len(things))]

    def sample(self, options: Sequence[T], count: int) -> list[T]:
        """Up to `count` different options. One that is listed twice is twice as likely."""
        chosen: list[T] = []
        while options and len(chosen) < count:
            chosen.append(last := self.one_of(options))
            options = [option for option in options if option != last]
        return chosen
