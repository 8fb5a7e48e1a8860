"""Counted loops one after another, with accesses to the same few places before, in, between and after them.

A loop optimizer peels, unswitches, unrolls, empties and splits loops, and moves accesses out of them. After each step
it must mend the memory edges into and out of the loop. So a nest often has a *subject*: a place that is read or
written just before it, changed in it, and written or needed after it.
"""

from typing import Final, Literal

from harness.generate.constructs import NESTING, FeatureGrammar
from harness.generate.places import Place, store
from harness.language import tree
from harness.language.tree import Binary, Body, Compare, Const, Expression, Local

_NESTS: Final = (1, 1, 1, 2, 2, 2, 2, 3)
_DEPTHS: Final = (1, 1, 1, 1, 2, 2, 2, 3)
# Each is seldom or never true of an input.
_SELDOM: Final[tuple[tuple[Literal["less", "equal"], int], ...]] = (
    ("less", 0), ("less", -1), ("equal", 7), ("equal", 100),
)  # fmt: skip


class Nests:
    def __init__(self, grammar: FeatureGrammar) -> None:
        self._grammar, self._pick = grammar, grammar.pick
        self._flat = [kind for kind in ("read", "read", "write", "write", *grammar.menu) if kind not in NESTING]
        # As in any swarm, a program has each of these often or not at all.
        self._has_exits, self._has_sums, self._has_idle_loops = [self._pick(2) == 1 for _ in range(3)]
        # Other statements among these mostly keep an optimizer from doing anything.
        self._is_busy = grammar.rarely(3)
        self._fences = ["volatile"] * 2 * ("volatile" in grammar.features) + ["call"] * grammar.rarely(6)

    def body(self) -> Body:
        grammar, body = self._grammar, self._straight(3)
        for _ in range(grammar.one_of(_NESTS)):
            levels = grammar.one_of(_DEPTHS)
            loops = self._nest(levels, None) if grammar.rarely(4) else self._around(grammar.place(), levels)
            if grammar.rarely(6):
                arms = (loops, self._straight(2))[:: grammar.one_of((1, -1))]
                is_switch = self._pick(2)
                loops = (
                    tree.Switch(grammar.selector(), (*arms, ())) if is_switch else tree.If(grammar.condition(), *arms),
                )
            body += loops + self._straight(2)
        return body

    def _around(self, subject: Place, levels: int) -> Body:
        grammar = self._grammar
        value: Expression
        if grammar.rarely(3):
            value = grammar.stored(subject) if self._pick(2) else grammar.parameter()
            before = store(subject, value)
        else:
            value = Local(f"s{len(grammar.filled)}")
            before = grammar.assign(subject, value.name)
        grammar.held.setdefault(subject, []).append(value)
        between = self._seldom(self._straight(1) or grammar.write()) + self._nest(levels, subject)
        after = (store(subject, value),) if self._pick(2) else ()
        return before, *between, *after

    def _nest(self, levels: int, subject: Place | None) -> Body:
        grammar = self._grammar
        if levels == 1 and not subject and "arrays" in grammar.features and not grammar.rarely(3):
            return grammar.sweep()
        return grammar.counted(lambda: self._inside(levels, subject), levels)

    def _inside(self, levels: int, subject: Place | None) -> Body:
        grammar = self._grammar
        parts = [self._change(subject)] if levels == 1 or self._pick(2) else []
        if levels > 1:
            is_idle = self._has_idle_loops and not grammar.rarely(3)
            parts = parts or ([self._change(subject)] if is_idle else [])
            parts.append(grammar.counted(tuple) if is_idle else self._nest(levels - 1, subject))
        if self._has_exits and (levels > 1 or grammar.rarely(3)):
            parts.append(self._exit())
        if self._has_sums and self._pick(2):
            parts.append(self._sum())
        if self._fences and levels == 1 and self._pick(2):
            fence = grammar.one_of(self._fences)
            parts.append(grammar.volatile() if fence == "volatile" else (tree.Invoke(grammar.call()),))
        if self._is_busy:
            parts.append(grammar.statements((1, 0, 1, 2, 4)[self._pick(5)], grammar.profile.depth - 1))
        return tuple([each for left in range(len(parts), 0, -1) for each in parts.pop(self._pick(left))])

    def _change(self, subject: Place | None) -> Body:
        grammar = self._grammar
        if subject is None:
            return grammar.straight(grammar.one_of(("update", "update", "write", "read")))
        place = grammar.alias(subject) if grammar.rarely(4) else subject
        if grammar.rarely(4):
            return (store(place, grammar.counters[-1].local if self._pick(2) else grammar.value()),)
        return grammar.update(place)

    def _sum(self) -> Body:
        """A value carried round the loop that has no closed form, so that the loop stays when its accesses go."""
        grammar, total = self._grammar, Local("total")
        term = grammar.counters[-1].local if self._pick(2) else grammar.operand()
        return (grammar.assign(Binary("add", Binary("mul", total, Const(3)), term), total.name),)

    def _exit(self) -> Body:
        """A way out on a test that does not change, which invites peeling and unswitching."""
        leave = tree.Break() if self._grammar.rarely(3) else tree.Return(self._grammar.operand())
        return (tree.If(self._unlikely(), (leave,)),)

    def _seldom(self, body: Body) -> Body:
        """At times, a branch that a profile will show as never taken, so that it becomes a deoptimization."""
        return (
            (tree.If(self._unlikely(), body),) if self._grammar.rarely(2 if self._grammar.swarm.private else 6) else ()
        )

    def _unlikely(self) -> Compare:
        op, bound = self._grammar.one_of(_SELDOM[:1] if self._pick(2) else _SELDOM)
        return Compare(op, self._grammar.parameter(), Const(bound))

    def _straight(self, most: int) -> Body:
        grammar = self._grammar
        count = self._pick(most + 1) if self._is_busy or grammar.swarm.private else self._pick(2)
        return tuple([each for _ in range(count) for each in grammar.straight(grammar.one_of(self._flat))])
