"""What the checks found in one dump, for people and as JSON."""

from typing import Any, Final

from msgspec import Struct, field, to_builtins

from harness.dumps.judgement import Judgement
from harness.text import printable
from oracles.view import View
from oracles.violations import StaleRead, Violation, Witness, Witnessed

# Unknown reads and skipped graphs are all counted, but only so many of each are named.
MAX_NAMED: Final = 100
_MAX_PRINTED: Final = 5


def witness_of(violation: Violation) -> Witness | None:
    return violation.witness if isinstance(violation, Witnessed) else None


def _place_of_kill(view: View, witness: Witness) -> str:
    block = view.block_at[view.point[witness.killer]]
    return "kill in the read's block" if block == witness.path[-1] else "kill on the way"


class DumpViolation(Struct, frozen=True):
    """A violation, and where in a dump it is."""

    violation: Violation
    method: str
    phase: str
    #: The graph's position in the dump, from 0.
    graph: int
    #: What each node that the violation names is.
    labels: dict[int, str]
    #: Of a stale read: where the overlooked kill stands. A scheduler finds the two sorts by different code.
    place: str = ""

    @property
    def kind(self) -> str:
        return self.violation.kind

    def to_json(self) -> dict[str, Any]:
        where = {"method": self.method, "phase": self.phase, "graph": self.graph}
        return {**self.violation.to_json(), **where, "labels": to_builtins(self.labels, str_keys=True)}

    def lines(self) -> list[str]:
        return [
            f"{self.kind} in {self.method}, after {self.phase} (graph {self.graph})",
            f"  {self.violation.message}",
            *(f"  node {id}: {text}" for id, text in self.labels.items()),
        ]


class ReadCounts(Struct):
    reads: int = 0
    wrong: int = 0
    unknown: int = 0

    @property
    def right(self) -> int:
        return self.reads - self.wrong - self.unknown

    def add(self, other: "ReadCounts") -> None:
        self.reads += other.reads
        self.wrong += other.wrong
        self.unknown += other.unknown

    def to_json(self) -> dict[str, int]:
        return {"reads": self.reads, "right": self.right, "wrong": self.wrong, "unknown": self.unknown}

    def __str__(self) -> str:
        return f"{self.reads} reads: {self.right} right, {self.wrong} wrong, {self.unknown} unknown"


class GraphCounts(Struct):
    graphs: int = 0
    scheduled_graphs: int = 0
    floating_reads_in_scheduled_graphs: int = 0
    fresh_graphs: int = 0
    floating_reads_in_fresh_graphs: int = 0
    stale_graphs_with_floating_reads: int = 0
    violations_in_fresh_graphs: int = 0
    #: Reads under blocks that no longer fit their graph.
    out_of_date: int = 0
    #: Reads under blocks that fit, but that no scheduling phase is known to have just made.
    unknown_origin: int = 0
    #: Graphs that were due to be judged and could not be.
    skipped_graphs: int = 0
    #: Those that were judged. Only in C2 do stores move.
    stores: int = 0


class DumpReport(Struct):
    source: str
    size: int
    format: str | None = None
    counts: GraphCounts = field(default_factory=GraphCounts)
    schedule_check: ReadCounts = field(default_factory=ReadCounts)
    phase_check: ReadCounts = field(default_factory=ReadCounts)
    violations: list[DumpViolation] = []
    unknown_reads: list[dict[str, Any]] = []
    skipped: list[str] = []
    #: Why and where reading stopped early. The graphs before that place were judged.
    damage: str | None = None
    #: What the dump lacks for both checks to be exact, and the flag that adds it.
    advice: str | None = None

    @property
    def checked(self) -> bool:
        """Whether the dump let anything be called right or wrong."""
        return bool(self.violations or self.schedule_check.right or self.phase_check.right or self.counts.stores)

    def record(self, judgement: Judgement[Any], tally: ReadCounts) -> None:
        """Adds the judgement of the graph that was counted last."""
        graph, position = judgement.graph, self.counts.graphs - 1
        tally.add(ReadCounts(judgement.reads, judgement.wrong_reads, len(judgement.unknown)))
        for violation in judgement.violations:
            witness = witness_of(violation)
            named = (witness.read, witness.last_access, witness.killer) if witness else (violation.node,)
            labels = {id: graph.label(id) for id in named if id is not None and id in graph.nodes}
            place = _place_of_kill(judgement.view, violation.witness) if isinstance(violation, StaleRead) else ""
            self.violations.append(DumpViolation(violation, graph.method, graph.phase, position, labels, place))
        for read, why in list(judgement.unknown.items())[: MAX_NAMED - len(self.unknown_reads)]:
            self.unknown_reads.append(
                {
                    "node": read,
                    "method": graph.method,
                    "phase": graph.phase,
                    "graph": position,
                    "why": why,
                }
            )

    def skip(self, phase: str, why: str) -> None:
        self.counts.skipped_graphs += 1
        if len(self.skipped) < MAX_NAMED:
            self.skipped.append(f"graph {self.counts.graphs - 1} ({phase}): {why}")

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            **self.schedule_check.to_json(),
            "violations": [violation.to_json() for violation in self.violations],
            "phase_check": self.phase_check.to_json(),
            "unknown_reads": self.unknown_reads,
            "skipped": self.skipped,
            "damage": self.damage,
            "advice": self.advice,
            "format": self.format,
            "bytes": self.size,
            **to_builtins(self.counts),
        }

    def lines(self) -> list[str]:
        counts = self.counts
        details = [f"fresh schedules: {self.schedule_check}"] if counts.fresh_graphs else []
        if counts.stores:
            details[0] += f"; {counts.stores} stores"
        if self.phase_check.reads:
            details.append(f"FloatingReadPhase: {self.phase_check}")
        if counts.out_of_date or counts.unknown_origin:
            details.append(
                f"not judged: {counts.out_of_date} reads in out-of-date schedules, "
                f"{counts.unknown_origin} in schedules of unknown origin"
            )
        details += [f"skipped {why}" for why in self.skipped[:_MAX_PRINTED]]
        details += [
            f"unknown: read {read['node']} of graph {read['graph']}: {read['why']}"
            for read in self.unknown_reads[:_MAX_PRINTED]
        ]
        details += [line for violation in self.violations for line in violation.lines()]
        if self.advice:
            details.append(self.advice)
        if self.damage:
            details.append(f"damaged at {self.damage}")
        head = f"{self.source}: {counts.graphs} graphs, {counts.fresh_graphs} with a fresh schedule"
        return [printable(line) for line in (head, *(f"  {detail}" for detail in details))]
