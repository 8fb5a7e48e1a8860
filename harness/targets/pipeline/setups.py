"""One way through the pipeline, and its form as a variant."""

from difflib import get_close_matches
from functools import cache
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.subjects.catalogue import NAMES, OPEN_FORM_ONLY, REFERENCE, Role, built_in
from harness.targets.pipeline.protocol import installed
from harness.targets.target import Variant
from oracles.errors import one_of, unknown_name
from oracles.graph import ALL_FORMS, DECLARED_FORMS, STRATEGIES, Form, Strategy

PIPELINE: Final = "pipeline"
ROLES: Final[tuple[Role, ...]] = ("phase", "scheduler")
_KEYS: Final = (*ROLES, "strategy", "form", "read-elimination", "other-phase", "other-scheduler")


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
    def row_name(self) -> str:
        """For tables that list phases and schedulers together, where `modern` alone is the scheduler."""
        is_ambiguous = self.phase != REFERENCE and self.phase in NAMES["scheduler"]
        return f"{self.phase}/{self.scheduler}" if is_ambiguous else self.name

    @property
    def externals(self) -> list[tuple[Role, str]]:
        return [(role, self.subject(role)) for role in ROLES if not built_in(role, self.subject(role))]


def form_for(scheduler: str, form: Form) -> Form:
    """A built-in scheduler gets the open form in place of one that it does not take."""
    known = built_in("scheduler", scheduler)
    return "open" if known and (known.base in OPEN_FORM_ONLY or form in DECLARED_FORMS) else form


@cache
def variant_of(setup: Setup, other: Setup | None = None, *, general: bool = False) -> Variant:
    """With the `other` side of a divergence. A `general` one stands for every strategy and form."""
    words: dict[str, str] = {role: setup.subject(role) for role in ROLES if setup.subject(role) != REFERENCE}
    words = words or {"scheduler": REFERENCE}
    if not general:
        words |= {"strategy": setup.strategy, "form": setup.form}
    if setup.read_elimination:
        words["read-elimination"] = "on"
    if other:
        words |= {f"other-{role}": other.subject(role) for role in ROLES if other.subject(role) != REFERENCE}
    return Variant(PIPELINE, tuple(words.items()))


@cache
def sides_of(variant: Variant) -> tuple[Setup, Setup]:
    """The setup, and the one that it is compared with: by default `reference`. Raises `InputError`."""
    words = {one_of("key", key, _KEYS): value for key, value in variant.settings}
    setup = Setup(
        _subject("phase", words.get("phase")),
        _subject("scheduler", words.get("scheduler")),
        one_of("strategy", words.get("strategy", Setup().strategy), STRATEGIES),
        one_of("form", words.get("form", Setup().form), ALL_FORMS),
        one_of("setting", words.get("read-elimination", "off"), ("on", "off")) == "on",
    )
    return setup, replace(setup, **{role: _subject(role, words.get(f"other-{role}")) for role in ROLES})


def is_general(variant: Variant) -> bool:
    return dict(variant.settings).keys().isdisjoint({"strategy", "form"})


def _subject(role: Role, name: str | None) -> str:
    name = name or REFERENCE
    if known := built_in(role, name):
        return known.name
    # An entry point may be installed only elsewhere, so another plain name is refused only if it looks like a slip.
    is_close = ":" not in name and get_close_matches(name.partition("+")[0], NAMES[role], cutoff=0.85)
    if is_close and name not in installed(role):
        raise unknown_name(role, name, NAMES[role])
    return name
