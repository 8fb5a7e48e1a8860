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
#: on some inputs, so that the others meet traps. `osr`: by on-stack replacement in a loop, and later at its start.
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
    #: Whether only a JVM's start can set it. Its share is then of the series of cases, and not of the programs.
    at_start: bool = False
    #: Whether the share is that of the programs with the switch off, whatever the build's default.
    is_mostly_on: bool = False


def _mode(share: float = 0, *values: int) -> _Row:
    return _Row(share, values, zero_is_off=False)


def _at_start(share: float = 0, *values: int) -> _Row:
    return _Row(share, values, zero_is_off=False, at_start=True)


COLLECTORS: Final = ("UseSerialGC", "UseParallelGC", "UseZGC", "UseShenandoahGC")
STRIP_MINING: Final = ("UseCountedLoopSafepoints", "LoopStripMiningIter")
# C2 reads all but the last of these anew for each compilation.
_FLAGS: Final = {
    # Without traps, all of a method is compiled, but a check in a loop mostly stays and keeps it from being vectorized.
    "PerMethodTrapLimit": _Row(0.23, (0,)),
    # Strip mining changes what a loop does only after this many trips. Few runs take the default, 1,000.
    "LoopStripMiningIter": _mode(0.55, 10, 10, 10, 3, 2, 1),
    "UseCountedLoopSafepoints": _Row(0.15),
    "LoopMaxUnroll": _mode(0.12, 0, 0, 2, 4, 8, 8),
    # A long body is vectorized only if it may be unrolled.
    "LoopUnrollLimit": _Row(0.6, (0, 100, 100, *[150] * 5, *[250] * 6, 600)),
    # By default, a profiled loop is unrolled only up to a tenth of its trips.
    "LoopPercentProfileLimit": _mode(0.5, 100),
    # Switches are short, and would never become jump tables.
    "MinJumpTableSize": _mode(0.2, 2),
    "StressGCM": _Row(0.5),
    "StressLCM": _Row(0.4),
    "StressIGVN": _Row(0.3),
    "StressCCP": _Row(0.1),
    "StressMacroExpansion": _Row(0.15),
    "StressIncrementalInlining": _Row(0.15),
    COUNTS_TRAPS: _Row(0.001),
    "PartialPeelLoop": _Row(0.05),
    "LoopUnswitching": _Row(0.05),
    "SplitIfBlocks": _Row(0.05),
    "RangeCheckElimination": _Row(0.04),
    "ConditionalMoveLimit": _Row(0.08, (0, 10)),
    "UseSuperWord": _Row(0.03),
    # Most builds and processors have it off by default, and the fills of the generator would then test nothing of it.
    "OptimizeFill": _Row(0.12, is_mostly_on=True),
    "DoEscapeAnalysis": _Row(0.03),
    "EliminateAllocations": _Row(0.03),
    "ReduceBulkZeroing": _Row(0.04),
    "ReduceFieldZeroing": _Row(0.04),
    "ArrayCopyLoadStoreMaxElem": _Row(0.08, (0, 32, 32)),
    "OptoScheduling": _Row(0.05),
    # Range check elimination then gets the checks that predication would have taken.
    "UseLoopPredicate": _Row(0.06),
    "ReassociateInvariants": _Row(),
    "DuplicateBackedge": _Row(),
    "LoopMultiversioning": _Row(),
    "MergeStores": _Row(),
    "ReduceAllocationMerges": _Row(),
    "OptimizePtrCompare": _Row(),
    "EliminateLocks": _Row(),
    "EliminateNestedLocks": _Row(),
    "OptimizeUnstableIf": _Row(),
    # Without it no call of the library or of a constructor is optimized, so it hides too much to say anything.
    "Inline": _mode(),
    # With the widest vectors, a loop over a hundred narrow elements ends before its vectorized part is reached.
    "MaxVectorSize": _mode(0.65, 8, 16, 16, 16, 32, 32, 32, 32),
    "AlignVector": _mode(0.1),
    "UseCMoveUnconditionally": _mode(0.06),
    "UseVectorCmov": _mode(),
    "AutoVectorizationOverrideProfitability": _mode(0, 2),
    "SuperWordStoreToLoadForwardingFailureDetection": _mode(0, 0),
    "EliminateAllocationArraySizeLimit": _mode(0.05, 256),
    "ReduceInitialCardMarks": _mode(0.03),
    # Only a debug build has these.
    "VerifyGraphEdges": _mode(0.05),
    "VerifyIterativeGVN": _mode(0.03),
    "StressRecompilation": _mode(0.04),
    "StressArrayCopyMacroNode": _mode(0.05),
    "StressReflectiveCode": _mode(0.03),
    "StressLongCountedLoop": _mode(0.04, 1, 200_000),
    # Only JDKs after 25 have these.
    "StressMacroElimination": _Row(0.15),
    "StressEliminateAllocations": _Row(0.08),
    "StressLoopPeeling": _mode(0.08),
    "LoopPeeling": _Row(0.05, (0, 2)),
    "ShortRunningLongLoop": _Row(0.1),
    "UseLoopLimitCheckPredicate": _Row(0.03),
    # Without the predicate, the checks of aliasing and alignment choose between two versions of the loop.
    "UseAutoVectorizationPredicate": _Row(0.2),
    "UseAutoVectorizationSpeculativeAliasingChecks": _Row(0.08),
    # Short copies and comparisons become masked vector accesses. Only some processors get that by default.
    "ArrayOperationPartialInlineSize": _mode(0.2, 16),
    **dict.fromkeys(COLLECTORS, _at_start()),
    "UseCompactObjectHeaders": _at_start(0.4),
    "UseCompressedOops": _at_start(0.3),
    "ObjectAlignmentInBytes": _at_start(0.15, 16),
    "UseAVX": _at_start(0.6, 0, 1, 2, 2),
    "UseTLAB": _at_start(0.1),
    "CompactStrings": _at_start(0.1),
}
#: Flags that do little or nothing apart, each set with the share of programs that get it.
_TOGETHER: Final[tuple[tuple[float, dict[str, int]], ...]] = (
    # A branch in a loop is vectorized only if it has become a conditional move, and a vector may have those.
    (0.35, {"UseCMoveUnconditionally": True, "UseVectorCmov": True}),
    # Short reductions, and loops with a dependence between trips, are vectorized only if their cost is not weighed.
    (0.7, {"AutoVectorizationOverrideProfitability": 2, "SuperWordStoreToLoadForwardingFailureDetection": 0}),
)
#: The starts in the fixed sample, which has each flag of a start once.
_SAMPLE_STARTS: Final[tuple[tuple[C2Entry, dict[str, int]], ...]] = (
    ("cold", {"UseSerialGC": True, "UseCompressedOops": False, "UseAVX": 0, "CompactStrings": False}),
    ("warm", {"UseParallelGC": True, "UseCompactObjectHeaders": True, "UseAVX": 2, "ObjectAlignmentInBytes": 16}),
    ("biased", {"UseZGC": True, "UseTLAB": False}),
    ("cold", {"UseShenandoahGC": True, "UseCompactObjectHeaders": True, "UseAVX": 1}),
)
# After a trap `biased` is compiled again, much as `warm` is.
_ENTRY_WEIGHTS: Final = (3, 1, 4, 2)
# A collection costs about as much as a compilation.
_COLLECTS, _COLLECTIONS = 0.04, (1, 1, 2, 4)
_ORDER: Final = (*_FLAGS, SEED)
_SWITCHES: Final = frozenset(name for name, row in _FLAGS.items() if not row.values)
_AT_START: Final = frozenset(name for name, row in _FLAGS.items() if row.at_start)
_SEEDS: Final = 1_000_000
_SAMPLES: Final = 28
_SYNTAX: Final = re.compile(r"([+-])(\w+)|(\w+)=([0-9]{1,9})")
_NO_FLAGS: Final = "none"
# The switches that are on in a typical build.
_USUALLY_ENABLED: Final = frozenset(
    {name for name in _SWITCHES if _FLAGS[name].zero_is_off and not name.startswith(("Stress", "Opto", "OptimizeF"))}
    | {"ReduceInitialCardMarks"}
)


