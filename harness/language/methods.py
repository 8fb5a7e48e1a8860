"""Virtual calls. The helper `Square.area` overrides the helper `area` for the class `Square` and its subclasses."""

from harness.language import tree
from harness.language.tree import Apply, Body, Compare, Const, Expression, Local, Program


def overrides(program: Program, method: str) -> list[str]:
    """The classes that override the method, each before its superclasses."""
    names = {helper.name for helper in program.helpers}
    return [each.name for each in reversed(program.classes) if f"{each.name}.{method}" in names]


def resolve(program: Program, method: str, class_name: str | None) -> str:
    """The name of the helper that runs for a receiver of this class."""
    lineage = program.hierarchy.lineage(class_name)
    return next((f"{name}.{method}" for name in overrides(program, method) if name in lineage), method)


def class_test(tested: Expression, class_name: str) -> Compare:
    return Compare("equal", tree.InstanceOf(tested, class_name), Const(0), negated=True)


def is_class_test(test: tree.Compare) -> bool:
    return isinstance(test.left, tree.InstanceOf) and test.op == "equal" and test.negated and test.right == Const(0)


def devirtualized(program: Program, call: tree.Dispatch, arguments: tuple[Local, ...]) -> Body:
    """Tests of the receiver's class and direct calls. The `arguments` hold the call's, and the first is not null."""
    code: Body = (Apply(call.helper, arguments, call.name, call.type),)
    for name in reversed(overrides(program, call.helper)):
        direct = Apply(f"{name}.{call.helper}", arguments, call.name, call.type)
        code = (tree.If(class_test(arguments[0], name), (direct,), code),)
    return code
