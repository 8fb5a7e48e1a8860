"""The panels for the runs of a compilation, or a schedule made elsewhere. Panels side by side mark the same read."""

from collections.abc import Mapping, Sequence
from typing import Final

from msgspec.structs import replace

from harness.pictures.captions import approval, caption_of, faults_of
from harness.pictures.edges import inputs_of
from harness.pictures.labels import branches_of, labels_of, worth_showing
from harness.pictures.panel import Panel
from harness.subjects.catalogue import REFERENCE, built_in
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.pipeline.divergence import Comparer, Difference, origins
from harness.targets.pipeline.setups import Setup, form_for
from harness.targets.pipeline.witness import with_inputs
from oracles.bounds import Bounds
from oracles.checks import check_schedule
from oracles.errors import InputError
from oracles.graph import Graph, Schedule, forms_needed
from oracles.graph_view import view_of
from oracles.shape import shape_fault
from oracles.violations import Violation, Witnessed, WrongLastAccess, leading

# One slip can put every node at fault, and then a few show it better than all.
_MAX_FAULTS: Final = 4
_AIMS: Final = {
    "earliest": "as early as possible",
    "latest": "as late as is safe",
    "latest-out-of-loops": "out of loops and otherwise as late as is safe",
}


def panels_of_run(
    compilation: Compilation, setup: Setup, other: Setup | None = None, *, seek_inputs: bool = True
) -> list[Panel]:
    """The setup's schedule beside that of `other`, by default `reference` on the same strategy and form.

    With `seek_inputs` a caption says what the fault changes. The search is slow only where it finds nothing.
    """
    other = other or replace(setup, phase=REFERENCE, scheduler=REFERENCE)
    # No built-in scheduler takes a graph of version 4.
    other = setup if compilation.graph.derived(forms_needed) and built_in("scheduler", other.scheduler) else other
    other = replace(other, form=form_for(other.scheduler, other.form))
    runs = [compilation.run(side) for side in dict.fromkeys((setup, other))]
    divergence, differ_in_phase = None, setup.scheduler == other.scheduler
    if not any(run.violations for run in runs):
        divergence = Comparer(compilation).diverge(setup, other)
        if divergence and differ_in_phase and setup.scheduler == REFERENCE:
            # Phases are compared in this form. The others drop the proxies in which they may differ.
            runs = [compilation.run(replace(run.setup, form="closed")) for run in runs]
    read = _read_in_question(compilation, runs, divergence)
    about_phases = any(run.blamed == "phase" for run in runs)
    panels = []
    for run in runs:
        violations = with_inputs(compilation, run) if seek_inputs else run.violations
        if about_phases and run.blamed != "scheduler":
            panel = _phase_panel(compilation, run.setup.phase, violations, read)
        else:
            assert run.graph is not None
            title = f"{run.setup.name} ({run.setup.strategy}, {run.setup.form} form)"
            panel = _panel(title, run.graph, run.schedule, violations, read, compilation.graph)
        if divergence:
            panel = replace(panel, caption=_caption_of(run.setup, divergence, differ_in_phase))
        panels.append(panel)
    return panels


def panels_of_schedule(graph: Graph, schedule: Schedule, title: str) -> list[Panel]:
    """Raises `InputError` if the graph is too broken to have blocks."""
    if fault := graph.derived(shape_fault):
        raise InputError(f"{title}: the graph cannot be drawn: {fault.message}")
    return [_panel(title, graph, schedule, check_schedule(graph, schedule), _any_read(graph), graph)]


def _phase_panel(compilation: Compilation, phase: str, violations: list[Violation], read: int | None) -> Panel:
    """The phase's graph before clean-up, since that is what was judged, with each last access taken at its word."""
    graph = compilation.floated(phase).graph
    if graph is None or graph.derived(shape_fault):
        return _panel(
            f"{phase} (the graph that it was given)", compilation.graph, None, violations, None, compilation.graph
        )
    title = f"{phase} (each read as early as its last access allows)"
    return _panel(title, graph, _earliest_schedule(graph), violations, read, compilation.graph)


