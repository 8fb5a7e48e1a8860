"""One case of a search, through its test matrix: failures, divergences, scores, and what the case reached."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from harness.analysis.hazards import contexts
from harness.analysis.shapes import features_of
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import attribute
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.pipeline.divergence import Comparer, origins
from harness.targets.pipeline.executions import Executor
from harness.targets.pipeline.matrix import Matrix, Selection, matrices
from harness.targets.pipeline.observations import of_difference, of_failure, placed_worse
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, variant_of
from harness.targets.pipeline.support import Support
from harness.targets.target import HARNESS, Divergence, Failure, GraphResult, Job, Observation, Result, Score
from oracles.checks import judge_of
from oracles.graph import DECLARED_FORMS
from oracles.quality import best_blocks

# This share of the cases is executed, scored, and tried with the repairs of quality. A sample says enough of those.
_THOROUGH_ONE_IN: Final = 8


def run_matrix(job: Job, selection: Selection, runner: Runner) -> Result:
    support = Support(job.source, selection)
    chosen = [narrowed for matrix in matrices(selection, job.number) if (narrowed := support.narrowed(matrix))]
    if not chosen:
        return support.unsupported()
    thorough = not job.is_fast if job.number is None else (job.number >> 20) % _THOROUGH_ONE_IN == 0
    only_schedulers = bool(selection.schedulers) and not selection.phases
    compilation = Compilation(job.source, runner, trusts_reference=only_schedulers and not thorough)
    # Only execution sees what an outside phase or read elimination does to values.
    executes = thorough or selection.read_elimination or any(role == "phase" for role, _ in selection.externals)
    executor = Executor(compilation) if executes else None
    if selection.is_default and not selection.cross and not executes:
        chosen = [_each_alone(compilation, selection, matrix) for matrix in chosen]
    # An outside subject costs far more than its score does.
    is_scored = thorough or bool(selection.externals)
    seen: dict[Failure | Divergence, Observation] = {}
    reach, scores = _reach(compilation, chosen[0]), list[Score]()
    for matrix in chosen:
        found = [*_failures(compilation, matrix), *_divergences(compilation, matrix, thorough)]
        for setup in matrix.setups if is_scored or executes else ():
            run, reference = compilation.run(setup), compilation.run(_reference(setup))
            reads = None
            if executor and not run.violations:
                reads, wrong = _execute(executor, run, reference, (job.number or 0) >> 24)
                reach.update(executions=1, inconclusive=reads is None and not wrong)
                found += wrong
            if setup.form in DECLARED_FORMS:
                continue
            if selection.baseline and (worse := against_baseline(compilation, selection, setup)):
                found.append(worse)
            scores.append(Score(setup.row_name, setup.strategy, *_placed_best(run, reference), *(reads or ())))
        for observation in found:
            seen.setdefault(observation.what, observation)
        if any(isinstance(what, Failure) and what.kind == "timeout" for what in seen):
            break  # Each further variant would cost another timeout.
    status: Final = "failed" if any(isinstance(what, Failure) for what in seen) else "passed"
    graph = compilation.run(_reference(chosen[0].setups[0])).graph
    met = contexts(graph) if graph else []
    reach["hazards"] = len(met)
    compared = [(a.name, b.name) for matrix in chosen for a, b in matrix.pairs if selection.is_main_pair(a, b)]
    graphs = GraphResult(_unanswered(compilation, selection, support), (), reach, frozenset(met), scores, compared)
    counts = support.counts | _unproven(compilation, selection, support)
    return Result(status, list(seen.values()), counts=counts, shapes=features_of(compilation.graph), graphs=graphs)


def _each_alone(compilation: Compilation, selection: Selection, matrix: Matrix) -> Matrix:
    """Only old against new, and what can fail by itself: a phase that is right is not followed by a scheduler."""

    def can_fail(setup: Setup) -> bool:
        return setup.scheduler == REFERENCE and bool(compilation.floated(setup.phase).violations)

    setups = [setup for setup in matrix.setups if setup.phase == REFERENCE or can_fail(setup)]
    return Matrix(tuple(setups), tuple([pair for pair in matrix.pairs if selection.is_main_pair(*pair)]))


def against_baseline(compilation: Compilation, selection: Selection, setup: Setup) -> Observation | None:
    baseline = selection.baseline
    if baseline is None or setup.name == REFERENCE or setup.subject(baseline.role) != setup.name:
        return None
    return placed_worse(compilation, setup, replace(setup, **{baseline.role: baseline.name}))


def _unanswered(compilation: Compilation, selection: Selection, support: Support) -> dict[str, str]:
    unanswered = {name: "it takes none of the programs" for _, name in support.refusals}
    for name in [name for role, name in selection.externals if role == "phase" and name not in unanswered]:
        if (graph := compilation.floated(name).graph) and all(n.op != "floating_read" for n in graph.nodes.values()):
            unanswered[name] = "it floated no read"
    return unanswered


def _unproven(compilation: Compilation, selection: Selection, support: Support) -> dict[str, int]:
    phases = [name for role, name in selection.externals if role == "phase" and (role, name) not in support.refusals]
    verdicts = [(name, compilation.floated(name).verdict) for name in phases]
    return {f"{'tested and not proven' if v.tested else 'not judged'} for {name}": 1 for name, v in verdicts if v.note}


def _reference(setup: Setup) -> Setup:
    return replace(setup, phase=REFERENCE, scheduler=REFERENCE)


def _failures(compilation: Compilation, matrix: Matrix) -> Iterator[Observation]:
    wrong_phases = set()
    for setup in matrix.setups:
        run = compilation.run(setup)
        if run.blamed == "phase" and setup.phase not in wrong_phases:
            wrong_phases.add(setup.phase)
            run = compilation.run(replace(setup, scheduler=REFERENCE))
        elif run.blamed != "scheduler":
            continue
        yield of_failure(compilation, run.setup, attribute(compilation, run), run.violations)


def _divergences(compilation: Compilation, matrix: Matrix, with_causes: bool) -> Iterator[Observation]:
    if not matrix.pairs:
        return
    comparer = Comparer(compilation)
    for left, right in matrix.pairs:
        if found := comparer.diverge(left, right):
            worse = right if found.better == left.name else left
            causes = comparer.quality_defects(worse) if with_causes and found.cls == "quality" else []
            yield of_difference(left, right, found, causes)


def _placed_best(run: PipelineRun, reference: PipelineRun) -> tuple[int, int]:
    """Of how many reads, how many are right and stand where the `reference` pipeline's best block is."""
    if reference.graph is None:
        return 0, 0
    best = best_blocks(reference.graph, run.setup.strategy)
    wrong = {violation.node for violation in run.violations}
    if run.graph is None:
        # The phase is wrong and nothing was scheduled, so only the reads that it got wrong are known.
        return sum(not wrong.isdisjoint(origins(reference.graph, read)) for read in best), 0
    block_at, points = run.graph.derived(judge_of).view.block_at, run.reads
    if run.graph is not reference.graph:
        points = {o: at for read, at in points.items() if read not in wrong for o in origins(run.graph, read)}
    placed = [read in points and block_at[points[read]] == block and read not in wrong for read, block in best.items()]
    return len(best), sum(placed)


def _execute(
    executor: Executor, run: PipelineRun, reference: PipelineRun, row: int
) -> tuple[tuple[int, int] | None, list[Observation]]:
    """The reads that each of the two executes, or else the wrong result, or neither if it is inconclusive."""
    inputs = executor.standard_inputs(row)
    execution, baseline = executor.execute(run, inputs), executor.execute(reference, inputs)
    if execution is None:
        return None, []
    if execution.difference:
        what, variant = Failure(HARNESS, "wrong-result"), variant_of(run.setup)
        return None, [Observation(what=what, variant=variant, explanation=execution.difference)]
    return (execution.reads, baseline.reads) if baseline else (0, 0), []


def _reach(compilation: Compilation, matrix: Matrix) -> Counter[str]:
    is_control = any(setup.scheduler == "unaware" and setup.strategy != "earliest" for setup in matrix.setups)
    reach = Counter(control_cases=int(is_control))
    if graph := compilation.run(_reference(matrix.setups[0])).graph:
        judge = graph.derived(judge_of)
        movable = sum([judge.bounds.earliest(read) != judge.bounds.latest[read] for read in judge.view.reads])
        reach.update(nodes=len(graph.nodes), movable_reads=movable, immovable_cases=not movable)
    return reach
