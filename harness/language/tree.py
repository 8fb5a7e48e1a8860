"""The program tree. It is immutable, and no node class has subclasses, so a type test means one thing."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Final, Literal, TypeVar, assert_never, cast, get_args, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

from oracles.classes import Class as Class
from oracles.classes import Field as Field
from oracles.classes import Hierarchy
from oracles.operations import INT_OPERATORS, OPERATIONS, Operation
from oracles.types import INT, OBJECT, Value, element_of, from_text, is_array, is_int, to_text
from oracles.types import Type as Type
from oracles.values import CELLS

ArrayType = Type
ReferenceType = Type
Operator = Literal["add", "sub", "mul", "xor", "and", "or", "shl", "shr", "ushr", "div", "rem"]


class _Node(Struct, frozen=True, tag=True, tag_field="kind", forbid_unknown_fields=True):
    """In JSON, `kind` is the name of its class."""


class Const(_Node, frozen=True):
    value: int


class TypedConst(_Node, frozen=True):
    """A constant that is no int. It is kept as text, since JSON has no NaN, and Python takes -0.0 for 0.0."""

    type: Type
    text: str

    @property
    def value(self) -> Value:
        return from_text(self.type, self.text)


class Param(_Node, frozen=True):
    """An input, or the member of a pool that it picks. If `nullable`, a negative input picks null."""

    index: int
    type: Type = INT
    nullable: bool = False


class Local(_Node, frozen=True):
    name: str
    type: Type = INT


class Null(_Node, frozen=True):
    type: ReferenceType


class Shared(_Node, frozen=True):
    """A member of the pool of objects or arrays that exist before a run."""

    type: ReferenceType
    member: int = 0


class Binary(_Node, frozen=True):
    """An operator on ints."""

    op: Operator
    left: "Expression"
    right: "Expression"


class Op(_Node, frozen=True):
    """Any other row of the table of operations that has a result. `op` is the row's key."""

    op: str
    operands: tuple["Expression", ...]


class Compare(_Node, frozen=True):
    """`>` is `less` with `swapped` set, and `>=` is `less` with `negated` set. The left side runs first."""

    op: Literal["less", "equal"]
    left: "Expression"
    right: "Expression"
    swapped: bool = False
    negated: bool = False


class Read(_Node, frozen=True):
    location: str
    address: "Expression" = Const(0)
    guard: Compare | None = None


class Call(_Node, frozen=True):
    kills: tuple[str, ...] = ("any",)
    arguments: tuple["Expression", ...] = ()
    state: tuple["Expression", ...] | None = None
    throws: bool = False


class LoadField(_Node, frozen=True):
    """Without an object, the field is a static."""

    object: "Expression | None"
    field: Field


class LoadElement(_Node, frozen=True):
    array: "Expression"
    index: "Expression"


class Length(_Node, frozen=True):
    array: "Expression"


class New(_Node, frozen=True):
    """A new object."""


class NewArray(_Node, frozen=True):
    type: ArrayType
    length: "Expression"


class Clone(_Node, frozen=True):
    original: "Expression"


class Construct(_Node, frozen=True):
    """A new instance of a class. There is an argument for each of its fields, inherited ones first."""

    class_name: str
    arguments: tuple["Expression", ...] = ()


class Cast(_Node, frozen=True):
    object: "Expression"
    class_name: str


class InstanceOf(_Node, frozen=True):
    """1 or 0."""

    object: "Expression"
    class_name: str


Expression = (
    Const | Param | Local | Binary | Read | Call
    | Null | Shared | LoadField | LoadElement | Length | New | NewArray | Clone
    | TypedConst | Op | Construct | Cast | InstanceOf
)  # fmt: skip


class Assign(_Node, frozen=True):
    name: str
    value: Expression


class Write(_Node, frozen=True):
    location: str
    address: Expression
    value: Expression
    state: tuple[Expression, ...] | None = None


class Invoke(_Node, frozen=True):
    """A call whose result is dropped."""

    call: Call


class StoreField(_Node, frozen=True):
    """Without an object, the field is a static."""

    object: Expression | None
    field: Field
    value: Expression


