"""Sends programs to the user's compiler, and compares the digests that come back with the evaluator's.

The protocol has no word on whether code was optimized, so every right answer is a pass.
"""

from contextlib import suppress
from functools import partial
from typing import Final

import msgspec

from harness.language import mentions
from harness.language.emit.table import SOURCE_LANGUAGES
from harness.language.features import Feature, features_of
from harness.language.tree import Program
from harness.targets.connection import Answer, Connection, NotStarted, Raised
from harness.targets.errors import crash_signature, normalized_message
from harness.targets.jit.driver import Declined, Driver, DriverResult, Failed, Passed, Settings, Unit, Unproven
from harness.targets.process import Died, describe
from harness.targets.source.protocol import request_for
from harness.text import printable, shortened
from oracles.errors import InputError

_LONGEST_ERROR: Final = 2000
_LONGEST_REASON: Final = 300


class SourceDriver(Driver[None, Settings]):
    compiler = "it"
    varies_inputs = False

    def __init__(self, connection: Connection, language: str | None, known: frozenset[Feature], timeout: float) -> None:
        super().__init__(timeout)
        self._connection, self._language, self._known = connection, language, known

    def close(self) -> None:
        self._connection.close()

    def draw(self, number: int, program: Program) -> Settings:
        return Settings()

    def run(self, unit: Unit[None], setup: Settings) -> DriverResult:
        if not features_of(unit.program) <= self._known:
            return Declined("it has features that the compiler has not declared")
        try:
            request = request_for(unit.program, unit.runs, self._language)
        except InputError:
            return Declined(f"it cannot be written as {self._language}")
        try:
            results, output = self._connection.ask(request, partial(_results, len(unit.runs)))
        except NotStarted as why:
            return Unproven(shortened(printable(f"it does not start: {describe(why.failure)}"), _LONGEST_REASON))
        except Raised as raised:
            return _crash(str(raised), raised.output)
        if isinstance(results, Declined):
            return results
        for run, got in zip(unit.runs, results, strict=True):
            if got not in (run.digest, run.digest % 2**32):
                names = [f"p{index}" for index in mentions.parameters(unit.program)]
                inputs = dict(zip(names, run.arguments, strict=True))
                given = ", ".join([f"{name}={value}" for name, value in inputs.items()]) or "no inputs"
                explanation = f"with {given} the digest must be {run.digest}, but is {got}"
                evidence = {"inputs": inputs, "expected": run.digest, "got": got}
                return Failed("wrong-result", explanation, evidence=evidence, files=_log(output))
        return Passed({"runs": len(unit.runs)})

    def crashed(self, died: Died) -> Failed:
        return _crash(describe(died), died.output)

    def attachments(self, unit: Unit[None], setup: Settings, failed: Failed) -> dict[str, bytes]:
        files = {".request": msgspec.json.encode(request_for(unit.program, unit.runs, self._language)) + b"\n"}
        if self._language:
            language = SOURCE_LANGUAGES[self._language]
            with suppress(InputError):
                files[language.suffix] = language.standalone(unit.program).encode()
        return files


def _results(rows: int, answer: Answer) -> list[int] | Declined:
    if answer.get("unsupported") is not None:
        return Declined(normalized_message(str(answer["unsupported"])) or "it gave no reason")
    try:
        results = msgspec.convert(answer.get("results"), list[int])
    except msgspec.ValidationError as error:
        raise InputError(f"`results`: {error}") from None
    if len(results) != rows:
        raise InputError("expected one result for each row of inputs")
    return results


def _crash(message: str, output: str) -> Failed:
    return Failed("crash", shortened(message, _LONGEST_ERROR), crash_signature(message, output), files=_log(output))


def _log(output: str) -> dict[str, bytes]:
    return {".log": output.encode(errors="replace")} if output else {}
