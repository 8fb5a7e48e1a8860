"""The lines of the `run` target. As a program, it serves one of the user's Python functions."""

import faulthandler
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Final

import msgspec
from msgspec import Struct

from harness.language.emit.json import program_from_json
from harness.targets.errors import describe_error

#: From a program, its rows of inputs and perhaps a `source`, to a digest for each row.
Compiler = Callable[..., Iterable[int]]
_LONGEST_ERROR: Final = 2000


class Request(Struct, frozen=True, omit_defaults=True, kw_only=True):
    program: dict[str, Any]
    source: str | None = None
    inputs: list[tuple[int, ...]]


class Answer(Struct, frozen=True, omit_defaults=True):
    results: list[int] | None = None
    error: str | None = None
    unsupported: str | None = None


def load(name: str) -> Compiler:
    """What `module:attribute` names. The module may be in the current folder."""
    sys.path.insert(0, str(Path.cwd()))
    compiler: Compiler = resolve_name(name)
    if not callable(compiler):
        raise TypeError(f"it is a {type(compiler).__name__}, not a function")
    return compiler


def answer(compiler: Compiler, line: bytes) -> bytes:
    request = msgspec.json.decode(line, type=Request)
    program, inputs = program_from_json(request.program), [list(row) for row in request.inputs]
    source = {} if request.source is None else {"source": request.source}
    try:
        return msgspec.json.encode(Answer(list(compiler(program, inputs, **source))))
    except NotImplementedError as error:
        return msgspec.json.encode(Answer(unsupported=_sendable(str(error))))
    except Exception as error:
        traceback.print_exc()
        return msgspec.json.encode(Answer(error=_sendable(describe_error(error))))
    finally:
        sys.stdout.flush()  # What it printed belongs to this request.


def _sendable(text: str) -> str:
    return text[:_LONGEST_ERROR].encode(errors="replace").decode()


def _host(name: str) -> None:
    # Neither the function nor a program that it starts may read a request, or print what passes for an answer.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    try:
        compiler = load(name)
    except (Exception, SystemExit) as error:
        sys.exit(f"{type(error).__name__}: {error}")
    for line in requests:
        answers.write(answer(compiler, line) + b"\n")
        answers.flush()


if __name__ == "__main__":
    _host(sys.argv[1])
