"""The builder: the state of one program in the making, and the menus of generators that add to it.

A generator is a small function that makes one construct. It asks the builder for whatever goes inside, and the builder
prefers what is already in play. So constructs meet on one location, value, index or condition without knowing of each
other. Whatever the choices are, the program is valid and within the builder's features.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import copy
from itertools import count
from typing import Any, Concatenate, Final, Generic, ParamSpec, TypeVar, cast

from msgspec import Struct

from harness.generate.choices import Pick, Policy, Swarm, T
from harness.generate.terms import Lvalue, applied
from harness.generate.types import draw_types
from harness.language import tree
from harness.language.features import NONE, Feature
from harness.language.tree import Assign, Body, Compare, Expression, Helper, Local, Param, Statement, Term, Type
from oracles.operations import Operation
from oracles.types import (
    INT,
    is_number,
    is_reference,
)
from oracles.values import CELLS

P = ParamSpec("P")
G = TypeVar("G", bound=Callable[..., Any])
INT_PARAMETERS: Final = 4
# A cell that no program reads: writing it uses a value and kills nothing.
UNREAD: Final = "e"
_OUTER_LEVELS: Final = 2
_HOT: Final = 16


class Hole(Struct, frozen=True):
    """Where statements can go in a skeleton. It stands in a body until a `Filling` replaces it."""

    number: int


def hole(number: int) -> Body:
    return (cast(Statement, Hole(number)),)


class JumpTarget(Struct):
    """A loop or labelled block around the statement being made."""

    label: str
    is_loop: bool
    may_continue: bool
    is_named: bool = False

    @property
    def needed_label(self) -> str | None:
        return self.label if self.is_named else None


class Induction(Struct, frozen=True):
    """The counter of a counted loop. Its `value` stays from `low` to `high`."""

    local: Local
    low: int
    high: int
    step: int
    #: Where an input has put the whole range.
    origin: Expression | None = None

    @property
    def value(self) -> Expression:
        return applied("sub", self.local, self.origin) if self.origin else self.local


class LocalObject(Struct, frozen=True):
    """An object, an array or a string that was mostly made in this function, and what holds for it on every path."""

    term: Expression
    #: It has at least this class, or this length.
    class_name: str | None = None
    length: int = CELLS
    may_be_null: bool = False
    is_merged: bool = False

    @property
    def type(self) -> Type:
        return tree.type_of(self.term)


class Menu(Generic[P, T]):
    """The generators of one kind of thing. The row of this name in the table of weights has their names.

    A generator gives None where it does not apply, and another is drawn. If none applies, the `default` does.
    """

    def __init__(self, name: str, default: str) -> None:
        self.name, self.default = name, default
        self.generators: dict[str, Callable[Concatenate[Builder, P], T | None]] = {}
        self.needs: dict[str, frozenset[Feature]] = {}

    def add(self, *needs: Feature) -> Callable[[G], G]:
        def register(generator: G) -> G:
            self.generators[generator.__name__], self.needs[generator.__name__] = generator, frozenset(needs)
            return generator

        return register

    def __call__(self, b: "Builder", /, *args: P.args, **kwargs: P.kwargs) -> T:
        outcomes = b.outcomes(self.name)
        drawn_from, names = b.menus.get(self.name, (None, []))
        if drawn_from is not outcomes:
            names = [name for name in outcomes if self.needs[name] <= b.features]
            b.menus[self.name] = outcomes, names
        while names:
            name = b.one_of(names)
            if (made := self.generators[name](b, *args, **kwargs)) is not None:
                return made
            names = [other for other in names if other != name]
        made = self.generators[self.default](b, *args, **kwargs)
        assert made is not None
        return made


STATEMENTS: Final = Menu[[], Body]("statement", "compute")
#: Compound statements, with so many statements inside.
CONSTRUCTS: Final = Menu[[int], Body]("construct", "branch")
#: What an optimization needs in order to fire, with so many free statements among it.
OPTIMIZATIONS: Final = Menu[[int], Body]("optimization", "code_motion")
#: What changes this location and no other, and what changes or orders them all.
KILLS: Final = Menu[[Lvalue], Body]("kill", "store")
BARRIERS: Final = Menu[[], Body]("barrier", "opaque_call")
JUMPS: Final = Menu[[], Body]("jump", "stay")
THROWERS: Final = Menu[[], Body]("thrower", "throwing_call")
#: Locations that overlap none in play.
LOCATIONS: Final = Menu[[Type], Lvalue]("location", "any_location")
#: Values that are no references: numbers and strings.
NUMBERS: Final = Menu[[Type], Expression]("number", "constant")
REFERENCES: Final = Menu[[Type], Expression]("reference", "pool_member")
CONDITIONS: Final = Menu[[], Compare]("condition", "parameter_test")


class Builder(Swarm):
    def __init__(
        self, pick: Pick, policy: Policy, allowed: frozenset[Feature], required: frozenset[Feature] = NONE
    ) -> None:
        """The program may use the `required` features, and a draw of the `allowed` ones."""
        super().__init__(pick, policy)
        self.features, self.allowed = required, allowed | required
        if allowed and (wanted := self.choose("feature count")):
            self.features |= set(self.sample([each for each in self.outcomes("feature") if each in allowed], wanted))
        #: Each menu's outcomes with those that these features allow, and likewise the operations of each kind.
        self.menus: dict[str, tuple[list[str], list[str]]] = {}
        self.operations: dict[str, list[Operation]] = {}
        #: Those that a new name must avoid.
        self.names: set[str] = set()
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(count)
        self.helpers: list[Helper] = []
        self.classes: list[tree.Class] = []
        self.array_length: int = self.choose("array length") if self.features >= {"arrays", "counted"} else CELLS
        self.types = draw_types(self, self.features)
        #: One location of each alias class so far, by the type of its value.
        self.alias_classes: defaultdict[Type, list[Lvalue]] = defaultdict(list)
        #: How many more back edges the program may take, and how often the statement being made runs.
        self.fuel: int = self.choose("trips of a program")
        self.trips = 1
        #: How many constructs, expressions and `try` blocks are around the thing being made.
        self.depth = self.expression_depth = self.tries = 0
        #: The number of holes so far, if this builds a skeleton.
        self.holes: int | None = None
        self.in_helper = False
        #: The optimizations that the program is yet to give a chance.
        self.pending: list[str] = []
        #: The locals whose objects escape as the program ends, so that the digest sees all of them.
        self.escaping: list[Local] = []
        #: What the next statement is to be, while a construct is built around it.
        self._planted: Callable[[], Body] | None = None
        self._start_function(self._parameters(), INT)

    def _start_function(self, parameters: list[Param] | list[Local], result: Type) -> None:
        self.parameters: defaultdict[Type, list[Param | Local]] = defaultdict(list)
        for parameter in parameters:
            self.parameters[parameter.type].append(parameter)
        self.result_type = result
        self.targets: list[JumpTarget] = []
        self.counters: list[Induction] = []
        #: The objects that enclosing branches have tested, each with its class.
        self.tested: list[tuple[Expression, str]] = []
        #: The local objects, and the references that enclosing statements have locked.
        self.objects: list[LocalObject] = []
        self.locked: list[Expression] = []
        #: The locals that hold something.
        self.live: defaultdict[Type, list[Local]] = defaultdict(list)
        #: The locations, values, indexes and conditions so far, by their kind and a key such as their type.
        self.in_play: defaultdict[tuple[str, Hashable], list[Any]] = defaultdict(list)

    def _parameters(self) -> list[Param]:
        parameters = [Param(index) for index in range(INT_PARAMETERS)]
        for type in self.types.aliased:
            nullable = "checks" in self.features and self.chance("nullable parameter")
            parameters += Param(len(parameters), type), Param(len(parameters) + 1, type, nullable)
        return parameters

    def for_helper(self, parameters: list[Local], result: Type) -> "Builder":
        """A builder of a function's body, which shares this one's weights, names, helpers and alias classes."""
        inner = copy(self)
        inner._start_function(parameters, result)
        inner.in_helper, inner.holes = True, None
        return inner

    # Features and types

    def has_any(self, *features: Feature) -> bool:
        return not self.features.isdisjoint(features)

    def number_type(self) -> Type:
        return self.one_of(self.types.numbers)

    def memory_type(self) -> Type:
        if len(self.types.in_memory) == 1:
            return INT
        wants_reference = self.chance("reference in memory")
        return self.one_of([type for type in self.types.in_memory if is_reference(type) == wants_reference] or [INT])

    # Names and locals

    def name(self, prefix: str) -> str:
        while (name := f"{prefix}{next(self._numbers[prefix])}") in self.names:
            pass
        return name

    def new_local(self, type: Type) -> Local:
        return Local(self.name("r" if is_reference(type) else "x"), type)

    def new_field(self, type: Type, prefix: str = "f") -> tree.Field:
        return tree.Field(self.name(prefix), type, "volatile" in self.features and self.chance("volatile field"))

    def local(self, type: Type) -> Local:
        """A local that is about to be assigned, and is live from here on."""
        live = self.live[type]
        if live and (len(live) >= self.fixed("locals") or self.chance("reuse local")):
            return self.one_of(live)
        live.append(self.new_local(type))
        return live[-1]

    def assign(self, value: Expression) -> Assign:
        """To some local. One that holds a number already mostly keeps it as a term, or that number would be dead."""
        type = tree.type_of(value)
        earlier, local = len(self.live[type]), self.local(type)
        if len(self.live[type]) == earlier and is_number(type) and self.chance("add to local"):
            value = applied("add", local, value)
        return Assign(local.name, value)

    # Expressions

    def reused(self, kind: str, key: Hashable, make: Callable[[], T]) -> T:
        """One of this kind that is in play, or else a new one, which then is."""
        earlier: list[T] = self.in_play[kind, key]
        if earlier and self.chance(f"reuse {kind}"):
            return self.one_of(earlier)
        earlier.append(made := make())
        return made

    def forget(self, is_gone: Callable[[Term], bool]) -> None:
        """Takes out of play all that holds such a term."""
        for terms in self.in_play.values():
            terms[:] = [term for term in terms if not is_gone(term) and not any(map(is_gone, tree.terms(term)))]

    def value(self, type: Type = INT) -> Expression:
        if is_reference(type):
            may_be_null = "checks" in self.features and type in self.types.aliased
            return tree.Null(type) if may_be_null and self.chance("null") else self.reference(type)
        # Only whole values recur, or expressions could double in size with each statement.
        if self.expression_depth:
            return NUMBERS(self, type)
        return self.reused("value", type, lambda: NUMBERS(self, type))

    def reference(self, type: Type) -> Expression:
        """A value that is not plainly null."""
        return REFERENCES(self, type)

    def operand(self, type: Type = INT) -> Expression:
        """A value for use inside an expression."""
        with self.operands():
            return self.value(type)

    def base(self, type: Type) -> Expression:
        """A reference for use inside an expression."""
        with self.operands():
            return self.reference(type)

    def condition(self) -> Compare:
        return self.reused("condition", None, lambda: CONDITIONS(self))

    def input(self) -> Expression:
        """An int parameter of the function being made."""
        return self.one_of(self.parameters[INT] or [tree.Const(1)])

    def leaves(self, count: int) -> tuple[Expression, ...]:
        """Ints that take no computing."""
        return tuple([self.one_of(self.live[INT]) if self.live[INT] else self.input() for _ in range(count)])

    @property
    def may_nest(self) -> bool:
        """Whether the expression being made may have operands."""
        return bool(self.expression_depth < self.fixed("expression depth"))

    @contextmanager
    def operands(self) -> Iterator[None]:
        self.expression_depth += 1
        yield
        self.expression_depth -= 1

    # Statements

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        yield
        self.depth -= 1

    def gap(self) -> Body:
        """A hole in a skeleton, and else nothing."""
        if self.holes is None:
            return ()
        self.holes += 1
        return hole(self.holes - 1)

    def block(self, size: int) -> Body:
        """So many statements, with those inside them."""
        body, is_hot = self.gap() + self._early_exit(), self.trips > _HOT
        while size > 0:
            size -= 1
            may_nest = self.depth < self.fixed("depth") and (size or self.chance("empty construct"))
            if planted := self._planted:
                self._planted = None
                body += planted()
            elif self.pending and self.chance("optimization in a hot loop" if is_hot else "optimization here"):
                body += self.optimizable()
            elif may_nest and self.chance("construct instead of statement"):
                inner = self._share(size)
                size -= inner
                body += self.construct(inner)
            else:
                body += STATEMENTS(self)
            body += self.gap() + self._early_exit()
        return body

    def construct(self, size: int) -> Body:
        with self.nested():
            return CONSTRUCTS(self, size)

    def optimizable(self) -> Body:
        """What the next of the pending optimizations needs."""
        generator = OPTIMIZATIONS.generators[self.pending.pop()]

        def make() -> Body:
            with self.nested():
                return generator(self, self.choose("free statements in an optimization")) or ()

        return self.inside_construct(make) if self.chance("optimization in a construct") else make()

    @property
    def is_wrapping(self) -> bool:
        return self._planted is not None

    def inside_construct(self, part: Callable[[], Body]) -> Body:
        """Any construct, such as a branch, a short loop or a `try`, with the part as its one statement."""
        with self.under("around a part"):
            name = self.one_of([each for each in self.outcomes("construct") if CONSTRUCTS.needs[each] <= self.features])
        self._planted = part
        with self.nested():
            return CONSTRUCTS.generators[name](self, 1) or ()

    def among(self, size: int, *parts: Callable[[], Body]) -> Body:
        """The parts in order, with so many free statements before, between and after them. Some get a construct."""
        gaps = [self.below(len(parts) + 1) for _ in range(size)]
        body: Body = ()
        for gap, part in enumerate((*parts, tuple)):
            body += self.block(gaps.count(gap)) if gap in gaps else ()
            body += self.inside_construct(part) if part is not tuple and self.chance("part in a construct") else part()
        return body

    def exit(self, taken: Body) -> Body:
        """A branch with one arm that ends in a jump, and nothing in the other."""
        arms = ((), taken) if self.chance("exit in else") else (taken, ())
        return (tree.If(self.condition(), *arms),)

    def _early_exit(self) -> Body:
        """These give loops their further back edges and exits."""
        jump = JUMPS(self) if self.targets and self.chance("early exit") else ()
        return jump and self.exit(self.gap() + jump) + self.gap()

    def _share(self, size: int) -> int:
        """How many of the statements that are left go inside a construct."""
        share = self.choose("outer share" if self.depth < _OUTER_LEVELS else "inner share")
        return min(size, 1 + self.below(size) if share == "some" else size if share == "all" else share)

    @contextmanager
    def loop(self, trips: int, counter: Induction | None = None) -> Iterator[JumpTarget]:
        """The scope of a loop's body, which is charged to the budget of trips."""
        outer = self.trips
        self.trips *= max(1, trips)
        self.fuel -= self.trips
        self.targets.append(JumpTarget(self.name("l"), is_loop=True, may_continue=True))
        self.counters += [counter] if counter else []
        yield self.targets[-1]
        self.targets.pop()
        self.trips = outer
        if counter:
            # After its loop a counter is out of the range that indexes rely on.
            gone = self.counters.pop().local
            self.forget(lambda term: term == gone)

    @property
    def affordable_trips(self) -> int:
        """The most that a loop here may take."""
        return max(1, int(min(self.fixed("trips of a nest"), self.fuel) // self.trips))

    def may_call(self) -> bool:
        """A call in a hot loop hides that loop's accesses from an optimizer."""
        return self.trips <= _HOT or self.chance("call in a hot loop")
