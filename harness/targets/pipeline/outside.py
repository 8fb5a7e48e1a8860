"""Outside subjects: how they are named and started, and what they say that they support."""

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


class ExternalSubject(Struct, frozen=True):
    """Findings know it by its `name`. Its `spec` says what runs, and may be a built-in subject."""

    role: Role
    name: str
    spec: str
    supports: Supports = Supports()
    #: Why it did not say what it supports, if it gave no answer at all.
    startup_error: str = ""

    @property
    def is_python(self) -> bool:
        return not self.spec.startswith("exec:") and not built_in(self.role, self.spec)

    @property
    def flag(self) -> str:
        return self.name if self.name == self.spec else f"{self.name}={self.spec}"


def checked_name(role: Role, name: str) -> str:
    """The subject's canonical name. Raises `InputError` if there is no such subject."""
    if known := built_in(role, name):
        return known.name
    if not name.isprintable():
        raise InputError(f"the {role} {name!r} has a line break or another control character in its name")
    if ":" not in name and name not in protocol.installed(role):
        raise unknown_name(role, name.partition("+")[0], [*catalogue.NAMES[role], *protocol.installed(role)])
    return name


def name_and_spec(role: Role, flag: str) -> tuple[str, str]:
    """Of `[NAME=]SUBJECT`."""
    named = re.fullmatch(r"([\w.-]+)=(.*)", flag, re.DOTALL)
    spec = checked_name(role, named[2] if named else flag)
    if named and built_in(role, named[1]):
        raise InputError(f"{named[1]!r} is a built-in {role}; give yours another name")
    return named[1] if named else spec, spec


def after_handshake(role: Role, name: str, spec: str, timeout: float) -> ExternalSubject:
    """Starts it once, to hear what it supports. Raises `InputError` if it cannot be started."""
    external = ExternalSubject(role, name, spec)
    if built_in(role, spec):
        return external
    try:
        supports = connect(role, spec, timeout).supports(f"the {role} {spec!r}", is_function=external.is_python)
    except NotStarted as not_started:
        return replace(external, startup_error=describe(not_started.failure))
    return replace(external, supports=supports)


def connect(role: Role, spec: str, timeout: float, startup: float = STARTUP_SECONDS) -> Connection:
    if spec.startswith("exec:"):
        command = split_command(spec.removeprefix("exec:"), f"the {role} {spec!r}")
    else:
        command = host.command(protocol.__name__, role, spec)
    # An ordinary request, since a subject may refuse keys that it does not know.
    handshake = {"graph": graph_to_json(_TRIVIAL), **({"strategy": "earliest"} if role == "scheduler" else {})}
    return Connection(Child(command), handshake, ("schedule", "graph"), timeout, startup)
