"""A skeleton: control flow alone, with a numbered *slot* wherever statements can stand.

It is lowered once, and all that is known of its slots is read off that graph. Each program that fills it reuses this.
A set of slots is an integer, with a bit for each.
"""

from msgspec.structs import replace

from harness.analysis.hazards import Setting, Standing, setting
from harness.analysis.nesting import nests
from harness.language import tree
from harness.language.lowering import lower
from harness.language.tree import Body, Expression, Program, Statement
from oracles.graph_view import view_of
from oracles.loops import Loops


def slot(number: int) -> Statement:
    """No program can spell this location, so the call is known again in the graph."""
    return tree.Invoke(tree.Call((str(number),)))


def members(slots: int) -> list[int]:
    return [number for number in range(slots.bit_length()) if slots >> number & 1]


class Skeleton:
    def __init__(self, body: Body) -> None:
        self.body = body
        graph = lower(Program(body))
        view = graph.derived(view_of)
        flow, self._loops, self._nests = view.flow, graph.derived(Loops).around, graph.derived(nests)
        #: The block of each slot that can run. A slot comes after all that dominate it.
        self.block: dict[int, int] = {}
        #: The slots that each one dominates, and those that it reaches without a back edge. Both include itself.
        self.below: dict[int, int] = {}
        self.ahead: dict[int, int] = {}
        # The same from the top of each block.
        self._below_top = dict.fromkeys(flow.order, 0)
        self._ahead_top: dict[int, int] = {}
        for block in reversed(flow.order):
            below, ahead = self._below_top[block], 0
            for successor in flow.successors[block]:
                ahead |= self._ahead_top.get(successor, 0)
            for node in reversed(view.fixed[block]):
                if (kills := graph.nodes[node].kills) and kills[0].isdigit():
                    number = int(kills[0])
                    self.block[number] = block
                    below = self.below[number] = below | 1 << number
                    ahead = self.ahead[number] = ahead | 1 << number
            self._below_top[block], self._ahead_top[block] = below, ahead
            self._below_top[flow.dominator[block]] |= below
        self.slots = list(self.block)[::-1]

    def entered(self, read: int, kill: int) -> int | None:
        """The header of the outermost loop that holds the kill but not the read."""
        around = self._loops[self.block[read]]
        for header in self._loops[self.block[kill]]:
            if header not in around:
                return header
        return None

    def exposed(self, read: int, kill: int) -> int:
        """The slots in which a use needs the value that the read had before the kill."""
        if not self.below[read] >> kill & 1:
            return 0
        header = self.entered(read, kill)
        return self.below[read] & (self.ahead[kill] if header is None else self._ahead_top[header])

    def reached(self, kill: int) -> int:
        """The slots that can run after it, on this trip or a later one."""
        loops = self._loops[self.block[kill]]
        return self._ahead_top[loops[0]] if loops else self.ahead[kill]

    def setting(self, read: int, kill: int, use: int) -> Setting:
        """That of the hazard, if the read's last access stands beside the read."""
        block, header = self.block, self.entered(read, kill)
        standing: Standing = "before a merge on the path"
        if header is not None and self._below_top[header] >> use & 1:
            standing = "in a loop that the path enters"
        elif block[kill] == block[read]:
            same = block[kill] == block[use]
            standing = "in the block of the last access and the use" if same else "in the block of the last access"
        elif self.below[kill] >> use & 1:
            standing = "in the block of the use" if block[kill] == block[use] else "on the path"
        return setting(self._nests[block[kill]], standing, self._loops[block[read]], self._loops[block[use]])


class Filling:
    """What goes into a skeleton."""

    def __init__(self) -> None:
        self.contents: dict[int, list[Statement]] = {}
        #: The values that decide the way on from their slots.
        self.tested: dict[int, Expression] = {}
        #: What each `return` gives.
        self.result: Expression | None = None

    def into(self, body: Body) -> Body:
        filled: list[Statement] = []
        value = None
        for statement in body:
            if isinstance(statement, tree.Invoke) and statement.call.kills:
                number = int(statement.call.kills[0])
                filled += self.contents.get(number, ())
                value = self.tested.get(number)
                continue
            if isinstance(statement, tree.Return):
                returned = tree.Binary("add", self.result, value) if self.result and value else self.result or value
                filled.append(tree.Return(returned) if returned else statement)
            else:
                if inner := tree.bodies(statement):
                    statement = tree.with_bodies(statement, tuple(map(self.into, inner)))
                filled += (statement,) if value is None else _testing(statement, value)
            value = None
        if value is not None:
            filled.append(tree.If(_test(value), ()))
        return tuple(filled)


def _testing(statement: Statement, value: Expression) -> Body:
    if isinstance(statement, tree.Switch):
        return (replace(statement, value=value),)
    # A test of anything but a parameter is what ends a loop.
    if isinstance(statement, tree.If) and isinstance(statement.condition.left, tree.Param):
        return (replace(statement, condition=_test(value)),)
    return tree.If(_test(value), ()), statement


def _test(value: Expression) -> tree.Compare:
    return tree.Compare("less", value, tree.Const(995))  # It splits the values that memory holds.
