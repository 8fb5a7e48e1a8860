"""Program tree to text that parses back to the same tree."""

from collections.abc import Iterable, Iterator
from typing import Final, Literal, assert_never

from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.methods import is_class_test
from harness.language.tree import Body, Const, Expression, Local, Program, Statement, Term
from oracles.types import TYPES, is_int
from oracles.values import CELLS

# By op, swapped and negated.
COMPARISONS: Final[dict[tuple[Literal["less", "equal"], bool, bool], str]] = {
    ("less", False, False): "<",
    ("less", True, False): ">",
    ("less", False, True): ">=",
    ("less", True, True): "<=",
    ("equal", False, False): "==",
    ("equal", False, True): "!=",
}
# Few readers know how the other operators bind, so they and their operands always get parentheses.
_BINDING: Final = {"xor": 1, "add": 2, "sub": 2, "mul": 3, "div": 3, "rem": 3}
_TIGHTEST: Final = 4

_Line = tuple[int, str]


def render(program: Program) -> str:
    """The program as text, a statement a line."""
    return "".join(f"{'    ' * depth}{line}\n" for depth, line in _program(program))


def render_inline(program: Program) -> str:
    return " ".join(line for _, line in _program(program))


def _program(program: Program) -> Iterator[_Line]:
    if program.array_length != CELLS:
        yield 0, f"length: {program.array_length};"
    layout = mentions.layout(program)
    for each in program.classes:
        members = [f".{f.name}: {'final ' if f.name in each.finals else ''}{_field_type(f)};" for f in each.fields]
        yield 0, " ".join([f"class {each.name}{f' extends {each.parent}' if each.parent else ''} {{", *members, "}"])
    names = [
        (f"p{each.index}", f"{each.type}?" if each.nullable else each.type) for each in mentions.signature(program)
    ]
    for sign, fields in ((".", layout.fields), ("$", layout.statics)):
        names += [(sign + each.name, _field_type(each)) for each in fields]
    yield from _declarations(names, 0)
    for helper in program.helpers:
        parameters = ", ".join([local.name + _annotation(local.type) for local in helper.parameters])
        yield 0, f"function {helper.name}({parameters}){_annotation(helper.type)} {{"
        yield from _function(helper.body, helper.parameters, 1)
        yield 0, "}"
    yield from _function(program.body, (), 0)


def _field_type(field: tree.Field) -> str:
    return f"volatile {field.type}" if field.volatile else field.type


def _function(body: Body, parameters: tuple[Local, ...], depth: int) -> Iterator[_Line]:
    yield from _declarations(
        [(each.name, each.type) for each in mentions.locals_of(body) if each not in parameters], depth
    )
    yield from _lines(body, depth)


def _declarations(names: Iterable[tuple[str, str]], depth: int) -> Iterator[_Line]:
    by_type: dict[str, list[str]] = {}
    for name, type in names:
        if not is_int(type):
            by_type.setdefault(type, []).append(name)
    return ((depth, f"{', '.join(declared)}: {type};") for type, declared in by_type.items())


def _annotation(type: tree.Type) -> str:
    return "" if is_int(type) else f": {type}"


def _lines(body: Body, depth: int) -> Iterator[_Line]:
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
        case tree.StoreField(holder, field, value):
            return [f"{_term(tree.LoadField(holder, field))} = {_term(value)};"]
        case tree.StoreElement(array, index, value):
            return [f"{_term(tree.LoadElement(array, index))} = {_term(value)};"]
        case tree.Copy() | tree.Fill() | tree.Throw():
            return [f"{type(statement).__name__.lower()}({_listed(tree.operands(statement))});"]
        case tree.Apply(helper, arguments, local):
            return [f"{f'{local} = ' if local else ''}{helper}({_listed(arguments)});"]
        case tree.Dispatch(helper, arguments, local):
            return [f"{f'{local} = ' if local else ''}{_term(arguments[0])}.{helper}({_listed(arguments[1:])});"]
        case tree.OpStatement():
            return [f"{_operation(statement, 0)};"]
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
        case tree.For(name, start, stop, step, body):
            sign, stride = ("<", f"+= {step}") if step > 0 else (">", f"-= {-step}")
            return [f"{label}for ({name} = {_term(start)}; {name} {sign} {_term(stop)}; {name} {stride}) {{", body, "}"]
        case tree.Block(body):
            return [f"{label}{{", body, "}"]
        case tree.Synchronized(lock, body):
            return [f"synchronized ({_term(lock)}) {{", body, "}"]
        case tree.TryCatch(body, handler, local):
            return ["try {", body, f"}} catch ({local}) {{" if local else "} catch {", handler, "}"]
        case tree.TryFinally(body, cleanup):
            return ["try {", body, "} finally {", cleanup, "}"]
    assert_never(statement)


