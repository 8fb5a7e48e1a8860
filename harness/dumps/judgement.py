"""What a check says about one graph of a dump."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from oracles.view import View
from oracles.violations import Violation

#: Is told the title of each graph as it is read.
OnGraph = Callable[[str], None] | None


class Dumped(Protocol):
    """What reports need of a graph, in either format."""

    @property
    def method(self) -> str: ...

    @property
    def phase(self) -> str: ...

    @property
    def nodes(self) -> Container[int]: ...

    def label(self, id: int) -> str: ...


AnyGraph = TypeVar("AnyGraph", bound=Dumped)


class UnusableGraph(Exception):
    """The edges of a graph contradict each other, so no oracle can read it."""


class Judgement(Struct, Generic[AnyGraph], frozen=True):
    graph: AnyGraph
    view: View
    #: What a picture shows of each block.
    schedule: Mapping[int, Sequence[int]]
    reads: int
    wrong_reads: int
    violations: list[Violation]
    #: For each read that is neither right nor wrong, why.
    unknown: dict[int, str]
