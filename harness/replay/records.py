"""JSON that users bring: a graph, or records of a graph and its schedule, as one value or as JSON Lines."""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Final

import msgspec
from msgspec import Struct

from harness.files import as_text
from harness.replay.case import Case, read_case
from oracles.checks import PhaseVerdict, check_graph, check_schedule, judge_phase
from oracles.errors import MAX_JSON_BYTES, InputError
from oracles.graph import Graph, Schedule, forms_needed
from oracles.serialization import decode_json, graph_from_json, schedule_from_json, split_json_list
from oracles.violations import Violation

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz")

_LIMIT: Final = f"the limit of {MAX_JSON_BYTES:,} bytes"
_CHUNK: Final = 2**16
_MAX_SKIPPED_BYTES: Final = MAX_JSON_BYTES
# A file of something else can have millions of bad lines. Further ones are only counted.
_MAX_ERRORS: Final = 100
_SEVERAL: Final = "; several records must be in one list, or each on one line, as `jq -c .` writes them"
# The first line of a value that goes on below: only brackets, or a list that breaks off after an entry.
_OPENING: Final = re.compile(rb"[\s\[{]+|\s*\[.*},\s*")


class Unrelated(InputError):
    """Valid JSON that does not even try to be a graph or a record."""


class Record(Struct, frozen=True):
    source: str
    graph: Graph
    schedule: Schedule | None
    #: The graph before its reads floated, if the phase is to be judged too.
    before: Graph | None

    def violations(self) -> list[Violation]:
        return self.verdict().violations

    def verdict(self) -> PhaseVerdict:
        """Blame goes to the first stage that is wrong."""
        of_phase = judge_phase(self.before, self.graph) if self.before else PhaseVerdict([])
        if of_phase.violations or self.schedule is None:
            return of_phase
        return PhaseVerdict(check_schedule(self.graph, self.schedule), of_phase.tested)


def read_records(path: Path) -> Iterator[Record | InputError]:
    """A bad line gives its error in its place, so that it costs none of the others."""
    errors, all_unrelated = 0, True
    for each in _records(path):
        if isinstance(each, InputError) and (errors := errors + 1) > _MAX_ERRORS:
            all_unrelated = all_unrelated and isinstance(each, Unrelated)
        else:
            yield each
    if errors > _MAX_ERRORS:
        yield (Unrelated if all_unrelated else InputError)(f"{path}: {errors - _MAX_ERRORS:,} more entries are bad")


def _records(path: Path) -> Iterator[Record | InputError]:
    for found in _values(path):
        if isinstance(found, InputError):
            yield found
            continue
        source, data = found
        try:
            data = data if data.isascii() else as_text(data).encode()
            many = data.lstrip().startswith(b"[")
            entries = split_json_list(data) if many else [msgspec.Raw(data)]
        except InputError as error:
            yield InputError(f"{source}: {error}")
            continue
        for position, entry in enumerate(entries):
            name = f"{source}[{position}]" if many else source
            try:
                yield _record(name, decode_json(bytes(entry)))
            except InputError as error:
                advice = _SEVERAL if "trailing characters" in str(error) else ""
                yield type(error)(f"{name}: {error}{advice}")


def read_source(path: Path) -> Case | Record:
    """A case, or else a record with a well-formed graph."""
    if not path.name.lower().endswith(JSON_SUFFIXES):
        return read_case(path)
    record = only_record(path)
    for fault in check_graph(record.graph):
        raise InputError(f"{path}: {fault.message}")
    return record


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
    before = graph_from_json(value["before"]) if "before" in value else None
    if before and before.derived(forms_needed):
        raise InputError("no phase is judged on a graph that is irreducible or has floating writes; leave `before` out")
    return Record(source, graph, schedule, before)


def _values(path: Path) -> Iterator[tuple[str, bytes] | InputError]:
    """The file is JSON Lines if its first line is a whole value, or if its name says so and it is not indented JSON."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    is_lines = path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    try:
        # Latin-1 keeps each byte as it is, so lines are found and measured before any of them is decoded.
        with opener(path, "rt", encoding="latin-1") as file:
            is_first = True
            for number, line in enumerate(iter(lambda: _line(file), b""), 1):
                if len(line) > MAX_JSON_BYTES:
                    too_long = InputError(f"{path}:{number}: the line is longer than {_LIMIT}")
                    if not is_lines:
                        raise too_long
                    yield too_long
                    if not line.endswith(b"\n") and not _skip_line(file):
                        raise InputError(f"{path}:{number}: the line has no end in sight, so the rest is not read")
                elif (line := line.removeprefix(BOM_UTF8)) and not line.isspace():
                    if is_first:
                        is_lines, is_first = _is_whole(line) or (is_lines and not _OPENING.fullmatch(line)), False
                    if is_lines:
                        yield f"{path}:{number}", line
                        continue
                    line += file.read(MAX_JSON_BYTES + 1 - len(line)).encode("latin-1")
                    if len(line) > MAX_JSON_BYTES:
                        raise InputError(f"{path}: the value is longer than {_LIMIT}")
                    yield str(path), line
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: damaged gzip data: {error}") from None


def _line(file: IO[str]) -> bytes:
    return file.readline(MAX_JSON_BYTES + 1).encode("latin-1")


def _skip_line(file: IO[str]) -> bool:
    """Whether its end was found. A device or a small gzip file can go on for hours."""
    rest = (file.readline(_CHUNK) for _ in range(_MAX_SKIPPED_BYTES // _CHUNK))
    return any(not part or part.endswith("\n") for part in rest)


def _is_whole(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
