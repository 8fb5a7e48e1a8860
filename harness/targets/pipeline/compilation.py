"""One program or graph through the pipeline: phase, clean-up, scheduler, and the oracles after each.

Each stage's result is kept, and equal results are judged once, so many setups cost little more than one.
"""

from msgspec import Struct

from harness.language.lowering import lower
from harness.language.tree import Program
from harness.subjects.analysis.cleanup import clean_up, in_form
from harness.subjects.analysis.locations import with_calls_killing_any, with_located_states
from harness.subjects.analysis.read_elimination import eliminate_reads
from harness.subjects.catalogue import OPEN_FORM_ONLY, REFERENCE, Role, built_in
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from harness.targets.process import SubjectFailed
from oracles.checks import check_phase, judge_of
from oracles.graph import Form, Graph, Schedule, Strategy
from oracles.phase_judge import judge_phase
from oracles.schedule_judge import Verdict
from oracles.violations import Violation

Source = Program | Graph


class Floated(Struct, frozen=True):
    """A phase's result before clean-up. There is no graph if the phase did not answer."""

    graph: Graph | None
    violations: list[Violation]


class Run(Struct, frozen=True):
    """Blame goes to the first stage that is wrong, and nothing runs after it."""

    setup: Setup
    violations: list[Violation]
    blamed: Role | None = None
    #: What the scheduler received, and what it answered.
    graph: Graph | None = None
    schedule: Schedule | None = None
    #: The point, in the view of `graph`, at which each floating read stands.
    reads: dict[int, int] = {}


def has_floated(graph: Graph) -> bool:
    return any(node.op in ("floating_read", "memory_phi", "memory_proxy") for node in graph.nodes.values())


class Compilation:
    """A graph whose reads have already floated goes straight to the scheduler. A graph must be well-formed."""

    def __init__(self, source: Source, runner: Runner, *, trusts_reference: bool = False) -> None:
        """With `trusts_reference`, that phase is judged only once a scheduler has failed on its result."""
        self.source = source
        self.graph = lower(source) if isinstance(source, Program) else source
        self.skips_phase = not isinstance(source, Program) and has_floated(source)
        self._runner = runner
        self._trusts_reference = trusts_reference
        self._floated: dict[str, Floated] = {}
        self._judged_phases: list[tuple[Graph, Floated]] = []
        self._prepared: dict[tuple[Graph, Form, bool], Graph] = {}
        self._scheduled: dict[tuple[Graph, str, Strategy], tuple[Schedule | None, Verdict]] = {}
        self._verdicts: dict[Graph, list[tuple[Schedule, Verdict]]] = {}
        self._runs: dict[Setup, Run] = {}

    def run(self, setup: Setup) -> Run:
        run = self._runs.get(setup)
        if run is None:
            floated = self.floated(setup.phase)
            if floated.graph is None or floated.violations:
                run = Run(setup, floated.violations, "phase")
            else:
                run = self.schedule(floated.graph, setup)
                if run.violations and self._trusts_reference and setup.phase == REFERENCE:
                    self._trusts_reference = False
                    if faults := judge_phase(self.graph, floated.graph):
                        self._floated[REFERENCE], run = Floated(floated.graph, faults), Run(setup, faults, "phase")
            self._runs[setup] = run
        return run

    def floated(self, phase: str) -> Floated:
        if phase not in self._floated:
            self._floated[phase] = Floated(self.graph, []) if self.skips_phase else self._float(phase)
        return self._floated[phase]

    def schedule(self, floated: Graph, setup: Setup) -> Run:
        """The stages after the phase."""
        known = built_in("scheduler", setup.scheduler)
        form = "open" if known and known.base in OPEN_FORM_ONLY else setup.form
        graph = self.prepared(floated, form, setup.read_elimination)
        key = graph, setup.scheduler, setup.strategy
        if key not in self._scheduled:
            try:
                schedule = self._runner.schedule(setup.scheduler, graph, setup.strategy)
                self._scheduled[key] = self._judge(graph, schedule)
            except SubjectFailed as failure:
                self._scheduled[key] = None, Verdict([failure.violation], {})
        answer, verdict = self._scheduled[key]
        return Run(setup, verdict.violations, "scheduler" if verdict.violations else None, graph, answer, verdict.reads)

    def prepared(self, floated: Graph, form: Form, read_elimination: bool = False) -> Graph:
        """The phase's result as a scheduler receives it. Equal graphs are one object."""
        key = floated, form, read_elimination
        if key not in self._prepared:
            if form != "closed":
                closed = self.prepared(floated, "closed", read_elimination)
                graph = self._prepared.get((closed, form, False)) or in_form(closed, form)
                self._prepared[closed, form, False] = graph = self._shared(graph)
            elif read_elimination:
                graph = self._shared(eliminate_reads(self.prepared(floated, "closed")))
            else:
                graph = self._shared(with_located_states(floated if self.skips_phase else clean_up(floated)))
            self._prepared[key] = graph
        return self._prepared[key]

    def _shared(self, graph: Graph) -> Graph:
        for known in self._verdicts:
            if known is graph or known.nodes == graph.nodes:
                return known
        self._verdicts[graph] = []
        return graph

    def _float(self, phase: str) -> Floated:
        known = built_in("phase", phase)
        from_2012 = known is not None and known.base != REFERENCE
        before = self.graph.derived(with_calls_killing_any) if from_2012 else self.graph
        try:
            after = self._runner.float_reads(phase, before)
        except SubjectFailed as failure:
            return Floated(None, [failure.violation])
        if self._trusts_reference and phase == REFERENCE:
            return Floated(after, [])
        for judged_from, judged in self._judged_phases:
            if judged_from is before and judged.graph and judged.graph.nodes == after.nodes:
                return judged
        floated = Floated(after, judge_phase(before, after) if known else check_phase(before, after))
        self._judged_phases.append((before, floated))
        return floated

    def _judge(self, graph: Graph, schedule: Schedule) -> tuple[Schedule, Verdict]:
        for judged in self._verdicts[graph]:
            if judged[0] == schedule:
                return judged
        judged = schedule, graph.derived(judge_of).judge(schedule)
        self._verdicts[graph].append(judged)
        return judged
