"""The experiments that find a bug's signature: its reduced case with small changes, and programs of every sort."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from msgspec.structs import replace

from harness.campaign.known import is_unexplained
from harness.campaign.plan import Plan
from harness.campaign.reruns import Reruns, failure_in, trial_of
from harness.dedup.constructs import without
from harness.dedup.examination import Trial, generalize, without_accidents
from harness.dedup.signature import Signature, hiding_any
from harness.engines.random import Random
from harness.generate.choices import seeded
from harness.generate.mutate import mutate
from harness.language.features import features_of
from harness.language.tree import Program
from harness.replay.accepted import AcceptedBug
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Observation, Variant

_MUTANTS: Final = 200
# The same programs serve in every run, so that a bug gets the same signature.
_SEED: Final = 0x5EED
_BACKGROUND: Final = range(300)


class Experiments:
    def __init__(self, plan: Plan, sessions: Sessions, deadline: float, variants: Sequence[Variant] = ()) -> None:
        """`variants` are those in which the failures were seen."""
        self._plan, self._sessions, self._deadline, self._variants = plan, sessions, deadline, variants
        self._background: dict[tuple[str, bool], list[Trial]] = {}
        #: The failures that they have met in generated programs, and near reduced cases.
        self.generated: list[tuple[Program, Observation]] = []
        self.varied: list[tuple[Program, Observation]] = []

    def hidden_by(self, program: Program, seen: Observation) -> frozenset[str]:
        return frozenset() if _is_timeout(seen) else Reruns(self._sessions, seen, self._deadline).hiding(program, None)

    def faults(self, program: Program, seen: Observation) -> list[Signature]:
        """Those of a failing case, each with the optimizations that hide it on its own build and those that do not."""
        trial = trial_of(program, seen)
        hidden_by = frozenset() if trial.is_located else self.hidden_by(program, seen)
        return [self.with_optimizations(replace(each, hidden_by=hidden_by), program, seen, ()) for each in trial.faults]

    def with_optimizations(
        self, fault: Signature, program: Program, seen: Observation, builds: Sequence[str]
    ) -> Signature:
        """Those that hide a reduced case on each of these other builds too, and those that hide it on none."""
        if fault.frame or seen.faults or _is_timeout(seen):
            return fault
        variants = [replace(seen.variant, target=build) for build in builds]
        theirs = [self.hidden_by(program, replace(seen, variant=variant)) for variant in variants]
        switches = frozenset(self._sessions.targets[seen.variant.target].without_optimizations(seen.variant))
        hidden_by = fault.hidden_by.intersection(*theirs) or fault.hidden_by
        return replace(fault, hidden_by=hidden_by, survives=switches.difference(fault.hidden_by, *theirs))

    def signature(self, program: Program, seen: Observation, fault: Signature, known: Sequence[Signature]) -> Signature:
        """Of one fault of a reduced case. Raises `OutOfTime`."""
        if not fault.needs:
            return fault
        reruns = Reruns(self._sessions, seen, self._deadline)
        variants = [each for each in self._variants if each.target == seen.variant.target and seen.faults]
        trials: list[Trial] = []
        if seen.faults:
            trials += reruns.trials([*dict.fromkeys(self._mutants(program))], variants)
        elif _is_timeout(seen):  # Each failing variation would cost a wait.
            trials += reruns.trials([*{edit: 0 for each in sorted(fault.needs) for edit in without(program, each)}])
        else:
            fault, trials = without_accidents(program, fault, known, reruns)
        # Hardly any program meets a bug of a JIT, whatever constructs it has, so other programs say nothing of it.
        if not fault.is_of_jit and not _is_timeout(seen):
            if (key := (seen.variant.target, bool(seen.faults))) not in self._background:
                background = Reruns(self._sessions, seen, self._deadline)
                self._background[key] = list(background.trials(self._programs(bool(seen.faults)), variants))
                self.generated += background.failures
            trials += self._background[key]
        self.varied += reruns.failures
        return generalize(fault, trials, known)

    def _mutants(self, reduced: Program) -> Iterator[Program]:
        for number in range(_MUTANTS):
            program, pick = reduced, seeded(_SEED, number)
            for _ in range(1 + number % 4):
                program = mutate(program, pick, features=self._plan.features | features_of(reduced))
            yield program

    def _programs(self, is_located: bool) -> list[Program]:
        """Where variations have done most of the work, a short run tries no more programs than its search did."""
        indices = _BACKGROUND if is_located else _BACKGROUND[: self._plan.cases]
        sources = (Random.job_at(replace(self._plan, seed=_SEED), index).source for index in indices)
        return [source for source in sources if isinstance(source, Program)]


def with_signatures(bug: AcceptedBug, plan: Plan, sessions: Sessions, deadline: float) -> AcceptedBug:
    """With what its case does not state, from the failures that its programs show. Raises `OutOfTime`."""
    if sessions.missing(bug.expected.variant):
        return bug
    experiments = Experiments(plan, sessions, deadline)
    signatures = bug.signatures or tuple(dict.fromkeys(_signatures(bug, experiments, sessions)))
    switches = sessions.targets[bug.expected.variant.target].without_optimizations(bug.expected.variant)
    if switches and bug.expected.kind != "timeout" and not all(each.frame for each in signatures):
        # If its case passes, as once it is fixed, no other optimization is known to hide it.
        hiding = [experiments.hidden_by(*failure) for failure in islice(_failures(bug, sessions), 1)]
        survives = frozenset(switches).difference(hiding_any(signatures), *hiding)
        signatures = tuple([replace(each, survives=survives) for each in signatures])
    return replace(bug, signatures=signatures)


def _signatures(bug: AcceptedBug, experiments: Experiments, sessions: Sessions) -> Iterator[Signature]:
    for program, seen in _failures(bug, sessions):
        for fault in experiments.faults(program, seen):
            yield experiments.signature(program, seen, fault, ())


def _failures(bug: AcceptedBug, sessions: Sessions) -> Iterator[tuple[Program, Observation]]:
    variant, sought = bug.expected.variant, Failure("", bug.expected.kind)
    for program in bug.programs:
        seen = failure_in(next(sessions.results(variant.target, [Job(program, variant, seeking=sought)])), sought)
        if seen and is_unexplained(seen) and bug.lists_error(seen):
            yield program, seen


def _is_timeout(seen: Observation) -> bool:
    return isinstance(seen.what, Failure) and seen.what.kind == "timeout"
