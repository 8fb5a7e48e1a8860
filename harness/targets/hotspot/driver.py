"""Drives C2 through `java/Driver.java`, in one JVM for each way of entry.

    request   FOLDER  CLASS  FLAG VALUE ...  WARMING WARM_ROUNDS ROUNDS COLLECTIONS  DIGEST ...  INPUT  INPUT ...
    answer    ran  CALLS ENTERED REPLACED DEOPTIMIZED  BAILOUT  [INPUT'S_POSITION  WHAT_IT_GAVE]
              refused  FLAG=VALUE
              unlogged

Fields are joined by tabs, and the words of a field by spaces. The first WARMING inputs are those that warm up.
ENTERED counts the calls that began in C2's code, and REPLACED those that went into it from a running loop, if they
stayed there to the end.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.dedup.signature import Signature
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets.errors import normalized_message
from harness.targets.hotspot.flags import COLLECTORS, COUNTS_TRAPS, NO_TRAPS, SEED, C2Entry, C2Setup, has_loop
from harness.targets.hotspot.optimizations import Logs
from harness.targets.hotspot.vm import DUMP, INTERPRETER_OPTIONS, C2Vm, Calls, calls_for, dumping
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
# Of the JVMs that were started with flags of their own, a worker keeps those that it used last.
_OTHER_JVMS: Final = 4
_OTHER_SEEDS: Final = (1, 2, 3, 4)
_BAILOUT: Final = "schedule-bailout"


def check(vm: C2Vm) -> None:
    """Whether a JVM starts with the user's options beside the driver's own. Raises `InputError`."""
    with closing(WorkFolder("c2")) as folder:
        for entry in ("cold", "osr") if vm.options else ():
            ended = vm.jdk.ask(
                *_options(vm, C2Setup(entry), "log"), "-XX:+DisplayVMOutput", "-version", folder=folder.path
            )
            if ended.code:
                said = " ".join(ended.output.split())[:400]
                raise InputError(f"{vm.jdk.java} does not start with these options: {said}")


@cache
def _starts(vm: C2Vm, start: C2Setup) -> bool:
    """A build can have a collector's flag and lack the collector, or have it only as an experiment."""
    return not vm.jdk.ask(*vm.options_for("warm", CASES, start.options()), "-version").code


def _options(vm: C2Vm, start: C2Setup | None, log: str) -> list[str]:
    """Without a start, those of the interpreter."""
    ours = [*_DRIVER_OPTIONS, f"-XX:LogFile={log}"]
    if start is None:
        return [*INTERPRETER_OPTIONS, *ours]
    ours += [
        *start.options(),
        "-XX:+LogCompilation",
        *([f"-XX:+{_TRACE_TRAPS}"] if _TRACE_TRAPS in vm.jdk.flags else []),
    ]
    ours += dumping(f"{file_name(start)}.{DUMP}") if vm.dumps_graphs else []
    # Each compiler thread has a log, which is opened when the JVM is ready. Each tier needs one thread.
    ours.append(f"-XX:CICompilerCount={2 if vm.switches.get('TieredCompilation') else 1}")
    # A JVM takes the seed that the driver sets only if its command line has one.
    return vm.options_for(start.entry, CASES, [*ours, *([f"-XX:{SEED}=0"] if SEED in vm.jdk.flags else [])])


