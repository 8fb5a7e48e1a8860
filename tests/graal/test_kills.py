import pytest

from harness.dumps.graal.bgv import DumpNode
from harness.dumps.graal.kills import ANY, DumpLocation, effect_on, killed_by
from oracles.view import Effect


def node(kind, locks=(), **properties):
    return DumpNode(1, f"{kind}Node", "fixed", properties, {"locks": locks}, {})


def foreign(descriptor):
    return node("ForeignCall", descriptor=descriptor)


@pytest.mark.parametrize(
    ("killer", "killed"),
    [
        (node("Invoke"), [ANY]),
        (node("Write", location="A.f"), ["A.f"]),
        (node("VolatileWrite", location="A.f", killedLocationIdentity=ANY), [ANY]),
        (node("KillingBegin", locationIdentity=ANY), [ANY]),
        (node("Read", location="A.f"), []),
        (node("CommitAllocation"), []),
        (node("CommitAllocation", locks=(4,)), [ANY]),
        (node("MemoryAnchor"), []),
        (node("MemoryAnchor", locations=("MarkWord", "A.f")), ["MarkWord", "A.f"]),
        (foreign("new_array(KlassPointer,int)Object"), ["TlabTop", "TlabEnd"]),
        (foreign("write_barrier_post(Word)void"), []),
        (foreign("monitorenter(Object,Word)void"), [ANY]),
        (foreign("intDisjointArraycopy(Word,Word,Word)void"), ["Array: int"]),
        (foreign("ObjectAlignedUninitArraycopy(Word,Word,Word)void"), ["Array: Object"]),
        (foreign("ObjectArraycopyKillAny(Word,Word,Word)void"), [ANY]),
        (foreign("Descriptor{f()void, killedLocations=[TLAB.top, TLAB.end]}"), ["TLAB.top", "TLAB.end"]),
        (foreign("Descriptor{f()void, killedLocations=[], transition=LEAF}"), []),
    ],
)
def test_what_a_node_kills(killer, killed):
    assert list(killed_by(killer, self_describing=False)) == killed


@pytest.mark.parametrize("killer", [node("Novel"), node("Write"), foreign("novel()void")])
def test_what_the_dump_does_not_tell_is_unknown(killer):
    assert killed_by(killer, self_describing=False) is None


def test_where_killers_say_so_the_rest_kill_nothing():
    assert killed_by(node("Novel"), self_describing=True) == ()
    assert killed_by(node("a", killedLocationIdentities=("A.f",)), self_describing=True) == ("A.f",)


@pytest.mark.parametrize(
    ("killed", "read", "effect"),
    [
        ([DumpLocation(ANY)], DumpLocation("A.f"), Effect.KILLS),
        ([DumpLocation("A.f")], DumpLocation(ANY), Effect.KILLS),
        ([DumpLocation("A.g")], DumpLocation("A.f"), Effect.SPARES),
        ([DumpLocation(ANY)], DumpLocation("[].length:final"), Effect.SPARES),
        ([DumpLocation(ANY)], DumpLocation("INIT_LOCATION"), Effect.SPARES),
        (None, DumpLocation("A.f:immutable"), Effect.SPARES),
        (None, DumpLocation("A.f"), Effect.UNKNOWN),
        ([DumpLocation("A.f", 1)], DumpLocation("A.f", 2), Effect.UNKNOWN),
        ([DumpLocation("A.f", 1), DumpLocation("A.f", 2)], DumpLocation("A.f", 2), Effect.KILLS),
    ],
)
def test_the_effect_of_a_kill_on_a_read(killed, read, effect):
    assert effect_on(killed, read) is effect
