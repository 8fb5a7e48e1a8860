"""One case in the terminal: the graph, each read's bounds and blocks, the violations and the divergences."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from harness.language.syntax.printer import render
from harness.language.tree import Program
from harness.targets.pipeline.comparison import Judged, ReadRow, SideBySide
from harness.targets.pipeline.observations import PLACED_WORSE
from harness.targets.target import Failure, Observation
from harness.terminal import add_row, console, plain, say, table
from harness.text import first_lines, printable, quoted
from oracles.graph import Graph
from oracles.graph_view import view_of
from oracles.violations import source_name

# Beyond this, a listing hides the result.
_MAX_LINES = 60


def show_comparison(comparison: SideBySide, observed: Sequence[Observation]) -> None:
    out, source = console(), comparison.compilation.source
    if isinstance(source, Program):
        say(first_lines(render(source), _MAX_LINES) + "\n")
    say("Blocks", "bold")
    say(first_lines("\n".join(_blocks(comparison.compilation.graph)), _MAX_LINES) + "\n")
    for made in _reads(comparison):
        out.print(made)

    if refusals := comparison.support.refusals:
        lacked = sorted({feature for features in refusals.values() for feature in features})
        say(f"Unsupported by {', '.join(dict.fromkeys(name for _, name in refusals))}: {', '.join(lacked)}.\n")

    failures: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for judged in comparison.runs:
        if judged.failure:
            cause = f"known: {', '.join(judged.failure.defects)}" if judged.failure.defects else "NEW"
            heading = f"{judged.failure.subject}: {judged.failure.kind} ({cause})"
            explanations = tuple(violation.explanation for violation in judged.violations[:5])
            failures.setdefault((heading, explanations), []).append(judged.run.setup.strategy)
    for (heading, explanations), strategies in failures.items():
        say(f"{heading} under {', '.join(dict.fromkeys(strategies))}", "bold red")
        say("".join(f"  {printable(explanation)}\n" for explanation in explanations))
    for seen in observed:
        if isinstance(seen.what, Failure) and seen.what.kind == PLACED_WORSE:
            say(f"{seen.what.subject}: {PLACED_WORSE} (NEW)\n  {seen.explanation}\n", "bold red")
    for log in dict.fromkeys(seen.files[".log"] for seen in observed if ".log" in seen.files):
        say(quoted(log.decode(), _MAX_LINES) + "\n")
    for phase, note in {each.run.setup.phase: comparison.phase_verdict(each).note for each in comparison.runs}.items():
        if note:
            say(f"{phase}: {note}\n")
    if not observed:
        say("No violation.\n", "bold green")

    made = table("Divergences", "subjects", "strategy", "class", "right or better", "cause")
    for found in comparison.divergences:
        cells = found.left.strategy, found.divergence.cls, found.divergence.better or "", ", ".join(found.defects)
        add_row(made, " vs ".join(found.divergence.subjects), *cells)
    if made.rows:
        out.print(made)


def _blocks(graph: Graph) -> Iterator[str]:
    view = graph.derived(view_of)
    for block in view.flow.order:
        nodes = [graph.nodes[id] for id in view.fixed[block]]
        shown = [
            f"{n.id} {n.op}{f' {source_name(n.location)}' if n.location else ''}"
            for n in nodes
            if n.op not in ("begin", "end")
        ]
        successors = " ".join(f"B{successor}" for successor in view.flow.successors[block])
        yield f"  {f'B{block}':<5} {', '.join(shown)}{f'  -> {successors}' if successors else ''}"


def _reads(comparison: SideBySide) -> Iterator[Table]:
    """A table for each read: a row for each subject, and its block under each strategy."""
    strategies = list(dict.fromkeys(judged.run.setup.strategy for judged in comparison.runs))
    by_read: dict[tuple[int, str], dict[str, list[tuple[Judged, ReadRow]]]] = {}
    for judged in comparison.runs:
        for row in judged.reads:
            for origin in row.replaces:
                by_read.setdefault((origin, row.location), {}).setdefault(judged.run.setup.row_name, []).append(
                    (judged, row)
                )
    for (read, location), subjects in sorted(by_read.items())[:_MAX_LINES]:
        title = f"Read {read} of {source_name(location)} (! wrong, ~ not the best block)"
        made = table(title, "subject", "upperbound", "earliest", "latest", *(f"chose under\n{s}" for s in strategies))
        for name, entries in subjects.items():
            cells = dict.fromkeys(strategies, plain("-"))
            for judged, row in entries:
                wrong = any(violation.node == row.read for violation in judged.violations)
                is_worse = row.best not in (None, row.optimal)
                mark, style = (" !", "bold red") if wrong else (" ~", "yellow") if is_worse else ("", "")
                cells[judged.run.setup.strategy] = plain(
                    f"{'none' if row.optimal is None else f'B{row.optimal}'}{mark}", style
                )
            row = entries[0][1]
            add_row(made, name, f"B{row.upperbound}", f"B{row.earliest}", f"B{row.latest}", *cells.values())
        yield made
