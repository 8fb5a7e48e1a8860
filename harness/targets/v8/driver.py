"""Drives TurboFan through `driver.js`, which makes the same calls as a finding's standalone script."""

import re
import shlex
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from harness.dedup.signature import Signature
from harness.language.emit.checking import SHOWN, call_of
from harness.language.emit.js import ALL_RIGHT, Script, script, with_checks
from harness.language.emit.writer import Lines, block
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets.errors import crash_signature
from harness.targets.jit.driver import (
    Declined,
    Driver,
    DriverResult,
    Failed,
    Passed,
    Reproducer,
    Unit,
    Unproven,
    wrong_result,
)
from harness.targets.process import Died, Exit, Server, WorkFolder
from harness.targets.v8.node import NO_OPTIMIZER, NodeJs, flag_name
from harness.targets.v8.setups import V8Setup
from oracles.errors import InputError

_DRIVER: Final = Path(__file__).with_name("driver.js")
_MARK: Final = b"schedfuzz: "
# A call that compiles proves nothing, and the first few compilations may each rest on a guess that fails.
_ROUNDS: Final = 4
# From this release on, V8 must be told before it gathers feedback for a function that is optimized on demand.
_PREPARES_FROM: Final = 12
# All programs leave their traces in one heap, so a process is started anew after this many.
_LIFETIME: Final = 1000
# V8's own checks print the first form, and node the second.
_FATAL: Final = re.compile(r"^# Fatal (?:error in .*\n# )?(.+)|^FATAL ERROR: (.+)", re.MULTILINE)
_FRAME: Final = re.compile(r"^ ?[0-9]+: 0x\w+ (?:\w+ )?v8::internal::(?!V8::Fatal)([\w:]+)", re.MULTILINE)


class _Answer(Struct, frozen=True):
    """What became of the calls. They end early once TurboFan's code has met each input, or at a wrong result."""

    calls: int = 0
    #: Calls that began in TurboFan's code and stayed there to the end, and those that left it.
    optimized: int = 0
    deoptimized: int = 0
    #: The position of the run that went wrong, and the digest or the exception that it gave.
    wrong: tuple[int, str] | None = None
    #: Why V8 did not take the script.
    error: str | None = None


