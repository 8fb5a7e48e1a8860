"""The test runtime: the reset of memory, the opaque calls and the digest, as functions of the language itself.

Every language that a program is written in gets its runtime from here. `oracles.machine` and `digest` say what it
means, and tests compare the two.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from harness.language import mentions, tree
from harness.language.digest import EVERY_ELEMENT, FACTOR
from harness.language.methods import class_test
from harness.language.statics import LValue, Statics, identifier, store
from harness.language.tree import (
    Apply,
    Assign,
    Binary,
    Body,
    Compare,
    Const,
    Expression,
    Field,
    Helper,
    If,
    LoadElement,
    Local,
    Statement,
    Type,
    type_of,
)
from oracles import heap
from oracles.heap import POOL
from oracles.operations import operation
from oracles.types import LONG, OBJECT, TYPES, element_of, is_array, is_int, is_number, is_reference
from oracles.values import CELLS, initial_cells

_Code = Iterator[Statement]


def if_equal(left: Expression, right: Expression, *then: Statement) -> Statement:
    return If(Compare("equal", left, right), then)


def _apply(name: str, *operands: Expression) -> Expression:
    return tree.operation(operation(type_of(operands[0]), name), operands)


def _scaled(type: Type, number: Expression) -> Expression:
    """As `types.scaled`."""
    if is_int(type):
        return number
    return _apply("mul", _apply(f"to_{type}", number), tree.constant(type, TYPES[type].scale))


class Runtime:
    def __init__(self, statics: Statics, has_null: bool) -> None:
        self._statics, self._layout, self._has_null = statics, statics.layout, has_null
        #: Those made so far, each after those that it applies.
        self.functions: dict[str, Helper] = {}
        #: The function for each kind of opaque call.
        self.callees: dict[object, str] = {}
        self.variables = [statics.static(Field(name), "runtime") for name in ("trace", "calls", "outcome", "thrown")]
        self.trace, self._calls, self.outcome, self.thrown = self.variables
        self._index, self._limit, self._amount = map(statics.local, ("index", "limit", "amount"))

    def constants(self) -> Iterator[tuple[Field, Expression]]:
        """The statics that are assigned once. Objects follow arrays, which their final fields may hold."""
        statics, layout = self._statics, self._layout
        for type in sorted(layout.types, key=is_array, reverse=True):
            for member in range(POOL):
                made: Expression = tree.New()
                if is_array(type):
                    made = tree.NewArray(type, Const(layout.pooled_length(member)))
                elif name := layout.pooled_class(member):
                    made = tree.Construct(
                        name, tuple([self._constructed(each, member) for each in layout.classes.fields(name)])
                    )
                yield statics.pooled(type, member).field, made
        for location in statics.arrays:
            yield (array := statics.array(location).field), tree.NewArray(array.type, Const(CELLS))

    def _constructed(self, field: Field, member: int) -> Expression:
        """What the constructor of a pooled object gets. A field that is not final gets its value from the reset."""
        if field.name not in self._layout.classes.finals:
            return self._statics.default(field.type)
        return self._statics.value(field.type, self._layout.initial_field(field, member))

    def reset(self) -> Statement:
        return self._function("reset", [], self._reset())

    def finish(self) -> Body:
        """Folds how the run ended, and returns the digest."""
        folding = map(self._fold, (self.outcome, self.thrown, self._calls))
        return (*folding, self._fold_memory(EVERY_ELEMENT), tree.Return(self.trace))

    def callee(self, call: tree.Call) -> str:
        """The function that stands for calls of this kind. It takes their arguments, and then their state."""
        types = [type_of(operand) for operand in tree.operands(call)]
        parameters = [self._statics.local(f"{identifier(type)}_{n}", type) for n, type in enumerate(types)]
        key = call.kills, len(call.arguments), call.throws, *types
        if key not in self.callees:
            name = f"call{len(self.callees)}"
            self.callees[key] = self._function(name, parameters, self._call(call, parameters)).helper
        return self.callees[key]

    def _function(
        self, wanted: str, parameters: Sequence[Local], code: Iterable[Statement], *arguments: Expression
    ) -> Apply:
        """Applies it, and defines it when it is first needed."""
        name = self._statics.names.name(wanted)
        if name not in self.functions:
            body = tuple(code)
            assigned = dict.fromkeys(filter(None, map(mentions.assigned, tree.statements(body))))
            self.functions[name] = self._statics.completed(Helper(name, tuple(parameters), body), assigned)
        return Apply(name, arguments)

    def _by_type(
        self, verb: str, code: Callable[[Local], _Code], value: Expression, number: Local, given: Expression
    ) -> Apply:
        """Applies the function that does `code` to a value of this type, with `given` as its parameter `number`."""
        type = type_of(value)
        parameter = self._statics.local(f"the_{identifier(type)}", type)
        return self._function(f"{verb}_{identifier(type)}", [parameter, number], code(parameter), value, given)

    def _each_element(self, array: Local, act: Callable[[LValue], Statement]) -> _Code:
        """Up to `limit` of them."""
        yield If(Compare("less", tree.Length(array), self._limit), (Assign(self._limit.name, tree.Length(array)),))
        yield tree.For(self._index.name, Const(0), self._limit, 1, (act(LoadElement(array, self._index)),))

    def _each_cell(self, location: str, act: Callable[[LValue], Statement]) -> _Code:
        statics = self._statics
        if location in statics.arrays:
            each = act(LoadElement(statics.array(location), self._index))
            yield tree.For(self._index.name, Const(0), Const(CELLS), 1, (each,))
        else:
            yield from (act(statics.cell(location, Const(cell))) for cell in statics.cells[location])

    def _numbers(self, holder: Local, fields: Iterable[Field]) -> list[LValue]:
        return [self._statics.field(holder, field) for field in fields if is_number(field.type)]

    def _number_statics(self) -> list[LValue]:
        return [self._statics.static(field) for field in self._layout.statics if is_number(field.type)]

    def _reset(self) -> _Code:
        statics, layout = self._statics, self._layout
        yield from (store(variable, Const(0)) for variable in self.variables)
        for location, cells in statics.cells.items():
            values = initial_cells(location)
            if location in statics.arrays:
                yield from self._each_cell(location, partial(store, value=Binary("add", Const(values[0]), self._index)))
            else:
                yield from (store(statics.cell(location, Const(cell)), Const(values[cell])) for cell in cells)
        for type in layout.types:
            for member in range(POOL):
                pooled = statics.pooled(type, member)
                if is_array(type):
                    first = heap.first_element(member) if is_number(element_of(type)) else member
                    yield self._by_type("reset", self._reset_array, pooled, self._amount, Const(first))
                    continue
                for field in layout.fields + layout.classes.mutable_fields(layout.pooled_class(member)):
                    yield store(
                        statics.field(pooled, field), statics.value(field.type, layout.initial_field(field, member))
                    )
        for field in layout.statics:
            yield store(statics.static(field), statics.value(field.type, heap.initial_static(field)))

    def _reset_array(self, array: Local) -> _Code:
        """As `heap.initial_elements`, from the number behind the first."""
        type, element = element_of(array.type), LoadElement(array, self._index)
        if is_number(type):
            number = Binary("add", self._amount, Binary("mul", Const(heap.ELEMENT_STRIDE), self._index))
            each: Body = (store(element, _scaled(type, number)),)
        else:
            member = Binary("rem", Binary("add", self._amount, self._index), Const(POOL))
            each = tuple(
                [if_equal(member, Const(n), store(element, self._statics.pooled(type, n))) for n in range(POOL)]
            )
        yield tree.For(self._index.name, Const(0), tree.Length(array), 1, each)

    def _fold(self, value: Expression) -> Statement:
        """A number, as `digest_words`, or a reference."""
        type = type_of(value)
        if is_reference(type):
            return self._by_type("identify", self._identify, value, self._limit, self._limit)
        if TYPES[type].kind == "float":
            return self._fold(_apply("bits", value))
        if is_int(type):
            return store(self.trace, Binary("add", Binary("mul", self.trace, Const(FACTOR)), value))
        given = self._statics.local(f"the_{type}", type)
        return self._function(f"fold_{type}", [given], self._fold_integer(given), value)

    def _fold_integer(self, given: Local) -> _Code:
        if TYPES[given.type].size == TYPES[LONG].size:
            yield self._fold(_apply("to_int", _apply("shr", given, Const(32))))
        yield self._fold(_apply("to_int", given))

    def _identify(self, given: Local) -> _Code:
        known: list[tuple[int, Expression]] = [(-1, tree.Null(given.type))] if self._has_null else []
        known += [(member, self._statics.pooled(given.type, member)) for member in range(POOL)]
        for number, reference in known:
            yield if_equal(given, reference, self._fold(Const(number)), tree.Return(Const(0)))
        yield self._fold(Const(POOL))
        yield self._by_type("fold", self._fold_contents, given, self._limit, self._limit)

    def _fold_contents(self, given: Local) -> _Code:
        if is_array(given.type):
            yield self._fold(tree.Length(given))
            yield from self._each_element(given, self._fold)
            return
        yield from map(self._fold, self._numbers(given, self._layout.fields))
        for number, each in enumerate(self._layout.classes.declared, 1):
            seen = Const(number), *self._numbers(given, each.fields)
            yield If(class_test(given, each.name), tuple(map(self._fold, seen)))

    def _fold_memory(self, limit: int) -> Statement:
        statics, layout = self._statics, self._layout

        def code() -> _Code:
            for location in statics.cells:
                yield from self._each_cell(location, self._fold)
            yield from map(self._fold, self._number_statics())
            for pooled in statics.pools():
                yield self._by_type("fold", self._fold_contents, pooled, self._limit, self._limit)
            yield from (self._fold(statics.static(field)) for field in layout.statics if is_reference(field.type))
            for member in range(POOL if OBJECT in layout.types else 0):
                for field in layout.fields_of(layout.pooled_class(member)):
                    if is_reference(field.type):
                        yield self._fold(statics.field(statics.pooled(OBJECT, member), field))

        return self._function("fold_memory", [self._limit], code(), Const(limit))

    def _add_amount(self, target: LValue) -> Statement:
        return store(target, _apply("add", target, _scaled(type_of(target), self._amount)))

    def _clobber(self, given: Local) -> _Code:
        if self._has_null:
            yield if_equal(given, tree.Null(given.type), tree.Return(Const(0)))
        if is_array(given.type):
            if is_number(element_of(given.type)):
                yield Assign(self._limit.name, Const(CELLS))
                yield from self._each_element(given, self._add_amount)
            return
        yield from map(self._add_amount, self._numbers(given, self._layout.fields))
        for each in self._layout.classes.declared:
            if changed := self._numbers(given, [field for field in each.fields if field.name not in each.finals]):
                yield If(class_test(given, each.name), tuple(map(self._add_amount, changed)))

    def _call(self, call: tree.Call, parameters: list[Local]) -> _Code:
        """As `Machine.call`, after `DigestingMachine.call`."""
        statics, result = self._statics, self._statics.local("result")
        references = [each for each in parameters if is_reference(each.type)]
        yield from (self._fold(each) for each in parameters if is_int(each.type))
        yield from (self._by_type("identify", self._identify, each, self._limit, Const(CELLS)) for each in references)
        yield self._fold_memory(CELLS)
        yield store(self._calls, Binary("add", self._calls, Const(1)))
        yield Assign(self._amount.name, Binary("mul", Const(1000), self._calls))
        for location in statics.cells:
            if location != "final" and (location in call.kills or "any" in call.kills):
                yield from self._each_cell(location, self._add_amount)
        if "any" in call.kills:
            yield from map(self._add_amount, self._number_statics())
            reached: list[Expression] = [*statics.pools(), *references]
            for reference in reached:
                yield self._by_type("clobber", self._clobber, reference, self._amount, self._amount)
        yield Assign(result.name, self._calls)
        for each in parameters[: len(call.arguments)]:
            if is_int(each.type):
                yield Assign(result.name, Binary("add", result, each))
        if call.throws:
            yield if_equal(Binary("and", result, Const(3)), Const(0), tree.Throw(result))
        yield tree.Return(result)
