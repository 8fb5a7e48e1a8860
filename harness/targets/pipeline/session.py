"""The running pipeline: each sort of job goes to its module."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from msgspec.structs import replace

from harness.pictures.panel import Panel
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.comparison import SideBySide, compare, read_rows
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.display import show_comparison
from harness.targets.pipeline.divergence import Comparer
from harness.targets.pipeline.faults import controls
from harness.targets.pipeline.matrix import BASELINE, Selection
from harness.targets.pipeline.matrix_run import against_baseline, run_matrix
from harness.targets.pipeline.observations import exchange_files, explained, of_difference, of_failure, placed_worse
from harness.targets.pipeline.panels import panels_of_run, panels_of_schedule
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, is_general, sides_of
from harness.targets.pipeline.support import Support
from harness.targets.target import (
    CLASSES,
    Comparison,
    Divergence,
    Failure,
    GraphResult,
    Job,
    NoPicture,
    Result,
    Session,
    Source,
    Variant,
    family_of,
)
from oracles.errors import InputError
from oracles.extremes import earliest_schedule
from oracles.graph import Graph
from oracles.violations import leading


class PipelineSession(Session):
    def __init__(self, selection: Selection, runner: Runner) -> None:
        self._selection, self._runner = selection, runner

    def close(self) -> None:
        self._runner.close()

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        for job in jobs:
            if job.variant is None:
                yield run_matrix(job, self._selection, self._runner)
                continue
            sides, support = sides_of(job.variant), Support(job.source, self._selection)
            if not support.takes_sides(*sides):
                yield support.unsupported()
                continue
            compilation = Compilation(job.source, self._runner, trusts_reference=job.with_controls)
            if isinstance(job.seeking, Divergence) or job.seeking == "any divergence":
                result = _diverging(compilation, *sides)
            elif BASELINE in (sides[1].phase, sides[1].scheduler):
                worse = placed_worse(compilation, *sides)
                result = Result("failed", [worse]) if worse else Result("passed")
            else:
                result = _failing(compilation, self._setups(job.variant), job.seeking)
            if job.with_controls:
                found = [*dict.fromkeys(controls(compilation.run(sides[0])))]
                result = replace(result, graphs=GraphResult(controls=found))
            if job.explain:
                blocks = {read: row.optimal for row in read_rows(compilation.run(sides[0])) for read in row.replaces}
                observations = [explained(compilation, seen) for seen in result.observations]
                result = replace(result, observations=observations, graphs=GraphResult(blocks=blocks))
            yield result

    def _setups(self, variant: Variant) -> list[Setup]:
        setup = sides_of(variant)[0]
        if not is_general(variant):
            return [setup]
        choices = product(self._selection.supported_strategies, self._selection.supported_forms)
        return sorted([replace(setup, strategy=s, form=form) for s, form in choices], key=lambda each: each != setup)

    def compare(self, source: Source, also: Sequence[Variant]) -> Comparison:
        shown = self._side_by_side(source, also)
        if not shown.runs:
            return Comparison(shown.support.unsupported())
        # Of equal interest, the default strategy comes first, and it ran last.
        runs, diverged = shown.runs[::-1], shown.divergences[::-1]
        failures = [
            of_failure(shown.compilation, judged.run.setup, judged.failure, judged.violations)
            for judged in sorted(runs, key=lambda judged: _interest(judged.failure))
            if judged.failure
        ]
        divergences = [
            of_difference(found.left, found.right, found.divergence, found.defects)
            for found in sorted(diverged, key=lambda found: CLASSES.index(found.divergence.cls))
        ]
        failures += [
            seen for judged in runs if (seen := against_baseline(shown.compilation, self._selection, judged.run.setup))
        ][:1]
        unanswered = {name: "it does not take the case" for _, name in shown.support.refusals}
        result = Result("failed" if failures else "passed", failures + divergences, graphs=GraphResult(unanswered))
        focus = sides_of(failures[0].variant)[0] if failures else runs[0].run.setup
        files = partial(exchange_files, shown.compilation, focus)
        return Comparison(result, shown.to_json(), partial(show_comparison, shown, failures), files)

    def panels(self, source: Source, variant: Variant | None) -> list[Panel]:
        if variant is None:
            shown = self._side_by_side(source, ())
            if not shown.runs and self._selection.is_default and isinstance(source, Graph):
                return panels_of_schedule(source, earliest_schedule(source), "each node as early as it may stand")
            if not shown.runs:
                raise NoPicture(shown.support.unsupported().reason)
            return panels_of_run(shown.compilation, shown.runs[-1].run.setup, None)
        sides, support = sides_of(variant), Support(source, self._selection)
        if not support.takes_sides(*sides):
            raise NoPicture(support.unsupported().reason)
        return panels_of_run(Compilation(source, self._runner), *sides)

    def _side_by_side(self, source: Source, also: Sequence[Variant]) -> SideBySide:
        compilation = Compilation(source, self._runner)
        if compilation.skips_phase and set(self._selection.phases) - {REFERENCE}:
            raise InputError("the graph's reads have already floated, so no phase can run on it")
        return compare(compilation, self._selection, [setup for variant in also for setup in sides_of(variant)])


def _interest(failure: Failure | None) -> tuple[bool, bool]:
    """New before known, and the control last."""
    return (bool(failure.defects), failure.subject == "unaware") if failure else (True, True)


def _diverging(compilation: Compilation, left: Setup, right: Setup) -> Result:
    found = Comparer(compilation).diverge(left, right)
    seen = [replace(of_difference(left, right, found, []), explanation=found.explanation)] if found else []
    return Result("passed", seen)


def _failing(compilation: Compilation, setups: list[Setup], seeking: Failure | None) -> Result:
    for setup in setups:
        if seeking and seeking.kind != "wrong-result" and not _may_have(compilation, setup, seeking):
            continue
        if found := diagnose(compilation, setup):
            return Result("failed", [of_failure(compilation, setup, *found)])
    return Result("passed")


def _may_have(compilation: Compilation, setup: Setup, failure: Failure) -> bool:
    """The cheap tests, before attribution and execution: most candidates of a reduction do not fail at all."""
    if failure.subject == setup.phase != setup.scheduler and not compilation.floated(setup.phase).violations:
        return False
    violations = compilation.run(setup).violations
    return bool(violations) and family_of(leading(violations).kind) == failure.family
