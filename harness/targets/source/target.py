"""`run:COMMAND` and `run:module:attribute`: what is known of them before anything runs."""

import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from typing import ClassVar, Final, Self

from harness.language.emit.table import SOURCE_LANGUAGES
from harness.language.features import ALL, NONE, Feature
from harness.language.runs import expected_runs
from harness.language.tree import Const, Program, Return
from harness.targets.process import Child, NoAnswer, describe
from harness.targets.source import protocol
from harness.targets.source.connection import Function, Process
from harness.targets.source.session import SourceSession, request_for
from harness.targets.target import Options, Session, Target
from oracles.errors import InputError, one_of

_FUNCTION: Final = re.compile(r"[\w.]+:[\w.]+")
_TRIVIAL: Final = Program((Return(Const(0)),))
_IMPORT_SECONDS: Final = 60


class FromSource(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "run"

    timeout: float = 10.0
    command: tuple[str, ...]
    #: As `module:attribute`, if the command only serves that.
    function: str | None = None
    language: str | None = None

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        language = None if options.language is None else one_of("language", options.language, SOURCE_LANGUAGES)
        if argument and _FUNCTION.fullmatch(argument):
            if options.target_options:
                raise InputError(f"{argument} is a function, and takes no --target-option")
            # -P keeps a `harness` folder of the user's own from hiding ours.
            host = sys.executable, "-P", "-m", protocol.__name__, argument
            return cls(name=cls.kind, command=host, function=argument, language=language)
        try:
            words = shlex.split(argument or "")
        except ValueError as error:
            raise InputError(f"the command {argument!r} cannot be split into words: {error}") from None
        if not words:
            raise InputError("say what to run, as in --target run:COMMAND or --target run:module:attribute")
        if not shutil.which(words[0]):
            raise InputError(f"the command {argument!r} names no program that can be run")
        return cls(name=cls.kind, command=(*words, *options.target_options), language=language)

    def check(self) -> None:
        if not self.function:
            return
        try:
            code, output = Child(self.command).finish(_IMPORT_SECONDS)
        except NoAnswer as failure:
            raise InputError(f"{self.function} cannot be loaded: {describe(failure)}") from None
        if code:
            raise InputError(f"{self.function} cannot be loaded: " + output.strip().rpartition("\n")[2])

    def open(self, in_process: bool = False) -> Session:
        if in_process and self.function:
            return SourceSession(self.name, Function(protocol.load(self.function)), self.language)
        greeting = request_for(_TRIVIAL, expected_runs(_TRIVIAL), self.language)
        return SourceSession(self.name, Process(self.command, greeting, self.timeout), self.language)

    @property
    def features(self) -> frozenset[Feature]:
        """Whoever prints the tree starts with the least of it."""
        return ALL if self.language else NONE

    @property
    def modules(self) -> Sequence[str]:
        return [self.function.partition(":")[0]] if self.function else ()
