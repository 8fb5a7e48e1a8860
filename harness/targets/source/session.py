"""Sends programs to the user's compiler, and compares the digests that come back with the evaluator's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Final

import msgspec
from msgspec.structs import replace

from harness.language import edits, mentions, tree
from harness.language.emit.json import program_to_json
from harness.language.emit.table import SOURCE_LANGUAGES
from harness.language.runs import Run, expected_runs
from harness.language.tree import Program
from harness.targets.errors import error_outline
from harness.targets.process import Died, Hung, NoAnswer, describe
from harness.targets.source.connection import Function, Nonsense, NotStarted, Process
from harness.targets.source.protocol import Request
from harness.targets.target import Failure, Job, Observation, Result, Session, Variant
from harness.text import printable, shortened
from oracles.errors import InputError

_LONGEST_ERROR: Final = 2000
_LONGEST_REASON: Final = 300


def request_for(program: Program, runs: Sequence[Run], language: str | None) -> Request:
    """Parameters are numbered without gaps, so that place `n` of a row is `pn`. Raises `InputError` past a limit."""
    places = {index: place for place, index in enumerate(mentions.parameters(program))}
    if any(index != place for index, place in places.items()):
        program = edits.map_program(
            program, lambda node: replace(node, index=places[node.index]) if isinstance(node, tree.Param) else node
        )
    source = SOURCE_LANGUAGES[language].definitions(program) if language else None
    return Request(program=program_to_json(program), source=source, inputs=[run.arguments for run in runs])


class SourceSession(Session):
    def __init__(self, name: str, connection: Process | Function, language: str | None) -> None:
        self._name, self._connection, self._language = name, connection, language

    def close(self) -> None:
        self._connection.close()

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        for job in jobs:
            if not isinstance(job.source, Program):
                yield Result("unsupported", reason="it takes programs, not graphs")
            elif runs := expected_runs(job.source):
                yield self._judge(job.source, runs, job.explain)
            else:
                yield Result("inconclusive", reason="it ends on none of the inputs")

    def _judge(self, program: Program, runs: Sequence[Run], explain: bool) -> Result:
        try:
            request = request_for(program, runs, self._language)
        except InputError:
            return Result("unsupported", reason=f"it is too large to write as {self._language}")

        def failed(kind: str, explanation: str, output: str, outline: str = "", **evidence: Any) -> Result:
            seen = Observation(
                what=Failure(self._name, kind),
                variant=Variant(self._name),
                explanation=shortened(explanation, _LONGEST_ERROR),
                outline=outline,
                essence=frozenset([outline]),
                evidence=evidence,
                # Reduction never asks to have a timeout explained.
                files=self._files(program, request, output) if explain or kind == "timeout" else {},
            )
            return Result("failed", [seen])

        try:
            answer, output = self._connection.ask(request)
        except NotStarted as why:
            return Result("inconclusive", reason=shortened(printable(f"it does not start: {why}"), _LONGEST_REASON))
        except NoAnswer as failure:
            explanation = describe(failure) if isinstance(failure, Died) else str(failure)
            outline = "nonsense" if isinstance(failure, Nonsense) else error_outline(explanation)
            return failed("timeout" if isinstance(failure, Hung) else "crash", explanation, failure.output, outline)
        if answer.error is not None:
            return failed("crash", answer.error, output, error_outline(answer.error))
        if answer.unsupported is not None:
            return Result("unsupported", reason=error_outline(answer.unsupported) or "it gave no reason")
        for run, got in zip(runs, answer.results or (), strict=True):
            if got not in (run.digest, run.digest % 2**32):
                inputs = dict(zip([f"p{index}" for index in mentions.parameters(program)], run.arguments, strict=True))
                given = ", ".join([f"{name}={value}" for name, value in inputs.items()]) or "no inputs"
                explanation = f"with {given} the digest must be {run.digest}, but is {got}"
                return failed("wrong-result", explanation, output, inputs=inputs, expected=run.digest, got=got)
        return Result("passed", counts={"runs": len(runs)})

    def _files(self, program: Program, request: Request, output: str) -> dict[str, bytes]:
        files = {".request": msgspec.json.encode(request) + b"\n"}
        if self._language:
            language = SOURCE_LANGUAGES[self._language]
            with suppress(InputError):
                files[language.suffix] = language.standalone(program).encode()
        return files | ({".log": output.encode()} if output else {})
