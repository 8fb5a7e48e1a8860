"""Green is earned. A run without a new finding exits 0 only if nothing here is doubted:

- the planned work was done: no signal cut it short, no worker was lost for good, and no case with it;
- each target checked at least half of its programs, and each subject gave some answer that was judged;
- the judge can see: the control failed.

Every failure that was seen is a finding, so it needs no doubt. A merge also doubts a missing shard.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from harness.campaign.batches import Course
from harness.campaign.plan import Plan
from harness.campaign.summary import Part
from harness.campaign.tally import Tally
from harness.targets.target import HARNESS, Failure
from harness.text import counted

# `unaware` fails on about every third case, so this many without a failure mean that the judge is blind.
_CONTROL_CASES: Final = 1000
_ENDINGS: Final = {"workers-lost": "lost its workers for good", "interrupted": "was cut short by a signal"}


def doubts_of_part(plan: Plan, tally: Tally, course: Course) -> list[str]:
    """Those that the sum of several parts would hide."""
    doubts = [doubt for target in plan.targets for doubt in target.doubts]
    if course.lost:
        doubts.append(f"{counted(course.lost, 'case')} of the {plan.engine} engine took a worker down, and got lost")
    return [*doubts, *_idle_targets(tally), *_silent_subjects(tally)]


def doubts_of(tally: Tally, parts: list[Part]) -> list[str]:
    doubts = [f"the {part.engine} engine {_ENDINGS[part.ended]}" for part in parts if part.ended in _ENDINGS]
    doubts += [doubt for part in parts for doubt in part.doubts]
    if not tally.cases:
        doubts.append("nothing was checked")
    else:
        doubts += [
            f"the {part.engine} engine checked nothing" for part in parts if not part.cases and part.ended == "time"
        ]
    doubts += _idle_targets(tally)
    control_failed = any(isinstance(what, Failure) and what.subject == "unaware" for what in tally.buckets)
    if tally.reach.control_cases >= _CONTROL_CASES and not control_failed:
        doubts.append(f"the control `unaware` never failed in {tally.reach.control_cases:,} cases")
    return list(dict.fromkeys(doubts))


def _idle_targets(tally: Tally) -> Iterator[str]:
    for target in tally.targets.values():
        if 2 * (checked := target.passed + target.failed) < target.programs:
            why = max(sorted(target.reasons), key=target.reasons.__getitem__, default="it gave no reason")
            yield f"{target.name} checked only {checked:,} of {target.programs:,} programs: {why}"


def _silent_subjects(tally: Tally) -> Iterator[str]:
    reasons: dict[tuple[str, str], Counter[str]] = {}
    for (target, subject, why), count in sorted(tally.silences.items()):
        reasons.setdefault((target, subject), Counter())[why] = count
    for (target, subject), counts in reasons.items():
        if subject != HARNESS and counts.total() >= tally.targets[target].passed + tally.targets[target].failed:
            yield f"{subject} gave no answer that could be judged: {counts.most_common(1)[0][0]}"
