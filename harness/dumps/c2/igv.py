"""The Ideal Graph Visualizer's XML, read one graph at a time.

A `group` is one compilation. Expat reads the document tag by tag, but never sees inside two sorts of element. Bytecodes
are not escaped, so a string constant can make them ill-formed. A graph is kept as bytes, since most are never needed.
"""

from collections.abc import Iterator
from functools import cached_property
from io import BufferedReader
from typing import Final
from xml.etree import ElementTree
from xml.parsers import expat

from msgspec import Struct

from harness.dumps.judgement import UnusableGraph
from harness.dumps.stream import DamagedDump, Stream
from oracles.errors import MAX_NESTING, MAX_NODES

ROOT: Final = "graphDocument"
# Bounds the memory that one graph takes as a tree. A node that C2 writes has about five tags once it is compacted.
_MAX_TAGS: Final = 8 * MAX_NODES
# In this order, these turn the properties of a node into its attributes.
_AS_ATTRIBUTES: Final = (
    (b"'>\n<properties>\n<p name='", b"' "),
    (b"</p>\n<p name='", b'" '),
    (b"</p>\n</properties>\n</node>", b'"/>'),
    (b"'>\n", b'="'),
)
# HotSpot writes these into names as they are, and XML allows none of them.
_CONTROLS: Final = bytes(set(range(32)) - set(b"\t\n\r"))


class IgvNode(Struct, gc=False):
    name: str
    #: What its result is: `data`, `memory`, `control`, `mixed` or `other`.
    category: str
    #: What `Node::dump_spec` says of it.
    spec: str
    properties: dict[str, str]
    #: By the edge's index. Nodes are named by their `idx`, as in C2's own output.
    inputs: dict[int, int]

    @property
    def opcode(self) -> str:
        """That of the ideal node, which is the same on every processor."""
        return self.properties.get("idealOpcode", self.name)


class IgvBlock(Struct):
    successors: list[int]
    nodes: list[int]


class IgvGraph(Struct):
    nodes: dict[int, IgvNode]
    #: By C2's block number, the root's first.
    blocks: dict[int, IgvBlock]


class Group(Struct):
    """What precedes a compilation's graphs."""

    method: str = ""
    #: The name and the listing of the method, and of each that was inlined.
    bytecodes: list[tuple[str, str]] = []


class Snapshot:
    """A graph as one phase left it."""

    def __init__(self, group: Group, title: str, content: bytes, offset: int) -> None:
        self.group, self.title, self._content, self._offset = group, title, content, offset

    @cached_property
    def graph(self) -> IgvGraph:
        """Raises `DamagedDump` or `UnusableGraph`."""
        try:
            element = self._parsed(_compacted(self._content))
        except DamagedDump:
            element = self._parsed(self._content.translate(None, _CONTROLS).decode(errors="replace").encode())
        if len(element.findall("nodes/node")) > MAX_NODES:
            raise DamagedDump(self._offset, f"a graph exceeds the limit of {MAX_NODES:,} nodes")
        try:
            return _graph(element)
        except (KeyError, ValueError) as error:
            raise UnusableGraph(f"a node, edge or block is incomplete: {str(error)[:80]}") from None

    def _parsed(self, content: bytes) -> ElementTree.Element:
        if content.count(b"<") > _MAX_TAGS:
            raise DamagedDump(self._offset, f"a graph exceeds the limit of {_MAX_TAGS:,} tags")
        try:
            return ElementTree.fromstring(b"<graph>" + content)
        except ElementTree.ParseError as error:
            raise DamagedDump(self._offset, f"a graph is not XML: {expat.ErrorString(error.code)}") from None


