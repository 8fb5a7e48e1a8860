"""A program as JavaScript, in the edition of 2016.

The function `run` is the program and nothing else, and its helpers are functions beside it. Each call is a function
whose name begins with `call`. `digest(p0, p1, ...)` runs it from fresh memory, and gives the digest.
"""

from collections.abc import Iterable, Sequence
from typing import Final

from msgspec import Struct

from harness.language.emit.common import WRONG, Lines, block
from harness.language.emit.js_function import FunctionWriter
from harness.language.emit.js_names import DEFAULT_STYLE, JsNames, Style
from harness.language.emit.js_runtime import Runtime, library
from harness.language.runs import NO_RUN_ENDS, Run, expected_runs
from harness.language.tree import Program
from oracles.errors import InputError

# An engine with its default flags needs about this many calls to reach its best compiler.
_CALLS: Final = 50_000
# Long runs are hot after far fewer.
_MILLISECONDS: Final = 5000
ALL_RIGHT: Final = 'console.log("All results are right.");'
_HEADER: Final = (
    "Written by schedfuzz. It calls `run` until the engine has compiled it, and exits 1 on a wrong result.",
    "It needs only node, or another JavaScript shell:",
    "",
    "    node THIS_FILE.js",
    "",
    "With --jitless after `node`, no compiler has a part in it.",
)


class Script(Struct, frozen=True):
    #: Defines `run`, `digest`, and `state()`, which says in words what the last run left.
    text: str
    #: The functions that stand for calls.
    callees: tuple[str, ...]


def script(program: Program, style: Style = DEFAULT_STYLE, prologue: Sequence[str] = ()) -> Script:
    """`run` begins with the lines of `prologue`."""
    names = JsNames(program, style)
    writer, runtime = FunctionWriter(names), Runtime(names)
    parameters = [f"p{parameter.index}" for parameter in names.parameters]
    functions = [writer.function("run", parameters, program.body, "int", (), prologue)]
    for helper in program.helpers:
        name, parameters = names.helper(helper.name), [names.local(local.name) for local in helper.parameters]
        functions.append(writer.function(name, parameters, helper.body, helper.type, helper.parameters, ()))
    callees = writer.callees
    parts = [
        ['"use strict";'],
        runtime.memory("clone" in writer.uses),
        *functions,
        *library(writer.uses),
        ["// The rest starts each run from fresh memory, and folds all that it can see of the run into a digest."],
        ["let trace = 0, outcome = 0, thrown = 0, calls = 0;"],
        *(runtime.call(callee, name) for callee, name in callees.items()),
        runtime.digest(),
        runtime.reset(),
        *runtime.folders([type for callee in callees for type in callee.arguments]),
        *(runtime.disturbers() if any("any" in callee.kills for callee in callees) else ()),
        runtime.state(),
    ]
    return Script(_paragraphs(parts), tuple(callees.values()))


def standalone(program: Program) -> str:
    """It makes its runs until they are hot, and throws at a wrong one. Raises `InputError` if no run ends."""
    if not (runs := expected_runs(program)):
        raise InputError(NO_RUN_ENDS)
    limits = f"round < {_CALLS // len(runs)} && Date.now() < start + {_MILLISECONDS}"
    rounds = block(f"for (let round = 0, start = Date.now(); {limits}; round++)", ["RUNS.forEach(check);"])
    return with_checks(script(program), _HEADER, runs, [*rounds, ALL_RIGHT])


def with_checks(code: Script, header: Iterable[str], runs: Sequence[Run], main: Lines) -> str:
    """Under the comment `header`. `main` may use `RUNS`, and `check`, which takes one of them."""
    wrong = f"`{WRONG}digest(${{inputs.join(', ')}}) must be ${{expected}}, but is ${{value}}: ${{state()}}`"
    check = ["const value = digest(...inputs);", f"if (value !== expected) throw new Error({wrong});"]
    table = [f"    {{inputs: {list(run.arguments)}, expected: {run.digest}}}," for run in runs]
    checks = [["const RUNS = [", *table, "];"], block("function check({inputs, expected})", check), main]
    # `splitlines` knows every character that ends a comment in JavaScript.
    comment = "".join([f"// {line}".rstrip() + "\n" for line in "\n".join(header).splitlines()])
    return f"{comment}{code.text}\n{_paragraphs(checks)}"


def _paragraphs(parts: Iterable[Lines]) -> str:
    return "\n".join(["\n".join(part) + "\n" for part in parts if part])
