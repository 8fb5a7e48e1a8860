"""Drives C2 through `java/Driver.java`, in one JVM for each way of entry.

    request   FOLDER  CLASS  FLAG VALUE ...  WARM_CALLS ROUNDS  DIGEST ...  INPUT  INPUT ...
    answer    ran  CALLS ENTERED REPLACED DEOPTIMIZED  BAILOUT  [INPUT'S_POSITION  WHAT_IT_GAVE]
              refused  FLAG=VALUE
              unlogged

Fields are joined by tabs, and the words of a field by spaces. ENTERED counts the calls that began in C2's code, and
REPLACED those that went into it from a running loop, if they stayed there to the end.
"""

import re
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.dedup.signature import Signature
from harness.language.runs import Run, expected_runs
from harness.language.tree import Program
from harness.targets.errors import normalized_message
from harness.targets.hotspot.flags import COUNTS_TRAPS, NO_TRAPS, SEED, C2Entry, C2Setup, Flag, has_loop
from harness.targets.hotspot.optimizations import Logs
from harness.targets.hotspot.vm import INTERPRETER_OPTIONS, C2Vm, Calls, calls_for
from harness.targets.jit.driver import DriverResult, Failed, Passed, Reproducer, Unit, Unproven, wrong_result
from harness.targets.jvm.driver import CASES, STANDALONE, Bytecode, JvmDriver, crash_options
from harness.targets.process import MachineFault, Server, WorkFolder
from oracles.errors import InputError

_SOURCES: Final = Path(__file__).parent / "java"
_WHITE_BOX_MOVED_IN: Final = 17
_LOOP_PHASES_FROM: Final = 22
_OPEN_RECORDER: Final = "--add-opens=jdk.jfr/jdk.jfr.internal=ALL-UNNAMED"
_TRACE_TRAPS: Final = "TraceDeoptimization"
# Without its own log, a JVM tells nobody of a deoptimization. The rest keeps it small.
_DRIVER_OPTIONS: Final = (
    *("-XX:+WhiteBoxAPI", "-XX:+LogVMOutput", "-XX:-DisplayVMOutput", "-XX:+PrintCompilation", *crash_options(Path())),
    *("-XX:ParallelGCThreads=1", "-XX:ConcGCThreads=1", "-Xbootclasspath/a:driver"),
    # Reflection would otherwise generate a class for each method that it calls often, at more than C2's own cost.
    *("-Djdk.reflect.useNativeAccessorOnly=true", "-Dsun.reflect.inflationThreshold=2147483647"),
)
# A JVM's log only grows, so it is started anew after this many trials.
_LIFETIME: Final = 5000
# More programs find more than further runs of one, which cost as much in the evaluator as all else together.
_ROWS: Final = 6
_BUDGET: Final = 600
_FUEL: Final = 2500
_OTHER_SEEDS: Final = (1, 2, 3, 4)
_TRAPPED: Final = "C2's code was deoptimized in every call"
_BAILOUT: Final = "schedule-bailout"


def check(vm: C2Vm) -> None:
    """Whether a JVM starts with the user's options beside the driver's own. Raises `InputError`."""
    with closing(WorkFolder("c2")) as folder:
        for entry in ("cold", "osr") if vm.options else ():
            ended = vm.jdk.ask(*_options(vm, entry, "log"), "-XX:+DisplayVMOutput", "-version", folder=folder.path)
            if ended.code:
                said = " ".join(ended.output.split())[:400]
                raise InputError(f"{vm.jdk.java} does not start with these options: {said}")


def _options(vm: C2Vm, entry: C2Entry | None, log: str) -> list[str]:
    """Without an entry, those of the interpreter."""
    ours = [*_DRIVER_OPTIONS, f"-XX:LogFile={log}"]
    if entry is None:
        return [*INTERPRETER_OPTIONS, *ours]
    ours += ["-XX:+LogCompilation", *([f"-XX:+{_TRACE_TRAPS}"] if _TRACE_TRAPS in vm.jdk.flags else [])]
    # Each compiler thread has a log, which is opened when the JVM is ready. Each tier needs one thread.
    ours.append(f"-XX:CICompilerCount={2 if vm.switches.get('TieredCompilation') else 1}")
    # A JVM takes the seed that the driver sets only if its command line has one.
    return vm.options_for(entry, CASES, [*ours, *([f"-XX:{SEED}=0"] if SEED in vm.jdk.flags else [])])


