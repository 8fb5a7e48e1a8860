"""New programs from those that a guided search has kept.

What is rare about a program is mostly its control flow. So that is what its offspring inherit: it is stripped bare,
mutated, and filled afresh with the hazards whose settings the search has seen least.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Final

from harness.analysis.hazards import Setting
from harness.generate.choices import Pick
from harness.generate.grammar import generate
from harness.generate.mutate import MAX_STATEMENTS, mutate
from harness.generate.profile import PARAMETERS
from harness.generate.skeleton import Skeleton, slot
from harness.generate.steering import with_hazards, with_reached_reads
from harness.language import mentions, tree
from harness.language.features import Feature
from harness.language.tree import Body, Program, Statement, Term

_JUMPS: Final = (tree.Break, tree.Continue, tree.Return, tree.Throw)
# A smaller skeleton has too little to inherit, and a larger one is slow for the hazards that fit into it.
_SLOTS: Final = range(6, 60)


def offspring(parent: Program | None, pick: Pick, features: frozenset[Feature], seen: Mapping[Setting, int]) -> Program:
    # Mutation alone drifts towards what the corpus already holds.
    way = pick(8 if parent else 4)
    if way == 0:
        return generate(pick, features)
    if way == 1:
        return with_reached_reads(pick, features)
    if way < 4 or parent is None:
        return with_hazards(pick, features, seen)
    if way == 4 and tree.size(parent) < MAX_STATEMENTS:
        return mutate(parent, pick, features=features)
    control = _control(mutate(Program(_control(parent.body)), pick, features=features).body)
    skeleton = Skeleton(_with_slots((*control, tree.Return(tree.Const(0))), count()))
    return with_hazards(pick, features, seen, skeleton if len(skeleton.slots) in _SLOTS else None)


def _control(body: Body) -> Body:
    """Its constructs and jumps, the counters of its loops, and no access to memory."""
    counting = [each for each in tree.statements(body) if isinstance(each, tree.For) or _steps(each)]
    counters = {local.name for local in map(mentions.assigned, counting) if local}
    return _bare(body, counters)


def _steps(statement: Statement) -> bool:
    if not isinstance(statement, tree.Assign):
        return False
    return statement.value == tree.Binary("add", tree.Local(statement.name), tree.Const(1))


def _bare(body: Body, counters: Collection[str]) -> Body:
    def plain(term: Term) -> Term:
        if isinstance(term, tree.Compare):
            return tree.map_operands(term, plain)
        if isinstance(term, tree.Const) or (isinstance(term, tree.Local) and term.name in counters):
            return term
        return tree.Param(term.index % PARAMETERS if isinstance(term, tree.Param) else 0)

    kept: list[Statement] = []
    for statement in body:
        if _steps(statement):
            kept.append(statement)
        elif isinstance(statement, _JUMPS):
            kept.append(tree.map_operands(statement, lambda _: tree.Const(0)))
        elif inner := tuple([_bare(code, counters) for code in tree.bodies(statement)]):
            bare = tree.with_bodies(tree.map_operands(statement, plain), inner)
            # A lock kills everything. An empty branch on a value is a use, and the next filling has its own.
            if isinstance(statement, tree.Synchronized):
                kept += inner[0]
            elif any(inner) or not isinstance(statement, tree.If) or isinstance(statement.condition.left, tree.Param):
                kept.append(bare)
    return tuple(kept)


def _with_slots(body: Body, numbers: Iterator[int]) -> Body:
    slotted = [slot(next(numbers))]
    for statement in body:
        inner = tuple([_with_slots(code, numbers) for code in tree.bodies(statement)])
        slotted.append(tree.with_bodies(statement, inner))
        if isinstance(statement, _JUMPS):
            break
        if inner:
            slotted.append(slot(next(numbers)))
    return tuple(slotted)
