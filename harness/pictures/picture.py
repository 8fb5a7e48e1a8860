"""Panels side by side, drawn by Graphviz. The templates hold the look; `diagram` and `sea` decide what is shown."""

import os
import textwrap
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final

import pygraphviz
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from harness.pictures.diagram import diagram_of
from harness.pictures.panel import Panel
from harness.pictures.sea import seas_of
from harness.text import printable, shortened
from oracles.errors import unknown_name

FORMATS: Final = ("svg", "png", "dot")
#: Each schedule as its blocks, and each graph as a sea of nodes.
VIEWS: Final = ("blocks", "nodes")
#: How a picture of ours begins, in any format. A PNG of 1.0.0 has no signature, only the chunks that Graphviz writes.
OPENING: Final = (
    rb"digraph schedules \{|<\?xml.{,400}<!-- Title: schedules "
    rb"|\x89PNG.{33}(tEXtSoftware\0schedfuzz|bKGD(\0\xff){3}.{8}IDAT)"
)
_MAX_LINES: Final = 8
_PNG_HEADER_BYTES: Final = 33


def draw(panels: Sequence[Panel], format: str, views: Collection[str] = VIEWS) -> bytes:
    """Raises `InputError` for a format that is not one of `FORMATS`."""
    if format not in FORMATS:
        raise unknown_name("picture format", format, FORMATS)
    diagrams = [diagram_of(panel) for panel in panels] if "blocks" in views else []
    seas = seas_of(panels) if "nodes" in views else []
    boxes = [box for diagram in diagrams for box in diagram.boxes]
    source = _template().render(
        diagrams=diagrams,
        seas=seas,
        marks={row.mark for box in boxes for row in box.rows} | {each.row.mark for sea in seas for each in sea.bubbles},
        sorts={link.sort for sea in seas for link in sea.links},
        blocks_are_nodes=all(block == nodes[0] for panel in panels for block, nodes in panel.view.fixed.items()),
        has_bounds=any(box.bounds for box in boxes),
        has_path=any(arrow.steps for diagram in diagrams for arrow in diagram.arrows),
    )
    if format == "dot":
        return source.encode()
    _load_fonts()
    # Given to the constructor, the source would be searched for a `charset`, labels included.
    graph = pygraphviz.AGraph().from_string(source)
    picture: bytes = graph.draw(format=format, prog="dot", args="-Gdpi=144" if format == "png" else "")
    return _signed(picture) if format == "png" else picture


def _signed(png: bytes) -> bytes:
    """Graphviz leaves nothing in a PNG by which we could know it again."""
    text = b"Software\0schedfuzz"
    chunk = len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]


@cache
def _load_fonts() -> None:
    """The wheel's old fontconfig complains about a newer system's settings when it starts. No user can act on that."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        standard_error = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            pygraphviz.AGraph().from_string("graph { text }").layout(prog="dot")
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("harness.pictures"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["lines"] = _lines
    return environment.get_template("picture.dot.j2")


def _lines(text: str, width: int) -> list[str]:
    """Wrapped, with backslashes doubled: Graphviz replaces `\\N` and the like even in HTML-like labels."""
    lines = textwrap.wrap(shortened(printable(text), width * _MAX_LINES), width, break_on_hyphens=False)
    return [line.replace("\\", "\\\\") for line in lines] or [" "]
