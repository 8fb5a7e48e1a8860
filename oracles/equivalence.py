"""Whether a phase that the static rules cannot prove right changed what its graph does. This tests, and proves nothing.

The graph before the phase runs in its latest schedule, where each guard stands at its read. The graph after it runs
in its earliest and its latest (`extremes`), on the same inputs (`inputs`). All that can be observed (`observer`) must
be the same, and no node may fault.

A failed guard deoptimizes, and the interpreter redoes the rest. So it may fail early, in any state that the graph
before the phase passes through. It may fail on inputs on which no guard failed before only if the phase took a guard
out of a loop, since one test for all trips must speculate. Even then, some run must get past it.
"""

import math
import re
from collections.abc import Callable
from itertools import islice, zip_longest
from typing import Final, Literal

from msgspec import Struct

from oracles.execution import Deoptimized, Fault, execute
from oracles.extremes import earliest_schedule, latest_schedule
from oracles.graph import Graph, Schedule
from oracles.graph_view import view_of
from oracles.heap_ops import CONSTANTS, cell_locations, constant, layout_of
from oracles.inputs import Assignment, Distances, InputSearch, double_failures, input_rows
from oracles.loops import Loops
from oracles.machine import Inconclusive
from oracles.observer import CALLS, LENGTH, Observer, default_inputs, memory_difference, wide_inputs
from oracles.ops import FIELDS, yielding
from oracles.types import Value, observable
from oracles.violations import source_name

MAX_INPUTS: Final = 600
# The search also ends after about this many nodes have run, so that large graphs and long loops take bounded time.
MAX_STEPS: Final = 1_500_000
# Back edges for each run, until those that never end have had a third of the steps. Later runs get twice the trips of
# the longest that ended, and this many more.
_FIRST_FUEL: Final = 5000
_SPARE_FUEL: Final = 60
# The graph after the phase may take this many times the trips, as when a loop is split or a copy becomes one.
_SLOWDOWN: Final = 16
_COMPARISONS: Final = yielding("condition") | {"switch"}


class Counterexample(Struct, frozen=True):
    #: The parameters, and those other inputs that differ from an ordinary run's.
    inputs: dict[str, int]
    #: How the two graphs differ, in a sentence that names the inputs.
    outcome: str
    #: Whether the run before the phase, and the one after it, ended other than by returning.
    fails_before: bool
    fails_after: bool


class _Trace(Struct, frozen=True):
    ending: Literal["returns", "throws", "fails a guard", "faults at node", "does not end"]
    #: The result, the code thrown, the node that faulted, or the trips after which it was stopped.
    value: int | None
    machine: Observer
    values: dict[int, Value]

    def __str__(self) -> str:
        if self.ending == "does not end":
            return f"does not end within {self.value:,} trips"
        return self.ending if self.value is None else f"{self.ending} {self.value}"


def find_counterexample(before: Graph, after: Graph, effort: int = 1) -> Counterexample | int:
    """Or else the number of inputs on which both graphs ran to their end and agreed. Both must be well-formed."""
    return _Comparison(before, after).search(effort)


