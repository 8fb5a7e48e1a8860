"""A whole run: search, with findings saved as they appear, then triage and reduction, then the summary."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign import folder as output
from harness.campaign import worker
from harness.campaign.batches import Course, run_batches
from harness.campaign.finalizing import finalize
from harness.campaign.health import is_pointless, problems_of_part
from harness.campaign.history import History, date_of
from harness.campaign.plan import Plan
from harness.campaign.pools import Pool, finished, open_pool
from harness.campaign.postprocessing import Postprocessing
from harness.campaign.summary import Part, Summary
from harness.campaign.tally import Tally
from harness.engines.table import engine_named
from harness.targets.target import Failure
from oracles.errors import InputError


class Progress(Struct, frozen=True):
    tally: Tally
    seconds: float
    #: What is going on once the search is over.
    doing: str = ""


def check(plan: Plan) -> None:
    """Refuses now whatever would stop the run halfway."""
    engine = engine_named(plan.engine)
    if obstacle := engine.obstacle():
        raise InputError(f"the {plan.engine} engine cannot run: {obstacle}")
    if plan.cluster and not engine.runs_on_clusters:
        raise InputError(f"the {plan.engine} engine runs on this machine only; use --shard to spread it")
    if engine.is_guided:
        plan.engine_cache.mkdir(parents=True, exist_ok=True)


def _prepared(plan: Plan, pool: Pool, stop: Event) -> Plan:
    if not plan.builds and not plan.accepted and not plan.around:
        return plan
    deadline = time.time() + plan.step_seconds
    future = pool.submit(plan.step_seconds + 2 * plan.hang_seconds, worker.prepare, plan, deadline)
    while not finished([future]) and not stop.is_set() and pool.is_alive():
        continue
    if future.done() and not future.cancelled() and future.exception() is None:
        return future.result()
    cases = 0 if plan.around else plan.cases  # Neighbours are run in the way that the case was seen to fail.
    return replace(plan, builds=(), cases=cases, problems=("the other builds and the given cases could not be tried",))


def run(
    plan: Plan, out: Path | None, show: Callable[[Progress], None], stop: Event, earlier: Sequence[Summary] = ()
) -> tuple[Summary, Path]:
    """Once `stop` is set the search ends, and the run reduces briefly. The summary is the caller's to write."""
    check(plan)
    engine = engine_named(plan.engine)
    corpus_loaded, plan = engine.corpus_size(plan), replace(plan, started=time.time())
    total, course, seconds, provisional = Tally(), Course(), 0.0, list[str]()
    with closing(open_pool(plan)) as pool:
        folder = output.claim(out)
        plan = _prepared(plan, pool, stop)
        for tally in run_batches(plan, pool, stop, course):
            for what, bucket in tally.buckets.items():
                if isinstance(what, Failure) and what not in total.buckets:
                    with suppress(OSError):  # It is written again at the end, and an error is reported then.
                        provisional += output.save(folder, what, bucket)
            total.add(tally)
            seconds = round(time.time() - plan.started, 2)
            show(Progress(total, seconds))
            if total.unanswered and is_pointless(plan, total):
                course.ended = "no-answers"
                break
        postprocessing = Postprocessing(plan, pool, total, stop)
        for doing in postprocessing.steps():
            show(Progress(total, seconds, doing))
        ended = "interrupted" if stop.is_set() else course.ended if pool.is_alive() else "workers-lost"
    part = Part(
        engine=plan.engine,
        seed=plan.seed,
        shard=plan.shard,
        shards=plan.shards,
        subjects=sorted({subject.name for target in plan.targets for subject in target.subjects}),
        features=sorted(plan.features),
        cases=total.cases,
        seconds=seconds,
        ended=ended,
        incidents=course.incidents + postprocessing.incidents,
        problems=problems_of_part(plan, total, course),
        timeout=min(target.timeout for target in plan.targets),
        by_constructs=engine.enumerates and plan.max_statements is None,
        scope="; ".join(target.scope for target in plan.composites if target.scope),
        corpus_loaded=corpus_loaded,
        corpus_saved=engine.corpus_size(plan),
    )
    summary = finalize(total, [part], folder, History(earlier, date_of(plan.started)), plan.fail_on_divergence)
    final = {name for group in summary.groups for name in (group.case, *group.files)}
    if all((folder / name).exists() for name in final):
        for name in set(provisional) - final:
            (folder / name).unlink(missing_ok=True)
    also = {target.name: target.version for target in plan.also}
    return replace(summary, bugs=postprocessing.known_bugs(), also=also), folder