class C2Driver(JvmDriver[C2Setup]):
    compiler = "C2"

    def __init__(self, vm: C2Vm, timeout: float) -> None:
        super().__init__(vm.jdk, timeout)
        self._vm, self._settable, self._enabled = vm, vm.settable(), vm.enabled
        self._jvms: dict[C2Entry | None, Server] = {}
        self._logs: dict[C2Entry, Logs] = {}

    def runs(self, program: Program) -> Sequence[Run]:
        return expected_runs(program, _FUEL, _ROWS, _BUDGET)

    def draw(self, number: int, program: Program) -> C2Setup:
        return C2Setup.drawn(number, has_loop(program), self._enabled)

    def fit(self, setup: C2Setup) -> C2Setup:
        return self._vm.fit(setup, self._settable)

    def reseeded(self, setup: C2Setup) -> Sequence[C2Setup]:
        return [self.fit(setup.changed({SEED: seed})) for seed in _OTHER_SEEDS if self._vm.is_stressed(setup)]

    def fallback(self, setup: C2Setup, unproven: Unproven) -> C2Setup | None:
        """Cold code also traps at a call that is not linked yet, such as one to a `VarHandle`, whatever the flags."""
        warmed = replace(setup, entry="warm") if setup.entry == "cold" else setup
        return self.fit(warmed.changed(dict([NO_TRAPS]))) if unproven.reason == _TRAPPED else None

    def run(self, unit: Unit[Bytecode], setup: C2Setup) -> DriverResult:
        entry: C2Entry = "warm" if setup.entry == "biased" else setup.entry  # They differ only in their calls.
        jvm = self._jvm(entry)
        try:
            answer = self._ask(jvm, unit, setup.implied_flags(), calls_for(setup.entry, len(unit.runs)))
        finally:
            if (COUNTS_TRAPS, True) in setup.flags or COUNTS_TRAPS in self._enabled:
                jvm.stop()
        outcome, report = outcome_of(answer, unit.runs, setup.entry), self._logs[entry].report()
        return replace(outcome, counts={**outcome.counts, "code_bytes": report.code_bytes}, optimizations=report.fired)

    def interpret(self, unit: Unit[Bytecode], setup: C2Setup) -> DriverResult:
        return outcome_of(self._ask(self._jvm(None), unit, (), Calls(0, 1)), unit.runs, setup.entry)

    def reproducer(self, unit: Unit[Bytecode], setup: C2Setup, failed: Failed) -> Reproducer:
        calls, is_bailout = calls_for(setup.entry, len(unit.runs)), failed.kind == _BAILOUT
        flags = [*setup.options(), *(["-XX:+PrintCompilation"] if is_bailout else [])]
        options = self._vm.options_for(setup.entry, f"{STANDALONE}*", flags)
        message = "COMPILE SKIPPED" if is_bailout else None
        return self._standalone(unit, options, warm_up=calls.warm_up, rounds=calls.rounds, message=message)

    def _ask(self, jvm: Server, unit: Unit[Bytecode], flags: Sequence[Flag], calls: Calls) -> str:
        fields = [
            *(unit.code.folder.name, unit.code.name, " ".join([f"{flag} {value:d}" for flag, value in flags])),
            *(f"{calls.warm_up} {calls.rounds}", " ".join([str(run.digest) for run in unit.runs])),
            *(" ".join(map(str, run.arguments)) for run in unit.runs),
        ]
        answer = jvm.ask("\t".join(fields).encode(), self.timeout).decode(errors="replace")
        if answer == "unlogged":
            jvm.stop()
            raise MachineFault("the JVM cannot write its log")
        return answer

    def _jvm(self, entry: C2Entry | None) -> Server:
        if entry not in self._jvms:
            log = f"{entry or 'interpreter'}.log"
            arguments = [*_options(self._vm, entry, log), self._driver_class, log]
            if entry and self._phase_event:
                arguments = [_OPEN_RECORDER, *arguments, str(self._phase_event), f"{entry}.jfr"]
            self._jvms[entry] = jvm = self._vm.jdk.server(arguments, self.work, _LIFETIME)
            self._closers.append(jvm.stop)
            if entry:
                jvm.on_start = partial(self._follow_logs, entry)
        return self._jvms[entry]

    def close(self) -> None:
        super().close()
        while self._logs:
            self._logs.popitem()[1].close()

    def _follow_logs(self, entry: C2Entry) -> None:
        if entry in self._logs:
            self._logs[entry].close()
        recording = (self.work / f"{entry}.jfr", self._phase_event) if self._phase_event else None
        self._logs[entry] = Logs(self.work / f"{entry}.log", _TRACE_TRAPS in self._vm.jdk.flags, recording)

    @cached_property
    def _phase_event(self) -> int | None:
        """The number of Flight Recorder's event for a phase of C2, if it tells of loops and the recorder is free."""
        if self._vm.jdk.release < _LOOP_PHASES_FROM or any("FlightRecord" in option for option in self._vm.options):
            return None
        _ = self._driver_class
        arguments = (_OPEN_RECORDER, "-Xint", "-XX:+UseSerialGC", "-cp", "driver", "PhaseRecorder", "probe.jfr")
        found = re.search(r"event type (\d+)", self._vm.jdk.ask(*arguments, folder=self.work).output)
        return int(found[1]) if found else None

    @cached_property
    def _driver_class(self) -> str:
        package = "jdk.test.whitebox" if self._vm.jdk.release >= _WHITE_BOX_MOVED_IN else "sun.hotspot"
        files = _SOURCES.glob("*.java")
        sources = {file.stem: file.read_text("utf-8").replace("jdk.test.whitebox", package) for file in files}
        (self.work / "driver").mkdir(exist_ok=True)
        if errors := self.javac.compile(sources, self.work / "driver").errors:
            raise InputError(f"the javac of {self._vm.jdk.java} rejects the driver: {errors}")
        return "Driver"


def outcome_of(answer: str, runs: Sequence[Run], entry: C2Entry) -> Passed | Unproven | Failed:
    word, *fields = answer.split("\t")
    if word == "refused":
        return Unproven(f"the JVM refuses the flag {fields[0]}")
    numbers, bailout, *wrong = fields
    calls, entered, replaced, deoptimized = map(int, numbers.split())
    counts = {f"entry.{entry}": 1, "calls": calls, "optimized_calls": entered + replaced, "osr_calls": replaced}
    counts |= {"deoptimized_calls": deoptimized, "bailouts": int(bool(bailout))}
    if wrong:
        return wrong_result(runs[int(wrong[0])], wrong[1], counts)
    # So C2 says when code motion finds no place for a node, or a block no order. A debug build asserts there.
    if "schedul" in bailout:
        return Failed(_BAILOUT, f"C2 gave up: {bailout}", Signature(normalized_message(bailout)), counts)
    if entered + replaced:
        return Passed(counts)
    if bailout:
        return Unproven(f"C2 gave up: {normalized_message(bailout)}", counts)
    return Unproven(_TRAPPED if deoptimized else "it stayed in the interpreter", counts)
