"""The requests to a phase or a scheduler. As a program, it serves one of the user's Python subjects."""

import sys
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from harness.targets import host
from harness.targets.host import installed, load, module_of
from oracles.errors import InputError, one_of
from oracles.graph import STRATEGIES, Graph
from oracles.serialization import graph_from_json, graph_to_json, schedule_to_json, unchecked_graph_from_json

__all__ = ["SubjectFunction", "installed", "load", "module_of", "serve"]

SubjectFunction = host.Function
_Reader = Callable[[object], Graph]


def serve(
    role: str, subject: SubjectFunction, requests: IO[bytes], answers: IO[bytes], read: _Reader = graph_from_json
) -> None:
    host.serve(partial(_handle, role, read), subject, requests, answers)


def _handle(role: str, read: _Reader, subject: SubjectFunction, request: object) -> Callable[[], dict[str, Any]]:
    if not isinstance(request, dict):
        raise InputError("a request is an object with a `graph`")
    graph = read(request.get("graph"))
    if role == "phase":
        return lambda: {"graph": graph_to_json(subject(graph))}
    strategy = one_of("strategy", str(request.get("strategy")), STRATEGIES)
    return lambda: {"schedule": schedule_to_json(subject(graph, strategy))}


if __name__ == "__main__":
    # These requests are our own, and checking their shape would cost more than most subjects do.
    host.main(partial(_handle, sys.argv[1], unchecked_graph_from_json), *sys.argv[1:])
