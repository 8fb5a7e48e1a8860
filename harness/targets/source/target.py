"""`run:COMMAND` and `run:module:attribute`: what is known of them before anything runs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar, Final, Self

from msgspec.structs import replace

from harness.language.emit.table import SOURCE_LANGUAGES
from harness.language.features import NONE, VERSION_2, Feature
from harness.language.runs import expected_runs
from harness.language.tree import Const, Program, Return
from harness.targets import host
from harness.targets.connection import Connection, NotStarted, split_command
from harness.targets.jit.target import JitTarget
from harness.targets.process import Child
from harness.targets.source import protocol
from harness.targets.source.driver import SourceDriver
from harness.targets.target import Options
from oracles.errors import InputError, one_of

_FUNCTION: Final = re.compile(r"[\w.]+:[\w.]+")
_TRIVIAL: Final = Program((Return(Const(0)),))
_STARTUP_SECONDS: Final = 20.0


class FromSource(JitTarget, frozen=True, kw_only=True):
    kind: ClassVar[str] = "run"

    timeout: float = 10.0
    command: tuple[str, ...]
    #: As `module:attribute`, if the command only serves that.
    function: str | None = None
    language: str | None = None
    #: The features that it says it supports, if it does.
    declared: frozenset[Feature] | None = None

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        language = None if options.language is None else one_of("language", options.language, SOURCE_LANGUAGES)
        if not argument or not argument.strip():
            raise InputError("say what to run, as in --target run:COMMAND or --target run:module:attribute")
        function = argument if _FUNCTION.fullmatch(argument) else None
        if function and options.target_options:
            raise InputError(f"{argument} is a function, and takes no --target-option")
        if function:
            command = host.command(protocol.__name__, function)
        else:
            command = [*split_command(argument, f"the command {argument!r}"), *options.target_options]
        target = cls(name=cls.kind, command=tuple(command), function=function, language=language)
        with suppress(NotStarted):
            connection = target._connection(Child(command), options.timeout or target.timeout)
            return replace(target, declared=connection.supports(argument, is_function=bool(function)).features)
        return target

    def driver(self, in_process: bool) -> SourceDriver:
        child: Child | host.InProcess = Child(self.command)
        if in_process and self.function:
            child = host.InProcess(protocol.handle, host.load("compiler", self.function))
        # A printer that was written for an earlier language could misprint what is newer, without an error.
        known = VERSION_2 if self.declared is None else self.declared
        return SourceDriver(self._connection(child, self.timeout), self.language, known, self.timeout)

    def _connection(self, child: Child | host.InProcess, timeout: float) -> Connection:
        handshake = protocol.request_for(_TRIVIAL, expected_runs(_TRIVIAL), self.language)
        return Connection(child, handshake, ("results", "unsupported"), timeout, _STARTUP_SECONDS)

    @property
    def features(self) -> frozenset[Feature]:
        """Without `--language` there are none by default, so that a first printer can be small."""
        return self.declared if self.declared is not None else VERSION_2 if self.language else NONE

    @property
    def modules(self) -> Sequence[str]:
        return [self.function.partition(":")[0]] if self.function else ()