class C2Driver(JvmDriver[C2Setup]):
    compiler = "C2"
    # More programs find more than further runs of one, which cost as much in the evaluator as all else together.
    limits = 2500, 6, 600

    def __init__(self, vm: C2Vm, timeout: float) -> None:
        super().__init__(vm.jdk, timeout)
        self._vm, self._settable, self._enabled = vm, vm.settable(), vm.enabled
        self._jvms: dict[C2Setup | None, Server] = {}
        self._logs: dict[C2Setup, Logs] = {}

    def draw(self, number: int, program: Program) -> C2Setup:
        return C2Setup.drawn(number, has_loop(program), self._enabled)

    def in_series(self, setup: C2Setup, series: int) -> C2Setup:
        return setup.in_series(series, self._enabled)

    def fit(self, setup: C2Setup) -> C2Setup:
        setup = self._vm.fit(setup, self._settable)
        for names in (COLLECTORS, dict(setup.start.flags)):
            if setup.start.flags and not _starts(self._vm, setup.start):
                setup = setup.without(names)
        return setup

    def reseeded(self, setup: C2Setup) -> Sequence[C2Setup]:
        return [self.fit(setup.changed({SEED: seed})) for seed in _OTHER_SEEDS if self._vm.is_stressed(setup)]

    def fallback(self, setup: C2Setup, unproven: Unproven) -> C2Setup | None:
        """Cold code also traps at a call that is not linked yet, such as one to a `VarHandle`, whatever the flags."""
        warmed = replace(setup, entry="warm") if setup.entry == "cold" else setup
        return self.fit(warmed.changed(dict([NO_TRAPS]))) if unproven.always_traps else None

    def run(self, unit: Unit[Bytecode], setup: C2Setup) -> DriverResult:
        jvm, calls = self._jvm(setup.start), calls_for(setup.entry, len(unit.runs), len(unit.warm_up))
        try:
            outcome = self._ask(jvm, unit, setup, calls)
        finally:
            if (COUNTS_TRAPS, True) in setup.flags or COUNTS_TRAPS in self._enabled:
                jvm.stop()
        report = self._logs[setup.start].report()
        return replace(outcome, counts={**outcome.counts, "code_bytes": report.code_bytes}, optimizations=report.fired)

    def interpret(self, unit: Unit[Bytecode], setup: C2Setup) -> DriverResult:
        return self._ask(self._jvm(None), unit, C2Setup(setup.entry), Calls(1, 1))

    def reproducer(self, unit: Unit[Bytecode], setup: C2Setup, failed: Failed) -> Reproducer:
        if failed.kind == _BAILOUT:
            return self._alone(unit, setup, ["-XX:+PrintCompilation", "-XX:+AbortVMOnCompilationFailure"], "schedul")
        return self._alone(unit, setup)

    def _alone(
        self,
        unit: Unit[Bytecode],
        setup: C2Setup,
        more: Sequence[str] = (),
        message: str | None = None,
        inspect: Callable[[Path], str] = lambda folder: "",
    ) -> Reproducer:
        calls = calls_for(setup.entry, len(unit.runs), len(unit.warm_up))
        options = self._vm.options_for(setup.entry, f"{STANDALONE}*", [*setup.options(), *more])
        return self._standalone(
            unit,
            options,
            warm_up=calls.warm_up,
            rounds=calls.rounds,
            collections=setup.collections,
            message=message,
            inspect=inspect,
        )

    def _ask(self, jvm: Server, unit: Unit[Bytecode], setup: C2Setup, calls: Calls) -> Passed | Unproven | Failed:
        runs, flags = [*unit.warm_up, *unit.runs], setup.implied_flags()
        fields = [
            *(unit.code.folder.name, unit.code.name, " ".join([f"{flag} {value:d}" for flag, value in flags])),
            f"{len(unit.warm_up)} {calls.warm_up} {calls.rounds} {setup.collections}",
            " ".join([str(run.digest) for run in runs]),
            *(" ".join(map(str, run.arguments)) for run in runs),
        ]
        answer = jvm.ask("\t".join(fields).encode(), self.timeout).decode(errors="replace")
        if answer == "unlogged":
            jvm.stop()
            raise MachineFault("the JVM cannot write its log")
        return outcome_of(answer, runs, setup.entry)

    def _jvm(self, start: C2Setup | None) -> Server:
        """Without a start, the interpreter."""
        if start not in self._jvms:
            others = [each for each in (*self._jvms, start) if each and each.flags]
            if len(others) > _OTHER_JVMS:
                self._retire(others[0])
            name = file_name(start)
            arguments = [*_options(self._vm, start, f"{name}.log"), self._driver_class, f"{name}.log"]
            if start and self._phase_event:
                arguments = [_OPEN_RECORDER, *arguments, str(self._phase_event), f"{name}.jfr"]
            self._jvms[start] = self._vm.jdk.server(arguments, self.work, _LIFETIME)
            if start:
                self._jvms[start].on_start = partial(self._follow_logs, start)
        self._jvms[start] = jvm = self._jvms.pop(start)  # They stand in the order of their last use.
        return jvm

    def _retire(self, start: C2Setup | None) -> None:
        self._jvms.pop(start).stop()
        if start and (logs := self._logs.pop(start, None)):
            logs.close()
        for suffix in (".log", ".jfr"):
            (self.work / f"{file_name(start)}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        for start in list(self._jvms):
            self._retire(start)
        super().close()

    def _follow_logs(self, start: C2Setup) -> None:
        if start in self._logs:
            self._logs[start].close()
        name = file_name(start)
        recording = (self.work / f"{name}.jfr", self._phase_event) if self._phase_event else None
        self._logs[start] = Logs(self.work / f"{name}.log", _TRACE_TRAPS in self._vm.jdk.flags, recording)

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


def file_name(start: C2Setup | None) -> str:
    return "-".join([start.entry, *(f"{name}{value:d}" for name, value in start.flags)]) if start else "interpreter"


def outcome_of(answer: str, runs: Sequence[Run], entry: C2Entry) -> Passed | Unproven | Failed:
    word, *fields = answer.split("\t")
    if word == "refused":
        return Unproven(f"the JVM refuses the flag {fields[0]}")
    numbers, bailout, *wrong = fields
    calls, entered, replaced, deoptimized = map(int, numbers.split())
    counts = {f"entry.{entry}": 1, "calls": calls, "optimized_calls": entered + replaced, "osr_calls": replaced}
    counts |= {"deoptimized_calls": deoptimized, "bailouts": int(bool(bailout))}
    always_traps = deoptimized > 0 and not entered + replaced
    if wrong:
        return wrong_result(runs[int(wrong[0])], wrong[1], counts, always_traps)
    # So C2 says when code motion finds no place for a node, or a block no order. A debug build asserts there.
    if "schedul" in bailout:
        return Failed(_BAILOUT, f"C2 gave up: {bailout}", Signature(normalized_message(bailout)), counts)
    if entered + replaced:
        return Passed(counts)
    if bailout:
        return Unproven(f"C2 gave up: {normalized_message(bailout)}", counts)
    if always_traps:
        return Unproven("C2's code was deoptimized in every call", counts, always_traps=True)
    return Unproven("it stayed in the interpreter", counts)
