"""What runs in a worker: a range of cases, or the reduction of one example. Dask workers run the same functions."""

import threading
import time

from msgspec import Struct
from msgspec.structs import replace

from harness.campaign.plan import Plan
from harness.campaign.tally import Sample, Tally, described
from harness.engines.engine import Engine
from harness.engines.table import engine_named
from harness.language import tree
from harness.language.parser import parse
from harness.reduce.reduction import reduce
from harness.targets.sessions import Sessions
from harness.targets.target import Divergence, Failure

_engines: dict[tuple[int, float], Engine] = {}


class Batch(Struct, frozen=True):
    tally: Tally
    #: The indices for which there was no time.
    left_over: range


def _engine(plan: Plan) -> Engine:
    """One for each worker thread and run, so that a subject's process lives as long as its worker."""
    key = threading.get_ident(), plan.started
    if key not in _engines:
        _engines[key] = engine_named(plan.engine)(plan, Sessions(plan.targets))
    return _engines[key]


def stop_subjects(started: float | None = None) -> None:
    """Those of the run that began at `started`, or else all."""
    for key in [key for key in _engines if started in (None, key[1])]:
        _engines.pop(key).close()


def run_batch(plan: Plan, indices: range) -> Batch:
    # The very first batch always starts, so that even the shortest run checks something.
    if time.time() > plan.deadline and indices.start >= plan.shards:
        return Batch(Tally(), indices)
    tried = list(_engine(plan).explore(indices))
    return Batch(Tally.of(plan, tried), indices[sum(each.shrunk is None for each in tried) :])


def reduce_sample(plan: Plan, sample: Sample, what: Failure | Divergence, deadline: float) -> Sample:
    example, sessions = sample.example, _engine(plan).sessions
    if time.time() > deadline:
        return sample
    target = sessions.targets[example.target]
    found = reduce(parse(example.program), example.observation(what), target, sessions[target.name], deadline)
    if found is None:
        return Sample(
            replace(example, explanation=f"{example.explanation}; it did not happen again on this case alone")
        )
    assert isinstance(found.source, tree.Program)
    fields = described(found.source, found.observation, target) | {"outline": example.outline}
    return Sample(replace(example, reduced=True, **fields), found.observation.files)
