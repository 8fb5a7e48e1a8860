"""Lark's syntax tree to a program tree. Each method is a rule of `grammar.lark`, and they run in source order."""

import math
from collections.abc import Sequence
from typing import Any, Final

from lark import Token, v_args
from lark.tree import Meta
from lark.visitors import Transformer_NonRecursive
from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.syntax.printer import COMPARISONS
from harness.language.tree import Body, Compare, Const, Expression, Helper, Local, Program, Statement, Term, Type
from harness.language.validity import MAX_ARRAY_LENGTH, MAX_PARAMETER, PARAMETER
from oracles.heap import POOL
from oracles.operations import OPERATIONS, Operation
from oracles.types import INT, STRING, TYPES, VALUE_TYPES, from_text, is_array, is_reference
from oracles.values import CELLS

LineAndColumn = tuple[int, int]

#: By the name or the sign that a program writes, and then by the type of the first operand.
_OVERLOADS: Final[dict[str, dict[Type, Operation]]] = {}
for _row in OPERATIONS.values():
    _OVERLOADS.setdefault(_row.sign or _row.name, {})[_row.parameters[0]] = _row
_SUFFIXES: Final = {row.suffix: row for row in TYPES.values() if row.suffix}
_TESTS: Final = {sign: shape for shape, sign in COMPARISONS.items()}
_BUILT_IN: Final[dict[str, type[tree.Copy | tree.Fill | tree.Throw]]] = {
    "copy": tree.Copy, "fill": tree.Fill, "throw": tree.Throw,
}  # fmt: skip


class Refusal(Exception):
    def __init__(self, at: Token | LineAndColumn, cause: str) -> None:
        self.position = (at.line or 1, at.column or 1) if isinstance(at, Token) else at
        self.cause = cause


class _Declared(Struct, frozen=True):
    type: Type = INT
    #: `volatile` or `final`.
    modifier: str | None = None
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
    if declared and (declared.modifier or declared.nullable):
        raise Refusal(name, f"`{name[:40]}` can be neither `{declared.modifier or 'volatile'}` nor marked with `?`")
    return (declared or _PLAIN).type


def _overload(name: Token, operands: Sequence[Expression]) -> Operation:
    """The checker sees to the other operands."""
    rows = _OVERLOADS[name]
    found = tree.type_of(operands[0]) if operands else "nothing"
    if found not in rows:
        raise Refusal(name, f"`{name}` takes {' or '.join(rows)}, found {found}")
    return rows[found]


