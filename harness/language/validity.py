"""Which trees are programs. A valid one has one meaning, prints as text that parses back, and is of bounded cost."""

import re
from typing import Final, assert_never

from harness.language import mentions, tree
from harness.language.jumps import Scope, target
from harness.language.tree import Body, Const, Expression, Helper, Program, Statement, Term, Type
from oracles.errors import MAX_NESTING
from oracles.heap import ARRAY_TYPES, POOL
from oracles.values import CELLS, wrap

MAX_PARAMETER: Final = 9999
MAX_ARRAY_LENGTH: Final = 1 << 16
# Statements and terms that lowering copies from helpers and `finally` blocks. These can grow exponentially in the text.
MAX_COPIED: Final = 100_000
TOO_DEEP: Final = f"statements, operators and parentheses nest more than {MAX_NESTING} deep, which is the limit"

PARAMETER: Final = re.compile(r"p(0|[1-9][0-9]*)")
_NAME: Final = re.compile(r"[A-Za-z_][A-Za-z_0-9]*")
_KEYWORDS: Final = frozenset(
    {"break", "call", "case", "continue", "default", "do", "else", "guard", "if", "repeat", "return", "state"}
    | {"switch", "true", "while"}
)
# These are keywords only ahead of a parenthesis, where a helper's name would stand.
_BUILT_IN: Final = frozenset({"catch", "clone", "copy", "fill", "for", "synchronized", "throw"})


class Invalid(Exception):
    def __init__(self, cause: str, where: Statement | Helper | None) -> None:
        super().__init__(cause)
        self.where = where


def is_valid(program: Program) -> bool:
    try:
        validate(program)
    except Invalid:
        return False
    return True


def validate(program: Program, *, any_size: bool = False) -> None:
    """Raises `Invalid` at the first fault. A program that is not to be lowered may be of `any_size`."""
    checker = _Checker(any_size)
    if not CELLS <= program.array_length <= MAX_ARRAY_LENGTH:
        raise checker.fault(f"the length of arrays must be from {CELLS} to {MAX_ARRAY_LENGTH:,}")
    for helper in program.helpers:
        checker.helper(helper)
    checker.function(None, program.body)


