"""Whether a phase kept every check, and every read below its check.

A fixed node *tests* a condition if it is a `check` of it, or needs a `guard` of it through floating nodes alone,
since any schedule then runs that guard first. The `end` of a block needs its phis' inputs, and a branch tests
the condition that chose it. A condition is *known* at a point if every path from `start` tests it on the way.

A `guard` deoptimizes. The interpreter then redoes what was skipped, so failing early is harmless, and failing
after an effect that the program never had is not. So wherever the input graph had run a guard, its condition
must be known, or be tested on every path before the next effect, back edge or return. A `check` throws, which
shows, so it is ordered both ways: it stays where it is, and may go only if its condition is known there.
Equal checks may thus be merged, and an anchor left out where something else holds the guard.

A read, or an operation that can fault, must need a guard of its old condition, or become ready only where that
condition is known. One that hung on a branch or a merge must stay below it.
No guard may be made up, or freed to rise into more paths.

Conditions are equal only if they are computed alike: that `x < 4` implies `x < 8` is not seen.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from msgspec import Struct

from oracles.bounds import Bounds
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.operations import OPERATIONS
from oracles.ops import EFFECTS, FIXED, PHIS, PROXIES
from oracles.violations import CheckLost, GuardInvented, ReadUnguarded, WrongCheck


class _Fact(Struct, frozen=True):
    """That a condition of the graph before the phase is true, or false."""

    condition: int
    truth: bool = True


class GuardJudge:
    def __init__(
        self, before: Graph, after: Graph, bounds: Bounds, stood_at: Mapping[int, int], same: Callable[[int, int], bool]
    ) -> None:
        """`stood_at` has the point of `after` just ahead of where each removable node of `before` stood."""
        self._before, self._after, self._ready = before, after, bounds.ready
        self._old, self._view = before.derived(view_of), bounds.view
        self._stood_at, self._same = stood_at, same
        self._needs: dict[_Fact, dict[int, bool]] = {}

    def faults(self, reads: Sequence[tuple[int, int]]) -> Iterator[WrongCheck]:
        """`reads` pairs each floating read with each fixed read that it replaces."""
        blamed = set()
        for check, point in self._due():
            if check.id not in blamed and (escape := self._escape(check, point)) is not None:
                blamed.add(check.id)
                yield CheckLost(check.id, escape)
        for read, origin in reads:
            if (guard := self._before.nodes[origin].guard) is not None and not self._is_guarded(read, guard):
                yield ReadUnguarded(read, guard)
        yield from self._unguarded_operations()
        yield from self._invented()

    def _due(self) -> Iterator[tuple[Node, int]]:
        """Each guard and check of `before`, with each point of `after` by which it had run."""
        nodes = self._before.nodes
        for id, point in self._stood_at.items():
            node = nodes[id]
            if node.op == "check" and not self._is_kept(id):
                yield node, point
            for held in node.inputs if node.op == "anchor" else () if node.guard is None else (node.guard,):
                if nodes[held].op == "guard":
                    yield nodes[held], point
        for phi, (_, blocks) in self._old.phis.items():
            for held, block in zip(nodes[phi].inputs, blocks, strict=False):
                if nodes[held].op == "guard" and phi in self._old_joins:
                    yield nodes[held], self._view.bottom[block] - 1

    def _escape(self, check: Node, point: int) -> int | None:
        """A node that runs untested on some path, though `check` would have come first."""
        view, fact = self._view, _Fact(check.inputs[0])
        pending = [point + 1]
        seen: set[int] = set()
        for here in pending:
            id = view.node_at[here]
            op = self._after.nodes[id].op
            if check.op == "guard" and self._tests(id, fact):
                continue
            if check.op == "check" or op in EFFECTS or op == "loop_end":
                return None if self._is_known(fact, point) else id
            block = view.block_at[here]
            if here < view.bottom[block]:
                pending.append(here + 1)
            else:
                pending += [view.top[to] for to in view.flow.successors[block] if to not in seen]
                seen.update(view.flow.successors[block])
        return None

    def _is_guarded(self, read: int, guard: int) -> bool:
        nodes, ready = self._before.nodes, self._ready[read]
        pending = [guard]
        for id in pending:
            node = nodes[id]
            # Below a phi of guards, one of them has run: `_due` holds each to its own edge.
            holder = id if node.merge is None else node.merge
            if self._is_kept(holder) and self._view.precedes(self._view.point[holder], ready):
                continue
            if node.op in PHIS or node.op in PROXIES:
                pending += [source for source in node.inputs if source not in pending]
                continue
            fact = _Fact(node.inputs[0]) if node.inputs else _branch_fact(self._before, id)
            if fact is None or not (self._needs_guard(self._view.inputs[read], fact) or self._is_known(fact, ready)):
                return False
        return True

    def _unguarded_operations(self) -> Iterator[ReadUnguarded]:
        """An operation has no `from`, so it must be guarded as well as one that can fault on the same values was."""
        old = {id: node for id, node in self._before.nodes.items() if _checked_operands(node)}
        for id, new in self._after.nodes.items() if old else ():
            if not _checked_operands(new) or id not in self._ready:
                continue
            itself = [old[id]] if id in old and self._same(id, id) else []
            alike = (was for was in old.values() if self._fault_alike(was, new))
            unmet = []
            for was in chain(itself, alike):
                if was.guard is None or self._is_guarded(id, was.guard):
                    break
                unmet.append(ReadUnguarded(id, was.guard))
            else:
                yield from unmet[:1]

    def _fault_alike(self, was: Node, new: Node) -> bool:
        return was.name == new.name and all(map(self._same, _checked_operands(was), _checked_operands(new)))

    def _invented(self) -> Iterator[GuardInvented]:
        view, old_guards = self._view, _guards_by_block(self._before)
        for id, guard in self._after.nodes.items():
            if guard.op != "guard" or id not in self._ready:
                continue
            ready = self._ready[id]
            # Most guards keep their ids, and a search for each would take quadratic time.
            if (itself := self._before.nodes.get(id)) and itself.op == "guard" and self._licenses(itself, guard, ready):
                continue
            block = view.block_at[ready]
            while not any(self._licenses(old, guard, ready) for old in old_guards.get(block, ())):
                if block == view.flow.entry:
                    yield GuardInvented(id)
                    break
                block = view.flow.dominator[block]

    def _licenses(self, old: Node, new: Node, ready: int) -> bool:
        assert old.anchor is not None
        point = self._view.point[old.anchor] if self._is_kept(old.anchor) else self._stood_at[old.anchor]
        return self._view.precedes(point, ready) and self._same(old.inputs[0], new.inputs[0])

    def _is_kept(self, id: int) -> bool:
        """Whether the node was fixed, and is still there."""
        op = self._before.nodes[id].op
        return op in FIXED and id in self._view.point and self._after.nodes[id].op == op

    def _is_known(self, fact: _Fact, point: int) -> bool:
        view = self._view
        pending, seen = [point], set()
        for bottom in pending:
            block = view.block_at[bottom]
            if not any(self._tests(view.node_at[at], fact) for at in range(bottom, view.top[block] - 1, -1)):
                if block == view.flow.entry:
                    return False
                pending += [view.bottom[source] for source in view.flow.predecessors[block] if source not in seen]
                seen.update(view.flow.predecessors[block])
        return True

    def _tests(self, id: int, fact: _Fact) -> bool:
        node = self._after.nodes[id]
        if node.op in ("end", "loop_end"):
            return self._needs_guard(self._phi_inputs.get(id, ()), fact)
        tested = _Fact(node.inputs[0]) if node.op == "check" else _branch_fact(self._after, id)
        if tested and tested.truth == fact.truth and self._same(fact.condition, tested.condition):
            return True
        return self._needs_guard(self._view.inputs[id], fact)

    def _needs_guard(self, roots: Sequence[int], fact: _Fact) -> bool:
        """Whether one of the nodes is a guard of the fact, or depends on one through floating nodes alone."""
        view, needs = self._view, self._needs.setdefault(fact, {})
        stack = list(roots)
        while stack:
            id = stack.pop()
            node = self._after.nodes[id]
            if id in needs:
                continue
            if id in view.point and id not in view.proxies:
                needs[id] = False
            elif (node.op == "guard" and fact.truth and self._same(fact.condition, node.inputs[0])) or any(
                needs.get(source) for source in view.inputs[id]
            ):
                needs[id] = True
            elif waiting := [source for source in view.inputs[id] if source not in needs]:
                stack += (id, waiting[-1])
            else:
                needs[id] = False
        return any(needs[root] for root in roots)

    def _find_phi_inputs(self) -> dict[int, list[int]]:
        """What each end must have computed for the live phis of its merge."""
        view = self._view
        needed: dict[int, list[int]] = {}
        for phi in Bounds(view).joins:
            if phi in view.phis:
                for source, block in zip(view.inputs[phi], view.phis[phi][1], strict=True):
                    needed.setdefault(view.node_at[view.bottom[block]], []).append(source)
        return needed

    def _find_old_joins(self) -> set[int]:
        return set(Bounds(self._old).joins)

    _phi_inputs = cached_property(_find_phi_inputs)
    _old_joins = cached_property(_find_old_joins)


def _checked_operands(node: Node) -> Sequence[int]:
    """The inputs that can make a floating operation fault."""
    if node.op == "operation":
        return node.inputs if OPERATIONS[str(node.name)].checks else ()
    return node.inputs[1:] if node.op in ("div", "rem") else ()


def _branch_fact(graph: Graph, begin: int) -> _Fact | None:
    """What entering a block says of the condition of the `if` before it."""
    view = graph.derived(view_of)
    sources = view.flow.predecessors.get(begin, ())
    if len(sources) != 1 or (split := graph.nodes[view.fixed[sources[0]][-1]]).op != "if":
        return None
    return _Fact(split.inputs[0], split.next[0] == begin)


def _guards_by_block(graph: Graph) -> dict[int, list[Node]]:
    view = graph.derived(view_of)
    guards: dict[int, list[Node]] = {}
    for node in graph.nodes.values():
        if node.anchor is not None:
            guards.setdefault(view.block_at[view.point[node.anchor]], []).append(node)
    return guards
