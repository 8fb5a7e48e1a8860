"""Mutations of a program's structure. The result is always a valid program."""

from collections.abc import Callable, Iterator
from typing import Final

from harness.generate.choices import Pick
from harness.generate.grammar import generate
from harness.generate.productions import Grammar
from harness.generate.profile import draw_profile
from harness.language import edits, tree
from harness.language.jumps import stray_jumps
from harness.language.tree import Body, Program, Term

# Coverage always rewards growth, and large programs are slow and hard to reduce.
MAX_STATEMENTS: Final = 40
_MAX_TERMS: Final = 200
_ATTEMPTS: Final = 5


def mutate(program: Program, pick: Pick, donor: Program | None = None) -> Program:
    """A neighbour of `program`; with a `donor`, one into which some of the donor's statements are spliced."""
    grammar = Grammar(pick, draw_profile(pick))
    grammar.filled = sorted({s.name for s in tree.statements(program.body) if isinstance(s, tree.Assign)})
    for _ in range(_ATTEMPTS):
        mutation = grammar.one_of(_MUTATIONS)

        def change(body: Body, mutation: _Mutation = mutation) -> Iterator[Body]:
            start = pick(len(body) + 1)
            stop = min(len(body), start + 1 + pick(3))
            run = _some_run(donor, pick) + body[start:stop] if donor else mutation(grammar, body[start:stop])
            yield body[:start] + run + body[stop:]

        body = grammar.one_of(list(edits.body_variants(program.body, change)))
        if body != program.body and _is_acceptable(body):
            return Program(body)
    return generate(pick)


def _is_acceptable(body: Body) -> bool:
    statements = list(tree.statements(body))
    terms = sum(1 for statement in statements for _ in tree.terms(statement))
    return len(statements) <= MAX_STATEMENTS and terms <= _MAX_TERMS and next(stray_jumps(body), None) is None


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
            return (tree.Compare("less", grammar.selector(), term.right),)
        return (grammar.read() if isinstance(term, tree.Read) else grammar.value(),)

    variants = list(edits.term_variants(run[0], another)) if run else []
    return (grammar.one_of(variants), *run[1:]) if variants else run


_Mutation = Callable[[Grammar, Body], Body]
_MUTATIONS: Final[tuple[_Mutation, ...]] = (
    _insert, _insert, _insert_jump, _delete, _delete, _rotate, _wrap, _wrap, _unwrap, _replace_term,
)  # fmt: skip
