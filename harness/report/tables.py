"""A summary's numbers, arranged by subject."""

from collections import Counter

from msgspec import Struct

from harness.analysis.shapes import FEATURES, SHAPES
from harness.campaign.summary import Finding, Summary
from harness.subjects.catalogue import DESCRIPTIONS, REFERENCE, defects_of
from harness.subjects.defects import STORIES
from harness.targets.table import DEFAULT
from harness.targets.target import Score


class DefectTally(Struct, frozen=True):
    name: str
    #: The cases in which it was a cause, alone or with others.
    cases: int
    #: The simplest finding that shows it.
    finding: Finding | None


class SubjectTally(Struct, frozen=True):
    name: str
    description: str
    defects: list[DefectTally]
    #: New findings, and those that a corpus or another build makes known.
    unexplained: list[Finding]

    @property
    def is_clean(self) -> bool:
        """Whether it showed no fault, and has none that we know of."""
        return not self.defects and not self.unexplained


def subject_tallies(summary: Summary) -> list[SubjectTally]:
    """Every subject that ran, with the defects that it showed and those that it has but did not show."""
    names = [name for part in summary.parts if part.cases for name in part.subjects]
    names += [finding.subject for finding in summary.findings]
    tallies = [_subject_tally(name, summary) for name in sorted(set(names))]
    return sorted(tallies, key=lambda tally: (not tally.unexplained, not tally.defects))


def _subject_tally(name: str, summary: Summary) -> SubjectTally:
    findings = [finding for finding in summary.findings if finding.subject == name]
    base, *repairs = name.split("+")
    unrepaired = [] if "all" in repairs else [defect for defect in defects_of(base) if defect not in repairs]
    cases = Counter({defect.value: 0 for defect in unrepaired if STORIES[defect].breaks_correctness})
    simplest: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (len(finding.defects), finding.statements)):
        for defect in finding.defects:
            cases[defect] += finding.count
            simplest.setdefault(defect, finding)
    for mixture in summary.mixtures or ():
        cases.update(dict.fromkeys(mixture.defects if mixture.subject == name else (), mixture.count))
    defects = [DefectTally(defect, count, simplest.get(defect)) for defect, count in cases.most_common()]
    description = "" if repairs else DESCRIPTIONS.get(name, "")
    return SubjectTally(name, description, defects, [finding for finding in findings if not finding.defects])


def builds(summary: Summary) -> list[str]:
    """The whole compilers that were fuzzed, or that findings were tried on."""
    return sorted({*(target.name for target in summary.targets), *summary.also} - {DEFAULT})


def scores_by_subject(summary: Summary) -> dict[str, dict[str, Score]]:
    """By subject and then strategy, with `reference` first as the yardstick."""
    table: dict[str, dict[str, Score]] = {}
    for score in sorted(summary.scores, key=lambda score: (score.subject != REFERENCE, score.subject)):
        table.setdefault(score.subject, {})[score.strategy] = score
    return table


def features_in_play(summary: Summary) -> list[str]:
    """The shapes of graphs, and those features of the language that some part drew from."""
    drawn = {feature for part in summary.parts for feature in part.features}
    return [name for name in FEATURES if name in SHAPES or name in drawn]


def feature_pairs(summary: Summary) -> dict[tuple[str, str], bool]:
    """For each pair of features, whether some case had both."""
    features = features_in_play(summary)
    return {
        (one, other): other in summary.reach.feature_pairs.get(one, ())
        for position, one in enumerate(features)
        for other in features[position + 1 :]
    }
