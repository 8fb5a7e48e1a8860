"""Each location as another kind of memory or with another type, and each reference from another source."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Final

from msgspec.structs import replace

from harness.generate.neighbours.way import Aspect, Way, new_parameter
from harness.generate.terms import Lvalue, applied, array_of, converted, location_of, number, store_to
from harness.language import edits, mentions, tree
from harness.language.tree import Assign, Binary, Const, Expression, Field, LoadField, Local, Program, Shared, Type
from oracles.operations import INT_OPERATORS, OPERATIONS
from oracles.types import ELEMENTS, INT, OBJECT, TYPES, is_array, is_number, is_reference
from oracles.values import CELLS

_KINDS: Final = (
    "static", "volatile static", "field", "volatile field", "field of a parameter", "field of a new object",
    "element", "element at a variable index", "element of a parameter", "element of a new array", "view",
    "view of bytes", "cell",
)  # fmt: skip
_NUMBERS: Final = tuple([row.name for row in ELEMENTS.values() if is_number(row.promoted)])
# In Java a view of these is a `VarHandle`, and any other goes through `Unsafe`.
_BYTES: Final = "byte[]"
_SOURCES: Final = ("pool", "parameter", "allocation", "static")
# With these, a value that is converted to and fro can be computed in the other type.
_ARITHMETIC: Final = ("add", "sub", "mul")


def locations(program: Program) -> Iterator[Way[Program]]:
    """Views and elements come first, since an edit finds them by their array's type, and others can become such."""
    found = {_name_of(each): each for node in tree.nodes(program) if (each := _accessed(node))}
    ordered = sorted(found.items(), key=lambda each: (not isinstance(each[1], tree.Op), not array_of(each[1])))
    for position, (name, location) in enumerate(ordered):
        kind, type = _kind_of(location), _stored_type(location)
        # Where an array comes from is an aspect of the reference, which takes all its uses along.
        kinds = [each for each in _KINDS if not (array_of(location) and each.startswith("element of"))]
        aspects = Aspect("kind", kind, kinds), Aspect("type", type, _NUMBERS if type in _NUMBERS else ())
        yield Way(name, aspects, partial(_moved, location, position))


def references(program: Program) -> Iterator[Way[Program]]:
    for term in dict.fromkeys(tree.nodes(program)):
        if isinstance(term, Shared | tree.Param) and is_reference(term.type):
            name, own = (
                (f"{term.type}#{term.member}", "pool") if isinstance(term, Shared) else (f"p{term.index}", "parameter")
            )
            yield Way(name, (Aspect("source", own, _SOURCES),), partial(_from_source, term))


def _accessed(node: tree.Statement | tree.Term) -> Lvalue | None:
    if isinstance(node, tree.OpStatement) and (row := tree.row_of(node)).access:
        return tree.Op(f"{row.parameters[0]}.get_{row.access}", node.operands[:-1])
    return location_of(node)


def _name_of(location: Lvalue) -> str:
    """All accesses with one name may alias, and so change together."""
    match location:
        case tree.Read():
            return f"@{location.location}"
        case LoadField():
            return f"{'.' if location.object else '$'}{location.field.name}"
        case tree.LoadElement():
            return tree.type_of(location.array)
    return f"views of {tree.type_of(location.operands[0])}"


def _kind_of(location: Lvalue) -> str:
    if isinstance(location, LoadField):
        return "volatile " * location.field.volatile + ("field" if location.object else "static")
    if isinstance(location, tree.Op):
        return "view of bytes" if tree.type_of(location.operands[0]) == _BYTES else "view"
    return "cell" if isinstance(location, tree.Read) else "element"


def _stored_type(location: Lvalue) -> str:
    if isinstance(location, tree.Op):
        return tree.row_of(location).access or INT
    return ELEMENTS[tree.type_of(array)].name if (array := array_of(location)) else tree.type_of(location)


def _moved(location: Lvalue, position: int, program: Program, kind: str = "", type: str = "") -> Program | None:
    name = _name_of(location)
    kind, type = kind or _kind_of(location), type or _stored_type(location)
    is_in_array = kind.startswith(("element", "view"))
    if (kind == "cell" and type != INT) or (kind.startswith("view") and type not in _NUMBERS):
        return None
    if f"{type}[]" not in TYPES if is_in_array else TYPES[type].promoted != type:
        return None
    if isinstance(location, tree.LoadElement) and kind == "element":
        return _with_array_type(program, name, f"{type}[]")
    holder = _holder(program, kind, f"{type}[]" if is_in_array else OBJECT, position)
    place = partial(_place, kind, type, f"moved{position}", holder, new_parameter(program, INT, 1))

    def moved(node: Any) -> Any:
        if isinstance(node, tree.Call) and name[1:] in node.kills and isinstance(location, tree.Read):
            return replace(node, kills=("any",))
        if (accessed := _accessed(node)) is None or _name_of(accessed) != name:
            return node
        new = place(accessed)
        if isinstance(node, tree.Term):
            return converted(new, tree.type_of(node))
        value = node.operands[-1] if isinstance(node, tree.OpStatement) else node.value
        return store_to(new, _in_type(value, tree.type_of(new)))

    program = _with_locals_in(TYPES[type].promoted, edits.map_program(program, moved))
    return _allocating(program, holder) if isinstance(holder, Local) else program


