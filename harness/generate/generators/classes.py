"""Classes: their instances, type tests and casts."""

from harness.generate.builder import CONDITIONS, CONSTRUCTS, LOCATIONS, NUMBERS, REFERENCES, STATEMENTS, Builder
from harness.generate.terms import Lvalue
from harness.language import tree
from harness.language.methods import class_test
from harness.language.tree import Body, Cast, Class, Compare, Expression, Local, Type
from oracles.classes import Hierarchy
from oracles.heap import POOL
from oracles.types import OBJECT, is_int


def hierarchy(b: Builder) -> Hierarchy:
    """The program's classes, which are declared when they are first needed."""
    for _ in range(0 if b.classes else b.choose("classes")):
        fields = tuple([b.new_field(_field_type(b)) for _ in range(b.choose("fields of a class"))])
        finals = tuple([field.name for field in fields if not field.volatile and b.chance("final field")])
        parent = b.one_of(b.classes).name if b.classes and b.chance("subclass") else None
        b.classes.append(Class(b.name("C"), parent, fields, finals))
    return Hierarchy(tuple(b.classes))


def _field_type(b: Builder) -> Type:
    return OBJECT if OBJECT in b.types.aliased and b.chance("field is an object") else b.one_of(b.types.of_fields)


def some_class(b: Builder) -> str:
    return b.one_of(hierarchy(b).declared).name


def new_instance(b: Builder, name: str) -> tree.Construct:
    return tree.Construct(name, tuple([b.operand(field.type) for field in hierarchy(b).fields(name)]))


def instance(b: Builder, name: str) -> Expression:
    """A term through which the class's fields can be reached. Without `checks`, a cast must be safe."""
    classes = hierarchy(b)
    if tested := [each for each, known in b.tested if name in classes.lineage(known)]:
        return Cast(b.one_of(tested), name)
    if "checks" in b.features:
        if b.chance("risky cast in a try" if b.tries else "risky cast"):
            return Cast(b.base(OBJECT), name)
        # The pool's objects after the first are instances of the first classes.
        pooled = [
            tree.Shared(OBJECT, n)
            for n, each in zip(range(1, POOL), b.classes, strict=False)
            if name in classes.lineage(each.name)
        ]
        if likely := [*pooled, *b.in_play["instance", name]]:
            return Cast(b.one_of(likely), name)
    return new_instance(b, name)


@LOCATIONS.add("classes")
def class_field(b: Builder, type: Type) -> Lvalue | None:
    classes, used = hierarchy(b), [each.field for each in b.alias_classes[type] if isinstance(each, tree.LoadField)]
    fields = [
        field
        for each in b.classes
        for field in classes.mutable_fields(each.name)
        if field.type == type and field not in used
    ]
    return tree.LoadField(instance(b, classes.owners[(field := b.one_of(fields)).name]), field) if fields else None


@NUMBERS.add("classes")
@REFERENCES.add("classes")
def final_field(b: Builder, type: Type) -> Expression | None:
    declared = hierarchy(b).declared
    finals = [
        (each, field) for each in declared for field in each.fields if field.name in each.finals and field.type == type
    ]
    if not finals or not b.may_nest:
        return None
    owner, field = b.one_of(finals)
    return tree.LoadField(instance(b, owner.name), field)


@NUMBERS.add("classes")
def is_instance(b: Builder, type: Type) -> Expression | None:
    return tree.InstanceOf(b.base(OBJECT), some_class(b)) if is_int(type) else None


@CONDITIONS.add("classes")
def instance_test(b: Builder) -> Compare:
    return class_test(b.base(OBJECT), some_class(b))


@STATEMENTS.add("classes")
def construct(b: Builder) -> Body:
    name = some_class(b)
    assignment = b.assign(new_instance(b, name))
    for each in hierarchy(b).lineage(name):
        b.in_play["instance", each].append(Local(assignment.name, OBJECT))
    return (assignment,)


@CONSTRUCTS.add("classes")
def type_test(b: Builder, size: int) -> Body:
    """In its first arm the object can be cast safely, as long as nothing there assigns it."""
    name, tested, live = some_class(b), b.reference(OBJECT), b.live[OBJECT]
    if not isinstance(tested, (Local, tree.Param, tree.Shared)):
        tested = tree.Shared(OBJECT, b.below(POOL))
    hidden = [live.pop(live.index(tested))] if isinstance(tested, Local) and tested in live else []
    b.tested.append((tested, name))
    then = b.block(size)
    b.tested.pop()
    live += hidden
    b.forget(lambda term: isinstance(term, Cast) and term.object == tested)
    return (tree.If(class_test(tested, name), then, b.gap()),)
