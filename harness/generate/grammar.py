"""Whole programs, drawn freely from the builder."""

from harness.generate.builder import OPTIMIZATIONS, Builder
from harness.generate.choices import Pick, Policy, Swarm
from harness.generate.ending import escapes, finished, result
from harness.generate.generators import memory
from harness.generate.generators.local_objects import observations
from harness.generate.generators.locations import read, some_location
from harness.generate.policies import POLICY_FEATURES
from harness.generate.steering import with_hazards
from harness.language import tree
from harness.language.features import NONE, Feature
from harness.language.tree import Program
from oracles.types import INT


def generate(pick: Pick, features: frozenset[Feature] = NONE, policy: Policy = ()) -> Program:
    """A valid program that has some of these features, and no others."""
    swarm = Swarm(pick, policy)
    if swarm.chance("one hazard"):
        return with_hazards(pick, features, {}, (*policy, "one hazard"))
    kind = swarm.choose("kind of program")
    swarm = Swarm(pick, policy + kind)
    policy += tuple([name for name in swarm.choose("policy") if POLICY_FEATURES[name] <= features])
    required = NONE.union(*[POLICY_FEATURES.get(name, NONE) for name in (*policy, *kind)]) & features
    offered = {name for name, needs in OPTIMIZATIONS.needs.items() if needs <= features}
    invited = [name for name in swarm.outcomes("optimization") if name in offered]
    pending = swarm.sample(invited, swarm.choose("optimizations"))
    if pending and (cheap := [name for name in swarm.outcomes("further optimization") if name in offered]):
        further = [swarm.one_of(cheap) for _ in range(swarm.choose("further optimizations"))]
        pending = swarm.shuffled(pending + further)
    policy += ("with optimizations", *kind) if pending else ()
    b = Builder(pick, policy, features, required.union(*[OPTIMIZATIONS.needs[name] for name in pending]))
    b.pending = pending
    body = memory.allocate(b) if "allocation" in b.features and b.chance("open with allocation") else ()
    body += (memory.load(b) if b.chance("open with a read") else ()) + b.block(b.choose("size"))
    while b.pending:
        body += b.optimizable() + b.block(b.choose("statements after an optimization"))
    # Without a split below it, no read has anywhere to go.
    if not any(map(tree.bodies, body)) or b.chance("end with a construct"):
        body += b.construct(b.choose("last construct's size"))
    body, value = body + observations(b, b.objects) + escapes(b), result(b)
    if b.chance("far read"):
        # Nothing but the result uses it, so it has the whole way to go.
        far, last = b.new_local(INT), max(n for n, statement in enumerate(body) if tree.bodies(statement))
        at = last if b.chance("far read is late") else b.below(last + 1)
        body = (*body[:at], tree.Assign(far.name, read(b, some_location(b, INT))), *body[at:])
        value = tree.Binary("add", far, value)
    return finished(b, (*body, tree.Return(value)))
