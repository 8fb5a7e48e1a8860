"""Our side of the line protocol, for any outside subject: one line of JSON each way, after a handshake."""

import shlex
import shutil
from collections.abc import Callable, Collection, Sequence
from typing import Any, Final, TypeVar

import msgspec
from msgspec import Struct

from harness.language.features import Feature
from harness.targets.host import NOT_LOADED
from harness.targets.process import Child, Died, Killed, NoAnswer, retrying
from oracles.errors import InputError
from oracles.graph import FORMS, STRATEGIES, Form, Strategy
from oracles.serialization import decode_json

_IMPORT_SECONDS: Final = 60
_FAILED_STARTS: Final = 3
_LONGEST_ERROR: Final = 2000
_LONGEST_LOG: Final = 16_000
_SHOWN: Final = 60

T = TypeVar("T")
Answer = dict[str, Any]


class Supports(Struct, frozen=True):
    """The `supports` of a subject's first answer."""

    #: If it does not say, it gets those of `--features`.
    features: frozenset[Feature] | None = None
    #: The rest concern phases and schedulers.
    strategies: tuple[Strategy, ...] = STRATEGIES
    forms: tuple[Form, ...] = FORMS
    #: False if it only chooses blocks, and leaves the order within them to us.
    order: bool = True


def supports_of(name: str, declared: Any) -> Supports:
    try:
        supports = msgspec.convert(declared or {}, Supports)
    except msgspec.ValidationError as error:
        raise InputError(f"what {name} says that it supports cannot be used: {error}") from None
    if not supports.strategies or not supports.forms:
        raise InputError(f"{name} says that it supports no strategy, or no form")
    return supports


class Nonsense(Died):
    """Its line was no answer, so it was stopped: it may be out of step with the requests."""


class Raised(NoAnswer):
    """It answered with an `error`, and is still there."""


class NotStarted(Exception):
    """It failed at the handshake, which says nothing about any program."""

    def __init__(self, failure: NoAnswer) -> None:
        self.failure = failure


def split_command(text: str, what: str) -> list[str]:
    """Raises `InputError`, whose message begins with `what`."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"{what} cannot be split into words: {error}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(f"{what} names no program that can be run")
    return words


class Connection:
    """A command, which is started again whenever it is gone or out of step.

    A JVM or a large import is no hang, so a new process first gets the trivial request `handshake`, and `startup`
    seconds more to answer that. An answer has `error`, `supports` or one of `keys`.
    """

    def __init__(
        self, command: Sequence[str], handshake: object, keys: Collection[str], timeout: float, startup: float
    ) -> None:
        self._child, self._handshake, self._keys = Child(command), handshake, keys
        self._timeout, self._startup = timeout, startup
        self._failed_starts: list[NoAnswer] = []

    def ask(self, request: object, read: Callable[[Answer], T]) -> tuple[T, str]:
        """The answer as `read` has it, and what was printed meanwhile. Raises `NotStarted` or `NoAnswer`."""
        if not self._child.is_running:
            self._start(self._startup)
        line = self._child.ask(msgspec.json.encode(request), self._timeout)
        return self._checked(line, read, raises=True)

    def supports(self, what: str, *, is_function: bool) -> Any:
        """Starts it once, for the `supports` of its first answer. Raises `NotStarted` or `InputError`."""
        try:
            return retrying(lambda: self._start(_IMPORT_SECONDS if is_function else self._startup)).get("supports")
        except Killed as killed:
            raise NotStarted(killed) from None
        except NotStarted as not_started:
            if is_function and NOT_LOADED in (output := not_started.failure.output):
                raise InputError(f"{what} cannot be loaded: {output.rpartition(NOT_LOADED)[2].strip()}") from None
            raise
        finally:
            self.close()

    def close(self) -> None:
        self._child.stop()

    def _start(self, startup: float) -> Answer:
        """After a failed start there is no extra time, and after a few in a row there are no more."""
        if len(self._failed_starts) == _FAILED_STARTS:
            raise NotStarted(self._failed_starts[-1])
        try:
            seconds = self._timeout + (0 if self._failed_starts else startup)
            line = self._child.ask(msgspec.json.encode(self._handshake), seconds)
            answer, _ = self._checked(line, dict, raises=False)
        except Killed:
            raise
        except NoAnswer as failure:
            self._failed_starts.append(failure)
            raise NotStarted(failure) from None
        self._failed_starts.clear()
        return answer

    def _checked(self, line: bytes, read: Callable[[Answer], T], *, raises: bool) -> tuple[T, str]:
        try:
            return checked(line, self._keys, read, self._child.take_output(), self._child.has_answer, raises=raises)
        except Nonsense:
            self._child.stop()
            raise


def checked(
    line: bytes,
    keys: Collection[str],
    read: Callable[[Answer], T],
    output: str = "",
    has_more: bool = False,
    *,
    raises: bool = True,
) -> tuple[T, str]:
    """`read` raises `InputError` for an answer that it cannot use."""
    try:
        if not isinstance(answer := decode_json(line), dict):
            raise InputError("not an object")
        if answer.keys().isdisjoint((*keys, "error", "supports")):
            raise InputError(f"expected {', '.join(f'`{key}`' for key in keys)} or `error`")
        if has_more:
            raise InputError("more than one line")
        log = output + str(answer.get("traceback") or "")[-_LONGEST_LOG:]
        if raises and answer.get("error") is not None:
            raise Raised(str(answer["error"])[:_LONGEST_ERROR], log)
        return read(answer), log
    except InputError as error:
        shown = line[:_LONGEST_LOG].decode(errors="replace")
        raise Nonsense(f"it answered nonsense ({error}): {shown[:_SHOWN].strip()!r}", f"{output}{shown}\n") from None
