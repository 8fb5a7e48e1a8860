"""Random control flow of any shape, with floating stores and reads, and a judge that runs every path.

As a program it gives the counts of a larger run: `python -m tests.oracles.random_flow FLOWS`.
"""

import random
import sys
from collections import Counter
from itertools import count, pairwise

from oracles.flow import Flow
from oracles.schedule_judge import ScheduleJudge
from oracles.view import Effect, FloatingRead, FloatingStore, View
from oracles.violations import Witnessed

LOCATIONS = "ab"


class RandomFlow:
    """`schedule` is the program. Fixed nodes observe only some locations, so stores are dead on some paths."""

    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        size = draw.randint(2, 7)
        successors = {n: draw.sample(range(1, size), min(size - 1, draw.choice((0, 1, 2, 2, 2)))) for n in range(size)}
        self.flow = Flow(0, successors | {0: draw.sample(range(1, size), min(size - 1, 2))})
        self.ids = count(size)
        #: What each node does: the location that it kills, the states that it must find, and the reads that it uses.
        self.kills, self.names, self.uses = {}, {}, {}
        self.stores, self.reads, self.phis, self.schedule = {}, {}, {}, {}
        merged = {block: {location: next(self.ids) for location in LOCATIONS} for block in self.flow.order[1:]}
        left = {
            block: self._fill(block, dict(merged.get(block, dict.fromkeys(LOCATIONS, 0)))) for block in self.flow.order
        }
        for block, phis in merged.items():
            for location, phi in phis.items():
                self.phis[phi] = block, location, [left[source][location] for source in self.flow.predecessors[block]]
        while self._remove_a_trivial_phi():
            pass
        self.view = self._view()
        self.judge = ScheduleJudge(self.view)
        self.floating = self.judge.bounds.floating
        is_live = {*self.floating, *self.view.node_at}.__contains__
        self.schedule = {block: list(filter(is_live, listed)) for block, listed in self.schedule.items()}

    def _fill(self, block, state):
        listed = self.schedule[block] = [block]
        for what in [*self.random.choices(("store", "read", "call"), (3, 2, 1), k=self.random.randrange(4)), "end"]:
            node, location = next(self.ids), self.random.choice(LOCATIONS)
            listed.append(node)
            if what in ("store", "read"):
                (self.stores if what == "store" else self.reads)[node] = location
                self.names[node] = {location: state[location]}
            elif what == "call" or not self.flow.successors[block]:
                self.names[node] = {each: state[each] for each in LOCATIONS if self.random.random() < 0.8}
            if what in ("call", "end"):
                above = [n for b, nodes in self.schedule.items() if self.flow.dominates(b, block) for n in nodes]
                self.uses[node] = [read for read in above if read in self.reads and self.random.random() < 0.3]
            if what == "store" or (what == "call" and self.random.random() < 0.5):
                self.kills[node], state[location] = location, node
        return state

    def _remove_a_trivial_phi(self):
        for phi, (_, _, inputs) in self.phis.items():
            if len(others := set(inputs) - {phi}) == 1:
                (same,) = others
                del self.phis[phi]
                for _, _, states in self.phis.values():
                    states[:] = [same if state == phi else state for state in states]
                for states in self.names.values():
                    states.update({location: same for location, state in states.items() if state == phi})
                return True
        return False

    def _view(self):
        moving = self.stores | self.reads
        nodes = [node for listed in self.schedule.values() for node in listed]
        return View(
            self.flow,
            fixed={block: [node for node in listed if node not in moving] for block, listed in self.schedule.items()},
            inputs={node: [*self.names.get(node, {}).values(), *self.uses.get(node, ())] for node in nodes}
            | {phi: inputs for phi, (_, _, inputs) in self.phis.items()},
            phis={phi: (block, self.flow.predecessors[block]) for phi, (block, _, _) in self.phis.items()},
            proxies={},
            reads={node: FloatingRead(each, self.names[node][each]) for node, each in self.reads.items()},
            stores={node: FloatingStore(each, self.names[node][each]) for node, each in self.stores.items()},
            accesses=self.kills,
            effect=lambda node, location: Effect.KILLS if self.kills[node] == location else Effect.SPARES,
            observed=lambda location: [
                (node, states[location])
                for node, states in self.names.items()
                if location in states and node not in moving
            ],
            terminators={listed[-1] for listed in self.schedule.values()},
            optional=(),
        )

    def is_irreducible(self):
        flow, position = self.flow, self.flow.order.index
        edges = [(block, to) for block in flow.order for to in flow.successors[block]]
        return any(position(to) <= position(block) and not flow.dominates(to, block) for block, to in edges)

    def moved(self):
        """The program's schedule with up to three accesses somewhere else."""
        schedule = {block: list(listed) for block, listed in self.schedule.items()}
        for node in self.random.choices(self.floating, k=self.random.choice((1, 1, 2, 3))):
            next(listed for listed in schedule.values() if node in listed).remove(node)
            listed = self.random.choice(list(schedule.values()))
            listed.insert(self.random.randrange(1, len(listed)), node)
        return schedule

    def is_right_on_all_paths(self, schedule):
        """Runs forwards with the names that hold for memory, and the reads that have run, until nothing new is met."""
        pending = [(0, frozenset((location, 0) for location in LOCATIONS))]
        seen = set(pending)
        for block, holds in pending:
            for node in schedule[block]:
                if (
                    not {*self.names.get(node, {}).items(), *((None, read) for read in self.uses.get(node, ()))}
                    <= holds
                ):
                    return False
                if node in self.kills:
                    holds = {each for each in holds if each[0] != self.kills[node]} | {(self.kills[node], node)}
                elif node in self.reads:
                    holds = holds | {(None, node)}
            for to in self.flow.successors[block]:
                edge = self.flow.predecessors[to].index(block)
                phis = {(each, phi): inputs[edge] for phi, (at, each, inputs) in self.phis.items() if at == to}
                entering = {phi for phi, state in phis.items() if (phi[0], state) in holds}
                if (following := (to, frozenset(holds - phis.keys() | entering))) not in seen:
                    seen.add(following)
                    pending.append(following)
        return True

    def assert_is_true(self, witness, schedule):
        block_of = {node: block for block, listed in schedule.items() for node in listed}
        block_of |= {phi: block for phi, (block, _, _) in self.phis.items()}
        assert self.kills[witness.killer] == witness.location
        assert witness.path[0] == block_of[witness.last_access]
        assert block_of[witness.killer] in witness.path
        assert all(to in self.flow.successors[block] for block, to in pairwise(witness.path))


def compare(seeds, schedules=12):
    """Holds the oracles against all paths, and counts what was met."""
    met = Counter()
    for flow in map(RandomFlow, seeds):
        assert flow.is_right_on_all_paths(flow.schedule)
        assert not flow.judge.judge(flow.schedule).violations
        shape = "irreducible" if flow.is_irreducible() else "reducible"
        for schedule in [flow.moved() for _ in range(schedules if flow.floating else 0)]:
            violations = flow.judge.judge(schedule).violations
            assert flow.is_right_on_all_paths(schedule) == (not violations)
            for violation in violations:
                if isinstance(violation, Witnessed):
                    flow.assert_is_true(violation.witness, schedule)
            met.update((shape, name) for name in {type(violation).__name__ for violation in violations})
            has_moved = any(
                set(listed) & flow.stores.keys() - set(flow.schedule[at]) for at, listed in schedule.items()
            )
            met[shape, "wrong" if violations else "right, a store in another block" if has_moved else "right"] += 1
    return met


if __name__ == "__main__":
    for (shape, what), number in sorted(compare(range(1000, 1000 + int(sys.argv[1]))).items()):
        print(f"{shape:12} {what:32} {number:9,}")
