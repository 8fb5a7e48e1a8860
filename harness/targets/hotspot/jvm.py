"""The JVMs under test, and the line protocol of `java/Driver.java`.

    request   FOLDER  CLASS  FLAG VALUE ...  WARM_CALLS ROUNDS  DIGEST ...  INPUT  INPUT ...
    answer    ran  CALLS ENTERED REPLACED DEOPTIMIZED  BAILOUT  [INPUT'S_POSITION  WHAT_IT_GAVE]
              refused  FLAG=VALUE

Fields are joined by tabs, and the words of a field by spaces.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final, Literal

from msgspec import Struct

from harness.language.runs import Run
from harness.targets.hotspot.flags import SEED, Entry, Flag
from harness.targets.jvm.javac import MARK, NO_PERF_DATA, Javac
from harness.targets.jvm.jdk import Jdk, java_environment
from harness.targets.process import Child, NoAnswer, describe
from oracles.errors import InputError

#: An entry, or the interpreter alone.
Mode = Entry | Literal["interpreter"]

# C2 trusts the profile of a branch once it has been met 40 times.
_THRESHOLD: Final = 48
_PROFILED: Final = ("-Xbatch", f"-XX:CompileThreshold={_THRESHOLD}", "-XX:Tier0InvokeNotifyFreqLog=4")
_AT_THE_START: Final = (*_PROFILED, "-XX:-UseOnStackReplacement")
_ENTRY_OPTIONS: Final[dict[Entry, tuple[str, ...]]] = {
    "cold": ("-Xcomp",),
    "warm": _AT_THE_START,
    "biased": _AT_THE_START,
    "osr": (*_PROFILED, "-XX:Tier0BackedgeNotifyFreqLog=4"),
}
# Before JDK 17, an interpreter that profiles looks at a loop's counter only on every 1,024th trip.
_ONE_POLICY_FROM: Final = 17
_EARLY_OSR: Final = ("-XX:-ProfileInterpreter", "-XX:OnStackReplacePercentage=40")
# The JVM looks at a method's counters only on every 16th call, and counts from when it began to profile.
_CALLS_TO_COMPILE: Final = _THRESHOLD + 32
# Each trap can cost a compilation, and C2 stops relying on a kind of trap only after several.
_COMPILATIONS: Final = 4
# Without its own log, a JVM tells nobody of a deoptimization. The rest keeps it small and tidy.
_DRIVER_OPTIONS: Final = (
    *("-XX:+WhiteBoxAPI", "-XX:+LogVMOutput", "-XX:-DisplayVMOutput", "-XX:+PrintCompilation", NO_PERF_DATA),
    *("-XX:CICompilerCount=1", "-XX:ParallelGCThreads=1", "-XX:ConcGCThreads=1", "-XX:-CreateCoredumpOnCrash"),
    # Reflection would otherwise generate a class for each method that it calls often, at more than C2's own cost.
    *("-Djdk.reflect.useNativeAccessorOnly=true", "-Dsun.reflect.inflationThreshold=2147483647"),
)
# A hot method that may not be compiled is put up again and again, and logged each time. So none gets hot but the
# program's own, whose profiles must be those of the standalone class. The last pattern that matches wins.
_HEAT: Final = (
    ("*::*", 1e6),
    ("Case*::run*", 1.0),
)
# A JVM's log only grows, so it is started anew after this many trials.
_LIFETIME: Final = 5000
_COLLECTOR: Final = re.compile(r"-XX:\+Use\w+GC")
_WITHOUT_STRIP_MINING: Final = re.compile(r"-XX:\+Use(Serial|Parallel|ConcMarkSweep)GC")
_STRIP_MINING: Final = ("UseCountedLoopSafepoints", "LoopStripMiningIter")
_PATIENCE_SECONDS: Final = 60
_SOURCES: Final = Path(__file__).parent / "java"
_WHITE_BOX_MOVED_IN: Final = 17


class Calls(Struct, frozen=True):
    """A class's `digest` is called so often on the first input, and then for so many rounds on each."""

    warm_up: int
    rounds: int


class Trial(Struct, frozen=True):
    """What became of those calls. They end early once C2's code has met each input, or at a wrong result."""

    calls: int
    #: Calls that began in C2's code, or went into it from a running loop, and stayed there to the end.
    entered: int
    replaced: int
    deoptimized: int
    #: Why C2 gave up, if it did.
    bailout: str
    #: The run that went wrong, and the digest or the exception that it gave.
    wrong: tuple[Run, str] | None


