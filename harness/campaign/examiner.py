"""Puts generated programs through the lineup, and tallies what is found.

Many programs find more than many runs of one program. So a case gets one strategy and one form, picked by a
number that the engine gives it. That number also picks the share of cases that the repaired subjects get in a
default run, and the share that is *studied*: executed, and tried with the repairs of quality.
"""

import time
from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from harness.campaign.plan import Plan
from harness.campaign.summary import DivergenceGroup, Example, Finding, Score
from harness.campaign.tally import EXAMPLES, Tally, examples_wanted, rank, smallest
from harness.generate.shapes import FeatureCounter
from harness.language import tree
from harness.language.printer import render
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import HARNESS, Failure, attribute
from harness.targets.pipeline.compilation import Compilation, Run
from harness.targets.pipeline.divergence import Comparer, origins
from harness.targets.pipeline.executions import Executor
from harness.targets.pipeline.matrix import Card, card
from harness.targets.pipeline.outline import signature
from harness.targets.pipeline.protocol import describe
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.checks import judge_of
from oracles.quality import best_blocks
from oracles.violations import leading

# Most faults need a read to sink, and the forms differ only where there are loops.
_WEIGHTS: Final = {"earliest": 1, "latest": 3, "latest-out-of-loops": 3, "open": 3, "memory-proxies": 1, "closed": 2}
_REPAIRED_ONE_IN: Final = 6
_STUDIED_ONE_IN: Final = 8


