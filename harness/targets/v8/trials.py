"""A trial: the calls that take `run` into TurboFan's code. `driver.js` and a finding's program make the same ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from harness.language.emit.js import Script, script
from harness.language.emit.writer import Lines, block
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets.v8.node import Node, flag_name
from harness.targets.v8.setups import Setup

_DRIVER: Final = Path(__file__).with_name("driver.js")
_MARK: Final = b"schedfuzz: "
# A call that compiles proves nothing, and the first few compilations may each rest on a guess that fails.
_ROUNDS: Final = 4
# From this release on, V8 must be told before it gathers feedback for a function that is optimized on demand.
_PREPARES_FROM: Final = 12
# All programs leave their traces in one heap, so a process is started anew after this many.
_LIFETIME: Final = 1000


class Trial(Struct, frozen=True):
    program: Program
    runs: Sequence[Run]
    setup: Setup

    def script(self) -> Script:
        prologue = ["if (replaceOnStack) %OptimizeOsr();"] if self.setup.entry == "osr" else []
        return script(self.program, self.setup.style, prologue)


class Outcome(Struct, frozen=True):
    """What became of the calls. They end early once TurboFan's code has met each input, or at a wrong result."""

    calls: int = 0
    #: Calls that began in TurboFan's code and stayed there to the end, and those that left it.
    optimized: int = 0
    deoptimized: int = 0
    #: The position of the run that went wrong, and the digest or the exception that it gave.
    wrong: tuple[int, str] | None = None
    #: Why V8 did not take the script.
    error: str | None = None


def main_for(code: Script, setup: Setup, node: Node) -> Lines:
    prepare = ["%PrepareFunctionForOptimization(run);"] if node.major >= _PREPARES_FROM else []
    lines = [f"%NeverOptimizeFunction({name});" for name in ("digest", *code.callees)]
    lines += ["let replaceOnStack = false;"] if setup.entry == "osr" else []
    lines += [*prepare, *2 * ["check(RUNS[0]);" if setup.entry == "biased" else "RUNS.forEach(check);"]]
    if setup.entry == "osr":
        lines += ["replaceOnStack = true;", *block("for (const each of RUNS)", [*prepare, "check(each);"])]
        lines += ["replaceOnStack = false;"]
    optimized = block("for (const each of RUNS)", [*prepare, "%OptimizeFunctionOnNextCall(run);", "check(each);"])
    return lines + block(f"for (let round = 0; round < {_ROUNDS}; round++)", optimized)


class Driver:
    """A long-lived node, started on demand."""

    def __init__(self, node: Node, *options: str) -> None:
        self._node, self._trials = node, 0
        self._child = node.child([*node.arguments(), *options, str(_DRIVER)], _MARK)

    def run(self, trial: Trial, seconds: float) -> Outcome:
        """Raises `NoAnswer`."""
        self._trials += 1
        if self._trials % _LIFETIME == 0:
            self._child.stop()
        code, setup = trial.script(), trial.setup
        request = {
            "script": code.text,
            "main": "\n".join(main_for(code, setup, self._node)),
            "runs": trial.runs,
            "flags": setup.flags,
            "defaults": [self._node.defaults[flag_name(flag)] for flag in setup.flags],
        }
        self._child.take_output()
        return msgspec.json.decode(self._child.ask(msgspec.json.encode(request), seconds), type=Outcome)

    def close(self) -> None:
        self._child.stop()
