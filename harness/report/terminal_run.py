"""A run in the terminal: a live line while it lasts, and the tables of `--verbose`."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from rich.live import Live
from rich.table import Table
from rich.text import Text

from harness.campaign.run import Progress
from harness.campaign.summary import Finding, Group, Summary
from harness.report import wording
from harness.report.tables import feature_pairs
from harness.targets.target import Failure
from harness.terminal import add_row, console, plain, say, table
from harness.text import printable

# Without a terminal the line cannot be redrawn, so it is repeated, but not so often as to flood a log.
_LOG_SECONDS: Final = 10.0
_WIDE_COLUMNS: Final = 140


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None]]:
    errors = console(stderr=True)
    started, logged_at, logged_step = time.monotonic(), 0.0, ""

    def show(progress: Progress) -> None:
        nonlocal logged_at, logged_step
        tally, seconds, step = progress.tally, time.monotonic() - started, progress.doing.rpartition(" ")[0]
        known = [bool(what.defects or what.known_by) for what in tally.buckets if isinstance(what, Failure)]
        line = (
            f"{seconds:5.0f} s  {tally.cases:,} cases ({tally.cases / max(progress.seconds, 0.1):,.0f}/s)  "
            f"{sum(known)} known, {known.count(False)} new"
        )
        live.update(plain(line := f"{line}  {progress.doing}".rstrip()))
        is_due = seconds >= logged_at + max(_LOG_SECONDS, logged_at / 10)
        if not errors.is_terminal and (is_due or step != logged_step):
            logged_at, logged_step = seconds, step
            say(line, stderr=True)

    with Live(console=errors, transient=True, redirect_stdout=False, redirect_stderr=False) as live:
        yield show


def show_details(summary: Summary, folder: Path) -> None:
    out = console()
    narrow = out.width < _WIDE_COLUMNS
    if known := [finding for finding in summary.findings if not finding.new]:
        say("To reproduce the known findings", "bold")
        say("".join(f"  {wording.command(finding, folder)}\n" for finding in known), "dim")
    for part in filter(None, (_scores(summary), _divergences(summary, narrow), _findings(summary.findings, narrow))):
        out.print(part)
    for line in _footnotes(summary):
        say(printable(line))
    say("")


def one_line(program: str) -> str:
    return re.sub(r"\s+", " ", program).strip() or "(the empty program)"


def _findings(findings: list[Finding], narrow: bool) -> Table | None:
    rows = []
    for finding in findings:
        cause = plain("NEW", "bold red") if finding.new else plain(f"known: {wording.cause(finding)}")
        rows.append((plain(finding.subject), plain(finding.kind), cause, finding))
    return _groups("Findings", ("subject", "what went wrong", "cause"), rows, narrow)


def _divergences(summary: Summary, narrow: bool) -> Table | None:
    """All of them if few, or else old against new: how far each subject is from `reference` is in the scores."""
    direct = [group for group in summary.divergences if "reference" not in group.subjects]
    rows = []
    for group in direct if direct and len(summary.divergences) > 12 else summary.divergences:
        better = "\n".join(f"{name} {count:,}" for name, count in group.better.items())
        rows.append((plain(" vs ".join(group.subjects)), plain(group.cls), plain(better or "neither"), group))
    return _groups("Divergences", ("subjects", "class", "right or better"), rows, narrow)


def _groups(
    title: str, headings: tuple[str, str, str], rows: Sequence[tuple[Text, Text, Text, Group]], narrow: bool
) -> Table | None:
    """On a narrow terminal the first three columns share one, which leaves room for the program."""
    shown = ("{}: {}\n  {}".format(*headings),) if narrow else headings
    made = table(title, *shown, "cases", "reduced program", numbers=("cases",))
    for who, what, why, group in rows:
        cells = (Text("\n  ").join([Text.assemble(who, ": ", what), *why.split()]),) if narrow else (who, what, why)
        add_row(made, *cells, f"{group.count:,}", one_line(group.program))
    return made if rows else None


def _scores(summary: Summary) -> Table | None:
    strategies = sorted({score.strategy for score in summary.scores})
    made = table("Reads placed best (reads executed, against reference)", "subject", *strategies)
    for subject in dict.fromkeys(
        score.subject for score in summary.scores if "+all" not in score.subject or _few(summary)
    ):
        cells = dict.fromkeys(strategies, "")
        for score in summary.scores:
            if score.subject == subject and score.reads:
                executed = (
                    f" ({score.executed / score.executed_by_reference:.2f}x)" if score.executed_by_reference else ""
                )
                cells[score.strategy] = f"{score.placed_best / score.reads:6.1%}{executed}"
        add_row(made, subject, *cells.values())
    return made if made.rows else None


def _few(summary: Summary) -> bool:
    return len({score.subject for score in summary.scores}) < 12


def _footnotes(summary: Summary) -> Iterator[str]:
    for part in summary.parts:
        shard = f", shard {part.shard}/{part.shards}" if part.shards > 1 else ""
        ending = {"interrupted": ", interrupted", "workers-lost": ", until its workers were lost"}.get(part.ended, "")
        yield f"{part.cases:,} cases in {part.seconds:.0f} s: {part.engine} engine, seed {part.seed}{shard}{ending}."
        if part.corpus_loaded is not None:
            yield f"Its corpus had {part.corpus_loaded:,} entries, and now has {part.corpus_saved:,}."
        yield from (f"Incident: {incident}." for incident in part.incidents[:5])
    reach, cases = summary.reach, summary.cases
    yield from (f"{sentence}." for sentence in wording.targets(summary))
    if reach.optimizations:
        yield f"{wording.optimization_shares(summary)}."
    if reach.nodes:
        pairs = feature_pairs(summary)
        yield (
            f"The mean case had {reach.nodes / cases:.0f} nodes and {reach.movable_reads / cases:.1f} movable reads, "
            f"and {reach.immovable_cases / cases:.1%} had none. "
            f"{sum(pairs.values())} of {len(pairs)} pairs of features were reached. "
            f"{reach.inconclusive:,} of {reach.executions:,} executions were inconclusive."
        )
