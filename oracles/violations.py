"""Each way of being wrong, as a value. `kind` is the public name that groups several of them."""

from collections.abc import Iterable
from typing import Any, ClassVar, Final

from msgspec import Struct, to_builtins

# A run is filed under the first of these that it shows.
KINDS: Final = (
    "crash",
    "timeout",
    "malformed",
    "wrong-last-access",
    "wrong-check",
    "not-loop-closed",
    "placement",
    "dominance-chain",
    "order",
    "wrong-store",
    "stale-read",
    "wrong-result",
)


class Violation(Struct, frozen=True):
    """Something wrong, and the node at which it shows, if there is one."""

    kind: ClassVar[str]
    node: int | None

    @property
    def message(self) -> str:
        raise NotImplementedError

    @property
    def explanation(self) -> str:
        """The message, followed by what the search for inputs found."""
        return self.message

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "message": self.message, "witness": None, **to_builtins(self)}


def leading(violations: Iterable[Violation]) -> Violation:
    """The violation under which a run is filed."""
    return min(violations, key=lambda violation: KINDS.index(violation.kind))


def source_name(location: str) -> str:
    """As programs write it. The names of heap locations have marks of their own."""
    return location if location.startswith((".", "$")) or location.endswith("]") else f"@{location}"


class Witness(Struct, frozen=True):
    """Control follows `path`, a list of blocks, from `last_access` past `killer` to `read`, which may be a store too.

    `inputs` are parameter values on which the fault changes what the program does, and `outcome` says how.
    """

    read: int
    location: str
    last_access: int
    killer: int
    path: tuple[int, ...]
    inputs: dict[str, int] | None = None
    outcome: str | None = None

    @property
    def route(self) -> str:
        return " > ".join(f"B{block}" for block in self.path)


class Witnessed(Violation, frozen=True):
    """A fault that one path shows."""

    witness: Witness

    @property
    def explanation(self) -> str:
        return f"{self.message}; {self.witness.outcome or 'no inputs were found that show it'}"


class BadShape(Violation, frozen=True):
    """A node breaks a rule of the graph format, so nothing else about the graph can be judged."""

    kind = "malformed"
    cause: str

    @property
    def message(self) -> str:
        return self.cause if self.node is None else f"node {self.node}: {self.cause}"


class PhiArity(Violation, frozen=True):
    kind = "malformed"
    inputs: int
    ends: int

    @property
    def message(self) -> str:
        return f"node {self.node}: the phi has {self.inputs} inputs, but its merge has {self.ends} ends"


class Cycle(Violation, frozen=True):
    kind = "malformed"

    @property
    def message(self) -> str:
        return f"node {self.node}: it depends on itself other than through a phi"


class InputDoesNotDominate(Violation, frozen=True):
    kind = "malformed"
    input: int

    @property
    def message(self) -> str:
        return f"node {self.node}: its input {self.input} does not dominate this use"


class WrongAnchor(Violation, frozen=True):
    """The anchors of floating writes say where the program has them, so a schedule that leaves them there is right."""

    kind = "malformed"
    cause: str

    @property
    def message(self) -> str:
        return f"with each floating write at its anchor, {self.cause}"


class MissingProxy(Violation, frozen=True):
    kind = "not-loop-closed"
    input: int
    loop: int

    @property
    def message(self) -> str:
        return f"node {self.node} uses {self.input} outside loop {self.loop} without a proxy"


class WrongLastAccess(Witnessed, frozen=True):
    kind = "wrong-last-access"

    @property
    def message(self) -> str:
        w = self.witness
        return (
            f"the memory graph gives read {w.read} of {source_name(w.location)} the last access {w.last_access}, "
            f"but node {w.killer} kills it later, on the path {w.route}"
        )


class WrongCheck(Violation, frozen=True, kw_only=True):
    """A phase mishandled a guard or a check. `inputs` and `outcome` say how execution confirmed it."""

    kind = "wrong-check"
    inputs: dict[str, int] | None = None
    outcome: str | None = None

    @property
    def mistake(self) -> str:
        raise NotImplementedError

    @property
    def message(self) -> str:
        return f"{self.mistake}; {self.outcome}" if self.outcome else self.mistake


class CheckLost(WrongCheck, frozen=True):
    escape: int

    @property
    def mistake(self) -> str:
        return f"the phase dropped or delayed check {self.node}: node {self.escape} can run before anything tests it"


