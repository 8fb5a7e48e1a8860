"""A program as a Java class, for JDK 11 and later.

The static method `run` is the program and nothing else, and its helpers are `run_NAME`. Each call is a method
whose name begins with `call`. `digest(p0, p1, ...)` runs it from fresh memory, and gives the digest.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from harness.language import tree
from harness.language.emit.common import WRONG, Lines, block, call_of
from harness.language.emit.java_method import MethodWriter
from harness.language.emit.java_names import RESERVED, java_type
from harness.language.emit.java_runtime import Runtime
from harness.language.emit.names import Names
from harness.language.features import features_of
from harness.language.runs import NO_RUN_ENDS, Run, expected_runs
from harness.language.tree import Program
from oracles.errors import InputError

# A Java method has at most 65,535 bytes of code and 255 parameters.
MAX_TERMS: Final = 4000
MAX_CELLS: Final = 2000
MAX_PARAMETERS: Final = 255
# A JVM with its default flags needs about this many calls to reach its best compiler.
_CALLS: Final = 20_000
_CLASSES_USED: Final[dict[type, str]] = {
    tree.Copy: "System.class",
    tree.Fill: "java.util.Arrays.hashCode(new int[0])",
    tree.TryCatch: "RuntimeException.class",
}
#: What `main` prints, with the argument `show`, before the state of each run.
SHOWN: Final = "shown: "


def java_class(program: Program, name: str) -> str:
    """With no `main`. Raises `InputError` past Java's limits."""
    return _class(program, name, Runtime(Names(program, RESERVED)), [])


def standalone(
    program: Program,
    name: str = "Reproducer",
    header: Sequence[str] | None = None,
    runs: Sequence[Run] | None = None,
    *,
    warm_up: int = 0,
    rounds: int | None = None,
) -> str:
    """With a `main` that makes the first run `warm_up` times, then all `rounds` times, and exits 1 at a wrong one.

    The `header` becomes the opening comment. Raises `InputError` past Java's limits, or if no run ends.
    """
    runtime = Runtime(Names(program, RESERVED))
    _check_limits(program, runtime.names)
    runs = expected_runs(program) if runs is None else runs
    if not runs:
        raise InputError(NO_RUN_ENDS)
    if header is None:
        header = [
            "Written by schedfuzz. It calls `run` until the JVM has compiled it, and exits 1 on a wrong result.",
            "It needs only a JDK, 11 or later:",
            "",
            "    java THIS_FILE.java",
            "",
            "With -Xint after `java`, no compiler has a part in it.",
        ]
    main = _main(runs, warm_up, _CALLS // len(runs) if rounds is None else rounds)
    return _comment(header) + _class(program, name, runtime, [*main, runtime.state()])


def _main(runs: Sequence[Run], warm_up: int, rounds: int) -> list[Lines]:
    checks = [f'check("{call_of(run)}", {call_of(run)}, {run.digest}, show);' for run in runs]
    main = [
        'boolean show = arguments.length == 1 && arguments[0].equals("show");',
        *(block(f"for (int round = 0; round < {warm_up}; round++)", checks[:1]) if warm_up else []),
        *block(f"for (int round = 0; round < {rounds}; round++)", [*checks, "if (show) return;"]),
        'System.out.println("All results are right.");',
    ]
    report = f'System.out.println("{WRONG}" + call + " must be " + expected + ", but is " + got + ": " + state());'
    check = [
        f'if (show) System.out.println("{SHOWN}" + call + " is " + got + ": " + state());',
        *block("if (got != expected)", [report, "System.exit(1);"]),
    ]
    return [
        block("public static void main(String[] arguments)", main),
        block("static void check(String call, int got, int expected, boolean show)", check),
    ]


def _class(program: Program, name: str, runtime: Runtime, more: list[Lines]) -> str:
    names = runtime.names
    nodes, writer = _check_limits(program, names), MethodWriter(names)
    parameters = [f"{java_type(parameter.type)} p{parameter.index}" for parameter in names.parameters]
    methods = [writer.method("run", parameters, program.body, "int", ())]
    for helper in program.helpers:
        parameters = [f"{java_type(local.type)} {names.local(local.name)}" for local in helper.parameters]
        method = names.helper(helper.name)
        methods.append(writer.method(method, parameters, helper.body, helper.type, helper.parameters))
    callees = writer.callees
    clones = any(isinstance(node, tree.Clone) and tree.type_of(node) == "object" for node in nodes)
    may_throw = writer.throws or any(map(_catches_or_guards, nodes)) or "checks" in features_of(program)
    members = [
        runtime.memory(clones),
        *methods,
        ["// The rest starts each run from fresh memory, and folds all that it can see of the run into a digest."],
        ["static int trace, outcome, thrown, calls;", *_loading(nodes, writer.throws)],
        *(runtime.call(callee, method) for callee, method in callees.items()),
        runtime.digest(may_throw),
        runtime.reset(),
        *runtime.folders(any(type != "int" for callee in callees for type in callee.arguments)),
        *(runtime.disturbers() if any("any" in callee.kills for callee in callees) else ()),
        *(runtime.exceptions(writer.throws) if may_throw else ()),
        *more,
    ]
    lines = [line for member in members if member for line in ("", *member)]
    return "\n".join([*block(f"final class {name}", lines[1:]), ""])


def _loading(nodes: Iterable[tree.Statement | tree.Term], throws: bool) -> Lines:
    """A JVM compiles a trap in place of all that follows the use of a class that it has not loaded yet."""
    used = {"new Thrown(0)"} if throws else set()
    for node in nodes:
        if isinstance(node, (tree.Clone, tree.NewArray)):
            type = tree.type_of(node)
            used.add("CloneNotSupportedException.class" if type == "object" else f"{type}.class")
        elif node.__class__ in _CLASSES_USED:
            used.add(_CLASSES_USED[node.__class__])
    return [f"static final Object[] LOADED = {{{', '.join(sorted(used))}}};"] if used else []


def _catches_or_guards(node: tree.Statement | tree.Term) -> bool:
    return isinstance(node, tree.TryCatch) or (isinstance(node, tree.Read) and node.guard is not None)


def _check_limits(program: Program, names: Names) -> list[tree.Statement | tree.Term]:
    nodes, heap = list(tree.nodes(program)), names.heap
    widths = [len(tree.operands(node)) for node in nodes if isinstance(node, tree.Call)]
    widths += [len(names.parameters), *(len(helper.parameters) for helper in program.helpers)]
    for what, count, limit in (
        ("statements and terms", len(nodes), MAX_TERMS),
        ("cells of memory", sum(map(len, names.cells.values())) + len(heap.statics) + 3 * len(heap.fields), MAX_CELLS),
        ("parameters in one list", max(widths), MAX_PARAMETERS),
    ):
        if count > limit:
            raise InputError(f"the program has {count:,} {what}; to fit a Java method the limit is {limit:,}")
    return nodes


def _comment(lines: Iterable[str]) -> str:
    """Java reads a backslash and a `u` as an escape even in a comment, unless the backslash is doubled."""
    text = "\n".join(lines).encode("ascii", "backslashreplace").decode()
    return "".join([f"// {line}".rstrip() + "\n" for line in re.sub(r"(\\+)u", r"\1\1u", text).splitlines()])
