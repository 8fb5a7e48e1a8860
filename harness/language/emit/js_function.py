"""A program's statements as the body of a JavaScript function.

Ints stay 32 bits wide through `| 0` and `Math.imul`. An exception is its code, or the `TypeError` that null raises.
JavaScript makes no other check, so the rest are small functions, which an engine inlines. Wherever a check or a
truncation cannot matter it is left out, since it would hide the plain access or loop from the optimizer.
"""

from collections.abc import Iterable
from typing import Final, assert_never

from harness.language import mentions, tree
from harness.language.emit.common import INDENT, Callee, Lines, block
from harness.language.emit.js_names import TYPED_ARRAYS, JsNames
from harness.language.emit.names import default_value, pool_member
from harness.language.features import is_in_bounds, is_nonzero
from harness.language.jumps import Scope, target
from harness.language.printer import COMPARISONS, OPERATORS
from harness.language.tree import Body, Compare, Const, Expression, Local, Statement, Term, Type
from oracles.values import CELLS, wrap

# A product with a smaller factor is exact in a double.
_EXACT_FACTOR: Final = 1 << 21
_STRICT: Final = {"==": "===", "!=": "!=="}
#: Terms that cannot fail, and give the same each time within one statement.
_Steady = Const | Local | tree.Param | tree.Shared


