"""Runs a subject by name, whatever it is, and turns every way of not answering into a violation."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Final, Self, TypeVar

import msgspec

from harness.subjects import catalogue
from harness.subjects.catalogue import Role, built_in
from harness.subjects.defects import Tripped
from harness.targets.connection import Connection, NotStarted
from harness.targets.errors import describe_error, traceback_of
from harness.targets.pipeline import protocol
from harness.targets.pipeline.outside import STARTUP_SECONDS, ExternalSubject, connect
from harness.targets.process import Hung, NoAnswer, describe, retrying
from oracles.checks import judge_of
from oracles.errors import TooLarge
from oracles.graph import Graph, Schedule, Strategy
from oracles.ordering import ordered
from oracles.serialization import (
    graph_to_json,
    schedule_from_json,
    schedule_to_json,
    unchecked_graph_from_json,
)
from oracles.violations import Crash, Timeout, Violation

DEFAULT_TIMEOUT: Final = 2.0

T = TypeVar("T")


class SubjectFailed(Exception):
    def __init__(self, violation: Violation) -> None:
        super().__init__(violation.message)
        self.violation = violation


class Runner:
    """Outside subjects run in processes of their own, except for the `functions` given here by role and name."""

    def __init__(
        self,
        timeout: float = DEFAULT_TIMEOUT,
        functions: Mapping[tuple[Role, str], protocol.SubjectFunction] | None = None,
        externals: Iterable[ExternalSubject] = (),
    ) -> None:
        self._timeout = timeout
        self._functions = functions or {}
        self._externals = {(each.role, each.name): each for each in externals}
        self._connections: dict[tuple[Role, str], Connection] = {}
        #: What each subject printed over its latest request, with its traceback if it raised.
        self.logs: dict[tuple[Role, str], str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def float_reads(self, name: str, graph: Graph) -> Graph:
        """Raises `SubjectFailed`. The result of an outside phase may have any shape."""
        key: Final = "phase", name
        if function := self._functions.get(key):
            return self._call(key, lambda: unchecked_graph_from_json(graph_to_json(function(_copy(graph)))))
        if known := built_in("phase", self._spec(key)):
            return self._call(key, catalogue.PHASES[known.base], graph, known.repairs)
        return self._ask(key, {"graph": graph.derived(_encoded)}, "graph", unchecked_graph_from_json)

    def schedule(self, name: str, graph: Graph, strategy: Strategy) -> Schedule:
        """Raises `SubjectFailed`."""
        key: Final = "scheduler", name
        if function := self._functions.get(key):
            answer = self._call(key, lambda: schedule_from_json(schedule_to_json(function(_copy(graph), strategy))))
        elif known := built_in("scheduler", self._spec(key)):
            return self._call(key, catalogue.SCHEDULERS[known.base], graph, strategy, known.repairs)
        else:
            request = {"graph": graph.derived(_encoded), "strategy": strategy}
            answer = self._ask(key, request, "schedule", schedule_from_json)
        only_blocks = key in self._externals and not self._externals[key].supports.order
        return ordered(graph.derived(judge_of).bounds, answer) if only_blocks else answer

    def _spec(self, key: tuple[Role, str]) -> str:
        return self._externals[key].spec if key in self._externals else key[1]

    def _call(self, key: tuple[Role, str], function: Callable[..., T], *arguments: object) -> T:
        try:
            return function(*arguments)
        except TooLarge:
            raise
        except (Exception, SystemExit) as error:
            # The historical subjects trip their own assertions all the time, and nobody needs to know where.
            self.logs[key] = "" if isinstance(error, Tripped) else traceback_of(error)
            raise SubjectFailed(Crash(None, describe_error(error))) from None

    def _ask(self, key: tuple[Role, str], request: dict[str, Any], wanted: str, decode: Callable[[Any], T]) -> T:
        if key not in self._connections:
            # One that gave no answer when it was first started gets no extra time again.
            startup = 0 if key in self._externals and self._externals[key].startup_error else STARTUP_SECONDS
            self._connections[key] = connect(key[0], self._spec(key), self._timeout, startup)
        ask = partial(self._connections[key].ask, request, lambda answer: decode(answer.get(wanted)))
        try:
            answer, self.logs[key] = retrying(ask)
        except (NotStarted, NoAnswer) as error:
            failure = error.failure if isinstance(error, NotStarted) else error
            self.logs[key] = failure.output
            is_late = isinstance(failure, Hung)
            raise SubjectFailed(Timeout(None, self._timeout) if is_late else Crash(None, describe(failure))) from None
        return answer


def _copy(graph: Graph) -> Graph:
    """Nodes cannot be changed, but a careless subject could change the mapping that holds them."""
    return Graph(dict(graph.nodes))


def _encoded(graph: Graph) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(graph_to_json(graph)))
