"""What runs in a worker: a batch of cases, or the reduction of one example. Dask workers run the same functions."""

import threading
import time
import zlib
from collections.abc import Mapping
from typing import Final

from msgspec import Struct

from harness.campaign.examiner import Examiner
from harness.campaign.examples import reduced_example
from harness.campaign.plan import Plan
from harness.campaign.summary import Example
from harness.campaign.tally import Tally, add_counts
from harness.generate import enumeration
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.tree import Program
from harness.subjects.catalogue import Role
from harness.targets.pipeline.attribution import Failure
from harness.targets.pipeline.protocol import Subject
from harness.targets.pipeline.runner import Runner

# A batch returns after this long, so findings reach the disk promptly and a slow subject delays nothing.
SLICE_SECONDS: Final = 1.0

_runners: dict[tuple[int, float], Runner] = {}


class Batch(Struct, frozen=True):
    tally: Tally
    #: The indices for which there was no time.
    left_over: range


def runner(plan: Plan, functions: Mapping[tuple[Role, str], Subject] | None = None) -> Runner:
    """One for each worker thread and run, so that an outside subject lives as long as its worker."""
    return _runners.setdefault((threading.get_ident(), plan.started), Runner(plan.timeout, functions))


def stop_subjects(started: float | None = None) -> None:
    """Those of the run that began at `started`, or else all."""
    for key in [key for key in _runners if started in (None, key[1])]:
        _runners.pop(key).close()


def program_at(plan: Plan, index: int) -> Program | None:
    return enumeration.program_at(index) if plan.engine == "exhaustive" else generate(seeded(plan.seed, index))


def run_batch(plan: Plan, indices: range) -> Batch:
    examiner = Examiner(plan, runner(plan))
    # The very first batch always starts, so that even the shortest run checks something.
    if time.time() > plan.deadline and indices.start >= plan.shards:
        return Batch(examiner.take(), indices)
    if plan.engine == "hypothesis":
        from harness.engines.hypothesis import explore

        done = explore(plan, examiner, indices)
        return Batch(examiner.take(), indices[done:])

    until = min(plan.deadline, time.time() + SLICE_SECONDS)
    done = 0
    for index in indices:
        program = program_at(plan, index)
        if plan.engine == "exhaustive":
            size, reach = enumeration.size_at(index)[0], examiner.tally.reach
            add_counts(reach.visited, {size: 1})
            add_counts(reach.enumerated, {size: int(program is not None)})
            for failure in examiner.examine(program, index, None) if program else ():
                reach.smallest_failures.setdefault(failure.subject, size)
        elif program:
            examiner.examine(program, index, zlib.crc32(f"{plan.seed}/{index}".encode()))
        done += 1
        if program and time.time() > until:
            break
    return Batch(examiner.take(), indices[done:])


def reduce_example(plan: Plan, example: Example, failure: Failure | None, deadline: float) -> Example:
    return reduced_example(example, failure, runner(plan), deadline) if time.time() < deadline else example
