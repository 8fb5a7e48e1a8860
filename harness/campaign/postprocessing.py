"""After the search, failures are sorted into bugs, accepted bugs are looked for, and cases are reduced and assessed."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Event
from typing import Any, Final

from harness.campaign import worker
from harness.campaign.buckets import EXAMPLES, Buckets, add_buckets, join_kinds_of_defects
from harness.campaign.finalizing import merit
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool, finished
from harness.campaign.summary import KnownBug
from harness.campaign.survey import fix_of, is_of_origin
from harness.campaign.tally import Tally
from harness.campaign.triage import Triaged
from harness.replay.accepted import AcceptedBug
from harness.targets.target import Divergence, Failure, is_our_fault

_SECONDS_AFTER_SIGNAL: Final = 3.0
# A timed run on built-in subjects spends a tenth as long on reducing as on its search, and at least this.
_BUILT_IN_SECONDS: Final = 3.0
# For a timeout in a run that has no `--time`.
_TIMEOUT_SECONDS: Final = 120.0

# What to run in a worker, given the deadline, and what to do with its result.
_Task = tuple[Callable[..., Any], Callable[[Any], None]]


class Postprocessing:
    """Changes the tally in place. Each step is bounded in work, and in time where a subject is slow or hangs."""

    def __init__(self, plan: Plan, pool: Pool, tally: Tally, stop: Event) -> None:
        self._plan, self._pool, self._tally, self._buckets, self._stop = plan, pool, tally, tally.buckets, stop
        self._subjects = [subject for target in plan.targets for subject in target.subjects]
        self._accepted = [bug for bug in plan.accepted if bug.subjects & {each.name for each in self._subjects}]
        self._cut_off = float("inf")
        self._fixed: set[AcceptedBug] = set()
        self.incidents: list[str] = []

    def steps(self) -> Iterator[str]:
        """Yields a few words of progress now and then."""
        for what, bucket in self._buckets.items():
            if self._plan.around and isinstance(what, Failure) and is_of_origin(self._plan, what):
                bucket.signatures = self._plan.around.signatures
                bucket.fixed_by = fix.name if what.known_by == "fix" and (fix := fix_of(self._plan)) else ""
                del bucket.samples[1:]
        groups = self._unsorted()
        tasks = [(self._task(worker.triage, next(iter(each)), each), partial(self._take, each)) for each in groups]
        yield from self._run("sorting failures into bugs", tasks, self._plan.step_seconds)
        join_kinds_of_defects(self._buckets)
        for what, bucket in self._buckets.items():
            del bucket.samples[EXAMPLES:]
            if isinstance(what, Failure) and what.known_by == "corpus":
                bugs = [bug for bug in self._accepted if bug.name == what.bug and bug.concerns(bucket.samples[0].seen)]
                bucket.accepted_by = bugs[0].case if bugs else None
                bucket.signatures = tuple(dict.fromkeys(each for bug in bugs for each in bug.signatures))
        unseen = [bug for bug in self._accepted if all(self._is_shared(what) for what in self._sightings(bug.name))]
        checks = [(partial(worker.is_fixed, self._plan, bug), partial(self._note_fixed, bug)) for bug in unseen]
        yield from self._run("trying accepted cases", checks, self._plan.step_seconds)
        for what in [what for bug in self.known_bugs() if bug.seems_fixed for what in self._sightings(bug.name)]:
            del self._buckets[what]
        yield from self._run("reducing", self._reductions(), self._reduction_seconds())
        yield from self._run("trying other builds and flags", list(self._assessments()), self._plan.step_seconds)

    def known_bugs(self) -> list[KnownBug]:
        by_name: dict[str, list[AcceptedBug]] = {}
        for bug in self._accepted:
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

    def _sightings(self, name: str) -> list[Failure]:
        return [what for what in self._buckets if isinstance(what, Failure) and what.known_by and what.bug == name]

    def _count(self, name: str) -> int:
        return sum(max(self._buckets[what].count, 1) for what in self._sightings(name))

    def _is_shared(self, what: Failure) -> bool:
        """Whether each of its cases fits another accepted bug too, and so is no sign that this one is still there."""
        return self._buckets[what].samples[0].example.compound

    def _note_fixed(self, bug: AcceptedBug, is_fixed: bool) -> None:
        self._fixed.update([bug] if is_fixed else [])

    def _unsorted(self) -> list[Buckets]:
        """By subject and family. The builds of one compiler are sorted together, since they share their bugs."""
        kinds = {target.name: target.kind for target in self._plan.targets}
        groups: dict[tuple[str, str], Buckets] = {}
        for what, bucket in self._buckets.items():
            if bucket.signatures:
                continue
            if isinstance(what, Failure) and not what.defects and what.known_by != "corpus" and not is_our_fault(what):
                groups.setdefault((kinds.get(what.subject, what.subject), what.family), {})[what] = bucket
        # They share a deadline, and a large group must not leave no time for a small one.
        return sorted(groups.values(), key=lambda group: sum(bucket.count for bucket in group.values()))

    def _take(self, before: Buckets, after: Triaged) -> None:
        for what in before:
            del self._buckets[what]
        add_buckets(self._buckets, after.buckets.items())
        self._tally.unexamined += after.unexamined

    def _reductions(self) -> list[_Task]:
        """In case time runs out, each first example comes before any second, and divergences before known failures."""
        tasks: list[tuple[tuple[int, bool], _Task]] = []
        every = [each for bug in self._accepted for each in bug.signatures]
        every += [each for bucket in self._buckets.values() for each in bucket.signatures]
        for what, bucket in self._buckets.items():
            # Triage has tried the failures that still have no signature. One that takes a worker down has none either.
            if (what.defects or bucket.signatures) if isinstance(what, Failure) else self._is_asked_for(what):
                for position, sample in enumerate(bucket.samples):
                    task = self._task(worker.reduce_sample, what, sample, bucket.signatures, every)
                    if not sample.example.reduced:
                        order = position, isinstance(what, Failure)
                        tasks.append((order, (task, partial(bucket.samples.__setitem__, position))))
        return [task for _, task in sorted(tasks, key=lambda each: each[0])]

    def _assessments(self) -> Iterator[_Task]:
        """Of each finding's best case, the new findings first."""
        failures = [what for what in self._buckets if isinstance(what, Failure) and not what.defects]
        for what in sorted(failures, key=lambda what: bool(what.known_by)):
            (samples := self._buckets[what].samples).sort(key=merit)
            if samples[0].example.reduced and not is_our_fault(what):
                yield self._task(worker.assess, what, samples[0]), partial(samples.__setitem__, 0)

    def _is_asked_for(self, what: Divergence) -> bool:
        """A default run has dozens of further divergences, which mostly repeat its findings."""
        is_named = any(subject.named for subject in self._subjects)
        return is_named or self._plan.fail_on_divergence or what.subjects in self._tally.compared

    def _reduction_seconds(self) -> float:
        if self._plan.seconds is None or any(subject.outside for subject in self._subjects):
            return self._plan.step_seconds
        return max(self._plan.seconds / 10, _BUILT_IN_SECONDS)

    def _task(self, function: Callable[..., Any], what: Failure | Divergence, *arguments: object) -> Callable[..., Any]:
        """Each trial of a timeout costs another, so a short run spends no longer on one than on its search."""
        if isinstance(what, Failure):
            is_timeout = what.kind == "timeout"
        else:
            # A side that hangs also diverges from the other, in the class of crashes.
            hung = {each.subject for each in self._buckets if isinstance(each, Failure) and each.kind == "timeout"}
            is_timeout = what.cls == "crash" and any(name in side for name in hung for side in what.subjects)
        seconds = _TIMEOUT_SECONDS if self._plan.seconds is None else self._plan.seconds
        limit = time.time() + seconds if is_timeout else float("inf")
        return partial(_until, limit, partial(function, self._plan, *arguments))

    def _run(self, doing: str, tasks: Sequence[_Task], seconds: float) -> Iterator[str]:
        deadline, waiting = time.time() + seconds, list(reversed(tasks))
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


def _until(limit: float, function: Callable[[float], Any], deadline: float) -> Any:
    return function(min(limit, deadline))
