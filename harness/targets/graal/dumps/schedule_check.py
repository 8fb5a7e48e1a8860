"""A fresh schedule of a dump, before the same judge as every other schedule."""

from harness.targets.graal.dumps.bgv import DumpGraph
from harness.targets.graal.dumps.freshness import schedule_of
from harness.targets.graal.dumps.judgement import Judgement
from harness.targets.graal.dumps.kills import DumpLocation
from harness.targets.graal.dumps.view import label, view_of_dump
from oracles.schedule_judge import ScheduleJudge


def judge_schedule(graph: DumpGraph) -> Judgement:
    """The blocks must not be out of date. Raises `UnusableGraph`."""
    view, schedule = view_of_dump(graph), schedule_of(graph)
    judge = ScheduleJudge(view)
    verdict = judge.judge(schedule)
    wrong = {violation.node for violation in verdict.violations} & view.reads.keys()
    unknown = {
        read: f"the dump does not tell what node {node} ({label(graph.nodes[node])}) does to it"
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
