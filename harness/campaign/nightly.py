"""A night's search: each engine in turn for its share of the time, merged into one result."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from harness.campaign.merging import StoredRun, merge
from harness.campaign.plan import Plan
from harness.campaign.run import check as check_run
from harness.campaign.summary import Summary, write_summary
from harness.engines.table import ENGINES, engine_named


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


def search(
    plan: Plan, folder: Path, replayed: int, earlier: Sequence[Summary], run: Callable[[Plan, Path], StoredRun]
) -> Summary:
    """`replayed` is the exit code of the replay. A signal ends the night, and then the part that it met says so."""
    shares = {name: share for name, (_, share) in ENGINES.items() if name not in left_out(plan)}
    runs = []
    for engine, share in shares.items():
        turn = replace(plan, engine=engine, seconds=(plan.seconds or 0) * share / sum(shares.values()))
        runs.append(run(turn, folder / "engines" / engine))
        with suppress(OSError):  # The night's own summary will not fit either, and that is reported.
            write_summary(runs[-1][0].to_json(), runs[-1][1])
        if runs[-1][0].parts[0].ended == "interrupted":
            break
    if replayed > 1:
        first = runs[0][0].parts[0]
        runs[0][0].parts[0] = replace(first, problems=["the corpus was not replayed in full", *first.problems])
    return replace(merge(runs, folder, whole=False, earlier=earlier), replay_failed=replayed == 1)
