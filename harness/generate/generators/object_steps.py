"""Steps: each does one thing with any of the local objects, however that was made, and may hold further steps."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Final

from msgspec.structs import replace

from harness.generate.builder import BARRIERS, THROWERS, Builder, LocalObject, Menu
from harness.generate.generators.calls import apply_helper, define_helper, may_define_helper
from harness.generate.generators.control import split
from harness.generate.generators.indexes import index
from harness.generate.generators.local_objects import (
    allocated,
    assignment,
    at_least,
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
from oracles.types import INT, OBJECT, STRING, element_of, is_array, is_reference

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
    """The local gets an object, which steps may use before it is merged."""
    made = scoped(b, lambda: (assignment(it, value),) if (value := existing(b, it, origin)) else allocated(b, it))
    if origin != "null" and b.chance("steps before a merge"):
        known = replace(it, may_be_null=it.may_be_null and origin != "new", is_merged=False)
        made += scoped(b, partial(_steps, b), known)
    return made


def _split(b: Builder, *arms: Body) -> Body:
    with b.under("merging"):
        return split(b, *arms)


@STEPS.add()
def merge(b: Builder) -> Body:
    """A phi of references of any origin, or several at one merge."""
    arms: list[Body] = [()] * (1 + b.choose("further arms"))
    phis = []
    for _ in range(b.choose("phis of a merge")):
        origins = b.shuffled([b.choose("first merged object"), *(b.choose("merged object") for _ in arms[1:])])
        it = unassigned(b, _some_type(b) if b.chance("merge of any type") else OBJECT)
        phis.append(it := replace(it, may_be_null="null" in origins, is_merged=True))
        arms = [arm + _arm(b, it, origin) for arm, origin in zip(arms, origins, strict=True)]
    made = _split(b, *arms)
    b.objects += phis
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
    if is_array(it.type) and b.chance("length is read"):
        return using(b, it, lambda known: (b.assign(tree.Length(known.term)),))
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
        made += (tree.StoreField(None, tree.Field(b.name("s")), mixed(numbers)),)
        if inner.result_type in b.types.aliased and b.chance("helper has two returns"):
            made += _split(inner, (tree.Return(inner.reference(inner.result_type)),), ())
        return made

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
    """One region, or several that are mostly on one object: in a row, in a construct, or nested."""

    def regions(it: LocalObject) -> Body:
        def region(inner: Callable[[], Body] = tuple) -> Body:
            b.locked.append(it.term)
            body: Body = ()
            if not b.chance("lock is empty"):
                body = _nested_steps(b) if b.chance("steps in a lock") else some_access(b)
            body += inner() + (THROWERS(b) if b.tries and b.chance("exception leaves a lock") else ())
            return (tree.Synchronized(b.locked.pop(), body),)

        def another() -> Body:
            with b.under("one lock"):
                return lock(b) or ()

        def group() -> Body:
            match b.choose("locks"):
                case "nested" if not is_variable:
                    return region(region)
                case "nested" if "helpers" in b.features and may_define_helper(b):
                    return region(partial(_lock_in_helper, b, it))
                case "around another":
                    return region(another)
                case "after another":
                    return another() + region()
                case "in a branch":
                    further = [region() if b.chance("second arm") else () for _ in range(b.choose("further arms"))]
                    return _split(b, region(), *further)
                case "in a construct":
                    return b.inside_construct(region)
            return region()

        body = group()
        for _ in range(b.choose("groups of locks") - 1):
            body += (_nested_steps(b) if b.chance("steps between locks") else ()) + group()
        return body

    it = some_object(b, b.types.aliased)
    it = LocalObject(tree.Shared(it.type), length=b.array_length) if b.chance("lock on a constant") else it
    # HotSpot compiles no method that locks the value of one variable twice at once, but each load gives another value.
    is_variable = isinstance(it.term, (Local, tree.Param))
    return None if is_variable and it.term in b.locked else using(b, it, regions)


def _lock_in_helper(b: Builder, it: LocalObject) -> Body:
    """Once the helper is inlined, its lock is nested in that of its caller."""
    parameter = b.new_local(it.type)
    inner = b.for_helper([parameter], INT)
    inner.objects = [replace(it, term=parameter, is_merged=False)]
    body = tree.Synchronized(parameter, store(inner)), tree.Return(Const(0))
    b.helpers.append(defined := tree.Helper(b.name("helper"), (parameter,), body, INT))
    return (tree.Apply(defined.name, (it.term,), None, INT),)


# Steps on ranges of arrays


def _varied(b: Builder, constant: int, most: int) -> Expression:
    """The constant or a variable, mostly from 0 to the most."""
    if b.chance("index is just outside"):
        return Const(-1 if b.chance("index is negative") else most + 1)
    if not most or not b.chance("variable in a range"):
        return Const(constant)
    if b.chance("range may not fit"):
        return b.input()
    return Binary("sub", Const(most), masked(index(b), most))


def _start(b: Builder, it: LocalObject, count: int) -> int:
    """Where a range of `count` elements starts. The indexes on both sides of its two ends come into play."""
    last = it.length - count
    starts: dict[str, int] = {"small": min(b.choose("constant index"), last), "last": last, "any": b.below(last + 1)}
    start = starts[b.choose("start of a range")]
    ends = [at for at in (start - 1, start, start + count - 1, start + count) if 0 <= at < it.length]
    b.in_play["element", None] += map(Const, b.sample(ends, b.choose("ends of a range in play")))
    return start


def _stop(b: Builder, it: LocalObject, least: int) -> Expression:
    """Where a range ends: there, or at a variable place further on."""
    match b.choose("stop of a range"):
        case "variable" if it.length > least:
            return offset(masked(index(b), it.length - least), least)
        case "length":
            return tree.Length(it.term) if is_array(it.type) else applied("length", it.term)
    return Const(least)


def _copy_into_array_of_its_length(b: Builder, source: LocalObject) -> Body:
    """The count is also the length of the new array, which then needs no zeroing at all."""
    least = max(1, min(source.length, b.choose("copied elements")))
    start = _varied(b, _start(b, source, least), source.length - least)
    count, target = b.new_local(INT), LocalObject(b.new_local(source.type), length=least)
    may_be_empty = b.chance("new array may be empty")
    value = masked(b.input(), least) if may_be_empty else applied("sub", tree.Length(source.term), start)
    made: Body = tree.Assign(count.name, value), assignment(target, tree.NewArray(source.type, count))
    made += (tree.Copy(source.term, start, target.term, Const(0), count),)
    b.objects += [] if may_be_empty else [target]
    return made + (escape_to_static(b, target) if may_be_empty else ())


@STEPS.add("arrays", "copy")
def copy(b: Builder) -> Body:
    def between(source: LocalObject, target: LocalObject) -> Body:
        count = min(source.length, target.length, b.choose("copied elements"))
        first, second = (_varied(b, _start(b, each, count), each.length - count) for each in (source, target))
        if b.chance("starts are one value"):
            first = second = masked(index(b), min(source.length, target.length) - count)
        made = tree.Copy(source.term, first, target.term, second, _varied(b, count, count))
        return made, *(between(*b.shuffled([source, target])) if b.chance("another copy") else ())

    def out_of(source: LocalObject) -> Body:
        match b.choose("target of a copy"):
            case "the source":
                return between(source, source)
            case "new":
                b.objects.append(target := unassigned(b, source.type))
                allocation = new_array(b, target)
                steps = _nested_steps(b) if b.chance("steps before a copy") else ()
                return allocation, *steps, *between(source, target)
            case "of the copied length":
                return _copy_into_array_of_its_length(b, source)
            case "old":
                return between(source, old_object(b, source.type))
        return using(b, some_object(b, [source.type]), partial(between, source))

    return using(b, some_object(b, array_types(b)), out_of)


@STEPS.add("arrays", "copy")
def fill(b: Builder) -> Body:
    def make(it: LocalObject) -> Body:
        start = _start(b, it, count := min(it.length, b.choose("copied elements")))
        stop, value = start + count, b.value(element_of(it.type))
        return (tree.Fill(it.term, _varied(b, start, stop), _stop(b, it, stop), value),)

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
                operands |= {start: _varied(b, first, first), stop: _stop(b, it, first + length)}
            case NonNegative(at):
                operands[at] = at_least(b, length := some_length(b))
            case Index(_, at):
                operands[at] = _varied(b, b.below(length), length - 1)
    for at, type in enumerate(row.parameters):
        if at not in operands and type != it.type and b.chance("searched value is any operand"):
            operands[at] = b.operand(type)
        elif at not in operands:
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
