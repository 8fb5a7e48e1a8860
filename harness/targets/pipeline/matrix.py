"""The test matrix: which setups run on a case, and which of them are compared.

Many programs find more than many runs of one program. So in a search a case gets one strategy and one form, picked
by its number, which also picks the share of cases that the repaired subjects get in a default run.
"""

from functools import cache
from itertools import combinations, product
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language.features import NONE, VERSION_2, Feature
from harness.subjects import catalogue
from harness.subjects.catalogue import (
    REFERENCE,
    SUCCESSIONS,
    Role,
    built_in,
    correctness_repairs,
    features_of_subject,
)
from harness.targets.pipeline.outside import ExternalSubject
from harness.targets.pipeline.setups import ROLES, Setup, form_for
from oracles.graph import ALL_FORMS, DECLARED_FORMS, FORMS, STRATEGIES, Form, Strategy

#: The name under which the `--baseline` runs.
BASELINE: Final = "the-baseline"
_OLD: Final = "blockwise", "killmap"
_NEW: Final = "nodewise", "killset"
# Most faults need a read to sink, and the forms differ only where there are loops.
_WEIGHTS: Final = {"earliest": 1, "latest": 3, "latest-out-of-loops": 3, "open": 3, "memory-proxies": 1, "closed": 2}
_WEIGHTS.update(dict.fromkeys(DECLARED_FORMS, 3))
_REPAIRED_ONE_IN: Final = 6


class Selection(Struct, frozen=True):
    """The subjects that the user named. With none named, all the built-in ones run."""

    phases: tuple[str, ...] = ()
    schedulers: tuple[str, ...] = ()
    strategies: tuple[Strategy, ...] = STRATEGIES
    forms: tuple[Form, ...] = FORMS
    cross: bool = False
    read_elimination: bool = False
    #: The features that outside subjects are asked to take.
    features: frozenset[Feature] | None = None
    #: The named subjects that are not built in, and the `--baseline`.
    described: tuple[ExternalSubject, ...] = ()

    @property
    def is_default(self) -> bool:
        return not self.phases and not self.schedulers

    def named(self, role: Role) -> tuple[str, ...]:
        return self.phases if role == "phase" else self.schedulers

    def features_of(self, role: Role, name: str) -> frozenset[Feature]:
        declared = next((o.supports.features for o in self.described if (o.role, o.name) == (role, name)), None)
        # A subject that was written for an earlier language gets what is newer only if it says so.
        known, default = (VERSION_2, NONE) if declared is None else (declared, declared)
        return features_of_subject(role, name, default if self.features is None else known & self.features)

    @property
    def supported_strategies(self) -> list[Strategy]:
        """Whatever the command line narrows a search to."""
        return [each for each in STRATEGIES if not self.refusal_of_strategy(each)]

    @property
    def supported_forms(self) -> list[Form]:
        return [each for each in ALL_FORMS if not self.refusal_of_form(each)]

    def refusal_of_strategy(self, strategy: Strategy) -> str | None:
        lacking = (one.name for one in self.described if strategy not in one.supports.strategies)
        return next((f"{name} says that it does not support the strategy {strategy}" for name in lacking), None)

    def refusal_of_form(self, form: Form) -> str | None:
        """Why the form cannot be run, if it cannot. Those that must be declared are made after the phase."""
        asked = [one for one in self.described if form in FORMS or (one.role == "scheduler" and one.name != BASELINE)]
        if not asked and form in DECLARED_FORMS:
            return f"the form {form} is only for a scheduler of your own that says that it supports it"
        says = "says that it does not support" if form in FORMS else "does not say that it supports"
        return next((f"{one.name} {says} the form {form}" for one in asked if form not in one.supports.forms), None)

    def forms_of(self, scheduler: str) -> tuple[Form, ...]:
        return next((o.supports.forms for o in self.described if (o.role, o.name) == ("scheduler", scheduler)), FORMS)

    def is_main_pair(self, left: Setup, right: Setup) -> bool:
        """Whether the run is for their comparison: they are old against new in a default run, or both were named."""
        if self.is_default:
            return (left.name, right.name) in zip(_OLD, _NEW, strict=True)
        return {left.name, right.name} <= {*self.phases, *self.schedulers}

    @property
    def baseline(self) -> ExternalSubject | None:
        return next((each for each in self.described if each.name == BASELINE), None)

    @property
    def externals(self) -> list[tuple[Role, str]]:
        return [(role, name) for role in ROLES for name in self.named(role) if not built_in(role, name)]


