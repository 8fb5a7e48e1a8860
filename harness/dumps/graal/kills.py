"""Which locations a fixed node of a dump kills.

From GraalVM 22.3 on, and in some 21.2 builds, every killer says so in a property. Older dumps need the tables
below. What they do not list is unknown: calling it "any" raises false alarms, and "nothing" hides faults.
"""

import re
from collections.abc import Sequence
from typing import Any, Final

from msgspec import Struct

from harness.dumps.graal.bgv import NO_NODE, DumpGraph, DumpNode
from oracles.view import Effect

ANY: Final = "ANY_LOCATION"
SINGLE_KILL: Final = "killedLocationIdentity"
_MULTIPLE_KILLS: Final = "killedLocationIdentities"


def _nodes(names: str) -> frozenset[str]:
    return frozenset(f"{name}Node" for name in names.split())


_KILL_ANY: Final = _nodes("""
    Start OSRStart StubStart Invoke InvokeWithException ExceptionObject BytecodeException MonitorEnter
    RawMonitorEnter OSRMonitorEnter MonitorExit BeginLockScope EndLockScope CheckcastArrayCopyCall
    GenericArrayCopyCall
""")
_KILL_LOCATION: Final = _nodes("""
    Write JavaWrite Membar LogicCompareAndSwap ValueCompareAndSwap LoweredAtomicReadAndWrite
""")
_KILL_LOCATION_IDENTITY: Final = _nodes("KillingBegin ArrayCopyCall AtomicReadAndAdd")
_KILL_NOTHING: Final = _nodes("""
    Begin End Merge LoopBegin LoopEnd LoopExit If IntegerSwitch TypeSwitch Return Unwind DeadEnd
    IntegerAddExactSplit IntegerSubExactSplit IntegerMulExactSplit
    Read JavaRead Safepoint Deoptimize DynamicDeoptimize FixedGuard NullCheck FullInfopoint StateSplitProxy
    ValueAnchor FixedValueAnchor ConditionAnchor ControlFlowAnchor Blackhole Pause
    SignedDiv SignedRem UnsignedDiv UnsignedRem SafeSignedDiv SafeSignedRem SafeUnsignedDiv SafeUnsignedRem
    NewInstance NewArray NewMultiArray DynamicNewInstance DynamicNewArray Dimensions PrefetchAllocate
    FinalFieldBarrier RegisterFinalizer LoadExceptionObject LoadMethod
    AcquiredCASLock FastAcquireBiasedLock CurrentLock ReadRegister WordCast GetObjectAddress
    ComputeObjectAddress ArrayEquals ArrayCompareTo AMD64StringIndexOf
""") | {
    *("SerialWriteBarrier", "SerialArrayRangeWriteBarrier", "G1PreWriteBarrier", "G1PostWriteBarrier"),
    *("G1ArrayRangePreWriteBarrier", "G1ArrayRangePostWriteBarrier", "G1ReferentFieldReadBarrier"),
}
# JDK 11 dumps only the name of a foreign call.
_FOREIGN_CALLS: Final = (
    (re.compile(r"new_(instance|array|multi_array)"), ("TlabTop", "TlabEnd")),
    (re.compile(r"write_barrier_\w+|dynamic_new_\w+|javaTime\w+|arithmetic\w+|OSR_migration_end"), ()),
    (re.compile(r"identity_hashcode"), ("MarkWord",)),
    (re.compile(r"monitor(enter|exit)|object_notify(All)?|registerFinalizer|thread_is_interrupted"), (ANY,)),
    (re.compile(r"create\w+Exception|load_and_clear_exception|updateBytesCRC32C?"), (ANY,)),
    (re.compile(r"(unsafe|generic)_arraycopy|Object(Uninit)?Checkcast|\w+ArraycopyKillAny"), (ANY,)),
)
_ARRAY_COPY: Final = re.compile(r"([A-Za-z][a-z]+)(Aligned)?(Disjoint)?(Uninit)?Arraycopy")
_LISTED_KILLS: Final = re.compile(r"killedLocations=\[(.*?)\](?:,|\})")


