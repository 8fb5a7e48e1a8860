"""Our side of the line protocol, for any outside subject: one line of JSON each way, after a handshake."""

import shlex
import shutil
from collections.abc import Callable, Collection
from typing import Any, Final, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.language.features import Feature
from harness.targets.host import NOT_LOADED, InProcess
from harness.targets.process import Child, Died, Killed, NoAnswer, retrying
from oracles.errors import InputError
from oracles.graph import DECLARED_FORMS, FORMS, STRATEGIES, Form, Strategy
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
    parts = {part for form in supports.forms for part in DECLARED_FORMS.get(form, ())}
    implied = [form for form, needed in DECLARED_FORMS.items() if needed <= parts and form not in supports.forms]
    return replace(supports, forms=(*supports.forms, *implied))


class Nonsense(Died):
    """Its line was no answer, so it was stopped: it may be out of step with the requests."""


class Raised(NoAnswer):
    """It answered with an `error`, and is still there."""

    def __init__(self, answer: Answer, output: str) -> None:
        super().__init__(str(answer["error"])[:_LONGEST_ERROR], output)
        self.answer = answer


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
    """To a process, which is started again whenever it is gone or out of step.

    A JVM or a large import is no hang, so a new process first gets the trivial request `handshake`, and `startup`
    seconds more to answer that. An answer has `error`, `supports` or one of `keys`.
    """

    def __init__(
        self, child: Child | InProcess, handshake: object, keys: Collection[str], timeout: float, startup: float
    ) -> None:
        self._child, self._handshake, self._keys = child, handshake, keys
        self._timeout, self._startup = timeout, startup
        self._failed_starts: list[NoAnswer] = []

    def ask(self, request: object, read: Callable[[Answer], T]) -> tuple[T, str]:
        """The answer as `read` has it, and what was printed meanwhile. Raises `NotStarted` or `NoAnswer`."""
        if not self._child.is_running:
            self._start(self._startup)
        return self._exchange(request, read, self._timeout)

    def supports(self, what: str, *, is_function: bool) -> Supports:
        """Starts it once, to hear. Raises `NotStarted`, or `InputError` with `what` as the subject of its message."""
        try:
            first = retrying(lambda: self._start(_IMPORT_SECONDS if is_function else self._startup))
        except (NotStarted, Killed) as error:
            failure = error.failure if isinstance(error, NotStarted) else error
            _, is_unloadable, why = failure.output.rpartition(NOT_LOADED)
            if is_function and is_unloadable:
                raise InputError(f"{what} cannot be loaded: {why.strip()}") from None
            raise NotStarted(failure) from None
        finally:
            self.close()
        return supports_of(what, first.get("supports"))

    def close(self) -> None:
        self._child.stop()

    def _start(self, startup: float) -> Answer:
        """After a failed start there is no extra time, and after a few in a row there are no more."""
        if len(self._failed_starts) == _FAILED_STARTS:
            raise NotStarted(self._failed_starts[-1])
        try:
            answer, _ = self._exchange(self._handshake, dict, self._timeout + (0 if self._failed_starts else startup))
        except Raised as raised:
            answer = raised.answer
        except Killed:
            raise
        except NoAnswer as failure:
            self._failed_starts.append(failure)
            raise NotStarted(failure) from None
        self._failed_starts.clear()
        return answer

    def _exchange(self, request: object, read: Callable[[Answer], T], seconds: float) -> tuple[T, str]:
        """`read` raises `InputError` for an answer that it cannot use."""
        line, output = self._child.ask(msgspec.json.encode(request), seconds), self._child.take_output()
        try:
            if not isinstance(answer := decode_json(line), dict):
                raise InputError("not an object")
            if answer.keys().isdisjoint((*self._keys, "error", "supports")):
                raise InputError(f"expected {', '.join(f'`{key}`' for key in self._keys)} or `error`")
            if self._child.has_answer:
                raise InputError("more than one line")
            log = output + str(answer.get("traceback") or "")[-_LONGEST_LOG:]
            if answer.get("error") is not None:
                raise Raised(answer, log)
            return read(answer), log
        except InputError as error:
            self._child.stop()
            shown = line[:_LONGEST_LOG].decode(errors="replace")
            message = f"it answered nonsense ({error}): {shown[:_SHOWN].strip()!r}"
            raise Nonsense(message, f"{output}{shown}\n") from None
