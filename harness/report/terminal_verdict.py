"""The end of a run on one screen: the verdict, what is new, old against new, and a line for what is known."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

from harness.campaign.summary import Finding, Summary
from harness.report import around, bug_report, wording
from harness.report.old_against_new import PairReport, pair_reports
from harness.report.terminal_run import one_line, show_details
from harness.terminal import say
from harness.text import counted, first_lines, printable, shortened

# With these, a default run takes under thirty lines.
_FINDINGS_IN_FULL: Final = 2
_FINDINGS_NAMED: Final = 8
_PAIRS: Final = 3
_PROGRAM_LINES: Final = 12
_LINE_LENGTH: Final = 400


def show_summary(summary: Summary, folder: Path, *, verbose: bool = False) -> None:
    if verbose:
        show_details(summary, folder)
    _line(f"Verdict: {summary.verdict}", "bold red" if summary.exit_code else "bold green")
    new = [finding for finding in summary.findings if finding.new]
    in_full, named = (len(new), len(new)) if verbose else (_FINDINGS_IN_FULL, _FINDINGS_NAMED)
    for finding in new[:in_full]:
        _show_new(finding, summary, folder)
    say("")
    for finding in new[in_full:named]:
        priority = f", {finding.priority} priority" if finding.priority else ""
        _line(f"{_heading(finding, summary)}{priority}: {folder / finding.case}", "red")
    if len(new) > named:
        say(f"And {len(new) - named} more that are new.", "red")
    if summary.around:
        around.show(summary.around, folder)
    pairs = pair_reports(summary)
    for pair in pairs if verbose else pairs[:_PAIRS]:
        _show_pair(pair, folder)
    if len(pairs) > _PAIRS and not verbose:
        say(f"The report compares {counted(len(pairs) - _PAIRS, 'more pair')}.")
    for line in _rest(summary):
        _line(line)
    say(f"Report: {folder / 'report.html'}{'' if verbose else '  (--verbose prints more here)'}")


def _line(text: str, style: str = "") -> None:
    """A subject's words may be in it, and must not start a line of their own."""
    say(shortened(printable(text), _LINE_LENGTH), style)


def _heading(finding: Finding, summary: Summary) -> str:
    age = f", {wording.age(finding)}" if summary.previous else ""
    return f"NEW: {finding.subject}: {finding.kind}{f' ({finding.bug})' if finding.bug else ''}{age}"


def _show_new(finding: Finding, summary: Summary, folder: Path) -> None:
    say("")
    _line(_heading(finding, summary), "bold red")
    program = first_lines(wording.code(finding, folder), _PROGRAM_LINES)
    say("\n".join(f"    {line}" for line in program.splitlines()))
    facts = wording.facts(finding)
    if (symptom := wording.symptom(finding)) or not facts:
        _line(f"What went wrong: {symptom}")
    # A command that was cut short would be of no use.
    for label, text in facts.items():
        (say if label == "Command" else _line)(printable(f"{label}: {text}"))
    if wording.standalone(finding, folder) and "Command" in facts:
        say(f"To send upstream: {printable(str(folder / bug_report.path_of(finding)))}")
    say(f"To reproduce: {printable(wording.command(finding, folder))}")


def _show_pair(pair: PairReport, folder: Path) -> None:
    _line(f"{wording.sides(pair)}: {pair.headline}", "bold")
    if group := pair.smallest:
        for row in pair.rows:
            _line(f"  {row.cls:<10} {row.cases:>7,} {row.share:>6}  {row.outcome}".rstrip())
        _line(f"  The smallest {group.cls} divergence: {wording.explanation(group)}".rstrip(": "))
        _line(f"    {one_line(group.program)}")
        _line(f"    {folder / group.case}", "dim")
    say("")


def _rest(summary: Summary) -> Iterator[str]:
    if summary.exit_code == 1:
        yield from (f"Besides, {problem}." for problem in summary.problems[:3])
    if known := [finding for finding in summary.findings if not finding.new]:
        subjects = dict.fromkeys(finding.subject for finding in known)
        mixed = f" {wording.mixtures(summary)}." if summary.mixtures else ""
        yield f"Known: {counted(len(known), 'finding')} in {', '.join(subjects)}.{mixed}"
    if unseen := [f"{bug.name} ({wording.sighting(bug)})" for bug in summary.bugs if not bug.seen]:
        yield f"Accepted: {', '.join(unseen)}."
    if wording.gone(summary):
        yield f"Gone: {', '.join(f'{each.subject}: {each.bug or each.kind}' for each in wording.gone(summary))}."
    yield from (f"{sentence}." for sentence in wording.unproven(summary))
    yield from (f"Claim: {claim}." for claim in summary.claims)
    engines = ", ".join(dict.fromkeys(f"{part.engine} engine, seed {part.seed}" for part in summary.parts))
    incidents = f"; {counted(len(found), 'incident')}" if (found := wording.incidents(summary)) else ""
    yield f"{counted(summary.cases, 'case')} in {summary.seconds:.0f} s: {engines}{incidents}."
    if len(summary.targets) > 1 or not summary.reach.nodes:
        yield from (f"{sentence}." for sentence in wording.targets(summary))
    if summary.reach.hazards:
        yield f"{wording.contexts(summary)}."
    if summary.reach.optimizations:
        yield f"{wording.combinations(summary)}."
