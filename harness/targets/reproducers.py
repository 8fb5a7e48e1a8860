"""The words of a standalone program's header, for any VM."""

from textwrap import wrap
from typing import Final

_WIDTH: Final = 110
_LONGEST_STATE: Final = 300


def prose(text: str) -> list[str]:
    return wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def command_lines(command: str) -> list[str]:
    return ("    " + " \\\n        ".join(prose(command))).splitlines()


def difference(right: str, wrong: str) -> tuple[str, str]:
    """The parts of two final states that differ. `right` is empty if it is not known."""
    pairs = zip(right.split("; ") if right else (), wrong.split("; "), strict=False)
    if not (differing := [(expected, got) for expected, got in pairs if expected != got]):
        return "one digest", "another: a call saw other values, or a reference differs"
    expected, got = (", ".join(side)[:_LONGEST_STATE] for side in zip(*differing, strict=True))
    return expected, got
