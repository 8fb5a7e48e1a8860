"""Hands ranges of case indices to the pool until time or cases run out, and survives lost workers."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from threading import Event
from typing import Final

from msgspec import Struct

from harness.campaign import worker
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool, finished
from harness.campaign.summary import Ending
from harness.campaign.tally import Tally
from harness.engines.engine import Tried
from harness.engines.table import engine_named
from harness.language.tree import Program
from harness.targets.sessions import lost
from harness.targets.target import HARNESS, Failure

# With no batch finished in between, this many losses mean that workers cannot work at all.
_LOSSES_IN_A_ROW: Final = 40
_SECONDS_AFTER_SIGNAL: Final = 2.0
_MAX_INCIDENTS: Final = 100


class Course(Struct):
    """How the search is going."""

    ended: Ending = "time"
    incidents: list[str] = []
    #: The indices that took a worker down twice, and whose programs are not known.
    lost: int = 0


def run_batches(plan: Plan, pool: Pool, stop: Event, course: Course) -> Iterator[Tally]:
    """Yields each batch's tally, and an empty one now and then."""
    fresh = engine_named(plan.engine).ranges(plan, pool.workers, plan.batch_size)
    queue: deque[range] = deque()
    running: dict[Future[worker.Batch], range] = {}
    started = False
    losses: Counter[int] = Counter()
    losses_in_a_row, give_up = 0, float("inf")
    course.ended = "exhausted" if plan.cases is None else "cases"
    while True:
        if not pool.is_alive() or losses_in_a_row >= _LOSSES_IN_A_ROW:
            course.ended = "workers-lost"
            return
        # Two for each worker, so that none waits for this process.
        while len(running) < 2 * pool.workers and (indices := queue.popleft() if queue else next(fresh, None)):
            if stop.is_set() or (time.time() > plan.deadline and started):
                course.ended = "interrupted" if stop.is_set() else "time"
                break
            started = True
            running[pool.submit(plan.hang_seconds, worker.run_batch, plan, indices)] = indices
        if stop.is_set():
            course.ended, give_up = "interrupted", min(give_up, time.time() + _SECONDS_AFTER_SIGNAL)
        if not running or time.time() > give_up:
            for future in running:
                future.cancel()
            return
        done = finished(running)
        yield Tally()
        for future in done:
            indices = running.pop(future)
            try:
                batch = future.result()
            except (Exception, CancelledError) as error:
                if stop.is_set():
                    continue
                losses_in_a_row += 1
                hung = isinstance(error, (TimeoutError, CancelledError))
                how = "hung" if hung else f"died ({error})"
                if len(course.incidents) < _MAX_INCIDENTS:
                    course.incidents.append(f"a worker {how} on {_cases(indices)}, which ran again")
                # Halving finds the case that is to blame, if one is.
                if len(indices) > 1:
                    queue.extendleft([indices[len(indices) // 2 :], indices[: len(indices) // 2]])
                elif losses[indices.start]:
                    tally = _lost_case(plan, indices.start, "timeout" if hung else "crash", f"the worker {how}")
                    course.lost += not tally.cases
                    yield tally
                else:
                    losses[indices.start] += 1
                    queue.appendleft(indices)
            else:
                losses_in_a_row = 0
                if batch.left_over:
                    queue.append(batch.left_over)
                yield batch.tally


def _cases(indices: range) -> str:
    return f"case {indices.start}" if len(indices) == 1 else f"cases {indices.start} to {indices[-1]}"


def _lost_case(plan: Plan, index: int, kind: str, explanation: str) -> Tally:
    # A guided engine's cases are not derived from their index, so there the incident is all that is known.
    job = engine_named(plan.engine).job_at(plan, index)
    if job is None or not isinstance(job.source, Program):
        return Tally()
    failure, why = Failure(HARNESS, kind), f"{explanation} each time that it ran this case"
    suspects = [max(target.subjects, key=lambda subject: subject.outside) for target in plan.targets]
    return Tally.of(plan, [Tried(index, job.source, tuple(lost(failure, each.variant, why) for each in suspects))])
