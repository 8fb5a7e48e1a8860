"""JavaScript's own syntax, and the checks that it does not make.

An exception is its code, or the `TypeError` that null raises. The other checks are small functions, which an engine
inlines. Wherever a check or a truncation cannot matter it is left out, since it would hide the plain access or loop
from the optimizer.
"""

from collections.abc import Sequence
from typing import Final, Literal, assert_never, get_args

from harness.language import mentions, tree
from harness.language.emit.writer import Fragment, Lines, Writer
from harness.language.features import cannot_fail, features_of, is_in_bounds
from harness.language.instrument import Instrumented
from harness.language.methods import is_class_test
from harness.language.statics import Namespace
from harness.language.tree import Compare, Const, Expression, Field, Local, Statement, Term, Type
from oracles import preconditions, values
from oracles.js_numbers import is_big, js_name, js_normalized
from oracles.operations import operation
from oracles.types import ELEMENTS, TYPES, is_array, is_int, is_reference
from oracles.values import CELLS, wrap

#: Other ways to hold the same memory, each of which takes an engine down other paths. By default arrays of numbers are
#: typed, objects are instances of classes, and statics are variables.
#:
#: - `plain-arrays`: instances of `Array`, whose elements TurboFan forwards and whose allocations it removes.
#: - `literals`: objects are literals, and cloned by spreading.
#: - `properties`: statics and cells are the properties of one constant object.
#: - `mixed`: the members of a pool differ in shape or in the kind of their elements, so accesses are polymorphic.
Representation = Literal["plain-arrays", "literals", "properties", "mixed"]
REPRESENTATIONS: Final[tuple[Representation, ...]] = get_args(Representation)
Style = frozenset[Representation]
DEFAULT_STYLE: Final[Style] = frozenset()

