"""Mutations of a program's structure. The result is always a valid program."""

from collections.abc import Callable, Iterator
from typing import Final

from msgspec.structs import replace

from harness.generate.choices import Pick
from harness.generate.constructs import FeatureGrammar
from harness.generate.grammar import generate
from harness.generate.places import Place
from harness.generate.productions import Grammar
from harness.generate.profile import draw_profile
from harness.generate.swarm import Slot, draw_features, draw_swarm
from harness.language import edits, mentions, tree
from harness.language.features import NONE, Feature, features_of
from harness.language.tree import Body, Program, Term
from harness.language.validity import is_valid
from oracles.heap import ARRAY_TYPES

# Coverage always rewards growth, and large programs are slow and hard to reduce.
MAX_STATEMENTS: Final = 40
_MAX_TERMS: Final = 200
_ATTEMPTS: Final = 5


def mutate(program: Program, pick: Pick, donor: Program | None = None, features: frozenset[Feature] = NONE) -> Program:
    """A neighbour of `program` within these features; with a `donor`, one that has some of its statements."""
    grammar = _grammar_for(program, pick, features)
    for _ in range(_ATTEMPTS):
        mutation = grammar.one_of(_MUTATIONS)

        def change(body: Body, mutation: _Mutation = mutation) -> Iterator[Body]:
            start = pick(len(body) + 1)
            stop = min(len(body), start + 1 + pick(3))
            run = _some_run(donor, pick) + body[start:stop] if donor else mutation(grammar, body[start:stop])
            yield body[:start] + run + body[stop:]

        mutant = grammar.one_of(list(edits.program_variants(program, change)))
        if mutant == program:
            continue
        if isinstance(grammar, FeatureGrammar):
            mutant = _with_helpers(mutant, grammar.helpers)
        if _is_acceptable(mutant) and features_of(mutant) <= features:
            return mutant
    return generate(pick, features)


def _grammar_for(program: Program, pick: Pick, features: frozenset[Feature]) -> Grammar:
    """One that goes on with the program's own locals, places and helpers, and at times with a further feature."""
    chosen = features_of(program) & features
    if features and pick(3) == 2:
        chosen |= draw_features(pick, features)
    grammar, assigned = (
        Grammar(pick, draw_profile(pick)),
        filter(None, map(mentions.assigned, tree.statements(program.body))),
    )
    locals = sorted(set(assigned), key=lambda local: local.name)
    if chosen:
        layout, swarm = mentions.layout(program), draw_swarm(pick, chosen)
        arrays = tuple([type for type in ARRAY_TYPES if type in layout.types]) or swarm.arrays
        slots = [Slot("field", field) for field in layout.fields if field.type == "int"]
        slots += [Slot("static", field) for field in layout.statics if field.type == "int"]
        slots += [Slot("element", array=type) for type in arrays]
        nulls = any(parameter.nullable for parameter in mentions.signature(program))
        swarm = replace(
            swarm, slots=tuple(slots) or swarm.slots, arrays=arrays, array_length=program.array_length, nulls=nulls
        )
        grammar = FeatureGrammar(pick, grammar.profile, swarm)
        grammar.helpers, grammar.pointers = list(program.helpers), [local for local in locals if local.type != "int"]
        used = [term for statement in tree.statements(program.body) for term in tree.terms(statement)]
        grammar.places = [
            t for t in used if isinstance(t, (tree.LoadField, tree.LoadElement)) and tree.type_of(t) == "int"
        ]
    grammar.filled = [local.name for local in locals if local.type == "int"]
    return grammar


def _with_helpers(program: Program, known: list[tree.Helper]) -> Program:
    """With the helpers that a mutation has defined, and without any that nothing applies."""
    applied = {each.helper for each in tree.statements(program.body) if isinstance(each, tree.Apply)}
    kept = []
    for helper in reversed((*program.helpers, *known[len(program.helpers) :])):
        if helper.name in applied:
            kept.append(helper)
            applied.update(each.helper for each in tree.statements(helper.body) if isinstance(each, tree.Apply))
    return replace(program, helpers=tuple(reversed(kept)))


def _is_acceptable(program: Program) -> bool:
    statements = tree.size(program)
    return statements <= MAX_STATEMENTS and len(tree.nodes(program)) - statements <= _MAX_TERMS and is_valid(program)


def _some_run(program: Program, pick: Pick) -> Body:
    start = pick(len(program.body) + 1)
    return program.body[start : start + 1 + pick(3)]


def _insert(grammar: Grammar, run: Body) -> Body:
    return grammar.statements(1 + grammar.pick(3), 0) + run


def _insert_jump(grammar: Grammar, run: Body) -> Body:
    jumps: Body = (tree.Break(), tree.Continue(), tree.Return(grammar.value()))
    return (tree.If(grammar.condition(), (grammar.one_of(jumps),)), *run)


def _delete(grammar: Grammar, run: Body) -> Body:
    return run[1:]


def _rotate(grammar: Grammar, run: Body) -> Body:
    return run[1:] + run[:1]


def _wrap(grammar: Grammar, run: Body) -> Body:
    if isinstance(grammar, FeatureGrammar) and grammar.pick(2):
        if "counted" in grammar.features and grammar.pick(2):
            return grammar.counted(lambda: run)
        if "monitors" in grammar.features and grammar.pick(2):
            return (tree.Synchronized(grammar.lock(), run),)
        if "exceptions" in grammar.features:
            return (grammar.one_of((tree.TryCatch, tree.TryFinally))(run[:2], run[2:]),)
    if grammar.pick(2):
        return grammar.loop(run, None)
    return (tree.If(grammar.condition(), *grammar.one_of(((run, ()), ((), run), (run[:1], run[1:])))),)


def _unwrap(grammar: Grammar, run: Body) -> Body:
    return grammar.one_of(tree.bodies(run[0]) or ((),)) + run[1:] if run else run


def _replace_term(grammar: Grammar, run: Body) -> Body:
    def another(term: Term) -> tuple[Term]:
        if isinstance(term, tree.Call):
            return (grammar.call(),)
        if isinstance(term, tree.Compare):
            is_of_ints = tree.type_of(term.right) == "int"
            return (tree.Compare("less", grammar.selector(), term.right) if is_of_ints else grammar.condition(),)
        if (type := tree.type_of(term)) != "int":
            return (grammar.reference(type) if isinstance(grammar, FeatureGrammar) else term,)
        return (grammar.read() if isinstance(term, Place) else grammar.value(),)

    variants = list(edits.term_variants(run[0], another)) if run else []
    return (grammar.one_of(variants), *run[1:]) if variants else run


_Mutation = Callable[[Grammar, Body], Body]
_MUTATIONS: Final[tuple[_Mutation, ...]] = (
    _insert, _insert, _insert_jump, _delete, _delete, _rotate, _wrap, _wrap, _unwrap, _replace_term,
)  # fmt: skip