class V8Driver(Driver[None, V8Setup]):
    compiler = "TurboFan"

    def __init__(self, node: NodeJs, timeout: float) -> None:
        super().__init__(timeout)
        self._node = node
        self._optimizing, self._interpreting = (
            Server(node.child([*node.arguments(), *more, str(_DRIVER)], _MARK), _LIFETIME)
            for more in ([], [NO_OPTIMIZER])
        )

    def close(self) -> None:
        self._optimizing.stop()
        self._interpreting.stop()

    def draw(self, number: int, program: Program) -> V8Setup:
        return V8Setup.drawn(number)

    def fit(self, setup: V8Setup) -> V8Setup:
        return setup.keeping(self._node.may_set)

    def run(self, unit: Unit[None], setup: V8Setup) -> DriverResult:
        return self._ask(self._optimizing, unit, setup)

    def interpret(self, unit: Unit[None], setup: V8Setup) -> DriverResult:
        return self._ask(self._interpreting, unit, V8Setup(style=setup.style))

    def crashed(self, died: Died) -> Failed:
        return read_crash(died)

    def reproducer(self, unit: Unit[None], setup: V8Setup, failed: Failed) -> Reproducer:
        code, arguments = script_for(unit.program, setup), self._node.arguments(setup.flags)
        main, runs = [*main_for(code, setup, self._node, _warm_up(unit)), ALL_RIGHT], _runs(unit)
        showing = ["let replaceOnStack = false;"]
        for number, run in enumerate(runs):
            showing += [f"check(RUNS[{number}]);", f'console.log("{SHOWN}{call_of(run)} is right: " + state());']

        def run_alone(main: Lines, more: Sequence[str], seconds: float) -> Exit:
            with closing(WorkFolder("v8")) as folder:
                (file := folder.path / "finding.js").write_text(with_checks(code, (), runs, main), "utf-8")
                return self._node.child([*arguments, *more, str(file)]).finish(seconds)

        return Reproducer(
            suffix=".js",
            source=lambda header: with_checks(code, header, runs, main),
            vm=self._node.version,
            commands=[shlex.join(["node", *arguments, "THIS_FILE.js"])],
            unoptimized=NO_OPTIMIZER,
            run=lambda seconds: run_alone(main, [], seconds),
            interpret=lambda seconds: run_alone(showing, [NO_OPTIMIZER], seconds),
        )

    def _ask(self, node: Server, unit: Unit[None], setup: V8Setup) -> DriverResult:
        try:
            code = script_for(unit.program, setup)
        except InputError:
            return Declined("it cannot be written as JavaScript")
        request = {
            "script": code.text,
            "main": "\n".join(main_for(code, setup, self._node, _warm_up(unit))),
            "runs": _runs(unit),
            "flags": setup.flags,
            "defaults": [self._node.defaults[flag_name(flag)] for flag in setup.flags],
        }
        answer = msgspec.json.decode(node.ask(msgspec.json.encode(request), self.timeout), type=_Answer)
        counts = {f"entry.{setup.entry}": 1, "calls": answer.calls}
        counts |= {"optimized_calls": answer.optimized, "deoptimized_calls": answer.deoptimized}
        if answer.error is not None:
            return Failed("crash", f"node rejects the script: {answer.error}", crash_signature(answer.error, ""))
        always_traps = answer.deoptimized > 0 and not answer.optimized
        if answer.wrong:
            return wrong_result(_runs(unit)[answer.wrong[0]], answer.wrong[1], counts, always_traps)
        if answer.optimized:
            return Passed(counts)
        return Unproven("no call ran in TurboFan's code to its end", counts, always_traps=always_traps)


def script_for(program: Program, setup: V8Setup) -> Script:
    return script(program, setup.style, ["if (replaceOnStack) %OptimizeOsr();"] if setup.entry == "osr" else [])


def _runs(unit: Unit[None]) -> list[Run]:
    """The script's table `RUNS`."""
    return list(dict.fromkeys([*unit.runs, *unit.warm_up]))


def _warm_up(unit: Unit[None]) -> list[int]:
    return [*map(_runs(unit).index, unit.warm_up)]


def main_for(code: Script, setup: V8Setup, node: NodeJs, warm_up: Sequence[int] = ()) -> Lines:
    """The calls that take `run` into TurboFan's code. It is warmed up on these positions of `RUNS`, or else on all."""
    prepare = ["%PrepareFunctionForOptimization(run);"] if node.major >= _PREPARES_FROM else []
    lines = [f"%NeverOptimizeFunction({name});" for name in ("digest", *code.callees)]
    lines += ["let replaceOnStack = false;"] if setup.entry == "osr" else []
    lines += [*prepare, *2 * ([f"check(RUNS[{position}]);" for position in warm_up] or ["RUNS.forEach(check);"])]
    if setup.entry == "osr":
        lines += ["replaceOnStack = true;", *block("for (const each of RUNS)", [*prepare, "check(each);"])]
        lines += ["replaceOnStack = false;"]
    optimized = block("for (const each of RUNS)", [*prepare, "%OptimizeFunctionOnNextCall(run);", "check(each);"])
    return lines + block(f"for (let round = 0; round < {_ROUNDS}; round++)", optimized)


def read_crash(died: Died) -> Failed:
    """From what node printed as it died."""
    fatal, frame = _FATAL.search(died.output), _FRAME.search(died.output)
    error = crash_signature(str(died), "").error
    if fatal:
        error = re.sub(r"\b(0x[0-9a-f]+|[0-9]+)\b", "_", fatal[1] or fatal[2])[:200].rstrip(".")
    explanation = f"node crashed: {error}" + (f" in {frame[1]}" if frame else "")
    files = {".log": died.output.encode()} if died.output else {}
    return Failed("crash", explanation, Signature(error, frame[1] if frame else ""), files=files)
