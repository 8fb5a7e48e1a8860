"""Makes one finding for each bug out of the failures of one kind.

The smallest failure that no bug explains is reduced, and experiments find its signature. Every other failure is then
examined against that bug, as it would be against an accepted one.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign.buckets import EXAMPLES, Bucket, Buckets, Sample, add_buckets
from harness.campaign.bundled import BundledBug, bundled_bug
from harness.campaign.experiments import Experiments
from harness.campaign.known import Examiner, signatures_for
from harness.campaign.plan import Plan
from harness.campaign.reduced import reduced, with_verdicts
from harness.campaign.reruns import OutOfTime, Reruns, trial_of
from harness.dedup.constructs import constructs_of
from harness.dedup.examination import NotReproduced, Trial, examine, told_apart
from harness.dedup.signature import Signature, hiding_any, matches, name_of
from harness.language.tree import Program
from harness.targets.sessions import Sessions
from harness.targets.target import Divergence, Failure, KnownBy, Observation

# Past this many bugs of one kind, the rest stay unexamined until some are fixed.
_MOST_BUGS: Final = 20

#: The `known_by` and `bug` that the other builds have given a failure.
_Label = tuple[KnownBy, str]
_NEW: Final[_Label] = "", ""


class Triaged(Struct, frozen=True):
    buckets: Buckets
    unexamined: int


class _Bug(Struct):
    label: _Label
    signature: Signature
    #: Its reduced case, and the fault of that.
    sample: Sample
    fault: Signature
    bundled: BundledBug | None = None

    @property
    def subjects(self) -> set[str]:
        """A build that passes its case does not have it."""
        example, what = self.sample.example, self.sample.failure
        return {what.subject, *(name for name in example.builds if example.verdicts[name] == what.kind)}


class Triage:
    def __init__(self, plan: Plan, sessions: Sessions, examiner: Examiner, buckets: Buckets, deadline: float) -> None:
        self._plan, self._sessions, self._examiner, self._deadline = plan, sessions, examiner, deadline
        self._samples = sorted((each for bucket in buckets.values() for each in bucket.samples), key=Sample.rank)
        variants = sorted({sample.seen.variant for sample in self._samples})
        self._experiments = Experiments(plan, sessions, deadline, variants)
        #: By label, the cases that a bucket had no room for, or that there is no time or no test for.
        self._skipped = Counter[_Label]()
        for what, bucket in buckets.items():
            self._skipped[_label(what)] += max(0, bucket.count - len(bucket.samples))
        self._bugs: list[_Bug] = []
        self._examined: list[tuple[Sample, Signature]] = []
        self._nameless: list[Sample] = []

    def result(self) -> Triaged:
        """What another build has shown is never overruled, so the failures of each label are sorted by themselves."""
        for label in sorted({_label(sample.failure) for sample in self._samples}, reverse=True):
            self._sort([sample for sample in self._samples if _label(sample.failure) == label], label)
        self._sort(list(self._new_among(self._experiments.generated)), _NEW)
        # These mostly repeat the case that they vary. They count only where the run would otherwise be green.
        if all(bug.label != _NEW for bug in self._bugs):
            self._sort(list(self._new_among(self._experiments.varied)), _NEW)
        buckets: Buckets = {}
        for what, bucket in self._findings(buckets):
            # Another build has vouched for the skipped cases, whichever of its bugs they have.
            bucket.count += self._skipped.pop(_label(bucket.samples[0].failure), 0) if what.known_by else 0
            add_buckets(buckets, [(what, bucket)])
        return Triaged(buckets, self._skipped.total())

    def _sort(self, samples: Sequence[Sample], label: _Label) -> None:
        for position, sample in enumerate(samples):
            try:
                trial = sample.trial()
                for fault in trial.faults:
                    self._explain(sample, replace(trial, faults=(fault,)))
            except NotReproduced:
                self._skipped[label] += sample.is_searched
            except OutOfTime:
                is_accepted = label == _NEW and signatures_for(self._plan.accepted, sample.seen)
                if is_accepted or any(bug.label == label for bug in self._bugs):
                    self._skipped[label] += sum(each.is_searched for each in samples[position:])
                else:  # They can be no known bug, so they must make a finding.
                    self._nameless += samples[position:]
                return

    def _new_among(self, failures: Sequence[tuple[Program, Observation]]) -> Iterator[Sample]:
        plan = replace(self._plan, engine="experiment", seed=0)
        met = [Sample.of(plan, number, *failure) for number, failure in enumerate(failures)]
        for sample in sorted(met, key=Sample.rank):
            if time.time() < self._deadline:
                parts = self._examiner.by_builds(sample.program, sample.seen)
                yield from (replace(sample, seen=part) for part in parts if _label(part.what) == _NEW)

    def _explain(self, sample: Sample, trial: Trial, off: frozenset[str] = frozenset()) -> None:
        """Adds bugs until they explain the trial's one fault. The optimizations that are `off` stay so."""
        reruns = Reruns(self._sessions, sample.seen, self._deadline, off)
        while rest := (examined := examine(trial, known := self._known(sample, trial), reruns)).rest:
            # What is left of a mixture may be a failure that another build accounts for.
            if rest.program != trial.program and not self._own_parts(sample, rest.program, sample.seen):
                break
            if time.time() > self._deadline or len(self._bugs) >= _MOST_BUGS:
                raise OutOfTime
            if (case := self._reduced(sample, rest, known, reruns)) is None:
                self._nameless.append(sample.unreproduced())
                return
            if same := next((bug for bug in known if matches(bug, case.fault)), None):
                self._examined.append((case.sample, case.fault))
                # Reduction may have slid into that bug. What fails without its optimizations is another.
                if same.hidden_by and (other := reruns.failure_without(rest.program, same.hidden_by)):
                    sample = replace(sample, program=rest.program, seen=replace(other, what=sample.failure))
                    self._explain(sample, sample.trial(), off | same.hidden_by)
                return
            self._add(case, rest.program, reruns, [*known, *(bug.signature for bug in self._bugs)])
        self._examined.append((sample, examined.faults[0]))

    def _known(self, sample: Sample, trial: Trial) -> list[Signature]:
        label, subject = _label(sample.failure), sample.failure.subject
        bugs = [bug for bug in self._bugs if subject in bug.subjects]
        # A fault that two bugs each cause stays under the fix of either, and is theirs.
        fixed = [bug for bug in bugs if bug.label[0] == "fix" and matches(bug.signature, trial.faults[0])]
        fixed = fixed if len({bug.label for bug in fixed}) > 1 or label[0] == "baseline" else []
        own = [bug for bug in bugs if bug.label == label or bug in fixed]
        return [*signatures_for(self._plan.accepted, sample.seen), *(bug.signature for bug in own)]

    def _own_parts(self, sample: Sample, program: Program, seen: Observation) -> list[Observation]:
        parts = self._examiner.by_builds(program, replace(seen, what=sample.failure.unlabelled))
        return [part for part in parts if _label(part.what) == _label(sample.failure)]

    def _reduced(self, sample: Sample, rest: Trial, known: Sequence[Signature], reruns: Reruns) -> _Bug | None:
        """A bug with all that its reduced case has as its signature. Reduction keeps out of the known bugs."""
        label = _label(sample.failure)
        # The constructs of a JIT's bug say little. If optimizations hide it, those are tried afterwards instead.
        avoided = [bug for bug in told_apart(known, rest.faults[0]) if not bug.hidden_by]

        def own_faults(program: Program, seen: Observation) -> list[Signature]:
            faults = [
                fault for part in self._own_parts(sample, program, seen) for fault in trial_of(program, part).faults
            ]
            return [fault for fault in faults if _error(fault) == _error(rest.faults[0]) and _is_free(fault, avoided)]

        def is_same_bug(program: Program, seen: Observation) -> bool:
            return reruns.keeps_off(seen) and bool(own_faults(program, seen))

        # An edited program may fail with another error than the original.
        seen = sample.seen if rest.is_located else replace(sample.seen, signature=Signature(rest.faults[0].error))
        start = replace(sample, program=rest.program, seen=seen)
        # Examining it may have reduced it already.
        if (earlier := reruns.reductions.get(rest.program)) and is_same_bug(*earlier):
            start = replace(sample, program=earlier[0], seen=replace(earlier[1], what=sample.failure))
        case = reduced(self._sessions, start, self._deadline, is_same_bug)
        if case is None:
            # A crash with a frame needs no experiment, even if it does not happen again.
            is_identified = rest.is_located and not rest.faults[0].needs
            return _Bug(label, rest.faults[0], sample, rest.faults[0]) if is_identified else None
        reruns.reductions[rest.program] = case.program, case.seen
        fault = (own_faults(case.program, case.seen) or rest.faults)[0]
        hidden_by = self._experiments.hidden_by(case.program, case.seen)
        fault = fault if rest.is_located else replace(fault, hidden_by=hidden_by)
        return _Bug(label, fault, case.with_fault(fault).updated(hidden_by=tuple(sorted(hidden_by))), fault)

    def _add(self, bug: _Bug, original: Program, reruns: Reruns, known: Sequence[Signature]) -> None:
        self._bugs.append(bug)  # If time runs out, it keeps all that its case has, and so accepts little else.
        bug.sample = with_verdicts(self._sessions, bug.sample)
        program, seen = bug.sample.program, bug.sample.seen
        builds = [name for name in bug.sample.example.builds if name in bug.subjects and name != seen.variant.target]
        fault = self._experiments.with_optimizations(bug.fault, program, seen, builds)
        bug.bundled = bundled_bug(self._sessions, bug.sample, fault, self._deadline)
        # Its stored signature spares the variations. Beside a bug that another build excuses, they may meet a new one.
        if bug.bundled and bug.label == _NEW:
            forms = bug.bundled.signatures
            form = max((each for each in forms if matches(each, fault)), key=lambda each: len(each.hidden_by))
            bug.signature = replace(form, survives=fault.survives - hiding_any(forms))
            return
        if fault.is_of_jit:
            # An optimization that hides only the reduced case, or a construct that only it has, is an accident.
            hidden_by = reruns.hiding(original, fault.hidden_by) or fault.hidden_by
            fault = replace(fault, hidden_by=hidden_by, needs=fault.needs & constructs_of(original))
        bug.signature = self._experiments.signature(program, seen, fault, known)

    def _findings(self, done: Buckets) -> Iterator[tuple[Failure, Bucket]]:
        bugs = list(self._bugs)
        for bug in self._bugs:
            # Later bugs may be the general form of an earlier one, or the parts that it was a mixture of.
            others = [other.signature for other in bugs if other is not bug and other.label == bug.label]
            if not any(_is_free(fault, others) for fault in [bug.fault, *(fault for _, fault in self._cases_of(bug))]):
                bugs.remove(bug)
        for bug in sorted(bugs, key=lambda bug: -len(self._cases_of(bug))):
            cases, rivals = self._cases_of(bug), [other.signature for other in bugs if other is not bug]
            rivals += signatures_for(self._plan.accepted, bug.sample.seen)
            pure = [each for each, fault in cases if _is_free(fault, rivals) and each.rank() != bug.sample.rank()]
            is_new = not bug.label[0] and not bug.signature.is_of_jit
            bucket = Bucket.of([bug.sample, *(each for each, _ in cases)])
            bucket.samples = [bug.sample, *{each.rank(): each for each in pure if is_new}.values()][:EXAMPLES]
            # With the other forms of a bundled bug, accepting this finding accepts those too.
            bundled = bug.bundled
            forms = replace(bug.signature, survives=frozenset()), *(bundled.signatures if bundled else ())
            bucket.signatures = tuple(dict.fromkeys(forms))
            is_alone = bug.label[1] and sum(other.label == bug.label for other in bugs) == 1
            taken = [what.bug for what in done if isinstance(what, Failure)]
            name = bundled.name if bundled else bug.label[1] if is_alone else name_of(bug.signature, taken)
            bucket.fixed_by = bug.label[1]
            yield replace(bug.sample.failure, bug=name), bucket
        for sample, fault in self._examined:
            accepted = signatures_for(self._plan.accepted, sample.seen) if sample.example.reduced else {}
            for signature in [each for each in accepted if matches(each, fault)][:1]:
                yield replace(sample.failure, bug=accepted[signature].name, known_by="corpus"), Bucket.of([sample])
        for sample in self._nameless:
            yield sample.failure, Bucket.of([sample])

    def _cases_of(self, bug: _Bug) -> list[tuple[Sample, Signature]]:
        subjects = bug.subjects
        return [
            (sample, fault)
            for sample, fault in self._examined
            if _label(sample.failure) == bug.label and sample.failure.subject in subjects
            if matches(bug.signature, fault)
        ]


def _label(what: Failure | Divergence) -> _Label:
    assert isinstance(what, Failure)
    return what.known_by, what.bug


def _is_free(fault: Signature, bugs: Sequence[Signature]) -> bool:
    return not any(matches(bug, fault) for bug in bugs)


def _error(fault: Signature) -> tuple[str, str]:
    return fault.error, fault.frame
