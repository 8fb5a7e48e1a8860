"""The setups of the `graal` target: which of Graal's optimizations are off."""

from collections.abc import Iterator
from typing import Final, Literal, Self, get_args

from msgspec.structs import replace

from harness.language.tree import Program
from harness.targets.jit.driver import Settings
from harness.targets.target import Variant
from oracles.errors import one_of

#: With `few`, a program's loops, calls and reads reach FloatingReadPhase much as they were written.
Optimizations = Literal["few", "default"]
OPTIMIZATIONS: Final[tuple[Optimizations, ...]] = get_args(Optimizations)

_RESHAPING: Final = (
    *("Inline", "InlineDuringParsing", "OptReadElimination", "PartialEscapeAnalysis"),
    *("LoopPeeling", "LoopUnswitch", "FullUnroll", "PartialUnroll"),
)
# Graal reads these anew for each compilation.
_SWITCHES: Final = (
    *(name for name in _RESHAPING if name != "InlineDuringParsing"),
    *("ConditionalElimination", "OptFloatingReads", "OptScheduleOutOfLoops", "OptImplicitNullChecks"),
    *("OptConvertDeoptsToGuards", "OptDeoptimizationGrouping"),
)


class GraalSetup(Settings, frozen=True):
    optimizations: Optimizations = "few"
    #: Further options that are false.
    without: tuple[str, ...] = ()

    @classmethod
    def all_of(cls, variant: Variant, program: Program | None = None) -> list[Self]:
        settings = {one_of("key", key, ("optimizations", "without")): value for key, value in variant.settings}
        named = [one_of("option", name, _SWITCHES) for name in settings.get("without", "").split(",") if name]
        chosen = settings.get("optimizations")
        return [
            cls(each, tuple([name for name in _SWITCHES if name in named]))
            for each in (OPTIMIZATIONS if chosen is None else [one_of("optimizations", chosen, OPTIMIZATIONS)])
        ]

    @property
    def off(self) -> tuple[str, ...]:
        return (*(_RESHAPING if self.optimizations == "few" else ()), *self.without)

    def switched_off(self) -> dict[str, Self]:
        return {name: replace(self, without=(*self.without, name)) for name in _SWITCHES if name not in self.off}

    def variant(self, target: str) -> Variant:
        without = [("without", ",".join(sorted(self.without, key=_SWITCHES.index)))] if self.without else []
        return Variant(target, (("optimizations", self.optimizations), *without))

    def simpler(self) -> Iterator[Self]:
        if self.optimizations != "few":
            yield replace(self, optimizations="few")
