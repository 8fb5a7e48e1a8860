"""A night's search: each engine in turn for its share of the time, merged into one result."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.campaign.health import unreached_optimizations
from harness.campaign.merging import StoredRun, merge
from harness.campaign.plan import Plan
from harness.campaign.run import check as check_run
from harness.campaign.summary import Summary, write_summary
from harness.engines.table import ENGINES, engine_named

# The share of the time that is kept for sorting and reducing after the last search, and its limit in seconds.
_RESERVE: Final = 0.2
_MOST_RESERVED: Final = 900.0


def left_out(plan: Plan) -> dict[str, str]:
    """The engines that cannot serve this night, each with the reason."""
    reasons = {}
    for name in ENGINES:
        engine = engine_named(name)
        if plan.batch_size > 1 and (engine.is_guided or engine.enumerates):
            reasons[name] = "it gives a live compiler too few programs, or too small ones"
        elif plan.cluster and not engine.runs_on_clusters:
            reasons[name] = "it runs on this machine only"
        elif obstacle := engine.obstacle():
            reasons[name] = obstacle
    return reasons


def check(plan: Plan) -> None:
    """Refuses now whatever would stop the night halfway."""
    for engine in ENGINES.keys() - left_out(plan):
        check_run(replace(plan, engine=engine))


def begun(plan: Plan) -> Plan:
    """From now on all counts against its time: the replay, the searches, and what follows each."""
    return plan if plan.seconds is None else replace(plan, ends=time.time() + plan.seconds)


def _turns(plan: Plan, shares: Mapping[str, float]) -> Iterator[tuple[str, Plan]]:
    """Each gets its share of what is left once the one before it has ended."""
    waiting, cases = dict(shares), plan.cases
    for engine in shares:
        part = waiting[engine] / sum(waiting.values())
        del waiting[engine]
        turn = replace(plan, engine=engine)
        if plan.seconds is not None:
            left = max(plan.ends - time.time(), 0)
            turn = replace(turn, seconds=part * (left - min(left * _RESERVE, _MOST_RESERVED)))
        if cases is not None:
            turn = replace(turn, cases=round(cases * part))
            cases -= round(cases * part)
        # A part without cases would have tested nothing, and so could not be trusted.
        if turn.cases != 0 or (plan.cases == 0 and not waiting):
            yield engine, turn


def search(
    plan: Plan, folder: Path, replayed: int, earlier: Sequence[Summary], run: Callable[[Plan, Path], StoredRun]
) -> Summary:
    """`replayed` is the exit code of the replay. A signal ends the night, and then the part that it met says so."""
    shares = {name: share for name, (_, share) in ENGINES.items() if name not in left_out(plan)}
    runs = []
    for engine, turn in _turns(plan, shares):
        runs.append(run(turn, folder / "engines" / engine))
        summary = runs[-1][0]
        problems = [*summary.parts[0].problems, *unreached_optimizations(turn, summary.reach)]
        summary.parts[0] = replace(summary.parts[0], problems=problems)
        with suppress(OSError):  # The night's own summary will not fit either, and that is reported.
            write_summary(summary.to_json(), runs[-1][1])
        if summary.parts[0].ended == "interrupted":
            break
    if replayed > 1:
        first = runs[0][0].parts[0]
        runs[0][0].parts[0] = replace(first, problems=["the corpus was not replayed in full", *first.problems])
    return replace(merge(runs, folder, whole=False, earlier=earlier), replay_failed=replayed == 1)