#: The functions that a program's own code may use: their parameters and their bodies.
LIBRARY: Final[dict[str, tuple[str, Lines]]] = {
    "below": ("index, length", [f"if (index < 0 || index >= length) throw {values.OUT_OF_BOUNDS};", "return index;"]),
    "element": ("array, index", ["return array[below(index, array.length)];"]),
    "nonNull": ("value", [f"if (value === null) throw {values.NULL_REFERENCE};", "return value;"]),
    "nonNegative": ("value", [f"if (value < 0) throw {values.NEGATIVE_LENGTH};", "return value;"]),
    "cast": ("value, type", [
        f"if (value !== null && !(value instanceof type)) throw {values.WRONG_CLASS};",
        "return value;",
    ]),
    "codeOf": ("caught", [f"return caught instanceof TypeError ? {values.NULL_REFERENCE} : caught;"]),
    # `| 0` alone would make 0 of `undefined` and 1 of 1.5, which only a faulty compiler can come up with.
    "exact": ("value", ["return value === (value | 0) ? value : 0x5bad1dea;"]),
    "within": ("length, start, count", [
        f"if (start < 0 || count < 0 || start + count > length) throw {values.OUT_OF_BOUNDS};",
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

_KEYWORDS: Final = """
    arguments await break case catch class const continue debugger default delete do else enum eval export extends
    false finally for function if implements import in instanceof interface let new null package private protected
    public return static super switch this throw true try typeof var void while with yield
"""
# The globals that we use, what node declares in a module, and the properties that an object has anyway.
_BUILT_IN: Final = """
    Array ArrayBuffer BigInt DataView Date Error Infinity Math NaN Number Object String TypeError console undefined
    __dirname __filename exports module require __proto__ constructor
"""
_OURS: Final = "Obj RUNS SCRATCH array caught check clone extra position replaceOnStack state statics value"
_TYPED_ARRAYS: Final = {type: f"{js_name(row)}Array" for type, row in ELEMENTS.items() if row.size}
RESERVED: Final = frozenset([*f"{_KEYWORDS} {_BUILT_IN} {_OURS}".split(), *LIBRARY, *_TYPED_ARRAYS.values()])

# A product with a smaller factor is exact in a double.
_EXACT_FACTOR: Final = 1 << 21


class JavaScript(Writer):
    language = "js"
    SIGNS = {"==": "===", "!=": "!=="}

    def __init__(self, parts: Instrumented, style: Style) -> None:
        super().__init__(parts.statics.names, Namespace(RESERVED))
        program, runtime = parts.original, parts.runtime
        self._layout, self._trace = parts.statics.layout, runtime.trace.field
        #: The statics that never become properties.
        self._constants = {*dict(runtime.constants()), *(each.field for each in runtime.variables)}
        nodes = tree.nodes(program)
        rows = [tree.row_of(node) for node in nodes if isinstance(node, (tree.Op, tree.OpStatement))]
        # A literal has no class, a final field must keep its array, and a view needs a typed array.
        self.style = style - {"literals", "mixed"} if "classes" in features_of(program) else style
        self._viewed = {row.parameters[0] for row in rows if row.access}
        #: Whether an index that fits every array of a pool may yet be out of bounds.
        self._has_short_arrays = any(row.effect == "allocates" for row in rows) or any(
            isinstance(node, tree.NewArray) and not (isinstance(node.length, Const) and node.length.value >= CELLS)
            for node in nodes
        )
        #: The functions of `LIBRARY` that the code so far uses.
        self.uses: set[str] = set()

    def class_name(self, name: str | None) -> str:
        return self.names.name(f"Obj{name}", "class") if name else "Obj"

    def dispatcher(self, helper: str) -> str:
        """Of the function that makes a virtual call. A method call would meet null before it computes its arguments."""
        return self.names.name(f"{helper}_dispatch")

    def is_plain(self, array: Type) -> bool:
        return array not in _TYPED_ARRAYS or ("plain-arrays" in self.style and array not in self._viewed)

    def zero(self, type: str) -> str:
        return "null" if is_reference(type) else "0n" if is_big(TYPES[type]) else "0"

    def declaration(self, type: Type) -> str:
        return "let"

    def heading(self, name: str, parameters: Sequence[Local], result: Type | None) -> str:
        return f"function {name}({self.listed(parameters)})"

    def throw(self, code: Expression) -> str:
        return f"throw {self.term(code)};"

    def catch(self) -> tuple[str, str]:
        return "catch (caught)", self._using("codeOf", "caught")

    def synchronized(self, lock: Expression, body: Fragment) -> Fragment:
        """With one thread, all that is left of a monitor is its check."""
        return Fragment([f"{self._using('nonNull', self.term(lock))};", *body.lines], body.completes)

    def step(self, loop: tree.For) -> str:
        counter = Local(loop.name, tree.type_of(loop.start))
        if is_int(counter.type) and not _may_overflow(loop):
            return super().step(loop)
        stepped = tree.operation(operation(counter.type, "add"), (counter, tree.constant(counter.type, loop.step)))
        return f"{loop.name} = {self.term(stepped)}"

    def simple(self, statement: Statement) -> str:
        match statement:
            case tree.StoreElement(array, index, value):
                stored = self._narrowed(array, value)
                # A check in the brackets runs before the value, where Java's runs after. That shows unless it is pure.
                if self._fits(array, index) or (self._is_invariant(array) and self._is_pure(value)):
                    return f"{self.term(tree.LoadElement(array, index))} = {stored}"
                operands = f"const array = {self.term(array)}, position = {self.term(index)}, value = {stored};"
                return f"{{ {operands} array[{self._using('below', 'position', 'array.length')}] = value; }}"
            case tree.StoreField(None, self._trace, tree.Binary("add", product, folded)):
                return f"{self._trace.name} = ({self.operand(product)} + {self._using('exact', self.term(folded))}) | 0"
            case tree.Copy():
                return self._using("copy", self.listed(tree.operands(statement)))
            case tree.Fill(array, start, stop, value):
                return self._using("fill", self.listed((array, start, stop)), self._narrowed(array, value))
            case tree.Dispatch(helper, arguments, name):
                return super().simple(tree.Apply(self.dispatcher(helper), arguments, name))
        return super().simple(statement)

    def term(self, term: Term) -> str:
        match term:
            case tree.TypedConst(type, text):
                row = TYPES[type]
                if row.kind == "string":
                    return f'"{text}"'
                return f"{text}n" if is_big(row) else js_normalized(row, text)
            case tree.LoadElement(array, index) if not self._fits(array, index):
                elements, position = self.operand(array), self.term(index)
                if self._is_invariant(array):
                    return f"{elements}[{self._using('below', position, f'{elements}.length')}]"
                return self._using("element", elements, position)
            case tree.Null():
                return "null"
            case tree.New() if "literals" in self.style:
                fields = [f"{self.fields.name(each.name)}: {self.zero(each.type)}" for each in self._layout.fields]
                return f"{{{', '.join(fields)}}}"
            case tree.New():
                return "new Obj()"
            case tree.Construct(name, arguments):
                return f"new {self.class_name(name)}({self.listed(arguments)})"
            case tree.NewArray(type, length):
                return self._new_array(type, length)
            case tree.Clone(original) if is_array(tree.type_of(original)):
                return f"{self.operand(original)}.slice()"
            case tree.Clone(original) if "literals" in self.style:
                return f"{{...{self._using('nonNull', self.term(original))}}}"
            case tree.Clone(original):
                self.uses.add("clone")
                return f"{self.operand(original)}.clone()"
            case tree.Cast(tested, name):
                return self._using("cast", self.term(tested), self.class_name(name))
            case tree.InstanceOf(tested, name):
                return f"({self.operand(tested)} instanceof {self.class_name(name)} ? 1 : 0)"
        return super().term(term)

    def comparison(self, test: Compare) -> str:
        return self.term(test.left)[1:].removesuffix(" ? 1 : 0)") if is_class_test(test) else super().comparison(test)

    def field(self, holder: Expression | None, field: Field) -> str:
        is_property = holder is None and "properties" in self.style and field not in self._constants
        return f"statics.{field.name}" if is_property else super().field(holder, field)

    def source(self, node: tree.OperationNode) -> str:
        if isinstance(node, tree.Binary) and node.op == "mul":
            factors = node.left, node.right
            if any(isinstance(each, Const) and abs(each.value) < _EXACT_FACTOR for each in factors):
                return "({0} * {1}) | 0"
        return super().source(node)

    def checks(self, node: tree.OperationNode) -> Lines:
        row = tree.row_of(node)
        if not row.checks or (row.sign and cannot_fail(row, tree.operands(node))):
            return []
        return [f"if ({_fails(check)}) throw {check.code};" for check in row.checks]

    def _using(self, function: str, *arguments: str) -> str:
        self.uses.update((function, _NEEDS.get(function, function)))
        return f"{function}({', '.join(arguments)})"

    def _fits(self, array: Expression, index: Expression) -> bool:
        return not self._has_short_arrays and is_in_bounds(array, index)

    def _narrowed(self, array: Expression, value: Expression) -> str:
        """A typed array narrows by itself."""
        row = ELEMENTS[type := tree.type_of(array)]
        text = self.term(value)
        return js_normalized(row, text) if self.is_plain(type) and row.name != row.promoted else text

    def _new_array(self, type: Type, length: Expression) -> str:
        is_safe = isinstance(length, Const) and length.value >= 0
        count = self.term(length) if is_safe else self._using("nonNegative", self.term(length))
        if not self.is_plain(type):
            return f"new {_TYPED_ARRAYS[type]}({count})"
        zero = self.zero(ELEMENTS[type].name)
        if is_safe and int(count) <= CELLS:
            return f"[{', '.join([zero] * int(count))}]"
        return f"new Array({count}).fill({zero})"

    def _is_invariant(self, term: Term) -> bool:
        """Whether it cannot fail, and gives the same each time within one statement."""
        if isinstance(term, tree.LoadField):
            return term.object is None
        return isinstance(term, (Const, tree.TypedConst, Local))

    def _is_pure(self, value: Term) -> bool:
        """Whether it has no effect and cannot fail."""
        if isinstance(value, (tree.Binary, tree.Op)):
            return not tree.row_of(value).checks and all(map(self._is_pure, tree.operands(value)))
        return self._is_invariant(value)


def _fails(check: preconditions.Precondition) -> str:
    match check:
        case preconditions.NonNull(operand):
            return f"{{{operand}}} === null"
        case preconditions.NonZero(operand):
            return f"!{{{operand}}}"
        case preconditions.NonNegative(operand):
            return f"{{{operand}}} < 0"
        case preconditions.Index(sequence, index):
            return f"{{{index}}} < 0 || {{{index}}} >= {{{sequence}}}.length"
        case preconditions.Range(sequence, start, stop):
            return f"{{{start}}} < 0 || {{{start}}} > {{{stop}}} || {{{stop}}} > {{{sequence}}}.length"
        case preconditions.Bytes(array, offset, width, _):
            return f"{{{offset}}} < 0 || {{{offset}}} > {{{array}}}.byteLength - {width}"
    assert_never(check)


def _may_overflow(loop: tree.For) -> bool:
    if any(mentions.assigned(statement) == Local(loop.name) for statement in tree.statements(loop.body)):
        return True
    if isinstance(loop.stop, Const):
        return wrap(loop.stop.value + loop.step) != loop.stop.value + loop.step
    return abs(loop.step) > 1
