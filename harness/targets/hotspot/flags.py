"""The setups of the `hotspot` target: how C2's code is entered, and which of C2's flags are changed.

A flag can hide one bug and show another, so each program gets its own random mixture.
"""

import random
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Final, Literal, Self, get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.tree import Program
from harness.targets.jit.driver import Settings
from harness.targets.target import Variant
from oracles.errors import InputError, one_of

#: `cold`: compiled before its first call, with no profile. `warm`: after calls on all inputs. `biased`: after calls
#: on one input, so that the others meet traps. `osr`: by on-stack replacement in a loop, and later at its start.
C2Entry = Literal["cold", "warm", "biased", "osr"]
ENTRIES: Final[tuple[C2Entry, ...]] = get_args(C2Entry)
Flag = tuple[str, int]

SEED: Final = "StressSeed"
NO_TRAPS: Final = ("PerMethodTrapLimit", 0)
#: Its traps fire by a counter that belongs to the whole JVM and cannot be reset, so each such trial needs a new one.
COUNTS_TRAPS: Final = "StressUnstableIfTraps"


class _Row(Struct, frozen=True):
    #: The share of programs for which the flag is changed.
    share: float = 0
    #: What a number is changed to. A switch has none, and is changed to the opposite of the build's default.
    values: tuple[int, ...] = ()
    #: Whether 0 switches off something that a bug can need.
    zero_is_off: bool = True


# C2 reads all of these anew for each compilation.
_FLAGS: Final = {
    "PerMethodTrapLimit": _Row(0.45, (0,)),
    # Strip mining changes what a loop does only after this many trips. Few runs take the default, 1,000.
    "LoopStripMiningIter": _Row(0.7, (10, 10, 10, 3, 2), zero_is_off=False),
    "UseCountedLoopSafepoints": _Row(0.1),
    "LoopMaxUnroll": _Row(0.35, (0, 0, 2, 4, 8), zero_is_off=False),
    "LoopUnrollLimit": _Row(0.2, (0, 100, 250)),
    "StressGCM": _Row(0.55),
    "StressLCM": _Row(0.4),
    "StressIGVN": _Row(0.25),
    "StressCCP": _Row(0.1),
    "StressMacroExpansion": _Row(0.15),
    "StressIncrementalInlining": _Row(0.15),
    COUNTS_TRAPS: _Row(0.005),
    "PartialPeelLoop": _Row(0.05),
    "LoopUnswitching": _Row(0.05),
    "SplitIfBlocks": _Row(0.05),
    "RangeCheckElimination": _Row(0.04),
    "ConditionalMoveLimit": _Row(0.05, (0,)),
    "UseSuperWord": _Row(0.04),
    "OptimizeFill": _Row(0.1),
    "DoEscapeAnalysis": _Row(0.04),
    "EliminateAllocations": _Row(0.05),
    "ReduceBulkZeroing": _Row(0.04),
    "ReduceFieldZeroing": _Row(0.04),
    "ArrayCopyLoadStoreMaxElem": _Row(0.05, (0, 32)),
    "OptoScheduling": _Row(0.05),
    "UseLoopPredicate": _Row(),
    "ReassociateInvariants": _Row(),
    "DuplicateBackedge": _Row(),
    "LoopMultiversioning": _Row(),
    "MergeStores": _Row(),
    "ReduceAllocationMerges": _Row(),
    "OptimizePtrCompare": _Row(),
    "EliminateLocks": _Row(),
    "EliminateNestedLocks": _Row(),
    "OptimizeUnstableIf": _Row(),
    "Inline": _Row(),
}
_ORDER: Final = (*_FLAGS, SEED)
_SWITCHES: Final = frozenset(name for name, row in _FLAGS.items() if not row.values)
_SEEDS: Final = 1_000_000
_SAMPLES: Final = 32
_SYNTAX: Final = re.compile(r"([+-])(\w+)|(\w+)=([0-9]{1,9})")
_NO_FLAGS: Final = "none"
# The switches that are on in a typical build.
_USUALLY_ENABLED: Final = frozenset(name for name in _SWITCHES if not name.startswith(("Stress", "Opto", "OptimizeF")))


