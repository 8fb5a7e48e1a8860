"""A scheduler that overlooks the kills which a predicate picks, and the facts that such a predicate may ask about.

It uses the public API alone, so that the faults in `rare_faults` share no notion of context with the search.
Constructs are those of the graph: what follows `if (c) { return 0; }` stands in the other arm.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import schedfuzz
from schedfuzz import Graph, Node, Schedule, Strategy

BEGINS = ("start", "begin", "merge", "loop_begin", "loop_exit")
EFFECTS = ("write", "call")


@dataclass(frozen=True)
class Construct:
    """A loop, an arm of a split, or the way from one of a loop's several exits to where it joins another."""

    kind: str  # then, else, case, default, loop or exit
    owner: int  # The split or the loop header.
    arm: int = 0  # Which successor or exit.
    arms: int = 0  # How many successors, exits or back edges.

    def is_a(self, kind: str) -> bool:
        return self.kind in {"if": ("then", "else"), "switch": ("case", "default")}.get(kind, (kind,))


Nest = tuple[Construct, ...]


def common(one: Nest, other: Nest) -> Nest:
    return next((one[:n] for n, construct in enumerate(one) if other[n : n + 1] != (construct,)), one)


def ends_in(nest: Nest, kinds: tuple[str, ...]) -> bool:
    return len(nest) >= len(kinds) and all(map(Construct.is_a, reversed(nest), reversed(kinds)))


class Layout:
    """Each fixed node's block, and the constructs around it, outermost first."""

    def __init__(self, graph: Graph) -> None:
        self.nodes = nodes = graph.nodes
        self.before = {after: node for node in nodes.values() for after in node.next}
        self.joins = {end: node for node in nodes.values() for end in node.ends}
        self.order = order = [node for node in nodes.values() if node.op == "start"]
        arrived: dict[int, int] = defaultdict(int)
        self.exits: dict[int | None, list[int]] = defaultdict(list)
        for node in order:
            order += (nodes[id] for id in node.next)
            if node.op == "loop_exit":
                self.exits[node.loop].append(node.id)
            elif node.op == "end":
                join = self.joins[node.id]
                arrived[join.id] += 1
                if join.op == "loop_begin" or arrived[join.id] == len(join.ends):
                    order.append(join)
        self.block: dict[int, list[Node]] = {}
        self.nest: dict[int, Nest] = {}
        for node in order:
            block = self.block[node.id] = [] if node.op in BEGINS else self.block[self.before[node.id].id]
            block.append(node)
            self.nest[node.id] = self._nest_of(node)

    def _nest_of(self, node: Node) -> Nest:
        if node.op == "start":
            return ()
        if node.op == "merge":
            nest = self.nest[node.ends[0]]
            for end in node.ends[1:]:
                nest = common(nest, self.nest[end])
            return nest
        if node.op == "loop_begin":
            return *self.nest[node.ends[0]], Construct("loop", node.id, arms=len(node.ends) - 1)
        if node.loop is not None:
            outside, exits = self.nest[node.loop][:-1], self.exits[node.loop]
            if len(exits) == 1:
                return outside
            return *outside, Construct("exit", node.loop, exits.index(node.id), len(exits))
        above = self.before[node.id]
        nest, arm, arms = self.nest[above.id], above.next.index(node.id), len(above.next)
        if above.op == "switch":
            return *nest, Construct("default" if arm == arms - 1 else "case", above.id, arm, arms)
        # A loop's test is part of the loop, and no branch within it.
        if above.op == "if" and self.nodes[above.next[1 - arm]].op != "loop_exit":
            return *nest, Construct("else" if arm else "then", above.id, arm, arms)
        return nest

    @cached_property
    def users(self) -> dict[int, list[Node]]:
        users = defaultdict(list)
        for node in self.nodes.values():
            for source in {*node.inputs, node.state, node.guard}:
                if source is not None:
                    users[source].append(node)
        return users

    def uses(self, value: int, seen: set[int]) -> Iterator[tuple[str, Nest]]:
        """How and where a value is needed in the end: by a fixed op, a `state`, a `phi` or a `loop_phi`."""
        for user in self.users[value]:
            if user.id in self.nest:
                yield "state" if user.state == value else user.op, self.nest[user.id]
            elif user.merge is not None:
                join = self.nodes[user.merge]
                for source, end in zip(user.inputs, join.ends, strict=True):
                    if source == value:
                        yield "phi" if join.op == "merge" else "loop_phi", self.nest[end]
            elif user.id not in seen:
                seen.add(user.id)
                yield from self.uses(user.id, seen)


