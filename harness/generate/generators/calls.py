"""Opaque calls, which no compiler can see into, and direct and virtual calls of helpers, which it may inline."""

from collections.abc import Callable
from typing import Final

from harness.generate.builder import BARRIERS, KILLS, NUMBERS, STATEMENTS, THROWERS, UNREAD, Builder
from harness.generate.generators.classes import hierarchy
from harness.generate.generators.locations import alias
from harness.generate.generators.memory import frame_state, store
from harness.generate.terms import Lvalue
from harness.language import tree
from harness.language.tree import Body, Call, Expression, Helper, Type
from oracles.graph import ANY
from oracles.types import INT, OBJECT, is_int

# Nothing reads these, so they can stand in any list of kills.
_UNREAD: Final = (UNREAD, "u", "v", "w")
_MAX_HELPERS: Final = 4


def _call(b: Builder, kills: tuple[str, ...]) -> Call:
    arguments = b.leaves(b.choose("arguments"))
    if ANY in kills and b.types.references and b.chance("reference escapes"):
        arguments += (b.reference(b.one_of(b.types.references)),)
    state, throws = frame_state(b), "exceptions" in b.features and b.chance("call throws")
    return Call(kills, arguments, state, throws and (b.tries > 0 or b.chance("call throws uncaught")))


def _statement(b: Builder, call: Call) -> Body:
    return (b.assign(call) if b.chance("result is used") else tree.Invoke(call),)


def _listed(b: Builder, name: str) -> tuple[str, ...]:
    """A list of kills with the name somewhere in it."""
    others: list[str] = [*_UNREAD]
    if b.chance("list kills others in play"):
        others = [UNREAD, *(each.location for each in b.alias_classes[INT] if isinstance(each, tree.Read))]
    others = b.sample([other for other in others if other != name], b.choose("other kills in list"))
    others.insert(b.below(len(others) + 1), name)
    return tuple(others)


@BARRIERS.add()
def opaque_call(b: Builder) -> Body:
    return _statement(b, _call(b, _listed(b, ANY) if b.chance("any in a list") else (ANY,)))


@KILLS.add()
def listing_call(b: Builder, location: Lvalue) -> Body | None:
    if not isinstance(location, tree.Read) or not b.may_call():
        return None
    return _statement(b, _call(b, _listed(b, location.location)))


@STATEMENTS.add()
def harmless_call(b: Builder) -> Body | None:
    return _statement(b, _call(b, ())) if b.may_call() else None


@NUMBERS.add()
def returned(b: Builder, type: Type) -> Expression | None:
    return _call(b, (ANY,)) if is_int(type) and b.may_nest and b.may_call() else None


@THROWERS.add("exceptions")
def throwing_call(b: Builder) -> Body:
    return (tree.Invoke(Call((ANY,) if b.chance("throwing call kills") else (), throws=True)),)


def may_define_helper(b: Builder) -> bool:
    return not b.in_helper and len(b.helpers) < _MAX_HELPERS


def define_helper(b: Builder, make_body: Callable[[Builder], Body]) -> Helper:
    """A new helper. With `classes` it is often a method, which some of them override."""
    name, types = b.name("helper"), [INT, *(type for type in b.types.all if b.chance("helper takes type"))]
    names = [name]
    if "classes" in b.features and b.chance("method"):
        types.insert(0, OBJECT)
        names += [f"{each.name}.{name}" for each in b.sample(hierarchy(b).declared, b.choose("overrides"))]
    parameters, result, made = [b.new_local(type) for type in types], b.one_of(types), []
    for each in names:
        inner = b.for_helper(parameters, result)
        made.append(Helper(each, tuple(parameters), (*make_body(inner), tree.Return(inner.value(result))), result))
        b.fuel = inner.fuel
    b.helpers += made
    return made[0]


def apply_helper(b: Builder, helper: Helper) -> Body:
    is_virtual = any(each.name.endswith(f".{helper.name}") for each in b.helpers)
    arguments = [b.value(parameter.type) for parameter in helper.parameters]
    if is_virtual:
        arguments[0] = b.reference(OBJECT)
    name = b.local(helper.type).name if b.chance("helper's result is used") else None
    return ((tree.Dispatch if is_virtual else tree.Apply)(helper.name, tuple(arguments), name, helper.type),)


def _may_loop(b: Builder, name: str) -> bool:
    bodies = [helper.body for helper in b.helpers if helper.name.rpartition(".")[2] == name]
    return any(
        isinstance(each, tree.Loop | tree.Apply | tree.Dispatch) for body in bodies for each in tree.statements(body)
    )


@STATEMENTS.add("helpers")
def call_helper(b: Builder) -> Body | None:
    # The loops of a helper were charged to the budget of trips for its first call alone.
    known = [each for each in b.helpers if "." not in each.name and (b.trips == 1 or not _may_loop(b, each.name))]
    may_define = may_define_helper(b)
    if known and (not may_define or b.chance("reuse helper")):
        return apply_helper(b, b.one_of(known))
    return apply_helper(b, define_helper(b, lambda inner: inner.block(b.choose("helper size")))) if may_define else None


@KILLS.add("helpers")
def store_in_helper(b: Builder, location: Lvalue) -> Body | None:
    if not may_define_helper(b):
        return None
    return apply_helper(b, define_helper(b, lambda inner: store(inner, alias(inner, location))))
