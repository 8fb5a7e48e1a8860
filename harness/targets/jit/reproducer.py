"""Makes a finding ready to send upstream: a standalone program, tried by itself with the optimizer and without."""

import re
from collections.abc import Iterator
from textwrap import wrap
from typing import Any, Final

from msgspec.structs import asdict, replace

from harness.language.emit.checking import SHOWN, WRONG
from harness.targets.jit.driver import Failed, Reproducer, WrongValue
from harness.targets.process import Exit

_WRONG: Final = re.compile(rf"^(?:Error: )?{WRONG}(digest\(.*?\)) must be .*?: (.*)$", re.MULTILINE)
# An uncaught exception, as a JVM and as node print it.
_THROWN: Final = re.compile(r'^(?:Exception in thread "main" (.*)|(\w*Error\b.*)\n +at )', re.MULTILINE)
# A program that has hung once is given only this long by itself. Without a fault it takes under a second.
_HANG_SECONDS: Final = 10
_WIDTH: Final = 110
_DIFFERENCES_SHOWN: Final = 8


def with_reproducer(failed: Failed, reproducer: Reproducer, compiler: str, seconds: float) -> Failed:
    alone = reproducer.run(min(seconds, _HANG_SECONDS) if failed.kind == "timeout" else max(seconds, _HANG_SECONDS))
    fails_alone = _fails(failed, alone, reproducer.message)
    if fails_alone and failed.kind != "timeout":
        reproducer, alone = _trimmed(failed, reproducer, alone)
    wrong = reproducer.wrong_value(alone.output) if reproducer.wrong_value else None
    interpreted = reproducer.interpret(max(seconds, _HANG_SECONDS))
    evidence: dict[str, Any] = {
        "vm": reproducer.vm,
        "command": reproducer.commands[-1],
        "fails_alone": fails_alone,
        "passes_in_the_interpreter": interpreted.code == 0,
    }
    explanation = failed.explanation
    if wrong := wrong or _from_states(alone.output, interpreted.output):
        evidence |= asdict(wrong)
        if failed.kind == "wrong-result" and not failed.is_ours:
            explanation = f"{wrong.call} must leave {wrong.expected}, but leaves {wrong.got}"
    if not evidence["fails_alone"]:
        explanation += "; the standalone program did not fail by itself"
    control = "passes" if evidence["passes_in_the_interpreter"] else "fails too"
    header = [
        *_wrapped(f"{compiler} {failed.kind.replace('-', ' ')}, found and reduced by schedfuzz: {explanation}."),
        "",
        f"Seen on {reproducer.vm}:",
        "",
        *how_to_run(reproducer),
        "",
        f"With {reproducer.unoptimized} it {control}.",
    ]
    files = {**failed.files, reproducer.suffix: reproducer.source(header).encode(errors="replace")}
    return replace(failed, explanation=explanation, evidence=failed.evidence | evidence, files=files)


def how_to_run(reproducer: Reproducer) -> list[str]:
    """As indented lines for a shell."""
    return [
        line for each in reproducer.commands for line in ("    " + " \\\n        ".join(_wrapped(each))).splitlines()
    ]


def _fails(failed: Failed, alone: Exit, message: str | None) -> bool:
    if failed.kind == "timeout":
        return alone.code is None
    if message and message in alone.output:
        return True
    if failed.kind.endswith("crash"):
        return bool(alone.code)
    return bool(alone.code and (_WRONG.search(alone.output) or _THROWN.search(alone.output)))


def _trimmed(failed: Failed, whole: Reproducer, ended: Exit) -> tuple[Reproducer, Exit]:
    if not whole.trimmed:
        return whole, ended

    def is_alike(other: Reproducer, again: Exit) -> bool:
        return _fails(failed, again, other.message) and _symptom(other, again) == _symptom(whole, ended)

    smaller = whole.trimmed(ended.output, lambda other: is_alike(other, other.run(_HANG_SECONDS)))
    return (smaller, again) if is_alike(smaller, again := smaller.run(_HANG_SECONDS)) else (whole, ended)


def _symptom(reproducer: Reproducer, ended: Exit) -> object:
    """What a trimmed program must keep: the way in which it ends, and the call that is wrong."""
    wrong = reproducer.wrong_value(ended.output) if reproducer.wrong_value else None
    marks = [mark in ended.output for mark in ("A fatal error has been", "Could not create the Java Virtual")]
    return ended.code, marks, wrong and wrong.call


def _from_states(output: str, interpreted: str) -> WrongValue | None:
    if not (wrong := _WRONG.search(output)):
        return None
    right = re.search(rf"^{SHOWN}{re.escape(wrong[1])} is .*?: (.*)$", interpreted, re.MULTILINE)
    return WrongValue(wrong[1], *difference(right[1] if right else "", wrong[2]))


def difference(right: str, wrong: str) -> tuple[str, str]:
    """The first few values that differ between two final states. `right` is empty if it is not known."""
    pairs = zip(_values(right), _values(wrong), strict=False) if right else ()
    if not (differing := [(expected, got) for expected, got in pairs if expected != got]):
        return "one digest", "another: a call saw other values, or a reference differs"
    more = f" and {len(differing) - _DIFFERENCES_SHOWN:,} more" if len(differing) > _DIFFERENCES_SHOWN else ""
    expected, got = (", ".join(side) + more for side in zip(*differing[:_DIFFERENCES_SHOWN], strict=True))
    return expected, got


def _values(state: str) -> Iterator[str]:
    """Of a state such as `a = 1; b = [2, 3]`, whose brackets are optional, with each element of an array apart."""
    for part in state.split("; "):
        if array := re.fullmatch(r"(.*?) = \[?(.*,.*?)\]?", part):
            yield from (f"{array[1]}[{index}] = {each.strip()}" for index, each in enumerate(array[2].split(",")))
        else:
            yield part


def _wrapped(text: str) -> list[str]:
    return wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
