"""Numbers as attributes, so that a bug can need a value or a bound, and the cache of what hazards share."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Final

# Numbers from the first on have only lower bounds, and from the second on they are not told apart.
MANY: Final = 5
_MOST: Final = 16


def shared(describe: Callable[..., Iterable[str]]) -> Callable[..., frozenset[str]]:
    """For the attributes that many hazards of one graph have in common."""
    return lru_cache(maxsize=64)(lambda *arguments: frozenset(describe(*arguments)))


@cache
def count(what: str, value: int, least: int = 1) -> tuple[str, ...]:
    """The value and its lower bounds."""
    exact = [f"{what} is {value}"] * (value < MANY)
    return *exact, *(f"{what} is {bound} or more" for bound in range(least + 1, min(value, _MOST) + 1))


@cache
def number(what: str, value: int, least: int = 1) -> tuple[str, ...]:
    """With its upper bounds too."""
    return *count(what, value, least), *(f"{what} is {bound} or less" for bound in range(max(least + 1, value), MANY))


def rank(what: str, first: int, last: int, places: int) -> tuple[str, ...]:
    """Where something that spans the places `first` to `last`, counted from 0, stands among so many."""
    return *number(what, first + 1), *number(f"{what} from the end", places - last)
