"""A live Graal as a target: what is known of it before anything runs."""

from contextlib import closing
from typing import ClassVar, Self

from harness.targets.graal.driver import GraalDriver
from harness.targets.graal.setups import GraalSetup
from harness.targets.graal.vm import GraalVm, find_graal
from harness.targets.jit.default_flags import Launcher
from harness.targets.jit.target import JitTarget
from harness.targets.jvm.launcher import java_launcher
from harness.targets.process import MachineFault
from harness.targets.target import Options
from oracles.errors import InputError


class Graal(JitTarget, frozen=True, kw_only=True):
    kind: ClassVar[str] = "graal"
    setups: ClassVar[type[GraalSetup]] = GraalSetup
    # Enough programs to make javac's share of the time small.
    batch_size: ClassVar[int] = 50

    vm: GraalVm

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        vm = find_graal(argument, options.target_options)
        return cls(name=cls.kind, version=vm.version, vm=vm)

    @property
    def judges_schedules(self) -> bool:
        return True

    def check(self) -> None:
        with closing(self.driver(in_process=False)) as driver:
            try:
                driver.jvm("few").start()
            except MachineFault as fault:
                raise InputError(f"{self.vm.jdk.java} did not start Graal: {fault}") from None

    def driver(self, in_process: bool) -> GraalDriver:
        return GraalDriver(self.vm, self.timeout)

    def launcher(self, setup: GraalSetup) -> Launcher | None:
        """The user's options may bring another Graal than the JDK's own."""
        is_default = "UseJVMCICompiler" in self.vm.jdk.enabled and not self.vm.options
        return java_launcher(self.vm.jdk) if is_default else None

    def switched_off(self, setup: GraalSetup) -> dict[str, GraalSetup]:
        return {name: off for name, off in setup.switched_off().items() if self.vm.may_set(name)}
