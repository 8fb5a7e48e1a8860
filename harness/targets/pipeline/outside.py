"""Outside subjects: how they are spelt and started, and what they say that they support."""

import re
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.subjects import catalogue
from harness.subjects.catalogue import Role, built_in
from harness.targets import host
from harness.targets.connection import Connection, NotStarted, Supports, split_command
from harness.targets.pipeline import protocol
from harness.targets.process import Child, describe
from oracles.errors import InputError, unknown_name
from oracles.graph import Graph, Node
from oracles.serialization import graph_to_json

STARTUP_SECONDS: Final = 5.0
_TRIVIAL: Final = Graph([Node(0, "start", next=(2,)), Node(1, "const", value=0), Node(2, "return", (1,))])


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
    outsider = Outsider(role, name, spelling)
    if built_in(role, spelling):
        return outsider
    try:
        supports = connect(role, spelling, timeout).supports(f"the {role} {spelling!r}", is_function=outsider.is_python)
    except NotStarted as not_started:
        return replace(outsider, silence=describe(not_started.failure))
    return replace(outsider, supports=supports)


def connect(role: Role, spelling: str, timeout: float, startup: float = STARTUP_SECONDS) -> Connection:
    if spelling.startswith("exec:"):
        command = split_command(spelling.removeprefix("exec:"), f"the {role} {spelling!r}")
    else:
        command = host.command(protocol.__name__, role, spelling)
    # An ordinary request, since a subject may refuse keys that it does not know.
    handshake = {"graph": graph_to_json(_TRIVIAL), **({"strategy": "earliest"} if role == "scheduler" else {})}
    return Connection(Child(command), handshake, ("schedule", "graph"), timeout, startup)