class DumpLocation(Struct, frozen=True):
    name: str
    #: Fields print without their package, so two can share a name. This tells them apart, where the dump does: the
    #: pool entry in BGV 6, and later the class that is accessed, with its package.
    identity: int | str | None = None
    #: A read's view of a mutable location that the compiler trusts not to change, such as a record's field.
    trusted: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def is_mutable(self) -> bool:
        if self.trusted:
            return False
        return not (self.name in ("INIT_LOCATION", "NO_LOCATION") or self.name.endswith((":final", ":immutable")))


def location_of(text: Any, node: DumpNode, graph: DumpGraph) -> DumpLocation:
    """`text` must be the very object that the reader put in a property of `node`: its identity is its pool entry."""
    if not isinstance(text, str) or "." not in text:
        return DumpLocation(str(text))
    if graph.version[0] == 6:
        return DumpLocation(text, id(text))
    accessed = _accessed_class(node, graph)
    return DumpLocation(text, accessed if accessed.rpartition(".")[2] == text.rpartition(".")[0] else None)


def _accessed_class(node: DumpNode, graph: DumpGraph) -> str:
    """The type of the object that an access goes to, or the class of a static. Empty if the dump does not tell."""
    for edge in ("address", "base"):
        if (source := (node.inputs.get(edge) or (NO_NODE,))[0]) not in graph.nodes:
            return ""
        node = graph.nodes[source]
    constant = str(node.properties.get("rawvalue"))
    return (constant if constant.startswith("class ") else str(node.properties.get("stamp"))).rpartition(" ")[2]


def effect_on(killed: Sequence[DumpLocation] | None, location: DumpLocation) -> Effect:
    """`killed` holds mutable locations only, and is None for a node of unknown effect."""
    if not location.is_mutable:
        return Effect.SPARES
    if killed is None:
        return Effect.UNKNOWN
    effect = Effect.SPARES
    for other in killed:
        if ANY in (other.name, location.name):
            return Effect.KILLS
        if other.name == location.name:
            if other.identity == location.identity or None in (other.identity, location.identity):
                return Effect.KILLS
            effect = Effect.UNKNOWN
    return effect


def killed_by(node: DumpNode, self_describing: bool) -> Sequence[Any] | None:
    """The texts of the locations that `node` kills, or None if the dump does not tell."""
    properties, kind = node.properties, node.kind
    if SINGLE_KILL in properties:
        return _named(properties[SINGLE_KILL])
    if _MULTIPLE_KILLS in properties:
        return _named(properties[_MULTIPLE_KILLS])
    if self_describing or kind in _KILL_NOTHING:
        return ()
    if kind in _KILL_ANY:
        return (ANY,)
    if kind in _KILL_LOCATION:
        return _named(properties.get("location"))
    if kind in _KILL_LOCATION_IDENTITY:
        return _named(properties.get("locationIdentity"))
    if kind == "CommitAllocationNode":
        return (ANY,) if any(lock != NO_NODE for lock in node.inputs.get("locks", ())) else ()
    if kind == "MemoryAnchorNode":
        return _named(properties.get("locations") or ())
    if kind == "ForeignCallNode":
        return _killed_by_foreign_call(str(properties.get("descriptor")))
    return None


def _named(value: Any) -> Sequence[Any] | None:
    if value is None:
        return None
    return value if isinstance(value, tuple) else (value,)


def _killed_by_foreign_call(descriptor: str) -> Sequence[str] | None:
    if listed := _LISTED_KILLS.search(descriptor):
        return listed[1].split(", ") if listed[1] else ()
    name = descriptor.partition("(")[0]
    for pattern, killed in _FOREIGN_CALLS:
        if pattern.fullmatch(name):
            return killed
    if copy := _ARRAY_COPY.fullmatch(name):
        return (f"Array: {copy[1]}",)
    return None
