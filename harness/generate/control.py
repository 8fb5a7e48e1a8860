"""Draws skeletons. Each has only some kinds of construct and jump, so that those few meet often."""

from collections.abc import Sequence
from itertools import count
from typing import Final, TypeVar

from harness.analysis.hazards import CONTEXT_DEPTH
from harness.generate.choices import Pick
from harness.generate.profile import PARAMETERS
from harness.generate.skeleton import Skeleton, slot
from harness.language import tree
from harness.language.features import NONE, Feature
from harness.language.tree import Assign, Binary, Body, Compare, Const, Local, Param

T = TypeVar("T")
# Each construct, with the weights among which a skeleton picks.
_WEIGHTS: Final = {"if": (2, 1, 3), "loop": (2, 1, 3, 4), "switch": (1, 0, 2, 1), "block": (0, 0, 0, 1)}
_JUMPS: Final = (
    (), ("break",), ("continue",), ("break", "continue"), ("break", "continue", "return"), ("return",),
    ("break", "break", "continue", "continue", "return"),
)  # fmt: skip
_ARMS: Final = (3, 2, 3, 4, 4, 5, 6)
_MAY_THROW: Final = tree.Invoke(tree.Call((), throws=True))


def draw_skeleton(
    pick: Pick, constructs: int, features: frozenset[Feature] = NONE, *, in_loop: bool = False
) -> Skeleton:
    """With `in_loop`, one of the constructs is a loop around all the others."""
    control = _Control(pick, features)
    if in_loop:
        body = (*control.gap(), control.construct("loop", constructs - 1), *control.gap())
    else:
        body = control.body(constructs)
    return Skeleton((*body, tree.Return(Const(0))))


class _Control:
    def __init__(self, pick: Pick, features: frozenset[Feature]) -> None:
        self.pick = pick
        self.menu = [kind for kind, weights in _WEIGHTS.items() for _ in range(self.one_of(weights))]
        self.loops = ["repeat", "do", "repeat", "forever"]
        self.jumps: tuple[str, ...] = self.one_of(_JUMPS)
        if "counted" in features:
            self.loops += ("for", "for")
        if "monitors" in features and pick(4) == 3:
            self.menu.append("synchronized")
        if "exceptions" in features and pick(2):
            self.menu += ("catch", self.one_of(("catch", "finally")))
            self.jumps += ("throw",)
        self.leave_one_in = self.one_of((2, 4, 2))
        self.ways_out = self.one_of((0, 1, 2, 4))
        self.numbers = count()
        self.depth = 0
        #: The label of each loop or block around the statement being made, and whether it is a loop.
        self.scopes: list[tuple[str, bool]] = []
        self.jumped_to: set[str] = set()

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.pick(len(options))]

    def body(self, constructs: int) -> Body:
        body = self.gap()
        while constructs:
            # Chance alone seldom makes deep nests. So most skeletons go straight down, and spread out there.
            usual = constructs - 1 if self.depth < CONTEXT_DEPTH - 1 else 0
            inner = self.pick(constructs) if self.pick(4) == 0 else usual
            self.depth += 1
            construct = self.construct(self.one_of(self.menu), inner)
            self.depth -= 1
            body += (construct, *self.gap())
            constructs -= 1 + inner
        return body

    def gap(self) -> Body:
        """A slot, or several with a way out between them. These give loops their further back edges and exits."""
        gap: Body = (slot(next(self.numbers)),)
        while self.scopes and self.ways_out and self.pick(3) == 2 and (jump := self.jump()):
            self.ways_out -= 1
            arms: tuple[Body, Body] = (slot(next(self.numbers)), *jump), ()
            gap += (tree.If(self.condition(), *(arms[::-1] if self.pick(3) == 2 else arms)), slot(next(self.numbers)))
        return gap

    def construct(self, kind: str, inner: int) -> tree.Statement:
        if kind == "if":
            then, otherwise = self.arms(2, inner)
            return tree.If(self.condition(), then, otherwise)
        if kind == "switch":
            return tree.Switch(self.parameter(), self.arms(self.one_of(_ARMS), inner))
        if kind == "synchronized":
            return tree.Synchronized(tree.Shared("object"), self.body(inner))
        if kind in ("catch", "finally"):
            handled = self.pick(inner + 1) if kind == "catch" and self.pick(2) else 0
            body = (*self.gap(), _MAY_THROW, *self.body(inner - handled))
            if kind == "catch":
                return tree.TryCatch(body, self.body(handled))
            return tree.TryFinally(body, (slot(next(self.numbers)),))
        label = f"l{len(self.scopes)}"
        self.scopes.append((label, kind == "loop"))
        statement = self.loop(inner, label) if kind == "loop" else tree.Block(self.body(inner), label)
        self.scopes.pop()
        self.jumped_to.discard(label)
        return statement

    def arms(self, count: int, inner: int) -> tuple[Body, ...]:
        shares, main = [0] * count, self.pick(count)
        for _ in range(inner):
            shares[self.pick(count) if self.pick(3) == 2 else main] += 1
        # If all arms left, what follows would be dead.
        stays = self.pick(count)
        leaving = [arm != stays and self.pick(self.leave_one_in) == 1 for arm in range(count)]
        return tuple([self.body(share) + (self.jump() if leaving[arm] else ()) for arm, share in enumerate(shares)])

    def jump(self) -> Body:
        if not self.jumps:
            return ()
        kind = self.one_of(self.jumps)
        if kind == "throw":
            return (tree.Throw(Const(1)),)
        if kind == "return":
            return (tree.Return(Const(0)),) if self.pick(2) else ()
        targets = [scope for scope in reversed(self.scopes) if scope[1] or kind == "break"]
        if not targets:
            return ()
        label, is_loop = self.one_of(targets)
        plain = is_loop and label == next(name for name, loop in targets if loop)
        if not plain:
            self.jumped_to.add(label)
        return ((tree.Break if kind == "break" else tree.Continue)(None if plain else label),)

    def loop(self, inner: int, label: str) -> tree.Statement:
        kind, bound = self.one_of(self.loops), self.parameter()
        # The counter is never reset, and steps first so that `continue` cannot skip it.
        counter = Local(f"i{len(self.scopes)}")
        step = Assign(counter.name, Binary("add", counter, Const(1)))
        if kind == "forever":
            body = self.until(Compare("less", counter, bound, swapped=True), inner)
        else:
            body = self.body(inner)
        needed = label if label in self.jumped_to else None
        if kind == "repeat":
            return tree.Repeat(bound, body, needed)
        if kind == "for":
            return tree.For(counter.name, Const(0), bound if self.pick(2) else Const(3), 1, body, needed)
        if kind == "do":
            return tree.DoWhile(Compare("less", counter, bound), (step, *body), needed)
        return tree.While(None, (step, *body), needed)

    def until(self, done: Compare, inner: int) -> Body:
        """A body with its loop's test in the middle."""
        ahead = self.pick(inner + 1)
        # A `continue` ahead of the only way out could go round for ever.
        jumps, self.jumps = self.jumps, tuple([kind for kind in self.jumps if kind != "continue"])
        first = self.body(ahead)
        self.jumps = jumps
        return (*first, tree.If(done, (slot(next(self.numbers)), tree.Break())), *self.body(inner - ahead))

    def condition(self) -> Compare:
        return Compare("less", self.parameter(), Const(1 + self.pick(2)))

    def parameter(self) -> Param:
        return Param(self.pick(PARAMETERS))