def calls_for(mode: Mode, inputs: int) -> Calls:
    if mode in ("cold", "interpreter"):
        return Calls(0, 1 if mode == "interpreter" else 2)
    return Calls(_CALLS_TO_COMPILE if mode == "biased" else 0, _COMPILATIONS * _CALLS_TO_COMPILE // inputs + 1)


class Vm(Struct, frozen=True):
    """A JDK, and the user's options for it. They come last, and so win over ours."""

    jdk: Jdk
    options: tuple[str, ...] = ()

    def options_for(self, mode: Mode, classes: str, more: Sequence[str]) -> list[str]:
        """With these, C2 compiles only the program and its helpers, in the classes that match the pattern."""
        if mode == "interpreter":
            return ["-Xint", "-XX:+UseSerialGC", "-Xmx256m", "-XX:+UnlockDiagnosticVMOptions", *more]
        has_collector = any(_COLLECTOR.fullmatch(option) for option in self.options)
        return [
            *(*_ENTRY_OPTIONS[mode], "-XX:-TieredCompilation", "-Xmx256m", "-XX:+UnlockDiagnosticVMOptions"),
            *(_EARLY_OSR if mode == "osr" and self.jdk.release < _ONE_POLICY_FROM else ()),
            # On one processor the default collector is the serial one, with which C2 does no strip mining.
            *([] if has_collector else ["-XX:+UseG1GC"]),
            *(["-XX:-UseJVMCICompiler"] if "UseJVMCICompiler" in self.jdk.enabled else []),
            "-XX:CompileCommand=quiet",
            f"-XX:CompileCommand=compileonly,{classes}::run*",
            f"-XX:CompileCommand=dontinline,{classes}::call*",
            *more,
            *self.options,
        ]

    def settable(self) -> frozenset[str]:
        """The flags that it has and the user has left alone."""
        named = {match[1] for option in self.options if (match := re.match(r"-XX:[+-]?(\w+)", option))}
        if not named.isdisjoint(_STRIP_MINING) or any(map(_WITHOUT_STRIP_MINING.fullmatch, self.options)):
            named.update(_STRIP_MINING)
        return self.jdk.flags - named

    def check(self) -> None:
        command = [self.jdk.java, NO_PERF_DATA, *self.options_for("cold", "Case*", ()), "-version"]
        try:
            code, output = Child(command, environment=java_environment()).finish(_PATIENCE_SECONDS)
        except NoAnswer as failure:
            raise InputError(f"{self.jdk.java} does not start: {describe(failure)}") from None
        if code:
            raise InputError(f"{self.jdk.java} does not start with these options: {' '.join(output.split())[:400]}")


def compile_driver(jdk: Jdk, javac: Javac) -> Path:
    """The folder of the driver's classes."""
    package = "jdk.test.whitebox" if jdk.release >= _WHITE_BOX_MOVED_IN else "sun.hotspot"
    sources = {file.stem: file.read_text(encoding="utf-8") for file in _SOURCES.glob("*.java")}
    classes = javac.compile({name: text.replace("jdk.test.whitebox", package) for name, text in sources.items()})
    if classes.errors:
        raise InputError(f"the javac of {jdk.java} rejects the driver: {classes.errors}")
    return classes.folder


class Jvm:
    """Started on demand, in the folder that holds the driver's folder and those of the classes."""

    def __init__(self, vm: Vm, mode: Mode, driver: Path) -> None:
        self._work, self._trials = driver.parent, 0
        log, self._crash_report = f"{mode}.log", self._work / f"{mode}.crash"
        ours = [
            *(*_DRIVER_OPTIONS, f"-Xbootclasspath/a:{driver.name}"),
            *(f"-XX:LogFile={log}", f"-XX:ErrorFile={self._crash_report.name}"),
            *(f"-XX:CompileCommand=option,{at},double,CompileThresholdScaling,{scale:.1f}" for at, scale in _HEAT),
            # Left alone, a JVM picks a seed of its own.
            *([f"-XX:{SEED}=0"] if SEED in vm.jdk.flags else []),
        ]
        command = [vm.jdk.java, *vm.options_for(mode, "Case*", ours), "Driver", ".", log]
        self._child = Child(command, mark=MARK, environment=java_environment(), folder=self._work)

    def trial(
        self, folder: Path, name: str, mode: Mode, flags: Sequence[Flag], runs: Sequence[Run], seconds: float
    ) -> Trial:
        """Raises `NoAnswer`, or `InputError` if the JVM refuses a flag's value."""
        self._trials += 1
        if self._trials % _LIFETIME == 0:
            self._child.stop()
        if not self._child.is_running:
            self._crash_report.unlink(missing_ok=True)
        calls = calls_for(mode, len(runs))
        fields = [
            *(folder.name, name, " ".join([f"{flag} {value:d}" for flag, value in flags])),
            *(f"{calls.warm_up} {calls.rounds}", " ".join([str(run.digest) for run in runs])),
            *(" ".join(map(str, run.arguments)) for run in runs),
        ]
        word, *answer = self._child.ask("\t".join(fields).encode(), seconds).decode(errors="replace").split("\t")
        if word == "refused":
            raise InputError(f"the JVM refuses the flag {answer[0]}")
        counts, bailout, *wrong = answer
        total, entered, replaced, deoptimized = map(int, counts.split())
        return Trial(total, entered, replaced, deoptimized, bailout, (runs[int(wrong[0])], wrong[1]) if wrong else None)

    def crash_report(self) -> str:
        """What the JVM wrote as it died, if anything."""
        return self._crash_report.read_text(encoding="utf-8", errors="replace") if self._crash_report.exists() else ""

    def close(self) -> None:
        self._child.stop()
