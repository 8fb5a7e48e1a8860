"""The pipeline as a target."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import ClassVar, Self

from msgspec.structs import replace

from harness.language.features import NONE, Feature, parse_features
from harness.language.tree import Program
from harness.pictures.panel import Panel
from harness.subjects import catalogue
from harness.subjects.catalogue import REFERENCE, Role, built_in, correctness_repairs
from harness.targets.pipeline import protocol
from harness.targets.pipeline.matrix import Selection, matrices
from harness.targets.pipeline.observations import replayed
from harness.targets.pipeline.panels import panels_of_run
from harness.targets.pipeline.runner import DEFAULT_TIMEOUT, STARTUP_SECONDS, Runner, check_start, checked_name
from harness.targets.pipeline.session import PipelineSession
from harness.targets.pipeline.setups import PIPELINE, ROLES, Setup, is_general, sides_of, variant_of
from harness.targets.pipeline.support import common_features
from harness.targets.target import Failure, Observation, Options, Subject, Target, Variant
from oracles.errors import one_of
from oracles.graph import FORMS, STRATEGIES


class Pipeline(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = PIPELINE
    name: str = PIPELINE
    timeout: float = DEFAULT_TIMEOUT
    selection: Selection = Selection()

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        selection = Selection(
            tuple(dict.fromkeys(checked_name("phase", name) for name in options.phases)),
            tuple(dict.fromkeys(checked_name("scheduler", name) for name in options.schedulers)),
            tuple(dict.fromkeys(one_of("strategy", name, STRATEGIES) for name in options.strategies)) or STRATEGIES,
            tuple(dict.fromkeys(one_of("form", name, FORMS) for name in options.forms)) or FORMS,
            options.cross,
            options.read_elimination,
            parse_features(options.features or "none", NONE),
        )
        return cls(selection=selection)

    def check(self) -> None:
        for role, name in self.selection.outsiders:
            check_start(role, name)

    def open(self, in_process: bool = False) -> PipelineSession:
        functions = {each: protocol.load(*each) for each in self._python_subjects} if in_process else {}
        return PipelineSession(self.selection, Runner(self.timeout, functions))

    @property
    def features(self) -> frozenset[Feature]:
        return common_features(self.selection)

    @property
    def subjects(self) -> Sequence[Subject]:
        selection = self.selection
        setups = [setup for matrix in matrices(selection, None) for setup in matrix.setups]
        return [
            Subject(name, _alone(role, name), name in selection.named(role), not built_in(role, name))
            for role, name in dict.fromkeys((role, setup.subject(role)) for setup in setups for role in ROLES)
            if name != REFERENCE or selection.is_default or name in selection.named(role)
        ]

    @property
    def modules(self) -> Sequence[str]:
        return [catalogue.__name__, *(protocol.module_of(*each) for each in self._python_subjects)]

    @property
    def _python_subjects(self) -> list[tuple[Role, str]]:
        return [(role, name) for role, name in self.selection.outsiders if not name.startswith("exec:")]

    @property
    def hang_seconds(self) -> float:
        """A case is given up after one matrix with a timeout, in which a subject may run on two forms."""
        runs = sum(len(setup.outsiders) for setup in matrices(self.selection, 0)[0].setups)
        return runs * (STARTUP_SECONDS + 2 * (self.timeout + 1))

    @property
    def reduction_seconds(self) -> float:
        return 15 if self.selection.outsiders else 120

    def missing(self, variant: Variant) -> Collection[str]:
        outsiders = [outsider for setup in sides_of(variant) for outsider in setup.outsiders]
        return _naming([outsider for outsider in outsiders if outsider not in self.selection.outsiders])

    def selects(self, variant: Variant) -> bool:
        selection, sides = self.selection, sides_of(variant)
        named = {REFERENCE, *selection.phases, *selection.schedulers}
        is_named = selection.is_default or all(setup.subject(role) in named for setup in sides for role in ROLES)
        return is_named and sides[0].strategy in selection.strategies and sides[0].form in selection.forms

    def flags(self, variant: Variant) -> Sequence[str]:
        sides = sides_of(variant)
        subjects = [(role, side.subject(role)) for role in ROLES for side in sides if side.subject(role) != REFERENCE]
        words = _naming(subjects) or ["--scheduler", REFERENCE]
        words += ["--strategy", sides[0].strategy, "--form", sides[0].form]
        return [*words, *(["--read-elimination"] if sides[0].read_elimination else []), *self.arguments]

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        setup, default = sides_of(variant)[0], Setup()
        choices = [(REFERENCE, setup.phase), (default.strategy, setup.strategy), (default.form, setup.form)]
        for phase, strategy, form in dict.fromkeys(product(*choices)):
            if (plainer := replace(setup, phase=phase, strategy=strategy, form=form)) != setup:
                yield variant_of(plainer)

    @classmethod
    def general(cls, variant: Variant) -> Sequence[Variant]:
        setup, other = sides_of(variant)
        return [variant_of(side, general=True) for side in (setup, other) if side is setup or side.name != REFERENCE]

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        return variant_of(*sides_of(variant), general=may_be_general and is_general(variant))

    @classmethod
    def repaired(cls, variant: Variant, failure: Failure) -> Variant | None:
        role: Role = "phase" if failure.subject == sides_of(variant)[0].phase else "scheduler"
        known = built_in(role, failure.subject)
        return _alone(role, f"{known.base}+all") if known and correctness_repairs(known.base) else None

    @classmethod
    def panels(cls, program: Program, observation: Observation) -> list[Panel]:
        has_inputs = observation.witness is not None and observation.witness.get("inputs") is not None
        return panels_of_run(replayed(program, observation), *sides_of(observation.variant), seek_inputs=has_inputs)


def _alone(role: Role, name: str) -> Variant:
    return variant_of(replace(Setup(), **{role: name}), general=True)


def _naming(subjects: list[tuple[Role, str]]) -> list[str]:
    return [word for role, name in dict.fromkeys(subjects) for word in (f"--{role}", name)]
