"""Checks a dump graph by graph, holding no more than the two graphs that the phase check compares."""

from collections.abc import Iterator
from io import BufferedReader
from typing import Final

from harness.dumps.graal.bgv import DumpGraph, Reader
from harness.dumps.graal.freshness import is_fresh, why_out_of_date
from harness.dumps.graal.pairing import Pairing
from harness.dumps.graal.phase_check import judge_floating
from harness.dumps.graal.schedule_check import judge_schedule
from harness.dumps.graal.view import FLOATING_READ
from harness.dumps.judgement import Judgement, OnGraph, UnusableGraph
from harness.dumps.report import DumpReport
from harness.dumps.stream import DamagedDump

DUMP_FILTER: Final = "SchedulePhase:3,FloatingReadPhase:4"
DUMP_ADVICE: Final = f"""\
Graal's dump can be checked if it holds the graph straight after a SchedulePhase while reads still float, or the
graphs before and after FloatingReadPhase. To get both, start the JVM with
    -Dgraal.Dump={DUMP_FILTER} -Dgraal.DumpPath=dumps
and send them to files: -Dgraal.PrintGraphFile=true on JDK 11, -Dgraal.PrintGraph=File on GraalVM.
From Graal 24 on, these options begin with -Djdk.graal."""


def judgements(file: BufferedReader, report: DumpReport, on_graph: OnGraph = None) -> Iterator[Judgement[DumpGraph]]:
    """What both checks say about each graph that they apply to. `report` is filled in on the way."""
    reader, pairing = Reader(file), Pairing()
    inner_schedule, prefix = False, "graal"
    try:
        for graph in reader.graphs():
            if on_graph:
                on_graph(graph.title)
            report.counts.graphs += 1
            # Reads float only in the schedules that other phases ask for, not in the final one.
            inner_schedule |= is_fresh(graph) and graph.title.startswith("After subphase")
            if "jdk.graal." in graph.title:
                prefix = "jdk.graal"
            pair = pairing.completed_by(graph)
            try:
                if graph.blocks and (judgement := _count_and_judge_blocks(graph, report)):
                    yield judgement
                if pair:
                    judgement = judge_floating(pair.before, graph, pair.canonicalized)
                    report.record(judgement, report.phase_check)
                    yield judgement
            except UnusableGraph as error:
                report.skip(graph.phase, str(error))
    except DamagedDump as error:
        report.damage = str(error)
    else:
        lacking = [] if inner_schedule else ["the schedules in which reads float"]
        lacking += pairing.lacking()
        if lacking:
            report.advice = f"it lacks {' and '.join(lacking)}: dump with -D{prefix}.Dump={DUMP_FILTER}"
    if reader.version:
        report.format = "{}.{}".format(*reader.version)


def _count_and_judge_blocks(graph: DumpGraph, report: DumpReport) -> Judgement[DumpGraph] | None:
    counts, fresh = report.counts, is_fresh(graph)
    reads = sum(node.kind == FLOATING_READ for node in graph.nodes.values())
    counts.scheduled_graphs += 1
    counts.floating_reads_in_scheduled_graphs += reads
    if fresh:
        counts.fresh_graphs += 1
        counts.floating_reads_in_fresh_graphs += reads
    elif not reads:
        return None
    if why := why_out_of_date(graph):
        counts.stale_graphs_with_floating_reads += reads > 0
        counts.out_of_date += reads
        if fresh:
            report.skip(graph.phase, f"its schedule is out of date: {why}")
        return None
    if not fresh:
        counts.unknown_origin += reads
        return None
    judgement = judge_schedule(graph)
    report.record(judgement, report.schedule_check)
    counts.violations_in_fresh_graphs += len(judgement.violations)
    return judgement
