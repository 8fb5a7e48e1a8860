"""Reduces a failure or a divergence, keeping what it is: the subject, kind and cause, or the pair and class."""

import time
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from harness.language.tree import Program
from harness.subjects.catalogue import REFERENCE
from harness.subjects.roster import Roster
from harness.trial.attribution import Failure, attribute, diagnose
from harness.trial.divergence import Comparer
from harness.trial.reduce_graph import reduce_graph
from harness.trial.reduce_program import reduce_program
from harness.trial.setups import Setup
from harness.trial.signature import error_outline
from harness.trial.trial import Source, Trial
from harness.trial.witness import revealing_variants, with_inputs
from oracles.violations import StaleRead, Violation, WrongLastAccess, leading


class Reduced(Struct, frozen=True):
    trial: Trial
    setup: Setup
    #: The leading violation, with inputs in its witness if any were found.
    violation: Violation


def reduce_failure(
    source: Source, setup: Setup, failure: Failure, roster: Roster, deadline: float | None = None
) -> Reduced | None:
    """None if the failure does not happen again. `deadline` is a `time.time()`."""
    # The last case that failed is the best so far, so nothing need be run twice: a run may take a whole timeout.
    trial = Trial(source, roster)

    def fails(candidate: Source, how: Setup | None = None) -> bool:
        nonlocal trial, setup
        if deadline is not None and time.time() > deadline:
            return False
        attempt, how = Trial(candidate, roster), how or setup
        if failed := _has_failure(attempt, how, failure) and _error(attempt, how) == error:
            trial, setup = attempt, how
        return failed

    if not _has_failure(trial, setup, failure):
        return None
    error = _error(trial, setup)
    _reduce(source, fails, deadline)
    if any(fails(trial.source, plainer) for plainer in _plainer_setups(setup)):
        _reduce(trial.source, fails, deadline)

    best = _explained(trial, setup)
    if isinstance(trial.source, Program) and _lacks_inputs(best.violation):
        for variant in dict.fromkeys(revealing_variants(trial.source)):
            if fails(variant) and not _lacks_inputs((explained := _explained(trial, setup)).violation):
                return explained
    return best


def reduce_divergence(
    source: Source, left: Setup, right: Setup, roster: Roster, deadline: float | None = None
) -> Source:
    def kind(candidate: Source) -> tuple[str, str | None] | None:
        found = Comparer(Trial(candidate, roster)).diverge(left, right)
        return (found.cls, found.better) if found else None

    wanted = kind(source)
    return _reduce(source, lambda candidate: kind(candidate) == wanted, deadline) if wanted else source


def _reduce(source: Source, keeps: Callable[[Source], bool], deadline: float | None) -> Source:
    if isinstance(source, Program):
        return reduce_program(source, keeps, deadline)
    return reduce_graph(source, keeps, deadline)


def _has_failure(trial: Trial, setup: Setup, failure: Failure) -> bool:
    if failure.kind == "wrong-result":
        found = diagnose(trial, setup)
        return found is not None and found[0] == failure
    # The cheap tests first: most candidates do not fail at all.
    if failure.subject == setup.phase != setup.scheduler and not trial.floated(setup.phase).violations:
        return False
    run = trial.run(setup)
    return bool(run.violations) and leading(run.violations).kind == failure.kind and attribute(trial, run) == failure


def _error(trial: Trial, setup: Setup) -> str:
    """Reduction must not slide from one crash to another."""
    return "".join(map(error_outline, trial.run(setup).violations))


def _plainer_setups(setup: Setup) -> Iterator[Setup]:
    """Setups that are closer to the defaults, the closest first."""
    for phase in dict.fromkeys((REFERENCE, setup.phase)):
        for strategy in dict.fromkeys((Setup().strategy, setup.strategy)):
            for form in dict.fromkeys((Setup().form, setup.form)):
                if (plainer := replace(setup, phase=phase, strategy=strategy, form=form)) != setup:
                    yield plainer


def _explained(trial: Trial, setup: Setup) -> Reduced:
    run = trial.run(setup)
    if run.violations:
        return Reduced(trial, setup, leading(with_inputs(trial, run)))
    found = diagnose(trial, setup)
    assert found is not None
    return Reduced(trial, setup, found[1][0])


def _lacks_inputs(violation: Violation) -> bool:
    return isinstance(violation, (StaleRead, WrongLastAccess)) and violation.witness.inputs is None
