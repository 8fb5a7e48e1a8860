"""From a tally of reduced examples to the summary and the case files. A run and a merge both end here."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness import __version__
from harness.campaign import folder as output
from harness.campaign.buckets import Bucket, Sample
from harness.campaign.claims import claims_of
from harness.campaign.contexts import Contexts
from harness.campaign.doubts import doubts_of
from harness.campaign.history import History
from harness.campaign.summary import ComparedPair, DivergenceGroup, Finding, Mixture, Part, Summary
from harness.campaign.tally import Tally
from harness.language.parser import parse
from harness.reduce.program_passes import sort_key
from harness.targets.target import CLASSES, Divergence, Failure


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
        claims=claims_of(tally, parts),
        parts=parts,
        targets=list(tally.targets.values()),
        findings=sorted(findings, key=lambda each: (not each.new, each.subject, len(each.defects), each.what)),
        divergences=sorted(divergences, key=lambda group: (group.subjects, CLASSES.index(group.cls))),
        compared=[ComparedPair(*entry) for entry in tally.compared.items()],
        mixtures=[Mixture(*key, count) for key, count in sorted(tally.mixtures.items())],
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
    """Inputs that show the fault are worth one more statement."""
    example = sample.example
    has_inputs = bool(example.witness and example.witness.get("inputs") is not None)
    size = example.statements - has_inputs
    return not example.reduced, size, not has_inputs, sort_key(parse(example.program)), sample.rank
