"""From a tally of reduced examples to the summary and the case files. A run and a merge both end here."""

from pathlib import Path
from typing import Final

from harness.campaign import folder as output
from harness.campaign.summary import Example, Finding, Part, Summary
from harness.campaign.tally import Tally, failure_of, rank
from harness.generate import enumeration
from harness.language.parser import parse
from harness.reduce.program_passes import sort_key
from harness.replay.corpus import Accepted
from harness.targets.pipeline.attribution import HARNESS
from harness.targets.pipeline.divergence import CLASSES

# `unaware` fails on about every third case, so this many without a failure mean that the judge is blind.
_CONTROL_CASES: Final = 1000


def conclude(
    tally: Tally, parts: list[Part], folder: Path, accepted: Accepted | None, fail_on_divergence: bool
) -> Summary:
    for group in tally.groups():
        group.examples.sort(key=_merit)
        output.save(folder, group)
    for finding in tally.findings.values():
        if finding.new:
            finding.accepted_by = _accepting_case(finding, accepted) if accepted else None
            finding.new = finding.accepted_by is None
    for group in tally.divergences.values():
        group.better, group.defects = dict(sorted(group.better.items())), dict(sorted(group.defects.items()))
    return Summary(
        cases=tally.cases,
        seconds=round(sum(part.seconds for part in parts), 2),
        doubts=_doubts(tally, parts),
        claims=_claims(tally, parts),
        parts=parts,
        findings=sorted(tally.findings.values(), key=_reading_order),
        divergences=sorted(tally.divergences.values(), key=lambda group: (group.subjects, CLASSES.index(group.cls))),
        scores=[tally.scores[key] for key in sorted(tally.scores)],
        reach=tally.reach,
        fail_on_divergence=fail_on_divergence,
    )


def _accepting_case(finding: Finding, accepted: Accepted) -> str | None:
    cases = [
        accepted.case_for(
            example.setup.name if finding.kind == "wrong-result" else finding.subject,
            finding.kind,
            parse(example.program),
            example.signature if finding.kind == "crash" else "",
        )
        for example in finding.examples
    ]
    return str(cases[0]) if all(cases) else None


def _merit(example: Example) -> tuple[object, ...]:
    """Size wins over a concrete witness."""
    has_inputs = bool(example.witness and example.witness.get("inputs") is not None)
    return example.statements, not has_inputs, sort_key(parse(example.program)), rank(example)


def _reading_order(finding: Finding) -> tuple[object, ...]:
    return not finding.new, finding.subject, len(finding.defects), failure_of(finding)


def _doubts(tally: Tally, parts: list[Part]) -> list[str]:
    doubts = [f"the {part.engine} engine lost its workers for good" for part in parts if part.ended == "workers-lost"]
    if not tally.cases:
        doubts.append("nothing was checked")
    else:
        idle = [part for part in parts if not part.cases and part.ended == "time"]
        doubts += [f"the {part.engine} engine checked nothing" for part in idle]
    if tally.reach.control_cases >= _CONTROL_CASES and not any(f.subject == "unaware" for f in tally.findings):
        doubts.append(f"the control `unaware` never failed in {tally.reach.control_cases:,} cases")
    return doubts


def _claims(tally: Tally, parts: list[Part]) -> list[str]:
    """What the sizes that were enumerated to the last program show. One shard alone finishes no size."""
    runs = [part for part in parts if part.engine == "exhaustive"]
    if not runs or any((run.subjects, run.shards) != (runs[0].subjects, runs[0].shards) for run in runs):
        return []
    bound = 0
    if len({run.shard for run in runs}) == len(runs):
        while tally.reach.visited.get(bound + 1) == enumeration.places(bound + 1):
            bound += 1
    programs = sum(count for size, count in tally.reach.enumerated.items() if size <= bound)
    if not programs:
        return ["no size was enumerated in full, so there is no claim"]
    failing = {subject for subject, size in tally.reach.smallest_failures.items() if size <= bound}
    clean = [subject for subject in runs[0].subjects if subject not in failing and HARNESS not in failing]
    extent = f"all {programs:,} programs of up to {bound} statements"
    faulty = [subject for subject in runs[0].subjects if subject not in clean]
    return [
        *[f"no violation in {extent}: {', '.join(clean)}"] * bool(clean),
        *[f"violations among {extent}: {', '.join(faulty)}"] * bool(faulty),
    ]
