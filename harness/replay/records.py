"""JSON that users bring: a graph, or records of a graph and its schedule, as one value or as JSON Lines."""

import gzip
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from harness.files import not_utf8
from harness.replay.case import Case, read_case
from oracles.checks import check_graph, check_phase, check_schedule
from oracles.errors import MAX_JSON_BYTES, InputError
from oracles.graph import Graph, Schedule
from oracles.serialization import decode_json, graph_from_json, schedule_from_json
from oracles.violations import Violation

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz")


class Unrelated(InputError):
    """Valid JSON that does not even try to be a graph or a record."""


class Record(Struct, frozen=True):
    source: str
    graph: Graph
    schedule: Schedule | None
    #: The graph before its reads floated, if the phase is to be judged too.
    before: Graph | None

    def violations(self) -> list[Violation]:
        """Blame goes to the first stage that is wrong."""
        of_phase = check_phase(self.before, self.graph) if self.before else []
        return of_phase or ([] if self.schedule is None else check_schedule(self.graph, self.schedule))


def read_records(path: Path) -> Iterator[Record | InputError]:
    """A bad line gives its error in its place, so that it costs none of the others."""
    for source, text in _values(path):
        try:
            value = decode_json(text)
            many = isinstance(value, list)
        except InputError as error:
            yield InputError(f"{source}: {error}")
            continue
        for position, item in enumerate(value if many else [value]):
            name = f"{source}[{position}]" if many else source
            try:
                yield _record(name, item)
            except InputError as error:
                yield type(error)(f"{name}: {error}")


def read_source(path: Path) -> Case | Graph:
    """A case, or else a well-formed graph: bare, or in a record."""
    if not path.name.lower().endswith(JSON_SUFFIXES):
        return read_case(path)
    record = only_record(path)
    for fault in check_graph(record.graph):
        raise InputError(f"{path}: {fault.message}")
    return record.graph


def only_record(path: Path) -> Record:
    records = read_records(path)
    first = next(records, InputError(f"{path}: the file is empty"))
    if isinstance(first, InputError):
        raise first
    if next(records, None) is not None:
        raise InputError(f"{path}: this command takes one graph, and the file holds several")
    return first


def _record(source: str, value: Any) -> Record:
    if not isinstance(value, dict) or not value.keys() & {"graph", "schedule", "nodes"}:
        raise Unrelated('expected an object with "graph" and "schedule"')
    if "nodes" in value:
        return Record(source, graph_from_json(value), None, None)
    graph = graph_from_json(value.get("graph"))
    schedule = schedule_from_json(value["schedule"]) if "schedule" in value else None
    return Record(source, graph, schedule, graph_from_json(value["before"]) if "before" in value else None)


def _values(path: Path) -> Iterator[tuple[str, str]]:
    """The file is JSON Lines if its name says so, or if its first line is a whole value."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = _lines(path, file)
            first = next(lines, None)
            if first is None:
                return
            if path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")) or _is_whole(first[1]):
                yield from ((f"{path}:{number}", line) for number, line in chain([first], lines))
            else:
                text = first[1] + file.read(MAX_JSON_BYTES + 1)
                if len(text) > MAX_JSON_BYTES:
                    raise InputError(f"{path}: the value is longer than the limit of {MAX_JSON_BYTES:,} bytes")
                yield str(path), text
    except UnicodeDecodeError as error:
        raise not_utf8(path, error) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: damaged gzip data: {error}") from None


def _lines(path: Path, file: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_JSON_BYTES + 1), ""), 1):
        if len(line) > MAX_JSON_BYTES:
            raise InputError(f"{path}:{number}: the line is longer than the limit of {MAX_JSON_BYTES:,} bytes")
        if line.strip():
            yield number, line


def _is_whole(line: str) -> bool:
    try:
        decode_json(line)
    except InputError:
        return False
    return True
