"""Programs in the language of SeaOfNodes/Simple, chapter 24. It takes what `spelt_out` makes of version 1."""

from schedfuzz import tree

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "xor": "^", "and": "&"}
TYPES = {"int": "int", "int[]": "int[]"}


def source(program):
    """Simple has no statics, so they are the fields of one struct, which each function is passed."""
    statics = tree.layout(program).statics
    fields = " ".join(f"{TYPES[each.type]} !_{each.name};" for each in statics)
    arrays = " ".join(f"_{each.name} = new int[0];" for each in statics if each.type != "int")
    lines = [f"struct Statics {{ {fields} }};"]
    for helper in program.helpers:
        parameters = "".join(f", int _{each.name}" for each in helper.parameters)
        lines.append(f"val _{helper.name} = {{ Statics s{parameters} ->\n{function(helper.body, helper.parameters)}}};")
    return "\n".join([*lines, f"Statics !s = new Statics {{ {arrays} }};", function(program.body, ())])


def packed(row):
    """Simple's `main` takes one argument, so each input is a byte of it."""
    if len(row) > 8 or not all(-128 <= value < 128 for value in row):
        raise NotImplementedError("inputs that do not fit one argument")
    return int.from_bytes([value % 256 for value in row] + [0] * (8 - len(row)), signed=True)


def function(body, parameters):
    return "".join(f"int _{each.name} = 0;\n" for each in tree.locals_of(body) if each not in parameters) + text(body)


def text(node):
    match node:
        case tuple():
            return "".join(f"{text(statement)}\n" for statement in node)
        case tree.Const(value):
            return f"({value})" if value < 0 else str(value)
        case tree.Param(index):
            return f"(arg << {8 * index} >> 56)"
        case tree.Local(name):
            return f"_{name}"
        case tree.Binary(op, left, right) if op in OPERATORS:
            # Simple's ints have 64 bits.
            return f"(({text(left)} {OPERATORS[op]} {text(right)}) << 32 >> 32)"
        case tree.Compare(op, left, right, swapped, negated):
            sign = "==" if op == "equal" else ">" if swapped else "<"
            return f"{'!' if negated else ''}({text(left)} {sign} {text(right)})"
        case tree.LoadField(None, field):
            return f"s._{field.name}"
        case tree.LoadElement(array, index):
            return f"{text(array)}[{text(index)}]"
        case tree.NewArray("int[]", length):
            return f"new int[{text(length)}]"
        case tree.Assign(name, value):
            return f"_{name} = {text(value)};"
        case tree.StoreField(None, field, value):
            return f"s._{field.name} = {text(value)};"
        case tree.StoreElement(array, index, value):
            return f"{text(array)}[{text(index)}] = {text(value)};"
        case tree.Apply(helper, arguments, name):
            return f"{f'_{name} = ' if name else ''}_{helper}({', '.join(['s', *map(text, arguments)])});"
        case tree.Return(value):
            return f"return {text(value)};"
        case tree.If(condition, then, otherwise):
            return f"if ({text(condition)}) {{\n{text(then)}}}" + (
                f" else {{\n{text(otherwise)}}}" if otherwise else ""
            )
        case tree.Switch(value, (*arms, default)):
            tests = "".join(f"if (chosen == {n}) {{\n{text(arm)}}} else " for n, arm in enumerate(arms))
            return f"{{ int chosen = {text(value)};\n{tests}{{\n{text(default)}}} }}"
        case tree.Repeat(count, body):
            return f"for (int left = {text(count)}; left > 0; left--) {{\n{text(body)}}}"
        case tree.For(name, start, stop, 1, body):
            return f"_{name} = {text(start)};\nfor (; _{name} < {text(stop)}; _{name}++) {{\n{text(body)}}}"
        case tree.While(condition, body):
            return f"while ({text(condition) if condition else 'true'}) {{\n{text(body)}}}"
        case tree.DoWhile(condition, body):
            return f"for (int again = 1; again; again = {text(condition)}) {{\n{text(body)}}}"
        case tree.Block(body):
            return text(body)
        case tree.Break(None) | tree.Continue(None):
            return "break;" if isinstance(node, tree.Break) else "continue;"
        case tree.Break() | tree.Continue():
            raise NotImplementedError("a jump to a label")
    raise NotImplementedError(type(node).__name__)
