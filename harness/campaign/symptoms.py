"""One finding for the several ways in which one bug breaks edges."""

from harness.campaign.buckets import Buckets
from harness.targets.edges import EDGE_KINDS, PLAIN_EDGE
from harness.targets.target import Failure


def join_symptoms(buckets: Buckets) -> None:
    """The finding that stays gets the counts and the rules of the others, so it accepts only edges that were seen."""
    broken = [
        what for what, bucket in buckets.items() if isinstance(what, Failure) and what.kind in EDGE_KINDS and what.bug
    ]
    broken.sort(key=lambda what: (PLAIN_EDGE not in buckets[what].rules, EDGE_KINDS.index(what.kind), what))
    kept: list[Failure] = []
    for what in broken:
        if (owner := next((each for each in kept if _explains(each, what, buckets)), None)) is None:
            kept.append(what)
            continue
        bucket, symptom = buckets[owner], buckets.pop(what)
        bucket.count += symptom.count
        bucket.rules = tuple(dict.fromkeys(bucket.rules + symptom.rules))
        bucket.other_rules = tuple([rule for rule in bucket.other_rules if rule not in bucket.rules])


def _explains(owner: Failure, other: Failure, buckets: Buckets) -> bool:
    if (owner.subject, owner.excuse) != (other.subject, other.excuse):
        return False
    is_named_by_a_user = owner.excuse in ("fix", "corpus")
    return owner.bug == other.bug or (not is_named_by_a_user and PLAIN_EDGE in buckets[owner].rules)
