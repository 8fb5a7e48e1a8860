"""What the machine and the digest do, as statics and helpers of the language itself."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.digest import EVERY_ELEMENT, FACTOR, visible_cells
from harness.language.features import features_of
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
    LoadField,
    Local,
    Program,
    ReferenceType,
    Statement,
    Type,
)
from harness.language.validity import PARAMETER
from oracles import heap
from oracles.heap import POOL
from oracles.values import CELLS, OUT_OF_BOUNDS, initial_cells

RUN: Final = "run"
_Place = LoadField | LoadElement


def plus(left: Expression, right: Expression) -> Expression:
    return Binary("add", left, right)


def _if_equal(left: Expression, right: Expression, *then: Statement) -> Statement:
    return If(Compare("equal", left, right), then)


class Runtime:
    def __init__(self, program: Program) -> None:
        self._names: dict[tuple[str, str], str] = {}
        self._taken = {RUN, "digest"}
        self._callees: dict[tuple[object, ...], str] = {}
        self._signature, self._layout, self._cells = (
            mentions.signature(program),
            mentions.layout(program),
            visible_cells(program),
        )
        nodes = tree.nodes(program)
        self._has_null = any(isinstance(node, tree.Null) for node in nodes) or any(p.nullable for p in self._signature)
        self._catches = not features_of(program).isdisjoint(("exceptions", "checks"))
        #: Whether a failed guard sets `thrown` and returns, so that a language without exceptions can follow.
        self.fails_by_flag = not self._catches and any(isinstance(node, tree.Read) and node.guard for node in nodes)
        self.reference_fields = [field for field in self._layout.fields if field.type != "int"]
        #: Those made so far, each after those that it applies.
        self.helpers: dict[str, Helper] = {}
        self._hash, self._calls, self.thrown = map(self._our_static, ("hash", "calls", "thrown"))
        self._index, self._limit, self._amount, self._result = map(self._our_local, ("n", "limit", "amount", "result"))

    def name(self, kind: str, wanted: str) -> str:
        """A thing keeps its name, with underscores added while that is taken."""
        key = kind, wanted
        if key not in self._names:
            while wanted in self._taken or PARAMETER.fullmatch(wanted):
                wanted += "_"
            self._taken.add(wanted)
            self._names[key] = wanted
        return self._names[key]

    def _our_local(self, name: str, type: Type = "int") -> Local:
        return Local(self.name("ours", name), type)

    def _our_static(self, name: str, type: Type = "int") -> LoadField:
        return LoadField(None, Field(self.name("ours", name), type))

    def static(self, field: Field) -> Field:
        return replace(field, name=self.name("static", field.name))

    def argument(self, parameter: tree.Param) -> Local:
        return self._our_local(f"arg{parameter.index}", parameter.type)

    def pooled(self, type: ReferenceType, member: int) -> LoadField:
        return self._our_static(f"{type.removesuffix('[]')}s{member}", type)

    def default(self, type: Type) -> Expression:
        return Const(0) if type == "int" else self.pooled(type, 0)

    def cell(self, location: str, address: Expression) -> _Place:
        if isinstance(address, Const):
            address = Const(address.value % CELLS)
            if not isinstance(self._cells[location], range):
                return LoadField(None, Field(self.name(f"cell of {location}", f"{location}{address.value}")))
        else:
            address = Binary("and", address, Const(CELLS - 1))
        return LoadElement(self._location(location), address)

    def _location(self, location: str) -> LoadField:
        return LoadField(None, Field(self.name("location", f"{location}_cells"), "int[]"))

    def store(self, place: _Place, value: Expression) -> Statement:
        if isinstance(place, LoadField):
            return tree.StoreField(place.object, place.field, value)
        return tree.StoreElement(place.array, place.index, value)

    def function(self, name: str, parameters: Sequence[Local], code: Iterable[Statement], type: Type = "int") -> Helper:
        body = tuple(code)
        unset = [
            Assign(each.name, self.default(each.type)) for each in mentions.locals_of(body) if each not in parameters
        ]
        ending = () if body and isinstance(body[-1], tree.Return) else (tree.Return(self.default(type)),)
        return Helper(name, tuple(parameters), (*unset, *body, *ending), type)

    def _helper(self, wanted: str, parameters: Sequence[Local], code: Iterable[Statement]) -> str:
        """Defines it when it is first needed."""
        name = self.name("ours", wanted)
        if name not in self.helpers:
            self.helpers[name] = self.function(name, parameters, code)
        return name

    def _fold(self, value: Expression) -> Statement:
        folded = self._our_local("value")
        step = self.store(self._hash, plus(Binary("mul", self._hash, Const(FACTOR)), folded))
        return Apply(self._helper("fold", [folded], [step]), (value,))

    def _for_reference(
        self,
        verb: str,
        reference: Expression,
        number: Local,
        given: Expression,
        code: Callable[[Local], Iterator[Statement]],
    ) -> Statement:
        """Applies the helper that does `code` to a reference of this type, with `given` as its `number`."""
        type = tree.type_of(reference)
        kind = type.replace("[]", "s")
        parameter = self._our_local(f"the_{kind}", type)
        return Apply(self._helper(f"{verb}_{kind}", [parameter, number], code(parameter)), (reference, given))

    def _ints_in(self, reference: Local, limit: Expression, act: Callable[[_Place], Statement]) -> Iterator[Statement]:
        if reference.type == "object":
            yield from (act(LoadField(reference, field)) for field in self._layout.fields if field.type == "int")
        else:
            within = If(Compare("less", self._index, limit, negated=True), (tree.Break(),))
            each = within, act(LoadElement(reference, self._index))
            yield tree.For(self._index.name, Const(0), tree.Length(reference), 1, each)

    def _fold_contents(self, reference: Expression, limit: Expression) -> Statement:
        def code(given: Local) -> Iterator[Statement]:
            if given.type != "object":
                yield self._fold(tree.Length(given))
            yield from self._ints_in(given, self._limit, self._fold)

        return self._for_reference("fold", reference, self._limit, limit, code)

    def _fold_reference(self, reference: Expression, limit: Expression) -> Statement:
        def code(given: Local) -> Iterator[Statement]:
            assert given.type != "int"
            if self._has_null:
                yield _if_equal(given, tree.Null(given.type), self._fold(Const(-1)), tree.Return(Const(0)))
            for member in range(POOL):
                yield _if_equal(
                    given, self.pooled(given.type, member), self._fold(Const(member)), tree.Return(Const(0))
                )
            yield self._fold(Const(POOL))
            yield self._fold_contents(given, self._limit)

        return self._for_reference("identify", reference, self._limit, limit, code)

    def _pools(self) -> list[LoadField]:
        return [self.pooled(type, member) for type in self._layout.types for member in range(POOL)]

    def _int_statics(self) -> list[_Place]:
        return [LoadField(None, self.static(field)) for field in self._layout.statics if field.type == "int"]

    def _each_cell(self, location: str, act: Callable[[_Place], Statement]) -> Iterator[Statement]:
        if isinstance(self._cells[location], range):
            each = act(LoadElement(self._location(location), self._index))
            yield tree.For(self._index.name, Const(0), Const(CELLS), 1, (each,))
        else:
            yield from (act(self.cell(location, Const(cell))) for cell in self._cells[location])

    def _fold_memory(self, limit: int) -> Statement:
        def code() -> Iterator[Statement]:
            for location in self._cells:
                yield from self._each_cell(location, self._fold)
            yield from map(self._fold, self._int_statics())
            yield from (self._fold_contents(reference, self._limit) for reference in self._pools())
            references = [LoadField(None, self.static(field)) for field in self._layout.statics if field.type != "int"]
            for holder in self._pools():
                references += [
                    LoadField(holder, field) for field in self.reference_fields if holder.field.type == "object"
                ]
            yield from (self._fold_reference(reference, self._limit) for reference in references)

        return Apply(self._helper("fold_memory", [self._limit], code()), (Const(limit),))

    def _add_amount(self, place: _Place) -> Statement:
        return self.store(place, plus(place, self._amount))

    def _disturb(self, reference: Expression) -> Statement:
        def code(given: Local) -> Iterator[Statement]:
            if self._has_null and given.type != "int":
                yield _if_equal(given, tree.Null(given.type), tree.Return(Const(0)))
            yield from self._ints_in(given, Const(CELLS), self._add_amount)

        return self._for_reference("disturb", reference, self._amount, self._amount, code)

    def callee(self, call: tree.Call) -> str:
        """The helper that stands for calls of this kind. It takes their arguments, and then their state."""
        types = [tree.type_of(operand) for operand in tree.operands(call)]
        key = call.kills, len(call.arguments), call.throws, *types
        parameters = [self._our_local(f"{type.replace('[]', 's')}_{n}", type) for n, type in enumerate(types)]
        wanted = self._callees.setdefault(key, f"call{len(self._callees)}")
        return self._helper(wanted, parameters, self._call(call, parameters))

    def _call(self, call: tree.Call, parameters: list[Local]) -> Iterator[Statement]:
        references = [each for each in parameters if each.type != "int"]
        yield from (self._fold(each) for each in parameters if each.type == "int")
        yield from (self._fold_reference(each, Const(CELLS)) for each in references)
        yield self._fold_memory(CELLS)
        yield self.store(self._calls, plus(self._calls, Const(1)))
        yield Assign(self._amount.name, Binary("mul", Const(1000), self._calls))
        for location in self._cells:
            if location != "final" and (location in call.kills or "any" in call.kills):
                yield from self._each_cell(location, self._add_amount)
        if "any" in call.kills:
            yield from map(self._add_amount, self._int_statics())
            yield from map(self._disturb, self._pools())
            yield from map(self._disturb, references)
        result = self._result
        yield Assign(result.name, self._calls)
        yield from (
            Assign(result.name, plus(result, each)) for each in parameters[: len(call.arguments)] if each.type == "int"
        )
        if call.throws:
            yield _if_equal(Binary("and", result, Const(3)), Const(0), tree.Throw(result))
        yield tree.Return(result)

    def _initial(self, field: Field, value: int) -> Expression:
        return Const(value) if field.type == "int" else self.pooled(field.type, (value - 1) % POOL)

    def _new_array(self, static: LoadField, length: int, first: int, second: int) -> Iterator[Statement]:
        """Its elements rise in even steps."""
        assert static.field.type not in ("int", "object")
        yield self.store(static, tree.NewArray(static.field.type, Const(length)))
        value = plus(Const(first), Binary("mul", Const(second - first), self._index))
        yield tree.For(self._index.name, Const(0), Const(length), 1, (tree.StoreElement(static, self._index, value),))

    def _reset(self) -> Iterator[Statement]:
        layout = self._layout
        yield from (self.store(static, Const(0)) for static in (self._hash, self._calls, self.thrown))
        for location, cells in self._cells.items():
            values = initial_cells(location)
            if isinstance(cells, range):
                yield from self._new_array(self._location(location), CELLS, *values[:2])
            else:
                yield from (self.store(self.cell(location, Const(cell)), Const(values[cell])) for cell in cells)
        for type in layout.types:
            for member in range(POOL):
                if type == "object":
                    yield self.store(self.pooled(type, member), tree.New())
                else:
                    elements = heap.initial_elements("int[]", member, layout.array_length)
                    yield from self._new_array(self.pooled(type, member), len(elements), *elements[:2])
        for member in range(POOL if "object" in layout.types else 0):
            for field in layout.fields:
                value = self._initial(field, heap.initial_field(field, member))
                yield tree.StoreField(self.pooled("object", member), field, value)
        for field in layout.statics:
            yield tree.StoreField(None, self.static(field), self._initial(field, heap.initial_static(field)))

    def _pick(self, parameter: tree.Param) -> Iterator[Statement]:
        name, given = self.argument(parameter).name, tree.Param(parameter.index)
        yield Assign(name, given if parameter.type == "int" else self.default(parameter.type))
        if parameter.type != "int":
            picked = Binary("rem", plus(Binary("rem", given, Const(POOL)), Const(POOL)), Const(POOL))
            for member in range(1, POOL):
                yield _if_equal(picked, Const(member), Assign(name, self.pooled(parameter.type, member)))
            if parameter.nullable:
                yield If(Compare("less", given, Const(0)), (Assign(name, tree.Null(parameter.type)),))

    def main(self) -> Body:
        result = self._result
        body: list[Statement] = [Apply(self._helper("reset", [], self._reset())), Assign(result.name, Const(0))]
        for parameter in self._signature:
            body += self._pick(parameter)
        run = Apply(RUN, tuple(map(self.argument, self._signature)), result.name)
        body.append(tree.TryCatch((run,), (self.store(self.thrown, Const(1)),), result.name) if self._catches else run)
        if self.fails_by_flag:
            body.append(_if_equal(self.thrown, Const(1), Assign(result.name, Const(OUT_OF_BOUNDS))))
        body += self._fold(result), self._fold(self.thrown), self._fold(self._calls)
        return (*body, self._fold_memory(EVERY_ELEMENT), tree.Return(self._hash))