class Examiner:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        lineup = plan.lineup
        self._variants = [
            (strategy, form)
            for strategy in lineup.strategies
            for form in lineup.forms
            for _ in range(_WEIGHTS[strategy] * _WEIGHTS[form])
        ]
        # Only execution sees what an outside phase or read elimination does to values.
        self._always_executes = lineup.read_elimination or any(
            role == "phase" for setup in card(lineup, *self._variants[0]).setups for role, _ in setup.outsiders
        )
        self._reset()

    def take(self) -> Tally:
        """What has been found since the last call."""
        tally = self.tally
        for group in tally.groups():
            for example in group.examples:
                example.program = example.program or render(self._programs[example.index])
        tally.reach.features, tally.reach.feature_pairs = self._features.counts(), self._features.pairs()
        self._reset()
        return tally

    def _reset(self) -> None:
        self.tally = Tally()
        self._features = FeatureCounter()
        self._programs: dict[int, tree.Program] = {}

    def examine(self, program: tree.Program, index: int, number: int | None) -> set[Failure]:
        """With no `number`, the case gets every strategy and form."""
        self._program, self._index, self._size = program, index, tree.size(program)
        self._failures: set[Failure] = set()
        self._diverged: set[tuple[str, str, str]] = set()
        self.tally.cases += 1
        try:
            cards = list(self._cards(number))
            studied = number is None or (number >> 20) % _STUDIED_ONE_IN == 0
            only_schedulers = bool(self._plan.lineup.schedulers) and not self._plan.lineup.phases
            compilation = Compilation(program, self._runner, trusts_reference=only_schedulers and not studied)
            for each in cards:
                self._run_card(compilation, each, studied, row=(number or 0) >> 24)
                if any(failure.kind == "timeout" for failure in self._failures):
                    break  # Each further variant would cost another timeout.
            self._count_reach(compilation, cards)
        except Exception as error:
            self._record(Failure(HARNESS, "crash"), Setup(), describe(error), describe(error))
        return self._failures

    def offer_smaller(self, failure: Failure, program: tree.Program, index: int, number: int) -> bool:
        """Whether a shrunk form of the case at `index` still has its failure. It is no case of its own."""
        aside = Examiner(self._plan, self._runner)
        if failure not in aside.examine(program, index, number):
            return False
        finding = self.tally.findings[failure]
        finding.examples = smallest(finding.examples + aside.take().findings[failure].examples, EXAMPLES)
        return True

    def record_loss(self, program: tree.Program, index: int, kind: str, explanation: str) -> None:
        """A case that takes its worker down each time that it is tried."""
        self._program, self._index, self._size, self._failures = program, index, tree.size(program), set()
        self.tally.cases += 1
        setups = card(self._plan.lineup, *self._variants[-1]).setups
        self._record(Failure(HARNESS, kind), next((s for s in setups if s.outsiders), setups[0]), "", explanation)

    def _cards(self, number: int | None) -> Iterator[Card]:
        lineup = self._plan.lineup
        if number is not None:
            repaired = lineup.is_default and (number >> 12) % _REPAIRED_ONE_IN == 0
            yield card(lineup, *self._variants[number % len(self._variants)], repaired)
            return
        for variant in dict.fromkeys(reversed(self._variants)):
            yield card(lineup, *variant)
            if lineup.is_default:
                yield card(lineup, *variant, True)

    def _run_card(self, compilation: Compilation, card: Card, studied: bool, row: int) -> None:
        executor = Executor(compilation) if studied or self._always_executes else None
        wrong_phases = set()
        for setup in card.setups:
            run = compilation.run(setup)
            if run.blamed == "scheduler" or (run.blamed == "phase" and setup.phase not in wrong_phases):
                if run.blamed == "phase":
                    wrong_phases.add(setup.phase)
                    run = compilation.run(replace(setup, scheduler=REFERENCE))
                failure = attribute(compilation, run)
                outline = "" if failure.defects else signature(compilation, run)
                self._record(failure, run.setup, outline, leading(run.violations).message)
            reference = compilation.run(replace(setup, phase=REFERENCE, scheduler=REFERENCE))
            score = self._score(compilation.run(setup), reference)
            if executor and not run.violations:
                self._execute(executor, run, reference, score, row)

        comparer = Comparer(compilation)
        for left, right in card.pairs:
            found = comparer.diverge(left, right)
            if found is None or (key := (*found.subjects, found.cls)) in self._diverged:
                continue
            self._diverged.add(key)
            group = self.tally.divergences.get(key)
            if group is None:
                group = self.tally.divergences[key] = DivergenceGroup(subjects=list(found.subjects), cls=found.cls)
            self._count(group, left, right)
            if found.better:
                group.better[found.better] = group.better.get(found.better, 0) + 1
            if studied and found.cls == "quality":
                for defect in comparer.quality_defects(right if found.better == left.name else left):
                    group.defects[defect] = group.defects.get(defect, 0) + 1

    def _score(self, run: Run, reference: Run) -> Score:
        """A read is placed best if it is right and where the `reference` pipeline's best block is."""
        key = run.setup.name, run.setup.strategy
        score = self.tally.scores.get(key) or self.tally.scores.setdefault(key, Score(*key))
        if reference.graph is None:
            return score
        best = best_blocks(reference.graph, run.setup.strategy)
        wrong = {violation.node for violation in run.violations}
        if run.graph is None:
            # The phase is wrong and nothing was scheduled, so only the reads that it got wrong are known.
            score.reads += sum(not wrong.isdisjoint(origins(reference.graph, read)) for read in best)
            return score
        score.reads += len(best)
        block_at, points = run.graph.derived(judge_of).view.block_at, run.reads
        if run.graph is not reference.graph:
            points = {o: at for read, at in points.items() if read not in wrong for o in origins(run.graph, read)}
        for read, block in best.items():
            score.placed_best += read in points and block_at[points[read]] == block and read not in wrong
        return score

    def _execute(self, executor: Executor, run: Run, reference: Run, score: Score, row: int) -> None:
        inputs = executor.standard_inputs(row)
        execution, baseline = executor.execute(run, inputs), executor.execute(reference, inputs)
        self.tally.reach.executions += 1
        if execution is None:
            self.tally.reach.inconclusive += 1
        elif execution.difference:
            self._record(Failure(HARNESS, "wrong-result"), run.setup, run.setup.name, execution.difference)
        elif baseline:
            score.executed += execution.reads
            score.executed_by_reference += baseline.reads

    def _record(self, failure: Failure, setup: Setup, outline: str, explanation: str = "") -> None:
        if failure in self._failures:
            return
        self._failures.add(failure)
        finding = self.tally.findings.get(failure)
        if finding is None:
            finding = self.tally.findings[failure] = Finding(
                subject=failure.subject,
                kind=failure.kind,
                defects=list(failure.defects),
                new=not failure.defects,
                first_seen_seconds=round(time.time() - self._plan.started, 2),
                first_seen_case=self._index,
            )
        self._count(finding, setup, None, outline, explanation)

    def _count(
        self,
        group: Finding | DivergenceGroup,
        setup: Setup,
        other: Setup | None,
        outline: str = "",
        explanation: str = "",
    ) -> None:
        group.count += 1
        example = Example(
            size=self._size,
            index=self._index,
            engine=self._plan.engine,
            seed=self._plan.seed,
            setup=setup,
            other=other,
            in_pipeline=other is None and REFERENCE not in (setup.phase, setup.scheduler),
            signature=outline,
            statements=self._size,
            explanation=explanation,
        )
        wanted = examples_wanted(group)
        if outline or len(group.examples) < wanted or rank(example) < rank(group.examples[-1]):
            group.examples = smallest([*group.examples, example], wanted)
            self._programs[self._index] = self._program

    def _count_reach(self, compilation: Compilation, cards: list[Card]) -> None:
        reach, first = self.tally.reach, cards[0].setups[0]
        reach.statements += self._size
        if self._plan.engine == "random":
            reach.control_cases += any(s.scheduler == "unaware" and s.strategy != "earliest" for s in cards[0].setups)
        self._features.count(compilation.graph)
        if graph := compilation.run(replace(first, phase=REFERENCE, scheduler=REFERENCE)).graph:
            judge = graph.derived(judge_of)
            movable = sum([judge.bounds.earliest(read) != judge.bounds.latest[read] for read in judge.view.reads])
            reach.nodes += len(graph.nodes)
            reach.movable_reads += movable
            reach.immovable_cases += not movable
