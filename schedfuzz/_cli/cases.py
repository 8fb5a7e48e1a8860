"""The commands that take one case or graph: `compare`, `reduce` and `draw`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from oracles.errors import InputError, one_of
from schedfuzz._cli import options

_File = Annotated[Path, Argument(metavar="FILE", help="A case, a bare program, or a graph as .json.")]


def compare(
    file: _File,
    scheduler: options.Schedulers = None,
    phase: options.Phases = None,
    strategy: options.Strategies = None,
    form: options.Forms = None,
    cross: options.Cross = False,
    read_elimination: options.ReadElimination = False,
    timeout: options.Timeout = "2s",
    fail_on: options.FailOn = "violation",
    as_json: options.Json = False,
) -> None:
    """Run one case through the subjects side by side, with each read's four bounds.

    \b
    Example:
      schedfuzz compare corpus/killset.any-kill-missed.case --scheduler killmap --scheduler killset
    """
    from harness.replay.study import Study
    from harness.targets.pipeline.matrix import checked_lineup

    strict = options.fails_on_divergence(fail_on)
    lineup = checked_lineup(phase, scheduler, strategy, form, cross, read_elimination)
    with Study(file, lineup, options.parse_timeout(timeout)) as study:
        comparison = study.compare()
    if as_json:
        print(json.dumps(comparison.to_json()))
    else:
        from harness.targets.pipeline.display import show_comparison

        show_comparison(comparison)
    raise Exit(int(comparison.has_new_failure or (strict and bool(comparison.divergences))))


def reduce(
    file: _File,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default standard output.")] = None,
    scheduler: options.Schedulers = None,
    phase: options.Phases = None,
    strategy: options.Strategies = None,
    form: options.Forms = None,
    cross: options.Cross = False,
    read_elimination: options.ReadElimination = False,
    timeout: options.Timeout = "2s",
) -> None:
    """Shrink a failing case or graph, keeping its subject, kind and cause.

    It keeps the failure or divergence that the header expects, or else the first that the subjects show.

    \b
    Example:
      schedfuzz reduce big.case --scheduler killset --out small.case
    """
    from harness.files import write_atomically
    from harness.replay.study import Study
    from harness.targets.pipeline.matrix import checked_lineup
    from harness.terminal import say

    lineup = checked_lineup(phase, scheduler, strategy, form, cross, read_elimination)
    with Study(file, lineup, options.parse_timeout(timeout)) as study:
        text, account = study.reduce()
    say(account, stderr=True)
    if out:
        write_atomically(out, text)
    else:
        print(text, end="")


def draw(
    file: Annotated[Path, Argument(metavar="FILE", help="A case, a graph, a record with a schedule, or a BGV dump.")],
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default standard output.")] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="svg, png or dot. By default --out's suffix, or svg.")
    ] = None,
    scheduler: options.Schedulers = None,
    phase: options.Phases = None,
    strategy: options.Strategies = None,
    form: options.Forms = None,
    read_elimination: options.ReadElimination = False,
    timeout: options.Timeout = "2s",
) -> None:
    """Draw a failing schedule beside a right one, with the read, its killer and its bounds marked.

    \b
    Example:
      schedfuzz draw corpus/killset.any-kill-missed.case --out stale.svg
    """
    import sys

    from harness.files import write_atomically
    from harness.pictures import picture
    from harness.replay.records import JSON_SUFFIXES, only_record
    from harness.replay.study import Study
    from harness.targets.graal.dumps.check import is_dump, panels_of_dump
    from harness.targets.pipeline import panels
    from harness.targets.pipeline.matrix import checked_lineup

    chosen = one_of("picture format", format or (out and out.suffix[1:].lower()) or "svg", ("svg", "png", "dot"))
    lineup = checked_lineup(phase, scheduler, strategy, form, False, read_elimination)
    record = only_record(file) if file.name.lower().endswith(JSON_SUFFIXES) and lineup.is_default else None
    if is_dump(file):
        drawn = panels_of_dump(file)
    elif record and record.schedule is not None:
        drawn = panels.panels_of_schedule(record.graph, record.schedule, file.name)
    else:
        with Study(file, lineup, options.parse_timeout(timeout)) as study:
            drawn = panels.panels_of_run(study.compilation, *study.focus())
    if out:
        write_atomically(out, picture.draw(drawn, chosen))
    elif chosen == "png" and sys.stdout.isatty():
        raise InputError("a PNG cannot be shown in a terminal; name a file with --out")
    else:
        sys.stdout.buffer.write(picture.draw(drawn, chosen))
