"""One request and its answer, with every way of not answering made an exception."""

from collections.abc import Sequence
from typing import Final

import msgspec

from harness.targets.process import Child, NoAnswer, describe
from harness.targets.source import protocol
from harness.targets.source.protocol import Answer, Compiler, Request

#: A JVM or a large import is no hang, so a new process first gets a trivial request, and this much longer for it.
STARTUP_SECONDS: Final = 20.0
_FAILED_STARTS: Final = 3
_SHOWN: Final = 60


class NotStarted(Exception):
    """It did not answer even the trivial request, which says nothing about any program."""


class Nonsense(NoAnswer):
    def __init__(self, why: str, line: bytes, output: str) -> None:
        super().__init__(f"it answered nonsense ({why}): {line[:_SHOWN].decode(errors='replace').strip()!r}", output)


class Process:
    """A command, which is started again whenever it is gone or out of step."""

    def __init__(self, command: Sequence[str], greeting: Request, timeout: float) -> None:
        self._child, self._greeting, self._timeout = Child(command), greeting, timeout
        # One that has never started gets no second try, since each may cost the whole allowance.
        self._tries_left, self._why_not = 1, ""

    def ask(self, request: Request) -> tuple[Answer, str]:
        """With what it printed meanwhile. Raises `NotStarted` or `NoAnswer`."""
        while not self._child.is_running:
            if not self._tries_left:
                raise NotStarted(self._why_not)
            try:
                self._exchange(self._greeting, self._timeout + STARTUP_SECONDS)
                self._tries_left = _FAILED_STARTS
            except NoAnswer as failure:
                self._tries_left, self._why_not = self._tries_left - 1, describe(failure)
        return self._exchange(request, self._timeout)

    def close(self) -> None:
        self._child.stop()

    def _exchange(self, request: Request, seconds: float) -> tuple[Answer, str]:
        line = self._child.ask(msgspec.json.encode(request), seconds)
        output = self._child.take_output()
        try:
            if self._child.has_answer:
                raise Nonsense("more than one line", line, output)
            return _checked(line, request, output), output
        except Nonsense:
            self._child.stop()
            raise


class Function:
    """One that runs in this process, for coverage or a debugger."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def ask(self, request: Request) -> tuple[Answer, str]:
        return _checked(protocol.answer(self._compiler, msgspec.json.encode(request)), request, ""), ""

    def close(self) -> None:
        pass


def _checked(line: bytes, request: Request, output: str) -> Answer:
    try:
        answer = msgspec.json.decode(line, type=Answer)
    except (ValueError, RecursionError) as error:
        raise Nonsense(str(error), line, output) from None
    if answer.error is None and answer.unsupported is None:
        if answer.results is None:
            raise Nonsense("expected `results`, `error` or `unsupported`", line, output)
        if len(answer.results) != len(request.inputs):
            raise Nonsense("expected one result for each row of inputs", line, output)
    return answer
