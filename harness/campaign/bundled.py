"""Recognises a finding as one of the bugs whose cases ship with schedfuzz."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign.buckets import Sample
from harness.campaign.reruns import OutOfTime, Reruns
from harness.dedup.signature import Signature, hiding_any, matches
from harness.replay.accepted import AcceptedBug, accepted_bugs
from harness.replay.corpus import bundled
from harness.targets.sessions import Sessions
from harness.targets.target import Variant


class BundledBug(Struct, frozen=True):
    name: str
    #: One for each form in which it has been seen.
    signatures: tuple[Signature, ...]


def bundled_bug(sessions: Sessions, sample: Sample, fault: Signature, deadline: float) -> BundledBug | None:
    """The one that would accept the fault of a reduced case, if a case of its own fails on that build too."""
    with suppress(OutOfTime):
        for name, cases in _cases_by_name(sample).items():
            signatures = tuple(dict.fromkeys(each for case in cases for each in case.signatures))
            if not any(matches(each, fault) for each in signatures):
                continue
            further = fault.hidden_by - hiding_any(signatures)
            for program, settings in dict.fromkeys(
                (case.programs[0], case.expected.variant.settings) for case in cases
            ):
                variant = Variant(sample.seen.variant.target, settings)
                reruns = Reruns(sessions, replace(sample.seen, variant=variant), deadline)
                if next(reruns.trials([program])).faults and reruns.hiding(program, further) == further:
                    return BundledBug(name, signatures)
    return None


def _cases_by_name(like: Sample) -> dict[str, list[AcceptedBug]]:
    """Those for its kind of target and of failure."""
    folder, by_name = bundled() / like.example.target_kind, dict[str, list[AcceptedBug]]()
    for case in accepted_bugs([folder] if folder.is_dir() else []):
        if case.expected.kind == like.failure.kind:
            by_name.setdefault(case.name, []).append(case)
    return by_name