def _panel(
    title: str,
    graph: Graph,
    schedule: Mapping[int, Sequence[int]] | None,
    violations: list[Violation],
    wanted: int | None,
    source: Graph,
) -> Panel:
    """`wanted` is a read of `source`, the graph before any phase. A read that is at fault takes its place."""
    view, labels = graph.derived(view_of), labels_of(graph)
    violation = leading(violations) if violations else None
    if violation and (blamed := _read_of(graph, violation)) is not None:
        wanted = blamed
    read = next((id for id in view.reads if wanted in origins(graph, id)), wanted if wanted in view.reads else None)
    if schedule is None:
        schedule, read = view.fixed, None
    alike = [each for each in violations if violation and each.kind == violation.kind][:_MAX_FAULTS]
    faults = {node: remark for each in reversed(alike) for node, remark in faults_of(each).items()}
    origin = None if read is None or wanted is None else _origin(source, graph, wanted)
    return Panel(
        title,
        view,
        worth_showing(graph, schedule, keep=faults),
        labels,
        graph.derived(inputs_of),
        read,
        violation.witness if isinstance(violation, Witnessed) else None,
        caption_of(violation, labels) if violation else approval(None if read is None else graph.nodes[read].location),
        failed=violation is not None,
        wrong_last_access=isinstance(violation, WrongLastAccess),
        origin=origin,
        faults=faults,
        branches=branches_of(graph),
    )


def _read_in_question(compilation: Compilation, runs: list[PipelineRun], divergence: Difference | None) -> int | None:
    for run in runs:
        graph = run.graph or compilation.floated(run.setup.phase).graph
        if graph and run.violations and (read := _read_of(graph, leading(run.violations))) is not None:
            return read
    if divergence:
        return max(divergence.reads, key=lambda read: len({_block_of(run, read) for run in runs}))
    if any(violation.node is not None for run in runs for violation in run.violations):
        return None  # Some other node is at fault, and a marked read would distract from it.
    return next((_any_read(run.graph) for run in runs if run.graph), None)


def _block_of(run: PipelineRun, read: int) -> int | None:
    assert run.graph is not None
    block_at = run.graph.derived(view_of).block_at
    return next((block_at[point] for id, point in run.reads.items() if read in origins(run.graph, id)), None)


def _read_of(graph: Graph, violation: Violation) -> int | None:
    """The read that a violation is about, as the program had it."""
    if isinstance(violation, WrongLastAccess):
        return violation.witness.read
    node = None if violation.node is None else graph.nodes.get(violation.node)
    return origins(graph, node.id)[0] if node and node.op == "floating_read" else None


def _any_read(graph: Graph) -> int | None:
    """A read that something can kill says more than one that nothing can."""
    reads = graph.derived(view_of).reads
    return origins(graph, min(reads, key=lambda id: (reads[id].last_access is None, id)))[0] if reads else None


def _origin(source: Graph, graph: Graph, read: int) -> int | None:
    """The point of `graph` at which `source` has the fixed read."""
    before, after = source.derived(view_of), graph.derived(view_of)
    if read not in before.point or source.nodes[read].op != "read":
        return None
    block = before.block_at[before.point[read]]
    above = before.node_at[before.top[block] : before.point[read]]
    kept = (id for id in reversed(above) if id in after.point and graph.nodes[id].op == source.nodes[id].op)
    return next((after.point[id] for id in kept), None)


def _earliest_schedule(graph: Graph) -> Schedule:
    """Unlike a scheduler, this copes with a malformed graph, and keeps the reads that nothing uses."""
    view = graph.derived(view_of)
    bounds = Bounds(view, also_live=view.reads)
    schedule: Schedule = {block: [] for block in view.flow.order}
    for node in sorted([*view.node_at, *sorted(bounds.joins), *bounds.floating], key=bounds.ready.__getitem__):
        schedule[bounds.earliest(node)].append(node)
    return schedule


def _caption_of(setup: Setup, divergence: Difference, of_phases: bool) -> str:
    """For one of two right schedules that differ."""
    if divergence.better is None:
        return "Right. The two differ, and neither is better."
    is_better = divergence.better == setup.name
    if of_phases:
        reason = "an earlier last access leaves a read more" if is_better else "a later last access leaves a read less"
        reason += " room to move"
    else:
        reason = f"the strategy wants reads {_AIMS[setup.strategy]}, and "
        reason += "this comes closer" if is_better else "the other comes closer"
    return f"Right, {'and better' if is_better else 'but worse'}: {reason}."
