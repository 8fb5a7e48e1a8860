"""The subject's side of the line protocol, for a phase, a scheduler or a compiler that is a Python function."""

import faulthandler
import os
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, TYPE_CHECKING, Any, Final

import msgspec

from harness.targets.errors import describe_error, traceback_of
from oracles.errors import MAX_JSON_BYTES, InputError
from oracles.serialization import decode_json

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

NOT_LOADED: Final = "The subject cannot be loaded:"

Function = Callable[..., Any]
#: Reads a request, and gives the call that answers it. Raises `InputError` for a bad request.
RequestHandler = Callable[[Function, Any], Callable[[], dict[str, Any]]]


def installed(role: str) -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # Slow to import, and most commands never need it.

    return {point.name: point for point in entry_points(group=f"schedfuzz.{role}s")}


def module_of(role: str, name: str) -> str:
    return name.partition(":")[0] if ":" in name else installed(role)[name].module


def load(role: str, name: str) -> Function:
    """What an entry point or `module:attribute` names. The module may be in the current folder."""
    sys.path.insert(0, str(Path.cwd()))
    function: Function = resolve_name(name) if ":" in name else installed(role)[name].load()
    if not callable(function):
        raise TypeError(f"it is a {type(function).__name__}, not a function")
    return function


def command(module: str, *arguments: str) -> list[str]:
    """Starts a module that calls `main`. -P keeps a `harness` folder of the user's own from hiding ours."""
    return [sys.executable, "-P", "-m", module, *arguments]


def answer(handler: RequestHandler, function: Function, line: bytes) -> bytes:
    call = None
    try:
        call = handler(function, decode_json(line))
        return msgspec.json.encode(call())
    except Exception as error:
        words = {"error": describe_error(error)} | ({"traceback": traceback_of(error)} if call else {})
        return msgspec.json.encode({key: text.encode(errors="replace").decode() for key, text in words.items()})
    finally:
        sys.stdout.flush()  # What the function printed belongs to this request.


class InProcess:
    """Stands in for the `Child` that would serve a function, for coverage or a debugger."""

    is_running, has_answer = True, False

    def __init__(self, handler: RequestHandler, function: Function) -> None:
        self._handler, self._function = handler, function

    def ask(self, line: bytes, seconds: float) -> bytes:
        return answer(self._handler, self._function, line)

    def take_output(self) -> str:
        return ""

    def stop(self) -> None:
        pass


def serve(handler: RequestHandler, function: Function, requests: IO[bytes], answers: IO[bytes]) -> None:
    # The handshake may ask for what the function does not support, so a function that says what it does is not run.
    declaration = msgspec.json.encode({"supports": function.supports}) if hasattr(function, "supports") else b""
    while line := requests.readline(MAX_JSON_BYTES + 1):
        if len(line) > MAX_JSON_BYTES:
            raise InputError(f"a request is longer than the limit of {MAX_JSON_BYTES:,} bytes")
        if line.strip():
            answers.write((declaration or answer(handler, function, line)) + b"\n")
            answers.flush()
            declaration = b""


def main(handler: RequestHandler, role: str, name: str) -> None:
    # Neither the function nor a program that it starts may read a request, or print what passes for an answer.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    try:
        function = load(role, name)
    except (Exception, SystemExit) as error:
        sys.exit(f"{NOT_LOADED} {type(error).__name__}: {error}")
    serve(handler, function, requests, answers)