@v_args(inline=True)
class TreeBuilder(Transformer_NonRecursive[Token, Program]):
    def __init__(self) -> None:
        super().__init__()
        #: Where each statement and helper begins, by its `id`.
        self.positions: dict[int, LineAndColumn] = {}
        #: Parameters, statics and fields, as `p0`, `$s` and `.f`.
        self._globals: dict[str, _Declared] = {}
        self._locals: dict[str, _Declared] = {}
        self._outer_locals = self._locals
        self._helpers: list[Helper] = []
        self._results: dict[str, Type] = {}
        self._array_length = CELLS
        self._classes: list[tree.Class] = []

    def _scope(self, name: str) -> dict[str, _Declared]:
        return self._globals if name[0] in "$." or PARAMETER.fullmatch(name) else self._locals

    def _declared(self, name: str, unless_known: _Declared = _PLAIN) -> _Declared:
        return self._scope(name).setdefault(name, unless_known)

    def _assigned(self, name: Token, type: Type) -> str:
        """A local that is not declared takes the type of its first mention."""
        if PARAMETER.fullmatch(name):
            raise Refusal(name, f"`{name[:40]}` is a parameter and cannot be assigned")
        if (known := self._declared(name, _Declared(type)).type) != type:
            raise Refusal(name, f"`{name[:40]}` is used both as {known} and as {type}")
        return str(name)

    def start(self, *parts: Statement | None) -> Program:
        return Program(self.body(*parts), tuple(self._helpers), self._array_length, tuple(self._classes))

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
            if declared.modifier == "final":
                raise Refusal(name, "only a field that a class declares can be final")
            if declared.modifier and name[0] not in "$.":
                raise Refusal(name, "only a field or a static can be volatile")
            if declared.nullable and (not is_reference(declared.type) or not PARAMETER.fullmatch(name)):
                raise Refusal(name, "only a parameter that is a reference can be marked with `?`")
            if self._declared(name, declared) != declared:
                raise Refusal(name, f"`{name[:40]}` is used or declared as something else above")

    def type(self, modifier: Token | None, name: Token, nullable: Token | None) -> _Declared:
        if name not in VALUE_TYPES:
            raise Refusal(name, f"`{name[:40]}` is no type; choose from: {', '.join(VALUE_TYPES)}")
        return _Declared(str(name), modifier and str(modifier), nullable is not None)

    def member(self, *parts: Any) -> list[tuple[Token, _Declared]]:
        *names, declared = parts
        for name in names:
            if name in self._globals or declared.nullable:
                raise Refusal(name, f"`{name[:40]}` must be declared once, before its first use, and without `?`")
            self._globals[name] = declared
        return [(name, declared) for name in names]

    def class_(self, name: Token, parent: Token | None, *lines: list[tuple[Token, _Declared]]) -> None:
        members = [member for line in lines for member in line]
        fields = tuple([self._field(token) for token, _ in members])
        finals = tuple([token[1:] for token, declared in members if declared.modifier == "final"])
        self._classes.append(tree.Class(str(name), parent and str(parent), fields, finals))
        self.positions[id(self._classes[-1])] = name.line or 1, name.column or 1

    def length(self, name: Token, number: Token) -> None:
        if name != "length":
            raise Refusal(number, f"expected a type, a loop or `{{`, found `{number[:40]}`")
        self._array_length = _number(number, number, CELLS, MAX_ARRAY_LENGTH)

    def parameter(self, name: Token, declared: _Declared | None) -> Local:
        return Local(str(name), _plain_type(name, declared))

    def heading(self, name: Token, method: Token | None, *rest: Any) -> tuple[Token, Helper]:
        *parameters, declared = rest
        self._locals = {local.name: _Declared(local.type) for local in parameters}
        return name, Helper(name + (method or ""), tuple(parameters), (), _plain_type(name, declared))

    def helper(self, heading: tuple[Token, Helper], body: Body) -> None:
        name, helper = heading[0], replace(heading[1], body=body)
        self._helpers.append(helper)
        self._results[helper.name] = helper.type
        self.positions[id(helper)] = name.line or 1, name.column or 1
        self._locals = self._outer_locals

    @v_args(meta=True, inline=True)
    def statement(self, meta: Meta, statement: Statement) -> Statement:
        self.positions[id(statement)] = meta.line, meta.column
        return statement

    def assign(self, name: Token, value: Expression) -> Statement:
        return tree.Assign(self._assigned(name, tree.type_of(value)), value)

    def write(self, name: Token, address: Expression | None, value: Expression, state: Any) -> Statement:
        return tree.Write(_location(name, "any", "final"), address or Const(0), value, state)

    @v_args(meta=True, inline=True)
    def store(self, meta: Meta, target: Expression, value: Expression) -> Statement:
        if isinstance(target, tree.LoadField):
            return tree.StoreField(target.object, target.field, value)
        if isinstance(target, tree.LoadElement):
            return tree.StoreElement(target.array, target.index, value)
        raise Refusal((meta.line, meta.column), "an array's length cannot be assigned")

    def invoke(self, call: tree.Call) -> Statement:
        return tree.Invoke(call)

    def apply(self, local: Token | None, name: Token, arguments: tuple[Expression, ...]) -> Statement:
        if built_in := _BUILT_IN.get(name):
            fields = built_in.__struct_fields__
            if local or len(arguments) != len(fields):
                raise Refusal(name, f"`{name}` takes ({', '.join(fields)}) and gives nothing")
            return built_in(*arguments)
        if name in self._results:
            type = self._results[name]
            return tree.Apply(str(name), arguments, self._assigned(local, type) if local else None, type)
        if name != "clone" and name not in _OVERLOADS:
            raise Refusal(name, f"no helper `{name[:40]}` is defined above")
        if local:
            return self.assign(local, self.operation(name, arguments))
        if name == "clone" or (row := _overload(name, arguments)).result:
            raise Refusal(name, f"the result of `{name}` must be used")
        return tree.OpStatement(row.key, arguments)

    def dispatch(self, local: Token | None, receiver: Expression, method: Token, arguments: Any) -> Statement:
        if (type := self._results.get(method[1:])) is None:
            raise Refusal(method, f"no helper `{method[1:40]}` is defined above")
        return tree.Dispatch(method[1:], (receiver, *arguments), self._assigned(local, type) if local else None, type)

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

    def for_(self, start: tree.Assign, *rest: Any) -> Statement:
        tested, sign, stop, stepped, step, digits, body = rest
        if not start.name == tested == stepped or (sign, step) not in (("<", "+="), (">", "-=")):
            raise Refusal(tested, "a `for` tests and steps the local that it sets, with `<` and `+=` or `>` and `-=`")
        stride = _number(digits, digits, 1, 2**31 - 1)
        return tree.For(start.name, start.value, stop, stride if sign == "<" else -stride, body)

    def labelled(self, label: Token, inner: Body | tree.Loop) -> Statement:
        return tree.Block(inner, str(label)) if isinstance(inner, tuple) else replace(inner, label=str(label))

    def locked(self, lock: Expression, body: Body) -> Statement:
        return tree.Synchronized(lock, body)

    @v_args(meta=True, inline=True)
    def try_catch(self, meta: Meta, body: Body, catch: tuple[Token | None, Body], cleanup: Body | None) -> Statement:
        name, handler = catch
        caught = tree.TryCatch(body, handler, self._assigned(name, INT) if name else None)
        self.positions[id(caught)] = meta.line, meta.column
        return caught if cleanup is None else tree.TryFinally((caught,), cleanup)

    def try_finally(self, body: Body, cleanup: Body) -> Statement:
        return tree.TryFinally(body, cleanup)

    def condition(self, left: Expression, sign: Token | None, right: Expression | None) -> Term:
        op, swapped, negated = _TESTS[sign or "!="]
        if sign and negated and op == "less" and TYPES[tree.type_of(left)].kind == "float":
            raise Refusal(sign, f"`{sign}` is not defined on floats; `!(x < y)` is, and holds if either is NaN")
        return Compare(op, left, right or Const(0), swapped, negated)

    def negation(self, condition: Compare) -> Term:
        return replace(condition, negated=not condition.negated)

    def class_test(self, tested: Expression, name: Token) -> Term:
        return self.condition(self.instance_of(tested, name), None, None)

    def instance_of(self, tested: Expression, name: Token) -> Expression:
        return tree.InstanceOf(tested, str(name))

    def cast(self, tested: Expression, name: Token) -> Term:
        return tree.Cast(tested, str(name))

    def construct(self, name: Token, arguments: tuple[Expression, ...]) -> Term:
        return tree.Construct(str(name), arguments)

    def binary(self, left: Expression, sign: Token, right: Expression) -> Term:
        # On a reference it is taken for an int's, which the checker then says.
        row = _OVERLOADS[sign][INT] if is_reference(tree.type_of(left)) else _overload(sign, [left])
        return tree.operation(row, (left, right))

    def operation(self, name: Token, operands: tuple[Expression, ...]) -> Expression:
        if name == "clone" and len(operands) == 1:
            return tree.Clone(*operands)
        if name in self._results:
            raise Refusal(name, f"a helper is applied only as a statement, as in `y = {name[:40]}(x);`")
        if name not in _OVERLOADS or not (row := _overload(name, operands)).result:
            raise Refusal(name, f"no operation `{name[:40]}` gives a value for these operands")
        return tree.operation(row, operands)

    def suffixed_constant(self, minus: Token | None, token: Token) -> Term:
        row, text = _SUFFIXES.get(token[-1]), f"{minus or ''}{token[:-1]}"
        if row is None or (row.kind == "integer" and not token[:-1].isdigit()):
            raise Refusal(token, f"`{token[:24]}` is no constant; these are: 5L, 1.5F, 2e9D")
        if row.kind == "integer":
            limit = 2 ** (8 * row.size - 1)
            return tree.constant(row.name, _number(token, text, -limit, limit - 1))
        if math.isinf(value := from_text(row.name, text)):
            raise Refusal(token, f"`{token[:24]}` is too large for a {row.name}")
        return tree.constant(row.name, value)

    def string(self, quoted: Token) -> Term:
        return tree.constant(STRING, quoted[1:-1])

    def constant(self, minus: Token | None, digits: Token) -> Term:
        return Const(_number(digits, f"{minus or ''}{digits}", -(2**31), 2**31 - 1))

    def variable(self, name: Token) -> Term:
        declared = self._declared(name)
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
        return tree.LoadField(holder, self._field(name))

    def _field(self, name: Token) -> tree.Field:
        declared = self._declared(name)
        return tree.Field(name[1:], declared.type, declared.modifier == "volatile")

    def static(self, name: Token) -> Term:
        return self.field(None, name)

    @v_args(meta=True, inline=True)
    def element(self, meta: Meta, array: Expression, index: Expression) -> Term:
        # Left to the checker, a long chain of subscripts would overflow the stack in `type_of`.
        if not is_array(found := tree.type_of(array)):
            raise Refusal((meta.line, meta.column), f"expected an array, found {found}")
        return tree.LoadElement(array, index)

    def named_constant(self, name: Token, minus: Token | None, token: Token) -> Term:
        type, which, members = str(name), f"{minus or ''}{token}", [*map(str, range(POOL)), "null"]
        if type in TYPES and TYPES[type].kind == "float" and which in ("NaN", "Infinity", "-Infinity"):
            return tree.TypedConst(type, which)
        if is_reference(type) and which in members:
            return tree.Null(type) if which == "null" else tree.Shared(type, int(which))
        cause = f"`#` stands between `object` or an array type and one of {', '.join(members)}"
        raise Refusal(name, f"{cause}, or between a type of float and NaN or Infinity")

    def new(self) -> Term:
        return tree.New()

    def new_array(self, words: Token, length: Expression) -> Term:
        if not is_array(type := f"{words.split()[1]}[]"):
            raise Refusal(words, f"`{type[:40]}` is no type")
        return tree.NewArray(type, length)
