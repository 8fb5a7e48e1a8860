"""A JDK's C2 as a target: what is known of it before anything runs."""

import os
import re
from collections.abc import Mapping
from typing import ClassVar, Final, Self

from harness.targets.hotspot.debug import DebugDriver
from harness.targets.hotspot.driver import C2Driver, check
from harness.targets.hotspot.flags import C2Setup
from harness.targets.hotspot.vm import NO_DUMPS, C2Vm
from harness.targets.jit.default_flags import Launcher
from harness.targets.jit.target import JitTarget
from harness.targets.jvm.jdk import Jdk, find_jdk
from harness.targets.jvm.launcher import java_launcher
from harness.targets.target import Options
from oracles.errors import InputError

_DUMPING: Final = re.compile("PrintIdealGraph|IGVPrintLevel")
_JAVAC_VARIABLE: Final = "SCHEDFUZZ_JAVAC_HOME"


def _faster_javac(jdk: Jdk) -> Jdk | None:
    if not jdk.is_debug or not (home := os.environ.get(_JAVAC_VARIABLE)):
        return None
    if (other := find_jdk(home)).release > jdk.release:
        raise InputError(f"{_JAVAC_VARIABLE} names JDK {other.release}, whose classes JDK {jdk.release} cannot load")
    return other


class HotSpot(JitTarget, frozen=True, kw_only=True):
    kind: ClassVar[str] = "hotspot"
    setups: ClassVar[type[C2Setup]] = C2Setup
    # Enough programs to make the cost of starting javac's work small.
    batch_size: ClassVar[int] = 128
    meanings: ClassVar[Mapping[str, str]] = {
        "compiler-crash": "The JVM died while C2 was compiling the program.",
        "jvm-crash": "The JVM died while it was running the program.",
        "schedule-bailout": "C2 could not schedule its own graph of the program, and gave up.",
    }

    vm: C2Vm

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        jdk = find_jdk(argument)
        if "LoopOptsCount" not in jdk.flags:
            raise InputError(f"{jdk.java} has no C2: it is {jdk.build}")
        if stray := [option for option in options.target_options if not re.match(r"-\S", option)]:
            raise InputError(f"a JVM's option begins with a dash, and {stray[0]!r} does not")
        if own := [each for each in options.target_options if _DUMPING.search(each) and each != NO_DUMPS]:
            raise InputError(f"leave out {own[0]}: a debug build dumps its graphs anyway, unless it gets {NO_DUMPS}")
        vm = C2Vm(jdk, tuple(options.target_options), _faster_javac(jdk))
        return cls(name=f"{cls.kind}-{jdk.release}", version=jdk.version + " (debug build)" * jdk.is_debug, vm=vm)

    @property
    def judges_schedules(self) -> bool:
        return self.vm.dumps_graphs

    def check(self) -> None:
        check(self.vm)

    def driver(self, in_process: bool) -> C2Driver:
        return (DebugDriver if self.vm.jdk.is_debug else C2Driver)(self.vm, self.timeout)

    def launcher(self, setup: C2Setup) -> Launcher | None:
        return None if "UseJVMCICompiler" in self.vm.jdk.enabled else java_launcher(self.vm.jdk)

    def switched_off(self, setup: C2Setup) -> dict[str, C2Setup]:
        settable = self.vm.settable()
        return {name: off for name, off in setup.switched_off(self.vm.enabled).items() if name in settable}
