"""`check`: schedules that were made elsewhere."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from oracles.errors import InputError
from schedfuzz._cli import options


def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="JSON, JSON Lines, BGV dumps, or folders of them.")],
    as_json: options.Json = False,
) -> None:
    """Judge schedules made elsewhere: {"graph", "schedule"} records, or a real Graal's dumps.

    \b
    Example:
      schedfuzz check graal_dumps/ schedules.jsonl
    """
    from harness.files import files_under
    from harness.replay.records import JSON_SUFFIXES, Unrelated
    from harness.targets.graal.dumps.check import DUMP_ADVICE, is_dump
    from harness.terminal import say

    paths = files_under(files, (*JSON_SUFFIXES, ".bgv", ".bgv.gz"))
    counts: Counter[str] = Counter()
    for path in paths:
        try:
            for result in _check_dump(path) if is_dump(path) else _check_records(path):
                if isinstance(result, Unrelated) and path not in files:
                    say(f"skipped {result}", stderr=True)
                    continue
                if isinstance(result, InputError):
                    counts["bad"] += 1
                    say(f"error: {result}", "red", stderr=True)
                    continue
                fields, lines, checked = result
                counts.update(checked=checked, reads=fields["reads"], violations=len(fields["violations"]))
                if as_json:
                    print(json.dumps(fields))
                elif lines:
                    say("\n".join(lines))
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            counts["bad"] += 1
            say(f"error: {error}", "red", stderr=True)
    totals = f"{counts['checked']:,} checked, with {counts['reads']:,} reads: {counts['violations']:,} violations"
    say(totals, stderr=as_json)
    if not counts["checked"] and not counts["bad"]:
        say(f"Nothing could be checked. {DUMP_ADVICE if any(map(is_dump, paths)) else ''}", "red", stderr=True)
    raise Exit(1 if counts["violations"] else 2 if counts["bad"] else 0 if counts["checked"] else 3)


# The JSON line, the lines for people, and whether anything was checkable.
_Result = tuple[dict[str, Any], list[str], bool]


def _check_records(path: Path) -> Iterator[_Result | InputError]:
    from harness.replay.records import read_records

    for record in read_records(path):
        if isinstance(record, InputError):
            yield record
        elif record.schedule is None and record.before is None:
            yield InputError(f'{record.source}: there is no "schedule" to check; `compare` takes a bare graph')
        else:
            violations = record.violations()
            reads = sum(node.op == "floating_read" for node in record.graph.nodes.values())
            found = [violation.to_json() for violation in violations]
            lines = [f"{record.source}: {violation.kind}: {violation.message}" for violation in violations]
            yield {"source": record.source, "reads": reads, "unknown": 0, "violations": found}, lines, True


def _check_dump(path: Path) -> Iterator[_Result | InputError]:
    from rich.live import Live

    from harness.targets.graal.dumps.check import check_dump
    from harness.terminal import console, plain

    with Live(console=console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False) as live:
        report = check_dump(path, lambda title: live.update(plain(f"{path.name}: {title}")))
    yield report.to_json(), report.lines(), report.checked
    if report.damage:
        yield InputError(f"{path}: {report.damage}")
