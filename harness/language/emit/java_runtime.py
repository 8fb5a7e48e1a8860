"""The Java around a program: its memory, its calls, and `digest`. Only what the program needs is written.

It follows `oracles.machine`, `oracles.heap` and `language.digest`, which say what all this means.
"""

from collections.abc import Iterator

from harness.language import tree
from harness.language.digest import FACTOR
from harness.language.emit.common import Callee, Lines, Memory, block, initial_value
from harness.language.emit.java_names import java_type
from harness.language.emit.names import default_value, pool_member
from harness.language.tree import Field, ReferenceType
from oracles import heap, values
from oracles.heap import POOL
from oracles.values import CELLS, initial_cells


class Runtime(Memory):
    def memory(self, clones: bool) -> Lines:
        names, lines = self.names, []
        for location, cells in names.cells.items():
            if location in names.arrays:
                lines.append(f"static final int[] {names.array(location)} = new int[{CELLS}];")
            else:
                lines.append(f"static int {', '.join([names.cell(location, cell) for cell in cells])};")
        lines += [f"static {_declared(field)} {names.static(field)};" for field in self._heap.statics]
        for type in self._heap.types:
            made = [f"{pool_member(type, member)} = {self._new(type, member)}" for member in range(POOL)]
            lines.append(f"static final {java_type(type)} {', '.join(made)};")
        return [*lines, "", *self._object_class(clones)] if self._objects else lines

    def _new(self, type: ReferenceType, member: int) -> str:
        return "new Obj()" if type == "object" else f"new {type[:-1]}{self._heap.array_length + CELLS * member}]"

    def _object_class(self, clones: bool) -> Lines:
        lines = [
            f"{_declared(field)} {self.names.fields.name(field.name)}"
            + (";" if field.type == "int" else f" = {default_value(field.type)};")
            for field in self._heap.fields
        ]
        if not clones:
            return block("static final class Obj", lines)
        cloning = "try { return (Obj) super.clone(); } catch (CloneNotSupportedException e) { throw new Error(e); }"
        return block("static final class Obj implements Cloneable", lines + block("public Obj clone()", [cloning]))

    def call(self, callee: Callee, name: str) -> Lines:
        types: list[tree.Type] = [*callee.arguments]
        types.extend("int" for _ in range(callee.state))
        given = [(type, self.names.temporary(f"v{number}")) for number, type in enumerate(types)]
        references = [value for type, value in given if type != "int"]
        lines = [f"fold({value});" for type, value in given if type == "int"]
        lines += [f"foldReference({value}, {CELLS});" for value in references]
        lines += [f"foldMemory({CELLS});", "calls++;"]
        kills_any = "any" in callee.kills
        for location in self.names.cells:
            if location != "final" and (kills_any or location in callee.kills):
                lines += self._each_cell(location, "{} += 1000 * calls;")
        if kills_any:
            lines += [f"{static} += 1000 * calls;" for static in self._int_statics]
            lines += [f"disturb({each});" for each in (*(pool_member(*each) for each in self._members), *references)]
        result = " + ".join(["calls", *(value for type, value in given[: len(callee.arguments)] if type == "int")])
        if callee.throws:
            lines.append(f"if (({result}) % 4 == 0) throw new Thrown({result});")
        parameters = ", ".join([f"{java_type(type)} {value}" for type, value in given])
        return block(f"static int {name}({parameters})", [*lines, f"return {result};"])

    def disturbers(self) -> Iterator[Lines]:
        for type in self._heap.types:
            if type == "object":
                lines = [f"it.{field} += 1000 * calls;" for field in self._int_fields]
            else:
                lines = [f"for (int i = 0; i < it.length && i < {CELLS}; i++) it[i] += 1000 * calls;"]
            yield block(f"static void disturb({java_type(type)} it)", ["if (it == null) return;", *lines])

    def digest(self, may_throw: bool) -> Lines:
        parameters = self.names.parameters
        running = [f"outcome = run({', '.join(map(_argument, parameters))});"]
        if may_throw:
            catching = block("} catch (RuntimeException e)", ["outcome = codeOf(e);", "thrown = 1;"])
            running = [*block("try", running)[:-1], *catching]
        folding = ["fold(outcome);", "fold(thrown);", "fold(calls);", f"foldMemory({heap.MAX_ALLOCATED});"]
        opening = f"static int digest({', '.join([f'int p{parameter.index}' for parameter in parameters])})"
        return block(opening, ["reset();", *running, *folding, "return trace;"])

    def reset(self) -> Lines:
        names, lines = self.names, ["trace = thrown = calls = 0;"]
        for location, cells in names.cells.items():
            first = initial_cells(location)[0]
            if location in names.arrays:
                lines += self._each_cell(location, f"{{}} = {first} + cell;")
            else:
                lines += [f"{names.cell(location, cell)} = {first + cell};" for cell in cells]
        lines += [
            f"{names.static(field)} = {initial_value(field, heap.initial_static(field))};"
            for field in self._heap.statics
        ]
        for type, member in self._members:
            it = pool_member(type, member)
            if type == "object":
                for field in self._heap.fields:
                    value = initial_value(field, heap.initial_field(field, member))
                    lines.append(f"{it}.{names.fields.name(field.name)} = {value};")
            else:
                lines.append(f"reset({it}, {heap.initial_elements('int[]', member, CELLS)[0]});")
        return block("static void reset()", lines)

    def folders(self, passes_references: bool) -> Iterator[Lines]:
        yield block("static void fold(int value)", [f"trace = trace * {FACTOR} + value;"])
        lines = [line for location in self.names.cells for line in self._each_cell(location, "fold({});")]
        lines += [f"fold({static});" for static in self._int_statics]
        lines += [f"foldContents({pool_member(*each)}, limit);" for each in self._members]
        lines += [f"foldReference({holder}, limit);" for _, holder in self._references]
        yield block("static void foldMemory(int limit)", lines)
        for type in self._heap.types:
            it = f"{java_type(type)} it"
            if type == "object":
                lines = [f"fold(it.{field});" for field in self._int_fields]
            else:
                first, second = heap.initial_elements("int[]", 0, CELLS)[:2]
                stored = f"it[i] = ({type[:-2]}) (first + {second - first} * i);"
                yield block(f"static void reset({it}, int first)", [f"for (int i = 0; i < it.length; i++) {stored}"])
                each = f"for (int i = 0; i < it.length && i < limit; i++) trace = trace * {FACTOR} + it[i];"
                lines = ["fold(it.length);", each]
            yield block(f"static void foldContents({it}, int limit)", lines)
            if passes_references or any(held == type for held, _ in self._references):
                pooled = "".join([f"it == {pool_member(type, member)} ? {member} : " for member in range(POOL)])
                lines = [f"int number = it == null ? -1 : {pooled}{POOL};", "fold(number);"]
                lines.append(f"if (number == {POOL}) foldContents(it, limit);")
                yield block(f"static void foldReference({it}, int limit)", lines)

    def exceptions(self, throws: bool) -> Iterator[Lines]:
        lines = [
            f"if (e instanceof NullPointerException) return {values.NULL_REFERENCE};",
            f"if (e instanceof ArithmeticException) return {values.DIVISION_BY_ZERO};",
            f"if (e instanceof NegativeArraySizeException) return {values.NEGATIVE_LENGTH};",
            f"if (e instanceof IndexOutOfBoundsException) return {values.OUT_OF_BOUNDS};",
            f"if (e instanceof IllegalArgumentException) return {values.OUT_OF_BOUNDS};",
            "return ((Thrown) e).code;" if throws else "throw e;",
        ]
        yield block("static int codeOf(RuntimeException e)", lines)
        if throws:
            made = block("Thrown(int code)", ["super(null, null, false, false);", "this.code = code;"])
            yield block("static final class Thrown extends RuntimeException", ["final int code;", *made])

    def state(self) -> Lines:
        """For people: how a run ended, and what it left in memory."""
        names = self.names
        ints = [names.cell(at, cell) for at, cells in names.cells.items() if at not in names.arrays for cell in cells]
        ints += [*self._int_statics, *(f"{holder}.{field}" for holder in self._objects for field in self._int_fields)]
        arrays = [names.array(location) for location in sorted(names.arrays)]
        arrays += [pool_member(type, member) for type, member in self._members if type != "object"]
        text = names.temporary("text")
        lines = [f'StringBuilder {text} = new StringBuilder(thrown == 0 ? "result = " : "thrown = ").append(outcome);']
        lines += [f'{text}.append("; {name} = ").append({name});' for name in ints]
        lines += [f'{text}.append("; {name} = ").append(java.util.Arrays.toString({name}));' for name in arrays]
        return block("static String state()", [*lines, f"return {text}.toString();"])

    def _each_cell(self, location: str, statement: str) -> Lines:
        names = self.names
        if location in names.arrays:
            return [f"for (int cell = 0; cell < {CELLS}; cell++) " + statement.format(f"{names.array(location)}[cell]")]
        return [statement.format(names.cell(location, cell)) for cell in names.cells[location]]


def _declared(field: Field) -> str:
    return f"volatile {java_type(field.type)}" if field.volatile else java_type(field.type)


def _argument(parameter: tree.Param) -> str:
    given = f"p{parameter.index}"
    if parameter.type == "int":
        return given
    pool = ", ".join([pool_member(parameter.type, member) for member in range(POOL)])
    picked = f"new {java_type(parameter.type)}[] {{{pool}}}[Math.floorMod({given}, {POOL})]"
    return f"{given} < 0 ? null : {picked}" if parameter.nullable else picked
