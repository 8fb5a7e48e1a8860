"""Input at the limits, and just past them."""

import gzip
import json
import shlex
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import schedfuzz
from harness.dumps.stream import MAX_RECORD_BYTES
from harness.language import tree
from harness.language.syntax.parser import MAX_PROGRAM_BYTES
from harness.subjects.phases.reference import float_reads
from oracles.errors import MAX_JSON_BYTES, MAX_JSON_VALUES, MAX_NESTING, MAX_NODES, InputError

# The nth piece of a program.
SHAPES: dict[str, Callable[[int], str]] = {
    "one block": lambda n: "@a = @a + 1;",
    "far reads": lambda n: f"s = s + @a[{n}] + @b[{n}]; if (p0 < {n}) {{ @a = 1; }} repeat (p1) {{ @c = 1; }}",
    "locations": lambda n: f"if (p0 < {n}) {{ @l{n % 75} = 1; }} s = s + @l{n * 7 % 75};",
    "deep loops": lambda n: "repeat (p1) { @b = @b + 1;" * (MAX_NESTING - 5) + "}" * (MAX_NESTING - 5),
}
# `unaware` gets this wrong, so there is something to draw and to reduce.
_ENDING = "x = @z; @z = 1; return x + s;"
_RECORD = '{"graph": %s, "schedule": {"format": "schedule", "version": 1, "blocks": {"0": [0, 1, 2]}}}'
_SMALL = _RECORD % (
    '{"format": "graph", "version": 1, "nodes": [{"id": 0, "op": "start", "next": [2]}, '
    '{"id": 1, "op": "const", "value": 0}, {"id": 2, "op": "return", "inputs": [1]}]}'
)


