"""From a tally of reduced examples to the summary and the case files. A run and a merge both end here."""

from pathlib import Path
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from harness import __version__
from harness.campaign import folder as output
from harness.campaign.assessment import priority_of
from harness.campaign.buckets import Bucket, Sample
from harness.campaign.claims import claims_of
from harness.campaign.coverage import Coverage
from harness.campaign.health import problems_of
from harness.campaign.history import History
from harness.campaign.summary import ComparedPair, DivergenceGroup, Finding, Mixture, Part, Priority, Summary
from harness.campaign.tally import Tally
from harness.dedup.signature import to_words
from harness.reduce.program_passes import sort_key
from harness.targets.target import CLASSES, Divergence, Failure

G = TypeVar("G", Finding, DivergenceGroup)


def finalize(tally: Tally, parts: list[Part], folder: Path, history: History, fail_on_divergence: bool) -> Summary:
    problems = problems_of(tally, parts)
    for bucket in tally.buckets.values():
        bucket.samples.sort(key=merit)
    failures = {what: bucket for what, bucket in tally.buckets.items() if isinstance(what, Failure)}
    dated = history.continued([_finding(what, bucket) for what, bucket in failures.items()])
    findings = [_saved(each, bucket, folder, problems) for each, bucket in zip(dated, failures.values(), strict=True)]
    divergences = [
        _saved(_divergence(what, bucket), bucket, folder, problems)
        for what, bucket in tally.buckets.items()
        if isinstance(what, Divergence)
    ]
    try:
        if tally.around:
            output.save_unfixed(folder, tally.around)
    except OSError as error:
        problems.append(f"{error.filename} could not be written: {error.strerror}")
    return Summary(
        schedfuzz_version=__version__,
        date=history.date,
        previous=history.dates,
        gone=history.gone(findings, {subject for part in parts for subject in part.subjects}),
        cases=tally.cases,
        seconds=round(sum(part.seconds for part in parts), 2),
        unexamined=tally.unexamined,
        problems=problems,
        claims=claims_of(tally, parts),
        parts=parts,
        targets=list(tally.targets.values()),
        findings=sorted(findings, key=_urgency),
        divergences=sorted(divergences, key=lambda group: (group.subjects, CLASSES.index(group.cls))),
        compared=[ComparedPair(*entry) for entry in tally.compared.items()],
        mixtures=[Mixture(*key, count) for key, count in sorted(tally.mixtures.items())],
        around=tally.around,
        scores=[tally.scores[key] for key in sorted(tally.scores)],
        reach=replace(tally.reach, contexts=Coverage.of(tally.contexts), combinations=Coverage.of(tally.combinations)),
        fail_on_divergence=fail_on_divergence,
    )


def _finding(what: Failure, bucket: Bucket) -> Finding:
    best = bucket.samples[0].example
    return Finding(
        **_common(bucket),
        subject=what.subject,
        kind=what.kind,
        defects=list(what.defects),
        new=not what.defects and not what.known_by,
        first_seen_seconds=bucket.first_seen_seconds,
        first_seen_case=bucket.first_seen_case,
        accepted_by=bucket.accepted_by,
        fixed_by=bucket.fixed_by,
        witness=best.witness,
        bug=what.bug,
        when=list(map(to_words, bucket.signatures)),
        known_by=what.known_by,
        hidden_by=best.hidden_by,
        builds={name: best.verdicts[name] for name in best.builds},
        default_flags=best.default_flags,
        priority=priority_of(best),
    )


def _urgency(finding: Finding) -> tuple[object, ...]:
    """New ones first, then by priority, and then those that more builds have."""
    rank = (*get_args(Priority), None).index(finding.priority)
    return not finding.new, rank, -len(finding.subjects), finding.subject, len(finding.defects), finding.what


def _divergence(what: Divergence, bucket: Bucket) -> DivergenceGroup:
    better, causes = dict(sorted(bucket.better.items())), dict(sorted(bucket.causes.items()))
    return DivergenceGroup(**_common(bucket), subjects=what.subjects, cls=what.cls, better=better, defects=causes)


def _common(bucket: Bucket) -> dict[str, Any]:
    best = bucket.samples[0].example
    examples = [sample.example for sample in bucket.samples]
    return {"count": max(bucket.count, 1), "statements": best.statements, "program": best.program, "examples": examples}


def _saved(group: G, bucket: Bucket, folder: Path, problems: list[str]) -> G:
    case, *files = [output.case_path(group.what)]
    try:
        case, *files = output.save(folder, group.what, bucket)
    except OSError as error:
        problems.append(f"{error.filename} could not be written: {error.strerror}")
    return replace(group, case=case, files=tuple(files))


def merit(sample: Sample) -> tuple[object, ...]:
    """The example that was tried on each optimization and build leads. Inputs are worth one more statement."""
    example = sample.example
    has_inputs = bool(example.witness and example.witness.get("inputs") is not None)
    size, is_studied = (
        example.statements - has_inputs,
        bool(example.hidden_by or example.builds or example.default_flags),
    )
    return not example.reduced, not is_studied, size, not has_inputs, sort_key(sample.program), sample.rank()
