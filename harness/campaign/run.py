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
from harness.campaign.batches import run_batches
from harness.campaign.conclusion import conclude
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool, open_pool
from harness.campaign.summary import DivergenceGroup, Example, Finding, Part, Summary
from harness.campaign.tally import Tally, failure_of
from harness.engines import atheris as atheris_engine
from harness.replay.corpus import Accepted
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import HARNESS
from harness.targets.pipeline.matrix import card
from oracles.errors import InputError

# Reduction is bounded in steps, which keeps it reproducible. This bounds it where a subject is slow or hangs.
REDUCTION_SECONDS: Final = 15.0
_REDUCTION_SECONDS_OF_BUILT_INS: Final = 120.0
_REDUCTION_SECONDS_AFTER_SIGNAL: Final = 3.0


class Progress(Struct, frozen=True):
    tally: Tally
    seconds: float
    #: While reducing: the examples done, and all of them.
    reduced: tuple[int, int] | None = None


def run(plan: Plan, out: Path | None, show: Callable[[Progress], None]) -> tuple[Summary, Path]:
    """Ctrl-C and SIGTERM end the search early; the run still reduces briefly and writes its summary."""
    if plan.engine == "atheris":
        atheris_engine.check_installed()
        if plan.cluster:
            raise InputError("the atheris engine runs on this machine only; use --shard to spread it")
    accepted = Accepted([Path(path) for path in plan.known]) if plan.known else None
    plan = replace(plan, started=time.time())
    part = Part(
        engine=plan.engine,
        seed=plan.seed,
        shard=plan.shard,
        shards=plan.shards,
        subjects=_subjects(plan),
        cases=0,
        seconds=0,
        ended="time",
        timeout=plan.timeout,
    )
    total = Tally()
    with _stop_on_signal() as stop, closing(open_pool(plan)) as pool:
        folder = output.claim(out)
        atheris = plan.engine == "atheris"
        for tally in atheris_engine.run_atheris(plan, stop, part) if atheris else run_batches(plan, pool, stop, part):
            for failure, finding in tally.findings.items():
                if failure not in total.findings:
                    output.save(folder, finding)
            total.add(tally)
            part.cases, part.seconds = total.cases, round(time.time() - plan.started, 2)
            show(Progress(total, part.seconds))
        if part.ended != "workers-lost":
            for counts in _reduce(plan, pool, total, stop):
                show(Progress(total, part.seconds, counts))
        summary = conclude(total, [part], folder, accepted, plan.fail_on_divergence)
        summary.save(folder)
        return summary, folder


def _reduce(plan: Plan, pool: Pool, total: Tally, stop: threading.Event) -> Iterator[tuple[int, int]]:
    """Each group's first example before any second, and new findings first, in case time runs out."""
    tasks = [(position, group) for group in total.groups() for position in range(len(group.examples))]
    # A case that takes its worker down cannot be reduced in one.
    tasks = [task for task in tasks if not _is_harness_fault(task[1])]
    tasks.sort(key=lambda task: (task[0], not (isinstance(task[1], Finding) and task[1].new)), reverse=True)
    slow = any(setup.outsiders for setup in card(plan.lineup, "latest", "open").setups)
    deadline = time.time() + (REDUCTION_SECONDS if slow else _REDUCTION_SECONDS_OF_BUILT_INS)
    running: dict[Future[Example], tuple[int, Finding | DivergenceGroup]] = {}
    everything, give_up = len(tasks), float("inf")
    while (tasks or running) and time.time() < give_up and pool.is_alive():
        if stop.is_set():
            deadline = min(deadline, time.time() + _REDUCTION_SECONDS_AFTER_SIGNAL)
            give_up = deadline + 1
        if time.time() > deadline:
            tasks.clear()
        while tasks and len(running) < 4 * pool.workers:
            position, group = tasks.pop()
            failure = failure_of(group) if isinstance(group, Finding) else None
            limit = max(0, deadline - time.time()) + plan.hang_seconds
            future = pool.submit(limit, worker.reduce_example, plan, group.examples[position], failure, deadline)
            running[future] = position, group
        for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
            position, group = running.pop(future)
            if not future.cancelled() and future.exception() is None:
                group.examples[position] = future.result()
        yield everything - len(tasks) - len(running), everything


def _is_harness_fault(group: Finding | DivergenceGroup) -> bool:
    return isinstance(group, Finding) and group.subject == HARNESS and group.kind != "wrong-result"


def _subjects(plan: Plan) -> list[str]:
    cards = [card(plan.lineup, "latest", "open", repaired) for repaired in {False, plan.lineup.is_default}]
    names = dict.fromkeys(name for each in cards for s in each.setups for name in (s.phase, s.scheduler))
    named = plan.lineup.is_default or REFERENCE in (*plan.lineup.phases, *plan.lineup.schedulers)
    return sorted(name for name in names if named or name != REFERENCE)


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
