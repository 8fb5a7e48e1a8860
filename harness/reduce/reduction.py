"""Reduces a failure or a divergence, keeping what it is: the subject, kind and cause, or the pair and class."""

import time
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from harness.language.tree import Program
from harness.reduce.graph_passes import reduce_graph
from harness.reduce.program_passes import reduce_program
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import Failure, attribute, diagnose
from harness.targets.pipeline.compilation import Compilation, Source
from harness.targets.pipeline.divergence import Comparer
from harness.targets.pipeline.outline import error_outline
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from harness.targets.pipeline.witness import revealing_variants, with_inputs
from oracles.violations import StaleRead, Violation, WrongLastAccess, leading


class Reduced(Struct, frozen=True):
    compilation: Compilation
    setup: Setup
    #: The leading violation, with inputs in its witness if any were found.
    violation: Violation


def reduce_failure(
    source: Source, setup: Setup, failure: Failure, runner: Runner, deadline: float | None = None
) -> Reduced | None:
    """None if the failure does not happen again. `deadline` is a `time.time()`."""
    # The last case that failed is the best so far, so nothing need be run twice: a run may take a whole timeout.
    compilation = Compilation(source, runner)

    def fails(candidate: Source, how: Setup | None = None) -> bool:
        nonlocal compilation, setup
        if deadline is not None and time.time() > deadline:
            return False
        attempt, how = Compilation(candidate, runner), how or setup
        if failed := _has_failure(attempt, how, failure) and _error(attempt, how) == error:
            compilation, setup = attempt, how
        return failed

    if not _has_failure(compilation, setup, failure):
        return None
    error = _error(compilation, setup)
    _reduce(source, fails, deadline)
    if any(fails(compilation.source, plainer) for plainer in _plainer_setups(setup)):
        _reduce(compilation.source, fails, deadline)

    best = _explained(compilation, setup)
    if isinstance(compilation.source, Program) and _lacks_inputs(best.violation):
        for variant in dict.fromkeys(revealing_variants(compilation.source)):
            if fails(variant) and not _lacks_inputs((explained := _explained(compilation, setup)).violation):
                return explained
    return best


def reduce_divergence(
    source: Source, left: Setup, right: Setup, runner: Runner, deadline: float | None = None
) -> Source:
    def kind(candidate: Source) -> tuple[str, str | None] | None:
        found = Comparer(Compilation(candidate, runner)).diverge(left, right)
        return (found.cls, found.better) if found else None

    wanted = kind(source)
    return _reduce(source, lambda candidate: kind(candidate) == wanted, deadline) if wanted else source


def _reduce(source: Source, keeps: Callable[[Source], bool], deadline: float | None) -> Source:
    if isinstance(source, Program):
        return reduce_program(source, keeps, deadline)
    return reduce_graph(source, keeps, deadline)


def _has_failure(compilation: Compilation, setup: Setup, failure: Failure) -> bool:
    if failure.kind == "wrong-result":
        found = diagnose(compilation, setup)
        return found is not None and found[0] == failure
    # The cheap tests first: most candidates do not fail at all.
    if failure.subject == setup.phase != setup.scheduler and not compilation.floated(setup.phase).violations:
        return False
    run = compilation.run(setup)
    return (
        bool(run.violations) and leading(run.violations).kind == failure.kind and attribute(compilation, run) == failure
    )


def _error(compilation: Compilation, setup: Setup) -> str:
    """Reduction must not slide from one crash to another."""
    return "".join(map(error_outline, compilation.run(setup).violations))


def _plainer_setups(setup: Setup) -> Iterator[Setup]:
    """Setups that are closer to the defaults, the closest first."""
    for phase in dict.fromkeys((REFERENCE, setup.phase)):
        for strategy in dict.fromkeys((Setup().strategy, setup.strategy)):
            for form in dict.fromkeys((Setup().form, setup.form)):
                if (plainer := replace(setup, phase=phase, strategy=strategy, form=form)) != setup:
                    yield plainer


def _explained(compilation: Compilation, setup: Setup) -> Reduced:
    run = compilation.run(setup)
    if run.violations:
        return Reduced(compilation, setup, leading(with_inputs(compilation, run)))
    found = diagnose(compilation, setup)
    assert found is not None
    return Reduced(compilation, setup, found[1][0])


def _lacks_inputs(violation: Violation) -> bool:
    return isinstance(violation, (StaleRead, WrongLastAccess)) and violation.witness.inputs is None