class C2Setup(Settings, frozen=True):
    entry: C2Entry
    flags: tuple[Flag, ...] = ()

    @classmethod
    def all_of(cls, variant: Variant, program: Program | None = None) -> list[Self]:
        """A file can set no flag but those of the table. Without flags: each entry with traps and without, and more."""
        settings = {one_of("key", key, ("entry", "flags")): value for key, value in variant.settings}
        entries = [one_of("entry", settings["entry"], ENTRIES)] if "entry" in settings else ENTRIES
        if "flags" in settings:
            flags = dict(map(_parsed, [] if settings["flags"] == _NO_FLAGS else settings["flags"].split(",")))
            return [cls(entry).changed(flags) for entry in entries]
        may_loop = "entry" in settings or program is None or has_loop(program)
        plain = [cls(entry, flags) for entry in ENTRIES if may_loop or entry != "osr" for flags in ((), (NO_TRAPS,))]
        sample = [cls.drawn(number, may_loop, _USUALLY_ENABLED) for number in range(_SAMPLES)]
        return [setup for setup in (*plain, *sample) if setup.entry in entries]

    @classmethod
    def drawn(cls, number: int, may_loop: bool, enabled: Collection[str]) -> Self:
        """The setup that a case's number stands for, in a build whose `enabled` switches are on by default."""
        chance = random.Random(number)
        entry = chance.choices(ENTRIES, (4, 2, 1, 3 if may_loop else 0))[0]
        flags = {
            name: chance.choice(row.values or (name not in enabled,))
            for name, row in _FLAGS.items()
            if row.share and chance.random() < row.share
        }
        return cls(entry).changed(flags | {SEED: chance.randrange(_SEEDS)})

    @property
    def is_stressed(self) -> bool:
        return any(name.startswith("Stress") and name != SEED and value for name, value in self.flags)

    def changed(self, changes: Mapping[str, int]) -> Self:
        flags = {**dict(self.flags), **changes}
        if flags.get("UseCountedLoopSafepoints") == 0:
            flags.pop("LoopStripMiningIter", None)
        return replace(self, flags=tuple([(name, flags[name]) for name in _ORDER if name in flags]))

    def without(self, names: Collection[str]) -> Self:
        return replace(self, flags=tuple([flag for flag in self.flags if flag[0] not in names]))

    def switched_off(self, enabled: Collection[str]) -> dict[str, Self]:
        """For each flag that is on, here or by default, this setup with it off."""
        now = {name: name in enabled or name not in _SWITCHES for name in _FLAGS} | dict(self.flags)
        return {
            name: self.changed({name: 0}) if name in enabled or name not in _SWITCHES else self.without([name])
            for name, row in _FLAGS.items()
            if row.zero_is_off and now[name]
        }

    def options(self) -> list[str]:
        """The flags as a command line has them."""
        return [f"-XX:{_written(flag)}" for flag in self.flags]

    def implied_flags(self) -> list[Flag]:
        """The flags, with those that a JVM derives from them as it starts."""
        flags = dict(self.flags)
        if flags.get("UseCountedLoopSafepoints") == 0:
            flags["LoopStripMiningIter"] = 0
        if "LoopStripMiningIter" in flags:
            flags["LoopStripMiningIterShortLoop"] = flags["LoopStripMiningIter"] // 10
        if flags.get("UseLoopPredicate") == 0:
            flags["UseProfiledLoopPredicate"] = 0
        return list(flags.items())

    def variant(self, target: str) -> Variant:
        return Variant(target, (("entry", self.entry), ("flags", ",".join(map(_written, self.flags)) or _NO_FLAGS)))

    def simpler(self) -> Iterator[Self]:
        names = [name for name, _ in self.flags if name != SEED]
        if len(names) > 1:
            yield self.without(names)
        yield from (self.without([name]) for name in reversed(names))
        yield from (replace(self, entry=entry) for entry in ENTRIES[: ENTRIES.index(self.entry)])


def has_loop(program: Program) -> bool:
    return any(isinstance(statement, tree.Loop) for statement in tree.statements(program.body))


def _written(flag: Flag) -> str:
    name, value = flag
    return f"{'+' if value else '-'}{name}" if name in _SWITCHES else f"{name}={value}"


def _parsed(word: str) -> Flag:
    if not (match := _SYNTAX.fullmatch(word)):
        raise InputError(f"a flag is spelt +Name, -Name or Name=NUMBER, not {word[:60]!r}")
    sign, switch, other, number = match.groups()
    name = one_of("flag", switch or other, _ORDER)
    if (name in _SWITCHES) != bool(switch):
        raise InputError(f"{name} is spelt {f'+{name} or -{name}' if name in _SWITCHES else f'{name}=NUMBER'}")
    return name, sign == "+" if switch else int(number)
