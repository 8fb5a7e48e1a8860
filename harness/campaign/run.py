"""A whole run: search, with findings saved as they appear, then reduction, then the summary."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign import folder as output
from harness.campaign import worker
from harness.campaign.batches import Course, run_batches
from harness.campaign.conclusion import conclude
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool, open_pool
from harness.campaign.summary import Part, Summary, write_summary
from harness.campaign.tally import Bucket, Sample, Tally
from harness.engines.table import engine_named
from harness.language.parser import parse
from harness.replay.corpus import Accepted
from harness.targets.target import Divergence, Failure, is_our_fault
from oracles.errors import InputError

_REDUCTION_SECONDS_AFTER_SIGNAL: Final = 3.0


class Progress(Struct, frozen=True):
    tally: Tally
    seconds: float
    #: While reducing: the examples done, and all of them.
    reduced: tuple[int, int] | None = None


def run(plan: Plan, out: Path | None, show: Callable[[Progress], None]) -> tuple[Summary, Path]:
    """Ctrl-C and SIGTERM end the search early; the run still reduces briefly and writes its summary."""
    engine = engine_named(plan.engine)
    if obstacle := engine.obstacle():
        raise InputError(f"the {plan.engine} engine cannot run: {obstacle}")
    if plan.cluster and not engine.runs_on_clusters:
        raise InputError(f"the {plan.engine} engine runs on this machine only; use --shard to spread it")
    accepted, corpus_loaded = Accepted([Path(path) for path in plan.known]), engine.corpus_size(plan)
    plan, total, course, seconds = replace(plan, started=time.time()), Tally(), Course(), 0.0
    with _stop_on_signal() as stop, closing(open_pool(plan)) as pool:
        folder = output.claim(out)
        for tally in run_batches(plan, pool, stop, course):
            for what, bucket in tally.buckets.items():
                if isinstance(what, Failure) and what not in total.buckets:
                    output.save(folder, what, bucket.samples)
            total.add(tally)
            seconds = round(time.time() - plan.started, 2)
            show(Progress(total, seconds))
        if course.ended != "workers-lost":
            for counts in _reduce(plan, pool, total, stop):
                show(Progress(total, seconds, counts))
        for what, bucket in total.buckets.items():
            if isinstance(what, Failure) and not what.defects:
                examples = [sample.example for sample in bucket.samples]
                cases = [accepted.case_for(what, each.variant, parse(each.program), each.outline) for each in examples]
                bucket.accepted_by = str(cases[0]) if all(cases) else None
        part = Part(
            engine=plan.engine, seed=plan.seed, shard=plan.shard, shards=plan.shards,
            subjects=sorted({subject.name for target in plan.targets for subject in target.subjects}),
            features=sorted(plan.features),
            cases=total.cases, seconds=seconds, ended=course.ended, incidents=course.incidents,
            timeout=min(target.timeout for target in plan.targets),
            by_constructs=engine.enumerates and plan.max_statements is None,
            corpus_loaded=corpus_loaded, corpus_saved=engine.corpus_size(plan),
        )  # fmt: skip
        summary = conclude(total, [part], folder, plan.fail_on_divergence)
        write_summary(summary.to_json(), folder)
        return summary, folder


def _reduce(plan: Plan, pool: Pool, total: Tally, stop: threading.Event) -> Iterator[tuple[int, int]]:
    """Each bucket's first sample before any second, and new findings first, in case time runs out."""
    tasks: list[tuple[int, Failure | Divergence, Bucket]] = [
        (position, what, bucket)
        for what, bucket in total.buckets.items()
        for position in range(len(bucket.samples))
        if not is_our_fault(what)  # A case that takes its worker down cannot be reduced in one.
    ]
    tasks.sort(key=lambda task: (task[0], not isinstance(task[1], Failure) or bool(task[1].defects)), reverse=True)
    # Reduction is bounded in steps, which keeps it reproducible. This bounds it where a subject is slow or hangs.
    deadline = time.time() + max((plan.seconds or 0) / 10, *(target.reduction_seconds for target in plan.targets))
    running: dict[Future[Sample], tuple[int, Bucket]] = {}
    everything, give_up = len(tasks), float("inf")
    while (tasks or running) and time.time() < give_up and pool.is_alive():
        if stop.is_set():
            deadline = min(deadline, time.time() + _REDUCTION_SECONDS_AFTER_SIGNAL)
            give_up = deadline + 1
        if time.time() > deadline:
            tasks.clear()
        while tasks and len(running) < 4 * pool.workers:
            position, what, bucket = tasks.pop()
            limit = max(0, deadline - time.time()) + plan.hang_seconds
            future = pool.submit(limit, worker.reduce_sample, plan, bucket.samples[position], what, deadline)
            running[future] = position, bucket
        for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
            position, bucket = running.pop(future)
            if not future.cancelled() and future.exception() is None:
                bucket.samples[position] = future.result()
        yield everything - len(tasks) - len(running), everything


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
