"""The pipeline as a target."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import ClassVar, Self

from msgspec.structs import replace

from harness.language.features import ALL, NONE, Feature, parse_features
from harness.language.tree import Program
from harness.pictures.panel import Panel
from harness.subjects import catalogue
from harness.subjects.catalogue import REFERENCE, Role, built_in, correctness_repairs
from harness.targets.composite import CompositeTarget
from harness.targets.pipeline import protocol
from harness.targets.pipeline.matrix import BASELINE, Selection, matrices
from harness.targets.pipeline.observations import PLACED_WORSE, replayed
from harness.targets.pipeline.outside import (
    STARTUP_SECONDS,
    ExternalSubject,
    after_handshake,
    checked_name,
    name_and_spec,
)
from harness.targets.pipeline.panels import panels_of_run
from harness.targets.pipeline.runner import DEFAULT_TIMEOUT, Runner
from harness.targets.pipeline.session import PipelineSession
from harness.targets.pipeline.setups import PIPELINE, ROLES, Setup, is_general, sides_of, variant_of
from harness.targets.pipeline.support import common_features
from harness.targets.table import KINDS
from harness.targets.target import Failure, Observation, Options, Subject, Variant
from oracles.errors import InputError, Name, one_of
from oracles.graph import ALL_FORMS, DECLARED_FORMS, FORMS, STRATEGIES


class Pipeline(CompositeTarget, frozen=True, kw_only=True):
    kind: ClassVar[str] = PIPELINE
    meanings: ClassVar[Mapping[str, str]] = {PLACED_WORSE: "The schedule is right, but worse than the baseline's."}
    name: str = PIPELINE
    timeout: float = DEFAULT_TIMEOUT
    selection: Selection = Selection()

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        flags = {"phase": options.phases, "scheduler": options.schedulers}
        specs = {role: _by_name(role, flags[role]) for role in ROLES}
        strategies = [one_of("strategy", name, STRATEGIES) for name in options.strategies]
        forms = [one_of("form", name, ALL_FORMS) for name in options.forms]
        named = [(role, *pair) for role in ROLES for pair in specs[role].items()]
        timeout = options.timeout or DEFAULT_TIMEOUT
        described = [
            after_handshake(role, name, spec, timeout) for role, name, spec in named if not built_in(role, name)
        ]
        selection = Selection(
            tuple(specs["phase"]),
            tuple(specs["scheduler"]),
            STRATEGIES,
            FORMS,
            options.cross,
            options.read_elimination,
            None
            if options.features is None
            else parse_features(options.features, ALL if _declare(described) else NONE),
            tuple(described),
        )
        selection = replace(
            selection,
            strategies=_supported("strategy", strategies, STRATEGIES, selection.refusal_of_strategy),
            forms=_supported("form", forms, ALL_FORMS, selection.refusal_of_form),
        )
        if options.baseline and (baseline := _stand_in(selection, options.baseline, timeout)):
            selection = replace(selection, described=(*described, replace(baseline, name=BASELINE)))
        return cls(selection=selection)

    def other_build(self, spec: str, options: Options) -> Self | None:
        if (build := _stand_in(self.selection, spec, self.timeout)) is None:
            return None
        others = [each for each in self.selection.described if each.name not in (build.name, BASELINE)]
        return replace(self, selection=replace(self.selection, described=(*others, build)))

    def open(self, in_process: bool = False) -> PipelineSession:
        loaded = self._python_subjects if in_process else ()
        functions = {(each.role, each.name): protocol.load(each.role, each.spec) for each in loaded}
        return PipelineSession(self.selection, Runner(self.timeout, functions, self.selection.described))

    @property
    def problems(self) -> Sequence[str]:
        return [
            f"{each.name} failed to start: {each.startup_error}"
            for each in self.selection.described
            if each.startup_error
        ]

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
    def scope(self) -> str:
        selection = self.selection
        axes = ("strategy", selection.strategies, STRATEGIES), ("form", selection.forms, FORMS)
        words = [f"{axis} {' or '.join(some)}" for axis, some, every in axes if not {*some} >= {*every}]
        return " and ".join([*words, "read elimination"] if selection.read_elimination else words)

    @property
    def modules(self) -> Sequence[str]:
        outside = [protocol.module_of(each.role, each.spec) for each in self._python_subjects]
        # Instrumenting the built-in subjects would slow the `reference` phase down, and say nothing of the others.
        return outside if all(subject.outside for subject in self.subjects) else [catalogue.__name__, *outside]

    @property
    def _python_subjects(self) -> list[ExternalSubject]:
        return [each for each in self.selection.described if each.is_python and each.name != BASELINE]

    @property
    def hang_seconds(self) -> float:
        """A case is given up after one matrix with a timeout, in which a subject may run on two forms."""
        runs = sum(len(setup.externals) for setup in matrices(self.selection, 0)[0].setups)
        runs += self.selection.baseline is not None
        return runs * (STARTUP_SECONDS + 2 * (self.timeout + 1))

    def missing(self, variant: Variant) -> Collection[str]:
        externals = [external for setup in sides_of(variant) for external in setup.externals]
        present = {(each.role, each.name) for each in self.selection.described}
        return self._naming([external for external in externals if external not in present])

    def selects(self, variant: Variant) -> bool:
        selection, sides = self.selection, sides_of(variant)
        named = {REFERENCE, BASELINE, *selection.phases, *selection.schedulers}
        is_named = selection.is_default or all(setup.subject(role) in named for setup in sides for role in ROLES)
        return is_named and sides[0].strategy in selection.strategies and sides[0].form in selection.forms

    def flags(self, variant: Variant) -> Sequence[str]:
        sides = sides_of(variant)
        subjects = [(role, side.subject(role)) for role in ROLES for side in sides if side.subject(role) != REFERENCE]
        words = self._naming(subjects) or ["--scheduler", REFERENCE]
        words += ["--strategy", sides[0].strategy, "--form", sides[0].form]
        return [*words, *(["--read-elimination"] if sides[0].read_elimination else []), *self.arguments]

    def _naming(self, subjects: list[tuple[Role, str]]) -> list[str]:
        described = {(each.role, each.name): each for each in self.selection.described}
        words = []
        for role, name in dict.fromkeys(subjects):
            known = described.get((role, name))
            if name == BASELINE:
                words += ["--baseline", known.spec if known else "SUBJECT"]
            else:
                words += [f"--{role}", known.flag if known else name]
        return words

    def variants(self, program: Program, like: Variant) -> Sequence[Variant]:
        setup, ways = sides_of(like)[0], product(self.selection.strategies, self.selection.forms)
        return [variant_of(replace(setup, strategy=strategy, form=form)) for strategy, form in ways]

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        (setup, other), default = sides_of(variant), Setup()
        if BASELINE in (other.phase, other.scheduler):
            return
        strategies = [each for each in (default.strategy, setup.strategy) if each in self.selection.strategies]
        parts = sorted(DECLARED_FORMS.get(setup.form, ()))
        forms = [each for each in (default.form, *parts, setup.form) if each in self.selection.forms]
        choices = [(REFERENCE, setup.phase), strategies, forms]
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


def _by_name(role: Role, flags: Sequence[str]) -> dict[str, str]:
    specs: dict[str, str] = {}
    for name, spec in (name_and_spec(role, flag) for flag in flags):
        if specs.setdefault(name, spec) != spec:
            raise InputError(f"two {role}s are called {name!r}")
    return specs


def _declare(described: Sequence[ExternalSubject]) -> bool:
    """Whether `--features -name` has something to take away from."""
    return all(each.supports.features is not None for each in described)


def _supported(
    what: str, asked: list[Name], every: Sequence[Name], refusal_of: Callable[[Name], str | None]
) -> tuple[Name, ...]:
    """Those that were asked for, or else all that each subject supports."""
    for refusal in filter(None, map(refusal_of, asked)):
        raise InputError(refusal)
    if chosen := asked or [each for each in every if not refusal_of(each)]:
        return tuple(dict.fromkeys(chosen))
    raise InputError(f"the subjects support no {what} in common; fuzz them apart")


def _stand_in(selection: Selection, spec: str, timeout: float) -> ExternalSubject | None:
    """Another build of the one subject under test. None if the spec is that of a target."""
    if spec.partition(":")[0] in KINDS:
        return None
    tested = [(role, name) for role in ROLES for name in selection.named(role) if name != REFERENCE]
    if len(tested := selection.externals or tested) != 1:
        raise InputError(f"{spec!r} can stand in for one subject only; name one with --scheduler or --phase")
    ((role, name),) = tested
    return after_handshake(role, name, checked_name(role, spec), timeout)
