"""Adds up the summaries of shards, engines or whole runs. No subject runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from msgspec.structs import replace

from harness.campaign.buckets import Bucket, Sample, add_buckets, join_kinds_of_defects
from harness.campaign.finalizing import finalize
from harness.campaign.history import History, date_of, merged_keys
from harness.campaign.summary import DivergenceGroup, Finding, KnownBug, Part, Summary, read_summary
from harness.campaign.tally import Tally
from harness.dedup.signature import from_words
from harness.language.syntax.parser import parse
from harness.targets.table import kind_of
from oracles.errors import InputError

StoredRun = tuple[Summary, Path]


def read_run(source: Path) -> StoredRun:
    """From an output folder, or its `summary.json`. One that has no date is as old as its file."""
    path = source / "summary.json" if source.is_dir() else source
    summary = _checked(path)
    return replace(summary, date=summary.date or date_of(path.stat().st_mtime)), path.parent


def read_runs(sources: Sequence[Path]) -> list[StoredRun]:
    """Refuses what cannot be added up."""
    runs = [read_run(source) for source in sources]
    if len({(each.program, each.target, each.fixed_by) for summary, _ in runs if (each := summary.around)}) > 1:
        raise InputError("runs with --around can be merged only if they have the same case, target and fix")
    for one, other in combinations([part for summary, _ in runs for part in summary.parts], 2):
        if _cases_of(one) == _cases_of(other) and (one.shards != other.shards or one.shard == other.shard):
            raise InputError(f"cases of the {one.engine} run with seed {one.seed} are given twice")
    return runs


def merge(runs: Sequence[StoredRun], folder: Path, whole: bool, earlier: Sequence[Summary] = ()) -> Summary:
    """If the result is meant to be `whole`, a missing shard fails its health checks."""
    tally, summaries = Tally(), [summary for summary, _ in runs]
    keys = merged_keys([summary.findings for summary in summaries])
    for summary, source in runs:
        targets = {target.name: target for target in summary.targets}
        scores = {(score.subject, score.strategy): score for score in summary.scores}
        compared = {pair.subjects: pair.cases for pair in summary.compared}
        mixtures = {(each.subject, each.defects): each.count for each in summary.mixtures or ()}
        contexts = summary.reach.contexts.cases()
        part = Tally(summary.cases, {}, targets, scores, summary.reach, contexts, compared, mixtures)
        part.around = summary.around
        tally.add(replace(part, unexamined=summary.unexamined, combinations=summary.reach.combinations.cases()))
        add_buckets(tally.buckets, [(keys.get(g.what, g.what), _bucket(g, source)) for g in summary.groups])
    if all(summary.mixtures is not None for summary in summaries):  # Those of earlier releases stay whole.
        join_kinds_of_defects(tally.buckets)
    parts = [part for summary in summaries for part in summary.parts]
    history = History([*earlier], max(summary.date for summary in summaries), carried=summaries)
    merged = finalize(tally, parts, folder, history, any(summary.fail_on_divergence for summary in summaries))
    return replace(
        merged,
        bugs=_bugs(summaries),
        also={name: version for summary in summaries for name, version in summary.also.items()},
        problems=[*merged.problems, *(_missing_shards(parts) if whole else ())],
        replay_failed=any(summary.replay_failed for summary in summaries),
    )


def _bugs(summaries: Sequence[Summary]) -> list[KnownBug]:
    bugs: dict[str, KnownBug] = {}
    for bug in (bug for summary in summaries for bug in summary.bugs):
        if (other := bugs.setdefault(bug.name, bug)) is not bug:
            seen, fixed = bug.seen or other.seen, bug.seems_fixed and other.seems_fixed
            bugs[bug.name] = replace(other, count=bug.count + other.count, seen=seen, seems_fixed=fixed)
    return list(bugs.values())


def _cases_of(part: Part) -> tuple[object, ...]:
    """Parts with the same are shards of one run."""
    return part.engine, part.seed, tuple(part.subjects), tuple(part.features), part.by_constructs


def _bucket(group: Finding | DivergenceGroup, source: Path) -> Bucket:
    """The files beside its case come along, if they are there. A summary cannot name a file elsewhere."""
    stem, files = group.case.removesuffix(".case"), {}
    for name in group.files:
        suffix, path = name.removeprefix(stem), (source / name).resolve()
        if re.fullmatch(r"(\.[\w-]+)+", suffix) and path.is_relative_to(source.resolve()) and path.is_file():
            files[suffix] = path.read_bytes()
    samples = [Sample(each, parse(each.program), each.observation(group.what)) for each in group.examples]
    samples[0] = replace(samples[0], seen=replace(samples[0].seen, files=files))
    if isinstance(group, DivergenceGroup):
        return Bucket(group.count, samples, better=group.better, causes=group.defects)
    first, signatures = (group.first_seen_seconds, group.first_seen_case), tuple(map(from_words, group.when))
    return Bucket(
        group.count, samples, *first, accepted_by=group.accepted_by, fixed_by=group.fixed_by, signatures=signatures
    )


def _checked(path: Path) -> Summary:
    summary = read_summary(path)
    for group in summary.groups:
        if not group.examples:
            raise InputError(f"{path}: the entry for {group.case} has no usable example")
        for example in group.examples:
            parse(example.program, f"{path}: an example of {group.case}")
            kind_of(example.target_kind).checked(example.variant, may_be_general=True)
    return summary


def _missing_shards(parts: list[Part]) -> Iterator[str]:
    present = defaultdict(set)
    for part in parts:
        present[_cases_of(part), part.shards].add(part.shard)
    for ((engine, seed, *_), shards), numbers in present.items():
        if len(numbers) < shards:
            yield f"only {len(numbers)} of the {shards} shards of the {engine} run with seed {seed} are here"
