"""The oracles, put together for graphs of unknown origin."""

from msgspec import Struct
from msgspec.structs import replace

from oracles.equivalence import find_counterexample
from oracles.extremes import earliest_schedule
from oracles.graph import Graph, Schedule, forms_needed
from oracles.graph_view import view_of
from oracles.memory_graph import Claim, refuted
from oracles.phase_judge import apply_rules
from oracles.schedule_judge import ScheduleJudge
from oracles.shape import shape_fault
from oracles.uses import Uses
from oracles.violations import (
    BadShape,
    BehaviourChanged,
    CheckLost,
    InputDoesNotDominate,
    MissingProxy,
    Violation,
    WrongAnchor,
    WrongLastAccess,
)
from oracles.wellformed import malformations


def judge_of(graph: Graph) -> ScheduleJudge:
    return ScheduleJudge(graph.derived(view_of))


def check_graph(graph: Graph) -> list[Violation]:
    """What is wrong with a graph in itself: its shape, its edges, its anchors, and the inputs of its memory phis."""
    if fault := graph.derived(shape_fault):
        return [fault]
    judge = graph.derived(judge_of)
    if faults := list(malformations(judge.bounds)):
        return faults
    view, paths = judge.view, judge.paths
    if view.stores:
        at_anchors = judge.judge(earliest_schedule(graph))
        if at_anchors.violations:
            return [WrongAnchor(fault.node, fault.message) for fault in at_anchors.violations]
        assert at_anchors.pinning is not None
        view, paths = at_anchors.pinning.view, at_anchors.pinning.paths
    claims = [
        Claim(node, read.location, read.last_access, view.point[read.last_access])
        for node in judge.bounds.floating
        if (read := view.reads.get(node)) and read.last_access is not None
    ]
    return [WrongLastAccess(witness.read, witness) for witness in refuted(view, paths, claims)]


def check_schedule(graph: Graph, schedule: Schedule) -> list[Violation]:
    """Everything that the static oracles have against a schedule and its graph. Empty if it is right."""
    faults = graph.derived(check_graph)
    if all(isinstance(fault, (InputDoesNotDominate, WrongLastAccess)) for fault in faults):
        return faults + graph.derived(judge_of).judge(schedule).violations
    return list(faults)


class PhaseVerdict(Struct, frozen=True):
    violations: list[Violation]
    #: None if the static rules decided. Otherwise the number of inputs on which the two graphs ran and agreed.
    tested: int | None = None

    @property
    def note(self) -> str | None:
        """What a pass rests on, if not on proof."""
        if self.tested is None or self.violations:
            return None
        if not self.tested:
            return "the phase is neither proven nor tested: no run of the graph came to its end"
        return f"the phase is tested and not proven: both graphs agree on {self.tested:,} input{'s'[: self.tested - 1]}"


def judge_phase(before: Graph, after: Graph, *, is_built_in: bool = False) -> PhaseVerdict:
    """By the static rules, and by execution where they cannot decide.

    A built-in phase gets a checked graph and leaves data edges alone, so the search does not pay for comparing them.
    """
    if is_built_in:
        static, keeps_values = apply_rules(before, after), True
    elif faults := before.derived(check_graph) or list(filter(None, [after.derived(shape_fault)])):
        return PhaseVerdict(list(faults))
    elif before.derived(forms_needed) or after.derived(forms_needed):
        return PhaseVerdict([BadShape(None, "only a scheduler's graph may have floating writes or be irreducible")])
    else:
        uses = Uses(before, after)
        static = apply_rules(before, after, uses.same)
        keeps_values = static.only_floats and uses.are_kept()
    faults = [fault for fault in static.violations if after.form == "closed" or not isinstance(fault, MissingProxy)]
    is_proven = static.only_floats and keeps_values and not static.suspects
    if is_proven or not all(isinstance(fault, MissingProxy) for fault in faults):
        return PhaseVerdict(faults)
    found = find_counterexample(before, after)
    if isinstance(found, int):
        return PhaseVerdict(faults, found)
    # A lost check shows only where it failed before. A run that just returns twice confirms no suspicion at all.
    confirmed: list[Violation] = [
        replace(suspect, inputs=found.inputs, outcome=found.outcome)
        for suspect in static.suspects
        if found.fails_before or (found.fails_after and not isinstance(suspect, CheckLost))
    ]
    return PhaseVerdict([*(confirmed or [BehaviourChanged(None, found.inputs, found.outcome)]), *faults], 0)


def check_phase(before: Graph, after: Graph) -> list[Violation]:
    """Everything that the oracles have against a phase's result. Empty if it is proven right or passes all tests.

    It must be loop-closed if `before` is, unless its `form` says otherwise.
    """
    return judge_phase(before, after).violations