class StoreElement(_Node, frozen=True):
    array: Expression
    index: Expression
    value: Expression


class Copy(_Node, frozen=True):
    """Java's `System.arraycopy`."""

    source: Expression
    source_start: Expression
    target: Expression
    target_start: Expression
    count: Expression


class Fill(_Node, frozen=True):
    """Java's `Arrays.fill`."""

    array: Expression
    start: Expression
    stop: Expression
    value: Expression


class Apply(_Node, frozen=True):
    """Runs a helper whose result has this type, and assigns that to the local `name` if there is one."""

    helper: str
    arguments: tuple[Expression, ...] = ()
    name: str | None = None
    type: Type = INT


class Dispatch(_Node, frozen=True):
    """A virtual call. It runs the helper `CLASS.helper` of the first argument's nearest class, or else `helper`."""

    helper: str
    arguments: tuple[Expression, ...]
    name: str | None = None
    type: Type = INT


class OpStatement(_Node, frozen=True):
    """A row of the table of operations that has no result."""

    op: str
    operands: tuple[Expression, ...]


class Throw(_Node, frozen=True):
    code: Expression


class Return(_Node, frozen=True):
    value: Expression


class Break(_Node, frozen=True):
    label: str | None = None


class Continue(_Node, frozen=True):
    label: str | None = None


class If(_Node, frozen=True):
    condition: Compare
    then: "Body"
    otherwise: "Body" = ()


class Switch(_Node, frozen=True):
    """Runs arm number `value` if there is one, else the last."""

    value: Expression
    arms: tuple["Body", ...]


class Repeat(_Node, frozen=True):
    count: Expression
    body: "Body"
    label: str | None = None


class While(_Node, frozen=True):
    """Without a condition it is `while (true)`."""

    condition: Compare | None
    body: "Body"
    label: str | None = None


class DoWhile(_Node, frozen=True):
    condition: Compare
    body: "Body"
    label: str | None = None


class For(_Node, frozen=True):
    """Java's `for (name = start; name < stop; name += step)`, with `>` if the step is negative.

    The counter has the type of `start`.
    """

    name: str
    start: Expression
    stop: Expression
    step: int
    body: "Body"
    label: str | None = None


class Block(_Node, frozen=True):
    """A labelled block, which `break label` leaves."""

    body: "Body"
    label: str


class Synchronized(_Node, frozen=True):
    lock: Expression
    body: "Body"


class TryCatch(_Node, frozen=True):
    """Catches every exception, and assigns its code to the local `name` if there is one."""

    body: "Body"
    handler: "Body"
    name: str | None = None


class TryFinally(_Node, frozen=True):
    """No jump or `return` may leave the cleanup."""

    body: "Body"
    cleanup: "Body"


Loop = Repeat | While | DoWhile | For
Statement = (
    Assign | Write | Invoke | Return | Break | Continue | If | Switch | Loop | Block
    | StoreField | StoreElement | Copy | Fill | Apply | Throw | Synchronized | TryCatch | TryFinally
    | Dispatch | OpStatement
)  # fmt: skip
Body = tuple[Statement, ...]
Term = Expression | Compare
#: The nodes that stand for a row of the table of operations.
OperationNode = Binary | Op | OpStatement
Shaped = TypeVar("Shaped", bound=Statement | Term)


class Helper(Struct, frozen=True):
    """A function with locals of its own. It sees no `Param`, and may apply only the helpers before it."""

    name: str
    parameters: tuple[Local, ...]
    body: Body
    type: Type = INT


class Program(Struct, frozen=True, dict=True):
    """A method body. Running off its end returns 0."""

    body: Body
    helpers: tuple[Helper, ...] = ()
    #: The length of the shortest array in each pool.
    array_length: int = CELLS
    #: Each stands after its parent.
    classes: tuple[Class, ...] = ()

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.classes)

    @cached_property
    def _nodes(self) -> tuple["Statement | Term", ...]:
        found: list[Statement | Term] = list(all_statements(self))
        for node in found:
            found += operands(node)
        return tuple(found)