class FunctionWriter:
    def __init__(self, names: JsNames) -> None:
        self._names = names
        self._scopes: list[Scope] = []
        #: For each scope, the number of switches around it.
        self._switches_at: list[int] = []
        self._switches = 0
        self._labelled: set[int] = set()
        self._locals: dict[Local, None] = {}
        #: The name of each function that stands for calls.
        self.callees: dict[Callee, str] = {}
        #: The functions of `js_runtime.LIBRARY` that the code so far uses.
        self.uses: set[str] = set()

    def function(
        self, name: str, parameters: Iterable[str], body: Body, type: Type, given: Iterable[Local], first: Iterable[str]
    ) -> Lines:
        self._locals = {}
        code = self._body(body)
        unset = [local for local in self._locals if local not in given]
        declared = [f"let {self._names.local(local.name)} = {default_value(local.type)};" for local in unset]
        ending = [] if body and isinstance(body[-1], tree.Return) else [f"return {default_value(type)};"]
        return block(f"function {name}({', '.join(parameters)})", [*first, *declared, *code, *ending])

    def _body(self, body: Body) -> Lines:
        return [line for statement in body for line in self._statement(statement)]

    def _statement(self, statement: Statement) -> Lines:
        term = self._term
        match statement:
            case tree.Assign(name, value):
                line = f"{self._local(Local(name, tree.type_of(value)))} = {term(value)};"
            case tree.Write(location, address, value, state):
                stored = self._using("withState", *map(term, (value, *state))) if state else term(value)
                line = f"{self._cell(location, address)} = {stored};"
            case tree.Invoke(call):
                line = f"{term(call)};"
            case tree.StoreField(holder, field, value):
                line = f"{self._field(holder, field)} = {term(value)};"
            case tree.StoreElement(array, index, value):
                line = self._store_element(array, index, value)
            case tree.Copy():
                line = f"{self._using('copy', *map(term, tree.operands(statement)))};"
            case tree.Fill(array, start, stop, value):
                line = f"{self._using('fill', term(array), term(start), term(stop), self._narrowed(array, value))};"
            case tree.Apply(helper, arguments, name, type):
                line = f"{self._names.helper(helper)}({', '.join(map(term, arguments))});"
                line = line if name is None else f"{self._local(Local(name, type))} = {line}"
            case tree.Throw(code):
                line = f"throw {term(code)};"
            case tree.Return(value):
                line = f"return {term(value)};"
            case tree.Break() | tree.Continue():
                line = self._jump(statement)
            case tree.If(condition, then, otherwise):
                taken = block(f"if ({term(condition)})", self._body(then))
                return _joined(taken, block("else", self._body(otherwise))) if otherwise else taken
            case tree.Switch():
                return self._switch(statement)
            case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For() | tree.Block():
                return self._scope(statement)
            case tree.Synchronized(lock, body):
                # With one thread, all that is left of a monitor is its check.
                return [f"{self._using('nonNull', term(lock))};", *self._body(body)]
            case tree.TryCatch(body, handler, name):
                named = [] if name is None else [f"{self._local(Local(name))} = {self._using('codeOf', 'caught')};"]
                return _joined(block("try", self._body(body)), block("catch (caught)", named + self._body(handler)))
            case tree.TryFinally(body, cleanup):
                return _joined(block("try", self._body(body)), block("finally", self._body(cleanup)))
            case _:
                assert_never(statement)
        return [line]

    def _switch(self, switch: tree.Switch) -> Lines:
        lines = [f"switch ({self._term(switch.value)}) {{"]
        self._switches += 1
        for number, arm in enumerate(switch.arms):
            is_last = number == len(switch.arms) - 1
            lines.append("default:" if is_last else f"case {number}:")
            lines += [INDENT + line for line in self._body(arm) + ([] if is_last else ["break;"])]
        self._switches -= 1
        return [*lines, "}"]

    def _jump(self, jump: tree.Break | tree.Continue) -> str:
        depth = target(jump, self._scopes)
        assert depth is not None
        keyword = "break" if isinstance(jump, tree.Break) else "continue"
        leaves_switch = keyword == "break" and self._switches > self._switches_at[depth]
        if depth == target(tree.Break(), self._scopes) and not leaves_switch:
            return f"{keyword};"
        self._labelled.add(depth)
        return f"{keyword} label{depth};"

    def _scope(self, scope: Scope) -> Lines:
        depth, closing = len(self._scopes), "}"
        match scope:
            case tree.Block():
                opening = "{"
            case tree.Repeat(count):
                left = self._names.temporary(f"left{depth}")
                opening = f"for (let {left} = {self._term(count)}; {left} > 0; {left}--) {{"
            case tree.For():
                opening = f"for ({self._counting(scope)}) {{"
            case tree.DoWhile(condition):
                opening, closing = "do {", f"}} while ({self._term(condition)});"
            case tree.While(stays):
                opening = f"while ({self._term(stays) if stays else 'true'}) {{"
            case _:
                assert_never(scope)
        self._scopes.append(scope)
        self._switches_at.append(self._switches)
        body = self._body(scope.body)
        del self._scopes[-1], self._switches_at[-1]
        label = f"label{depth}: " if depth in self._labelled else ""
        self._labelled.discard(depth)
        return [label + opening, *[INDENT + line for line in body], closing]

    def _counting(self, loop: tree.For) -> str:
        counter, sign, stride = self._local(Local(loop.name)), "+" if loop.step > 0 else "-", abs(loop.step)
        if _may_overflow(loop):
            step = f"{counter} = ({counter} {sign} {stride}) | 0"
        else:
            step = f"{counter}{sign}{sign}" if stride == 1 else f"{counter} {sign}= {stride}"
        test = f"{counter} {'<' if loop.step > 0 else '>'} {self._operand(loop.stop)}"
        return f"{counter} = {self._term(loop.start)}; {test}; {step}"

    def _store_element(self, array: Expression, index: Expression, value: Expression) -> str:
        stored = self._narrowed(array, value)
        # A check in the brackets comes ahead of the value, which must not be able to tell.
        if self._fits(array, index) or (isinstance(array, _Steady) and _is_quiet(value)):
            return f"{self._load_element(array, index)} = {stored};"
        operands = f"const array = {self._term(array)}, index = {self._term(index)}, value = {stored};"
        return f"{{ {operands} array[{self._using('below', 'index', 'array.length')}] = value; }}"

    def _load_element(self, array: Expression, index: Expression) -> str:
        elements, position = self._term(array), self._term(index)
        if self._fits(array, index):
            return f"{elements}[{position}]"
        if isinstance(array, _Steady):
            return f"{elements}[{self._using('below', position, f'{elements}.length')}]"
        return self._using("element", elements, position)

    def _fits(self, array: Expression, index: Expression) -> bool:
        return not self._names.has_short_arrays and is_in_bounds(array, index)

    def _narrowed(self, array: Expression, value: Expression) -> str:
        narrowing = self._names.narrowing(tree.type_of(array))
        return self._operand(value) + narrowing if narrowing else self._term(value)

    def _cell(self, location: str, address: Expression, guard: Compare | None = None) -> str:
        if isinstance(address, Const) and guard is None:
            return self._names.cell(location, address.value % CELLS)
        index = f"{self._operand(address)} & {CELLS - 1}"
        return f"{self._names.array(location)}[{self._using('guarded', index, self._term(guard)) if guard else index}]"

    def _field(self, holder: Expression | None, field: tree.Field) -> str:
        if holder is None:
            return self._names.static(field)
        text = self._term(holder)
        return f"{f'({text})' if text.startswith('{') else text}.{self._names.fields.name(field.name)}"

    def _local(self, local: Local) -> str:
        self._locals[local] = None
        return self._names.local(local.name)

    def _using(self, function: str, *arguments: str) -> str:
        self.uses.add(function)
        return f"{function}({', '.join(arguments)})"

    def _operand(self, term: Term) -> str:
        text = self._term(term)
        return f"({text})" if isinstance(term, tree.Binary) and not _is_wide_product(term) else text

    def _binary(self, term: tree.Binary) -> str:
        if _is_wide_product(term):
            return f"Math.imul({self._term(term.left)}, {self._term(term.right)})"
        may_divide_by_zero = term.op in ("div", "rem") and not is_nonzero(term.right)
        left = self._operand(term.left)
        right = self._using("nonZero", self._term(term.right)) if may_divide_by_zero else self._operand(term.right)
        text = f"{left} {OPERATORS[term.op]} {right}"
        return text if term.op in ("and", "or", "xor", "shl", "shr") else f"({text}) | 0"

    def _new_array(self, type: Type, length: Expression) -> str:
        is_safe = isinstance(length, Const) and length.value >= 0
        count = self._term(length) if is_safe else self._using("nonNegative", self._term(length))
        if "plain-arrays" not in self._names.style:
            return f"new {TYPED_ARRAYS[type]}({count})"
        if is_safe and int(count) <= CELLS:
            return str([0] * int(count))
        return self._using("newArray", count)

    def _term(self, term: Term) -> str:
        match term:
            case Const(value):
                return str(value)
            case tree.Param(index):
                return f"p{index}"
            case Local():
                return self._local(term)
            case tree.Binary():
                return self._binary(term)
            case Compare(test, left, right, swapped, negated):
                sign = COMPARISONS[test, swapped, negated]
                return f"{self._operand(left)} {_STRICT.get(sign, sign)} {self._operand(right)}"
            case tree.Read(location, address, guard):
                return self._cell(location, address, guard)
            case tree.Call(kills, arguments, state, throws):
                callee = Callee(kills, tuple(map(tree.type_of, arguments)), len(state or ()), throws)
                if callee not in self.callees:
                    self.callees[callee] = self._names.temporary(f"call{len(self.callees)}")
                return f"{self.callees[callee]}({', '.join(map(self._term, (*arguments, *(state or ()))))})"
            case tree.LoadField(holder, field):
                return self._field(holder, field)
            case tree.LoadElement(array, index):
                return self._load_element(array, index)
            case tree.Length(array):
                return f"{self._term(array)}.length"
            case tree.Null():
                return "null"
            case tree.Shared(type, member):
                return pool_member(type, member)
            case tree.New():
                return new_object(self._names)
            case tree.NewArray(type, length):
                return self._new_array(type, length)
            case tree.Clone(original):
                if tree.type_of(original) != "object":
                    return f"{self._term(original)}.slice()"
                if "literals" in self._names.style:
                    return f"{{...{self._using('nonNull', self._term(original))}}}"
                self.uses.add("clone")
                return f"{self._term(original)}.clone()"
        assert_never(term)


def new_object(names: JsNames) -> str:
    if "literals" not in names.style:
        return "new Obj()"
    values = [f"{names.fields.name(field.name)}: {default_value(field.type)}" for field in names.heap.fields]
    return f"{{{', '.join(values)}}}"


def _joined(first: Lines, second: Lines) -> Lines:
    return [*first[:-1], f"}} {second[0]}", *second[1:]]


def _is_wide_product(term: tree.Binary) -> bool:
    factors = term.left, term.right
    return term.op == "mul" and not any(isinstance(each, Const) and abs(each.value) < _EXACT_FACTOR for each in factors)


def _is_quiet(value: Expression) -> bool:
    """Whether it has no effect and cannot fail."""
    if isinstance(value, tree.Binary):
        return value.op not in ("div", "rem") and _is_quiet(value.left) and _is_quiet(value.right)
    return isinstance(value, _Steady)


def _may_overflow(loop: tree.For) -> bool:
    if any(mentions.assigned(statement) == Local(loop.name) for statement in tree.statements(loop.body)):
        return True
    if isinstance(loop.stop, Const):
        return wrap(loop.stop.value + loop.step) != loop.stop.value + loop.step
    return abs(loop.step) > 1
