"""Text to program tree. Every refusal names the line, the column and the cause."""

import re
import sys
from contextlib import suppress
from functools import cache
from typing import Final

from lark import Lark, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError
from platformdirs import user_cache_path

from harness.language.errors import Invalid
from harness.language.limits import TOO_DEEP
from harness.language.syntax.tree_builder import Refusal, TreeBuilder
from harness.language.tree import Program
from harness.language.validity import validate
from oracles.errors import MAX_NESTING, InputError

# About 300,000 short statements. It bounds the time that parsing takes.
MAX_PROGRAM_BYTES: Final = 4 * 2**20

_COMMENT_OR_BRACKET: Final = re.compile(r"//[^\n]*|[(){}]")
# After a complete value any of these could follow, which is rarely what was forgotten.
_OPERATORS: Final = {"OR", "XOR", "AND", "SHIFT", "PLUS", "MINUS", "TIMES", "GUARD", "STATE", "FIELD", "HASH"}
_CLASS_TESTS: Final = {"_AS", "_INSTANCEOF"}
_WORDS: Final = {
    "NAME": "a name",
    "NUMBER": "a number",
    "SUFFIXED_NUMBER": "a number",
    "COMPARISON": "a comparison",
    "STEP": "`+=` or `-=`",
    "STATIC": "a static",
    "FIELD": "a field",
    "ARRAY_TYPE": "a type",
    "MODIFIER": "a type",
}


def parse(text: str, source: str = "<program>") -> Program:
    """Raises `InputError` as `source:line:column: cause`."""
    if len(text) > MAX_PROGRAM_BYTES:
        raise InputError(f"{source}: the program is longer than the limit of {MAX_PROGRAM_BYTES:,} bytes")
    builder = TreeBuilder()
    try:
        _check_nesting(text)
        program = builder.transform(_parser().parse(text))
        validate(program)
        return program
    except Invalid as error:
        (line, column), cause = builder.positions.get(id(error.where), (1, 1)), str(error)
    except (Refusal, VisitError) as error:
        refusal = error.orig_exc if isinstance(error, VisitError) else error
        if not isinstance(refusal, Refusal):
            raise
        (line, column), cause = refusal.position, refusal.cause
    except UnexpectedCharacters as error:
        line, column, cause = error.line, error.column, f"unexpected character {error.char!r}"
    except UnexpectedToken as error:
        line, column, cause = error.line, error.column, _unexpected(error)
    raise InputError(f"{source}:{line}:{column}: {cause}")


def _check_nesting(text: str) -> None:
    """A scan that is far cheaper than the parse which it may prevent."""
    parentheses = braces = 0
    for match in _COMMENT_OR_BRACKET.finditer(text):
        parentheses += (match[0] == "(") - (match[0] == ")")
        braces += (match[0] == "{") - (match[0] == "}")
        # One level of `switch` takes two braces.
        if parentheses > MAX_NESTING or braces > 2 * MAX_NESTING + 1:
            at = match.start()
            raise Refusal((text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)), TOO_DEEP)


@cache
def _parser() -> Lark:
    # Building the tables takes longer than a small `compare`, so Lark keeps them if it can. They are a pickle, which
    # rules out its default of the shared temporary folder.
    tables: str | bool = False
    with suppress(OSError):
        tables = str(user_cache_path("schedfuzz", ensure_exists=True) / f"grammar.{sys.implementation.cache_tag}.lark")
    return Lark.open_from_package(
        __package__, "grammar.lark", parser="lalr", lexer="basic", propagate_positions=True, cache=tables
    )


def _unexpected(error: UnexpectedToken) -> str:
    found = "the end of the file" if error.token.type == "$END" else f"`{error.token[:40]}`"
    accepted = error.accepts or error.expected
    if "RETURN" in accepted:
        return f"expected a statement{' or `}`' if 'RBRACE' in accepted else ''}, found {found}"
    if "NUMBER" in accepted and "AT" in accepted:
        return f"expected a value, found {found}"
    wanted = accepted
    if "NAME" not in accepted:
        rare = _OPERATORS | ({"LSQB", "LPAR"} if "FIELD" in accepted else set())
        wanted = accepted - rare - _CLASS_TESTS or accepted - rare or accepted
    return f"expected {' or '.join(sorted(set(map(_described, wanted))))}, found {found}"


def _described(terminal: str) -> str:
    """A keyword that is matched by a pattern has a terminal of its own name, as `_FOR`."""
    pattern = _parser().get_terminal(terminal).pattern
    return _WORDS.get(terminal) or f"`{pattern.value if pattern.type == 'str' else terminal.strip('_').lower()}`"
