"""Program tree to text that parses back to the same tree."""

from collections.abc import Iterator
from typing import Final, Literal

from harness.language import tree
from harness.language.tree import Body, Const, Expression, Program, Statement, Term

OPERATORS: Final[dict[tree.Operator, str]] = {"add": "+", "sub": "-", "mul": "*", "xor": "^"}
# By op, swapped and negated.
COMPARISONS: Final[dict[tuple[Literal["less", "equal"], bool, bool], str]] = {
    ("less", False, False): "<",
    ("less", True, False): ">",
    ("less", False, True): ">=",
    ("less", True, True): "<=",
    ("equal", False, False): "==",
    ("equal", False, True): "!=",
}
_BINDING: Final = {"xor": 1, "add": 2, "sub": 2, "mul": 3}


def render(program: Program) -> str:
    """The program as text, a statement a line."""
    return "".join(f"{'    ' * depth}{line}\n" for depth, line in _lines(program.body, 0))


def render_inline(program: Program) -> str:
    return " ".join(line for _, line in _lines(program.body, 0))


def _lines(body: Body, depth: int) -> Iterator[tuple[int, str]]:
    for statement in body:
        parts = _parts(statement)
        for position, part in enumerate(parts):
            in_switch = isinstance(statement, tree.Switch) and 0 < position < len(parts) - 1
            if isinstance(part, str):
                yield depth + in_switch, part
            else:
                yield from _lines(part, depth + in_switch + 1)


def _parts(statement: Statement) -> list[str | Body]:
    """The statement's own lines, with its bodies between them."""
    label = f"{statement.label}: " if isinstance(statement, tree.Loop | tree.Block) and statement.label else ""
    match statement:
        case tree.Assign(name, value):
            return [f"{name} = {_term(value)};"]
        case tree.Write(location, address, value, state):
            # Without the parentheses, the state would belong to a call at the end of the value.
            text = _term(value)
            text = f"({text})" if state is not None and text.endswith(")") else text
            return [f"{_cell(location, address)} = {text}{_state(state)};"]
        case tree.Invoke(call):
            return [f"{_term(call)};"]
        case tree.Return(value):
            return [f"return {_term(value)};"]
        case tree.Break() | tree.Continue():
            keyword = "break" if isinstance(statement, tree.Break) else "continue"
            return [f"{keyword} {statement.label};" if statement.label else f"{keyword};"]
        case tree.If(condition, then, otherwise):
            opening = f"if ({_term(condition)}) {{"
            return [opening, then, "} else {", otherwise, "}"] if otherwise else [opening, then, "}"]
        case tree.Switch(value, arms):
            parts: list[str | Body] = [f"switch ({_term(value)}) {{"]
            for number, arm in enumerate(arms):
                parts += ["default {" if number == len(arms) - 1 else f"case {number} {{", arm, "}"]
            return [*parts, "}"]
        case tree.Repeat(count, body):
            return [f"{label}repeat ({_term(count)}) {{", body, "}"]
        case tree.While(test, body):
            return [f"{label}while ({_term(test) if test else 'true'}) {{", body, "}"]
        case tree.DoWhile(condition, body):
            return [f"{label}do {{", body, f"}} while ({_term(condition)});"]
        case tree.Block(body):
            return [f"{label}{{", body, "}"]
    raise NotImplementedError(f"{type(statement).__name__} cannot be printed yet")


def _term(term: Term, binding: int = 0) -> str:
    match term:
        case Const(value):
            return str(value)
        case tree.Param(index):
            return f"p{index}"
        case tree.Local(name):
            return name
        case tree.Binary(op, left, right):
            text = f"{_term(left, _BINDING[op])} {OPERATORS[op]} {_term(right, _BINDING[op] + 1)}"
            return f"({text})" if _BINDING[op] < binding else text
        case tree.Compare(test, left, right, swapped, negated):
            return f"{_term(left)} {COMPARISONS[test, swapped, negated]} {_term(right)}"
        case tree.Read(location, address, guard):
            return _cell(location, address) + (f" guard ({_term(guard)})" if guard else "")
        case tree.Call(kills, arguments, state):
            listed = "" if kills == ("any",) else f"[{', '.join(kills)}]"
            return f"call{listed}({', '.join(map(_term, arguments))}){_state(state)}"
    raise NotImplementedError(f"{type(term).__name__} cannot be printed yet")


def _cell(location: str, address: Expression) -> str:
    return f"@{location}" if address == Const(0) else f"@{location}[{_term(address)}]"


def _state(state: tuple[Expression, ...] | None) -> str:
    return "" if state is None else f" state({', '.join(map(_term, state))})"
