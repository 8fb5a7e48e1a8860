"""A program as a regression test in the form of OpenJDK's, for jtreg or for plain `java`.

`run` is the program, as in `java.py`. `main` calls it on constants, and compares what it leaves with constants.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import xor
from typing import Final

from msgspec import Struct

from harness.language import mentions, tree
from harness.language.digest import digest_words, fold
from harness.language.emit.java import CODES, COLLECTING, JavaClass, declared, views
from harness.language.emit.java_dialect import class_name, java_type
from harness.language.emit.writer import INDENT, Lines, block, paragraphs
from harness.language.instrument import RUN
from harness.language.slicing import Ending, Row, Slice
from harness.language.tree import Const, Expression, Helper, Program, type_of
from oracles.types import ELEMENTS, OBJECT, TYPES, Value, is_reference

# A longer array is compared by its hash, unless single elements of it are asked for.
_SPELT_OUT: Final = 32
RESULT: Final = "result"


class Rounds(Struct, frozen=True):
    """A loop in `main`, which calls `run` on each of the rows in turn."""

    count: int
    rows: tuple[Row, ...]
    #: So many opaque calls of each run begin by collecting the heap.
    collections: int = 0


class JavaTest(Struct, frozen=True):
    program: Program
    loops: tuple[Rounds, ...]
    #: The JVM's.
    options: tuple[str, ...] = ()
    #: The places that are checked beside the result, each with the elements that matter. By default all of memory.
    checked: tuple[tuple[str, tuple[int, ...]], ...] | None = None
    #: Whether classes are loaded ahead of `run`, and whether `run` has the very bytecode that a search gives it.
    is_preloaded: bool = True
    is_verbatim: bool = True


class JtregClass(JavaClass):
    """Raises `InputError` past Java's limits."""

    def __init__(self, test: JavaTest) -> None:
        super().__init__(test.program)
        self._test, self._checks = test, set[tree.Type]()
        rows = {row for loop in test.loops for row in loop.rows}
        is_traced = test.checked is None or self.parts.runtime.trace.field.name in dict(test.checked)
        self._slice = Slice(self.parts, rows, is_traced, is_tidy=not test.is_verbatim)
        self._collects = self.parts.runtime.callees and any(loop.collections for loop in test.loops)
        self._ending = cache(self._slice.ending)

    def call(self, row: Row) -> str:
        arguments = self._slice.arguments(row)
        return f"{RUN}({', '.join(['null' if isinstance(x, tree.Null) else self.writer.term(x) for x in arguments])})"

    def memory(self, row: Row) -> dict[str, tuple[Expression, Value]]:
        """What the call must leave, by the name that a failed check gives the place."""
        return {self.writer.term(place): (place, value) for place, value in self._ending(row).memory.items()}

    def tested(self) -> str:
        """The code that the JIT gets."""
        functions = [*map(self._function, reversed(self._slice.under_test)), *self.writer.operations.values()]
        return "\n".join(paragraphs(functions))

    def jtreg_source(self, name: str) -> str:
        part, writer, tested = self._slice, self.writer, self.tested()
        operations = len(writer.operations)
        runtime = [*map(self._function, part.functions)]
        main = block(f"public static void main(String[] {writer.names.name('args')})", self._main())
        members = [
            [f"static {declared(each.field)} {each.field.name};" for each in part.variables]
            + [f"static final {declared(each)} {each.name} = {writer.term(made)};" for each, made in part.constants],
            ["static int collections;"] if self._collects else [],
            views(tested),
            *self.classes(".clone()" in tested),
            self._preloading(tested),
            tested.split("\n"),
            main,
            *runtime,
            *[*writer.operations.values()][operations:],
            *map(_check, sorted(self._checks)),
        ]
        is_coded = any("codeOf(" in line for member in members for line in member)
        members += [each for each in self.exceptions() if is_coded or "codeOf(" not in each[0]]
        return "\n".join([*block(f"public class {name}", paragraphs(members)), ""])

    def _function(self, function: Helper) -> Lines:
        """Each local is declared where it is first assigned. A function of the runtime without a result is void."""
        is_callee = function.name in self.parts.runtime.callees.values()
        lines = self.writer.function(function, COLLECTING if is_callee and self._collects else ())
        known = {*function.parameters}
        for statement in function.body:
            if (local := mentions.assigned(statement)) and local not in known:
                known.add(local)
                if not isinstance(statement, tree.Assign):
                    first = re.compile(rf"^({INDENT}(?:\w+: )?(?:for \()?)(?={local.name} = )", re.MULTILINE)
                    lines = first.sub(rf"\1{java_type(local.type)} ", "\n".join(lines), count=1).split("\n")
        if function in self._slice.functions and not is_callee:
            heading = self.writer.heading(function.name, function.parameters, None)
            return [f"{heading} {{", *(line.replace("return 0;", "return;") for line in lines[1:-2]), "}"]
        return lines

    def _preloading(self, tested: str) -> Lines:
        has_object = any(field.type == OBJECT for field, _ in self._slice.constants)
        more = [f"new {class_name(None)}()"] if OBJECT in self.parts.statics.layout.types and not has_object else []
        lines = self.loading(tested, more) if self._test.is_preloaded else []
        return ["// Loaded ahead of `run`, or the JIT would compile traps for them.", *lines] if lines else []

    def _main(self) -> Lines:
        lines, counter = [], self.writer.names.name("round")
        for loop in self._test.loops:
            # Several rows may pick the same objects. That counts only where the JIT gets a profile.
            rows = {self.call(row): row for row in loop.rows}.values() if "-Xcomp" in self._test.options else loop.rows
            setting = [f"collections = {loop.collections};"] if self._collects and loop.collections else []
            body = paragraphs([[*setting, *self._call(row)] for row in rows])
            opening = f"for (int {counter} = 0; {counter} < {loop.count:_}; {counter}++)"
            lines += body if loop.count == 1 else block(opening, body)
        return lines

    def _call(self, row: Row) -> Iterator[str]:
        call, ending, checked = self.call(row), self._ending(row), self._test.checked
        yield from self.writer.body(self._slice.reset).lines
        returns = any(isinstance(each, tree.Return) for each in tree.statements(self._test.program.body))
        if ending.thrown:
            yield from self._throwing(call, ending)
        elif returns or checked == ():
            yield self._compared(f"{call}: {RESULT}", call, Const(ending.result))
        else:
            yield f"{call};"
        wanted = None if checked is None else dict(checked)
        for name, (place, value) in self.memory(row).items():
            if wanted is None or name in wanted:
                yield from self._place(call, place, value, wanted[name] if wanted else ())

    def _throwing(self, call: str, ending: Ending) -> Lines:
        writer, result = self.writer, self.writer.names.name(RESULT)
        message = f'"{call}: {RESULT} = " + {result} + ", expected an exception"'
        tried = block("try", [f"int {result} = {call};", f"throw new AssertionError({message});"])
        if writer.throws:
            opening, code = writer.catch()
            return tried[:-1] + block(f"}} {opening}", [self._compared(f"{call}: thrown", code, Const(ending.result))])
        classes = " | ".join([name for name, code in CODES.items() if code == ending.result])
        return tried[:-1] + block(f"}} catch ({classes} {writer.names.name('expected')})", [])

    def _place(self, call: str, place: Expression, value: Value, elements: Sequence[int]) -> Iterator[str]:
        name, type = self.writer.term(place), type_of(place)
        if isinstance(value, list) and elements:
            for index in [index for index in elements if index < len(value)]:
                yield from self._place(call, tree.LoadElement(place, Const(index)), value[index], ())
        elif isinstance(value, list):
            numbers = f"new String({name}).chars().toArray()" if type == "char[]" else name
            message = f'"{call}: {name} = " + java.util.Arrays.toString({numbers})'
            yield from block(f"if ({self._differs(name, type, value)})", [f"throw new RuntimeException({message});"])
        elif is_reference(type):
            right = "null" if isinstance(value, tree.Null) else self.writer.term(value)
            message = f'"{call}: {name} = another object, expected {right}"'
            yield from block(f"if ({name} != {right})", [f"throw new RuntimeException({message});"])
        else:
            yield self._compared(f"{call}: {name}", name, tree.constant(type, value))

    def _differs(self, name: str, type: tree.Type, values: list[Value]) -> str:
        row = ELEMENTS[type]
        if len(values) > _SPELT_OUT:
            hashes = [reduce(xor, digest_words(row.promoted, [value])) for value in values]
            return f"java.util.Arrays.hashCode({name}) != {fold(1, hashes)}"
        elements = self.writer.listed([tree.constant(row.promoted, value) for value in values])
        return f"!java.util.Arrays.equals({name}, new {row.name}[] {{{elements}}})"

    def _compared(self, what: str, actual: str, expected: Expression) -> str:
        self._checks.add(type_of(expected))
        return f'check("{what}", {actual}, {self.writer.term(expected)});'


def _check(type: tree.Type) -> Lines:
    is_float = TYPES[type].kind == "float"
    differs = f"{type.title()}.compare(actual, expected) != 0" if is_float else "actual != expected"
    throw = 'throw new RuntimeException(what + " = " + actual + ", expected " + expected);'
    return block(f"static void check(String what, {type} actual, {type} expected)", block(f"if ({differs})", [throw]))
