"""Which setups run on a case, and which of them are compared."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, product
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.subjects import catalogue
from harness.subjects.catalogue import OPEN_FORM_ONLY, REFERENCE, Role, built_in, correctness_repairs
from harness.targets.pipeline.runner import checked_name
from harness.targets.pipeline.setups import Setup
from oracles.errors import one_of
from oracles.graph import FORMS, STRATEGIES, Form, Strategy

_OLD: Final = "blockwise", "killmap"
_NEW: Final = "nodewise", "killset"


class Lineup(Struct, frozen=True):
    """The subjects that the user named. With none named, all the built-in ones run."""

    phases: tuple[str, ...] = ()
    schedulers: tuple[str, ...] = ()
    strategies: tuple[Strategy, ...] = STRATEGIES
    forms: tuple[Form, ...] = FORMS
    cross: bool = False
    read_elimination: bool = False

    @property
    def is_default(self) -> bool:
        return not self.phases and not self.schedulers

    def allows(self, setup: Setup) -> bool:
        """A file can mention an outside subject, but only the user can have it started."""
        return all(name in (self.phases if role == "phase" else self.schedulers) for role, name in setup.outsiders)


def checked_lineup(
    phases: Sequence[str] | None = None,
    schedulers: Sequence[str] | None = None,
    strategies: Sequence[str] | None = None,
    forms: Sequence[str] | None = None,
    cross: bool = False,
    read_elimination: bool = False,
) -> Lineup:
    """Raises `InputError`, with a suggestion, for a name that means nothing."""
    return Lineup(
        tuple(dict.fromkeys(checked_name("phase", name) for name in phases or ())),
        tuple(dict.fromkeys(checked_name("scheduler", name) for name in schedulers or ())),
        tuple(dict.fromkeys(one_of("strategy", name, STRATEGIES) for name in strategies or ())) or STRATEGIES,
        tuple(dict.fromkeys(one_of("form", name, FORMS) for name in forms or ())) or FORMS,
        cross,
        read_elimination,
    )


class Card(Struct, frozen=True):
    """What to do with one case under one strategy and form."""

    setups: tuple[Setup, ...]
    pairs: tuple[tuple[Setup, Setup], ...]


@cache
def card(lineup: Lineup, strategy: Strategy, form: Form, repaired: bool = False) -> Card:
    """With `repaired`, the default subjects run as `NAME+all`, and none are compared."""
    phases, schedulers = lineup.phases, lineup.schedulers
    if lineup.is_default:
        phases, schedulers = (_defaults(role, repaired) for role in catalogue.NAMES)

    def setup(phase: str, scheduler: str) -> Setup:
        open_only = _base("scheduler", scheduler) in OPEN_FORM_ONLY
        return Setup(phase, scheduler, strategy, "open" if open_only else form, lineup.read_elimination)

    def pipelines(bases: tuple[str, str]) -> list[Setup]:
        everything = product(phases, schedulers)
        return [setup(p, s) for p, s in everything if (_base("phase", p), _base("scheduler", s)) == bases]

    by_phase = [setup(phase, REFERENCE) for phase in phases]
    by_scheduler = [setup(REFERENCE, scheduler) for scheduler in schedulers]
    setups = [*by_phase, *by_scheduler, *pipelines(_OLD), *pipelines(_NEW)]
    if lineup.cross or len(phases) == len(schedulers) == 1:
        setups += [setup(phase, scheduler) for phase, scheduler in product(phases, schedulers)]

    pairs = list(product(pipelines(_OLD), pipelines(_NEW)))
    for sides, old_and_new in ((by_phase, (_OLD[0], _NEW[0])), (by_scheduler, (_OLD[1], _NEW[1]))):
        sides = [side for side in sides if side.name != REFERENCE]
        pairs += [(a, b) for a, b in combinations(sides, 2) if not lineup.is_default or (a.name, b.name) == old_and_new]
        # Outside subjects that are compared with each other are not held to `reference` as well.
        alone = len(sides) == 1 or REFERENCE in (*lineup.phases, *lineup.schedulers)
        pairs += [(side, setup(REFERENCE, REFERENCE)) for side in sides if alone or not side.outsiders]
    on_one_form = [(a, b) if a.form == b.form else (replace(a, form="open"), replace(b, form="open")) for a, b in pairs]
    return Card(tuple(dict.fromkeys(setups)), () if repaired else tuple(on_one_form))


def _defaults(role: Role, repaired: bool) -> tuple[str, ...]:
    names = catalogue.NAMES[role]
    if not repaired:
        return names
    return (*(f"{name}+all" for name in names if correctness_repairs(name)), REFERENCE)


def _base(role: Role, name: str) -> str | None:
    known = built_in(role, name)
    return known.base if known else None
