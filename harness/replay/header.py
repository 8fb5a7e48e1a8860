"""Expectations to and from the `key=value` words of a header line."""

import re
import shlex
from typing import Final, assert_never

from harness.replay.expectations import Clean, Diverges, Expectation, Fails, ReadInBlock
from harness.subjects.defects import Defect
from harness.targets.table import DEFAULT, KINDS, kind_of
from harness.targets.target import CLASSES, Variant
from oracles import violations
from oracles.errors import InputError, one_of

# The keys of each form of line, beyond the variant's settings. The first is required, and identifies the form.
_KEYS_BY_FORM: Final = {"outcome": ("outcome", "cause"), "block": ("block", "read"), "divergence": ("divergence",)}


def format_expectation(expectation: Expectation) -> str:
    variant = expectation.variant
    words: dict[str, object] = {} if variant.target == DEFAULT else {"target": variant.target}
    words |= variant.settings
    match expectation:
        case Clean():
            words["outcome"] = "clean"
        case Fails(_, kind, defects):
            words |= {"outcome": kind, "cause": ",".join(defects)} if defects else {"outcome": kind}
        case ReadInBlock(_, read, block):
            words |= {"read": read, "block": "none" if block is None else f"B{block}"}
        case Diverges(_, cls):
            words["divergence"] = cls or "none"
        case _:
            assert_never(expectation)
    return " ".join(f"{key}={shlex.quote(str(value))}" for key, value in words.items())


def parse_expectation(text: str) -> Expectation:
    try:
        words = {key: value for key, _, value in (word.partition("=") for word in shlex.split(text))}
    except ValueError as error:
        raise InputError(str(error).lower()) from None
    sort, target = next((key for key in _KEYS_BY_FORM if key in words), "outcome"), words.pop("target", DEFAULT)
    variant = Variant(target, tuple((key, value) for key, value in words.items() if key not in _KEYS_BY_FORM[sort]))
    if sort not in words:
        raise InputError("an expectation needs `outcome=`, `block=` or `divergence=`")
    # A VM is named after its kind and its release. Any other name was given by a user, to a target of any kind.
    if (kind := re.sub(r"-(node)?[0-9]+$", "", target)) in KINDS:
        variant = kind_of(kind).checked(variant, may_be_general=words[sort] == "clean")
    if sort == "divergence":
        cls = one_of("class", words[sort], (*CLASSES, "none"))
        return Diverges(variant, None if cls == "none" else cls)
    if sort == "block":
        block = None if words[sort] == "none" else _id("block", words[sort].removeprefix("B"))
        return ReadInBlock(variant, _id("read", words.get("read", "")), block)
    if target == DEFAULT or not re.fullmatch("[a-z-]+", words[sort]):
        one_of("outcome", words[sort], ("clean", *violations.KINDS, *kind_of(DEFAULT).meanings))
    if words[sort] == "clean":
        return Clean(variant)
    causes = [Defect(one_of("defect", name, map(str, Defect))) for name in words.get("cause", "").split(",") if name]
    return Fails(variant, words[sort], tuple(defect.value for defect in Defect if defect in causes))


#: What every case expects, whether or not it says so.
ALWAYS: Final = parse_expectation("outcome=clean")


def _id(key: str, digits: str) -> int:
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 12):
        raise InputError(f"`{key}=` needs a node id, not {digits!r}")
    return int(digits)
