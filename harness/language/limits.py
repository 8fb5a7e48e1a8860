"""The limits that keep a short text from costing much: on nesting, on classes, and on what lowering copies.

They are checked before names and types, so nothing here assumes those, and all later walks may recurse.
"""

from typing import Final

from msgspec import Struct

from harness.language import tree
from harness.language.errors import Invalid
from harness.language.methods import overrides
from harness.language.tree import Body, Program, Statement, Term
from oracles.errors import MAX_NESTING

# Statements and terms that lowering copies from helpers and `finally` blocks. These can grow exponentially in the text.
MAX_COPIED: Final = 100_000
# A chain of subclasses costs the square of its length.
MAX_CLASSES: Final = 200
TOO_DEEP: Final = f"statements, operators and parentheses nest more than {MAX_NESTING} deep, which is the limit"


def check_limits(program: Program, any_size: bool) -> None:
    """Raises `Invalid`. With `any_size`, lowering may copy any amount."""
    if len(program.classes) > MAX_CLASSES:
        raise Invalid(f"there are more than {MAX_CLASSES} classes, which is the limit", program.classes[MAX_CLASSES])
    helpers: dict[str, _Cost] = {}
    for helper in (*program.helpers, tree.Helper("", (), program.body)):
        cost = _Cost(program, helpers, any_size)
        cost.add_body(helper.body, 0)
        helpers[helper.name] = cost


class _Cost(Struct):
    """Of one function, with its helpers inlined and its cleanups copied."""

    program: Program
    helpers: dict[str, "_Cost"]
    any_size: bool
    size: int = 0
    depth: int = 0
    copied: int = 0
    #: The jumps and returns so far. Each that stands in a `try` may get a copy of the `finally`.
    exits: int = 0

    def add_body(self, body: Body, depth: int) -> None:
        for statement in body:
            inner = tree.bodies(statement)
            level = depth + bool(inner)
            self._grow(1, level, statement)
            for operand in tree.operands(statement):
                self._add_term(operand, level, statement)
            self.exits += isinstance(statement, (tree.Return, tree.Break, tree.Continue))
            if isinstance(statement, (tree.Apply, tree.Dispatch)):
                self._add_call(statement, level)
            elif isinstance(statement, tree.TryFinally):
                self._add_cleanup(statement, level)
            else:
                for code in inner:
                    self.add_body(code, level)

    def _add_term(self, term: Term, depth: int, statement: Statement) -> None:
        operands = tree.operands(term)
        # A comparison is part of the statement or read that holds it.
        depth += bool(operands) and not isinstance(term, tree.Compare)
        self._grow(1, depth, statement)
        for operand in operands:
            self._add_term(operand, depth, statement)

    def _add_call(self, call: tree.Apply | tree.Dispatch, depth: int) -> None:
        """A virtual call is a nest of tests, one for each override."""
        owners = overrides(self.program, call.helper) if isinstance(call, tree.Dispatch) else []
        for name in (call.helper, *(f"{owner}.{call.helper}" for owner in owners)):
            if callee := self.helpers.get(name):
                self._copy(callee.size, depth + len(owners) + 1 + callee.depth, call)

    def _add_cleanup(self, statement: tree.TryFinally, depth: int) -> None:
        exits = self.exits
        self.add_body(statement.body, depth)
        copies, size = 1 + self.exits - exits, self.size
        self.add_body(statement.cleanup, depth)
        self._copy(copies * (self.size - size), depth, statement)

    def _grow(self, size: int, depth: int, statement: Statement) -> None:
        self.size += size
        if depth > self.depth:
            self.depth = depth
            if depth > MAX_NESTING:
                raise Invalid(TOO_DEEP, statement)

    def _copy(self, size: int, depth: int, statement: Statement) -> None:
        self._grow(size, depth, statement)
        self.copied += size
        if self.copied > MAX_COPIED and not self.any_size:
            raise Invalid(f"helpers and `finally` blocks copy over {MAX_COPIED:,} tree nodes, the limit", statement)
