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
CODES: Final = {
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
COLLECTING: Final = block("if (collections > 0)", ["collections--;", "System.gc();"])


def java_class(program: Program, name: str) -> str:
    """With no `main`. Raises `Unsupported` past Java's limits."""
    return JavaClass(program).source(name, collects=True)


def standalone(
    program: Program,
    name: str = "Reproducer",
    header: Sequence[str] | None = None,
    runs: Sequence[Run] | None = None,
    *,
    rounds: int | None = None,
) -> str:
    """With a `main` that makes all runs `rounds` times, and exits 1 at a wrong one.

    The `header` becomes the opening comment. Raises `InputError` past Java's limits, or if no run ends.
    """
    written = JavaClass(program)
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
    main = _main(runs, _CALLS // len(runs) if rounds is None else rounds)
    return comment(header) + written.source(name, *main, written.state())


def _main(runs: Sequence[Run], rounds: int) -> list[Lines]:
    checks = [f'check("{call_of(run)}", {call_of(run)}, {run.digest});' for run in runs]
    main = [
        *block(f"for (int round = 0; round < {rounds}; round++)", checks),
        'System.out.println("All results are right.");',
    ]
    report = f'System.out.println("{WRONG}" + call + " must be " + expected + ", but is " + got + ": " + state());'
    check = block("if (got != expected)", [report, "System.exit(1);"])
    return [
        block("public static void main(String[] arguments)", main),
        block("static void check(String call, int got, int expected)", check),
    ]


class JavaClass:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.parts: Instrumented = instrument(program, RESERVED)
        _check_limits(self.parts)
        self.writer = Java(self.parts.statics.names)

    def source(self, name: str, *more: Lines, collects: bool = False) -> str:
        """If it `collects`, as many opaque calls as its static `collections` says begin by collecting the heap."""
        parts, writer = self.parts, self.writer
        under_test = [*map(writer.function, reversed(parts.under_test)), *writer.operations.values()]
        tested = "\n".join([line for lines in under_test for line in lines])
        operations = len(writer.operations)
        collecting = parts.runtime.callees.values() if collects else ()
        runtime = [writer.function(each, COLLECTING if each.name in collecting else ()) for each in parts.harness()]
        members = [
            self._memory(),
            *self.classes(".clone()" in tested),
            *under_test,
            ["// The rest starts each run from fresh memory, and folds all that it can see of the run into a digest."],
            [f"static int {writer.listed(parts.runtime.variables)};", *views(tested), *self.loading(tested)],
            ["static int collections;"] if collects else [],
            *runtime,
            *[*writer.operations.values()][operations:],
            *self.exceptions(),
            *more,
        ]
        return "\n".join([*block(f"final class {name}", paragraphs(members)), ""])

    def _memory(self) -> Lines:
        lines = [f"static {declared(each.field)} {each.field.name};" for each in variables(self.parts)]
        constants = self.parts.runtime.constants()
        return lines + [
            f"static final {declared(each)} {each.name} = {self.writer.term(made)};" for each, made in constants
        ]

    def classes(self, clones: bool) -> Iterator[Lines]:
        layout = self.parts.statics.layout
        if OBJECT not in layout.types:
            return
        lines = self._members(Class("", fields=layout.fields))
        cloning = "try { return (Obj) super.clone(); } catch (CloneNotSupportedException e) { throw new Error(e); }"
        lines += block("public Obj clone()", [cloning]) if clones else []
        modifiers = "static" if self._program.classes else "static final"
        yield block(f"{modifiers} class Obj{' implements Cloneable' if clones else ''}", lines)
        for each in self._program.classes:
            names = self.writer.fields
            inherited = [Local(names.name(field.name), field.type) for field in layout.classes.fields(each.parent)]
            own = [Local(names.name(field.name), field.type) for field in each.fields]
            setting = [f"super({self.writer.listed(inherited)});", *(f"this.{x.name} = {x.name};" for x in own)]
            constructor = block(f"{class_name(each.name)}({self.writer.parameters(inherited + own)})", setting)
            yield block(
                f"static class {class_name(each.name)} extends {class_name(each.parent)}",
                self._members(each) + constructor,
            )

    def _members(self, owner: Class) -> Lines:
        writer = self.writer
        lines = [
            f"{'final ' * (x.name in owner.finals)}{declared(x)} {writer.fields.name(x.name)};" for x in owner.fields
        ]
        for method, helper in self.parts.methods(owner.name):
            heading = (
                f"{java_type(helper.type)} {writer.method_name(method)}({writer.parameters(helper.parameters[1:])})"
            )
            arguments = writer.listed([Local("this"), *helper.parameters[1:]])
            lines.append(f"{heading} {{ return {writer.function_name(helper.name)}({arguments}); }}")
        return lines

    def loading(self, tested: str, more: Sequence[str] = ()) -> Lines:
        """A JVM compiles a trap in place of all that follows the use of a class that it has not loaded yet."""
        layout = self.parts.statics.layout
        used = [loader for name, loader in _LOADERS.items() if name in tested] + [*more]
        used += ["String.class"] if '"' in tested and "String" not in tested else []
        used += ["new Thrown(0)"] if self.writer.throws else []
        used += [f"{java_type(type)}.class" for type in layout.types if is_array(type)]
        used += ["CloneNotSupportedException.class"] if ".clone()" in tested else []
        for each in self._program.classes:
            zeros = ["null" if is_reference(field.type) else "0" for field in layout.classes.fields(each.name)]
            used.append(f"new {class_name(each.name)}({', '.join(zeros)})")
        lines = [f"static final Object[] LOADED = {{{', '.join(used)}}};"] if used else []
        return lines + (_FAILED_FILLS if "java.util.Arrays.fill" in tested else [])

    def exceptions(self) -> Iterator[Lines]:
        throws = self.writer.throws
        if self.writer.handlers:
            lines = [f"if (e instanceof {exception}) return {code};" for exception, code in CODES.items()]
            yield block(
                "static int codeOf(RuntimeException e)", [*lines, "return ((Thrown) e).code;" if throws else "throw e;"]
            )
        if throws:
            made = block("Thrown(int code)", ["super(null, null, false, false);", "this.code = code;"])
            yield block("static final class Thrown extends RuntimeException", ["final int code;", *made])

    def state(self) -> Lines:
        """For people: how a run ended, and what it left in memory."""
        runtime, term, text = self.parts.runtime, self.writer.term, self.writer.names.name("text")
        ending = f'{term(runtime.thrown)} == 0 ? "result = " : "thrown = "'
        lines = [f"StringBuilder {text} = new StringBuilder({ending}).append({term(runtime.outcome)});"]
        for each in shown(self.parts):
            value = f"java.util.Arrays.toString({term(each)})" if is_array(each.field.type) else term(each)
            lines.append(f'{text}.append("; {term(each)} = ").append({value});')
        return block("static String state()", [*lines, f"return {text}.toString();"])


def declared(field: Field) -> str:
    return f"volatile {java_type(field.type)}" if field.volatile else java_type(field.type)


def views(tested: str) -> Lines:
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


def comment(lines: Iterable[str]) -> str:
    """Java reads a backslash and a `u` as an escape even in a comment, unless the backslash is doubled."""
    text = "\n".join(lines).encode("ascii", "backslashreplace").decode()
    return "".join([f"// {line}".rstrip() + "\n" for line in re.sub(r"(\\+)u", r"\1\1u", text).splitlines()])
