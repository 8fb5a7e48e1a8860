"""Whether a failure is a known bug, and what identifies one that is not. Both are settled by experiment.

A failure is known only on evidence about that very failure:

- If the target has located its faults, as with a crash's frame or the kill that a read has passed, each fault must
  match a bug.
- Otherwise the optimizations that hide the bug must hide this failure too, and none that the bug survives may. And
  it must vanish when what the bug needs is taken out of the program. If that still fails, it holds another bug.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Final, Protocol

from msgspec import Struct
from msgspec.structs import replace

from harness.dedup.constructs import coarse, operations, without
from harness.dedup.needs import Attributes, needed
from harness.dedup.signature import Signature, matches
from harness.dedup.variations import variations, with_other_operands
from harness.language.tree import Program

_ROUNDS: Final = 3
# In each further round on a JIT, where a program costs a compilation.
_MOST_VARIATIONS: Final = 300


class NotReproduced(Exception):
    """The failure fits a known bug, but does not happen again, and so would seem to vanish under any edit."""


class Trial(Struct, frozen=True):
    """What one program did. With neither faults nor controls, it proved nothing."""

    program: Program
    #: One for each fault that the target has located, or else one with the constructs of the whole program.
    faults: tuple[Signature, ...] = ()
    is_located: bool = False
    #: The attributes of what was treated rightly: each kill that held a read back, or else the whole program.
    controls: tuple[Attributes, ...] = ()


class Rerun(Protocol):
    """Runs programs in the way that one failure was seen, and looks for failures of its kind."""

    def trials(self, programs: Sequence[Program]) -> Iterator[Trial]: ...

    def hiding(self, program: Program, among: Collection[str] | None) -> frozenset[str]:
        """The optimizations without which it no longer fails. With no `among`, all are tried."""

    def hiding_reduced(self, program: Program, among: Collection[str]) -> frozenset[str]:
        """Likewise, once the program and the way of running it have been reduced."""

    def failing_without(self, programs: Sequence[Program], optimization: str) -> set[Program]: ...


class Examined(Struct, frozen=True):
    #: The failure's faults, with what was learnt of the optimizations that hide them.
    faults: tuple[Signature, ...]
    #: What no known bug explains. Its program may be an edited one.
    rest: Trial | None


def examine(failure: Trial, bugs: Sequence[Signature], rerun: Rerun) -> Examined:
    """Raises `NotReproduced`."""
    if failure.is_located:
        left = tuple([fault for fault in failure.faults if not _fitting(bugs, fault)])
        return Examined(failure.faults, replace(failure, faults=left) if left else None)
    (fault,) = failure.faults
    suspects = [bug for bug in bugs if matches(replace(bug, hidden_by=frozenset()), fault)]
    if not suspects:
        return Examined((fault,), failure)
    if all(bug.needs or bug.hidden_by for bug in suspects) and not next(rerun.trials([failure.program])).faults:
        raise NotReproduced
    fault = replace(fault, hidden_by=_hidden_by(failure.program, fault, suspects, rerun))
    return Examined((fault,), _without_bugs(replace(failure, faults=(fault,)), bugs, rerun))


def _hidden_by(program: Program, fault: Signature, suspects: Sequence[Signature], rerun: Rerun) -> frozenset[str]:
    """In a large program an optimization may only bring together what a bug needs. Reduction sheds such a one."""
    if not (optimizations := {name for bug in suspects for name in bug.hidden_by | bug.survives}):
        return frozenset()
    fault = replace(fault, hidden_by=rerun.hiding(program, optimizations))
    if _fitting(suspects, fault) or not any(bug.hidden_by <= fault.hidden_by for bug in suspects):
        return fault.hidden_by
    return rerun.hiding_reduced(program, fault.hidden_by)


def told_apart(bugs: Sequence[Signature], fault: Signature) -> list[Signature]:
    """Those that a trial can tell from this fault without switching any optimization off."""
    return [bug for bug in bugs if not matches(bug, replace(fault, hidden_by=frozenset()))]


def _fitting(bugs: Iterable[Signature], fault: Signature) -> list[Signature]:
    return [bug for bug in bugs if matches(bug, fault)]


def _without_bugs(failure: Trial, bugs: Sequence[Signature], rerun: Rerun) -> Trial | None:
    """What still fails once each bug that fits has been taken away."""
    untried = list(bugs)
    while fitting := _fitting(untried, failure.faults[0]):
        untried.remove(bug := fitting[0])
        if not bug.needs:
            return None
        edits = {attribute: [*without(failure.program, attribute)] for attribute in sorted(bug.needs)}
        trials = list(rerun.trials([*dict.fromkeys(chain(*edits.values()))]))
        passing = {trial.program for trial in trials if trial.controls}
        if failing := [trial for trial in trials if trial.faults and not trial.is_located]:
            fault = replace(failing[0].faults[0], hidden_by=failure.faults[0].hidden_by)
            failure = replace(failing[0], faults=(fault,))
        # Without its loads or its stores nearly any program passes, so one edit cannot speak for the others.
        elif passing and all(passing.intersection(each) for each in edits.values() if each):
            return None
    return failure


def without_accidents(
    reduced: Program, fault: Signature, bugs: Sequence[Signature], rerun: Rerun
) -> tuple[Signature, list[Trial]]:
    """Keeps the constructs and optimizations of a reduced case that each failing variation needs, and gives the trials.

    It takes several changes to lose an operand that stands twice, so the variation that has lost most is varied again.
    """
    needs, hidden_by = (fault.is_of_jit and coarse(fault.needs)) or fault.needs, fault.hidden_by
    trials: list[Trial] = []
    programs = [*_with_less([reduced], needs), *variations(reduced)]
    for _ in range(_ROUNDS):
        trials += (varied := list(rerun.trials([*dict.fromkeys(programs)])))
        if not (failing := _of_same_bug(varied, fault, bugs, rerun)):
            break
        needs = needs.intersection(*(each.needs for each in failing.values())) or needs
        hidden_by = hidden_by.intersection(*(each.hidden_by for each in failing.values())) or hidden_by
        barest = min(failing, key=lambda each: (len(failing[each].needs & fault.needs), len(failing[each].needs)))
        programs = with_other_operands(barest)
        # In a JIT a statement may only provide a trap or a safepoint. It can go once a variation has added another.
        if fault.is_of_jit:
            tried = {trial.program for trial in trials}
            further = dict.fromkeys([*variations(barest), *_with_less(failing, needs)])
            programs = [each for each in further if each not in tried][:_MOST_VARIATIONS]
    return replace(fault, needs=needs, hidden_by=hidden_by), trials


def _with_less(programs: Iterable[Program], attributes: Attributes) -> Iterator[Program]:
    return (edit for program in programs for attribute in sorted(attributes) for edit in without(program, attribute))


def _of_same_bug(
    varied: Sequence[Trial], fault: Signature, bugs: Sequence[Signature], rerun: Rerun
) -> dict[Program, Signature]:
    """The variations that fail, each with those of the fault's optimizations that hide it.

    One may have met another bug. That is assumed if none of them hides it, or if it fits a known bug.
    """
    failing = {trial.program: each for trial in varied for each in trial.faults if each.error == fault.error}
    if not fault.hidden_by:
        return failing
    still = {name: rerun.failing_without([*failing], name) for name in sorted(fault.hidden_by)}
    for program, each in failing.items():
        failing[program] = replace(each, hidden_by=frozenset([name for name in still if program not in still[name]]))
    return {program: each for program, each in failing.items() if each.hidden_by and not _fitting(bugs, each)}


def generalize(fault: Signature, trials: Sequence[Trial], bugs: Sequence[Signature]) -> Signature:
    """The signature of the bug that a reduced case shows, judged by trials of other programs."""
    bugs = told_apart(bugs, fault)
    # Where a known bug strikes, every failure is put down to it. The passes there must not count either.
    passing = [each for trial in trials for each in trial.controls if not _fitting(bugs, replace(fault, needs=each))]
    needs = needed(fault.needs, _unexplained(fault, trials, bugs), passing)
    # An operand goes with its operation, so the trials of a JIT may not show that both are needed.
    return replace(fault, needs=needs | operations(fault.needs) if fault.is_of_jit else needs)


def _unexplained(fault: Signature, trials: Iterable[Trial], bugs: Sequence[Signature]) -> list[Attributes]:
    """Faults with another error, or of a known bug, say nothing about this one."""
    faults = [each for trial in trials for each in trial.faults if each.error == fault.error]
    return [each.needs for each in faults if not _fitting(bugs, each)]
