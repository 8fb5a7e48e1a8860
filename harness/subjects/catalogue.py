"""The built-in subjects, and names such as `killset+any-kill-missed` that switch their repairs on."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Final, Literal

from msgspec import Struct

from harness.language.features import ALL, NONE, Feature
from harness.subjects.defects import STORIES, Defect, Repairs
from harness.subjects.phases import blockwise, draft, nodewise
from harness.subjects.phases import modern as modern_phase
from harness.subjects.phases import reference as reference_phase
from harness.subjects.schedulers import (
    conservative,
    iterative,
    killmap,
    killset,
    locationset,
    modern,
    splitting,
    unaware,
)
from harness.subjects.schedulers import reference as reference_scheduler
from oracles.errors import unknown_name
from oracles.graph import Graph, Schedule, Strategy

Role = Literal["phase", "scheduler"]
REFERENCE: Final = "reference"

PHASES: Final[dict[str, Callable[[Graph, Repairs], Graph]]] = {
    "blockwise": blockwise.float_reads,
    "nodewise": nodewise.float_reads,
    "draft": draft.float_reads,
    "modern": modern_phase.float_reads,
    REFERENCE: reference_phase.float_reads,
}
SCHEDULERS: Final[dict[str, Callable[[Graph, Strategy, Repairs], Schedule]]] = {
    "killmap": killmap.schedule,
    "killset": killset.schedule,
    "conservative": conservative.schedule,
    "locationset": locationset.schedule,
    "iterative": iterative.schedule,
    "modern": modern.schedule,
    "splitting": splitting.schedule,
    "unaware": unaware.schedule,
    REFERENCE: reference_scheduler.schedule,
}
NAMES: Final[dict[Role, tuple[str, ...]]] = {"phase": tuple(PHASES), "scheduler": tuple(SCHEDULERS)}
DESCRIPTIONS: Final = {
    "blockwise": "the old FloatingReadPhase, until July 2012",
    "nodewise": "the new FloatingReadPhase of July 2012",
    "draft": "FloatingRead2Phase, the draft of nodewise",
    "killmap": "the old, map-based scheduler, until November 2013",
    "killset": "the new, kill-set scheduler of November 2013",
    "conservative": "the phantom-usage scheduler, the default until November 2013",
    "locationset": "the kill-set scheduler of January 2015",
    "iterative": "the iterative scheduler of March 2015",
    "modern": "as in GraalVM 23.0 and Graal 25",
    "splitting": "Graal's newest scheduler, which copies a node into the branches that use it",
    "unaware": "ignores memory: the control that must fail",
    REFERENCE: "our own: correct, and as good as a placement can be",
}
# These are frozen on the language of version 1.
HISTORICAL: Final = frozenset(
    {"blockwise", "nodewise", "draft", "killmap", "killset", "conservative", "locationset", "iterative"}
)
# Each subject after the one that it took over from, in the pairs that a default run compares.
SUCCESSIONS: Final[dict[Role, set[tuple[str, str]]]] = {
    "phase": {("blockwise", "nodewise"), ("nodewise", "modern")},
    "scheduler": {("killmap", "killset"), ("iterative", "modern"), ("modern", "splitting")},
}
# Graal no longer had memory proxies when these were written.
OPEN_FORM_ONLY: Final = frozenset({"locationset", "iterative"})


class BuiltIn(Struct, frozen=True):
    base: str
    repairs: Repairs

    @property
    def name(self) -> str:
        return name_of(self.base, self.repairs)


@cache
def built_in(role: Role, name: str) -> BuiltIn | None:
    """None if the name is not that of a built-in subject. Raises `InputError` for a repair that it lacks."""
    base, *suffixes = name.split("+")
    if base not in NAMES[role]:
        return None
    repairs: set[Defect] = set()
    available = [*correctness_repairs(base), *quality_repairs(base)]
    for suffix in suffixes:
        if suffix != "all" and suffix not in available:
            raise unknown_name(f"repair of {base}", suffix, ["all", *map(str, available)])
        repairs.update(correctness_repairs(base) if suffix == "all" else [Defect(suffix)])
    return BuiltIn(base, frozenset(repairs))


def features_of_subject(role: Role, name: str, asked: frozenset[Feature] = NONE) -> frozenset[Feature]:
    """What a subject may be given. An outside one gets nothing new unless `asked`, and a historical one never."""
    known = built_in(role, name)
    if known is None:
        return asked
    return NONE if known.base in HISTORICAL else ALL


def required(role: Role, name: str) -> BuiltIn:
    if known := built_in(role, name):
        return known
    raise unknown_name(f"built-in {role}", name, NAMES[role])


def name_of(base: str, repairs: Iterable[Defect]) -> str:
    """The canonical name of a built-in subject."""
    chosen = set(repairs)
    everything = correctness_repairs(base)
    if everything and chosen.issuperset(everything):
        return "+".join([base, "all", *(defect for defect in quality_repairs(base) if defect in chosen)])
    return "+".join([base, *(defect for defect in Defect if defect in chosen)])


def defects_of(base: str) -> list[Defect]:
    return [defect for defect in Defect if base in STORIES[defect].subjects]


@cache
def correctness_repairs(base: str) -> tuple[Defect, ...]:
    return tuple(d for d in defects_of(base) if STORIES[d].repair and STORIES[d].breaks_correctness)


@cache
def quality_repairs(base: str) -> tuple[Defect, ...]:
    return tuple(defect for defect in defects_of(base) if not STORIES[defect].breaks_correctness)
