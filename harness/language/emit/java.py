"""A program as a Java class, for JDK 11 and later.

The static method `run` is the program and nothing else, and its helpers are `run_NAME`. Each call is a method
whose name begins with `call`. `digest(p0, p1, ...)` runs it from fresh memory, and gives the digest.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from harness.language import mentions, tree
from harness.language.emit.checking import WRONG, call_of, shown, variables
from harness.language.emit.java_dialect import RESERVED, Java, class_name, java_type
from harness.language.emit.writer import Lines, Unsupported, block, paragraphs
from harness.language.instrument import Instrumented, instrument
from harness.language.runs import NO_RUN_ENDS, Run, expected_runs
from harness.language.tree import Class, Field, Local, Program
from oracles import values
from oracles.errors import InputError
from oracles.types import ELEMENTS, OBJECT, TYPES, is_array, is_reference

# A Java method has at most 65,535 bytes of code and 255 parameters, and `javac` limits a string's length.
MAX_TERMS: Final = 4000
MAX_CELLS: Final = 2000
MAX_PARAMETERS: Final = 255
MAX_STRING: Final = 65_534
# A JVM with its default flags needs about this many calls to reach its best compiler.
_CALLS: Final = 20_000
_CODES: Final = {
    "NullPointerException": values.NULL_REFERENCE,
    "ArithmeticException": values.DIVISION_BY_ZERO,
    "NegativeArraySizeException": values.NEGATIVE_LENGTH,
    "ClassCastException": values.WRONG_CLASS,
    "IndexOutOfBoundsException": values.OUT_OF_BOUNDS,
    "IllegalArgumentException": values.OUT_OF_BOUNDS,
}
# For each class of the library that code may name, what loads and initializes it.
_LOADERS: Final = {
    "java.util.Arrays": "java.util.Arrays.hashCode(new int[0])",
    "java.util.Objects": "java.util.Objects.hashCode(null)",
    **{name: f"{name}.class" for name in ("Double", "Float", "Math", "RuntimeException", "String", "System")},
}
_FAILED_FILLS: Final = [
    "// Until the two checks of `fill` have failed once, a JVM compiles them as traps.",
    "static {",
    "    for (int from = -1; from <= 1; from += 2)",
    "        try { java.util.Arrays.fill(new int[0], from, 0, 0); } catch (RuntimeException e) { }",
    "}",
]
_UNSAFE: Final = [
    "static final sun.misc.Unsafe UNSAFE = unsafe();",
    "static sun.misc.Unsafe unsafe() {",
    "    try {",
    '        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");',
    "        field.setAccessible(true);",
    "        return (sun.misc.Unsafe) field.get(null);",
    "    } catch (ReflectiveOperationException e) { throw new Error(e); }",
    "}",
]
#: What `main` prints, with the argument `show`, before the state of each run.
SHOWN: Final = "shown: "


def java_class(program: Program, name: str) -> str:
    """With no `main`. Raises `Unsupported` past Java's limits."""
    return _Class(program).source(name)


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
    written = _Class(program)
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
    return _comment(header) + written.source(name, *main, written.state())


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


