"""The Python API. `schedfuzz` gives these names to users."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from itertools import product
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.generate import grammar
from harness.generate.choices import seeded
from harness.language import evaluator, instrument, lowering
from harness.language.emit.json import program_from_json as program_from_json
from harness.language.emit.json import program_to_json as program_to_json
from harness.language.errors import Invalid
from harness.language.features import ALL, Feature, parse_features
from harness.language.features import features_of as features_of
from harness.language.graph_features import lacking
from harness.language.runs import LONG_FUEL, digest_of
from harness.language.syntax import parser, printer
from harness.language.tree import Program as Program
from harness.language.validity import validate
from harness.reduce.reduction import reduce
from harness.subjects import catalogue
from harness.subjects.catalogue import REFERENCE, Role
from harness.targets.connection import supports_of
from harness.targets.pipeline.compilation import Compilation, has_floated
from harness.targets.pipeline.outside import ExternalSubject, checked_name
from harness.targets.pipeline.protocol import SubjectFunction
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.session import PipelineSession
from harness.targets.pipeline.setups import Setup, sides_of, variant_of
from harness.targets.pipeline.target import Pipeline
from harness.targets.target import Failure, Job, Options
from oracles.checks import check_graph, judge_phase
from oracles.checks import check_schedule as check_schedule
from oracles.errors import InputError as InputError
from oracles.errors import one_of
from oracles.graph import ALL_FORMS, DECLARED_FORMS, STRATEGIES, Form, forms_needed
from oracles.graph import Graph as Graph
from oracles.graph import Node as Node
from oracles.graph import Schedule as Schedule
from oracles.graph import SplitSchedule as SplitSchedule
from oracles.graph import Strategy as Strategy
from oracles.machine import Outcome as Outcome
from oracles.serialization import graph_from_json as graph_from_json
from oracles.serialization import graph_to_json as graph_to_json
from oracles.serialization import schedule_from_json as schedule_from_json
from oracles.serialization import schedule_to_json as schedule_to_json
from oracles.values import Inconclusive as Inconclusive
from oracles.values import wrap
from oracles.violations import Violation as Violation

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def programs(features: str | Collection[str] = "none") -> "SearchStrategy[Program]":
    """A Hypothesis strategy for valid programs, from the grammar that `schedfuzz fuzz` uses."""
    from harness.generate import strategy

    return strategy.programs(_features(features))


def generate(seed: int, index: int = 0, features: str | Collection[str] = "none") -> Program:
    """Program number `index` of a seed, the same on any platform. `features` are as for `--features`."""
    return grammar.generate(seeded(seed, index), _features(features))


def _features(named: str | Collection[str]) -> frozenset[Feature]:
    return parse_features(named if isinstance(named, str) else ",".join(named) or "none", ALL)


def lower(program: Program) -> Graph:
    """The program's graph in the `closed` form, before any read has floated."""
    return lowering.lower(_valid(program))


def spelt_out(program: Program) -> Program:
    """A program that sets up memory, runs this one as the helper `run`, and returns its digest.

    It takes the same parameters, all as ints. It has no `Read`, `Write`, `Call`, `Invoke` or `Shared`: locations and
    pools are statics, and each kind of call is a helper whose name starts with `call`. It assigns each local, static
    and reference field before it reads it, and each function ends in `return`. No local, static or helper has the name
    of another, or is called `digest`. It throws and catches only if the program has `exceptions` or `checks`.
    """
    return instrument.spelt_out(_valid(program))


def check_phase(before: Graph, after: Graph) -> list[Violation]:
    """Empty if the phase is proven right or passes all tests. Raises `Inconclusive` if it can be neither."""
    verdict = judge_phase(before, after)
    if verdict.tested == 0 and not verdict.violations:
        raise Inconclusive(verdict.note)
    return verdict.violations


def evaluate(program: Program, inputs: Sequence[int] | Mapping[int, int] = ()) -> Outcome:
    """What the program does given `p0`, `p1` and so on, 0 if left out. Raises `Inconclusive` if it runs on."""
    return evaluator.evaluate(_valid(program), _by_index(inputs), evaluator.machine_for(program, LONG_FUEL))


def digest(program: Program, inputs: Sequence[int] | Mapping[int, int] = ()) -> int:
    """The 32-bit integer that `spelt_out(program)` returns on these inputs. Raises `Inconclusive` if it runs on."""
    return digest_of(_valid(program), _by_index(inputs))


def _by_index(inputs: Sequence[int] | Mapping[int, int]) -> dict[int, int]:
    return {
        index: wrap(value) for index, value in (inputs.items() if isinstance(inputs, Mapping) else enumerate(inputs))
    }


def _valid(program: Program) -> Program:
    try:
        validate(program, any_size=True)
    except Invalid as error:
        raise InputError(f"not a valid program: {error}") from None
    return program


def parse(text: str) -> Program:
    """The program in the text of a case. Raises `InputError` with the line, the column and the cause."""
    return parser.parse(text.removeprefix("\ufeff"))


