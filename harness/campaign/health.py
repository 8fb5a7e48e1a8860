"""The health checks of a run. One without a new finding exits 0 only if it passes them all:

- the planned work was done: no signal cut it short, no worker was lost for good, and no case or shard with it;
- each target checked at least half of its programs, and each subject gave some answer that was judged;
- each failure was examined;
- the oracles can see: the control failed;
- in a night, the generator still reaches each optimization that the compiler tells of.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from harness.campaign.batches import Course
from harness.campaign.plan import Plan
from harness.campaign.summary import Part, Reach
from harness.campaign.tally import NO_ANSWER, Tally
from harness.language.features import ALL
from harness.targets.target import HARNESS, Failure
from harness.text import counted

# `unaware` fails on about every third case, so this many without a failure mean that the judge is blind.
_CONTROL_CASES: Final = 1000
_HOPELESS_CASES: Final = 100
# The rarest optimization fires in about 40 of this many programs. Chance alone never leaves it fewer than one in 500.
_REACH_CASES, _LEAST_REACH = 2000, 0.002
_ENDINGS: Final = {
    "no-answers": "stopped, since no subject answers",
    "workers-lost": "lost its workers for good",
    "interrupted": "was cut short by a signal",
}


def problems_of_part(plan: Plan, tally: Tally, course: Course) -> list[str]:
    """Those that the sum of several parts would hide."""
    problems = [*plan.problems, *(problem for target in plan.composites for problem in target.problems)]
    if course.lost:
        problems.append(f"{counted(course.lost, 'case')} of the {plan.engine} engine took a worker down, and got lost")
    return [*problems, *_idle_targets(tally), *_unanswering_subjects(tally)]


def problems_of(tally: Tally, parts: list[Part]) -> list[str]:
    problems = [f"the {part.engine} engine {_ENDINGS[part.ended]}" for part in parts if part.ended in _ENDINGS]
    problems += [problem for part in parts for problem in part.problems]
    if not tally.cases:
        problems.append("nothing was checked")
    else:
        problems += [
            f"the {part.engine} engine checked nothing" for part in parts if not part.cases and part.ended == "time"
        ]
    problems += _idle_targets(tally)
    problems += tally.around.problems if tally.around else []
    if tally.unexamined:
        problems.append(f"{counted(tally.unexamined, 'failure')} could not be examined")
    control_failed = any(isinstance(what, Failure) and what.subject == "unaware" for what in tally.buckets)
    if tally.reach.control_cases >= _CONTROL_CASES and not control_failed:
        problems.append(f"the control `unaware` never failed in {tally.reach.control_cases:,} cases")
    return list(dict.fromkeys(problems))


def unreached_optimizations(plan: Plan, reach: Reach) -> list[str]:
    """Of a random search. Fewer features, or an option of the VM's, may rule one out on purpose."""
    has_options = any(word.startswith("--target-option") for target in plan.targets for word in target.arguments)
    if plan.engine != "random" or plan.features != ALL or has_options or reach.reported_cases < _REACH_CASES:
        return []
    return [
        f"{name} fired in only {count:,} of {reach.reported_cases:,} programs: either the generator no longer reaches "
        "it, or this build no longer does it or tells of it"
        for name, count in reach.optimizations.items()
        if count < _LEAST_REACH * reach.reported_cases
    ]


def is_pointless(plan: Plan, tally: Tally) -> bool:
    """Whether each subject has crashed or hung on every one of many cases."""
    failed = Counter[str]()
    for (_, subject, why), count in tally.unanswered.items():
        failed[subject] += count * (why == NO_ANSWER)
    subjects = [subject.name for target in plan.targets for subject in target.subjects]
    return tally.cases >= _HOPELESS_CASES and all(failed[name] >= tally.cases for name in subjects)


def _idle_targets(tally: Tally) -> Iterator[str]:
    for target in tally.targets.values():
        if 2 * (checked := target.passed + target.failed) < target.programs:
            why = max(sorted(target.reasons), key=target.reasons.__getitem__, default="it gave no reason")
            yield f"{target.name} checked only {checked:,} of {target.programs:,} programs: {why}"


def _unanswering_subjects(tally: Tally) -> Iterator[str]:
    reasons: dict[tuple[str, str], Counter[str]] = {}
    for (target, subject, why), count in sorted(tally.unanswered.items()):
        reasons.setdefault((target, subject), Counter())[why] = count
    for (target, subject), counts in reasons.items():
        if subject != HARNESS and counts.total() >= tally.targets[target].passed + tally.targets[target].failed:
            yield f"{subject} gave no answer that could be judged: {counts.most_common(1)[0][0]}"
