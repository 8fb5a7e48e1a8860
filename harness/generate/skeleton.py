"""A skeleton: control flow alone, with a numbered hole wherever statements can stand.

It is lowered once, and all that is known of its holes is read off that graph. Each program that fills it reuses this.
A set of holes is an integer, with a bit for each.
"""

from collections import defaultdict
from typing import Final

from msgspec.structs import replace

from harness.analysis.hazards import ControlContext, KillPosition, control_context
from harness.analysis.nesting import nests
from harness.generate.builder import Builder, Hole
from harness.generate.generators.loops import loop
from harness.language import mentions, tree
from harness.language.lowering import lower
from harness.language.tree import Body, Const, Expression, Program, Statement
from oracles.graph_view import view_of
from oracles.loops import Loops

_MARK: Final = "hole"


def members(holes: int) -> list[int]:
    return [number for number in range(holes.bit_length()) if holes >> number & 1]


def draw_skeleton(b: Builder) -> "Skeleton":
    b.holes, size = 0, b.choose("constructs")
    body = b.gap() + loop(b, size) + b.gap() if b.chance("skeleton in a loop") else b.block(size)
    return Skeleton((*body, tree.Return(Const(0))))


class Skeleton:
    def __init__(self, body: tuple[Statement | Hole, ...]) -> None:
        self.body = body
        marked = _Marking().into(body)
        self.counters = mentions.locals_of(marked)
        graph = lower(Program(marked))
        view = graph.derived(view_of)
        flow, self._loops, self._nests = view.flow, graph.derived(Loops).around, graph.derived(nests)
        #: The block of each hole that can run. A hole comes after all that dominate it.
        self.block: dict[int, int] = {}
        #: The holes that each one dominates, and those that it reaches without a back edge. Both include itself.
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
                if (kills := graph.nodes[node].kills) and kills[0] == _MARK:
                    number = int(kills[1])
                    self.block[number] = block
                    below = self.below[number] = below | 1 << number
                    ahead = self.ahead[number] = ahead | 1 << number
            self._below_top[block], self._ahead_top[block] = below, ahead
            self._below_top[flow.dominator[block]] |= below
        self.holes = list(self.block)[::-1]

    def around(self, hole: int) -> int:
        """The holes of the outermost construct that holds this one, and those just before and after it."""
        outer = [each.number for each in self.body if isinstance(each, Hole)]
        first = max(number for number in outer if number <= hole)
        last = min([number for number in outer if number > hole], default=hole)
        return (2 << last) - (1 << first)

    def entered(self, read: int, kill: int) -> int | None:
        """The header of the outermost loop that holds the kill but not the read."""
        around = self._loops[self.block[read]]
        for header in self._loops[self.block[kill]]:
            if header not in around:
                return header
        return None

    def exposed(self, read: int, kill: int) -> int:
        """The holes in which a use needs the value that the read had before the kill."""
        if not self.below[read] >> kill & 1:
            return 0
        header = self.entered(read, kill)
        return self.below[read] & (self.ahead[kill] if header is None else self._ahead_top[header])

    def reached(self, kill: int) -> int:
        """The holes that can run after it, on this trip or a later one."""
        loops = self._loops[self.block[kill]]
        return self._ahead_top[loops[0]] if loops else self.ahead[kill]

    def control_context(self, read: int, kill: int, use: int) -> ControlContext:
        """That of the hazard, if the read's last access stands beside the read."""
        block, header = self.block, self.entered(read, kill)
        position: KillPosition = "before a merge on the path"
        if header is not None and self._below_top[header] >> use & 1:
            position = "in a loop that the path enters"
        elif block[kill] == block[read]:
            same = block[kill] == block[use]
            position = "in the block of the last access and the use" if same else "in the block of the last access"
        elif self.below[kill] >> use & 1:
            position = "in the block of the use" if block[kill] == block[use] else "on the path"
        return control_context(self._nests[block[kill]], position, self._loops[block[read]], self._loops[block[use]])


class Filling:
    """What goes into a skeleton."""

    def __init__(self) -> None:
        self.contents: defaultdict[int, list[Statement]] = defaultdict(list)
        #: The value that the branch after each of these holes tests.
        self.tested: dict[int, Expression] = {}
        #: What each `return` gives.
        self.result: Expression | None = None

    def at(self, hole: Hole) -> list[Statement]:
        return self.contents[hole.number]

    def into(self, body: tuple[Statement | Hole, ...]) -> Body:
        filled: list[Statement] = []
        value = None
        for statement in body:
            if isinstance(statement, Hole):
                filled += _testing(None, value) if value else ()
                filled += self.at(statement)
                value = self.tested.get(statement.number)
                continue
            if isinstance(statement, tree.Return):
                returned = tree.Binary("add", self.result, value) if self.result and value else self.result or value
                filled.append(tree.Return(returned) if returned else statement)
            else:
                if inner := tree.bodies(statement):
                    statement = tree.with_bodies(statement, tuple(map(self.into, inner)))
                filled += _testing(statement, value) if value else (statement,)
            value = None
        return (*filled, *_testing(None, value)) if value else tuple(filled)


class _Marking(Filling):
    """A call in each hole, by which the hole's block is found in the graph."""

    def at(self, hole: Hole) -> list[Statement]:
        return [tree.Invoke(tree.Call((_MARK, str(hole.number))))]


def _testing(statement: Statement | None, value: Expression) -> Body:
    """The statement with a branch on the value: its own if it has one to spare, or else an empty one before it."""
    test = tree.Compare("less", value, Const(995))  # It splits the values that cells hold.
    if isinstance(statement, tree.Switch):
        return (replace(statement, value=value),)
    # A test of anything but a parameter is what ends a loop.
    if isinstance(statement, tree.If) and isinstance(statement.condition.left, tree.Param):
        return (replace(statement, condition=test),)
    return (tree.If(test, ()), statement) if statement else (tree.If(test, ()),)
