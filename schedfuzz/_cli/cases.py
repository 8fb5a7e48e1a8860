"""The commands that take one case or graph: `compare`, `reduce` and `draw`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from oracles.errors import InputError, one_of
from schedfuzz._cli import options

_File = Annotated[Path, Argument(metavar="FILE", help="A case, a bare program, or a graph as .json.")]


@options.grouped
def compare(
    file: _File,
    matrix: options.PipelineOptions,
    fail_on: options.FailOn = "violation",
    as_json: options.Json = False,
    write: Annotated[
        Path | None, Option(metavar="DIR", help="Save the graph that the subject got, and its answer, in this folder.")
    ] = None,
    in_process: Annotated[bool, Option("--in-process", help="Run Python subjects here, so breakpoints work.")] = False,
    pdb: Annotated[bool, Option("--pdb", help="Likewise, and open pdb where a subject first raises.")] = False,
) -> None:
    """Run one case through the subjects side by side, with each read's four bounds.

    \b
    Example:
      schedfuzz compare corpus/killset.any-kill-missed.case --scheduler killmap --scheduler killset
    """
    from harness.replay.inspection import Inspection
    from harness.report.comparisons import comparison_json, show_comparisons, write_files
    from harness.targets.errors import debug_first_crash
    from harness.targets.target import Failure
    from harness.terminal import say

    strict = options.fails_on_divergence(fail_on)
    if pdb:
        debug_first_crash()
    with matrix.sessions(in_process=in_process or pdb) as sessions:
        inspection = Inspection(file, sessions)
        if inspection.has_answer:
            say(f"{file}: only its graph is used here; `check` judges the whole record", "yellow", stderr=True)
        comparisons = inspection.compare()
        for path in write_files(comparisons, write, file.stem) if write else ():
            say(f"wrote {path}", stderr=True)
    if as_json:
        print(json.dumps(comparison_json(comparisons)))
    else:
        show_comparisons(comparisons)
    results = [comparison.result for comparison in comparisons.values()]
    found = [seen.what for result in results for seen in result.observations]
    if any(not what.defects if isinstance(what, Failure) else strict for what in found):
        raise Exit(1)
    is_left_out = any(subject.name in result.graphs.unanswered for subject in sessions.named for result in results)
    raise Exit(3 if is_left_out or any(result.status not in ("passed", "failed") for result in results) else 0)


@options.grouped
def reduce(
    file: _File,
    matrix: options.PipelineOptions,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default standard output.")] = None,
    time: Annotated[
        str | None, Option(metavar="DURATION", help="By default 30s for built-in subjects, and no limit for others.")
    ] = None,
) -> None:
    """Shrink a failing case or graph, keeping its subject, kind and cause.

    It keeps the failure or divergence that the header expects, or else the first that the subjects show.

    \b
    Example:
      schedfuzz reduce big.case --scheduler killset --out small.case
    """
    from harness.files import write_atomically
    from harness.replay.inspection import Inspection, case_to_replace
    from harness.terminal import say

    seconds = None if time is None else options.parse_duration(time)
    replacing = case_to_replace(out, file) if out else None
    with matrix.sessions() as sessions:
        text, message = Inspection(file, sessions).reduce(seconds, replacing)
    say(message, stderr=True)
    if out:
        write_atomically(out, text)
    else:
        print(text, end="")


@options.grouped
def draw(
    file: Annotated[Path, Argument(metavar="FILE", help="A case, a graph, a record with a schedule, or a BGV dump.")],
    matrix: options.PipelineOptions,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default standard output.")] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="svg, png or dot. By default --out's suffix, or svg.")
    ] = None,
    view: Annotated[str | None, Option(metavar="NAME", help="blocks or nodes. By default both.")] = None,
) -> None:
    """Draw a failing schedule beside a right one and the sea of nodes, with the read and its killer marked.

    \b
    Example:
      schedfuzz draw corpus/killset.any-kill-missed.case --out stale.svg
    """
    import sys

    from harness.dumps.check import panels_of_dump
    from harness.dumps.packing import is_dump
    from harness.files import check_output, write_atomically
    from harness.pictures import picture
    from harness.replay.inspection import Inspection
    from harness.replay.records import JSON_SUFFIXES, only_record
    from harness.targets.pipeline import panels

    chosen = one_of("picture format", format or (out and out.suffix[1:].lower()) or "svg", ("svg", "png", "dot"))
    views = picture.VIEWS if view is None else [one_of("view", view, picture.VIEWS)]
    check_output(out, picture.OPENING)
    names_any = matrix.phase or matrix.scheduler
    record = only_record(file) if file.name.lower().endswith(JSON_SUFFIXES) and not names_any else None
    if is_dump(file):
        drawn = panels_of_dump(file)
    elif record and record.schedule is not None:
        drawn = panels.panels_of_schedule(record.graph, record.schedule, file.name)
    else:
        with matrix.sessions() as sessions:
            drawn = Inspection(file, sessions).panels()
    if out:
        write_atomically(out, picture.draw(drawn, chosen, views))
    elif chosen == "png" and sys.stdout.isatty():
        raise InputError("a PNG cannot be shown in a terminal; name a file with --out")
    else:
        sys.stdout.buffer.write(picture.draw(drawn, chosen, views))
