"""The program tree. It is immutable, and no node class has subclasses, so a type test means one thing."""

from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace


class Const(Struct, frozen=True):
    value: int


class Param(Struct, frozen=True):
    index: int


class Local(Struct, frozen=True):
    name: str


class Binary(Struct, frozen=True):
    op: Literal["add", "sub", "mul", "xor"]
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


def bodies(statement: Statement) -> tuple[Body, ...]:
    """The statement lists directly inside a statement."""
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    if isinstance(statement, Switch):
        return statement.arms
    if isinstance(statement, (Repeat, While, DoWhile, Block)):
        return (statement.body,)
    return ()


def with_bodies(statement: Statement, new: tuple[Body, ...]) -> Statement:
    if isinstance(statement, If):
        return If(statement.condition, *new)
    if isinstance(statement, Switch):
        return Switch(statement.value, new)
    return replace(statement, body=new[0]) if new else statement


def operands(node: Statement | Term) -> tuple[Term, ...]:
    """The terms directly inside a statement or term, in the order in which they run."""
    match node:
        case Const() | Param() | Local():
            return ()
        case Assign() | Return() | Switch():
            return (node.value,)
        case Binary() | Compare():
            return node.left, node.right
        case Read():
            return (node.address, node.guard) if node.guard else (node.address,)
        case Write():
            return (node.address, node.value, *(node.state or ()))
        case Call():
            return (*node.arguments, *(node.state or ()))
        case Invoke():
            return (node.call,)
        case Repeat():
            return (node.count,)
        case If() | While() | DoWhile() if node.condition:
            return (node.condition,)
    return ()


def map_operands(node: Shaped, change: Callable[[Term], Term]) -> Shaped:
    """`node` with each of its `operands` replaced, in the same order."""
    changed: dict[str, object] = {}
    for name in node.__struct_fields__:
        field = getattr(node, name)
        if isinstance(field, Term):
            changed[name] = change(field)
        elif field and name in ("arguments", "state"):
            changed[name] = tuple([change(term) for term in field])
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