class Read:
    """A floating read, which stands where its last access or its guard does, whichever is deeper."""

    def __init__(self, node: Node, layout: Layout) -> None:
        assert node.last_access is not None
        self.node, self.layout = node, layout
        access = layout.nodes[node.last_access]
        self.follows = access.op
        self.guarded = node.guard is not None
        self.indexed = layout.nodes[node.inputs[0]].op != "const"
        anchor = None if node.guard is None else layout.nodes[node.guard].anchor
        pins = (access.id, access.merge, access.exit, anchor)
        self.nest = max((layout.nest[id] for id in pins if id in layout.nest), key=len)

    @cached_property
    def uses(self) -> list[tuple[str, Nest]]:
        return list(self.layout.uses(self.node.id, set()))


class Hazard:
    """A read and a kill of its location. `around` holds the kill and not the read, and `shared` holds both."""

    def __init__(self, read: Read, kill: Node, layout: Layout) -> None:
        self.read, self.kill, self.layout = read, kill, layout
        self.shared = common(layout.nest[kill.id], read.nest)
        self.around = layout.nest[kill.id][len(self.shared) :]
        self.block = layout.block[kill.id]
        self.write, self.call = kill.op == "write", kill.op == "call"
        self.kills_any = "any" in kill.kills
        self.stateful = kill.state is not None
        self.header = self.block[0].op == "loop_begin"

    def inside(self, *kinds: str) -> bool:
        """Whether the innermost constructs that part the kill from the read are these, outermost first."""
        return ends_in(self.around, kinds)

    def both_inside(self, *kinds: str) -> bool:
        return ends_in(self.shared, kinds)

    def used_by(self, *ways: str) -> bool:
        return any(way in ways for way, _ in self.read.uses)

    def used_within(self, construct: Construct) -> bool:
        return any(construct in nest for _, nest in self.read.uses)

    @property
    def listed_at(self) -> int:
        """The position of the read's location in a call's list, or -1."""
        location = self.read.node.location
        return self.kill.kills.index(location) if location in self.kill.kills else -1

    @property
    def indexed(self) -> bool:
        return self.write and self.layout.nodes[self.kill.inputs[0]].op != "const"

    @property
    def result_used(self) -> bool:
        return self.call and bool(self.layout.users[self.kill.id])

    @property
    def effects_before(self) -> int:
        return sum(node.op in EFFECTS for node in self.block[: self.block.index(self.kill)])

    @property
    def effects_after(self) -> int:
        return sum(node.op in EFFECTS for node in self.block[self.block.index(self.kill) + 1 :])

    @property
    def back_edge(self) -> int:
        """Which back edge the kill's block ends in, counting from 1, or 0 if it is no latch."""
        last = self.block[-1]
        return self.layout.joins[last.id].ends.index(last.id) if last.op == "loop_end" else 0

    @property
    def left_two_loops(self) -> bool:
        """Whether the kill's block is the second of two loop exits in a row."""
        first = self.block[0]
        return first.op == "loop_exit" and self.layout.before[first.id].op == "loop_exit"

    def exits_of(self, loop: Construct) -> int:
        return len(self.layout.exits[loop.owner])


def kills(effect: Node, location: str | None) -> bool:
    return effect.location == location or location in effect.kills or "any" in effect.kills


@dataclass(frozen=True)
class Fault:
    """The reference scheduler, blind to the hazards that it `overlooks`. `program` exposes it."""

    overlooks: Callable[[Hazard], bool]
    program: str

    def __call__(self, graph: Graph, strategy: Strategy) -> Schedule:
        return schedfuzz.schedule(graph if strategy == "earliest" else self.as_seen(graph), strategy)

    def as_seen(self, graph: Graph) -> Graph:
        """A copy in which each misjudged read has a location of its own, which the overlooked kills spare."""
        nodes = graph.nodes
        reads = [node for node in nodes.values() if node.op == "floating_read" and node.location != "final"]
        effects = [node for node in nodes.values() if node.op in EFFECTS]
        if not reads or not effects:
            return graph
        layout = Layout(graph)
        spared = {
            (read.node.id, effect.id)
            for read in (Read(node, layout) for node in reads)
            for effect in effects
            if kills(effect, read.node.location) and self.overlooks(Hazard(read, effect, layout))
        }
        if not spared:
            return graph
        names = {read.id: str(read.location) for read in reads} | {id: f"read {id}" for id, _ in spared}
        seen = dict(nodes)
        for read in reads:
            seen[read.id] = Node(
                read.id, read.op, read.inputs, location=names[read.id], last_access=read.last_access, guard=read.guard
            )
        # Only a call can kill several locations, and it is scheduled as a write is.
        for effect in effects:
            killed = {
                names[read.id] for read in reads if kills(effect, read.location) and (read.id, effect.id) not in spared
            }
            seen[effect.id] = Node(
                effect.id, "call", effect.inputs, effect.next, kills=tuple(sorted(killed)), state=effect.state
            )
        return Graph(seen)
