"""New programs from those that a guided search has kept.

What is rare about a program is mostly its control flow. So that is what its offspring inherit: it is stripped bare,
mutated, and filled afresh with the hazards whose control contexts the search has seen least.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Final

from harness.analysis.hazards import ControlContext
from harness.generate.builder import INT_PARAMETERS, hole
from harness.generate.choices import Pick, Policy, Swarm
from harness.generate.grammar import generate
from harness.generate.mutate import MAX_STATEMENTS, is_step, loop_counters, mutate
from harness.generate.skeleton import Skeleton
from harness.generate.steering import with_hazards, with_reached_reads
from harness.language import tree
from harness.language.features import Feature
from harness.language.tree import Body, Program, Statement, Term
from oracles.types import is_int

_JUMPS: Final = (tree.Break, tree.Continue, tree.Return, tree.Throw)
# A smaller skeleton has too little to inherit, and a larger one is slow for the hazards that fit into it.
_HOLES: Final = range(6, 60)


def offspring(
    parent: Program | None,
    pick: Pick,
    features: frozenset[Feature],
    seen: Mapping[ControlContext, int],
    policy: Policy = (),
) -> Program:
    """Many are fresh, since mutation alone drifts towards what the corpus already holds."""
    way = Swarm(pick, policy).choose("offspring")
    if way == "free":
        return generate(pick, features, policy)
    if way == "reached reads":
        return with_reached_reads(pick, features)
    if way == "cold uses":
        return with_hazards(pick, features, seen, (*policy, way))
    if way == "hazards" or parent is None:
        return with_hazards(pick, features, seen, policy)
    if way == "mutant" and tree.size(parent) < MAX_STATEMENTS:
        return mutate(parent, pick, features=features, policy=policy)
    control = _control(mutate(Program(_control(parent.body)), pick, features=features).body)
    skeleton = Skeleton(_with_holes((*control, tree.Return(tree.Const(0))), count()))
    return with_hazards(pick, features, seen, policy, skeleton if len(skeleton.holes) in _HOLES else None)


def _control(body: Body) -> Body:
    """Its constructs and jumps, the counters of its loops, and no access to memory."""
    return _bare(body, loop_counters(body))


def _bare(body: Body, counters: Collection[str]) -> Body:
    def plain(term: Term) -> Term:
        if isinstance(term, tree.Compare):
            return tree.map_operands(term, plain)
        if isinstance(term, tree.Const) or (
            isinstance(term, tree.Local) and term.name in counters and is_int(term.type)
        ):
            return term
        return tree.Param(term.index % INT_PARAMETERS if isinstance(term, tree.Param) else 0)

    kept: list[Statement] = []
    for statement in body:
        if is_step(statement):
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


def _with_holes(body: Body, numbers: Iterator[int]) -> Body:
    made = [*hole(next(numbers))]
    for statement in body:
        inner = tuple([_with_holes(code, numbers) for code in tree.bodies(statement)])
        made.append(tree.with_bodies(statement, inner))
        if isinstance(statement, _JUMPS):
            break
        if inner:
            made += hole(next(numbers))
    return tuple(made)
