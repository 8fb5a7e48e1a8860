"""The local objects of a function: how they are made, reached and observed.

Each has facts that hold on every path, such as its length, its class and whether it may be null. So any statement may
take any of them, however it was made. They share a few fields and indexes, so that their accesses meet.
"""

from collections.abc import Callable, Iterable
from typing import Final

from msgspec.structs import replace

from harness.generate.builder import REFERENCES, Builder, LocalObject
from harness.generate.generators.classes import hierarchy, some_class
from harness.generate.generators.locations import in_play
from harness.generate.generators.memory import store
from harness.generate.generators.operations import some_operation, views_of
from harness.generate.terms import Lvalue, masked, mixed, observed, offset, store_to
from harness.language import tree
from harness.language.methods import class_test
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Field, Local, Type
from oracles.types import OBJECT, is_array, is_reference
from oracles.values import CELLS

# The elements of a longer array are left to the digest.
_MOST_LOADS: Final = 16

# Reaching


def _is_ordinary(b: Builder, it: LocalObject) -> bool:
    """Whether free statements may take it. They expect no null and no short array."""
    return not it.may_be_null and (it.type == OBJECT or it.length >= b.array_length) and _may_be_used(b, it)


def _may_be_used(b: Builder, it: LocalObject) -> bool:
    """A merge is taken apart only if it is no more than loaded through and compared."""
    return not it.is_merged or b.chance("merge has another use")


@REFERENCES.add()
def local_object(b: Builder, type: Type) -> Expression | None:
    offered = [each.term for each in b.objects if each.type == type and _is_ordinary(b, each)]
    return b.one_of(offered) if offered else None


def old_object(b: Builder, type: Type) -> LocalObject:
    with b.under("old objects"):
        return LocalObject(b.reused("old object", type, lambda: b.reference(type)), length=b.array_length)


def _in_reach(b: Builder, is_only_read: bool) -> list[LocalObject]:
    """The latest come last. At times those that they refer to follow."""
    found = [each for each in b.objects if is_reference(each.type) and (is_only_read or _may_be_used(b, each))]
    if b.chance("object is behind a link"):
        found += [link for each in found if not each.may_be_null for link in _links(b, _locations(b, each))]
    return found


def some_object(b: Builder, types: list[Type], is_only_read: bool = False) -> LocalObject:
    offered = [each for each in _in_reach(b, is_only_read) if each.type in types]
    if not offered or b.chance("object is old"):
        return old_object(b, b.one_of(types))
    return offered[-1] if b.chance("latest object") else b.one_of(offered)


def scoped(b: Builder, make: Callable[[], Body], *known: LocalObject) -> Body:
    """Statements on one path, where more is known of some objects. Those that they make are observed at its end."""
    outer, terms = b.objects, [each.term for each in known]
    b.objects = [*(each for each in outer if each.term not in terms), *known]
    first = len(b.objects)
    body = make() + observations(b, b.objects[first:])
    terms += [each.term for each in b.objects[first:]]
    b.objects = outer
    b.forget(terms.__contains__)
    return body


def using(b: Builder, it: LocalObject, make: Callable[[LocalObject], Body]) -> Body:
    """Statements for which it is not null, and may be of a class. A test stands around them, or a check in a `try`."""
    name = _usual_class(b) if it.type == OBJECT and not it.class_name and b.chance("class is tested") else None
    if not name and not it.may_be_null:
        return make(it)
    known = replace(it, class_name=name or it.class_name, may_be_null=False)
    if not (body := scoped(b, lambda: make(known), known)):
        return ()
    if "exceptions" in b.features and b.chance("check instead of a test"):
        return (tree.TryCatch(body, (b.assign(b.value()),)),)
    test = class_test(it.term, name) if name else Compare("equal", it.term, tree.Null(it.type), negated=True)
    return (tree.If(test, body),)


# Locations


def _common_fields(b: Builder) -> list[Field]:
    """Those that all objects have. A reference there starts as an old object, and so seldom stands among them."""
    owned = hierarchy(b).owners if b.classes else {}
    used = [each for every in b.alias_classes.values() for each in every if isinstance(each, tree.LoadField)]
    fields = list(dict.fromkeys([each.field for each in used if each.object and each.field.name not in owned]))
    while len(fields) < b.fixed("fields of all objects"):
        type = OBJECT if fields and b.chance("all objects have a reference") else b.number_type()
        fields.append(b.new_field(type))
        b.alias_classes[type].append(tree.LoadField(tree.Shared(OBJECT), fields[-1]))
    return fields


