"""Which findings of different runs are one bug, and so what is new, what is still there, and what has gone."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from harness.campaign.summary import Finding, Gone, Summary
from harness.dedup.constructs import constructs_of
from harness.dedup.signature import from_words, matches
from harness.language.syntax.parser import parse
from harness.targets.target import Divergence, Failure


def date_of(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")


def is_same_bug(one: Finding, other: Finding) -> bool:
    """They share a name, a signature or a program, or the signature of one fits the case of the other."""
    if one.subjects.isdisjoint(other.subjects) or (one.what.family, one.defects) != (other.what.family, other.defects):
        return False
    # A finding without a name, as all of release 1.0.0 are, stands for every bug of its subject and kind.
    if one.bug == other.bug or not one.bug or not other.bug:
        return True
    is_shared = any(when in other.when for when in one.when) or not one.programs.isdisjoint(other.programs)
    return is_shared or _fits(one, other) or _fits(other, one)


def _fits(bug: Finding, other: Finding) -> bool:
    fault = from_words(other.examples[0].fault)
    fault = replace(fault, needs=fault.needs or constructs_of(parse(other.program)))
    needed = {name for when in other.when for name in from_words(when).hidden_by}
    if not needed.issubset(bug.hidden_by):
        return False
    return other.examples[0].reduced and any(matches(from_words(when), fault) for when in bug.when)


def merged_keys(runs: Sequence[Sequence[Finding]]) -> dict[Failure | Divergence, Failure]:
    """The key under which each finding merges. Two that one run has told apart stay apart."""
    runs_with: dict[Failure, set[int]] = {}
    findings: dict[Failure, Finding] = {}
    for number, run in enumerate(runs):
        for finding in run:
            runs_with.setdefault(finding.what, set()).add(number)
            findings.setdefault(finding.what, finding)
    keys: dict[Failure | Divergence, Failure] = {}
    # The name that most runs chose wins. Names that people gave are never replaced.
    for what in sorted(findings, key=lambda what: (-len(runs_with[what]), len(what.bug), what)):
        earlier = [key for key in keys.values() if key.bug and key.known_by == what.known_by and _is_ours(what)]
        same = (
            k for k in earlier if runs_with[k].isdisjoint(runs_with[what]) and is_same_bug(findings[k], findings[what])
        )
        keys[what] = next(same, what)
        runs_with[keys[what]] |= runs_with[what]
    return keys


def _is_ours(what: Failure) -> bool:
    """Whether schedfuzz chose its name."""
    return bool(what.bug) and what.known_by in ("", "baseline")


class History:
    def __init__(self, earlier: Sequence[Summary], date: str, carried: Sequence[Summary] = ()) -> None:
        """`carried` are the runs that this one is merged from. What they know of still earlier ones is kept."""
        self.date = date
        self._earlier, self._carried = sorted(earlier, key=lambda summary: summary.date), carried
        self.dates = sorted({*(run.date for run in earlier), *(each for run in carried for each in run.previous)})
        self._sightings = [(each.since or run.date, each) for run in self._earlier for each in run.findings]
        self._sightings += [(each.since, each) for run in carried for each in run.findings if each.since]

    def continued(self, findings: Sequence[Finding]) -> list[Finding]:
        """With the date of each bug's first sighting, and the name that it had."""
        taken, result = {finding.bug for finding in findings}, []
        for finding in findings:
            same = [(date, other) for date, other in reversed(self._sightings) if is_same_bug(finding, other)]
            names = [other.bug for _, other in same if other.bug and _is_ours(finding.what)]
            name = finding.bug if finding.bug in names else next((n for n in names if n not in taken), finding.bug)
            taken.add(name)
            result.append(replace(finding, bug=name, since=min((date for date, _ in same), default=None)))
        return result

    def gone(self, findings: Sequence[Finding], subjects: Collection[str]) -> list[Gone]:
        """Of the subjects that ran. Built-in defects come and go by chance, and are left out."""
        names = {(finding.subject, finding.kind, finding.bug) for finding in findings}
        gone = [each for run in self._carried for each in run.gone if (each.subject, each.kind, each.bug) not in names]
        for run in self._earlier[-1:]:
            for old in run.findings:
                if not old.defects and old.subject in subjects and not any(is_same_bug(old, new) for new in findings):
                    since = old.since or run.date
                    gone.append(Gone(subject=old.subject, kind=old.kind, bug=old.bug, since=since, last_seen=run.date))
        return list(dict.fromkeys(gone))
