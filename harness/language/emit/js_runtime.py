"""The JavaScript around a program: its memory, its checks, its calls, and `digest`. Only what it needs is written.

It follows `oracles.machine`, `oracles.heap` and `language.digest`, which say what all this means.
"""

from collections.abc import Collection, Iterator
from typing import Final

from harness.language import tree
from harness.language.digest import FACTOR
from harness.language.emit.common import Callee, Lines, Memory, block, initial_value
from harness.language.emit.js_function import new_object
from harness.language.emit.js_names import TYPED_ARRAYS, JsNames
from harness.language.emit.names import default_value, pool_member
from harness.language.tree import ReferenceType, Type
from oracles import heap
from oracles.heap import POOL
from oracles.values import CELLS, DIVISION_BY_ZERO, NEGATIVE_LENGTH, NULL_REFERENCE, OUT_OF_BOUNDS, initial_cells

#: The functions that a program's own code may use: their parameters and their bodies.
LIBRARY: Final[dict[str, tuple[str, Lines]]] = {
    "below": ("index, length", [f"if (index < 0 || index >= length) throw {OUT_OF_BOUNDS};", "return index;"]),
    "element": ("array, index", ["return array[below(index, array.length)];"]),
    "guarded": ("index, holds", [f"if (!holds) throw {OUT_OF_BOUNDS};", "return index;"]),
    "nonNull": ("value", [f"if (value === null) throw {NULL_REFERENCE};", "return value;"]),
    "nonZero": ("value", [f"if (value === 0) throw {DIVISION_BY_ZERO};", "return value;"]),
    "nonNegative": ("value", [f"if (value < 0) throw {NEGATIVE_LENGTH};", "return value;"]),
    "codeOf": ("caught", [f"return caught instanceof TypeError ? {NULL_REFERENCE} : caught;"]),
    "withState": ("value", ["return value;"]),
    "newArray": ("length", ["return new Array(length).fill(0);"]),
    "within": ("length, start, count", [
        f"if (start < 0 || count < 0 || start + count > length) throw {OUT_OF_BOUNDS};",
    ]),
    "fill": ("array, start, stop, value", [
        "within(array.length, start, stop - start);",
        "array.fill(value, start, stop);",
    ]),
    "copy": ("source, from, target, to, count", [
        "const room = target.length;",
        "within(source.length, from, count);",
        "within(room, to, count);",
        "if (from < to) for (let i = count - 1; i >= 0; i--) target[to + i] = source[from + i];",
        "else for (let i = 0; i < count; i++) target[to + i] = source[from + i];",
    ]),
}  # fmt: skip
_NEEDS: Final = {"element": "below", "fill": "within", "copy": "within"}
# With these to start from, V8 holds the elements as small integers, as doubles, and as any value.
_MIXED_ELEMENTS: Final = ("0", "0.5", "null")


def library(uses: Collection[str]) -> Iterator[Lines]:
    needed = {*uses, *(_NEEDS[name] for name in uses if name in _NEEDS)}
    return (block(f"function {name}({given})", body) for name, (given, body) in LIBRARY.items() if name in needed)


