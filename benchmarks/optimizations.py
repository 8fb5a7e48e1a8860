"""How many of the programs for a VM each optimization of C2 fires in."""

import os
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path

from harness.collector import collect_rarely
from harness.engines.engine import Search
from harness.engines.random import Random
from harness.language.features import ALL
from harness.language.tree import Program
from harness.targets.hotspot.driver import C2Driver
from harness.targets.hotspot.flags import C2Setup
from harness.targets.hotspot.target import HotSpot
from harness.targets.jit.loop import JitSession
from harness.targets.target import Job, Options

# C2 does not say when these fire, but the size of its code shows a difference.
_FLAGS = ("ReduceAllocationMerges", "ArrayCopyLoadStoreMaxElem", "OptimizeFill", "MergeStores", "ConditionalMoveLimit")
_GOALS = (
    *("vectorization", "range check elimination", "loop predication", "loop unswitching", "scalar replacement"),
    *("any lock elimination", *_FLAGS[:-1]),
)
_UNSTEADY = "differ with no flag off, and count for no flag"
_LOCKS = ("lock elision", "lock coarsening", "nested lock elimination")
_LEAST_SHARE, _LEAST_CONCLUSIVE = 0.1, 0.9


class _ForVms(Search, frozen=True):
    @property
    def from_source(self) -> bool:
        return True


def optimizations(java_home: Path, programs: int = 2000, switched: int = 500, seed: int = 0) -> None:
    """The share of a search's programs in which each optimization fires. Exits 1 if one of the main ones is under 10%.

    The first SWITCHED programs also run without random choices, and then with each of five flags off. One counts if
    the size of its code changes. That misses changes of equal size.
    """
    collect_rarely()
    target, search = HotSpot.from_options(str(java_home), Options()), _ForVms(seed=seed, features=ALL)
    jobs = [Random.job_at(search, index) for index in range(programs)]
    fired, changed, before = Counter[str](), Counter(dict.fromkeys((*_FLAGS, _UNSTEADY), 0)), os.times()
    with closing(target.open()) as session:
        for first in range(0, programs, target.batch_size):
            for result in session.run(jobs[first : first + target.batch_size]):
                fired.update({name: int(did) for name, did in result.optimizations.items()})
                fired["any lock elimination"] += any(map(result.optimizations.get, _LOCKS))
                fired["conclusive"] += result.status in ("passed", "failed")
    print(f"{programs / (sum(os.times()[:4]) - sum(before[:4])):.0f} programs a CPU second")
    with closing(JitSession(target.name, driver := target.driver(False), C2Setup)) as session:
        for first in range(0, switched, target.batch_size):
            batch = jobs[first : min(switched, first + target.batch_size)]
            results = session.run([trial for job in batch for trial in _trials(target, driver, job)])
            for _ in batch:
                usual, *sizes, again = (each.counts.get("code_bytes") for each in islice(results, len(_FLAGS) + 2))
                differing = [flag for flag, size in zip(_FLAGS, sizes, strict=True) if size != usual]
                changed.update(differing if again == usual else [_UNSTEADY])
    shares = {name: count / programs for name, count in fired.items()}
    shares |= {name: count / switched for name, count in changed.items() if switched}
    for name, share in shares.items():
        print(f"{share:6.1%}  {name}")
    missed = [name for name in _GOALS if shares.get(name, 0) < _LEAST_SHARE]
    if missed := missed + ["conclusive"] * (shares["conclusive"] < _LEAST_CONCLUSIVE):
        raise SystemExit(f"too seldom, or not told by this JDK: {', '.join(missed)}")


def _trials(target: HotSpot, driver: C2Driver, job: Job) -> list[Job]:
    """In the search's own setup without its stress flags, then with each flag off, and then as at first."""
    assert isinstance(job.source, Program) and job.number is not None  # noqa: PT018
    drawn = driver.draw(job.number, job.source)
    setup = drawn.without([name for name, _ in drawn.flags if name.startswith("Stress")])
    setups = setup, *(setup.changed({flag: 0}) for flag in _FLAGS), setup
    return [Job(job.source, each.variant(target.name)) for each in setups]
