"""Everything that decides what a run does. Workers get a copy."""

from typing import Final

from harness.engines.engine import Search
from harness.targets.table import DEFAULT
from harness.targets.target import Target

_WORKER_PATIENCE: Final = 30.0


class Plan(Search, frozen=True, kw_only=True):
    targets: tuple[Target, ...]
    jobs: int = 1
    cluster: str | None = None
    known: tuple[str, ...] = ()
    fail_on_divergence: bool = False

    @property
    def hang_seconds(self) -> float:
        """When a worker counts as hung: after a slice, and one case that times out throughout."""
        return _WORKER_PATIENCE + sum(target.hang_seconds for target in self.targets)

    @property
    def from_source(self) -> bool:
        return any(target.kind != DEFAULT for target in self.targets)

    @property
    def batch_size(self) -> int:
        return max(target.batch_size for target in self.targets)
