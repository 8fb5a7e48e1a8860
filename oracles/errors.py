"""The one error that users are meant to see, and the limits that can raise it."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

Name = TypeVar("Name", bound=str)

# These two bound the memory that one file, line or answer takes. Decoded, a value can take twenty times its bytes.
MAX_JSON_BYTES = 64 * 2**20
MAX_JSON_VALUES = 4_000_000
# Bounds the time that one graph takes. By default C2 gives up on a method at 80,000 nodes.
MAX_NODES = 500_000
# A phase keeps a last access for each location in each block, so its time and memory grow with their product.
# At this limit it takes about 2 GB.
MAX_BLOCKS_TIMES_LOCATIONS = 50_000_000
# Walks over program trees and loop nests recurse, so this keeps them within Python's stack.
MAX_NESTING = 200


class InputError(ValueError):
    """A file, name or option that cannot be used. The message says where and why."""


class TooLarge(InputError):
    """A limit that only the work on an input can show it to pass. The subject that meets it is not at fault."""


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
