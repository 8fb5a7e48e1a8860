"""`summary.md`, the job summary for GitHub Actions.

Text from users goes into code spans and fences. Backslashes would not do: GitHub still makes links of
addresses and of `@names` in escaped text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

from harness.campaign.neighbourhood import Neighbourhood
from harness.campaign.summary import Finding, Summary
from harness.report import around, wording
from harness.report.old_against_new import PairReport, pair_reports
from harness.report.tables import SubjectTally, feature_pairs, subject_tallies
from harness.text import counted, first_lines, percent, printable, shortened

# GitHub drops a job summary of more than 1 MiB, so every list and every text has a limit.
_MAX_FINDINGS: Final = 20
_MAX_ITEMS: Final = 60
_MAX_LINES: Final = 40
_MAX_SPAN: Final = 400
_MAX_COMMAND: Final = 1200
_MAX_FENCE: Final = 4000


def job_summary(summary: Summary, folder: Path) -> str:
    return "\n\n".join(_paragraphs(summary, folder)) + "\n"


def _paragraphs(summary: Summary, folder: Path) -> Iterator[str]:
    new = [finding for finding in summary.findings if finding.new]
    yield f"## schedfuzz: {'the run cannot be trusted' if summary.exit_code == 3 else summary.verdict}"
    yield (
        f"{counted(summary.cases, 'case')} in {summary.seconds:,.0f} s: {counted(len(new), 'new finding')}, "
        f"{wording.tally(summary)}. `report.html` has the {'pictures' if wording.has_graphs(summary) else 'rest'}."
    )
    if summary.around:
        yield from _around(summary.around)
    for pair in pair_reports(summary)[:_MAX_FINDINGS]:
        yield from _pair(pair)
    notes = {
        "Problems": summary.problems,
        "Targets": [*wording.targets(summary), *wording.unproven(summary)],
        "Claims": summary.claims,
    }
    notes["Incidents"] = wording.incidents(summary)
    notes["Accepted bugs"] = [f"{bug.name}: {wording.sighting(bug)} {bug.link}".strip() for bug in summary.bugs]
    notes["Gone"] = [
        f"{each.subject}: {each.kind} {each.bug}, last seen {each.last_seen[:10]}" for each in wording.gone(summary)
    ]
    for heading, items in notes.items():
        if items:
            yield f"### {heading}"
            yield "\n".join(f"- {_span(item)}" for item in items[:_MAX_ITEMS])
            yield from _rest(len(items) - _MAX_ITEMS)
    for finding in new[:_MAX_FINDINGS]:
        yield from _finding(finding, summary, folder)
    yield from _rest(len(new) - _MAX_FINDINGS)
    if wording.has_graphs(summary) and (subjects := subject_tallies(summary)):
        yield "### Subjects"
        if faulty := [_subject_row(subject) for subject in subjects if not subject.is_clean]:
            yield from _table(("Subject", "Unexplained", "Known defects (cases)"), faulty)
        if clean := [_span(subject.name) for subject in subjects if subject.is_clean]:
            yield f"No violation: {', '.join(clean)}."
    if summary.divergences:
        yield "### Divergences"
        rows = [
            (" against ".join(map(_span, group.subjects)), _span(group.cls), f"{group.count:,}", _tally(group.better))
            for group in summary.divergences
        ]
        yield "<details><summary>Where two subjects treat a read differently</summary>"
        yield from _table(("Subjects", "Class", "Cases", "Right or better"), rows)
        yield "</details>"
    reach, pairs = summary.reach, feature_pairs(summary)
    if reach.optimizations:
        yield "### Optimizations that fired"
        shares = [(_span(name), percent(count, reach.reported_cases)) for name, count in wording.optimizations(summary)]
        yield from _table(("Optimization", "Share of programs"), shares)
        yield f"{wording.combinations(summary)}."
    if not reach.nodes:
        return
    if reach.hazards:
        yield f"{wording.contexts(summary)}."
    yield (
        f"The generator reached {sum(pairs.values())} of {len(pairs)} pairs of features. "
        f"Cases in which no read can move: {percent(reach.immovable_cases, summary.cases)}. "
        f"Inconclusive executions: {percent(reach.inconclusive, reach.executions)}."
    )


def _around(near: Neighbourhood) -> Iterator[str]:
    yield f"### Around {_span(near.case)}, on {_span(near.target)}"
    yield _fence(first_lines(near.program, _MAX_LINES))
    yield "\n".join(f"- {_span(f'{label}: {text}', _MAX_COMMAND)}" for label, text in around.facts(near).items())
    if near.total.failed:
        headings, rows = around.table(near)
        yield from _table(headings, [[cell and _span(cell) for cell in row] for row in rows])
    if near.unfixed:
        rows = [[_span(each.case), _span(around.changes(each))] for each in near.unfixed]
        yield from _table(("Fails with the fix", "Changes"), rows)


def _pair(pair: PairReport) -> Iterator[str]:
    yield f"### {' against '.join(map(_span, pair.subjects))}: {pair.headline}"
    if group := pair.smallest:
        rows = [(row.cls, f"{row.cases:,}", row.share, row.outcome and _span(row.outcome)) for row in pair.rows]
        yield from _table(("Class", "Cases", "Share", "Which is wrong, or better"), rows)
        yield f"The smallest {group.cls} divergence: {_span(wording.explanation(group) or group.case)}"
        yield _fence(first_lines(group.program, _MAX_LINES))


def _finding(finding: Finding, summary: Summary, folder: Path) -> Iterator[str]:
    yield f"### New: {_span(finding.kind)} in {_span(finding.subject)}"
    facts = [finding.bug, wording.age(finding) if summary.previous else ""]
    if any(facts):
        yield ", ".join(map(_span, filter(None, facts)))
    yield f"{counted(finding.count, 'case')}, such as this one: {_span(wording.explanation(finding) or finding.kind)}"
    yield _fence(first_lines(wording.code(finding, folder), _MAX_LINES))
    if facts := [f"- {label}: {_span(text, _MAX_COMMAND)}" for label, text in wording.facts(finding).items()]:
        yield "\n".join(facts)
    yield "To reproduce it:"
    yield _fence(printable(wording.command(finding, folder)))


def _subject_row(subject: SubjectTally) -> tuple[str, ...]:
    unexplained = [f"**{wording.status(f)}** {_span(f.kind)} ({f.count:,})" for f in subject.unexplained]
    known = _tally({defect.name: defect.cases for defect in subject.defects})
    return _span(subject.name), ", ".join(unexplained) or "none", known


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{_span(name)} ({count:,})" for name, count in counts.items())


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        # A pipe ends a cell even within a code span.
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    yield "\n".join(map(line, (headings, ["---"] * len(headings), *rows[:_MAX_ITEMS])))
    yield from _rest(len(rows) - _MAX_ITEMS)


def _rest(left_out: int) -> list[str]:
    return [f"`report.html` has {left_out:,} more."] if left_out > 0 else []


def _span(text: str, limit: int = _MAX_SPAN) -> str:
    text = shortened(printable(text), limit)
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def _fence(text: str) -> str:
    text = shortened(printable(text, keep="\n"), _MAX_FENCE)
    ticks = _ticks(text, 3)
    return f"{ticks}\n{text}\n{ticks}"


def _ticks(text: str, at_least: int) -> str:
    """More backticks than any run of them in `text`."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
