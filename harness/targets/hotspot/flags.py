"""The variants of the `hotspot` target: how C2's code is entered, and which of C2's flags are changed.

Known bugs hide behind each of these, and some flags hide one bug while they show another. So each program gets its
own random mixture.
"""

import random
import re
from collections.abc import Collection, Iterator
from typing import Final, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.targets.target import Variant
from oracles.errors import InputError, one_of

#: `cold`: compiled before its first call, with no profile. `warm`: after calls on all inputs. `biased`: after calls
#: on one input, so that the others meet traps. `osr`: by on-stack replacement in a loop, and later at its start.
Entry = Literal["cold", "warm", "biased", "osr"]
ENTRIES: Final[tuple[Entry, ...]] = get_args(Entry)
Flag = tuple[str, int]

SEED: Final = "StressSeed"
NO_TRAPS: Final = ("PerMethodTrapLimit", 0)
_ON: Final = (True,)
_OFF: Final = (False,)
# For each flag, how often it is changed and to what. C2 reads all of these anew for each compilation.
_CHANGES: Final[dict[str, tuple[float, tuple[int, ...]]]] = {
    "PerMethodTrapLimit": (0.45, (0,)),
    # Strip mining changes what a loop does only after this many trips. The default, 1000, is past a run's fuel.
    "LoopStripMiningIter": (0.7, (10, 10, 10, 3, 2)),
    "UseCountedLoopSafepoints": (0.1, _OFF),
    "LoopMaxUnroll": (0.35, (0, 0, 2, 4, 8)),
    "LoopUnrollLimit": (0.2, (0, 100, 250)),
    "StressGCM": (0.55, _ON),
    "StressLCM": (0.4, _ON),
    "StressIGVN": (0.25, _ON),
    "StressCCP": (0.1, _ON),
    "StressMacroExpansion": (0.15, _ON),
    "StressIncrementalInlining": (0.15, _ON),
    "StressUnstableIfTraps": (0.1, _ON),
    "PartialPeelLoop": (0.05, _OFF),
    "LoopUnswitching": (0.05, _OFF),
    "SplitIfBlocks": (0.05, _OFF),
    "RangeCheckElimination": (0.04, _OFF),
    "ConditionalMoveLimit": (0.05, (0,)),
    "UseSuperWord": (0.04, _OFF),
    "OptimizeFill": (0.1, _ON),
    "DoEscapeAnalysis": (0.04, _OFF),
    "EliminateAllocations": (0.05, _OFF),
    "ReduceBulkZeroing": (0.04, _OFF),
    "ReduceFieldZeroing": (0.04, _OFF),
    "ArrayCopyLoadStoreMaxElem": (0.05, (0, 32)),
    "OptoScheduling": (0.05, _ON),
}
_SWITCHES: Final = frozenset(name for name, (_, values) in _CHANGES.items() if isinstance(values[0], bool))
_SEEDS: Final = 1_000_000
_SPELLING: Final = re.compile(r"([+-])(\w+)|(\w+)=([0-9]{1,9})")
_NO_FLAGS: Final = "none"


