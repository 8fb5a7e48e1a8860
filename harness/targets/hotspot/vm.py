"""A JDK with C2, and the options with which C2 compiles a program in the driver and in the standalone class alike."""

import re
from collections.abc import Sequence
from typing import Final

from msgspec import Struct

from harness.dumps.c2.check import DUMP_LEVEL
from harness.targets.hotspot.flags import COLLECTORS, SEED, STRIP_MINING, C2Entry, C2Setup
from harness.targets.jvm.jdk import Jdk
from harness.targets.jvm.library import LIBRARY

# C2 trusts the profile of a branch once it has been met 40 times.
_THRESHOLD: Final = 48
_PROFILED: Final = ("-Xbatch", f"-XX:CompileThreshold={_THRESHOLD}", "-XX:Tier0InvokeNotifyFreqLog=4")
_AT_THE_START: Final = (*_PROFILED, "-XX:-UseOnStackReplacement")
_ENTRY_OPTIONS: Final[dict[C2Entry, tuple[str, ...]]] = {
    "cold": ("-Xcomp",),
    "warm": _AT_THE_START,
    "biased": _AT_THE_START,
    "osr": (*_PROFILED, "-XX:Tier0BackedgeNotifyFreqLog=4"),
}
# Before JDK 17, an interpreter that profiles looks at a loop's counter only on every 1,024th trip.
_ONE_POLICY_FROM: Final = 17
_EARLY_OSR: Final = ("-XX:-ProfileInterpreter", "-XX:OnStackReplacePercentage=40")
# Tiered compilation has thresholds of its own. With these C1 profiles at once, and C2 follows as it would without.
_TIERED: Final = (
    *("-XX:Tier3InvocationThreshold=1", "-XX:Tier3BackEdgeThreshold=16"),
    *("-XX:Tier3InvokeNotifyFreqLog=4", "-XX:Tier3BackedgeNotifyFreqLog=4"),
    *(f"-XX:Tier4InvocationThreshold={_THRESHOLD}", "-XX:Tier4BackEdgeThreshold=64"),
)
# The JVM looks at a method's counters only on every 16th call, and counts from when it began to profile.
_CALLS_TO_COMPILE: Final = _THRESHOLD + 32
# Each trap can cost a compilation, and C2 stops relying on a kind of trap only after several.
_COMPILATIONS: Final = 4
_COLLECTOR: Final = re.compile(r"-XX:\+Use\w+GC")
_WITHOUT_STRIP_MINING: Final = re.compile(r"-XX:\+Use(Serial|Parallel|ConcMarkSweep)GC")
INTERPRETER_OPTIONS: Final = ("-Xint", "-XX:+UseSerialGC", "-Xmx256m", "-XX:+UnlockDiagnosticVMOptions")
# Otherwise each access through `Unsafe` comes after a volatile load and a call, which hide it from the optimizer.
# The launcher's option for this property would keep an exported test from starting on an older JDK.
_ALLOW_UNSAFE: Final = "-Dsun.misc.unsafe.memory.access=allow"
_UNSAFE_WARNS_FROM: Final = 24
#: The name of a debug build's dump, without its suffix.
DUMP: Final = "graphs"
NO_DUMPS: Final = "-XX:PrintIdealGraphLevel=0"
# From here on it is a number, and no switch.
_GVN_LEVELS_FROM: Final = 21


def dumping(name: str) -> list[str]:
    """Without a file, a JVM sends its graphs to a socket."""
    return [DUMP_LEVEL, f"-XX:PrintIdealGraphFile={name}.xml"]


class Calls(Struct, frozen=True):
    """A class's `digest` is called for so many rounds on the inputs that warm it up, and then on all."""

    warm_up: int
    rounds: int


