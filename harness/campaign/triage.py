"""One bucket for each bug, from the failures of one subject and kind. `reduce/rules.py` has the argument."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign.buckets import EXAMPLES, Bucket, Buckets, Sample, add_buckets, buckets_of
from harness.campaign.excuses import Excuses, witnesses_of
from harness.campaign.identity import name_of
from harness.campaign.plan import Plan
from harness.engines.engine import Tried
from harness.generate.choices import seeded
from harness.generate.mutate import mutate
from harness.language.parser import parse
from harness.language.tree import Program
from harness.reduce.reduction import reduce
from harness.reduce.rules import Rule, Table, best_rule, likeness
from harness.replay.accepted import AcceptedBug
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Traits

# With fewer witnesses than this tried, a rule would be a guess.
_FEWEST_TRIED: Final = 300
# A rule with fewer wrong witnesses than this is put to the test on this many neighbours of a reduced case.
_WELL_SUPPORTED: Final = 20
_NEIGHBOURS: Final = 250
# Past this many bugs of one kind, the rest are one finding until some are fixed.
_MOST_BUGS: Final = 20
# A rule of this many traits describes no bug. It fences off a piece of one that the traits have no word for.
_CONTRIVED: Final = 5
# A likeness that more of the right witnesses have would join bugs that have nothing to do with each other.
_COMMON: Final = 0.4


class _Bug(Struct):
    what: Failure
    rules: list[Rule]
    accepted_by: str | None = None


class Triage:
    def __init__(self, plan: Plan, sessions: Sessions, excuses: Excuses, buckets: Buckets, deadline: float) -> None:
        self._plan, self._sessions, self._excuses, self._deadline = plan, sessions, excuses, deadline
        self._buckets = buckets
        what, bucket = next(iter(buckets.items()))
        assert isinstance(what, Failure)
        self._plain, self._example = Failure(what.subject, what.kind), bucket.samples[0].example
        self._accepted = [bug for bug in plan.accepted if bug.concerns(self._plain, self._example.variant)]
        self._wrong = Table(traits for each in buckets.values() for s in each.samples for traits in s.witnesses)
        self._right = Table()
        self._bugs: list[_Bug] = []
        #: Without experiments, each distinct witness is a bug of its own.
        self._can_learn = False

    def result(self) -> Buckets:
        """Failures of other kinds that the experiments met are in it too."""
        target = self._sessions.targets[self._example.target]
        jobs = target.experiments(self._example.observation(self._plain), self._plan.features)
        self._can_learn = self._experiment(jobs) > 0
        if self._can_learn and len(self._wrong.witnesses) + len(self._right.witnesses) < _FEWEST_TRIED:
            return self._buckets
        for bug in self._accepted:
            self._bugs.append(_Bug(replace(self._plain, bug=bug.name, excuse="corpus"), [*bug.rules], bug.case))
        for what in [what for what in self._buckets if isinstance(what, Failure) and self._is_ours(what)]:
            if what.excuse == "fix":
                self._bugs.append(_Bug(what, [*self._rules_for(what, [])]))
        self._find_bugs(replace(self._plain, excuse="baseline"))
        self._find_bugs(self._plain)
        result: Buckets = {}
        for key, bucket in self._buckets.items():
            if isinstance(key, Failure) and self._is_ours(key):
                add_buckets(result, self._shared_out(key, bucket))
            else:
                result[key] = bucket
        for key, bucket in result.items():
            if isinstance(key, Failure) and self._is_ours(key):
                self._settle(key, bucket)
        return result

    def _is_ours(self, what: Failure) -> bool:
        return replace(what, bug="", excuse="") == self._plain

    def _experiment(self, jobs: Iterable[Job]) -> int:
        """Gives how many there were to do. What fails is a finding like any other, but is not counted as a case."""
        tried, offered = list[Tried](), 0
        for offered, job in enumerate(jobs, 1):
            if time.time() > self._deadline:
                break
            assert isinstance(job.source, Program)
            result = self._sessions[self._example.target].result(job)
            self._right.add(result.cleared)
            tried.append(self._excuses.applied(Tried(offered, job.source, (result,))))
            for seen in result.observations:
                self._wrong.add(seen.witnesses.values() if seen.what == self._plain else ())
        met = buckets_of(replace(self._plan, engine="experiment", seed=0), tried)
        for what, bucket in met.items():
            bucket.count = 0
            if what in self._buckets:
                bucket.first_seen_case = self._buckets[what].first_seen_case
        add_buckets(self._buckets, met.items())
        return offered

    def _find_bugs(self, origin: Failure) -> None:
        """Explains the witnesses of one bucket. What another build has shown is never overruled by a likeness."""
        has_baseline = any(build.excuse == "baseline" for build in self._plan.builds)
        kin = [bug for bug in self._bugs if bug.what.excuse == "corpus" and (origin.excuse or not has_baseline)]
        anchors = {bug.case: self._witnesses_shown_by(bug) for bug in self._accepted if not bug.rules}
        for rule in islice(self._rules_for(origin, kin), 5 * _MOST_BUGS):
            anchored = (bug for bug in kin if any(rule <= each for each in anchors.get(bug.accepted_by or "", ())))
            if bug := next(anchored, None):
                bug.rules.append(rule)
            elif not self._joined(rule, origin, kin):
                if self._is_full(origin):
                    self._join_pieces(origin, kin)
                if self._is_full(origin):
                    return
                taken = [bug.what.bug for bug in self._bugs]
                kin.append(_Bug(replace(origin, bug=name_of(rule, taken)), [rule]))
                self._bugs.append(kin[-1])
        self._join_pieces(origin, kin)

    def _is_full(self, origin: Failure) -> bool:
        return sum(bug.what.excuse == origin.excuse for bug in self._bugs) >= _MOST_BUGS

    def _join_pieces(self, origin: Failure, kin: list[_Bug]) -> None:
        """Makes one bug of the pieces of one that the traits cannot describe. It excuses no more than they did."""
        wrong, right = self._wrong, self._right
        found = [bug for bug in kin if bug.what.excuse == origin.excuse]
        if not any(map(right.matching, _rules_of(found))):
            return
        shared = likeness(wrong, right, wrong.matching_any(r for r in _rules_of(found) if len(r) >= _CONTRIVED))
        if right.matching(shared).bit_count() > _COMMON * len(right.witnesses):
            return
        pieces = [bug for bug in found if _is_mostly_in(wrong.matching_any(bug.rules), wrong.matching(shared))]
        if len(pieces) > 1:
            for bugs in (kin, self._bugs):
                bugs[:] = [bug for bug in bugs if bug not in pieces]
            name = name_of(shared, [bug.what.bug for bug in self._bugs])
            kin.append(_Bug(replace(origin, bug=name), _rules_of(pieces)))
            self._bugs.append(kin[-1])

    def _rules_for(self, origin: Failure, kin: list[_Bug]) -> Iterator[Rule]:
        """One after another, until they and the rules of `kin` cover the bucket."""
        given: list[Rule] = []
        refined = False
        while wanted := self._unexplained(origin) & ~self._wrong.matching_any(given + _rules_of(kin)):
            if not self._can_learn:
                rule = min(self._wrong.members(wanted), key=sorted)
            else:
                rule = best_rule(self._wrong, self._right, wanted)
            is_rare = self._can_learn and self._wrong.matching(rule).bit_count() < _WELL_SUPPORTED
            is_worth_a_look = is_rare and not refined and time.time() < self._deadline
            if is_worth_a_look and not (self._widened(rule, origin, kin) or self._overlapped(rule, kin)):
                refined = True
                self._experiment(self._neighbours(origin, rule))
                continue
            refined = False
            given.append(rule)
            yield rule

    def _unexplained(self, origin: Failure) -> int:
        """A kill that two bugs each overlook stays overlooked under the repair of either, and is theirs."""
        samples = self._buckets[origin].samples if origin in self._buckets else []
        found = self._wrong.holding(traits for sample in samples for traits in sample.witnesses)
        if origin.excuse == "baseline":
            return found & ~self._wrong.matching_any(_rules_of([b for b in self._bugs if b.what.excuse == "fix"]))
        return found & ~self._doubly_fixed() if not origin.excuse else found

    def _doubly_fixed(self) -> int:
        once = twice = 0
        for bug in self._bugs:
            if bug.what.excuse == "fix":
                twice |= once & (matching := self._wrong.matching_any(bug.rules))
                once |= matching
        return twice

    def _joined(self, rule: Rule, origin: Failure, kin: list[_Bug]) -> bool:
        if found := self._widened(rule, origin, kin) or self._overlapped(rule, kin):
            found[0].rules.append(found[1])
        return found is not None

    def _overlapped(self, rule: Rule, kin: list[_Bug]) -> tuple[_Bug, Rule] | None:
        """The bug that a contrived rule shares most witnesses with. This is too weak to excuse anything."""
        inside = self._wrong.matching(rule) if self._can_learn and len(rule) >= _CONTRIVED else 0
        shares = [((inside & self._wrong.matching_any(bug.rules)).bit_count(), bug) for bug in kin]
        shares = [(share, bug) for share, bug in shares if share and bug.what.excuse != "corpus"]
        return (max(shares, key=lambda each: each[0])[1], rule) if shares else None

    def _widened(self, rule: Rule, origin: Failure, kin: list[_Bug]) -> tuple[_Bug, Rule] | None:
        """The widest rule for what this one newly explains, if most of that lies within one bug."""
        wrong = self._wrong
        newly = wrong.matching(rule) & self._unexplained(origin) & ~wrong.matching_any(_rules_of(kin))
        if not (self._can_learn and kin and newly):
            return None
        wide = best_rule(wrong, self._right, wrong.matching(Rule()), Traits.intersection(*wrong.members(newly)))
        inside = wrong.matching(wide)
        nearest = max(kin, key=lambda bug: (inside & wrong.matching_any(bug.rules)).bit_count())
        is_within = _is_mostly_in(inside, wrong.matching_any(nearest.rules))
        # A few witnesses may lie within another bug by chance, and that must not turn a night green.
        if nearest.what.excuse == "corpus" and all(map(wide.isdisjoint, nearest.rules[:1])):
            return None
        return (nearest, wide) if is_within and not newly & ~inside else None

    def _neighbours(self, origin: Failure, rule: Rule) -> Iterator[Job]:
        """Small changes to a reduced case, which vary its traits a few at a time."""
        example = next(s for s in self._buckets[origin].samples if any(rule <= each for each in s.witnesses)).example
        target, seen = self._sessions.targets[example.target], example.observation(self._plain)
        found = reduce(
            parse(example.program), seen, target, self._sessions[target.name], self._deadline,
            lambda source, again: any(rule <= each for each in again.witnesses.values()),
        )  # fmt: skip
        for number in range(_NEIGHBOURS if found else 0):
            assert found and isinstance(found.source, Program)  # noqa: PT018
            program, pick = found.source, seeded(0, number)
            for _ in range(1 + number % 3):
                program = mutate(program, pick, features=self._plan.features)
            yield Job(program, found.observation.variant, is_experiment=True)

    def _witnesses_shown_by(self, bug: AcceptedBug) -> list[Traits]:
        """For a case with no `when` line. One that lists errors speaks for those alone."""
        if self._sessions.missing(variant := bug.expected.variant):
            return []
        results = self._sessions[variant.target].run([Job(program, variant) for program in bug.programs])
        found = [seen for result in results for seen in result.observations if seen.what == self._plain]
        return [
            t for seen in found if not bug.errors or seen.outline in bug.errors for t in witnesses_of(seen).values()
        ]

    def _shared_out(self, origin: Failure, bucket: Bucket) -> Iterator[tuple[Failure, Bucket]]:
        """A bucket for each bug that its samples show, with its share of the count."""
        if origin.bug and not self._is_only_in_others(origin, bucket):
            yield origin, bucket
            return
        shown: dict[Failure, list[Sample]] = {}
        for sample in bucket.samples:
            owners: dict[Failure, list[Traits]] = {}
            for traits in sample.witnesses:
                owners.setdefault(self._owner(traits, origin), []).append(traits)
            for what, witnesses in (owners or {origin: []}).items():
                shown.setdefault(what, []).append(replace(sample, witnesses=tuple(witnesses)))
        searched = [sample for sample in bucket.samples if sample.example.engine != "experiment"]
        for what, samples in shown.items():
            own = [sample for sample in samples if sample.example.engine != "experiment"]
            count = -(-bucket.count * len(own) // max(len(searched), 1))
            first = min(own or samples, key=lambda sample: sample.example.index)
            yield what, Bucket(count, samples, first.seconds, first.example.index)

    def _is_only_in_others(self, origin: Failure, bucket: Bucket) -> bool:
        """Whether an accepted bug was met only where other bugs explain it, and so may be gone."""
        witnesses = [traits for sample in bucket.samples for traits in sample.witnesses]
        return (
            origin.excuse == "corpus" and bool(witnesses) and all(self._owner(t, origin) != origin for t in witnesses)
        )

    def _owner(self, traits: Traits, origin: Failure) -> Failure:
        owners = [bug.what for bug in self._bugs if any(rule <= traits for rule in bug.rules)]
        if origin.excuse == "corpus":
            return next((what for what in owners if what != origin and what.excuse in ("", "corpus")), origin)
        fixes = [what for what in owners if what.excuse == "fix"]
        if len(fixes) > (0 if origin.excuse else 1):
            return fixes[0]
        return next((what for what in owners if what.excuse in ("corpus", origin.excuse)), origin)

    def _settle(self, what: Failure, bucket: Bucket) -> None:
        """Keeps the samples that show this bug most purely. One is enough of a bug that is not new."""
        own = [bug for bug in self._bugs if bug.what == what]
        bucket.rules = tuple(dict.fromkeys(_rules_of(own)))
        bucket.other_rules = tuple(_rules_of([bug for bug in self._bugs if bug.what != what]))
        bucket.accepted_by = own[0].accepted_by if own else None

        def impurity(sample: Sample) -> tuple[bool, bool]:
            pure = [each for each in sample.witnesses if not any(rule <= each for rule in bucket.other_rules)]
            return not pure, not any(rule <= each for each in pure for rule in bucket.rules[:1])

        bucket.samples = sorted(bucket.samples, key=impurity)[: 1 if what.excuse else EXAMPLES]


def _is_mostly_in(witnesses: int, others: int) -> bool:
    return 2 * (witnesses & others).bit_count() > witnesses.bit_count()


def _rules_of(bugs: list[_Bug]) -> list[Rule]:
    return [rule for bug in bugs for rule in bug.rules]
