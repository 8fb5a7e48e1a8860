"""An example from generated to reduced, and back to a compilation that can be drawn."""

from collections.abc import Callable
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from harness.campaign.summary import Answer, Example
from harness.language import tree
from harness.language.parser import parse
from harness.language.printer import render
from harness.reduce.reduction import reduce_divergence, reduce_failure
from harness.targets.pipeline.attribution import Failure
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.divergence import Comparer
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.serialization import graph_to_json, schedule_from_json, schedule_to_json, unchecked_graph_from_json
from oracles.violations import StaleRead, WrongLastAccess


def reduced_example(example: Example, failure: Failure | None, runner: Runner, deadline: float) -> Example:
    """`failure` is None for a divergence."""
    program = parse(example.program)
    if failure is None:
        assert example.other is not None
        compilation = Compilation(reduce_divergence(program, example.setup, example.other, runner, deadline), runner)
        found = Comparer(compilation).diverge(example.setup, example.other)
        example = replace(example, explanation=found.explanation if found else "it did not happen again")
    elif result := reduce_failure(program, example.setup, failure, runner, deadline):
        compilation, violation = result.compilation, result.violation
        witness = to_builtins(violation.witness) if isinstance(violation, (StaleRead, WrongLastAccess)) else None
        example = replace(example, setup=result.setup, explanation=violation.explanation, witness=witness)
    else:
        return replace(example, explanation=f"{example.explanation}; it did not happen again on this case alone")
    assert isinstance(compilation.source, tree.Program)
    answers = [answer for setup in (example.setup, example.other) if setup for answer in _answers(compilation, setup)]
    return replace(
        example,
        program=render(compilation.source),
        statements=tree.size(compilation.source),
        reduced=True,
        answers=answers,
    )


def _answers(compilation: Compilation, setup: Setup) -> list[Answer]:
    graph, schedule = compilation.floated(setup.phase).graph, compilation.run(setup).schedule
    values = {
        "phase": graph_to_json(graph) if graph else None,
        "scheduler": schedule_to_json(schedule) if schedule is not None else None,
    }
    return [Answer(role, name, values[role]) for role, name in setup.outsiders]


def compilation_of(example: Example) -> Compilation:
    """The example's compilation, for its own setups. No outside subject is started: each repeats what it answered."""
    recorded = {(answer.role, answer.subject): answer.value for answer in example.answers}
    outsiders = [outsider for setup in (example.setup, example.other) if setup for outsider in setup.outsiders]
    functions = {(role, name): _repeating(role, recorded.get((role, name))) for role, name in outsiders}
    return Compilation(parse(example.program), Runner(functions=functions))


def _repeating(role: str, value: dict[str, Any] | None) -> Callable[..., Any]:
    def subject(*request: object) -> Any:
        if value is None:
            raise LookupError("no answer was recorded")
        return unchecked_graph_from_json(value) if role == "phase" else schedule_from_json(value)

    return subject
