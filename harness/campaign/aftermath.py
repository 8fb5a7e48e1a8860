"""What follows the search: bugs are told apart, their cases are reduced, and accepted bugs are looked for."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Event
from typing import Any, Final

from msgspec.structs import replace

from harness.campaign import worker
from harness.campaign.buckets import EXAMPLES, Bucket, Buckets, Sample, add_buckets, join_kinds_of_defects
from harness.campaign.identity import name_of
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool, finished
from harness.campaign.summary import KnownBug
from harness.campaign.symptoms import join_symptoms
from harness.campaign.tally import Tally
from harness.language.parser import parse
from harness.reduce.rules import Rule
from harness.replay.accepted import AcceptedBug
from harness.targets.target import Divergence, Failure, is_our_fault

_SECONDS_AFTER_SIGNAL: Final = 3.0
# Where a triage could not be done, this many cases are reduced in its place.
_UNSORTED: Final = 3 * EXAMPLES

# What to run in a worker, given the deadline, and what to do with its result.
_Task = tuple[Callable[..., Any], Callable[[Any], None]]


class Aftermath:
    """Changes the buckets in place. Each step is bounded in work, and in time where a subject is slow or hangs."""

    def __init__(self, plan: Plan, pool: Pool, tally: Tally, stop: Event) -> None:
        self._plan, self._pool, self._buckets, self._stop = plan, pool, tally.buckets, stop
        self._compared = tally.compared
        self._seconds = max((plan.seconds or 0) / 10, *(target.reduction_seconds for target in plan.targets))
        self._cut_off = float("inf")
        self._fixed: set[AcceptedBug] = set()
        self.incidents: list[str] = []

    def steps(self) -> Iterator[str]:
        """Yields a few words of progress now and then."""
        done: set[Failure] = set()
        while pending := {key: each for key, each in self._witnessed().items() if key not in done}:
            done.update(pending)
            tasks = [
                (partial(worker.tell_apart, self._plan, each), partial(self._take, each)) for each in pending.values()
            ]
            yield from self._run("telling bugs apart", tasks)
        join_symptoms(self._buckets)
        join_kinds_of_defects(self._buckets)
        yield from self._run("reducing", self._reductions())
        self._name_by_reduced_cases()
        unseen = [bug for bug in self._accepted() if not self._count(bug.name)]
        checks = [(partial(_is_fixed, self._plan, bug), partial(self._note_fixed, bug)) for bug in unseen]
        yield from self._run("trying accepted cases", checks)

    def known_bugs(self) -> list[KnownBug]:
        by_name: dict[str, list[AcceptedBug]] = {}
        for bug in self._accepted():
            by_name.setdefault(bug.name, []).append(bug)
        return [
            KnownBug(
                name=name,
                link=next((bug.link for bug in bugs if bug.link), ""),
                note=bugs[0].note,
                case=bugs[0].case,
                count=self._count(name),
                seen=self._count(name) > 0,
                seems_fixed=self._fixed.issuperset(bugs),
            )
            for name, bugs in by_name.items()
        ]

    def _accepted(self) -> list[AcceptedBug]:
        subjects = {subject.name for target in self._plan.targets for subject in target.subjects}
        return [bug for bug in self._plan.accepted if bug.subjects & subjects]

    def _count(self, name: str) -> int:
        own = [
            each
            for what, each in self._buckets.items()
            if isinstance(what, Failure) and what.excuse and what.bug == name
        ]
        return sum(max(bucket.count, 1) for bucket in own)

    def _note_fixed(self, bug: AcceptedBug, is_fixed: bool) -> None:
        self._fixed.update([bug] if is_fixed else [])

    def _witnessed(self) -> dict[Failure, Buckets]:
        """By subject and kind."""
        groups: dict[Failure, Buckets] = {}
        for what, bucket in self._buckets.items():
            if isinstance(what, Failure) and any(sample.witnesses for sample in bucket.samples):
                groups.setdefault(Failure(what.subject, what.kind), {})[what] = bucket
        return groups

    def _take(self, before: Buckets, after: Buckets) -> None:
        """The experiments may have met a kind of failure that the search did not."""
        own = {(what.subject, what.kind) for what in before if isinstance(what, Failure)}
        for what in before:
            del self._buckets[what]
        others = {(what.subject, what.kind) for what in self._buckets if isinstance(what, Failure)} - own
        fresh = [(w, each) for w, each in after.items() if isinstance(w, Failure) and (w.subject, w.kind) not in others]
        add_buckets(self._buckets, fresh)

    def _reductions(self) -> list[_Task]:
        """Each bucket's first sample before any second, and new findings first, in case time runs out."""
        tasks: list[tuple[tuple[int, bool], _Task]] = []
        for what, bucket in self._buckets.items():
            if not bucket.rules and any(sample.witnesses for sample in bucket.samples):
                bucket.samples = bucket.samples[:_UNSORTED]
            is_old = isinstance(what, Failure) and bool(what.defects or what.excuse)
            if isinstance(what, Divergence) and not self._is_asked_for(what):
                continue
            # A case that takes its worker down cannot be reduced in one.
            for position, sample in enumerate([] if is_our_fault(what) else bucket.samples):
                task = partial(_reduce, self._plan, what, replace(bucket, samples=[sample]), self._patience(what))
                tasks.append(((position, is_old), (task, partial(bucket.samples.__setitem__, position))))
        return [task for _, task in sorted(tasks, key=lambda each: each[0])]

    def _is_asked_for(self, what: Divergence) -> bool:
        """A default run has dozens of further divergences, which mostly repeat its findings."""
        named = any(subject.named for target in self._plan.targets for subject in target.subjects)
        return named or self._plan.fail_on_divergence or what.subjects in self._compared

    def _patience(self, what: Failure | Divergence) -> float:
        """Each step in reducing a timeout costs another, so a short run spends no longer on that than on its search."""
        if isinstance(what, Failure):
            is_timeout = what.kind == "timeout"
        else:
            # A side that hangs also diverges from the other, in the class of crashes.
            hung = {each.subject for each in self._buckets if isinstance(each, Failure) and each.kind == "timeout"}
            is_timeout = what.cls == "crash" and any(name in side for name in hung for side in what.subjects)
        return time.time() + self._plan.seconds if is_timeout and self._plan.seconds is not None else float("inf")

    def _name_by_reduced_cases(self) -> None:
        """Failures without witnesses are told apart by what their reduced cases need. Where in doubt, there are two."""
        for what, bucket in list(self._buckets.items()):
            if not isinstance(what, Failure) or what.defects or what.bug or is_our_fault(what):
                continue
            groups: Buckets = {}
            for sample in sorted(bucket.samples, key=lambda sample: not sample.example.traits):
                key, part = self._identified(what, sample, groups)
                add_buckets(groups, [(key, replace(part, first_seen_seconds=bucket.first_seen_seconds))])
            shares = sum(part.count for part in groups.values())
            for part in groups.values():
                part.count = max(1, round(bucket.count * part.count / shares))
                part.first_seen_case = bucket.first_seen_case if len(groups) == 1 else part.first_seen_case
            del self._buckets[what]
            add_buckets(self._buckets, groups.items())

    def _identified(self, what: Failure, sample: Sample, groups: Buckets) -> tuple[Failure, Bucket]:
        example, named = sample.example, {key: each for key, each in groups.items() if isinstance(key, Failure)}
        part, traits = Bucket(1, [replace(sample, witnesses=())], first_seen_case=example.index), Rule(example.traits)
        for bug in self._plan.accepted:
            is_listed = bug.has_program(parse(example.program)) and (not bug.errors or example.outline in bug.errors)
            if bug.concerns(what, example.variant) and (is_listed or (traits and traits in bug.rules)):
                return replace(what, bug=bug.name, excuse="corpus"), replace(part, accepted_by=bug.case)
        if not traits:
            # Nothing is known of it, so it is no proof of a further bug, and no excuse covers it.
            return next((key for key in named if key.excuse == what.excuse), what), part
        same = (key for key, other in named.items() if other.rules == (traits,))
        return next(same, replace(what, bug=name_of(traits, [key.bug for key in named]))), replace(
            part, rules=(traits,)
        )

    def _run(self, doing: str, tasks: Sequence[_Task]) -> Iterator[str]:
        deadline, waiting = time.time() + self._seconds, list(reversed(tasks))
        running: dict[Future[Any], Callable[[Any], None]] = {}
        while (waiting or running) and time.time() < self._cut_off + 1 and self._pool.is_alive():
            if self._stop.is_set():
                self._cut_off = min(self._cut_off, time.time() + _SECONDS_AFTER_SIGNAL)
            deadline = min(deadline, self._cut_off)
            while waiting and len(running) < 2 * self._pool.workers:
                function, take = waiting.pop()
                limit = max(0, deadline - time.time()) + 2 * self._plan.hang_seconds
                running[self._pool.submit(limit, function, deadline)] = take
            for future in finished(running):
                take = running.pop(future)
                if not future.cancelled() and future.exception() is None:
                    take(future.result())
                elif not self._stop.is_set():
                    why = "it was given up" if future.cancelled() else repr(future.exception())
                    self.incidents.append(f"a worker failed while {doing}: {why}")
            yield f"{doing} {len(tasks) - len(waiting) - len(running)}/{len(tasks)}"
        for future in running:
            future.cancel()


def _reduce(plan: Plan, what: Failure | Divergence, bucket: Bucket, patience: float, deadline: float) -> Sample:
    return worker.reduce_sample(plan, what, bucket, min(patience, deadline))


def _is_fixed(plan: Plan, bug: AcceptedBug, deadline: float) -> bool:
    return time.time() < deadline and worker.is_fixed(plan, bug)
