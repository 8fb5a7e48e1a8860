"""A night's search: each engine in turn for its share of the time, merged into one result."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from harness.campaign.merging import Run, merge
from harness.campaign.plan import Plan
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


def search(plan: Plan, folder: Path, replay_failed: bool, run: Callable[[Plan, Path], Run]) -> Summary:
    shares = {name: share for name, (_, share) in ENGINES.items() if name not in left_out(plan)}
    runs = []
    for engine, share in shares.items():
        turn = replace(plan, engine=engine, seconds=(plan.seconds or 0) * share / sum(shares.values()))
        runs.append(run(turn, folder / "engines" / engine))
        if runs[-1][0].parts[0].ended == "interrupted":
            break
    merged = replace(merge(runs, folder, whole=False), replay_failed=replay_failed)
    write_summary(merged.to_json(), folder)
    return merged