class Setup(Struct, frozen=True):
    entry: Entry
    flags: tuple[Flag, ...] = ()

    @property
    def is_stressed(self) -> bool:
        return any(name.startswith("Stress") and name != SEED for name, _ in self.flags)

    @property
    def outline(self) -> str:
        """The choices that most often tell one bug from another. After reduction, each that is left is needed."""
        choices = {"osr": self.entry == "osr", "no traps": NO_TRAPS in self.flags, "stress": self.is_stressed}
        return ", ".join([choice for choice, is_made in choices.items() if is_made]) or "plain"

    def with_seed(self, seed: int) -> "Setup":
        return replace(self.without([SEED]), flags=(*self.without([SEED]).flags, (SEED, seed)))

    def without(self, names: Collection[str]) -> "Setup":
        kept = Setup(self.entry, tuple([flag for flag in self.flags if flag[0] not in names]))
        return kept if kept.is_stressed else Setup(self.entry, tuple([f for f in kept.flags if f[0] != SEED]))

    def without_traps(self) -> "Setup":
        return Setup(self.entry, (NO_TRAPS, *self.without(NO_TRAPS[:1]).flags))

    def within(self, settable: Collection[str]) -> "Setup":
        return self.without([name for name, _ in self.flags if name not in settable])

    def options(self) -> list[str]:
        """The flags as a command line has them."""
        return [f"-XX:{_spelt(flag)}" for flag in self.flags]

    def implied_flags(self) -> list[Flag]:
        """The flags, with those that a JVM derives from them as it starts."""
        flags = dict(self.flags)
        if flags.get("UseCountedLoopSafepoints") == 0:
            flags["LoopStripMiningIter"] = 0
        if "LoopStripMiningIter" in flags:
            flags["LoopStripMiningIterShortLoop"] = flags["LoopStripMiningIter"] // 10
        return list(flags.items())

    def variant(self, target: str) -> Variant:
        return Variant(target, (("entry", self.entry), ("flags", ",".join(map(_spelt, self.flags)) or _NO_FLAGS)))

    def simpler(self) -> Iterator["Setup"]:
        names = [name for name, _ in self.flags if name != SEED]
        if len(names) > 1:
            yield Setup(self.entry)
        for name in reversed(names):
            yield self.without([name])
        for entry in ENTRIES[: ENTRIES.index(self.entry)]:
            yield replace(self, entry=entry)


def drawn(number: int, has_loop: bool) -> Setup:
    """The setup that a case's number stands for."""
    chance = random.Random(number)
    entry = chance.choices(ENTRIES, (4, 2, 1, 3 if has_loop else 0))[0]
    flags = {name: chance.choice(values) for name, (share, values) in _CHANGES.items() if chance.random() < share}
    if "UseCountedLoopSafepoints" in flags:
        flags.pop("LoopStripMiningIter", None)
    return Setup(entry, (*flags.items(), (SEED, chance.randrange(_SEEDS)))).without(())


def sweep(has_loop: bool) -> list[Setup]:
    """What stands for all setups: each entry with traps and without, and then a fixed sample."""
    entries = [entry for entry in ENTRIES if has_loop or entry != "osr"]
    plain = [Setup(entry, flags) for entry in entries for flags in ((), (NO_TRAPS,))]
    return [*plain, *(drawn(number, has_loop) for number in range(32))]


def setups_of(variant: Variant, has_loop: bool) -> list[Setup]:
    """Those that a variant stands for. Raises `InputError`: a file can set no flag but those that we vary."""
    settings = dict(variant.settings)
    for key in settings:
        one_of("key", key, ("entry", "flags"))
    entries = [one_of("entry", settings["entry"], ENTRIES)] if "entry" in settings else ENTRIES
    if "flags" not in settings:
        return [setup for setup in sweep(has_loop or "entry" in settings) if setup.entry in entries]
    words = [] if settings["flags"] == _NO_FLAGS else settings["flags"].split(",")
    flags = dict(map(_parsed, words))
    ordered = tuple([(name, flags[name]) for name in (*_CHANGES, SEED) if name in flags])
    return [Setup(entry, ordered) for entry in entries]


def _spelt(flag: Flag) -> str:
    name, value = flag
    return f"{'+' if value else '-'}{name}" if name in _SWITCHES else f"{name}={value}"


def _parsed(word: str) -> Flag:
    if not (match := _SPELLING.fullmatch(word)):
        raise InputError(f"a flag is spelt +Name, -Name or Name=NUMBER, not {word[:60]!r}")
    sign, switch, other, number = match.groups()
    name = one_of("flag", switch or other, (*_CHANGES, SEED))
    if (name in _SWITCHES) != bool(switch):
        raise InputError(f"{name} is spelt {f'+{name} or -{name}' if name in _SWITCHES else f'{name}=NUMBER'}")
    return name, sign == "+" if switch else int(number)