def _holder(program: Program, kind: str, type: Type, position: int) -> Expression:
    if kind.endswith("parameter"):
        return new_parameter(program, type)
    return Local(f"new{position}", type) if " new " in kind else Shared(type, (1 + position) % 3)


def _place(kind: str, type: str, name: str, holder: Expression, input: Expression, old: Lvalue) -> Lvalue:
    """Where the access `old` goes. It keeps its index, and if it can its object or array."""
    index, field = _index_of(old), Field(name, type, kind.startswith("volatile"))
    if kind == "cell":
        return tree.Read(name, index)
    if kind.endswith("static"):
        return LoadField(None, field)
    if kind.endswith("field"):
        return LoadField(old.object if isinstance(old, LoadField) and old.object else holder, field)
    if kind.startswith("field"):
        return LoadField(holder, field)
    if kind.startswith("view"):
        array, of_bytes = array_of(old), kind.endswith("bytes")
        if (
            not array
            or f"{tree.type_of(array)}.get_int" not in OPERATIONS
            or (tree.type_of(array) == _BYTES) != of_bytes
        ):
            array = Shared(_BYTES if of_bytes else "long[]", 1)
        at = old.operands[1] if isinstance(old, tree.Op) else _folded("mul", index, TYPES[type].size)
        return tree.Op(f"{tree.type_of(array)}.get_{type}", (array, at))
    if kind.endswith("index"):
        kept = array if (array := array_of(old)) and tree.type_of(array) == tree.type_of(holder) else holder
        shift = Binary("and", input, Const(3))
        return tree.LoadElement(kept, shift if index == Const(0) else Binary("add", index, shift))
    return tree.LoadElement(holder, index)


def _index_of(location: Lvalue) -> Expression:
    match location:
        case tree.Read():
            return _folded("and", location.address, CELLS - 1)
        case tree.LoadElement():
            return location.index
        case tree.Op():
            return _folded("div", location.operands[1], TYPES[_stored_type(location)].size)
    return Const(0)


def _folded(op: tree.Operator, left: Expression, right: int) -> Expression:
    return (
        Const(INT_OPERATORS[op].run(left.value, right)) if isinstance(left, Const) else Binary(op, left, Const(right))
    )


def _with_array_type(program: Program, old: Type, new: Type) -> Program | None:
    """Whatever takes the whole array, such as a copy or a hash, follows."""
    if new in mentions.layout(program).types:
        return None

    def fitted(node: Any) -> Any:
        if isinstance(node, tree.LoadElement) and tree.type_of(node.array) == new:
            return converted(node, ELEMENTS[old].promoted)
        if isinstance(node, tree.StoreElement | tree.Fill) and tree.type_of(node.array) == new:
            return replace(node, value=_in_type(node.value, ELEMENTS[new].promoted))
        return node

    return _with_locals_in(ELEMENTS[new].promoted, edits.map_program(edits.retyped(program, {old: new}), fitted))


def _is_conversion(value: tree.Term, source: Type) -> bool:
    return isinstance(value, tree.Op) and value.op == f"{source}.to_{tree.type_of(value)}"


def _in_type(value: Expression, type: Type) -> Expression:
    """As one would have written it in that type, with as few conversions as may be."""
    if tree.type_of(value) == type:
        return value
    if isinstance(value, Const):
        return number(type, value.value)
    if isinstance(value, tree.Op) and _is_conversion(value, type):
        return value.operands[0]
    if isinstance(value, Binary) and value.op in _ARITHMETIC:
        return applied(value.op, _in_type(value.left, type), _in_type(value.right, type))
    return converted(value, type)


def _with_locals_in(type: Type, program: Program) -> Program:
    """A local that gets a converted value of this type holds the value itself."""
    assignments = [each for each in tree.all_statements(program) if isinstance(each, Assign)]
    names = {each.name for each in assignments if _is_conversion(each.value, type)}

    def retyped(node: Any) -> Any:
        if isinstance(node, Local) and node.name in names:
            return converted(Local(node.name, type), node.type)
        is_store = isinstance(node, tree.StoreField | tree.StoreElement) and tree.type_of(node.value) == type
        if is_store and isinstance(node.value, tree.Op):
            return replace(node, value=_without_round_trips(node.value))
        if isinstance(node, Assign) and node.name in names:
            return Assign(node.name, _in_type(node.value, type))
        return node

    return edits.map_program(program, retyped) if names else program


def _without_round_trips(value: Any) -> Any:
    value = tree.map_operands(value, _without_round_trips)
    inner = value.operands[0] if isinstance(value, tree.Op) else None
    if inner and _is_conversion(value, tree.type_of(inner)) and _is_conversion(inner, tree.type_of(value)):
        return tree.operands(inner)[0]
    return value


def _allocating(program: Program, local: Local) -> Program:
    made = tree.NewArray(local.type, Const(program.array_length)) if is_array(local.type) else tree.New()
    return replace(program, body=(Assign(local.name, made), *program.body))


def _from_source(old: Shared | tree.Param, program: Program, source: str) -> Program:
    name = f"held{old.member}" if isinstance(old, Shared) else f"given{old.index}"
    sources: dict[str, Expression] = {
        "pool": Shared(old.type),
        "parameter": new_parameter(program, old.type),
        "allocation": Local(name, old.type),
        "static": LoadField(None, Field(name, old.type)),
    }
    new = sources[source]
    program = edits.map_program(program, lambda node: new if node == old else node)
    return _allocating(program, new) if isinstance(new, Local) else program
