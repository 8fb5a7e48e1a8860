"""Everything that decides what a run does. Workers get a copy."""

from typing import Final

from msgspec import Struct

from harness.engines.engine import Search
from harness.replay.accepted import AcceptedBug
from harness.targets.table import DEFAULT
from harness.targets.target import Excuse, Target

_WORKER_PATIENCE: Final = 30.0


class Build(Struct, frozen=True):
    """Another build of a target, on which its failures are tried again."""

    excuse: Excuse
    name: str
    target: Target


class Plan(Search, frozen=True, kw_only=True):
    targets: tuple[Target, ...]
    jobs: int = 1
    cluster: str | None = None
    accepted: tuple[AcceptedBug, ...] = ()
    builds: tuple[Build, ...] = ()
    fail_on_divergence: bool = False

    @property
    def hang_seconds(self) -> float:
        """When a worker counts as hung: after a slice, and one case that times out throughout."""
        return _WORKER_PATIENCE + sum(
            target.hang_seconds for target in (*self.targets, *(b.target for b in self.builds))
        )

    @property
    def from_source(self) -> bool:
        return any(target.kind != DEFAULT for target in self.targets)

    @property
    def batch_size(self) -> int:
        return max(target.batch_size for target in self.targets)
