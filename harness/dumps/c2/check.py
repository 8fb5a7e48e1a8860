"""Checks the final code of each compilation in a dump, before the same judge as every other schedule."""

from collections.abc import Iterator
from io import BufferedReader
from typing import Final

from harness.dumps.c2.code import FinalCode
from harness.dumps.c2.finality import IsMutable, may_be_final
from harness.dumps.c2.igv import Snapshot, snapshots
from harness.dumps.c2.view import Scheduled
from harness.dumps.judgement import Judgement, OnGraph, UnusableGraph
from harness.dumps.report import DumpReport
from harness.dumps.stream import DamagedDump
from oracles.schedule_judge import ScheduleJudge
from oracles.view import View
from oracles.violations import StaleRead, StrayStore

DUMP_LEVEL: Final = "-XX:PrintIdealGraphLevel=1"
DUMP_ADVICE: Final = f"""\
C2's dump can be checked if it holds the graph "Final Code". A debug build of HotSpot writes it with
    {DUMP_LEVEL} -XX:PrintIdealGraphFile=dump.xml"""


def judgements(
    file: BufferedReader, report: DumpReport, on_graph: OnGraph = None, is_mutable: IsMutable = lambda *_: False
) -> Iterator[Judgement[FinalCode]]:
    """`report` is filled in on the way."""
    report.format, counts = "IGV", report.counts
    ideal: Snapshot | None = None
    try:
        for snapshot in snapshots(file):
            if on_graph:
                on_graph(f"{snapshot.group.method}: {snapshot.title}")
            counts.graphs += 1
            if snapshot.title.lower().startswith("before matching"):
                ideal = snapshot
            elif snapshot.title.lower().startswith("final code"):
                counts.scheduled_graphs += 1
                counts.fresh_graphs += 1
                try:
                    code = FinalCode(snapshot, ideal if ideal and ideal.group is snapshot.group else None)
                    judgement = judge(code, is_mutable)
                except UnusableGraph as error:
                    report.skip(snapshot.title, str(error))
                    continue
                report.record(judgement, report.schedule_check)
                counts.floating_reads_in_scheduled_graphs += judgement.reads
                counts.floating_reads_in_fresh_graphs += judgement.reads
                counts.violations_in_fresh_graphs += len(judgement.violations)
                counts.stores += sum(store.last_access is not None for store in judgement.view.stores.values())
                yield judgement
    except DamagedDump as error:
        report.damage = str(error)
    else:
        if not counts.fresh_graphs:
            report.advice = f'it lacks the graph "Final Code": dump with {DUMP_LEVEL}'


def judge(code: FinalCode, is_mutable: IsMutable) -> Judgement[FinalCode]:
    """Raises `UnusableGraph`."""
    scheduled = Scheduled(code)
    view, loads = scheduled.view, scheduled.memory.loads
    judge = ScheduleJudge(view)
    if cycles := judge.bounds.cycles:
        raise UnusableGraph(f"node {cycles[0]} depends on itself other than through a phi")
    verdict = judge.judge(scheduled.schedule)
    unknown = {load: "the dump does not tell its location" for load, place in loads.items() if place is None}
    for load, node in judge.unknown_reads(verdict).items():
        unknown[load] = f"the dump does not tell what node {node} ({code.label(node)}) does to it"
    assert verdict.pinning is not None
    pinned, violations = verdict.pinning.view, []
    for violation in verdict.violations:
        if isinstance(violation, StaleRead):
            load, killer = violation.witness.read, violation.witness.killer
            if (place := loads[load]) and may_be_final(scheduled, load, place.slice, is_mutable):
                unknown[load] = f"it passes node {killer} ({code.label(killer)}), and {place} may be final"
                continue
        if not (isinstance(violation, StrayStore) and _strays_at_home(pinned, violation)):
            violations.append(violation)
    wrong = {violation.node for violation in violations} & loads.keys()
    unknown = {load: why for load, why in unknown.items() if load not in wrong}
    return Judgement(code, pinned, scheduled.schedule, len(loads), len(wrong), violations, unknown)


def _strays_at_home(view: View, stray: StrayStore) -> bool:
    """Whether the observer names a state from above the store's control, so that no place for the store is right.

    C2's memory graph is that loose around allocations. It is no fault of the schedule.
    """
    state, store = view.point[stray.witness.last_access], view.stores[stray.witness.killer]
    return view.precedes(state, max([view.point.get(node, 0) for node in store.after], default=0))
