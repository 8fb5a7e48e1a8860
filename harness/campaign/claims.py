"""What `exhaustive` has shown. A claim names its programs, its variants and its subjects, and holds for no others."""

from collections.abc import Iterator

from harness.campaign.summary import Enumerated, Part
from harness.campaign.tally import Tally
from harness.engines.exhaustive import BY_CONSTRUCTS, BY_STATEMENTS, Enumeration
from harness.engines.table import ENGINES, engine_named
from harness.targets.target import HARNESS, Failure


def claims_of(tally: Tally, parts: list[Part]) -> list[str]:
    runs = [part for part in parts if part.engine in ENGINES and engine_named(part.engine).enumerates]
    failed = {what.subject for what in tally.buckets if isinstance(what, Failure)}
    return [
        *_claims(BY_CONSTRUCTS, tally.reach.skeletons, [run for run in runs if run.by_constructs], failed),
        *_claims(BY_STATEMENTS, tally.reach, [run for run in runs if not run.by_constructs], failed),
    ]


def _claims(enumeration: Enumeration, done: Enumerated, runs: list[Part], failed: set[str]) -> Iterator[str]:
    """Only sizes that were enumerated to the last program count. One shard alone finishes none."""
    if len({(*run.subjects, run.shards, run.scope) for run in runs}) != 1:
        return
    bound = enumeration.smallest - 1
    if len({run.shard for run in runs}) == len(runs):
        while done.visited.get(bound + 1) == enumeration.indices(bound + 1):
            bound += 1
    programs = sum(count for size, count in done.enumerated.items() if size <= bound)
    if not programs:
        yield "no size was enumerated in full, so there is no claim"
        return
    extent = enumeration.extent(programs, bound) + (f", with {runs[0].scope} only" if runs[0].scope else "")
    unjudged = sum(count for size, count in done.unjudged.items() if size <= bound)
    if unjudged == programs:
        yield "no program got a verdict, so there is no claim"
        return
    extent += f", but for {unjudged:,} that got no verdict" if unjudged else ""
    within = {subject for subject, size in done.smallest_failures.items() if size <= bound}
    verdicts: dict[str, list[str]] = {}
    for subject in runs[0].subjects:
        if within & {subject, HARNESS}:
            verdict = f"violations among {extent}"
        elif subject in failed:
            verdict = f"violations, though none in {extent}"
        else:
            verdict = f"no violation in {extent}"
        verdicts.setdefault(verdict, []).append(subject)
    yield from (f"{verdict}: {', '.join(subjects)}" for verdict, subjects in sorted(verdicts.items()))
