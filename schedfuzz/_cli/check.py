"""`check`: schedules that were made elsewhere."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from oracles.errors import InputError
from schedfuzz._cli import options


def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="JSON, JSON Lines, dumps, or folders of them.")],
    as_json: options.Json = False,
) -> None:
    """Judge schedules made elsewhere: {"graph", "schedule"} records, or the dumps of Graal or C2.

    \b
    Example:
      schedfuzz check graal_dumps/ schedules.jsonl
    """
    from harness.dumps.check import DUMP_ADVICE
    from harness.dumps.packing import NoDump, is_dump, may_be_dump
    from harness.replay.records import JSON_SUFFIXES, Unrelated
    from harness.terminal import say
    from harness.text import counted

    def results_of(path: Path | InputError) -> Iterable[_Result | InputError]:
        if isinstance(path, InputError):
            return [path]
        is_json = path.name.lower().endswith(JSON_SUFFIXES)
        if path in files:
            is_json |= not is_dump(path)
        elif not is_json and not may_be_dump(path):
            return []
        elif path.exists() and not path.is_file():
            return [InputError(f"{path}: not a regular file")]
        if is_json:
            return _check_records(path)
        counts["dumps"] += 1
        return _check_dumps(path)

    counts: Counter[str] = Counter()
    for path in _files_in(files):
        try:
            for result in results_of(path):
                # Of a file that the user named, only a part may be passed over.
                if (isinstance(result, Unrelated) and path not in files) or (
                    isinstance(result, NoDump) and (path not in files or not str(result).startswith(f"{path}: "))
                ):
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
    reads, violations = counted(counts["reads"], "read"), counted(counts["violations"], "violation")
    say(f"{counts['checked']:,} checked, with {reads}: {violations}", stderr=as_json)
    if not counts["checked"] and not counts["bad"]:
        say(f"Nothing could be checked. {DUMP_ADVICE if counts['dumps'] else ''}", "red", stderr=True)
    raise Exit(1 if counts["violations"] else 2 if counts["bad"] else 0 if counts["checked"] else 3)


# The JSON line, the lines for people, and whether anything was checkable.
_Result = tuple[dict[str, Any], list[str], bool]


def _files_in(paths: list[Path]) -> list[Path | InputError]:
    """The given files and all in the given folders, each once, and an error for each folder that cannot be listed."""
    found: dict[str, Path | InputError] = {}
    listed = set()

    def refused(error: OSError) -> None:
        found[error.filename] = InputError(f"{error.filename}: {error.strerror}")

    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            found[os.path.realpath(path)] = path
            continue
        for folder, inner, names in os.walk(path, onerror=refused, followlinks=True):
            listed.add(os.path.realpath(folder))
            inner[:] = sorted(name for name in inner if os.path.realpath(Path(folder, name)) not in listed)
            for name in sorted(names):
                found.setdefault(os.path.realpath(Path(folder, name)), Path(folder, name))
    return list(found.values())


def _check_records(path: Path) -> Iterator[_Result | InputError]:
    from harness.replay.records import read_records

    for record in read_records(path):
        if isinstance(record, InputError):
            yield record
        elif record.schedule is None and record.before is None:
            yield InputError(f'{record.source}: there is no "schedule" to check; `compare` takes a bare graph')
        else:
            verdict = record.verdict()
            violations = verdict.violations
            reads = sum(node.op == "floating_read" for node in record.graph.nodes.values())
            found = [violation.to_json() for violation in violations]
            lines = [f"{record.source}: {violation.kind}: {violation.message}" for violation in violations]
            lines += [f"{record.source}: {verdict.note}"] if verdict.note else []
            has_proxy = any(node.op == "proxy" for node in record.graph.nodes.values())
            if not has_proxy and {violation.kind for violation in violations} == {"not-loop-closed"}:
                lines.append(f'{record.source}: if the phase is meant to drop proxies, add "form": "open" to its graph')
            fields = {"source": record.source, "reads": reads, "unknown": 0, "violations": found}
            tested = {"tested": verdict.tested} if verdict.note else {}
            yield fields | tested, lines, bool(violations) or verdict.tested != 0


def _check_dumps(path: Path) -> Iterator[_Result | InputError]:
    from rich.live import Live

    from harness.dumps.check import check_dumps
    from harness.terminal import console, plain

    live = Live(console=console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    with live:
        reports = list(check_dumps(path, lambda title: live.update(plain(f"{path.name}: {title}"))))
    for report in reports:
        if isinstance(report, InputError):
            yield report
            continue
        yield report.to_json(), report.lines(), report.checked
        if report.damage:
            yield InputError(f"{report.source}: {report.damage}")
