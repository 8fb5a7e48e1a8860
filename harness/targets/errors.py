"""Errors of subjects in words, for any target."""

import re
import traceback
from pathlib import Path

from harness.subjects.defects import Tripped
from oracles.errors import InputError


def describe_error(error: BaseException) -> str:
    """What was raised, and where."""
    if isinstance(error, (Tripped, InputError)):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"


def error_outline(message: str) -> str:
    """An error without its numbers and quoted parts, which vary with the case."""
    general = re.sub(r"'[^']*'|\"[^\"]*\"|[{[].*[]}]|\w*\d\w*", "_", message)
    return " ".join("".join(c if c.isprintable() else " " for c in general[:100]).split())
