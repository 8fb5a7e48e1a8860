"""Which trees are programs. A valid one has one meaning, prints as text that parses back, and is of bounded cost."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Final, assert_never

from harness.language import mentions, tree
from harness.language.errors import Culprit, Invalid
from harness.language.jumps import Scope, target
from harness.language.limits import check_limits
from harness.language.methods import overrides
from harness.language.tree import Body, Class, Const, Expression, Helper, Program, Statement, Term, Type
from oracles.heap import POOL
from oracles.operations import INT_OPERATORS, OPERATIONS
from oracles.types import (
    INT,
    OBJECT,
    STRING,
    TYPES,
    VALUE_TYPES,
    element_of,
    is_array,
    is_int,
    is_number,
    is_reference,
    to_text,
)
from oracles.values import CELLS, wrap

MAX_PARAMETER: Final = 9999
MAX_ARRAY_LENGTH: Final = 1 << 16

PARAMETER: Final = re.compile(r"p(0|[1-9][0-9]*)")
_NAME: Final = re.compile(r"[A-Za-z_][A-Za-z_0-9]*")
_CLASS_NAME: Final = re.compile(r"[A-Z][A-Za-z_0-9]*")
_STRING: Final = re.compile(r"[A-Za-z0-9 ]*")
_KEYWORDS: Final = frozenset(
    {"break", "call", "case", "continue", "default", "do", "else", "guard", "if", "repeat", "return", "state"}
    | {"switch", "true", "while"}
)
# These are keywords only ahead of a parenthesis, where a helper's name would stand.
_BUILT_IN: Final = frozenset({"catch", "clone", "copy", "fill", "for", "synchronized", "throw"})


def is_valid(program: Program) -> bool:
    try:
        validate(program)
    except Invalid:
        return False
    return True


def validate(program: Program, *, any_size: bool = False) -> None:
    """Raises `Invalid` at the first fault. A program that is not to be lowered may be of `any_size`."""
    check_limits(program, any_size)
    checker = _Checker(program)
    if not CELLS <= program.array_length <= MAX_ARRAY_LENGTH:
        raise checker.fault(f"the length of arrays must be from {CELLS} to {MAX_ARRAY_LENGTH:,}")
    for each in program.classes:
        checker.class_(each)
    for helper in program.helpers:
        checker.helper(helper)
    checker.function(None, program.body)


class _Checker:
    """Names and types."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.where: Culprit = None
        #: Those declared so far.
        self.classes: set[str] = set()
        self.helpers: dict[str, Helper] = {}
        #: What each parameter and field was first used as.
        self.first_uses: dict[str, object] = {}
        #: The helper that is being checked, its locals, and the number of `finally` blocks around the statement.
        self.inside: Helper | None = None
        self.locals: dict[str, Type] = {}
        self.cleanups = 0

    def fault(self, cause: str) -> Invalid:
        return Invalid(cause, self.where)

    def class_(self, declared: Class) -> None:
        self.where = declared
        if not _CLASS_NAME.fullmatch(declared.name):
            raise self.fault(f"{declared.name[:40]!r} cannot be a class's name, which begins with a capital")
        if declared.name in self.classes:
            raise self.fault(f"the class `{declared.name[:40]}` is declared twice")
        if declared.parent is not None:
            self.class_name(declared.parent)
        self.classes.add(declared.name)
        for field in declared.fields:
            if f".{field.name}" in self.first_uses:
                raise self.fault(f"the field `{field.name[:40]}` is declared twice")
            self.field_name(".", field)
        finals = [each.name for each in declared.fields if each.name in declared.finals and not each.volatile]
        if declared.finals != tuple(finals):
            raise self.fault("`finals` must list fields of the class that are not volatile, in their order")

    def helper(self, helper: Helper) -> None:
        self.where = helper
        owner, dot, method = helper.name.rpartition(".")
        self.name(method)
        self.type(helper.type)
        if dot:
            self.class_name(owner)
            if method not in self.helpers or _signature(self.helpers[method]) != _signature(helper):
                raise self.fault(f"`{helper.name}` must follow a helper `{method}` with the same types")
        if helper.name in self.helpers or helper.name in _BUILT_IN:
            raise self.fault(f"the name `{helper.name}` is taken")
        if len({local.name for local in helper.parameters}) < len(helper.parameters):
            raise self.fault(f"two parameters of `{helper.name}` have one name")
        self.function(helper, helper.body)
        self.helpers[helper.name] = helper

    def function(self, helper: Helper | None, body: Body) -> None:
        self.inside, self.locals = helper, {}
        for local in helper.parameters if helper else ():
            self.local(local)
        self.body(body, ())

    def body(self, body: Body, scopes: tuple[Scope, ...]) -> None:
        for statement in body:
            self.where = statement
            for operand in tree.operands(statement):
                self.term(operand)
            self.statement(statement, scopes)
            if local := mentions.assigned(statement):
                self.local(local)
            if isinstance(statement, tree.TryFinally):
                self.body(statement.body, scopes)
                self.cleanups += 1
                self.body(statement.cleanup, ())
                self.cleanups -= 1
            else:
                for code in tree.bodies(statement):
                    self.body(code, (*scopes, statement) if isinstance(statement, Scope) else scopes)

    def statement(self, statement: Statement, scopes: tuple[Scope, ...]) -> None:
        match statement:
            case tree.Assign() | tree.If() | tree.TryCatch() | tree.TryFinally():
                pass
            case tree.Write():
                self.location(statement.location, "any", "final")
                self.ints(*tree.operands(statement))
            case tree.Invoke():
                if not isinstance(statement.call, tree.Call):
                    raise self.fault("only a call can stand as a statement")
            case tree.Return():
                self.expect(statement.value, self.inside.type if self.inside else INT)
                if self.cleanups:
                    raise self.fault("`return` may not leave a `finally`")
            case tree.Break() | tree.Continue():
                self.jump(statement, scopes)
            case tree.Switch():
                self.ints(statement.value)
                if len(statement.arms) < 2:
                    raise self.fault("a `switch` needs a case and a default")
            case tree.Repeat() | tree.For() | tree.While() | tree.DoWhile() | tree.Block():
                self.loop(statement)
            case tree.StoreField():
                self.field(statement.object, statement.field)
                self.expect(statement.value, statement.field.type)
                if statement.object is not None and statement.field.name in self.program.hierarchy.finals:
                    raise self.fault(f"`{statement.field.name}` is final: only the constructor sets it")
            case tree.StoreElement() | tree.Fill():
                self.expect(statement.value, element_of(self.array(statement.array)))
                self.ints(*tree.operands(statement)[1:-1])
            case tree.Copy():
                self.expect(statement.target, self.array(statement.source))
                self.ints(statement.source_start, statement.target_start, statement.count)
            case tree.Apply() | tree.Dispatch():
                self.apply(statement)
            case tree.OpStatement():
                self.operation(statement)
            case tree.Throw():
                self.ints(statement.code)
            case tree.Synchronized():
                self.reference(statement.lock)
            case _:
                assert_never(statement)

    def loop(self, loop: Scope) -> None:
        if loop.label is not None:
            self.name(loop.label)
        if not isinstance(loop, tree.For):
            self.ints(*tree.operands(loop))
            return
        type = tree.type_of(loop.start)
        self.expect(loop.start, type if TYPES[type].kind == "integer" else INT)
        self.expect(loop.stop, type)
        if not 0 < abs(loop.step) < 2**31:
            raise self.fault(f"a step must be from 1 to {2**31 - 1}, up or down")

    def jump(self, jump: tree.Break | tree.Continue, scopes: tuple[Scope, ...]) -> None:
        if target(jump, scopes) is None:
            keyword = "break" if isinstance(jump, tree.Break) else "continue"
            wanted = "a loop" if jump.label is None else f"a loop labelled `{jump.label}`"
            within = " within its `finally`" if self.cleanups else ""
            raise self.fault(f"`{keyword}` is not inside {wanted}{within}")

    def apply(self, apply: tree.Apply | tree.Dispatch) -> None:
        if apply.helper not in self.helpers or "." in apply.helper:
            raise self.fault(f"no helper `{apply.helper[:40]}` is defined above")
        helper = self.helpers[apply.helper]
        self.arguments(helper.name, apply.arguments, [local.type for local in helper.parameters])
        if apply.type != helper.type:
            raise self.fault(f"`{helper.name}` gives {helper.type}")
        if isinstance(apply, tree.Dispatch):
            if [local.type for local in helper.parameters[:1]] != [OBJECT]:
                raise self.fault(f"`{helper.name}` is no method: its first parameter is no object")
            for owner in overrides(self.program, helper.name):
                if (name := f"{owner}.{helper.name}") not in self.helpers:
                    raise self.fault(f"`{name}` must be defined above each virtual call of `{helper.name}`")

    def operation(self, node: tree.Op | tree.OpStatement) -> None:
        row = OPERATIONS.get(node.op)
        if row is None or INT_OPERATORS.get(row.name) is row or (row.result is None) == isinstance(node, tree.Op):
            raise self.fault(f"`{node.op[:40]}` is no operation for an {node.__class__.__name__}")
        if not row.sign and any(helper.name == row.name for helper in self.program.helpers):
            raise self.fault(f"`{row.name}` is the name of both a helper and an operation that the program uses")
        self.arguments(row.sign or row.name, node.operands, row.parameters)

    def arguments(self, name: str, given: Sequence[Expression], wanted: Sequence[Type]) -> None:
        if len(given) != len(wanted):
            raise self.fault(f"`{name}` takes ({', '.join(wanted)})")
        for argument, type in zip(given, wanted, strict=True):
            self.expect(argument, type)

    def constant(self, constant: tree.TypedConst) -> None:
        with suppress(ValueError, KeyError):
            is_right = _STRING.fullmatch(constant.text) if constant.type == STRING else is_number(constant.type)
            if is_right and not is_int(constant.type) and to_text(constant.type, constant.value) == constant.text:
                return
        raise self.fault(f"{constant.text[:40]!r} is not the text of a constant of type {constant.type[:40]}")

    def term(self, term: Term) -> None:
        operands = tree.operands(term)
        for operand in operands:
            self.term(operand)
        match term:
            case Const():
                if term.value != wrap(term.value):
                    raise self.fault("a constant must fit in 32 bits")
            case tree.Local():
                self.local(term)
            case tree.Param():
                self.parameter(term)
            case tree.TypedConst():
                self.constant(term)
            case tree.Binary():
                self.ints(*operands)
            case tree.Op():
                self.operation(term)
            case tree.NewArray():
                self.array(term)
                self.ints(term.length)
            case tree.Compare():
                self.comparison(term)
            case tree.Read():
                self.location(term.location, "any")
                self.ints(term.address)
                if term.guard and term.guard.negated:
                    raise self.fault("a guard's condition must be `<`, `>` or `==`")
            case tree.Call():
                self.call(term)
            case tree.LoadField():
                self.field(term.object, term.field)
            case tree.LoadElement() | tree.Length():
                self.array(term.array)
                self.ints(*operands[1:])
            case tree.Shared():
                self.reference(term)
                if not 0 <= term.member < POOL:
                    raise self.fault(f"the members of a pool are numbered from 0 to {POOL - 1}")
            case tree.Clone() | tree.Null() | tree.New():
                self.reference(term)
            case tree.Construct():
                fields = self.program.hierarchy.fields(self.class_name(term.class_name))
                self.arguments(f"new {term.class_name}", term.arguments, [field.type for field in fields])
            case tree.Cast() | tree.InstanceOf():
                self.class_name(term.class_name)
                self.expect(term.object, OBJECT)
            case _:
                assert_never(term)

    def comparison(self, test: tree.Compare) -> None:
        type = tree.type_of(test.left)
        self.expect(test.right, type)
        if not is_number(type) and not (is_reference(type) and test.op == "equal"):
            raise self.fault(f"expected int, found {type}")
        if test.op != "less" and test.swapped:
            raise self.fault("only `less` can be swapped")

    def call(self, call: tree.Call) -> None:
        for location in call.kills:
            self.location(location, "final")
        numbers = [each for each in call.arguments if not is_reference(tree.type_of(each))]
        self.ints(*numbers, *(call.state or ()))
        if "any" not in call.kills and len(numbers) < len(call.arguments):
            raise self.fault("only a call that kills `any` can take a reference")

    def name(self, name: str) -> None:
        if not _NAME.fullmatch(name) or name in _KEYWORDS:
            raise self.fault(f"{name[:40]!r} cannot be a name")

    def location(self, name: str, *forbidden: str) -> None:
        self.name(name)
        if name in forbidden:
            raise self.fault(f"`{name}` cannot stand here")

    def local(self, local: tree.Local) -> None:
        if local.name not in self.locals:
            self.name(local.name)
            self.type(local.type)
            if PARAMETER.fullmatch(local.name):
                raise self.fault(f"`{local.name}` is a parameter and cannot be assigned")
        if (known := self.locals.setdefault(local.name, local.type)) != local.type:
            raise self.fault(f"`{local.name}` is used both as {known} and as {local.type}")

    def parameter(self, param: tree.Param) -> None:
        if self.inside:
            raise self.fault(f"a helper cannot see `p{param.index}`: pass it as an argument")
        if not 0 <= param.index <= MAX_PARAMETER or (param.nullable and is_int(param.type)):
            raise self.fault(f"a parameter has an index from 0 to {MAX_PARAMETER}, and only a reference can be null")
        if not is_int(param.type) and not is_reference(param.type):
            raise self.fault(f"a parameter is an int or a reference, and `p{param.index}` is {param.type[:40]}")
        self.use(f"p{param.index}", param)

    def field(self, holder: Expression | None, field: tree.Field) -> None:
        self.field_name("$" if holder is None else ".", field)
        if holder is None:
            return
        self.expect(holder, OBJECT)
        hierarchy = self.program.hierarchy
        known = holder.class_name if isinstance(holder, (tree.Cast, tree.Construct)) else None
        if (owner := hierarchy.owners.get(field.name)) and owner not in hierarchy.lineage(known):
            raise self.fault(f"`{field.name}` is a field of `{owner}`, and needs a cast: `(x as {owner}).{field.name}`")

    def field_name(self, sign: str, field: tree.Field) -> None:
        if not _NAME.fullmatch(field.name) or field.name == "length":
            raise self.fault(f"{field.name[:40]!r} cannot be the name of a field")
        if not is_number(field.type) and not is_reference(field.type):
            raise self.fault(f"a field holds a number or a reference, and `{field.name}` is {field.type[:40]}")
        self.use(sign + field.name, field)

    def class_name(self, name: str) -> str:
        if name not in self.classes:
            raise self.fault(f"no class `{name[:40]}` is declared")
        return name

    def type(self, type: Type) -> None:
        if type not in VALUE_TYPES:
            raise self.fault(f"`{type[:40]}` is no type")

    def use(self, name: str, node: object) -> None:
        if self.first_uses.setdefault(name, node) != node:
            raise self.fault(f"`{name}` is used in two ways")

    def ints(self, *terms: Term) -> None:
        for term in terms:
            self.expect(term, INT)

    def expect(self, term: Term, wanted: Type) -> None:
        if (found := tree.type_of(term)) != wanted:
            raise self.fault(f"expected {wanted}, found {found}")

    def array(self, term: Term) -> Type:
        if not is_array(found := tree.type_of(term)):
            raise self.fault(f"expected an array, found {found}")
        return found

    def reference(self, term: Term) -> None:
        if not is_reference(found := tree.type_of(term)):
            raise self.fault(f"expected an object or an array, found {found}")


def _signature(helper: Helper) -> list[Type]:
    return [helper.type, *(local.type for local in helper.parameters)]