class CheckMoved(WrongCheck, frozen=True):
    @property
    def mistake(self) -> str:
        return f"the phase moved, altered or added check {self.node}, which throws and must keep its place"


class GuardInvented(WrongCheck, frozen=True):
    @property
    def mistake(self) -> str:
        return f"the phase lets guard {self.node} run where the program has no guard of its condition"


class ReadUnguarded(WrongCheck, frozen=True):
    guard: int

    @property
    def mistake(self) -> str:
        return f"the phase lets node {self.node} rise above its guard {self.guard}"


class Lost(Violation, frozen=True):
    kind = "placement"

    @property
    def message(self) -> str:
        return f"node {self.node} is needed but is in no block"


class Doubled(Violation, frozen=True):
    kind = "placement"

    @property
    def message(self) -> str:
        return f"node {self.node} is listed more than once"


class ReadRepeated(Violation, frozen=True):
    kind = "placement"
    first: int
    second: int

    @property
    def message(self) -> str:
        return f"read {self.node} can run twice with no back edge between, in B{self.first} and then B{self.second}"


class Invented(Violation, frozen=True):
    kind = "placement"
    what: str

    @property
    def message(self) -> str:
        return f"the schedule names {self.node}, which is no {self.what} of the graph"


class Moved(Violation, frozen=True):
    """A fixed node, phi or proxy is not where control flow puts it."""

    kind = "placement"
    block: int

    @property
    def message(self) -> str:
        return f"node {self.node} has a fixed place, and is out of it in B{self.block}"


class AfterBlockEnd(Violation, frozen=True):
    kind = "placement"
    block: int

    @property
    def message(self) -> str:
        return f"node {self.node} is listed after control has left B{self.block}"


class BrokenChain(Violation, frozen=True):
    kind = "dominance-chain"
    upperbound: int
    earliest: int
    optimal: int
    latest: int

    @property
    def message(self) -> str:
        return (
            f"read {self.node} breaks upperbound B{self.upperbound} dom earliest B{self.earliest} "
            f"dom optimal B{self.optimal} dom latest B{self.latest}"
        )


class InputAfterUse(Violation, frozen=True):
    kind = "order"
    input: int

    @property
    def message(self) -> str:
        return f"node {self.node} can run before its input {self.input}"


class StoreMissed(Violation, frozen=True):
    kind = "wrong-store"
    user: int

    @property
    def message(self) -> str:
        return f"node {self.user} needs store {self.node}, but can be reached without it"


class StaleStore(Witnessed, frozen=True):
    kind = "wrong-store"

    @property
    def message(self) -> str:
        w = self.witness
        return (
            f"store {self.node} to {source_name(w.location)} must follow its last access {w.last_access}, "
            f"but runs after node {w.killer} has killed it, on the path {w.route}"
        )


class StoreRepeated(Witnessed, frozen=True):
    kind = "wrong-store"

    @property
    def message(self) -> str:
        w = self.witness
        return (
            f"store {self.node} to {source_name(w.location)} must run once after its last access {w.last_access}, "
            f"but can run again, on the path {w.route}"
        )


class StrayStore(Witnessed, frozen=True):
    """The witness's `read` is the node that must not see the store."""

    kind = "wrong-store"

    @property
    def message(self) -> str:
        w = self.witness
        return (
            f"node {w.read} must find {source_name(w.location)} as node {w.last_access} left it, "
            f"but store {self.node} runs between them, on the path {w.route}"
        )


class StaleRead(Witnessed, frozen=True):
    kind = "stale-read"

    @property
    def message(self) -> str:
        w = self.witness
        return (
            f"read {w.read} of {source_name(w.location)} must see its last access {w.last_access}, "
            f"but runs after node {w.killer} has killed it, on the path {w.route}"
        )


class WrongResult(Violation, frozen=True):
    kind = "wrong-result"
    inputs: dict[str, int]
    outcome: str

    @property
    def message(self) -> str:
        return f"{self.outcome}, and no static oracle explains it"


class BehaviourChanged(Violation, frozen=True):
    """The graphs before and after a phase do different things on these inputs."""

    kind = "wrong-result"
    inputs: dict[str, int]
    outcome: str

    @property
    def message(self) -> str:
        return self.outcome


class Crash(Violation, frozen=True):
    kind = "crash"
    error: str

    @property
    def message(self) -> str:
        return self.error


class Timeout(Violation, frozen=True):
    kind = "timeout"
    seconds: float

    @property
    def message(self) -> str:
        return f"no answer within {self.seconds:g} s"
