"""What either check says about one graph of a dump."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from harness.targets.graal.dumps.bgv import DumpGraph
from oracles.view import View
from oracles.violations import Violation


class Judgement(Struct, frozen=True):
    graph: DumpGraph
    view: View
    #: What a picture shows of each block.
    schedule: Mapping[int, Sequence[int]]
    reads: int
    wrong_reads: int
    violations: list[Violation]
    #: For each read that is neither right nor wrong, why.
    unknown: dict[int, str]
