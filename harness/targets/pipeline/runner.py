"""Runs a subject by name, whatever it is, and turns every way of not answering into a violation."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any, Final, Self, TypeVar

import msgspec

from harness.subjects import catalogue
from harness.subjects.catalogue import Role, built_in
from harness.targets.pipeline import protocol
from harness.targets.process import LineProcess, SubjectFailed
from oracles.errors import InputError, unknown_name
from oracles.graph import Graph, Node, Schedule, Strategy
from oracles.serialization import (
    decode_json,
    graph_to_json,
    schedule_from_json,
    schedule_to_json,
    unchecked_graph_from_json,
)
from oracles.violations import Crash

DEFAULT_TIMEOUT: Final = 2.0
_IMPORT_SECONDS: Final = 60
_TRIVIAL: Final = Graph([Node(0, "start", next=(2,)), Node(1, "const", value=0), Node(2, "return", (1,))])

T = TypeVar("T")


def checked_name(role: Role, name: str) -> str:
    """The subject's one spelling. Raises `InputError` if there is no such subject, or it cannot be started."""
    if known := built_in(role, name):
        return known.name
    if not name.isprintable():
        raise InputError(f"the {role} {name!r} has a line break or another control character in its name")
    if ":" not in name and name not in protocol.installed(role):
        raise unknown_name(role, name.partition("+")[0], [*catalogue.NAMES[role], *protocol.installed(role)])
    command = _command(role, name)
    if not command or not shutil.which(command[0]):
        raise InputError(f"the {role} {name!r} names no program that can be run")
    if not name.startswith("exec:"):
        try:
            trial = subprocess.run(command, input=b"", capture_output=True, timeout=_IMPORT_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise InputError(f"the {role} {name!r} did not load within {_IMPORT_SECONDS} s") from None
        if trial.returncode:
            cause = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the {role} {name!r} cannot be loaded: {cause}")
    return name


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
        self._processes: dict[tuple[Role, str], LineProcess] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for process in self._processes.values():
            process.stop()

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

    def _ask(self, role: Role, name: str, request: object, key: str, decode: Callable[[Any], T]) -> T:
        if (role, name) not in self._processes:
            greeting = {"graph": graph_to_json(_TRIVIAL), **({"strategy": "earliest"} if role == "scheduler" else {})}
            self._processes[role, name] = LineProcess(
                _command(role, name), self._timeout, msgspec.json.encode(greeting)
            )
        line = self._processes[role, name].ask(msgspec.json.encode(request))
        try:
            answer = decode_json(line)
            if not isinstance(answer, dict):
                raise InputError("not an object")
            if answer.get("error") is not None:
                raise SubjectFailed(Crash(None, str(answer["error"])[:2000]))
            return decode(answer.get(key))
        except InputError as error:
            self._processes[role, name].stop()  # It may be out of step with the requests.
            shown = line[:60].decode(errors="replace").strip()
            raise SubjectFailed(Crash(None, f"it answered nonsense ({error}): {shown!r}")) from None


def _guarded(function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise SubjectFailed(Crash(None, protocol.describe(error))) from None


def _copy(graph: Graph) -> Graph:
    """Nodes cannot be changed, but a careless subject could change the mapping that holds them."""
    return Graph(dict(graph.nodes))


def _encoded(graph: Graph) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(graph_to_json(graph)))
