"""Ways to rebuild a program with one part changed. Reduction and mutation are made of them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.jumps import Scope, target
from harness.language.tree import Body, Class, Field, Program, Shaped, Statement, Term
from oracles.operations import OPERATIONS
from oracles.types import INT, TYPES, is_reference


def body_variants(body: Body, change: Callable[[Body], Iterable[Body]]) -> Iterator[Body]:
    """`body` with one of its statement lists, outermost first, replaced by each thing that `change` gives."""
    yield from change(body)
    for position, statement in enumerate(body):
        inner = tree.bodies(statement)
        for arm, code in enumerate(inner):
            for variant in body_variants(code, change):
                rebuilt = tree.with_bodies(statement, (*inner[:arm], variant, *inner[arm + 1 :]))
                yield (*body[:position], rebuilt, *body[position + 1 :])


def program_variants(program: Program, change: Callable[[Body], Iterable[Body]]) -> Iterator[Program]:
    """The `body_variants` of the program's body, and then of each helper's."""
    for body in body_variants(program.body, change):
        yield replace(program, body=body)
    helpers = program.helpers
    for n, helper in enumerate(helpers):
        for body in body_variants(helper.body, change):
            yield replace(program, helpers=(*helpers[:n], replace(helper, body=body), *helpers[n + 1 :]))


def each_statement(change: Callable[[Statement], Iterable[Body]]) -> Callable[[Body], Iterator[Body]]:
    """The change to a list that replaces one statement by each run of statements that `change` gives for it."""

    def in_list(code: Body) -> Iterator[Body]:
        for position, statement in enumerate(code):
            for run in change(statement):
                yield (*code[:position], *run, *code[position + 1 :])

    return in_list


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
        return tuple([tree.with_bodies(new := changed(s), tuple(map(body, tree.bodies(new)))) for s in code])

    return _map_functions(program, body)


def splice(program: Program, change: Callable[[Statement], Body]) -> Program:
    """The program with every statement replaced by the run that `change` gives for it."""

    def body(code: Body) -> Body:
        return tuple([new for s in code for new in change(tree.with_bodies(s, tuple(map(body, tree.bodies(s)))))])

    return _map_functions(program, body)


def _map_functions(program: Program, change: Callable[[Body], Body]) -> Program:
    helpers = tuple([replace(helper, body=change(helper.body)) for helper in program.helpers])
    return replace(program, helpers=helpers, body=change(program.body))


def retyped(program: Program, types: dict[tree.Type, tree.Type]) -> Program:
    """With each of these types replaced everywhere: a number by int, or an array by another. It may be invalid."""

    def changed(typed: Any) -> Any:
        match typed:
            case tree.LoadField() | tree.StoreField():
                return replace(typed, field=changed(typed.field))
            case tree.Class():
                return replace(typed, fields=tuple(map(changed, typed.fields)))
            case tree.Helper():
                typed = replace(typed, parameters=tuple(map(changed, typed.parameters)))
            case tree.TypedConst() if typed.type in types:
                return tree.Const(TYPES[INT].normalize(int(typed.value)) if math.isfinite(typed.value) else 1)
            case tree.Op() | tree.OpStatement():
                return _with_new_row(typed, types)
        return replace(typed, type=types[typed.type]) if getattr(typed, "type", None) in types else typed

    helpers, classes = tuple(map(changed, program.helpers)), tuple(map(changed, program.classes))
    return map_program(replace(program, helpers=helpers, classes=classes), changed)


def _with_new_row(node: tree.Op | tree.OpStatement, types: dict[tree.Type, tree.Type]) -> Statement | Term:
    """Renames the types in the row's key, as in `int.to_long`. If no such row exists, gives the first operand."""
    key = re.sub(r"[a-z]+(\[\])?", lambda word: types.get(word[0], word[0]), node.op)
    if key not in OPERATIONS:
        return node.operands[0] if isinstance(node, tree.Op) else node
    return tree.operation(OPERATIONS[key], node.operands) if isinstance(node, tree.Op) else replace(node, op=key)


