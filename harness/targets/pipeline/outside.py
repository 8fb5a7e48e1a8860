"""Outside subjects: how they are spelt and started, and what they say that they support."""

import re
import shlex
import shutil
import sys
from typing import Any, Final

import msgspec
from msgspec import Struct

from harness.language.features import Feature
from harness.subjects import catalogue
from harness.subjects.catalogue import Role, built_in
from harness.targets.pipeline import protocol
from harness.targets.process import Child, Died, NoAnswer, describe
from oracles.errors import InputError, unknown_name
from oracles.graph import FORMS, STRATEGIES, Form, Graph, Node, Strategy
from oracles.serialization import decode_json, graph_to_json

# A JVM or a large import is no hang, so a new process first gets a trivial request, and this much longer for it.
STARTUP_SECONDS: Final = 5.0
_IMPORT_SECONDS: Final = 60
_TRIVIAL: Final = Graph([Node(0, "start", next=(2,)), Node(1, "const", value=0), Node(2, "return", (1,))])


class Supports(Struct, frozen=True):
    """The `supports` of a subject's first answer."""

    #: If it does not say, it gets those of `--features`.
    features: frozenset[Feature] | None = None
    strategies: tuple[Strategy, ...] = STRATEGIES
    forms: tuple[Form, ...] = FORMS
    #: False if it only chooses blocks, and leaves the order within them to us.
    order: bool = True


class Outsider(Struct, frozen=True):
    """Findings know it by its `name`. Its `spelling` says what runs, and may be a built-in subject."""

    role: Role
    name: str
    spelling: str
    supports: Supports = Supports()
    #: Why it did not say what it supports, if it gave no answer at all.
    silence: str = ""

    @property
    def is_python(self) -> bool:
        return not self.spelling.startswith("exec:") and not built_in(self.role, self.spelling)

    @property
    def flag(self) -> str:
        return self.name if self.name == self.spelling else f"{self.name}={self.spelling}"


def checked_name(role: Role, name: str) -> str:
    """The subject's one spelling. Raises `InputError` if there is no such subject."""
    if known := built_in(role, name):
        return known.name
    if not name.isprintable():
        raise InputError(f"the {role} {name!r} has a line break or another control character in its name")
    if ":" not in name and name not in protocol.installed(role):
        raise unknown_name(role, name.partition("+")[0], [*catalogue.NAMES[role], *protocol.installed(role)])
    return name


def name_and_spelling(role: Role, flag: str) -> tuple[str, str]:
    """Of `[NAME=]SUBJECT`."""
    named = re.fullmatch(r"([\w.-]+)=(.*)", flag, re.DOTALL)
    spelling = checked_name(role, named[2] if named else flag)
    if named and built_in(role, named[1]):
        raise InputError(f"{named[1]!r} is a built-in {role}; give yours another name")
    return named[1] if named else spelling, spelling


def greeted(role: Role, name: str, spelling: str, timeout: float) -> Outsider:
    """Starts it once, to hear what it supports. Raises `InputError` if it cannot be started."""
    if built_in(role, spelling):
        return Outsider(role, name, spelling)
    words, is_python = command(role, spelling), not spelling.startswith("exec:")
    if not words or not shutil.which(words[0]):
        raise InputError(f"the {role} {spelling!r} names no program that can be run")
    child = Child(words)
    try:
        line = child.ask(greeting(role), timeout + (_IMPORT_SECONDS if is_python else STARTUP_SECONDS))
    except NoAnswer as failure:
        if is_python and isinstance(failure, Died) and protocol.NOT_LOADED in failure.output:
            why = failure.output.rpartition(protocol.NOT_LOADED)[2].strip()
            raise InputError(f"the {role} {spelling!r} cannot be loaded: {why}") from None
        return Outsider(role, name, spelling, silence=describe(failure))
    finally:
        child.stop()
    try:
        answer = decode_json(line)
    except InputError:
        return Outsider(role, name, spelling, silence="its first line was no answer")
    return Outsider(
        role, name, spelling, supports_of(name, answer.get("supports") if isinstance(answer, dict) else None)
    )


def supports_of(name: str, declared: Any) -> Supports:
    try:
        supports = msgspec.convert(declared or {}, Supports)
    except msgspec.ValidationError as error:
        raise InputError(f"what {name} says that it supports cannot be used: {error}") from None
    if not supports.strategies or not supports.forms:
        raise InputError(f"{name} says that it supports no strategy, or no form")
    return supports


def greeting(role: Role) -> bytes:
    """An ordinary request, since a subject may refuse keys that it does not know."""
    request = {"graph": graph_to_json(_TRIVIAL), **({"strategy": "earliest"} if role == "scheduler" else {})}
    return msgspec.json.encode(request)


def command(role: Role, spelling: str) -> list[str]:
    if not spelling.startswith("exec:"):
        # -P keeps a `harness` folder of the user's own from hiding ours.
        return [sys.executable, "-P", "-m", protocol.__name__, role, spelling]
    try:
        return shlex.split(spelling.removeprefix("exec:"))
    except ValueError as error:
        raise InputError(f"the {role} {spelling!r} cannot be split into words: {error}") from None
