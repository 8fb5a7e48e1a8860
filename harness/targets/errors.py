"""Errors of subjects in words, for any target."""

import re
import traceback
from contextvars import ContextVar
from pathlib import Path
from typing import Final

from harness.dedup.signature import Signature
from harness.subjects.defects import Tripped
from oracles.errors import InputError

_debugs_next_crash: Final = ContextVar("debugs_next_crash", default=False)

_PYTHON_FRAME: Final = re.compile(r'File "(.*)", line \d+,? in (.*)\n(?: {4}(.*)\n)?')
# The innermost frame of a Java or JavaScript stack trace is its first.
_OTHER_FRAME: Final = re.compile(r"^\s+at ([^\s(]+) ?\(", re.MULTILINE)
# How `process.Child` words a death.
_DEATH: Final = re.compile(r"it (?:died of |(?=exited))(.*?) without answering(?:: (.*))?", re.DOTALL)


def describe_error(error: BaseException) -> str:
    """What was raised, and where."""
    if isinstance(error, (Tripped, InputError)):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"


def debug_first_crash() -> None:
    _debugs_next_crash.set(True)


def traceback_of(error: BaseException) -> str:
    """Of an error that a subject has just raised in this process."""
    if _debugs_next_crash.get():
        import pdb

        _debugs_next_crash.set(False)
        print(describe_error(error))
        pdb.post_mortem(error.__traceback__)
    return "".join(traceback.format_exception(error))


def normalized_message(message: str) -> str:
    """An error without its numbers and quoted parts, which vary with the case."""
    general = re.sub(r"'[^']*'|\"[^\"]*\"|[{[].*[]}]|\w*\d\w*", "_", message)
    return " ".join("".join(c if c.isprintable() else " " for c in general[:100]).split())


def crash_signature(message: str, log: str) -> Signature:
    """The error's type and the innermost frame if the log has a traceback, or else the message without its details.

    A signal and an exit code are kept. A line's number is not, since it would not last.
    """
    frame = ""
    if frames := _PYTHON_FRAME.findall(log):
        file, function, line = frames[0 if "most recent call first" in log else -1]
        frame = f"{function} of {Path(file).name}: {line.strip()[:100]}".removesuffix(": ")
    elif other := _OTHER_FRAME.search(log):
        frame = other[1][:100]
    if message.startswith("it answered nonsense"):
        return Signature("it answered nonsense")
    if death := _DEATH.fullmatch(message):
        return Signature(f"{death[1]}: {normalized_message(death[2])}" if death[2] and not frame else death[1], frame)
    return Signature(normalized_message(message).partition(":")[0] if frame else normalized_message(message), frame)
