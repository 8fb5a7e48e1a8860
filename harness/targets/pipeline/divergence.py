"""Where two setups treat a read differently, and which of them is better.

A scheduler treats a read by where it puts it among the fixed nodes, and a phase by the last access that it names
after clean-up. Reads are matched by the fixed reads that they stand for.
"""

from msgspec import Struct
from msgspec.structs import replace

from harness.subjects.catalogue import REFERENCE, Role, built_in, name_of, quality_repairs
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.pipeline.setups import Setup
from harness.targets.target import DivergenceClass
from harness.text import plural
from oracles.graph import DECLARED_FORMS, Graph, forms_needed
from oracles.graph_view import view_of
from oracles.quality import best_blocks, block_cost
from oracles.violations import leading

# For each read: the point of the source graph at which it is, and a cost by which less is better.
_Treatment = dict[int, tuple[int, tuple[int, ...]]]


class Difference(Struct, frozen=True):
    subjects: tuple[str, str]
    cls: DivergenceClass
    #: The side that is right, or that places more reads better, if either is.
    better: str | None
    reads: tuple[int, ...]

    @property
    def explanation(self) -> str:
        reads = f" on {plural('read', len(self.reads))} {', '.join(map(str, self.reads))}" if self.reads else ""
        outcome = {
            "miscompile": f"only {self.better} is right" if self.better else "both are wrong",
            "crash": f"only {self.better} answers rightly" if self.better else "neither answers rightly",
            "quality": f"both are right, and {self.better} is better",
            "neutral": "both are right, and neither is better",
        }[self.cls]
        return f"{' and '.join(self.subjects)} differ{reads}: {outcome}"


class Comparer:
    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._source_point = compilation.graph.derived(view_of).point
        self._treatments: dict[tuple[int, object], _Treatment] = {}

    def diverge(self, left: Setup, right: Setup) -> Difference | None:
        if left.form in DECLARED_FORMS or self._compilation.graph.derived(forms_needed):
            return None  # No place is defined as best in a graph of version 4, and the other side may not take one.
        one, other = self._compilation.run(left), self._compilation.run(right)
        names = left.name, right.name
        if one.violations or other.violations:
            return _by_violations(names, one, other)
        if left.phase != right.phase and any(self._compilation.optimised(side.phase) for side in (left, right)):
            return None  # Its nodes need not be the source's, so reads have no positions to compare.
        if left.scheduler == right.scheduler:
            these, those = self._last_accesses(left), self._last_accesses(right)
        elif one.schedule is other.schedule:
            return None
        else:
            shared = one.graph is other.graph
            these, those = self._places(one, shared), self._places(other, shared)
        reads = tuple([read for read in these if read in those and these[read][0] != those[read][0]])
        if not reads:
            return None
        lead = sum([(these[read][1] < those[read][1]) - (those[read][1] < these[read][1]) for read in reads])
        return Difference(names, "quality" if lead else "neutral", names[lead < 0] if lead else None, reads)

    def quality_defects(self, setup: Setup) -> list[str]:
        """The "too early" and "imprecise" defects whose repair makes this run better."""
        role: Role = "scheduler" if setup.phase == REFERENCE else "phase"
        known = built_in(role, setup.subject(role))
        causes = []
        for defect in quality_repairs(known.base) if known else ():
            assert known is not None
            repaired = replace(setup, **{role: name_of(known.base, known.repairs | {defect})})
            found = self.diverge(setup, repaired)
            if found and found.cls == "quality" and found.better == repaired.name:
                causes.append(defect.value)
        return causes

    def _places(self, run: PipelineRun, against_best: bool) -> _Treatment:
        key = id(run.schedule), (run.setup.strategy, against_best)
        if key not in self._treatments:
            graph, strategy = run.graph, run.setup.strategy
            assert graph is not None
            view, best = graph.derived(view_of), best_blocks(graph, strategy) if against_best else {}
            treatment = self._treatments[key] = {}
            source_point = view.point if self._compilation.optimised(run.setup.phase) else self._source_point
            for read, point in run.reads.items():
                block = view.block_at[point]
                while view.node_at[point] not in source_point:  # An anchor that a phase left.
                    point -= 1
                cost = (block != best.get(read), *block_cost(graph, strategy, block))
                for origin in origins(graph, read):
                    treatment[origin] = source_point[view.node_at[point]], cost
        return self._treatments[key]

    def _last_accesses(self, setup: Setup) -> _Treatment:
        floated = self._compilation.floated(setup.phase).graph
        assert floated is not None
        graph = self._compilation.prepared(floated, "closed")
        key = id(graph), None
        if key not in self._treatments:
            treatment = self._treatments[key] = {}
            for read, node in graph.nodes.items():
                if node.op == "floating_read" and node.last_access is not None:
                    access = graph.nodes[node.last_access]
                    owner = next(id for id in (access.merge, access.exit, access.id) if id is not None)
                    # Both last accesses dominate the read, so the earlier one leaves it more room.
                    point = self._source_point[owner]
                    treatment.update(dict.fromkeys(origins(graph, read), (point, (point,))))
        return self._treatments[key]


def origins(graph: Graph, read: int) -> tuple[int, ...]:
    """The fixed reads that a floating read stands for."""
    return graph.nodes[read].replaces or (read,)


def _by_violations(names: tuple[str, str], one: PipelineRun, other: PipelineRun) -> Difference | None:
    these, those = ({(v.kind, v.node) for v in run.violations} for run in (one, other))
    if these == those:
        return None
    crashed = any(run.violations and leading(run.violations).kind in ("crash", "timeout") for run in (one, other))
    reads = {v.node for run in (one, other) for v in run.violations if v.kind in ("stale-read", "wrong-last-access")}
    better = None if these and those else names[bool(these)]
    return Difference(names, "crash" if crashed else "miscompile", better, tuple(sorted(filter(None, reads))))
