"""The static oracles said again, slowly, by following every path forwards. It shares only the graph type."""

from functools import cache
from itertools import pairwise

from oracles.graph import Graph
from oracles.ops import BEGINS, FIXED, PHIS, PROXIES

FENCES = ("start", "volatile_read", "volatile_write", "monitor_enter", "monitor_exit")
STORES = ("write", "copy", "fill")
STATES = (*FENCES, *STORES, "call", "returned", "caught")


class BruteForce:
    def __init__(self, graph: Graph):
        self.nodes = nodes = graph.nodes
        self.merge_of = {end: node.id for node in nodes.values() for end in node.ends}
        (self.start,) = (id for id, node in nodes.items() if node.op == "start")
        self.block, self.dominators, self.loop_depth = {}, {}, {}
        paths = [[self.start]]
        for path in paths:
            blocks = [id for id in path if nodes[id].op in BEGINS]
            ops = [nodes[id].op for id in blocks]
            here = self.block[path[-1]] = blocks[-1]
            self.dominators[here] = [block for block in self.dominators.get(here, blocks) if block in blocks]
            self.loop_depth[here] = ops.count("loop_begin") - ops.count("loop_exit")
            paths += [[*path, following] for following in self.successors(path[-1]) if following not in path]
        for id, node in nodes.items():
            if node.op in PHIS | PROXIES:
                self.block[id] = node.merge if node.op in PHIS else node.exit
        self.live = [id for id, node in nodes.items() if node.op in FIXED]
        for id in self.live:
            self.live += [source for source in dict.fromkeys(self.needs(id)) if source not in self.live]
        self.floating = [id for id in self.live if id not in self.block]
        self.reads = [id for id in self.floating if nodes[id].op == "floating_read"]
        self.current_before = cache(self._current_before)

    def successors(self, id):
        return (self.merge_of[id],) if id in self.merge_of else self.nodes[id].next

    def needs(self, id):
        node = self.nodes[id]
        kept = [] if node.state is None else [other for other in self.nodes[node.state].inputs if other != id]
        return [edge for edge in (*node.inputs, node.last_access, node.guard, node.anchor, *kept) if edge is not None]

    def kills(self, id, location):
        node = self.nodes[id]
        killed = {"any"} if node.op in FENCES else set(node.kills) - {"final"}
        if node.op in STORES:
            killed.add(node.location)
        return bool(killed) and location != "final" and ("any" in {location, *killed} or location in killed)

    def is_walk(self, blocks):
        edges = {(self.block[id], to) for id in self.block for to in self.successors(id) if self.block[to] == to}
        return set(pairwise(blocks)) <= edges

    def _current_before(self, location, trusting):
        """For each fixed node, the memory states that on every path to it still hold what the location holds.

        A path is dropped once it repeats a node with the same states. With `trusting`, a phi or proxy is
        current on entry to its block, whatever its input.
        """
        always, seen = {}, set()
        pending = [(self.start, None, frozenset())]
        for id, source, current in pending:
            always[id] = always.get(id, current) & current
            joins = {j for j, block in self.block.items() if block == id and self.nodes[j].op.startswith("memory")}
            edge = self.nodes[id].ends.index(source) if self.nodes[id].ends else 0
            entering = {join for join in joins if trusting or self.nodes[join].inputs[edge] in current}
            current = frozenset() if self.kills(id, location) else (current - joins) | entering
            if self.nodes[id].op in STATES:
                current |= {id}
            if (id, current) not in seen:
                seen.add((id, current))
                pending += [(following, id, current) for following in self.successors(id)]
        return always

    def is_stale_before(self, read, fixed):
        node = self.nodes[read]
        return node.location != "final" and node.last_access not in self.current_before(node.location, True)[fixed]

    def uses(self, id):
        """Each live user, and the block in which it uses the node; None for a floating user."""
        for user in self.live:
            for position, source in enumerate(self.needs(user)):
                if source == id and self.nodes[user].op in PHIS:
                    yield user, self.block[self.nodes[self.block[user]].ends[position]]
                elif source == id:
                    yield user, self.block.get(user)

    def earliest(self, id):
        if id in self.block:
            return self.block[id]
        return max([self.start, *map(self.earliest, self.needs(id))], key=lambda block: len(self.dominators[block]))

    def above_uses(self, id, place):
        """The blocks that dominate every use, highest first, with floating users where `place` puts them."""
        blocks = [place(user) if block is None else block for user, block in self.uses(id)]
        return [upper for upper in self.dominators[blocks[0]] if all(upper in self.dominators[b] for b in blocks)]

    def latest(self, id):
        return self.above_uses(id, self.latest)[-1]

    def legal_blocks(self, id, strategy):
        chain = self.above_uses(id, lambda user: self.best(user, strategy))
        earliest, *lower = chain[chain.index(self.earliest(id)) :]
        if id in self.reads:
            lower = [block for block in lower if not self.is_stale_before(id, self.nodes[block].next[0])]
        return [earliest, *lower]

    def best(self, id, strategy):
        legal = self.legal_blocks(id, strategy)
        if strategy == "latest-out-of-loops":
            return min(reversed(legal), key=self.loop_depth.get)
        return legal[0 if strategy == "earliest" else -1]

    def out_of_order(self, schedule):
        """The live nodes that can run before an input. Every live node but a constant must be listed once."""
        place = {id: (block, n) for block, listed in schedule.items() for n, id in enumerate(listed)}
        place |= {id: (block, -1) for id, block in self.block.items() if self.nodes[id].op not in FIXED}

        def has_run(id, block, position):
            if id not in place:
                return True
            in_time = place[id][1] < position if place[id][0] == block else place[id][0] in self.dominators[block]
            renamed = self.nodes[id].inputs if self.nodes[id].op in PROXIES else ()
            return in_time and all(has_run(source, block, position) for source in renamed)

        def use(user, edge):
            if self.nodes[user].op in PHIS:
                return place[self.nodes[self.block[user]].ends[edge]]
            return (self.block[user], len(place)) if self.nodes[user].op in PROXIES else place[user]

        return {
            user
            for user in self.live
            for edge, source in enumerate(self.needs(user))
            if not has_run(source, *use(user, edge))
        }

    def is_stale(self, read, schedule):
        (listed,) = (listed for listed in schedule.values() if read in listed)
        last_fixed = [id for id in listed[: listed.index(read)] if self.nodes[id].op in FIXED][-1]
        return self.is_stale_before(read, self.successors(last_fixed)[0])
