"""Recognises a finding as one of the bugs whose cases ship with schedfuzz."""

from msgspec import Struct

from harness.campaign.buckets import Sample
from harness.campaign.reruns import failure_in
from harness.dedup.signature import Signature, hiding_any, matches
from harness.replay.accepted import AcceptedBug, accepted_bugs
from harness.replay.corpus import bundled
from harness.targets.sessions import Sessions
from harness.targets.target import Job, Variant


class BundledBug(Struct, frozen=True):
    name: str
    #: One for each form in which it has been seen.
    signatures: tuple[Signature, ...]


def bundled_bug(sessions: Sessions, sample: Sample, fault: Signature, found: Signature) -> BundledBug | None:
    """The one that fits a reduced case, if its own case fails on that build too. `found` is the `fault`'s signature."""
    folder, by_name = bundled() / sample.example.target_kind, dict[str, list[AcceptedBug]]()
    for case in accepted_bugs([folder] if folder.is_dir() else []):
        if case.expected.kind == sample.failure.kind:
            by_name.setdefault(case.name, []).append(case)
    for name, cases in by_name.items():
        signatures = tuple(dict.fromkeys(each for case in cases for each in case.signatures))
        fits = any(matches(each, fault) for each in signatures) and found.hidden_by <= hiding_any(signatures)
        if fits and any(_fails(sessions, case, sample) for case in cases):
            return BundledBug(name, signatures)
    return None


def _fails(sessions: Sessions, case: AcceptedBug, like: Sample) -> bool:
    build, what = like.seen.variant.target, like.failure.unlabelled
    job = Job(case.programs[0], Variant(build, case.expected.variant.settings), seeking=what)
    return failure_in(next(sessions.results(build, [job])), what) is not None
