"""Runs the experiments of `harness.dedup` on a target."""

import time
from collections.abc import Collection, Iterator, Sequence, Set
from functools import partial
from itertools import cycle, islice

from msgspec.structs import replace

from harness.dedup.constructs import constructs_of
from harness.dedup.examination import NotReproduced, Trial
from harness.language.tree import Program
from harness.reduce.reduction import reduce
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Observation, Result, Variant


class OutOfTime(Exception):
    pass


def trial_of(program: Program, seen: Observation) -> Trial:
    if seen.faults or seen.signature.frame:
        return Trial(program, seen.faults or (seen.signature,), is_located=True)
    return Trial(program, (replace(seen.signature, needs=constructs_of(program)),))


def failure_in(result: Result, like: Failure) -> Observation | None:
    """Its failure of that family, unless built-in defects explain it."""
    failures = ((seen, seen.what) for seen in result.observations if isinstance(seen.what, Failure))
    return next((seen for seen, what in failures if what.family == like.family and not what.defects), None)


class Reruns:
    """Raises `OutOfTime` once the deadline has passed."""

    def __init__(self, sessions: Sessions, seen: Observation, deadline: float, off: Set[str] = frozenset()) -> None:
        """The optimizations that are `off` in the failure's variant stay so when it is reduced."""
        assert isinstance(seen.what, Failure)
        self._sessions, self._deadline, self._off = sessions, deadline, off
        self._what, self._variant = seen.what.unlabelled, seen.variant
        self._seen = replace(seen, what=self._what)
        self._target = sessions.targets[seen.variant.target]
        self._is_located = any(fault.needs for fault in seen.faults)
        #: Every failure that the trials have met.
        self.failures: list[tuple[Program, Observation]] = []
        #: What programs were reduced to, which can take minutes.
        self.reductions: dict[Program, tuple[Program, Observation]] = {}

    def trials(self, programs: Sequence[Program], variants: Sequence[Variant] = ()) -> Iterator[Trial]:
        """The programs take turns among the `variants`, if there are any."""
        pairs = zip(programs, cycle(variants or [self._variant]))
        jobs = [Job(program, variant, seeking=self._what, with_controls=self._is_located) for program, variant in pairs]
        for program, result in zip(programs, self._results(jobs), strict=True):
            if seen := failure_in(result, self._what):
                self.failures.append((program, seen))
                yield replace(trial_of(program, seen), controls=tuple(result.graphs.controls))
            elif result.status == "passed" and not self._is_located:
                yield Trial(program, controls=(constructs_of(program),))
            else:
                yield Trial(program, controls=tuple(result.graphs.controls))

    def hiding(self, program: Program, among: Collection[str] | None) -> frozenset[str]:
        switches = self._target.without_optimizations(self._variant)
        names = [name for name in switches if among is None or name in among]
        results = [*self._results([Job(program, switches[name], seeking=self._what) for name in names])]
        return frozenset([name for name, result in zip(names, results, strict=True) if self._is_gone(program, result)])

    def failing_without(self, programs: Sequence[Program], optimization: str) -> set[Program]:
        variant = self._target.without_optimizations(self._variant)[optimization]
        results = self._results([Job(program, variant, seeking=self._what) for program in programs])
        return {program for program, result in zip(programs, results, strict=True) if failure_in(result, self._what)}

    def failure_without(self, program: Program, optimizations: Collection[str]) -> Observation | None:
        """With all of them switched off at once. Raises `NotReproduced` if that gives no verdict."""
        variant = self._variant
        for name in sorted(optimizations):
            variant = self._target.without_optimizations(variant).get(name, variant)
        result = next(self._results([Job(program, variant, seeking=self._what)]))
        if (seen := failure_in(result, self._what)) is None and not self._is_gone(program, result):
            raise NotReproduced
        return seen

    def hiding_reduced(self, program: Program, among: Collection[str]) -> frozenset[str]:
        """Raises `NotReproduced`."""
        if program not in self.reductions:
            found = reduce(
                program, self._seen, self._target, partial(self._sessions.results, self._target.name), self._deadline,
                lambda _, seen: self.keeps_off(seen), explained=False,
            )  # fmt: skip
            if found is None or not isinstance(found.source, Program):
                raise NotReproduced
            self.reductions[program] = found.source, found.observation
        reduced, seen = self.reductions[program]
        return Reruns(self._sessions, seen, self._deadline).hiding(reduced, among)

    def keeps_off(self, seen: Observation) -> bool:
        return self._off.isdisjoint(self._target.without_optimizations(seen.variant))

    def _is_gone(self, program: Program, result: Result) -> bool:
        """Code that always traps proves nothing, unless the failing code did too: the bug may be in deoptimization."""
        if result.status != "inconclusive" or not result.always_traps:
            return result.status == "passed"
        return next(self._results([Job(program, self._variant, seeking=self._what)])).always_traps

    def _results(self, jobs: Sequence[Job]) -> Iterator[Result]:
        unsent = iter(jobs)
        while batch := list(islice(unsent, self._target.batch_size)):
            results = self._sessions.results(self._target.name, batch)
            for _ in batch:
                if time.time() > self._deadline:
                    raise OutOfTime
                yield next(results)
