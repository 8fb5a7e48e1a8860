"""Graphs and schedules to and from JSON values. Whatever is loaded has passed `shape`."""

from typing import Any, Final

import msgspec

from oracles.errors import MAX_JSON_BYTES, MAX_JSON_VALUES, MAX_NODES, InputError, unknown_name
from oracles.graph import FORMS, Graph, Node, Schedule, SplitSchedule, version_of
from oracles.ops import FIELDS, OPS, REQUIRED
from oracles.shape import field_of, shape_fault

# The newest versions. A graph or a schedule is written in the oldest that can hold it.
GRAPH_VERSION: Final = 4
SCHEDULE_VERSION: Final = 2
# The versions that gave these keys to older ops. An older file may use them for something of its own.
_KEY_SINCE: Final = {
    ("param", "type"): 2,
    ("param", "nullable"): 2,
    ("const", "type"): 2,
    ("call", "references"): 2,
    ("write", "kills"): 2,
    ("start", "classes"): 3,
    ("start", "irreducible"): 4,
}


def decode_json(text: str | bytes) -> Any:
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    # One of these signs stands before each key and value. Those inside strings count too, but they are few.
    if sum(map(data.count, b"[{:,")) > MAX_JSON_VALUES:
        raise InputError(f"the JSON has more keys and values than the limit of {MAX_JSON_VALUES:,}")
    return _decoded(data, Any)


def split_json_list(data: bytes) -> list[msgspec.Raw]:
    """The entries, still as text, so that the limit of `decode_json` holds for each and not for all together."""
    # An entry costs memory too. Real records have a comma in 7 bytes, so this refuses none that are within the bytes.
    if data.count(b",") > MAX_JSON_BYTES // 5:
        raise InputError(f"the JSON has more values than the limit of {MAX_JSON_BYTES // 5:,}")
    entries: list[msgspec.Raw] = _decoded(data, list[msgspec.Raw])
    if len(entries) > MAX_JSON_VALUES:
        raise InputError(f"the list has more entries than the limit of {MAX_JSON_VALUES:,}")
    return entries


def _decoded(data: bytes, type: Any) -> Any:
    try:
        return msgspec.json.decode(data, type=type)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from None


def expect_format(value: object, format: str, version: int = 1) -> dict[str, Any]:
    """The value, if it has this format and a version up to `version`."""
    if not isinstance(value, dict) or value.get("format") != format:
        raise InputError(f'expected a {format}: an object with "format": "{format}"')
    if value.get("version") not in range(1, version + 1):
        found = repr(value.get("version"))[:40]
        known = "version 1" if version == 1 else f"versions 1 to {version}"
        raise InputError(f"the {format} has version {found}, and this release reads {known}")
    return value


def graph_to_json(graph: Graph) -> dict[str, Any]:
    """The graph as a value for `json.dumps`."""
    nodes = []
    for node in graph.nodes.values():
        fields: dict[str, object] = {"id": node.id, "op": node.op}
        for name in FIELDS[node.op]:
            value = field_of(node, name)
            if value is not None and (value != () or name in REQUIRED[node.op]):
                fields[name] = list(value) if isinstance(value, tuple) else value
        if node.classes:
            fields["classes"] = msgspec.json.decode(msgspec.json.encode(node.classes))
        nodes.append(fields)
    form = {} if graph.form == "closed" else {"form": graph.form}
    return {"format": "graph", "version": graph.derived(version_of), **form, "nodes": nodes}


def graph_from_json(value: object) -> Graph:
    """The graph in a value from `json.loads`. Raises `InputError` with the node and the cause."""
    graph = unchecked_graph_from_json(value)
    if fault := graph.derived(shape_fault):
        raise InputError(fault.message)
    return graph


def unchecked_graph_from_json(value: object) -> Graph:
    stored = expect_format(value, "graph", GRAPH_VERSION)
    listed = stored.get("nodes")
    if not isinstance(listed, list):
        raise InputError("the graph needs a list `nodes`")
    if len(listed) > MAX_NODES:
        raise InputError(f"the graph has {len(listed):,} nodes, and the limit is {MAX_NODES:,}")
    nodes: dict[int, Node] = {}
    for position, fields in enumerate(listed):
        if not isinstance(fields, dict) or type(fields.get("id")) is not int:
            raise InputError(f"entry {position} of `nodes` is not an object with an integer `id`")
        if fields["id"] in nodes:
            raise InputError(f"node {fields['id']}: two nodes have this id")
        try:
            nodes[fields["id"]] = _node(fields, stored["version"])
        except ValueError as error:
            raise InputError(f"node {fields['id']}: {error}") from None
    return Graph(nodes, stored["form"] if stored.get("form") in FORMS else "closed")


def _node(fields: dict[str, Any], version: int) -> Node:
    op = fields.get("op")
    if op is None:
        raise InputError("it has no `op`")
    if not isinstance(op, str) or op not in OPS:
        raise unknown_name("op", str(op)[:40], OPS)
    names = ("id", "op", "inputs", "next", *FIELDS[op])
    known = {name: fields[name] for name in names if name in fields and _KEY_SINCE.get((op, name), 1) <= version}
    return msgspec.convert(known, Node)


def schedule_to_json(schedule: Schedule) -> dict[str, Any]:
    """The schedule as a value for `json.dumps`."""
    blocks = {str(block): list(nodes) for block, nodes in schedule.items()}
    listed = [node for nodes in blocks.values() for node in nodes] if isinstance(schedule, SplitSchedule) else []
    return {"format": "schedule", "version": 2 if len(set(listed)) < len(listed) else 1, "blocks": blocks}


def schedule_from_json(value: object) -> Schedule:
    """The schedule in a value from `json.loads`. Raises `InputError` if it is not one."""
    fields = expect_format(value, "schedule", SCHEDULE_VERSION)
    try:
        blocks = msgspec.convert(fields.get("blocks"), Schedule, str_keys=True)
    except msgspec.ValidationError as error:
        raise InputError(f"the schedule's `blocks` must map block ids to lists of node ids: {error}") from None
    return blocks if fields["version"] == 1 else SplitSchedule(blocks)