def render(program: Program) -> str:
    """The program as text that `parse` accepts."""
    return printer.render(program)


def float_reads(graph: Graph, phase: str = REFERENCE, *, form: Form = "open") -> Graph:
    """What a scheduler receives: the graph after a built-in phase and clean-up."""
    catalogue.required("phase", phase)
    _refuse_unsupported("phase", phase, graph)
    one_of("form", form, ALL_FORMS)
    compilation = Compilation(_well_formed(graph), Runner())
    floated = compilation.floated(phase)
    if floated.graph is None:
        raise RuntimeError(floated.violations[0].message)
    return Graph(compilation.prepared(floated.graph, form).nodes, "open" if form in DECLARED_FORMS else form)


def schedule(graph: Graph, strategy: Strategy = "latest-out-of-loops", scheduler: str = REFERENCE) -> Schedule:
    """A built-in scheduler's schedule. A historical one raises where the original did."""
    known = catalogue.required("scheduler", scheduler)
    one_of("strategy", strategy, STRATEGIES)
    _refuse_unsupported("scheduler", scheduler, graph)
    blocks = catalogue.SCHEDULERS[known.base](_well_formed(graph), strategy, known.repairs)
    return type(blocks)({block: list(nodes) for block, nodes in blocks.items()})


def assert_correct(
    case: Program | Graph | str,
    *,
    scheduler: Callable[[Graph, Strategy], Schedule] | str = REFERENCE,
    phase: Callable[[Graph], Graph] | str = REFERENCE,
    strategies: Sequence[Strategy] = STRATEGIES,
    forms: Sequence[Form] = (),
) -> None:
    """Runs all oracles, and fails with a reduced case and its explanation if any objects.

    A subject is a function, which runs in this process, or a name as on the command line. Without `forms`, those
    that the subjects support run.
    """
    __tracebackhide__ = True
    source = parse(case) if isinstance(case, str) else case if isinstance(case, Program) else _well_formed(case)
    functions: dict[tuple[Role, str], SubjectFunction] = {}
    target = Pipeline.from_options(None, Options(strategies=strategies, features="all"))
    names = _name("phase", phase, functions), _name("scheduler", scheduler, functions)
    if isinstance(source, Graph) and has_floated(source) and phase != REFERENCE:
        raise InputError("the graph's reads have already floated, so no phase can run on it")
    described = [
        ExternalSubject(role, name, name, supports_of(name, getattr(function, "supports", None)))
        for (role, name), function in functions.items()
    ]
    selection = replace(target.selection, described=tuple(described))
    chosen = tuple(one_of("form", form, ALL_FORMS) for form in forms) or tuple(selection.supported_forms)
    for refusal in filter(None, [selection.refusal_of_form(form) for form in chosen if form in DECLARED_FORMS]):
        raise InputError(refusal)
    target = replace(target, selection=replace(target.selection, forms=chosen))
    with closing(PipelineSession(selection, Runner(functions=functions, externals=described))) as session:
        for choice in product(target.selection.strategies, target.selection.forms):
            result = session.result(Job(source, variant_of(Setup(*names, *choice))))
            if result.status == "unsupported":
                if functions:
                    _reject_example()
                raise InputError(f"the case is unsupported: {result.reason}")
            for seen in result.observations:
                if reduced := reduce(source, seen, target, session.run):
                    source, seen = reduced.source, reduced.observation
                failure, setup = seen.what, sides_of(seen.variant)[0]
                assert isinstance(failure, Failure)
                shown = render(source) if isinstance(source, Program) else f"{graph_to_json(source)}\n"
                cause = f" ({', '.join(failure.defects)})" if failure.defects else ""
                raise AssertionError(
                    f"{failure.subject}: {failure.kind}{cause} under {setup.strategy}, {setup.form} form, on\n\n"
                    f"{shown}\n{seen.explanation}"
                )


def _reject_example() -> None:
    """Inside a Hypothesis test, a program that the subject does not support is skipped, and is no failure."""
    from hypothesis import currently_in_test_context, reject

    if currently_in_test_context():
        reject()


def _name(role: Role, subject: SubjectFunction | str, functions: dict[tuple[Role, str], SubjectFunction]) -> str:
    if isinstance(subject, str):
        return checked_name(role, subject)
    name = f"{subject.__module__}:{getattr(subject, '__qualname__', type(subject).__name__)}"
    functions[role, name] = subject
    return name


def _refuse_unsupported(role: Role, name: str, graph: Graph) -> None:
    if graph.derived(forms_needed):
        raise InputError(f"the {role} {name} takes no graph that is irreducible or has floating writes")
    if missing := lacking(_well_formed(graph), catalogue.features_of_subject(role, name)):
        raise InputError(f"{name} takes only graphs of version 1, and this one needs {', '.join(sorted(missing))}")


def _well_formed(graph: Graph) -> Graph:
    for fault in graph.derived(check_graph):
        raise InputError(fault.message)
    return graph
