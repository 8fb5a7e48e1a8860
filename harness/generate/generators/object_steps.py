"""Steps: each does one thing with any of the local objects, however that was made, and may hold further steps."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Final

from msgspec.structs import replace

from harness.generate.builder import BARRIERS, Builder, LocalObject, Menu
from harness.generate.generators.calls import apply_helper, define_helper, may_define_helper
from harness.generate.generators.indexes import index
from harness.generate.generators.local_objects import (
    allocated,
    assignment,
    escape_to_static,
    existing,
    loaded_from,
    location_in,
    new_array,
    observations,
    old_object,
    scoped,
    some_length,
    some_object,
    stored,
    unassigned,
    using,
)
from harness.generate.generators.memory import some_access
from harness.generate.generators.operations import combined, rows
from harness.generate.terms import applied, masked, mixed, offset, store_to
from harness.language import mentions, tree
from harness.language.tree import Binary, Body, Compare, Const, Expression, Local, Type
from oracles.graph import ANY
from oracles.preconditions import Index, NonNegative, Range
from oracles.types import OBJECT, STRING, element_of, is_array, is_reference

Step = Callable[[Builder], Body | None]
STEPS: Final = Menu[[], Body]("object step", "load")


def in_turn(b: Builder, steps: Iterable[Step]) -> Body:
    return tuple([statement for step in steps for statement in step(b) or ()])


def _steps(b: Builder) -> Body:
    """Those inside another. At times a trap stands among them."""
    if b.depth >= b.fixed("depth of steps"):
        return load(b)
    with b.nested():
        steps: list[Step] = [STEPS] * b.choose("nested steps")
        return in_turn(b, b.shuffled(steps + [trap] * b.chance("trap among nested steps")))


def _nested_steps(b: Builder) -> Body:
    return scoped(b, partial(_steps, b))


def array_types(b: Builder) -> list[Type]:
    return [type for type in b.types.aliased if is_array(type)]


def _some_type(b: Builder) -> Type:
    return b.one_of(array_types(b)) if array_types(b) and b.chance("local object is an array") else OBJECT


# Steps that make an object


@STEPS.add()
def allocate(b: Builder, type: Type | None = None) -> Body:
    made = allocated(b, it := unassigned(b, type or _some_type(b)))
    b.objects.append(it)
    return made


def _into_local(b: Builder, it: LocalObject, value: Expression) -> Body:
    b.objects.append(replace(it, term=b.new_local(it.type)))
    return (assignment(b.objects[-1], value),)


@STEPS.add("copy")
def clone(b: Builder) -> Body:
    return using(b, some_object(b, b.types.aliased), lambda it: _into_local(b, it, tree.Clone(it.term)))


@STEPS.add()
def keep(b: Builder) -> Body | None:
    """A reference is loaded, and may then outlive the link."""
    it = some_object(b, b.types.aliased, is_only_read=True)
    return _into_local(b, it, it.term) if tree.operands(it.term) else None


def _arm(b: Builder, it: LocalObject, origin: str) -> Body:
    return scoped(b, lambda: (assignment(it, value),) if (value := existing(b, it, origin)) else allocated(b, it))


def _split(b: Builder, *arms: Body) -> Body:
    with b.under("merging"):
        return (tree.If(b.condition(), *arms) if len(arms) == 2 else tree.Switch(b.input(), arms),)


@STEPS.add()
def merge(b: Builder) -> Body:
    """A phi of references of any origin."""
    origins = [b.choose("first merged object"), *(b.choose("merged object") for _ in range(b.choose("further arms")))]
    it = unassigned(b, _some_type(b) if b.chance("merge of any type") else OBJECT)
    it = replace(it, may_be_null="null" in origins, is_merged=True)
    made = _split(b, *[_arm(b, it, origin) for origin in b.shuffled(origins)])
    b.objects.append(it)
    return made


@STEPS.add()
def reassign(b: Builder) -> Body | None:
    """On one path, or on each trip of a loop, a local gets another object."""
    offered = [n for n, each in enumerate(b.objects) if isinstance(each.term, Local) and is_reference(each.type)]
    if not offered:
        return None
    it = b.objects[at := b.one_of(offered)]
    b.objects[at], arm = replace(it, is_merged=True), partial(_arm, b, it, b.choose("merged object"))
    if b.chance("reassigned in a construct"):
        return b.inside_construct(lambda: _nested_steps(b) + arm())
    return _split(b, arm(), ())


# Steps that use one


@STEPS.add()
def load(b: Builder) -> Body:
    it = some_object(b, b.types.aliased, is_only_read=True)
    return using(b, it, lambda known: loaded_from(b, [location_in(b, known)]))


@STEPS.add()
def late_use(b: Builder) -> Body:
    """What is read is used on one path only, below other steps, and so may sink past them."""
    outer, b.live = b.live, defaultdict(list)
    may_call = b.features >= {"arrays", "intrinsics"} and array_types(b)
    body = library_call(b) if may_call and b.chance("moved load is an operation") else load(b)
    numbers, b.live = [each for type in b.types.numbers for each in b.live[type]], outer
    return body + _steps(b) + _split(b, (b.assign(mixed(numbers)),), ())


@STEPS.add()
def store(b: Builder) -> Body:
    def make(it: LocalObject) -> Body:
        location = location_in(b, it, is_stored=True)
        if not is_reference(tree.type_of(location)) and b.chance("store is an update"):
            return (store_to(location, combined(b, location)),)
        return stored(b, location)

    return using(b, some_object(b, b.types.aliased), make)


@STEPS.add()
def compare(b: Builder) -> Body:
    it = some_object(b, b.types.aliased, is_only_read=True)
    anything = LocalObject(it.term, length=0, may_be_null=True)
    other = existing(b, anything, b.choose("compared object")) or tree.Null(it.type)
    arm = b.assign(b.value()), *(_nested_steps(b) if b.chance("steps in a comparison") else ())
    left, right = b.shuffled([it.term, other])
    return (tree.If(Compare("equal", left, right, negated=b.chance("references differ")), arm),)


@STEPS.add()
def narrow(b: Builder) -> Body | None:
    """Steps under a test of null or of a class, unless a parser could decide it."""
    it = some_object(b, b.types.aliased, is_only_read=True)
    if not (it.is_merged or tree.operands(it.term) or b.in_helper):
        return None
    return using(b, replace(it, may_be_null=True), lambda known: _steps(b) + observations(b, [known]))


@STEPS.add()
def trap(b: Builder) -> Body:
    """A branch or a check that few inputs take, where compiled code must rebuild the objects that it dissolved."""
    tested, rare, kind = b.input(), b.choose("trapping input"), b.choose("trap")
    # An object that only this path looks at is kept for the trap alone.
    taken = b.assign(b.value()), *observations(b, b.objects[::-1][: b.choose("objects seen at a trap")])
    if kind == "branch" or "exceptions" not in b.features:
        return (tree.If(Compare("equal", tested, Const(rare)), taken),)
    checked: Expression = Binary("div", b.operand(), offset(tested, -rare))
    if kind == "bounds" and (arrays := [type for type in array_types(b) if not is_reference(element_of(type))]):
        checked = tree.LoadElement(old_object(b, b.one_of(arrays)).term, Binary("sub", Const(rare - 1), tested))
    return (tree.TryCatch((b.assign(checked),), taken),)


@STEPS.add()
def escape(b: Builder) -> Body:
    it = some_object(b, b.types.aliased)
    is_passed = b.may_call() and b.chance("escapes into a call")
    made = (tree.Invoke(tree.Call((ANY,), (it.term,))),) if is_passed else escape_to_static(b, it)
    return (tree.If(b.condition(), made),) if b.chance("escapes on one path") else made


@STEPS.add()
def barrier(b: Builder) -> Body | None:
    return BARRIERS(b) if b.may_call() else None


@STEPS.add()
def construct(b: Builder) -> Body:
    return b.inside_construct(partial(_nested_steps, b))


@STEPS.add("helpers")
def helper(b: Builder) -> Body | None:
    """Steps in a helper, which takes some of the objects and may return one."""

    def body(inner: Builder) -> Body:
        references = [each for type in b.types.aliased for each in inner.parameters[type]]
        inner.objects = [LocalObject(each, length=b.array_length) for each in references]
        made = _steps(inner)
        numbers = [each for type in b.types.numbers for each in inner.live[type]]
        return *made, tree.StoreField(None, tree.Field(b.name("s")), mixed(numbers))

    if not b.objects or not may_define_helper(b):
        return None
    with b.under("passing objects"):
        defined = define_helper(b, body)
        with b.under("passing inputs"):
            made = apply_helper(b, defined)
    if (result := mentions.assigned(made[0])) and result.type in b.types.aliased:
        b.objects.append(LocalObject(result, length=b.array_length))
    return made


@STEPS.add("monitors")
def lock(b: Builder) -> Body | None:
    """One region, or several on one object: in a row, in the arms of a branch, or nested."""

    def regions(it: LocalObject) -> Body:
        def region(has_another: bool = False) -> Body:
            b.locked.append(it.term)
            body = _nested_steps(b) if b.chance("steps in a lock") else some_access(b)
            body += region() if has_another else ()
            return (tree.Synchronized(b.locked.pop(), body),)

        def group() -> Body:
            match b.choose("locks"):
                case "nested" if not is_variable:
                    return region(has_another=True)
                case "in a branch":
                    return _split(b, region(), region() if b.chance("second arm") else ())
            return region()

        return tuple([each for _ in range(b.choose("groups of locks")) for each in group()])

    it = some_object(b, b.types.aliased)
    it = LocalObject(tree.Shared(it.type), length=b.array_length) if b.chance("lock on a constant") else it
    # HotSpot compiles no method that locks the value of one variable twice at once, but each load gives another value.
    is_variable = isinstance(it.term, (Local, tree.Param))
    return None if is_variable and it.term in b.locked else using(b, it, regions)


# Steps on ranges of arrays


def _varied(b: Builder, constant: int, most: int) -> Expression:
    """The constant, or a variable that is mostly from 0 to the most."""
    if not most or not b.chance("variable in a range"):
        return Const(constant)
    if b.chance("range may not fit"):
        return b.input()
    return Binary("sub", Const(most), masked(index(b), most))


def _start(b: Builder, it: LocalObject, count: int) -> int:
    """Where a range of `count` elements starts. The indexes on both sides of its two ends come into play."""
    start = min(b.choose("constant index"), it.length - count)
    ends = [at for at in (start - 1, start, start + count - 1, start + count) if 0 <= at < it.length]
    b.in_play["element", None] += map(Const, b.sample(ends, b.choose("ends of a range in play")))
    return start


@STEPS.add("arrays", "copy")
def copy(b: Builder) -> Body:
    def between(source: LocalObject, target: LocalObject) -> Body:
        count = min(source.length, target.length, b.choose("copied elements"))
        first, second = (_varied(b, _start(b, each, count), each.length - count) for each in (source, target))
        return (tree.Copy(source.term, first, target.term, second, _varied(b, count, count)),)

    def out_of(source: LocalObject) -> Body:
        match b.choose("target of a copy"):
            case "the source":
                return between(source, source)
            case "new":
                b.objects.append(target := unassigned(b, source.type))
                return new_array(b, target), *between(source, target)
            case "old":
                return between(source, old_object(b, source.type))
        return using(b, some_object(b, [source.type]), partial(between, source))

    return using(b, some_object(b, array_types(b)), out_of)


@STEPS.add("arrays", "copy")
def fill(b: Builder) -> Body:
    def make(it: LocalObject) -> Body:
        start = _start(b, it, count := min(it.length, b.choose("copied elements")))
        stop, value = start + count, b.value(element_of(it.type))
        return (tree.Fill(it.term, _varied(b, start, stop), Const(stop), value),)

    return using(b, some_object(b, array_types(b)), make)


@STEPS.add("arrays", "intrinsics")
def library_call(b: Builder) -> Body:
    """On an array or a string. One that it gives joins the local objects."""
    strings = [each for each in b.objects if each.type == STRING]
    it = b.one_of(strings) if strings and b.chance("call on a string") else some_object(b, array_types(b))
    return using(b, it, partial(_library_call, b))


def _library_call(b: Builder, it: LocalObject) -> Body:
    """Its operands keep it in range, and make its result depend on the elements."""
    library = [row for kind in ("reads", "allocates", "pure") for row in rows(b, kind) if not row.access]
    offered = [row for row in library if row.parameters[0] == it.type]
    further = [row for row in offered if row.result not in b.types.numbers]
    row = b.one_of(further if further and b.chance("call gives an object") else offered)
    operands, length = {0: it.term}, it.length
    for check in row.checks:
        match check:
            case Range(_, start, stop):
                length = length if b.chance("range is whole") else 1 + b.below(length)
                first = _start(b, it, length)
                operands |= {start: _varied(b, first, first), stop: Const(first + length)}
            case NonNegative(at):
                operands[at] = Const(length := some_length(b))
            case Index(_, at):
                operands[at] = _varied(b, b.below(length), length - 1)
    for at, type in enumerate(row.parameters):
        if at not in operands:
            operands[at] = _peer(b, it) if type == it.type else applied("char_at", it.term, Const(b.below(length)))
    value = tree.operation(row, tuple([operands[at] for at in range(len(row.parameters))]))
    if row.result in b.types.numbers:
        return (b.assign(value),)
    return _into_local(b, LocalObject(value, length=length), value)


def _peer(b: Builder, it: LocalObject) -> Expression:
    """Another of its type. One of its length is often a copy of it, and so equal or nearly so."""
    alike = [each.term for each in b.objects if (each.type, each.length) == (it.type, it.length) and each != it]
    alike = alike or [tree.Clone(it.term)] * (it.type != STRING and "copy" in b.features)
    if alike and b.chance("peer is alike"):
        return b.one_of(alike)
    return b.value(STRING) if it.type == STRING else some_object(b, [it.type]).term