class _Checker:
    def __init__(self, any_size: bool) -> None:
        self.any_size = any_size
        self.where: Statement | Helper | None = None
        self.inside: Helper | None = None
        #: Each helper so far, with its expanded size and its depth.
        self.helpers: dict[str, tuple[Helper, int, int]] = {}
        #: What each parameter and field was first used as.
        self.meanings: dict[str, object] = {}
        self.locals: dict[str, Type] = {}
        self.size = self.copied = self.deepest = self.exits = self.cleanups = 0

    def fault(self, cause: str) -> Invalid:
        return Invalid(cause, self.where)

    def helper(self, helper: Helper) -> None:
        self.where = helper
        self.name(helper.name)
        if helper.name in self.helpers or helper.name in _BUILT_IN:
            raise self.fault(f"the name `{helper.name}` is taken")
        if len({local.name for local in helper.parameters}) < len(helper.parameters):
            raise self.fault(f"two parameters of `{helper.name}` have one name")
        self.function(helper, helper.body)
        self.helpers[helper.name] = helper, self.size, self.deepest

    def function(self, helper: Helper | None, body: Body) -> None:
        self.inside, self.locals, self.size, self.copied, self.deepest = helper, {}, 0, 0, 0
        for local in helper.parameters if helper else ():
            self.local(local)
        self.body(body, (), 0)

    def body(self, body: Body, scopes: tuple[Scope, ...], depth: int) -> None:
        for statement in body:
            self.where = statement
            self.grow(1, depth)
            inner = tree.bodies(statement)
            for operand in tree.operands(statement):
                self.term(operand, depth + bool(inner))
            self.statement(statement, scopes, depth)
            if local := mentions.assigned(statement):
                self.local(local)
            if inner:
                self.compound(statement, scopes, depth + 1)

    def compound(self, statement: Statement, scopes: tuple[Scope, ...], depth: int) -> None:
        self.grow(0, depth)
        if isinstance(statement, tree.TryFinally):
            self.cleanup(statement, scopes, depth)
        else:
            for code in tree.bodies(statement):
                self.body(code, (*scopes, statement) if isinstance(statement, Scope) else scopes, depth)

    def cleanup(self, statement: tree.TryFinally, scopes: tuple[Scope, ...], depth: int) -> None:
        exits = self.exits
        self.body(statement.body, scopes, depth)
        copies, size = 1 + self.exits - exits, self.size
        self.cleanups += 1
        self.body(statement.cleanup, (), depth)
        self.cleanups -= 1
        self.where = statement
        self.copy(copies * (self.size - size), depth)

    def statement(self, statement: Statement, scopes: tuple[Scope, ...], depth: int) -> None:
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
                self.exits += 1
                self.expect(statement.value, self.inside.type if self.inside else "int")
                if self.cleanups:
                    raise self.fault("`return` may not leave a `finally`")
            case tree.Break() | tree.Continue():
                self.jump(statement, scopes)
            case tree.Switch():
                self.ints(statement.value)
                if len(statement.arms) < 2:
                    raise self.fault("a `switch` needs a case and a default")
            case tree.Repeat() | tree.For() | tree.While() | tree.DoWhile() | tree.Block():
                self.ints(*tree.operands(statement))
                if statement.label is not None:
                    self.name(statement.label)
                if isinstance(statement, tree.For) and not 0 < abs(statement.step) < 2**31:
                    raise self.fault(f"a step must be from 1 to {2**31 - 1}, up or down")
            case tree.StoreField():
                self.field(statement.object, statement.field)
                self.expect(statement.value, statement.field.type)
            case tree.StoreElement() | tree.Fill():
                self.array(statement.array)
                self.ints(*tree.operands(statement)[1:])
            case tree.Copy():
                self.expect(statement.target, self.array(statement.source))
                self.ints(statement.source_start, statement.target_start, statement.count)
            case tree.Apply():
                self.apply(statement, depth)
            case tree.Throw():
                self.ints(statement.code)
            case tree.Synchronized():
                self.reference(statement.lock)
            case _:
                assert_never(statement)

    def jump(self, jump: tree.Break | tree.Continue, scopes: tuple[Scope, ...]) -> None:
        self.exits += 1
        if target(jump, scopes) is None:
            keyword = "break" if isinstance(jump, tree.Break) else "continue"
            wanted = "a loop" if jump.label is None else f"a loop labelled `{jump.label}`"
            within = " within its `finally`" if self.cleanups else ""
            raise self.fault(f"`{keyword}` is not inside {wanted}{within}")

    def apply(self, apply: tree.Apply, depth: int) -> None:
        if apply.helper not in self.helpers:
            raise self.fault(f"no helper `{apply.helper[:40]}` is defined above")
        helper, size, deepest = self.helpers[apply.helper]
        if len(apply.arguments) != len(helper.parameters) or apply.type != helper.type:
            wanted = ", ".join(local.type for local in helper.parameters)
            raise self.fault(f"`{helper.name}` takes ({wanted}) and gives {helper.type}")
        for argument, local in zip(apply.arguments, helper.parameters, strict=True):
            self.expect(argument, local.type)
        self.copy(size, depth + 1 + deepest)

    def term(self, term: Term, depth: int) -> None:
        operands = tree.operands(term)
        # A comparison is part of the statement or read that holds it.
        depth += bool(operands) and not isinstance(term, tree.Compare)
        self.grow(1, depth)
        for operand in operands:
            self.term(operand, depth)
        match term:
            case Const():
                if term.value != wrap(term.value):
                    raise self.fault("a constant must fit in 32 bits")
            case tree.Local():
                self.local(term)
            case tree.Param():
                self.parameter(term)
            case tree.Binary() | tree.NewArray():
                self.ints(*operands)
            case tree.Compare():
                self.expect(term.right, tree.type_of(term.left))
                if term.op == "less":
                    self.ints(term.left)
                elif term.swapped:
                    raise self.fault("only `less` can be swapped")
            case tree.Read():
                self.location(term.location, "any")
                self.ints(term.address)
                if term.guard and term.guard.negated:
                    raise self.fault("a guard's condition must be `<`, `>` or `==`")
            case tree.Call():
                for location in term.kills:
                    self.location(location, "final")
                self.ints(*(term.state or ()))
                if "any" not in term.kills and any(tree.type_of(value) != "int" for value in term.arguments):
                    raise self.fault("only a call that kills `any` can take a reference")
            case tree.LoadField():
                self.field(term.object, term.field)
            case tree.LoadElement() | tree.Length():
                self.array(term.array)
                self.ints(*operands[1:])
            case tree.Shared():
                if not 0 <= term.member < POOL:
                    raise self.fault(f"the members of a pool are numbered from 0 to {POOL - 1}")
            case tree.Clone():
                self.reference(term.original)
            case tree.Null() | tree.New():
                pass
            case _:
                assert_never(term)

    def grow(self, size: int, depth: int) -> None:
        self.size += size
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_NESTING:
                raise self.fault(TOO_DEEP)

    def copy(self, size: int, depth: int) -> None:
        self.grow(size, depth)
        self.copied += size
        if self.copied > MAX_COPIED and not self.any_size:
            raise self.fault(f"helpers and `finally` blocks copy over {MAX_COPIED:,} tree nodes, the limit")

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
            if PARAMETER.fullmatch(local.name):
                raise self.fault(f"`{local.name}` is a parameter and cannot be assigned")
        if (known := self.locals.setdefault(local.name, local.type)) != local.type:
            raise self.fault(f"`{local.name}` is used both as {known} and as {local.type}")

    def parameter(self, param: tree.Param) -> None:
        if self.inside:
            raise self.fault(f"a helper cannot see `p{param.index}`: pass it as an argument")
        if not 0 <= param.index <= MAX_PARAMETER or (param.nullable and param.type == "int"):
            raise self.fault(f"a parameter has an index from 0 to {MAX_PARAMETER}, and only a reference can be null")
        self.same(f"p{param.index}", param)

    def field(self, holder: Expression | None, field: tree.Field) -> None:
        if not _NAME.fullmatch(field.name) or field.name == "length":
            raise self.fault(f"{field.name[:40]!r} cannot be the name of a field")
        self.same(f"${field.name}" if holder is None else f".{field.name}", field)
        if holder is not None:
            self.expect(holder, "object")

    def same(self, name: str, meaning: object) -> None:
        if self.meanings.setdefault(name, meaning) != meaning:
            raise self.fault(f"`{name}` is used in two ways")

    def ints(self, *terms: Term) -> None:
        for term in terms:
            self.expect(term, "int")

    def expect(self, term: Term, wanted: Type) -> None:
        if (found := tree.type_of(term)) != wanted:
            raise self.fault(f"expected {wanted}, found {found}")

    def array(self, term: Term) -> Type:
        if (found := tree.type_of(term)) not in ARRAY_TYPES:
            raise self.fault(f"expected an array, found {found}")
        return found

    def reference(self, term: Term) -> None:
        if tree.type_of(term) == "int":
            raise self.fault("expected an object or an array, found int")
