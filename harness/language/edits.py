"""Ways to rebuild a program with one part changed. Reduction and mutation are made of them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from harness.language import tree
from harness.language.jumps import Scope, target
from harness.language.tree import Body, Program, Shaped, Statement, Term


def body_variants(body: Body, change: Callable[[Body], Iterable[Body]]) -> Iterator[Body]:
    """`body` with one of its statement lists, outermost first, replaced by each thing that `change` gives."""
    yield from change(body)
    for position, statement in enumerate(body):
        inner = tree.bodies(statement)
        for arm, code in enumerate(inner):
            for variant in body_variants(code, change):
                rebuilt = tree.with_bodies(statement, (*inner[:arm], variant, *inner[arm + 1 :]))
                yield (*body[:position], rebuilt, *body[position + 1 :])


def statement_variants(body: Body, change: Callable[[Statement], Iterable[Body]]) -> Iterator[Body]:
    """`body` with one statement replaced by each run of statements that `change` gives for it."""

    def in_list(code: Body) -> Iterator[Body]:
        for position, statement in enumerate(code):
            for run in change(statement):
                yield (*code[:position], *run, *code[position + 1 :])

    return body_variants(body, in_list)


def term_variants(node: Shaped, change: Callable[[Term], Iterable[Term]]) -> Iterator[Shaped]:
    """`node` with one term inside it, outermost first, replaced by each thing that `change` gives."""
    operands = tree.operands(node)
    for position, operand in enumerate(operands):
        for variant in (*change(operand), *term_variants(operand, change)):
            yield _with_operands(node, (*operands[:position], variant, *operands[position + 1 :]))


def _with_operands(node: Shaped, operands: Iterable[Term]) -> Shaped:
    remaining = iter(operands)
    return tree.map_operands(node, lambda _: next(remaining))


def map_program(program: Program, change: Callable[[Any], Any]) -> Program:
    """The program with `change` applied to every term and statement, each after the terms inside it."""

    def changed(node: Statement | Term) -> Any:
        return change(tree.map_operands(node, changed))

    def body(code: Body) -> Body:
        return tuple([tree.with_bodies(changed(s), tuple(map(body, tree.bodies(s)))) for s in code])

    return Program(body(program.body))


def renamed(program: Program) -> Program:
    """The same program with its locals, locations, parameters and labels named in order of appearance."""
    locals: dict[str, str] = {}
    parameters: dict[int, int] = {}
    locations = {"any": "any", "final": "final"}

    def local(name: str) -> str:
        return locals.setdefault(name, _nth("xyzw", len(locals)))

    def location(name: str) -> str:
        return locations.setdefault(name, _nth("abcd", len(locations) - 2))

    def rename(node: Statement | Term) -> Statement | Term:
        if isinstance(node, tree.Param):
            return tree.Param(parameters.setdefault(node.index, len(parameters)))
        if isinstance(node, (tree.Local, tree.Assign)):
            return replace(node, name=local(node.name))
        if isinstance(node, (tree.Read, tree.Write)):
            return replace(node, location=location(node.location))
        return replace(node, kills=tuple(map(location, node.kills))) if isinstance(node, tree.Call) else node

    return Program(_relabelled(map_program(program, rename).body, (), set()))


def _nth(letters: str, n: int) -> str:
    return letters[n] if n < len(letters) else f"{letters[0]}{n}"


def _relabelled(body: Body, scopes: tuple[Scope, ...], needed: set[int]) -> Body:
    """Labels by depth, and only where a jump needs one. `needed` collects those depths."""
    result: list[Statement] = []
    for statement in body:
        if isinstance(statement, (tree.Break, tree.Continue)):
            depth = target(statement, scopes)
            plain = depth is None or depth == target(type(statement)(), scopes)
            if depth is not None and not plain:
                needed.add(depth)
            result.append(statement if depth is None else replace(statement, label=None if plain else f"l{depth}"))
        elif isinstance(statement, Scope):
            needed.discard(len(scopes))
            inner = _relabelled(statement.body, (*scopes, statement), needed)
            labelled = len(scopes) in needed or isinstance(statement, tree.Block)
            result.append(replace(statement, body=inner, label=f"l{len(scopes)}" if labelled else None))
        else:
            arms = tuple([_relabelled(arm, scopes, needed) for arm in tree.bodies(statement)])
            result.append(tree.with_bodies(statement, arms))
    return tuple(result)