class _Class:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._parts: Instrumented = instrument(program, RESERVED)
        _check_limits(self._parts)
        self._writer = Java(self._parts.statics.names)

    def source(self, name: str, *more: Lines) -> str:
        parts, writer = self._parts, self._writer
        under_test = [*map(writer.function, reversed(parts.under_test)), *writer.operations.values()]
        tested = "\n".join([line for lines in under_test for line in lines])
        operations = len(writer.operations)
        runtime = [*map(writer.function, parts.harness())]
        members = [
            self._memory(),
            *self._classes(".clone()" in tested),
            *under_test,
            ["// The rest starts each run from fresh memory, and folds all that it can see of the run into a digest."],
            [f"static int {writer.listed(parts.runtime.variables)};", *_views(tested), *self._loading(tested)],
            *runtime,
            *[*writer.operations.values()][operations:],
            *self._exceptions(),
            *more,
        ]
        return "\n".join([*block(f"final class {name}", paragraphs(members)), ""])

    def _memory(self) -> Lines:
        lines = [f"static {_declared(each.field)} {each.field.name};" for each in variables(self._parts)]
        constants = self._parts.runtime.constants()
        return lines + [
            f"static final {_declared(each)} {each.name} = {self._writer.term(made)};" for each, made in constants
        ]

    def _classes(self, clones: bool) -> Iterator[Lines]:
        layout = self._parts.statics.layout
        if OBJECT not in layout.types:
            return
        lines = self._members(Class("", fields=layout.fields))
        cloning = "try { return (Obj) super.clone(); } catch (CloneNotSupportedException e) { throw new Error(e); }"
        lines += block("public Obj clone()", [cloning]) if clones else []
        modifiers = "static" if self._program.classes else "static final"
        yield block(f"{modifiers} class Obj{' implements Cloneable' if clones else ''}", lines)
        for each in self._program.classes:
            names = self._writer.fields
            inherited = [Local(names.name(field.name), field.type) for field in layout.classes.fields(each.parent)]
            own = [Local(names.name(field.name), field.type) for field in each.fields]
            setting = [f"super({self._writer.listed(inherited)});", *(f"this.{x.name} = {x.name};" for x in own)]
            constructor = block(f"{class_name(each.name)}({self._writer.parameters(inherited + own)})", setting)
            yield block(
                f"static class {class_name(each.name)} extends {class_name(each.parent)}",
                self._members(each) + constructor,
            )

    def _members(self, owner: Class) -> Lines:
        writer = self._writer
        lines = [
            f"{'final ' * (x.name in owner.finals)}{_declared(x)} {writer.fields.name(x.name)};" for x in owner.fields
        ]
        for method, helper in self._parts.methods(owner.name):
            heading = (
                f"{java_type(helper.type)} {writer.method_name(method)}({writer.parameters(helper.parameters[1:])})"
            )
            arguments = writer.listed([Local("this"), *helper.parameters[1:]])
            lines.append(f"{heading} {{ return {writer.function_name(helper.name)}({arguments}); }}")
        return lines

    def _loading(self, tested: str) -> Lines:
        """A JVM compiles a trap in place of all that follows the use of a class that it has not loaded yet."""
        layout = self._parts.statics.layout
        used = [loader for name, loader in _LOADERS.items() if name in tested]
        used += ["String.class"] if '"' in tested and "String" not in tested else []
        used += ["new Thrown(0)"] if self._writer.throws else []
        used += [f"{java_type(type)}.class" for type in layout.types if is_array(type)]
        used += ["CloneNotSupportedException.class"] if ".clone()" in tested else []
        for each in self._program.classes:
            zeros = ["null" if is_reference(field.type) else "0" for field in layout.classes.fields(each.name)]
            used.append(f"new {class_name(each.name)}({', '.join(zeros)})")
        lines = [f"static final Object[] LOADED = {{{', '.join(used)}}};"] if used else []
        return lines + (_FAILED_FILLS if "java.util.Arrays.fill" in tested else [])

    def _exceptions(self) -> Iterator[Lines]:
        throws = self._writer.throws
        if self._writer.handlers:
            lines = [f"if (e instanceof {exception}) return {code};" for exception, code in _CODES.items()]
            yield block(
                "static int codeOf(RuntimeException e)", [*lines, "return ((Thrown) e).code;" if throws else "throw e;"]
            )
        if throws:
            made = block("Thrown(int code)", ["super(null, null, false, false);", "this.code = code;"])
            yield block("static final class Thrown extends RuntimeException", ["final int code;", *made])

    def state(self) -> Lines:
        """For people: how a run ended, and what it left in memory."""
        runtime, term, text = self._parts.runtime, self._writer.term, self._writer.names.name("text")
        ending = f'{term(runtime.thrown)} == 0 ? "result = " : "thrown = "'
        lines = [f"StringBuilder {text} = new StringBuilder({ending}).append({term(runtime.outcome)});"]
        for each in shown(self._parts):
            value = f"java.util.Arrays.toString({term(each)})" if is_array(each.field.type) else term(each)
            lines.append(f'{text}.append("; {term(each)} = ").append({value});')
        return block("static String state()", [*lines, f"return {text}.toString();"])


def _declared(field: Field) -> str:
    return f"volatile {java_type(field.type)}" if field.volatile else java_type(field.type)


def _views(tested: str) -> Lines:
    """The constants that the sources of views name."""
    lines = [*_UNSAFE] if "UNSAFE." in tested else []
    for array, row in ELEMENTS.items():
        if (name := f"UNSAFE_BASE_{row.name.upper()}") in tested:
            lines.append(f"static final long {name} = UNSAFE.arrayBaseOffset({array}.class);")
        if f"{(name := f'VIEW_{row.name.upper()}')}." in tested:
            handle = f"byteArrayViewVarHandle({array}.class, java.nio.ByteOrder.LITTLE_ENDIAN)"
            lines.append(f"static final java.lang.invoke.VarHandle {name} = java.lang.invoke.MethodHandles.{handle};")
    return lines


def _check_limits(parts: Instrumented) -> None:
    program, nodes, layout = parts.original, tree.nodes(parts.original), parts.statics.layout
    lists = [
        [*map(tree.type_of, tree.operands(node))] for node in nodes if isinstance(node, (tree.Call, tree.Construct))
    ]
    lists += [[each.type for each in helper.parameters] for helper in program.helpers]
    # A long or a double counts as two, and a receiver as one.
    widths = [sum(1 + (TYPES[type].size > 4) for type in types) + bool(program.classes) for types in lists]
    cells = sum(map(len, parts.statics.cells.values())) + len(layout.statics) + 3 * len(layout.fields)
    texts = [len(node.text) for node in nodes if isinstance(node, tree.TypedConst)]
    for what, count, limit in (
        ("characters in one string", max(texts, default=0), MAX_STRING),
        ("statements and terms", len(nodes), MAX_TERMS),
        ("cells of memory", cells, MAX_CELLS),
        ("parameters in one list", max([len(mentions.parameters(program)), *widths]), MAX_PARAMETERS),
    ):
        if count > limit:
            raise Unsupported(f"the program has {count:,} {what}; to fit a Java method the limit is {limit:,}")


def _comment(lines: Iterable[str]) -> str:
    """Java reads a backslash and a `u` as an escape even in a comment, unless the backslash is doubled."""
    text = "\n".join(lines).encode("ascii", "backslashreplace").decode()
    return "".join([f"// {line}".rstrip() + "\n" for line in re.sub(r"(\\+)u", r"\1\1u", text).splitlines()])
