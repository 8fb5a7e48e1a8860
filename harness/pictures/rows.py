"""The lines in each block of a picture, and the marks that tell the story: last access, killer, read."""

from collections.abc import Sequence
from itertools import groupby
from typing import Final, Literal

from msgspec import Struct

from harness.pictures.panel import Panel
from harness.text import counted
from oracles.view import Effect
from oracles.violations import source_name

Mark = Literal["plain", "access", "killer", "kill", "read", "wrong-read", "origin", "fault", "gap"]

# A longer block shows only its ends and its marked lines, with their neighbours.
_MAX_ROWS: Final = 12


class NodeRow(Struct, frozen=True):
    node: int | None
    text: str
    mark: Mark = "plain"
    note: str = ""
    #: The line's place in the witness, or "!" for another fault. It says what the colour says.
    badge: str = ""


def marks_of(panel: Panel) -> dict[int, NodeRow]:
    """The rows that must be shown, by node."""
    view, witness = panel.view, panel.witness
    marks: dict[int, NodeRow] = {}

    def put(node: int, mark: Mark, note: str, badge: str = "") -> None:
        marks[node] = NodeRow(node, panel.labels.get(node, "?"), mark, note, badge)

    if panel.read is not None and panel.read in view.reads:
        if (access := view.reads[panel.read].last_access) is not None:
            put(access, "access", "last access of the read")
        put(panel.read, "read", "the read")
    if witness:
        location = source_name(witness.location)
        if panel.wrong_last_access:
            what = "last access" if witness.last_access in marks else "the last access leads here"
            put(witness.last_access, "access", f"{what}: wrong, it misses the killer", "1")
        else:
            needy = "the read" if panel.read is not None else f"#{witness.read}"
            put(witness.last_access, "access", f"last access: {needy} needs {location} as it is here", "1")
        is_own_access = witness.killer in marks
        put(witness.killer, "killer", f"killer: may overwrite {location}", "1, 2" if is_own_access else "2")
        if panel.read is not None:
            if not panel.wrong_last_access:
                put(panel.read, "wrong-read", "the read: runs after the killer", "3")
            elif _has_moved(panel):
                put(panel.read, "wrong-read", "the read: has moved up with its last access")
            else:
                put(panel.read, "wrong-read", "the read: nothing ties it to the killer", "3")
        elif witness.read != witness.killer:
            put(witness.read, "wrong-read", "runs after the killer", "3")
    for node, remark in panel.faults.items():
        put(node, "fault", remark, "!")
    return marks


def rows_of(panel: Panel, block: int, marks: dict[int, NodeRow]) -> list[NodeRow]:
    view = panel.view
    listed = list(panel.schedule.get(block, ()))
    # A schedule need not list phis, and a broken one can lose any node.
    for node in marks:
        is_at_home = node in view.point and view.block_at[view.point[node]] == block
        if is_at_home and not any(node in nodes for nodes in panel.schedule.values()):
            listed.insert(_index_after(panel, listed, view.point[node]), node)
    rows = [marks.get(node) or unmarked(panel, node) for node in listed]
    if panel.origin is not None and view.block_at[panel.origin] == block and _has_moved(panel):
        badge = "3" if panel.witness and panel.wrong_last_access else ""
        origin = NodeRow(None, "(the program has the read here)", "origin", badge=badge)
        rows.insert(_index_after(panel, listed, panel.origin), origin)
    return rows if len(rows) <= _MAX_ROWS else _abridged(rows)


def unmarked(panel: Panel, node: int) -> NodeRow:
    view, text = panel.view, panel.labels.get(node, "?")
    # The entry counts as a kill of everything, but never comes between an access and a read.
    if panel.read is not None and panel.read in view.reads and node in view.accesses and node != view.node_at[0]:
        location = view.reads[panel.read].location
        effect = view.effect(node, location)
        if effect is not Effect.SPARES:
            note = (
                f"may overwrite {source_name(str(location))}"
                if effect is Effect.KILLS
                else f"unknown effect on {source_name(str(location))}"
            )
            return NodeRow(node, text, "kill", note)
    return NodeRow(node, text)


def _has_moved(panel: Panel) -> bool:
    """Whether a fixed node lies between the read and the place where the program has it."""
    if panel.origin is None or panel.read is None:
        return False
    point = panel.view.point
    listed = panel.schedule.get(panel.view.block_at[panel.origin], ())
    if panel.read not in listed:
        return True
    here, there = sorted((listed.index(panel.read), _index_after(panel, listed, panel.origin)))
    return any(node in point for node in listed[here:there])


def _index_after(panel: Panel, listed: Sequence[int], point: int) -> int:
    points = panel.view.point
    return max((index + 1 for index, node in enumerate(listed) if points.get(node, point + 1) <= point), default=0)


def _abridged(rows: list[NodeRow]) -> list[NodeRow]:
    marked = [index for index, row in enumerate(rows) if row.mark not in ("plain", "kill")][:_MAX_ROWS]
    kept = {index + step for index in (0, *marked, len(rows) - 1) for step in (-1, 0, 1)}
    shown = []
    for is_kept, group in groupby(range(len(rows)), kept.__contains__):
        run = [rows[index] for index in group]
        shown += run if is_kept or len(run) == 1 else [NodeRow(None, f"… {counted(len(run), 'more node')}", "gap")]
    return shown
