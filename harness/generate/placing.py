"""Puts reads, kills and uses into the holes of a skeleton.

Each kill has a location of its own, so that many share one graph and each still holds its reads back alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Final

from msgspec import Struct

from harness.analysis.hazards import ControlContext
from harness.generate.builder import BARRIERS, KILLS, UNREAD, Builder
from harness.generate.choices import Swarm
from harness.generate.ending import finished, result
from harness.generate.generators.indexes import address
from harness.generate.generators.locations import alias, new_location, read
from harness.generate.generators.memory import store
from harness.generate.generators.operations import reading_operation
from harness.generate.skeleton import Filling, Skeleton, members
from harness.generate.terms import Lvalue, converted, observed, offset
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Local, Program
from oracles.graph import FINAL
from oracles.types import INT, OBJECT

# Statements that share a hole are ordered by a rank that is drawn from this many.
_RANKS: Final = 16


class Site(Struct, frozen=True, gc=False):
    """Holes for a read, for its kill, and for uses that each make a hazard of the two."""

    read: int
    kill: int
    uses: tuple[int, ...]
    contexts: tuple[ControlContext, ...]


def draw_site(swarm: Swarm, skeleton: Skeleton, kill: int) -> Site:
    allowed = skeleton.around(kill) if swarm.chance("hazard within one construct") else -1
    above = [hole for hole in skeleton.holes if skeleton.below[hole] >> kill & allowed >> hole & 1] or [kill]
    # The constructs between read and kill are what a scheduler must see through.
    read = above[0] if swarm.chance("read is highest") else swarm.one_of(above)
    # A use beside each kill would keep every kill from being the last effect of its block.
    allowed &= -1 if swarm.chance("use beside the kill") else ~(1 << kill)
    exposed = members(skeleton.exposed(read, kill) & allowed) or [kill]
    uses = [exposed.pop()] if swarm.chance("use is lowest") else []
    uses += swarm.sample(exposed, swarm.choose("reads of a kill") - len(uses))
    return Site(read, kill, tuple(uses), tuple([skeleton.control_context(read, kill, use) for use in uses]))


class Placer:
    """Fills a skeleton through a builder."""

    def __init__(self, b: Builder, skeleton: Skeleton) -> None:
        self.b, self.skeleton = b, skeleton
        b.names.update([counter.name for counter in skeleton.counters])
        b.in_play["index", None] += [converted(counter, INT) for counter in skeleton.counters]
        self._ranked: defaultdict[int, list[tuple[int, Body]]] = defaultdict(list)
        self._arguments: defaultdict[int, list[Expression]] = defaultdict(list)
        self._filling = Filling()

    def place_hazards(self, sites: Sequence[Site]) -> None:
        """Fills the first few sites. A barrier stops every read, so no other site may have one on its way."""
        b, barriers, others = self.b, list[Site](), list[Site]()
        wanted = b.choose("barriers")
        for site in sites:
            if len(barriers) < wanted and not any(self._masks(site, o) or self._masks(o, site) for o in barriers):
                barriers.append(site)
            else:
                others.append(site)
        others = [site for site in others if not any(self._masks(barrier, site) for barrier in barriers)]
        for site in (barriers + others)[: b.choose("kills")]:
            self._hazard(site, site in barriers)

    def place_reached_reads(self, kill: int) -> None:
        """Reads that the kill can reach, which a phase must not overlook when it gives them their last accesses."""
        b, skeleton = self.b, self.skeleton
        location, reached = new_location(b, b.memory_type()), members(skeleton.reached(kill))
        self.put(kill, KILLS(b, location))
        for number in range(b.choose("reads of a kill")):
            hole, rank = b.one_of(reached), b.below(_RANKS)
            value = self._keep(hole, rank, self._load(location, number))
            self._use(b.one_of(members(skeleton.below[hole])), rank, value)

    def put(self, hole: int, body: Body, rank: int | None = None) -> None:
        self._ranked[hole].append((self.b.below(_RANKS) if rank is None else rank, body))

    def program(self) -> Program:
        for hole, values in self._arguments.items():
            self.put(hole, (tree.Invoke(tree.Call((), tuple(values))),), _RANKS)
        for hole, ranked in self._ranked.items():
            self._filling.contents[hole] = [each for _, body in sorted(ranked, key=itemgetter(0)) for each in body]
        self._filling.result = result(self.b)
        return finished(self.b, self._filling.into(self.skeleton.body))

    def _masks(self, barrier: Site, site: Site) -> bool:
        """Whether the kill of the first can run between the read and the first use of the second."""
        return bool(self.skeleton.exposed(site.read, barrier.kill) >> site.uses[0] & 1)

    def _hazard(self, site: Site, by_barrier: bool) -> None:
        b = self.b
        location, ranks = new_location(b, b.memory_type()), sorted([b.below(_RANKS), b.below(_RANKS), b.below(_RANKS)])
        self._reads(site, location, *ranks)
        # Barriers are few to a program, so each holds back reads of several locations, from different last accesses.
        for _ in range(b.choose("further locations of a barrier") if by_barrier else 0):
            self._reads(draw_site(b, self.skeleton, site.kill), new_location(b, b.memory_type()), *ranks)
        kill = BARRIERS(b) if by_barrier else KILLS(b, location)
        self.put(site.kill, self._unrelated() + kill + self._unrelated(), ranks[1])
        if b.chance("second kill"):
            self.put(b.one_of(site.uses), KILLS(b, alias(b, location)))
        # Where stores move, a later read draws its kill down towards it.
        if b.chance("read below the kill"):
            self._use(b.one_of(members(self.skeleton.below[site.kill])), _RANKS, alias(b, location))

    def _reads(self, site: Site, location: Lvalue, read_rank: int, kill_rank: int, use_rank: int) -> None:
        b, holes = self.b, self.skeleton.holes
        # Without a last access of its own, a read rises to the start, or to the phi of a loop around its kill.
        if (where := b.choose("last access")) != "none":
            hole = site.read if where == "beside the read" else b.one_of(holes[: holes.index(site.read) + 1])
            access = KILLS(b, alias(b, location))
            # An optimizer forwards the value of a store that always runs, and no read is left.
            self.put(hole, self._rarely(access) if b.chance("last access is conditional") else access, read_rank)
        # The reads for one hole differ in their form, and in how they are needed.
        uses = site.uses * (b.choose("reads for a hole") if isinstance(location, tree.Read) else 1)
        # Equal loads would become one, which no longer sinks to either use.
        loads = {self._load(location, number): use for number, use in reversed(list(enumerate(uses)))}
        # Round a loop, a kill holds back a read that is used ahead of it.
        in_loop = self.skeleton.entered(site.read, site.kill) is not None
        for load, use in loads.items():
            value = self._keep(site.read, read_rank, load)
            is_ahead = in_loop and use == site.kill and b.chance("use precedes kill in loop")
            # Where stores move, a kill sinks past the use unless something there needs it, as a further store does.
            then = store(b, alias(b, location)) if b.chance("store follows the use") else ()
            self._use(use, kill_rank - 1 if is_ahead else use_rank, value, then)
            if b.chance("second use"):
                self._use(b.one_of(site.uses), use_rank, value)

    def _load(self, location: Lvalue, number: int) -> Expression:
        """Some load that a kill of the location holds back. Those of a cell differ in their addresses."""
        b = self.b
        if isinstance(location, tree.Read):
            return read(b, tree.Read(location.location, offset(address(b), number)))
        other = alias(b, location)
        return (b.chance("read through an operation") and reading_operation(b, other)) or other

    def _keep(self, hole: int, rank: int, value: Expression) -> Local:
        local = self.b.new_local(tree.type_of(value))
        self.put(hole, (Assign(local.name, value),), rank)
        return local

    def _unrelated(self) -> Body:
        """Effects that change a kill's position in its block, and kill nothing that is read."""
        b, body = self.b, list[tree.Statement]()
        for _ in range(b.choose("unrelated effects")):
            if "allocation" in b.features and b.chance("unrelated allocation"):
                body.append(Assign(b.new_local(OBJECT).name, tree.New()))
            else:
                body += KILLS(b, tree.Read(UNREAD))
        return tuple(body)

    def _use(self, hole: int, rank: int, value: Expression, then: Body = ()) -> None:
        """Each way in which a fixed node or a phi can need a value. `then` follows a use that is a statement."""
        b, value = self.b, observed(value)
        if b.chance("indirect use"):
            value = tree.Read(FINAL, value) if b.chance("use as a read's address") else offset(value, 1)
        use: tree.Statement
        match b.choose("use"):
            case "argument":
                self._arguments[hole].append(value)
                return
            case "test":
                tested = self._filling.tested
                tested[hole] = Binary("xor", tested[hole], value) if hole in tested else value
                return
            case "result":
                use = b.assign(value)
            case "state":
                use = tree.Write(UNREAD, Const(0), Const(1), (value,))
            case "selector":
                use = tree.Switch(value, ((), ()))
            case "address":
                use = tree.Write(UNREAD, value, Const(1))
            case _:
                use = tree.Write(UNREAD, Const(0), value)
        self.put(hole, self._rarely((use, *then)) if b.chance("use is cold") else (use, *then), rank)

    def _rarely(self, body: Body) -> Body:
        """Without a profile too, a compiler takes an equality to hold seldom."""
        return (tree.If(Compare("equal", self.b.input(), Const(self.b.choose("rare input"))), body),)