def _fields(one: list[object], many: list[object]) -> dict[type, tuple[tuple[str, bool], ...]]:
    """For each kind of node, its fields that have one of these types, and whether each holds many children."""
    hints = {kind: get_type_hints(kind).items() for kind in get_args(Statement | Term)}
    return {kind: tuple([(name, t in many) for name, t in hints[kind] if t in one + many]) for kind in hints}


_BODIES: Final = _fields([Body], [tuple[Body, ...]])
_OPERANDS: Final = _fields(
    [Expression, Expression | None, Call, Compare, Compare | None],
    [tuple[Expression, ...], tuple[Expression, ...] | None],
)


def bodies(statement: Statement) -> tuple[Body, ...]:
    """The statement lists directly inside a statement."""
    found: tuple[Body, ...] = ()
    for name, many in _BODIES[type(statement)]:
        found += getattr(statement, name) if many else (getattr(statement, name),)
    return found


def with_bodies(statement: Statement, new: tuple[Body, ...]) -> Statement:
    if not new:
        return statement
    fields = enumerate(_BODIES[type(statement)])
    return replace(statement, **{name: new[n:] if many else new[n] for n, (name, many) in fields})


def operands(node: Statement | Term) -> tuple[Term, ...]:
    """The terms directly inside a statement or term. They run in this order, which is that of the fields."""
    found: tuple[Term, ...] = ()
    for name, many in _OPERANDS[type(node)]:
        if field := getattr(node, name):
            found += field if many else (field,)
    return found


def map_operands(node: Shaped, change: Callable[[Term], Term]) -> Shaped:
    """`node` with each of its `operands` replaced, in the same order."""
    changed: dict[str, object] = {}
    for name, many in _OPERANDS[type(node)]:
        if field := getattr(node, name):
            changed[name] = tuple(map(change, field)) if many else change(field)
    return replace(node, **changed) if changed else node


def statements(body: Body) -> Iterator[Statement]:
    """Every statement, nested ones included, in source order."""
    stack = list(reversed(body))
    while stack:
        statement = stack.pop()
        yield statement
        for inner in reversed(bodies(statement)):
            stack += reversed(inner)


def terms(node: Statement | Term) -> Iterator[Term]:
    """Every term inside a term, or inside one statement but not its bodies, outermost first."""
    stack = list(reversed(operands(node)))
    while stack:
        term = stack.pop()
        yield term
        stack += reversed(operands(term))


def all_statements(program: Program) -> Iterator[Statement]:
    """Every statement of the helpers, and then of the body."""
    for helper in program.helpers:
        yield from statements(helper.body)
    yield from statements(program.body)


def nodes(program: Program) -> tuple[Statement | Term, ...]:
    """Every statement and term, in no particular order."""
    return program._nodes


def size(program: Program) -> int:
    """The number of statements, with nested ones and those of helpers."""
    return sum(1 for _ in all_statements(program))


def type_of(term: Term) -> Type:
    match term:
        case Local() | Param() | Null() | Shared() | NewArray() | TypedConst():
            return term.type
        case Const() | Binary() | Compare() | Read() | Call() | Length() | InstanceOf():
            return INT
        case LoadField():
            return term.field.type
        case LoadElement():
            array = type_of(term.array)
            # The parser asks before the checker has seen the term.
            return element_of(array) if is_array(array) else INT
        case Op():
            return OPERATIONS[term.op].result or INT
        case New() | Construct() | Cast():
            return OBJECT
        case Clone():
            return type_of(term.original)
    assert_never(term)


def row_of(node: OperationNode) -> Operation:
    return INT_OPERATORS[node.op] if isinstance(node, Binary) else OPERATIONS[node.op]


def operation(row: Operation, operands: Iterable[Expression]) -> Expression:
    """The term for a row that has a result."""
    if INT_OPERATORS.get(row.name) is row:
        return Binary(cast(Operator, row.name), *operands)
    return Op(row.key, tuple(operands))


def constant(type: Type, value: Value) -> Const | TypedConst:
    return Const(value) if is_int(type) else TypedConst(type, to_text(type, value))