class Matrix(Struct, frozen=True):
    """What to do with one case under one strategy and form."""

    setups: tuple[Setup, ...]
    pairs: tuple[tuple[Setup, Setup], ...]


def matrices(selection: Selection, number: int | None) -> list[Matrix]:
    """One for a number, and without one all."""
    choices = _weighted(selection)
    if number is not None:
        repaired = selection.is_default and (number >> 12) % _REPAIRED_ONE_IN == 0
        return [matrix(selection, *choices[number % len(choices)], repaired)]
    repairs = (False, True) if selection.is_default else (False,)
    return [matrix(selection, *choice, each) for choice in dict.fromkeys(reversed(choices)) for each in repairs]


@cache
def _weighted(selection: Selection) -> list[tuple[Strategy, Form]]:
    choices = product(selection.strategies, selection.forms)
    return [(strategy, form) for strategy, form in choices for _ in range(_WEIGHTS[strategy] * _WEIGHTS[form])]


@cache
def matrix(selection: Selection, strategy: Strategy, form: Form, repaired: bool = False) -> Matrix:
    """With `repaired`, the default subjects run as `NAME+all`, and none are compared."""
    phases, schedulers = selection.phases, selection.schedulers
    if selection.is_default:
        phases, schedulers = (_defaults(role, repaired) for role in catalogue.NAMES)

    def setup(phase: str, scheduler: str) -> Setup:
        return Setup(phase, scheduler, strategy, form_for(scheduler, form), selection.read_elimination)

    def pipelines(bases: tuple[str, str]) -> list[Setup]:
        everything = product(phases, schedulers)
        return [setup(p, s) for p, s in everything if (_base("phase", p), _base("scheduler", s)) == bases]

    by_phase = [setup(phase, REFERENCE) for phase in phases]
    by_scheduler = [setup(REFERENCE, scheduler) for scheduler in schedulers]
    setups = [*by_phase, *by_scheduler, *pipelines(_OLD), *pipelines(_NEW)]
    if selection.cross or len(phases) == len(schedulers) == 1:
        setups += [setup(phase, scheduler) for phase, scheduler in product(phases, schedulers)]

    pairs = list(product(pipelines(_OLD), pipelines(_NEW)))
    for sides, successions in ((by_scheduler, SUCCESSIONS["scheduler"]), (by_phase, SUCCESSIONS["phase"])):
        sides = [side for side in sides if side.name != REFERENCE]
        pairs += [
            (a, b) for a, b in combinations(sides, 2) if not selection.is_default or (a.name, b.name) in successions
        ]
        # Outside subjects that are compared with each other are not held to `reference` as well.
        alone = len(sides) == 1 or REFERENCE in (*selection.phases, *selection.schedulers)
        pairs += [(side, setup(REFERENCE, REFERENCE)) for side in sides if alone or not side.externals]
    on_one_form = [(a, b) if a.form == b.form else (replace(a, form="open"), replace(b, form="open")) for a, b in pairs]
    return Matrix(tuple(dict.fromkeys(setups)), () if repaired or form in DECLARED_FORMS else tuple(on_one_form))


def _defaults(role: Role, repaired: bool) -> tuple[str, ...]:
    names = catalogue.NAMES[role]
    if not repaired:
        return names
    return (*(f"{name}+all" for name in names if correctness_repairs(name)), REFERENCE)


def _base(role: Role, name: str) -> str | None:
    known = built_in(role, name)
    return known.base if known else None