def _term(term: Term, binding: int = 0) -> str:
    match term:
        case Const(value):
            return str(value)
        case tree.Param(index):
            return f"p{index}"
        case Local(name):
            return name
        case tree.TypedConst(type, text):
            if TYPES[type].kind == "string":
                return f'"{text}"'
            return text + TYPES[type].suffix if text[-1].isdigit() else f"{type}#{text}"
        case tree.Binary() | tree.Op():
            return _operation(term, binding)
        case tree.Compare():
            return _condition(term)
        case tree.Read(location, address, guard):
            return _cell(location, address) + (f" guard ({_term(guard)})" if guard else "")
        case tree.Call(kills, arguments, state, throws):
            listed = "" if kills == ("any",) else f"[{', '.join(kills)}]"
            return f"{'throwing ' if throws else ''}call{listed}({_listed(arguments)}){_state(state)}"
        case tree.LoadField(holder, field):
            return f"${field.name}" if holder is None else f"{_term(holder)}.{field.name}"
        case tree.LoadElement(array, index):
            return f"{_term(array)}[{_term(index)}]"
        case tree.Length(array):
            return f"{_term(array)}.length"
        case tree.Null(type):
            return f"{type}#null"
        case tree.Shared(type, member):
            return f"{type}#{member}"
        case tree.New():
            return "new object"
        case tree.NewArray(type, length):
            return f"new {type.removesuffix('[]')}[{_term(length)}]"
        case tree.Clone(original):
            return f"clone({_term(original)})"
        case tree.Construct(name, arguments):
            return f"new {name}({_listed(arguments)})"
        case tree.Cast(tested, name):
            return f"({_term(tested)} as {name})"
        case tree.InstanceOf(tested, name):
            return f"({_term(tested)} instanceof {name})"
    assert_never(term)


def _operation(node: tree.OperationNode, binding: int) -> str:
    row, operands = tree.row_of(node), tree.operands(node)
    if not row.sign:
        return f"{row.name}({_listed(operands)})"
    inner = _BINDING.get(row.name, _TIGHTEST)
    text = f"{_term(operands[0], inner)} {row.sign} {_term(operands[1], inner + 1)}"
    return f"({text})" if _BINDING.get(row.name, 0) < binding else text


def is_unordered(test: tree.Compare) -> bool:
    """Whether it is a negated `less` on floats, which holds for NaN as `>=` does not."""
    return test.negated and test.op == "less" and TYPES[tree.type_of(test.left)].kind == "float"


def _condition(test: tree.Compare) -> str:
    if is_class_test(test):
        return _term(test.left)[1:-1]
    if is_unordered(test):
        return f"!({_condition(replace(test, negated=False))})"
    return f"{_term(test.left, 1)} {COMPARISONS[test.op, test.swapped, test.negated]} {_term(test.right, 1)}"


def _listed(terms: Iterable[Term]) -> str:
    return ", ".join(map(_term, terms))


def _cell(location: str, address: Expression) -> str:
    return f"@{location}" if address == Const(0) else f"@{location}[{_term(address)}]"


def _state(state: tuple[Expression, ...] | None) -> str:
    return "" if state is None else f" state({_listed(state)})"
