"""Mutations of a program. What they insert comes from a builder that knows the scope at that point."""

from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from harness.generate.builder import JUMPS, Builder, Induction, JumpTarget, Menu
from harness.generate.choices import Pick, Policy
from harness.generate.generators.locations import read, some_location
from harness.generate.generators.loops import INPUT_TRIPS
from harness.generate.grammar import generate
from harness.generate.skeleton import Filling
from harness.generate.terms import Lvalue, location_of
from harness.generate.types import ProgramTypes
from harness.language import edits, mentions, tree
from harness.language.features import NONE, Feature, features_of
from harness.language.jumps import Scope
from harness.language.tree import Body, Const, Local, Program, Statement, Term
from harness.language.validity import is_valid
from oracles.graph import FINAL
from oracles.types import is_array

#: Each turns a run of statements into another.
MUTATIONS: Final = Menu[[Body], Body]("mutation", "insert")
# Coverage always rewards growth, so a program may not grow past this.
MAX_STATEMENTS: Final = 40
_MAX_TERMS: Final = 200
_ATTEMPTS: Final = 8
# The way down to a body: at each level, a statement's position and which of its bodies.
_Path = tuple[tuple[int, int], ...]


def mutate(
    program: Program, pick: Pick, donor: Program | None = None, features: frozenset[Feature] = NONE, policy: Policy = ()
) -> Program:
    """A valid neighbour of `program` within these features. With a `donor`, one that has some of its statements."""
    for _ in range(_ATTEMPTS):
        b = Builder(pick, (*policy, "mutation"), features, features_of(program) & features)
        mutant = _mutant(b, program, donor)
        if mutant != program and _is_acceptable(mutant, program) and features_of(mutant) <= features:
            return mutant
    return generate(pick, features, policy)


def _mutant(b: Builder, program: Program, donor: Program | None) -> Program:
    _adopt_program(b, program)
    functions = {None: program.body} | {n: helper.body for n, helper in enumerate(program.helpers)}
    which, path = b.one_of([(which, path) for which, body in functions.items() for path in _paths(body)])
    if which is None:
        body = _edited(_adopt_body(b, program.body), program.body, path, donor)
        return _without_unused_helpers(replace(program, body=body, helpers=tuple(b.helpers), classes=tuple(b.classes)))
    helpers = list(program.helpers)
    helper, b.helpers = helpers[which], helpers[:which]
    inner = _adopt_body(b.for_helper(list(helper.parameters), helper.type), helper.body)
    helpers[which] = replace(helper, body=_edited(inner, helper.body, path, donor))
    return _without_unused_helpers(replace(program, helpers=tuple(helpers), classes=tuple(b.classes)))


def _paths(body: Body, path: _Path = ()) -> Iterator[_Path]:
    yield path
    for position, statement in enumerate(body):
        for arm, inner in enumerate(tree.bodies(statement)):
            yield from _paths(inner, (*path, (position, arm)))


def _edited(b: Builder, body: Body, path: _Path, donor: Program | None) -> Body:
    if not path:
        start = b.below(len(body) + 1)
        stop = start + b.choose("run length")
        if donor:
            return body[:start] + donor.body[b.below(len(donor.body)) :][: b.choose("run length")] + body[start:]
        return body[:start] + MUTATIONS(b, body[start:stop]) + body[stop:]
    position, arm = path[0]
    statement, inner = body[position], list(tree.bodies(body[position]))
    _enter(b, statement)
    inner[arm] = _edited(b, inner[arm], path[1:], donor)
    changed = tree.with_bodies(statement, tuple(inner))
    if isinstance(changed, Scope) and (target := b.targets.pop()).is_named:
        changed = replace(changed, label=target.label)
    return (*body[:position], changed, *body[position + 1 :])


def _adopt_program(b: Builder, program: Program) -> None:
    """The builder goes on with the program's names, types, parameters, helpers and alias classes."""
    layout, signature = mentions.layout(program), mentions.signature(program)
    b.helpers, b.array_length = list(program.helpers), program.array_length
    b.classes = list(program.classes)
    own = {tree.type_of(node) for node in tree.nodes(program) if isinstance(node, Term)}
    drawn_types = {type for type in b.types.all if not (is_array(type) and any(map(is_array, own)))}
    b.types = ProgramTypes(own | drawn_types, b.features)
    b.names.update([*program.hierarchy.owners, *mentions.locations(program)])
    parameters = [each for helper in program.helpers for each in helper.parameters]
    for named in (
        *layout.fields,
        *layout.statics,
        *program.helpers,
        *program.classes,
        *parameters,
        *tree.nodes(program),
    ):
        b.names.update([getattr(named, "name", ""), getattr(named, "label", "")])
    taken = {parameter.index for parameter in signature}
    for drawn in b.parameters.values():
        drawn[:] = [each for each in drawn if isinstance(each, tree.Param) and each.index not in taken]
    for parameter in signature:
        b.parameters[parameter.type].append(parameter)
    for location in _locations(b, tuple(tree.all_statements(program))):
        b.alias_classes[tree.type_of(location)].append(location)


