"""The subject's side of the line protocol. As a program, it serves one of the user's Python subjects."""

import faulthandler
import os
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, TYPE_CHECKING, Any, Final

import msgspec

from harness.targets.errors import describe_error, traceback_of
from oracles.errors import MAX_JSON_BYTES, InputError, one_of
from oracles.graph import STRATEGIES, Graph
from oracles.serialization import (
    decode_json,
    graph_from_json,
    graph_to_json,
    schedule_to_json,
    unchecked_graph_from_json,
)

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

NOT_LOADED: Final = "The subject cannot be loaded:"

Subject = Callable[..., Any]
_Reader = Callable[[object], Graph]


def installed(role: str) -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # Slow to import, and most commands never need it.

    return {point.name: point for point in entry_points(group=f"schedfuzz.{role}s")}


def module_of(role: str, name: str) -> str:
    return name.partition(":")[0] if ":" in name else installed(role)[name].module


def load(role: str, name: str) -> Subject:
    """The Python subject that an entry point or `module:attribute` names."""
    sys.path.insert(0, str(Path.cwd()))
    subject: Subject = resolve_name(name) if ":" in name else installed(role)[name].load()
    if not callable(subject):
        raise TypeError(f"it is a {type(subject).__name__}, not a function")
    return subject


def serve(
    role: str, subject: Subject, requests: IO[bytes], answers: IO[bytes], read: _Reader = graph_from_json
) -> None:
    declaration = {"supports": subject.supports} if hasattr(subject, "supports") else {}
    while line := requests.readline(MAX_JSON_BYTES + 1):
        if len(line) > MAX_JSON_BYTES:
            raise InputError(f"a request is longer than the limit of {MAX_JSON_BYTES:,} bytes")
        if line.strip():
            answers.write(_answer(role, subject, line, read, declaration) + b"\n")
            answers.flush()
            declaration = {}


def _answer(role: str, subject: Subject, line: bytes, read: _Reader, declaration: dict[str, object]) -> bytes:
    try:
        request = decode_json(line)
        if not isinstance(request, dict):
            raise InputError("a request is an object with a `graph`")
        # The greeting may ask for a strategy that the subject does not support, so it is not run.
        if declaration:
            return msgspec.json.encode(declaration)
        graph = read(request.get("graph"))
        if role == "phase":
            return msgspec.json.encode({"graph": graph_to_json(subject(graph))})
        strategy = one_of("strategy", str(request.get("strategy")), STRATEGIES)
        return msgspec.json.encode({"schedule": schedule_to_json(subject(graph, strategy))})
    except Exception as error:
        words = {"error": describe_error(error)}
        words |= {} if isinstance(error, InputError) and read is graph_from_json else {"traceback": traceback_of(error)}
        return msgspec.json.encode({key: text.encode(errors="replace").decode() for key, text in words.items()})
    finally:
        sys.stdout.flush()  # What the subject printed belongs to this request.


def _host(role: str, name: str) -> None:
    # Whatever the subject prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    faulthandler.enable()
    try:
        subject = load(role, name)
    except (Exception, SystemExit) as error:
        sys.exit(f"{NOT_LOADED} {type(error).__name__}: {error}")
    # These requests are the harness's own, and checking their shape would cost more than most subjects do.
    serve(role, subject, sys.stdin.buffer, answers, unchecked_graph_from_json)


if __name__ == "__main__":
    _host(*sys.argv[1:])
