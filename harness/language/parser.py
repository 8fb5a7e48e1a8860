"""Text to program tree. Every refusal names the line, the column and the cause."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any, Final

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive
from msgspec.structs import replace

from harness.language import tree
from harness.language.jumps import stray_jumps
from harness.language.printer import COMPARISONS, OPERATORS
from harness.language.tree import Body, Compare, Const, Expression, Program, Statement, Term
from oracles.errors import MAX_NESTING, InputError

# About 150,000 statements. It bounds the time that parsing takes.
MAX_PROGRAM_BYTES: Final = 4 * 2**20
MAX_PARAMETER: Final = 9999

_PARAMETER = re.compile(r"p(0|[1-9][0-9]*)")
_NESTS: Final = {"if_", "switch", "repeat", "while_", "forever", "do_while", "labelled", "binary", "read", "call"}
_OPS: Final = {sign: op for op, sign in OPERATORS.items()}
_TESTS: Final = {sign: shape for shape, sign in COMPARISONS.items()}


class _Refusal(Exception):
    def __init__(self, token: Token, cause: str) -> None:
        self.token = token
        self.cause = cause


def parse(text: str, source: str = "<program>") -> Program:
    """The program that `text` spells. Raises `InputError` as `source:line:column: cause`."""
    if len(text) > MAX_PROGRAM_BYTES:
        raise InputError(f"{source}: the program is longer than the limit of {MAX_PROGRAM_BYTES:,} bytes")
    try:
        syntax = _parser().parse(text)
        _check_nesting(syntax)
        builder = _Builder()
        program = Program(builder.transform(syntax))
        for jump in stray_jumps(program.body):
            keyword = builder.keywords[id(jump)]
            wanted = f"a loop labelled `{jump.label}`" if jump.label else "a loop"
            raise _Refusal(keyword, f"`{keyword}` is not inside {wanted}")
        return program
    except (_Refusal, VisitError) as error:
        refusal = error.orig_exc if isinstance(error, VisitError) else error
        if not isinstance(refusal, _Refusal):
            raise
        line, column, cause = refusal.token.line, refusal.token.column, refusal.cause
    except UnexpectedCharacters as error:
        line, column, cause = error.line, error.column, f"unexpected character {error.char!r}"
    except UnexpectedToken as error:
        line, column, cause = error.line, error.column, _unexpected(error)
    raise InputError(f"{source}:{line}:{column}: {cause}")


@cache
def _parser() -> Lark:
    # Building the tables takes longer than a small `compare`. Lark keeps them beside the bytecode, if it can.
    tables = Path(__file__).parent / "__pycache__" / f"grammar.{sys.implementation.cache_tag}.lark"
    return Lark.open_from_package(
        __package__, "grammar.lark", parser="lalr", lexer="basic", propagate_positions=True, cache=str(tables)
    )


def _unexpected(error: UnexpectedToken) -> str:
    found = "the end of the file" if error.token.type == "$END" else f"`{error.token[:40]}`"
    accepted = error.accepts or error.expected
    if "NUMBER" in accepted and "NAME" in accepted:
        return f"expected a value, found {found}"
    if "RETURN" in accepted:
        return f"expected a statement{' or `}`' * ('RBRACE' in accepted)}, found {found}"
    # After a complete value any operator could follow, which is rarely what was forgotten.
    wanted = accepted - {"XOR", "PLUS", "MINUS", "TIMES", "GUARD", "STATE"}
    words = {"NAME": "a name", "NUMBER": "a number", "COMPARISON": "a comparison"}
    names = sorted(words.get(name) or f"`{_parser().get_terminal(name).pattern.value}`" for name in wanted)
    return f"expected {' or '.join(names)}, found {found}"


def _check_nesting(syntax: Tree[Token]) -> None:
    stack = [(syntax, 0)]
    while stack:
        branch, depth = stack.pop()
        depth += branch.data in _NESTS
        if depth > MAX_NESTING:
            place = Token("", "", line=branch.meta.line, column=branch.meta.column)
            raise _Refusal(place, f"statements and operators nest more than {MAX_NESTING} deep, which is the limit")
        stack += [(child, depth) for child in branch.children if isinstance(child, Tree)]


def _number(token: Token, digits: str, low: int, high: int) -> int:
    if len(digits) > 20 or not low <= int(digits) <= high:
        raise _Refusal(token, f"`{token[:24]}` is outside the range {low} to {high}")
    return int(digits)


def _location(token: Token, *forbidden: str) -> str:
    if token in forbidden:
        causes = {
            "any": "`any` names no one location: only a call can kill it",
            "final": "`final` is never killed",
        }
        raise _Refusal(token, causes[token])
    return str(token)


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Body]):
    def __init__(self) -> None:
        super().__init__()
        self.keywords: dict[int, Token] = {}

    def start(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    body = arguments = case = start

    def address(self, part: Any) -> Any:
        return part

    state = address

    def assign(self, name: Token, value: Expression) -> Statement:
        if _PARAMETER.fullmatch(name):
            raise _Refusal(name, f"`{name}` is a parameter and cannot be assigned")
        return tree.Assign(str(name), value)

    def write(self, name: Token, address: Expression | None, value: Expression, state: Any) -> Statement:
        return tree.Write(_location(name, "any", "final"), address or Const(0), value, state)

    def invoke(self, call: tree.Call) -> Statement:
        return tree.Invoke(call)

    def return_(self, value: Expression | None) -> Statement:
        return tree.Return(value or Const(0))

    def jump(self, keyword: Token, label: Token | None) -> Statement:
        jump = (tree.Break if keyword == "break" else tree.Continue)(str(label) if label else None)
        self.keywords[id(jump)] = keyword
        return jump

    def if_(self, condition: Compare, then: Body, otherwise: Body | tree.If | None) -> Statement:
        return tree.If(condition, then, (otherwise,) if isinstance(otherwise, tree.If) else otherwise or ())

    def switch(self, value: Expression, *arms: Any) -> Statement:
        for position, (number, _) in enumerate(arms[:-1]):
            if number != str(position):
                raise _Refusal(number, f"cases count up from 0, so this one must be `case {position}`")
        return tree.Switch(value, (*(body for _, body in arms[:-1]), arms[-1]))

    def repeat(self, count: Expression, body: Body) -> Statement:
        return tree.Repeat(count, body)

    def while_(self, condition: Compare, body: Body) -> Statement:
        return tree.While(condition, body)

    def forever(self, body: Body) -> Statement:
        return tree.While(None, body)

    def do_while(self, body: Body, condition: Compare) -> Statement:
        return tree.DoWhile(condition, body)

    def labelled(self, label: Token, inner: Body | tree.Loop) -> Statement:
        return tree.Block(inner, str(label)) if isinstance(inner, tuple) else replace(inner, label=str(label))

    def condition(self, left: Expression, sign: Token | None, right: Expression | None) -> Term:
        op, swapped, negated = _TESTS[sign or "!="]
        return Compare(op, left, right or Const(0), swapped, negated)

    def binary(self, left: Expression, sign: Token, right: Expression) -> Term:
        return tree.Binary(_OPS[sign], left, right)

    def constant(self, minus: Token | None, digits: Token) -> Term:
        return Const(_number(digits, f"{minus or ''}{digits}", -(2**31), 2**31 - 1))

    def variable(self, name: Token) -> Term:
        if _PARAMETER.fullmatch(name):
            return tree.Param(_number(name, name[1:], 0, MAX_PARAMETER))
        return tree.Local(str(name))

    def read(self, name: Token, address: Expression | None, guard: Compare | None) -> Term:
        return tree.Read(_location(name, "any"), address or Const(0), guard)

    def guard(self, keyword: Token, condition: Compare) -> Term:
        if condition.negated:
            raise _Refusal(keyword, "a guard's condition must be `<`, `>` or `==`")
        return condition

    def call(self, kills: tuple[str, ...] | None, arguments: Any, state: Any) -> Term:
        return tree.Call(("any",) if kills is None else kills, arguments, state)

    def kills(self, *names: Token) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_location(name, "final") for name in names))
