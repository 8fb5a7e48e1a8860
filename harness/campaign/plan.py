"""Everything that decides what a run does. Workers get a copy."""

from pathlib import Path
from typing import Final, Literal

from msgspec import Struct

from harness.targets.pipeline.matrix import Lineup, card
from harness.targets.pipeline.runner import DEFAULT_TIMEOUT
from harness.targets.process import STARTUP_SECONDS

Engine = Literal["random", "hypothesis", "atheris", "exhaustive"]
ENGINES: Final[tuple[Engine, ...]] = ("random", "hypothesis", "atheris", "exhaustive")
_WORKER_PATIENCE: Final = 20.0


class Plan(Struct, frozen=True, kw_only=True):
    lineup: Lineup = Lineup()
    engine: Engine = "random"
    seed: int = 0
    seconds: float | None = None
    #: Over all shards together.
    cases: int | None = None
    max_statements: int | None = None
    #: This run takes the cases whose index leaves the remainder `shard - 1`.
    shard: int = 1
    shards: int = 1
    jobs: int = 1
    cluster: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    #: Where `atheris` keeps its corpus and `hypothesis` its database between runs.
    cache: str = ".schedfuzz"
    known: tuple[str, ...] = ()
    fail_on_divergence: bool = False
    #: The `time.time()` at which the run began.
    started: float = 0.0

    @property
    def deadline(self) -> float:
        return float("inf") if self.seconds is None else self.started + self.seconds

    @property
    def hang_seconds(self) -> float:
        """When a batch's worker counts as hung: after a slice, and one case that times out throughout."""
        runs = sum(len(setup.outsiders) for setup in card(self.lineup, "latest", "open").setups)
        variants = len(self.lineup.strategies) * len(self.lineup.forms) if self.engine == "exhaustive" else 2
        return _WORKER_PATIENCE + runs * (STARTUP_SECONDS + variants * (self.timeout + 1))

    @property
    def engine_cache(self) -> Path:
        return Path(self.cache) / self.engine
