"""The program tree. It is immutable, and no node class has subclasses, so a type test means one thing."""

from collections.abc import Callable, Iterator
from typing import Final, Literal, TypeVar, get_args, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

Operator = Literal["add", "sub", "mul", "xor"]


class Const(Struct, frozen=True):
    value: int


class Param(Struct, frozen=True):
    index: int


class Local(Struct, frozen=True):
    name: str


class Binary(Struct, frozen=True):
    op: Operator
    left: "Expression"
    right: "Expression"


class Compare(Struct, frozen=True):
    """`>` is `less` with `swapped` set, and `>=` is `less` with `negated` set. The left side runs first."""

    op: Literal["less", "equal"]
    left: "Expression"
    right: "Expression"
    swapped: bool = False
    negated: bool = False


class Read(Struct, frozen=True):
    location: str
    address: "Expression" = Const(0)
    guard: Compare | None = None


class Call(Struct, frozen=True):
    kills: tuple[str, ...] = ("any",)
    arguments: tuple["Expression", ...] = ()
    state: tuple["Expression", ...] | None = None


Expression = Const | Param | Local | Binary | Read | Call


class Assign(Struct, frozen=True):
    name: str
    value: Expression


class Write(Struct, frozen=True):
    location: str
    address: Expression
    value: Expression
    state: tuple[Expression, ...] | None = None


class Invoke(Struct, frozen=True):
    """A call whose result is dropped."""

    call: Call


class Return(Struct, frozen=True):
    value: Expression


class Break(Struct, frozen=True):
    label: str | None = None


class Continue(Struct, frozen=True):
    label: str | None = None


class If(Struct, frozen=True):
    condition: Compare
    then: "Body"
    otherwise: "Body" = ()


class Switch(Struct, frozen=True):
    """Runs arm number `value` if there is one, else the last."""

    value: Expression
    arms: tuple["Body", ...]


class Repeat(Struct, frozen=True):
    count: Expression
    body: "Body"
    label: str | None = None


class While(Struct, frozen=True):
    """Without a condition it is `while (true)`."""

    condition: Compare | None
    body: "Body"
    label: str | None = None


class DoWhile(Struct, frozen=True):
    condition: Compare
    body: "Body"
    label: str | None = None


class Block(Struct, frozen=True):
    """A labelled block, which `break label` leaves."""

    body: "Body"
    label: str


Loop = Repeat | While | DoWhile
Statement = Assign | Write | Invoke | Return | Break | Continue | If | Switch | Loop | Block
Body = tuple[Statement, ...]
Term = Expression | Compare
Shaped = TypeVar("Shaped", bound=Statement | Term)


class Program(Struct, frozen=True):
    """A method body. Running off its end returns 0."""

    body: Body


def _fields(one: list[object], many: list[object]) -> dict[type, tuple[tuple[str, bool], ...]]:
    """For each kind of node, its fields that have one of these types, and whether each holds many children."""
    hints = {kind: get_type_hints(kind).items() for kind in get_args(Statement | Term)}
    return {kind: tuple([(name, t in many) for name, t in hints[kind] if t in one + many]) for kind in hints}


_BODIES: Final = _fields([Body], [tuple[Body, ...]])
_OPERANDS: Final = _fields(
    [Expression, Call, Compare, Compare | None], [tuple[Expression, ...], tuple[Expression, ...] | None]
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


def size(program: Program) -> int:
    """The number of statements, nested ones included."""
    return sum(1 for _ in statements(program.body))


def parameters(program: Program) -> list[int]:
    found = {t.index for statement in statements(program.body) for t in terms(statement) if isinstance(t, Param)}
    return sorted(found)


def locations(program: Program) -> list[str]:
    """The locations that the program reads or writes."""
    found: set[str] = set()
    for statement in statements(program.body):
        found.update(n.location for n in (statement, *terms(statement)) if isinstance(n, (Read, Write)))
    return sorted(found)