class Runtime(Memory):
    names: JsNames

    def __init__(self, names: JsNames) -> None:
        super().__init__(names)
        # An array never goes back to a narrower kind of elements, so only new ones stay mixed.
        self._renews_arrays = {"mixed", "plain-arrays"} <= names.style

    def memory(self, clones: bool) -> Lines:
        """The pools come first, since everything else may start out as one of their members."""
        names, lines = self.names, []
        for type in self._heap.types:
            if type != "object":
                made = [f"{pool_member(type, member)} = {self._new_member(type, member)}" for member in range(POOL)]
                lines.append(f"{'let' if self._renews_arrays else 'const'} {', '.join(made)};")
        lines += self._object_pool(clones) if self._objects else []
        lines += [f"const {names.array(location)} = {self._new('int[]', CELLS)};" for location in sorted(names.arrays)]
        statics = dict.fromkeys(self._scalar_cells(), "0")
        statics |= {names.static(field): default_value(field.type) for field in self._heap.statics}
        if statics and "properties" in names.style:
            values = ", ".join([f"{name.partition('.')[2]}: {value}" for name, value in statics.items()])
            return [*lines, f"const statics = {{{values}}};"]
        return lines + [f"let {name} = {value};" for name, value in statics.items()]

    def _new(self, type: Type, length: int, element: str = "0") -> str:
        if "plain-arrays" not in self.names.style:
            return f"new {TYPED_ARRAYS[type]}({length})"
        return f"Array.from({{length: {length}}}, () => {element})"

    def _new_member(self, type: ReferenceType, member: int) -> str:
        element = _MIXED_ELEMENTS[member if self._renews_arrays else 0]
        return self._new(type, self._heap.array_length + CELLS * member, element)

    def _object_pool(self, clones: bool) -> Lines:
        fields = [(self.names.fields.name(field.name), default_value(field.type)) for field in self._heap.fields]
        first, *others = self._objects
        lines = []
        if "literals" not in self.names.style:
            members = block("constructor()", [f"this.{name} = {value};" for name, value in fields])
            copying = ["const it = new Obj();", *(f"it.{name} = this.{name};" for name, _ in fields), "return it;"]
            lines += block("class Obj", members + (block("clone()", copying) if clones else []))
        made = new_object(self.names)
        refers_to_itself = any(field.type == "object" for field in self._heap.fields)
        lines += [f"let {first} = null;", f"{first} = {made};"] if refers_to_itself else [f"const {first} = {made};"]
        lines.append(f"const {', '.join([f'{name} = {made}' for name in others])};")
        return lines + ([f"{others[0]}.extra = 0;"] if "mixed" in self.names.style else [])

    def call(self, callee: Callee, name: str) -> Lines:
        types: list[Type] = [*callee.arguments]
        types.extend("int" for _ in range(callee.state))
        given = [(type, self.names.temporary(f"v{number}")) for number, type in enumerate(types)]
        references = [(type, value) for type, value in given if type != "int"]
        lines = [f"fold({value});" for type, value in given if type == "int"]
        lines += [self._fold_reference(type, value, CELLS) for type, value in references]
        lines += [f"foldMemory({CELLS});", "calls++;"]
        kills_any, adding = "any" in callee.kills, "{0} = ({0} + 1000 * calls) | 0;"
        for location in self.names.cells:
            if location != "final" and (kills_any or location in callee.kills):
                lines += self._each_cell(location, adding)
        if kills_any:
            lines += map(adding.format, self._int_statics)
            pooled = [(type, pool_member(type, member)) for type, member in self._members]
            lines += [f"{self._for_type('disturb', type)}({value});" for type, value in (*pooled, *references)]
        result = " + ".join(["calls", *(value for type, value in given[: len(callee.arguments)] if type == "int")])
        if callee.throws:
            lines.append(f"if (({result}) % 4 === 0) throw ({result}) | 0;")
        parameters = ", ".join([value for _, value in given])
        return block(f"function {name}({parameters})", [*lines, f"return ({result}) | 0;"])

    def disturbers(self) -> Iterator[Lines]:
        for type in self._heap.types:
            if type == "object":
                lines = [f"it.{field} = (it.{field} + 1000 * calls) | 0;" for field in self._int_fields]
            else:
                changed = f"(it[i] + 1000 * calls){self.names.narrowing(type) or ' | 0'}"
                lines = [f"for (let i = 0; i < it.length && i < {CELLS}; i++) it[i] = {changed};"]
            yield block(f"function {self._for_type('disturb', type)}(it)", ["if (it === null) return;", *lines])

    def digest(self) -> Lines:
        parameters = self.names.parameters
        lines = [
            "reset();",
            *block("try", [f"outcome = run({', '.join(map(_argument, parameters))});"])[:-1],
            *block(
                "} catch (caught)",
                [
                    'if (typeof caught !== "number" && !(caught instanceof TypeError)) throw caught;',
                    f"outcome = caught instanceof TypeError ? {NULL_REFERENCE} : caught;",
                    "thrown = 1;",
                ],
            ),
            *("fold(outcome);", "fold(thrown);", "fold(calls);", "foldMemory(Infinity);", "return trace;"),
        ]
        return block(f"function digest({', '.join([f'p{parameter.index}' for parameter in parameters])})", lines)

    def reset(self) -> Lines:
        names, lines = self.names, ["trace = thrown = calls = 0;"]
        for location, cells in names.cells.items():
            first = initial_cells(location)[0]
            if location in names.arrays:
                lines += self._each_cell(location, f"{{0}} = {first} + cell;")
            else:
                lines += [f"{names.cell(location, cell)} = {first + cell};" for cell in cells]
        for type, member in reversed(self._members):
            it = pool_member(type, member)
            if type == "object":
                for field in self._heap.fields:
                    value = initial_value(field, heap.initial_field(field, member))
                    lines.append(f"{it}.{names.fields.name(field.name)} = {value};")
            else:
                first, second = heap.initial_elements("int[]", member, CELLS)[:2]
                value = f"({first} + {second - first} * cell){names.narrowing(type) or ' | 0'}"
                lines += [f"{it} = {self._new_member(type, member)};"] if self._renews_arrays else []
                lines.append(f"for (let cell = 0; cell < {it}.length; cell++) {it}[cell] = {value};")
        lines += [
            f"{names.static(each)} = {initial_value(each, heap.initial_static(each))};" for each in self._heap.statics
        ]
        return block("function reset()", lines)

    def folders(self, passed: Collection[Type]) -> Iterator[Lines]:
        """`passed` has the types of the arguments of calls."""
        # `| 0` alone would make 0 of `undefined` and 1 of 1.5, which only a faulty compiler can come up with.
        folding = f"trace = (trace * {FACTOR} + (value === (value | 0) ? value : 0x5bad1dea)) | 0;"
        yield block("function fold(value)", [folding])
        lines = [line for location in self.names.cells for line in self._each_cell(location, "fold({0});")]
        lines += [f"fold({static});" for static in self._int_statics]
        lines += [f"{self._for_type('fold', type)}({pool_member(type, n)}, limit);" for type, n in self._members]
        lines += [self._fold_reference(type, holder, "limit") for type, holder in self._references]
        yield block("function foldMemory(limit)", lines)
        for type in self._heap.types:
            lines = ["fold(it.length);", "for (let i = 0; i < it.length && i < limit; i++) fold(it[i]);"]
            lines = [f"fold(it.{field});" for field in self._int_fields] if type == "object" else lines
            yield block(f"function {self._for_type('fold', type)}(it, limit)", lines)
        if self._references or any(type != "int" for type in passed):
            lines = [
                f"const number = it === null ? -1 : pool.includes(it) ? pool.indexOf(it) : {POOL};",
                "fold(number);",
                f"if (number === {POOL}) foldContents(it, limit);",
            ]
            yield block("function foldReference(it, pool, foldContents, limit)", lines)

    def state(self) -> Lines:
        """For people: how a run ended, and what it left in memory."""
        shown = [*self._scalar_cells(), *self._int_statics]
        shown += [f"{holder}.{field}" for holder in self._objects for field in self._int_fields]
        shown += [self.names.array(location) for location in sorted(self.names.arrays)]
        shown += [pool_member(type, member) for type, member in self._members if type != "object"]
        parts = ['(thrown ? "thrown = " : "result = ") + outcome', *(f'"{name} = " + {name}' for name in shown)]
        return block("function state()", [f'return [{", ".join(parts)}].join("; ");'])

    def _for_type(self, verb: str, type: Type) -> str:
        return self.names.temporary(f"{verb}{type.removesuffix('[]').title()}{'' if type == 'object' else 's'}")

    def _fold_reference(self, type: Type, reference: str, limit: int | str) -> str:
        assert type != "int"
        return f"foldReference({reference}, {_pool(type)}, {self._for_type('fold', type)}, {limit});"

    def _scalar_cells(self) -> list[str]:
        names = self.names
        return [names.cell(at, cell) for at, cells in names.cells.items() if at not in names.arrays for cell in cells]

    def _each_cell(self, location: str, statement: str) -> Lines:
        names = self.names
        if location in names.arrays:
            return [f"for (let cell = 0; cell < {CELLS}; cell++) " + statement.format(f"{names.array(location)}[cell]")]
        return [statement.format(names.cell(location, cell)) for cell in names.cells[location]]


def _pool(type: ReferenceType) -> str:
    return f"[{', '.join([pool_member(type, member) for member in range(POOL)])}]"


def _argument(parameter: tree.Param) -> str:
    given = f"p{parameter.index}"
    if parameter.type == "int":
        return given
    picked = f"{_pool(parameter.type)}[({given} % {POOL} + {POOL}) % {POOL}]"
    return f"{given} < 0 ? null : {picked}" if parameter.nullable else picked
