"""Lark's syntax tree to a program tree. Each method is a rule of `grammar.lark`, and they run in source order."""

from typing import Any, Final

from lark import Token, v_args
from lark.tree import Meta
from lark.visitors import Transformer_NonRecursive
from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.printer import COMPARISONS, OPERATORS
from harness.language.tree import Body, Compare, Const, Expression, Helper, Local, Program, Statement, Term, Type
from harness.language.validity import MAX_ARRAY_LENGTH, MAX_PARAMETER, PARAMETER
from oracles.heap import ARRAY_TYPES, POOL, REFERENCE_TYPES
from oracles.values import CELLS

#: A line and a column.
Place = tuple[int, int]

_OPS: Final = {sign: op for op, sign in OPERATORS.items()}
_TESTS: Final = {sign: shape for shape, sign in COMPARISONS.items()}
_TYPES: Final[dict[str, Type]] = {"int": "int", **{type: type for type in REFERENCE_TYPES}}
_BUILT_IN: Final[dict[str, type[tree.Copy | tree.Fill | tree.Throw]]] = {
    "copy": tree.Copy, "fill": tree.Fill, "throw": tree.Throw,
}  # fmt: skip


class Refusal(Exception):
    def __init__(self, at: Token | Place, cause: str) -> None:
        self.place = (at.line or 1, at.column or 1) if isinstance(at, Token) else at
        self.cause = cause


class _Declared(Struct, frozen=True):
    type: Type = "int"
    volatile: bool = False
    nullable: bool = False


_PLAIN: Final = _Declared()


def _number(token: Token, digits: str, low: int, high: int) -> int:
    if len(digits) > 20 or not low <= int(digits) <= high:
        raise Refusal(token, f"`{token[:24]}` is outside the range {low} to {high}")
    return int(digits)


def _location(token: Token, *forbidden: str) -> str:
    if token in forbidden:
        causes = {
            "any": "`any` names no one location: only a call can kill it",
            "final": "`final` is never killed",
        }
        raise Refusal(token, causes[token])
    return str(token)


def _plain_type(name: Token, declared: _Declared | None) -> Type:
    if declared and (declared.volatile or declared.nullable):
        raise Refusal(name, f"`{name[:40]}` can be neither `volatile` nor marked with `?`")
    return (declared or _PLAIN).type


