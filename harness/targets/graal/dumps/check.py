"""Checks a dump graph by graph, holding no more than the two graphs that the phase check compares."""

import re
from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.pictures.captions import faults_of
from harness.pictures.panel import Panel
from harness.targets.graal.dumps.bgv import DumpGraph, Reader
from harness.targets.graal.dumps.freshness import is_fresh, why_out_of_date
from harness.targets.graal.dumps.judgement import Judgement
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
    "is_dump",
    "judgements",
    "panels_of_dump",
]

DUMP_FILTER: Final = "SchedulePhase:3,FloatingReadPhase:4"
DUMP_ADVICE: Final = f"""\
A dump can be checked if it holds the graph straight after a SchedulePhase while reads still float, or the
graphs before and after FloatingReadPhase. To get both, start the JVM with
    -Dgraal.Dump={DUMP_FILTER} -Dgraal.DumpPath=dumps
and send them to files: -Dgraal.PrintGraphFile=true on JDK 11, -Dgraal.PrintGraph=File on GraalVM."""
_AROUND_FLOATING: Final = re.compile(r"(Before|After) (?:sub)?phase (?:\S*\.)?FloatingReadPhase")


def is_dump(path: Path) -> bool:
    return path.name.endswith((".bgv", ".bgv.gz"))


def check_dump(path: Path, on_graph: Callable[[str], None] | None = None) -> DumpReport:
    """`on_graph` gets the title of each graph. Raises `InputError` if the file cannot be opened."""
    file, report = _open(path)
    with file:
        for _ in judgements(file, report, on_graph):
            pass
    return report


def panels_of_dump(path: Path) -> list[Panel]:
    """The first violation of either check, or else the first fresh schedule with a read."""
    file, report = _open(path)
    fallback = None
    with file:
        for judgement in judgements(file, report):
            if judgement.violations:
                return [_panel(judgement)]
            if fallback is None and judgement.reads and is_fresh(judgement.graph):
                fallback = _panel(judgement)
    if fallback:
        return [fallback]
    if report.damage:
        raise InputError(f"{path}: {report.damage}")
    raise InputError(f"{path}: no fresh schedule holds a floating read.\n{DUMP_ADVICE}")


def judgements(
    file: BufferedReader, report: DumpReport, on_graph: Callable[[str], None] | None = None
) -> Iterator[Judgement]:
    """What both checks say about each graph that they apply to. `report` is filled in on the way."""
    reader = Reader(file)
    before: DumpGraph | None = None
    try:
        for graph in reader.graphs():
            if on_graph:
                on_graph(graph.title)
            report.counts.graphs += 1
            try:
                if graph.blocks and (judgement := _count_and_judge_blocks(graph, report)):
                    yield judgement
                if around := _AROUND_FLOATING.fullmatch(graph.title):
                    earlier, before = before, graph if around[1] == "Before" else None
                    if earlier and not before and earlier.method == graph.method:
                        judgement = judge_floating(earlier, graph)
                        report.record(judgement, report.phase_check)
                        yield judgement
            except UnusableGraph as error:
                report.skip(graph, str(error))
    except DamagedDump as error:
        report.damage = str(error)
    if reader.version:
        report.format = "{}.{}".format(*reader.version)


def _open(path: Path) -> tuple[BufferedReader, DumpReport]:
    try:
        report = DumpReport(str(path), path.stat().st_size)
        return path.open("rb"), report
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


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
    title = f"{graph.method} after {phase_of(graph)}"
    if judgement.violations:
        violation = judgement.violations[0]
        read = violation.node if violation.node in view.reads else None
        caption = f"{violation.kind}: {violation.message}"
        panel = Panel(title, view, judgement.schedule, labels, read, witness_of(violation), caption)
        wrong_last_access = isinstance(violation, WrongLastAccess)
        return replace(panel, failed=True, wrong_last_access=wrong_last_access, faults=faults_of(violation))
    # A read that something can kill says more than one that nothing can.
    read = min(view.reads, key=lambda id: (view.reads[id].last_access is None, id))
    return Panel(title, view, judgement.schedule, labels, read, None, "No violation was found.")
