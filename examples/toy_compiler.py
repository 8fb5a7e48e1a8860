"""A compiler from the tree to Python, with one optimization and one bug in it.

schedfuzz fuzz --target run:examples.toy_compiler:digests
"""

from textwrap import indent

import schedfuzz
from schedfuzz import tree

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "xor": "^", "and": "&"}
PRELUDE = """
class statics: pass
def wrap(value): return (value + 2**31) % 2**32 - 2**31
def do_while(holds):
    yield
    while holds(): yield
"""


def digests(program, inputs):
    """What `--target run:` calls: one digest for each row of inputs."""
    plain = schedfuzz.spelt_out(program)
    functions = [(f"_{each.name}", [f"_{p.name}" for p in each.parameters], each.body) for each in plain.helpers]
    functions.append(("main", [f"p{index}" for index in tree.parameters(plain)], plain.body))
    source = "".join(f"def {name}({', '.join(given)}):\n{block(body, set())}" for name, given, body in functions)
    print(source)  # What is printed becomes a finding's log.
    module = {}
    exec(PRELUDE + source, module)
    return [module["main"](*row) for row in inputs]


def invariant(loop):
    """The optimization: these statics are loaded once, ahead of the loop."""
    inside = list(tree.statements((loop,)))
    loaded = {term.field.name for each in inside for term in tree.terms(each) if isinstance(term, tree.LoadField)}
    stored = {each.field.name for each in inside if isinstance(each, tree.StoreField)}
    return loaded - stored


def block(body, hoisted):
    lines = []
    for statement in body:
        more = invariant(statement) - hoisted if isinstance(statement, tree.Loop) else set()
        lines += [*(f"loaded_{name} = statics._{name}" for name in sorted(more)), text(statement, hoisted | more)]
    return indent("\n".join(lines or ["pass"]) + "\n", "    ")


def text(node, hoisted):
    def of(term):
        return text(term, hoisted)

    match node:
        case tree.Const(value):
            return str(value)
        case tree.Param(index):
            return f"p{index}"
        case tree.Local(name):
            return f"_{name}"
        case tree.Binary(op, left, right) if op in OPERATORS:
            return f"wrap({of(left)} {OPERATORS[op]} {of(right)})"
        case tree.Compare(op, left, right, swapped, negated):
            sign = "==" if op == "equal" else ">" if swapped else "<"
            return f"{'not ' if negated else ''}{of(left)} {sign} {of(right)}"
        case tree.LoadField(None, field):
            return f"loaded_{field.name}" if field.name in hoisted else f"statics._{field.name}"
        case tree.LoadElement(array, index):
            return f"{of(array)}[{of(index)}]"
        case tree.NewArray("int[]", length):
            return f"[0] * {of(length)}"
        case tree.Assign(name, value):
            return f"_{name} = {of(value)}"
        case tree.StoreField(None, field, value):
            return f"statics._{field.name} = {of(value)}"
        case tree.StoreElement(array, index, value):
            return f"{of(array)}[{of(index)}] = {of(value)}"
        case tree.Apply(helper, arguments, name):
            return f"_{name or ''} = _{helper}({', '.join(map(of, arguments))})"
        case tree.Return(value):
            return f"return {of(value)}"
        case tree.If(condition, then, otherwise):
            return f"if {of(condition)}:\n{block(then, hoisted)}else:\n{block(otherwise, hoisted)}"
        case tree.Switch(value, arms):
            cases = [
                f"case {n}:\n{block(arm, hoisted)}" for n, arm in zip([*range(len(arms) - 1), "_"], arms, strict=True)
            ]
            return f"match {of(value)}:\n{indent(''.join(cases), '    ')}"
        case tree.Repeat(count, body):
            return f"for _ in range({of(count)}):\n{block(body, hoisted)}"
        case tree.For(name, start, tree.Const(stop), 1, body):
            return f"for _{name} in range({of(start)}, {stop}):\n{block(body, hoisted)}"
        case tree.While(condition, body):
            return f"while {of(condition) if condition else True}:\n{block(body, hoisted)}"
        case tree.DoWhile(condition, body):
            return f"for _ in do_while(lambda: {of(condition)}):\n{block(body, hoisted)}"
        case tree.Block(body):
            return f"if True:\n{block(body, hoisted)}"
        case tree.Break(None) | tree.Continue(None):
            return "break" if isinstance(node, tree.Break) else "continue"
    # The program then counts as unsupported.
    raise NotImplementedError(type(node).__name__)
