"""From a tally of reduced examples to the summary and the case files. A run and a merge both end here."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness import __version__
from harness.campaign import folder as output
from harness.campaign.buckets import Bucket, Sample
from harness.campaign.contexts import Contexts
from harness.campaign.doubts import doubts_of
from harness.campaign.history import History
from harness.campaign.summary import DivergenceGroup, Enumerated, Finding, Part, Summary
from harness.campaign.tally import Tally
from harness.engines.exhaustive import BY_CONSTRUCTS, BY_STATEMENTS, Enumeration
from harness.engines.table import ENGINES, engine_named
from harness.language.parser import parse
from harness.reduce.program_passes import sort_key
from harness.targets.target import CLASSES, HARNESS, Divergence, Failure


def conclude(tally: Tally, parts: list[Part], folder: Path, history: History, fail_on_divergence: bool) -> Summary:
    doubts = doubts_of(tally, parts)
    groups = [_saved(folder, what, bucket, doubts) for what, bucket in history.renamed(tally.buckets).items()]
    findings = [history.dated(group) for group in groups if isinstance(group, Finding)]
    divergences = [group for group in groups if isinstance(group, DivergenceGroup)]
    return Summary(
        schedfuzz_version=__version__,
        date=history.date,
        previous=history.dates,
        gone=history.gone(findings, {subject for part in parts for subject in part.subjects}),
        cases=tally.cases,
        seconds=round(sum(part.seconds for part in parts), 2),
        doubts=doubts,
        claims=[
            *_claims(BY_CONSTRUCTS, tally.reach.skeletons, [part for part in parts if part.by_constructs]),
            *_claims(BY_STATEMENTS, tally.reach, [part for part in parts if not part.by_constructs]),
        ],
        parts=parts,
        targets=list(tally.targets.values()),
        findings=sorted(findings, key=lambda each: (not each.new, each.subject, len(each.defects), each.what)),
        divergences=sorted(divergences, key=lambda group: (group.subjects, CLASSES.index(group.cls))),
        scores=[tally.scores[key] for key in sorted(tally.scores)],
        reach=replace(tally.reach, contexts=Contexts.of(tally.contexts)),
        fail_on_divergence=fail_on_divergence,
    )


def _saved(folder: Path, what: Failure | Divergence, bucket: Bucket, doubts: list[str]) -> Finding | DivergenceGroup:
    samples = bucket.samples = sorted(bucket.samples, key=_merit)
    best, (case, *files) = samples[0].example, [output.case_path(what)]
    try:
        case, *files = output.save(folder, what, bucket)
    except OSError as error:
        doubts.append(f"{error.filename} could not be written: {error.strerror}")
    common: dict[str, Any] = {"count": max(bucket.count, 1), "case": case, "files": tuple(files)}
    common |= {"statements": best.statements, "program": best.program, "examples": [each.example for each in samples]}
    if isinstance(what, Divergence):
        better, causes = dict(sorted(bucket.better.items())), dict(sorted(bucket.causes.items()))
        return DivergenceGroup(**common, subjects=what.subjects, cls=what.cls, better=better, defects=causes)
    return Finding(
        **common,
        subject=what.subject,
        kind=what.kind,
        defects=list(what.defects),
        new=not what.defects and not what.excuse,
        first_seen_seconds=bucket.first_seen_seconds,
        first_seen_case=bucket.first_seen_case,
        accepted_by=bucket.accepted_by,
        witness=best.witness,
        bug=what.bug,
        when=[sorted(rule) for rule in bucket.rules],
        excuse=what.excuse,
    )


def _merit(sample: Sample) -> tuple[object, ...]:
    """Size wins over a concrete witness."""
    example = sample.example
    has_inputs = bool(example.witness and example.witness.get("inputs") is not None)
    return not example.reduced, example.statements, not has_inputs, sort_key(parse(example.program)), sample.rank


def _claims(enumeration: Enumeration, done: Enumerated, parts: list[Part]) -> list[str]:
    """What the sizes that were enumerated to the last program show. One shard alone finishes no size."""
    runs = [part for part in parts if part.engine in ENGINES and engine_named(part.engine).enumerates]
    if not runs or any((run.subjects, run.shards) != (runs[0].subjects, runs[0].shards) for run in runs):
        return []
    bound = enumeration.smallest - 1
    if len({run.shard for run in runs}) == len(runs):
        while done.visited.get(bound + 1) == enumeration.places(bound + 1):
            bound += 1
    programs = sum(count for size, count in done.enumerated.items() if size <= bound)
    if not programs:
        return ["no size was enumerated in full, so there is no claim"]
    failing = {subject for subject, size in done.smallest_failures.items() if size <= bound}
    clean = [subject for subject in runs[0].subjects if subject not in failing and HARNESS not in failing]
    extent = enumeration.extent(programs, bound)
    faulty = [subject for subject in runs[0].subjects if subject not in clean]
    claims = {"no violation in": clean, "violations among": faulty}
    return [f"{claim} {extent}: {', '.join(subjects)}" for claim, subjects in claims.items() if subjects]
