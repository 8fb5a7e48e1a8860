"""The static oracles, put together for graphs of unknown origin."""

from oracles.graph import Graph, Schedule
from oracles.graph_view import view_of
from oracles.memory_graph import Claim, refuted
from oracles.phase_judge import judge_phase
from oracles.schedule_judge import ScheduleJudge
from oracles.shape import shape_fault
from oracles.uses import Uses
from oracles.violations import CheckMoved, InputDoesNotDominate, MissingProxy, Violation, WrongLastAccess
from oracles.wellformed import malformations


def judge_of(graph: Graph) -> ScheduleJudge:
    return ScheduleJudge(graph.derived(view_of))


def check_graph(graph: Graph) -> list[Violation]:
    """What is wrong with a graph in itself: its shape, its edges, and the inputs of its memory phis."""
    if fault := graph.derived(shape_fault):
        return [fault]
    judge = graph.derived(judge_of)
    if faults := list(malformations(judge.bounds)):
        return faults
    view = judge.view
    claims = [
        Claim(node, read.location, read.last_access, view.point[read.last_access])
        for node in judge.bounds.floating
        if (read := view.reads.get(node)) and read.last_access is not None
    ]
    return [WrongLastAccess(witness.read, witness) for witness in refuted(view, judge.paths, claims)]


def check_schedule(graph: Graph, schedule: Schedule) -> list[Violation]:
    """Everything that the static oracles have against a schedule and its graph. Empty if it is right."""
    faults = graph.derived(check_graph)
    if all(isinstance(fault, (InputDoesNotDominate, WrongLastAccess)) for fault in faults):
        return faults + graph.derived(judge_of).judge(schedule).violations
    return list(faults)


def check_phase(before: Graph, after: Graph) -> list[Violation]:
    """Everything that the static oracles have against a floating-read phase's result. Empty if it is right.

    It must be loop-closed if `before` is, unless its `form` says otherwise.
    """
    if faults := before.derived(check_graph):
        return list(faults)
    if fault := after.derived(shape_fault):
        return [fault]
    uses = Uses(before, after)
    faults = judge_phase(before, after, uses.same)
    if all(fault.kind != "malformed" and not isinstance(fault, CheckMoved) for fault in faults):
        faults += uses.changed()
    return [fault for fault in faults if after.form == "closed" or not isinstance(fault, MissingProxy)]
