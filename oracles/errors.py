"""The one error that users are meant to see, and the limits that can raise it."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

Name = TypeVar("Name", bound=str)

# Bounds the memory that one graph, one JSON line or one subject's answer takes while it is decoded.
MAX_JSON_BYTES = 64 * 2**20
# Bounds the time that one graph takes. The largest methods of real compilers are ten times smaller.
MAX_NODES = 500_000
# Walks over program trees and loop nests recurse, so this keeps them within Python's stack.
MAX_NESTING = 200


class InputError(ValueError):
    """A file, name or option that cannot be used. The message says where and why."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(choices) or 'none'}"
    return InputError(f"unknown {what} {name!r}; {hint}")


def one_of(what: str, name: str, known: Iterable[Name]) -> Name:
    choices = list(known)
    if name not in choices:
        raise unknown_name(what, name, choices)
    return next(choice for choice in choices if choice == name)
