"""Puts reads, kills and uses into the slots of a skeleton.

Each kill has a location of its own, so that many share one graph and each still holds its reads back alone.
"""

from operator import itemgetter
from typing import Final

from msgspec import Struct

from harness.analysis.hazards import Setting
from harness.generate.accesses import ONE, ZERO, Accesses, Location
from harness.generate.choices import Pick
from harness.generate.profile import UNREAD
from harness.generate.skeleton import Filling, Skeleton, members
from harness.language import tree
from harness.language.features import Feature
from harness.language.tree import Assign, Binary, Body, Call, Expression, Local, Program, Statement

# Statements that share a slot are ordered by a rank that is drawn from this many.
_RANKS: Final = 16
# The ways in which a value is needed. That of a `sum` is needed by a phi, or by the result.
_USES_WITHOUT_CALLS: Final = (("value",), ("value", "value", "test", "sum", "state"))
_USES: Final = (
    ("argument",), ("argument",), ("value", "argument", "state"), ("argument", "argument", "test", "sum"),
    *_USES_WITHOUT_CALLS,
)  # fmt: skip


class Site(Struct, frozen=True, gc=False):
    """Slots for a read, for its kill, and for uses that each make a hazard of the two."""

    read: int
    kill: int
    uses: tuple[int, ...]
    settings: tuple[Setting, ...]


def draw_site(skeleton: Skeleton, pick: Pick, kill: int, uses: int) -> Site:
    above = [slot for slot in skeleton.slots if skeleton.below[slot] >> kill & 1]
    # Often the highest, since the constructs between read and kill are what a scheduler must see through.
    read = above[pick(len(above)) if pick(2) else 0]
    exposed = members(skeleton.exposed(read, kill))
    # Likewise one use is often the lowest.
    chosen = [exposed.pop(-1 if pick(2) else pick(len(exposed)))]
    chosen += [exposed.pop(pick(len(exposed))) for _ in range(min(uses - 1, len(exposed)))]
    return Site(read, kill, tuple(chosen), tuple([skeleton.setting(read, kill, use) for use in chosen]))


class Placer:
    """One program in the making."""

    def __init__(self, skeleton: Skeleton, pick: Pick, features: frozenset[Feature], *, calls: bool = True) -> None:
        self.skeleton, self.pick = skeleton, pick
        self.accesses = Accesses(pick, features, calls)
        self.uses = self.accesses.one_of(_USES if calls else _USES_WITHOUT_CALLS)
        #: How many kills of `any` are still wanted.
        self.of_any = self.accesses.one_of((0, 0, 1, 4))
        self.with_any: list[Site] = []
        self.ranked: dict[int, list[tuple[int, Statement]]] = {slot: [] for slot in skeleton.slots}
        self.passed: dict[int, list[Expression]] = {}
        self.filling = Filling()

    def place(self, site: Site) -> None:
        """Hazards: reads that a scheduler must not sink past the kill."""
        pick, accesses, location = self.pick, self.accesses, self.accesses.fresh()
        read_rank, kill_rank, use_rank = sorted([pick(_RANKS), pick(_RANKS), pick(_RANKS)])
        self._last_access(site, location, read_rank)
        values = [self._read(site.read, read_rank, location, number) for number in range(len(site.uses))]
        if self.of_any and not any(self._clash(site, other) for other in self.with_any):
            self.of_any -= 1
            self.with_any.append(site)
            kill = accesses.kill_of_any()
        else:
            kill = accesses.kill(location)
        self.ranked[site.kill] += [(kill_rank, each) for each in (*self._bystanders(), kill, *self._bystanders())]
        for value, use in zip(values, site.uses, strict=True):
            # Round a loop, a kill holds back a read that is used ahead of it.
            ahead = use == site.kill and self.skeleton.entered(site.read, site.kill) is not None and pick(2)
            self._use(use, kill_rank - 1 if ahead else use_rank, value)
            if accesses.decorated():
                self._use(accesses.one_of(site.uses), use_rank, value)

    def place_reached(self, kill: int, reads: int) -> None:
        """Reads that the kill can reach, which a phase must not overlook when it gives them their last accesses."""
        pick, skeleton, accesses, location = self.pick, self.skeleton, self.accesses, self.accesses.fresh()
        self.ranked[kill].append((pick(_RANKS), accesses.kill(location)))
        reached = members(skeleton.reached(kill))
        for number in range(reads):
            read, rank = accesses.one_of(reached), pick(_RANKS)
            self._use(accesses.one_of(members(skeleton.below[read])), rank, self._read(read, rank, location, number))

    def place_any(self, slot: int) -> None:
        self.ranked[slot].append((self.pick(_RANKS), self.accesses.kill_of_any()))

    def program(self) -> Program:
        for slot, values in self.passed.items():
            self.ranked[slot].append((_RANKS, tree.Invoke(Call((), tuple(values)))))
        for slot, ranked in self.ranked.items():
            if ranked:
                self.filling.contents[slot] = [statement for _, statement in sorted(ranked, key=itemgetter(0))]
        return Program((*self.accesses.prologue, *self.filling.into(self.skeleton.body)))

    def _clash(self, one: Site, other: Site) -> bool:
        """Whether the kill of either can run between the read and the first use of the other."""
        exposed = self.skeleton.exposed
        return bool((exposed(one.read, other.kill) >> one.uses[0] | exposed(other.read, one.kill) >> other.uses[0]) & 1)

    def _last_access(self, site: Site, location: Location, rank: int) -> None:
        """Without one of its own, a read rises to the start, or to the phi of a loop around its kill."""
        kind = self.pick(6)
        if kind >= 4:
            self.ranked[site.read].append((rank, self.accesses.kill(location)))
        elif kind == 3 and (earlier := self.skeleton.slots.index(site.read)):
            self.ranked[self.skeleton.slots[self.pick(earlier)]].append((rank, self.accesses.kill(location)))

    def _read(self, slot: int, rank: int, location: Location, number: int) -> Local:
        name = f"{location.name}{number}"
        self.ranked[slot].append((rank, Assign(name, self.accesses.read(location, number))))
        return Local(name)

    def _bystanders(self) -> Body:
        if self.pick(5) < 4:
            return ()
        return tuple([self.accesses.bystander() for _ in range(self.accesses.one_of((1, 1, 2, 3, 4)))])

    def _use(self, slot: int, rank: int, value: Expression) -> None:
        accesses, ranked = self.accesses, self.ranked[slot]
        if accesses.decorated():
            value = tree.Read("final", value) if self.pick(2) else Binary("add", value, ONE)
        kind = accesses.one_of(self.uses)
        if kind == "argument":
            self.passed.setdefault(slot, []).append(value)
        elif kind == "test":
            tested = self.filling.tested
            tested[slot] = Binary("xor", tested[slot], value) if slot in tested else value
        elif kind == "sum":
            so_far, self.filling.result = self.filling.result, Local("sum")
            ranked.append((rank, Assign("sum", Binary("add", so_far, value) if so_far else value)))
        elif kind == "state":
            ranked.append((rank, tree.Write(UNREAD, ZERO, ONE, (value,))))
        else:
            address, value = (value, ONE) if accesses.decorated() else (ZERO, value)
            ranked.append((rank, tree.Write(UNREAD, address, value)))
