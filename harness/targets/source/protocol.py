"""The requests of the `run` target. As a program, it serves one of the user's Python functions."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from harness.language import edits, mentions, tree
from harness.language.emit.json import program_from_json, program_to_json
from harness.language.emit.table import SOURCE_LANGUAGES
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets import host


def request_for(program: Program, runs: Sequence[Run], language: str | None) -> dict[str, Any]:
    """Parameters are numbered without gaps, so that item `n` of a row is `pn`. Raises `InputError` past a limit."""
    numbers = {index: number for number, index in enumerate(mentions.parameters(program))}
    if any(index != number for index, number in numbers.items()):
        program = edits.map_program(
            program, lambda node: replace(node, index=numbers[node.index]) if isinstance(node, tree.Param) else node
        )
    source = {"source": SOURCE_LANGUAGES[language].definitions(program)} if language else {}
    return {"program": program_to_json(program), **source, "inputs": [run.arguments for run in runs]}


def handle(compiler: host.Function, request: dict[str, Any]) -> Callable[[], dict[str, Any]]:
    program = program_from_json(request["program"])
    source = {"source": request["source"]} if "source" in request else {}

    def call() -> dict[str, Any]:
        try:
            return {"results": list(compiler(program, request["inputs"], **source))}
        except NotImplementedError as error:
            return {"unsupported": str(error).encode(errors="replace").decode()}

    return call


if __name__ == "__main__":
    host.main(handle, "compiler", sys.argv[1])
