"""A fresh schedule of a dump, before the same judge as every other schedule."""

from harness.dumps.graal.bgv import DumpGraph
from harness.dumps.graal.freshness import schedule_of
from harness.dumps.graal.kills import DumpLocation
from harness.dumps.graal.view import view_of_dump
from harness.dumps.judgement import Judgement
from oracles.schedule_judge import ScheduleJudge


def judge_schedule(graph: DumpGraph) -> Judgement[DumpGraph]:
    """The blocks must not be out of date. Raises `UnusableGraph`."""
    view, schedule = view_of_dump(graph), schedule_of(graph)
    judge = ScheduleJudge(view)
    verdict = judge.judge(schedule)
    wrong = {violation.node for violation in verdict.violations} & view.reads.keys()
    unknown = {
        read: f"the dump does not tell what node {node} ({graph.label(node)}) does to it"
        for read, node in judge.unknown_reads(verdict).items()
    }
    for id, read in view.reads.items():
        assert isinstance(read.location, DumpLocation)
        if id in wrong:
            continue
        if id not in verdict.reads:
            unknown[id] = "nothing uses it, and it is in no block"
        elif read.last_access is None and read.location.is_mutable:
            unknown[id] = "it has no last access, though its location is mutable"
    return Judgement(graph, view, schedule, len(view.reads), len(wrong), verdict.violations, unknown)