def snapshots(file: BufferedReader) -> Iterator[Snapshot]:
    """Raises `DamagedDump` where it cannot go on. A JVM that is killed closes no element, which is no damage."""
    stream, outline = Stream(file), _Outline()
    if not stream.next_record():
        raise stream.damage("the file is empty")
    while stream.next_record() and (piece := stream.through(b">")):
        try:
            opened = outline.feed(piece)
        except expat.ExpatError as error:
            raise stream.damage(f"this is not IGV's XML: {error}".partition(": line")[0], back=len(piece)) from None
        if opened in ("graph", "bytecodes"):
            end, offset = f"</{opened}>".encode(), stream.offset
            if not (content := stream.through(end)):
                raise stream.damage(f"the dump is cut off inside <{opened}>")
            outline.feed(end)
            if opened == "graph":
                yield Snapshot(outline.group, outline.name, content, offset)
            else:
                outline.group.bytecodes.append((outline.name, content.decode(errors="replace")))


class _Outline:
    """Follows the elements around the graphs. Dumps can be joined end to end."""

    def __init__(self) -> None:
        self.group = Group()
        #: The latest `name` attribute.
        self.name = ""
        self._open: list[str] = []
        self._parser: expat.XMLParserType | None = None

    def feed(self, piece: bytes) -> str | None:
        """Gives the element that the piece opens, if any. Raises `ExpatError`."""
        if self._parser is None:
            self._parser, piece = expat.ParserCreate(), piece.lstrip()
            self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
            self._parser.CharacterDataHandler, self._parser.StartDoctypeDeclHandler = self._text, self._doctype
        depth = len(self._open)
        self._parser.Parse(piece.translate(None, _CONTROLS))
        return self._open[-1] if len(self._open) > depth else None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag != ROOT:
            raise expat.ExpatError(f"it does not start with <{ROOT}>")
        if len(self._open) == 2 * MAX_NESTING:  # Each inlined method takes two levels.
            raise expat.ExpatError(f"elements nest more than {2 * MAX_NESTING} deep, the limit")
        if attributes.get("difference") in ("1", "true"):
            raise expat.ExpatError("its graphs are saved as differences; check the file that the JVM wrote")
        self._open.append(tag)
        self.name = attributes.get("name", self.name)
        if tag == "group":
            self.group = Group()

    def _end(self, tag: str) -> None:
        self._open.pop()
        if not self._open:
            self._parser = None

    def _text(self, text: str) -> None:
        if self.name == "name" and self._open[-3:] == ["group", "properties", "p"]:
            self.group.method += text.strip("\r\n")

    def _doctype(self, *_: object) -> None:
        raise expat.ExpatError("it has a DOCTYPE")


def _compacted(content: bytes) -> bytes:
    """The same graph in a tenth of the elements, which are what parsing costs.

    C2 writes most nodes and edges twice, and an element for each property. A layout other than its own stays as it is,
    or becomes ill-formed.
    """
    before, start, rest = content.partition(b"<nodes>")
    nodes, end, rest = rest.partition(b"</nodes>")
    nodes = b"<node ".join(dict.fromkeys(nodes.split(b"<node ")))
    for old, new in _AS_ATTRIBUTES:
        nodes = nodes.replace(old, new)
    return b"".join([before, start, nodes, end, b"<edge ".join(dict.fromkeys(rest.split(b"<edge ")))])


def _graph(element: ElementTree.Element) -> IgvGraph:
    nodes, idx, inputs = {}, {}, dict[str, dict[int, int]]()
    for node in element.findall("nodes/node"):
        properties = node.attrib
        if len(node):
            properties |= {each.attrib["name"]: (each.text or "").strip() for each in node.iter("p")}
        idx[properties["id"]] = number = int(properties["idx"])
        name, category, spec = properties["name"], properties["category"], properties.get("dump_spec", "").strip()
        nodes[number] = IgvNode(name, category, spec, properties, inputs.setdefault(properties["id"], {}))
    for edge in element.iter("edge"):
        ends = edge.attrib
        inputs[ends["to"]][int(ends.get("index") or ends.get("toIndex", "0"))] = idx[ends["from"]]
    blocks = {
        int(block.attrib["name"]): IgvBlock(
            [int(successor.attrib["name"]) for successor in block.iter("successor")],
            [idx[node.attrib["id"]] for node in block.iter("node")],
        )
        for block in element.iterfind("controlFlow/block")
    }
    return IgvGraph(nodes, blocks)
