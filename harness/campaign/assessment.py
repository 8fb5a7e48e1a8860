"""How much a finding matters: what hides it, how the `--also` builds fare, and whether it needs any flag."""

import time
from contextlib import suppress

from msgspec.structs import replace

from harness.campaign.buckets import Sample
from harness.campaign.reduced import with_verdicts
from harness.campaign.reruns import OutOfTime, Reruns
from harness.campaign.summary import Example, Priority
from harness.targets.sessions import Sessions


def assessed(sessions: Sessions, sample: Sample, deadline: float) -> Sample:
    """`sessions` are those of the targets and of the `--also` builds."""
    if time.time() > deadline:
        return sample
    if not sample.example.hidden_by and sample.failure.kind != "timeout":
        with suppress(OutOfTime):
            hidden_by = Reruns(sessions, sample.seen, deadline).hiding(sample.program, None)
            sample = sample.updated(hidden_by=tuple(sorted(hidden_by)))
    sample = with_verdicts(sessions, sample)
    if tried := sessions.targets[sample.example.target].under_default_flags(sample.program, sample.seen):
        default_flags, files = tried
        sample = replace(sample, seen=replace(sample.seen, files=sample.seen.files | files))
        return sample.updated(default_flags=default_flags)
    return sample


def priority_of(example: Example) -> Priority | None:
    """By how easily a user meets the failure. Only one that has a standalone program for a VM has a priority."""
    if example.default_flags and example.default_flags.fails:
        return "high"
    if "fails_alone" not in example.evidence:
        return None
    return "medium" if example.evidence["fails_alone"] else "low"
