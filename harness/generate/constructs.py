"""The statements of the features. Whatever the source picks they are valid, and of the case's own features."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Final

from msgspec.structs import replace

from harness.generate.choices import Pick
from harness.generate.places import Counter, Place, PlaceGrammar, offset, store
from harness.generate.productions import COMPOUND
from harness.generate.profile import Profile
from harness.generate.swarm import Swarm
from harness.language import tree
from harness.language.features import masked
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Field, Helper, Local, Statement
from oracles.values import CELLS

NESTING: Final = (*COMPOUND, "for", "try", "synchronized")
# Bare control flow has none that touch memory.
_BARE: Final = ("for", "try", "point")
_VOLATILE: Final = Field("v", "int", volatile=True)
_MAX_HELPERS: Final = 3
_MOST_SEEN: Final = 8
# A loop that runs more often than this mostly has no calls, which would hide its accesses from the optimizer.
_HOT: Final = 16
# A loop whose bound is an input runs about this often.
_FEW_TRIPS: Final = 3


class FeatureGrammar(PlaceGrammar):
    def __init__(self, pick: Pick, profile: Profile, swarm: Swarm) -> None:
        super().__init__(pick, profile, swarm)
        extra = [kind for kind in swarm.menu if kind in _BARE or profile.outline != "one hazard"]
        self.menu = (*profile.menu, *extra)
        self.helpers: list[Helper] = []
        #: How often the statement being made runs.
        self.trips = 1
        self.may_return = True

    def statements(self, budget: int, depth: int) -> Body:
        body: Body = ()
        while budget > 0:
            kind = self.one_of(self.menu)
            budget -= 1
            if kind not in NESTING:
                body += self.straight(kind)
            elif depth < self.profile.depth:
                inner = self.pick(budget + 1)
                if self.profile.outline != "one hazard" and not self.rarely(8):
                    inner = max(inner, min(budget, 1))
                body += self.compound(kind, inner, depth)
                budget -= inner
            elif self.profile.outline != "one hazard":
                body += self.straight(self.one_of(("write", "read", "update")))
        return body

    def straight(self, kind: str) -> Body:
        """A statement that holds no others, or a few that belong together."""
        if kind == "call" and self.trips > _HOT and not self.rarely(8):
            kind = "update"
        makers: dict[str, Callable[[], Body]] = {
            "read": self.load, "write": self.write, "update": self.update, "point": self.point, "link": self.relink,
            "allocate": self.allocate, "adjacent": self.adjacent, "copy": self.copy, "fill": self.fill,
            "clone": self.clone, "volatile": self.volatile, "throw": self.throw, "check": self.check,
            "apply": self.apply,
        }  # fmt: skip
        return makers[kind]() if kind in makers else (self.simple(kind),)

    def load(self) -> Body:
        if self.counters or self.pick(2):
            return (self.read_statement(),)
        # A local of its own keeps the value for a later store or use.
        place, name = self.place(), f"s{len(self.filled)}"
        self.held.setdefault(place, []).append(Local(name))
        return (self.assign(place, name),)

    def write(self) -> Body:
        place = self.place()
        written = store(place, self.stored(place))
        return (replace(written, state=self.state()) if isinstance(written, tree.Write) else written,)

    def update(self, place: Place | None = None) -> Body:
        """A new value from an old one, in memory or by way of a local."""
        place = place or self.place()
        if not self.filled or not self.rarely(3):
            return (store(place, self.combined(self.alias(place) if self.rarely(4) else place, self.operand())),)
        earlier = [
            value for value in self.held.get(place, ()) if isinstance(value, Local) and value.name in self.filled
        ]
        local = self.one_of(earlier or [Local(name) for name in self.filled])
        if self.rarely(3):
            return (store(place, self.combined(local, self.operand())),)
        return Assign(local.name, self.combined(local, self.operand())), store(place, local)

    def point(self) -> Body:
        type = self.one_of(self.types)
        value = (
            tree.Null(type) if self.swarm.nulls and self.may_alias(type) and self.rarely(8) else self.reference(type)
        )
        if self.pick(2) == 0:
            return (Assign(self.pointer(type).name, value),)
        condition, other, name = self.condition(), self.reference(type), self.pointer(type).name
        return Assign(name, other), tree.If(condition, (Assign(name, value),))

    def relink(self) -> Body:
        type = self.one_of([type for type in self.types if self.may_alias(type)])
        return (store(self.link(type), self.reference(type)),)

    def allocate(self, types: Sequence[tree.ReferenceType] = ()) -> Body:
        type = self.one_of(types or [type for type in self.types if type == "object" or "arrays" in self.features])
        if type == "object":
            made = self.pointer(type)
            fields = [slot.field for slot in self.swarm.slots if slot.kind == "field" and self.pick(2)]
            self.places += [tree.LoadField(made, field) for field in fields]
            return Assign(made.name, tree.New()), *(tree.StoreField(made, field, self.value()) for field in fields)
        length: Expression = Const(self.swarm.array_length if self.pick(2) else CELLS)
        if "checks" in self.features and self.rarely(3):
            length = self.one_of((Const(4), offset(self.parameter(), CELLS), self.parameter()))
        made = self.pointer(type)
        return Assign(made.name, tree.NewArray(type, length)), *(self.adjacent(made) if self.pick(2) else ())

    def allocate_private(self) -> Body:
        """One of each type, and then perhaps a call, after which no store can be made part of an allocation."""
        types = [type for type in self.types if type == "object" or "arrays" in self.features]
        made = [
            each for type in types if all(old.type != type for old in self.pointers) for each in self.allocate([type])
        ]
        called = (tree.Invoke(tree.Call()),) if self.pick(2) else ()
        return *made, *called, *(self.adjacent() if types != ["object"] and self.pick(2) else ())

    def read_private(self) -> Body:
        """Folds in all that was used of what was allocated, and the lengths."""
        seen: list[Expression] = [place for place in self.places if not isinstance(place, tree.Read)]
        seen += [tree.Length(each) for each in self.pointers if each.type != "object" and "arrays" in self.features]
        value: Expression = Const(0)
        for each in list(dict.fromkeys(seen))[-_MOST_SEEN:]:
            value = Binary("add", Binary("mul", value, Const(3)), each)
        return (self.assign(value, "last"),)

    def adjacent(self, array: Expression | None = None) -> Body:
        """Stores to neighbouring elements, which a compiler may merge into a wider one."""
        array = array or self.root(self.one_of(self.swarm.arrays))
        count, first = (2, 2, 4, 3)[self.pick(4)], (0, 0, 1, 2, 4)[self.pick(5)]
        base = self.parameter() if "checks" in self.features and self.rarely(4) else None
        places = [tree.LoadElement(array, offset(base, n) if base else Const(first + n)) for n in range(count)]
        self.places += places
        values: list[Expression] = [Const(self.pick(300) - 20) for _ in places]
        if "counted" in self.features and self.rarely(3):
            whole = self.parameter()
            values = [Binary("shr", whole, Const(8 * n)) for n in range(count)]
        return tuple(map(store, places, values))[:: -1 if self.rarely(4) else 1]

    def extent(self, most: int) -> Expression:
        """A start or a count, which is at most this unless it may fail a check."""
        if self.pick(2) == 0:
            return Const(self.pick(most + 1))
        if "checks" in self.features and self.rarely(3):
            return self.parameter()
        return Binary("and", self.one_of(self.counters).local if self.counters else self.parameter(), Const(3))

    def copy(self, target: Expression | None = None) -> Body:
        target = target or self.reference(self.one_of(self.swarm.arrays))
        source = target if self.rarely(3) else self.reference(self.array_type(target))
        if self.rarely(4):
            count = self.swarm.array_length if "checks" in self.features else CELLS
            return (tree.Copy(source, Const(0), target, Const(0), Const(count)),)
        return (tree.Copy(source, self.extent(3), target, self.extent(3), self.extent(CELLS - 3)),)

    def fill(self, array: Expression | None = None) -> Body:
        array = array or self.reference(self.one_of(self.swarm.arrays))
        stop = (
            tree.Length(array)
            if {"arrays", "checks"} <= self.features and self.pick(2)
            else Const(CELLS - self.pick(6))
        )
        return (tree.Fill(array, self.extent(3), stop, self.value()),)

    def clone(self) -> Body:
        type = self.one_of(self.types[::-1])
        original = self.reference(type)
        return (Assign(self.pointer(type).name, tree.Clone(original)),)

    def volatile(self) -> Body:
        place = tree.LoadField(self.root("object") if "object" in self.types and self.pick(2) else None, _VOLATILE)
        if self.pick(2):
            return (store(place, self.combined(place, Const(1)) if self.rarely(3) else self.value()),)
        name = self.one_of(self.profile.locals)
        return (self.assign(Binary("add", Local(name), place), name),)

    def throw(self) -> Body:
        if not self.tries and not self.rarely(3):
            return self.write()
        thrown = tree.If(self.condition(), (tree.Throw(self.value()),))
        return (thrown if self.pick(2) else tree.Invoke(replace(self.call(), throws=True)),)

    def check(self) -> Body:
        """A value whose check fails on some inputs. It may be dead, and then the check is all that is left of it."""
        divisor = offset(self.parameter(), -self.pick(4))
        value: Expression = Binary(self.one_of(("div", "rem")), self.read() if self.pick(2) else self.value(), divisor)
        if "arrays" in self.features and self.pick(2):
            value = tree.LoadElement(self.reference(self.one_of(self.swarm.arrays)), divisor)
        return (Assign("dead", value) if self.rarely(4) else self.assign(value),)

    def apply(self, helper: Helper | None = None) -> Body:
        if (
            self.given is None
            and not helper
            and len(self.helpers) < _MAX_HELPERS
            and not (self.helpers and self.pick(2))
        ):
            helper = self.define(lambda inner: inner.statements(1 + self.pick(4), max(0, self.profile.depth - 2)))
        if not self.helpers:
            return self.write()
        helper = helper or self.one_of(self.helpers)
        arguments = tuple(
            [self.value() if each.type == "int" else self.reference(each.type) for each in helper.parameters]
        )
        if helper.type != "int":
            return (tree.Apply(helper.name, arguments, self.pointer(helper.type).name, helper.type),)
        return (tree.Apply(helper.name, arguments, self.assign(Const(0)).name if self.pick(2) else None),)

    def define(self, code: Callable[["FeatureGrammar"], Body]) -> Helper:
        inner = FeatureGrammar(self.pick, replace(self.profile, outline="sequence"), self.swarm)
        inner.given = (Local("n"), Local("m"))[: 1 + self.pick(2)]
        inner.given += tuple([Local(f"given{n}", type) for n, type in enumerate(self.types) if not self.rarely(4)])
        result = self.one_of(self.types) if self.types and self.rarely(4) else None
        # Whatever applies it may be a loop.
        inner.helpers, inner.trips, inner.may_return = self.helpers, max(self.trips, self.swarm.trips // 8), not result
        body = code(inner)
        value = inner.reference(result) if result else inner.combined(inner.operand(), inner.read())
        name = next(f"f{n}" for n in count() if all(helper.name != f"f{n}" for helper in self.helpers))
        self.helpers.append(Helper(name, inner.given, (*body, tree.Return(value)), result or "int"))
        return self.helpers[-1]

    def kill(self, read: Expression) -> Body:
        """Each way in which what was read can change, or be ordered against what follows."""
        assert isinstance(read, Place)
        ways: list[str] = [way for way in ("volatile", "monitors", "exceptions", "helpers") if way in self.features]
        if isinstance(read, tree.LoadElement) and "copy" in self.features:
            ways += ["copy", "fill"]
        way, place = self.one_of(["write", "write", "call", *ways, *ways]), self.alias(read)
        written = (store(place, self.stored(place)),)
        if way in ("copy", "fill") and isinstance(place, tree.LoadElement):
            return self.copy(place.array) if way == "copy" else self.fill(place.array)
        if way == "volatile":
            return self.volatile()
        if way == "monitors":
            return (tree.Synchronized(self.lock(), written if self.pick(2) else ()),)
        if way == "exceptions":
            call = tree.Invoke(replace(self.call(), throws=True))
            return (tree.TryCatch((call,), written if self.pick(2) else ()) if self.pick(2) else call,)
        if way == "helpers" and self.given is None:
            return self.apply(self.define(lambda inner: inner.write()))
        return (tree.Invoke(replace(self.call(), kills=("any",))),) if way == "call" else written

    def lock(self) -> Expression:
        return self.reference(self.one_of(self.types)) if self.types else tree.Shared("object", self.pick(2))

    def jump(self) -> Body:
        jump = super().jump()
        return () if jump and isinstance(jump[0], tree.Return) and not self.may_return else jump

    def compound(self, kind: str, budget: int, depth: int) -> Body:
        if kind == "for":
            return self.counted(lambda: self.statements(budget, depth + 1))
        if kind == "synchronized":
            return (tree.Synchronized(self.lock(), self.arm(budget, depth, may_leave=False)),)
        if kind == "try":
            return (self.attempt(budget, depth),)
        trips = self.trips
        self.trips *= _FEW_TRIPS if kind == "loop" else 1
        made = super().compound(kind, budget, depth)
        self.trips = trips
        return made

    def attempt(self, budget: int, depth: int) -> Statement:
        second, catches = self.pick(budget + 1) // 2, not self.rarely(3)
        self.tries += 1
        body = self.statements(budget - second, depth + 1)
        if self.profile.outline != "one hazard" or self.pick(2):
            at = self.pick(len(body) + 1)
            body = (
                body[:at] + (self.check() if "checks" in self.features and self.pick(2) else self.throw()) + body[at:]
            )
        self.tries -= 1
        if catches:
            name = self.assign(Const(0), "caught").name if self.pick(2) else None
            return tree.TryCatch(body, self.arm(second, depth, may_leave=True), name)
        outside = self.scopes, self.jumped_to, self.may_return
        self.scopes, self.jumped_to, self.may_return = [], set(), False
        cleanup = self.statements(second, depth + 1)
        self.scopes, self.jumped_to, self.may_return = outside
        return tree.TryFinally(body, cleanup)

    def trip_count(self, shares: int) -> int:
        """A few, for peeling and full unrolling, or as many as there is room for in a nest of `shares` loops."""
        room = max(2, self.swarm.trips // self.trips)
        most = room if shares == 1 else int(room**0.5)
        kind = self.pick(6)
        if kind == 0:
            return (2, 1, 3, 4, 0)[self.pick(5)]
        return 1 + self.pick(min(most, 40)) if kind == 1 else most - self.pick(most // 2 + 1)

    def counted(self, code: Callable[[], Body], shares: int = 1) -> Body:
        trips, step = self.trip_count(shares), (1, 1, 1, 1, 1, 2, 3, 4, -1, -1, -2, 7)[self.pick(12)]
        low = (
            (2**31 - 1 - (trips + 1) * abs(step), -trips, -(2**31) + abs(step))[self.pick(3)]
            if self.rarely(16)
            else self.pick(4) // 2
        )
        high = low + max(0, trips - 1) * abs(step)
        counter, label = Local(f"k{len(self.counters)}"), f"l{len(self.scopes)}"
        outer = self.trips
        self.trips *= max(1, trips)
        self.counters.append(Counter(counter, low, high))
        self.scopes.append((label, True))
        body = code()
        del self.scopes[-1], self.counters[-1]
        self.trips = outer
        needed = label if label in self.jumped_to else None
        self.jumped_to.discard(label)
        start, stop = (low, high + (trips > 0)) if step > 0 else (high, low - (trips > 0))
        bound: Expression = Const(stop)
        if self.rarely(8) and abs(stop) < 2**30:
            bound = Binary("sub" if step > 0 else "add", bound, self.parameter())
        elif step == 1 and self.rarely(8):
            test = Compare("less", counter, Const(stop - 1))
            stepped = Assign(counter.name, offset(counter, 1))
            return Assign(counter.name, Const(start - 1)), tree.DoWhile(test, (stepped, *body), needed)
        return (tree.For(counter.name, Const(start), bound, step, body, needed),)

    def sweep(self) -> Body:
        """A loop to vectorize: along arrays that may be one, at a small distance, and perhaps unrolled by hand."""
        type = self.one_of(self.swarm.arrays)
        target, source = self.root(type), self.root(self.one_of(self.swarm.arrays) if self.rarely(4) else type)
        counter, copies = Local(f"k{len(self.counters)}"), (1, 1, 2, 4, 8)[self.pick(5)]
        shifted = offset(counter, 1 + self.pick(4)), Binary("add", counter, self.parameter())
        written, read = self.one_of((counter, counter, *shifted)), self.one_of((counter, counter, *shifted))
        pattern = self.combined(counter, self.operand())
        total = self.one_of(self.profile.locals) if self.rarely(5) else None

        def element(array: Expression, index: Expression) -> tree.LoadElement:
            return tree.LoadElement(array, index if "checks" in self.features else masked(array, index))

        def lane(n: int) -> Statement:
            value = replace(pattern, left=element(source, offset(read, n)))
            return (
                self.assign(Binary("add", Local(total), value), total)
                if total
                else store(element(target, offset(written, n)), value)
            )

        body = tuple(map(lane, range(copies)))
        low, high = (
            self.pick(2),
            max(2, min(self.swarm.array_length - CELLS - copies, self.swarm.trips * copies // self.trips)),
        )
        if self.rarely(5):
            return (tree.For(counter.name, Const(high), Const(low), -copies, body),)
        return (tree.For(counter.name, Const(low), Const(high), copies, body),)