def calls_for(entry: C2Entry, inputs: int, warming: int) -> Calls:
    if entry == "cold":
        return Calls(0, 2)
    return Calls(warming and -(-_CALLS_TO_COMPILE // warming), _COMPILATIONS * _CALLS_TO_COMPILE // inputs + 1)


class C2Vm(Struct, frozen=True):
    """A JDK, and the user's options for it. They come last, and so win over ours."""

    jdk: Jdk
    options: tuple[str, ...] = ()
    #: A faster JDK, which compiles Java for a debug build.
    javac: Jdk | None = None

    @property
    def dumps_graphs(self) -> bool:
        return self.jdk.is_debug and NO_DUMPS not in self.options

    @property
    def switches(self) -> dict[str, bool]:
        """Those that the user has set."""
        return {found[2]: found[1] == "+" for each in self.options if (found := re.fullmatch(r"-XX:([+-])(\w+)", each))}

    @property
    def enabled(self) -> frozenset[str]:
        """The switches that are on unless a setup changes them. G1 makes counted loops keep their safepoints."""
        switches = dict.fromkeys([*self.jdk.enabled, "UseCountedLoopSafepoints"], True) | self.switches
        return frozenset(name for name, is_on in switches.items() if is_on)

    def settable(self) -> frozenset[str]:
        """The flags that it has and the user has left alone."""
        named = {match[1] for option in self.options if (match := re.match(r"-XX:[+-]?(\w+)", option))}
        if not named.isdisjoint(STRIP_MINING) or any(map(_WITHOUT_STRIP_MINING.fullmatch, self.options)):
            named.update(STRIP_MINING)
        named.update(COLLECTORS if any(map(_COLLECTOR.fullmatch, self.options)) else ())
        named.update(["VerifyIterativeGVN"] if self.jdk.release >= _GVN_LEVELS_FROM else ())
        return self.jdk.flags - named

    def is_stressed(self, setup: C2Setup) -> bool:
        return setup.is_stressed or any(is_on and name.startswith("Stress") for name, is_on in self.switches.items())

    def options_for(self, entry: C2Entry, classes: str, more: Sequence[str]) -> list[str]:
        """With these, C2 compiles only the program and its helpers, in the classes that match the pattern."""
        has_collector = any(_COLLECTOR.fullmatch(option) for option in (*more, *self.options))
        # No other method gets hot, so none has a profile, and none is put up for compilation again and again. With
        # `-Xcomp` on the older JDKs this would change the code for a library method, and hide a crash that users meet.
        scaling = [
            "-XX:CompileCommand=option,*::*,double,CompileThresholdScaling,1000000.0",
            f"-XX:CompileCommand=option,{classes}::run*,double,CompileThresholdScaling,1.0",
        ]
        return [
            *(*_ENTRY_OPTIONS[entry], "-XX:-TieredCompilation", "-Xmx256m", "-XX:+UnlockDiagnosticVMOptions"),
            *(_TIERED if self.switches.get("TieredCompilation") and entry != "cold" else ()),
            *(_EARLY_OSR if entry == "osr" and self.jdk.release < _ONE_POLICY_FROM else ()),
            # On one processor the default collector is the serial one, with which C2 does no strip mining.
            *([] if has_collector else ["-XX:+UseG1GC"]),
            *(["-XX:-UseJVMCICompiler"] if "UseJVMCICompiler" in self.jdk.enabled else []),
            *([_ALLOW_UNSAFE] if self.jdk.release >= _UNSAFE_WARNS_FROM else []),
            # By default, a method of over 8,000 bytes stays in the interpreter.
            "-XX:-DontCompileHugeMethods",
            "-XX:CompileCommand=quiet",
            f"-XX:CompileCommand=compileonly,{classes}::run*",
            f"-XX:CompileCommand=dontinline,{classes}::call*",
            *(f"-XX:CompileCommand=inline,{methods}" for methods in LIBRARY),
            *(scaling if entry != "cold" or self.jdk.release >= _ONE_POLICY_FROM else ()),
            *more,
            *self.options,
        ]

    def fit(self, setup: C2Setup, settable: frozenset[str]) -> C2Setup:
        """A stress flag always comes with a seed, since a JVM would pick one of its own. No other setup has one."""
        setup = setup.changed({SEED: 0, **dict(setup.flags)})
        setup = setup.without([name for name, _ in setup.flags if name not in settable])
        return setup if self.is_stressed(setup) else setup.without([SEED])
