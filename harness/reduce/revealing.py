"""Edits that make a fault show when the reduced program runs."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, count

from msgspec.structs import replace

from harness.language import edits, mentions, tree
from harness.language.tree import Compare, Const, Param, Program, Statement, Term
from harness.language.validity import is_valid
from oracles.types import is_int

_STORES = (tree.Write, tree.StoreField, tree.StoreElement, tree.Fill)
_VALUES = (tree.Local, tree.Read, tree.Call, tree.LoadField, tree.LoadElement)


def revealing_programs(program: Program) -> Iterator[Program]:
    """Programs of the same size in which a fault is more likely to show, the least changed first.

    Reduction makes branches test one parameter, writes store what is already there, and uses lead nowhere.
    """
    changes = (_steered, _incremented, _stored, _called, _observed, _aliased)
    for how_many in (1, 2, 3):
        for chosen in combinations(changes, how_many):
            variant = program
            for change in chosen:
                variant = change(variant)
            if is_valid(variant := edits.renamed(variant)):
                yield variant


def _steered(program: Program) -> Program:
    """Each branch and loop that reads no value gets a parameter of its own, and each write a constant. Guards hold."""
    fresh = map(Param, count(max(mentions.parameters(program), default=0) + 1))
    stored = map(Const, count(1))

    def steer(node: Statement | Term) -> Statement | Term:
        if isinstance(node, tree.Read) and node.guard:
            return replace(node, guard=Compare("less", node.guard.left, Const(2**31 - 1)))
        if isinstance(node, _STORES) and isinstance(node.value, Const):
            return replace(node, value=next(stored))
        if not isinstance(node, (tree.If, tree.Switch, tree.Repeat, tree.While, tree.DoWhile)) or _values(node):
            return node
        return tree.map_operands(node, partial(_on, fresh.__next__))

    return edits.map_program(program, steer)


def _on(fresh: Callable[[], Param], steering: Term) -> Term:
    return Compare("less", fresh(), Const(1)) if isinstance(steering, Compare) else fresh()


def _incremented(program: Program) -> Program:
    """A write of a value that was read stores one more than that."""

    def increment(node: Statement | Term) -> Statement | Term:
        if isinstance(node, _STORES) and _values(node) and is_int(tree.type_of(node.value)):
            return replace(node, value=tree.Binary("add", node.value, Const(1)))
        return node

    return edits.map_program(program, increment)


def _called(program: Program) -> Program:
    """Such a write becomes a call, which always changes what it kills."""

    def call(node: Statement | Term) -> Statement | Term:
        if isinstance(node, tree.Write) and _values(node):
            return tree.Invoke(tree.Call((node.location,), (node.value,)))
        return node

    return edits.map_program(program, call)


def _stored(program: Program) -> Program:
    """A value that is assigned and never used is written to a location of its own."""
    used = {term for statement in tree.all_statements(program) for term in tree.terms(statement)}

    def store(node: Statement | Term) -> Statement | Term:
        if isinstance(node, tree.Assign) and is_int(tree.type_of(node.value)) and mentions.assigned(node) not in used:
            return tree.Write("#", Const(0), node.value)  # Renaming gives it a name that can be printed.
        return node

    return edits.map_program(program, store)


def _observed(program: Program) -> Program:
    """A value that only steers a statement is passed to a call as well, and one that picks an address is added in."""

    def observe(node: Statement | Term) -> Statement | Term:
        if isinstance(node, (tree.If, tree.Switch, tree.Repeat)) and _values(node):
            return tree.map_operands(node, _through_call)
        if isinstance(node, tree.Read) and isinstance(node.address, _VALUES):
            return tree.Binary("add", node, node.address)
        if isinstance(node, tree.Write) and isinstance(node.address, _VALUES):
            return replace(node, value=tree.Binary("add", node.value, node.address))
        return node

    return edits.map_program(program, observe)


def _through_call(term: Term) -> Term:
    if isinstance(term, Compare):
        return Compare("less", tree.Call((), (term.left, term.right)), Param(9))
    return tree.Binary("add", tree.Binary("mul", tree.Call((), (term,)), Const(0)), Param(8))


def _aliased(program: Program) -> Program:
    """All accesses go to one cell. What picked the address of a write is written instead."""

    def alias(node: Statement | Term) -> Statement | Term:
        if isinstance(node, tree.Write) and node.address != Const(0):
            return replace(node, address=Const(0), value=tree.Binary("add", node.value, node.address))
        if isinstance(node, tree.Read) and node.address != Const(0):
            return replace(node, address=tree.Binary("mul", node.address, Const(0)))
        return node

    return edits.map_program(program, alias)


def _values(node: Statement) -> bool:
    return any(isinstance(term, _VALUES) for term in tree.terms(node))
