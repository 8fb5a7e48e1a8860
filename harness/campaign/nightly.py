"""A night's search: each engine in turn for its share of the time, merged into one result."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.campaign.folder import claim
from harness.campaign.merging import merge
from harness.campaign.plan import Engine, Plan
from harness.campaign.summary import Summary
from harness.engines import atheris as atheris_engine

# By how soon each finds the known defects (`docs/performance.md`). `exhaustive` does the same every night.
_SHARES: Final[dict[Engine, float]] = {"random": 0.5, "atheris": 0.25, "exhaustive": 0.15, "hypothesis": 0.1}


def prepare(out: Path | None) -> Path:
    """Refuses now whatever would otherwise stop the night halfway."""
    atheris_engine.check_installed()
    return claim(out)


def search(plan: Plan, folder: Path, replay_failed: bool, run: Callable[[Plan, Path], tuple[Summary, Path]]) -> Summary:
    summaries = []
    for engine, share in _SHARES.items():
        turn = replace(plan, engine=engine, seconds=(plan.seconds or 0) * share)
        summaries.append(run(turn, folder / "engines" / engine)[0])
        if summaries[-1].parts[0].ended == "interrupted":
            break
    merged = merge(summaries, folder, whole=False)
    merged.replay_failed = replay_failed
    merged.save(folder)
    return merged
