"""Runs a subject by name, whatever it is, and turns every way of not answering into a violation."""

import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from typing import Any, Final, Self, TypeVar

import msgspec

from harness.subjects import catalogue
from harness.subjects.catalogue import Role, built_in
from harness.targets.errors import describe_error
from harness.targets.pipeline import protocol
from harness.targets.process import Child, Hung, NoAnswer, describe
from oracles.errors import InputError, unknown_name
from oracles.graph import Graph, Node, Schedule, Strategy
from oracles.serialization import (
    decode_json,
    graph_to_json,
    schedule_from_json,
    schedule_to_json,
    unchecked_graph_from_json,
)
from oracles.violations import Crash, Timeout, Violation

DEFAULT_TIMEOUT: Final = 2.0
# A JVM or a large import is no hang, so a new process first gets a trivial request, and this much longer for it.
STARTUP_SECONDS: Final = 5.0
_IMPORT_SECONDS: Final = 60
_TRIVIAL: Final = Graph([Node(0, "start", next=(2,)), Node(1, "const", value=0), Node(2, "return", (1,))])

T = TypeVar("T")


class SubjectFailed(Exception):
    def __init__(self, violation: Violation) -> None:
        super().__init__(violation.message)
        self.violation = violation


def checked_name(role: Role, name: str) -> str:
    """The subject's one spelling. Raises `InputError` if there is no such subject."""
    if known := built_in(role, name):
        return known.name
    if not name.isprintable():
        raise InputError(f"the {role} {name!r} has a line break or another control character in its name")
    if ":" not in name and name not in protocol.installed(role):
        raise unknown_name(role, name.partition("+")[0], [*catalogue.NAMES[role], *protocol.installed(role)])
    return name


def check_start(role: Role, name: str) -> None:
    """Raises `InputError` if the outside subject cannot be started."""
    command = _command(role, name)
    if not command or not shutil.which(command[0]):
        raise InputError(f"the {role} {name!r} names no program that can be run")
    if not name.startswith("exec:"):
        try:
            code, output = Child(command).finish(_IMPORT_SECONDS)
        except Hung:
            raise InputError(f"the {role} {name!r} did not load within {_IMPORT_SECONDS} s") from None
        if code:
            raise InputError(f"the {role} {name!r} cannot be loaded: " + output.strip().rpartition("\n")[2])


def _command(role: Role, name: str) -> list[str]:
    if not name.startswith("exec:"):
        # -P keeps a `harness` folder of the user's own from hiding ours.
        return [sys.executable, "-P", "-m", protocol.__name__, role, name]
    try:
        return shlex.split(name.removeprefix("exec:"))
    except ValueError as error:
        raise InputError(f"the {role} {name!r} cannot be split into words: {error}") from None


class Runner:
    """Outside subjects run in processes of their own, except for the `functions` given here by role and name."""

    def __init__(
        self,
        timeout: float = DEFAULT_TIMEOUT,
        functions: Mapping[tuple[Role, str], protocol.Subject] | None = None,
    ) -> None:
        self._timeout = timeout
        self._functions = functions or {}
        self._children: dict[tuple[Role, str], Child] = {}
        # One that never answers is given the allowance for its start only once.
        self._never_started: set[Child] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for child in self._children.values():
            child.stop()

    def float_reads(self, name: str, graph: Graph) -> Graph:
        """Raises `SubjectFailed`. The result of an outside phase may have any shape."""
        if known := built_in("phase", name):
            return _guarded(catalogue.PHASES[known.base], graph, known.repairs)
        if function := self._functions.get(("phase", name)):
            return _guarded(lambda: unchecked_graph_from_json(graph_to_json(function(_copy(graph)))))
        return self._ask("phase", name, {"graph": graph.derived(_encoded)}, "graph", unchecked_graph_from_json)

    def schedule(self, name: str, graph: Graph, strategy: Strategy) -> Schedule:
        """Raises `SubjectFailed`."""
        if known := built_in("scheduler", name):
            return _guarded(catalogue.SCHEDULERS[known.base], graph, strategy, known.repairs)
        if function := self._functions.get(("scheduler", name)):
            return _guarded(lambda: schedule_from_json(schedule_to_json(function(_copy(graph), strategy))))
        request = {"graph": graph.derived(_encoded), "strategy": strategy}
        return self._ask("scheduler", name, request, "schedule", schedule_from_json)

    def _ask(self, role: Role, name: str, request: dict[str, Any], key: str, decode: Callable[[Any], T]) -> T:
        if (role, name) not in self._children:
            self._children[role, name] = Child(_command(role, name))
        child = self._children[role, name]
        try:
            if not child.is_running:
                allowance = 0 if child in self._never_started else STARTUP_SECONDS
                self._never_started.add(child)
                greeting = {"graph": graph_to_json(_TRIVIAL), **({"strategy": "earliest"} if key == "schedule" else {})}
                _exchange(child, greeting, self._timeout + allowance, key, decode)
                self._never_started.remove(child)
            answer = _exchange(child, request, self._timeout, key, decode)
        except Hung:
            raise SubjectFailed(Timeout(None, self._timeout)) from None
        except NoAnswer as failure:
            raise SubjectFailed(Crash(None, describe(failure))) from None
        if isinstance(answer, Crash):
            raise SubjectFailed(answer)
        return answer


def _exchange(child: Child, request: object, seconds: float, key: str, decode: Callable[[Any], T]) -> T | Crash:
    line = child.ask(msgspec.json.encode(request), seconds)
    try:
        answer = decode_json(line)
        if not isinstance(answer, dict):
            raise InputError("not an object")
        if child.has_answer:
            raise InputError("more than one line")
        return decode(answer.get(key)) if answer.get("error") is None else Crash(None, str(answer["error"])[:2000])
    except InputError as error:
        child.stop()  # It may be out of step with the requests.
        shown = line[:60].decode(errors="replace").strip()
        raise SubjectFailed(Crash(None, f"it answered nonsense ({error}): {shown!r}")) from None


def _guarded(function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise SubjectFailed(Crash(None, describe_error(error))) from None


def _copy(graph: Graph) -> Graph:
    """Nodes cannot be changed, but a careless subject could change the mapping that holds them."""
    return Graph(dict(graph.nodes))


def _encoded(graph: Graph) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(graph_to_json(graph)))
