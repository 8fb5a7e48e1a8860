"""One case through the selected subjects, side by side: what `compare` shows and `reduce` picks from."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, to_builtins

from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import attribute, diagnose
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.pipeline.divergence import Comparer, Difference, origins
from harness.targets.pipeline.executions import Executor
from harness.targets.pipeline.matrix import Selection, matrix
from harness.targets.pipeline.setups import Setup
from harness.targets.pipeline.support import Support
from harness.targets.pipeline.witness import with_inputs
from harness.targets.target import Failure
from oracles.checks import PhaseVerdict, judge_of
from oracles.graph import FORMS, forms_needed
from oracles.quality import best_blocks
from oracles.violations import Violation


class ReadRow(Struct, frozen=True):
    """One read in one run. `optimal` is the block that the subject chose."""

    read: int
    replaces: tuple[int, ...]
    location: str
    upperbound: int
    earliest: int
    optimal: int | None
    latest: int
    best: int | None


class Judged(Struct, frozen=True):
    run: PipelineRun
    failure: Failure | None
    violations: list[Violation]
    reads: list[ReadRow]


class Diverged(Struct, frozen=True):
    left: Setup
    right: Setup
    divergence: Difference
    defects: list[str]


class SideBySide(Struct, frozen=True):
    compilation: Compilation
    runs: list[Judged]
    divergences: list[Diverged]
    support: Support

    def phase_verdict(self, judged: Judged) -> PhaseVerdict:
        return self.compilation.floated(judged.run.setup.phase).verdict

    def to_json(self) -> dict[str, Any]:
        runs = [
            {
                **to_builtins(judged.run.setup),
                "blamed": judged.failure.subject if judged.failure else None,
                "defects": list(judged.failure.defects) if judged.failure else [],
                "new": bool(judged.failure and not judged.failure.defects),
                "violations": [violation.to_json() for violation in judged.violations],
                "reads": to_builtins(judged.reads),
                **({"tested": verdict.tested} if (verdict := self.phase_verdict(judged)).note else {}),
            }
            for judged in self.runs
        ]
        divergences = [
            {
                "subjects": list(found.divergence.subjects),
                "class": found.divergence.cls,
                "strategy": found.left.strategy,
                "form": found.left.form,
                "better": found.divergence.better,
                "reads": list(found.divergence.reads),
                "defects": found.defects,
            }
            for found in self.divergences
        ]
        refused = [{"subject": name, "features": sorted(lacks)} for (_, name), lacks in self.support.refusals.items()]
        return {"runs": runs, "divergences": divergences} | ({"unsupported": refused} if refused else {})


def compare(compilation: Compilation, selection: Selection, also: Iterable[Setup] = ()) -> SideBySide:
    """Each subject and strategy is shown once: in the first form in which it fails, or else the first form."""
    # A graph that has floated is scheduled as it is, unless the user names a form.
    as_it_is = [form for form in selection.forms if form in FORMS] or selection.forms
    forms = as_it_is[-1:] if compilation.skips_phase else selection.forms
    support = Support(compilation.source, selection)
    whole = [matrix(selection, strategy, form) for strategy in selection.strategies for form in forms]
    matrices = [narrowed for each in whole if (narrowed := support.narrowed(each))]
    executor = Executor(compilation)
    shown: dict[tuple[str, str, str], Judged] = {}
    for setup in (*(setup for each in matrices for setup in each.setups), *filter(support.takes, also)):
        key = setup.phase, setup.scheduler, setup.strategy
        if (compilation.skips_phase and setup.phase != REFERENCE) or (key in shown and shown[key].failure):
            continue
        judged = judge(compilation, setup, executor)
        if judged.failure or key not in shown:
            shown[key] = judged

    comparer = Comparer(compilation)
    diverged: dict[tuple[object, ...], Diverged] = {}
    for left, right in (pair for each in matrices for pair in each.pairs):
        if (not compilation.skips_phase or left.phase == REFERENCE) and (found := comparer.diverge(left, right)):
            worse = right if found.better == left.name else left
            wrong = [attribute(compilation, run) for run in map(compilation.run, (left, right)) if run.violations]
            defects = [*dict.fromkeys(defect for failure in wrong for defect in failure.defects)]
            defects = comparer.quality_defects(worse) if found.cls == "quality" else defects
            diverged.setdefault((found.subjects, left.strategy, found.cls), Diverged(left, right, found, defects))
    return SideBySide(compilation, list(shown.values()), list(diverged.values()), support)


def judge(compilation: Compilation, setup: Setup, executor: Executor | None = None) -> Judged:
    run = compilation.run(setup)
    failure, violations = diagnose(compilation, setup, executor=executor) or (None, [])
    return Judged(run, failure, with_inputs(compilation, run) or violations, read_rows(run))


def read_rows(run: PipelineRun) -> list[ReadRow]:
    if run.graph is None:
        return []
    facts, best = run.graph.derived(judge_of), best_blocks(run.graph, run.setup.strategy)
    bounds, view = facts.bounds, facts.view
    return [
        ReadRow(
            read,
            origins(run.graph, read),
            str(view.reads[read].location),
            bounds.upperbound(read),
            bounds.earliest(read),
            view.block_at[run.reads[read]] if read in run.reads else None,
            bounds.latest[read],
            best.get(read),
        )
        for read in sorted(view.reads.keys() & bounds.floating if run.graph.derived(forms_needed) else best)
    ]
