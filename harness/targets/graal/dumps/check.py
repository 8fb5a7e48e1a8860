"""Checks a dump graph by graph, holding no more than the two graphs that the phase check compares."""

from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.pictures.captions import faults_of
from harness.pictures.panel import Panel
from harness.targets.graal.dumps.bgv import DumpGraph, Reader
from harness.targets.graal.dumps.edges import inputs_of
from harness.targets.graal.dumps.freshness import is_fresh, why_out_of_date
from harness.targets.graal.dumps.judgement import Judgement
from harness.targets.graal.dumps.packing import dumps_in, is_dump
from harness.targets.graal.dumps.pairing import Pairing
from harness.targets.graal.dumps.phase_check import judge_floating
from harness.targets.graal.dumps.report import DumpReport, phase_of, witness_of
from harness.targets.graal.dumps.schedule_check import judge_schedule
from harness.targets.graal.dumps.stream import DamagedDump
from harness.targets.graal.dumps.view import FLOATING_READ, UnusableGraph, label
from oracles.errors import InputError
from oracles.violations import WrongLastAccess

__all__ = [
    "DUMP_ADVICE",
    "DUMP_FILTER",
    "DumpReport",
    "check_dump",
    "check_dumps",
    "is_dump",
    "judgements",
    "panels_of_dump",
]

DUMP_FILTER: Final = "SchedulePhase:3,FloatingReadPhase:4"
DUMP_ADVICE: Final = f"""\
A dump can be checked if it holds the graph straight after a SchedulePhase while reads still float, or the
graphs before and after FloatingReadPhase. To get both, start the JVM with
    -Dgraal.Dump={DUMP_FILTER} -Dgraal.DumpPath=dumps
and send them to files: -Dgraal.PrintGraphFile=true on JDK 11, -Dgraal.PrintGraph=File on GraalVM.
From Graal 24 on, these options begin with -Djdk.graal."""

OnGraph = Callable[[str], None] | None


def check_dumps(path: Path, on_graph: OnGraph = None) -> Iterator[DumpReport | InputError]:
    """A report for the file, or for each dump in an archive. `on_graph` gets the title of each graph."""
    for dump in dumps_in(path):
        if isinstance(dump, InputError):
            yield dump
            continue
        report = DumpReport(dump.source, dump.size)
        for _ in judgements(dump.file, report, on_graph):
            pass
        yield report


def check_dump(path: Path, on_graph: OnGraph = None) -> DumpReport:
    """For a file that is one dump. Raises `InputError` if it cannot be opened."""
    (report,) = check_dumps(path, on_graph)
    if isinstance(report, InputError):
        raise report
    return report


def panels_of_dump(path: Path) -> list[Panel]:
    """The first violation of either check, or else the first fresh schedule with a read."""
    fallback, errors = None, []
    for dump in dumps_in(path):
        if isinstance(dump, InputError):
            errors.append(dump)
            continue
        report = DumpReport(dump.source, dump.size)
        for judgement in judgements(dump.file, report):
            if judgement.violations:
                return [_panel(judgement)]
            if fallback is None and judgement.reads and is_fresh(judgement.graph):
                fallback = _panel(judgement)
        if report.damage:
            errors.append(InputError(f"{dump.source}: {report.damage}"))
    if fallback:
        return [fallback]
    raise errors[0] if errors else InputError(f"{path}: no fresh schedule holds a floating read.\n{DUMP_ADVICE}")


def judgements(file: BufferedReader, report: DumpReport, on_graph: OnGraph = None) -> Iterator[Judgement]:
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
                report.skip(graph, str(error))
    except DamagedDump as error:
        report.damage = str(error)
    else:
        lacking = [] if inner_schedule else ["the schedules in which reads float"]
        lacking += pairing.lacking()
        if lacking:
            report.advice = f"it lacks {' and '.join(lacking)}: dump with -D{prefix}.Dump={DUMP_FILTER}"
    if reader.version:
        report.format = "{}.{}".format(*reader.version)


def _count_and_judge_blocks(graph: DumpGraph, report: DumpReport) -> Judgement | None:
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
            report.skip(graph, f"its schedule is out of date: {why}")
        return None
    if not fresh:
        counts.unknown_origin += reads
        return None
    judgement = judge_schedule(graph)
    report.record(judgement, report.schedule_check)
    counts.violations_in_fresh_graphs += len(judgement.violations)
    return judgement


def _panel(judgement: Judgement) -> Panel:
    graph, view = judgement.graph, judgement.view
    labels = {id: label(node) for id, node in graph.nodes.items()}
    inputs = inputs_of(graph, view)
    title = f"{graph.method} after {phase_of(graph)}"
    if judgement.violations:
        violation = judgement.violations[0]
        read = violation.node if violation.node in view.reads else None
        caption = f"{violation.kind}: {violation.message}"
        panel = Panel(title, view, judgement.schedule, labels, inputs, read, witness_of(violation), caption)
        wrong_last_access = isinstance(violation, WrongLastAccess)
        return replace(panel, failed=True, wrong_last_access=wrong_last_access, faults=faults_of(violation))
    # A read that something can kill says more than one that nothing can.
    read = min(view.reads, key=lambda id: (view.reads[id].last_access is None, id))
    return Panel(title, view, judgement.schedule, labels, inputs, read, None, "No violation was found.")
