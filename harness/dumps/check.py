"""Checking and drawing the dumps in a file, whichever compiler wrote them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from msgspec.structs import replace

from harness.dumps.c2 import check as c2
from harness.dumps.c2.code import FinalCode
from harness.dumps.graal import check as graal
from harness.dumps.graal.edges import inputs_of
from harness.dumps.graal.freshness import is_fresh
from harness.dumps.judgement import Judgement, OnGraph
from harness.dumps.packing import Dump, dumps_in
from harness.dumps.report import DumpReport, witness_of
from harness.pictures.captions import faults_of
from harness.pictures.panel import Panel
from oracles.errors import InputError
from oracles.violations import WrongLastAccess

DUMP_ADVICE: Final = f"{graal.DUMP_ADVICE}\n{c2.DUMP_ADVICE}"


def check_dumps(path: Path, on_graph: OnGraph = None) -> Iterator[DumpReport | InputError]:
    """A report for the file, or for each dump in an archive."""
    for dump in dumps_in(path):
        if isinstance(dump, InputError):
            yield dump
            continue
        report = DumpReport(dump.source, dump.size)
        for _ in _judgements(dump, report, on_graph):
            pass
        yield report


def check_dump(path: Path, on_graph: OnGraph = None) -> DumpReport:
    """For a file that is one dump. Raises `InputError` if it cannot be opened."""
    (report,) = check_dumps(path, on_graph)
    if isinstance(report, InputError):
        raise report
    return report


def panels_of_dump(path: Path) -> list[Panel]:
    """The first violation of any check, or else the first fresh schedule with a read."""
    fallback, errors = None, []
    for dump in dumps_in(path):
        if isinstance(dump, InputError):
            errors.append(dump)
            continue
        report = DumpReport(dump.source, dump.size)
        for judgement in _judgements(dump, report):
            if judgement.violations:
                return [_panel(judgement)]
            if fallback is None and judgement.reads and (dump.is_igv or is_fresh(judgement.graph)):
                fallback = _panel(judgement)
        if report.damage:
            errors.append(InputError(f"{dump.source}: {report.damage}"))
    if fallback:
        return [fallback]
    raise errors[0] if errors else InputError(f"{path}: no fresh schedule holds a floating read.\n{DUMP_ADVICE}")


def _judgements(dump: Dump, report: DumpReport, on_graph: OnGraph = None) -> Iterator[Judgement[Any]]:
    if dump.is_igv:
        return c2.judgements(dump.file, report, on_graph)
    return graal.judgements(dump.file, report, on_graph)


def _panel(judgement: Judgement[Any]) -> Panel:
    graph, view = judgement.graph, judgement.view
    labels = {id: graph.label(id) for id in graph.nodes}
    inputs = graph.edges(view) if isinstance(graph, FinalCode) else inputs_of(graph, view)
    title = f"{graph.method} after {graph.phase}"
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
