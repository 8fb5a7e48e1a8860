"""The three stages of one compilation.

Each keeps its results, and makes equal ones one object that is judged once, so more setups cost little more.
"""

from collections.abc import Callable
from functools import cached_property, partial

from harness.subjects.analysis.cleanup import clean_up, in_form
from harness.subjects.analysis.locations import with_calls_killing_any, with_located_states
from harness.subjects.analysis.read_elimination import eliminate_reads
from harness.subjects.catalogue import HISTORICAL, built_in
from harness.targets.pipeline.irreducible import with_side_entries
from harness.targets.pipeline.memory_ssa import with_floating_writes
from harness.targets.pipeline.runner import Runner, SubjectFailed
from oracles.checks import PhaseVerdict, check_graph, judge_of, judge_phase
from oracles.graph import DECLARED_FORMS, Form, Graph, Schedule, Strategy, forms_needed
from oracles.schedule_judge import Verdict
from oracles.violations import Violation


class Floated:
    """A phase's result before clean-up, judged when someone asks. There is no graph if the phase did not answer."""

    def __init__(self, graph: Graph | None, judge: Callable[[], PhaseVerdict]) -> None:
        self.graph, self._judge = graph, judge

    @cached_property
    def verdict(self) -> PhaseVerdict:
        return self._judge()

    @property
    def violations(self) -> list[Violation]:
        return self.verdict.violations


class Floating:
    def __init__(self, graph: Graph, runner: Runner) -> None:
        self._graph, self._runner = graph, runner
        self._by_phase: dict[str, Floated] = {}
        self._distinct: list[tuple[Graph, Floated]] = []

    def result(self, phase: str) -> Floated:
        if phase not in self._by_phase:
            self._by_phase[phase] = self._float(phase)
        return self._by_phase[phase]

    def _float(self, phase: str) -> Floated:
        known = built_in("phase", phase)
        from_2012 = known is not None and known.base in HISTORICAL
        before = self._graph.derived(with_calls_killing_any) if from_2012 else self._graph
        try:
            after = self._runner.float_reads(phase, before)
        except SubjectFailed as failure:
            return Floated(None, partial(PhaseVerdict, [failure.violation]))
        for given, floated in self._distinct:
            if given is before and floated.graph and floated.graph.nodes == after.nodes:
                return floated
        floated = Floated(after, partial(judge_phase, before, after, is_built_in=known is not None))
        self._distinct.append((before, floated))
        return floated


class CleanUp:
    def __init__(self, is_clean: bool) -> None:
        self._is_clean = is_clean
        self._prepared: dict[tuple[Graph, Form, bool], Graph] = {}

    def prepared(self, floated: Graph, form: Form, read_elimination: bool = False) -> Graph:
        """A phase's result as a scheduler receives it."""
        key = floated, form, read_elimination
        if key not in self._prepared:
            if form in DECLARED_FORMS:
                graph = _in_declared_form(self.prepared(floated, "open", read_elimination), form)
            elif form != "closed":
                closed = self.prepared(floated, "closed", read_elimination)
                graph = self._prepared.get((closed, form, False)) or in_form(closed, form)
                self._prepared[closed, form, False] = graph = self._shared(graph)
            elif read_elimination:
                graph = self._shared(eliminate_reads(self.prepared(floated, "closed")))
            else:
                graph = self._shared(with_located_states(floated if self._is_clean else clean_up(floated)))
            self._prepared[key] = graph
        return self._prepared[key]

    def _shared(self, graph: Graph) -> Graph:
        return next((known for known in self._prepared.values() if known is graph or known.nodes == graph.nodes), graph)


def _in_declared_form(graph: Graph, form: Form) -> Graph:
    """A graph that is of version 4 already stays as it is."""
    if graph.derived(forms_needed):
        return graph
    if "irreducible" in DECLARED_FORMS[form]:
        graph = with_side_entries(graph)
    if "floating-writes" in DECLARED_FORMS[form]:
        graph = with_floating_writes(graph)
    faults = graph.derived(check_graph)
    assert not faults, f"the {form} form is wrong, and no scheduler is to blame: {faults[0].message}"
    return graph


class Scheduling:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._by_scheduler: dict[tuple[Graph, str, Strategy], tuple[Schedule | None, Verdict]] = {}
        self._distinct: dict[Graph, list[tuple[Schedule, Verdict]]] = {}

    def result(self, graph: Graph, scheduler: str, strategy: Strategy) -> tuple[Schedule | None, Verdict]:
        key = graph, scheduler, strategy
        if key not in self._by_scheduler:
            try:
                self._by_scheduler[key] = self._judged(graph, self._runner.schedule(scheduler, graph, strategy))
            except SubjectFailed as failure:
                self._by_scheduler[key] = None, Verdict([failure.violation], {})
        return self._by_scheduler[key]

    def _judged(self, graph: Graph, schedule: Schedule) -> tuple[Schedule, Verdict]:
        distinct = self._distinct.setdefault(graph, [])
        for judged in distinct:
            if judged[0] == schedule:
                return judged
        distinct.append((schedule, graph.derived(judge_of).judge(schedule)))
        return distinct[-1]