class C2Setup(Settings, frozen=True):
    entry: C2Entry
    flags: tuple[Flag, ...] = ()
    #: In so many of the first opaque calls of each run, the heap is collected.
    collections: int = 0

    @classmethod
    def all_of(cls, variant: Variant, program: Program | None = None) -> list[Self]:
        """A file can set no flag but those of the table. Without flags: each entry with traps and without, and more."""
        settings = {one_of("key", key, ("entry", "flags", "collections")): value for key, value in variant.settings}
        entries = [one_of("entry", settings["entry"], ENTRIES)] if "entry" in settings else ENTRIES
        if not re.fullmatch("[0-9]{1,2}", count := settings.get("collections", "0")):
            raise InputError(f"`collections=` needs a number under 100, not {count[:60]!r}")
        if "flags" in settings:
            flags = dict(map(_parsed, [] if settings["flags"] == _NO_FLAGS else settings["flags"].split(",")))
            if len(collectors := [name for name in COLLECTORS if flags.get(name)]) > 1:
                raise InputError(f"a JVM has one collector, and not both {collectors[0]} and {collectors[1]}")
            return [cls(entry, (), int(count)).changed(flags) for entry in entries]
        may_loop = "entry" in settings or program is None or has_loop(program)
        sample = [cls(entry, flags) for entry in ENTRIES if may_loop or entry != "osr" for flags in ((), (NO_TRAPS,))]
        sample += [cls.drawn(number, may_loop, _USUALLY_ENABLED) for number in range(_SAMPLES)]
        sample += [cls(entry, (), 1).changed(flags) for entry, flags in (("warm", {}), *_SAMPLE_STARTS)]
        given = {"collections": int(count)} if "collections" in settings else {}
        return [replace(setup, **given) for setup in sample if setup.entry in entries]

    @classmethod
    def drawn(cls, number: int, may_loop: bool, enabled: Collection[str]) -> Self:
        """The setup that a case's number stands for, in a build whose `enabled` switches are on by default."""
        chance = random.Random(number)
        entry = chance.choices(ENTRIES, (*_ENTRY_WEIGHTS[:-1], _ENTRY_WEIGHTS[-1] * may_loop))[0]
        flags = {name: value for share, each in _TOGETHER if chance.random() < share for name, value in each.items()}
        flags |= _drawn_flags(chance, enabled, at_start=False) | {SEED: chance.randrange(_SEEDS)}
        return cls(entry, (), chance.choice(_COLLECTIONS) if chance.random() < _COLLECTS else 0).changed(flags)

    def in_series(self, series: int, enabled: Collection[str]) -> Self:
        """In each series but the first, one of the JVMs is started with other flags."""
        chance = random.Random(series)
        if not series or jvm_entry(chance.choices(ENTRIES, _ENTRY_WEIGHTS)[0]) != jvm_entry(self.entry):
            return self
        collector = dict.fromkeys(filter(None, [chance.choice((None, None, *COLLECTORS))]), True)
        return self.changed(collector | _drawn_flags(chance, enabled, at_start=True))

    @property
    def is_biased(self) -> bool:
        return self.entry == "biased"

    @property
    def is_stressed(self) -> bool:
        return any(name.startswith("Stress") and name != SEED and value for name, value in self.flags)

    @property
    def start(self) -> "C2Setup":
        """What it shares with all setups that can run in one JVM."""
        return C2Setup(jvm_entry(self.entry), tuple([flag for flag in self.flags if flag[0] in _AT_START]))

    def changed(self, changes: Mapping[str, int]) -> Self:
        flags = {**dict(self.flags), **changes}
        # These collectors need no safepoints in loops, and a JVM refuses to mine strips without.
        if flags.get("UseSerialGC") or flags.get("UseParallelGC"):
            flags = {name: value for name, value in flags.items() if name not in STRIP_MINING}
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
        """Those that are set in a running JVM, with those that a JVM derives from them as it starts."""
        flags = dict(self.without(_AT_START).flags)
        if flags.get("UseCountedLoopSafepoints") == 0:
            flags["LoopStripMiningIter"] = 0
        if "LoopStripMiningIter" in flags:
            flags["LoopStripMiningIterShortLoop"] = flags["LoopStripMiningIter"] // 10
        if flags.get("UseLoopPredicate") == 0:
            flags["UseProfiledLoopPredicate"] = 0
        return list(flags.items())

    def variant(self, target: str) -> Variant:
        flags = ",".join(map(_written, self.flags)) or _NO_FLAGS
        collections = [("collections", str(self.collections))] if self.collections else []
        return Variant(target, (("entry", self.entry), ("flags", flags), *collections))

    def simpler(self) -> Iterator[Self]:
        names = [name for name, _ in self.flags if name != SEED]
        if len(names) > 1:
            yield self.without(names)
        # Each set of these costs the start of a JVM.
        if len(self.start.flags) > 1:
            yield self.without(_AT_START)
        yield from (self.without([name]) for name in reversed(names))
        yield from (replace(self, collections=fewer) for fewer in range(self.collections))
        yield from (replace(self, entry=entry) for entry in ENTRIES[: ENTRIES.index(self.entry)])


def jvm_entry(entry: C2Entry) -> C2Entry:
    """Two of them differ only in their calls, and share a JVM."""
    return "warm" if entry == "biased" else entry


def _drawn_flags(chance: random.Random, enabled: Collection[str], at_start: bool) -> dict[str, int]:
    def share(name: str, row: _Row) -> float:
        return 1 - row.share if row.is_mostly_on and name not in enabled else row.share

    return {
        name: chance.choice(row.values or (name not in enabled,))
        for name, row in _FLAGS.items()
        if row.share and row.at_start == at_start and chance.random() < share(name, row)
    }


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