class _Comparison:
    def __init__(self, before: Graph, after: Graph) -> None:
        self._before, self._after = before, after
        self._nodes = nodes = [*before.nodes.values(), *after.nodes.values()]
        self._locations, self._layout = sorted(cell_locations(before) | cell_locations(after)), layout_of(before, after)
        self._parameters = sorted({node.index for node in nodes if node.index is not None})
        self._defaults = default_inputs(self._locations, self._layout, _tested_for_null(before))
        if any(node.op in ("call", "invoke") for node in nodes):
            self._defaults[CALLS] = 0
        self._may_speculate = _guard_depth(after) < _guard_depth(before)
        self._dependencies: dict[tuple[bool, int], list[str]] = {}
        self._fuel, self._steps = _FIRST_FUEL, 0

    def search(self, effort: int) -> Counterexample | int:
        names = [f"p{index}" for index in self._parameters]
        rows = input_rows(self._parameters)
        if sum(node.op == "check" for node in self._before.nodes.values()) > 1:
            rows += islice(double_failures(rows[0]), MAX_INPUTS // 4)
        seeds = [dict(zip(names, row, strict=True)) | self._defaults for row in rows]
        constants = [_as_int(constant(node)) for node in self._nodes if node.op in CONSTANTS]
        search = InputSearch(seeds, constants, wide_inputs(self._layout))
        tried: set[tuple[int, ...]] = set()
        agreed, speculated, longest, wasted = 0, None, 0, 0
        for inputs in islice(search.candidates(), 2 * MAX_INPUTS * effort):
            if len(tried) >= MAX_INPUTS * effort or self._steps > MAX_STEPS * effort:
                break
            if (key := tuple(inputs.values())) in tried:
                continue
            tried.add(key)
            if wasted > MAX_STEPS * effort // 3:
                self._fuel = 2 * longest + _SPARE_FUEL
            steps = self._steps
            old = self._run(self._before, latest_schedule, inputs, self._fuel)
            if old.ending == "faults at node":
                continue
            new = self._run_after(latest_schedule, inputs, old)
            if self._counterexample(inputs, old, new):
                return self._simplest(inputs)
            search.observe(inputs, {**self._distances(self._before, old), **self._distances(self._after, new)})
            # Where nodes kept their ids, a value that differs already may need only another path to show.
            search.favour(inputs, [id for id, value in old.values.items() if _differ(value, new.values.get(id, value))])
            if old.ending == "does not end":
                wasted += self._steps - steps
            if old.ending not in ("returns", "throws"):
                continue
            longest = max(longest, self._fuel - old.machine.fuel)
            if new.ending == "fails a guard":
                speculated = speculated or self._described(inputs, _endings(old, new), old, new)
            else:
                agreed += 1
        return agreed or speculated or 0

    def _counterexample(self, inputs: Assignment, old: _Trace, late: _Trace) -> Counterexample | None:
        early = self._run_after(earliest_schedule, inputs, old)
        found = [(new, self._difference(inputs, old, new)) for new in (late, early)]
        for (new, difference), schedule in zip(found, ("late", "early"), strict=True):
            if difference:
                how = "" if found[0][1] == found[1][1] else f", when floating nodes run as {schedule} as they may"
                return self._described(inputs, difference + how, old, new)
        return None

    def _simplest(self, inputs: Assignment) -> Counterexample:
        """With each input put back to its default, or made small, if the graphs then still differ."""

        def tried(inputs: Assignment) -> Counterexample | None:
            old = self._run(self._before, latest_schedule, inputs, self._fuel)
            new = self._run_after(latest_schedule, inputs, old)
            return None if old.ending == "faults at node" else self._counterexample(inputs, old, new)

        found, self._steps = tried(inputs), 0
        for name in reversed(list(inputs)):
            for value in (self._defaults[name],) if name in self._defaults else (0, 1, 2, 3, -1):
                if value == inputs[name] or self._steps > MAX_STEPS:
                    break
                if still := tried({**inputs, name: value}):
                    inputs, found = {**inputs, name: value}, still
                    break
        assert found is not None
        return found

    def _difference(self, inputs: Assignment, old: _Trace, new: _Trace) -> str | None:
        if new.ending == "faults at node" and self._was_unguarded(inputs, new):
            return None
        is_cut_short = new.ending == "fails a guard" or old.ending == "does not end"
        if not is_cut_short and (old.ending, old.value) != (new.ending, new.value):
            return _endings(old, new)
        for step, (was, now) in enumerate(zip_longest(old.machine.events, new.machine.events), 1):
            if (now is None and new.ending == "fails a guard") or (was is None and old.ending == "does not end"):
                break
            if was is None or now is None or was.action != now.action:
                did, does = (event.action if event else "does nothing" for event in (was, now))
                return f"as effect {step} the graph {did} before the phase, and {does} after it"
            if difference := memory_difference(was.memory, now.memory):
                return f"at effect {step}, where the graph {was.action}, {difference}"
        if old.ending == "does not end":
            return None
        if new.ending == "fails a guard":
            return self._deoptimization_difference(inputs, old, new)
        for location, states in old.machine.states.items():
            for state in sorted(new.machine.states.get(location, states) - states):
                return f"a write to {source_name(location)} keeps the state {state}, which none did before the phase"
        difference = memory_difference(old.machine.visible_memory(), new.machine.visible_memory())
        return difference and f"when the graph {old}, {difference}"

    def _deoptimization_difference(self, inputs: Assignment, old: _Trace, new: _Trace) -> str | None:
        is_expected = self._may_speculate or old.ending == new.ending
        if not is_expected and self._run(self._before, earliest_schedule, inputs, self._fuel).ending != new.ending:
            return _endings(old, new)
        state = len(new.machine.events), new.machine.visible_memory()
        history = self._run(self._before, latest_schedule, inputs, self._fuel, keeps_history=True).machine.history
        if state in history:
            return None
        difference = memory_difference(old.machine.visible_memory(), state[1]) or "memory is in a new state"
        return f"when a guard fails, {difference}"

    def _was_unguarded(self, inputs: Assignment, new: _Trace) -> bool:
        """Whether the node faults only because it rose, and nothing held it in the graph before the phase either."""
        assert new.value is not None
        origins = map(self._before.nodes.get, self._after.nodes[new.value].replaces or (new.value,))
        if not any(was and "guard" in FIELDS[was.op] and was.guard is None for was in origins):
            return False
        return self._run(self._after, latest_schedule, inputs, self._fuel).ending != new.ending

    def _run(
        self,
        graph: Graph,
        order: Callable[[Graph], Schedule],
        inputs: Assignment,
        fuel: int,
        keeps_history: bool = False,
    ) -> _Trace:
        machine = Observer(self._locations, fuel, self._layout, self._changed(inputs))
        if keeps_history:
            machine.keep_history()
        values: dict[int, Value] = {}
        arguments = {index: inputs[f"p{index}"] for index in self._parameters}
        try:
            outcome = execute(graph, graph.derived(order), arguments, machine, graph, values)
        except Inconclusive:
            return _Trace("does not end", fuel, machine, values)
        except Fault as fault:
            return _Trace("faults at node", fault.node, machine, values)
        finally:
            self._steps += (fuel - machine.fuel + 4) * len(graph.nodes) // 4 + machine.copied
        if isinstance(outcome, Deoptimized):
            return _Trace("fails a guard", None, machine, values)
        return _Trace("throws" if outcome.thrown else "returns", outcome.result, machine, values)

    def _run_after(self, order: Callable[[Graph], Schedule], inputs: Assignment, old: _Trace) -> _Trace:
        """With ample fuel to do what the graph before the phase was seen to do."""
        if old.ending == "does not end":
            new = self._run(self._after, order, inputs, self._fuel if old.machine.events else _SPARE_FUEL)
            if len(new.machine.events) >= len(old.machine.events):
                return new
        fuel = _SLOWDOWN * (self._fuel - old.machine.fuel + _SPARE_FUEL) + old.machine.heap.size
        return self._run(self._after, order, inputs, fuel)

    def _changed(self, inputs: Assignment) -> dict[str, int]:
        return {name: value for name, value in inputs.items() if value != self._defaults.get(name)}

    def _described(self, inputs: Assignment, difference: str, old: _Trace, new: _Trace) -> Counterexample:
        changed = self._changed(inputs)
        given = f"with {', '.join(f'{name}={value}' for name, value in changed.items())} " if changed else ""
        return Counterexample(changed, given + difference, old.ending != "returns", new.ending != "returns")

    def _distances(self, graph: Graph, trace: _Trace) -> Distances:
        distances: dict[object, tuple[list[str], int]] = {}
        for id, operands in graph.derived(_comparisons).items():
            if all(operand in trace.values for operand in operands):
                left, right, *_ = *(_as_int(trace.values[operand]) for operand in operands), 0
                if (key := (graph is self._after, id)) not in self._dependencies:
                    self._dependencies[key] = self._inputs_of(graph, id)
                distances[key] = self._dependencies[key], left - right
        return distances

    def _inputs_of(self, graph: Graph, root: int) -> list[str]:
        """The inputs that lie near the node along its data edges."""
        names, reached = set(), [root]
        for id in islice(reached, 100):
            node = graph.nodes[id]
            reached += [source for source in node.inputs if source not in reached]
            if node.op == "param":
                names.add(f"p{node.index}")
            elif node.op == "length_address":
                names.add(LENGTH)
            elif node.op in ("call", "returned", "caught"):
                names.add(CALLS)
            elif node.location is not None:
                names.add(_input_name(node.location))
        return sorted(name for name in names if name in self._defaults or (name[0] == "p" and name[1:].isdigit()))


def _input_name(location: str) -> str:
    return re.sub(r"\[.*", "[]", source_name(location))


def _tested_for_null(graph: Graph) -> set[str]:
    """The locations whose values the graph compares with 0 or null. It may rely on any other never to hold null."""
    tested: list[int] = []
    for node in graph.nodes.values():
        if node.op == "nonzero" or (node.op == "equal" and any(graph.nodes[id].value == 0 for id in node.inputs)):
            tested += node.inputs
    names, seen = set(), set()
    while tested:
        if (node := graph.nodes[tested.pop()]).id not in seen:
            seen.add(node.id)
            if node.op in ("phi", "proxy"):
                tested += node.inputs
            elif node.location is not None:
                names.add(_input_name(node.location))
    return names


def _as_int(value: Value) -> int:
    return 0 if isinstance(value, str) or not math.isfinite(value) else int(value)


def _differ(one: Value, other: Value) -> bool:
    return one != other and observable(one) != observable(other)


def _endings(old: _Trace, new: _Trace) -> str:
    return f"the graph {old} before the phase, and {new} after it"


def _comparisons(graph: Graph) -> dict[int, tuple[int, ...]]:
    return {id: node.inputs for id, node in graph.nodes.items() if node.op in _COMPARISONS}


def _guard_depth(graph: Graph) -> int:
    """The number of loops around each guard that the graph needs, summed."""
    view, around = graph.derived(view_of), graph.derived(Loops).around
    listed = (graph.nodes[id] for ids in graph.derived(latest_schedule).values() for id in ids)
    return sum(len(around[view.block_at[view.point[node.anchor]]]) for node in listed if node.anchor is not None)