def with_local(node: Shaped, rename: Callable[[str], str]) -> Shaped:
    """`node` with a new name for the local that it is or assigns."""
    name = getattr(node, "name", None)
    return node if name is None else replace(node, name=rename(name))


def renamed(program: Program) -> Program:
    """The same program with all that it names named in order of appearance. Int parameters come before references."""
    mentioned = [term for statement in tree.statements(program.body) for term in tree.terms(statement)]
    references = {term.index for term in mentioned if isinstance(term, tree.Param) and is_reference(term.type)}
    # `p0` stays an int, since that is the plainest term which a reducer tries.
    first_reference = max(1, len(mentions.parameters(program)) - len(references))
    classes = {each.name: _nth("ABCD", n) for n, each in enumerate(program.classes)}
    helpers: dict[str, str] = {}
    for helper in program.helpers:
        owner, _, method = helper.name.rpartition(".")
        helpers[helper.name] = f"{classes[owner]}.{helpers[method]}" if owner else f"helper{len(helpers) + 1}"
    parameters: dict[bool, dict[int, int]] = {False: {}, True: {}}
    locations = {"any": "any", "final": "final"}
    fields: dict[str, dict[str, str]] = {"fgh": {}, "stu": {}}

    def location(name: str) -> str:
        return locations.setdefault(name, _nth("abcd", len(locations) - 2))

    def field(old: Field, letters: str = "fgh") -> Field:
        return replace(old, name=fields[letters].setdefault(old.name, _nth(letters, len(fields[letters]))))

    def rename(node: Statement | Term) -> Statement | Term:
        if isinstance(node, tree.Param):
            known, first = parameters[is_reference(node.type)], first_reference if is_reference(node.type) else 0
            return replace(node, index=known.setdefault(node.index, first + len(known)))
        if isinstance(node, (tree.Read, tree.Write)):
            return replace(node, location=location(node.location))
        if isinstance(node, (tree.LoadField, tree.StoreField)):
            return replace(node, field=field(node.field, "fgh" if node.object else "stu"))
        if isinstance(node, (tree.Construct, tree.Cast, tree.InstanceOf)):
            return replace(node, class_name=classes[node.class_name])
        if isinstance(node, (tree.Apply, tree.Dispatch)):
            return replace(node, helper=helpers[node.helper])
        return replace(node, kills=tuple(map(location, node.kills))) if isinstance(node, tree.Call) else node

    def declaration(old: Class) -> Class:
        finals = tuple([field(each).name for each in old.fields if each.name in old.finals])
        return Class(classes[old.name], old.parent and classes[old.parent], tuple(map(field, old.fields)), finals)

    program = replace(map_program(program, rename), classes=tuple(map(declaration, program.classes)))
    tidy = [_with_tidy_locals(replace(helper, name=helpers[helper.name])) for helper in program.helpers]
    return replace(program, body=_with_tidy_locals(tree.Helper("", (), program.body)).body, helpers=tuple(tidy))


def _with_tidy_locals(function: tree.Helper) -> tree.Helper:
    letters = {
        local.name: "rq" if is_reference(local.type) else "xyzw"
        for local in (*mentions.locals_of(function.body), *function.parameters)
    }
    letters.update({s.name: "ijk" for s in tree.statements(function.body) if isinstance(s, tree.For)})
    names: dict[str, dict[str, str]] = {"xyzw": {}, "rq": {}, "ijk": {}}

    def local(name: str) -> str:
        known = names[letters[name]]
        return known.setdefault(name, _nth(letters[name], len(known)))

    parameters = tuple([with_local(each, local) for each in function.parameters])
    body = map_program(Program(function.body), lambda node: with_local(node, local)).body
    return replace(function, parameters=parameters, body=_relabelled(body, (), set()))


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
