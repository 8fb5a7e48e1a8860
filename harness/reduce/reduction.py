"""Reduces what any target observed, keeping what it is: the subject, kind and cause, or the pair and class."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Final

from msgspec import Struct

from harness.language.tree import Program
from harness.reduce.graph_passes import reduce_graph
from harness.reduce.problem import InBatches
from harness.reduce.program_passes import reduce_program
from harness.reduce.revealing import revealing_programs
from harness.targets.target import Failure, Job, Observation, Result, Source, Target, Variant

# A failure is less fragile under all its flags and inputs, but each trial costs several times as much. So they are
# simplified last, and once after this many candidates.
_LONG_REDUCTION: Final = 200


class Reduced(Struct, frozen=True):
    source: Source
    observation: Observation


def reduce(
    source: Source,
    seen: Observation,
    target: Target,
    run: Callable[[Sequence[Job]], Iterator[Result]],
    deadline: float = float("inf"),
    is_same_bug: Callable[[Source, Observation], bool] = lambda source, again: True,
    explained: bool = True,
) -> Reduced | None:
    """The smallest case found. None if it does not happen again. `deadline` is a `time.time()`."""
    best, is_failure = Reduced(source, seen), isinstance(seen.what, Failure)
    offered = 0

    def failing(jobs: Sequence[Job]) -> Iterator[bool]:
        """Each job that shows it becomes the best, so the caller must stop at the first."""
        nonlocal best
        for job, result in zip(jobs, run(jobs), strict=True):
            again = next(
                (each for each in result.observations if each.is_like(seen) and is_same_bug(job.source, each)), None
            )
            best = Reduced(job.source, again) if again else best
            yield again is not None

    def job(candidate: Source, variant: Variant | None = None, explain: bool = False) -> Job:
        return Job(candidate, variant or best.observation.variant, seeking=seen.what, explain=explain)

    def candidates_failing(batch: Sequence[Source]) -> Iterator[bool]:
        nonlocal offered
        before, offered = offered, offered + len(batch)
        if is_failure and before < _LONG_REDUCTION <= offered:
            simplify_variant()
        return failing([job(each) for each in batch])

    def shrink() -> bool:
        """Whether the variant is now another than at the start, under which more may go."""
        start, keeps = best.observation.variant, InBatches(candidates_failing, target.batch_size)
        if isinstance(best.source, Program):
            reduce_program(best.source, keeps, deadline)
        else:
            reduce_graph(best.source, keeps, deadline)
        if is_failure:
            simplify_variant()
        return is_failure and best.observation.variant != start and time.time() < deadline

    def fails_in_time(one: Job) -> bool:
        return time.time() < deadline and any(failing([one]))

    def simplify_variant() -> None:
        """Each variant is tried once, and those of one round share a batch."""
        tried = set[Variant]()
        while variants := [each for each in target.simpler(best.observation.variant) if each not in tried]:
            verdicts = failing([job(best.source, each) for each in variants])
            for variant in variants:
                tried.add(variant)
                if time.time() > deadline:
                    return
                if next(verdicts):
                    break

    if not any(failing([job(source)])):
        return None
    if is_failure:
        # Under a stress flag each candidate that passes is tried with further seeds, and most failures need no flag.
        any(failing([job(source, plainest) for plainest in islice(target.simpler(seen.variant), 1)]))
    while shrink():
        continue
    # There is nothing to add to a timeout, and it would cost another.
    if not explained or (isinstance(seen.what, Failure) and seen.what.kind == "timeout"):
        return best
    any(failing([job(best.source, explain=True)]))
    plain = best
    if isinstance(plain.source, Program) and _lacks_inputs(plain.observation):
        for program in dict.fromkeys(revealing_programs(plain.source)):
            if fails_in_time(job(program, explain=True)) and not _lacks_inputs(best.observation):
                return best
    return plain


def _lacks_inputs(seen: Observation) -> bool:
    return seen.witness is not None and seen.witness.get("inputs") is None
