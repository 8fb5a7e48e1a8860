"""Whose fault a violation is, and which known defects explain it.

Attribution is an experiment, never a pattern match. With all of the subject's correctness repairs on, the run
must have no violation at all, or else the failure is new. Each repair is then switched off in turn, in a fixed
order, and stays off if the run still passes. What is left is a minimal set.
"""

from msgspec.structs import replace

from harness.subjects.catalogue import REFERENCE, Role, built_in, correctness_repairs, name_of
from harness.subjects.defects import Defect, Repairs
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.pipeline.executions import Executor
from harness.targets.pipeline.setups import Setup
from harness.targets.target import HARNESS, Failure
from oracles.violations import Violation, leading


def diagnose(
    compilation: Compilation, setup: Setup, executing: bool = True, executor: Executor | None = None
) -> tuple[Failure, list[Violation]] | None:
    """The verdict of all oracles on one setup. None if it is clean."""
    run = compilation.run(setup)
    if run.violations:
        return attribute(compilation, run), run.violations
    if executing and (wrong := (executor or Executor(compilation)).wrong_result(run)):
        return Failure(HARNESS, wrong.kind), [wrong]
    return None


def attribute(compilation: Compilation, run: PipelineRun) -> Failure:
    """The failure of a run that has violations."""
    assert run.blamed is not None
    subject, kind = run.setup.subject(run.blamed), leading(run.violations).kind
    known = built_in(run.blamed, subject)
    if known is None:
        return Failure(subject, kind)
    if known.base == "unaware":
        by_design = all(violation.kind == "stale-read" for violation in run.violations)
        return Failure(subject, kind, (Defect.KILLS_IGNORED.value,) if by_design else ())
    needed = _minimal_repairs(compilation, run.setup, run.blamed, known.base, known.repairs)
    return Failure(subject, kind, tuple([defect.value for defect in needed]))


def _minimal_repairs(compilation: Compilation, setup: Setup, role: Role, base: str, given: Repairs) -> list[Defect]:
    def repaired(repairs: list[Defect]) -> Setup:
        name = name_of(base, given.union(repairs))
        # A phase is not held to account for what a faulty scheduler then does.
        return replace(setup, phase=name, scheduler=REFERENCE) if role == "phase" else replace(setup, scheduler=name)

    def passes(repairs: list[Defect]) -> bool:
        if role == "phase":
            return not compilation.floated(repaired(repairs).phase).violations
        return not compilation.run(repaired(repairs)).violations

    needed = [defect for defect in correctness_repairs(base) if defect not in given]
    if not passes(needed):
        return []
    for defect in tuple(needed):
        without = [other for other in needed if other is not defect]
        if passes(without):
            needed = without
    return [] if compilation.run(repaired(needed)).violations else needed
