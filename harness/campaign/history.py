"""A run among earlier ones: what is new, what is still there and since when, and what has gone."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from harness.campaign.buckets import Buckets
from harness.campaign.identity import Identity
from harness.campaign.summary import Finding, Gone, Summary
from harness.targets.target import Failure


def date_of(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")


class History:
    def __init__(self, earlier: Sequence[Summary], date: str, carried: Sequence[Summary] = ()) -> None:
        """`carried` are the runs that this one is merged from. What they know of still earlier ones is kept."""
        self.date = date
        self._earlier, self._carried = sorted(earlier, key=lambda summary: summary.date), carried
        self.dates = sorted({*(run.date for run in earlier), *(each for run in carried for each in run.previous)})
        self._sightings = [(f.since or run.date, Identity.of(f)) for run in self._earlier for f in run.findings]
        self._sightings += [(f.since, Identity.of(f)) for run in carried for f in run.findings if f.since]

    def renamed(self, buckets: Buckets) -> Buckets:
        """A bug keeps the name that it had, even if tonight's experiments describe it in other words."""
        renamed: Buckets = {}
        for what, bucket in buckets.items():
            key = what
            if isinstance(what, Failure) and what.bug and what.excuse in ("", "baseline"):
                own = Identity(what, bucket.rules, [sample.example for sample in bucket.samples])
                names = [other.what.bug for _, other in reversed(self._sightings) if own.is_same(other)]
                free = (
                    each for name in names if name and (each := replace(what, bug=name)) not in {*buckets, *renamed}
                )
                key = what if what.bug in names else next(free, what)
            renamed[key] = bucket
        return renamed

    def dated(self, finding: Finding) -> Finding:
        own = Identity.of(finding)
        return replace(finding, since=min((at for at, other in self._sightings if own.is_same(other)), default=None))

    def gone(self, findings: Sequence[Finding], subjects: Collection[str]) -> list[Gone]:
        """Of the subjects that ran. Mixtures of built-in defects come and go by chance, and are left out."""
        present = [Identity.of(finding) for finding in findings]
        names = {(finding.subject, finding.kind, finding.bug) for finding in findings}
        gone = [each for run in self._carried for each in run.gone if (each.subject, each.kind, each.bug) not in names]
        for run in self._earlier[-1:]:
            for old in run.findings:
                if not old.defects and old.subject in subjects and not any(map(Identity.of(old).is_same, present)):
                    since = old.since or run.date
                    gone.append(Gone(subject=old.subject, kind=old.kind, bug=old.bug, since=since, last_seen=run.date))
        return list(dict.fromkeys(gone))