def write_graph(shape: str, nodes: int, folder: Path) -> None:
    """A graph that has about so many nodes with its memory phis, and a wrong record of it."""

    def lowered(pieces: int) -> schedfuzz.Graph:
        texts = [*map(SHAPES[shape], range(pieces)), _ENDING]
        parsed = {text: schedfuzz.parse(text).body for text in set(texts)}
        return schedfuzz.lower(tree.Program(tuple(statement for text in texts for statement in parsed[text])))

    few = max(1, 10_000 // len(SHAPES[shape](0)))
    each = len(float_reads(lowered(few)).nodes) / few
    pieces, before = max(1, int(0.99 * nodes / each)), None
    while before is None:
        try:
            before = lowered(pieces)
        except InputError:  # Lowering also counts the phis that it will drop.
            pieces = pieces * 9 // 10
    after = schedfuzz.float_reads(before)
    record = {"before": schedfuzz.graph_to_json(before), "graph": schedfuzz.graph_to_json(after)}
    record["schedule"] = schedfuzz.schedule_to_json(schedfuzz.schedule(after, scheduler="unaware"))
    (folder / "graph.json").write_text(json.dumps(record["before"]))
    (folder / "record.json").write_text(json.dumps(record))


def _graph(nodes: list[Any]) -> str:
    return json.dumps({"format": "graph", "version": 1, "nodes": nodes})


def nested_loops(depth: int) -> str:
    """Loop n has the nodes from 10n on: its entry, header, test, body, exit and back edge."""
    nodes: list[Any] = [{"id": 0, "op": "start", "next": [10]}, {"id": 1, "op": "param", "index": 0}]
    nodes += [{"id": 2, "op": "less", "inputs": [1, 1]}, {"id": 5, "op": "return", "inputs": [1]}]
    for id in range(10, 10 * depth + 1, 10):
        nodes += [
            {"id": id, "op": "end"},
            {"id": id + 1, "op": "loop_begin", "ends": [id, id + 5], "next": [id + 2]},
            {"id": id + 2, "op": "if", "inputs": [2], "next": [id + 3, id + 4]},
            {"id": id + 3, "op": "begin", "next": [id + 10 if id < 10 * depth else id + 5]},
            {"id": id + 4, "op": "loop_exit", "loop": id + 1, "next": [id - 5]},
            {"id": id + 5, "op": "loop_end"},
        ]
    return _graph(nodes)


def _dump(nodes: int = 0, texts: int = 0) -> bytes:
    """One graph that claims so many nodes, after properties with a mebibyte of text each."""
    text = struct.pack(">BHBi", 0, 0, 1, 2**20) + b"x" * 2**20 + b"\x05"
    return b"BIGV\x07\x00\x01" + struct.pack(">iiiH", 0, 0, 0, texts) + text * texts + struct.pack(">ii", nodes, 0)


def _with_writes(graph: str, after: int, locations: int) -> str:
    nodes = json.loads(graph)["nodes"]
    last = next(node for node in nodes if node["id"] == after)
    for id in range(MAX_NODES, MAX_NODES + locations):
        nodes.append({"id": id, "op": "write", "location": f"l{id}", "inputs": [1, 1], "next": last["next"]})
        last["next"] = [id]
    return _graph(nodes)


_COMPARE = ["compare", "--scheduler=reference"]
_FLOOD = shlex.join([sys.executable, "-c", "while True: print('x' * 2**16, end='')"])
_Inputs = dict[str, tuple[list[str], Callable[[], str | bytes]]]
PAST: _Inputs = {
    "bytes.case": (_COMPARE, lambda: "// \N{GRINNING FACE}\n" * MAX_PROGRAM_BYTES),
    "nesting.case": (_COMPARE, lambda: "if (p0) {" * 100_000),
    "phis.json": (_COMPARE, lambda: _with_writes(nested_loops(MAX_NESTING), 10 * MAX_NESTING + 3, 1300)),
    "locations.case": (_COMPARE, lambda: "".join(f"@l{n} = 1;" for n in range(5000)) + "if (p0) { }" * 3400),
    "bytes.json": (["check"], lambda: '[\n"' + "\N{GRINNING FACE}" * MAX_JSON_BYTES),
    "bytes.jsonl": (["check"], lambda: "x" * (MAX_JSON_BYTES + 1) + "\n" + _SMALL),
    "endless.jsonl.gz": (["check"], lambda: gzip.compress(b"x" * MAX_JSON_BYTES) * 1000),
    "values.json": (["check"], lambda: "[" + "{}," * (MAX_JSON_BYTES // 3 - 2) + "{}]"),
    "nodes.json": (_COMPARE, lambda: _graph([{"id": 1000}] * (MAX_JSON_VALUES // 3 - 10))),
    "nesting.json": (_COMPARE, lambda: nested_loops(MAX_NODES // 6 - 1)),
    "bytes-summary.json": (["merge", "--out=out"], lambda: "\N{GRINNING FACE}" * MAX_JSON_BYTES),
    "values-summary.json": (["merge", "--out=out"], lambda: "[" + "{}," * (MAX_JSON_BYTES // 3 - 2) + "{}]"),
    "answer.case": (["compare", f"--scheduler=exec:{_FLOOD}", "--strategy=latest", "--form=open"], lambda: _ENDING),
    "nodes.bgv": (["check"], lambda: _dump(nodes=MAX_NODES + 1)),
    "bytes.bgv.gz": (["check"], lambda: gzip.compress(_dump(texts=MAX_RECORD_BYTES // 2**20 + 1), 1)),
}
FULL: _Inputs = {
    "records.json": (["check"], lambda: f"[{','.join([_SMALL] * (MAX_JSON_VALUES // 50))}]"),
    "values.json": (["check"], lambda: "[" + "{}," * (MAX_JSON_VALUES // 2 - 2) + "{}]"),
    "bytes.json": (["check"], lambda: f'{_SMALL[:-1]}, "note": "\N{GRINNING FACE}{"x" * (MAX_JSON_BYTES - 1000)}"}}'),
    "nesting.json": (_COMPARE, lambda: nested_loops(MAX_NESTING)),
}


def write_past(file: str, folder: Path) -> None:
    _write(folder / file, PAST[file][1]())


def write_full(file: str, folder: Path) -> None:
    _write(folder / file, FULL[file][1]())


def _write(path: Path, content: str | bytes) -> None:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
