"""What every engine is: a way from case indices to programs, which may learn from their results."""

import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import ClassVar, Final

from msgspec import Struct, field

from harness.engines.origin import Origin
from harness.generate.choices import Policy
from harness.language.features import NONE, Feature
from harness.language.tree import Program
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Result

# A range is left after this long, so findings reach the disk promptly and a slow subject delays nothing.
SLICE_SECONDS: Final = 1.0
# A target's batch has been paid for in advance, so it may go on for this much longer.
BATCH_SECONDS: Final = 15.0
# So many cases in a row pay for the start of a VM with other flags.
_SERIES_CASES: Final = 2000


class Search(Struct, frozen=True, kw_only=True):
    """All that an engine needs to know of a run."""

    engine: str = "random"
    seed: int = 0
    features: frozenset[Feature] = NONE
    seconds: float | None = None
    #: Over all shards together.
    cases: int | None = None
    #: The bounds of the two enumerations. That of skeletons runs unless the first is given.
    max_statements: int | None = None
    max_constructs: int | None = None
    #: The case of the `around` engine.
    around: Origin | None = None
    #: This run takes the cases whose index leaves the remainder `shard - 1`.
    shard: int = 1
    shards: int = 1
    #: Where engines keep what they learn between runs.
    cache: str = ".schedfuzz"
    #: The `time.time()` at which the run began.
    started: float = 0.0

    @property
    def deadline(self) -> float:
        return float("inf") if self.seconds is None else self.started + self.seconds

    @property
    def from_source(self) -> bool:
        """Whether its programs go to whole compilers, and not to phases and schedulers."""
        return False

    @property
    def judges_schedules(self) -> bool:
        """Whether some whole compiler shows where it puts each load and store."""
        return False

    @property
    def policy(self) -> Policy:
        policy: Policy = ("vm",) if self.from_source else ()
        return (*policy, "schedules") if self.judges_schedules else policy

    def series(self, index: int) -> int:
        """That of a case's job. The first is the plain one."""
        return zlib.crc32(f"{self.seed}/{index // _SERIES_CASES}".encode()) if index >= _SERIES_CASES else 0

    @property
    def engine_cache(self) -> Path:
        return Path(self.cache) / self.engine


class Tried(Struct, frozen=True):
    """One index, with a result from each target. In an enumeration an index may hold no program."""

    index: int
    program: Program | None
    results: tuple[Result, ...] = ()
    #: In an enumeration, the size of the programs among which the index lies.
    stratum: int | None = None
    #: If set, this is no case of its own, but a smaller form of the case at `index` that has this failure.
    shrunk: Failure | None = None
    #: The `time.time()` at which the results were in.
    at: float = field(default_factory=time.time)


class Engine:
    """One instance serves one worker for a whole run."""

    #: How many indices a worker gets at once.
    range_size: ClassVar[int] = 1000
    #: Whether it needs each result before the next program, and so cannot fill a target's batches.
    is_guided: ClassVar[bool] = False
    #: Whether it visits every program up to a size, and so can end, and claim something.
    enumerates: ClassVar[bool] = False
    runs_on_clusters: ClassVar[bool] = True

    def __init__(self, search: Search, sessions: Sessions) -> None:
        self.search, self.sessions = search, sessions

    @classmethod
    def obstacle(cls) -> str | None:
        """Why it cannot run on this machine."""
        return None

    @classmethod
    def corpus_size(cls, search: Search) -> int | None:
        return None

    @classmethod
    def ranges(cls, search: Search, workers: int, batch_size: int) -> Iterator[range]:
        indices = range(search.shard - 1, sys.maxsize if search.cases is None else search.cases, search.shards)
        size = cls.range_size if cls.is_guided else max(batch_size, min(cls.range_size, len(indices) // (4 * workers)))
        return (indices[start : start + size] for start in range(0, len(indices), size))

    @classmethod
    def job_at(cls, search: Search, index: int) -> Job | None:
        """None if the index holds no program, or does not alone decide which."""
        return None

    def explore(self, indices: range) -> Iterable[Tried]:
        """The first few indices in order, and at least one."""
        size = max(target.batch_size for target in self.sessions.targets.values())
        until, unused = min(self.search.deadline, time.time() + SLICE_SECONDS), iter(indices)
        while batch := [(index, self.job_at(self.search, index)) for index in islice(unused, size)]:
            began, give_up = time.time(), None
            results = self.sessions.run([job for _, job in batch if job])
            for index, job in batch:
                assert job is None or isinstance(job.source, Program)
                yield Tried(index, job.source, next(results)) if job else Tried(index, None)  # type: ignore[arg-type]
                # What is left must be prepared again, so the slower that was, the longer the batch goes on.
                give_up = give_up or time.time() + max(BATCH_SECONDS, 3 * (time.time() - began))
                if job and time.time() > min(self.search.deadline, give_up):
                    return
            if job and time.time() > until:
                return

    def close(self) -> None:
        self.sessions.close()
