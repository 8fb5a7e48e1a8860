"""Adds up the summaries of shards, engines or whole runs. No subject runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from harness.campaign.conclusion import conclude
from harness.campaign.summary import Part, Summary, read_summary
from harness.campaign.tally import Tally
from harness.language.parser import parse
from oracles.errors import InputError


def read_summaries(sources: Sequence[Path]) -> list[Summary]:
    """From output folders, or their `summary.json` files. Refuses what cannot be added up."""
    summaries = [_checked(source / "summary.json" if source.is_dir() else source) for source in sources]
    for one, other in combinations([part for summary in summaries for part in summary.parts], 2):
        same_cases = (one.engine, one.seed, one.subjects) == (other.engine, other.seed, other.subjects)
        if same_cases and (one.shards != other.shards or one.shard == other.shard):
            raise InputError(f"cases of the {one.engine} run with seed {one.seed} are given twice")
    return summaries


def merge(summaries: Sequence[Summary], folder: Path, whole: bool) -> Summary:
    """If the result is meant to be `whole`, a missing shard is a doubt."""
    tally = Tally()
    for summary in summaries:
        tally.add(Tally.of(summary))
    parts = [part for summary in summaries for part in summary.parts]
    merged = conclude(tally, parts, folder, None, any(summary.fail_on_divergence for summary in summaries))
    merged.replay_failed = any(summary.replay_failed for summary in summaries)
    merged.doubts += _missing_shards(parts) if whole else ()
    return merged


def _checked(path: Path) -> Summary:
    summary = read_summary(path)
    for group in (*summary.findings, *summary.divergences):
        if not group.examples or (group in summary.divergences and not all(each.other for each in group.examples)):
            raise InputError(f"{path}: the entry for {group.case} has no usable example")
        for example in group.examples:
            parse(example.program, f"{path}: an example of {group.case}")
    return summary


def _missing_shards(parts: list[Part]) -> Iterator[str]:
    present = defaultdict(set)
    for part in parts:
        present[part.engine, part.shards, tuple(part.subjects)].add(part.shard)
    for (engine, shards, _), numbers in present.items():
        if len(numbers) < shards:
            yield f"only {len(numbers)} of the {shards} shards of the {engine} run are here"
