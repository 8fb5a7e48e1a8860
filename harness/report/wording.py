"""What the three reports say alike about a finding or a divergence."""

import shlex
from typing import Final

from harness.campaign.summary import DivergenceGroup, Finding, Summary
from harness.subjects.defects import STORIES, Story
from harness.targets.pipeline.setups import command_flags

MEANINGS: Final = {
    "crash": "The subject raised an error, tripped one of its own assertions, or died.",
    "timeout": "The subject gave no answer in time.",
    "malformed": "The graph that came out cannot be scheduled, or is no longer the same program.",
    "wrong-last-access": "The memory graph ties a read to a last access that misses a later write or call.",
    "not-loop-closed": "A memory state or a value leaves a loop without a proxy.",
    "placement": "A node is lost or doubled, or a fixed node has moved.",
    "dominance-chain": "A read stands outside its bounds.",
    "order": "A node runs before one of its inputs.",
    "stale-read": "A read runs after a write or call that it should have come before.",
    "wrong-result": "The schedule and the program behave differently, and no static oracle says why.",
    "miscompile": "At least one side is wrong.",
    "quality": "Both sides are right, and one is better.",
    "neutral": "Both sides are right, and neither is better.",
}


def status(finding: Finding) -> str:
    if finding.new:
        return "new"
    return "accepted" if finding.accepted_by else "known"


def cause(finding: Finding) -> str:
    if finding.accepted_by:
        return f"accepted by {finding.accepted_by}"
    return " + ".join(finding.defects) or "no known defect explains it"


def story(defect: str) -> Story | None:
    """None for a defect that only another version of this program knows."""
    return next((known for name, known in STORIES.items() if name == defect), None)


def sides(group: DivergenceGroup) -> str:
    return " against ".join(group.subjects)


def command(group: Finding | DivergenceGroup) -> str:
    """Reproduces the best example, when run in the output folder."""
    flags = [command_flags(best.setup, best.other) for best in group.examples[:1]]
    return " ".join(["schedfuzz compare", shlex.quote(group.case), *flags])


def explanation(group: Finding | DivergenceGroup) -> str:
    return group.examples[0].explanation if group.examples else ""


def other_shapes(group: Finding | DivergenceGroup) -> dict[str, str]:
    """Each program with its explanation. Within a new finding, they may be different bugs."""
    others = (example for example in group.examples if example.reduced and example.program != group.program)
    return {example.program: example.explanation for example in others}


def incidents(summary: Summary) -> list[str]:
    return [
        f"{part.engine} engine, shard {part.shard}/{part.shards}: {incident}"
        for part in summary.parts
        for incident in part.incidents
    ]