def _locations(b: Builder, it: LocalObject) -> list[Lvalue]:
    """Its fields, or its elements at the indexes in play."""
    if is_array(it.type):
        indexes = [at.value % it.length for at in b.in_play["element", None]] or [0]
        return [tree.LoadElement(it.term, Const(at)) for at in dict.fromkeys(indexes)]
    found: list[Lvalue] = [tree.LoadField(it.term, field) for field in _common_fields(b)]
    if name := it.class_name:
        found += [tree.LoadField(tree.Cast(it.term, name), field) for field in hierarchy(b).fields(name)]
    return found


def _links(b: Builder, locations: Iterable[Lvalue]) -> list[LocalObject]:
    """The objects that these locations point to."""
    return [
        LocalObject(each, may_be_null=isinstance(each, tree.LoadElement) or b.fixed("links may be null"))
        for each in locations
        if is_reference(tree.type_of(each))
    ]


def _is_final(b: Builder, location: Lvalue) -> bool:
    return isinstance(location, tree.LoadField) and bool(b.classes) and location.field.name in hierarchy(b).finals


def _element(b: Builder, it: LocalObject) -> Lvalue:
    if b.chance("index is just outside"):
        return tree.LoadElement(it.term, Const(-1) if b.chance("index is negative") else tree.Length(it.term))
    match b.choose("element of a local array"):
        case "variable":
            return tree.LoadElement(it.term, masked(b.input(), it.length - 1))
        case "view" if it.length >= CELLS:
            if isinstance(view := some_operation(b, views_of(b, it.type), [it.term]), tree.Op):
                return view
    ends = [0, it.length - 1]
    at = b.reused("element", None, lambda: Const(b.one_of(ends) if b.chance("end of an array") else b.below(it.length)))
    return tree.LoadElement(it.term, Const(at.value % it.length))


def location_in(b: Builder, it: LocalObject, is_stored: bool = False) -> Lvalue:
    """Free statements may then use it too."""
    if is_array(it.type):
        location = _element(b, it)
    else:
        location = b.one_of([each for each in _locations(b, it) if not (is_stored and _is_final(b, each))])
    is_offered = not is_reference(tree.type_of(location)) and not _is_final(b, location) and _is_ordinary(b, it)
    return in_play(b, location) if is_offered else location


def stored(b: Builder, location: Lvalue) -> Body:
    """A store of a number, or of any object."""
    for link in _links(b, [location]):
        before, value = _referent(b, link)
        return *before, store_to(location, value)
    return store(b, location)


# Making


def _usual_class(b: Builder) -> str | None:
    if "classes" not in b.features:
        return None
    return hierarchy(b).declared[-1].name if b.chance("usual class") else some_class(b)


def some_length(b: Builder) -> int:
    return b.reused("length", None, lambda: Const(b.choose("length of a local array") or b.array_length)).value


def unassigned(b: Builder, type: Type) -> LocalObject:
    """A new local, with the class or the length that its objects are to have."""
    if is_array(type):
        return LocalObject(b.new_local(type), length=some_length(b))
    return LocalObject(b.new_local(type), _usual_class(b) if b.chance("object is an instance") else None)


def _fits(b: Builder, it: LocalObject, wanted: LocalObject) -> bool:
    if it.type != wanted.type or it.may_be_null > wanted.may_be_null:
        return False
    if wanted.class_name:
        return wanted.class_name in hierarchy(b).lineage(it.class_name)
    return it.type == OBJECT or it.length >= wanted.length


def existing(b: Builder, wanted: LocalObject, origin: str) -> Expression | None:
    """A value for it that needs no statement, if there is one of this origin."""
    if origin == "null":
        return tree.Null(wanted.type) if wanted.may_be_null else None
    if origin == "new" or (origin == "clone" and "copy" not in b.features):
        return None
    # A merge that goes into a local is only read. One that goes into a field has another use.
    is_only_read = isinstance(wanted.term, Local)
    offered = [old_object(b, wanted.type)] if origin == "old" else _in_reach(b, is_only_read)
    offered = [each for each in offered if _fits(b, each, wanted) and not (origin == "clone" and each.may_be_null)]
    if not offered:
        return None
    return tree.Clone(b.one_of(offered).term) if origin == "clone" else b.one_of(offered).term


