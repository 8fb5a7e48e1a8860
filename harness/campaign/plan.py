"""Everything that decides what a run does. Workers get a copy."""

import time
from typing import Final, Literal

from msgspec import Struct

from harness.engines.engine import Search
from harness.replay.accepted import AcceptedBug
from harness.targets.composite import CompositeTarget
from harness.targets.target import Target

_WORKER_SECONDS: Final = 30.0
_STEP_SECONDS: Final = 600.0
# Even a night that is over sorts and reduces what it has found.
_LATE_STEP_SECONDS: Final = 120.0


class Build(Struct, frozen=True):
    """Another build of a target, on which its failures are tried again."""

    evidence: Literal["fix", "baseline"]
    #: Of the bug that a fix is for.
    name: str
    target: Target

    @property
    def flag(self) -> str:
        return f"--fixed-by {self.name}" if self.evidence == "fix" else "--baseline"


class Plan(Search, frozen=True, kw_only=True):
    targets: tuple[Target, ...]
    #: Those that are not fuzzed, on which each finding is tried.
    also: tuple[Target, ...] = ()
    jobs: int = 1
    cluster: str | None = None
    accepted: tuple[AcceptedBug, ...] = ()
    builds: tuple[Build, ...] = ()
    fail_on_divergence: bool = False
    #: Why the run cannot be green, as far as its preparation has shown that.
    problems: tuple[str, ...] = ()
    #: The `time.time()` by which a night must be over.
    ends: float = float("inf")

    @property
    def step_seconds(self) -> float:
        """For each step before or after the search. Steps are bounded in work too, and seldom need this."""
        left = max(self.ends - time.time(), _LATE_STEP_SECONDS)
        return min(max((self.seconds or 0) / 10, _STEP_SECONDS), left)

    @property
    def hang_seconds(self) -> float:
        """When a worker counts as hung: after a slice, and one case that times out throughout."""
        return _WORKER_SECONDS + sum(
            target.hang_seconds for target in (*self.targets, *self.also, *(b.target for b in self.builds))
        )

    @property
    def composites(self) -> list[CompositeTarget]:
        return [target for target in self.targets if isinstance(target, CompositeTarget)]

    @property
    def from_source(self) -> bool:
        return len(self.composites) < len(self.targets)

    @property
    def judges_schedules(self) -> bool:
        return any(target.judges_schedules for target in self.targets)

    @property
    def batch_size(self) -> int:
        return max(target.batch_size for target in self.targets)
