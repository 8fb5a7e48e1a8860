"""The base of the targets that run on the loop."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from harness.targets.jit.driver import Driver, Settings
from harness.targets.jit.loop import JitSession
from harness.targets.target import Session, Target, Variant


class JitTarget(Target, frozen=True, kw_only=True):
    setups: ClassVar[type[Settings]] = Settings

    def driver(self, in_process: bool) -> Driver[Any, Any]:
        raise NotImplementedError

    def switched_off(self, setup: Any) -> Mapping[str, Settings]:
        """For each optimization that is on in the setup, by name, the setup with only that one off."""
        return {}

    def open(self, in_process: bool = False) -> Session:
        return JitSession(self.name, self.driver(in_process), self.setups)

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        return (setup.variant(self.name) for setup in self.setups.all_of(variant)[0].simpler())

    def without_optimizations(self, variant: Variant) -> Mapping[str, Variant]:
        setup, *others = self.setups.all_of(variant)
        return {} if others else {name: off.variant(self.name) for name, off in self.switched_off(setup).items()}

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        setup, *others = cls.setups.all_of(variant)
        return variant if others else setup.variant(variant.target)
