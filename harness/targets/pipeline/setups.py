"""One way through the pipeline."""

import shlex

from msgspec import Struct

from harness.subjects.catalogue import REFERENCE, Role, built_in
from oracles.graph import Form, Strategy


class Setup(Struct, frozen=True):
    phase: str = REFERENCE
    scheduler: str = REFERENCE
    strategy: Strategy = "latest-out-of-loops"
    form: Form = "open"
    read_elimination: bool = False

    def subject(self, role: Role) -> str:
        return self.phase if role == "phase" else self.scheduler

    @property
    def name(self) -> str:
        """The subject under test: the one that is not `reference`, or else the pipeline."""
        if self.phase == REFERENCE:
            return self.scheduler
        return self.phase if self.scheduler == REFERENCE else f"{self.phase}/{self.scheduler}"

    @property
    def outsiders(self) -> list[tuple[Role, str]]:
        roles: tuple[Role, ...] = ("phase", "scheduler")
        return [(role, self.subject(role)) for role in roles if not built_in(role, self.subject(role))]


def command_flags(setup: Setup, other: Setup | None = None) -> str:
    """The flags with which `compare` runs this setup, and `other` beside it."""
    words = []
    for role in ("phase", "scheduler"):
        names = dict.fromkeys(getattr(side, role) for side in (setup, other) if side)
        words += [word for name in names if name != REFERENCE for word in (f"--{role}", name)]
    words = words or ["--scheduler", REFERENCE]
    words += ["--strategy", setup.strategy, "--form", setup.form]
    return shlex.join(words + ["--read-elimination"] * setup.read_elimination)
