"""Expectations to and from the `key=value` words of a header line."""

import shlex
from difflib import get_close_matches
from typing import Final

from msgspec.structs import replace

from harness.replay.expectations import Clean, Diverges, Expectation, Fails, Places
from harness.subjects.catalogue import NAMES, REFERENCE, Role, built_in
from harness.subjects.defects import Defect
from harness.targets.pipeline.divergence import CLASSES
from harness.targets.pipeline.protocol import installed
from harness.targets.pipeline.setups import Setup
from oracles.errors import InputError, one_of, unknown_name
from oracles.graph import FORMS, STRATEGIES
from oracles.violations import KINDS

_SETUP_KEYS: Final = ("phase", "scheduler", "strategy", "form", "read-elimination")
# The keys of each sort of line, beyond those of the setup. The first is required, and tells the sorts apart.
_SORTS: Final = {
    "outcome": ("outcome", "cause"),
    "block": ("block", "read"),
    "divergence": ("divergence", "other-phase", "other-scheduler"),
}


def format_expectation(expectation: Expectation) -> str:
    setup = expectation.setup
    words: dict[str, object] = {"phase": setup.phase, "scheduler": setup.scheduler}
    if setup.phase == REFERENCE or setup.scheduler == REFERENCE:
        del words["phase" if setup.phase == REFERENCE else "scheduler"]
    if not (isinstance(expectation, Clean) and expectation.everywhere):
        words |= {"strategy": setup.strategy, "form": setup.form}
    if setup.read_elimination:
        words["read-elimination"] = "on"
    match expectation:
        case Clean():
            words["outcome"] = "clean"
        case Fails(_, kind, defects):
            words |= {"outcome": kind, "cause": ",".join(defects)} if defects else {"outcome": kind}
        case Places(_, read, block):
            words |= {"read": read, "block": "none" if block is None else f"B{block}"}
        case Diverges(_, other, cls):
            sides = {"other-phase": other.phase, "other-scheduler": other.scheduler}
            words |= {key: name for key, name in sides.items() if name != REFERENCE}
            words["divergence"] = cls or "none"
    return " ".join(f"{key}={shlex.quote(str(value))}" for key, value in words.items())


def parse_expectation(text: str) -> Expectation:
    try:
        words = {key: value for key, _, value in (word.partition("=") for word in shlex.split(text))}
    except ValueError as error:
        raise InputError(str(error).lower()) from None
    sort = next((key for key in _SORTS if key in words), "outcome")
    for key in words:
        one_of("key", key, (*_SETUP_KEYS, *_SORTS[sort]))
    if sort not in words:
        raise InputError("an expectation needs `outcome=`, `block=` or `divergence=`")
    setup = Setup(
        _subject("phase", words.get("phase")),
        _subject("scheduler", words.get("scheduler")),
        one_of("strategy", words.get("strategy", Setup().strategy), STRATEGIES),
        one_of("form", words.get("form", Setup().form), FORMS),
        one_of("setting", words.get("read-elimination", "off"), ("on", "off")) == "on",
    )
    if sort == "divergence":
        phase, scheduler = words.get("other-phase"), words.get("other-scheduler")
        other = replace(setup, phase=_subject("phase", phase), scheduler=_subject("scheduler", scheduler))
        cls = one_of("class", words[sort], (*CLASSES, "none"))
        return Diverges(setup, other, None if cls == "none" else cls)
    if sort == "block":
        block = None if words[sort] == "none" else _id("block", words[sort].removeprefix("B"))
        return Places(setup, _id("read", words.get("read", "")), block)
    if one_of("outcome", words[sort], ("clean", *KINDS)) == "clean":
        return Clean(setup, everywhere="strategy" not in words and "form" not in words)
    causes = [Defect(one_of("defect", name, map(str, Defect))) for name in words.get("cause", "").split(",") if name]
    return Fails(setup, words[sort], tuple(defect.value for defect in Defect if defect in causes))


def _subject(role: Role, name: str | None) -> str:
    name = name or REFERENCE
    if known := built_in(role, name):
        return known.name
    # An entry point may be installed only elsewhere, so another plain name is refused only if it looks like a slip.
    if (
        ":" not in name
        and get_close_matches(name.partition("+")[0], NAMES[role], cutoff=0.85)
        and name not in installed(role)
    ):
        raise unknown_name(role, name, NAMES[role])
    return name


def _id(key: str, digits: str) -> int:
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 12):
        raise InputError(f"`{key}=` needs a node id, not {digits!r}")
    return int(digits)