def _adopt_body(b: Builder, body: Body) -> Builder:
    """Its locals are live, but for those that count its loops, and its locations and conditions are in play."""
    statements = tuple(tree.statements(body))
    counters = loop_counters(body)
    for local in dict.fromkeys(map(mentions.assigned, statements)):
        if local and local.name not in counters:
            b.live[local.type].append(local)
    for location in _locations(b, statements):
        b.in_play["location", tree.type_of(location)].append(location)
    b.in_play["condition", None] += [each.condition for each in statements if isinstance(each, tree.If)]
    return b


def _locations(b: Builder, statements: Body) -> list[Lvalue]:
    """Those that may be stored to."""
    finals = {FINAL, *(name for each in b.classes for name in each.finals)}
    found = [location_of(node) for statement in statements for node in (statement, *tree.terms(statement))]
    return [each for each in found if each and _name(each) not in finals]


def _name(location: Lvalue) -> str | None:
    if isinstance(location, tree.LoadField):
        return location.field.name
    return location.location if isinstance(location, tree.Read) else None


def loop_counters(body: Body) -> set[str]:
    return {each.name for each in tree.statements(body) if isinstance(each, tree.For) or is_step(each)}  # type: ignore[union-attr,misc]


def is_step(statement: Statement) -> bool:
    """Whether it is `i = i + 1`."""
    return isinstance(statement, tree.Assign) and statement.value == tree.Binary("add", Local(statement.name), Const(1))


def _enter(b: Builder, statement: Statement) -> None:
    b.tries += isinstance(statement, tree.TryCatch)
    if not isinstance(statement, Scope):
        return
    is_loop = not isinstance(statement, tree.Block)
    is_endless = isinstance(statement, tree.While) and statement.condition is None
    b.targets.append(JumpTarget(statement.label or b.name("l"), is_loop, is_loop and not is_endless))
    if isinstance(statement, tree.For) and isinstance(statement.start, Const) and isinstance(statement.stop, Const):
        low, high = sorted([statement.start.value, statement.stop.value - (1 if statement.step > 0 else -1)])
        b.counters.append(Induction(Local(statement.name), low, high, statement.step))
        b.trips *= (high - low) // abs(statement.step) + 1
    elif is_loop:
        b.trips *= b.array_length if isinstance(statement, tree.For) else INPUT_TRIPS


def _without_unused_helpers(program: Program) -> Program:
    kept, called = list[tree.Helper](), list(tree.statements(program.body))
    for helper in reversed(program.helpers):
        method = helper.name.rpartition(".")[2]
        if any(isinstance(each, tree.Apply | tree.Dispatch) and each.helper == method for each in called):
            kept.insert(0, helper)
            called += tree.statements(helper.body)
    return replace(program, helpers=tuple(kept))


def _is_acceptable(mutant: Program, parent: Program) -> bool:
    """A parent that is past a limit already has neighbours no larger than itself."""
    statements = tree.size(mutant)
    if statements > max(MAX_STATEMENTS, tree.size(parent)):
        return False
    return len(tree.nodes(mutant)) <= max(statements + _MAX_TERMS, len(tree.nodes(parent))) and is_valid(mutant)


@MUTATIONS.add()
def insert(b: Builder, run: Body) -> Body:
    return b.block(b.choose("run length")) + run


@MUTATIONS.add()
def insert_exit(b: Builder, run: Body) -> Body | None:
    return b.exit(jump) + run if (jump := JUMPS(b)) else None


@MUTATIONS.add()
def delete(b: Builder, run: Body) -> Body | None:
    return run[1:] if run else None


@MUTATIONS.add()
def rotate(b: Builder, run: Body) -> Body | None:
    return run[1:] + run[:1] if len(run) > 1 else None


@MUTATIONS.add()
def wrap(b: Builder, run: Body) -> Body:
    """Any construct, as a skeleton with the run in one of its holes."""
    b.holes, filling = 0, Filling()
    construct = b.construct(0)
    filling.contents[b.below(b.holes)] = list(run)
    return filling.into(construct)


@MUTATIONS.add()
def unwrap(b: Builder, run: Body) -> Body | None:
    return b.one_of(tree.bodies(run[0])) + run[1:] if run and tree.bodies(run[0]) else None


@MUTATIONS.add()
def replace_term(b: Builder, run: Body) -> Body | None:
    terms = list(tree.terms(run[0])) if run else []
    if not terms:
        return None
    old = b.one_of(terms)
    type = tree.type_of(old)
    new: Term
    if isinstance(old, tree.Compare):
        new = b.condition()
    else:
        new = read(b, some_location(b, type)) if location_of(old) and type in b.types.in_memory else b.value(type)
    variants = list(edits.term_variants(run[0], lambda term: [new] if term is old else []))
    return (b.one_of(variants), *run[1:])
