"""The base of the targets that run on the loop."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, ClassVar

from harness.language.tree import Program
from harness.targets.jit.default_flags import Launcher, under_default_flags
from harness.targets.jit.driver import Driver, Settings
from harness.targets.jit.loop import ExpectedRuns, JitSession, variant_of
from harness.targets.jit.workload import Workload
from harness.targets.target import DefaultFlags, Failure, Observation, Session, Target, Variant
from oracles.errors import InputError


class JitTarget(Target, frozen=True, kw_only=True):
    setups: ClassVar[type[Settings]] = Settings

    def driver(self, in_process: bool) -> Driver[Any, Any]:
        raise NotImplementedError

    def switched_off(self, setup: Any) -> Mapping[str, Settings]:
        """For each optimization that is on in the setup, by name, the setup with only that one off."""
        return {}

    def launcher(self, setup: Any) -> Launcher | None:
        """None if a plain run of the VM does not use this compiler."""
        return None

    def open(self, in_process: bool = False) -> Session:
        return JitSession(self.name, self.driver(in_process), self.setups)

    def variants(self, program: Program, like: Variant) -> Sequence[Variant]:
        with closing(driver := self.driver(in_process=False)):
            expected, setups = ExpectedRuns(driver, program), self.setups.all_of(Variant(self.name), program)
            return [variant_of(self.name, driver.fit(setup), expected.drawn(n)) for n, setup in enumerate(setups)]

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        workload, rest = Workload.split(variant)
        setup = self.setups.all_of(rest)[0]
        yield from (variant_of(self.name, plainer, workload) for plainer in setup.simpler())
        yield from (variant_of(self.name, setup, plainer) for plainer in workload.simpler())

    def without_optimizations(self, variant: Variant) -> Mapping[str, Variant]:
        workload, rest = Workload.split(variant)
        setup, *others = self.setups.all_of(rest)
        switched = {} if others else self.switched_off(setup)
        return {name: variant_of(self.name, off, workload) for name, off in switched.items()}

    def under_default_flags(self, program: Program, seen: Observation) -> tuple[DefaultFlags, dict[str, bytes]] | None:
        # A hang, a bailout or a fault in a graph would not change the exit code.
        is_visible = isinstance(seen.what, Failure) and seen.what.kind.endswith(("wrong-result", "crash"))
        workload, rest = Workload.split(seen.variant)
        setup = self.setups.all_of(rest)[0]
        launcher = self.launcher(setup) if is_visible else None
        return under_default_flags(launcher, program, workload, setup.is_biased) if launcher else None

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        workload, rest = Workload.split(variant)
        setup, *others = cls.setups.all_of(rest)
        if workload.warm_up and not any(each.is_biased for each in (setup, *others)):
            raise InputError("`warm-up=` goes with `entry=biased`")
        return variant if others else variant_of(variant.target, setup, workload)