def _referent(b: Builder, link: LocalObject) -> tuple[Body, Expression]:
    """What a field or an element is to refer to, and the statements that make it."""
    if value := existing(b, link, b.choose("linked object")):
        return (), value
    if b.expression_depth >= b.fixed("depth of links"):
        return (), existing(b, link, "local") or existing(b, link, "null") or old_object(b, link.type).term
    inner = unassigned(b, link.type)
    inner = replace(inner, length=max(inner.length, link.length))
    with b.operands():
        made = allocated(b, inner)
    b.objects += [inner] if b.chance("linked object stays in reach") else []
    return made, inner.term


def assignment(it: LocalObject, value: Expression) -> Assign:
    assert isinstance(it.term, Local)
    return Assign(it.term.name, value)


def at_least(b: Builder, length: int) -> Expression:
    """The length of a new array. Those that merge need not have the same."""
    if b.chance("variable length"):
        return offset(Binary("and", b.input(), Const(CELLS - 1)), length)
    return Const(length + (b.below(CELLS) if b.chance("array is longer") else 0))


def new_array(b: Builder, it: LocalObject) -> Assign:
    return assignment(it, tree.NewArray(it.type, at_least(b, it.length)))


def allocated(b: Builder, it: LocalObject) -> Body:
    """Its local gets a new object, of which some locations are set."""
    it = replace(it, may_be_null=False, is_merged=False)
    if is_array(it.type):
        made: Body = (new_array(b, it),)
        locations = list(dict.fromkeys([_element(b, it) for _ in range(b.choose("initialized elements"))]))
    else:
        name = it.class_name or (_usual_class(b) if b.chance("object is of another class") else None)
        made = _constructed(b, it, name) if name else (assignment(it, tree.New()),)
        locations = [tree.LoadField(it.term, field) for field in _common_fields(b) if b.chance("initialized")]
    return made + tuple([each for location in locations for each in stored(b, location)])


def _constructed(b: Builder, it: LocalObject, name: str) -> Body:
    before: Body = ()
    arguments = []
    for field in hierarchy(b).fields(name):
        links = _links(b, [tree.LoadField(it.term, field)])
        made, value = _referent(b, links[0]) if links else ((), b.value(field.type))
        before += made
        arguments.append(value)
    return *before, assignment(it, tree.Construct(name, tuple(arguments)))


# Observing


def escape_to_static(b: Builder, it: LocalObject) -> Body:
    return (tree.StoreField(None, Field(b.name("s"), it.type), it.term),)


def loaded_from(b: Builder, locations: list[Lvalue]) -> Body:
    """The numbers in them go into a local, and so do those of the objects that they refer to."""
    numbers = [each for each in locations if not is_reference(tree.type_of(each))]
    body: Body = (b.assign(mixed(numbers) if numbers[1:] else numbers[0]),) if numbers else ()
    links = _links(b, locations) if b.expression_depth < b.fixed("depth of links") else []
    for link in b.sample(links, b.choose("followed links")):
        with b.operands():
            body += using(b, link, lambda known: loaded_from(b, _locations(b, known)))
    return body


def observations(b: Builder, objects: list[LocalObject]) -> Body:
    """No digest sees an object that does not escape."""
    return tuple([statement for each in list(objects) for statement in _observation(b, each)])


def _observation(b: Builder, it: LocalObject) -> Body:
    if not is_reference(it.type):
        return (b.assign(observed(it.term)),)
    match b.choose("observation"):
        case "none":
            return ()
        case "escape" if _may_be_used(b, it):
            return escape_to_static(b, it)
        case "one location":
            return using(b, it, lambda known: loaded_from(b, [location_in(b, known)]))
        case "all elements" if it.type in b.types.number_arrays:
            if it.length > _MOST_LOADS:
                return escape_to_static(b, it)
            elements: list[Lvalue] = [tree.LoadElement(it.term, Const(n)) for n in range(it.length)]
            return using(b, it, lambda _: loaded_from(b, elements))
    return using(b, it, lambda known: loaded_from(b, _locations(b, known)))
