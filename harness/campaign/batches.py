"""Hands ranges of case indices to the pool until time or cases run out, and survives lost workers."""

import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from threading import Event
from typing import Final

from harness.campaign import worker
from harness.campaign.examiner import Examiner
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool
from harness.campaign.summary import Part
from harness.campaign.tally import Tally
from harness.generate import enumeration
from harness.targets.pipeline.runner import Runner

# Hypothesis explores from what it has seen in a test, so a batch is one test of a fixed length.
_BATCH_CASES: Final = {"random": 1000, "exhaustive": 1000, "hypothesis": 100}
# With no batch finished in between, this many losses mean that workers cannot work at all.
_LOSSES_IN_A_ROW: Final = 40
_SECONDS_AFTER_SIGNAL: Final = 2.0
_MAX_INCIDENTS: Final = 100


def run_batches(plan: Plan, pool: Pool, stop: Event, part: Part) -> Iterator[Tally]:
    """Yields each batch's tally, and an empty one now and then. Sets how the `part` ended, and its incidents."""
    fresh = _ranges(plan, pool.workers)
    queue: deque[range] = deque()
    running: dict[Future[worker.Batch], range] = {}
    started = False
    losses: Counter[int] = Counter()
    losses_in_a_row, give_up = 0, float("inf")
    part.ended = "exhausted" if plan.cases is None else "cases"
    while True:
        if not pool.is_alive() or losses_in_a_row >= _LOSSES_IN_A_ROW:
            part.ended = "workers-lost"
            return
        # Two for each worker, so that none waits for this process.
        while len(running) < 2 * pool.workers and (indices := queue.popleft() if queue else next(fresh, None)):
            if stop.is_set() or (time.time() > plan.deadline and started):
                part.ended = "interrupted" if stop.is_set() else "time"
                break
            started = True
            running[pool.submit(plan.hang_seconds, worker.run_batch, plan, indices)] = indices
        if stop.is_set():
            part.ended, give_up = "interrupted", min(give_up, time.time() + _SECONDS_AFTER_SIGNAL)
        if not running or time.time() > give_up:
            for future in running:
                future.cancel()
            return
        done, _ = wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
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
                if len(part.incidents) < _MAX_INCIDENTS:
                    part.incidents.append(f"a worker {how} on {_cases(indices)}, which ran again")
                # Halving finds the case that is to blame, if one is.
                if len(indices) > 1:
                    queue.extendleft([indices[len(indices) // 2 :], indices[: len(indices) // 2]])
                elif losses[indices.start]:
                    yield _lost_case(plan, indices.start, "timeout" if hung else "crash", f"the worker {how}")
                else:
                    losses[indices.start] += 1
                    queue.appendleft(indices)
            else:
                losses_in_a_row = 0
                if batch.left_over:
                    queue.append(batch.left_over)
                yield batch.tally


def _ranges(plan: Plan, workers: int) -> Iterator[range]:
    if plan.engine == "exhaustive":
        return _enumerated_ranges(plan)
    indices = range(plan.shard - 1, sys.maxsize if plan.cases is None else plan.cases, plan.shards)
    size = _BATCH_CASES[plan.engine]
    if plan.engine == "random":
        size = max(1, min(size, len(indices) // (4 * workers)))
    return (indices[start : start + size] for start in range(0, len(indices), size))


def _enumerated_ranges(plan: Plan) -> Iterator[range]:
    """Most indices hold no program, so `--cases` has to count those that do as it goes."""
    sizes = range(1, (plan.max_statements or 0) + 1)
    end, remaining = sum(map(enumeration.places, sizes)) or sys.maxsize, plan.cases
    step = -(-_BATCH_CASES["exhaustive"] // plan.shards) * plan.shards
    for start in range(0, end, step):
        stop = min(end, start + step)
        if remaining is not None:
            occupied = [index for index in range(start, stop) if enumeration.program_at(index)]
            stop, remaining = next(iter(occupied[remaining:]), stop), remaining - len(occupied)
        if indices := range(start + plan.shard - 1, stop, plan.shards):
            yield indices
        if remaining is not None and remaining <= 0:
            return


def _cases(indices: range) -> str:
    return f"case {indices.start}" if len(indices) == 1 else f"cases {indices.start} to {indices[-1]}"


def _lost_case(plan: Plan, index: int, kind: str, explanation: str) -> Tally:
    examiner = Examiner(plan, Runner())
    # Hypothesis's cases are not derived from their index, so there the incident is all that is known.
    if plan.engine != "hypothesis" and (program := worker.program_at(plan, index)):
        examiner.record_loss(program, index, kind, f"{explanation} each time that it ran this case")
    return examiner.take()
