"""Basic blocks as a graph in loop-closed SSA form, with its reads still fixed.

Case files name reads and blocks by node id, so the order in which nodes are made here is part of their format.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.lowering.blocks import INVOKED, BasicBlock, Instruction, Let, Operand, Primitive
from oracles.errors import MAX_NODES, InputError
from oracles.graph import Graph, Node
from oracles.ops import FIXED, Opcode

# The node that holds each local's value. An absent local is 0.
_Locals = dict[str, int]


def build_graph(blocks: list[BasicBlock], classes: tuple[tree.Class, ...]) -> Graph:
    builder = _GraphBuilder(Node(0, "start", classes=classes))
    for block in blocks:
        builder.block(block)
        # Phis and proxies can outnumber the statements by far.
        if len(builder.nodes) > MAX_NODES:
            raise InputError(f"the program's graph has more than {MAX_NODES:,} nodes, which is the limit")
    return builder.finish()


class _Arrival(Struct, frozen=True):
    """Control on its way to a block: the last fixed node, the begin or check that it hangs on, and the locals."""

    last: int
    begin: int
    locals: _Locals


class _GraphBuilder:
    def __init__(self, start: Node) -> None:
        self.nodes = [start]
        self.next: dict[int, list[int]] = {}
        self.way: dict[int, int] = {}
        self.numbered: dict[tuple[object, ...], int] = {}
        self.constants: dict[int, int] = {}
        self.locals: _Locals = {}
        self.last = self.begin = 0
        self.arrivals: dict[BasicBlock, list[_Arrival]] = {}
        #: Each loop's `loop_begin`, and its phi for each local.
        self.headers: dict[BasicBlock, tuple[int, _Locals]] = {}

    def block(self, block: BasicBlock) -> None:
        if block.predecessors:
            arrivals = self.arrivals.pop(block)
            self.last, self.begin, self.locals = arrivals[0].last, arrivals[0].begin, arrivals[0].locals
            if block.back_edges:
                self.open_loop(block)
            elif len(arrivals) > 1:
                self.merge(arrivals)
            elif len(block.predecessors[0].successors) > 1:
                self.open_branch(block.predecessors[0], block)
        for statement in block.statements:
            self.statement(statement)

        if block.last:
            self.primitive(block.last)
        for successor in block.successors:
            if successor in self.headers:
                self.close_loop(successor)
            else:
                self.arrivals.setdefault(successor, []).append(_Arrival(self.last, self.begin, self.locals))

    def open_branch(self, split: BasicBlock, arm: BasicBlock) -> None:
        self.locals = dict(self.locals)
        left = split.loops[len(arm.loops) :]
        # Arms are lowered in source order, which need not be the order of the split's successors.
        way = self.way[len(self.nodes)] = split.successors.index(arm)
        last, carried = self.nodes[self.last], []
        if last.op == "invoke":
            begin = Node(len(self.nodes), "caught" if way else "returned", kills=last.kills)
            self.begin = self.locals[INVOKED] = self.append(begin)
            carried.append(INVOKED)
        elif not left or last.op == "switch":
            self.begin = self.append(Node(len(self.nodes), "begin"))
        for header in reversed(left):
            loop, phis = self.headers[header]
            self.begin = self.append(Node(len(self.nodes), "loop_exit", loop=loop))
            for name in (*phis, *carried):
                value = self.locals[name]
                if value > loop and self.nodes[value].op not in ("const", "param"):
                    self.locals[name] = self.floating("proxy", (value,), exit=self.begin)

    def merge(self, arrivals: list[_Arrival]) -> None:
        ends = []
        differing: set[str] = set()
        for arrival in arrivals:
            self.last = arrival.last
            ends.append(self.append(Node(len(self.nodes), "end")))
            differing.update([name for name, _ in arrival.locals.items() ^ self.locals.items()])
        self.last = self.begin = self.add(Node(len(self.nodes), "merge", ends=tuple(ends)))
        for name in sorted(differing):
            values = tuple([self.local(arrival.locals, name) for arrival in arrivals])
            self.locals[name] = self.floating("phi", values, merge=self.begin) if len(set(values)) > 1 else values[0]

    def open_loop(self, header: BasicBlock) -> None:
        entering = {name: self.local(self.locals, name) for name in sorted(header.assigned)}
        end = self.append(Node(len(self.nodes), "end"))
        self.last = self.begin = self.add(Node(len(self.nodes), "loop_begin", ends=(end,)))
        phis = {
            name: self.add(Node(len(self.nodes), "phi", (value,), merge=self.begin)) for name, value in entering.items()
        }
        self.locals.update(phis)
        self.headers[header] = self.begin, phis

    def close_loop(self, header: BasicBlock) -> None:
        loop, phis = self.headers[header]
        end = self.append(Node(len(self.nodes), "loop_end"))
        self.nodes[loop] = replace(self.nodes[loop], ends=(*self.nodes[loop].ends, end))
        for name, phi in phis.items():
            self.nodes[phi] = replace(self.nodes[phi], inputs=(*self.nodes[phi].inputs, self.locals[name]))

    def statement(self, statement: Instruction) -> None:
        if isinstance(statement, Let):
            value = self.value(statement.value)
            if statement.name is not None:
                self.locals[statement.name] = value
        else:
            inputs = self.value(statement.address), self.value(statement.value)
            state = self.state(statement.state)
            self.append(Node(len(self.nodes), "write", inputs, location=statement.location, state=state))

    def value(self, term: Operand) -> int:
        match term:
            case tree.Local():
                return self.local(self.locals, term.name)
            case Primitive():
                return self.primitive(term)
            case tree.Const():
                return self.constant(term.value)
            case tree.Binary():
                return self.floating(term.op, (self.value(term.left), self.value(term.right)))
            case tree.Param():
                return self.floating("param", (), index=term.index)
            case tree.Compare():
                inputs = self.value(term.left), self.value(term.right)
                return self.floating(term.op, inputs[::-1] if term.swapped else inputs)
            case tree.Read():
                address, guard = self.value(term.address), None
                if term.guard:
                    guard = self.floating("guard", (self.value(term.guard),), anchor=self.begin)
                return self.append(Node(len(self.nodes), "read", (address,), location=term.location, guard=guard))
            case tree.Call():
                arguments = tuple([self.value(argument) for argument in term.arguments])
                state = self.state(term.state)
                return self.append(Node(len(self.nodes), "call", arguments, kills=term.kills, state=state))
        raise AssertionError(f"{term} is not of version 1, and should have become primitives")

    def primitive(self, primitive: Primitive) -> int:
        op, fields = primitive.op, primitive.fields
        inputs = tuple([self.value(operand) for operand in primitive.operands])
        if primitive.guard:
            fields = {**fields, "guard": self.floating("guard", (self.value(primitive.guard),), anchor=self.begin)}
        elif primitive.is_checked:
            fields = {**fields, "guard": self.begin}
        if op not in FIXED:
            return self.floating(op, inputs, **fields)
        state = self.state(primitive.state)
        id = self.append(Node(len(self.nodes), op, inputs, state=state, **fields))
        if op == "check":
            self.begin = id
        return id

    def local(self, locals: _Locals, name: str) -> int:
        return locals[name] if name in locals else self.constant(0)

    def constant(self, value: int) -> int:
        if value not in self.constants:
            self.constants[value] = self.add(Node(len(self.nodes), "const", value=value))
        return self.constants[value]

    def state(self, kept: tuple[Operand, ...] | None) -> int | None:
        if kept is None:
            return None
        return self.floating("frame_state", tuple([self.value(value) for value in kept]))

    def floating(self, op: Opcode, inputs: tuple[int, ...], **fields: Any) -> int:
        """Value numbering: equal floating nodes are one node."""
        key = op, inputs, *fields.values()
        id = self.numbered.get(key)
        if id is None:
            id = self.numbered[key] = len(self.nodes)
            self.nodes.append(Node(id, op, inputs, **fields))
        return id

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        return node.id

    def append(self, node: Node) -> int:
        self.nodes.append(node)
        self.next.setdefault(self.last, []).append(node.id)
        self.last = node.id
        return node.id

    def finish(self) -> Graph:
        """The graph, without the floating nodes that no fixed node needs."""
        nodes = self.nodes
        for id, successors in self.next.items():
            if len(successors) > 1:
                successors.sort(key=self.way.__getitem__)
            nodes[id] = replace(nodes[id], next=tuple(successors))
        reached = [node for node in nodes if node.op in FIXED]
        live = {node.id for node in reached}
        for node in reached:
            for source in (*node.inputs, node.guard, node.state) if node.inputs or node.state else ():
                if source is not None and source not in live:
                    live.add(source)
                    reached.append(nodes[source])
        return Graph({node.id: node for node in nodes if node.id in live})
