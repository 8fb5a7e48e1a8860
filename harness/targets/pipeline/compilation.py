"""One program or graph through the pipeline: phase, clean-up, scheduler, and the oracles after each."""

from msgspec import Struct

from harness.language.lowering import lower
from harness.language.lowering.overlaps import with_overlaps_listed
from harness.language.tree import Program
from harness.subjects.catalogue import REFERENCE, Role, built_in
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, form_for
from harness.targets.pipeline.stages import CleanUp, Floated, Floating, Scheduling
from harness.targets.target import Source
from oracles.checks import PhaseVerdict
from oracles.graph import Graph, Schedule, forms_needed
from oracles.violations import Violation


class PipelineRun(Struct, frozen=True):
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
    """Whether it is past the phase, as every graph of version 4 is."""
    ops = {node.op for node in graph.nodes.values()}
    return bool(ops & {"floating_read", "memory_phi", "memory_proxy"} or graph.derived(forms_needed))


class Compilation:
    """A graph whose reads have already floated goes straight to the scheduler. A graph must be well-formed."""

    def __init__(self, source: Source, runner: Runner, *, trusts_reference: bool = False) -> None:
        """With `trusts_reference`, that phase is judged only if a scheduler fails on its result."""
        self.source, self.runner = source, runner
        self.graph = lower(source) if isinstance(source, Program) else with_overlaps_listed(source)
        self.skips_phase = not isinstance(source, Program) and has_floated(source)
        self._trusted = REFERENCE if trusts_reference else None
        self._floating = Floating(self.graph, runner)
        self.prepared = CleanUp(is_clean=self.skips_phase).prepared
        self._scheduling = Scheduling(runner)
        self._runs: dict[Setup, PipelineRun] = {}

    def run(self, setup: Setup) -> PipelineRun:
        run = self._runs.get(setup)
        if run is None:
            floated = self.floated(setup.phase)
            if floated.graph and (setup.phase == self._trusted or not floated.violations):
                run = self.schedule(floated.graph, setup)
            if run is None or (run.violations and floated.violations):
                run = PipelineRun(setup, floated.violations, "phase")
            self._runs[setup] = run
        return run

    def floated(self, phase: str) -> Floated:
        return Floated(self.graph, lambda: PhaseVerdict([])) if self.skips_phase else self._floating.result(phase)

    def optimised(self, phase: str) -> Graph | None:
        """The result of an outside phase that did more than the static rules can follow."""
        floated = None if built_in("phase", phase) else self.floated(phase)
        return floated.graph if floated and floated.verdict.tested is not None else None

    def schedule(self, floated: Graph, setup: Setup) -> PipelineRun:
        """The stages after the phase."""
        graph = self.prepared(floated, form_for(setup.scheduler, setup.form), setup.read_elimination)
        answer, verdict = self._scheduling.result(graph, setup.scheduler, setup.strategy)
        return PipelineRun(
            setup, verdict.violations, "scheduler" if verdict.violations else None, graph, answer, verdict.reads
        )
