"""A JDK's C2 as a target: what is known of it before anything runs."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar, Self

from harness.targets.hotspot.flags import setups_of
from harness.targets.hotspot.jvm import Vm
from harness.targets.hotspot.session import HotSpotSession
from harness.targets.jvm.jdk import find_jdk
from harness.targets.target import Options, Session, Target, Variant
from oracles.errors import InputError


class HotSpot(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "hotspot"
    # Enough programs to make the cost of starting javac's work small.
    batch_size: ClassVar[int] = 128
    meanings: ClassVar[Mapping[str, str]] = {
        "compiler-crash": "The JVM died while C2 was compiling the program.",
        "jvm-crash": "The JVM died while it was running the program.",
        "schedule-bailout": "C2 could not schedule its own graph of the program, and gave up.",
    }

    vm: Vm

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        jdk = find_jdk(argument)
        if "LoopOptsCount" not in jdk.flags:
            raise InputError(f"{jdk.java} has no C2: it is {jdk.build}")
        if stray := [option for option in options.target_options if not re.match(r"-\S", option)]:
            raise InputError(f"a JVM's option begins with a dash, and {stray[0]!r} does not")
        return cls(name=f"{cls.kind}-{jdk.release}", version=jdk.version, vm=Vm(jdk, tuple(options.target_options)))

    def check(self) -> None:
        self.vm.check()

    def open(self, in_process: bool = False) -> Session:
        return HotSpotSession(self.name, self.vm, self.timeout)

    @property
    def reduction_seconds(self) -> float:
        return 600

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        return (setup.variant(self.name) for setup in setups_of(variant, has_loop=True)[0].simpler())

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        setups = setups_of(variant, has_loop=True)
        return setups[0].variant(variant.target) if len(setups) == 1 else variant