@v_args(inline=True)
class Builder(Transformer_NonRecursive[Token, Program]):
    def __init__(self) -> None:
        super().__init__()
        #: Where each statement and helper begins, by its `id`.
        self.places: dict[int, Place] = {}
        #: Parameters, statics and fields, as spelt.
        self._globals: dict[str, _Declared] = {}
        self._locals: dict[str, _Declared] = {}
        self._outer_locals = self._locals
        self._helpers: list[Helper] = []
        self._results: dict[str, Type] = {}
        self._array_length = CELLS

    def _scope(self, name: str) -> dict[str, _Declared]:
        return self._globals if name[0] in "$." or PARAMETER.fullmatch(name) else self._locals

    def _meaning(self, name: str, unless_known: _Declared = _PLAIN) -> _Declared:
        return self._scope(name).setdefault(name, unless_known)

    def _assigned(self, name: Token, type: Type) -> str:
        """A local that is not declared takes the type of its first mention."""
        if PARAMETER.fullmatch(name):
            raise Refusal(name, f"`{name[:40]}` is a parameter and cannot be assigned")
        if (known := self._meaning(name, _Declared(type)).type) != type:
            raise Refusal(name, f"`{name[:40]}` is used both as {known} and as {type}")
        return str(name)

    def start(self, *parts: Statement | None) -> Program:
        return Program(self.body(*parts), tuple(self._helpers), self._array_length)

    def body(self, *parts: Statement | None) -> Body:
        return tuple([part for part in parts if part is not None])

    def arguments(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    case = catch = arguments

    def address(self, part: Any) -> Any:
        return part

    state = address

    def declaration(self, *parts: Any) -> None:
        *names, declared = parts
        for name in names:
            if declared.volatile and name[0] not in "$.":
                raise Refusal(name, "only a field or a static can be volatile")
            if declared.nullable and (declared.type == "int" or not PARAMETER.fullmatch(name)):
                raise Refusal(name, "only a parameter that is a reference can be marked with `?`")
            if self._meaning(name, declared) != declared:
                raise Refusal(name, f"`{name[:40]}` is used or declared as something else above")

    def type(self, volatile: Token | None, name: Token, nullable: Token | None) -> _Declared:
        if name not in _TYPES:
            raise Refusal(name, f"`{name[:40]}` is no type; choose from: {', '.join(_TYPES)}")
        return _Declared(_TYPES[name], volatile is not None, nullable is not None)

    def length(self, name: Token, number: Token) -> None:
        if name != "length":
            raise Refusal(number, f"expected a type, a loop or `{{`, found `{number[:40]}`")
        self._array_length = _number(number, number, CELLS, MAX_ARRAY_LENGTH)

    def parameter(self, name: Token, declared: _Declared | None) -> Local:
        return Local(str(name), _plain_type(name, declared))

    def heading(self, name: Token, *rest: Any) -> tuple[Token, Helper]:
        *parameters, declared = rest
        self._locals = {local.name: _Declared(local.type) for local in parameters}
        return name, Helper(str(name), tuple(parameters), (), _plain_type(name, declared))

    def helper(self, heading: tuple[Token, Helper], body: Body) -> None:
        name, helper = heading[0], replace(heading[1], body=body)
        self._helpers.append(helper)
        self._results[helper.name] = helper.type
        self.places[id(helper)] = name.line or 1, name.column or 1
        self._locals = self._outer_locals

    @v_args(meta=True, inline=True)
    def statement(self, meta: Meta, statement: Statement) -> Statement:
        self.places[id(statement)] = meta.line, meta.column
        return statement

    def assign(self, name: Token, value: Expression) -> Statement:
        return tree.Assign(self._assigned(name, tree.type_of(value)), value)

    def write(self, name: Token, address: Expression | None, value: Expression, state: Any) -> Statement:
        return tree.Write(_location(name, "any", "final"), address or Const(0), value, state)

    @v_args(meta=True, inline=True)
    def store(self, meta: Meta, place: Expression, value: Expression) -> Statement:
        if isinstance(place, tree.LoadField):
            return tree.StoreField(place.object, place.field, value)
        if isinstance(place, tree.LoadElement):
            return tree.StoreElement(place.array, place.index, value)
        raise Refusal((meta.line, meta.column), "an array's length cannot be assigned")

    def invoke(self, call: tree.Call) -> Statement:
        return tree.Invoke(call)

    def apply(self, local: Token | None, name: Token, arguments: tuple[Expression, ...]) -> Statement:
        if built_in := _BUILT_IN.get(name):
            fields = built_in.__struct_fields__
            if local or len(arguments) != len(fields):
                raise Refusal(name, f"`{name}` takes ({', '.join(fields)}) and gives nothing")
            return built_in(*arguments)
        if name not in self._results:
            raise Refusal(name, f"no helper `{name[:40]}` is defined above")
        type = self._results[name]
        return tree.Apply(str(name), arguments, self._assigned(local, type) if local else None, type)

    def return_(self, value: Expression | None) -> Statement:
        return tree.Return(value or Const(0))

    def jump(self, keyword: Token, label: Token | None) -> Statement:
        return (tree.Break if keyword == "break" else tree.Continue)(str(label) if label else None)

    def if_(self, condition: Compare, then: Body, otherwise: Body | tree.If | None) -> Statement:
        return tree.If(condition, then, (otherwise,) if isinstance(otherwise, tree.If) else otherwise or ())

    def switch(self, value: Expression, *arms: Any) -> Statement:
        for position, (number, _) in enumerate(arms[:-1]):
            if number != str(position):
                raise Refusal(number, f"cases count up from 0, so this one must be `case {position}`")
        return tree.Switch(value, (*(body for _, body in arms[:-1]), arms[-1]))

    def repeat(self, count: Expression, body: Body) -> Statement:
        return tree.Repeat(count, body)

    def while_(self, condition: Compare, body: Body) -> Statement:
        return tree.While(condition, body)

    def forever(self, body: Body) -> Statement:
        return tree.While(None, body)

    def do_while(self, body: Body, condition: Compare) -> Statement:
        return tree.DoWhile(condition, body)

    def for_(self, name: Token, start: Expression, *rest: Any) -> Statement:
        tested, sign, stop, stepped, step, digits, body = rest
        if not name == tested == stepped or (sign, step) not in (("<", "+="), (">", "-=")):
            raise Refusal(name, "a `for` tests and steps the local that it sets, with `<` and `+=` or `>` and `-=`")
        stride = _number(digits, digits, 1, 2**31 - 1)
        return tree.For(self._assigned(name, "int"), start, stop, stride if sign == "<" else -stride, body)

    def labelled(self, label: Token, inner: Body | tree.Loop) -> Statement:
        return tree.Block(inner, str(label)) if isinstance(inner, tuple) else replace(inner, label=str(label))

    def locked(self, lock: Expression, body: Body) -> Statement:
        return tree.Synchronized(lock, body)

    @v_args(meta=True, inline=True)
    def try_catch(self, meta: Meta, body: Body, catch: tuple[Token | None, Body], cleanup: Body | None) -> Statement:
        name, handler = catch
        caught = tree.TryCatch(body, handler, self._assigned(name, "int") if name else None)
        self.places[id(caught)] = meta.line, meta.column
        return caught if cleanup is None else tree.TryFinally((caught,), cleanup)

    def try_finally(self, body: Body, cleanup: Body) -> Statement:
        return tree.TryFinally(body, cleanup)

    def condition(self, left: Expression, sign: Token | None, right: Expression | None) -> Term:
        op, swapped, negated = _TESTS[sign or "!="]
        return Compare(op, left, right or Const(0), swapped, negated)

    def binary(self, left: Expression, sign: Token, right: Expression) -> Term:
        return tree.Binary(_OPS[sign], left, right)

    def constant(self, minus: Token | None, digits: Token) -> Term:
        return Const(_number(digits, f"{minus or ''}{digits}", -(2**31), 2**31 - 1))

    def variable(self, name: Token) -> Term:
        declared = self._meaning(name)
        if PARAMETER.fullmatch(name):
            return tree.Param(_number(name, name[1:], 0, MAX_PARAMETER), declared.type, declared.nullable)
        return Local(str(name), declared.type)

    def read(self, name: Token, address: Expression | None, guard: Compare | None) -> Term:
        return tree.Read(_location(name, "any"), address or Const(0), guard)

    def guard(self, keyword: Token, condition: Compare) -> Term:
        if condition.negated:
            raise Refusal(keyword, "a guard's condition must be `<`, `>` or `==`")
        return condition

    def call(self, throwing: Token | None, kills: tuple[str, ...] | None, arguments: Any, state: Any) -> Term:
        return tree.Call(("any",) if kills is None else kills, arguments, state, throwing is not None)

    def kills(self, *names: Token) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_location(name, "final") for name in names))

    def field(self, holder: Expression | None, name: Token) -> Term:
        if holder is not None and name == ".length":
            return tree.Length(holder)
        declared = self._meaning(name)
        return tree.LoadField(holder, tree.Field(name[1:], declared.type, declared.volatile))

    def static(self, name: Token) -> Term:
        return self.field(None, name)

    def element(self, array: Expression, index: Expression) -> Term:
        return tree.LoadElement(array, index)

    def member(self, name: Token, which: Token) -> Term:
        members = [*map(str, range(POOL)), "null"]
        for type in REFERENCE_TYPES:
            if name == type and which in members:
                return tree.Null(type) if which == "null" else tree.Shared(type, int(which))
        raise Refusal(name, f"`#` stands between `object` or an array type and one of {', '.join(members)}")

    def new(self) -> Term:
        return tree.New()

    def new_array(self, words: Token, length: Expression) -> Term:
        return tree.NewArray(next(type for type in ARRAY_TYPES if words.endswith(type[:-2])), length)

    def clone(self, original: Expression) -> Term:
        return tree.Clone(original)
