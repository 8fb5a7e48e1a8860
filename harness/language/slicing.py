"""An instrumented program with only as much of the test runtime as some calls of it use, and what those calls leave.

The slice is a program of the language itself, so the evaluator says what it must leave in memory.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.emit.checking import variables
from harness.language.evaluator import evaluate, machine_for
from harness.language.instrument import RUN, Instrumented
from harness.language.statics import Statics
from harness.language.tree import Assign, Body, Const, Expression, Helper, LoadField, Program, Statement, type_of
from oracles import heap
from oracles.errors import InputError
from oracles.heap import NULL, POOL, Heap
from oracles.types import INT, Value, element_of, is_array, is_number, is_reference
from oracles.values import Inconclusive

#: A value for each of the program's parameters.
Row = tuple[int, ...]
# A row is known to end. The runtime's loops come on top of the program's.
_FUEL: Final = 10**8


class Ending(Struct, frozen=True):
    """How a call must end."""

    #: The value returned, or the code thrown.
    result: int
    thrown: bool
    #: For each place, a number, the numbers of an array, or a term for the object that a reference must point to.
    memory: dict[Expression, Value]


class Slice:
    """If `is_traced`, each opaque call folds what it sees into the variable `trace`."""

    def __init__(self, parts: Instrumented, rows: Collection[Row], is_traced: bool, is_tidy: bool) -> None:
        self._parts, runtime, statics = parts, parts.runtime, parts.statics
        self.under_test = [_declared_late(each, statics) if is_tidy else each for each in parts.under_test]
        self._pools = {heap.shared(t, n): statics.pooled(t, n) for t in statics.layout.types for n in range(POOL)}
        passed = [each for row in rows for each in self.arguments(row)]
        reached = self._reached([*_terms(self.under_test), *passed])
        unused = {pooled for reference, pooled in self._pools.items() if reference not in reached}
        unused |= {runtime.outcome, runtime.thrown} if runtime.callees else {*runtime.variables}
        unused |= set() if is_traced else {runtime.trace}
        self._unused = {each.field for each in unused}
        self.variables = [each for each in (*variables(parts), *runtime.variables) if each not in unused]
        self.constants = [(field, made) for field, made in runtime.constants() if field not in self._unused]

        self._functions: dict[str, Helper] = {}
        for name, function in runtime.functions.items():
            body = self._sliced(function.body)
            if any(
                isinstance(each, (tree.StoreField, tree.StoreElement, tree.Apply)) for each in tree.statements(body)
            ):
                self._functions[name] = _declared_late(replace(function, body=body), statics)
        #: Nothing, if the program has no memory.
        self.reset = self._sliced((runtime.reset(),))
        #: Those of the runtime that are still applied, each before those that it applies.
        self.functions: list[Helper] = []
        for function in reversed(self._functions.values()):
            callers = [self.reset, *(each.body for each in (*self.under_test, *self.functions))]
            if any(_applies(statement, function) for body in callers for statement in tree.statements(body)):
                self.functions.append(function)

    def arguments(self, row: Row) -> tuple[Expression, ...]:
        signature = mentions.signature(self._parts.original)
        values = [(p.type, heap.argument(p.type, p.nullable, given)) for p, given in zip(signature, row, strict=True)]
        return tuple([Const(value) if is_number(type) else self._named(type, value) for type, value in values])

    def ending(self, row: Row) -> Ending:
        """Raises `InputError` if the call allocates too much."""
        result = self._parts.statics.local("result", INT)
        setting = [tree.StoreField(None, field, made) for field, made in self.constants]
        body = *setting, *self.reset, tree.Apply(RUN, self.arguments(row), result.name), tree.Return(result)
        helpers = *reversed(self.functions), *self.under_test
        program = Program(body, helpers, classes=self._parts.original.classes)
        try:
            outcome = evaluate(program, {}, machine := machine_for(program, _FUEL))
        except Inconclusive as error:
            raise InputError(f"the program cannot be written as a test: {error}") from None
        return Ending(outcome.result, outcome.thrown, self._memory(machine.heap))

    def _named(self, type: tree.Type, reference: int) -> Expression:
        return tree.Null(type) if reference == NULL else self._pools[reference]

    def _reached(self, terms: Collection[tree.Term]) -> list[int]:
        """The members of the pools that the terms or the statics name, and those that they lead to before a run."""
        layout = self._parts.statics.layout
        before, made = Heap(layout), dict(self._parts.runtime.constants())
        reached = [reference for reference, pooled in self._pools.items() if pooled in terms]
        reached += [before.statics[field.name] for field in layout.statics if is_reference(field.type)]
        for reference in reached:
            held = _contents(before, self._pools[reference], reference, self._parts)
            references = {value for place, value in held if is_reference(type_of(place)) and isinstance(value, int)}
            given = tree.operands(made[self._pools[reference].field])
            references.update([number for number, pooled in self._pools.items() if pooled in given])
            reached += references.difference(reached)
        return reached

    def _sliced(self, body: Body) -> Body:
        kept = []
        for statement in body:
            inner = tuple(map(self._sliced, tree.bodies(statement)))
            accesses = [x for x in (statement, *tree.terms(statement)) if isinstance(x, (LoadField, tree.StoreField))]
            is_idle = isinstance(statement, tree.Apply) and statement.helper not in self._functions
            is_unused = any(each.object is None and each.field in self._unused for each in accesses)
            if not (is_idle or is_unused or (inner and not any(inner))):
                kept.append(tree.with_bodies(statement, inner))
        return tuple(kept)

    def _memory(self, after: Heap) -> dict[Expression, Value]:
        """All that the digest covers. So of an object that the call has made, only the numbers count."""
        constants = {after.statics[field.name]: LoadField(None, field) for field, _ in self.constants}
        own, counters = variables(self._parts), self._parts.runtime.variables
        places: list[tuple[Expression, Value]] = [(each, after.statics[each.field.name]) for each in own]
        places += [x for reference, name in constants.items() for x in _contents(after, name, reference, self._parts)]
        places += [(each, after.statics[each.field.name]) for each in reversed(counters) if each in self.variables]
        memory: dict[Expression, Value] = {}
        for place, value in places:
            if isinstance(value, list) or is_number(type := type_of(place)):
                memory[place] = value
            elif is_reference(type) and (value == NULL or value in constants):
                memory[place] = constants.get(value, tree.Null(type))
            elif is_reference(type):
                held = _contents(after, place, value, self._parts)
                memory |= {x: number for x, number in held if isinstance(number, list) or is_number(type_of(x))}
        return memory


def _contents(memory: Heap, holder: Expression, reference: int, parts: Instrumented) -> list[tuple[Expression, Value]]:
    """Each field or element with its value. An array of numbers is one place."""
    if not is_array(type := type_of(holder)):
        fields = parts.statics.layout.fields_of(memory.classes[reference])
        values = memory.objects[reference]
        return [(parts.statics.field(holder, field), values[field.name]) for field in fields]
    if is_number(element_of(type)):
        return [(holder, memory.arrays[reference])]
    return [(tree.LoadElement(holder, Const(index)), value) for index, value in enumerate(memory.arrays[reference])]


def _applies(statement: Statement, function: Helper) -> bool:
    return isinstance(statement, tree.Apply) and statement.helper == function.name


def _terms(functions: Iterable[Helper]) -> Iterator[tree.Term]:
    return (term for each in functions for statement in tree.statements(each.body) for term in tree.terms(statement))


def _declared_late(function: Helper, statics: Statics) -> Helper:
    """A function begins by giving each local its default. This drops that where the next mention assigns it anyway."""
    body = list(function.body)
    for local in mentions.locals_of(function.body):
        first, *later = [each for each in body if local in mentions.locals_of((each,))]
        is_dead = not later or (mentions.assigned(later[0]) == local and local not in tree.terms(later[0]))
        if first == Assign(local.name, statics.default(local.type)) and is_dead and _declares(later):
            body.remove(first)
    return replace(function, body=tuple(body))


def _declares(mentioning: Sequence[Statement]) -> bool:
    """Whether Java can declare the local in the first of these: an assignment, or a `for` if that is the only one."""
    if len(mentioning) == 1 and isinstance(loop := mentioning[0], tree.For):
        return not any(isinstance(each, tree.For) and each.name == loop.name for each in tree.statements(loop.body))
    return not mentioning or isinstance(mentioning[0], (Assign, tree.Apply, tree.Dispatch))
